#include "daemon/call.h"

#include "daemon/nng_quirks.h"
#include "daemon/peer.h"

#include <stdlib.h>

struct erg_peer *erg__call_peer(const struct erg_call *call)
{
    return erg__peer_find(call->server, call->pipe);
}

int erg__call_orphaned(void)
{
    return ERG_FAIL(ERG_E_DAEMON, "this connection is no longer served: the process that made it has ended, "
                                  "or the daemon is stopping");
}

static int admit(struct erg_call *call)
{
    struct erg_peer *peer = erg__call_peer(call);
    if (!peer)
        return erg__call_orphaned();
    if (++peer->open_calls > ERG_MAX_OPEN_REQUESTS)
        return ERG_FAIL(ERG_E_LIMIT, "past the limit of %d open requests a connection", ERG_MAX_OPEN_REQUESTS);
    return erg__msg_parse(&call->msg, nng_msg_body(call->wire), nng_msg_len(call->wire));
}

struct erg_call *erg__call_begin(struct erg_server *server, nng_msg *wire)
{
    nng_pipe pipe = nng_msg_get_pipe(wire);
    struct erg_call *call = malloc(sizeof *call);
    if (!call) {
        nng_pipe_close(pipe);
        nng_msg_free(wire);
        return NULL;
    }
    *call = (struct erg_call){ .server = server, .pipe = pipe, .wire = wire };
    int error = admit(call);
    if (!error)
        return call;
    erg__call_fail(call, error);
    return NULL;
}

/* The request's header routes the reply. It goes in a new message: a reply that waits for a slow reader should not
 * hold the memory of a large request. Sending on a raw socket only queues, but fails if it is asked not to block. */
static bool send_reply(const struct erg_call *call, const char *bytes, size_t size)
{
    nng_msg *wire;
    if (nng_msg_alloc(&wire, 0))
        return false;
    if (nng_msg_header_append(wire, nng_msg_header(call->wire), nng_msg_header_len(call->wire)) ||
        nng_msg_append(wire, bytes, size) || nng_sendmsg(call->server->control, wire, 0)) {
        nng_msg_free(wire);
        return false;
    }
    return true;
}

void erg__call_reply(struct erg_call *call, struct erg_draft *reply)
{
    char *bytes = NULL;
    size_t size = 0;
    if (erg__draft_finish(reply, &bytes, &size) < 0 ||
        (erg__outlet_reserve(call->pipe) && !send_reply(call, bytes, size)))
        nng_pipe_close(call->pipe); /* Out of memory: the client would wait for ever. */
    struct erg_peer *peer = erg__call_peer(call);
    if (peer)
        peer->open_calls--;
    free(bytes);
    erg__msg_free(&call->msg);
    nng_msg_free(call->wire);
    free(call);
}

void erg__call_fail(struct erg_call *call, int error)
{
    struct erg_draft reply = erg__draft_error(error);
    erg__call_reply(call, &reply);
}
