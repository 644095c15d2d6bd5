/* What the parts of a caller share. caller_send.c fills slots, caller_take.c empties them, caller_undo.c takes frames
 * back after a cancel or a loss, and caller.c drives all three. caller_passes.h adds all that involves parameters. */
#ifndef ERG_CALLER_STATE_H
#define ERG_CALLER_STATE_H

#include "protocol/caller.h"
#include "protocol/deadline.h"
#include "protocol/frame.h"
#include "protocol/lane.h"
#include "protocol/spin.h"

#define BAD_VALUES 1 /* in place of an error: the values of its next frame were refused */

struct pending {
    struct erg_request request; /* An error cuts its frames short. */
    size_t sent;                /* Frames before this are answered, or in a run. */
    size_t suspect, cleared;    /* A fault named frames from the first of these up to the second. */
    int error;
    bool in_passes;
    struct erg_matrix *matrix;    /* if it has states */
    size_t after_exact;           /* one more than the last frame that its probes could not serve, or 0 */
    size_t after_balanced;        /* the same for the last whose energy was too near 0 (balance.h) */
    struct erg_exchange exchange; /* if it has an operation */
};

/* The frames in one slot: neighbours in one request, all of one width, and all sheared or not. */
struct run {
    struct pending *pending;
    size_t first;
    size_t frames, energies_taken, records_taken, answered;
    size_t warmed; /* bytes of its first frame's forces that have been fetched */
    uint32_t pass, extras;
    uint8_t slot;
    bool wide, sheared, passes_follow, exact, with_terms;
};

/* Forces that have been taken, and are not yet marked pending again. That is slow, so it is left for the next wait. */
struct spent {
    char *forces;
    size_t bytes;
    uint8_t slot;
};

struct erg_caller {
    struct erg_codec codec;
    struct erg_lane_layout layout;
    bool always_wide, has_variables;
    bool needs_terms;                              /* of every frame, since one has been near balance */
    size_t term_count, all_terms, parameter_count; /* The second counts the custom forces too. */
    enum erg_term terms[ERG_TERM_COUNT];

    struct erg_lane_head *head; /* NULL while there is no lane */
    int socket;
    bool lost;
    uint32_t usable_slots;    /* none while there is no lane, or a cancel is unconfirmed */
    uint32_t cancelled_slots; /* a bit for each that the workers may still write to */
    union erg_cancel cancel;
    int64_t spin_ns, checked_ns;
    struct erg_spin spin;

    /* Rings, indexed by counts that only rise. */
    struct pending pending[ERG_MAX_PENDING];
    size_t submitted, sending, completed;
    struct run runs[ERG_SLOTS];
    uint32_t rung, collected;
    uint8_t next_slot;
    bool in_group; /* The last run's frames have further passes to be sent. */
    struct spent spent;
    size_t ended_progress;  /* of the request that ended last */
    uint32_t signs_of_life; /* rises with each answer, and each request that ends */

    /* The oldest answer, while it comes in. */
    struct erg_taken taken;
    double details[ERG_DETAILS];
    double *unasked_forces; /* for a request with a virial and no forces, once there has been one */

    struct erg_values *values;   /* on a lane for energies */
    struct erg_passes *passes;   /* once a request has needed them */
    struct erg_matrix *matrices; /* of the requests in flight, and of the last with states */

    char cause[512]; /* for the requests that erg__caller_fail() ended */
};

/* Cancels the runs in flight. Their frames are sent again once the daemon has confirmed that. */
void erg__caller_recall(struct erg_caller *caller);
/* The same if this energy of the run's next frame may be too near 0 for floats. The frame then goes again with its
 * terms or, if those cannot clear it, wide. So the outputs that were asked for change no bit. */
bool erg__caller_recalls_for_balance(struct erg_caller *caller, const struct run *run, double energy,
                                     struct erg_known_parts parts);

static inline void *in_slot(const struct erg_caller *caller, const struct run *run, size_t offset)
{
    return (char *)caller->head + (size_t)run->slot * caller->layout.slot_bytes + offset;
}

