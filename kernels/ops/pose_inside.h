/* What GB needs of the receptor's inside in a pose's round. Its screening is kept. Its pairs' energies depend on the
 * radii, so they are swept again, but without Lennard-Jones and Coulomb, and without forces on its atoms. */

#define BORN_PAIR_SWEEPS(name, walk, what, features)                                                                   \
    SWEEP(ERG_APART, name##_energy, walk, what, BORN_PAIRS, features, false)                                           \
    SWEEP(ERG_APART, name##_slopes, walk, what, BORN_PAIRS_AND_SLOPES, features, false)                                \
    ERG_FN void name(const struct erg_job *job, struct what pairs, unsigned given)                                     \
    {                                                                                                                  \
        if (job_has(job, ERG_WITH_FORCES))                                                                             \
            name##_slopes(job, pairs, given);                                                                          \
        else                                                                                                           \
            name##_energy(job, pairs, given);                                                                          \
    }

#define BEYOND_FORM (ERG_HAS_SALT | ERG_HAS_CUTOFF | ERG_HAS_SHEAR | ERG_IS_SPRAWLING)

BORN_PAIR_SWEEPS(open_born_tiles, walk_tiles, erg_tile_unit, ANY_FORM(given))
BORN_PAIR_SWEEPS(any_born_tiles, walk_tiles, erg_tile_unit, ANY_FORM(given) | (given & BEYOND_FORM))
BORN_PAIR_SWEEPS(born_list, walk_list, listed, ANY_FORM(given) | ERG_HAS_CUTOFF | (given & BEYOND_FORM))

ERG_APART void sweep_receptor_tiles(const struct erg_job *job, struct erg_step step)
{
    const struct erg_phase *phase = &job->binding.plan.phases[step.phase];
    const union erg_unit *units = (const union erg_unit *)tables_of(job) + phase->first_unit;
    const int32_t *pieces = sites_of(job) + job->binding.plan.unit_parts + phase->first_unit;
    const unsigned features = job->binding.plan.features | (is_sheared(job) ? ERG_HAS_SHEAR : 0);
    EACH_TURN (u, phase->units, step) {
        if (!((unsigned)pieces[u] & ERG_RECEPTOR_PAIRS_BIT))
            continue;
        if (ERG_DOUBLES || features & BEYOND_FORM)
            any_born_tiles(job, units[u].tiles, features);
        else
            open_born_tiles(job, units[u].tiles, features);
    }
}

/* With the kept sort. */
ERG_APART void sweep_receptor_clusters(const struct erg_job *job, struct erg_step step)
{
    const struct cluster_head *head = &((const struct cluster *)unit_memory(job))->head;
    const struct erg_phase *phase = &job->binding.plan.phases[step.phase];
    EACH_SHARE (share, job, step, phase) {
        prepare_cluster(job, share, ERG_UNIT_PAIRS);
        do {
            fill_list(job);
            born_list(job, head->listed, job->binding.plan.features | (sprawls(head) ? ERG_IS_SPRAWLING : 0));
            if (head->next_column != SEARCHED && is_overdue(job, 0))
                show_life(job);
        } while (head->next_column != SEARCHED);
        unit_sync();
    }
}

ERG_FN int64_t *kept_screening(const struct erg_job *job, size_t atom)
{
    return (int64_t *)(job->area + poses_of(job)->screening_words_at) + 2 * atom;
}

ERG_FN void keep_screening(const struct erg_job *job)
{
    EACH_OF_WORKER (atom, job->binding.plan.atoms) {
        const int64_t *fine = finished_sum(job, ERG_SUM_SCREENING, (uint32_t)atom);
        kept_screening(job, atom)[0] = fine[0];
        kept_screening(job, atom)[1] = fine[sums_coarse(job)];
    }
}

ERG_FN void add_kept_screening(const struct erg_job *job, struct erg_step step)
{
    EACH_WORD (atom, job->binding.plan.atoms, step, unit_rank())
        add_words(job, sum_of(job, ERG_SUM_SCREENING, (uint32_t)atom), sums_coarse(job), kept_screening(job, atom), 2);
}
