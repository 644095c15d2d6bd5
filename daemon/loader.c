#include "daemon/loader.h"

#include "daemon/given_values.h"
#include "daemon/pool.h"
#include "daemon/quota.h"
#include "daemon/served_handle.h"
#include "protocol/ligand.h"
#include "protocol/model_wire.h"

#include <limits.h>
#include <stdlib.h>

#define ANY_USE (-1)

struct erg_load {
    struct erg_errand errand;
    struct erg_wait wait;
    struct erg_call *call;
    bool keep, relayed, editable;
    int precision, atoms;
    int use;                     /* that the request names, or ANY_USE */
    struct erg_stored *original; /* held: a loaded model, of which a copy is wanted for another use, or to edit */
    struct erg_stored *stored;   /* held and used */
    bool must_plan;

    /* The pool's thread fills these in, and the load owns them. */
    struct erg_stored *read;
    struct erg_program *program;
    struct erg_relay *relay;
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
    const struct erg_msg *msg = &load->call->msg;
    if (load->keep && model->use)
        return ERG_FAIL(ERG_E_MESSAGE, "a loaded model serves every use; give \"use\" to \"open\" instead");
    if (model->use && load->use != ANY_USE && (int)model->use != load->use)
        return ERG_FAIL(ERG_E_MESSAGE, "the request and its model name different uses");
    if (model->use && (load->editable || erg__gives_values(msg))) /* Its offsets are already folded in. */
        return ERG_FAIL(ERG_E_MESSAGE, "to change its values, give \"use\" to \"open\" and not in its model");
    model->editable |= load->editable;
    int error = load->editable ? erg__model_validate(model) : 0;
    if (error || model->use || load->use <= ERG_FOR_ENERGIES || (error = erg__given_to_model(model, msg)))
        return error;
    model->use = load->use;
    return 0;
}

static int settle_ligand(const struct erg_msg *msg, struct erg_model *model)
{
    if (!erg__json_get(msg->head, "ligand"))
        return model->use == ERG_FOR_POSES && !model->tables[ERG_LIGAND].count
                   ? ERG_FAIL(ERG_E_ARGUMENT, "a handle for poses needs the atoms of its \"ligand\"")
                   : 0;
    struct erg_array atoms;
    int error = erg__msg_array(msg, msg->head, "ligand", ERG_INT32, &atoms);
    if (!error)
        error = erg__ligand_mark(model, atoms.count, atoms.items);
    free(atoms.items);
    return error;
}

static int read_model(struct erg_load *load)
{
    struct erg_model *model;
    int error = load->original ? erg__model_copy(&model, load->original->model)
                               : erg__model_from_wire(&model, &load->call->msg);
    if (error)
        return error;
    if ((error = settle_use(load, model)) || (error = settle_ligand(&load->call->msg, model))) {
        erg__model_free(model);
        return error;
    }
    return erg__store_add(&load->call->server->store, model, &load->read);
}

static int take_step(struct erg_errand *errand)
{
    struct erg_load *load = ERG_CONTAINER(errand, struct erg_load, errand);
    struct erg_server *server = load->call->server;
    int error;
    if (!load->stored)
        return read_model(load);
    if (load->must_plan && (error = erg__program_load(&load->program, server->engine, load->stored->model)))
        return error;
    if (!load->relayed || load->relay)
        return 0;
    return erg__relay_create(&load->relay, load->stored->model, load->precision, &load->call->msg);
}

static void after_step(struct erg_errand *errand, int error)
{
    struct erg_load *load = ERG_CONTAINER(errand, struct erg_load, errand);
    if (load->read)
        take_model(load, load->read);
    if (load->program)
        erg__stored_adopt(load->stored, load->program);
    load->read = NULL;
    load->program = NULL;
    if (error == ERG_E_SYSTEM)
        erg__dispatcher_check(load->call->server->dispatcher);
    if (error)
        fail_or_make_room(load, ERG_FAIL(error, "%s", errand->message));
    else
        advance(load);
}

static void retry_step(struct erg_errand *errand)
{
    advance(ERG_CONTAINER(errand, struct erg_load, errand));
}

static void queue_step(struct erg_load *load)
{
    load->must_plan = load->stored && !load->stored->program;
    load->errand = (struct erg_errand){
        .user = load->call->asker.user, .work = take_step, .done = after_step, .retry = retry_step
    };
    erg__errand_start(&load->errand);
}

static struct erg_draft describe(const struct erg_model *model)
{
    struct erg_draft reply = erg__draft(NULL);
    erg__draft_number(&reply, reply.head, "atoms", (double)model->atoms);
    cJSON *names = erg__draft_list(&reply, reply.head, "terms");
    for (size_t term = 0; term < erg__model_term_count(model); term++)
        erg__draft_text(&reply, names, NULL, erg__model_term_name(model, term));
    names = erg__draft_list(&reply, reply.head, "parameters");
    cJSON *defaults = erg__draft_list(&reply, reply.head, "defaults");
    for (size_t i = 0; i < model->parameter_count; i++) {
        erg__draft_text(&reply, names, NULL, model->parameters[i].name);
        erg__draft_number(&reply, defaults, NULL, model->parameters[i].value);
    }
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
    return erg__quota_check(peer->asker, (struct erg_wish){ load->keep, load->atoms, load->stored, load->relayed });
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
    if (kept && (load->use > ERG_FOR_ENERGIES || load->editable)) {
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
    bool lane = false, editable = false;
    if ((error =
             erg__json_choice(head, "precision", erg__precision_names, ERG_COUNT(erg__precision_names), &precision)) ||
        (error = erg__json_choice(head, "use", erg__use_names, ERG_USE_COUNT, &use)) ||
        (error = erg__json_bool(head, "lane", &lane)) || (error = erg__json_bool(head, "editable", &editable)))
        return error;
    if (lane && erg__gives_values(&call->msg))
        return ERG_FAIL(ERG_E_ARGUMENT, "with \"lane\", the client applies its own values");
    if (use != ERG_FOR_POSES && erg__json_get(head, "ligand"))
        return ERG_FAIL(ERG_E_ARGUMENT, "a \"ligand\" goes with \"use\": \"poses\"");
    editable |= erg__json_get(head, "nonbonded") != NULL;
    return begin(
        (struct erg_load){ .call = call, .relayed = !lane, .editable = editable, .precision = precision, .use = use });
}
