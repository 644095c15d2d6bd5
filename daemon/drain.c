/* Requests that came over the socket go first. A relay may have several that it has not begun to ring for, and a
 * dispatcher that drains would never take those. */
#include "daemon/drain.h"

#include "daemon/log.h"
#include "daemon/served_handle.h"

#define LOOK_EVERY_MS 1
#define MOST_GRACE_MS 2000

/* Shortly before the deadline, so that a client has the state reached and can go on with the next daemon. */
static void stop_runs(struct erg_server *server)
{
    for (struct erg_peer *peer = LIST_FIRST(&server->peers); peer; peer = LIST_NEXT(peer, link))
        for (struct erg_served_handle *handle = LIST_FIRST(&peer->handles); handle; handle = LIST_NEXT(handle, link))
            if (handle->relay)
                erg__relay_stop_runs(handle->relay);
}

static bool is_done(struct erg_drain *drain)
{
    struct erg_server *server = drain->server;
    if (!drain->dispatcher_told && !erg__peers_await_replies(server)) {
        erg__dispatcher_drain(server->dispatcher);
        drain->dispatcher_told = true;
    }
    return erg__dispatcher_state(server->dispatcher).drained;
}

static void look(uv_timer_t *timer)
{
    struct erg_drain *drain = timer->data;
    if (uv_now(timer->loop) + ERG_MIN(drain->server->config.drain_s * INT64_C(500), MOST_GRACE_MS) >=
        drain->deadline_ms)
        stop_runs(drain->server);
    bool done = is_done(drain);
    if (!done && uv_now(timer->loop) < drain->deadline_ms)
        return;
    if (!done)
        erg__log(LOG_WARNING, "abandoning any requests in flight: drain_s (%d) has run out",
                 drain->server->config.drain_s);
    uv_timer_stop(timer);
    erg__server_stop(drain->server);
}

void erg__drain_begin(struct erg_drain *drain, struct erg_server *server)
{
    server->draining = true;
    *drain = (struct erg_drain){
        .server = server,
        .deadline_ms = uv_now(uv_default_loop()) + (uint64_t)server->config.drain_s * 1000,
    };
    erg__server_timer_init(&drain->timer, drain);
    uv_timer_start(&drain->timer, look, 0, LOOK_EVERY_MS);
}
