/* The daemon as a service: the signals that it obeys, and what it tells systemd. All on the control thread. */
#ifndef ERG_SERVICE_H
#define ERG_SERVICE_H

#include "daemon/drain.h"
#include "daemon/options.h"

struct erg_service {
    struct erg_server *server;
    const struct erg_options *options;
    uv_signal_t signals[3];
    struct erg_drain drain;
    bool reload_failed;

    uv_timer_t watchdog;
    uint64_t pulse; /* the dispatcher's, when last looked at */
    bool stalled;
};

/* Call it before the server starts. A signal from then on is obeyed once the server runs. */
int erg__service_init(struct erg_service *service, struct erg_server *server, const struct erg_options *options);
/* Call it once the server has started. */
void erg__service_ready(struct erg_service *service);

#endif
