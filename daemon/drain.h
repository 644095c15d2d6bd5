/* The drain: a stop that first lets the requests in flight finish. */
#ifndef ERG_DRAIN_H
#define ERG_DRAIN_H

#include "daemon/server.h"

struct erg_drain {
    struct erg_server *server;
    uv_timer_t timer;
    uint64_t deadline_ms; /* by the loop's clock */
    bool dispatcher_told;
};

/* Ends in erg__server_stop(), within the config's drain_s. */
void erg__drain_begin(struct erg_drain *drain, struct erg_server *server);

#endif
