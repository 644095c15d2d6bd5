/* The second socket, over which a client collects its lane: nng cannot pass a descriptor. protocol/sockets.h gives the
 * steps. Each connection then stays on as that lane's socket. */
#ifndef ERG_HANDOVER_H
#define ERG_HANDOVER_H

#include "daemon/server.h"

int erg__handover_listen(struct erg_server *server);
/* Takes the socket of a lane that ended before it was served. */
void erg__handover_see_off(struct erg_user *user, int socket);
/* Removes the socket. It is safe whether or not it listens. */
void erg__handover_stop(struct erg_server *server);

#endif
