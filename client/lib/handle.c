/* The calls of erg.h that take a handle. */
#include "client/lib/handle.h"

#include "client/lib/client.h"
#include "erg.h"
#include "protocol/interrupt.h"

#include <stdlib.h>

/* The beacon's descriptors stay open: nothing tells them from others that the child has given the same numbers. */
__attribute__((cold)) static void claim_after_fork(erg_handle *handle)
{
    if (!erg__connection_claim(&handle->connection))
        return;
    erg__lease_drop(&handle->lease);
    if (handle->caller)
        erg__caller_forget_lane(handle->caller);
    handle->attached = false;
    handle->beacon = ERG_NO_BEACON;
}

static inline int enter(erg_handle *handle)
{
    if (!handle)
        return ERG_FAIL(ERG_E_ARGUMENT, "the handle is NULL");
    if (!*handle->ours)
        claim_after_fork(handle);
    return 0;
}

int erg__handle_enter(erg_handle *handle)
{
    return enter(handle);
}

static int make(erg_handle **handle, const struct erg_address *address, erg_model *model, enum erg_precision precision,
                int timeout_ms)
{
    erg_handle *made = malloc(sizeof *made);
    if (!made) {
        erg__model_free(model);
        return ERG_NO_MEMORY();
    }
    *made = (erg_handle){
        .timeout_ms = timeout_ms,
        .beacon = ERG_NO_BEACON,
        .lease = { .model = model, .precision = precision, .grant = ERG_NO_GRANT },
    };
    int error;
    if ((error = erg__connection_init(&made->connection, address)) ||
        (error = erg__caller_create(&made->caller, model, precision))) {
        erg_close(made);
        return error;
    }
    made->ours = made->connection.ours;
    made->lease.lane_bytes = erg__caller_lane_bytes(made->caller);
    erg__handle_renew_patience(made, erg__now_ns());
    *handle = made;
    return 0;
}

int erg__handle_make_beside(erg_handle **made, const erg_handle *handle, erg_model *model)
{
    return make(made, &handle->connection.address, model, handle->lease.precision, handle->timeout_ms);
}

int erg__handle_take_lane(erg_handle *handle)
{
    int64_t deadline = erg__deadline(handle->timeout_ms);
    int error = erg__connection_run(&handle->connection, erg__lease_take, &handle->lease, deadline);
    if (error)
        return error;
    erg__handle_attach(handle);
    erg__connection_forgive(&handle->connection);
    return 0;
}

static int finish_opening(erg_handle **handle, erg_handle *made)
{
    int error = erg__handle_take_lane(made);
    if (error)
        erg_close(made);
    else
        *handle = made;
    return error;
}

int erg_open(erg_handle **handle, erg_client *client, const erg_model *model, enum erg_precision precision)
{
    if (!handle || !client || !model)
        return ERG_NULL_ARGUMENT();
    if (precision != ERG_MIXED && precision != ERG_DOUBLE)
        return ERG_FAIL(ERG_E_ARGUMENT, "unknown precision %d; expected ERG_MIXED or ERG_DOUBLE", (int)precision);
    erg_model *copy;
    erg_handle *made;
    int error;
    if ((error = erg__model_validate(model)) || (error = erg__model_copy(&copy, model)))
        return error;
    copy->use = ERG_FOR_ENERGIES;
    error = make(&made, &client->connection.address, copy, precision, client->timeout_ms);
    return error ? error : finish_opening(handle, made);
}

int erg__handle_side(erg_handle *handle, enum erg_use use, erg_handle **side)
{
    erg_model *model;
    erg_handle *made;
    int error;
    if (!handle->sides[use] &&
        ((error = erg__handle_model(handle, use, &model)) || (error = erg__handle_make_beside(&made, handle, model)) ||
         (error = finish_opening(&handle->sides[use], made))))
        return error;
    *side = handle->sides[use];
    return (*side)->timeout_ms == handle->timeout_ms ? enter(*side) : erg_set_timeout(*side, handle->timeout_ms);
}

static void close_one(erg_handle *handle)
{
    if (!handle)
        return;
    claim_after_fork(handle);
    erg__beacon_close(&handle->beacon);
    erg__lease_end(&handle->lease);
    erg__connection_destroy(&handle->connection);
    erg__caller_free(handle->caller);
    erg__trials_free(handle->trials);
    erg__scorer_free(handle->scorer);
    erg__model_free(handle->lease.model);
    free(handle);
}

void erg__handle_end_other_uses(erg_handle *handle)
{
    for (int use = 0; use < ERG_USE_COUNT; use++) {
        close_one(handle->sides[use]);
        handle->sides[use] = NULL;
    }
    erg__contacts_free(handle->contacts);
    handle->contacts = NULL;
    erg__grouper_free(handle->grouper);
    handle->grouper = NULL;
    erg__minimizer_free(handle->minimizer);
    erg__sweeper_free(handle->sweeper);
    handle->minimizer = NULL;
    handle->sweeper = NULL;
}

