/* What a frame brings besides positions, and the extras of its answer (protocol/variables.h). The caller wrote the
 * words, so each is bounded before it counts anything. */

ERG_FN bool has_variables(const struct erg_job *job)
{
    return !ERG_PLAIN && job->binding.plan.variables.head;
}

/* NaN gives 0. */
ERG_FN uint32_t counted_word(const struct erg_job *job, enum erg_variable_word which, uint32_t most)
{
    const scalar value = cell_words_of(job)[job->binding.plan.variables.head + which];
    return value > 0 ? (value < (scalar)most ? (uint32_t)value : most) : 0;
}

/* 0 for the whole frame, which forces are always of. */
ERG_FN unsigned parts_asked(const struct erg_job *job)
{
    return has_variables(job) && !job_has(job, ERG_WITH_FORCES) ? counted_word(job, ERG_VARIABLE_PARTS, ERG_ALL_PARTS)
                                                                : 0;
}

ERG_FN bool wants_part(const struct erg_job *job, unsigned part)
{
    const unsigned parts = parts_asked(job);
    return !parts || parts & part;
}

ERG_FN uint32_t extras_asked(const struct erg_job *job)
{
    return has_variables(job) ? counted_word(job, ERG_VARIABLE_EXTRAS, job->binding.plan.variables.extras) : 0;
}

/* The step in which this frame is spread on a mesh, as a multiple of the plan's. */
ERG_FN scalar frame_step_of(const struct erg_job *job, const struct erg_mesh *mesh)
{
    const struct erg_plan *plan = &job->binding.plan;
    return plan->columns_at ? cell_words_of(job)[plan->variables.head + ERG_VARIABLE_MESH_STEP + (mesh != plan->meshes)]
                            : 1;
}

/* An extra takes one site's force sums, past the real sites: fractions, whole numbers and a count of clashes. It can
 * be added to more often than a force can. */
enum { EXTRA_FRACTION, EXTRA_WHOLE, EXTRA_CLASHES, EXTRA_WORDS };

ERG_FN uint32_t site_of_extra(const struct erg_job *job, uint32_t extra)
{
    return ERG_ROUND_UP(job->binding.plan.sites, ERG_BLOCK) + extra;
}

/* The unit's threads call it together. */
ERG_FN void add_extra(const struct erg_job *job, uint32_t extra, real lanes)
{
    const scalar value = total_of(lanes);
    if (thread_rank() != 0)
        return;
    const bool sound = value < (scalar)ERG_CLASH_ENERGY && value > (scalar)-ERG_CLASH_ENERGY;
    const int64_t whole = sound ? to_integer(value) : 0;
    const int64_t words[EXTRA_WORDS] = { sound ? to_integer((value - (scalar)whole) * (scalar)ERG_FINE_STEPS) : 0,
                                         whole, !sound };
    add_words(job, sum_of(job, 0, site_of_extra(job, extra)), job->binding.plan.padded, words, EXTRA_WORDS);
}

ERG_FN double read_extra(const struct erg_job *job, uint32_t extra)
{
    const uint32_t site = site_of_extra(job, extra);
    const double value = (double)*finished_sum(job, EXTRA_WHOLE, site) +
                         (double)*finished_sum(job, EXTRA_FRACTION, site) * (1 / ERG_FINE_STEPS);
    return !*finished_sum(job, EXTRA_CLASHES, site) && fabs(value) < ERG_CLASH_ENERGY ? value : (double)INFINITY;
}

/* Never NaN. */
ERG_FN scalar clamped(scalar value, scalar limit)
{
    return value > -limit ? (value < limit ? value : limit) : -limit;
}

/* Makes this frame's own copy of an atom's columns and weights. `frame` is in the lane. */
ERG_FN void vary_atom(const struct erg_job *job, const char *frame, uint32_t atom)
{
    const struct erg_plan *plan = &job->binding.plan;
    const int32_t place = atom < plan->atoms ? sites_of(job)[plan->atom_places + atom] : -1;
    alignas(16) scalar words[ERG_ATOM_WORDS] = { 0, 0, 0, 0 };
    scalar columns[ERG_VARYING_COLUMNS], weights[2]; /* Loaded before any store, so that their waits overlap. */
    UNROLLED
    for (uint32_t k = 0; k < ERG_VARYING_COLUMNS; k++)
        columns[k] = reals_of(job)[ERG_CONSTANTS + k * plan->padded + ERG_MIN(atom, plan->padded - 1)];
    UNROLLED
    for (uint32_t m = 0; m < 2; m++)
        weights[m] = plan->meshes[m].lines ? reals_of(job)[plan->meshes[m].weights + atom] : 0;
    if (place >= 0)
        copy_from_host(words, frame + (plan->variables.atoms + ERG_ATOM_WORDS * (size_t)place) * sizeof(scalar),
                       sizeof words);
    words[ERG_WORD_CHARGE] = clamped(words[ERG_WORD_CHARGE], (scalar)ERG_GREATEST_CHARGE_WORD);
    scalar *to = (scalar *)(job->scratch + plan->columns_at) + atom;
    UNROLLED
    for (uint32_t k = 0; k < ERG_VARYING_COLUMNS; k++) {
        const bool varies = place >= 0 && (k == ERG_CHARGE || !(plan->features & ERG_HAS_LJ_TABLE));
        if (atom < plan->padded)
            to[k * plan->padded] = varies ? words[k] : columns[k];
    }
    UNROLLED
    for (uint32_t m = 0; m < 2; m++) {
        const struct erg_mesh *mesh = &plan->meshes[m];
        if (mesh->lines)
            to[erg__varying_weights(plan, m)] =
                place >= 0 ? words[m ? ERG_WORD_ROOT_C6 : ERG_WORD_CHARGE] / (scalar)mesh->step : weights[m];
    }
}

ERG_APART void vary_atoms(const struct erg_job *job, struct erg_step step, const char *frame)
{
    EACH_WORD (atom, job->binding.plan.padded + ERG_BLOCK, step, UNITS_AT_ONCE - 1 - unit_rank())
        vary_atom(job, frame, (uint32_t)atom);
}

/* The part of reading a frame that only variables need. The last warps do it while the first wait for the bus. */
ERG_FN void read_variables(const struct erg_job *job, struct erg_step step, const char *frame)
{
    const struct erg_plan *plan = &job->binding.plan;
    int64_t *sums = (int64_t *)(job->scratch + ERG_SUMS_AT) + site_of_extra(job, 0);
    if (plan->columns_at)
        vary_atoms(job, step, frame);
    EACH_WORD (k, EXTRA_WORDS * plan->variables.extras, step, UNITS_AT_ONCE - 1 - unit_rank())
        sums[k % EXTRA_WORDS * plan->padded + k / EXTRA_WORDS] = 0;
}

/* For one unit. */
ERG_APART void write_extras(const struct erg_job *job, double *to)
{
    EACH_THREAD (extra, extras_asked(job))
        put_answer(to + extra, read_extra(job, extra));
}
