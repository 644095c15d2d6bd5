/* The CPU engine: a thread for each worker, which spins briefly on its mailbox and then sleeps. */
#include "kernels/engine.h"
#include "kernels/cpu/crash.h"
#include "kernels/cpu/erfc_table.h"
#include "kernels/cpu/variant.h"
#include "kernels/sabotage.h"
#include "protocol/spin.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#ifdef __x86_64__
#include <pmmintrin.h>
#endif

#define SPIN_NS 200000
#define CALLER_SPIN_NS 100000
#define FEW_CORES 4 /* With no more than this, the dispatcher takes a share of large jobs too. */
#define LOCAL_BYTES (4 << 20)
#define WORKER_BYTES (2 << 20)
#define MEMORY_BYTES (LOCAL_BYTES + WORKER_BYTES + ERG_HELD_BYTES)
#define SLICE_NS 500000
#define SEARCH_NS 10000
/* While the dispatcher works, a thread that yields stands idle. Others get in at the end of the dispatcher's slices. */
#define SLICES_BESIDE_DISPATCHER 16

struct instruction_set {
    const char *name;
    erg_variant *serve[2];
    double work_ns;
    uint32_t cluster_work; /* as in struct erg_grain: much of it is scalar */
};

struct worker {
    alignas(ERG_CACHE_LINE) bool asleep;
    sem_t alarm;
    struct cpu *cpu;
    struct erg_mailbox *mailbox;
    char *memory; /* local scratch space, room for an item, and held sums */
    size_t rank;
    pthread_t thread;
};

struct cpu {
    struct erg_engine engine;
    struct instruction_set set;
    int threads;
    struct worker own, workers[ERG_MAX_WORKERS]; /* `own` lends its memory to the dispatcher. */
    struct erg_mailbox mailboxes[ERG_MAX_WORKERS];
    struct erg_counter counters[2 * ERG_MAX_JOBS];
    struct erg_binding bindings[ERG_MAX_BINDINGS];
};

static bool is_allowed(const char *name)
{
    const char *chosen = getenv("ERG_SIMD");
    return !chosen || !*chosen || !strcmp(chosen, name);
}

static int choose_instruction_set(struct instruction_set *set)
{
#ifdef __x86_64__
    bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    if (avx2 && __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl") && is_allowed("avx512")) {
        *set = (struct instruction_set){ "avx512", { erg__serve_avx512_0, erg__serve_avx512_1 }, 0.3, 1400 };
        return 0;
    }
    if (avx2 && is_allowed("avx2")) {
        *set = (struct instruction_set){ "avx2", { erg__serve_avx2_0, erg__serve_avx2_1 }, 0.6, 800 };
        return 0;
    }
#endif
    *set = (struct instruction_set){ "baseline", { erg__serve_baseline_0, erg__serve_baseline_1 }, 2, 500 };
    return is_allowed("baseline") ? 0
                                  : ERG_FAIL(ERG_E_UNSUPPORTED, "ERG_SIMD must be avx512, avx2 or baseline, and one "
                                                                "that this processor has");
}

/* Serves the order in its mailbox, and reports. */
static enum erg_outcome serve(const struct worker *worker, union erg_order order)
{
    struct cpu *cpu = worker->cpu;
    struct erg_job job; /* Each field is set, and zeroing them first would show in a small request. */
    job.binding = cpu->bindings[order.binding];
    job.order = order;
    job.slice_ns = order.slice_us * INT64_C(1000);
    if (cpu->engine.dispatcher_works && worker != &cpu->own)
        job.slice_ns *= SLICES_BESIDE_DISPATCHER;
    job.mailbox = worker->mailbox;
    job.counters = cpu->counters;
    job.memory = worker->memory + LOCAL_BYTES;
    job.held = (struct erg_held *)(job.memory + WORKER_BYTES);
    job.dirty = NULL;
    start_job(&job, worker->memory);
    if (order.spread) {
        const struct erg_plan *plan = &job.binding.plan;
        char *private = job.binding.privates + worker->rank * erg__private_bytes(plan);
        job.totals = (int64_t *)private;
        job.sums = (int64_t *)(private + ERG_SUMS_AT);
        job.dirty = (bool *)(job.sums + plan->sum_words + 4 * erg__quad_slots(plan));
    }
#ifdef __x86_64__
    /* A subnormal number matters to no sum, and can cost a hundred cycles. */
    if (_MM_GET_FLUSH_ZERO_MODE() != _MM_FLUSH_ZERO_ON)
        _mm_setcsr(_mm_getcsr() | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON);
#endif
    erg__crash_is_a_fault = true;
    if (!order.spread)
        sabotage(&job);
    enum erg_outcome outcome = cpu->set.serve[order.flags & ERG_WIDE](&job);
    erg__crash_is_a_fault = false;
    __atomic_store_n(&worker->mailbox->report, ERG_REPORT(order.tag, outcome), __ATOMIC_RELEASE);
    return outcome;
}

