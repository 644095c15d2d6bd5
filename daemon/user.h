/* The users of the daemon, by uid, and what each holds. It belongs to the control thread. */
#ifndef ERG_USER_H
#define ERG_USER_H

#include <sys/queue.h>

struct erg_server;

struct erg_users {
    LIST_HEAD(, erg_user) all;
};

/* Call it once the server has its loop and its engine. */
void erg__users_init(struct erg_server *server);

#endif
