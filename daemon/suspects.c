#include "daemon/suspects.h"

#include "daemon/log.h"

#include <fcntl.h>
#include <unistd.h>

void erg__suspects_open(struct erg_suspects *suspects, int file)
{
    suspects->file = fcntl(file, F_DUPFD_CLOEXEC, 0);
    ssize_t bytes = pread(suspects->file, suspects->users, sizeof suspects->users, 0);
    suspects->count = (size_t)ERG_MAX(bytes, 0) / sizeof(uid_t);
}

void erg__suspects_close(struct erg_suspects *suspects)
{
    if (suspects->file >= 0)
        close(suspects->file);
}

bool erg__suspects_include(const struct erg_suspects *suspects, uid_t user)
{
    for (size_t k = 0; k < suspects->count; k++)
        if (suspects->users[k] == user)
            return true;
    return false;
}

void erg__suspects_leave(const struct erg_suspects *suspects, const uid_t *users, size_t count)
{
    ssize_t bytes = (ssize_t)(count * sizeof *users);
    if (suspects->file >= 0 &&
        (pwrite(suspects->file, users, (size_t)bytes, 0) != bytes || ftruncate(suspects->file, bytes)))
        erg__log(LOG_WARNING, "cannot note the fault's suspects for the next daemon: %m");
}
