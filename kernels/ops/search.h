/* Finding a cluster's neighbours. It looks through the bins within reach in half of the columns around it, keeps the
 * atoms near its bounding box, and packs their slots by prefix sums into a list, which is walked whenever it fills.
 * Where clusters are too few for a device, several units take a share of each one's neighbours. */

#define REACH_MARGIN 1.0001 /* These two cover the rounding of floats. */
#define CELL_MARGIN 0.05
#define SEARCHED UINT32_MAX
#define SIFTED_AT_ONCE (SIFTS * UNIT_THREADS * LANES)

ERG_FN void load_members(const struct erg_job *job, struct cluster *cluster, struct listed listed)
{
    const struct cells cells = cells_of(job);
    const struct erg_atom_exclusions *exclusions =
        (const struct erg_atom_exclusions *)(tables_of(job) + job->binding.plan.exclusions_at);
    EACH_THREAD (k, ERG_BLOCK)
        cluster->list[k] = (int32_t)(listed.first_slot + ERG_MIN(k, listed.members - 1));
    EACH_THREAD (m, ERG_CLUSTER) {
        struct member *member = &cluster->head.members[m];
        const word *place = cells.places + (size_t)4 * (listed.first_slot + ERG_MIN(m, listed.members - 1));
        const word at[4] = { place[0], place[1], place[2], place[3] };
        const struct erg_atom_exclusions excluded = exclusions[at[3]];
        UNROLLED
        for (int axis = 0; axis < 3; axis++)
            member->at[axis] = at[axis];
        member->window_start = (uint32_t)at[3] - ERG_BLOCK;
        member->window[0] = excluded.window[0];
        member->window[1] = excluded.window[1];
        member->far_first = excluded.far_first;
        member->far_end = excluded.far_end;
    }
    unit_sync();
}

/* Four turns are added, so that truncation rounds down. */
ERG_FN scalar middle_in_cells(word coordinate, int folds, uint32_t cells)
{
    return (scalar)folded(coordinate, folds) * ((scalar)cells * (scalar)0x1p-32) + (scalar)(4 * cells);
}

/* `reach` is a fraction of the box. */
ERG_FN scalar reach_in_cells(scalar reach, int folds, uint32_t cells)
{
    return clamped(reach * (scalar)REACH_MARGIN * (scalar)((word)1 << folds), 2) * (scalar)cells;
}

/* Along one axis: the cluster's origin, and the cells that a neighbour can lie in. `reach` is a fraction of the box. */
ERG_FN void find_cells(const struct erg_job *job, struct cluster_head *head, uint32_t axis, scalar reach)
{
    const int folds = folds_along(job, axis);
    const word start = head->members[0].at[axis];
    signed_word low = 0, high = 0;
    int32_t folded_low = 0, folded_high = 0;
    UNROLLED
    for (int m = 1; m < ERG_CLUSTER; m++) {
        word at = head->members[m].at[axis];
        int32_t offset = (int32_t)(folded(at, folds) - folded(start, folds));
        low = ERG_MIN(low, (signed_word)(at - start));
        high = ERG_MAX(high, (signed_word)(at - start));
        folded_low = ERG_MIN(folded_low, offset);
        folded_high = ERG_MAX(folded_high, offset);
    }
    head->origin[axis] = start + (word)(low / 2 + high / 2);
    const uint32_t cells = job->binding.plan.cells.size[axis];
    const scalar scale = (scalar)cells * (scalar)0x1p-32;
    const scalar middle = middle_in_cells(start, folds, cells);
    head->low[axis] = middle + (scalar)folded_low * scale - (scalar)CELL_MARGIN;
    head->high[axis] = middle + (scalar)folded_high * scale + (scalar)CELL_MARGIN;
    head->reach[axis] = reach_in_cells(reach, folds, cells);
}

ERG_FN struct stretch stretch_between(scalar low, scalar high, uint32_t cells)
{
    struct stretch stretch = { (uint32_t)low, ERG_MIN((uint32_t)high - (uint32_t)low + 1, cells) };
    return stretch;
}

/* The cells along an axis that lie within `share` of the cutoff of the cluster. */
ERG_FN struct stretch stretch_of(const struct erg_job *job, const struct cluster_head *head, int axis, scalar share)
{
    return stretch_between(head->low[axis] - share * head->reach[axis], head->high[axis] + share * head->reach[axis],
                           job->binding.plan.cells.size[axis]);
}

