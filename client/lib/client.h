/* What a handle takes from the client that opens it. */
#ifndef ERG_CLIENT_H
#define ERG_CLIENT_H

#include "client/lib/finder.h"

struct erg_client {
    struct erg_address address;
    struct erg_link link;
};

#endif
