#include "daemon/given_values.h"

#include <stdlib.h>
#include <string.h>

bool erg__gives_values(const struct erg_msg *msg)
{
    return erg__json_get(msg->head, "parameters") || erg__json_get(msg->head, "nonbonded");
}

static int set_atoms(struct erg_caller *caller, const struct erg_msg *msg, const cJSON *object)
{
    static const char *const keys[] = { "atoms", "values" };
    struct erg_array atoms = { 0 }, values = { 0 };
    int error;
    if (!(error = erg__json_keys(object, "a table", keys, ERG_COUNT(keys))) &&
        !(error = erg__json_require(object, "atoms")) &&
        !(error = erg__msg_array(msg, object, "atoms", ERG_INT32, &atoms)) &&
        !(error = erg__msg_array(msg, object, "values", ERG_FLOAT64, &values)))
        error = values.count == 3 * atoms.count
                    ? erg__caller_set_atoms(caller, atoms.count, atoms.items, values.items)
                    : ERG_FAIL(ERG_E_ARGUMENT, "\"values\" has %zu numbers; expected 3 for each of %zu atoms",
                               values.count, atoms.count);
    free(atoms.items);
    free(values.items);
    return error;
}

int erg__given_to_caller(struct erg_caller *caller, const struct erg_parameter_names *names, const struct erg_msg *msg)
{
    const cJSON *parameters = erg__json_get(msg->head, "parameters"), *rows = erg__json_get(msg->head, "nonbonded");
    const size_t bytes = names->model->parameter_count * sizeof(double);
    double old[ERG_MAX_PARAMETERS], values[ERG_MAX_PARAMETERS];
    memcpy(values, memcpy(old, erg__caller_parameters(caller), bytes), bytes);
    int error = parameters ? erg__json_parameters(parameters, names, values) : 0;
    if (error)
        return ERG_FAIL(error, "\"parameters\": %s", erg__message());
    if ((error = erg__caller_set_parameters(caller, values)) || !rows || !(error = set_atoms(caller, msg, rows)))
        return error;
    (void)erg__caller_set_parameters(caller, old);
    return ERG_FAIL(error, "\"nonbonded\": %s", erg__message());
}

/* A caller has the rules for what may change. */
int erg__given_to_model(struct erg_model *model, const struct erg_msg *msg)
{
    if (!erg__gives_values(msg))
        return erg__model_fix_parameters(model, NULL);
    struct erg_parameter_names names;
    erg__parameter_names_init(&names, model);
    struct erg_caller *caller = NULL;
    int error = erg__caller_create(&caller, model, ERG_DOUBLE);
    if (!error && !(error = erg__given_to_caller(caller, &names, msg)))
        error = erg__caller_fold_into(caller, model);
    erg__caller_free(caller);
    return error;
}
