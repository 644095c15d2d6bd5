/* The sentry: a thread that notices when the engine has crashed or hung, and ends the daemon for any fault. It is not
 * the dispatcher's job, since the dispatcher may be the one that is stuck. */
#ifndef ERG_SENTRY_H
#define ERG_SENTRY_H

#include "daemon/ports.h"

struct erg_sentry {
    /* Its owner sets these two, and zeroes the rest. */
    struct erg_ports *ports;
    void (*fault)(const char *cause);

    /* Read and written atomically. */
    int hang_after_ms;
    uint64_t passes; /* The dispatcher counts its own. */
    uint64_t pulse;  /* changes while the dispatcher, or a worker that it may be, makes progress */

    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool watching, stopping;
};

int erg__sentry_start(struct erg_sentry *sentry);
void erg__sentry_stop(struct erg_sentry *sentry);
/* It starts off duty, where it costs nothing. */
void erg__sentry_set_watching(struct erg_sentry *sentry, bool watching);
/* For any thread. If `error` is not 0 the engine has failed, with this thread's message, and this does not return. */
void erg__sentry_require(struct erg_sentry *sentry, int error);

#endif
