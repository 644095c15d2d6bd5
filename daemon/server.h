/* The server: everything that the control thread owns, from start to stop. */
#ifndef ERG_SERVER_H
#define ERG_SERVER_H

#include "daemon/config.h"
#include "daemon/dispatcher.h"
#include "daemon/lockfile.h"
#include "daemon/loop.h"
#include "daemon/store.h"
#include "daemon/user.h"

#include <nng/nng.h>

#define ERG_EPOCH_DIGITS 16

struct erg_server {
    struct erg_config config;
    struct erg_lockfile lock;
    struct erg_engine *engine;
    struct erg_dispatcher *dispatcher;
    struct erg_store store;
    struct erg_users users;

    struct erg_inbox inbox;
    uv_timer_t idle_timer;
    bool draining; /* New requests are refused with ERG_E_DAEMON, and those in flight go on. */
    bool stopping; /* The sockets are closed, and every client is dropped. */

    nng_socket control;
    bool control_listens;
    struct erg_watch *control_watch;
    LIST_HEAD(, erg_peer) peers;

    uv_pipe_t lane_listener;
    LIST_HEAD(, erg_visitor) visitors;

    char epoch[ERG_EPOCH_DIGITS + 1]; /* begins each handle's id, so that none outlives this process */
    uint64_t handles_made;
};

/* Returns once the self-test has passed and both sockets listen. Whether it fails or not, call erg__server_destroy()
 * and then exit. nng's threads post to the inbox until then, so the server must be static. */
int erg__server_start(struct erg_server *server, const struct erg_config *config, int lock_patience_ms);
/* Serves until erg__server_stop(), or until the daemon has been idle for long enough. */
void erg__server_run(struct erg_server *server);
/* Puts new settings into effect, or fails and keeps the old. They must have the same engine, socket and threads. */
int erg__server_reconfigure(struct erg_server *server, const struct erg_config *config);
/* Tells the log and systemd. */
void erg__server_announce_stop(const char *cause);
/* Closes the sockets and drops every client. Does nothing the second time. */
void erg__server_stop(struct erg_server *server);
void erg__server_destroy(struct erg_server *server);

/* A timer that does not keep the loop running, which so ends once the sockets are closed and the last load is over. */
void erg__server_timer_init(uv_timer_t *timer, void *owner);
/* Call it whenever a client has come or gone. */
void erg__server_review_idleness(struct erg_server *server);

#endif
