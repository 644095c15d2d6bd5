/* Tasks wait in one queue, and its head takes every idle worker until it has all it wants. So a wide job starts on
 * whatever is free and cannot starve. A task whose worker yields goes to the back, which shares out the slices. */
#include "daemon/schedule.h"

#include <string.h>
#include <sys/socket.h>

#define SERVE_HERE_NS 10000 /* Less work than this is done sooner than handed to another core. */

void erg__schedule_init(struct erg_schedule *schedule, struct erg_engine *engine)
{
    *schedule = (struct erg_schedule){ .engine = engine };
    TAILQ_INIT(&schedule->waiting);
    for (int index = ERG_MAX_JOBS - 1; index >= 0; index--) {
        schedule->gangs[index].counter = (uint16_t)(2 * index);
        SLIST_INSERT_HEAD(&schedule->free_gangs, &schedule->gangs[index], link);
    }
}

void erg__schedule_refresh(struct erg_schedule *schedule)
{
    for (int worker = 0; worker < schedule->engine->workers; worker++)
        schedule->workers[worker].stale = true;
}

static void set_queued(struct erg_schedule *schedule, struct erg_task *task, bool queued)
{
    if (queued && !task->queued)
        TAILQ_INSERT_TAIL(&schedule->waiting, task, link);
    if (!queued && task->queued)
        TAILQ_REMOVE(&schedule->waiting, task, link);
    task->queued = queued;
}

static void stop_competing(struct erg_schedule *schedule, struct erg_task *task)
{
    schedule->competing -= task->competes;
    task->competes = false;
}

/* Its first ticket cleared the twin counter, which the next job takes. */
static void free_gang_if_done(struct erg_schedule *schedule, struct erg_gang *gang)
{
    if (gang->task || gang->members)
        return;
    gang->counter ^= 1;
    SLIST_INSERT_HEAD(&schedule->free_gangs, gang, link);
}

static void retire(struct erg_schedule *schedule, struct erg_task *task)
{
    set_queued(schedule, task, false);
    stop_competing(schedule, task);
    if (task->gang) {
        task->gang->task = NULL;
        free_gang_if_done(schedule, task->gang);
    }
    task->live = false;
    task->source->live_tasks--;
}

static void complete(struct erg_schedule *schedule, struct erg_task *task)
{
    retire(schedule, task);
    __atomic_store_n(&schedule->requests, schedule->requests + 1, __ATOMIC_RELAXED);
    __atomic_store_n(&schedule->frames, schedule->frames + task->order.frames, __ATOMIC_RELAXED);
    erg__lane_wake(&task->source->head->caller_asleep, task->source->socket);
}

void erg__schedule_abandon(struct erg_schedule *schedule, struct erg_source *source)
{
    for (struct erg_task *task = source->tasks; task < source->tasks + ERG_SLOTS; task++)
        if (task->live)
            retire(schedule, task);
}

static void member_reported(struct erg_schedule *schedule, struct erg_gang *gang, enum erg_outcome outcome)
{
    struct erg_task *task = gang->task;
    gang->members--;
    if (!task) {
        free_gang_if_done(schedule, gang);
    } else if (outcome == ERG_FINISHED) {
        complete(schedule, task);
    } else {
        gang->exhausted |= outcome == ERG_EXHAUSTED;
        set_queued(schedule, task, !gang->exhausted);
        if (gang->exhausted)
            stop_competing(schedule, task);
    }
}

static void worker_reported(struct erg_schedule *schedule, int worker, enum erg_outcome outcome)
{
    const struct erg_assignment *had = &schedule->workers[worker];
    schedule->busy[worker / 64] &= ~(UINT64_C(1) << worker % 64);
    schedule->busy_count--;
    had->source->workers--;
    if (had->gang)
        member_reported(schedule, had->gang, outcome);
    else if (!--had->task->running && had->task->live && had->task->handed_out == had->task->order.frames)
        complete(schedule, had->task);
}

