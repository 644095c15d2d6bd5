#include "daemon/given_values.h"
#include "daemon/pool.h"
#include "daemon/task.h"
#include "protocol/spin.h"

#include <stdlib.h>
#include <unistd.h>

#define TURN_NS (2 * ERG_NS_PER_MS) /* after which a handle whose answers keep coming lets the loop go round */

_Static_assert(ERG_MAX_OPEN_REQUESTS <= ERG_MAX_PENDING, "a caller has room for all of a connection's requests");

struct erg_relay {
    enum erg_use use;
    struct erg_tools tools;
    struct erg_served_lane *lane;
    int socket;
    struct erg_watch *watch; /* only while there are tasks: nothing reads a late wake-up byte in between */
    struct erg_chore
        *polling; /* in its place for a moment at the start of a wait, since waking takes longer than many do */
    int64_t polling_ends;
    bool moved_on; /* in the last step, so that a new wait begins */
    struct erg_spin spin;
    struct erg_alarm *next_turn;
    STAILQ_HEAD(, erg_task) tasks;  /* in the order in which they end */
    size_t task_count, frames_done; /* the second, of the oldest */
    double share_done;              /* its driver's, after the last step */

    /* While a step is away on the pool, that thread has the caller and the task's arrays. */
    struct erg_errand errand;
    struct erg_task *away;
    int64_t lingers_ns;         /* how long it goes on with that task; 0 if others are in flight too */
    bool owes_cancel, released; /* what came meanwhile */
    bool keeps_many_states;
};

static void advance(void *owner);

int erg__relay_create(struct erg_relay **relay, const struct erg_model *model, enum erg_precision precision,
                      const struct erg_msg *open)
{
    struct erg_relay *made = malloc(sizeof *made);
    if (!made)
        return ERG_NO_MEMORY();
    *made = (struct erg_relay){ .use = model->use, .socket = -1 };
    STAILQ_INIT(&made->tasks);
    int error = erg__tools_init(&made->tools, model, precision);
    if (error || (!made->tools.driver && (error = erg__given_to_caller(made->tools.caller, &made->tools.names, open))))
        erg__relay_free(made);
    else
        *relay = made;
    return error;
}

int erg__relay_attach(struct erg_relay *relay, struct erg_served_lane *lane)
{
    relay->lane = lane;
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends) < 0)
        return ERG_FAIL(ERG_E_SYSTEM, "the daemon cannot make a lane's socket: %m");
    relay->socket = ends[0];
    lane->socket = ends[1];
    erg__caller_attach(relay->tools.caller, lane->memory, relay->socket, 0);
    return erg__served_lane_start(lane);
}

/* A run that is cancelled still has an answer: the state reached. */
static bool serves_runs(const struct erg_relay *relay)
{
    return relay->use == ERG_FOR_SWEEPS || relay->use == ERG_FOR_MINIMA;
}

static void end_task(struct erg_relay *relay, struct erg_task *task, int error)
{
    STAILQ_REMOVE(&relay->tasks, task, erg_task, link);
    relay->task_count--;
    struct erg_draft reply = error ? erg__draft_error(error) : erg__draft(NULL);
    reply.arrays_inline = task->answer_inline;
    if (task->kind->answer && (!error || (error == ERG_E_CANCELLED && task->begun && serves_runs(relay))))
        task->kind->answer(task, &reply);
    erg__call_reply(task->call, &reply);
    erg__task_free(task);
}

enum { WAITING = 0, MOVED_ON = ERG_TASK_DONE + 1 };

static int begin(struct erg_task *task)
{
    int state = task->kind->begin ? task->kind->begin(task) : ERG_TASK_DONE;
    task->begun = state == 0;
    return state;
}

static int drive(struct erg_relay *relay, struct erg_task *task, bool arm)
{
    struct erg_caller *caller = relay->tools.caller;
    struct erg_driver *driver = relay->tools.driver;
    int state;
    if (!task->begun) {
        state = begin(task);
        driver->stop_asked = false;
        if (state)
            return state;
    } else if ((state = erg__caller_poll(caller, arm)) == WAITING) {
        return WAITING;
    } else if (state < 0) {
        erg__caller_fail(caller, state);
        erg__caller_forget(caller);
        driver->abandon(driver);
        return state;
    }
    state = driver->advance(driver, caller);
    return state ? state : MOVED_ON;
}

/* Takes one step with a task whose turn it is. Returns WAITING, MOVED_ON, ERG_TASK_DONE or its error.
 * With `arm`, waiting leaves the lane's socket to become readable. */
static int step(struct erg_relay *relay, struct erg_task *task, bool arm)
{
    if (relay->tools.driver)
        return drive(relay, task, arm);
    if (task->begun)
        return erg__caller_poll(relay->tools.caller, arm);
    int state = begin(task);
    return state ? state : MOVED_ON;
}

