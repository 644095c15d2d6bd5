#include "daemon/queue.h"

#define CREDIT_SLICES 8 /* of the whole engine */

void erg__queue_init(struct erg_queue *queue, const struct erg_engine *engine)
{
    queue->credit_ns = (int64_t)(CREDIT_SLICES * engine->costs.slice_ns * engine->workers);
    TAILQ_INIT(&queue->quick);
}

static void add(struct erg_queue *queue, struct erg_task *task)
{
    struct erg_source *source = task->source;
    struct erg_account *account = source->account;
    if (!account->sources.count)
        erg__turns_join(&queue->users, &account->turn, queue->credit_ns);
    if (!source->turn.place)
        erg__turns_join(&account->sources, &source->turn, queue->credit_ns);
    if (task->quick)
        TAILQ_INSERT_TAIL(&queue->quick, task, quick_link);
}

static void take_out(struct erg_queue *queue, struct erg_task *task)
{
    struct erg_source *source = task->source;
    struct erg_account *account = source->account;
    if (!source->queued)
        erg__turns_leave(&account->sources, &source->turn);
    if (!account->sources.count)
        erg__turns_leave(&queue->users, &account->turn);
    if (task->quick)
        TAILQ_REMOVE(&queue->quick, task, quick_link);
}

void erg__queue_set(struct erg_queue *queue, struct erg_task *task, bool waiting)
{
    struct erg_source *source = task->source;
    const uint8_t bit = (uint8_t)(1U << (task - source->tasks));
    if (waiting == !!(source->queued & bit))
        return;
    source->queued ^= bit;
    if (waiting)
        add(queue, task);
    else
        take_out(queue, task);
}

struct erg_task *erg__queue_next(struct erg_queue *queue)
{
    if (erg__queue_is_empty(queue))
        return NULL;
    struct erg_account *account = ERG_CONTAINER(erg__turns_next(&queue->users), struct erg_account, turn);
    struct erg_source *source = ERG_CONTAINER(erg__turns_next(&account->sources), struct erg_source, turn);
    struct erg_task *oldest = &source->tasks[__builtin_ctz(source->queued)];
    for (unsigned left = source->queued; (left &= left - 1);) {
        struct erg_task *task = &source->tasks[__builtin_ctz(left)];
        if ((int32_t)(task->number - oldest->number) < 0)
            oldest = task;
    }
    return oldest;
}

void erg__queue_set_demand(struct erg_queue *queue, struct erg_task *task, uint32_t workers)
{
    if (workers == task->demand)
        return;
    struct erg_demand *demand = &task->source->account->demand;
    queue->demanding_users -= demand->tasks > 0;
    demand->tasks += (workers > 0) - (task->demand > 0);
    queue->demanding_users += demand->tasks > 0;
    demand->workers += workers - task->demand;
    queue->demanded_workers += workers - task->demand;
    task->demand = workers;
}

/* An equal part of `workers` for each of `claimants`, or all that the others leave if that is more. */
static double part_of(double workers, uint32_t claimants, uint32_t others_demand)
{
    return ERG_MAX(workers / claimants, workers - others_demand);
}

/* Going first does not help a user whose tasks are cut too narrow to use the turn. So one who lags gets up to double.
 */
uint32_t erg__queue_share(const struct erg_queue *queue, const struct erg_task *task, uint32_t workers)
{
    const struct erg_account *account = task->source->account;
    const struct erg_demand *demand = &account->demand;
    double lag = (double)(queue->users.leader_ns - account->turn.used_ns) / (double)queue->credit_ns;
    double users = part_of(workers, queue->demanding_users, queue->demanded_workers - demand->workers);
    users = ERG_MIN(users * (1 + ERG_MAX(0, ERG_MIN(lag, 1))), workers);
    return (uint32_t)ERG_MAX(1, part_of(users, demand->tasks, demand->workers - task->demand) + 0.5);
}
