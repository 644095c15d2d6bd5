/* Minimisation by L-BFGS, with one evaluation in each round (operate.h).
 *
 * Stage 1 steps from the best point to a trial point, meets the constraints there and writes the frame. Stage 2 turns
 * the forces into a gradient along the constraints, and multiplies it with the steps and changes that are kept. The
 * last stage decides from those products alone. All that outlives a round is in the area, so no bit depends on where a
 * bell ends. Indices come from the plan and from this code, and only reals from the record. */

#include "kernels/ops/minimizer_area.h"

#include "kernels/ops/minimizer_constraints.h"

#include "kernels/ops/minimizer_chunks.h"
#include "kernels/ops/minimizer_search.h"

ERG_FN double never_nan(double value)
{
    return isnan(value) ? (double)INFINITY : value;
}

/* `state` is NULL for a record that is stale. */
ERG_INNER void answer_minimum(const struct erg_job *job, const struct erg_descent *state)
{
    double *answer = answer_of(job, 0);
    EACH_OF_WORKER (k, descent_components(job)) {
        const uint32_t atom = DESCENT_TABLE(job, struct erg_place, places)[k / 3].atom;
        if (atom != ERG_NO_ATOM)
            put_answer(answer + ERG_MINIMUM_WORDS + (size_t)3 * atom + k % 3,
                       state ? never_nan(descent_point(job, state->best)[k]) : 0.0);
    }
    EACH_OF_WORKER (k, ERG_MINIMUM_WORDS) {
        double value = !state                    ? (double)ERG_STALE
                       : k == ERG_MINIMUM_STATE  ? (double)(state->ended ? ERG_ENDED : ERG_UNDER_WAY)
                       : k == ERG_MINIMUM_STATUS ? (double)state->status
                       : k == ERG_MINIMUM_STEPS  ? (double)state->steps
                       : k == ERG_MINIMUM_ENERGY ? state->energy
                                                 : state->squares;
        put_answer(answer + k, never_nan(value));
    }
}

/* A thread moves it in one load, which memcpy() does not promise. */
struct descent_piece {
    alignas(struct erg_descent) char bytes[alignof(struct erg_descent)];
};

#define DESCENT_PIECES (sizeof(struct erg_descent) / sizeof(struct descent_piece))

ERG_FN void copy_descent(struct erg_descent *to, const struct erg_descent *from)
{
    EACH_OF_WORKER (k, DESCENT_PIECES)
        ((struct descent_piece *)to)[k] = ((const struct descent_piece *)from)[k];
}

ERG_INNER void start_descent(const struct erg_job *job, const struct erg_minimum_record *record)
{
    struct erg_descent *state = descent_of(job);
    copy_from_lane(descent_work(job), record_of(job, 0), ERG_MINIMUM_BYTES(job->binding.plan.atoms));
    const struct descent_piece zeros = { { 0 } };
    EACH_OF_WORKER (k, DESCENT_PIECES)
        ((struct descent_piece *)state)[k] = zeros;
    EACH_OF_WORKER (k, ERG_PRODUCTS * padded_chunks(job))
        parts_of_product(job, 0)[k] = 0;
    worker_sync();
    EACH_OF_WORKER (once, 1) {
        state->rules = record->rules;
        state->status = ERG_INVALID;
        state->least_softness = descent_plan(job)->least_softness;
    }
    set_area_at(job, record->head.becomes);
}

ERG_INNER bool take_minimum_record(const struct erg_job *job)
{
    struct erg_minimum_record *record = (struct erg_minimum_record *)worker_memory(job);
    copy_from_lane(record, record_of(job, 0), sizeof *record);
    worker_sync();
    if (!record->head.expects) {
        start_descent(job, record);
    } else if (!area_is_at(job, record->head.expects)) {
        answer_minimum(job, NULL);
        return true;
    }
    EACH_OF_WORKER (once, 1)
        descent_of(job)->most_rounds = record->most_rounds;
    return false;
}

ERG_APART bool decide_descent(const struct erg_job *job, struct erg_step step)
{
    struct descent_copy *copy = (struct descent_copy *)worker_memory(job);
    copy_descent(&copy->state, descent_of(job));
    for (uint32_t product = unit_rank(); product < ERG_PRODUCTS; product += UNITS_AT_ONCE) {
        const scalar *parts = parts_of_product(job, product);
        real sum = K(0);
        for (uint32_t k = thread_rank() * LANES; k < padded_chunks(job); k += UNIT_THREADS * LANES)
            sum += load_real(parts + k);
        const scalar total = total_of(sum);
        if (thread_rank() == 0)
            copy->products[product] = total;
    }
    const double energy = unit_rank() == 0 ? energy_of_frame(job) : 0;
    worker_sync();
    if (unit_rank() == 0) {
        if (thread_rank() == 0)
            judge_trial_point(copy, energy);
        unit_sync();
        learn_from_step(copy);
        aim_next_step(copy);
    }
    worker_sync();
    copy_descent(descent_of(job), &copy->state);
    if (!copy->state.ended && step.frame + 1 < copy->state.most_rounds && !is_last_round(job, step))
        return false;
    answer_minimum(job, &copy->state);
    return true;
}

ERG_FN bool minimizer_stage(struct erg_job *job, struct erg_step step, uint32_t stage)
{
    if (stage == 0)
        return step.frame == 0 && take_minimum_record(job);
    if (stage == LAST_STAGE)
        return decide_descent(job, step);
    if (stage == 1)
        make_trial_point(job, step);
    else
        measure_trial_point(job, step);
    return false;
}
