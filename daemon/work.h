/* The work that the dispatcher's thread keeps track of: users have lanes, and each bell of a lane is a task. */
#ifndef ERG_WORK_H
#define ERG_WORK_H

#include "daemon/shape.h"
#include "daemon/tally.h"
#include "daemon/turns.h"

#include <sys/queue.h>

/* Tasks that would use several workers, and how many that comes to. */
struct erg_demand {
    uint32_t tasks, workers;
};

/* A user. Its owner sets the first field and zeroes the rest. */
struct erg_account {
    bool suspected; /* named by the last fault, and so allowed to have a task run alone */

    struct erg_turn turn;
    struct erg_demand demand;
    struct erg_tally tally;
    struct erg_turns sources;
};

/* One bell's frames. They go to a gang, or in pieces to workers that each do theirs alone. */
struct erg_task {
    TAILQ_ENTRY(erg_task) quick_link;
    struct erg_source *source;
    struct erg_gang *gang;
    union erg_order order;
    struct erg_shape shape;
    int64_t taken_ns;
    uint32_t number;              /* its bell's */
    uint32_t handed_out, running; /* frames, and workers that have a piece */
    uint32_t demand;              /* the workers that it counts for in its account's, or 0 */
    bool live, started;
    bool quick;    /* short enough for a reserved worker */
    bool isolated; /* Nothing else may run beside it. */
};

/* A lane. Its owner sets the first five fields and zeroes the rest. */
struct erg_source {
    const struct erg_program *program;
    struct erg_lane_head *head;
    struct erg_account *account;
    int socket;
    uint16_t binding;

    /* For bells.c. */
    TAILQ_ENTRY(erg_source) link;
    uint64_t cancel_seen;
    int64_t heard_ns;
    uint32_t bells_taken;
    bool warm, cancelling, continuing, broken;

    uint8_t queued; /* a bit for each task that wants more workers */
    uint32_t live_tasks;
    uint8_t looks[ERG_SLOTS]; /* of those, by slot */
    uint8_t changing;         /* a bit for each slot whose area a live task may change */
    uint32_t workers;         /* that hold one of its orders, and may read its binding, tables and lane */
    uint32_t least_spread;    /* raised when an item overruns, and lowered again with each task done */
    uint32_t pulse;
    uint64_t changes; /* orders that may have changed its areas */
    struct erg_turn turn;

    /* The shape for an idle engine of the last bell, which most callers ring again and again. */
    union erg_order shaped;
    uint32_t shaped_share;
    struct erg_shape ideal;

    struct erg_task tasks[ERG_SLOTS];
    struct erg_tally tally;
};

/* A gang outlives its task until every member has reported, for a late one still touches the counter. */
struct erg_gang {
    SLIST_ENTRY(erg_gang) link;
    struct erg_task *task;
    uint32_t members;
    uint16_t counter;
    bool exhausted, overran;
};

#endif
