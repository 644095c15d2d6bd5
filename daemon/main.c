/* ergd: the order of its life. */
#include "daemon/detach.h"
#include "daemon/heap.h"
#include "daemon/job_step.h"
#include "daemon/log.h"
#include "daemon/service.h"
#include "protocol/job.h"

#include <stdlib.h>
#include <sys/resource.h>

#define AFTER_DRAIN_MS 1000

/* Each handle takes up to four descriptors. */
static void raise_descriptor_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
}

static int fail(void)
{
    erg__log(LOG_ERR, "%s", erg__message());
    return EXIT_FAILURE;
}

int main(int argc, char **argv)
{
    struct erg_options options;
    int status = erg__options_read(&options, argc, argv), ready = -1;
    if (status != ERG_KEEP_GOING)
        return status;
    const int step_keeper = options.private ? erg__job_step_keeper() : 0;
    struct erg_config config;
    if (erg__options_configure(&options, &config) < 0 || (options.private && erg__detach(&ready) < 0))
        return fail();
    signal(SIGPIPE, SIG_IGN);
    raise_descriptor_limit();
    erg__heap_init();

    static struct erg_server server;
    static struct erg_service service;
    if (erg__service_init(&service, &server, &options) < 0)
        return fail();
    erg__job_step_follow(step_keeper);
    /* The private daemon before this one may have only begun to leave. */
    int lock_patience_ms = options.private ? 1000 * config.drain_s + AFTER_DRAIN_MS : 0;
    status = erg__server_start(&server, &config, lock_patience_ms) < 0 ? fail() : 0;
    if (status == EXIT_SUCCESS) {
        erg__service_ready(&service);
        if (options.private)
            erg__detach_ready(ready);
        erg__server_run(&server);
    }
    erg__server_destroy(&server);
    return status;
}
