/* A task's life, from its bell to its last report. assign.c gives it workers in between. */
#include "daemon/schedule.h"

#define SERVE_HERE_NS 10000 /* Less work than this is done sooner than handed to another core. */
#define QUICK_SLICES 0.25
#define RESERVE_NS (1000 * ERG_NS_PER_MS)
#define FINER_BY 8
#define LEAST_FINER_SPREAD 256

void erg__schedule_init(struct erg_schedule *schedule, struct erg_engine *engine)
{
    schedule->engine = engine;
    erg__queue_init(&schedule->queue, engine);
}

void erg__schedule_refresh(struct erg_schedule *schedule)
{
    for (int worker = 0; worker < schedule->engine->workers; worker++)
        schedule->workers[worker].stale = true;
}

/* Its first ticket cleared the twin counter, which the next job takes. */
static void free_gang_if_done(struct erg_schedule *schedule, struct erg_gang *gang)
{
    if (gang->task || gang->members)
        return;
    gang->counter ^= 1;
    SLIST_INSERT_HEAD(&schedule->free_gangs, gang, link);
}

static void disband(struct erg_schedule *schedule, struct erg_task *task)
{
    if (!task->gang)
        return;
    task->gang->task = NULL;
    free_gang_if_done(schedule, task->gang);
    task->gang = NULL;
}

static void retire(struct erg_schedule *schedule, struct erg_task *task)
{
    erg__queue_set(&schedule->queue, task, false);
    erg__queue_set_demand(&schedule->queue, task, 0);
    disband(schedule, task);
    if (schedule->isolated == task)
        erg__schedule_end_isolation(schedule);
    task->live = false;
    task->source->live_tasks--;
    task->source->looks[task->order.slot] -= task->order.operation == ERG_LOOK;
    task->source->changing &= (uint8_t) ~(1U << task->order.slot);
}

static void count_request(struct erg_tally *tally, uint64_t frames, uint64_t latency_ns)
{
    erg__count(&tally->requests, 1);
    erg__count(&tally->frames, frames);
    erg__count(&tally->latency_ns, latency_ns);
    erg__count(&tally->latencies[erg__latency_bin(latency_ns)], 1);
}

static void complete(struct erg_schedule *schedule, struct erg_task *task)
{
    struct erg_source *source = task->source;
    retire(schedule, task);
    /* Another operation's rounds would have to start again from far back. */
    if (!task->order.operation || source->program->plan.use == ERG_FOR_CONTACTS)
        source->least_spread = source->least_spread * (FINER_BY - 1) / FINER_BY;
    count_request(&source->tally, task->order.frames, (uint64_t)(schedule->now_ns - task->taken_ns));
    count_request(&source->account->tally, task->order.frames, (uint64_t)(schedule->now_ns - task->taken_ns));
    if (schedule->engine->serve_here)
        erg__lane_wake(&source->head->caller_asleep, source->socket);
    else
        erg__lane_wake_for_device(&source->head->caller_asleep, source->socket);
}

static void charge(struct erg_schedule *schedule, struct erg_source *source, int64_t began_ns)
{
    int64_t ns = schedule->now_ns - began_ns;
    erg__queue_charge(&schedule->queue, source, ns);
    erg__count(&source->tally.busy_ns, (uint64_t)ns);
    erg__count(&source->account->tally.busy_ns, (uint64_t)ns);
}

void erg__schedule_abandon(struct erg_schedule *schedule, struct erg_source *source)
{
    for (struct erg_task *task = source->tasks; task < source->tasks + ERG_SLOTS; task++)
        if (task->live)
            retire(schedule, task);
    for (int worker = 0; source->workers && worker < schedule->engine->workers; worker++)
        if (schedule->workers[worker].source == source)
            erg__schedule_recall(schedule, worker, true);
    if (schedule->reserved_for == source)
        schedule->reserved_until_ns = 0;
}

/* The scratch space is the task's again only once the last member has left. */
static void start_again_finer(struct erg_schedule *schedule, struct erg_task *task)
{
    task->source->least_spread = ERG_MIN(ERG_MAX(FINER_BY * task->order.spread, LEAST_FINER_SPREAD), ERG_FINEST_SPREAD);
    disband(schedule, task);
    erg__queue_set(&schedule->queue, task, true);
}

/* An operation's records each take a job of their own. */
static void gang_finished(struct erg_schedule *schedule, struct erg_task *task)
{
    if (!task->order.operation || ++task->handed_out == task->order.frames) {
        complete(schedule, task);
        return;
    }
    disband(schedule, task);
    erg__queue_set(&schedule->queue, task, true);
}

static void member_reported(struct erg_schedule *schedule, struct erg_gang *gang, enum erg_outcome outcome)
{
    struct erg_task *task = gang->task;
    gang->members--;
    if (!task) {
        free_gang_if_done(schedule, gang);
        return;
    }
    if (outcome == ERG_FINISHED) {
        gang_finished(schedule, task);
        return;
    }
    gang->exhausted |= outcome == ERG_EXHAUSTED;
    gang->overran |= outcome == ERG_OVERRAN;
    erg__queue_set(&schedule->queue, task, !gang->exhausted && !gang->overran);
    if (gang->exhausted)
        erg__queue_set_demand(&schedule->queue, task, 0);
    else
        __atomic_store_n(&task->source->head->pulse, ++task->source->pulse, __ATOMIC_RELAXED);
    if (gang->overran && !gang->members)
        start_again_finer(schedule, task);
}