/* The first that has not begun, if it may; else the oldest. */
static struct erg_task *next_task(const struct erg_relay *relay)
{
    struct erg_task *task = STAILQ_FIRST(&relay->tasks);
    while (task && task->begun)
        task = STAILQ_NEXT(task, link);
    return task && task->overlaps ? task : STAILQ_FIRST(&relay->tasks);
}

/* Any step may go on with the frames of any request that has begun. */
static bool is_slow(const struct erg_relay *relay, const struct erg_task *next)
{
    for (const struct erg_task *task = STAILQ_FIRST(&relay->tasks); task; task = STAILQ_NEXT(task, link))
        if (task->is_slow && (task->begun || task == next))
            return true;
    return false;
}

static void after_step(struct erg_relay *relay, struct erg_task *task, int state)
{
    relay->keeps_many_states |= task->has_many_states;
    const bool goes_on = state == WAITING || state == MOVED_ON;
    relay->moved_on = state == MOVED_ON;
    if (!goes_on)
        end_task(relay, task, ERG_MIN(state, 0));
    struct erg_caller *caller = relay->tools.caller;
    relay->frames_done = erg__caller_pending(caller) ? erg__caller_progress(caller) : 0;
    relay->share_done = relay->tools.driver && goes_on ? relay->tools.driver->share_done : 0;
    if (relay->keeps_many_states && !erg__caller_pending(caller)) { /* No request is charged for them any more. */
        erg__caller_forget_states(caller);
        relay->keeps_many_states = false;
    }
}

static void end_all(struct erg_relay *relay, int error)
{
    while (!STAILQ_EMPTY(&relay->tasks))
        end_task(relay, STAILQ_FIRST(&relay->tasks), error);
}

/* If the lane cannot be watched, it ends every task. */
static bool watch_lane(struct erg_relay *relay)
{
    erg__chore_stop(&relay->polling);
    int error = relay->watch ? 0 : erg__watch_start(&relay->watch, relay->socket, UV_READABLE, advance, relay);
    if (error) {
        erg__caller_fail(relay->tools.caller, error);
        erg__caller_forget(relay->tools.caller);
        if (relay->tools.driver && relay->task_count && STAILQ_FIRST(&relay->tasks)->begun)
            relay->tools.driver->abandon(relay->tools.driver);
        end_all(relay, error);
    }
    return !error;
}

static void poll_lane(void *owner)
{
    struct erg_relay *relay = owner;
    erg__spin(&relay->spin);
    advance(relay);
}

/* Before a step: sees to it that the relay is advanced again. False if that ended every task. */
static bool follow_lane(struct erg_relay *relay, const struct erg_task *task)
{
    const int64_t now = erg__now_ns();
    if (!task->begun || relay->moved_on) {
        relay->polling_ends = now + task->call->server->engine->caller_spin_ns;
        erg__spin_reset(&relay->spin);
    }
    if (now >= relay->polling_ends || erg__chore_start(&relay->polling, poll_lane, relay))
        return watch_lane(relay);
    erg__watch_stop(&relay->watch);
    return true;
}

static void leave_lane(struct erg_relay *relay)
{
    erg__watch_stop(&relay->watch);
    erg__chore_stop(&relay->polling);
}

/* A driver ends its own exchanges, so that it can keep the state reached. */
static void stop_work(struct erg_relay *relay)
{
    if (relay->tools.driver)
        relay->tools.driver->stop_asked = true;
    else
        erg__caller_cancel(relay->tools.caller);
}

/* Each trip to the pool wakes two threads, which takes longer than many answers do. So this one stays for a moment. */
static int step_away(struct erg_errand *errand)
{
    struct erg_relay *relay = ERG_CONTAINER(errand, struct erg_relay, errand);
    struct erg_spin spin = { 0 };
    int state = step(relay, relay->away, !relay->lingers_ns);
    for (bool arm = !relay->lingers_ns; !arm && (state == WAITING || state == MOVED_ON);) {
        arm = erg__spin(&spin) >= relay->lingers_ns;
        state = step(relay, relay->away, arm);
    }
    return state;
}

static void come_back(struct erg_errand *errand, int state)
{
    struct erg_relay *relay = ERG_CONTAINER(errand, struct erg_relay, errand);
    if (!relay->released)
        after_step(relay, relay->away, state);
    relay->away = NULL;
    erg__caller_interrupt(relay->tools.caller, false);
    if (relay->released) {
        erg__relay_free(relay);
        return;
    }
    const bool watched = watch_lane(relay);
    if (watched && relay->owes_cancel)
        stop_work(relay);
    const bool only_waits = state == WAITING && watched && !relay->owes_cancel && next_task(relay)->begun;
    relay->owes_cancel = false;
    if (!only_waits)
        advance(relay);
}

static void try_again(struct erg_errand *errand)
{
    come_back(errand, MOVED_ON);
}

