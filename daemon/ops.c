#include "daemon/ops.h"

#include "daemon/loader.h"
#include "daemon/served_handle.h"
#include "daemon/status.h"

static int find_relay(struct erg_relay **relay, const struct erg_call *call)
{
    struct erg_served_handle *handle;
    int error = erg__served_handle_find(&handle, call);
    if (error)
        return error;
    *relay = handle->relay;
    return *relay ? 0
                  : ERG_FAIL(ERG_E_ARGUMENT, "this handle was opened with \"lane\", and takes its frames only there");
}

static int serve_task(struct erg_call *call, const struct erg_task_kind *kind)
{
    struct erg_relay *relay;
    int error = find_relay(&relay, call);
    return error ? error : erg__relay_serve(relay, kind, call);
}

static int serve_progress(struct erg_call *call)
{
    struct erg_relay *relay;
    int error = find_relay(&relay, call);
    return error ? error : erg__relay_progress(relay, call);
}

static int serve_cancel(struct erg_call *call)
{
    struct erg_relay *relay;
    int error = find_relay(&relay, call);
    return error ? error : erg__relay_cancel(relay, call);
}

static int release_model(const struct erg_call *call, const char *id)
{
    struct erg_claim *claim;
    int error = erg__claim_find_kept(&claim, call->asker.user, id);
    if (!error)
        erg__claim_unkeep(claim);
    return error;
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
    error = model ? release_model(call, model) : release_handle(call);
    if (error)
        return error;
    struct erg_draft reply = erg__draft(NULL);
    erg__call_reply(call, &reply);
    return 0;
}

#define KEYS(...)                                                                                                      \
    (const char *const[]){ "protocol", "op", __VA_ARGS__ },                                                            \
        ERG_COUNT(((const char *const[]){ "protocol", "op", __VA_ARGS__ }))
#define TASK(kind, ...) NULL, &(kind), true, KEYS("handle", "binary", __VA_ARGS__)

/* A function that succeeds has taken the call. One that fails leaves the reply to erg__ops_serve(). */
static const struct op {
    const char *name;
    int (*serve)(struct erg_call *call); /* or NULL for a task of a handle's relay */
    const struct erg_task_kind *task;
    bool brings_work;
    const char *const *keys;
    size_t key_count;
} ops[] = {
    { "load", erg__serve_load, NULL, true, KEYS("model") },
    { "open", erg__serve_open, NULL, true,
      KEYS("model", "precision", "use", "lane", "parameters", "nonbonded", "editable", "ligand") },
    { "evaluate", TASK(erg__evaluate_task, "frames", "positions", "boxes", "terms", "forces", "virials", "parameters",
                       "states", "derivatives") },
    { "status", erg__serve_status, NULL, false, KEYS("detail") },
    { "release", serve_release, NULL, false, KEYS("handle", "model") },
    { "progress", serve_progress, NULL, false, KEYS("handle") },
    { "cancel", serve_cancel, NULL, false, KEYS("handle") },
    { "set", NULL, &erg__set_task, true, KEYS("handle", "parameters", "nonbonded") },
    { "groups", TASK(erg__groups_task, "frames", "positions", "boxes", "group_of", "room", "atom_energies") },
    { "set_state", TASK(erg__set_state_task, "positions", "box", "present") },
    { "get_state", NULL, &erg__get_state_task, true, KEYS("handle", "binary") },
    { "trial", TASK(erg__trial_task, "moves", "commit") },
    { "commit", TASK(erg__commit_task, "candidate") },
    { "widom", TASK(erg__widom_task, "molecule", "positions") },
    { "molecules", NULL, &erg__molecules_task, true, KEYS("handle", "binary") },
    { "sweep", TASK(erg__sweep_task, "chains", "positions", "boxes", "counts", "present", "fixed", "moves", "seed",
                    "temperature", "translation", "rotation", "volume_interval", "pressure", "volume_step") },
    { "contacts",
      TASK(erg__contacts_task, "positions", "box", "within", "above", "first", "second", "energies", "skip", "most") },
    { "worst_pair", TASK(erg__worst_pair_task, "positions", "box") },
    { "minimize", TASK(erg__minimize_task, "frames", "positions", "boxes", "frozen", "tolerance", "most_steps") },
    { "set_receptor", TASK(erg__set_receptor_task, "positions", "box") },
    { "score", TASK(erg__score_task, "poses", "positions", "forces") },
    { "binding", TASK(erg__binding_task, "frames", "positions", "boxes") },
};

static int find_op(const cJSON *head, const struct op **op)
{
    const char *names[ERG_COUNT(ops)];
    for (size_t i = 0; i < ERG_COUNT(ops); i++)
        names[i] = ops[i].name;
    int index = 0, error;
    if ((error = erg__json_require(head, "op")) ||
        (error = erg__json_choice(head, "op", names, ERG_COUNT(names), &index)))
        return error;
    *op = &ops[index];
    return erg__json_keys(head, "the request", ops[index].keys, ops[index].key_count);
}

static int accept_work(struct erg_call *call)
{
    if (call->server->draining)
        return ERG_FAIL(ERG_E_DAEMON, "the daemon is stopping, and takes no new work");
    return erg__call_charge(call, 0);
}

void erg__ops_serve(struct erg_call *call)
{
    const struct op *op;
    int error;
    if ((error = erg__call_parse(call)) || (error = find_op(call->msg.head, &op)) ||
        (op->brings_work && (error = accept_work(call))) ||
        (error = op->task ? serve_task(call, op->task) : op->serve(call)))
        erg__call_fail(call, error);
}
