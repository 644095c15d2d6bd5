/* The calls of erg.h that sweep. */
#include "client/lib/handle.h"
#include "erg.h"

static int make_sweeper(erg_handle *handle)
{
    if (!handle)
        return ERG_FAIL(ERG_E_ARGUMENT, "the handle is NULL");
    return handle->sweeper ? 0 : erg__sweeper_create(&handle->sweeper, handle->lease.model, handle->lease.precision);
}

static int drive(erg_handle *handle, const struct erg_sweep *sweep)
{
    return erg__handle_drive(handle, ERG_FOR_SWEEPS, erg__sweeper_driver(handle->sweeper), &sweep->watcher);
}

int erg_sweep(erg_handle *handle, const struct erg_sweep *sweep, struct erg_chain *chain)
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

int erg_sweep_chains(erg_handle *handle, const struct erg_sweep *sweep, const struct erg_chains *chains)
{
    int error;
    if ((error = make_sweeper(handle)) || (error = erg__sweeper_begin(handle->sweeper, sweep, chains, NULL)))
        return error;
    return drive(handle, sweep);
}
