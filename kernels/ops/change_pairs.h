/* What a change does to the pairs. A few moved atoms that lie together share one search for neighbours, before and
 * after unless they jump. Each unit sifts its share of the candidates into a list, and meets what passes. */

#define TOGETHER 0.4 /* in cutoffs */

/* Moved atoms from `first`, on the sides that have a bit. */
struct group {
    uint32_t first, count, sides;
};

/* Adds the energy of one side's atoms with those in the lanes. */
ERG_FN void meet_moved(struct sweep sweep, struct tally *tally, integers *sum, struct group group, int side,
                       const struct atom *b, word_lanes atoms, mask exists)
{
    const struct erg_job *job = tally->job;
    struct gains unused = no_gains();
    tally->lj = tally->electric = tally->closest = K(0);
    for (uint32_t index = group.first; index < group.first + group.count; index++) {
        const struct moved *moved = &change_of(job)->moved[index];
        const struct atom a = { position_of(moved->at[side]),
                                { splat(moved->value[0]), splat(moved->value[1]), splat(moved->value[2]) } };
        mask included = outside_window(exists, moved->window, atoms, moved->atom - ERG_BLOCK);
        for (uint32_t k = moved->far_first; k < moved->far_end; k++)
            included = included & below(splat_word(0), atoms - (word)sites_of(job)[k]);
        const struct pair pair = { &a, b, &unused, &unused, exists, included };
        meet(sweep, tally, pair);
    }
    const real energy =
        either(less(K(1 / ERG_CLASH_DISTANCE), tally->closest), K(INFINITY), tally->lj + tally->electric);
    add_part(job, sum, side, kept_if(exists, energy), kept_if(exists, tally->lj));
}

/* Those of the lanes' atoms that stay where they are. */
ERG_FN mask unmoved(const struct change *change, word_lanes atoms, mask exists)
{
    const word first = change->moved[0].atom, span = change->moved[change->count - 1].atom - first;
    const mask beyond = below(splat_word(span), atoms - first);
    if (span < change->count)
        return exists & beyond;
    for (uint32_t index = 0; index < change->count && !every(beyond); index++)
        exists = exists & below(splat_word(0), atoms - (word)change->moved[index].atom);
    return exists;
}

/* The list holds slots where the atoms are sorted, and else atoms. It is padded with sound ones. */
ERG_FN void walk_near(const struct erg_job *job, struct group group, uint32_t length, const unsigned features)
{
    const struct sweep sweep = { ERG_UNIT_PAIRS, features, false };
    const int32_t *list = change_of(job)->rooms[unit_rank()].pairs.list + thread_rank();
    struct tally tally = start_tally(job);
    integers sum = no_parts();
    for (uint32_t done = 0; done < length; done += LANES_A_UNIT) {
        mask exists = below(lane_numbers() + done, splat_word(length));
        word_lanes atoms = load_indices(list + done);
        struct atom b;
        if (job->binding.plan.cells.clusters) {
            b = sorted_atoms(job, sweep, list + done, &atoms);
            exists = exists & below(atoms, splat_word(job->binding.plan.atoms));
        } else {
            b.at.x = gather_words(positions_of(job), 3 * atoms);
            b.at.y = gather_words(positions_of(job) + 1, 3 * atoms);
            b.at.z = gather_words(positions_of(job) + 2, 3 * atoms);
            UNROLLED
            for (int v = 0; v < GB_CHARGE; v++)
                b.value[v] = load_column(job, ERG_CHARGE + v, atoms_named(atoms));
            if (has_absences(job))
                exists = exists & are_present(job, atoms);
        }
        exists = unmoved(change_of(job), atoms, exists);
        UNROLLED
        for (int side = BEFORE; side <= AFTER; side++)
            if (group.sides >> side & 1)
                meet_moved(sweep, &tally, &sum, group, side, &b, atoms, exists);
    }
    hand_in_parts(job, sum);
}

ERG_FN unsigned features_of_pairs(const struct erg_job *job)
{
    return (job->binding.plan.features & ~(unsigned)GB_FEATURES) | (is_sheared(job) ? ERG_HAS_SHEAR : 0);
}

