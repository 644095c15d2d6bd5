/* Turns bells into orders and reports into finished requests. It belongs to the dispatcher's thread. */
#ifndef ERG_SCHEDULE_H
#define ERG_SCHEDULE_H

#include "daemon/shape.h"

#include <sys/queue.h>

struct erg_source;
struct erg_gang;

/* One bell's frames. They go to a gang, or in pieces to workers that each do theirs alone. */
struct erg_task {
    TAILQ_ENTRY(erg_task) link;
    struct erg_source *source;
    union erg_order order;
    uint32_t handed_out, running; /* frames, and workers that have a piece */
    struct erg_shape shape;
    struct erg_gang *gang;
    bool live, queued, competes, started;
};

/* A lane, as the schedule sees it. Its owner sets the first four fields and zeroes the rest. */
struct erg_source {
    const struct erg_program *program;
    struct erg_lane_head *head;
    int socket;
    uint16_t binding;

    uint32_t bells_taken, live_tasks;
    uint32_t workers; /* that hold one of its orders, and may read its binding, tables and lane */
    struct erg_task tasks[ERG_SLOTS];

    /* The shape for an idle engine of the last bell, which most callers ring again and again. */
    union erg_bell shaped;
    struct erg_shape ideal;
};

/* A gang outlives its task until every member has reported, for a late one still touches the counter. */
struct erg_gang {
    SLIST_ENTRY(erg_gang) link;
    struct erg_task *task;
    uint32_t members;
    uint16_t counter;
    bool exhausted;
};

struct erg_assignment {
    struct erg_task *task; /* for a piece */
    struct erg_gang *gang;
    struct erg_source *source;
    uint8_t tag;
    bool stale;
};

struct erg_schedule {
    struct erg_engine *engine;
    TAILQ_HEAD(, erg_task) waiting;
    SLIST_HEAD(, erg_gang) free_gangs;
    uint32_t competing; /* tasks that would use more than one worker */
    int busy_count;
    uint64_t busy[ERG_MAX_WORKERS / 64];
    bool served_here;
    uint16_t stamps[ERG_MAX_WORKERS]; /* of the last parcels */
    uint64_t requests, frames;        /* Other threads read these two. */
    struct erg_assignment workers[ERG_MAX_WORKERS];
    struct erg_gang gangs[ERG_MAX_JOBS];
};

void erg__schedule_init(struct erg_schedule *schedule, struct erg_engine *engine);
/* Call it when the engine's memory has been written, before taking a bell that needs what was written. */
void erg__schedule_refresh(struct erg_schedule *schedule);

/* A pass is these three, in this order. Each returns whether it did anything. */
bool erg__schedule_reap(struct erg_schedule *schedule);
bool erg__schedule_listen(struct erg_schedule *schedule, struct erg_source *source);
bool erg__schedule_assign(struct erg_schedule *schedule);

/* Hands out no more of the source's work. It is quiet once its `workers` is 0. */
void erg__schedule_abandon(struct erg_schedule *schedule, struct erg_source *source);

static inline bool erg__schedule_has_work(const struct erg_schedule *schedule)
{
    return schedule->busy_count || !TAILQ_EMPTY(&schedule->waiting);
}

#endif
