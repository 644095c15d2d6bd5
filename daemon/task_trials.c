/* The requests of a handle for trials. Their arrays are sized here; what depends on the state is the driver's to check,
 * when their turn comes. */
#include "daemon/task.h"

#include <limits.h>
#include <math.h>

#define FOR_TRIALS (1U << ERG_FOR_TRIALS)

struct state_task {
    struct erg_task task;
    double *positions, *box;
    uint8_t *present;
    double energy;
};

struct trial_task {
    struct erg_task task;
    int commit; /* or -1 for none */
    size_t molecule, count;
    struct erg_move *moves;
    double *places; /* of a "widom" */
    double *changes;
    int32_t *statuses;
};

static int read_set(struct erg_task *task)
{
    struct state_task *set = (struct state_task *)task;
    const cJSON *head = task->head;
    int error;
    if ((error = erg__json_require(head, "positions")) ||
        (error = erg__task_items(task, head, "positions", ERG_FLOAT64, 3 * task->tools->atoms, &set->positions)) ||
        (error = erg__task_items(task, head, "box", ERG_FLOAT64, 9, &set->box)))
        return error;
    return erg__task_items(task, head, "present", ERG_UINT8, task->tools->molecules.count, &set->present);
}

static int begin_set(struct erg_task *task)
{
    struct state_task *set = (struct state_task *)task;
    return erg__trials_begin_set(task->tools->trials, set->positions, set->box, set->present, &set->energy);
}

static void answer_set(const struct erg_task *task, struct erg_draft *reply)
{
    erg__draft_number(reply, reply->head, "energy", ((const struct state_task *)task)->energy);
    erg__draft_number(reply, reply->head, "status", erg__trials_status(task->tools->trials));
}

static int read_get(struct erg_task *task)
{
    struct state_task *get = (struct state_task *)task;
    size_t numbers = 3 * task->tools->atoms, molecules = task->tools->molecules.count;
    int error;
    if ((error = erg__task_check_size(task, 1, numbers + 9 + molecules)) ||
        (error = erg__task_allocate(task, &get->positions, numbers + 9, sizeof(double))))
        return error;
    get->box = get->positions + numbers;
    return erg__task_allocate(task, &get->present, molecules, 1);
}

static int begin_get(struct erg_task *task)
{
    struct state_task *get = (struct state_task *)task;
    return erg__trials_begin_get(task->tools->trials, get->positions, get->box, get->present, &get->energy);
}

static void answer_get(const struct erg_task *task, struct erg_draft *reply)
{
    const struct state_task *get = (const struct state_task *)task;
    answer_set(task, reply);
    erg__draft_array(reply, reply->head, "positions", ERG_FLOAT64, get->positions, 3 * task->tools->atoms);
    erg__draft_array(reply, reply->head, "box", ERG_FLOAT64, get->box, 9);
    erg__draft_array(reply, reply->head, "present", ERG_UINT8, get->present, task->tools->molecules.count);
}

/* Gives the molecule that the key names, and its atoms. */
static int read_molecule(const struct erg_task *task, const cJSON *object, const char *key, size_t *molecule,
                         size_t *atoms)
{
    const struct erg_molecules *molecules = &task->tools->molecules;
    int index = 0, error;
    if ((error = erg__json_require(object, key)) || (error = erg__json_integer(object, key, 0, INT_MAX, &index)))
        return error;
    if ((size_t)index >= molecules->count)
        return ERG_FAIL(ERG_E_ARGUMENT, "there is no molecule %d: the model has %zu", index, molecules->count);
    *molecule = (size_t)index;
    *atoms = (size_t)(molecules->first[index + 1] - molecules->first[index]);
    return 0;
}

/* In the order of enum erg_move_kind. */
static const char *const move_keys[] = { "atoms", "insert", "delete", "box", "positions", "candidates" };

