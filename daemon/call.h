/* A call: one request on the control socket, from its arrival to its reply. Its peer may go at any time between. */
#ifndef ERG_CALL_H
#define ERG_CALL_H

#include "daemon/server.h"
#include "protocol/message.h"

struct erg_call {
    struct erg_server *server;
    nng_pipe pipe;
    nng_msg *wire;
    struct erg_msg msg;
};

/* Takes the message. Returns NULL if it has been refused: it was malformed, one too many or from no peer. */
struct erg_call *erg__call_begin(struct erg_server *server, nng_msg *wire);
/* NULL once it has gone, for which the second gives the error. */
struct erg_peer *erg__call_peer(const struct erg_call *call);
int erg__call_orphaned(void);

/* Each of these ends the call and frees it. The second sends this thread's message. */
void erg__call_reply(struct erg_call *call, struct erg_draft *reply);
void erg__call_fail(struct erg_call *call, int error);

#endif