static void send_away(struct erg_relay *relay, struct erg_task *task)
{
    leave_lane(relay);
    relay->away = task;
    relay->lingers_ns = relay->task_count == 1 ? task->call->server->engine->caller_spin_ns : 0;
    relay->errand =
        (struct erg_errand){ .user = task->call->asker.user, .work = step_away, .done = come_back, .retry = try_again };
    erg__errand_start(&relay->errand);
}

/* A "set" is left to finish, so that it is done wholly or not at all. */
static void call_back(struct erg_relay *relay)
{
    relay->owes_cancel = true;
    erg__caller_interrupt(relay->tools.caller, relay->away->overlaps);
}

static void advance(void *owner)
{
    struct erg_relay *relay = owner;
    const int64_t turn_ends = erg__now_ns() + TURN_NS;
    for (struct erg_task *task; !relay->away && (task = next_task(relay));) {
        if (task->cancelled && !task->begun) {
            end_task(relay, task, ERG_FAIL(ERG_E_CANCELLED, "the request was cancelled before it began"));
            continue;
        }
        if (is_slow(relay, task)) {
            send_away(relay, task);
            break;
        }
        if (!follow_lane(relay, task))
            break;
        int state = step(relay, task, !relay->polling);
        after_step(relay, task, state);
        if (state == WAITING)
            return;
        if (relay->task_count && erg__now_ns() > turn_ends && !erg__alarm_set(&relay->next_turn, 1, advance, relay))
            return;
    }
    leave_lane(relay);
}

static int read_task(struct erg_task *task)
{
    const cJSON *positions = erg__json_get(task->head, "positions");
    bool binary = positions ? !cJSON_IsArray(positions) : task->call->msg.data_bytes > 0;
    int error = erg__json_bool(task->head, "binary", &binary);
    task->answer_inline = !binary;
    task->copy_allowance = erg__limit(task->call->server, ERG_LIMIT_ANSWER_NUMBERS);
    return error ? error : task->kind->read(task);
}

int erg__relay_serve(struct erg_relay *relay, const struct erg_task_kind *kind, struct erg_call *call)
{
    if (!(kind->uses >> relay->use & 1))
        return ERG_FAIL(ERG_E_ARGUMENT, "this handle was opened for %s; open one with \"use\": \"%s\"",
                        erg__use_names[relay->use], erg__use_names[__builtin_ctz(kind->uses)]);
    struct erg_task *task = calloc(1, kind->bytes);
    if (!task)
        return ERG_NO_MEMORY();
    *task = (struct erg_task){ .kind = kind, .tools = &relay->tools, .call = call, .head = call->msg.head };
    int error = read_task(task);
    if (error) {
        erg__task_free(task);
        return error;
    }
    STAILQ_INSERT_TAIL(&relay->tasks, task, link);
    relay->task_count++;
    advance(relay);
    return 0;
}

int erg__relay_progress(struct erg_relay *relay, struct erg_call *call)
{
    advance(relay);
    const struct erg_task *oldest = STAILQ_FIRST(&relay->tasks);
    struct erg_draft reply = erg__draft(NULL);
    erg__draft_number(&reply, reply.head, "requests", (double)relay->task_count);
    if (relay->tools.driver) {
        erg__draft_number(&reply, reply.head, "share_done", relay->share_done);
    } else {
        erg__draft_number(&reply, reply.head, "frames", oldest ? (double)oldest->frames : 0);
        erg__draft_number(&reply, reply.head, "frames_done", oldest ? (double)relay->frames_done : 0);
    }
    erg__call_reply(call, &reply);
    return 0;
}

static void cancel_all(struct erg_relay *relay)
{
    for (struct erg_task *task = STAILQ_FIRST(&relay->tasks); task; task = STAILQ_NEXT(task, link))
        task->cancelled = true;
    if (relay->away)
        call_back(relay);
    else
        stop_work(relay);
}

int erg__relay_cancel(struct erg_relay *relay, struct erg_call *call)
{
    struct erg_draft reply = erg__draft(NULL);
    erg__draft_number(&reply, reply.head, "requests", (double)relay->task_count);
    cancel_all(relay);
    erg__call_reply(call, &reply);
    advance(relay);
    return 0;
}

void erg__relay_stop_runs(struct erg_relay *relay)
{
    if (serves_runs(relay))
        cancel_all(relay);
}

void erg__relay_free(struct erg_relay *relay)
{
    if (!relay)
        return;
    relay->released = true;
    if (relay->away) {
        call_back(relay);
        return;
    }
    if (relay->task_count)
        end_all(relay, ERG_FAIL(ERG_E_UNKNOWN, "the handle was released before this request was done"));
    leave_lane(relay);
    erg__alarm_stop(&relay->next_turn);
    if (relay->socket >= 0)
        close(relay->socket);
    erg__tools_fini(&relay->tools);
    if (relay->lane)
        erg__served_lane_close(relay->lane);
    free(relay);
}