/* Reads the key that gives a move its kind, and says how many atoms it places. */
static int read_subject(struct erg_task *task, const cJSON *object, struct erg_move *move, size_t *atoms)
{
    if (move->kind == ERG_MOVE_INSERT || move->kind == ERG_MOVE_DELETE)
        return read_molecule(task, object, move_keys[move->kind], &move->molecule, atoms);
    *atoms = task->tools->atoms;
    if (move->kind == ERG_MOVE_BOX)
        return erg__task_items(task, object, "box", ERG_FLOAT64, 9, &move->box);
    struct erg_array indices = { 0 };
    int error = erg__task_array(task, object, "atoms", ERG_INT32, &indices);
    move->atoms = indices.items;
    *atoms = move->count = indices.count;
    return error;
}

static int count_candidates(const cJSON *object, size_t *total)
{
    int count = 1, error = cJSON_IsObject(object) ? erg__json_integer(object, "candidates", 1, INT_MAX, &count) : 0;
    *total += (size_t)count;
    return error;
}

/* Fills `count` moves, which differ only in their positions. */
static int read_move(struct erg_task *task, const cJSON *object, struct erg_move *move, size_t count)
{
    int error = erg__json_keys(object, "a move", move_keys, ERG_COUNT(move_keys));
    if (error)
        return error;
    size_t kinds = 0, atoms = 0;
    for (enum erg_move_kind kind = ERG_MOVE_ATOMS; kind <= ERG_MOVE_BOX; kind++)
        if (erg__json_get(object, move_keys[kind])) {
            move->kind = kind;
            kinds++;
        }
    if (kinds != 1)
        return ERG_FAIL(ERG_E_MESSAGE, "a move has one of \"atoms\", \"insert\", \"delete\" and \"box\"");
    if (move->kind == ERG_MOVE_DELETE && erg__json_get(object, "positions"))
        return ERG_FAIL(ERG_E_MESSAGE, "\"delete\" takes no \"positions\"");
    if (move->kind > ERG_MOVE_INSERT && count > 1)
        return ERG_FAIL(ERG_E_MESSAGE, "only \"atoms\" and \"insert\" take several \"candidates\"");
    if ((error = read_subject(task, object, move, &atoms)) ||
        (move->kind <= ERG_MOVE_INSERT && (error = erg__json_require(object, "positions"))) ||
        (error = erg__task_items(task, object, "positions", ERG_FLOAT64, 3 * atoms * count, &move->positions)))
        return error;
    for (size_t k = 1; k < count; k++) {
        move[k] = *move;
        move[k].positions += 3 * atoms * k;
    }
    return 0;
}

static int make_changes(struct trial_task *trial)
{
    int error;
    if ((error = erg__task_check_size(&trial->task, trial->count, 2 * trial->count)) ||
        (error = erg__task_allocate(&trial->task, &trial->changes, trial->count, sizeof *trial->changes)))
        return error;
    return erg__task_allocate(&trial->task, &trial->statuses, trial->count, sizeof *trial->statuses);
}

static int read_trial(struct erg_task *task)
{
    struct trial_task *trial = (struct trial_task *)task;
    const cJSON *moves = erg__json_get(task->head, "moves"), *move;
    if (!cJSON_IsArray(moves) || !moves->child)
        return ERG_FAIL(ERG_E_MESSAGE, "\"moves\" must be a list of one or more candidates");
    trial->commit = -1;
    int error;
    cJSON_ArrayForEach (move, moves)
        if ((error = count_candidates(move, &trial->count)))
            return error;
    if ((error = erg__json_integer(task->head, "commit", 0, INT_MAX, &trial->commit)) ||
        (error = make_changes(trial)) ||
        (error = erg__task_allocate(task, &trial->moves, trial->count, sizeof *trial->moves)))
        return error;
    size_t index = 0;
    cJSON_ArrayForEach (move, moves) {
        const size_t first = index;
        (void)count_candidates(move, &index); /* It passed above. */
        if ((error = read_move(task, move, &trial->moves[first], index - first)))
            return ERG_FAIL(error, "candidate %zu: %s", first, erg__message());
    }
    return 0;
}

