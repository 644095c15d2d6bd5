/* What a handle takes from the client that opens it. */
#ifndef ERG_CLIENT_H
#define ERG_CLIENT_H

#include "client/lib/connection.h"

struct erg_client {
    struct erg_connection connection;
    int timeout_ms; /* negative for none */
};

#endif
