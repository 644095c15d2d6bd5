#include "daemon/call.h"

#include "daemon/heap.h"
#include "daemon/outlet.h"
#include "daemon/peer.h"

#include <stdlib.h>
#include <string.h>

#define PARSED_BYTES 40 /* that cJSON can take for each byte of text */
#define HEAD_ROOM 512   /* before placed arrays: enough to name nine */

struct erg_peer *erg__call_peer(const struct erg_call *call)
{
    return erg__peer_find(call->server, call->pipe);
}

int erg__call_orphaned(void)
{
    return ERG_FAIL(ERG_E_DAEMON, "this connection is no longer served: the process that made it has ended, "
                                  "or the daemon is stopping");
}

static void add_charge(struct erg_call *call, size_t bytes)
{
    call->charged += bytes;
    call->asker.user->message_bytes += bytes;
}

static int refuse_bytes(const struct erg_call *call, size_t bytes)
{
    return erg__refuse(call->asker, ERG_LIMIT_USER_MESSAGE_BYTES,
                       "this user's requests and unread replies would take %zu bytes",
                       call->asker.user->message_bytes + bytes);
}

int erg__call_charge(struct erg_call *call, size_t bytes)
{
    if (call->asker.user->message_bytes + bytes > erg__limit(call->server, ERG_LIMIT_USER_MESSAGE_BYTES))
        return refuse_bytes(call, bytes);
    add_charge(call, bytes);
    return 0;
}

int erg__call_make_room(struct erg_call *call, void *place, size_t bytes)
{
    int error = erg__call_charge(call, bytes);
    if (error)
        return error;
    if (nng_msg_alloc(&call->answer, HEAD_ROOM + bytes))
        return ERG_NO_MEMORY();
    memcpy(place, &(char *){ (char *)nng_msg_body(call->answer) + HEAD_ROOM }, sizeof(char *));
    return 0;
}

static int admit(struct erg_call *call)
{
    struct erg_peer *peer = erg__call_peer(call);
    if (!peer)
        return erg__call_orphaned();
    size_t size = nng_msg_len(call->wire);
    call->asker = peer->asker;
    add_charge(call, size);
    erg__outlet_deliver(call->pipe, size);
    if (++peer->open_calls > erg__limit(call->server, ERG_LIMIT_OPEN_REQUESTS))
        return erg__refuse(call->asker, ERG_LIMIT_OPEN_REQUESTS, "this connection has that many open requests");
    size_t refused = erg__intake_refused_bytes(nng_msg_body(call->wire), size);
    if (refused > erg__limit(call->server, ERG_LIMIT_MESSAGE_BYTES))
        return erg__refuse(call->asker, ERG_LIMIT_MESSAGE_BYTES, "the message has %zu bytes", refused);
    return refused ? refuse_bytes(call, refused) : erg__peer_admit(peer);
}

int erg__call_parse(struct erg_call *call)
{
    if (!erg__call_peer(call))
        return erg__call_orphaned();
    const char *body = nng_msg_body(call->wire);
    size_t size = nng_msg_len(call->wire), longest = erg__limit(call->server, ERG_LIMIT_HEAD_BYTES);
    size_t head_bytes = size ? strnlen(body, ERG_MIN(size, longest + 1)) : 0;
    if (head_bytes > longest)
        return erg__refuse(call->asker, ERG_LIMIT_HEAD_BYTES, "the JSON head is longer; send large arrays as binary");
    add_charge(call, head_bytes * PARSED_BYTES);
    return erg__msg_parse(&call->msg, body, size);
}

struct erg_call *erg__call_begin(struct erg_server *server, nng_msg *wire)
{
    nng_pipe pipe = nng_msg_get_pipe(wire);
    struct erg_call *call = malloc(sizeof *call);
    if (!call) {
        erg__outlet_hang_up(pipe);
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

/* Takes the call's answer, or makes a message: a reply that waits for a slow reader should not hold the memory of a
 * large request. */
static nng_msg *make_message(struct erg_call *call, bool placed, size_t head_bytes, const char *data, size_t bytes)
{
    nng_msg *wire = call->answer;
    if (placed) {
        if (head_bytes >= HEAD_ROOM || nng_msg_trim(wire, HEAD_ROOM - head_bytes - 1))
            return NULL;
        call->answer = NULL;
        return wire;
    }
    if (nng_msg_alloc(&wire, head_bytes + (bytes ? 1 + bytes : 0)))
        return NULL;
    if (bytes)
        memcpy((char *)nng_msg_body(wire) + head_bytes + 1, data, bytes);
    return wire;
}

/* The arrays are taken out of the draft, which would copy them once more. */
static nng_msg *pack_reply(struct erg_call *call, struct erg_draft *reply)
{
    const struct erg_draft whole = *reply;
    reply->data = NULL;
    reply->data_bytes = 0;
    nng_msg *wire = NULL;
    char *head;
    size_t size;
    if (erg__draft_finish(reply, &head, &size) == 0) {
        if ((wire = make_message(call, whole.placed, size, whole.data, whole.data_bytes)))
            memcpy(nng_msg_body(wire), head, size);
        free(head);
    }
    free(whole.data);
    return wire;
}

/* The request's header routes the reply. Sending on a raw socket only queues, but fails if it is asked not to block. */
static bool send_reply(const struct erg_call *call, nng_msg *wire)
{
    int cause = nng_msg_header_append(wire, nng_msg_header(call->wire), nng_msg_header_len(call->wire));
    if (cause || !erg__outlet_send(call->pipe, wire) || (cause = nng_sendmsg(call->server->control, wire, 0)))
        nng_msg_free(wire);
    return !cause;
}

void erg__call_reply(struct erg_call *call, struct erg_draft *reply)
{
    nng_msg *wire = pack_reply(call, reply);
    if (!wire || !send_reply(call, wire))
        nng_pipe_close(call->pipe); /* Out of memory: the client would wait for ever. */
    struct erg_peer *peer = erg__call_peer(call);
    if (peer)
        peer->open_calls--;
    if (call->charged)
        call->asker.user->message_bytes -= call->charged;
    erg__msg_free(&call->msg);
    if (call->answer)
        nng_msg_free(call->answer);
    nng_msg_free(call->wire);
    free(call);
    erg__heap_trim_when_quiet();
}

void erg__call_fail(struct erg_call *call, int error)
{
    struct erg_draft reply = erg__draft_error(error);
    erg__call_reply(call, &reply);
}
