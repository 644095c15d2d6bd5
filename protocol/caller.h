/* The caller's end of a lane: streams requests through its slots. liberg has one for each handle, and the daemon's
 * control thread has one for each handle that is used over the socket. For one thread at a time. */
#ifndef ERG_CALLER_H
#define ERG_CALLER_H

#include "protocol/operation.h"

struct erg_caller;

/* The model must have passed validation; the caller keeps no pointer to it. It starts with no lane. */
int erg__caller_create(struct erg_caller **caller, const struct erg_model *model, enum erg_precision precision);
size_t erg__caller_lane_bytes(const struct erg_caller *caller);
/* Starts on a lane that was created all zeros, and sends it every frame that has no answer yet. The lane and its stream
 * socket stay their owner's. A wait spins for `spin_ns` before it sleeps. */
void erg__caller_attach(struct erg_caller *caller, void *lane, int socket, int64_t spin_ns);
void erg__caller_free(struct erg_caller *caller);

/* How many requests are in flight. */
size_t erg__caller_pending(const struct erg_caller *caller);
/* How many frames of the oldest have their answers, counting from its first. With none, of the last that ended. */
size_t erg__caller_progress(const struct erg_caller *caller);

/* erg.h describes these as erg_submit(), erg_poll() and erg_wait(). With `arm`, a poll that returns 0 leaves the
 * socket to become readable when there is more to do. A closed socket ends every request with ERG_E_DAEMON. */
int erg__caller_submit(struct erg_caller *caller, const struct erg_request *request);
int erg__caller_poll(struct erg_caller *caller, bool arm);
int erg__caller_wait(struct erg_caller *caller, int timeout_ms);

/* The caller's own values, on a lane for energies. They need no lane, and an error changes nothing. The two that set
 * them refuse while a request is in flight. */

/* All of the model's global parameters, which start at their defaults. */
const double *erg__caller_parameters(const struct erg_caller *caller);
int erg__caller_set_parameters(struct erg_caller *caller, const double *parameters);
/* The rows of ERG_NONBONDED, without their offsets, for a model that is editable. erg.h describes erg_set_atoms(). */
const double *erg__caller_atoms(const struct erg_caller *caller);
int erg__caller_set_atoms(struct erg_caller *caller, size_t count, const int32_t *atoms, const double *values);
/* Folds them into a copy of its model, as erg__model_fix_parameters() does. */
int erg__caller_fold_into(const struct erg_caller *caller, struct erg_model *copy);
/* Any thread may call it. While it is on, taking up new values fails, so a call with many of them ends soon. */
void erg__caller_interrupt(struct erg_caller *caller, bool on);
/* With no request in flight: frees what it keeps of the last states. */
void erg__caller_forget_states(struct erg_caller *caller);

/* One bell on a lane for operations. It ends as a request of one frame does. Its arrays must last until then. */
struct erg_exchange {
    uint8_t operation, slot; /* No other exchange in flight may have the slot. */
    uint8_t flags;           /* ERG_WIDE, ERG_SHEARED and ERG_MORE_FOLLOW */
    bool long_answers;       /* They are worth fetching ahead. */
    uint16_t records;
    const void *input;
    size_t stride, bytes; /* between the records of `input`, and how much of each is sent */
    double *answers;
    size_t answer_words; /* of each record: exactly as many as the operation writes */
    /* If not NULL, it writes the records straight into the lane, in place of `input`, and returns further flags. It is
     * called again for a new lane. */
    uint8_t (*write)(void *context, void *record);
    void *context;
};

void erg__caller_exchange(struct erg_caller *caller, const struct erg_exchange *exchange);
/* Where the answer of a slot's first record lies, for what is read in place. NULL while there is no lane. */
const void *erg__caller_answer_in_lane(const struct erg_caller *caller, uint8_t slot);
/* Takes back the last bell's ERG_MORE_FOLLOW. */
void erg__caller_none_follow(const struct erg_caller *caller);
/* Its `frames` are the records that a slot holds. */
const struct erg_lane_layout *erg__caller_layout(const struct erg_caller *caller);

/* Does not block, and touches no request's arrays again. Once the daemon has confirmed, polls end each request that is
 * in flight now with ERG_E_CANCELLED. Later ones may be submitted at once. */
void erg__caller_cancel(struct erg_caller *caller);
/* The same with any error, and this thread's message. */
void erg__caller_fail(struct erg_caller *caller, int error);
/* After either of those: ends the requests with no poll. */
void erg__caller_forget(struct erg_caller *caller);

/* The rest is for an owner that can get another lane. */

#define ERG_LANE_LOST 2
#define ERG_LONGEST_SLEEP_NS (1000 * ERG_NS_PER_MS)

/* As erg__caller_poll(), but with a closed socket or no lane it gives ERG_LANE_LOST, and the requests stay in flight.
 */
int erg__caller_look(struct erg_caller *caller, bool arm);
/* Looks until there is news or the deadline, but gives 0 at the latest ERG_LONGEST_SLEEP_NS after it first sleeps. */
int erg__caller_await(struct erg_caller *caller, int64_t deadline);
/* Changes when an answer comes, a request ends, or the daemon shows that it is working on a long frame. */
uint64_t erg__caller_signs_of_life(const struct erg_caller *caller);
/* Lets go of the lane, having taken its last answers and read which frames a fault has named. */
void erg__caller_detach(struct erg_caller *caller);
/* For a forked child, which has not got the lane: forgets it, and the requests. */
void erg__caller_forget_lane(struct erg_caller *caller);

#endif
