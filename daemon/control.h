/* The control socket: a raw nng replier, served wholly on the control thread. A raw socket has no contexts for a
 * client that never reads to tie up. */
#ifndef ERG_CONTROL_H
#define ERG_CONTROL_H

#include "daemon/server.h"

/* Starts nng's threads. */
int erg__control_init(struct erg_server *server);
int erg__control_listen(struct erg_server *server);
/* Removes the socket. It is safe whether or not the two above were called. */
void erg__control_stop(struct erg_server *server);

#endif
