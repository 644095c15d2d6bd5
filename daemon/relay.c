#include "daemon/relay.h"

#include "protocol/caller.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

_Static_assert(ERG_MAX_OPEN_REQUESTS <= ERG_MAX_PENDING, "a caller has room for all of a connection's requests");

struct job {
    STAILQ_ENTRY(job) link;
    struct erg_call *call;
    struct erg_array positions, boxes; /* Binary positions have no items here: they stay in the call's message. */
    struct erg_request request;
    bool answer_inline;
    double answers[]; /* the request's outputs lie here */
};

struct erg_relay {
    struct erg_caller *caller;
    size_t atoms, terms;
    int socket;
    struct erg_watch *watch; /* only while there are jobs: nothing reads a late wake-up byte in between */
    STAILQ_HEAD(, job) jobs; /* in the order in which they complete */
};

/* What an "evaluate" asks for, apart from its arrays. */
struct wishes {
    int frames;
    bool terms, forces, virials;
};

int erg__relay_create(struct erg_relay **relay, const struct erg_model *model, enum erg_precision precision)
{
    struct erg_relay *made = malloc(sizeof *made);
    if (!made)
        return ERG_NO_MEMORY();
    enum erg_term terms[ERG_TERM_COUNT];
    *made = (struct erg_relay){ .atoms = model->atoms, .terms = erg__model_terms(model, terms), .socket = -1 };
    STAILQ_INIT(&made->jobs);
    int error = erg__caller_create(&made->caller, model, precision);
    if (error)
        free(made);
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
    erg__caller_attach(relay->caller, lane->memory, relay->socket, 0);
    return erg__served_lane_start(lane);
}

static void free_job(struct job *job)
{
    free(job->positions.items);
    free(job->boxes.items);
    free(job);
}

static void send_answers(const struct erg_relay *relay, const struct job *job)
{
    const struct erg_request *request = &job->request;
    struct erg_draft reply = erg__draft(NULL);
    reply.arrays_inline = job->answer_inline;
    erg__draft_array(&reply, reply.head, "energies", ERG_FLOAT64, request->energies, request->frames);
    if (request->terms)
        erg__draft_array(&reply, reply.head, "terms", ERG_FLOAT64, request->terms, request->frames * relay->terms);
    if (request->forces)
        erg__draft_array(&reply, reply.head, "forces", ERG_FLOAT64, request->forces, job->positions.count);
    if (request->virials)
        erg__draft_array(&reply, reply.head, "virials", ERG_FLOAT64, request->virials, request->frames * 9);
    erg__draft_array(&reply, reply.head, "statuses", ERG_INT32, request->statuses, request->frames);
    erg__call_reply(job->call, &reply);
}

static void end_oldest(struct erg_relay *relay, int error)
{
    struct job *job = STAILQ_FIRST(&relay->jobs);
    STAILQ_REMOVE_HEAD(&relay->jobs, link);
    if (error)
        erg__call_fail(job->call, error);
    else
        send_answers(relay, job);
    free_job(job);
}

static void advance(void *owner)
{
    struct erg_relay *relay = owner;
    while (!STAILQ_EMPTY(&relay->jobs)) {
        int state = erg__caller_poll(relay->caller, true);
        if (state == 0)
            return;
        end_oldest(relay, ERG_MIN(state, 0));
    }
    erg__watch_stop(&relay->watch);
}

static int read_wishes(const cJSON *head, struct wishes *wishes)
{
    *wishes = (struct wishes){ .frames = 1 };
    int error;
    if ((error = erg__json_require(head, "positions")) ||
        (error = erg__json_integer(head, "frames", 1, INT_MAX, &wishes->frames)) ||
        (error = erg__json_bool(head, "terms", &wishes->terms)) ||
        (error = erg__json_bool(head, "virials", &wishes->virials)))
        return error;
    return erg__json_bool(head, "forces", &wishes->forces);
}

static int check_limits(struct erg_call *call, size_t frames, size_t numbers, bool answer_inline)
{
    if (frames > erg__limit(call->server, ERG_LIMIT_BATCH_FRAMES))
        return erg__refuse(call->asker, ERG_LIMIT_BATCH_FRAMES, "the request has %zu; send fewer frames", frames);
    enum erg_limit limit = answer_inline ? ERG_LIMIT_INLINE_NUMBERS : ERG_LIMIT_ANSWER_NUMBERS;
    if (numbers > erg__limit(call->server, limit))
        return erg__refuse(call->asker, limit, "the answer would have %zu; send %s", numbers,
                           answer_inline ? "the positions as binary" : "fewer frames");
    size_t box_numbers = erg__json_get(call->msg.head, "boxes") ? 9 * frames : 0;
    return erg__call_charge(call, (numbers + box_numbers) * sizeof(double));
}

