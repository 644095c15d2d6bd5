#include "daemon/room.h"

#include "daemon/claim.h"

void erg__room_await(struct erg_server *server, struct erg_wait *wait)
{
    wait->waiting = true;
    TAILQ_INSERT_TAIL(&server->users.waits, wait, link);
}

void erg__room_forget(struct erg_server *server, struct erg_wait *wait)
{
    if (wait->waiting)
        TAILQ_REMOVE(&server->users.waits, wait, link);
    wait->waiting = false;
}

bool erg__room_make(struct erg_server *server, struct erg_wait *wait)
{
    if (wait->last_try)
        return false;
    if (!wait->short_of_memory)
        wait->lanes_awaited = server->users.lanes_closed;
    wait->short_of_memory = true;
    wait->last_try = server->users.lanes_gone >= wait->lanes_awaited;
    for (struct erg_claim *claim = LIST_FIRST(&server->store.kept); claim; claim = LIST_NEXT(claim, kept_link))
        erg__claim_yield_program(claim);
    erg__store_evict_unused(&server->store);
    erg__room_await(server, wait);
    if (wait->last_try)
        erg__room_changed(server);
    return true;
}

/* Those that must wait again line up behind the marker. */
static void retry_all(uv_idle_t *waker)
{
    struct erg_server *server = waker->data;
    uv_idle_stop(waker);
    struct erg_wait marker = { 0 };
    erg__room_await(server, &marker);
    for (struct erg_wait *wait; (wait = TAILQ_FIRST(&server->users.waits)) != &marker;) {
        erg__room_forget(server, wait);
        wait->retry(wait);
    }
    erg__room_forget(server, &marker);
}

void erg__room_changed(struct erg_server *server)
{
    if (!TAILQ_EMPTY(&server->users.waits))
        uv_idle_start(&server->users.waker, retry_all);
}
