#include "client/cli/report.h"

#include "client/lib/patience.h"
#include "client/lib/services.h"

#include <stdlib.h>
#include <unistd.h>

/* Returns 1 if there is one, 0 if not, or an error. */
static int find_service(const char *engine, char socket[SOCKET_SIZE])
{
    struct erg_connection service = { 0 };
    int timeout_ms = 0, found = erg__default_timeout(&timeout_ms);
    if (!found && (found = erg__find_service(&service, engine ? engine : "", erg__deadline(timeout_ms))) > 0)
        snprintf(socket, SOCKET_SIZE, "%s", service.address.socket);
    erg__connection_destroy(&service);
    return found;
}

int find_socket(const struct options *options, char socket[SOCKET_SIZE])
{
    if (options->socket || erg__socket_from_environment())
        return 0;
    int found = getenv("SLURM_JOB_ID") ? 0 : find_service(options->engine, socket);
    if (found < 0 || (!found && erg__private_socket_path(socket, options->engine ? options->engine : "auto") < 0))
        return fail_with_library_message();
    if (!found && access(socket, F_OK) < 0)
        return fail("no daemon is running for you: there is no system service, and no private one at %s", socket);
    return 0;
}

char *fetch_report(const struct options *options, char socket[SOCKET_SIZE])
{
    erg_client *client = NULL;
    char *json = NULL;
    if (erg_connect(&client, *socket ? socket : options->socket, options->engine) < 0)
        return NULL;
    if (!*socket)
        snprintf(socket, SOCKET_SIZE, "%s", erg_socket(client));
    (void)erg_daemon_status(client, &json);
    erg_disconnect(client);
    return json;
}

double requests_within(const cJSON *report, double end_ns)
{
    double count = 0;
    const cJSON *bin = NULL;
    cJSON_ArrayForEach (bin, member_of(report, "latency_bins"))
        if (cJSON_GetNumberValue(cJSON_GetArrayItem(bin, 0)) <= end_ns)
            count += cJSON_GetNumberValue(cJSON_GetArrayItem(bin, 1));
    return count;
}
