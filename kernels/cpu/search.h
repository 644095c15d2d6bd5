/* A thread's walk through the columns around a cluster. Runs are short and of any length, so a loop for each would
 * mostly be mispredicted. They are found first, and one loop then sifts them all. */
#ifndef ERG_CPU_SEARCH_H
#define ERG_CPU_SEARCH_H

#define SEGMENTS_AT_ONCE 128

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

/* Some of the columns around a cluster, along x or y. */
struct flank {
    word_lanes place;
    mask is_own, owned;
    real gap_squared;
};

/* For the columns that lie `steps` into the stretch. They are owned as owns() says, and their gaps are in cutoffs. */
ERG_FN struct flank flank_of(const struct erg_job *job, const struct cluster_head *head, const int axis,
                             struct stretch stretch, word_lanes steps, const bool sheared)
{
    const word ring = job->binding.plan.cells.size[axis], own = axis ? head->own_y : head->own_x;
    const word_lanes along = steps + round_ring(stretch.first, (uint32_t)ring),
                     place = lesser_word(along, along - ring);
    const word_lanes ahead = lesser_word(place - own, place - own + ring);
    const real cell = to_real(steps + stretch.first);
    const real direct = larger(splat(head->low[axis] - 1) - cell, cell - splat(head->high[axis]));
    const real way_round = splat((scalar)ring - 1 - (head->high[axis] - head->low[axis])) - direct;
    const real gap = larger(smaller(direct, way_round), K(0)) * splat(sheared ? 0 : 1 / head->reach[axis]);
    return (struct flank){ place, below(ahead, splat_word(1)),
                           below(2 * ahead, ring + word_if(below(splat_word(own), place), splat_word(1))), gap * gap };
}

/* The columns in reach that are the cluster's to meet, and the bins in each. */
struct reached {
    int32_t index[LANES], x[LANES], y[LANES], first_bin[LANES], last_bin[LANES];
    uint32_t count;
};

/* It does what run_in_column() does, for a vector of columns from the head's next. */
ERG_FN void find_reached(struct reached *reached, const struct erg_job *job, const struct cluster_head *head,
                         const struct stretch around[2], const bool sheared)
{
    const word_lanes index = lane_numbers() + head->next_column;
    const word_lanes across = whole_part((to_real(index) + K(0.5)) * splat(1 / (scalar)around[1].count));
    const struct flank x = flank_of(job, head, 0, around[0], across, sheared),
                       y = flank_of(job, head, 1, around[1], index - across * around[1].count, sheared);
    const real left = K(1) - x.gap_squared - y.gap_squared;
    const real reach = left * inverse_root(larger(left, TINY)) * splat(head->reach[2]);
    mask wanted = below(across, splat_word(around[0].count)) & less(K(0), left);
    if (head->own_x < job->binding.plan.cells.size[0])
        wanted = wanted & x.owned & (y.owned | ~x.is_own);
    const real kept = kept_if(wanted, reach);
    reached->count = append_lanes(reached->index, wanted, index);
    append_lanes(reached->x, wanted, x.place);
    append_lanes(reached->y, wanted, y.place);
    append_lanes(reached->first_bin, wanted, whole_part(splat(head->low[2]) - kept));
    append_lanes(reached->last_bin, wanted, whole_part(splat(head->high[2]) + kept));
}

/* Moves the head past the columns that it lists. Returns how many segments they have. */
ERG_FN uint32_t list_segments(struct segment *segments, const struct erg_job *job, struct cluster_head *head,
                              const bool sheared)
{
    const uint32_t bins = job->binding.plan.cells.size[2];
    const struct stretch around[2] = { stretch_of(job, head, 0, 1), stretch_of(job, head, 1, 1) };
    uint32_t count = 0, taken = head->taken;
    head->taken = 0;
    for (; head->next_column < around[0].count * around[1].count; head->next_column += LANES) {
        if (count + 2 * LANES > SEGMENTS_AT_ONCE)
            return count;
        struct reached reached;
        find_reached(&reached, job, head, around, sheared);
        for (uint32_t k = 0; k < reached.count; k++, taken = 0) {
            const uint32_t x = (uint32_t)reached.x[k], y = (uint32_t)reached.y[k],
                           first = (uint32_t)reached.first_bin[k];
            const struct stretch stretch = { first, ERG_MIN((uint32_t)reached.last_bin[k] - first + 1, bins) };
            /* Earlier clusters have met this one. */
            const uint32_t least = x == head->own_x && y == head->own_y ? head->listed.first_slot : 0;
            count +=
                cut_run(segments + count, run_of_bins(job, x, y, stretch, least), (uint32_t)reached.index[k], taken);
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
        (const struct erg_atom_exclusions *)(tables_of(job) + job->binding.plan.exclusions_at);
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
