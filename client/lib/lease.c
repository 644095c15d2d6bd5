#include "client/lib/lease.h"

#include "protocol/model_wire.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

void erg__lease_end(struct erg_lease *lease)
{
    if (lease->grant.lane)
        munmap(lease->grant.lane, lease->lane_bytes);
    erg__stream_close(&lease->grant.stream);
    lease->grant = ERG_NO_GRANT;
}

/* A child never had the mapping, and may have something else there. */
void erg__lease_drop(struct erg_lease *lease)
{
    erg__stream_drop(&lease->grant.stream);
    lease->grant = ERG_NO_GRANT;
}

/* One handle gives the same bits for the same input, however often its daemon is replaced. */
static int check_same_bits(const struct erg_connection *connection, const struct erg_report *first)
{
    const struct erg_report *now = &connection->report;
    if (!first->version[0] || (strcmp(now->version, first->version) == 0 && strcmp(now->kind, first->kind) == 0))
        return 0;
    return ERG_FAIL(
        ERG_E_DAEMON,
        "the daemon at %s came back as version %s on %s, not %s on %s, and would give other last bits; open "
        "a new handle to use it",
        connection->address.socket, now->version, now->kind, first->version, first->kind);
}

static struct erg_draft compose_open(const void *subject)
{
    const struct erg_lease *lease = subject;
    struct erg_draft request = erg__draft("open");
    erg__model_to_wire(&request, lease->model);
    erg__draft_text(&request, request.head, "precision", erg__precision_names[lease->precision]);
    erg__draft_bool(&request, request.head, "lane", true);
    return request;
}

static int request_lane(struct erg_connection *connection, struct erg_lease *lease)
{
    struct erg_grant *grant = &lease->grant;
    struct erg_reply reply;
    int lane_bytes = 0, state;
    if ((state = check_same_bits(connection, &lease->first)) ||
        (state = erg__link_call(&connection->link, compose_open, lease, &reply)))
        return state;
    if (!(state = erg__reply_text(&reply, "token", grant->token, sizeof grant->token)) &&
        !(state = erg__json_integer(reply.msg.head, "lane_bytes", 0, INT_MAX, &lane_bytes)))
        state = erg__json_integer(reply.msg.head, "spin_ns", 0, INT_MAX, &grant->spin_ns);
    erg__reply_free(&reply);
    if (!state && (size_t)lane_bytes != lease->lane_bytes)
        return ERG_FAIL(ERG_E_DAEMON, "the daemon at %s lays out lanes differently: it is from another build",
                        connection->address.socket);
    return state;
}

static int connect_lane(struct erg_stream *stream, const char *path, uid_t owner)
{
    int state = erg__stream_connect(stream, path);
    if (!state && stream->owner != owner)
        return ERG_FAIL(ERG_E_DAEMON, "user %u listens there, but user %u runs the daemon", stream->owner, owner);
    return state;
}

static int map_lane(struct erg_grant *grant, size_t bytes)
{
    int memory, state = erg__stream_receive_verdict(&grant->stream, &memory);
    if (state)
        return state;
    void *lane = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0);
    if (lane != MAP_FAILED)
        grant->lane = lane;
    if (lane == MAP_FAILED || madvise(lane, bytes, MADV_DONTFORK) < 0)
        state = ERG_FAIL(ERG_E_MEMORY, "cannot map a lane of %zu bytes: %m", bytes);
    close(memory);
    return state;
}

static int hand_over(struct erg_grant *grant, size_t lane_bytes, const char *path, uid_t owner)
{
    struct erg_stream *stream = &grant->stream;
    int state;
    if ((stream->socket < 0 && (state = connect_lane(stream, path, owner))) ||
        (state = erg__stream_send(stream, grant->token, ERG_TOKEN_BYTES, &grant->token_sent)) ||
        (!grant->lane && (state = map_lane(grant, lane_bytes))) ||
        (state = erg__stream_send(stream, "", 1, &grant->consent_sent)))
        return state;
    return erg__stream_receive_verdict(stream, NULL);
}

static int collect_lane(struct erg_connection *connection, struct erg_lease *lease)
{
    char path[ERG_SUFFIXED_SIZE];
    (void)snprintf(path, sizeof path, "%s" ERG_LANE_SUFFIX, connection->address.socket);
    struct erg_grant *grant = &lease->grant;
    int state = hand_over(grant, lease->lane_bytes, path, connection->address.owner);
    connection->awaited.descriptor = grant->stream.socket;
    if (state >= 0)
        return state;
    /* A token that is unknown came from the daemon before this one, or has lapsed. */
    bool leaving = state == ERG_E_UNKNOWN || (state == ERG_E_DAEMON && grant->token_sent);
    return ERG_FAIL(leaving ? ERG_E_GONE : state, "no lane from %s: %s", path, erg__message());
}

int erg__lease_take(struct erg_connection *connection, void *subject)
{
    struct erg_lease *lease = subject;
    int state = lease->grant.token[0] ? 0 : request_lane(connection, lease);
    if (!state && !(state = collect_lane(connection, lease)))
        lease->first = connection->report;
    if (state < 0)
        erg__lease_end(lease);
    return state;
}
