/* The calls of erg.h for Monte Carlo moves of the caller's own. */
#include "client/lib/handle.h"
#include "erg.h"

int erg__handle_trials(erg_handle *handle, struct erg_trials **trials)
{
    if (!handle)
        return ERG_FAIL(ERG_E_ARGUMENT, "the handle is NULL");
    int error = handle->trials ? 0 : erg__trials_create(&handle->trials, handle->lease.model, handle->lease.precision);
    *trials = handle->trials;
    return error;
}

/* Returns the call's enum erg_status, or an error. */
static int run(erg_handle *handle)
{
    int error = erg__handle_drive(handle, ERG_FOR_TRIALS, erg__trials_driver(handle->trials), NULL);
    return error ? error : erg__trials_status(handle->trials);
}

int erg_set_state(erg_handle *handle, const double *positions, const double *box, const uint8_t *present,
                  double *energy)
{
    struct erg_trials *trials;
    int error = erg__handle_trials(handle, &trials);
    if (!error)
        error = erg__trials_begin_set(trials, positions, box, present, energy);
    return error ? error : run(handle);
}

int erg_get_state(erg_handle *handle, double *positions, double box[9], uint8_t *present, double *energy)
{
    struct erg_trials *trials;
    int error = erg__handle_trials(handle, &trials);
    if (!error)
        error = erg__trials_begin_get(trials, positions, box, present, energy);
    return error ? error : run(handle);
}

int erg_trial(erg_handle *handle, const struct erg_move *moves, size_t count, double *changes)
{
    struct erg_trials *trials;
    int error = erg__handle_trials(handle, &trials);
    if (!error)
        error = erg__trials_begin_trial(trials, moves, count, changes);
    return error ? error : run(handle);
}

int erg_commit(erg_handle *handle, size_t candidate)
{
    struct erg_trials *trials;
    int error = erg__handle_trials(handle, &trials);
    return error ? error : erg__trials_commit(trials, candidate);
}

int erg_widom(erg_handle *handle, size_t molecule, size_t count, const double *positions, double *changes)
{
    struct erg_trials *trials;
    int error = erg__handle_trials(handle, &trials);
    if (!error)
        error = erg__trials_begin_widom(trials, molecule, count, positions, changes);
    return error ? error : run(handle);
}
