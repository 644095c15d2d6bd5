#include "daemon/limit.h"

#include "daemon/log.h"
#include "daemon/server.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>

#define LOG_INTERVAL_NS (1000 * ERG_NS_PER_MS)

/* Sockets that admit only their owner have one user, who may take everything. */
static size_t share(const struct erg_server *server, size_t whole, size_t parts)
{
    return server->config.socket_mode & (S_IRWXG | S_IRWXO) ? whole / parts : whole;
}

size_t erg__limit(const struct erg_server *server, enum erg_limit limit)
{
    size_t value = limit < ERG_CONFIG_LIMITS ? server->config.limits[limit] : erg__limit_rules[limit].usual;
    if (value)
        return value;
    switch (limit) {
    case ERG_LIMIT_USER_HANDLES:
        return share(server, ERG_MAX_BINDINGS, 2);
    case ERG_LIMIT_USER_DEVICE_BYTES:
        return share(server, server->engine->memory_bytes, 2);
    case ERG_LIMIT_USER_PINNED_BYTES:
        return share(server, server->users.host_bytes, 4);
    default:
        return share(server, server->users.host_bytes, 8);
    }
}

int erg__refuse(struct erg_asker asker, enum erg_limit limit, const char *why, ...)
{
    char cause[160];
    va_list arguments;
    va_start(arguments, why);
    vsnprintf(cause, sizeof cause, why, arguments);
    va_end(arguments);
    struct erg_server *server = asker.user->server;
    server->users.refusals[limit]++;
    erg__set_message("past the daemon's limit \"%s\" of %zu: %s", erg__limit_rules[limit].name,
                     erg__limit(server, limit), cause);
    return erg__log_refusal(asker, ERG_E_LIMIT);
}

int erg__log_refusal(struct erg_asker asker, int error)
{
    struct erg_user *user = asker.user;
    int64_t now = erg__now_ns();
    if (now < user->quiet_until_ns) {
        user->unlogged++;
        return error;
    }
    char others[64] = "";
    if (user->unlogged)
        snprintf(others, sizeof others, " (and %" PRIu64 " more since this user's last line)", user->unlogged);
    erg__log(LOG_WARNING, "refused uid %u pid %d: %s%s", user->uid, asker.process, erg__message(), others);
    user->quiet_until_ns = now + LOG_INTERVAL_NS;
    user->unlogged = 0;
    return error;
}
