#include "daemon/pool.h"

#include "daemon/server.h"

#include <stdio.h>

/* Of the pool's four. Past these a user gets only one, so one user's slow plans leave threads for the others. */
#define SHARED_POOL_THREADS 2

static bool has_thread_for(const struct erg_user *user)
{
    return !user->pool_threads || user->server->users.pool_threads < SHARED_POOL_THREADS;
}

static void work(uv_work_t *request)
{
    struct erg_errand *errand = request->data;
    if ((errand->result = errand->work(errand)) < 0)
        snprintf(errand->message, sizeof errand->message, "%s", erg__message());
}

static void retry_waiting(struct erg_server *server)
{
    for (struct erg_user *user = server->users.first; user; user = user->next)
        for (struct erg_errand *errand; has_thread_for(user) && (errand = STAILQ_FIRST(&user->errands));) {
            STAILQ_REMOVE_HEAD(&user->errands, link);
            errand->retry(errand);
        }
}

static void after_work(uv_work_t *request, int status)
{
    (void)status;
    struct erg_errand *errand = request->data;
    struct erg_server *server = errand->user->server;
    errand->user->pool_threads--;
    server->users.pool_threads--;
    if (errand->result < 0)
        erg__set_message("%s", errand->message);
    errand->done(errand, errand->result);
    retry_waiting(server);
}

void erg__errand_start(struct erg_errand *errand)
{
    struct erg_user *user = errand->user;
    if (!has_thread_for(user)) {
        STAILQ_INSERT_TAIL(&user->errands, errand, link);
        return;
    }
    user->pool_threads++;
    user->server->users.pool_threads++;
    errand->request.data = errand;
    uv_queue_work(uv_default_loop(), &errand->request, work, after_work); /* It fails only without a function. */
}