ERG_APART void meet_near(const struct erg_job *job, struct group group, uint32_t length)
{
    int32_t *list = change_of(job)->rooms[unit_rank()].pairs.list;
    unit_sync();
    EACH_THREAD (k, ERG_ROUND_UP(length, LANES_A_UNIT) - length)
        list[length + k] = list[0];
    unit_sync();
    const unsigned features = features_of_pairs(job), common = ERG_DOUBLES ? ~0U : features;
    if (common == ERG_HAS_CUTOFF)
        walk_near(job, group, length, ERG_HAS_CUTOFF);
    else if (common == SWITCHED)
        walk_near(job, group, length, SWITCHED);
    else if (common == SCREENED)
        walk_near(job, group, length, SCREENED);
    else
        walk_near(job, group, length, features & ~(unsigned)(GB_FEATURES | ERG_HAS_VIRIAL));
    unit_sync();
}

/* Returns the list's length, once there is room in it for another round of sifting. */
ERG_FN uint32_t make_room(const struct erg_job *job, struct group group, uint32_t length)
{
    if (length <= NEAR_LIST - SIFTED_AT_ONCE - LANES)
        return length;
    meet_near(job, group, length);
    show_life(job);
    return 0;
}

ERG_FN uint32_t sift_every_atom(const struct erg_job *job, struct group group, const struct sieve *sieve)
{
    int32_t *list = change_of(job)->rooms[unit_rank()].pairs.list;
    const uint32_t atoms = job->binding.plan.atoms, stride = UNITS_AT_ONCE * LANES_A_UNIT;
    uint32_t length = 0;
    for (uint32_t first = unit_rank() * LANES_A_UNIT; first < atoms; first += SIFTS * stride) {
        length = make_room(job, group, length);
        struct quads place[SIFTS];
        UNROLLED
        for (uint32_t k = 0; k < SIFTS; k++) {
            const struct position at =
                load_positions(positions_of(job) + (size_t)3 * ERG_MIN(first + k * stride + thread_rank(), atoms));
            const struct quads quads = { { at.x, at.y, at.z, at.z } };
            place[k] = quads;
        }
        UNROLLED
        for (uint32_t k = 0; k < SIFTS; k++) {
            const word_lanes atom = lane_numbers() + (first + k * stride);
            if (first + k * stride < atoms)
                length += append_lanes(list + length, passes(sieve, place[k]) & below(atom, splat_word(atoms)), atom);
        }
    }
    return length;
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
ERG_FN uint32_t sift_sorted(const struct erg_job *job, struct group group, const struct sieve *sieve, const word at[3],
                            scalar reach)
{
    int32_t *list = change_of(job)->rooms[unit_rank()].pairs.list;
    const uint32_t *size = job->binding.plan.cells.size, strays = state_of(job)->strays;
    struct stretch around[3];
    UNROLLED
    for (uint32_t axis = 0; axis < 3; axis++)
        around[axis] = stretch_around(job, &sieve->cell, at, axis, reach);
    const uint32_t columns = around[0].count * around[1].count;
    uint32_t length = 0;
    for (uint32_t first = unit_rank(); first < columns + UNITS_AT_ONCE; first += UNITS_AT_ONCE * UNIT_THREADS) {
        const uint32_t index = first + UNITS_AT_ONCE * thread_rank(), across = quotient(index, around[1].count);
        struct run run = { 0, 0, UINT32_MAX, 0 };
        if (index < columns) {
            run = run_of_bins(job, round_ring(around[0].first + across, size[0]),
                              round_ring(around[1].first + index - across * around[1].count, size[1]), around[2], 0);
        } else if (index < columns + UNITS_AT_ONCE) {
            const uint32_t before = strays * (index - columns) / UNITS_AT_ONCE;
            run.begin = chain_of(job)->first_stray + before;
            run.length = strays * (index - columns + 1) / UNITS_AT_ONCE - before;
        }
        const struct runs runs = join_runs(run);
        for (uint32_t taken = 0; taken < runs.length; taken += SIFTED_AT_ONCE) {
            length = make_room(job, group, length);
            length += sift(list + length, sieve, cells_of(job).places, &runs, taken);
        }
    }
    return length;
}

/* Every atom of the group lies within `radius` of the first one's place on its first side. */
ERG_APART void search_near(const struct erg_job *job, struct group group, scalar radius)
{
    const word *at = change_of(job)->moved[group.first].at[group.sides >> BEFORE & 1 ? BEFORE : AFTER];
    const scalar *steps = cell_words_of(job),
                 reach = (reals_of(job)[ERG_CUTOFF_LENGTH] + radius) * (scalar)REACH_MARGIN;
    const scalar narrowest = ERG_MIN(ERG_MIN(steps[ERG_CELL_STEP_X], steps[ERG_CELL_STEP_Y]), steps[ERG_CELL_STEP_Z]);
    /* In a sheared box, a separation is sure to be the nearest only up to half of the least width. */
    const bool sifts =
        job->binding.plan.features & ERG_HAS_CUTOFF && !(is_sheared(job) && 2 * reach > narrowest * (scalar)WORD_RANGE);
    const struct vector none = vector_of(K(0), K(0), K(0));
    const struct sieve sieve = { cell_of(job, false),
                                 is_sheared(job),
                                 position_of(at),
                                 none,
                                 none,
                                 splat(sifts ? reach * reach : (scalar)INFINITY) };
    const uint32_t length = job->binding.plan.cells.clusters ? sift_sorted(job, group, &sieve, at, reach)
                                                             : sift_every_atom(job, group, &sieve);
    if (length)
        meet_near(job, group, length);
}

/* For each atom and side, its distance from the first atom on that side; but the first's own is how far it moves. */
ERG_FN void measure_group(const struct erg_job *job, struct group group, scalar *reaches)
{
    const struct moved *moved = change_of(job)->moved + group.first;
    const struct cell cell = cell_of(job, false);
    unit_sync();
    EACH_THREAD (k, 2 * group.count) {
        const word *from = k ? moved[0].at[k % 2] : moved[0].at[AFTER];
        const real r2 =
            square(separation(&cell, is_sheared(job), position_of(moved[k / 2].at[k % 2]), position_of(from)));
        const scalar reach = moved[k / 2].sides >> k % 2 & 1 ? LANE(r2 * inverse_root(r2), 0) : 0;
        reaches[k] = moved[k / 2].sides == moved[0].sides ? reach : (scalar)INFINITY;
    }
    unit_sync();
}

ERG_FN void add_pairs_with_others(const struct erg_job *job)
{
    struct change *change = change_of(job);
    const scalar near = job->binding.plan.features & ERG_HAS_CUTOFF
                            ? (scalar)TOGETHER * reals_of(job)[ERG_CUTOFF_LENGTH]
                            : (scalar)ERG_MAX_COORDINATE;
    scalar *reaches = change->rooms[unit_rank()].pairs.reaches;
    for (struct group group = { 0, 0, 0 }; (group.first += group.count) < change->count;) {
        const uint32_t most = group.count = ERG_MIN(ATOMS_A_SEARCH, change->count - group.first);
        measure_group(job, group, reaches);
        scalar radius = 0;
        for (group.count = 1; group.count < most; group.count++) {
            const scalar reach = ERG_MAX(reaches[2 * group.count], reaches[2 * group.count + 1]);
            if (!(reach < near))
                break;
            radius = ERG_MAX(radius, reach);
        }
        const uint32_t sides = change->moved[group.first].sides;
        const scalar jump = reaches[0];
        const bool jointly = sides == 3 && jump < near;
        for (uint32_t left = sides; left; left &= ~group.sides) {
            group.sides = jointly ? left : left & -left;
            search_near(job, group, jointly ? radius + jump : radius);
        }
    }
}

/* Each moved atom meets those before it. */
ERG_APART void add_pairs_among_moved(const struct erg_job *job)
{
    const struct change *change = change_of(job);
    const struct sweep sweep = { ERG_UNIT_PAIRS, features_of_pairs(job) & ~(unsigned)(GB_FEATURES | ERG_HAS_VIRIAL),
                                 false };
    struct tally tally = start_tally(job);
    integers sum = no_parts();
    for (uint32_t turn = 2 + unit_rank(); turn < 2 * change->count; turn += UNITS_AT_ONCE) {
        const int side = (int)(turn % 2);
        const struct group group = { turn / 2, 1, 0 };
        for (uint32_t first = 0; first < group.first && change->moved[group.first].sides >> side & 1;
             first += LANES_A_UNIT) {
            struct atom b = { position_of(change->moved[0].at[0]), { K(0) } };
            word_lanes atoms = splat_word(0), sides = splat_word(0);
            for (uint32_t lane = 0, index = first + thread_rank(); lane < LANES && index < group.first;
                 lane++, index++) {
                const struct moved *other = &change->moved[index];
                set_lane(&b.at, lane, other->at[side]);
                UNROLLED
                for (int v = 0; v < GB_CHARGE; v++)
                    LANE(b.value[v], lane) = other->value[v];
                LANE(atoms, lane) = other->atom;
                LANE(sides, lane) = other->sides;
            }
            meet_moved(sweep, &tally, &sum, group, side, &b, atoms, has_bit(sides, side));
        }
    }
    hand_in_parts(job, sum);
}
