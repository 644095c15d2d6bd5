/* One atom's partners of higher index. A unit looks through the bins within the request's reach, as search.h does for a
 * cluster. The unit's threads call these together. */

#define LEAST_FOLDED_REACH 0.5 /* nm. Cells that are folded more finely would only be more crowded. */

struct contact_area {
    struct erg_contact_state *state;
    uint8_t *sides;
    uint32_t *own_starts;
    uint64_t *block_starts;
    int32_t *firsts, *seconds;
    double *energies;
};

ERG_FN const struct erg_contact_plan *contact_plan(const struct erg_job *job)
{
    return (const struct erg_contact_plan *)operation_of(job);
}

ERG_FN struct contact_area contact_area_of(const struct erg_job *job)
{
    const struct erg_contact_plan *plan = contact_plan(job);
    char *scratch = gang_scratch(job);
    const struct contact_area area = {
        (struct erg_contact_state *)(scratch + plan->state_at),
        (uint8_t *)(scratch + plan->sides_at),
        (uint32_t *)(scratch + plan->own_starts_at),
        (uint64_t *)(scratch + plan->block_starts_at),
        (int32_t *)(scratch + plan->firsts_at),
        (int32_t *)(scratch + plan->seconds_at),
        (double *)(scratch + plan->energies_at),
    };
    return area;
}

/* What a unit keeps in its own memory through a stage. A short list of partners follows it. */
struct contact_probe {
    alignas(16) int folds[3];
    scalar reach[3]; /* in cells */
    scalar within_squared, above;
    uint32_t flags;
    int32_t passed[ERG_BLOCK];
};

#define SHORT_PARTNERS ((uint32_t)((UNIT_BYTES - sizeof(struct contact_probe)) / sizeof(int32_t)))

ERG_FN struct contact_probe *probe_of(const struct erg_job *job)
{
    return (struct contact_probe *)unit_memory(job);
}

ERG_INNER void prepare_probe(const struct erg_job *job)
{
    struct contact_probe *probe = probe_of(job);
    const struct erg_contact_rules rules = contact_area_of(job).state->record.rules;
    const scalar within = (scalar)(rules.within > 0 ? rules.within : contact_plan(job)->reach);
    const struct cell cell = cell_of(job, false);
    EACH_THREAD (axis, 3) {
        const real normal = square(reciprocal_vector(&cell, K(axis == 0), K(axis == 1), K(axis == 2)));
        const int folds = probe->folds[axis] = folds_for(job, axis, ERG_MAX(2 * within, (scalar)LEAST_FOLDED_REACH));
        const scalar share = within * LANE(square_root(normal), 0); /* NaN if the frame has no size */
        probe->reach[axis] =
            (scalar)CELL_MARGIN + reach_in_cells(ERG_MIN(share, 1), folds, job->binding.plan.cells.size[axis]);
    }
    probe->within_squared = within * within;
    probe->above = (scalar)rules.above;
    probe->flags = rules.flags;
    unit_sync();
}

ERG_FN uint32_t sides_of_contact(const struct erg_job *job, uint32_t atom)
{
    return probe_of(job)->flags & ERG_BY_SIDES ? contact_area_of(job).sides[atom] & ERG_BOTH_SETS : ERG_BOTH_SETS;
}

struct contact_walk {
    struct pair_member member;
    struct stretch around[3];
    struct runs runs;
    uint32_t next_column, taken;
};

ERG_FN struct contact_walk start_walk(const struct erg_job *job, uint32_t atom)
{
    const struct contact_probe *probe = probe_of(job);
    const word *at = positions_of(job) + (size_t)3 * atom;
    struct contact_walk walk = {
        { ((const struct erg_atom_exclusions *)(sites_of(job) + contact_plan(job)->exclusions))[atom],
          { at[0], at[1], at[2] },
          atom,
          sides_of_contact(job, atom) },
        { { 0, 0 }, { 0, 0 }, { 0, 0 } },
        { { 0, 0, 0, 0 }, 0, 0 },
        0,
        0,
    };
    UNROLLED
    for (int axis = 0; axis < 3; axis++) {
        const uint32_t cells = job->binding.plan.cells.size[axis];
        const scalar middle = middle_in_cells(walk.member.at[axis], probe->folds[axis], cells);
        walk.around[axis] = stretch_between(middle - probe->reach[axis], middle + probe->reach[axis], cells);
    }
    return walk;
}

