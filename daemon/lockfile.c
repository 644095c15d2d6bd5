#include "daemon/lockfile.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define RETRY_MS 5

/* Returns 1 with the lock, 0 if another daemon has it, or an error. */
static int try_lock(struct erg_lockfile *lock)
{
    for (;;) {
        int descriptor = open(lock->path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, S_IRUSR | S_IWUSR);
        if (descriptor < 0)
            return ERG_FAIL(ERG_E_SYSTEM, "cannot open %s: %m", lock->path);
        struct stat locked;
        if (flock(descriptor, LOCK_EX | LOCK_NB) < 0 || fstat(descriptor, &locked) < 0) {
            int result = errno == EWOULDBLOCK ? 0 : ERG_FAIL(ERG_E_SYSTEM, "cannot lock %s: %m", lock->path);
            close(descriptor);
            return result;
        }
        if (locked.st_nlink) {
            lock->descriptor = descriptor;
            return 1;
        }
        close(descriptor); /* Its last holder removed the file after we opened it. */
    }
}

/* nng would replace any file at the path, a user's own included. */
static int remove_stale(const char *socket, const char *suffix)
{
    char path[ERG_SUFFIXED_SIZE];
    snprintf(path, sizeof path, "%s%s", socket, suffix);
    struct stat found;
    if (lstat(path, &found) < 0)
        return 0;
    if (!S_ISSOCK(found.st_mode))
        return ERG_FAIL(ERG_E_FILE, "%s exists and is not a socket; choose another path", path);
    return unlink(path) < 0 ? ERG_FAIL(ERG_E_SYSTEM, "cannot remove the stale socket %s: %m", path) : 0;
}

int erg__lockfile_take(struct erg_lockfile *lock, const char *socket, int patience_ms)
{
    lock->descriptor = -1;
    snprintf(lock->path, sizeof lock->path, "%s.lock", socket);
    int result;
    for (int waited = 0; (result = try_lock(lock)) == 0; waited += RETRY_MS) {
        if (waited >= patience_ms)
            return ERG_FAIL(ERG_E_DAEMON, "another daemon already serves %s", socket);
        usleep(RETRY_MS * 1000);
    }
    if (result < 0 || (result = remove_stale(socket, "")) || (result = remove_stale(socket, ERG_LANE_SUFFIX)))
        erg__lockfile_release(lock);
    return result;
}

void erg__lockfile_release(struct erg_lockfile *lock)
{
    if (lock->descriptor < 0)
        return;
    unlink(lock->path);
    close(lock->descriptor);
    lock->descriptor = -1;
}
