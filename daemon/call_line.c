#include "daemon/call_line.h"

#include "daemon/ops.h"

#define SERVING_NS ERG_NS_PER_MS /* in each pass of the loop */

static void take_turns(uv_idle_t *turn_taker);

static void join_line(void *owner)
{
    struct erg_user *user = owner;
    if (STAILQ_EMPTY(&user->calls) || user->rest)
        return;
    STAILQ_INSERT_TAIL(&user->server->users.turns, user, turn);
    uv_idle_start(&user->server->users.turn_taker, take_turns);
}

/* Others' opens and batches need many passes of the loop. So while anybody else is connected, a user who has held up
 * a pass stands aside for as long again. */
static void take_turn(struct erg_user *user)
{
    struct erg_call *call = STAILQ_FIRST(&user->calls);
    STAILQ_REMOVE_HEAD(&user->calls, link);
    int64_t start = erg__now_ns();
    erg__ops_serve(call);
    int64_t took_ns = erg__now_ns() - start;
    if (took_ns > SERVING_NS && user->server->users.clients > user->clients) {
        uv_update_time(uv_default_loop());
        (void)erg__alarm_set(&user->rest, took_ns / ERG_NS_PER_MS, join_line, user);
    }
    join_line(user);
}

static void take_turns(uv_idle_t *turn_taker)
{
    struct erg_users *users = &((struct erg_server *)turn_taker->data)->users;
    int64_t end = erg__now_ns() + SERVING_NS;
    for (struct erg_user *user; erg__now_ns() < end && (user = STAILQ_FIRST(&users->turns));) {
        STAILQ_REMOVE_HEAD(&users->turns, turn);
        take_turn(user);
    }
    if (STAILQ_EMPTY(&users->turns))
        uv_idle_stop(turn_taker);
}

void erg__call_line_up(struct erg_call *call)
{
    struct erg_user *user = call->asker.user;
    bool had_none = STAILQ_EMPTY(&user->calls);
    STAILQ_INSERT_TAIL(&user->calls, call, link);
    if (had_none)
        join_line(user);
}
