#include "daemon/loader.h"

#include "daemon/quota.h"
#include "daemon/served_handle.h"
#include "protocol/model_wire.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

/* Of the pool's four. Past these a user gets only one, so one user's slow plans leave threads for the others. */
#define SHARED_POOL_THREADS 2
#define ANY_USE (-1)

struct erg_load {
    uv_work_t work;
    STAILQ_ENTRY(erg_load) link;
    struct erg_wait wait;
    struct erg_call *call;
    bool keep, relayed;
    int precision, atoms;
    int use;                     /* that the request names, or ANY_USE */
    struct erg_stored *original; /* held: a loaded model, of which a copy is wanted for another use */
    struct erg_stored *stored;   /* held and used */
    bool must_plan;

    /* The pool's thread fills these in, and the load owns them. */
    struct erg_stored *read;
    struct erg_program *program;
    struct erg_relay *relay;
    int error;
    char message[512];
};

static void advance(struct erg_load *load);

static void take_model(struct erg_load *load, struct erg_stored *held)
{
    load->stored = held;
    load->atoms = (int)held->model->atoms;
    erg__stored_use(held);
}

/* Its call has been answered. */
static void free_load(struct erg_load *load, const struct erg_server *server)
{
    erg__relay_free(load->relay);
    if (load->stored) {
        erg__stored_end_use(load->stored, server->config.evict_unused_after_s);
        erg__stored_drop(load->stored);
    }
    if (load->original)
        erg__stored_drop(load->original);
    free(load);
}

static void fail_or_make_room(struct erg_load *load, int error)
{
    struct erg_server *server = load->call->server;
    if (error == ERG_E_MEMORY && erg__room_make(server, &load->wait))
        return;
    erg__call_fail(load->call, error == ERG_E_MEMORY ? erg__log_refusal(load->call->asker, error) : error);
    free_load(load, server);
}

static int settle_use(const struct erg_load *load, struct erg_model *model)
{
    if (load->keep && model->use)
        return ERG_FAIL(ERG_E_MESSAGE, "a loaded model serves every use; give \"use\" to \"open\" instead");
    if (load->use == ANY_USE)
        return 0;
    if (model->use && (int)model->use != load->use)
        return ERG_FAIL(ERG_E_MESSAGE, "the request and its model name different uses");
    model->use = load->use;
    return 0;
}

static int read_model(struct erg_load *load)
{
    struct erg_model *model;
    int error = load->original ? erg__model_copy(&model, load->original->model)
                               : erg__model_from_wire(&model, &load->call->msg);
    if (error)
        return error;
    if ((error = settle_use(load, model))) {
        erg__model_free(model);
        return error;
    }
    return erg__store_add(&load->call->server->store, model, &load->read);
}

static int take_step(struct erg_load *load)
{
    struct erg_server *server = load->call->server;
    int error;
    if (!load->stored)
        return read_model(load);
    if (load->must_plan && (error = erg__program_load(&load->program, server->engine, load->stored->model)))
        return error;
    return load->relayed && !load->relay ? erg__relay_create(&load->relay, load->stored->model, load->precision) : 0;
}

static void work(uv_work_t *request)
{
    struct erg_load *load = request->data;
    if ((load->error = take_step(load)))
        snprintf(load->message, sizeof load->message, "%s", erg__message());
}

static bool has_thread_for(const struct erg_user *user)
{
    return !user->pool_threads || user->server->users.pool_threads < SHARED_POOL_THREADS;
}

static void start_waiting_loads(struct erg_server *server)
{
    for (struct erg_user *user = server->users.first; user; user = user->next)
        for (struct erg_load *load; has_thread_for(user) && (load = STAILQ_FIRST(&user->loads));) {
            STAILQ_REMOVE_HEAD(&user->loads, link);
            advance(load);
        }
}

static void after_work(uv_work_t *request, int status)
{
    (void)status;
    struct erg_load *load = request->data;
    struct erg_server *server = load->call->server;
    load->call->asker.user->pool_threads--;
    server->users.pool_threads--;
    if (load->read)
        take_model(load, load->read);
    if (load->program)
        erg__stored_adopt(load->stored, load->program);
    load->read = NULL;
    load->program = NULL;
    if (load->error == ERG_E_SYSTEM)
        erg__dispatcher_check(server->dispatcher);
    if (load->error)
        fail_or_make_room(load, ERG_FAIL(load->error, "%s", load->message));
    else
        advance(load);
    start_waiting_loads(server);
}

