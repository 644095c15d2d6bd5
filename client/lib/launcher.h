/* Starting a private daemon. Callers take turns by a lock on its log, so that a crowd starts only one. */
#ifndef ERG_LAUNCHER_H
#define ERG_LAUNCHER_H

#include "protocol/sockets.h"

struct erg_launcher {
    char log_path[ERG_SUFFIXED_SIZE];
    int log;
};

/* Waits for this caller's turn. */
int erg__launcher_lock(struct erg_launcher *launcher, const char *socket);
void erg__launcher_unlock(struct erg_launcher *launcher);

/* Returns once the daemon serves or has given up. Only connecting tells which: a caller that reaps its children
 * itself, or ignores SIGCHLD, hides the exit status from us. */
int erg__launcher_run(const struct erg_launcher *launcher, const char *socket, const char *engine);
/* Gives ERG_E_DAEMON, with the daemon's last words. */
int erg__launcher_failure(const struct erg_launcher *launcher);

#endif
