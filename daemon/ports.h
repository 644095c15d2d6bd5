/* The open ports: what the control thread, the dispatcher and the sentry share. */
#ifndef ERG_PORTS_H
#define ERG_PORTS_H

#include "daemon/flight.h"
#include "daemon/suspects.h"
#include "daemon/work.h"

#include <pthread.h>

struct erg_port {
    struct erg_source source;
    struct erg_label label;
    struct erg_dispatcher *dispatcher;
    void *owner, *scratch;
    bool pinned;
    TAILQ_ENTRY(erg_port) link;
    SLIST_ENTRY(erg_port) leaving;
};

struct erg_ports {
    struct erg_engine *engine;
    struct erg_suspects suspects;
    SLIST_HEAD(, erg_user_account) accounts; /* the control thread's list; none is freed before the end */
    pthread_mutex_t lock;
    /* A port that is here has its lane and program, so whoever holds the lock may read them. */
    struct erg_port *by_binding[ERG_MAX_BINDINGS];
};

/* The ports must be all zeros. */
void erg__ports_init(struct erg_ports *ports, struct erg_engine *engine, int suspects_file);
void erg__ports_fini(struct erg_ports *ports);

/* Gives the port its account, binding and scratch space, and pins its lane. Its program, lane and label must be set.
 * After a failure only erg__port_free() is needed. */
int erg__ports_bind(struct erg_ports *ports, struct erg_port *port);
/* For the dispatcher, once no worker has the port. A pinned one needs the engine stopped. */
void erg__ports_unbind(struct erg_ports *ports, struct erg_port *port);
void erg__ports_tally(const struct erg_ports *ports, uid_t user, struct erg_tally *tally);

#endif
