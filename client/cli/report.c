#include "client/cli/report.h"

#include "client/lib/client.h"

char *fetch_report(const struct options *options, char socket[SOCKET_SIZE], bool may_start)
{
    erg_client *client = NULL;
    char *json = NULL;
    if (erg__connect(&client, *socket ? socket : options->socket, options->engine, may_start) < 0)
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
