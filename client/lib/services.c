#include "client/lib/services.h"

#include "client/lib/patience.h"
#include "protocol/interrupt.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#define SERVICE_FOLDER "/run/ergd"
#define SERVICE_SOCKET "ergd.sock"
#define IDLE_LOAD 0.05

#define ANSWER_NS (erg__patience_ns / 30) /* for one service, before the others are asked */
#define TURN_NS (erg__patience_ns / 30)   /* for this user's other processes to choose */
#define GAP_NS (erg__patience_ns / 20)    /* between a daemon's clean exit and its successor's first file */
#define RESTART_NS (erg__patience_ns / 6) /* for a service that seems to be restarting */
#define PAUSE_NS (50 * ERG_NS_PER_MS)

/* One round of all the services, in order of name. */
struct survey {
    const char *engine;
    int64_t deadline;
    struct erg_connection best; /* It stays open, so that others who are choosing count us. */
    double best_cost;
    bool found;
    bool missing;        /* One is restarting, or does not answer. */
    bool missing_before; /* It might have changed the engine or the kind of device that was chosen. */
    int error;           /* of one that is there, but did not answer or refused us */
    char cause[512];
};

/* Load counts for most, but it lags. Clients count at once, which spreads a burst of them. */
static double cost_of(const struct erg_report *report)
{
    return (report->load + IDLE_LOAD) * (report->clients + erg__jitter()) + (report->draining ? 1e9 : 0);
}

static bool runs_gpu(const struct erg_connection *connection)
{
    return strcmp(connection->address.engine, "gpu") == 0;
}

/* Leaves the loser in `candidate`. The first of the better engine decides the kind of device. */
static void consider(struct survey *survey, struct erg_connection *candidate)
{
    if (survey->engine[0] && strcmp(candidate->address.engine, survey->engine) != 0)
        return;
    struct erg_connection best = survey->best;
    double cost = cost_of(&candidate->report);
    if (!survey->found || runs_gpu(candidate) > runs_gpu(&best))
        survey->missing_before = survey->missing && runs_gpu(candidate);
    else if (runs_gpu(candidate) != runs_gpu(&best) || strcmp(candidate->report.kind, best.report.kind) != 0 ||
             cost >= survey->best_cost)
        return;
    survey->best = *candidate;
    survey->best_cost = cost;
    survey->found = true;
    *candidate = best;
}

/* A daemon that was killed leaves its socket, and one that is starting has only its lock. One that has just stopped
 * cleanly, as for a restart by hand, leaves only the time of its folder. */
static bool seems_restarting(const char *socket, const char *folder)
{
    char lock[ERG_SUFFIXED_SIZE];
    (void)snprintf(lock, sizeof lock, "%s.lock", socket);
    if (access(socket, F_OK) == 0 || access(lock, F_OK) == 0)
        return true;
    struct stat found;
    struct timespec now;
    return stat(folder, &found) == 0 && clock_gettime(CLOCK_REALTIME, &now) == 0 &&
           llabs((now.tv_sec - found.st_mtim.tv_sec) * ERG_NS_PER_SECOND + now.tv_nsec - found.st_mtim.tv_nsec) <
               GAP_NS;
}

static bool may_use(struct erg_address *address, const char *folder)
{
    char path[PATH_MAX];
    struct stat found;
    return erg__check_guarded_folder(folder, &found) == 0 &&
           snprintf(path, sizeof path, "%s/" SERVICE_SOCKET, folder) < PATH_MAX &&
           erg__socket_path(address->socket, path) == 0 &&
           (faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) == 0 || errno == ENOENT);
}

