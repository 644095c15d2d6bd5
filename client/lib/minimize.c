#include "client/lib/handle.h"
#include "erg.h"

static int make_minimizer(erg_handle *handle)
{
    erg_model *model;
    int error = erg__handle_refresh(handle);
    if (error || handle->minimizer || (error = erg__handle_model(handle, ERG_FOR_MINIMA, &model)))
        return error;
    error = erg__minimizer_create(&handle->minimizer, model, handle->lease.precision);
    erg__model_free(model);
    return error;
}

int erg_minimize(erg_handle *handle, const struct erg_minimization *minimization)
{
    if (!handle || !minimization)
        return ERG_NULL_ARGUMENT();
    int error = make_minimizer(handle);
    if (error || (error = erg__minimizer_begin(handle->minimizer, minimization)))
        return error;
    return erg__handle_drive(handle, ERG_FOR_MINIMA, erg__minimizer_driver(handle->minimizer), &minimization->watcher);
}
