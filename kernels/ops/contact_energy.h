/* The energy of single pairs: what each adds to the direct sum, and to the custom forces between pairs. */

#define DIRECT_FEATURES (ERG_HAS_CUTOFF | ERG_HAS_SWITCH | ERG_HAS_EWALD | ERG_HAS_DISPERSION_MESH | ERG_HAS_LJ_TABLE)

ERG_FN struct vector separation_from(const struct erg_job *job, uint32_t atom, word_lanes others)
{
    const struct cell cell = cell_of(job, false);
    return separation(&cell, is_sheared(job), position_of(positions_of(job) + (size_t)3 * atom),
                      positions_named(job, others));
}

ERG_FN mask coincide(real r2)
{
    return less(r2, K(ERG_CLASH_DISTANCE * ERG_CLASH_DISTANCE));
}

ERG_FN real direct_energies(const struct erg_job *job, uint32_t atom, word_lanes others, struct vector d, mask counts)
{
    const struct sweep sweep = { ERG_UNIT_PAIRS, job->binding.plan.features & DIRECT_FEATURES, false };
    struct atom own = { position_of(positions_of(job)), { K(0) } }, other = own;
    UNROLLED
    for (int column = 0; column < ERG_VARYING_COLUMNS; column++) {
        own.value[column] = splat(column_of(job, column)[atom]);
        other.value[column] = load_column(job, column, atoms_named(others));
    }
    struct tally tally = start_tally(job);
    const struct pair pair = { &own, &other, NULL, NULL, counts, counts };
    meet_across(sweep, &tally, pair, d);
    return either(counts & coincide(square(d)), K(INFINITY), tally.lj + tally.electric);
}

ERG_FN real group_energies(const struct erg_job *job, struct erg_searched_group group, uint32_t atom, word_lanes atoms,
                           struct vector d, mask counts)
{
    const struct erg_custom_plan *force = custom_force(job, group.force);
    const struct pair_limits limits = limits_of(job, force);
    const struct pair_member member = member_for(job, force, group.sides, atom, positions_of(job));
    const struct pair_others others = { position_of(member.at), atoms, sides_of_lanes(job, group.sides, atoms) };
    counts = are_paired(job, &member, &others, counts & less(square(d), limits.cutoff_squared));
    if (!count_threads(some(counts)))
        return K(0);
    alignas(16) alignas(real) real slots[MACHINE_SLOTS * PAIR_BATCH];
    struct pair_batch batch;
    EACH_OF_BATCH (w, PAIR_BATCH) {
        place_pair(&batch, w, &limits, d, counts);
        order_pair(&batch, w, splat_word(atom), atoms, member_is_first(&member, &others));
    }
    fill_pair_slots(job, force, &batch, slots);
    run_code(machine_of(job, force), force->energy.first, force->energy.end, slots, PAIR_BATCH);
    return weighed(force, slots, 0, PAIR_BATCH);
}

/* The unit's threads call it together. Every lane must hold an atom. An energy may be NaN. */
ERG_INNER real energies_with(const struct erg_job *job, uint32_t atom, word_lanes others, mask counts)
{
    const struct erg_plan *plan = &job->binding.plan;
    const struct erg_searched_group *groups = (const struct erg_searched_group *)(sites_of(job) + plan->changed);
    const struct vector d = separation_from(job, atom, others);
    real energies = plan->has_pairs ? direct_energies(job, atom, others, d, counts) : K(0);
    NOT_UNROLLED
    for (uint32_t k = 0; k < plan->changed_count; k++)
        energies = energies + group_energies(job, groups[k], atom, others, d, counts);
    return energies;
}

/* Infinity for a clash. */
ERG_FN real bounded_energies(real energies)
{
    return either(less(size_of(energies), K(ERG_CLASH_ENERGY)), energies, K(INFINITY));
}
