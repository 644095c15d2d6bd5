/* Faults on purpose, in the test build ergd-faulty alone. With ERG_FAULT=trap:N or ERG_FAULT=stall:N, a worker that
 * serves a model of N atoms crashes, or stands still for a while. */
#ifndef ERG_SABOTAGE_H
#define ERG_SABOTAGE_H

#include "kernels/ops/job.h"

#ifndef ERG_SABOTAGE
#define sabotage(job) ((void)0)
#else
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define STALL_SECONDS 5

struct sabotage_plan {
    uint32_t atoms;
    bool stalls;
};

static inline struct sabotage_plan sabotage_asked(void)
{
    const char *text = getenv("ERG_FAULT"), *colon = text ? strchr(text, ':') : NULL;
    struct sabotage_plan asked = { colon ? (uint32_t)strtoul(colon + 1, NULL, 10) : 0, colon && text[0] == 's' };
    return asked;
}

#ifdef __CUDACC__
extern __constant__ struct sabotage_plan erg__sabotage_on_device;

ERG_FN void sabotage(const struct erg_job *job)
{
    if (job->binding.plan.atoms != erg__sabotage_on_device.atoms)
        return;
    __threadfence_system();
    __syncthreads();
    if (!erg__sabotage_on_device.stalls)
        __trap();
    for (int64_t began = clock64(); clock64() - began < STALL_SECONDS * INT64_C(2000000000);)
        __nanosleep(1000);
}
#else
static inline void sabotage(const struct erg_job *job)
{
    struct sabotage_plan asked = sabotage_asked();
    if (job->binding.plan.atoms != asked.atoms)
        return;
    if (!asked.stalls)
        __builtin_trap();
    sleep(STALL_SECONDS);
}
#endif
#endif

#endif
