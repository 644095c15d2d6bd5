#include "client/lib/finder.h"

#include "client/lib/launcher.h"

#include <glob.h>
#include <linux/limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SYSTEM_SOCKETS "/run/ergd/*/ergd.sock"

static const char *const engines[] = { "gpu", "cpu" }; /* in order of preference */

static int check_engine(struct erg_link *link, struct erg_address *address)
{
    struct erg_draft request = erg__draft("status");
    struct erg_reply reply;
    char engine[ERG_ENGINE_SIZE];
    int error = erg__link_call(link, &request, &reply);
    if (error)
        return error;
    error = erg__reply_text(&reply, "engine", engine, sizeof engine);
    erg__reply_free(&reply);
    if (error)
        return error;
    if (address->engine[0] && strcmp(engine, address->engine) != 0)
        return ERG_FAIL(ERG_E_DAEMON, "it runs the %s engine, not the %s engine", engine, address->engine);
    memcpy(address->engine, engine, sizeof engine);
    return 0;
}

/* A daemon that has answered counts us as a client, so from then on it does not leave for being idle. */
static int meet(struct erg_link *link, struct erg_address *address)
{
    int error;
    if ((error = erg__link_open(link, address->socket)) || (error = check_engine(link, address))) {
        erg__link_close(link);
        return ERG_FAIL(error, "no suitable daemon at %s: %s", address->socket, erg__message());
    }
    return 0;
}

static int start_and_meet(struct erg_link *link, struct erg_address *address, const struct erg_launcher *launcher)
{
    if (meet(link, address) == 0) /* Someone started it while we waited for our turn. */
        return 0;
    int error = erg__launcher_run(launcher, address->socket, address->private_engine);
    if (error || meet(link, address) == 0)
        return error;
    return erg__launcher_failure(launcher);
}

static int reach_private(struct erg_link *link, struct erg_address *address)
{
    struct erg_launcher launcher;
    int error = erg__launcher_lock(&launcher, address->socket);
    if (error)
        return error;
    error = start_and_meet(link, address, &launcher);
    erg__launcher_unlock(&launcher);
    return error;
}

int erg__reach_daemon(struct erg_link *link, struct erg_address *address)
{
    int error = meet(link, address);
    return error == ERG_E_DAEMON && address->private_engine ? reach_private(link, address) : error;
}

static int find_named(struct erg_link *link, struct erg_address *address, const char *socket)
{
    /* An absolute path outlasts a change of folder. One that is too long for that stays as it was given. */
    char absolute[PATH_MAX];
    bool resolved = socket[0] != '/' && realpath(socket, absolute) && erg__socket_path(address->socket, absolute) == 0;
    int error = resolved ? 0 : erg__socket_path(address->socket, socket);
    return error ? error : meet(link, address);
}

static bool find_service(struct erg_link *link, struct erg_address *address, const char *engine)
{
    struct erg_address candidate = { 0 };
    (void)snprintf(candidate.engine, sizeof candidate.engine, "%s", engine);
    glob_t sockets = { 0 };
    bool found = false;
    if (glob(SYSTEM_SOCKETS, 0, NULL, &sockets) == 0)
        for (size_t i = 0; i < sockets.gl_pathc && !found; i++)
            found = find_named(link, &candidate, sockets.gl_pathv[i]) == 0;
    globfree(&sockets);
    if (found)
        *address = candidate;
    return found;
}

static int find_unnamed(struct erg_link *link, struct erg_address *address, const char *engine)
{
    /* The system service is outside a Slurm job's cgroup, so it would hand the job devices that it was not given. */
    if (!secure_getenv("SLURM_JOB_ID"))
        for (size_t i = 0; i < ERG_COUNT(engines); i++)
            if ((!engine || strcmp(engine, engines[i]) == 0) && find_service(link, address, engines[i]))
                return 0;
    address->private_engine = engine ? engine : "auto";
    int error = erg__private_socket_path(address->socket, address->private_engine);
    return error ? error : erg__reach_daemon(link, address);
}

int erg__find_daemon(struct erg_link *link, struct erg_address *address, const char *socket, const char *engine)
{
    *address = (struct erg_address){ 0 };
    if (engine) {
        int index = erg__name_index(engine, engines, ERG_COUNT(engines));
        if (index < 0)
            return ERG_FAIL(ERG_E_ARGUMENT, "unknown engine \"%s\"; expected gpu or cpu", engine);
        engine = engines[index]; /* The address outlives the caller's string. */
        (void)snprintf(address->engine, sizeof address->engine, "%s", engine);
    }
    if (!socket)
        socket = erg__socket_from_environment();
    return socket ? find_named(link, address, socket) : find_unnamed(link, address, engine);
}
