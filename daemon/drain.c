/* Requests that came over the socket go first. A relay may have several that it has not begun to ring for, and a
 * dispatcher that drains would never take those. */
#include "daemon/drain.h"

#include "daemon/log.h"
#include "daemon/peer.h"

#define LOOK_EVERY_MS 1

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
