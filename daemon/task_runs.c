/* "sweep" and "minimize". Their handles keep nothing between requests, and a reply has the keys that the next request
 * needs to go on. */
#include "daemon/task.h"

#include <errno.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define EXACT_BELOW 0x1p53 /* whole numbers in a double */

enum { MOVES, ACCEPTED, VOLUMES_ACCEPTED, COUNTS };

struct sweep_task {
    struct erg_task task;
    struct erg_sweep_request sweep;
    struct erg_chains chains;
    uint8_t *present;
    double *counts; /* [chains][COUNTS] */
    double *column; /* [chains], for the answer */
};

struct minimize_task {
    struct erg_task task;
    struct erg_minimization call;
    void *column; /* [frames] of any element, for the answer */
};

static bool is_exact(double value)
{
    return value >= 0 && value < EXACT_BELOW && value == floor(value);
}

static int read_whole(const cJSON *head, const char *key, uint64_t *value)
{
    const cJSON *item = erg__json_get(head, key);
    if (cJSON_IsNumber(item) && is_exact(item->valuedouble)) {
        *value = (uint64_t)item->valuedouble;
        return 0;
    }
    const char *text = cJSON_IsString(item) ? item->valuestring : "";
    errno = 0;
    *value = strtoull(text, NULL, 10);
    if (*text && !text[strspn(text, "0123456789")] && !errno)
        return 0;
    return ERG_FAIL(ERG_E_MESSAGE,
                    "\"%s\" must be a whole number below 2^53, or the digits of one below 2^64 as a string", key);
}

static int read_rules(struct erg_sweep_request *sweep, const cJSON *head)
{
    int interval = 0, error;
    if ((error = read_whole(head, "moves", &sweep->moves)) || (error = read_whole(head, "seed", &sweep->seed)) ||
        (error = erg__json_require(head, "temperature")) ||
        (error = erg__json_number(head, "temperature", &sweep->temperature)) ||
        (error = erg__json_number(head, "translation", &sweep->translation)) ||
        (error = erg__json_number(head, "rotation", &sweep->rotation)) ||
        (error = erg__json_integer(head, "volume_interval", 0, INT_MAX, &interval)) ||
        (error = erg__json_number(head, "pressure", &sweep->pressure)))
        return error;
    sweep->volume_interval = (uint32_t)interval;
    return erg__json_number(head, "volume_step", &sweep->volume_step);
}

/* Counts travel as doubles, so they must stay exact to the end of the run. */
static int read_counts(struct sweep_task *run)
{
    struct erg_task *task = &run->task;
    const size_t chains = run->chains.count;
    int error;
    if ((error = erg__task_items(task, task->head, "counts", ERG_FLOAT64, COUNTS * chains, &run->counts)) ||
        (!run->counts && (error = erg__task_allocate(task, &run->counts, COUNTS * chains, sizeof(double)))) ||
        (error = erg__task_allocate(task, &run->chains.chains, chains, sizeof(struct erg_chain))))
        return error;
    for (size_t k = 0; k < COUNTS * chains; k++)
        if (!is_exact(run->counts[k]) || run->counts[k] + (double)run->sweep.moves >= EXACT_BELOW)
            return ERG_FAIL(ERG_E_ARGUMENT,
                            "\"counts\" must be whole numbers that stay below 2^53 with \"moves\" added");
    for (size_t chain = 0; chain < chains; chain++) {
        const double *counts = &run->counts[COUNTS * chain];
        run->chains.chains[chain] = (struct erg_chain){ (uint64_t)counts[MOVES], (uint64_t)counts[ACCEPTED],
                                                        (uint64_t)counts[VOLUMES_ACCEPTED], NAN };
    }
    return 0;
}

static int read_sweep(struct erg_task *task)
{
    struct sweep_task *run = (struct sweep_task *)task;
    const cJSON *head = task->head;
    const size_t molecules = task->tools->molecules.count;
    int chains = 1, error;
    if ((error = erg__json_integer(head, "chains", 1, INT_MAX, &chains)) || (error = read_rules(&run->sweep, head)) ||
        (error = erg__task_check_size(task, chains, chains * (3 * task->tools->atoms + 9 + COUNTS + 1))))
        return error;
    run->chains.count = (size_t)chains;
    if ((error = erg__task_frames(task, chains, &run->chains.positions, &run->chains.boxes)) ||
        (error = erg__task_items(task, head, "present", ERG_UINT8, molecules, &run->present)) ||
        (error = erg__task_items(task, head, "fixed", ERG_UINT8, molecules, &run->sweep.fixed)) ||
        (error = erg__task_allocate(task, &run->column, chains, sizeof(double))))
        return error;
    return read_counts(run);
}