/* Whether any atoms are left to look at. */
ERG_FN bool walk_goes_on(const struct erg_job *job, struct contact_walk *walk)
{
    const uint32_t *size = job->binding.plan.cells.size;
    const struct stretch *around = walk->around;
    for (; walk->taken >= walk->runs.length; walk->next_column += UNIT_THREADS, walk->taken = 0) {
        if (!walk->member.sides || walk->next_column >= around[0].count * around[1].count)
            return false;
        const uint32_t index = walk->next_column + thread_rank(), across = quotient(index, around[1].count);
        struct run run = { 0, 0, 0, 0 };
        if (across < around[0].count)
            run = run_of_bins(job, round_ring(around[0].first + across, size[0]),
                              round_ring(around[1].first + index - across * around[1].count, size[1]), around[2], 0);
        walk->runs = join_runs(run);
    }
    return true;
}

/* The next atoms of a walk. Lanes that do not count hold atom 0. */
struct contact_step {
    word_lanes atoms;
    struct vector d;
    mask counts;
};

#define WALKED_BETWEEN_SIGNS 4096 /* of life */

ERG_FN struct contact_step walk_on(const struct erg_job *job, struct contact_walk *walk, const struct cell *cell)
{
    const struct contact_probe *probe = probe_of(job);
    const word_lanes along = lane_numbers() + walk->taken;
    const struct quads place = load_ascending_quads(
        cells_of(job).places, slots_along(&walk->runs, lesser_word(along, splat_word(walk->runs.length - 1))));
    struct pair_others others = { position_in(place), place.part[3], splat_word(ERG_BOTH_SETS) };
    const struct vector d = separation(cell, is_sheared(job), position_of(walk->member.at), others.at);
    mask counts = below(along, splat_word(walk->runs.length)) & below(splat_word(walk->member.atom), others.atoms) &
                  less(square(d), splat(probe->within_squared));
    others.atoms = word_if(counts, others.atoms);
    if (some(counts)) {
        for (int lane = 0; probe->flags & ERG_BY_SIDES && lane < LANES; lane++)
            LANE(others.sides, lane) = sides_of_contact(job, (uint32_t)LANE(others.atoms, lane));
        counts = are_paired(job, &walk->member, &others, counts);
    }
    walk->taken += LANES_A_UNIT;
    if (walk->taken % WALKED_BETWEEN_SIGNS == 0 && is_overdue(job, 0))
        show_life(job);
    const struct contact_step step = { others.atoms, d, counts };
    return step;
}

/* Returns how many there are, and lists them in no order unless `list` is NULL. */
ERG_APART uint32_t find_partners(const struct erg_job *job, uint32_t atom, int32_t *list)
{
    struct contact_probe *probe = probe_of(job);
    const struct cell cell = cell_of(job, false);
    uint32_t count = 0;
    for (struct contact_walk walk = start_walk(job, atom); walk_goes_on(job, &walk);) {
        struct contact_step step = walk_on(job, &walk, &cell);
        if (!count_threads(some(step.counts)))
            continue;
        if (probe->flags & ERG_BY_ENERGY)
            step.counts = step.counts & less(splat(probe->above),
                                             bounded_energies(energies_with(job, atom, step.atoms, step.counts)));
        const uint32_t passed = append_lanes(probe->passed, step.counts, step.atoms);
        unit_sync();
        EACH_THREAD (k, list ? passed : 0)
            list[count + k] = probe->passed[k];
        unit_sync();
        count += passed;
    }
    return count;
}

ERG_FN bool is_in_order(const int32_t *list, uint32_t count)
{
    bool falls = false;
    EACH_THREAD (k, count - 1)
        falls |= list[k] > list[k + 1];
    return !count_threads(falls);
}

/* A bitonic network whose exchanges all go one way, so that the places past the end can be left out. A pile of atoms
 * lies in one bin, which is in order already. */
ERG_FN void sort_partners(const struct erg_job *job, int32_t *list, uint32_t count)
{
    if (count > SHORT_PARTNERS && is_in_order(list, count))
        return;
    for (uint32_t width = 1; width < count; width *= 2)
        for (uint32_t half = width; half; half /= 2) {
            const uint32_t flipped = half == width ? 2 * half - 1 : half, rest = count & (2 * half - 1);
            NOT_UNROLLED
            EACH_THREAD (k, (count - rest) / 2 + ERG_MIN(rest, half)) {
                const uint32_t low = 2 * k - (k & (half - 1)), high = low ^ flipped;
                if (high >= count)
                    continue;
                const int32_t a = list[low], b = list[high];
                list[low] = ERG_MIN(a, b);
                list[high] = ERG_MAX(a, b);
            }
            unit_sync();
            if (count > WALKED_BETWEEN_SIGNS && is_overdue(job, 0))
                show_life(job);
        }
}
