/* "set_receptor", "score" and "binding", for a handle that was opened with a "ligand". */
#include "daemon/task.h"

#include <limits.h>

#define FOR_POSES (1U << ERG_FOR_POSES)

struct receptor_task {
    struct erg_task task;
    double *positions, *box;
};

struct score_task {
    struct erg_task task;
    struct erg_poses call;
};

struct binding_task {
    struct erg_task task;
    struct erg_complexes call;
    enum erg_term terms[ERG_TERM_COUNT];
    size_t term_count;
};

static int read_receptor(struct erg_task *task)
{
    struct receptor_task *set = (struct receptor_task *)task;
    double *no_boxes;
    int error = erg__task_frames(task, 1, &set->positions, &no_boxes);
    return error ? error : erg__task_items(task, task->head, "box", ERG_FLOAT64, 9, &set->box);
}

static int begin_receptor(struct erg_task *task)
{
    const struct receptor_task *set = (struct receptor_task *)task;
    return erg__scorer_begin_receptor(task->tools->scorer, set->positions, set->box);
}

static void answer_receptor(const struct erg_task *task, struct erg_draft *reply)
{
    double energy;
    const int32_t status = erg__scorer_receptor(task->tools->scorer, &energy);
    erg__draft_number(reply, reply->head, "energy", energy);
    erg__draft_number(reply, reply->head, "status", status);
}

static int read_score(struct erg_task *task)
{
    struct erg_poses *call = &((struct score_task *)task)->call;
    const cJSON *head = task->head;
    const size_t numbers = 3 * erg__scorer_ligand_atoms(task->tools->scorer);
    bool forces = false;
    int poses = 1, error;
    if ((error = erg__json_integer(head, "poses", 1, INT_MAX, &poses)) ||
        (error = erg__json_bool(head, "forces", &forces)) ||
        (error = erg__task_check_size(task, poses, poses * (3 + forces * numbers))) ||
        (error = erg__json_require(head, "positions")) ||
        (error = erg__task_items(task, head, "positions", ERG_FLOAT64, poses * numbers, &call->positions)) ||
        (error = erg__task_allocate(task, &call->interactions, poses, sizeof(double))) ||
        (error = erg__task_allocate(task, &call->internals, poses, sizeof(double))) ||
        (error = erg__task_allocate(task, &call->statuses, poses, sizeof(int32_t))))
        return error;
    call->count = (size_t)poses;
    return forces ? erg__task_allocate(task, &call->forces, poses * numbers, sizeof(double)) : 0;
}

static int begin_score(struct erg_task *task)
{
    return erg__scorer_begin_poses(task->tools->scorer, &((struct score_task *)task)->call);
}

static void answer_score(const struct erg_task *task, struct erg_draft *reply)
{
    const struct erg_poses *call = &((const struct score_task *)task)->call;
    erg__draft_array(reply, reply->head, "interactions", ERG_FLOAT64, call->interactions, call->count);
    erg__draft_array(reply, reply->head, "internals", ERG_FLOAT64, call->internals, call->count);
    erg__draft_array(reply, reply->head, "statuses", ERG_INT32, call->statuses, call->count);
    if (call->forces)
        erg__draft_array(reply, reply->head, "forces", ERG_FLOAT64, call->forces,
                         call->count * 3 * erg__scorer_ligand_atoms(task->tools->scorer));
}

static int read_binding(struct erg_task *task)
{
    struct binding_task *binding = (struct binding_task *)task;
    struct erg_complexes *call = &binding->call;
    const size_t terms = binding->term_count = erg__binding_terms(task->tools->names.model, binding->terms);
    double *positions, *boxes;
    int frames = 1, error;
    if ((error = erg__json_integer(task->head, "frames", 1, INT_MAX, &frames)) ||
        (error = erg__task_check_size(task, frames, frames * (2 + terms))) ||
        (error = erg__task_frames(task, frames, &positions, &boxes)) ||
        (error = erg__task_allocate(task, &call->interactions, frames, sizeof(double))) ||
        (error = erg__task_allocate(task, &call->statuses, frames, sizeof(int32_t))))
        return error;
    call->frames = (size_t)frames;
    call->positions = positions;
    call->boxes = boxes;
    return erg__task_allocate(task, &call->terms, frames * terms, sizeof(double));
}

static int begin_binding(struct erg_task *task)
{
    return erg__scorer_begin_binding(task->tools->scorer, &((struct binding_task *)task)->call);
}

static void answer_binding(const struct erg_task *task, struct erg_draft *reply)
{
    const struct binding_task *binding = (const struct binding_task *)task;
    const struct erg_complexes *call = &binding->call;
    erg__draft_array(reply, reply->head, "interactions", ERG_FLOAT64, call->interactions, call->frames);
    erg__draft_array(reply, reply->head, "statuses", ERG_INT32, call->statuses, call->frames);
    erg__draft_array(reply, reply->head, "terms", ERG_FLOAT64, call->terms, call->frames * binding->term_count);
    cJSON *names = erg__draft_list(reply, reply->head, "term_names");
    for (size_t k = 0; k < binding->term_count; k++)
        erg__draft_text(reply, names, NULL, erg__term_names[binding->terms[k]]);
}

const struct erg_task_kind erg__set_receptor_task = { sizeof(struct receptor_task), FOR_POSES, read_receptor,
                                                      begin_receptor, answer_receptor };
const struct erg_task_kind erg__score_task = { sizeof(struct score_task), FOR_POSES, read_score, begin_score,
                                               answer_score };
const struct erg_task_kind erg__binding_task = { sizeof(struct binding_task), FOR_POSES, read_binding, begin_binding,
                                                 answer_binding };
