/* "groups". Its handle keeps nothing between requests. */
#include "daemon/task.h"

#include <limits.h>
#include <string.h>

#define ROOM_A_GROUP 128 /* pairs, unless the request says */
#define PAIR_NUMBERS (3 + ERG_GROUP_PARTS)
#define FRAME_NUMBERS 4
#define SLOW_ATOMS 4096 /* With more, sorting a frame's pairs would hold up the control thread. */

struct groups_task {
    struct erg_task task;
    struct erg_group_request call;
    char *column; /* room for one field of every pair, or for the counts */
};

static int read_grouping(struct erg_task *task, struct erg_group_request *call)
{
    const size_t atoms = task->tools->atoms;
    int error = erg__task_items(task, task->head, "group_of", ERG_INT32, atoms, &call->group_of);
    for (size_t atom = 0; !error && call->group_of && atom < atoms; atom++)
        call->groups = ERG_MAX(call->groups, (size_t)ERG_MAX(call->group_of[atom], 0) + 1);
    return error;
}

static int read_groups(struct erg_task *task)
{
    struct groups_task *own = (struct groups_task *)task;
    struct erg_group_request *call = &own->call;
    const size_t atoms = task->tools->atoms;
    int frames = 1, room = 0, error;
    bool with_atoms = false;
    double *positions = NULL, *boxes = NULL;
    if ((error = erg__json_integer(task->head, "frames", 1, INT_MAX, &frames)) ||
        (error = erg__json_integer(task->head, "room", 1, INT_MAX, &room)) ||
        (error = erg__json_bool(task->head, "atom_energies", &with_atoms)) || (error = read_grouping(task, call)))
        return error;
    const size_t groups = ERG_MIN(call->groups, atoms), all = ERG_PAIRS_OF(groups);
    call->frames = (size_t)frames;
    call->room = room ? (size_t)room : call->frames * ERG_MIN(all, ROOM_A_GROUP * groups);
    const size_t of_atoms = with_atoms ? call->frames * atoms : 0;
    if ((error =
             erg__task_check_size(task, frames, FRAME_NUMBERS * call->frames + of_atoms + PAIR_NUMBERS * call->room)) ||
        (error = erg__task_frames(task, frames, &positions, &boxes)) ||
        (error = erg__task_allocate(task, &call->totals, frames, sizeof(double))) ||
        (error = erg__task_allocate(task, &call->remainders, frames, sizeof(double))) ||
        (error = erg__task_allocate(task, &call->statuses, frames, sizeof(int32_t))) ||
        (error = erg__task_allocate(task, &call->counts, frames, sizeof(size_t))) ||
        (error = erg__task_allocate(task, &call->pairs, call->room, sizeof *call->pairs)) ||
        (with_atoms && (error = erg__task_allocate(task, &call->atom_energies, of_atoms, sizeof(double)))))
        return error;
    call->positions = positions;
    call->boxes = boxes;
    task->is_slow = atoms > SLOW_ATOMS;
    return erg__task_allocate(task, &own->column, ERG_MAX(ERG_GROUP_PARTS * call->room, call->frames), sizeof(double));
}

static int begin_groups(struct erg_task *task)
{
    return erg__grouper_begin(task->tools->grouper, &((struct groups_task *)task)->call);
}

static void answer_groups(const struct erg_task *task, struct erg_draft *reply)
{
    static const struct {
        const char *key;
        enum erg_element element;
        size_t offset, numbers;
    } fields[] = {
        { "pairs", ERG_INT32, offsetof(struct erg_group_pair, a), 2 },
        { "energies", ERG_FLOAT64, offsetof(struct erg_group_pair, energy), 1 },
        { "parts", ERG_FLOAT64, offsetof(struct erg_group_pair, parts), ERG_GROUP_PARTS },
    };
    const struct groups_task *own = (const struct groups_task *)task;
    const struct erg_group_request *call = &own->call;
    size_t pairs = 0;
    for (size_t frame = 0; frame < call->frames; pairs += call->counts[frame++])
        ((int32_t *)own->column)[frame] = (int32_t)call->counts[frame];
    erg__draft_array(reply, reply->head, "totals", ERG_FLOAT64, call->totals, call->frames);
    erg__draft_array(reply, reply->head, "remainders", ERG_FLOAT64, call->remainders, call->frames);
    erg__draft_array(reply, reply->head, "statuses", ERG_INT32, call->statuses, call->frames);
    erg__draft_array(reply, reply->head, "counts", ERG_INT32, own->column, call->frames);
    for (size_t k = 0; k < ERG_COUNT(fields); k++) {
        const size_t bytes = fields[k].numbers * fields[k].element;
        for (size_t pair = 0; pair < pairs; pair++)
            memcpy(own->column + pair * bytes, (const char *)&call->pairs[pair] + fields[k].offset, bytes);
        erg__draft_array(reply, reply->head, fields[k].key, fields[k].element, own->column, pairs * fields[k].numbers);
    }
    if (call->atom_energies)
        erg__draft_array(reply, reply->head, "atom_energies", ERG_FLOAT64, call->atom_energies,
                         call->frames * task->tools->atoms);
}

const struct erg_task_kind erg__groups_task = { sizeof(struct groups_task), 1U << ERG_FOR_GROUPS, read_groups,
                                                begin_groups, answer_groups };
