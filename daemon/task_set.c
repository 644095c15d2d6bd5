/* "set": a handle's own values. It takes effect after the requests before it, and before those after it. */
#include "daemon/given_values.h"
#include "daemon/task.h"

static int read_set(struct erg_task *task)
{
    const struct erg_model *model = task->tools->names.model;
    if (model->use != ERG_FOR_ENERGIES)
        return ERG_FAIL(ERG_E_ARGUMENT,
                        "a handle for %s keeps the values that it was opened with; give them to \"open\"",
                        erg__use_names[model->use]);
    if (erg__json_get(task->head, "nonbonded") && !model->editable)
        return ERG_FAIL(ERG_E_ARGUMENT, "to set its atoms, open the handle with \"editable\": true");
    task->is_slow = true;
    return 0;
}

static int set(struct erg_task *task)
{
    int error = erg__given_to_caller(task->tools->caller, &task->tools->names, &task->call->msg);
    return error ? error : ERG_TASK_DONE;
}

const struct erg_task_kind erg__set_task = { sizeof(struct erg_task), (1U << ERG_USE_COUNT) - 1, read_set, set, NULL };
