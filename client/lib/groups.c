#include "client/lib/handle.h"
#include "erg.h"

static int make_grouper(erg_handle *handle)
{
    erg_model *model;
    int error = erg__handle_refresh(handle);
    if (error || handle->grouper || (error = erg__handle_model(handle, ERG_FOR_GROUPS, &model)))
        return error;
    error = erg__grouper_create(&handle->grouper, model, handle->lease.precision);
    erg__model_free(model);
    return error;
}

int erg_groups(erg_handle *handle, const struct erg_group_request *request)
{
    if (!handle || !request)
        return ERG_NULL_ARGUMENT();
    int error = make_grouper(handle);
    if (error || (error = erg__grouper_begin(handle->grouper, request)))
        return error;
    return erg__handle_drive(handle, ERG_FOR_GROUPS, erg__grouper_driver(handle->grouper), &request->watcher);
}