/* The members' values, and their offsets from the origin. The list holds their slots. */
ERG_FN void describe_members(const struct erg_job *job, struct cluster *cluster, const struct sweep sweep)
{
    const struct cell cell = cell_of(job, false);
    EACH_ROW (row, ERG_CLUSTER) {
        word_lanes atoms;
        const struct atom atom = sorted_atoms(job, sweep, cluster->list + row, &atoms);
        const struct vector offset = separation(&cell, is_sheared(job), atom.at, position_of(cluster->head.origin));
        for (uint32_t lane = 0; lane < LANES && row + lane < ERG_CLUSTER; lane++) {
            struct member *member = &cluster->head.members[row + lane];
            member->offset[0] = LANE(offset.x, lane);
            member->offset[1] = LANE(offset.y, lane);
            member->offset[2] = LANE(offset.z, lane);
            UNROLLED
            for (int v = 0; v < ATOM_VALUES; v++)
                member->values[v] = LANE(atom.value[v], lane);
        }
    }
}

ERG_FN void bound_members(const struct erg_job *job, struct cluster_head *head, uint32_t axis)
{
    scalar low = head->members[0].offset[axis], high = low;
    UNROLLED
    for (int m = 1; m < ERG_CLUSTER; m++) {
        low = ERG_MIN(low, head->members[m].offset[axis]);
        high = ERG_MAX(high, head->members[m].offset[axis]);
    }
    head->centre[axis] = (scalar)0.5 * (low + high);
    head->half[axis] = (scalar)0.5 * (high - low);
    /* Offsets as floats lose digits in a cluster much wider than the cutoff. */
    scalar cutoff = reals_of(job)[ERG_REACH], furthest = ERG_MAX(high, -low);
    scalar width = cell_words_of(job)[ERG_CELL_STEP_X + axis] * (scalar)WORD_RANGE;
    head->fits[axis] = (furthest + cutoff) * (scalar)(2 * REACH_MARGIN) < width && furthest < 2 * cutoff;
}

ERG_INNER void prepare_cluster(const struct erg_job *job, uint32_t share, int kind)
{
    const uint32_t sharers = job->binding.plan.cells.sharers, index = sharers > 1 ? quotient(share, sharers) : share;
    struct cluster *cluster = (struct cluster *)unit_memory(job);
    struct cluster_head *head = &cluster->head;
    const struct cell cell = cell_of(job, false);
    const uint32_t about = cells_of(job).members[1 + index], side = job->binding.plan.cells.size[1];
    const struct listed listed = { index * ERG_CLUSTER, about % 16, 0 };
    head->listed = listed;
    head->own_x = quotient(about / 16, side);
    head->own_y = about / 16 - quotient(about / 16, side) * side;
    head->next_column = 0;
    head->taken = head->first_taken = (share - index * sharers) * SIFTED_AT_ONCE;
    load_members(job, cluster, listed);
    EACH_THREAD (axis, 3) {
        real normal = square(reciprocal_vector(&cell, K(axis == 0), K(axis == 1), K(axis == 2)));
        find_cells(job, head, axis, reals_of(job)[ERG_REACH] * LANE(normal * inverse_root(normal), 0));
    }
    unit_sync();
    const struct sweep sweep = { kind, job->binding.plan.features, false };
    describe_members(job, cluster, sweep);
    unit_sync();
    EACH_THREAD (axis, 3)
        bound_members(job, head, axis);
    unit_sync();
}

ERG_FN bool sprawls(const struct cluster_head *head)
{
    return !(head->fits[0] & head->fits[1] & head->fits[2]);
}

/* Of two different places on a ring, exactly one owns the other. */
ERG_FN bool owns(uint32_t own, uint32_t other, uint32_t ring)
{
    uint32_t ahead = other >= own ? other - own : other + ring - own;
    return 2 * ahead < ring || (2 * ahead == ring && own < other);
}

/* The square of how far a cell is from the cluster, in cutoffs. It is 0 where the way round could be shorter. */
ERG_FN scalar gap_squared(const struct erg_job *job, const struct cluster_head *head, int axis, struct stretch stretch,
                          uint32_t cell)
{
    scalar gap = ERG_MAX(ERG_MAX(head->low[axis] - (scalar)(cell + 1), (scalar)cell - head->high[axis]), 0);
    gap *= LANE(reciprocal(splat(head->reach[axis])), 0);
    return stretch.count < job->binding.plan.cells.size[axis] ? gap * gap : 0;
}

