/* The caller's end of a lane: streams requests through its slots. liberg has one for each handle, and the daemon's
 * control thread has one for each handle that is used over the socket. For one thread at a time. */
#ifndef ERG_CALLER_H
#define ERG_CALLER_H

#include "protocol/model.h"

struct erg_caller;

/* The model must have passed validation; the caller keeps no pointer to it. */
int erg__caller_create(struct erg_caller **caller, const struct erg_model *model, enum erg_precision precision);
size_t erg__caller_lane_bytes(const struct erg_caller *caller);
/* Starts on a lane that was created all zeros, and forgets any requests in flight. The lane and its stream socket stay
 * their owner's. A wait spins for `spin_ns` before it sleeps. */
void erg__caller_attach(struct erg_caller *caller, void *lane, int socket, int64_t spin_ns);
void erg__caller_free(struct erg_caller *caller);

/* How many requests are in flight. */
size_t erg__caller_pending(const struct erg_caller *caller);

/* erg.h describes these as erg_submit(), erg_poll() and erg_wait(). With `arm`, a poll that returns 0 leaves the
 * socket to become readable when there is more to do. A closed socket gives ERG_E_DAEMON. */
int erg__caller_submit(struct erg_caller *caller, const struct erg_request *request);
int erg__caller_poll(struct erg_caller *caller, bool arm);
int erg__caller_wait(struct erg_caller *caller, int timeout_ms);

#endif
