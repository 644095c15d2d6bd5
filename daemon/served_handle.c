#include "daemon/served_handle.h"

#include "daemon/random_id.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int prepare_lane(struct erg_served_handle *handle, struct erg_stored *stored)
{
    if (handle->peer->handle_count > ERG_MAX_HANDLES)
        return ERG_FAIL(ERG_E_LIMIT, "past the limit of %d handles a connection; release one", ERG_MAX_HANDLES);
    int error = erg__served_lane_create(&handle->lane, handle->peer->server, stored);
    if (error)
        return error;
    return handle->relay ? erg__relay_attach(handle->relay, handle->lane)
                         : erg__random_id(handle->token, sizeof handle->token);
}

int erg__served_handle_open(struct erg_served_handle **handle, struct erg_peer *peer, struct erg_stored *stored,
                            struct erg_relay *relay)
{
    struct erg_served_handle *made = malloc(sizeof *made);
    if (!made) {
        erg__relay_free(relay);
        return ERG_NO_MEMORY();
    }
    *made = (struct erg_served_handle){ .peer = peer, .relay = relay };
    snprintf(made->id, sizeof made->id, "%s-%" PRIu64, peer->server->epoch, ++peer->server->handles_made);
    LIST_INSERT_HEAD(&peer->handles, made, link);
    peer->handle_count++;
    int error = prepare_lane(made, stored);
    if (error)
        erg__served_handle_close(made);
    else
        *handle = made;
    return error;
}

int erg__served_handle_find(struct erg_served_handle **handle, const struct erg_call *call)
{
    const char *id = "";
    int error = erg__json_require(call->msg.head, "handle");
    if (error || (error = erg__json_text(call->msg.head, "handle", &id)))
        return error;
    for (*handle = LIST_FIRST(&erg__call_peer(call)->handles); *handle; *handle = LIST_NEXT(*handle, link))
        if (strcmp((*handle)->id, id) == 0)
            return 0;
    return ERG_FAIL(ERG_E_UNKNOWN, "unknown handle \"%.64s\": it is not open on this connection", id);
}

void erg__served_handle_close(struct erg_served_handle *handle)
{
    LIST_REMOVE(handle, link);
    handle->peer->handle_count--;
    erg__watch_stop(&handle->lane_watch);
    erg__relay_free(handle->relay);
    if (handle->lane)
        erg__served_lane_close(handle->lane);
    free(handle);
}
