/* The calls of erg.h that take a handle. A handle has its own connection and its own copy of the model, so it depends
 * on nothing else, and a forked child can open it again with a lane of its own. */
#include "erg.h"

#include "client/lib/client.h"
#include "protocol/caller.h"
#include "protocol/model_wire.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define LANE_SECONDS 60

struct erg_handle {
    struct erg_link link; /* Open exactly while this process has a lane. */
    struct erg_caller *caller;
    bool descriptor_given;
    int timeout_ms;
    void *lane;
    struct erg_stream lane_stream;
    struct erg_model *model;
    enum erg_precision precision;
    struct erg_address address;
};

/* What the daemon's reply to "open" says about the lane. */
struct offer {
    char token[ERG_TOKEN_BYTES + 1];
    int lane_bytes, spin_ns;
};

static void detach(erg_handle *handle)
{
    bool attached_here = erg__link_is_open(&handle->link);
    if (attached_here && handle->lane) /* A child never had the mapping, and may have something else there. */
        munmap(handle->lane, erg__caller_lane_bytes(handle->caller));
    handle->lane = NULL;
    erg__stream_close(&handle->lane_stream, attached_here);
    erg__link_close(&handle->link);
}

static int request_lane(erg_handle *handle, struct offer *offer)
{
    struct erg_draft request = erg__draft("open");
    erg__model_to_wire(&request, handle->model);
    erg__draft_text(&request, request.head, "precision", erg__precision_names[handle->precision]);
    erg__draft_bool(&request, request.head, "lane", true);
    struct erg_reply reply;
    int error = erg__link_call(&handle->link, &request, &reply);
    if (error)
        return error;
    if (!(error = erg__reply_text(&reply, "token", offer->token, sizeof offer->token)) &&
        !(error = erg__json_integer(reply.msg.head, "lane_bytes", 0, INT_MAX, &offer->lane_bytes)))
        error = erg__json_integer(reply.msg.head, "spin_ns", 0, INT_MAX, &offer->spin_ns);
    erg__reply_free(&reply);
    if (!error && (size_t)offer->lane_bytes != erg__caller_lane_bytes(handle->caller))
        return ERG_FAIL(ERG_E_DAEMON, "the daemon at %s lays out lanes differently: it is from another build",
                        handle->address.socket);
    return error;
}

static int map_lane(erg_handle *handle)
{
    int memory, error = erg__stream_receive_verdict(&handle->lane_stream, &memory);
    if (error)
        return error;
    size_t bytes = erg__caller_lane_bytes(handle->caller);
    void *lane = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0);
    if (lane != MAP_FAILED)
        handle->lane = lane;
    if (lane == MAP_FAILED || madvise(lane, bytes, MADV_DONTFORK) < 0)
        error = ERG_FAIL(ERG_E_MEMORY, "cannot map a lane of %zu bytes: %m", bytes);
    close(memory);
    return error;
}

static int collect_lane(erg_handle *handle, const struct offer *offer)
{
    char path[ERG_SUFFIXED_SIZE];
    (void)snprintf(path, sizeof path, "%s" ERG_LANE_SUFFIX, handle->address.socket);
    struct erg_stream *stream = &handle->lane_stream;
    int error;
    if ((error = erg__stream_connect(stream, path, LANE_SECONDS)) ||
        (error = erg__stream_send(stream, offer->token, ERG_TOKEN_BYTES)) || (error = map_lane(handle)) ||
        (error = erg__stream_send(stream, "", 1)) || (error = erg__stream_receive_verdict(stream, NULL)))
        return ERG_FAIL(error, "no lane from %s: %s", path, erg__message());
    return 0;
}

