#include "daemon/config.h"

#include "protocol/message_json.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_FILE_BYTES 65536
#define MAX_THREADS 1024
#define MIN_HANG_AFTER_MS 100
#define MAX_DELAY_MS 3600000
#define MAX_IDLE_S 31536000

const char *const erg__engine_choices[] = { "auto", "gpu", "cpu" };

struct erg_config erg__config_defaults(void)
{
    return (struct erg_config){
        .engine = ERG_ENGINE_AUTO, .socket_mode = 0660, .park_after_ms = 100, .hang_after_ms = 10000, .drain_s = 10
    };
}

static int read_socket(const cJSON *object, struct erg_config *config)
{
    const char *socket = "";
    int error = erg__json_text(object, "socket", &socket);
    return error || !socket[0] ? error : erg__socket_path(config->socket, socket);
}

/* A string, because JSON has no octal numbers. */
static int read_socket_mode(const cJSON *object, struct erg_config *config)
{
    const char *mode = NULL;
    if (!erg__json_get(object, "socket_mode"))
        return 0;
    if (erg__json_text(object, "socket_mode", &mode) < 0 || strlen(mode) != 4 || mode[0] != '0' ||
        strspn(mode, "01234567") != 4)
        return ERG_FAIL(ERG_E_MESSAGE, "\"socket_mode\" must be a string of four octal digits, such as \"0660\"");
    config->socket_mode = (int)strtol(mode, NULL, 8);
    return 0;
}

static int read_settings(const cJSON *object, struct erg_config *config)
{
    static const char *const keys[] = {
        "engine", "socket", "socket_mode", "threads", "park_after_ms", "exit_after_idle_s", "hang_after_ms", "drain_s",
    };
    int error;
    if ((error = erg__json_keys(object, "the config", keys, ERG_COUNT(keys))) ||
        (error = erg__json_choice(object, "engine", erg__engine_choices, ERG_ENGINE_CHOICES, &config->engine)) ||
        (error = read_socket(object, config)) || (error = read_socket_mode(object, config)) ||
        (error = erg__json_integer(object, "threads", 0, MAX_THREADS, &config->threads)) ||
        (error = erg__json_integer(object, "park_after_ms", 0, MAX_DELAY_MS, &config->park_after_ms)) ||
        (error = erg__json_integer(object, "hang_after_ms", MIN_HANG_AFTER_MS, MAX_DELAY_MS, &config->hang_after_ms)) ||
        (error = erg__json_integer(object, "drain_s", 0, MAX_DELAY_MS / 1000, &config->drain_s)))
        return error;
    return erg__json_integer(object, "exit_after_idle_s", 0, MAX_IDLE_S, &config->exit_after_idle_s);
}

static int parse_file(cJSON **object, const char *path)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return ERG_FAIL(ERG_E_FILE, "%m");
    char text[MAX_FILE_BYTES + 1];
    size_t size = fread(text, 1, sizeof text, file);
    int error = ferror(file) ? ERG_FAIL(ERG_E_FILE, "%m") : 0;
    fclose(file);
    if (size > MAX_FILE_BYTES)
        return ERG_FAIL(ERG_E_LIMIT, "past the limit of %d bytes", MAX_FILE_BYTES);
    return error ? error : erg__json_parse(object, text, size);
}

int erg__config_read(struct erg_config *config, const char *path)
{
    cJSON *object = NULL;
    int error = parse_file(&object, path);
    if (!error)
        error = read_settings(object, config);
    cJSON_Delete(object);
    return error ? ERG_FAIL(error, "%s: %s", path, erg__message()) : 0;
}
