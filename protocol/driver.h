/* A driver carries out one call of erg.h, or one request of the socket, as exchanges on a lane for operations. It never
 * waits, so liberg and the daemon's control thread run the same ones. It keeps whatever it needs to start again when an
 * answer is stale, and so it need not know that a daemon was replaced. */
#ifndef ERG_DRIVER_H
#define ERG_DRIVER_H

#include "protocol/caller.h"

struct erg_driver {
    /* Called once to begin, and again each time that the oldest exchange in flight has ended well. Returns 0 with at
     * least one in flight; or with none, 1 when the call is done or an error. */
    int (*advance)(struct erg_driver *driver, struct erg_caller *caller);
    /* Called in its place if the exchanges in flight were given up. The call has then failed. */
    void (*abandon)(struct erg_driver *driver);

    double share_done;
    bool stop_asked; /* Set by whoever runs it. It then ends soon with ERG_E_CANCELLED, and keeps the state reached. */
};

#endif
