#include "client/lib/launcher.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <link.h>
#include <linux/limits.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define LOG_MODE (S_IRUSR | S_IWUSR)

int erg__launcher_lock(struct erg_launcher *launcher, const char *socket)
{
    (void)snprintf(launcher->log_path, sizeof launcher->log_path, "%s.log", socket);
    launcher->log = open(launcher->log_path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, LOG_MODE);
    if (launcher->log < 0)
        return ERG_FAIL(ERG_E_SYSTEM, "cannot open %s: %m", launcher->log_path);
    if (TEMP_FAILURE_RETRY(flock(launcher->log, LOCK_EX)) < 0) {
        erg__set_message("cannot lock %s: %m", launcher->log_path);
        close(launcher->log);
        return ERG_E_SYSTEM;
    }
    return 0;
}

void erg__launcher_unlock(struct erg_launcher *launcher)
{
    flock(launcher->log, LOCK_UN); /* Closing is not enough if another thread forked meanwhile. */
    close(launcher->log);
}

/* A file that a third user left beside ours, as anyone can in /tmp, is not run. */
static bool find_beside(const char *file, char program[PATH_MAX])
{
    static const char *const places[] = { "ergd", "../bin/ergd" };
    char resolved[PATH_MAX];
    struct stat ours, found;
    if (!realpath(file, resolved) || stat(resolved, &ours) < 0)
        return false;
    const char *folder = dirname(resolved);
    for (size_t i = 0; i < ERG_COUNT(places); i++)
        if (snprintf(program, PATH_MAX, "%s/%s", folder, places[i]) < PATH_MAX && stat(program, &found) == 0 &&
            S_ISREG(found.st_mode) && access(program, X_OK) == 0 &&
            (found.st_uid == ours.st_uid || found.st_uid == geteuid() || found.st_uid == 0))
            return true;
    return false;
}

/* Empty where the library is linked into the program. */
static const char *library_path(void)
{
    static const char anchor;
    Dl_info symbol;
    struct link_map *library;
    return dladdr1(&anchor, &symbol, (void **)&library, RTLD_DL_LINKMAP) ? library->l_name : "";
}

static const char *find_program(char buffer[PATH_MAX])
{
    const char *named = secure_getenv("ERG_DAEMON");
    if (named && named[0])
        return named;
    return find_beside("/proc/self/exe", buffer) || find_beside(library_path(), buffer) ? buffer : "ergd";
}

/* Returns 0 or an errno. The log is opened anew, so that the daemon does not share our lock on it. */
static int redirect(posix_spawn_file_actions_t *files, const char *log_path)
{
    int error;
    if ((error = posix_spawn_file_actions_addopen(files, STDIN_FILENO, "/dev/null", O_RDONLY, 0)) ||
        (error = posix_spawn_file_actions_addopen(files, STDOUT_FILENO, log_path, O_WRONLY | O_APPEND | O_TRUNC, 0)))
        return error;
    return posix_spawn_file_actions_adddup2(files, STDOUT_FILENO, STDERR_FILENO);
}

/* Returns 0 or an errno. The daemon gets none of the caller's blocked or ignored signals. */
static int spawn(pid_t *child, char *const arguments[], const char *log_path)
{
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    int error = redirect(&files, log_path);
    if (!error)
        error = posix_spawnp(child, arguments[0], &files, &attributes, arguments, environ);
    posix_spawn_file_actions_destroy(&files);
    posix_spawnattr_destroy(&attributes);
    return error;
}

int erg__launcher_run(const struct erg_launcher *launcher, const char *socket, const char *engine)
{
    char buffer[PATH_MAX];
    const char *arguments[] = { find_program(buffer), "--private", "--engine", engine, "--socket", socket, NULL };
    pid_t child;
    int error = spawn(&child, (char *const *)arguments, launcher->log_path);
    if (error) {
        errno = error;
        return ERG_FAIL(ERG_E_DAEMON, "cannot run %s: %m; put ergd on PATH, or set ERG_DAEMON to it", arguments[0]);
    }
    /* The daemon is this child's own child, so it never becomes the caller's zombie. */
    (void)TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
    return 0;
}

int erg__launcher_failure(const struct erg_launcher *launcher)
{
    char tail[512];
    off_t start = lseek(launcher->log, 0, SEEK_END) - (off_t)sizeof tail;
    ssize_t size = pread(launcher->log, tail, sizeof tail, ERG_MAX(start, 0));
    if (size <= 1)
        return ERG_FAIL(ERG_E_DAEMON, "a private daemon did not start, and logged nothing: %s", erg__message());
    tail[size - 1] = '\0'; /* in place of the last newline */
    const char *newline = strrchr(tail, '\n');
    return ERG_FAIL(ERG_E_DAEMON, "a private daemon did not start: %s (see %s)", newline ? newline + 1 : tail,
                    launcher->log_path);
}
