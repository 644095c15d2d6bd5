/* The host's side of the GPU engine. While the kernel is resident, only calls that do not wait for it are made:
 * stream-ordered allocation and copies on a second stream, and pinning. */
#include "kernels/engine.h"
#include "kernels/gpu/kernel.h"

#include <cuda_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LOCAL_BYTES (96 << 10) /* More would come out of the L1 cache, which holds the tables. */
#define SLICE_NS 200000
#define SEARCH_NS 11000          /* by which a search lengthens a frame, whatever its size */
#define DISPLAY_RUN_NS 100000000 /* A display's driver kills a kernel that stays for seconds. */

struct gpu {
    struct erg_engine engine;
    cudaStream_t resident, side;
    struct erg_gpu_arguments arguments;
};

static int checked(cudaError_t error, const char *call)
{
    if (error == cudaSuccess)
        return 0;
    if (error == cudaErrorMemoryAllocation)
        return ERG_FAIL(ERG_E_MEMORY, "the GPU is out of memory");
    return ERG_FAIL(ERG_E_SYSTEM, "%.*s: %s", (int)strcspn(call, "("), call, cudaGetErrorString(error));
}

#define CHECKED(call) checked(call, #call)
#define TRY(call)                                                                                                      \
    do {                                                                                                               \
        int failure = checked(call, #call);                                                                            \
        if (failure)                                                                                                   \
            return failure;                                                                                            \
    } while (0)

static int allocate(struct erg_engine *engine, void **memory, size_t bytes)
{
    struct gpu *gpu = (struct gpu *)engine;
    TRY(cudaMallocAsync(memory, bytes, gpu->side));
    return CHECKED(cudaStreamSynchronize(gpu->side));
}

static void release(struct erg_engine *engine, void *memory, size_t bytes)
{
    struct gpu *gpu = (struct gpu *)engine;
    (void)bytes;
    (void)cudaFreeAsync(memory, gpu->side);
    (void)cudaStreamSynchronize(gpu->side);
}

static int upload(struct erg_engine *engine, void *to, const void *from, size_t bytes)
{
    struct gpu *gpu = (struct gpu *)engine;
    TRY(cudaMemcpyAsync(to, from, bytes, cudaMemcpyHostToDevice, gpu->side));
    return CHECKED(cudaStreamSynchronize(gpu->side));
}

static int pin(struct erg_engine *engine, void **address, void *lane, size_t bytes)
{
    (void)engine;
    TRY(cudaHostRegister(lane, bytes, cudaHostRegisterMapped));
    return CHECKED(cudaHostGetDevicePointer(address, lane, 0));
}

static void unpin(struct erg_engine *engine, void *lane)
{
    (void)engine;
    (void)cudaHostUnregister(lane);
}

static int start(struct erg_engine *engine)
{
    struct gpu *gpu = (struct gpu *)engine;
    void *arguments[] = { &gpu->arguments };
    dim3 grid = { (unsigned)engine->workers, 1, 1 }, block = { ERG_GPU_THREADS, 1, 1 };
    return CHECKED(cudaLaunchCooperativeKernel(erg__gpu_kernel(), grid, block, arguments,
                                               ERG_GPU_STASH_BYTES + engine->local_bytes, gpu->resident));
}

/* The order to exit is not reported, so it is taken back afterwards and the tags stand as they were. */
static int stop(struct erg_engine *engine)
{
    struct erg_mailbox *end = engine->mailboxes + engine->workers;
    for (struct erg_mailbox *mailbox = engine->mailboxes; mailbox < end; mailbox++)
        erg__post(mailbox, (union erg_order){ .flags = ERG_EXIT }, (uint8_t)(ERG_REPORT_TAG(mailbox->report) + 1));
    TRY(cudaStreamSynchronize(((struct gpu *)engine)->resident));
    for (struct erg_mailbox *mailbox = engine->mailboxes; mailbox < end; mailbox++)
        erg__post(mailbox, (union erg_order){ 0 }, ERG_REPORT_TAG(mailbox->report));
    return 0;
}

static int check(struct erg_engine *engine)
{
    cudaError_t state = cudaStreamQuery(((struct gpu *)engine)->resident);
    return state == cudaErrorNotReady ? 0 : checked(state, "the resident kernel");
}

static void destroy(struct erg_engine *engine)
{
    (void)cudaDeviceReset(); /* Frees all that this process holds there. */
    free(engine);
}

static int describe(struct erg_engine *engine)
{
    struct cudaDeviceProp device;
    struct cudaFuncAttributes kernel;
    int clock_khz, double_ratio, has_watchdog;
    TRY(cudaGetDeviceProperties(&device, 0));
    TRY(cudaFuncGetAttributes(&kernel, erg__gpu_kernel()));
    TRY(cudaDeviceGetAttribute(&clock_khz, cudaDevAttrClockRate, 0));
    TRY(cudaDeviceGetAttribute(&double_ratio, cudaDevAttrSingleToDoublePrecisionPerfRatio, 0));
    TRY(cudaDeviceGetAttribute(&has_watchdog, cudaDevAttrKernelExecTimeout, 0));
    (void)snprintf(engine->device, sizeof engine->device, "%s", device.name);
    engine->memory_bytes = device.totalGlobalMem;
    /* A block takes all of a multiprocessor's registers, so there is one on each. */
    engine->workers = ERG_MIN(device.multiProcessorCount, ERG_MAX_WORKERS);
    engine->mailbox_count = engine->workers;
    engine->longest_run_ns = has_watchdog ? DISPLAY_RUN_NS : 0;
    engine->local_bytes =
        ERG_MIN(LOCAL_BYTES, device.sharedMemPerBlockOptin - kernel.sharedSizeBytes - ERG_GPU_STASH_BYTES);
    double work_ns = 0.3e6 / clock_khz; /* A multiprocessor issues up to four instructions a cycle. */
    engine->grain = (struct erg_grain){
        .warps = (uint32_t)engine->workers * ERG_GPU_THREADS / ERG_BLOCK,
        .worker_warps = ERG_GPU_THREADS / ERG_BLOCK,
        .tile_atoms = 6000,
        .kept_tile_atoms = 3000,
        .search_work = (uint32_t)(engine->workers * SEARCH_NS / work_ns),
        .cluster_work = 1800,
        .item_bytes = 8192,
        .item_work = (uint32_t)(SLICE_NS / work_ns),
        .piece_work = 30000,
        .round_work = 600000,
        .piece_lines = 16,
        .worker_bytes = (uint32_t)(ERG_GPU_STASH_BYTES + engine->local_bytes),
        .lanes_are_far = true,
    };
    engine->costs = (struct erg_costs){
        .work_ns = { work_ns, 1.25 * double_ratio * work_ns },
        .frame_ns = 2500,
        .piece_ns = 200,
        .phase_ns = 1350,
        .member_ns = 10,
        .slice_ns = SLICE_NS,
    };
    return CHECKED(cudaFuncSetAttribute(erg__gpu_kernel(), cudaFuncAttributeMaxDynamicSharedMemorySize,
                                        (int)(ERG_GPU_STASH_BYTES + engine->local_bytes)));
}

/* Zeroed host memory that the device sees too. */
static int share(void **here, void **there, size_t bytes)
{
    TRY(cudaHostAlloc(here, bytes, cudaHostAllocMapped));
    memset(*here, 0, bytes);
    return CHECKED(cudaHostGetDevicePointer(there, *here, 0));
}

static int set_up(struct gpu *gpu)
{
    struct erg_engine *engine = &gpu->engine;
    int error = describe(engine);
    if (error)
        return error;
    size_t mailbox_bytes = (size_t)engine->workers * sizeof *engine->mailboxes;
    size_t counter_bytes = (size_t)2 * ERG_MAX_JOBS * sizeof(struct erg_counter);
    TRY(cudaStreamCreateWithFlags(&gpu->resident, cudaStreamNonBlocking));
    TRY(cudaStreamCreateWithFlags(&gpu->side, cudaStreamNonBlocking));
    engine->parcel_workers = ERG_MIN(ERG_GPU_PARCELS, engine->workers);
    error = share((void **)&engine->mailboxes, (void **)&gpu->arguments.mailboxes, mailbox_bytes);
    if (!error)
        error = share((void **)&engine->parcels, (void **)&gpu->arguments.parcels,
                      ERG_GPU_PARCELS * sizeof *engine->parcels);
    if (error)
        return error;
    TRY(cudaMallocAsync((void **)&engine->bindings, ERG_MAX_BINDINGS * sizeof *engine->bindings, gpu->resident));
    TRY(cudaMallocAsync((void **)&gpu->arguments.counters, counter_bytes, gpu->resident));
    TRY(cudaMemsetAsync(gpu->arguments.counters, 0, counter_bytes, gpu->resident));
    gpu->arguments.bindings = engine->bindings;
    /* A device that cannot run the kernel fails here, and not on its first request. */
    error = start(engine);
    return error ? error : stop(engine);
}

int erg__gpu_engine_create(struct erg_engine **engine)
{
    /* Anything loaded lazily would wait for the resident kernel to leave. */
    setenv("CUDA_MODULE_LOADING", "EAGER", 1);
    int devices;
    cudaError_t missing = cudaGetDeviceCount(&devices);
    if (missing)
        return ERG_FAIL(ERG_E_SYSTEM, "no usable CUDA device or driver (%s)", cudaGetErrorString(missing));
    struct gpu *gpu = calloc(1, sizeof *gpu);
    if (!gpu)
        return ERG_NO_MEMORY();
    gpu->engine = (struct erg_engine){
        .name = "gpu",
        .caller_spin_ns = 1000000,
        .relaunches = getenv("ERG_RELAUNCH"), /* compute-sanitizer knows only the memory that there was at a launch. */
        .allocate = allocate,
        .release = release,
        .upload = upload,
        .pin = pin,
        .unpin = unpin,
        .start = start,
        .stop = stop,
        .check = check,
        .destroy = destroy,
    };
    int error = set_up(gpu);
    if (error)
        destroy(&gpu->engine);
    else
        *engine = &gpu->engine;
    return error;
}
