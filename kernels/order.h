/* What passes between the dispatcher and a worker: an order down, a report up. Both lie in host memory that is
 * private to the daemon, and each word has one writer. */
#ifndef ERG_ORDER_H
#define ERG_ORDER_H

#include "kernels/plan/plan.h"

#define ERG_MAX_BINDINGS 4096
#define ERG_MAX_JOBS (ERG_MAX_BINDINGS * ERG_SLOTS)
#define ERG_FINEST_SPREAD UINT16_MAX
#define ERG_MOST_ROUNDS 256  /* of a record, for one bell */
#define ERG_OVERDUE_SLICES 8 /* An item that has run for so long is given up, unless it is cut as finely as can be. */

enum erg_order_flag {
    ERG_REFRESH = 32, /* another has rewritten the engine's memory since this worker's last order */
    ERG_EXIT = 64,
    ERG_PARCEL = 128, /* the frame is in the worker's parcel, under the stamp in `counter` */
};

/* Each word ends in the same tag, which differs from the last order's: a worker that sees both has the whole order. */
union erg_order {
    struct {
        uint16_t binding;
        uint16_t counter; /* of the job; its twin, counter ^ 1, is cleared for the next job */
        uint16_t spread;  /* the items that a phase is cut into; 0 for a job that this worker does alone */
        uint8_t flags;    /* enum erg_request_flag and enum erg_order_flag */
        uint8_t tag;
        uint16_t first_frame, frames; /* or records. A gang has only one record, and its rounds are its frames. */
        uint16_t operation : 2;       /* enum erg_operation */
        uint16_t slice_us : 14;       /* after which it claims no more items */
        uint8_t slot : 4, scratch : 4;
        uint8_t second_tag;
    };
    uint64_t words[2];
};

enum erg_outcome {
    ERG_FINISHED,  /* the job is done, and this worker's item was the last to end */
    ERG_EXHAUSTED, /* every item has been claimed */
    ERG_YIELDED,   /* the slice is over */
    ERG_OVERRAN,   /* an item was given up, so the job must start again with smaller ones */
};

#define ERG_REPORT(tag, outcome) ((uint32_t)(outcome) << 8 | (tag))
#define ERG_REPORT_TAG(report) ((uint8_t)(report))
#define ERG_REPORT_OUTCOME(report) ((enum erg_outcome)((report) >> 8))

/* The item that a gang's member last began, or has long been waiting to begin, under the order with this tag. */
union erg_trace {
    struct {
        uint32_t item;
        uint16_t frame;
        uint8_t phase : 7, waiting : 1;
        uint8_t tag;
    };
    uint64_t word;
};

/* The mailboxes are also the flight recorder: a worker is busy while its report's tag is not its order's. */
struct erg_mailbox {
    alignas(ERG_CACHE_LINE) union erg_order order;
    uint32_t recalled; /* Set, it ends a CPU worker's slice early. A device's slices are short enough. */
    alignas(ERG_CACHE_LINE) uint32_t report;
    alignas(ERG_CACHE_LINE) uint64_t trace; /* union erg_trace */
    uint32_t life;                          /* changes during an item that is overdue and cannot be given up */
};

/* A copy of a small frame, which its worker reads along with the mailbox. That saves the second trip over the bus that
 * the lane would take. Each piece is written at once, and carries a stamp that no stale piece has. */
#define ERG_PARCEL_PIECES 192
#define ERG_PIECE_WORDS 3

struct erg_parcel {
    alignas(2 * ERG_CACHE_LINE) uint32_t pieces[ERG_PARCEL_PIECES][ERG_PIECE_WORDS + 1];
};

#ifndef __CUDACC__
/* Release: the worker sees all that the dispatcher has seen. */
static inline void erg__post(struct erg_mailbox *mailbox, union erg_order order, uint8_t tag)
{
    order.tag = order.second_tag = tag;
    __atomic_store_n(&mailbox->order.words[1], order.words[1], __ATOMIC_RELEASE);
    __atomic_store_n(&mailbox->order.words[0], order.words[0], __ATOMIC_RELEASE);
}
#endif

/* A gang's tickets, in the engine's memory. There are two for each job, and all start at zero. */
struct erg_counter {
    alignas(2 * ERG_CACHE_LINE) uint64_t word;
};

#define erg__areas_a_slot(plan, layout) ((plan)->use && !erg__records_share_an_area((plan)->use) ? (layout)->frames : 1)

/* A lane tied to a program: all that a worker needs besides an order. Addresses are the engine's. */
struct erg_binding {
    const char *tables;
    char *lane;
    char *scratch;       /* areas of plan.scratch_bytes */
    uint64_t *sequences; /* for operations: the record that each area is at */
    char *privates;      /* any workers' private sums */
    struct erg_lane_layout layout;
    struct erg_plan plan;
};

#endif
