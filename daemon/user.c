#include "daemon/user.h"

#include "daemon/server.h"

void erg__users_init(struct erg_server *server)
{
    LIST_INIT(&server->users.all);
}
