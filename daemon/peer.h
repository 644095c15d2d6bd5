/* A peer: one connection to the control socket. Its handles end with it. */
#ifndef ERG_PEER_H
#define ERG_PEER_H

#include "daemon/server.h"

struct erg_peer {
    LIST_ENTRY(erg_peer) link;
    struct erg_server *server;
    nng_pipe pipe;
    uid_t user;
    int process; /* a pidfd, or -1 */
    struct erg_watch *process_watch;
    LIST_HEAD(, erg_served_handle) handles;
    int handle_count, open_calls;
};

/* If it fails there is no peer, and the connection's requests are refused. */
void erg__peer_add(struct erg_server *server, nng_pipe pipe, uid_t user, pid_t process);
/* NULL once it has gone. */
struct erg_peer *erg__peer_find(struct erg_server *server, nng_pipe pipe);
void erg__peer_drop(struct erg_peer *peer);
void erg__peers_drop_all(struct erg_server *server);
/* Whether any request that came over the socket is still unanswered. */
bool erg__peers_await_replies(const struct erg_server *server);

#endif
