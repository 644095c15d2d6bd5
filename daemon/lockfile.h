/* The claim on a socket's path: a lock on the file beside it. Whoever holds it may replace a stale socket. */
#ifndef ERG_LOCKFILE_H
#define ERG_LOCKFILE_H

#include "protocol/sockets.h"

struct erg_lockfile {
    char path[ERG_SUFFIXED_SIZE];
    int descriptor;
};

/* Waits up to `patience_ms` for another daemon to leave. Then removes the stale sockets of one that was killed. */
int erg__lockfile_take(struct erg_lockfile *lock, const char *socket, int patience_ms);
/* Does nothing the second time. */
void erg__lockfile_release(struct erg_lockfile *lock);

#endif
