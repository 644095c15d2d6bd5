#include "daemon/pool.h"

#include "daemon/server.h"

#include <stdio.h>

#define POOL_THREADS 4   /* libuv's */
#define SHARED_THREADS 2 /* With so many errands under way, a user gets only one thread. */

static bool has_thread_for(const struct erg_user *user)
{
    return !user->pool_threads || user->server->users.pool_threads < SHARED_THREADS;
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

static void after_own_thread(struct erg_note *note)
{
    struct erg_errand *errand = ERG_CONTAINER(note, struct erg_errand, over);
    struct erg_server *server = errand->user->server;
    pthread_join(errand->thread, NULL);
    if (--server->users.own_threads == 0)
        uv_unref((uv_handle_t *)&server->inbox.bell);
    after_work(&errand->request, 0);
}

static void *work_on_own_thread(void *argument)
{
    struct erg_errand *errand = argument;
    work(&errand->request);
    erg__inbox_post(&errand->user->server->inbox, &errand->over, after_own_thread);
    return NULL;
}

/* An errand can take minutes, so none waits for other users' to end. As the pool's do, it keeps the loop alive. */
static bool start_own_thread(struct erg_errand *errand)
{
    struct erg_server *server = errand->user->server;
    if (pthread_create(&errand->thread, NULL, work_on_own_thread, errand) != 0)
        return false;
    server->users.own_threads++;
    uv_ref((uv_handle_t *)&server->inbox.bell);
    return true;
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
    if (user->server->users.pool_threads > POOL_THREADS && start_own_thread(errand))
        return;
    uv_queue_work(uv_default_loop(), &errand->request, work, after_work); /* It fails only without a function. */
}
