/* The limits as they stand now, and refusals. For the control thread. */
#ifndef ERG_LIMIT_H
#define ERG_LIMIT_H

#include "daemon/user.h"

/* Who asked. The process is 0 if it is outside the daemon's pid namespace. */
struct erg_asker {
    struct erg_user *user;
    pid_t process;
};

size_t erg__limit(const struct erg_server *server, enum erg_limit limit);

/* Counts and logs a refusal, and gives ERG_E_LIMIT. The message names the limit and its value, then says why. */
int erg__refuse(struct erg_asker asker, enum erg_limit limit, const char *why, ...)
    __attribute__((format(printf, 3, 4)));
/* Logs this thread's message, at most once a second for each user, and gives `error`. */
int erg__log_refusal(struct erg_asker asker, int error);

#endif
