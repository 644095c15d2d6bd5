/* Turns bells into orders and reports into finished requests. It belongs to the dispatcher's thread. */
#ifndef ERG_SCHEDULE_H
#define ERG_SCHEDULE_H

#include "daemon/queue.h"

struct erg_assignment {
    struct erg_task *task; /* for a piece */
    struct erg_gang *gang;
    struct erg_source *source;
    int64_t began_ns;
    uint64_t changes; /* of the source, that this worker's caches know of */
    uint8_t tag;
    bool stale, recalled;
};

struct erg_schedule {
    struct erg_engine *engine;
    int64_t now_ns; /* as of this pass, or of the last work that the dispatcher did itself */
    int busy_count;
    uint64_t busy[ERG_MAX_WORKERS / 64];
    bool served_here;

    /* While some lane has quick tasks, the first few workers take no others. */
    const struct erg_source *reserved_for;
    int64_t reserved_until_ns;

    /* The task that has the engine to itself for a slice, or waits for it to empty. */
    struct erg_task *isolated;
    int64_t isolated_since_ns;
    bool isolated_runs;

    SLIST_HEAD(, erg_gang) free_gangs;
    uint32_t gangs_made;
    uint16_t stamps[ERG_MAX_WORKERS]; /* of the last parcels */
    struct erg_assignment workers[ERG_MAX_WORKERS];
    struct erg_queue queue;
    struct erg_gang gangs[ERG_MAX_JOBS];
};

/* The schedule must be all zeros. Most of it is never touched. */
void erg__schedule_init(struct erg_schedule *schedule, struct erg_engine *engine);
/* Call it when the engine's memory has been written, before taking a bell that needs what was written. */
void erg__schedule_refresh(struct erg_schedule *schedule);

/* A pass reaps, takes any bells and assigns, in this order. Those that return a bool say whether they did anything. */
bool erg__schedule_reap(struct erg_schedule *schedule);
/* The bell must be sound, and the source must have fewer live tasks than slots. */
void erg__schedule_take(struct erg_schedule *schedule, struct erg_source *source, union erg_bell bell);
bool erg__schedule_assign(struct erg_schedule *schedule);

/* Hands out no more of the source's work. It is quiet once its `workers` is 0, and takes no bell until then. */
void erg__schedule_abandon(struct erg_schedule *schedule, struct erg_source *source);

/* Between schedule.c and assign.c. */
void erg__schedule_reported(struct erg_schedule *schedule, int worker, enum erg_outcome outcome);
void erg__schedule_recall(struct erg_schedule *schedule, int worker, bool recalled);
void erg__schedule_end_isolation(struct erg_schedule *schedule);

static inline bool erg__schedule_has_work(const struct erg_schedule *schedule)
{
    return schedule->busy_count || !erg__queue_is_empty(&schedule->queue);
}

#endif
