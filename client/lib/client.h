/* What a handle takes from the client that opens it. */
#ifndef ERG_CLIENT_H
#define ERG_CLIENT_H

#include "client/lib/finder.h"

struct erg_client {
    struct erg_address address;
    struct erg_link link;
};

#define ERG_NULL_ARGUMENT() ERG_FAIL(ERG_E_ARGUMENT, "%s: a pointer that it needs is NULL", __func__)

#endif
