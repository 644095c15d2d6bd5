/* A handle whose requests are waiting: noticing that its daemon is gone or silent, and getting another lane. */
#include "client/lib/handle.h"

void erg__handle_attach(struct erg_handle *handle)
{
    const struct erg_grant *grant = &handle->lease.grant;
    erg__caller_attach(handle->caller, grant->lane, grant->stream.socket, grant->spin_ns);
    handle->attached = true;
}

static void detach(struct erg_handle *handle)
{
    erg__caller_detach(handle->caller);
    handle->attached = false;
    erg__beacon_clear(&handle->beacon);
    erg__lease_end(&handle->lease);
    erg__connection_close(&handle->connection);
}

static struct erg_vigil await_return(const struct erg_handle *handle, int64_t now)
{
    return erg__vigil(handle->timeout_ms < 0 ? erg__patience_ns : handle->timeout_ms * ERG_NS_PER_MS, now);
}

/* A short timeout does not shorten the silence: it would end polled requests that are only queued. */
void erg__handle_renew_patience(struct erg_handle *handle, int64_t now)
{
    handle->absence = await_return(handle, now);
    handle->silence = erg__vigil(ERG_MAX(handle->absence.limit_ns, erg__patience_ns), now);
}

/* A new lane is no sign of life by itself, so a daemon that keeps dropping it is retried ever more slowly. */
static void note_life(struct erg_handle *handle, int64_t now)
{
    uint64_t signs = erg__caller_signs_of_life(handle->caller);
    if (signs == handle->signs_of_life)
        return;
    handle->signs_of_life = signs;
    erg__handle_renew_patience(handle, now);
    erg__connection_forgive(&handle->connection);
}

static void lose_lane(struct erg_handle *handle, int64_t now)
{
    detach(handle);
    note_life(handle, now);
    handle->absence = await_return(handle, now);
    erg__set_message("the daemon went away");
    erg__connection_back_off(&handle->connection);
}

static void give_up(struct erg_handle *handle, int error)
{
    detach(handle);
    erg__caller_fail(handle->caller, error);
}

/* Returns as erg__connection_advance() does. */
static int seek_lane(struct erg_handle *handle, int64_t now, struct erg_awaited *awaited)
{
    erg__beacon_clear(&handle->beacon);
    int state = erg__connection_advance(&handle->connection, erg__lease_take, &handle->lease);
    if (state <= 0)
        return state;
    if (erg__vigil_is_over(&handle->absence, now))
        return erg__connection_gave_up(&handle->connection, handle->absence.limit_ns);
    *awaited = handle->connection.awaited;
    awaited->until_ns = ERG_MIN(awaited->until_ns, erg__vigil_next_look(&handle->absence));
    return state;
}

bool erg__handle_tend(struct erg_handle *handle, int state, struct erg_awaited *awaited)
{
    int64_t now = erg__now_ns();
    note_life(handle, now);
    if (handle->attached && state == ERG_LANE_LOST) {
        lose_lane(handle, now);
        return true;
    }
    *awaited = (struct erg_awaited){ handle->lease.grant.stream.socket, POLLIN, ERG_NEVER };
    if (erg__vigil_is_over(&handle->silence, now))
        state = erg__connection_gave_up(&handle->connection, handle->silence.limit_ns);
    else
        state = handle->attached ? ERG_WAIT_TO_READ : seek_lane(handle, now, awaited);
    if (state < 0) {
        give_up(handle, state);
    } else if (state == 0) {
        erg__handle_attach(handle);
    } else {
        awaited->until_ns = ERG_MIN(awaited->until_ns, erg__vigil_next_look(&handle->silence));
        erg__beacon_set(&handle->beacon, *awaited, now);
    }
    return state <= 0;
}
