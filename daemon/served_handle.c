#include "daemon/served_handle.h"

#include "daemon/meter.h"
#include "daemon/random_id.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void write_label(struct erg_label *label, const struct erg_peer *peer, const struct erg_stored *stored)
{
    *label = (struct erg_label){ .user = peer->asker.user->uid, .process = peer->asker.process };
    snprintf(label->handle, sizeof label->handle, "%s-%" PRIu64, peer->server->epoch, ++peer->server->handles_made);
    memcpy(label->model, stored->name, sizeof label->model);
}

static void on_deadline(void *owner)
{
    struct erg_served_handle *handle = owner;
    erg__log_refusal(handle->peer->asker, ERG_FAIL(ERG_E_TIMEOUT, "a lane was not collected within \"handshake_ms\""));
    erg__served_handle_close(handle);
}

static int offer(struct erg_served_handle *handle)
{
    int error;
    if ((error = erg__alarm_set(&handle->deadline, handle->peer->server->config.handshake_ms, on_deadline, handle)) ||
        (error = erg__random_id(handle->token, sizeof handle->token)))
        return error;
    LIST_INSERT_HEAD(&handle->peer->asker.user->offers, handle, offer_link);
    return 0;
}

static void withdraw_offer(struct erg_served_handle *handle)
{
    if (handle->token[0])
        LIST_REMOVE(handle, offer_link);
    handle->token[0] = '\0';
}

static int prepare_lane(struct erg_served_handle *handle, struct erg_stored *stored)
{
    int error = erg__served_lane_create(&handle->lane, handle->peer->asker.user, stored, handle->relay);
    if (error)
        return error;
    write_label(&handle->lane->label, handle->peer, stored);
    erg__meter_start(handle->peer->server);
    return handle->relay ? erg__relay_attach(handle->relay, handle->lane) : offer(handle);
}

static void count_handle(struct erg_peer *peer, int change)
{
    peer->handle_count += change;
    peer->asker.user->handles += change;
    peer->server->users.handles += change;
}

int erg__served_handle_open(struct erg_served_handle **handle, struct erg_peer *peer, struct erg_stored *stored,
                            enum erg_precision precision, struct erg_relay *relay)
{
    struct erg_served_handle *made = malloc(sizeof *made);
    if (!made) {
        erg__relay_free(relay);
        return ERG_NO_MEMORY();
    }
    *made = (struct erg_served_handle){ .peer = peer, .precision = precision, .relay = relay };
    LIST_INSERT_HEAD(&peer->handles, made, link);
    count_handle(peer, 1);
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
        if (strcmp((*handle)->lane->label.handle, id) == 0)
            return 0;
    return ERG_FAIL(ERG_E_UNKNOWN, "unknown handle \"%.64s\": it is not open on this connection", id);
}

struct erg_served_handle *erg__served_handle_redeem(const struct erg_user *user, const char token[ERG_TOKEN_BYTES])
{
    struct erg_served_handle *handle = LIST_FIRST(&user->offers);
    while (handle && memcmp(handle->token, token, ERG_TOKEN_BYTES) != 0)
        handle = LIST_NEXT(handle, offer_link);
    if (handle)
        withdraw_offer(handle);
    return handle;
}

void erg__served_handle_close(struct erg_served_handle *handle)
{
    LIST_REMOVE(handle, link);
    count_handle(handle->peer, -1);
    withdraw_offer(handle);
    erg__alarm_stop(&handle->deadline);
    erg__watch_stop(&handle->lane_watch);
    erg__room_forget(handle->peer->server, &handle->wait);
    if (handle->relay)
        erg__relay_free(handle->relay);
    else if (handle->lane)
        erg__served_lane_close(handle->lane);
    free(handle);
}
