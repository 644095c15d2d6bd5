/* erg load and erg unload. */
#include "client/cli/cli.h"

#include <stdio.h>
#include <stdlib.h>

/* Runs `action` while connected. */
static int with_daemon(const struct options *options, const erg_model *model,
                       int (*action)(const struct options *options, erg_client *client, const erg_model *model))
{
    erg_client *client = NULL;
    if (erg_connect(&client, options->socket, options->engine) < 0)
        return fail_with_library_message();
    int status = action(options, client, model);
    erg_disconnect(client);
    return status;
}

static int print_loaded(const char *id, const char *socket)
{
    cJSON *object = cJSON_CreateObject();
    bool whole = cJSON_AddStringToObject(object, "model", id) && cJSON_AddStringToObject(object, "socket", socket);
    int status = print_object(whole ? object : NULL);
    cJSON_Delete(object);
    return status;
}

static int load(const struct options *options, erg_client *client, const erg_model *model)
{
    char id[ERG_ID_SIZE];
    if (erg_load(client, model, id) < 0)
        return fail("%s: %s", options->operands[0], erg_message());
    if (options->format == AS_JSON)
        return print_loaded(id, erg_socket(client));
    puts(id);
    return 0;
}

static int unload(const struct options *options, erg_client *client, const erg_model *model)
{
    (void)model;
    return erg_unload(client, options->operands[0]) < 0 ? fail_with_library_message() : 0;
}

int run_load(const struct options *options)
{
    erg_model *model = NULL;
    int status = read_system(&model, options);
    if (!status)
        status = with_daemon(options, model, load);
    erg_model_free(model);
    return status;
}

int run_unload(const struct options *options)
{
    return with_daemon(options, NULL, unload);
}
