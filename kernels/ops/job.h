/* A job as one worker sees it, and the format of its sums. */
#ifndef ERG_JOB_H
#define ERG_JOB_H

#include "kernels/order.h"
#include "kernels/plan/chain.h"
#include "kernels/plan/contacts.h"
#include "kernels/plan/custom.h"
#include "kernels/plan/groups.h"
#include "kernels/plan/minimizer.h"
#include "kernels/plan/poses.h"

#define R123_USE_SSE 0 /* Philox needs none, and nvcc cannot read all of its headers. */
#define R123_USE_X86INTRIN_H 0
#include <Random123/philox.h>
#include <math.h>

/* Calls on a device nest in four levels, each with registers of its own (gpu/calls.awk). An OUTER function serves a
 * whole order, an APART one an item or a unit, an INNER one a part of that, and a RARE one what seldom happens. Other
 * nesting only costs time. */
#ifdef __CUDACC__
#define ERG_FN static __device__ __forceinline__
#define ERG_APART static __device__ __noinline__
#define ERG_OUTER ERG_APART __attribute__((abi_tag("outer")))
#define ERG_INNER ERG_APART __attribute__((abi_tag("inner")))
#define ERG_RARE ERG_APART __attribute__((abi_tag("rare")))
#define UNROLLED _Pragma("unroll")
#define NOT_UNROLLED _Pragma("unroll 1")
#define UNROLLED_TWICE _Pragma("unroll 2")
#define UNROLLED_FOR_REGISTERS UNROLLED /* so that the arrays that it indexes stay out of memory */
#else
#define ERG_FN static inline __attribute__((always_inline))
#define ERG_APART static __attribute__((noinline))
#define ERG_OUTER ERG_APART
#define ERG_INNER ERG_APART
#define ERG_RARE static __attribute__((noinline, cold))
#define UNROLLED _Pragma("GCC unroll 20")
#define NOT_UNROLLED _Pragma("GCC unroll 1")
#define UNROLLED_TWICE NOT_UNROLLED
#define UNROLLED_FOR_REGISTERS NOT_UNROLLED
#endif

/* A job's counter holds the items done above the tickets claimed, so that one atomic operation serves both. */
#define ERG_ONE_DONE (UINT64_C(1) << 32)
#define ERG_DONE(counter) ((uint32_t)((counter) >> 32))
#define ERG_GIVEN_UP (UINT64_C(1) << 63)    /* It makes the count so large that every wait ends. */
#define ERG_ENDED_EARLY (UINT64_C(3) << 62) /* So does this, for a job that needs no more rounds. */
#define ERG_OUTCOME_OF(counter) ((counter) >= ERG_ENDED_EARLY ? ERG_FINISHED : ERG_OVERRAN)

/* A chain or a receptor can have less than the whole frame evaluated. */
enum erg_only {
    ERG_ALL,
    ERG_ONLY_KEPT,  /* what trials need: the sorted atoms, and the meshes' potentials or the waves' sums */
    ERG_ONLY_GREEN, /* the potential of one charge on each mesh's first point */
};

#define ERG_HELD_BYTES (256 << 10)

struct erg_job {
    struct erg_binding binding;
    union erg_order order;
    char *scratch;
    /* Where this worker adds: the scratch space's own words, or private ones that it hands in after each item. */
    int64_t *totals, *sums;
    struct erg_counter *counters;
    struct erg_mailbox *mailbox;
    char *area; /* an operation's. In a gang it starts with the scratch space. */
    uint64_t *sequence;
    const uint32_t *present; /* a bit for each atom, or NULL for all */
    uint32_t only;           /* enum erg_only */
    uint32_t piece_bit;      /* for one piece of a complex, as in plan.unit_parts; else 0 */
    uint32_t phases;
    uint32_t cleared;                  /* The last job was like this one, and has left the sums at zero. */
    uint32_t ends[ERG_MAX_PHASES + 1]; /* in a gang: the items of a frame, through each phase and the answer */
    uint32_t asides;                   /* of a frame (steps.h) */
#ifdef __CUDACC__
    uint32_t joined_at; /* in cycles */
#else
    int64_t slice_ns, slice_end_ns;
    char *memory;          /* the worker's own, for one item at a time */
    struct erg_held *held; /* the worker's own ERG_HELD_BYTES, which start as zeros */
    bool *dirty;           /* with private sums: a byte for each ERG_BLOCK words, set when they are added to */
#endif
};

struct erg_step {
    uint32_t frame, phase, item, items;
    uint32_t needs; /* the count of items done that it waits for */
};

/* A claim that gives no item gives an outcome instead, as a frame that no job has. */
#define ERG_OUTCOME_FRAME 0x10000U

ERG_FN struct erg_step no_step(enum erg_outcome outcome)
{
    struct erg_step step = { ERG_OUTCOME_FRAME + outcome, 0, 0, 0, 0 };
    return step;
}

ERG_FN uint64_t trace_of(const struct erg_job *job, struct erg_step step, bool waiting)
{
    union erg_trace trace = { { step.item, (uint16_t)step.frame, (uint8_t)step.phase, waiting, job->order.tag } };
    return trace.word;
}

ERG_FN bool job_has(const struct erg_job *job, unsigned flags)
{
    return job->order.flags & flags;
}

/* A plain job needs only the units and sweeps that small models have. The GPU has a variant of the physics, compiled
 * with ERG_PLAIN, that holds just those, all in line: the rest would cost its registers a microsecond a request. One is
 * for gangs, and one for workers that are alone. */
#define ERG_PLAIN_GANG 1
#define ERG_PLAIN_ALONE 2

ERG_FN bool is_plain(const struct erg_job *job)
{
    return job->binding.plan.plain && !job_has(job, ERG_WIDE | ERG_WITH_VIRIAL | ERG_SHEARED);
}

ERG_FN bool phase_adds(enum erg_phase_kind kind)
{
    return kind > ERG_PHASE_READ && kind < ERG_PHASE_STAGE;
}

/* Call it with the binding and the order in place. A job done alone lives in the worker's `local` memory. */
ERG_FN void start_job(struct erg_job *job, char *local)
{
    const struct erg_plan *plan = &job->binding.plan;
    uint32_t area = job->order.scratch;
    if (plan->use && !erg__records_share_an_area(plan->use))
        area = area * job->binding.layout.frames + job->order.first_frame;
    job->area = job->binding.scratch + (size_t)area * plan->scratch_bytes;
    job->sequence = job->binding.sequences + area;
    job->present = NULL;
    job->only = ERG_ALL;
    job->piece_bit = 0;
    job->scratch = job->order.spread ? job->area : local;
    job->totals = (int64_t *)job->scratch;
    job->sums = (int64_t *)(job->scratch + ERG_SUMS_AT);
    job->phases = plan->phase_count[job_has(job, ERG_WITH_FORCES)];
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
