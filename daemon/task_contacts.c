/* "contacts" and "worst_pair". A list that one reply cannot hold is fetched in stretches, by "skip". */
#include "daemon/limit.h"
#include "daemon/task.h"

#include <math.h>

#define PAIR_NUMBERS 3 /* besides its energy */
#define EXACT_BELOW 0x1p53

struct contacts_task {
    struct erg_task task;
    struct erg_contact_call call;
    size_t count;
    int32_t (*pairs)[2];
    double *distances, *energies;
};

static int make_room(struct contacts_task *run, size_t count)
{
    const size_t bytes = sizeof *run->pairs + (1 + run->call.with_energies) * sizeof(double);
    int error = erg__call_make_room(run->task.call, &run->pairs, count * bytes);
    if (error)
        return error;
    run->distances = (double *)(run->pairs + count);
    run->energies = run->distances + count;
    return 0;
}

static int keep_part(void *context, const struct erg_contact_part *part)
{
    struct contacts_task *run = context;
    int error = run->pairs ? 0 : make_room(run, ERG_MIN(part->total - part->before, run->call.most));
    for (size_t k = 0; !error && k < part->count; k++, run->count++) {
        run->pairs[run->count][0] = part->pairs[k].i;
        run->pairs[run->count][1] = part->pairs[k].j;
        run->distances[run->count] = part->pairs[k].distance;
        if (part->energies)
            run->energies[run->count] = part->energies[k];
    }
    return error;
}

static int read_size(const cJSON *head, const char *key, size_t *size)
{
    double value = (double)*size;
    int error = erg__json_number(head, key, &value);
    if (!error && !(value >= 0 && value < EXACT_BELOW && value == floor(value)))
        return ERG_FAIL(ERG_E_MESSAGE, "\"%s\" must be a whole number from 0, and below 2^53", key);
    *size = error ? 0 : (size_t)value;
    return error;
}

static int read_frame(struct erg_task *task)
{
    struct erg_contact_search *search = &((struct contacts_task *)task)->call.search;
    const cJSON *head = task->head;
    int error;
    if ((error = erg__json_require(head, "positions")) ||
        (error = erg__task_items(task, head, "positions", ERG_FLOAT64, 3 * task->tools->atoms, &search->positions)))
        return error;
    return erg__task_items(task, head, "box", ERG_FLOAT64, 9, &search->box);
}

static int read_contacts(struct erg_task *task)
{
    struct erg_contact_call *call = &((struct contacts_task *)task)->call;
    struct erg_contact_search *search = &call->search;
    const cJSON *head = task->head;
    int error;
    if ((error = read_frame(task)) || (error = erg__json_number(head, "within", &search->within)) ||
        (error = erg__json_number(head, "above", &search->above)) ||
        (error = erg__task_items(task, head, "first", ERG_UINT8, task->tools->atoms, &search->first)) ||
        (error = erg__task_items(task, head, "second", ERG_UINT8, task->tools->atoms, &search->second)) ||
        (error = erg__json_bool(head, "energies", &call->with_energies)))
        return error;
    const enum erg_limit limit = task->answer_inline ? ERG_LIMIT_INLINE_NUMBERS : ERG_LIMIT_ANSWER_NUMBERS;
    const size_t fitting = erg__limit(task->call->server, limit) / (PAIR_NUMBERS + call->with_energies);
    call->most = fitting;
    if ((error = read_size(head, "skip", &call->skipped)) || (error = read_size(head, "most", &call->most)))
        return error;
    call->most = ERG_MIN(call->most, fitting);
    call->take = keep_part;
    call->context = task;
    search->by_energy = erg__json_get(head, "above") != NULL;
    return 0;
}

static int begin_contacts(struct erg_task *task)
{
    return erg__contacts_begin(task->tools->contacts, &((struct contacts_task *)task)->call);
}

static void answer_contacts(const struct erg_task *task, struct erg_draft *reply)
{
    const struct contacts_task *run = (const struct contacts_task *)task;
    const struct erg_contact_outcome *outcome = erg__contacts_outcome(task->tools->contacts);
    erg__draft_number(reply, reply->head, "status", outcome->status);
    erg__draft_number(reply, reply->head, "count", (double)outcome->total);
    erg__draft_bool(reply, reply->head, "more", run->call.skipped + run->count < outcome->total);
    reply->placed = reply->arrays_inline ? NULL : run->pairs;
    erg__draft_array(reply, reply->head, "pairs", ERG_INT32, run->pairs, 2 * run->count);
    erg__draft_array(reply, reply->head, "distances", ERG_FLOAT64, run->distances, run->count);
    if (run->call.with_energies)
        erg__draft_array(reply, reply->head, "energies", ERG_FLOAT64, run->energies, run->count);
}

static int begin_worst_pair(struct erg_task *task)
{
    const struct erg_contact_search *search = &((struct contacts_task *)task)->call.search;
    return erg__contacts_begin_worst(task->tools->contacts, search->positions, search->box);
}

static void answer_worst_pair(const struct erg_task *task, struct erg_draft *reply)
{
    const struct erg_contact_outcome *outcome = erg__contacts_outcome(task->tools->contacts);
    erg__draft_number(reply, reply->head, "status", outcome->status);
    if (!outcome->has_worst)
        return;
    erg__draft_number(reply, reply->head, "i", outcome->worst.i);
    erg__draft_number(reply, reply->head, "j", outcome->worst.j);
    erg__draft_number(reply, reply->head, "distance", outcome->worst.distance);
}

const struct erg_task_kind erg__contacts_task = { sizeof(struct contacts_task), 1U << ERG_FOR_CONTACTS, read_contacts,
                                                  begin_contacts, answer_contacts };
const struct erg_task_kind erg__worst_pair_task = { sizeof(struct contacts_task), 1U << ERG_FOR_CONTACTS, read_frame,
                                                    begin_worst_pair, answer_worst_pair };
