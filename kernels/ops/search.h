/* Finding a cluster's neighbours. It looks through the bins within reach in half of the columns around it, keeps the
 * atoms near its bounding box, and packs their slots by prefix sums into a list, which is walked whenever it fills. */

#define REACH_MARGIN 1.0001 /* These two cover the rounding of floats. */
#define CELL_MARGIN 0.03

ERG_FN void load_members(const struct erg_job *job, struct cluster *cluster, struct listed listed)
{
    const struct cells cells = cells_of(job);
    const struct erg_atom_exclusions *exclusions =
        (const struct erg_atom_exclusions *)(job->binding.tables + job->binding.plan.exclusions_at);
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

/* Never NaN, whatever the caller wrote for a box. */
ERG_FN scalar clamped(scalar value, scalar limit)
{
    return value > -limit ? (value < limit ? value : limit) : -limit;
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
    /* Two turns are added, so that truncation rounds down. */
    scalar middle = (scalar)folded(start, folds) * scale + (scalar)(2 * cells);
    scalar extra =
        clamped(reach * (scalar)REACH_MARGIN * (scalar)((word)1 << folds), 1) * (scalar)cells + (scalar)CELL_MARGIN;
    int32_t first = (int32_t)(middle + (scalar)folded_low * scale - extra);
    int32_t last = (int32_t)(middle + (scalar)folded_high * scale + extra);
    head->first_cell[axis] = (uint32_t)first % cells;
    head->cell_count[axis] = ERG_MIN((uint32_t)(last - first + 1), cells);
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
                *value_of(member, v) = LANE(atom.value[v], lane);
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
    scalar cutoff = reals_of(job)[ERG_CUTOFF_LENGTH], furthest = ERG_MAX(high, -low);
    scalar width = cell_words_of(job)[ERG_CELL_STEP_X + axis] * (scalar)WORD_RANGE;
    head->fits[axis] = (furthest + cutoff) * (scalar)(2 * REACH_MARGIN) < width && furthest < 2 * cutoff;
}

/* Returns whether the cluster sprawls. */
ERG_FN bool prepare_cluster(const struct erg_job *job, struct cluster *cluster, struct listed listed, int kind)
{
    struct cluster_head *head = &cluster->head;
    const struct cell cell = cell_of(job, false);
    load_members(job, cluster, listed);
    EACH_THREAD (axis, 3) {
        real normal = square(reciprocal_vector(&cell, K(axis == 0), K(axis == 1), K(axis == 2)));
        find_cells(job, head, axis, reals_of(job)[ERG_CUTOFF_LENGTH] * LANE(normal * inverse_root(normal), 0));
    }
    unit_sync();
    const struct sweep sweep = { kind, job->binding.plan.features, false };
    describe_members(job, cluster, sweep);
    unit_sync();
    EACH_THREAD (axis, 3)
        bound_members(job, head, axis);
    unit_sync();
    return !(head->fits[0] & head->fits[1] & head->fits[2]);
}

/* Of two different places on a ring, exactly one owns the other. */
ERG_FN bool owns(uint32_t own, uint32_t other, uint32_t ring)
{
    uint32_t ahead = other >= own ? other - own : other + ring - own;
    return 2 * ahead < ring || (2 * ahead == ring && own < other);
}

ERG_FN uint32_t on_ring(uint32_t place, uint32_t ring)
{
    return place < ring ? place : place - ring;
}

/* The slots within reach in one column: two runs, since the bins wrap. */
struct runs {
    uint32_t begin[2], end[2];
};

ERG_FN struct runs runs_in_column(const struct erg_job *job, const struct cluster_head *head, uint32_t index,
                                  uint32_t own_x, uint32_t own_y, uint32_t first_slot)
{
    const uint32_t *size = job->binding.plan.cells.size, across = quotient(index, head->cell_count[1]);
    uint32_t x = on_ring(head->first_cell[0] + across, size[0]);
    uint32_t y = on_ring(head->first_cell[1] + index - across * head->cell_count[1], size[1]);
    struct runs runs = { { 0, 0 }, { 0, 0 } };
    if (across >= head->cell_count[0] || !(x == own_x ? owns(own_y, y, size[1]) : owns(own_x, x, size[0])))
        return runs;
    const uint32_t *starts = cells_of(job).starts + (x * size[1] + y) * (size[2] + 1);
    uint32_t first = head->first_cell[2], end = first + head->cell_count[2];
    uint32_t least = x == own_x && y == own_y ? first_slot : 0; /* Earlier clusters have met this one. */
    runs.begin[0] = ERG_MAX(starts[first], least);
    runs.end[0] = starts[ERG_MIN(end, size[2])];
    runs.begin[1] = ERG_MAX(starts[0], least);
    runs.end[1] = starts[end > size[2] ? end - size[2] : 0];
    return runs;
}

struct sieve {
    struct cell cell;
    bool sheared;
    struct position origin;
    struct vector centre, half;
    real reach_squared;
};

ERG_FN struct sieve sieve_of(const struct erg_job *job, const struct cluster_head *head, bool sprawls)
{
    /* In a sheared box, the image nearest to a sprawling cluster's origin says nothing of the others. */
    const bool sheared = is_sheared(job);
    struct sieve sieve = {
        cell_of(job, false),
        sheared,
        position_of(head->origin),
        vector_of(splat(head->centre[0]), splat(head->centre[1]), splat(head->centre[2])),
        scaled(vector_of(splat(head->half[0]), splat(head->half[1]), splat(head->half[2])), K(REACH_MARGIN)),
        sprawls && sheared ? K(INFINITY) : constant_of(job, ERG_CUTOFF_SQUARED) * K(REACH_MARGIN),
    };
    return sieve;
}

ERG_FN mask passes(const struct sieve *sieve, struct quads place)
{
    struct vector d = minus(separation(&sieve->cell, sieve->sheared, position_in(place), sieve->origin), sieve->centre);
    struct vector gap = minus(vector_of(size_of(d.x), size_of(d.y), size_of(d.z)), sieve->half);
    return less(square(vector_of(larger(gap.x, K(0)), larger(gap.y, K(0)), larger(gap.z, K(0)))), sieve->reach_squared);
}

ERG_APART void empty_list(const struct erg_job *job, struct listed listed, int kind, unsigned features)
{
    int32_t *list = ((struct cluster *)unit_memory(job))->list;
    EACH_THREAD (k, ERG_ROUND_UP(listed.length, ERG_BLOCK) - listed.length)
        list[listed.length + k] = (int32_t)listed.first_slot;
    run_list(job, listed, kind, features);
}

ERG_FN void run_cluster(const struct erg_job *job, uint32_t index, int kind)
{
    const struct cells cells = cells_of(job);
    const uint32_t about = cells.members[1 + index];
    struct cluster *cluster = (struct cluster *)unit_memory(job);
    struct listed listed = { index * ERG_CLUSTER, about % 16, 0 };
    if (job->binding.plan.mesh_count) /* Here its atomic additions overlap other warps' arithmetic. */
        spread_sorted(job, listed.first_slot, listed.members);
    const bool sprawls = prepare_cluster(job, cluster, listed, kind);
    const unsigned features = features_of(job) | (sprawls ? ERG_IS_SPRAWLING : 0);
    const struct sieve sieve = sieve_of(job, &cluster->head, sprawls);
    const uint32_t side = job->binding.plan.cells.size[1], own_x = quotient(about / 16, side),
                   own_y = about / 16 - own_x * side;
    for (uint32_t done = 0; done < cluster->head.cell_count[0] * cluster->head.cell_count[1]; done += UNIT_THREADS) {
        const struct runs runs =
            runs_in_column(job, &cluster->head, done + thread_rank(), own_x, own_y, listed.first_slot);
        for (int wrapped_run = 0; wrapped_run < 2; wrapped_run++) {
            const uint32_t begins = wrapped_run ? runs.begin[1] : runs.begin[0],
                           ends = wrapped_run ? runs.end[1] : runs.end[0];
            for (uint32_t threads = threads_where(begins < ends); threads; threads &= threads - 1) {
                const uint32_t owner = lowest_bit(threads), end = from_thread(ends, owner);
                for (uint32_t slot = from_thread(begins, owner); slot < end; slot += UNIT_THREADS * LANES) {
                    const uint32_t mine = slot + thread_rank();
                    mask near = passes(&sieve, load_quads(cells.places + (size_t)4 * mine)) & first_lanes(end - slot);
                    listed.length += append_slots(cluster->list + listed.length, near, mine);
                    if (listed.length > LIST_CAPACITY - ERG_BLOCK) {
                        empty_list(job, listed, kind, features);
                        listed.length = 0;
                    }
                }
            }
        }
    }
    empty_list(job, listed, kind, features);
}
