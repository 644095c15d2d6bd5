/* The control socket: a raw nng replier, served wholly on the control thread. A raw socket has no contexts for a
 * client that never reads to tie up.
 *
 * Only nng may close a pipe, for the reason in nng_quirks.c. So nng_pipe_close() is a last resort, and the socket is
 * never closed: it ends with the process. */
#ifndef ERG_CONTROL_H
#define ERG_CONTROL_H

#include "daemon/server.h"

/* Starts nng's threads. */
int erg__control_init(struct erg_server *server);
int erg__control_listen(struct erg_server *server);
/* Takes no more requests, and removes the socket's file. It is safe whether or not the two above were called. */
void erg__control_stop(struct erg_server *server);

#endif