static int begin_trial(struct erg_task *task)
{
    const struct trial_task *trial = (struct trial_task *)task;
    return erg__trials_begin_trial_after(task->tools->trials, trial->commit < 0 ? SIZE_MAX : (size_t)trial->commit,
                                         trial->moves, trial->count, trial->changes);
}

/* Inline, the change of a clash and that of invalid positions are both null. */
static void answer_changes(const struct erg_task *task, struct erg_draft *reply)
{
    const struct trial_task *trial = (const struct trial_task *)task;
    for (size_t k = 0; k < trial->count; k++)
        trial->statuses[k] = isnan(trial->changes[k])        ? ERG_INVALID
                             : trial->changes[k] == INFINITY ? ERG_CLASH
                                                             : ERG_OK;
    erg__draft_array(reply, reply->head, "changes", ERG_FLOAT64, trial->changes, trial->count);
    erg__draft_array(reply, reply->head, "statuses", ERG_INT32, trial->statuses, trial->count);
}

static int read_commit(struct erg_task *task)
{
    return erg__json_integer(task->head, "candidate", 0, INT_MAX, &((struct trial_task *)task)->commit);
}

static int commit(struct erg_task *task)
{
    int error = erg__trials_commit(task->tools->trials, (size_t)((struct trial_task *)task)->commit);
    return error ? error : ERG_TASK_DONE;
}

static int read_widom(struct erg_task *task)
{
    struct trial_task *widom = (struct trial_task *)task;
    struct erg_array places;
    size_t atoms = 0;
    int error;
    if ((error = read_molecule(task, task->head, "molecule", &widom->molecule, &atoms)) ||
        (error = erg__json_require(task->head, "positions")) ||
        (error = erg__task_array(task, task->head, "positions", ERG_FLOAT64, &places)))
        return error;
    if (places.count % (3 * atoms))
        return ERG_FAIL(ERG_E_ARGUMENT, "\"positions\" has %zu numbers; expected %zu for each place", places.count,
                        3 * atoms);
    widom->places = places.items;
    widom->count = places.count / (3 * atoms);
    return make_changes(widom);
}

static int begin_widom(struct erg_task *task)
{
    const struct trial_task *widom = (struct trial_task *)task;
    return erg__trials_begin_widom(task->tools->trials, widom->molecule, widom->count, widom->places, widom->changes);
}

static int read_molecules(struct erg_task *task)
{
    return erg__task_check_size(task, 1, task->tools->atoms);
}

static void answer_molecules(const struct erg_task *task, struct erg_draft *reply)
{
    const struct erg_tools *tools = task->tools;
    erg__draft_number(reply, reply->head, "molecules", (double)tools->molecules.count);
    erg__draft_array(reply, reply->head, "molecule_of", ERG_INT32, tools->molecules.of_atom, tools->atoms);
}

const struct erg_task_kind erg__set_state_task = { sizeof(struct state_task), FOR_TRIALS, read_set, begin_set,
                                                   answer_set };
const struct erg_task_kind erg__get_state_task = { sizeof(struct state_task), FOR_TRIALS, read_get, begin_get,
                                                   answer_get };
const struct erg_task_kind erg__trial_task = { sizeof(struct trial_task), FOR_TRIALS, read_trial, begin_trial,
                                               answer_changes };
const struct erg_task_kind erg__commit_task = { sizeof(struct trial_task), FOR_TRIALS, read_commit, commit, NULL };
const struct erg_task_kind erg__widom_task = { sizeof(struct trial_task), FOR_TRIALS, read_widom, begin_widom,
                                               answer_changes };
const struct erg_task_kind erg__molecules_task = { sizeof(struct erg_task), FOR_TRIALS | 1U << ERG_FOR_SWEEPS,
                                                   read_molecules, NULL, answer_molecules };
