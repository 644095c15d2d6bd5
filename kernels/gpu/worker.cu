/* Each block is a worker: it watches its mailbox, serves an order, reports and watches again. */
#include "kernels/gpu/gang.cuh"

#define ERG_DOUBLES 0
#define ERG_PLAIN ERG_PLAIN_ALONE
namespace plain_alone
{
#include "kernels/gpu/precision.cuh"
}
#undef ERG_PLAIN

#define ERG_PLAIN ERG_PLAIN_GANG
namespace plain_gang
{
#include "kernels/gpu/precision.cuh"
}
#undef ERG_PLAIN

#define ERG_PLAIN 0
namespace narrow
{
#include "kernels/gpu/precision.cuh"
}
#undef ERG_DOUBLES

#define ERG_DOUBLES 1
namespace wide
{
#include "kernels/gpu/precision.cuh"
}

/* No register lasts through a call, so what the loop at the top needs is here. */
static __shared__ struct erg_job job;
static __shared__ const struct erg_binding *bindings;
static __shared__ const struct erg_parcel *own_parcel;

#define PIECES_A_LANE (ERG_PARCEL_PIECES / WARP)
#define LOOKS_FOR_A_PARCEL 1000 /* Watching for one loads the bus, so only a worker that has just had one does. */

ERG_FN void load_parcel(uint4 pieces[PIECES_A_LANE], const struct erg_parcel *parcel, uint32_t count)
{
    UNROLLED
    for (uint32_t k = 0; k < PIECES_A_LANE; k++)
        if (k * WARP + thread_rank() < count)
            pieces[k] = load_from_host(parcel->pieces[k * WARP + thread_rank()]);
}

/* The lane is read only through addresses that come from the order, so those reads cannot pass this one. */
ERG_FN union erg_order await_order(uint4 pieces[PIECES_A_LANE])
{
    const uint8_t last_tag = job.order.tag;
    const union erg_order *mailbox = &job.mailbox->order;
    const struct erg_parcel *parcel = own_parcel;
    union {
        uint4 loaded;
        union erg_order order;
    } latest;
    const uint32_t expected = job_has(&job, ERG_PARCEL) ? job.binding.plan.parcel_pieces : 0;
    uint32_t looks = 0;
    do {
        latest.loaded = load_from_host(mailbox);
        load_parcel(pieces, parcel, looks++ < LOOKS_FOR_A_PARCEL ? expected : 0);
    } while (latest.order.tag == last_tag || latest.order.tag != latest.order.second_tag);
    return latest.order;
}

/* The parcel was written before the order, but may have been read before it too. */
ERG_FN void unpack_parcel(uint4 pieces[PIECES_A_LANE], const struct erg_parcel *parcel, uint32_t stamp)
{
    const uint32_t count = job.binding.plan.parcel_pieces;
    uint32_t *frame = (uint32_t *)(local_scratch() + job.binding.plan.parcel_at);
    for (;; load_parcel(pieces, parcel, count)) {
        bool stale = false;
        UNROLLED
        for (uint32_t k = 0, piece = thread_rank(); k < PIECES_A_LANE; k++, piece += WARP) {
            if (piece >= count)
                continue;
            stale |= pieces[k].w != stamp;
            frame[ERG_PIECE_WORDS * piece] = pieces[k].x;
            frame[ERG_PIECE_WORDS * piece + 1] = pieces[k].y;
            frame[ERG_PIECE_WORDS * piece + 2] = pieces[k].z;
        }
        if (!threads_where(stale))
            return;
    }
}

/* For the first warp, whose lanes all make the same read of the mailbox. */
ERG_FN void take_order()
{
    uint4 pieces[PIECES_A_LANE] = {};
    union erg_order order = await_order(pieces);
    if (order.flags & ERG_REFRESH)
        __threadfence();
    if (order.flags & ERG_REFRESH || order.binding != job.order.binding)
        for (uint32_t k = thread_rank(); k < sizeof job.binding / sizeof(uint64_t); k += WARP)
            ((uint64_t *)&job.binding)[k] = ((const uint64_t *)&bindings[order.binding])[k];
    __syncwarp();
    if (order.flags & ERG_PARCEL)
        unpack_parcel(pieces, own_parcel, order.counter);
    if (thread_rank() != 0)
        return;
    job.cleared &= order.binding == job.order.binding && order.flags == job.order.flags && !(order.flags & ERG_REFRESH);
    job.order = order;
    start_job(&job, local_scratch());
    if (order.spread)
        job.totals = block_totals;
}

/* Once the dispatcher sees the report, the caller can see the answer. A gang's member has fenced what it wrote; for a
 * worker alone the release here does it. */
ERG_FN void report(uint32_t *to, enum erg_outcome outcome)
{
    uint32_t word = ERG_REPORT(job.order.tag, outcome);
    if (job.order.spread)
        asm volatile("st.relaxed.sys.global.u32 [%0], %1;" : : "l"(to), "r"(word) : "memory");
    else
        asm volatile("st.release.sys.global.u32 [%0], %1;" : : "l"(to), "r"(word) : "memory");
}

ERG_FN enum erg_outcome serve_order()
{
    if (is_plain(&job))
        return job.order.spread ? plain_gang::serve(&job) : plain_alone::serve(&job);
    if (job.order.operation)
        return job_has(&job, ERG_WIDE) ? wide::operate(&job) : narrow::operate(&job);
    return job_has(&job, ERG_WIDE) ? wide::serve(&job) : narrow::serve(&job);
}

extern "C" __device__ void erg__gpu_work(const struct erg_gpu_arguments arguments)
{
    if (threadIdx.x < 2 * ERG_TOTAL_COUNT)
        block_totals[threadIdx.x] = 0;
    if (threadIdx.x == 0) {
        bindings = arguments.bindings;
        own_parcel = &arguments.parcels[blockIdx.x];
        job.counters = arguments.counters;
        job.mailbox = &arguments.mailboxes[blockIdx.x];
        job.order.tag = ERG_REPORT_TAG(*(volatile uint32_t *)&job.mailbox->report);
        job.order.binding = ERG_MAX_BINDINGS;
        job.order.flags = job.cleared = 0;
    }
    for (;;) {
        __syncthreads();
        if (unit_rank() == 0)
            take_order();
        __syncthreads();
        if (job_has(&job, ERG_EXIT))
            return;
        if (!job.order.spread)
            sabotage(&job);
        enum erg_outcome outcome = serve_order();
        if (threadIdx.x == 0)
            report(&job.mailbox->report, outcome);
    }
}
