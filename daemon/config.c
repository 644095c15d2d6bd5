#include "daemon/config.h"

#include "kernels/order.h"
#include "protocol/message.h"

#include <grp.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_FILE_BYTES 65536
#define MAX_THREADS 1024
#define MIN_HANG_AFTER_MS 100
#define MAX_DELAY_MS 3600000
#define MAX_IDLE_S 31536000
#define MIN_HANDSHAKE_MS 100
#define MAX_COUNT (1 << 20)
#define MAX_BYTES ((size_t)1 << 50)

const char *const erg__engine_choices[] = { "auto", "gpu", "cpu" };

const struct erg_limit_rule erg__limit_rules[] = {
    [ERG_LIMIT_ATOMS] = { "atoms", ERG_MAX_ATOMS, 1, ERG_MAX_ATOMS },
    [ERG_LIMIT_MESSAGE_BYTES] = { "message_bytes", ERG_MAX_MESSAGE_BYTES, ERG_SMALL_MESSAGE_BYTES,
                                  ERG_MAX_MESSAGE_BYTES },
    [ERG_LIMIT_BATCH_FRAMES] = { "batch_frames", MAX_COUNT, 1, MAX_COUNT },
    [ERG_LIMIT_USER_CLIENTS] = { "user_clients", 4096, 1, MAX_COUNT },
    [ERG_LIMIT_USER_MESSAGE_BYTES] = { "user_message_bytes", 0, 0, MAX_BYTES },
    [ERG_LIMIT_USER_HANDLES] = { "user_handles", 0, 0, ERG_MAX_BINDINGS },
    [ERG_LIMIT_USER_MODELS] = { "user_models", 1024, 1, MAX_COUNT },
    [ERG_LIMIT_USER_MODEL_BYTES] = { "user_model_bytes", 0, 0, MAX_BYTES },
    [ERG_LIMIT_USER_PINNED_BYTES] = { "user_pinned_bytes", 0, 0, MAX_BYTES },
    [ERG_LIMIT_USER_DEVICE_BYTES] = { "user_device_bytes", 0, 0, MAX_BYTES },
    [ERG_LIMIT_HEAD_BYTES] = { "head_bytes", .usual = ERG_MAX_HEAD_BYTES },
    [ERG_LIMIT_ANSWER_NUMBERS] = { "answer_numbers", .usual = ERG_MAX_ANSWER_NUMBERS },
    [ERG_LIMIT_INLINE_NUMBERS] = { "inline_numbers", .usual = ERG_MAX_INLINE_NUMBERS },
    [ERG_LIMIT_OPEN_REQUESTS] = { "open_requests", .usual = ERG_MAX_OPEN_REQUESTS },
    [ERG_LIMIT_HANDLES] = { "handles", .usual = ERG_MAX_HANDLES },
    [ERG_LIMIT_WAITING_CONNECTIONS] = { "waiting_connections", .usual = 256 },
    [ERG_LIMIT_LANES] = { "lanes", .usual = ERG_MAX_BINDINGS },
};

struct erg_config erg__config_defaults(void)
{
    struct erg_config config = {
        .engine = ERG_ENGINE_AUTO,
        .socket_mode = 0660,
        .park_after_ms = 100,
        .hang_after_ms = 10000,
        .drain_s = 10,
        .socket_group = (gid_t)-1,
        .handshake_ms = 30000,
        .evict_unused_after_s = 10,
        .evict_loaded_after_s = 600,
    };
    for (int limit = 0; limit < ERG_CONFIG_LIMITS; limit++)
        config.limits[limit] = erg__limit_rules[limit].usual;
    return config;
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

static int read_socket_group(const cJSON *object, struct erg_config *config)
{
    const char *name = NULL;
    if (cJSON_IsNumber(erg__json_get(object, "socket_group")))
        return erg__json_integer(object, "socket_group", 0, INT32_MAX, (int *)&config->socket_group);
    int error = erg__json_text(object, "socket_group", &name);
    if (error || !name)
        return error;
    const struct group *group = name[0] ? getgrnam(name) : NULL;
    if (name[0] && !group)
        return ERG_FAIL(ERG_E_MESSAGE, "\"socket_group\": there is no group \"%.64s\"", name);
    config->socket_group = group ? group->gr_gid : (gid_t)-1;
    return 0;
}

static int read_limit(const cJSON *limits, const struct erg_limit_rule *rule, size_t *value)
{
    double number = 0;
    if (!erg__json_get(limits, rule->name))
        return 0;
    if (erg__json_number(limits, rule->name, &number) < 0 || number < (double)rule->least ||
        number > (double)rule->most || number != floor(number))
        return ERG_FAIL(ERG_E_MESSAGE, "\"%s\" must be a whole number from %zu to %zu", rule->name, rule->least,
                        rule->most);
    *value = (size_t)number;
    return 0;
}

static int read_limits(const cJSON *limits, struct erg_config *config)
{
    if (!limits)
        return 0;
    const char *names[ERG_CONFIG_LIMITS];
    for (int limit = 0; limit < ERG_CONFIG_LIMITS; limit++)
        names[limit] = erg__limit_rules[limit].name;
    int error = erg__json_keys(limits, "\"limits\"", names, ERG_CONFIG_LIMITS);
    for (int limit = 0; limit < ERG_CONFIG_LIMITS && !error; limit++)
        error = read_limit(limits, &erg__limit_rules[limit], &config->limits[limit]);
    return error;
}

static int read_settings(const cJSON *object, struct erg_config *config)
{
    static const char *const keys[] = { "engine",  "socket",        "socket_mode",          "socket_group",
                                        "threads", "park_after_ms", "exit_after_idle_s",    "hang_after_ms",
                                        "drain_s", "handshake_ms",  "evict_unused_after_s", "evict_loaded_after_s",
                                        "limits" };
    int error;
    if ((error = erg__json_keys(object, "the config", keys, ERG_COUNT(keys))) ||
        (error = erg__json_choice(object, "engine", erg__engine_choices, ERG_ENGINE_CHOICES, &config->engine)) ||
        (error = read_socket(object, config)) || (error = read_socket_mode(object, config)) ||
        (error = read_socket_group(object, config)) ||
        (error = erg__json_integer(object, "threads", 0, MAX_THREADS, &config->threads)) ||
        (error = erg__json_integer(object, "park_after_ms", 0, MAX_DELAY_MS, &config->park_after_ms)) ||
        (error = erg__json_integer(object, "exit_after_idle_s", 0, MAX_IDLE_S, &config->exit_after_idle_s)) ||
        (error = erg__json_integer(object, "hang_after_ms", MIN_HANG_AFTER_MS, MAX_DELAY_MS, &config->hang_after_ms)) ||
        (error = erg__json_integer(object, "drain_s", 0, MAX_DELAY_MS / 1000, &config->drain_s)) ||
        (error = erg__json_integer(object, "handshake_ms", MIN_HANDSHAKE_MS, MAX_DELAY_MS, &config->handshake_ms)) ||
        (error = erg__json_integer(object, "evict_unused_after_s", 0, MAX_IDLE_S, &config->evict_unused_after_s)) ||
        (error = erg__json_integer(object, "evict_loaded_after_s", 0, MAX_IDLE_S, &config->evict_loaded_after_s)))
        return error;
    return read_limits(erg__json_get(object, "limits"), config);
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
