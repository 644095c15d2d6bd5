/* This process's place in a Slurm job, for private daemons and for shards. */
#ifndef ERG_JOB_H
#define ERG_JOB_H

#include "protocol/base.h"

#include <sched.h>

struct erg_cores {
    cpu_set_t sets[8]; /* room for 8,192 */
};

/* $SLURM_JOB_ID, or NULL outside a job. */
const char *erg__job_id(void);
/* The engine to run for "auto", "gpu" or "cpu". Left to choose, a job takes no GPU unless it was given one. */
const char *erg__job_engine(const char *asked);
/* The cores of all the tasks that this step has on this node; without such a binding, this process's own. */
struct erg_cores erg__job_cores(void);
/* The ancestor of this process that lasts as long as its step, or 0 if there is none. */
int erg__job_step_keeper(void);
/* Whether this process is seen to be part of the batch script, and of no step that srun started. */
bool erg__job_is_batch_step(void);

#endif
