/* erg status, erg load and erg unload. */
#include "client/cli/cli.h"

#include <cjson/cJSON.h>
#include <stdio.h>
#include <stdlib.h>

#define NAME_WIDTH 20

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

static int print_json_line(const cJSON *value)
{
    char *text = cJSON_PrintUnformatted(value);
    if (!text)
        return fail("out of memory");
    puts(text);
    cJSON_free(text);
    return 0;
}

static int print_value(const cJSON *value)
{
    if (!cJSON_IsString(value))
        return print_json_line(value);
    puts(value->valuestring);
    return 0;
}

/* A line for each member, whatever the daemon reports; a list takes a line for each of its entries. */
static int print_members(const cJSON *object)
{
    int status = 0;
    for (const cJSON *member = object->child; member && !status; member = member->next) {
        printf("%-*s ", NAME_WIDTH, member->string);
        if (!cJSON_IsArray(member)) {
            status = print_value(member);
            continue;
        }
        printf("%d\n", cJSON_GetArraySize(member));
        for (const cJSON *entry = member->child; entry && !status; entry = entry->next) {
            fputs("  ", stdout);
            status = print_value(entry);
        }
    }
    return status;
}

static int show_status(const struct options *options, erg_client *client, const erg_model *model)
{
    (void)model;
    char *text = NULL;
    if (erg_daemon_status(client, &text) < 0)
        return fail_with_library_message();
    cJSON *state = cJSON_Parse(text);
    int status = 0;
    if (!cJSON_IsObject(state))
        status = fail("the daemon's status is not a JSON object");
    else if (options->format == AS_JSON)
        puts(text);
    else
        status = print_members(state);
    cJSON_Delete(state);
    free(text);
    return status;
}

static int print_loaded(const char *id, const char *socket)
{
    cJSON *object = cJSON_CreateObject();
    bool whole = cJSON_AddStringToObject(object, "model", id) && cJSON_AddStringToObject(object, "socket", socket);
    int status = whole ? print_json_line(object) : fail("out of memory");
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

int run_status(const struct options *options)
{
    return with_daemon(options, NULL, show_status);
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