__attribute__((cold)) static int attach(erg_handle *handle)
{
    detach(handle);
    struct offer offer = { 0 };
    int error;
    if ((error = erg__reach_daemon(&handle->link, &handle->address)) || (error = request_lane(handle, &offer)) ||
        (error = collect_lane(handle, &offer))) {
        detach(handle);
        return error;
    }
    erg__caller_forget_lane(handle->caller);
    erg__caller_attach(handle->caller, handle->lane, handle->lane_stream.socket, offer.spin_ns);
    handle->descriptor_given = false;
    return 0;
}

/* The fork check. */
static inline int ensure_attached(erg_handle *handle)
{
    if (!handle)
        return ERG_FAIL(ERG_E_ARGUMENT, "the handle is NULL");
    return erg__link_is_open(&handle->link) ? 0 : attach(handle);
}

int erg_open(erg_handle **handle, erg_client *client, const erg_model *model, enum erg_precision precision)
{
    if (!handle || !client || !model)
        return ERG_NULL_ARGUMENT();
    if (precision != ERG_MIXED && precision != ERG_DOUBLE)
        return ERG_FAIL(ERG_E_ARGUMENT, "unknown precision %d; expected ERG_MIXED or ERG_DOUBLE", (int)precision);
    erg_handle *made = malloc(sizeof *made);
    if (!made)
        return ERG_NO_MEMORY();
    *made = (erg_handle){
        .lane_stream = ERG_NO_STREAM, .timeout_ms = -1, .precision = precision, .address = client->address
    };
    int error;
    if ((error = erg__link_init(&made->link)) || (error = erg__model_validate(model)) ||
        (error = erg__model_copy(&made->model, model)) ||
        (error = erg__caller_create(&made->caller, model, precision)) || (error = attach(made))) {
        erg_close(made);
        return error;
    }
    *handle = made;
    return 0;
}

void erg_close(erg_handle *handle)
{
    if (!handle)
        return;
    detach(handle);
    erg__link_destroy(&handle->link);
    erg__caller_free(handle->caller);
    erg__model_free(handle->model);
    free(handle);
}

int erg_submit(erg_handle *handle, const struct erg_request *request)
{
    int error = ensure_attached(handle);
    return error ? error : erg__caller_submit(handle->caller, request);
}

int erg_poll(erg_handle *handle)
{
    int error = ensure_attached(handle);
    return error ? error : erg__caller_poll(handle->caller, handle->descriptor_given);
}

int erg_wait(erg_handle *handle, int timeout_ms)
{
    int error = ensure_attached(handle);
    return error ? error : erg__caller_wait(handle->caller, timeout_ms);
}

int erg_descriptor(erg_handle *handle)
{
    int error = ensure_attached(handle);
    if (error)
        return error;
    handle->descriptor_given = true;
    return handle->lane_stream.socket;
}

static inline int evaluate(erg_handle *handle, const struct erg_request *request)
{
    int error = ensure_attached(handle);
    if (error)
        return error;
    if (erg__caller_pending(handle->caller))
        return ERG_FAIL(ERG_E_ARGUMENT, "submitted requests are still in flight; finish them with erg_wait() first");
    if ((error = erg__caller_submit(handle->caller, request)))
        return error;
    if ((error = erg__caller_wait(handle->caller, handle->timeout_ms)) == ERG_E_TIMEOUT) {
        erg__caller_fail(handle->caller, error);
        erg__caller_forget(handle->caller);
    }
    return error;
}

int erg_set_timeout(erg_handle *handle, int timeout_ms)
{
    if (!handle)
        return ERG_NULL_ARGUMENT();
    handle->timeout_ms = timeout_ms;
    return 0;
}

int erg_cancel(erg_handle *handle)
{
    int error = ensure_attached(handle);
    if (error || !erg__caller_pending(handle->caller))
        return error;
    erg__caller_cancel(handle->caller);
    error = erg__caller_wait(handle->caller, handle->timeout_ms);
    erg__caller_forget(handle->caller);
    return error == ERG_E_TIMEOUT ? error : 0;
}

size_t erg_progress(const erg_handle *handle)
{
    return handle ? erg__caller_progress(handle->caller) : 0;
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
