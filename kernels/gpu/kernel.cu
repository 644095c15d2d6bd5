/* The resident kernel. Each block is a worker: it watches its mailbox, serves an order, reports and watches again. */
#include "kernels/gpu/gang.cuh"

#define ERG_PLAIN 1
namespace plain
{
#define ERG_DOUBLES 0
#include "kernels/gpu/precision.cuh"
#undef ERG_DOUBLES
} // namespace plain
#undef ERG_PLAIN

#define ERG_PLAIN 0
namespace narrow
{
#define ERG_DOUBLES 0
#include "kernels/gpu/precision.cuh"
#undef ERG_DOUBLES
} // namespace narrow

namespace wide
{
#define ERG_DOUBLES 1
#include "kernels/gpu/precision.cuh"
#undef ERG_DOUBLES
} // namespace wide

static __shared__ struct erg_job job;

#define PIECES_A_LANE (ERG_PARCEL_PIECES / WARP)

ERG_FN void load_parcel(uint4 pieces[PIECES_A_LANE], const struct erg_parcel *parcel)
{
    UNROLLED
    for (int k = 0; k < PIECES_A_LANE; k++)
        pieces[k] = load_from_host(parcel->pieces[k * WARP + thread_rank()]);
}

/* The lane is read only through addresses that come from the order, so those reads cannot pass this one. */
ERG_FN union erg_order await_order(const struct erg_gpu_arguments &arguments, uint4 pieces[PIECES_A_LANE])
{
    const uint8_t last_tag = job.order.tag;
    union {
        uint4 loaded;
        union erg_order order;
    } latest;
    do {
        latest.loaded = load_from_host(&arguments.mailboxes[blockIdx.x].order);
        if (blockIdx.x < ERG_GPU_PARCELS)
            load_parcel(pieces, &arguments.parcels[blockIdx.x]);
    } while (latest.order.tag == last_tag || latest.order.tag != latest.order.second_tag);
    return latest.order;
}

/* The parcel was written before the order, but may have been read before it too. */
ERG_FN void unpack_parcel(uint4 pieces[PIECES_A_LANE], const struct erg_parcel *parcel, uint32_t stamp)
{
    const uint32_t count = job.binding.plan.parcel_pieces;
    uint32_t *frame = (uint32_t *)((char *)block_memory + ERG_GPU_STASH_BYTES + job.binding.plan.parcel_at);
    for (;; load_parcel(pieces, parcel)) {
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
ERG_FN void take_order(const struct erg_gpu_arguments &arguments)
{
    uint4 pieces[PIECES_A_LANE] = {};
    union erg_order order = await_order(arguments, pieces);
    if (order.flags & ERG_REFRESH)
        __threadfence();
    if (order.flags & ERG_REFRESH || order.binding != job.order.binding)
        for (uint32_t k = thread_rank(); k < sizeof job.binding / sizeof(uint64_t); k += WARP)
            ((uint64_t *)&job.binding)[k] = ((const uint64_t *)&arguments.bindings[order.binding])[k];
    __syncwarp();
    if (order.flags & ERG_PARCEL)
        unpack_parcel(pieces, &arguments.parcels[blockIdx.x], order.counter);
    if (thread_rank() != 0)
        return;
    job.order = order;
    start_job(&job, (char *)block_memory + ERG_GPU_STASH_BYTES);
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
        return plain::serve(&job);
    if (job.order.operation)
        return job_has(&job, ERG_WIDE) ? wide::operate(&job) : narrow::operate(&job);
    return job_has(&job, ERG_WIDE) ? wide::serve(&job) : narrow::serve(&job);
}

static __global__ void __launch_bounds__(ERG_GPU_THREADS, 1) resident(const struct erg_gpu_arguments arguments)
{
    uint32_t *reports = &arguments.mailboxes[blockIdx.x].report;
    if (threadIdx.x < 2 * ERG_TOTAL_COUNT)
        block_totals[threadIdx.x] = 0;
    if (threadIdx.x == 0) {
        job.counters = arguments.counters;
        job.mailbox = &arguments.mailboxes[blockIdx.x];
        job.order.tag = ERG_REPORT_TAG(*(volatile uint32_t *)reports);
        job.order.binding = ERG_MAX_BINDINGS;
    }
    for (;;) {
        __syncthreads();
        if (unit_rank() == 0)
            take_order(arguments);
        __syncthreads();
        if (job_has(&job, ERG_EXIT))
            return;
        if (!job.order.spread)
            sabotage(&job);
        enum erg_outcome outcome = serve_order();
        if (threadIdx.x == 0)
            report(reports, outcome);
    }
}

const void *erg__gpu_kernel(void)
{
#ifdef ERG_SABOTAGE
    static const struct sabotage_plan asked = sabotage_asked();
    static const cudaError_t copied = cudaMemcpyToSymbol(sabotage_on_device, &asked, sizeof asked);
#endif
    return (const void *)resident;
}
