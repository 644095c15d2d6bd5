#include "daemon/task.h"

#include <stdlib.h>
#include <unistd.h>

#define TURN_NS (2 * ERG_NS_PER_MS) /* after which a handle whose answers keep coming lets the loop go round */

_Static_assert(ERG_MAX_OPEN_REQUESTS <= ERG_MAX_PENDING, "a caller has room for all of a connection's requests");

struct erg_relay {
    enum erg_use use;
    struct erg_tools tools;
    struct erg_driver *driver; /* NULL for energies */
    int socket;
    struct erg_watch *watch; /* only while there are tasks: nothing reads a late wake-up byte in between */
    struct erg_alarm *next_turn;
    STAILQ_HEAD(, erg_task) tasks; /* in the order in which they end */
    size_t task_count;
};

static int create_driver(struct erg_relay *relay, const struct erg_model *model, enum erg_precision precision)
{
    struct erg_tools *tools = &relay->tools;
    int error = 0;
    if (model->use == ERG_FOR_TRIALS && !(error = erg__trials_create(&tools->trials, model, precision)))
        relay->driver = erg__trials_driver(tools->trials);
    if (model->use == ERG_FOR_SWEEPS && !(error = erg__sweeper_create(&tools->sweeper, model, precision)))
        relay->driver = erg__sweeper_driver(tools->sweeper);
    if (model->use == ERG_FOR_MINIMA && !(error = erg__minimizer_create(&tools->minimizer, model, precision)))
        relay->driver = erg__minimizer_driver(tools->minimizer);
    return tools->trials || tools->sweeper ? erg__molecules_init(&tools->molecules, model) : error;
}

int erg__relay_create(struct erg_relay **relay, const struct erg_model *model, enum erg_precision precision)
{
    struct erg_relay *made = malloc(sizeof *made);
    if (!made)
        return ERG_NO_MEMORY();
    enum erg_term terms[ERG_TERM_COUNT];
    *made = (struct erg_relay){
        .use = model->use,
        .tools = { .atoms = model->atoms, .terms = erg__model_terms(model, terms) },
        .socket = -1,
    };
    STAILQ_INIT(&made->tasks);
    int error = erg__caller_create(&made->tools.caller, model, precision);
    if (error || (error = create_driver(made, model, precision)))
        erg__relay_free(made);
    else
        *relay = made;
    return error;
}

int erg__relay_attach(struct erg_relay *relay, struct erg_served_lane *lane)
{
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

static void end_oldest(struct erg_relay *relay, int error)
{
    struct erg_task *task = STAILQ_FIRST(&relay->tasks);
    STAILQ_REMOVE_HEAD(&relay->tasks, link);
    relay->task_count--;
    struct erg_draft reply = error ? erg__draft_error(error) : erg__draft(NULL);
    reply.arrays_inline = task->answer_inline;
    if (task->kind->answer && (!error || (error == ERG_E_CANCELLED && task->begun && serves_runs(relay))))
        task->kind->answer(task, &reply);
    erg__call_reply(task->call, &reply);
    erg__task_free(task);
}

static int begin(struct erg_relay *relay, struct erg_task *task)
{
    if (task->cancelled)
        return ERG_FAIL(ERG_E_CANCELLED, "the request was cancelled before it began");
    int state = task->kind->begin ? task->kind->begin(task) : ERG_TASK_DONE;
    task->begun = state == 0;
    relay->driver->stop_asked = false;
    return state;
}

enum { WAITING = 0, MOVED_ON = ERG_TASK_DONE + 1 };

/* Takes one step with the oldest task. Returns one of those two, ERG_TASK_DONE or its error. */
static int step(struct erg_relay *relay, struct erg_task *task)
{
    struct erg_caller *caller = relay->tools.caller;
    if (!relay->driver)
        return erg__caller_poll(caller, true);
    int state;
    if (!task->begun) {
        if ((state = begin(relay, task)))
            return state;
    } else if ((state = erg__caller_poll(caller, true)) == WAITING) {
        return WAITING;
    } else if (state < 0) {
        erg__caller_fail(caller, state);
        erg__caller_forget(caller);
        relay->driver->abandon(relay->driver);
        return state;
    }
    state = relay->driver->advance(relay->driver, caller);
    return state ? state : MOVED_ON;
}

static void advance(void *owner)
{
    struct erg_relay *relay = owner;
    const int64_t turn_ends = erg__now_ns() + TURN_NS;
    while (!STAILQ_EMPTY(&relay->tasks)) {
        int state = step(relay, STAILQ_FIRST(&relay->tasks));
        if (state == WAITING)
            return;
        if (state != MOVED_ON)
            end_oldest(relay, ERG_MIN(state, 0));
        if (relay->task_count && erg__now_ns() > turn_ends && !erg__alarm_set(&relay->next_turn, 1, advance, relay))
            return;
    }
    erg__watch_stop(&relay->watch);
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
    int error = relay->watch ? 0 : erg__watch_start(&relay->watch, relay->socket, UV_READABLE, advance, relay);
    if (error || (error = read_task(task))) {
        erg__task_free(task);
        if (!relay->task_count)
            erg__watch_stop(&relay->watch);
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
    if (relay->driver) {
        erg__draft_number(&reply, reply.head, "share_done", oldest && oldest->begun ? relay->driver->share_done : 0);
    } else {
        size_t done = oldest ? erg__caller_progress(relay->tools.caller) : 0;
        erg__draft_number(&reply, reply.head, "frames", oldest ? (double)oldest->frames : 0);
        erg__draft_number(&reply, reply.head, "frames_done", (double)done);
    }
    erg__call_reply(call, &reply);
    return 0;
}

/* The driver ends its own exchanges, so that it can keep the state reached. */
static void stop_driver(struct erg_relay *relay)
{
    for (struct erg_task *task = STAILQ_FIRST(&relay->tasks); task; task = STAILQ_NEXT(task, link))
        task->cancelled = true;
    relay->driver->stop_asked = true;
}

int erg__relay_cancel(struct erg_relay *relay, struct erg_call *call)
{
    struct erg_draft reply = erg__draft(NULL);
    erg__draft_number(&reply, reply.head, "requests", (double)relay->task_count);
    if (relay->driver)
        stop_driver(relay);
    else
        erg__caller_cancel(relay->tools.caller);
    erg__call_reply(call, &reply);
    advance(relay);
    return 0;
}

void erg__relay_stop_runs(struct erg_relay *relay)
{
    if (serves_runs(relay))
        stop_driver(relay);
}

void erg__relay_free(struct erg_relay *relay)
{
    if (!relay)
        return;
    while (!STAILQ_EMPTY(&relay->tasks))
        end_oldest(relay, ERG_FAIL(ERG_E_UNKNOWN, "the handle was released before this request was done"));
    erg__watch_stop(&relay->watch);
    erg__alarm_stop(&relay->next_turn);
    if (relay->socket >= 0)
        close(relay->socket);
    erg__trials_free(relay->tools.trials);
    erg__sweeper_free(relay->tools.sweeper);
    erg__minimizer_free(relay->tools.minimizer);
    erg__molecules_fini(&relay->tools.molecules);
    erg__caller_free(relay->tools.caller);
    free(relay);
}
