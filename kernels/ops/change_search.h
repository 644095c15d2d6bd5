/* Finding the atoms near a change. A few moved atoms that lie together share one search, before and after unless they
 * jump. Each unit sifts its share of the candidates into a list, and meets what passes. */

#define TOGETHER 0.4 /* in cutoffs */
#define FEW_PAIRS 8  /* for each lane: to meet so many takes less time than to sift them */

ERG_FN struct search_room *search_room_of(const struct erg_job *job)
{
    return &bench_of(job)->rooms[unit_rank()].search;
}

struct search {
    struct change change;
    struct group group;
    struct sieve sieve;
    uint32_t length; /* of the list */
};

ERG_FN void meet_listed(const struct erg_job *job, struct search *search)
{
    int32_t *list = search_room_of(job)->list;
    unit_sync();
    EACH_THREAD (k, ERG_ROUND_UP(search->length, LANES_A_UNIT) - search->length)
        list[search->length + k] = list[0];
    unit_sync();
    meet_others(job, search->change, search->group, search->length);
    unit_sync();
    search->length = 0;
}

/* Where the whole worker searches, the units' last lists are dealt out again, so that none takes a round more than it
 * must. Long ones are even enough. */
ERG_FN void even_out_lists(const struct erg_job *job, struct search *search)
{
    struct workbench *bench = bench_of(job);
    bench->list_lengths[unit_rank()] = search->length;
    worker_sync();
    const struct run own = { (uint32_t)(thread_rank() * sizeof *bench->rooms / sizeof(int32_t)),
                             thread_rank() < UNITS_AT_ONCE ? bench->list_lengths[thread_rank()] : 0, UINT32_MAX, 0 };
    const struct runs all = join_runs(own);
    const uint32_t first = unit_rank() * UNIT_THREADS;
    int32_t entries[2] = { 0, 0 };
    const bool fits = all.length && all.length <= 2 * UNITS_AT_ONCE * UNIT_THREADS;
    UNROLLED
    for (uint32_t k = 0; k < 2; k++)
        if (fits && first + k * UNITS_AT_ONCE * UNIT_THREADS < all.length) {
            const word_lanes along =
                lesser_word(lane_numbers() + (first + k * UNITS_AT_ONCE * UNIT_THREADS), splat_word(all.length - 1));
            entries[k] =
                ((const int32_t *)bench
                     ->rooms)[offsetof(struct search_room, list) / sizeof(int32_t) + LANE(slots_along(&all, along), 0)];
        }
    worker_sync();
    if (!fits)
        return;
    search->length = 0;
    UNROLLED
    for (uint32_t k = 0; k < 2; k++) {
        const uint32_t before = ERG_MIN(first + k * UNITS_AT_ONCE * UNIT_THREADS, all.length);
        search_room_of(job)->list[k * UNIT_THREADS + thread_rank()] = entries[k];
        search->length += ERG_MIN(all.length - before, UNIT_THREADS);
    }
}

/* Returns where the list goes on, once there is room in it for another round of sifting. */
ERG_FN int32_t *make_room(const struct erg_job *job, struct search *search)
{
    if (search->length > NEAR_LIST - SIFTED_AT_ONCE - LANES)
        meet_listed(job, search);
    return search_room_of(job)->list + search->length;
}

ERG_FN void sift_every_atom(const struct erg_job *job, struct search *search, const bool sheared)
{
    const word *positions = positions_of(job);
    const uint32_t atoms = job->binding.plan.atoms, stride = search->change.units * LANES_A_UNIT;
    search->sieve.sheared = sheared;
    for (uint32_t first = search->change.rank * LANES_A_UNIT; first < atoms; first += SIFTS * stride) {
        int32_t *list = make_room(job, search);
        struct quads place[SIFTS];
        UNROLLED
        for (uint32_t k = 0; k < SIFTS; k++) {
            const struct position at =
                load_positions(positions + 3 * ERG_MIN(first + k * stride + thread_rank(), atoms));
            const struct quads quads = { { at.x, at.y, at.z, at.z } };
            place[k] = quads;
        }
        uint32_t passed = 0;
        UNROLLED
        for (uint32_t k = 0; k < SIFTS; k++) {
            const word_lanes atom = lane_numbers() + (first + k * stride);
            passed +=
                append_lanes(list + passed, passes(&search->sieve, place[k]) & below(atom, splat_word(atoms)), atom);
        }
        search->length += passed;
    }
}

