/* An engine as the daemon sees it: workers with mailboxes, their memory, and what work costs there. */
#ifndef ERG_ENGINE_H
#define ERG_ENGINE_H

#include "kernels/order.h"

struct erg_engine {
    const char *name; /* "gpu" or "cpu" */
    char device[256]; /* for people */
    int workers;
    int64_t caller_spin_ns; /* how long a caller does well to spin before it sleeps */

    /* Stop it first. */
    void (*destroy)(struct erg_engine *engine);
};

/* `threads` is 0 for one on each core of the process's affinity. */
int erg__cpu_engine_create(struct erg_engine **engine, int threads);
/* Takes the first visible CUDA device. Fails, saying why, with no device, no driver or a build without CUDA. */
int erg__gpu_engine_create(struct erg_engine **engine);

#endif