static int begin_sweep(struct erg_task *task)
{
    const struct sweep_task *run = (struct sweep_task *)task;
    return erg__sweeper_begin(task->tools->sweeper, &run->sweep, &run->chains, run->present);
}

static void answer_sweep(const struct erg_task *task, struct erg_draft *reply)
{
    const struct sweep_task *run = (const struct sweep_task *)task;
    const struct erg_chains *chains = &run->chains;
    for (size_t k = 0; k < chains->count; k++) {
        const struct erg_chain *chain = &chains->chains[k];
        run->counts[COUNTS * k + MOVES] = (double)chain->moves;
        run->counts[COUNTS * k + ACCEPTED] = (double)chain->accepted;
        run->counts[COUNTS * k + VOLUMES_ACCEPTED] = (double)chain->volumes_accepted;
        run->column[k] = chain->energy;
    }
    erg__draft_array(reply, reply->head, "energies", ERG_FLOAT64, run->column, chains->count);
    erg__draft_array(reply, reply->head, "counts", ERG_FLOAT64, run->counts, COUNTS * chains->count);
    erg__draft_array(reply, reply->head, "positions", ERG_FLOAT64, chains->positions,
                     chains->count * task->tools->atoms * 3);
    if (chains->boxes)
        erg__draft_array(reply, reply->head, "boxes", ERG_FLOAT64, chains->boxes, chains->count * 9);
}

enum { MINIMUM_NUMBERS = 5 };

static int read_minimize(struct erg_task *task)
{
    struct minimize_task *run = (struct minimize_task *)task;
    struct erg_minimization *call = &run->call;
    const cJSON *head = task->head;
    double *boxes = NULL;
    int frames = 1, most_steps = 0, error;
    if ((error = erg__json_integer(head, "frames", 1, INT_MAX, &frames)) ||
        (error = erg__json_integer(head, "most_steps", 0, INT_MAX, &most_steps)) ||
        (error = erg__json_number(head, "tolerance", &call->tolerance)) ||
        (error = erg__task_check_size(task, frames, frames * (3 * task->tools->atoms + MINIMUM_NUMBERS))) ||
        (error = erg__task_frames(task, frames, &call->positions, &boxes)) ||
        (error = erg__task_items(task, head, "frozen", ERG_UINT8, task->tools->atoms, &call->frozen)) ||
        (error = erg__task_allocate(task, &call->minima, frames, sizeof *call->minima)))
        return error;
    call->frames = (size_t)frames;
    call->boxes = boxes;
    call->most_steps = (uint32_t)most_steps;
    return erg__task_allocate(task, &run->column, frames, sizeof(double));
}

static int begin_minimize(struct erg_task *task)
{
    return erg__minimizer_begin(task->tools->minimizer, &((struct minimize_task *)task)->call);
}

static void answer_minimize(const struct erg_task *task, struct erg_draft *reply)
{
    static const struct {
        const char *key;
        enum erg_element element;
        size_t offset;
    } columns[MINIMUM_NUMBERS] = {
        { "energies", ERG_FLOAT64, offsetof(struct erg_minimum, energy) },
        { "rms_forces", ERG_FLOAT64, offsetof(struct erg_minimum, rms_force) },
        { "statuses", ERG_INT32, offsetof(struct erg_minimum, status) },
        { "converged", ERG_INT32, offsetof(struct erg_minimum, converged) },
        { "steps", ERG_INT32, offsetof(struct erg_minimum, steps) },
    };
    const struct minimize_task *run = (const struct minimize_task *)task;
    const struct erg_minimization *call = &run->call;
    erg__draft_array(reply, reply->head, "positions", ERG_FLOAT64, call->positions,
                     call->frames * task->tools->atoms * 3);
    for (size_t k = 0; k < MINIMUM_NUMBERS; k++) {
        const size_t size = columns[k].element;
        for (size_t frame = 0; frame < call->frames; frame++)
            memcpy((char *)run->column + frame * size, (char *)&call->minima[frame] + columns[k].offset, size);
        erg__draft_array(reply, reply->head, columns[k].key, columns[k].element, run->column, call->frames);
    }
}

const struct erg_task_kind erg__sweep_task = { sizeof(struct sweep_task), 1U << ERG_FOR_SWEEPS, read_sweep, begin_sweep,
                                               answer_sweep };
const struct erg_task_kind erg__minimize_task = { sizeof(struct minimize_task), 1U << ERG_FOR_MINIMA, read_minimize,
                                                  begin_minimize, answer_minimize };