static bool read_order(const struct erg_mailbox *mailbox, union erg_order *order, uint8_t last_tag)
{
    /* The first word is written last. */
    order->words[0] = __atomic_load_n(&mailbox->order.words[0], __ATOMIC_ACQUIRE);
    order->words[1] = __atomic_load_n(&mailbox->order.words[1], __ATOMIC_RELAXED);
    return order->tag != last_tag;
}

static union erg_order await_order(struct worker *worker, struct erg_spin *spin, uint8_t last_tag)
{
    union erg_order order;
    for (erg__spin_reset(spin); !read_order(worker->mailbox, &order, last_tag);) {
        if (erg__spin(spin) < SPIN_NS)
            continue;
        __atomic_store_n(&worker->asleep, true, __ATOMIC_RELAXED);
        erg__full_fence(); /* Pairs with the fence in wake(). */
        if (!read_order(worker->mailbox, &order, last_tag))
            (void)sem_wait(&worker->alarm);
        __atomic_store_n(&worker->asleep, false, __ATOMIC_RELAXED);
    }
    return order;
}

static void *work(void *argument)
{
    struct worker *worker = argument;
    struct erg_spin spin = { 0 };
    for (union erg_order order = { 0 };;) {
        order = await_order(worker, &spin, order.tag);
        if (order.flags & ERG_EXIT)
            return NULL;
        serve(worker, order);
    }
}

static void wake(struct erg_engine *engine, int index)
{
    struct worker *worker = &((struct cpu *)engine)->workers[index];
    erg__full_fence();
    if (__atomic_load_n(&worker->asleep, __ATOMIC_RELAXED) &&
        __atomic_exchange_n(&worker->asleep, false, __ATOMIC_RELAXED))
        sem_post(&worker->alarm);
}

static enum erg_outcome serve_here(struct erg_engine *engine, union erg_order order)
{
    const struct worker *own = &((struct cpu *)engine)->own;
    order.tag = (uint8_t)(ERG_REPORT_TAG(own->mailbox->report) + 1);
    erg__post(own->mailbox, order, order.tag);
    return serve(own, order);
}

static int check(struct erg_engine *engine)
{
    (void)engine;
    return erg__crash_check();
}

/* Mapped, so that untouched pages cost nothing and released ones go back at once. */
static int allocate(struct erg_engine *engine, void **memory, size_t bytes)
{
    (void)engine;
    void *mapped = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mapped == MAP_FAILED)
        return ERG_NO_MEMORY();
    (void)madvise(mapped, bytes, MADV_NOHUGEPAGE);
    *memory = mapped;
    return 0;
}

static void release(struct erg_engine *engine, void *memory, size_t bytes)
{
    (void)engine;
    if (memory)
        munmap(memory, bytes);
}

static int upload(struct erg_engine *engine, void *to, const void *from, size_t bytes)
{
    (void)engine;
    memcpy(to, from, bytes);
    return 0;
}

static void destroy(struct erg_engine *engine)
{
    struct cpu *cpu = (struct cpu *)engine;
    for (int index = 0; index < cpu->threads; index++) {
        struct worker *worker = &cpu->workers[index];
        erg__post(worker->mailbox, (union erg_order){ .flags = ERG_EXIT }, (uint8_t)(worker->mailbox->order.tag + 1));
        wake(engine, index);
        pthread_join(worker->thread, NULL);
        sem_destroy(&worker->alarm);
        release(engine, worker->memory, MEMORY_BYTES);
    }
    release(engine, cpu->own.memory, MEMORY_BYTES);
    release(engine, cpu, sizeof *cpu);
}

