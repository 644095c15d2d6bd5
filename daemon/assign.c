/* Giving idle workers their orders. The queue's next task takes them until it has all that it wants, so a wide job
 * starts on whatever is free. A member that yields leaves its task waiting again, which shares out the slices. */
#include "daemon/schedule.h"

#include <string.h>

#define WORKERS_FOR_ONE_RESERVED 64

static int reserved_workers(const struct erg_schedule *schedule)
{
    const struct erg_engine *engine = schedule->engine;
    bool reserving = schedule->now_ns < schedule->reserved_until_ns && !engine->dispatcher_works;
    return reserving ? ERG_CEIL_DIV(engine->workers, WORKERS_FOR_ONE_RESERVED) : 0;
}

/* The lowest from `first` on, so that a light load stays on workers with warm caches. Past the last if none is idle. */
static int idle_worker(const struct erg_schedule *schedule, int first)
{
    uint64_t passed_over = (UINT64_C(1) << first) - 1;
    for (int word = 0; word < ERG_MAX_WORKERS / 64; word++, passed_over = 0)
        if (~(schedule->busy[word] | passed_over))
            return 64 * word + __builtin_ctzll(~(schedule->busy[word] | passed_over));
    return ERG_MAX_WORKERS;
}

/* There is one for every task, so NULL only while a late member keeps a finished task's. */
static struct erg_gang *take_gang(struct erg_schedule *schedule)
{
    struct erg_gang *gang = SLIST_FIRST(&schedule->free_gangs);
    if (gang) {
        SLIST_REMOVE_HEAD(&schedule->free_gangs, link);
    } else if (schedule->gangs_made < ERG_MAX_JOBS) {
        gang = &schedule->gangs[schedule->gangs_made];
        gang->counter = (uint16_t)(2 * schedule->gangs_made++);
    }
    return gang;
}

/* Shapes the task by the competition as it starts, and finds it a gang if it needs one. False if none is free. */
static bool prepare(struct erg_schedule *schedule, struct erg_task *task)
{
    if (!task->started && task->demand) {
        int workers = schedule->engine->workers - (task->quick ? 0 : reserved_workers(schedule));
        uint32_t share = erg__queue_share(&schedule->queue, task, (uint32_t)workers);
        if (share < task->demand)
            task->shape = erg__choose_shape(task->source->program, task->order, share);
    }
    task->started = true;
    if (!task->shape.gang || task->gang)
        return true;
    struct erg_gang *gang = task->gang = take_gang(schedule);
    if (!gang)
        return false;
    *gang = (struct erg_gang){ .task = task, .counter = gang->counter };
    task->order.counter = gang->counter;
    task->order.spread = (uint16_t)ERG_MAX(task->shape.gang, task->source->least_spread);
    return true;
}

void erg__schedule_recall(struct erg_schedule *schedule, int worker, bool recalled)
{
    schedule->workers[worker].recalled = recalled;
    __atomic_store_n(&schedule->engine->mailboxes[worker].recalled, recalled, __ATOMIC_RELAXED);
}

/* Books the worker to the task, and returns its order. */
static union erg_order enlist(struct erg_schedule *schedule, struct erg_task *task, int worker)
{
    struct erg_assignment *assignment = &schedule->workers[worker];
    union erg_order order = task->order;
    struct erg_source *source = task->source;
    if (assignment->stale ||
        (order.operation && (assignment->source != source || assignment->changes != source->changes)))
        order.flags |= ERG_REFRESH;
    /* A worker knows of its own change, unless another is at work on the lane too. */
    source->changes += order.operation != ERG_LOOK;
    const bool knows = order.operation == ERG_LOOK ? !source->changing : !source->workers && !task->gang;
    if (assignment->recalled)
        erg__schedule_recall(schedule, worker, false);
    *assignment = (struct erg_assignment){
        .task = task,
        .gang = task->gang,
        .source = source,
        .began_ns = schedule->now_ns,
        .changes = source->changes - !knows,
        .tag = (uint8_t)(assignment->tag + 1),
    };
    schedule->busy[worker / 64] |= UINT64_C(1) << worker % 64;
    schedule->busy_count++;
    source->workers++;
    order.first_frame = (uint16_t)task->handed_out;
    if (task->gang) {
        task->gang->members++;
        order.frames = order.operation ? ERG_MOST_ROUNDS : order.frames;
        return order;
    }
    order.frames = (uint16_t)ERG_MIN(task->shape.piece, task->order.frames - task->handed_out);
    task->handed_out += order.frames;
    task->running++;
    return order;
}