static void queue_step(struct erg_load *load)
{
    struct erg_user *user = load->call->asker.user;
    if (!has_thread_for(user)) {
        STAILQ_INSERT_TAIL(&user->loads, load, link);
        return;
    }
    user->pool_threads++;
    user->server->users.pool_threads++;
    load->must_plan = load->stored && !load->stored->program;
    load->work.data = load;
    uv_queue_work(uv_default_loop(), &load->work, work, after_work); /* It fails only without a function. */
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

static int finish_load(struct erg_load *load, struct erg_peer *peer)
{
    struct erg_claim *claim;
    int error = erg__claim_keep(&claim, peer->asker.user, load->stored);
    if (error)
        return error;
    struct erg_draft reply = describe(load->stored->model);
    erg__draft_text(&reply, reply.head, "model", claim->id);
    erg__call_reply(load->call, &reply);
    return 0;
}

static int finish_open(struct erg_load *load, struct erg_peer *peer)
{
    struct erg_served_handle *handle;
    int error = erg__served_handle_open(&handle, peer, load->stored, load->precision, load->relay);
    load->relay = NULL;
    if (error)
        return error;
    struct erg_draft reply = describe(load->stored->model);
    erg__draft_text(&reply, reply.head, "handle", handle->lane->label.handle);
    if (!load->relayed) {
        erg__draft_text(&reply, reply.head, "token", handle->token);
        erg__draft_number(&reply, reply.head, "lane_bytes", (double)handle->lane->bytes);
        erg__draft_number(&reply, reply.head, "spin_ns", (double)peer->server->engine->caller_spin_ns);
    }
    erg__call_reply(load->call, &reply);
    return 0;
}

static int check_limits(const struct erg_load *load, const struct erg_peer *peer)
{
    if (!load->keep && peer->handle_count >= erg__limit(peer->server, ERG_LIMIT_HANDLES))
        return erg__refuse(peer->asker, ERG_LIMIT_HANDLES, "there are that many handles a connection; release one");
    return erg__quota_check(peer->asker, (struct erg_wish){ load->keep, load->atoms, load->stored });
}

static void advance(struct erg_load *load)
{
    struct erg_server *server = load->call->server;
    struct erg_peer *peer = erg__call_peer(load->call);
    if (!peer) {
        fail_or_make_room(load, erg__call_orphaned());
        return;
    }
    int result = check_limits(load, peer);
    if (result == ERG_FITS_LATER)
        erg__room_await(server, &load->wait);
    else if (!result && (!load->stored || !load->stored->program || (load->relayed && !load->relay)))
        queue_step(load);
    else if (result || (result = load->keep ? finish_load(load, peer) : finish_open(load, peer)))
        fail_or_make_room(load, result);
    else
        free_load(load, server);
}

static void retry(struct erg_wait *wait)
{
    advance(ERG_CONTAINER(wait, struct erg_load, wait));
}

static int begin(struct erg_load wanted)
{
    const cJSON *head = wanted.call->msg.head, *model = erg__json_get(head, "model");
    struct erg_claim *kept = NULL;
    int error = erg__json_require(head, "model");
    if (!error)
        error = cJSON_IsString(model) ? erg__claim_find_kept(&kept, wanted.call->asker.user, model->valuestring)
                                      : erg__json_integer(model, "atoms", 0, INT_MAX, &wanted.atoms);
    if (error)
        return error;
    struct erg_load *load = malloc(sizeof *load);
    if (!load)
        return ERG_NO_MEMORY();
    *load = wanted;
    load->wait.retry = retry;
    if (kept && load->use > ERG_FOR_ENERGIES) {
        load->original = erg__stored_hold(kept->stored);
        load->atoms = (int)load->original->model->atoms;
    } else if (kept) {
        take_model(load, erg__stored_hold(kept->stored));
    }
    advance(load);
    return 0;
}

int erg__serve_load(struct erg_call *call)
{
    return begin((struct erg_load){ .call = call, .keep = true, .use = ANY_USE });
}

int erg__serve_open(struct erg_call *call)
{
    const cJSON *head = call->msg.head;
    int precision = ERG_MIXED, use = ANY_USE, error;
    bool lane = false;
    if ((error =
             erg__json_choice(head, "precision", erg__precision_names, ERG_COUNT(erg__precision_names), &precision)) ||
        (error = erg__json_choice(head, "use", erg__use_names, ERG_USE_COUNT, &use)) ||
        (error = erg__json_bool(head, "lane", &lane)))
        return error;
    return begin((struct erg_load){ .call = call, .relayed = !lane, .precision = precision, .use = use });
}
