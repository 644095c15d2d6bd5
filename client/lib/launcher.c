#include "client/lib/launcher.h"

#include "client/lib/installed.h"
#include "protocol/job.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <link.h>
#include <linux/limits.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>

#define LOG_SUFFIX ".log"
#define LOG_MODE (S_IRUSR | S_IWUSR)
#define LONGEST_LOG (1 << 20)
#define KEPT_LOG (LONGEST_LOG / 4) /* holds the flight recorder of the largest device */

/* Held while a log is open here. A child forked by another thread would keep its lock, and bar every later start. */
static pthread_mutex_t no_forking = PTHREAD_MUTEX_INITIALIZER;

static void forbid_forks(void)
{
    pthread_mutex_lock(&no_forking);
}

static void allow_forks(void)
{
    pthread_mutex_unlock(&no_forking);
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(forbid_forks, allow_forks, allow_forks);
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
    bool found = find_beside(library_path(), buffer) || find_beside("/proc/self/exe", buffer) ||
                 find_beside(erg__installed_daemon, buffer);
    return found ? buffer : "ergd";
}

/* Returns 0 or an errno. Standard input comes last, as the log may have its number. */
static int redirect(posix_spawn_file_actions_t *files, int log)
{
    int error;
    if ((error = posix_spawn_file_actions_adddup2(files, log, STDOUT_FILENO)) ||
        (error = posix_spawn_file_actions_adddup2(files, log, STDERR_FILENO)))
        return error;
    return posix_spawn_file_actions_addopen(files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
}

/* Returns 0 or an errno. The daemon gets none of the caller's blocked or ignored signals. */
static int spawn(pid_t *child, char *const arguments[], int log)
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
    int error = redirect(&files, log);
    if (!error)
        error = posix_spawnp(child, arguments[0], &files, &attributes, arguments, environ);
    posix_spawn_file_actions_destroy(&files);
    posix_spawnattr_destroy(&attributes);
    return error;
}

/* srun may bind each task to one core, but the daemon works for them all. A child has the affinity of its thread. */
static int spawn_on_step_cores(pid_t *child, char *const arguments[], int log)
{
    struct erg_cores own, step = erg__job_cores();
    const bool widened =
        sched_getaffinity(0, sizeof own.sets, own.sets) == 0 && sched_setaffinity(0, sizeof step.sets, step.sets) == 0;
    const int error = spawn(child, arguments, log);
    if (widened)
        sched_setaffinity(0, sizeof own.sets, own.sets);
    return error;
}

/* Keeps the end, which tells why the last daemon left. Returns the length. */
static off_t shorten_log(int log)
{
    off_t length = lseek(log, 0, SEEK_END);
    char *end = length > LONGEST_LOG ? malloc(KEPT_LOG) : NULL;
    if (end && pread(log, end, KEPT_LOG, length - KEPT_LOG) == KEPT_LOG && ftruncate(log, 0) == 0)
        length = write(log, end, KEPT_LOG);
    free(end);
    return length;
}

static int run_daemon(struct erg_launcher *launcher, const struct erg_address *address, int log, const char *log_path)
{
    if (flock(log, LOCK_EX | LOCK_NB) < 0)
        return errno == EWOULDBLOCK
                   ? ERG_FAIL(ERG_E_GONE, "a private daemon is still starting or leaving (see %s)", log_path)
                   : ERG_FAIL(ERG_E_SYSTEM, "cannot lock %s: %m", log_path);
    char buffer[PATH_MAX];
    const char *engine = erg__job_engine(address->engine[0] ? address->engine : "auto");
    const char *arguments[] = {
        find_program(buffer), "--private", "--engine", engine, "--socket", address->socket, NULL
    };
    struct erg_launcher begun = { .tried = true, .log_start = shorten_log(log) };
    int error = (erg__job_id() ? spawn_on_step_cores : spawn)(&begun.starter, (char *const *)arguments, log);
    if (error) {
        errno = error;
        return ERG_FAIL(ERG_E_DAEMON, "cannot run %s: %m; put ergd on PATH, or set ERG_DAEMON to it", arguments[0]);
    }
    *launcher = begun;
    return ERG_WAIT_A_MOMENT;
}

static int report_failure(const struct erg_launcher *launcher, int error, int log, const char *log_path)
{
    char tail[512];
    off_t start = lseek(log, 0, SEEK_END) - (off_t)sizeof tail;
    ssize_t size = pread(log, tail, sizeof tail, ERG_MAX(start, launcher->log_start));
    if (size <= 1)
        return ERG_FAIL(error, "a private daemon did not start, and logged nothing: %s", erg__message());
    tail[size - 1] = '\0'; /* in place of the last newline */
    const char *newline = strrchr(tail, '\n');
    return ERG_FAIL(error, "a private daemon did not start: %s (see %s)", newline ? newline + 1 : tail, log_path);
}

static int use_log(struct erg_launcher *launcher, const struct erg_address *address)
{
    char path[ERG_SUFFIXED_SIZE];
    (void)snprintf(path, sizeof path, "%s" LOG_SUFFIX, address->socket);
    int log = open(path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC | O_NOFOLLOW, LOG_MODE);
    if (log < 0)
        return ERG_FAIL(ERG_E_SYSTEM, "cannot open %s: %m", path);
    /* Where one has served before, the device may only need time to recover. */
    int state = launcher->tried ? report_failure(launcher, address->known ? ERG_E_GONE : ERG_E_DAEMON, log, path)
                                : run_daemon(launcher, address, log, path);
    close(log);
    return state;
}

int erg__launcher_start(struct erg_launcher *launcher, const struct erg_address *address)
{
    char path[ERG_PATH_SIZE];
    memcpy(path, address->socket, sizeof path);
    int state = erg__make_private_folder(dirname(path)); /* It may have been cleared away since it was found. */
    if (state)
        return state;
    forbid_forks();
    state = use_log(launcher, address);
    allow_forks();
    return state;
}

/* The daemon is the starter's own child, so it never becomes the caller's zombie. */
int erg__launcher_await(struct erg_launcher *launcher)
{
    if (launcher->starter && waitpid(launcher->starter, NULL, WNOHANG) == 0)
        return ERG_WAIT_A_MOMENT;
    launcher->starter = 0;
    return 0;
}

void erg__launcher_abandon(struct erg_launcher *launcher)
{
    if (erg__launcher_await(launcher) && kill(launcher->starter, SIGKILL) == 0)
        (void)TEMP_FAILURE_RETRY(waitpid(launcher->starter, NULL, 0));
    *launcher = (struct erg_launcher){ 0 };
}