/* The cells along an axis that lie within `reach` nm of a place. */
ERG_FN struct stretch stretch_around(const struct erg_job *job, const struct cell *cell, const word at[3],
                                     uint32_t axis, scalar reach)
{
    const real normal = square(reciprocal_vector(cell, K(axis == 0), K(axis == 1), K(axis == 2)));
    const int folds = folds_along(job, axis);
    const uint32_t cells = job->binding.plan.cells.size[axis];
    const scalar middle = middle_in_cells(at[axis], folds, cells);
    const scalar half =
        reach_in_cells(reach * LANE(normal * inverse_root(normal), 0), folds, cells) + (scalar)CELL_MARGIN;
    return stretch_between(middle - half, middle + half, cells);
}

/* Each thread takes a column. After the columns come the strays, in a share for each unit. */
ERG_FN void sift_sorted(const struct erg_job *job, struct search *search, const word at[3], scalar reach)
{
    const uint32_t *size = job->binding.plan.cells.size, strays = state_of(job)->strays, units = search->change.units;
    struct stretch *around = search_room_of(job)->around;
    EACH_THREAD (axis, 3)
        around[axis] = stretch_around(job, &search->sieve.cell, at, axis, reach);
    unit_sync();
    const uint32_t columns = around[0].count * around[1].count;
    for (uint32_t first = search->change.rank; first < columns + units; first += units * UNIT_THREADS) {
        const uint32_t index = first + units * thread_rank(), across = quotient(index, around[1].count);
        struct run run = { 0, 0, UINT32_MAX, 0 };
        if (index < columns) {
            run = run_of_bins(job, round_ring(around[0].first + across, size[0]),
                              round_ring(around[1].first + index - across * around[1].count, size[1]), around[2], 0);
        } else if (index < columns + units) {
            const uint32_t before = quotient(strays * (index - columns), units);
            run.begin = chain_of(job)->first_stray + before;
            run.length = quotient(strays * (index - columns + 1), units) - before;
        }
        const struct runs runs = join_runs(run);
        for (uint32_t taken = 0; taken < runs.length; taken += SIFTED_AT_ONCE) {
            int32_t *list = make_room(job, search);
            search->length += sift(list, &search->sieve, cells_of(job).places, &runs, taken);
        }
    }
}

/* Every atom of the group lies within `radius` of the first one's place on its first side. */
ERG_FN void search_near(const struct erg_job *job, struct change change, struct group group, scalar radius)
{
    const word *at = bench_of(job)->moved[group.first].at[group.sides >> BEFORE & 1 ? BEFORE : AFTER];
    const scalar *steps = cell_words_of(job), reach = (reals_of(job)[ERG_REACH] + radius) * (scalar)REACH_MARGIN;
    const scalar narrowest = ERG_MIN(ERG_MIN(steps[ERG_CELL_STEP_X], steps[ERG_CELL_STEP_Y]), steps[ERG_CELL_STEP_Z]);
    /* In a sheared box, a separation is sure to be the nearest only up to half of the least width. */
    const bool sifts = !is_sheared(job) || 2 * reach < narrowest * (scalar)WORD_RANGE;
    const struct vector none = vector_of(K(0), K(0), K(0));
    struct search search = { change,
                             group,
                             { cell_of(job, false), is_sheared(job), position_of(at), none, none,
                               splat(sifts ? reach * reach : (scalar)INFINITY) },
                             0 };
    if (job->binding.plan.cells.clusters)
        sift_sorted(job, &search, at, reach);
    else if (is_sheared(job))
        sift_every_atom(job, &search, true);
    else
        sift_every_atom(job, &search, false);
    if (UNITS_AT_ONCE > 1 && change.units == UNITS_AT_ONCE)
        even_out_lists(job, &search);
    if (search.length)
        meet_listed(job, &search);
}

