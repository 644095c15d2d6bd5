/* A handle's own values: its global parameters, and its atoms' rows. Its caller keeps them, and frames carry them, so
 * they outlast a daemon or a fork. Its other uses get a model that has them folded in. */
#include "client/lib/handle.h"
#include "erg.h"

#include <stdlib.h>
#include <string.h>

int erg_set_parameters(erg_handle *handle, const double *values)
{
    int error = erg__handle_enter(handle);
    if (error || !values)
        return error ? error : ERG_NULL_ARGUMENT();
    const double *own = erg__caller_parameters(handle->caller);
    bool differs = false;
    for (size_t k = 0; k < handle->lease.model->parameter_count; k++)
        differs |= own[k] != values[k];
    error = erg__caller_set_parameters(handle->caller, values);
    handle->outdated |= differs && !error;
    return error;
}

int erg_set_parameter(erg_handle *handle, const char *name, double value)
{
    int error = erg__handle_enter(handle);
    if (error || !name)
        return error ? error : ERG_NULL_ARGUMENT();
    int parameter = erg__model_find_parameter(handle->lease.model, name);
    if (parameter < 0)
        return parameter;
    double parameters[ERG_MAX_PARAMETERS];
    memcpy(parameters, erg__caller_parameters(handle->caller), handle->lease.model->parameter_count * sizeof value);
    parameters[parameter] = value;
    return erg_set_parameters(handle, parameters);
}

#define EXCHANGE(a, b, member)                                                                                         \
    do {                                                                                                               \
        __typeof__((a)->member) kept = (a)->member;                                                                    \
        (a)->member = (b)->member;                                                                                     \
        (b)->member = kept;                                                                                            \
    } while (0)

static void exchange_lanes(erg_handle *a, erg_handle *b)
{
    erg__beacon_clear(&a->beacon);
    EXCHANGE(a, b, caller);
    EXCHANGE(a, b, ours);
    EXCHANGE(a, b, attached);
    EXCHANGE(a, b, connection);
    EXCHANGE(a, b, lease);
    erg__handle_renew_patience(a, erg__now_ns());
}

/* The daemon gets the rows that the handle began with, so all who edit one model share its plan. */
static int move_to_editable_lane(erg_handle *handle, size_t count, const int32_t *atoms, const double *values)
{
    const double *parameters = erg__caller_parameters(handle->caller);
    erg_model *model;
    erg_handle *next = NULL;
    int error = erg__caller_set_parameters(handle->caller, parameters); /* refuses if requests are in flight */
    if (error || !count || (error = erg__model_copy(&model, handle->lease.model)))
        return error;
    model->editable = true;
    if (!(error = erg__handle_make_beside(&next, handle, model)) &&
        !(error = erg__caller_set_parameters(next->caller, parameters)) &&
        !(error = erg__caller_set_atoms(next->caller, count, atoms, values))) {
        next->lease.first = handle->lease.first;
        if (!(error = erg__handle_take_lane(next)))
            exchange_lanes(handle, next);
    }
    erg_close(next);
    return error;
}

int erg_set_atoms(erg_handle *handle, size_t count, const int32_t *atoms, const double *values)
{
    int error = erg__handle_enter(handle);
    if (error)
        return error;
    error = handle->lease.model->editable ? erg__caller_set_atoms(handle->caller, count, atoms, values)
                                          : move_to_editable_lane(handle, count, atoms, values);
    handle->outdated |= count && !error;
    return error;
}

int erg__handle_model(const erg_handle *handle, enum erg_use use, erg_model **model)
{
    erg_model *copy;
    int error = erg__model_copy(&copy, handle->lease.model);
    if (error)
        return error;
    if ((error = erg__caller_fold_into(handle->caller, copy))) {
        erg__model_free(copy);
        return error;
    }
    copy->use = use;
    *model = copy;
    return 0;
}

int erg__handle_refresh(erg_handle *handle)
{
    if (!handle)
        return ERG_FAIL(ERG_E_ARGUMENT, "the handle is NULL");
    if (!handle->outdated)
        return 0;
    erg__handle_end_other_uses(handle);
    handle->trials_outdated = handle->trials;
    handle->outdated = false;
    return 0;
}
