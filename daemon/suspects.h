/* The users whom the last fault named, in a file that the next daemon reads. A request that runs alone empties the
 * engine for everyone, so only they may ask for that. */
#ifndef ERG_SUSPECTS_H
#define ERG_SUSPECTS_H

#include "kernels/engine.h"

#include <sys/types.h>

struct erg_suspects {
    int file;
    size_t count;
    uid_t users[ERG_MAX_WORKERS];
};

/* Reads the file, and keeps a descriptor of its own. With -1, nobody is suspected and nothing is left. */
void erg__suspects_open(struct erg_suspects *suspects, int file);
void erg__suspects_close(struct erg_suspects *suspects);
bool erg__suspects_include(const struct erg_suspects *suspects, uid_t user);
/* Replaces the file's. */
void erg__suspects_leave(const struct erg_suspects *suspects, const uid_t *users, size_t count);

#endif