/* The slots within reach in one column. Those from `wrap_at` on stand for the ones `wrap_by` earlier. */
struct run {
    uint32_t begin, length, wrap_at, wrap_by;
};

/* It leaves out the slots before `least`. */
ERG_FN struct run run_of_bins(const struct erg_job *job, uint32_t x, uint32_t y, struct stretch bins, uint32_t least)
{
    const uint32_t *size = job->binding.plan.cells.size,
                   *starts = cells_of(job).starts + (x * size[1] + y) * (size[2] + 1);
    const uint32_t first = round_ring(bins.first, size[2]), end = first + bins.count,
                   bottom = ERG_MAX(starts[0], least);
    struct run run;
    run.begin = ERG_MAX(starts[first], least);
    run.wrap_at = ERG_MAX(starts[ERG_MIN(end, size[2])], run.begin);
    run.wrap_by = run.wrap_at - bottom;
    run.length = run.wrap_at - run.begin + ERG_MAX(starts[end > size[2] ? end - size[2] : 0], bottom) - bottom;
    return run;
}

/* One of the columns around a cluster. */
struct column {
    uint32_t across;           /* rows from the first */
    uint32_t along_x, along_y; /* not yet taken round the ring */
    uint32_t x, y;
};

/* A guest (pose_between.h) belongs to a column past the last, and meets them all. */
ERG_FN struct run run_in_column(const struct erg_job *job, const struct cluster_head *head,
                                const struct stretch around[2], struct column column, bool sheared)
{
    const uint32_t *size = job->binding.plan.cells.size, x = column.x, y = column.y, own_x = head->own_x,
                   own_y = head->own_y;
    struct run run = { 0, 0, 0, 0 };
    const bool owned = x == own_x ? owns(own_y, y, size[1]) : owns(own_x, x, size[0]);
    if (column.across >= around[0].count || (!owned && own_x < size[0]))
        return run;
    scalar left = sheared ? 1
                          : 1 - gap_squared(job, head, 0, around[0], column.along_x) -
                                gap_squared(job, head, 1, around[1], column.along_y);
    if (!(left > 0))
        return run;
    const struct stretch bins = stretch_of(job, head, 2, left * LANE(inverse_root(splat(left)), 0));
    /* Earlier clusters have met this one. */
    return run_of_bins(job, x, y, bins, x == own_x && y == own_y ? head->listed.first_slot : 0);
}

struct sieve {
    struct cell cell;
    bool sheared;
    struct position origin;
    struct vector centre, half;
    real reach_squared;
};

ERG_FN struct sieve sieve_of(const struct erg_job *job, const struct cluster_head *head, const bool sheared)
{
    /* In a sheared box, the image nearest to a sprawling cluster's origin says nothing of the others. */
    struct sieve sieve = {
        cell_of(job, false),
        sheared,
        position_of(head->origin),
        vector_of(splat(head->centre[0]), splat(head->centre[1]), splat(head->centre[2])),
        scaled(vector_of(splat(head->half[0]), splat(head->half[1]), splat(head->half[2])), K(REACH_MARGIN)),
        sheared && sprawls(head) ? K(INFINITY) : constant_of(job, ERG_REACH_SQUARED) * K(REACH_MARGIN),
    };
    return sieve;
}

ERG_FN mask passes(const struct sieve *sieve, struct quads place)
{
    struct vector steps = steps_between(&sieve->cell, sieve->sheared, position_in(place), sieve->origin),
                  step = sieve->cell.step;
    struct vector d = vector_of(fused(steps.x, step.x, -sieve->centre.x), fused(steps.y, step.y, -sieve->centre.y),
                                fused(steps.z, step.z, -sieve->centre.z));
    struct vector gap = minus(vector_of(size_of(d.x), size_of(d.y), size_of(d.z)), sieve->half);
    return less(square(vector_of(larger(gap.x, K(0)), larger(gap.y, K(0)), larger(gap.z, K(0)))), sieve->reach_squared);
}

/* The runs that a unit's threads hold, end to end. Each thread's `begin` counts from the start of them all. */
struct runs {
    struct run own;
    uint32_t through, length;
};

ERG_FN struct runs join_runs(struct run own)
{
    const uint32_t before = total_before_thread(own.length);
    own.begin -= before;
    struct runs runs = { own, before + own.length, from_thread(before + own.length, UNIT_THREADS - 1) };
    return runs;
}

