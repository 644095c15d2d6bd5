#include "daemon/ops.h"

#include "daemon/loader.h"
#include "daemon/served_handle.h"

#include <unistd.h>

static int serve_evaluate(struct erg_call *call)
{
    struct erg_served_handle *handle;
    int error = erg__served_handle_find(&handle, call);
    if (error)
        return error;
    if (!handle->relay)
        return ERG_FAIL(ERG_E_ARGUMENT, "this handle was opened with \"lane\", and takes its frames only there");
    return erg__relay_evaluate(handle->relay, call);
}

static int release_handle(const struct erg_call *call)
{
    struct erg_served_handle *handle;
    int error = erg__served_handle_find(&handle, call);
    if (!error)
        erg__served_handle_close(handle);
    return error;
}

static int serve_release(struct erg_call *call)
{
    const char *model = NULL;
    int error = erg__json_text(call->msg.head, "model", &model);
    if (error)
        return error;
    if (!model == !erg__json_get(call->msg.head, "handle"))
        return ERG_FAIL(ERG_E_MESSAGE, "\"release\" takes either a \"handle\" or a \"model\"");
    error = model ? erg__store_unkeep(&call->server->store, model, erg__call_peer(call)->user) : release_handle(call);
    if (error)
        return error;
    struct erg_draft reply = erg__draft(NULL);
    erg__call_reply(call, &reply);
    return 0;
}

static void add_counts(struct erg_draft *reply, struct erg_server *server)
{
    int clients = 0, handles = 0;
    for (struct erg_peer *peer = LIST_FIRST(&server->peers); peer; peer = LIST_NEXT(peer, link)) {
        clients++;
        handles += peer->handle_count;
    }
    struct erg_dispatcher_state state = erg__dispatcher_state(server->dispatcher);
    struct erg_tally tally;
    erg__dispatcher_tally(server->dispatcher, ERG_EVERY_USER, &tally);
    erg__draft_bool(reply, reply->head, "parked", state.parked);
    erg__draft_number(reply, reply->head, "clients", clients);
    erg__draft_number(reply, reply->head, "handles", handles);
    erg__draft_number(reply, reply->head, "models", (double)erg__store_count(&server->store));
    erg__draft_number(reply, reply->head, "requests", (double)tally.requests);
    erg__draft_number(reply, reply->head, "frames", (double)tally.frames);
    erg__draft_number(reply, reply->head, "launches", (double)state.launches);
}

static void add_limits(struct erg_draft *reply)
{
    cJSON *limits = erg__draft_object(reply, reply->head, "limits");
    erg__draft_number(reply, limits, "atoms", ERG_MAX_ATOMS);
    erg__draft_number(reply, limits, "head_bytes", ERG_MAX_HEAD_BYTES);
    erg__draft_number(reply, limits, "message_bytes", ERG_MAX_MESSAGE_BYTES);
    erg__draft_number(reply, limits, "answer_numbers", ERG_MAX_ANSWER_NUMBERS);
    erg__draft_number(reply, limits, "inline_numbers", ERG_MAX_INLINE_NUMBERS);
    erg__draft_number(reply, limits, "open_requests", ERG_MAX_OPEN_REQUESTS);
    erg__draft_number(reply, limits, "handles", ERG_MAX_HANDLES);
}

static int serve_status(struct erg_call *call)
{
    const struct erg_engine *engine = call->server->engine;
    struct erg_draft reply = erg__draft(NULL);
    erg__draft_text(&reply, reply.head, "version", ERG_VERSION);
    erg__draft_number(&reply, reply.head, "pid", getpid());
    erg__draft_text(&reply, reply.head, "engine", engine->name);
    erg__draft_text(&reply, reply.head, "device", engine->device);
    erg__draft_number(&reply, reply.head, "workers", engine->workers);
    add_counts(&reply, call->server);
    add_limits(&reply);
    erg__call_reply(call, &reply);
    return 0;
}

#define KEYS(...)                                                                                                      \
    (const char *const[]){ "protocol", "op", __VA_ARGS__ },                                                            \
        ERG_COUNT(((const char *const[]){ "protocol", "op", __VA_ARGS__ }))

/* A function that succeeds has taken the call. One that fails leaves the reply to erg__ops_serve(). */
static const struct op {
    const char *name;
    int (*serve)(struct erg_call *call);
    const char *const *keys;
    size_t key_count;
} ops[] = {
    { "load", erg__serve_load, KEYS("model") },
    { "open", erg__serve_open, KEYS("model", "precision", "lane") },
    { "evaluate", serve_evaluate, KEYS("handle", "frames", "positions", "boxes", "terms", "forces", "virials") },
    { "status", serve_status, KEYS() },
    { "release", serve_release, KEYS("handle", "model") },
};

void erg__ops_serve(struct erg_call *call)
{
    const cJSON *head = call->msg.head;
    const char *names[ERG_COUNT(ops)];
    for (size_t i = 0; i < ERG_COUNT(ops); i++)
        names[i] = ops[i].name;
    int index = 0, error;
    if ((error = erg__json_require(head, "op")) ||
        (error = erg__json_choice(head, "op", names, ERG_COUNT(names), &index)) ||
        (error = erg__json_keys(head, "the request", ops[index].keys, ops[index].key_count)) ||
        (error = ops[index].serve(call)))
        erg__call_fail(call, error);
}
