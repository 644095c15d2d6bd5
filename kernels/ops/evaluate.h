/* The energy and forces of a job's frames, phase by phase. Each engine includes this after its own tiles.h. */

/* Common sweeps get loops of their own. The rest share one that tests the features as it goes, with the same bits. */
#define SWEEP(name, kind, features, forces)                                                                            \
    ERG_LOOP void name(const struct erg_job *job, struct erg_tile_unit unit, unsigned given)                           \
    {                                                                                                                  \
        (void)given;                                                                                                   \
        const struct sweep sweep = { kind, features, forces };                                                         \
        walk_tiles(job, unit, sweep);                                                                                  \
    }
#define PAIR_SWEEPS(name, features)                                                                                    \
    SWEEP(name##_energy, ERG_UNIT_PAIRS, features, false)                                                              \
    SWEEP(name##_forces, ERG_UNIT_PAIRS, features, true)                                                               \
    ERG_FN void name(const struct erg_job *job, struct erg_tile_unit unit, unsigned given)                             \
    {                                                                                                                  \
        if (job_has(job, ERG_WITH_FORCES))                                                                             \
            name##_forces(job, unit, given);                                                                           \
        else                                                                                                           \
            name##_energy(job, unit, given);                                                                           \
    }

PAIR_SWEEPS(open_pairs, 0)
PAIR_SWEEPS(gb_pairs, ERG_HAS_GB)
PAIR_SWEEPS(cut_pairs, ERG_HAS_CUTOFF)
PAIR_SWEEPS(switched_pairs, ERG_HAS_CUTOFF | ERG_HAS_SWITCH)
PAIR_SWEEPS(any_cut_pairs, ERG_HAS_CUTOFF | (given & ~(unsigned)ERG_HAS_GB))
PAIR_SWEEPS(any_cut_gb_pairs, ERG_HAS_CUTOFF | ERG_HAS_GB | given)
SWEEP(open_born_sums, ERG_UNIT_BORN_SUMS, 0, false)
SWEEP(cut_born_sums, ERG_UNIT_BORN_SUMS, ERG_HAS_CUTOFF | given, false)
SWEEP(open_born_forces, ERG_UNIT_BORN_FORCES, 0, true)
SWEEP(cut_born_forces, ERG_UNIT_BORN_FORCES, ERG_HAS_CUTOFF | given, true)

ERG_FN void run_open_tiles(const struct erg_job *job, struct erg_tile_unit unit, unsigned features)
{
    if (!features)
        open_pairs(job, unit, features);
    else if (unit.kind == ERG_UNIT_PAIRS)
        gb_pairs(job, unit, features);
    else if (unit.kind == ERG_UNIT_BORN_SUMS)
        open_born_sums(job, unit, features);
    else
        open_born_forces(job, unit, features);
}

ERG_FN void run_cut_tiles(const struct erg_job *job, struct erg_tile_unit unit, unsigned features)
{
    if (features == ERG_HAS_CUTOFF)
        cut_pairs(job, unit, features);
    else if (features == (ERG_HAS_CUTOFF | ERG_HAS_SWITCH))
        switched_pairs(job, unit, features);
    else if (!(features & ERG_HAS_GB))
        any_cut_pairs(job, unit, features);
    else if (unit.kind == ERG_UNIT_PAIRS)
        any_cut_gb_pairs(job, unit, features);
    else if (unit.kind == ERG_UNIT_BORN_SUMS)
        cut_born_sums(job, unit, features);
    else
        cut_born_forces(job, unit, features);
}

#define LAST_UNIT_RANK (UNITS_AT_ONCE - 1)

ERG_FN void run_units(const struct erg_job *job, struct erg_step step)
{
    const struct erg_phase *phase = &job->binding.plan.phases[step.phase];
    const union erg_unit *units = (const union erg_unit *)job->binding.tables + phase->first_unit;
    /* Units come heaviest first, so they are dealt there and back. */
    for (uint32_t dealt = 0, rank = unit_rank();; dealt += UNITS_AT_ONCE, rank = LAST_UNIT_RANK - rank) {
        uint32_t u = step.item + step.items * (dealt + rank);
        if (u >= phase->units)
            return;
        union erg_unit unit = units[u];
        unsigned features = job->binding.plan.features;
        if (unit.kind < ERG_UNIT_PAIRS)
            run_rows(job, unit.rows);
        else if (features & ERG_HAS_CUTOFF)
            run_cut_tiles(job, unit.tiles, features | (is_sheared(job) ? ERG_HAS_SHEAR : 0));
        else
            run_open_tiles(job, unit.tiles, features);
    }
}

/* The dispatcher has checked the slot and the frames, so this lies in the lane. */
ERG_FN char *in_lane(const struct erg_job *job, struct erg_step step, uint32_t offset, size_t stride)
{
    return job->binding.lane + (size_t)job->order.slot * job->binding.layout.slot_bytes + offset +
           (job->order.first_frame + step.frame) * stride;
}

ERG_FN size_t frame_stride(const struct erg_job *job)
{
    return job->binding.layout.frame_bytes * (sizeof(word) / sizeof(float));
}

/* Copies the frame out of the lane, which is then never read again, and clears the sums that it will use. Scratch
 * space past the frame is another's, but only masked pairs see it, and any bits there are a finite position. */
ERG_FN void read_frame(const struct erg_job *job, struct erg_step step)
{
    const struct erg_plan *plan = &job->binding.plan;
    int64_t *totals = (int64_t *)job->scratch, *sums = (int64_t *)(job->scratch + ERG_SUMS_AT);
    uint32_t first = first_sum_word(job), coarse = plan->sums * plan->padded;
    const char *frame = in_lane(job, step, job->binding.layout.input, frame_stride(job));
    uint32_t pieces = ERG_CEIL_DIV((ERG_CELL_WORDS + 3 * plan->sites) * (uint32_t)sizeof(word), PIECE_BYTES);
    EACH_WORD (k, pieces, step, unit_rank())
        copy_piece(job->scratch + plan->frame_at + (size_t)k * PIECE_BYTES, frame + (size_t)k * PIECE_BYTES);
    /* The last warps start on these while the first wait for the bus. */
    EACH_WORD (k, 2 * ERG_TOTALS, step, LAST_UNIT_RANK - unit_rank())
        totals[k] = 0;
    EACH_WORD (k, coarse - first, step, LAST_UNIT_RANK - unit_rank())
        sums[first + k] = sums[coarse + first + k] = 0;
}

ERG_FN double read_term(const struct erg_job *job, int term)
{
    const int64_t *totals = (const int64_t *)job->scratch;
    if (term == ERG_TERM_DISPERSION)
        return job->binding.plan.dispersion * (double)cell_words_of(job)[ERG_CELL_INVERSE_VOLUME];
    struct erg_sum_words words = normalised(totals[term], totals[ERG_TOTALS + term]);
    return (double)words.coarse * ERG_COARSE_STEP + (double)words.fine * (1 / ERG_FINE_STEPS);
}

/* No word of an answer may be NaN, which would leave it pending. */
ERG_FN void write_energy(const struct erg_job *job, struct erg_step step)
{
    double *to = (double *)in_lane(job, step, job->binding.layout.energies, sizeof(double)), energy = 0;
    EACH_TERM (term, ERG_TOTALS) {
        double value = read_term(job, term), limit = term == ERG_CLASHES ? 1 / ERG_FINE_STEPS : ERG_CLASH_ENERGY;
        value = fabs(value) < limit ? value : (double)INFINITY;
        energy += value;
        if (job_has(job, ERG_WITH_TERMS) && term < ERG_TERM_COUNT)
            put_answer((double *)in_lane(job, step, job->binding.layout.terms, ERG_TERMS_BYTES) + term, value);
    }
    energy = total_of_terms(energy);
    EACH_TERM (once, 1)
        put_answer(to, energy);
}

ERG_FN void answer(const struct erg_job *job, struct erg_step step)
{
    if (step.item == 0 && unit_rank() == LAST_UNIT_RANK)
        write_energy(job, step);
    if (!job_has(job, ERG_WITH_FORCES))
        return;
    scalar *forces = (scalar *)in_lane(job, step, job->binding.layout.forces, frame_stride(job));
    EACH_WORD (k, 3 * job->binding.plan.sites, step, unit_rank())
        put_answer(forces + k, read_sum(job, (int)(k % 3), (uint32_t)(k / 3)));
}

ERG_FN enum erg_phase_kind kind_of_step(const struct erg_job *job, struct erg_step step)
{
    return step.phase == 0 ? ERG_PHASE_READ : step.phase < job->phases ? ERG_PHASE_UNITS : ERG_PHASE_ANSWER;
}

ERG_FN void run_item(const struct erg_job *job, struct erg_step step, enum erg_phase_kind kind)
{
    if (kind == ERG_PHASE_READ)
        read_frame(job, step);
    else if (kind == ERG_PHASE_UNITS)
        run_units(job, step);
    else
        answer(job, step);
}

ERG_APART enum erg_outcome serve(struct erg_job *job)
{
    const bool alone = !job->order.spread;
    struct erg_step step = { 0, 0, 0, 1, 0 };
    if (!alone)
        step = gang_join(job);
    for (uint32_t quota = job->order.quota; step.frame < ERG_OUTCOME_FRAME;) {
        enum erg_phase_kind kind = kind_of_step(job, step);
        run_item(job, step, kind);
        if (!alone) {
            step = gang_finish(job, kind, --quota > 0);
            continue;
        }
        worker_sync();
        step.phase = kind == ERG_PHASE_ANSWER ? 0 : step.phase + 1;
        if (kind == ERG_PHASE_ANSWER && ++step.frame == job->order.frames)
            return ERG_FINISHED;
    }
    return (enum erg_outcome)(step.frame - ERG_OUTCOME_FRAME);
}
