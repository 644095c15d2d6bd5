/* An outlet: what nng holds for one pipe, in both directions. It counts against the pipe's user, and tells
 * nng_quirks.c when the pipe can safely end. Any thread may call these. */
#ifndef ERG_OUTLET_H
#define ERG_OUTLET_H

#include "daemon/intake.h"

#include <nng/nng.h>

struct erg_outlet {
    int pipe, socket;
    struct erg_intake intake;
    int replies;
    size_t reply_bytes; /* of them all, with their framing */
    size_t sent;        /* bytes of the oldest */
    bool ended;
};

/* For nng's pipe events. False if out of memory. */
bool erg__outlet_open(nng_pipe pipe, int socket, struct erg_user *user);
void erg__outlet_close(nng_pipe pipe);

/* A message of so many bytes has left nng, and no longer counts here. */
void erg__outlet_deliver(nng_pipe pipe, size_t bytes);
/* Writes what the socket takes of a reply, unless nng holds an earlier one. Returns whether nng must now be given it.
 * It is dropped if the client has gone, or has left too many unread. */
bool erg__outlet_send(nng_pipe pipe, nng_msg *reply);
bool erg__outlet_holds_replies(nng_pipe pipe);
bool erg__outlet_was_greeted(nng_pipe pipe);
/* nng then ends the pipe as if the client had left. */
void erg__outlet_hang_up(nng_pipe pipe);

/* For nng_quirks.c. The first gives NULL for a socket that is no pipe's; unlock even then. */
struct erg_outlet *erg__outlet_lock(int socket);
void erg__outlet_unlock(void);
/* With the lock held: the oldest reply has gone. */
void erg__outlet_count_sent(struct erg_outlet *outlet, size_t bytes);

#endif
