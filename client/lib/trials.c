/* The calls of erg.h for Monte Carlo moves of the caller's own. */
#include "client/lib/handle.h"
#include "erg.h"

/* Returns the call's enum erg_status, or an error. */
static int run(erg_handle *handle, struct erg_trials *trials)
{
    int error = erg__handle_drive(handle, ERG_FOR_TRIALS, erg__trials_driver(trials), NULL);
    return error ? error : erg__trials_status(trials);
}

static int carry_over(erg_handle *handle, struct erg_trials *to, struct erg_trials *from)
{
    const struct erg_state *state;
    if (erg__trials_state(from, &state))
        return 0;
    struct erg_chain counts = *erg__trials_counts(from);
    int status = erg__trials_begin_set(to, state->positions, state->box, state->present, &counts.energy);
    if (status || (status = run(handle, to)) < 0)
        return status;
    *erg__trials_counts(to) = counts;
    return 0;
}

static int make_trials(erg_handle *handle)
{
    erg_model *model;
    struct erg_trials *made = NULL;
    int error = erg__handle_model(handle, ERG_FOR_TRIALS, &model);
    if (error)
        return error;
    error = erg__trials_create(&made, model, handle->lease.precision);
    erg__model_free(model);
    if (error || (handle->trials && (error = carry_over(handle, made, handle->trials)))) {
        erg__trials_free(made);
        return error;
    }
    erg__trials_free(handle->trials);
    handle->trials = made;
    handle->trials_outdated = false;
    return 0;
}

int erg__handle_trials(erg_handle *handle, struct erg_trials **trials)
{
    int error = erg__handle_refresh(handle);
    if (error || ((!handle->trials || handle->trials_outdated) && (error = make_trials(handle))))
        return error;
    *trials = handle->trials;
    return 0;
}

int erg_set_state(erg_handle *handle, const double *positions, const double *box, const uint8_t *present,
                  double *energy)
{
    struct erg_trials *trials;
    int error = erg__handle_trials(handle, &trials);
    if (!error)
        error = erg__trials_begin_set(trials, positions, box, present, energy);
    return error ? error : run(handle, trials);
}

int erg_get_state(erg_handle *handle, double *positions, double box[9], uint8_t *present, double *energy)
{
    struct erg_trials *trials;
    int error = erg__handle_trials(handle, &trials);
    if (!error)
        error = erg__trials_begin_get(trials, positions, box, present, energy);
    return error ? error : run(handle, trials);
}

int erg_trial(erg_handle *handle, const struct erg_move *moves, size_t count, double *changes)
{
    struct erg_trials *trials;
    int error = erg__handle_trials(handle, &trials);
    if (!error)
        error = erg__trials_begin_trial(trials, moves, count, changes);
    return error ? error : run(handle, trials);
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
    return error ? error : run(handle, trials);
}
