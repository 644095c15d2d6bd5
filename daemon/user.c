#include "daemon/user.h"

#include "daemon/limit.h"
#include "daemon/server.h"

#include <stdlib.h>

/* Before the loop waits, and so straight after a reload. */
static void publish_limits(uv_prepare_t *publisher)
{
    struct erg_server *server = publisher->data;
    server->users.longest_message = erg__limit(server, ERG_LIMIT_MESSAGE_BYTES);
    server->users.most_message_bytes = erg__limit(server, ERG_LIMIT_USER_MESSAGE_BYTES);
}

void erg__users_init(struct erg_server *server)
{
    struct erg_users *users = &server->users;
    STAILQ_INIT(&users->turns);
    TAILQ_INIT(&users->waits);
    users->host_bytes = uv_get_total_memory();
    users->started_ns = users->samples[0].at_ns = users->samples[1].at_ns = erg__now_ns();
    uv_idle_init(uv_default_loop(), &users->turn_taker);
    uv_idle_init(uv_default_loop(), &users->waker);
    uv_prepare_init(uv_default_loop(), &users->publisher);
    users->turn_taker.data = users->waker.data = users->publisher.data = server;
    uv_prepare_start(&users->publisher, publish_limits);
    uv_unref((uv_handle_t *)&users->publisher);
    publish_limits(&users->publisher);
}

struct erg_user *erg__user_find(struct erg_server *server, uid_t uid)
{
    static pthread_mutex_t adding = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&adding);
    struct erg_user *user = server->users.first;
    while (user && user->uid != uid)
        user = user->next;
    if (!user && (user = malloc(sizeof *user))) {
        *user = (struct erg_user){ .next = server->users.first, .server = server, .uid = uid };
        STAILQ_INIT(&user->calls);
        STAILQ_INIT(&user->errands);
        server->users.first = user;
    }
    pthread_mutex_unlock(&adding);
    return user;
}