ERG_FN word_lanes slots_along(const struct runs *runs, word_lanes along)
{
    uint32_t owner = 0;
    UNROLLED
    for (uint32_t step = UNIT_THREADS / 2; step; step /= 2)
        owner += from_thread(runs->through, owner + step - 1) <= LANE(along, 0) ? step : 0;
    const word_lanes slots = (along + from_thread(runs->own.begin, owner)) & UINT32_MAX;
    const word wrap_by = from_thread(runs->own.wrap_by, owner);
    const mask before_wrap = below(slots, splat_word(from_thread(runs->own.wrap_at, owner)));
    return slots - wrap_by + word_if(before_wrap, splat_word(wrap_by));
}

/* Appends those of the next slots that pass, and returns how many. All the loads go first, so that they overlap. */
ERG_FN uint32_t sift(int32_t *list, const struct sieve *sieve, const word *places, const struct runs *runs,
                     uint32_t taken)
{
    word_lanes slots[SIFTS];
    struct quads place[SIFTS];
    UNROLLED
    for (uint32_t k = 0; k < SIFTS; k++) {
        slots[k] = slots_along(
            runs, lesser_word(lane_numbers() + (taken + k * UNIT_THREADS * LANES), splat_word(runs->length - 1)));
        place[k] = load_ascending_quads(places, slots[k]);
    }
    uint32_t count = 0;
    UNROLLED
    for (uint32_t k = 0; k < SIFTS; k++) {
        mask real_slot = below(lane_numbers() + (taken + k * UNIT_THREADS * LANES), splat_word(runs->length));
        count += append_lanes(list + count, passes(sieve, place[k]) & real_slot, slots[k]);
    }
    return count;
}

/* The longest list that may still be added to. */
ERG_FN uint32_t nearly_full(const struct erg_job *job)
{
    return LIST_CAPACITY - SIFTED_AT_ONCE - (job->binding.plan.searched_count ? PAIR_ROOM_ENTRIES : 0);
}

/* Goes on from where the head says, until the list is nearly full. Returns its length. Each engine has its own. */
ERG_FN uint32_t search_on(const struct erg_job *job, struct cluster *cluster, const bool sheared);

ERG_INNER void fill_list(const struct erg_job *job)
{
    struct cluster *cluster = (struct cluster *)unit_memory(job);
    const uint32_t length = is_sheared(job) ? search_on(job, cluster, true) : search_on(job, cluster, false);
    cluster->head.listed.length = length;
    EACH_THREAD (k, ERG_ROUND_UP(length, ERG_BLOCK) - length)
        cluster->list[length + k] = (int32_t)cluster->head.listed.first_slot;
    unit_sync();
}

/* Whether the cluster's built-in pairs belong to the parts of the frame that are asked for. */
ERG_INNER bool pairs_are_asked(const struct erg_job *job)
{
    const struct erg_plan *plan = &job->binding.plan;
    const struct sieve sieve = sieve_of(job, &((const struct cluster *)unit_memory(job))->head, is_sheared(job));
    bool varies = plan->columns_at && !plan->watched_count;
    for (uint32_t done = 0; done < plan->watched_count; done += LANES_A_UNIT) {
        const struct position at =
            gather_positions(positions_of(job), sites_of(job) + plan->watched + done + thread_rank());
        const struct quads place = { { at.x, at.y, at.z, at.z } };
        varies |= some(passes(&sieve, place) & below(lane_numbers() + done, splat_word(plan->watched_count)));
    }
    return wants_part(job, count_threads(varies) ? ERG_OFFSET_PART : ERG_FIXED_PART);
}

/* All that lasts from one call to the next is in the cluster's head, which leaves each call every register. */
ERG_FN void run_cluster(const struct erg_job *job, uint32_t share, int kind, const bool customs)
{
    const struct cluster_head *head = &((const struct cluster *)unit_memory(job))->head;
    prepare_cluster(job, share, kind);
    const bool built_in = !customs || (job->binding.plan.has_pairs &&
                                       (kind != ERG_UNIT_PAIRS || !parts_asked(job) || pairs_are_asked(job)));
    while (built_in || (job->binding.plan.searched_count && wants_part(job, ERG_FIXED_PART | ERG_STATES_PART))) {
        fill_list(job);
        if (built_in)
            run_list(job, head->listed, kind, features_of(job) | (sprawls(head) ? ERG_IS_SPRAWLING : 0));
        if (customs && job->binding.plan.searched_count && kind == ERG_UNIT_PAIRS)
            run_searched_groups(job);
        if (head->next_column == SEARCHED)
            break;
        if (is_overdue(job, 0))
            show_life(job);
    }
    unit_sync();
}
