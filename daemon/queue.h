/* Which task gets the next idle worker, and how many it may plan on. It belongs to the dispatcher's thread. */
#ifndef ERG_QUEUE_H
#define ERG_QUEUE_H

#include "daemon/work.h"

struct erg_queue {
    int64_t credit_ns;
    uint32_t demanding_users, demanded_workers;
    TAILQ_HEAD(, erg_task) quick; /* These wait in both places. */
    struct erg_turns users;
};

/* The queue must be all zeros. */
void erg__queue_init(struct erg_queue *queue, const struct erg_engine *engine);
void erg__queue_set(struct erg_queue *queue, struct erg_task *task, bool waiting);
/* The oldest waiting task of the lane that has used least, of the user who has used least. NULL if none waits. */
struct erg_task *erg__queue_next(struct erg_queue *queue);

/* `workers` is 0 once the task has no use for more. */
void erg__queue_set_demand(struct erg_queue *queue, struct erg_task *task, uint32_t workers);
/* How many of `workers` a task that has a demand should be cut for. */
uint32_t erg__queue_share(const struct erg_queue *queue, const struct erg_task *task, uint32_t workers);

/* Workers' time, which sets a lane and its user back. */
static inline void erg__queue_charge(struct erg_queue *queue, struct erg_source *source, int64_t ns)
{
    erg__turns_charge(&source->account->sources, &source->turn, ns);
    erg__turns_charge(&queue->users, &source->account->turn, ns);
}

static inline bool erg__queue_is_empty(const struct erg_queue *queue)
{
    return !queue->users.count;
}

#endif