/* For each atom and side, its distance from the first atom on that side; but the first's own is how far it moves. */
ERG_FN void measure_group(const struct erg_job *job, const struct moved *moved, uint32_t count, scalar *reaches)
{
    const struct cell cell = cell_of(job, false);
    unit_sync();
    EACH_THREAD (k, 2 * count) {
        const word *from = k ? moved[0].at[k % 2] : moved[0].at[AFTER];
        const real r2 =
            square(separation(&cell, is_sheared(job), position_of(moved[k / 2].at[k % 2]), position_of(from)));
        const scalar reach = moved[k / 2].sides >> k % 2 & 1 ? LANE(r2 * inverse_root(r2), 0) : 0;
        reaches[k] = moved[k / 2].sides == moved[0].sides ? reach : (scalar)INFINITY;
    }
    unit_sync();
}

/* Searches for the next group from `first` on, and returns its size. */
ERG_FN uint32_t search_for_group(const struct erg_job *job, struct change change, uint32_t first)
{
    const struct moved *moved = moved_of(job, change) + first;
    const scalar near = (scalar)TOGETHER * reals_of(job)[ERG_REACH];
    const uint32_t most = ERG_MIN(ATOMS_A_SEARCH, change.count - first);
    scalar *reaches = search_room_of(job)->reaches, radius = 0;
    measure_group(job, moved, most, reaches);
    uint32_t count = 1;
    for (; count < most; count++) {
        const scalar reach = ERG_MAX(reaches[2 * count], reaches[2 * count + 1]);
        if (!(reach < near))
            break;
        radius = ERG_MAX(radius, reach);
    }
    const scalar jump = reaches[0];
    const bool jointly = moved->sides == 3 && jump < near;
    struct group group = { (uint8_t)(change.first + first), (uint8_t)count, 0, 0 };
    NOT_UNROLLED
    for (uint32_t left = moved->sides; left; left -= group.sides) {
        group.sides = (uint8_t)(jointly ? left : left & -left);
        search_near(job, change, group, jointly ? radius + jump : radius);
    }
    return count;
}

/* Where a model is too small to keep the units busy, teams of them divide the moved atoms too. */
ERG_FN void meet_every_atom(const struct erg_job *job, struct change change)
{
    const uint32_t needed = ERG_CEIL_DIV(job->binding.plan.atoms, LANES_A_UNIT);
    struct group group = group_of(change);
    if (2 * needed <= change.units) {
        const uint32_t teams = ERG_MIN(quotient(change.units, needed), change.count),
                       team = quotient(change.rank, needed);
        if (team >= teams)
            return;
        const uint32_t before = quotient(change.count * team, teams);
        group.first = (uint8_t)(change.first + before);
        group.count = (uint8_t)(quotient(change.count * (team + 1), teams) - before);
        change.rank = (uint8_t)(change.rank - team * needed);
        change.units = (uint8_t)needed;
    }
    meet_others(job, change, group, 0);
}

ERG_FN void add_pairs_with_others(const struct erg_job *job, struct change change)
{
    const struct erg_plan *plan = &job->binding.plan;
    const bool few = !plan->cells.clusters && plan->atoms * 2 * change.count <= FEW_PAIRS * LANES_A_UNIT * change.units;
    if (few || !plan->changes_are_near) {
        meet_every_atom(job, change);
        return;
    }
    for (uint32_t first = 0; first < change.count;)
        first += search_for_group(job, change, first);
}