bool erg__schedule_reap(struct erg_schedule *schedule)
{
    int busy_before = schedule->busy_count;
    schedule->served_here = false;
    for (int word = 0; word < ERG_MAX_WORKERS / 64; word++)
        for (uint64_t left = schedule->busy[word]; left; left &= left - 1) {
            int worker = 64 * word + __builtin_ctzll(left);
            /* Acquire: the worker's answers are in the lane before its caller is woken. */
            uint32_t report = __atomic_load_n(&schedule->engine->mailboxes[worker].report, __ATOMIC_ACQUIRE);
            if (ERG_REPORT_TAG(report) == schedule->workers[worker].tag)
                worker_reported(schedule, worker, ERG_REPORT_OUTCOME(report));
        }
    return schedule->busy_count != busy_before;
}

/* All that a worker takes from a lane as an index or a size passes through here. */
static bool is_sound(union erg_bell bell, const struct erg_lane_layout *layout)
{
    return bell.slot < layout->slots && !(bell.flags & ~ERG_REQUEST_FLAGS) && bell.frames &&
           bell.frames <= layout->frames >> (bell.flags & ERG_WIDE);
}

/* With cores to spare, the dispatcher takes one small task a pass and hands on the rest. */
static bool should_serve_here(const struct erg_schedule *schedule, struct erg_shape shape)
{
    const struct erg_engine *engine = schedule->engine;
    return engine->serve_here && !shape.gang && shape.alone_ns < SERVE_HERE_NS &&
           (engine->dispatcher_works || !schedule->served_here || schedule->busy_count == engine->workers);
}

static void take_bell(struct erg_schedule *schedule, struct erg_source *source, union erg_bell bell)
{
    struct erg_engine *engine = schedule->engine;
    uint8_t index = 0;
    while (source->tasks[index].live)
        index++;
    struct erg_task *task = &source->tasks[index];
    if (bell.frames != source->shaped.frames || bell.flags != source->shaped.flags)
        source->ideal = erg__choose_shape(source->program, bell.flags, bell.frames, (uint32_t)engine->workers);
    source->shaped = bell;
    *task = (struct erg_task){
        .source = source,
        .order = { .binding = source->binding,
                   .flags = bell.flags,
                   .frames = bell.frames,
                   .slot = bell.slot,
                   .scratch = index },
        .live = true,
        .shape = source->ideal,
        .competes = source->ideal.gang || source->ideal.piece < bell.frames,
    };
    source->live_tasks++;
    schedule->competing += task->competes;
    if (should_serve_here(schedule, task->shape)) {
        engine->serve_here(engine, task->order);
        schedule->served_here = true;
        complete(schedule, task);
    } else {
        set_queued(schedule, task, true);
    }
}

bool erg__schedule_listen(struct erg_schedule *schedule, struct erg_source *source)
{
    uint32_t number = source->bells_taken + 1;
    /* A copy, so the caller cannot change it once it is checked. Acquire: the frames were written first. */
    union erg_bell bell = { .word = __atomic_load_n(&source->head->bells[number % ERG_SLOTS], __ATOMIC_ACQUIRE) };
    if (bell.number != number || source->live_tasks == source->program->layout.slots)
        return false;
    source->bells_taken = number;
    if (is_sound(bell, &source->program->layout))
        take_bell(schedule, source, bell);
    else
        (void)shutdown(source->socket, SHUT_RDWR); /* Its caller gets an error, and its owner closes it. */
    return true;
}

/* The lowest, so that a light load stays on workers with warm caches. Some worker must be idle. */
static int idle_worker(const struct erg_schedule *schedule)
{
    int word = 0;
    while (!~schedule->busy[word])
        word++;
    return 64 * word + __builtin_ctzll(~schedule->busy[word]);
}

