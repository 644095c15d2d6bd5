#include "client/lib/finder.h"

#include "client/lib/services.h"
#include "protocol/job.h"

#include <linux/limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* An absolute path outlasts a change of folder. One that is too long for that stays as it was given. */
static int name_socket(struct erg_address *address, const char *socket)
{
    char absolute[PATH_MAX];
    bool resolved = socket[0] != '/' && realpath(socket, absolute) && erg__socket_path(address->socket, absolute) == 0;
    return resolved ? 0 : erg__socket_path(address->socket, socket);
}

int erg__find_daemon(struct erg_connection *connection, const char *socket, const char *engine, bool may_start,
                     int64_t deadline)
{
    if (engine && strcmp(engine, "gpu") != 0 && strcmp(engine, "cpu") != 0)
        return ERG_FAIL(ERG_E_ARGUMENT, "unknown engine \"%s\"; expected gpu or cpu", engine);
    if (!socket)
        socket = erg__socket_from_environment();
    struct erg_address address = { .origin = socket ? ERG_NAMED_DAEMON : ERG_PRIVATE_DAEMON,
                                   .may_start = may_start && !socket };
    (void)snprintf(address.engine, sizeof address.engine, "%s", engine ? engine : "");

    /* The system service is outside a Slurm job's cgroup, so it would hand the job devices that it was not given. */
    int found = socket || erg__job_id() ? 0 : erg__find_service(connection, address.engine, deadline);
    if (found)
        return ERG_MIN(found, 0);
    int error =
        socket ? name_socket(&address, socket) : erg__private_socket_path(address.socket, engine ? engine : "auto");
    if (!error && !(error = erg__connection_init(connection, &address)))
        error = erg__connection_run(connection, NULL, NULL, deadline);
    if (error == ERG_E_GONE && !socket)
        erg__set_message("no daemon is running for you: there is no system service, and no private one at %s",
                         address.socket);
    return error == ERG_E_GONE ? ERG_E_DAEMON : error;
}
