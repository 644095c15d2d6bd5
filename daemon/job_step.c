#include "daemon/job_step.h"

#include "daemon/log.h"
#include "daemon/loop.h"

#include <sys/syscall.h>
#include <unistd.h>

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
