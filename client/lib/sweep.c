/* The calls of erg.h that sweep. */
#include "client/lib/handle.h"
#include "erg.h"

static int make_sweeper(erg_handle *handle)
{
    erg_model *model;
    int error = erg__handle_refresh(handle);
    if (error || handle->sweeper || (error = erg__handle_model(handle, ERG_FOR_SWEEPS, &model)))
        return error;
    error = erg__sweeper_create(&handle->sweeper, model, handle->lease.precision);
    erg__model_free(model);
    return error;
}

static int drive(erg_handle *handle, const struct erg_sweep_request *sweep)
{
    return erg__handle_drive(handle, ERG_FOR_SWEEPS, erg__sweeper_driver(handle->sweeper), &sweep->watcher);
}

int erg_sweep(erg_handle *handle, const struct erg_sweep_request *sweep, struct erg_chain *chain)
{
    struct erg_trials *trials;
    int error;
    if ((error = make_sweeper(handle)) || (error = erg__handle_trials(handle, &trials)) ||
        (error = erg__sweeper_begin_state(handle->sweeper, sweep, trials)))
        return error;
    error = drive(handle, sweep);
    int ending = erg__sweeper_end_state(handle->sweeper, trials, chain);
    return ending ? ending : error;
}

int erg_sweep_chains(erg_handle *handle, const struct erg_sweep_request *sweep, const struct erg_chains *chains)
{
    int error;
    if ((error = make_sweeper(handle)) || (error = erg__sweeper_begin(handle->sweeper, sweep, chains, NULL)))
        return error;
    return drive(handle, sweep);
}