void erg__schedule_reported(struct erg_schedule *schedule, int worker, enum erg_outcome outcome)
{
    const struct erg_assignment *had = &schedule->workers[worker];
    schedule->busy[worker / 64] &= ~(UINT64_C(1) << worker % 64);
    schedule->busy_count--;
    had->source->workers--;
    charge(schedule, had->source, had->began_ns);
    if (had->gang)
        member_reported(schedule, had->gang, outcome);
    else if (!--had->task->running && had->task->live && had->task->handed_out == had->task->order.frames)
        complete(schedule, had->task);
}

bool erg__schedule_reap(struct erg_schedule *schedule)
{
    schedule->now_ns = erg__now_ns();
    schedule->served_here = false;
    /* All are read before any is looked at, so that their misses of the cache overlap. */
    uint32_t reports[ERG_MAX_WORKERS];
    int workers[ERG_MAX_WORKERS], count = 0;
    for (int word = 0; word < ERG_MAX_WORKERS / 64; word++)
        for (uint64_t left = schedule->busy[word]; left; left &= left - 1, count++) {
            workers[count] = 64 * word + __builtin_ctzll(left);
            /* Acquire: the worker's answers are in the lane before its caller is woken. */
            reports[count] = __atomic_load_n(&schedule->engine->mailboxes[workers[count]].report, __ATOMIC_ACQUIRE);
        }
    for (int k = 0; k < count; k++)
        if (ERG_REPORT_TAG(reports[k]) == schedule->workers[workers[k]].tag)
            erg__schedule_reported(schedule, workers[k], ERG_REPORT_OUTCOME(reports[k]));
    return schedule->busy_count != count;
}

/* With cores to spare, the dispatcher takes one small task a pass and hands on the rest. */
static bool should_serve_here(const struct erg_schedule *schedule, const struct erg_task *task)
{
    const struct erg_engine *engine = schedule->engine;
    return engine->serve_here && !task->order.operation && !task->shape.gang && task->shape.alone_ns < SERVE_HERE_NS &&
           !task->isolated && !schedule->isolated &&
           (engine->dispatcher_works || !schedule->served_here || schedule->busy_count == engine->workers);
}

static void serve_here(struct erg_schedule *schedule, struct erg_task *task)
{
    schedule->engine->serve_here(schedule->engine, task->order);
    schedule->served_here = true;
    schedule->now_ns = erg__now_ns();
    charge(schedule, task->source, task->taken_ns);
    complete(schedule, task);
}

static void enqueue(struct erg_schedule *schedule, struct erg_task *task, bool whole_request)
{
    const struct erg_shape *shape = &task->shape;
    task->quick = whole_request && !task->isolated && !task->source->least_spread &&
                  shape->alone_ns < QUICK_SLICES * schedule->engine->costs.slice_ns;
    if (task->quick) {
        schedule->reserved_for = task->source;
        schedule->reserved_until_ns = schedule->now_ns + RESERVE_NS;
    }
    if (shape->gang || shape->piece < task->order.frames)
        erg__queue_set_demand(&schedule->queue, task, erg__workers_of(*shape, task->order.frames));
    erg__queue_set(&schedule->queue, task, true);
}

/* For an idle engine. In a stream of small frames, the bells of the other slots will soon want the other workers. */
static struct erg_shape ideal_shape(const struct erg_schedule *schedule, struct erg_source *source,
                                    union erg_order order, bool more_follow)
{
    const struct erg_program *program = source->program;
    const bool streams = more_follow && !order.operation && program->plan.reads_ahead;
    const uint32_t share = ERG_CEIL_DIV((uint32_t)schedule->engine->workers, streams ? program->layout.slots : 1);
    if (order.frames != source->shaped.frames || order.flags != source->shaped.flags ||
        order.operation != source->shaped.operation || share != source->shaped_share)
        source->ideal = erg__choose_shape(program, order, share);
    source->shaped = order;
    source->shaped_share = share;
    return source->ideal;
}

void erg__schedule_take(struct erg_schedule *schedule, struct erg_source *source, union erg_bell bell)
{
    const uint8_t flags =
        (bell.flags & ERG_REQUEST_FLAGS) | (source->program->plan.use == ERG_FOR_MINIMA ? ERG_WITH_FORCES : 0);
    uint8_t index = 0;
    while (source->tasks[index].live)
        index++;
    struct erg_task *task = &source->tasks[index];
    const union erg_order order = { .binding = source->binding,
                                    .flags = flags,
                                    .frames = bell.frames,
                                    .operation = bell.operation,
                                    .slice_us = (uint16_t)(schedule->engine->costs.slice_ns / 1000),
                                    .slot = bell.slot,
                                    .scratch = bell.operation ? bell.slot : index };
    const bool whole_request = !source->continuing && !(bell.flags & ERG_MORE_FOLLOW);
    *task = (struct erg_task){
        .source = source,
        .order = order,
        .shape = ideal_shape(schedule, source, order, bell.flags & ERG_MORE_FOLLOW),
        .taken_ns = schedule->now_ns,
        .number = bell.number,
        .live = true,
        .isolated = bell.flags & ERG_RUN_ALONE && source->account->suspected,
    };
    source->live_tasks++;
    source->looks[bell.slot] += bell.operation == ERG_LOOK;
    source->changing |= (uint8_t)((bell.operation && bell.operation != ERG_LOOK) << bell.slot);
    if (should_serve_here(schedule, task))
        serve_here(schedule, task);
    else
        enqueue(schedule, task, whole_request);
}