static int create_job(struct job **job, const struct erg_relay *relay, struct erg_call *call, struct wishes wishes)
{
    size_t frames = wishes.frames;
    size_t terms = wishes.terms ? frames * relay->terms : 0, forces = wishes.forces ? frames * relay->atoms * 3 : 0;
    size_t virials = wishes.virials ? frames * 9 : 0, numbers = 2 * frames + terms + forces + virials;
    bool answer_inline = cJSON_IsArray(erg__json_get(call->msg.head, "positions"));
    int error = check_limits(call, frames, numbers, answer_inline);
    if (error)
        return error;
    struct job *made = calloc(1, sizeof *made + numbers * sizeof(double));
    if (!made)
        return ERG_NO_MEMORY();
    made->call = call;
    made->answer_inline = answer_inline;
    made->request = (struct erg_request){
        .frames = frames,
        .energies = made->answers,
        .terms = wishes.terms ? made->answers + frames : NULL,
        .forces = wishes.forces ? made->answers + frames + terms : NULL,
        .virials = wishes.virials ? made->answers + frames + terms + forces : NULL,
        .statuses = (int32_t *)(made->answers + frames + terms + forces + virials),
    };
    *job = made;
    return 0;
}

/* A copy of a long batch would double its memory, and hold up the control thread. So binary positions are only moved
 * back a few bytes to align them, over a head that has been parsed or arrays that have been read. */
static int read_positions(struct job *job)
{
    const struct erg_msg *msg = &job->call->msg;
    const cJSON *place = erg__json_get(msg->head, "positions");
    if (!cJSON_IsObject(place)) {
        int error = erg__msg_array(msg, msg->head, "positions", ERG_FLOAT64, &job->positions);
        job->request.positions = job->positions.items;
        return error;
    }
    size_t offset;
    int error = erg__msg_locate(msg, place, ERG_FLOAT64, &offset, &job->positions.count);
    if (error)
        return ERG_FAIL(error, "\"positions\": %s", erg__message());
    char *start = (char *)msg->data + offset;
    job->request.positions =
        memmove(start - (uintptr_t)start % sizeof(double), start, job->positions.count * sizeof(double));
    return 0;
}

static int read_frames(struct job *job, size_t atoms)
{
    const struct erg_msg *msg = &job->call->msg;
    size_t frames = job->request.frames;
    int error;
    if ((error = erg__msg_array(msg, msg->head, "boxes", ERG_FLOAT64, &job->boxes)) || (error = read_positions(job)))
        return error;
    if (job->positions.count != frames * atoms * 3)
        return ERG_FAIL(ERG_E_ARGUMENT,
                        "\"positions\" has %zu numbers, but the model has %zu atoms and \"frames\" is %zu: "
                        "expected %zu",
                        job->positions.count, atoms, frames, frames * atoms * 3);
    if (job->boxes.items && job->boxes.count != frames * 9)
        return ERG_FAIL(ERG_E_ARGUMENT, "\"boxes\" has %zu numbers; expected 9 a frame", job->boxes.count);
    job->request.boxes = job->boxes.items;
    return 0;
}

static int submit(struct erg_relay *relay, struct job *job)
{
    int error = read_frames(job, relay->atoms);
    if (!error && !relay->watch)
        error = erg__watch_start(&relay->watch, relay->socket, UV_READABLE, advance, relay);
    return error ? error : erg__caller_submit(relay->caller, &job->request);
}

int erg__relay_evaluate(struct erg_relay *relay, struct erg_call *call)
{
    struct wishes wishes;
    struct job *job;
    int error;
    if ((error = read_wishes(call->msg.head, &wishes)) || (error = create_job(&job, relay, call, wishes)))
        return error;
    if ((error = submit(relay, job))) {
        free_job(job);
        return error;
    }
    STAILQ_INSERT_TAIL(&relay->jobs, job, link);
    advance(relay);
    return 0;
}

int erg__relay_progress(struct erg_relay *relay, struct erg_call *call)
{
    advance(relay);
    const struct job *oldest = STAILQ_FIRST(&relay->jobs);
    struct erg_draft reply = erg__draft(NULL);
    erg__draft_number(&reply, reply.head, "requests", (double)erg__caller_pending(relay->caller));
    erg__draft_number(&reply, reply.head, "frames", oldest ? (double)oldest->request.frames : 0);
    erg__draft_number(&reply, reply.head, "frames_done", oldest ? (double)erg__caller_progress(relay->caller) : 0);
    erg__call_reply(call, &reply);
    return 0;
}

int erg__relay_cancel(struct erg_relay *relay, struct erg_call *call)
{
    struct erg_draft reply = erg__draft(NULL);
    erg__draft_number(&reply, reply.head, "requests", (double)erg__caller_pending(relay->caller));
    erg__caller_cancel(relay->caller);
    erg__call_reply(call, &reply);
    advance(relay);
    return 0;
}

void erg__relay_free(struct erg_relay *relay)
{
    if (!relay)
        return;
    while (!STAILQ_EMPTY(&relay->jobs))
        end_oldest(relay, ERG_FAIL(ERG_E_UNKNOWN, "the handle was released before this request was done"));
    erg__watch_stop(&relay->watch);
    if (relay->socket >= 0)
        close(relay->socket);
    erg__caller_free(relay->caller);
    free(relay);
}
