#include "client/lib/address.h"

#include <libgen.h>
#include <string.h>
#include <unistd.h>

int erg__check_guarded_folder(const char *folder, struct stat *found)
{
    if (stat(folder, found) < 0 || !S_ISDIR(found->st_mode) || found->st_mode & (S_IWGRP | S_IWOTH))
        return ERG_FAIL(ERG_E_DAEMON, "%s is not a folder that only its owner may write to", folder);
    return 0;
}

static int check_service_owner(const char *socket, uid_t owner)
{
    char path[ERG_PATH_SIZE];
    memcpy(path, socket, sizeof path);
    struct stat folder;
    int error = erg__check_guarded_folder(dirname(path), &folder);
    if (!error && owner != 0 && owner != folder.st_uid)
        return ERG_FAIL(ERG_E_DAEMON, "it is run by user %u, who is neither root nor the owner of its folder", owner);
    return error;
}

int erg__address_check_owner(const struct erg_address *address, uid_t owner)
{
    if (address->origin == ERG_SYSTEM_DAEMON)
        return check_service_owner(address->socket, owner);
    if (address->origin == ERG_PRIVATE_DAEMON && owner != geteuid())
        return ERG_FAIL(ERG_E_DAEMON, "it is run by user %u, but a private daemon must be your own", owner);
    if (address->known && owner != address->owner)
        return ERG_FAIL(ERG_E_DAEMON, "it is now run by user %u, not by user %u as before", owner, address->owner);
    return 0;
}
