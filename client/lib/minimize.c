#include "client/lib/handle.h"
#include "erg.h"

int erg_minimize(erg_handle *handle, const struct erg_minimization *minimization)
{
    if (!handle || !minimization)
        return ERG_NULL_ARGUMENT();
    int error =
        handle->minimizer ? 0 : erg__minimizer_create(&handle->minimizer, handle->lease.model, handle->lease.precision);
    if (error || (error = erg__minimizer_begin(handle->minimizer, minimization)))
        return error;
    return erg__handle_drive(handle, ERG_FOR_MINIMA, erg__minimizer_driver(handle->minimizer), &minimization->watcher);
}
