/* Starting a private daemon, without sleeping. The daemon's output holds a lock on its log from the moment that it is
 * spawned until it ends, so a crowd starts only one, and no caller can hold up the others. */
#ifndef ERG_LAUNCHER_H
#define ERG_LAUNCHER_H

#include "client/lib/address.h"
#include "client/lib/stream.h"

/* All zeros until a start is tried. */
struct erg_launcher {
    bool tried;
    pid_t starter; /* the daemon's parent, which ends once it serves or has given up */
    off_t log_start;
};

/* For an address at which nothing answers. Gives ERG_WAIT_A_MOMENT once it has begun a start, and ERG_E_GONE while a
 * daemon is starting or leaving. If a start was already tried, it fails with that daemon's last words. */
int erg__launcher_start(struct erg_launcher *launcher, const struct erg_address *address);
/* 0 once no start is under way. Only connecting tells how it went: a caller that reaps its children itself, or ignores
 * SIGCHLD, hides the exit status from us. */
int erg__launcher_await(struct erg_launcher *launcher);
/* Leaves the daemon to start by itself. */
void erg__launcher_abandon(struct erg_launcher *launcher);

#endif
