/* Where a daemon is, and who may be found there. */
#ifndef ERG_ADDRESS_H
#define ERG_ADDRESS_H

#include "protocol/sockets.h"

#include <sys/stat.h>

#define ERG_ENGINE_SIZE 8

enum erg_origin { ERG_NAMED_DAEMON, ERG_SYSTEM_DAEMON, ERG_PRIVATE_DAEMON };

/* Enough to reach the same daemon again, or its successor, from this process or a child. */
struct erg_address {
    enum erg_origin origin;
    char socket[ERG_PATH_SIZE];
    char engine[ERG_ENGINE_SIZE]; /* empty until known, if either will do */
    bool may_start;               /* a private daemon, if none answers */
    bool known;                   /* A daemon has answered here, so its absence is taken for a restart. */
    uid_t owner;                  /* once it is known */
};

/* Refuses a daemon that this user has no reason to trust with a model. */
int erg__address_check_owner(const struct erg_address *address, uid_t owner);
/* Refuses a folder that others than its owner may write to. */
int erg__check_guarded_folder(const char *folder, struct stat *found);

#endif
