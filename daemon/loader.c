#include "daemon/loader.h"

#include "daemon/served_handle.h"
#include "protocol/model_wire.h"

#include <stdio.h>
#include <stdlib.h>

struct load {
    uv_work_t work;
    struct erg_call *call;
    bool keep, relayed;
    int precision;

    /* The pool's thread fills these in, and the load owns them. */
    struct erg_stored *stored;
    struct erg_relay *relay;
    int error;
    char message[512];
};

static int prepare(struct load *load)
{
    struct erg_server *server = load->call->server;
    if (server->stopping)
        return ERG_FAIL(ERG_E_DAEMON, "the daemon is stopping");
    struct erg_model *model;
    int error;
    if (!load->stored && ((error = erg__model_from_wire(&model, &load->call->msg)) ||
                          (error = erg__store_add(&server->store, model, &load->stored))))
        return error;
    return load->relayed ? erg__relay_create(&load->relay, load->stored->model, load->precision) : 0;
}

static void work(uv_work_t *request)
{
    struct load *load = request->data;
    if ((load->error = prepare(load)))
        snprintf(load->message, sizeof load->message, "%s", erg__message());
}

static struct erg_draft describe(const struct erg_model *model)
{
    enum erg_term terms[ERG_TERM_COUNT];
    const char *names[ERG_TERM_COUNT];
    size_t count = erg__model_terms(model, terms);
    for (size_t i = 0; i < count; i++)
        names[i] = erg__term_names[terms[i]];
    struct erg_draft reply = erg__draft(NULL);
    erg__draft_number(&reply, reply.head, "atoms", (double)model->atoms);
    erg__draft_texts(&reply, reply.head, "terms", names, count);
    return reply;
}

static int finish_load(struct load *load, struct erg_peer *peer)
{
    const char *id;
    int error = erg__store_keep(&peer->server->store, load->stored, peer->user, &id);
    if (error)
        return error;
    struct erg_draft reply = describe(load->stored->model);
    erg__draft_text(&reply, reply.head, "model", id);
    erg__call_reply(load->call, &reply);
    return 0;
}

static int finish_open(struct load *load, struct erg_peer *peer)
{
    struct erg_served_handle *handle;
    int error = erg__served_handle_open(&handle, peer, load->stored, load->relay);
    load->relay = NULL;
    if (error)
        return error;
    struct erg_draft reply = describe(load->stored->model);
    erg__draft_text(&reply, reply.head, "handle", handle->id);
    if (!load->relayed) {
        erg__draft_text(&reply, reply.head, "token", handle->token);
        erg__draft_number(&reply, reply.head, "lane_bytes", (double)handle->lane->bytes);
        erg__draft_number(&reply, reply.head, "spin_ns", (double)peer->server->engine->caller_spin_ns);
    }
    erg__call_reply(load->call, &reply);
    return 0;
}

static int finish(struct load *load)
{
    if (load->error)
        return ERG_FAIL(load->error, "%s", load->message);
    struct erg_peer *peer = erg__call_peer(load->call);
    if (!peer)
        return erg__call_orphaned();
    return load->keep ? finish_load(load, peer) : finish_open(load, peer);
}

static void after_work(uv_work_t *request, int status)
{
    (void)status;
    struct load *load = request->data;
    struct erg_store *store = &load->call->server->store;
    int error = finish(load);
    if (error)
        erg__call_fail(load->call, error);
    erg__relay_free(load->relay);
    if (load->stored)
        erg__store_drop(store, load->stored);
    free(load);
}

static int queue(struct load wanted)
{
    struct erg_call *call = wanted.call;
    int error = erg__json_require(call->msg.head, "model");
    if (error)
        return error;
    struct load *load = malloc(sizeof *load);
    if (!load)
        return ERG_NO_MEMORY();
    *load = wanted;
    const char *id = cJSON_GetStringValue(erg__json_get(call->msg.head, "model"));
    if (id && (error = erg__store_find_kept(&call->server->store, id, erg__call_peer(call)->user, &load->stored))) {
        free(load);
        return error;
    }
    load->work.data = load;
    uv_queue_work(uv_default_loop(), &load->work, work, after_work); /* It fails only without a function. */
    return 0;
}

int erg__serve_load(struct erg_call *call)
{
    return queue((struct load){ .call = call, .keep = true });
}

int erg__serve_open(struct erg_call *call)
{
    const cJSON *head = call->msg.head;
    int precision = ERG_MIXED, error;
    bool lane = false;
    if ((error =
             erg__json_choice(head, "precision", erg__precision_names, ERG_COUNT(erg__precision_names), &precision)) ||
        (error = erg__json_bool(head, "lane", &lane)))
        return error;
    return queue((struct load){ .call = call, .relayed = !lane, .precision = precision });
}
