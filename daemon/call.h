/* A call: one request on the control socket, from its arrival to its reply. Its peer may go at any time between. */
#ifndef ERG_CALL_H
#define ERG_CALL_H

#include "daemon/limit.h"
#include "daemon/server.h"
#include "protocol/message.h"

struct erg_call {
    STAILQ_ENTRY(erg_call) link;
    struct erg_server *server;
    nng_pipe pipe;
    struct erg_asker asker;
    size_t charged;         /* to its user's message bytes */
    nng_msg *wire, *answer; /* the second, if there is one, from erg__call_make_room() */
    struct erg_msg msg;
};

/* Takes the message. Returns NULL if it has been refused: it was past a limit, or from no peer. */
struct erg_call *erg__call_begin(struct erg_server *server, nng_msg *wire);
/* Fills in `msg`, if the peer is still there. It can take tens of milliseconds. */
int erg__call_parse(struct erg_call *call);
/* Charges the user for memory that the call is about to take, until it ends. Even 0 is refused past the limit. */
int erg__call_charge(struct erg_call *call, size_t bytes);
/* Zeroed and charged room for the reply's binary arrays, in the message that will carry them, so that they are never
 * copied. A draft uses it by naming it as `placed`. `place` points to a pointer. */
int erg__call_make_room(struct erg_call *call, void *place, size_t bytes);
/* NULL once it has gone, for which the second gives the error. */
struct erg_peer *erg__call_peer(const struct erg_call *call);
int erg__call_orphaned(void);

/* Each of these ends the call and frees it. The second sends this thread's message. */
void erg__call_reply(struct erg_call *call, struct erg_draft *reply);
void erg__call_fail(struct erg_call *call, int error);

#endif
