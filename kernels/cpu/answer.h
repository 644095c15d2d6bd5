/* A thread writes forces a vector of atoms at a time, which keeps many loads of their sums in flight. */
#ifndef ERG_CPU_ANSWER_H
#define ERG_CPU_ANSWER_H

/* As read_force() gives them, for LANES atoms from `first`. */
ERG_FN real forces_along(const struct erg_job *job, int axis, uint32_t first)
{
    const int slot_sums = (int)job->binding.plan.slot_sums;
    const real own = read_sums(job, ERG_SUM_X + axis, atoms_from(first));
    if (!slot_sums)
        return own;
    const int64_t *fine = finished_sum(job, slot_sums + axis, 0), *coarse = fine + sums_coarse(job);
    const uint32_t *slots = cells_of(job).slots + first;
    scalar sorted[LANES];
    NOT_UNROLLED
    for (int lane = 0; lane < LANES; lane++)
        sorted[lane] = FROM_WORDS((scalar)fine[slots[lane]], (scalar)coarse[slots[lane]]);
    return own + load_real(sorted);
}

ERG_FN void write_forces(const struct erg_job *job, struct erg_step step, scalar *to)
{
    const struct erg_plan *plan = &job->binding.plan;
    const uint32_t vectors = plan->atoms / LANES;
    EACH_WORD (k, vectors, step, 0) {
        const uint32_t first = (uint32_t)k * LANES;
        const real along[3] = { forces_along(job, 0, first), forces_along(job, 1, first), forces_along(job, 2, first) };
        scalar each[3][LANES];
        memcpy(each, along, sizeof each);
        for (size_t lane = 0; lane < LANES; lane++) {
            UNROLLED
            for (size_t axis = 0; axis < 3; axis++)
                put_answer(to + 3 * (first + lane) + axis, each[axis][lane]);
        }
    }
    for (size_t k = (size_t)3 * vectors * LANES; step.item == 0 && k < (size_t)3 * plan->sites; k++)
        put_answer(to + k, read_force(job, (int)(k % 3), (uint32_t)(k / 3)));
}

#endif
