/* A job as one worker sees it, and the order in which a gang does its items.
 *
 * A job's items are numbered through every phase of every frame, and workers claim those tickets from one counter. An
 * item may start once all the items of earlier phases are done. No worker waits for another to arrive, so any of them
 * may join or leave between items, and one alone can finish. */
#ifndef ERG_JOB_H
#define ERG_JOB_H

#include "kernels/order.h"

#include <math.h>

#ifdef __CUDACC__
#define ERG_FN static __device__ __forceinline__
#define ERG_LOOP ERG_FN /* A call would cost each load a descriptor. */
#define ERG_APART static __device__ __noinline__
#define ERG_RARE ERG_APART
#define UNROLLED _Pragma("unroll")
#define UNROLLED_FOR_REGISTERS UNROLLED /* so that the arrays that it indexes stay out of memory */
#else
#define ERG_FN static inline __attribute__((always_inline))
#define ERG_APART static __attribute__((noinline))
#define ERG_LOOP ERG_APART
#define ERG_RARE static __attribute__((noinline, cold))
#define UNROLLED _Pragma("GCC unroll 20")
#define UNROLLED_FOR_REGISTERS _Pragma("GCC unroll 1")
#endif

/* A job's counter holds the items done above the tickets claimed, so that one atomic operation serves both. */
#define ERG_ONE_DONE (UINT64_C(1) << 32)
#define ERG_DONE(counter) ((uint32_t)((counter) >> 32))

struct erg_job {
    struct erg_binding binding;
    union erg_order order;
    char *scratch;
    /* Where this worker adds: the scratch space's own words, or private ones that it hands in after each item. */
    int64_t *totals, *sums;
    struct erg_counter *counters;
    uint32_t phases, items_a_frame;
#ifdef __CUDACC__
    uint32_t joined_at; /* in cycles */
#else
    int64_t slice_end_ns;
    char *memory; /* the worker's own, for one item at a time */
    bool *dirty;  /* with private sums: a byte for each ERG_BLOCK words, set when they are added to */
#endif
};

struct erg_step {
    uint32_t frame, phase, item, items;
    uint32_t needs; /* items that must be done first */
};

/* A claim that gives no item gives an outcome instead, as a frame that no job has. */
#define ERG_OUTCOME_FRAME 0x10000U

ERG_FN struct erg_step no_step(enum erg_outcome outcome)
{
    struct erg_step step = { ERG_OUTCOME_FRAME + outcome, 0, 0, 0, 0 };
    return step;
}

ERG_FN bool job_has(const struct erg_job *job, unsigned flags)
{
    return job->order.flags & flags;
}

ERG_FN uint32_t items_of_phase(const struct erg_job *job, uint32_t index)
{
    if (index == job->phases && !job_has(job, ERG_WITH_FORCES))
        return 1;
    /* Forces leave in as many items as the frame came in. */
    const struct erg_phase *phase = &job->binding.plan.phases[index < job->phases ? index : 0];
    uint32_t spread = job->order.spread, least = phase->min_items;
    return ERG_MIN(phase->units, least > spread ? ERG_ROUND_UP(least, spread) : spread);
}

/* Call it with the binding and the order in place. A job done alone lives in the worker's `local` memory. */
ERG_FN void start_job(struct erg_job *job, char *local)
{
    const struct erg_plan *plan = &job->binding.plan;
    job->scratch = job->order.spread ? job->binding.scratch + (size_t)job->order.scratch * plan->scratch_bytes : local;
    job->totals = (int64_t *)job->scratch;
    job->sums = (int64_t *)(job->scratch + ERG_SUMS_AT);
    job->phases = plan->phase_count[job_has(job, ERG_WITH_FORCES)];
}

/* A gang's members call this before their first step. */
ERG_FN void count_items(struct erg_job *job)
{
    uint32_t items = 0;
    for (uint32_t phase = 0; phase <= job->phases; phase++)
        items += items_of_phase(job, phase);
    job->items_a_frame = items;
}

ERG_FN uint32_t items_of_job(const struct erg_job *job)
{
    return job->items_a_frame * job->order.frames;
}

ERG_FN struct erg_step step_of_ticket(const struct erg_job *job, uint32_t ticket)
{
    if (ticket >= items_of_job(job))
        return no_step(ERG_EXHAUSTED);
    struct erg_step step = { 0, 0, ticket, items_of_phase(job, 0), 0 };
    if (ticket >= job->items_a_frame) { /* Most jobs are spared the division. */
        step.frame = ticket / job->items_a_frame;
        step.item -= step.frame * job->items_a_frame;
    }
    for (; step.item >= step.items; step.items = items_of_phase(job, ++step.phase))
        step.item -= step.items;
    step.needs = ticket - step.item;
    return step;
}

/* A sum is two words. The fine one counts 2^-32 and takes what is under half of ERG_COARSE_STEP, so it holds 2^17
 * additions. The coarse one counts that step and is seldom touched. Neither wraps short of a clash. */
#define ERG_FINE_STEPS 0x1p32
#define ERG_COARSE_STEP 0x1p15
#define ERG_COARSE_SHIFT 47

struct erg_sum_words {
    int64_t fine, coarse;
};

/* The one pair of words for a value, however it was added up. */
ERG_FN struct erg_sum_words normalised(int64_t fine, int64_t coarse)
{
    int64_t carry = (fine + (INT64_C(1) << (ERG_COARSE_SHIFT - 1))) >> ERG_COARSE_SHIFT;
    struct erg_sum_words words = { fine - carry * (INT64_C(1) << ERG_COARSE_SHIFT), coarse + carry };
    return words;
}

#endif