static void visit(struct survey *survey, const char *folder)
{
    struct erg_address address = { .origin = ERG_SYSTEM_DAEMON };
    if (!may_use(&address, folder))
        return;
    struct erg_connection candidate;
    int64_t deadline = erg__now_ns() + ANSWER_NS;
    int error = erg__connection_init(&candidate, &address);
    if (!error && !(error = erg__connection_run(&candidate, NULL, NULL, ERG_MIN(deadline, survey->deadline))))
        consider(survey, &candidate);
    erg__connection_destroy(&candidate);
    survey->missing |= error == ERG_E_TIMEOUT || (error == ERG_E_GONE && seems_restarting(address.socket, folder));
    if (error && error != ERG_E_GONE && error != ERG_E_DAEMON) {
        survey->error = error;
        (void)snprintf(survey->cause, sizeof survey->cause, "%s", erg__message());
    }
}

/* A service counts those who are only looking at it, so a burst that looked all at once could all turn from the same
 * one. A user's processes therefore take turns; the lock is each user's own, so that nobody can hold up another.
 * Returns its descriptor, or -1. Without the lock the choice is merely less even. */
static int take_turn(int64_t deadline)
{
    char path[ERG_PATH_SIZE];
    if (erg__choosing_lock_path(path) < 0)
        return -1;
    int lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, S_IRUSR | S_IWUSR);
    int64_t now = erg__now_ns(), until = now + ERG_MIN(TURN_NS, (deadline - now) / 2);
    while (flock(lock, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK && (now = erg__now_ns()) < until &&
           !erg__check_interrupt())
        erg__sleep_on(-1, 0, now + (int64_t)(ERG_NS_PER_MS * (1 + erg__jitter())));
    return lock;
}

static void end_turn(int lock)
{
    if (lock < 0)
        return;
    (void)flock(lock, LOCK_UN); /* A child that another thread has forked would keep it. */
    close(lock);
}

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

static void visit_all(struct survey *survey, const char *services)
{
    struct dirent **entries = NULL;
    int count = scandir(services, &entries, is_visible, versionsort);
    int lock = count > 1 ? take_turn(survey->deadline) : -1;
    for (int i = 0; i < count; i++) {
        char folder[PATH_MAX];
        if (snprintf(folder, sizeof folder, "%s/%s", services, entries[i]->d_name) < PATH_MAX)
            visit(survey, folder);
        free(entries[i]);
    }
    end_turn(lock);
    free(entries);
}

/* Whether the choice might be another once the missing services are back. */
static bool in_doubt(const struct survey *survey)
{
    if (!survey->found)
        return survey->missing;
    return runs_gpu(&survey->best) ? survey->missing_before : survey->missing && !survey->engine[0];
}

static bool find_folder(char services[PATH_MAX])
{
    const char *named = secure_getenv("ERG_SERVICE_DIR");
    struct stat found;
    return realpath(named && named[0] ? named : SERVICE_FOLDER, services) &&
           erg__check_guarded_folder(services, &found) == 0;
}

int erg__find_service(struct erg_connection *connection, const char *engine, int64_t deadline)
{
    char services[PATH_MAX];
    if (!find_folder(services))
        return 0;
    for (int64_t began = erg__now_ns();;) {
        struct survey survey = { .engine = engine, .deadline = deadline };
        visit_all(&survey, services);
        if (erg__check_interrupt()) {
            erg__connection_destroy(&survey.best);
            return ERG_E_CANCELLED;
        }
        int64_t now = erg__now_ns();
        /* A service that takes connections is there, however slow it is. */
        bool only_slow = !survey.found && survey.error == ERG_E_TIMEOUT;
        bool settled = !in_doubt(&survey) || (!only_slow && now - began >= RESTART_NS);
        if (survey.found && (settled || now >= deadline)) {
            *connection = survey.best;
            return 1;
        }
        erg__connection_destroy(&survey.best);
        if (settled)
            return survey.error ? ERG_FAIL(survey.error, "%s", survey.cause) : 0;
        if (now >= deadline || (deadline == ERG_NEVER && now - began >= erg__patience_ns))
            return ERG_FAIL(now >= deadline ? ERG_E_TIMEOUT : ERG_E_DAEMON,
                            "the system service in %s is restarting, or does not answer", services);
        int64_t resume = now + (int64_t)(PAUSE_NS * (1 + erg__jitter()));
        erg__sleep_on(-1, 0, ERG_MIN(resume, deadline));
    }
}
