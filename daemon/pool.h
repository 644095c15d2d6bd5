/* Errands: work that can take long, which libuv's thread pool does for a user, or a thread of its own if the pool
 * is full. For the control thread. */
#ifndef ERG_POOL_H
#define ERG_POOL_H

#include "daemon/user.h"

/* Its owner sets the first four, and keeps it until `done` or `retry` is called. */
struct erg_errand {
    struct erg_user *user;
    int (*work)(struct erg_errand *errand);              /* on another thread */
    void (*done)(struct erg_errand *errand, int result); /* An error comes with its message. */
    void (*retry)(struct erg_errand *errand);            /* instead of those two, if it had to wait for a thread */

    uv_work_t request;
    pthread_t thread; /* if it has its own, which posts `over` */
    struct erg_note over;
    STAILQ_ENTRY(erg_errand) link;
    int result;
    char message[512];
};

void erg__errand_start(struct erg_errand *errand);

#endif
