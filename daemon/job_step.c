#include "daemon/job_step.h"

#include "daemon/log.h"
#include "daemon/loop.h"
#include "protocol/job.h"

#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Returns 0 for slurmstepd, and for a process that /proc hides, as it may hide root's. */
static int parent_within_step(int pid)
{
    char path[32], line[256];
    (void)snprintf(path, sizeof path, "/proc/%d/stat", pid);
    FILE *file = fopen(path, "re");
    if (!file)
        return 0;
    const char *name_end = fgets(line, sizeof line, file) ? strrchr(line, ')') : NULL;
    fclose(file);
    return name_end && !strstr(line, " (slurmstepd) ") ? (int)strtol(name_end + strlen(") S "), NULL, 10) : 0;
}

int erg__job_step_keeper(void)
{
    int pid = erg__job_id() ? getppid() : 0;
    for (int parent; pid > 1 && (parent = parent_within_step(pid));)
        pid = parent;
    return pid > 1 ? pid : 0;
}

static void on_end(uv_poll_t *watch, int status, int events)
{
    (void)status;
    (void)events;
    uv_poll_stop(watch);
    erg__log(LOG_INFO, "the job step that started this daemon has ended");
    kill(getpid(), SIGTERM);
}

void erg__job_step_follow(int keeper)
{
    static uv_poll_t watch;
    const int ended = keeper ? (int)syscall(SYS_pidfd_open, keeper, 0) : -1;
    if (ended >= 0 && uv_poll_init(uv_default_loop(), &watch, ended) == 0) {
        uv_poll_start(&watch, UV_READABLE, on_end);
        uv_unref((uv_handle_t *)&watch);
    } else if (keeper) {
        erg__log(LOG_WARNING, "cannot watch for the end of the job step: %m");
    }
}
