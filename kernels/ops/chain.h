/* Monte Carlo on a chain that stays in the engine's memory. */

#include "kernels/ops/chain_draws.h"
#include "kernels/ops/chain_state.h"

#include "kernels/ops/proposal.h"
#include "kernels/ops/trial.h"

#include "kernels/ops/chain_rounds.h"
#include "kernels/ops/metropolis.h"

/* For ERG_LOCAL and ERG_LOOK. The job's frame is the kept one meanwhile, its scratch space is the area's, and only its
 * totals stay in the worker's own memory. */
ERG_FN void enter_chain(struct erg_job *job)
{
    EACH_OF_WORKER (once, 1) {
        bench_of(job)->frame_at = job->binding.plan.frame_at;
        job->scratch = job->area;
        job->binding.plan.frame_at = chain_of(job)->kept_at;
        job->present = state_of(job)->all_present ? NULL : kept_presence(job);
    }
    worker_sync();
}

/* It follows a worker_sync(). */
ERG_FN void leave_chain(struct erg_job *job)
{
    EACH_OF_WORKER (once, 1)
        job->binding.plan.frame_at = bench_of(job)->frame_at;
}

ERG_FN void serve_trials(struct erg_job *job)
{
    enter_chain(job);
    for (uint32_t record = 0; record < job->order.frames; record++) {
        serve_trial(job, record);
        worker_sync();
    }
    leave_chain(job);
}

ERG_OUTER void serve_moves(struct erg_job *job)
{
    enter_chain(job);
    serve_sweep(job);
    worker_sync();
    leave_chain(job);
}
