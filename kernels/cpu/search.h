/* A thread's walk through the columns around a cluster. Runs are short and of any length, so a loop for each would
 * mostly be mispredicted. They are found first, and one loop then sifts them all. */
#ifndef ERG_CPU_SEARCH_H
#define ERG_CPU_SEARCH_H

#define SEGMENTS_AT_ONCE 64

/* Consecutive slots of a run: those before its wrap, or those after. */
struct segment {
    uint32_t begin, end;
    uint32_t column, taken; /* where the search stands at `begin` */
};

/* Appends the segments of the run's slots from `taken` on, and returns how many. It writes up to two. */
ERG_FN uint32_t cut_run(struct segment *segments, struct run run, uint32_t column, uint32_t taken)
{
    const uint32_t unwrapped = run.wrap_at - run.begin, rest = ERG_MAX(taken, unwrapped),
                   rewound = run.begin - run.wrap_by, count = taken < unwrapped;
    segments[0] = (struct segment){ run.begin + taken, run.wrap_at, column, taken };
    segments[count] = (struct segment){ rewound + rest, rewound + run.length, column, rest };
    return count + (rest < run.length);
}

/* Moves the head past the columns that it lists. Returns how many segments they have. */
ERG_FN uint32_t list_segments(struct segment *segments, const struct erg_job *job, struct cluster_head *head,
                              const bool sheared)
{
    const uint32_t *size = job->binding.plan.cells.size;
    const struct stretch around[2] = { stretch_of(job, head, 0, 1), stretch_of(job, head, 1, 1) };
    uint32_t count = 0, index = head->next_column, taken = head->taken;
    head->taken = 0;
    for (uint32_t across = index / around[1].count; across < around[0].count; across++) {
        const uint32_t along_x = around[0].first + across, along_y = around[1].first + index - across * around[1].count;
        struct column column = { across, along_x, along_y, round_ring(along_x, size[0]), round_ring(along_y, size[1]) };
        for (; index < (across + 1) * around[1].count; index++, taken = 0) {
            if (count + 2 > SEGMENTS_AT_ONCE) {
                head->next_column = index;
                return count;
            }
            const struct run run = run_in_column(job, head, around, column, sheared);
            if (run.length)
                count += cut_run(segments + count, run, index, taken);
            column.along_y++;
            column.y = on_ring(column.y + 1, size[1]);
        }
    }
    head->next_column = SEARCHED;
    return count;
}

/* A member at a is |b|^2 - 2 a . b + |a|^2 from an atom at b, squared. These are its -2 a and |a|^2. */
struct ball {
    scalar pull[3], square;
};

ERG_FN struct ball ball_around(const scalar a[3])
{
    return (struct ball){ { -2 * a[0], -2 * a[1], -2 * a[2] }, a[0] * a[0] + a[1] * a[1] + a[2] * a[2] };
}

/* The square of the distance to the nearest member. It keeps fewer atoms than the bounding box, which spares more than
 * it costs. */
ERG_FN real nearest_of_compact(const struct sieve *sieve, const struct ball balls[ERG_CLUSTER], struct quads place)
{
    const struct vector b = separation(&sieve->cell, sieve->sheared, position_in(place), sieve->origin);
    real least = K(0);
    UNROLLED
    for (int m = 0; m < ERG_CLUSTER; m++) {
        const scalar *pull = balls[m].pull;
        const real part =
            fused(b.z, splat(pull[2]), fused(b.y, splat(pull[1]), fused(b.x, splat(pull[0]), splat(balls[m].square))));
        least = m ? smaller(least, part) : part;
    }
    return least + square(b);
}

/* The same where members may have different images of an atom nearest. */
ERG_FN real nearest_of_sprawling(const struct sieve *sieve, const struct member *members, struct quads place)
{
    real least = K(INFINITY);
    for (int m = 0; m < ERG_CLUSTER; m++)
        least = smaller(
            least, square(separation(&sieve->cell, sieve->sheared, position_of(members[m].at), position_in(place))));
    return least;
}

/* Exclusions lie in the atoms' order, so each member's would miss the cache. A slot past the last may name any atom. */
ERG_FN void foresee_next_cluster(const struct erg_job *job, uint32_t first_slot)
{
    const word *places = cells_of(job).places + (size_t)4 * first_slot;
    const struct erg_atom_exclusions *exclusions =
        (const struct erg_atom_exclusions *)(job->binding.tables + job->binding.plan.exclusions_at);
    UNROLLED
    for (int m = 0; m < ERG_CLUSTER; m++)
        __builtin_prefetch(exclusions + ERG_MIN(places[4 * m + 3], job->binding.plan.atoms));
}

ERG_FN uint32_t search_on(const struct erg_job *job, struct cluster *cluster, const bool sheared)
{
    struct cluster_head *head = &cluster->head;
    const struct sieve sieve = sieve_of(job, head, sheared);
    const word *places = cells_of(job).places;
    const real reach_squared = constant_of(job, ERG_REACH_SQUARED) * K(REACH_MARGIN);
    const bool compact = !sprawls(head);
    struct ball balls[ERG_CLUSTER];
    for (int m = 0; m < ERG_CLUSTER; m++)
        balls[m] = ball_around(head->members[m].offset);
    const uint32_t longest = nearly_full(job);
    uint32_t length = 0;
    foresee_next_cluster(job, head->listed.first_slot + ERG_CLUSTER);
    while (head->next_column != SEARCHED) {
        struct segment segments[SEGMENTS_AT_ONCE];
        const struct segment *segment = segments, *end = segments + list_segments(segments, job, head, sheared);
        for (uint32_t done = 0; segment < end;) {
            if (length > longest) {
                head->next_column = segment->column;
                head->taken = segment->taken + done;
                return length;
            }
            const uint32_t first = segment->begin + done;
            const word_lanes slots = lane_numbers() + first;
            const struct quads place = load_quads(places + (size_t)4 * first);
            const mask near = less(compact ? nearest_of_compact(&sieve, balls, place)
                                           : nearest_of_sprawling(&sieve, head->members, place),
                                   reach_squared);
            length += append_lanes(cluster->list + length, near & below(slots, splat_word(segment->end)), slots);
            const uint32_t goes_on = first + LANES < segment->end;
            done = (done + LANES) & -goes_on;
            segment += !goes_on;
        }
    }
    return length;
}

#endif
