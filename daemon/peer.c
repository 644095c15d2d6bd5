#include "daemon/peer.h"

#include "daemon/served_handle.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static void on_process_death(void *peer)
{
    erg__peer_drop(peer);
}

/* A dead client's socket stays open while a child that it forked has a copy. A process outside our pid namespace has
 * no pid here, and a sandbox may have no pidfd_open; then the socket is all there is to watch. */
static int watch_process(struct erg_peer *peer, pid_t process)
{
    peer->process = (int)syscall(SYS_pidfd_open, process, 0);
    if (peer->process < 0)
        return errno == ESRCH ? ERG_FAIL(ERG_E_SYSTEM, "the client has already ended") : 0;
    return erg__watch_start(&peer->process_watch, peer->process, UV_READABLE, on_process_death, peer);
}

void erg__peer_add(struct erg_server *server, nng_pipe pipe, uid_t user, pid_t process)
{
    struct erg_peer *peer = malloc(sizeof *peer);
    if (!peer)
        return;
    *peer = (struct erg_peer){ .server = server, .pipe = pipe, .user = user };
    LIST_INSERT_HEAD(&server->peers, peer, link);
    erg__server_review_idleness(server);
    if (watch_process(peer, process) < 0)
        erg__peer_drop(peer);
}

struct erg_peer *erg__peer_find(struct erg_server *server, nng_pipe pipe)
{
    struct erg_peer *peer = LIST_FIRST(&server->peers);
    while (peer && nng_pipe_id(peer->pipe) != nng_pipe_id(pipe))
        peer = LIST_NEXT(peer, link);
    return peer;
}

void erg__peer_drop(struct erg_peer *peer)
{
    LIST_REMOVE(peer, link);
    while (!LIST_EMPTY(&peer->handles))
        erg__served_handle_close(LIST_FIRST(&peer->handles));
    erg__watch_stop(&peer->process_watch);
    if (peer->process >= 0)
        close(peer->process);
    erg__server_review_idleness(peer->server);
    free(peer);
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
    while (peer && !peer->open_calls)
        peer = LIST_NEXT(peer, link);
    return peer;
}