void erg_close(erg_handle *handle)
{
    if (handle)
        erg__handle_end_other_uses(handle);
    close_one(handle);
}

int erg_set_timeout(erg_handle *handle, int timeout_ms)
{
    int error = enter(handle);
    if (error)
        return error;
    if (timeout_ms == 0)
        return ERG_FAIL(ERG_E_ARGUMENT, "a timeout of 0 would end every call; a negative one is no timeout");
    handle->timeout_ms = timeout_ms;
    erg__handle_renew_patience(handle, erg__now_ns());
    return 0;
}

int erg_submit(erg_handle *handle, const struct erg_request *request)
{
    int error = enter(handle);
    return error ? error : erg__caller_submit(handle->caller, request);
}

static inline bool is_waiting(int state)
{
    return state == 0 || state == ERG_LANE_LOST;
}

int erg_poll(erg_handle *handle)
{
    int state = enter(handle);
    if (state)
        return state;
    if (!erg__caller_pending(handle->caller))
        erg__beacon_clear(&handle->beacon);
    struct erg_awaited awaited;
    while (is_waiting(state = erg__caller_look(handle->caller, handle->beacon.descriptor >= 0)))
        if (!erg__handle_tend(handle, state, &awaited))
            return 0;
    return state;
}

/* With `only_deadline` nothing else ends the wait, so its error does not depend on which limit is met first. */
__attribute__((cold)) static int keep_waiting(erg_handle *handle, int state, int64_t deadline, bool only_deadline)
{
    while (is_waiting(state)) {
        struct erg_awaited awaited;
        int64_t until = 0;
        if (erg__check_interrupt())
            return ERG_E_CANCELLED;
        if (only_deadline)
            erg__handle_renew_patience(handle, erg__now_ns());
        if (!erg__handle_tend(handle, state, &awaited)) {
            if (erg__now_ns() >= deadline)
                return erg__connection_timed_out(&handle->connection);
            until = erg__until_check(ERG_MIN(deadline, awaited.until_ns));
            if (!handle->attached)
                erg__sleep_on(awaited.descriptor, awaited.events, until);
        }
        state = erg__caller_await(handle->caller, until);
    }
    return state;
}

static inline int wait_for_oldest(erg_handle *handle, int timeout_ms, bool ends_requests)
{
    if (erg__check_interrupt()) /* here too, for a call of many exchanges that are each answered at once */
        return ERG_E_CANCELLED;
    int64_t deadline = erg__deadline(timeout_ms);
    int state = erg__caller_await(handle->caller, erg__until_check(deadline));
    if (is_waiting(state))
        state = keep_waiting(handle, state, deadline, ends_requests && timeout_ms >= 0);
    return ERG_MIN(state, 0);
}

int erg_wait(erg_handle *handle, int timeout_ms)
{
    int error = enter(handle);
    return error ? error : wait_for_oldest(handle, timeout_ms < 0 ? handle->timeout_ms : timeout_ms, false);
}

int erg_cancel(erg_handle *handle)
{
    int error = enter(handle);
    if (error || !erg__caller_pending(handle->caller))
        return error;
    erg__caller_cancel(handle->caller);
    error = wait_for_oldest(handle, handle->timeout_ms, true);
    erg__caller_forget(handle->caller);
    return error == ERG_E_CANCELLED ? 0 : error;
}

size_t erg_pending(const erg_handle *handle)
{
    return handle && *handle->ours ? erg__caller_pending(handle->caller) : 0;
}

size_t erg_progress(const erg_handle *handle)
{
    return handle && *handle->ours ? erg__caller_progress(handle->caller) : 0;
}

int erg_descriptor(erg_handle *handle)
{
    int error = enter(handle);
    if (!error && handle->beacon.descriptor < 0)
        error = erg__beacon_open(&handle->beacon);
    return error ? error : handle->beacon.descriptor;
}

int erg__handle_finish_oldest(erg_handle *handle)
{
    int error = wait_for_oldest(handle, handle->timeout_ms, true);
    if (error && erg__caller_pending(handle->caller)) {
        erg__caller_fail(handle->caller, error);
        erg__caller_forget(handle->caller);
    }
    return error;
}

static inline int evaluate(erg_handle *handle, const struct erg_request *request)
{
    int error = enter(handle);
    if (error)
        return error;
    if (erg__caller_pending(handle->caller))
        return ERG_FAIL(ERG_E_ARGUMENT, "submitted requests are still in flight; finish them with erg_wait() first");
    if ((error = erg__caller_submit(handle->caller, request)))
        return error;
    return erg__handle_finish_oldest(handle);
}

int erg_evaluate(erg_handle *handle, const struct erg_request *request)
{
    return evaluate(handle, request);
}

int erg_energy(erg_handle *handle, const double *positions, const double *box, double *energy, double *forces)
{
    int32_t status = ERG_OK;
    struct erg_request request = { .frames = 1, .positions = positions, .boxes = box, .statuses = &status };
    request.energies = energy;
    request.forces = forces;
    int error = evaluate(handle, &request);
    return error ? error : status;
}
