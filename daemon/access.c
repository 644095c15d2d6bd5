#include "daemon/access.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static bool names_group(const struct erg_config *config)
{
    return config->socket_group != (gid_t)-1;
}

mode_t erg__access_umask(const struct erg_config *config)
{
    return ACCESSPERMS & ~(config->socket_mode & (names_group(config) ? S_IRWXU : ACCESSPERMS));
}

int erg__access_apply(const struct erg_config *config, const char *suffix)
{
    char path[ERG_SUFFIXED_SIZE];
    snprintf(path, sizeof path, "%s%s", config->socket, suffix);
    struct stat before;
    if (stat(path, &before) < 0)
        return ERG_FAIL(ERG_E_SYSTEM, "cannot find %s: %m", path);
    if (names_group(config) && before.st_gid != config->socket_group &&
        (chmod(path, before.st_mode & S_IRWXU) < 0 || chown(path, (uid_t)-1, config->socket_group) < 0)) {
        erg__set_message("cannot give %s to group %u, of which the daemon must be a member: %m", path,
                         config->socket_group);
        (void)chmod(path, before.st_mode & ACCESSPERMS);
        return ERG_E_SYSTEM;
    }
    return chmod(path, config->socket_mode) < 0 ? ERG_FAIL(ERG_E_SYSTEM, "cannot set the mode of %s: %m", path) : 0;
}
