#include "daemon/peer.h"

#include "daemon/outlet.h"
#include "daemon/served_handle.h"

#include <errno.h>
#include <search.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static int compare_pipes(const void *a, const void *b)
{
    return nng_pipe_id(*(const nng_pipe *)a) - nng_pipe_id(*(const nng_pipe *)b);
}

static void throw_out(void *owner)
{
    struct erg_peer *peer = owner;
    erg__outlet_hang_up(peer->pipe);
    erg__peer_drop(peer);
}

/* A dead client's socket stays open while a child that it forked has a copy. A process outside our pid namespace has
 * no pid here, and a sandbox may have no pidfd_open; then the socket is all there is to watch. */
static int watch_process(struct erg_peer *peer)
{
    peer->process = (int)syscall(SYS_pidfd_open, peer->asker.process, 0);
    if (peer->process < 0)
        return errno == ESRCH ? ERG_FAIL(ERG_E_SYSTEM, "the client has already ended") : 0;
    return erg__watch_start(&peer->process_watch, peer->process, UV_READABLE, throw_out, peer);
}

static void on_deadline(void *owner)
{
    struct erg_peer *peer = owner;
    if (!erg__outlet_was_greeted(peer->pipe))
        erg__log_refusal(peer->asker, ERG_FAIL(ERG_E_TIMEOUT, "no greeting came within \"handshake_ms\""));
    else if (peer->admitted)
        return;
    throw_out(peer);
}

static bool try_to_admit(struct erg_peer *peer)
{
    struct erg_user *user = peer->asker.user;
    if (!peer->admitted && user->clients < erg__limit(peer->server, ERG_LIMIT_USER_CLIENTS)) {
        peer->admitted = true;
        user->surplus--;
        user->clients++;
        peer->server->users.clients++;
    }
    return peer->admitted;
}

int erg__peer_admit(struct erg_peer *peer)
{
    if (try_to_admit(peer))
        return 0;
    return erg__refuse(peer->asker, ERG_LIMIT_USER_CLIENTS,
                       "this user has %zu connections; liberg makes one for each client and each handle",
                       peer->asker.user->clients);
}

static int begin_peer(struct erg_peer *peer)
{
    struct erg_server *server = peer->server;
    if (!try_to_admit(peer) && peer->asker.user->surplus > erg__limit(server, ERG_LIMIT_WAITING_CONNECTIONS))
        return erg__refuse(peer->asker, ERG_LIMIT_WAITING_CONNECTIONS, "that many are past \"user_clients\"");
    if (!tsearch(peer, &server->users.peers_by_pipe, compare_pipes))
        return ERG_NO_MEMORY();
    int error = erg__alarm_set(&peer->deadline, server->config.handshake_ms, on_deadline, peer);
    return error ? error : watch_process(peer);
}

void erg__peer_add(struct erg_asker asker, nng_pipe pipe)
{
    struct erg_peer *peer = malloc(sizeof *peer);
    if (!peer) {
        erg__outlet_hang_up(pipe);
        return;
    }
    *peer = (struct erg_peer){ .pipe = pipe, .server = asker.user->server, .asker = asker, .process = -1 };
    LIST_INSERT_HEAD(&peer->server->peers, peer, link);
    asker.user->surplus++;
    erg__server_review_idleness(peer->server);
    if (begin_peer(peer) < 0)
        throw_out(peer);
}

struct erg_peer *erg__peer_find(struct erg_server *server, nng_pipe pipe)
{
    struct erg_peer **found = tfind(&pipe, &server->users.peers_by_pipe, compare_pipes);
    return found ? *found : NULL;
}

void erg__peer_drop(struct erg_peer *peer)
{
    struct erg_server *server = peer->server;
    LIST_REMOVE(peer, link);
    tdelete(peer, &server->users.peers_by_pipe, compare_pipes);
    server->users.clients -= peer->admitted;
    peer->asker.user->clients -= peer->admitted;
    peer->asker.user->surplus -= !peer->admitted;
    while (!LIST_EMPTY(&peer->handles))
        erg__served_handle_close(LIST_FIRST(&peer->handles));
    erg__alarm_stop(&peer->deadline);
    erg__watch_stop(&peer->process_watch);
    if (peer->process >= 0)
        close(peer->process);
    free(peer);
    erg__room_changed(server); /* Its loads need wait no longer. */
    erg__server_review_idleness(server);
}

void erg__peers_drop_all(struct erg_server *server)
{
    for (struct erg_peer *peer = LIST_FIRST(&server->peers), *next; peer; peer = next) {
        next = LIST_NEXT(peer, link);
        erg__peer_drop(peer);
    }
}

bool erg__peers_await_replies(const struct erg_server *server)
{
    const struct erg_peer *peer = LIST_FIRST(&server->peers);
    while (peer && !peer->open_calls && !erg__outlet_holds_replies(peer->pipe))
        peer = LIST_NEXT(peer, link);
    return peer;
}