/* Shapes the task by the competition as it starts, and finds it a gang if it needs one. False if none is free. */
static bool prepare(struct erg_schedule *schedule, struct erg_task *task)
{
    if (!task->started && task->competes && schedule->competing > 1) {
        uint32_t share = ERG_MAX(1, (uint32_t)schedule->engine->workers / schedule->competing);
        task->shape = erg__choose_shape(task->source->program, task->order.flags, task->order.frames, share);
    }
    task->started = true;
    if (!task->shape.gang || task->gang)
        return true;
    struct erg_gang *gang = task->gang = SLIST_FIRST(&schedule->free_gangs);
    if (!gang)
        return false;
    SLIST_REMOVE_HEAD(&schedule->free_gangs, link);
    *gang = (struct erg_gang){ .task = task, .counter = gang->counter };
    task->order.counter = gang->counter;
    task->order.spread = (uint16_t)task->shape.gang;
    task->order.slice_us = (uint16_t)(schedule->engine->costs.slice_ns / 1000);
    return true;
}

/* Books the worker to the task, and returns its order. */
static union erg_order enlist(struct erg_schedule *schedule, struct erg_task *task, int worker)
{
    struct erg_assignment *assignment = &schedule->workers[worker];
    union erg_order order = task->order;
    order.flags |= assignment->stale ? ERG_REFRESH : 0;
    *assignment = (struct erg_assignment){ task, task->gang, task->source, (uint8_t)(assignment->tag + 1), false };
    schedule->busy[worker / 64] |= UINT64_C(1) << worker % 64;
    schedule->busy_count++;
    task->source->workers++;
    if (task->gang) {
        set_queued(schedule, task, ++task->gang->members < task->shape.gang);
        return order;
    }
    order.first_frame = (uint16_t)task->handed_out;
    order.frames = (uint16_t)ERG_MIN(task->shape.piece, task->order.frames - task->handed_out);
    task->handed_out += order.frames;
    task->running++;
    set_queued(schedule, task, task->handed_out < task->order.frames);
    return order;
}

/* Sends a lone small frame along with its order. A piece is one 16-byte store, which a device reads whole. */
static void pack_parcel(struct erg_schedule *schedule, const struct erg_source *source, int worker,
                        union erg_order *order)
{
    typedef uint32_t piece __attribute__((vector_size(16), may_alias));
    const struct erg_program *program = source->program;
    const uint32_t count = ERG_PIECES_OF(program->plan.sites);
    if (order->spread || order->flags & ERG_WIDE || count > ERG_PARCEL_PIECES)
        return;
    struct erg_parcel *parcel = &schedule->engine->parcels[worker];
    if (!++schedule->stamps[worker]) { /* Stamps are about to come round again. */
        memset(parcel, 0, sizeof *parcel);
        schedule->stamps[worker] = 1;
    }
    order->flags |= ERG_PARCEL;
    order->counter = schedule->stamps[worker];
    const char *frame =
        (const char *)source->head + (size_t)order->slot * program->layout.slot_bytes + program->layout.input;
    for (size_t k = 0; k < count; k++) {
        piece words;
        memcpy(&words, frame + k * ERG_PIECE_WORDS * sizeof(uint32_t), sizeof words);
        words[ERG_PIECE_WORDS] = order->counter;
        *(volatile piece *)parcel->pieces[k] = words;
    }
}

/* A task that waits for a gang to come free lets those that have one go first, or none ever would. */
static struct erg_task *next_task(struct erg_schedule *schedule)
{
    struct erg_task *task = TAILQ_FIRST(&schedule->waiting);
    while (task && !prepare(schedule, task))
        task = TAILQ_NEXT(task, link);
    return task;
}

bool erg__schedule_assign(struct erg_schedule *schedule)
{
    struct erg_engine *engine = schedule->engine;
    bool assigned = false;
    for (struct erg_task *task; schedule->busy_count < engine->workers && (task = next_task(schedule));) {
        int worker = idle_worker(schedule);
        union erg_order order = enlist(schedule, task, worker);
        assigned = true;
        if (engine->dispatcher_works && worker == engine->workers - 1) { /* Every other worker is busy by now. */
            worker_reported(schedule, worker, engine->serve_here(engine, order));
            break;
        }
        if (worker < engine->parcel_workers && task->order.frames == 1)
            pack_parcel(schedule, task->source, worker, &order);
        erg__post(&engine->mailboxes[worker], order, schedule->workers[worker].tag);
        if (engine->wake)
            engine->wake(engine, worker);
    }
    return assigned;
}
