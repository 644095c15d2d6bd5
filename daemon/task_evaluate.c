/* "evaluate". It needs no driver: each request goes to the caller as it arrives, so several can be under way. */
#include "daemon/task.h"

#include <limits.h>
#include <math.h>
#include <string.h>

#define MANY_NUMBERS 16384 /* of states: a handle keeps fewer ready for its next request */

struct evaluation {
    struct erg_task task;
    struct erg_request request;
    double *values; /* its parameters; NaN stands for the handle's own until it begins */
    size_t value_count;
};

/* What an "evaluate" asks for, apart from its arrays. */
struct wishes {
    int frames, states;
    bool terms, forces, virials, derivatives;
};

static int read_wishes(const cJSON *head, struct wishes *wishes)
{
    *wishes = (struct wishes){ .frames = 1 };
    int error;
    if ((error = erg__json_require(head, "positions")) ||
        (error = erg__json_integer(head, "frames", 1, INT_MAX, &wishes->frames)) ||
        (error = erg__json_bool(head, "terms", &wishes->terms)) ||
        (error = erg__json_bool(head, "virials", &wishes->virials)) ||
        (error = erg__json_bool(head, "derivatives", &wishes->derivatives)) ||
        (error = erg__json_bool(head, "forces", &wishes->forces)))
        return error;
    const cJSON *states = erg__json_get(head, "states");
    if (!states)
        return 0;
    if (wishes->terms || wishes->forces || wishes->virials || wishes->derivatives)
        return ERG_FAIL(ERG_E_ARGUMENT, "with \"states\" there are only energies and statuses");
    wishes->states = erg__json_count_states(states);
    return ERG_MIN(wishes->states, 0);
}

static int make_outputs(struct erg_task *task, struct erg_request *request, struct wishes wishes)
{
    const struct erg_tools *tools = task->tools;
    size_t frames = wishes.frames, energies = frames * ERG_MAX(wishes.states, 1);
    size_t terms = wishes.terms ? frames * tools->terms : 0, forces = wishes.forces ? frames * tools->atoms * 3 : 0;
    size_t virials = wishes.virials ? frames * 9 : 0, derivatives = wishes.derivatives ? frames * tools->parameters : 0;
    size_t numbers = 2 * energies + terms + forces + virials + derivatives;
    double *answers;
    int error;
    if ((error = erg__task_check_size(task, energies, numbers)) ||
        (error = erg__call_make_room(task->call, &answers, numbers * sizeof(double) - energies * sizeof(int32_t))))
        return error;
    *request = (struct erg_request){
        .frames = frames,
        .states = wishes.states,
        .energies = answers,
        .terms = wishes.terms ? answers + energies : NULL,
        .forces = wishes.forces ? answers + energies + terms : NULL,
        .virials = wishes.virials ? answers + energies + terms + forces : NULL,
        .derivatives = wishes.derivatives ? answers + energies + terms + forces + virials : NULL,
        .statuses = (int32_t *)(answers + numbers - energies),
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

/* The caller keeps two copies of the states, and each one's uniforms. */
static int make_values(struct evaluation *evaluation)
{
    struct erg_task *task = &evaluation->task;
    const struct erg_tools *tools = task->tools;
    const size_t states = evaluation->request.states, kept = states * (2 * tools->parameters + tools->uniforms + 4);
    evaluation->value_count = (states ? states : evaluation->request.frames) * tools->parameters;
    task->has_many_states = kept > MANY_NUMBERS;
    int error;
    if ((error = erg__task_allow(task, evaluation->value_count)) ||
        (error = erg__call_charge(task->call, kept * sizeof(double))))
        return error;
    return erg__task_allocate(task, &evaluation->values, evaluation->value_count, sizeof(double));
}

/* "parameters" is an object for all frames or states, or a list with an object for each frame. */
static int read_values(struct evaluation *evaluation)
{
    const struct erg_tools *tools = evaluation->task.tools;
    const cJSON *given = erg__json_get(evaluation->task.head, "parameters");
    const cJSON *states = erg__json_get(evaluation->task.head, "states");
    if (!given && !states)
        return 0;
    const bool by_frame = !states && cJSON_IsArray(given);
    if (by_frame && (size_t)cJSON_GetArraySize(given) != evaluation->request.frames)
        return ERG_FAIL(ERG_E_ARGUMENT, "\"parameters\" lists %d objects; expected %zu, one for each frame",
                        cJSON_GetArraySize(given), evaluation->request.frames);
    double usual[ERG_MAX_PARAMETERS];
    for (size_t i = 0; i < tools->parameters; i++)
        usual[i] = NAN;
    int error = given && !by_frame ? erg__json_parameters(given, &tools->names, usual) : 0;
    if (error)
        return ERG_FAIL(error, "\"parameters\": %s", erg__message());
    if ((error = make_values(evaluation)))
        return error;
    if (states || by_frame)
        return erg__json_states(states ? states : given, &tools->names, usual, evaluation->values);
    for (size_t first = 0; first < evaluation->value_count; first += tools->parameters)
        memcpy(&evaluation->values[first], usual, tools->parameters * sizeof *usual);
    return 0;
}

static int read_evaluation(struct erg_task *task)
{
    struct evaluation *evaluation = (struct evaluation *)task;
    struct erg_request *request = &evaluation->request;
    struct wishes wishes;
    int error;
    if ((error = read_wishes(task->head, &wishes)) || (error = make_outputs(task, request, wishes)) ||
        (error = read_values(evaluation)) || (error = read_frames(task, request)))
        return error;
    request->parameters = evaluation->values;
    task->frames = request->frames;
    task->overlaps = true;
    task->is_slow = request->parameters || request->derivatives || task->tools->integrates;
    return 0;
}

static int submit(struct erg_task *task)
{
    struct evaluation *evaluation = (struct evaluation *)task;
    for (size_t i = 0; i < evaluation->value_count; i++)
        if (isnan(evaluation->values[i]))
            evaluation->values[i] = erg__caller_parameters(task->tools->caller)[i % task->tools->parameters];
    return erg__caller_submit(task->tools->caller, &evaluation->request);
}

static void answer(const struct erg_task *task, struct erg_draft *reply)
{
    const struct erg_request *request = &((const struct evaluation *)task)->request;
    const size_t frames = request->frames, energies = frames * ERG_MAX(request->states, 1);
    reply->placed = reply->arrays_inline ? NULL : request->energies;
    erg__draft_array(reply, reply->head, "energies", ERG_FLOAT64, request->energies, energies);
    if (request->terms)
        erg__draft_array(reply, reply->head, "terms", ERG_FLOAT64, request->terms, frames * task->tools->terms);
    if (request->forces)
        erg__draft_array(reply, reply->head, "forces", ERG_FLOAT64, request->forces, frames * task->tools->atoms * 3);
    if (request->virials)
        erg__draft_array(reply, reply->head, "virials", ERG_FLOAT64, request->virials, frames * 9);
    if (request->derivatives)
        erg__draft_array(reply, reply->head, "derivatives", ERG_FLOAT64, request->derivatives,
                         frames * task->tools->parameters);
    erg__draft_array(reply, reply->head, "statuses", ERG_INT32, request->statuses, energies);
}

const struct erg_task_kind erg__evaluate_task = {
    .bytes = sizeof(struct evaluation),
    .uses = 1U << ERG_FOR_ENERGIES,
    .read = read_evaluation,
    .begin = submit,
    .answer = answer,
};
