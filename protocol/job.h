/* What a Slurm job means for a private daemon, from the variables that Slurm sets. */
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

#endif