static bool wants_more(const struct erg_task *task)
{
    return task->gang ? task->gang->members < task->shape.gang : task->handed_out < task->order.frames;
}

/* Sends a lone small frame along with its order. A piece is one 16-byte store, which a device reads whole. */
static void pack_parcel(struct erg_schedule *schedule, const struct erg_source *source, int worker,
                        union erg_order *order)
{
    typedef uint32_t piece __attribute__((vector_size(16), may_alias));
    const struct erg_program *program = source->program;
    const uint32_t count = program->plan.parcel_pieces;
    if (order->spread || order->flags & ERG_WIDE || order->operation == ERG_ROUNDS || !count ||
        count > ERG_PARCEL_PIECES)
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

/* Gives the task every idle worker from `first` on that it wants. Returns false if the pass should end: the workers
 * have run out, or the dispatcher has done a slice itself and there is news. */
static bool staff(struct erg_schedule *schedule, struct erg_task *task, int first)
{
    struct erg_engine *engine = schedule->engine;
    do {
        int worker = idle_worker(schedule, first);
        if (worker >= engine->workers)
            return false;
        union erg_order order = enlist(schedule, task, worker);
        if (engine->dispatcher_works && worker == engine->workers - 1) { /* Every other worker is busy by now. */
            erg__queue_set(&schedule->queue, task, wants_more(task));
            enum erg_outcome outcome = engine->serve_here(engine, order);
            schedule->now_ns = erg__now_ns();
            erg__schedule_reported(schedule, worker, outcome);
            return false;
        }
        if (worker < engine->parcel_workers && task->order.frames == 1)
            pack_parcel(schedule, task->source, worker, &order);
        erg__post(&engine->mailboxes[worker], order, schedule->workers[worker].tag);
        if (engine->wake)
            engine->wake(engine, worker);
    } while (wants_more(task));
    erg__queue_set(&schedule->queue, task, false);
    return true;
}

/* Its user pays for the whole engine, and for the time that it took to empty. */
void erg__schedule_end_isolation(struct erg_schedule *schedule)
{
    int64_t ns = (schedule->now_ns - schedule->isolated_since_ns) * schedule->engine->workers;
    erg__queue_charge(&schedule->queue, schedule->isolated->source, ns);
    schedule->isolated = NULL;
    schedule->isolated_runs = false;
}

/* Once the engine is empty, starts the isolated task's slice or ends it. */
static bool advance_isolation(struct erg_schedule *schedule)
{
    if (schedule->busy_count)
        return false;
    if (schedule->isolated_runs) {
        erg__schedule_end_isolation(schedule);
    } else if (prepare(schedule, schedule->isolated)) {
        schedule->isolated_runs = true;
        staff(schedule, schedule->isolated, 0);
    }
    return true;
}

/* The next task that has an idle worker, and the first worker that it may take. */
static struct erg_task *next_task(struct erg_schedule *schedule, int *first)
{
    struct erg_task *quick = TAILQ_FIRST(&schedule->queue.quick), *task = erg__queue_next(&schedule->queue);
    const int reserved = reserved_workers(schedule);
    *first = 0;
    if (!task || task->isolated)
        return task;
    if (quick && idle_worker(schedule, 0) < reserved)
        return task->quick ? task : quick;
    *first = task->quick ? 0 : reserved;
    return idle_worker(schedule, *first) < schedule->engine->workers ? task : NULL;
}

bool erg__schedule_assign(struct erg_schedule *schedule)
{
    if (schedule->isolated)
        return advance_isolation(schedule);
    bool assigned = false;
    int first;
    for (struct erg_task *task; (task = next_task(schedule, &first));) {
        if (task->isolated) {
            schedule->isolated = task;
            schedule->isolated_since_ns = schedule->now_ns;
            return true;
        }
        if (!prepare(schedule, task))
            break;
        assigned = true;
        if (!staff(schedule, task, first))
            break;
    }
    return assigned;
}
