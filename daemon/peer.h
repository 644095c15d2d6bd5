/* A peer: one connection to the control socket. Its handles end with it. */
#ifndef ERG_PEER_H
#define ERG_PEER_H

#include "daemon/limit.h"
#include "daemon/server.h"

struct erg_peer {
    nng_pipe pipe; /* first, as the key of the tree */
    LIST_ENTRY(erg_peer) link;
    struct erg_server *server;
    struct erg_asker asker;
    bool admitted;              /* It is one of its user's clients. Otherwise it stays only to hear why not. */
    struct erg_alarm *deadline; /* to have greeted and been admitted */
    int process;                /* a pidfd, or -1 */
    struct erg_watch *process_watch;
    LIST_HEAD(, erg_served_handle) handles;
    size_t handle_count, open_calls;
};

/* If it fails there is no peer, and the connection is ended. */
void erg__peer_add(struct erg_asker asker, nng_pipe pipe);
/* NULL once it has gone. */
struct erg_peer *erg__peer_find(struct erg_server *server, nng_pipe pipe);
/* Refuses a peer that is one client too many for its user. */
int erg__peer_admit(struct erg_peer *peer);
void erg__peer_drop(struct erg_peer *peer);
void erg__peers_drop_all(struct erg_server *server);
/* Whether any request that came over the socket is still unanswered. */
bool erg__peers_await_replies(const struct erg_server *server);

#endif