static int equip(struct cpu *cpu, struct worker *worker)
{
    worker->cpu = cpu;
    worker->rank = worker == &cpu->own ? 0 : (size_t)cpu->threads + 1;
    return allocate(NULL, (void **)&worker->memory, MEMORY_BYTES);
}

static int start_thread(struct cpu *cpu)
{
    struct worker *worker = &cpu->workers[cpu->threads];
    int error = equip(cpu, worker);
    if (error)
        return error;
    worker->mailbox = &cpu->mailboxes[cpu->threads];
    sem_init(&worker->alarm, 0, 0);
    errno = pthread_create(&worker->thread, NULL, work, worker);
    if (errno) {
        error = ERG_FAIL(ERG_E_SYSTEM, "cannot start a worker thread: %m");
        release(NULL, worker->memory, MEMORY_BYTES);
        return error;
    }
    pthread_setname_np(worker->thread, "erg-worker");
    cpu->threads++;
    return 0;
}

static void describe(struct cpu *cpu, int cores, bool leaves_a_core)
{
    cpu->engine = (struct erg_engine){
        .name = "cpu",
        .workers = cores <= FEW_CORES ? cores : cores - 1,
        .memory_bytes = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE),
        .caller_spin_ns = CALLER_SPIN_NS,
        .local_bytes = LOCAL_BYTES,
        .private_copies = cores,
        .grain = { .tile_atoms = 6000,
                   .kept_tile_atoms = 900,
                   .search_work = (uint32_t)(SEARCH_NS / cpu->set.work_ns),
                   .cluster_work = cpu->set.cluster_work,
                   .listing_work = 12,
                   .sorters = 60,
                   .item_bytes = 4096,
                   .item_work = (uint32_t)(SLICE_NS / cpu->set.work_ns),
                   .piece_lines = ERG_BLOCK,
                   .worker_bytes = WORKER_BYTES },
        .costs = { .work_ns = { cpu->set.work_ns, 3 * cpu->set.work_ns },
                   .frame_ns = 100,
                   .piece_ns = 1000,
                   .phase_ns = 1500,
                   .member_ns = 1000,
                   .last_ns = cores <= FEW_CORES || leaves_a_core ? 0 : CALLER_SPIN_NS,
                   .slice_ns = SLICE_NS },
        .mailboxes = cpu->mailboxes,
        .mailbox_count = cores,
        .bindings = cpu->bindings,
        .allocate = allocate,
        .release = release,
        .upload = upload,
        .check = check,
        .wake = wake,
        .serve_here = serve_here,
        .dispatcher_works = cores <= FEW_CORES,
        .destroy = destroy,
    };
    (void)snprintf(cpu->engine.device, sizeof cpu->engine.device, "%d thread%s, %s", cores, cores == 1 ? "" : "s",
                   cpu->set.name);
}

int erg__cpu_engine_create(struct erg_engine **engine, int threads)
{
    cpu_set_t affinity[8]; /* room for 8,192 cores */
    if (sched_getaffinity(0, sizeof affinity, affinity))
        return ERG_FAIL(ERG_E_SYSTEM, "cannot read the CPU affinity: %m");
    const int all = CPU_COUNT_S(sizeof affinity, affinity),
              cores = ERG_MIN(threads > 0 ? threads : all, ERG_MAX_WORKERS);
    struct cpu *cpu;
    int error = allocate(NULL, (void **)&cpu, sizeof *cpu);
    if (error)
        return error;
    error = choose_instruction_set(&cpu->set);
    describe(cpu, cores, cores < all);
    erg__crash_watch();
    erg__fill_erfc_table();
    cpu->own.mailbox = &cpu->mailboxes[cores - 1];
    if (!error)
        error = equip(cpu, &cpu->own);
    while (!error && cpu->threads < cores - 1)
        error = start_thread(cpu);
    if (error)
        destroy(&cpu->engine);
    else
        *engine = &cpu->engine;
    return error;
}
