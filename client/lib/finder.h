/* Finding a daemon: the one named, else a system service, else a private one. */
#ifndef ERG_FINDER_H
#define ERG_FINDER_H

#include "client/lib/connection.h"

/* Makes the connection, which must be all zeros, and is to be destroyed even if this fails. erg_connect() describes
 * `socket` and `engine`. Without `may_start`, only a private daemon that already runs will do. */
int erg__find_daemon(struct erg_connection *connection, const char *socket, const char *engine, bool may_start,
                     int64_t deadline);

#endif
