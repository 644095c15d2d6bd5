/* Serving an operation's order. Each engine includes this after evaluate.h.
 *
 * A round is an evaluation with the operation's own stages in place of reading and answering: stage 0 with one item,
 * stage 1 with many, which writes the frame and calls clear_sums(), the frame's phases, any further stages, and
 * LAST_STAGE with one item. A stage with one item may answer the record, and then returns true to end the job. */

#include "kernels/ops/area.h"

#include "kernels/ops/chain.h"
#include "kernels/ops/contacts.h"
#include "kernels/ops/minimizer.h"

#include "kernels/ops/groups.h"

ERG_APART void run_frame_item(const struct erg_job *job, struct erg_step step, enum erg_phase_kind kind)
{
    run_units(job, step, kind, true);
}

#include "kernels/ops/poses.h"

ERG_FN bool run_round_item(struct erg_job *job, struct erg_step step, enum erg_phase_kind kind)
{
    const bool minimizes = job->binding.plan.use == ERG_FOR_MINIMA;
    const bool groups = job->binding.plan.use == ERG_FOR_GROUPS;
    const bool scores = job->binding.plan.use == ERG_FOR_POSES;
    if (phase_adds(kind)) {
        if (groups   ? groups_leave(job, step, kind)
            : scores ? pose_leaves(job, step, kind)
                     : minimizes || chain_wants(job, kind))
            run_units(job, step, kind, true);
        return false;
    }
    const uint32_t stage = kind == ERG_PHASE_ANSWER ? LAST_STAGE : job->binding.plan.phases[step.phase].first_unit;
    if (job->binding.plan.use == ERG_FOR_CONTACTS)
        return contact_stage(job, step, stage);
    if (groups)
        return group_stage(job, step, stage);
    if (scores)
        return pose_stage(job, step, stage);
    return minimizes ? minimizer_stage(job, step, stage) : chain_stage(job, step, stage);
}

ERG_OUTER enum erg_outcome serve_rounds(struct erg_job *job)
{
    const bool alone = !job->order.spread;
    struct erg_step step = { 0, 0, 0, 1, 0 };
    if (!alone)
        step = gang_join(job);
    while (step.frame < ERG_OUTCOME_FRAME) {
        enum erg_phase_kind kind = kind_of_step(job, step);
        const bool answered = run_round_item(job, step, kind);
        if (alone || answered)
            worker_sync();
        if (alone && answered)
            return ERG_FINISHED;
        if (answered)
            end_job(job);
        if (!alone) {
            step = gang_finish(job, step, kind);
            continue;
        }
        step.frame += kind == ERG_PHASE_ANSWER;
        step.phase = kind == ERG_PHASE_ANSWER ? 0 : step.phase + 1;
    }
    return (enum erg_outcome)(step.frame - ERG_OUTCOME_FRAME);
}

ERG_FN enum erg_outcome operate(struct erg_job *job)
{
    if (!job->order.spread)
        begin_slice(job);
    if (job->order.operation == ERG_ROUNDS)
        return serve_rounds(job);
    if (job->binding.plan.use == ERG_FOR_TRIALS)
        serve_trials(job);
    else if (job->binding.plan.use == ERG_FOR_SWEEPS)
        serve_moves(job);
    else
        look_at_poses(job);
    return ERG_FINISHED;
}
