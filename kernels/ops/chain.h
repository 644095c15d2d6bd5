/* Monte Carlo on a chain that stays in the engine's memory. */

#include "kernels/ops/chain_draws.h"
#include "kernels/ops/chain_state.h"

#include "kernels/ops/proposal.h"
#include "kernels/ops/trial.h"

#include "kernels/ops/chain_rounds.h"
#include "kernels/ops/metropolis.h"

/* For ERG_LOCAL and ERG_LOOK. The job's frame is the kept one meanwhile, its scratch space is the area's, and only its
 * totals stay in the worker's own memory. */
ERG_APART void chain_serve_locally(struct erg_job *job)
{
    uint32_t frame_at = 0;
    EACH_OF_WORKER (once, 1) {
        frame_at = job->binding.plan.frame_at;
        job->scratch = job->area;
        job->binding.plan.frame_at = chain_of(job)->kept_at;
        job->present = state_of(job)->all_present ? NULL : kept_presence(job);
    }
    worker_sync();
    if (job->binding.plan.use == ERG_FOR_SWEEPS)
        serve_sweep(job);
    for (uint32_t record = 0; job->binding.plan.use == ERG_FOR_TRIALS && record < job->order.frames; record++) {
        serve_trial(job, record);
        worker_sync();
    }
    worker_sync();
    EACH_OF_WORKER (once, 1)
        job->binding.plan.frame_at = frame_at;
}
