/* "evaluate". It needs no driver: each request goes to the caller as it arrives, so several can be under way. */
#include "daemon/task.h"

#include <limits.h>
#include <string.h>

struct evaluation {
    struct erg_task task;
    struct erg_request request;
};

/* What an "evaluate" asks for, apart from its arrays. */
struct wishes {
    int frames;
    bool terms, forces, virials;
};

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

static int make_outputs(struct erg_task *task, struct erg_request *request, struct wishes wishes)
{
    const struct erg_tools *tools = task->tools;
    size_t frames = wishes.frames;
    size_t terms = wishes.terms ? frames * tools->terms : 0, forces = wishes.forces ? frames * tools->atoms * 3 : 0;
    size_t virials = wishes.virials ? frames * 9 : 0, numbers = 2 * frames + terms + forces + virials;
    double *answers;
    int error;
    if ((error = erg__task_check_size(task, frames, numbers)) ||
        (error = erg__task_allocate(task, &answers, numbers, sizeof(double))))
        return error;
    *request = (struct erg_request){
        .frames = frames,
        .energies = answers,
        .terms = wishes.terms ? answers + frames : NULL,
        .forces = wishes.forces ? answers + frames + terms : NULL,
        .virials = wishes.virials ? answers + frames + terms + forces : NULL,
        .statuses = (int32_t *)(answers + frames + terms + forces + virials),
    };
    return 0;
}

/* A copy of a long batch would double its memory, and hold up the control thread. So binary positions are only moved
 * back a few bytes to align them, over a head that has been parsed or arrays that have been read. */
static int read_positions(struct erg_task *task, struct erg_array *positions)
{
    const struct erg_msg *msg = &task->call->msg;
    const cJSON *place = erg__json_get(msg->head, "positions");
    if (!cJSON_IsObject(place))
        return erg__task_array(task, msg->head, "positions", ERG_FLOAT64, positions);
    size_t offset;
    int error = erg__msg_locate(msg, place, ERG_FLOAT64, &offset, &positions->count);
    if (error)
        return ERG_FAIL(error, "\"positions\": %s", erg__message());
    char *start = (char *)msg->data + offset;
    positions->items = memmove(start - (uintptr_t)start % sizeof(double), start, positions->count * sizeof(double));
    return 0;
}

static int read_frames(struct erg_task *task, struct erg_request *request)
{
    size_t frames = request->frames, atoms = task->tools->atoms;
    struct erg_array positions, boxes;
    int error;
    task->copy_allowance += frames * 9; /* Boxes can outnumber the answers. */
    if ((error = erg__task_array(task, task->head, "boxes", ERG_FLOAT64, &boxes)) ||
        (error = read_positions(task, &positions)))
        return error;
    if (positions.count != frames * atoms * 3)
        return ERG_FAIL(ERG_E_ARGUMENT,
                        "\"positions\" has %zu numbers, but the model has %zu atoms and \"frames\" is %zu: "
                        "expected %zu",
                        positions.count, atoms, frames, frames * atoms * 3);
    if (boxes.items && boxes.count != frames * 9)
        return ERG_FAIL(ERG_E_ARGUMENT, "\"boxes\" has %zu numbers; expected 9 a frame", boxes.count);
    request->positions = positions.items;
    request->boxes = boxes.items;
    return 0;
}

static int submit(struct erg_task *task)
{
    struct erg_request *request = &((struct evaluation *)task)->request;
    struct wishes wishes;
    int error;
    if ((error = read_wishes(task->head, &wishes)) || (error = make_outputs(task, request, wishes)) ||
        (error = read_frames(task, request)))
        return error;
    task->frames = request->frames;
    return erg__caller_submit(task->tools->caller, request);
}

static void answer(const struct erg_task *task, struct erg_draft *reply)
{
    const struct erg_request *request = &((const struct evaluation *)task)->request;
    const size_t frames = request->frames;
    erg__draft_array(reply, reply->head, "energies", ERG_FLOAT64, request->energies, frames);
    if (request->terms)
        erg__draft_array(reply, reply->head, "terms", ERG_FLOAT64, request->terms, frames * task->tools->terms);
    if (request->forces)
        erg__draft_array(reply, reply->head, "forces", ERG_FLOAT64, request->forces, frames * task->tools->atoms * 3);
    if (request->virials)
        erg__draft_array(reply, reply->head, "virials", ERG_FLOAT64, request->virials, frames * 9);
    erg__draft_array(reply, reply->head, "statuses", ERG_INT32, request->statuses, frames);
}

const struct erg_task_kind erg__evaluate_task = {
    .bytes = sizeof(struct evaluation),
    .uses = 1U << ERG_FOR_ENERGIES,
    .read = submit,
    .answer = answer,
};
