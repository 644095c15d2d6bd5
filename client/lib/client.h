/* What the rest of liberg, and the command, know of a client. */
#ifndef ERG_CLIENT_H
#define ERG_CLIENT_H

#include "client/lib/connection.h"

struct erg_client {
    struct erg_connection connection;
    int timeout_ms; /* negative for none */
};

/* erg_connect(), which starts a private daemon only with `may_start`. */
int erg__connect(struct erg_client **client, const char *socket, const char *engine, bool may_start);

#endif