static inline size_t frame_offset(const struct erg_caller *caller, const struct run *run, size_t index)
{
    return index * caller->layout.frame_bytes << run->wide;
}

static inline int use_box(struct erg_caller *caller, const struct erg_request *request, size_t frame)
{
    return erg__codec_use_box(&caller->codec, request->boxes ? request->boxes + 9 * frame : NULL);
}

/* The box has passed. */
static inline double inverse_volume(struct erg_caller *caller, const struct run *run, size_t index)
{
    (void)use_box(caller, &run->pending->request, run->first + index);
    return erg__codec_inverse_volume(&caller->codec);
}

/* The quick part of erg__caller_recalls_for_balance(), which nearly every frame fails. */
static inline bool may_balance(const struct erg_caller *caller, const struct run *run, double energy)
{
    return !run->wide && erg__may_balance(&caller->codec.balance, energy, 0);
}

/* For the next frame, once its details have been taken. */
static inline struct erg_known_parts known_parts(const struct erg_caller *caller, const struct run *run)
{
    return erg__known_parts(run->with_terms ? caller->details : NULL);
}

static inline bool needs_forces(const struct erg_request *request)
{
    return request->forces || request->virials;
}

/* Only a frame's first pass gives the terms, forces and virial. */
static inline const struct erg_request *outputs_of(const struct run *run)
{
    static const struct erg_request ENERGIES_ONLY;
    return run->pass ? &ENERGIES_ONLY : &run->pending->request;
}

/* The first frame of the run's request that lacks its answer, if the run is the oldest. */
static inline size_t first_unanswered(const struct run *run)
{
    return run->first + (run->passes_follow ? 0 : run->answered);
}

static inline bool is_suspect(const struct run *run)
{
    return run->first < run->pending->cleared && run->first + run->frames > run->pending->suspect;
}

/* Rings for as many frames as there is room for. */
void erg__caller_feed(struct erg_caller *caller);

/* A frame that goes again wastes the work behind it. So it has a run to itself, and the runs after it grow slowly. */
static inline size_t most_beside(const struct pending *pending, size_t after_frame, size_t most)
{
    const size_t next = pending->sent + 1;
    return !after_frame ? most : ERG_MIN(most, next < after_frame ? after_frame - next : next - after_frame + 1);
}

/* Writes frames into the run's slot until it has `most` narrow ones' worth, or a frame cannot join it. */
void erg__caller_fill(struct erg_caller *caller, struct run *run, size_t most);

/* Takes the answers that have come, in order. True if there were any. */
bool erg__caller_collect(struct erg_caller *caller);
/* Takes what has come of the next frame's terms, forces and virial. True, once, when they are whole. */
bool erg__caller_take_details(struct erg_caller *caller, const struct run *run);
void erg__caller_answer_not_ok(const struct erg_caller *caller, const struct erg_request *request, size_t frame,
                               int status);
/* Marks up to `most` bytes of spent forces pending again. */
void erg__caller_reset_spent(struct erg_caller *caller, size_t most);
/* Does a little of what can be done ahead of the next answer. */
void erg__caller_use_wait(struct erg_caller *caller);

void erg__caller_fill_exchange(struct erg_caller *caller, struct run *run);
/* True once its answers are whole, and the slot is ready again. */
bool erg__caller_take_exchange(struct erg_caller *caller, struct run *run);

/* Checks a request that is about to be submitted, and makes it one of passes. */
int erg__caller_plan_passes(struct erg_caller *caller, struct pending *pending);
void erg__caller_free_passes(struct erg_caller *caller);
int erg__caller_use_values(struct erg_caller *caller, const struct erg_request *request, size_t frame);
void erg__caller_fill_pass(struct erg_caller *caller, struct run *run);
/* True if it has taken the answer of the run's next frame. It may recall the runs. */
bool erg__caller_take_pass(struct erg_caller *caller, struct run *run);

/* True once the daemon has confirmed the cancel. Its slots are then usable again. */
bool erg__caller_settle_cancel(struct erg_caller *caller);

#endif
