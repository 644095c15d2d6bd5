/* Finding a daemon: the one named, else the system service, else a private one. */
#ifndef ERG_FINDER_H
#define ERG_FINDER_H

#include "client/lib/link.h"

#define ERG_ENGINE_SIZE 8

/* Enough to reach the same daemon again, from this process or a child. */
struct erg_address {
    char socket[ERG_PATH_SIZE];
    char engine[ERG_ENGINE_SIZE]; /* empty until known, if either will do */
    const char *private_engine;   /* what to start it with; NULL unless the daemon is private */
};

/* Opens the link and fills in the address. erg_connect() describes `socket` and `engine`. */
int erg__find_daemon(struct erg_link *link, struct erg_address *address, const char *socket, const char *engine);
/* Opens the link to a daemon found earlier. A private one that has left is started again. */
int erg__reach_daemon(struct erg_link *link, struct erg_address *address);

#endif
