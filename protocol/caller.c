#include "protocol/caller_matrix.h"
#include "protocol/caller_state.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>

#define LIVENESS_INTERVAL_NS 1000000 /* how often a caller that only polls looks at the socket */

int erg__caller_create(struct erg_caller **caller, const struct erg_model *model, enum erg_precision precision)
{
    struct erg_caller *made = calloc(1, sizeof *made);
    if (!made)
        return ERG_NO_MEMORY();
    int error = erg__codec_init(&made->codec, model);
    if (error) {
        free(made);
        return error;
    }
    made->layout = erg__layout_for(model, made->codec.topology.sites);
    made->always_wide = precision == ERG_DOUBLE;
    made->term_count = erg__model_terms(model, made->terms);
    made->all_terms = made->term_count + model->custom_count;
    made->parameter_count = model->parameter_count;
    made->has_variables = erg__has_variables(model);
    made->lost = true;
    const struct erg_variables at = erg__variables_of(model, made->codec.topology.sites);
    if (model->use == ERG_FOR_ENERGIES && (error = erg__values_create(&made->values, model, &at))) {
        erg__caller_free(made);
        return error;
    }
    *caller = made;
    return 0;
}

size_t erg__caller_lane_bytes(const struct erg_caller *caller)
{
    return caller->layout.bytes;
}

void erg__caller_free(struct erg_caller *caller)
{
    if (!caller)
        return;
    erg__codec_fini(&caller->codec);
    erg__caller_free_passes(caller);
    erg__values_free(caller->values);
    free(caller->unasked_forces);
    free(caller);
}

size_t erg__caller_pending(const struct erg_caller *caller)
{
    return caller->submitted - caller->completed;
}

size_t erg__caller_progress(const struct erg_caller *caller)
{
    if (!erg__caller_pending(caller))
        return caller->ended_progress;
    const struct pending *oldest = &caller->pending[caller->completed % ERG_MAX_PENDING];
    const struct run *run = &caller->runs[caller->collected % ERG_SLOTS];
    return caller->collected != caller->rung && run->pending == oldest ? first_unanswered(run) : oldest->sent;
}

uint64_t erg__caller_signs_of_life(const struct erg_caller *caller)
{
    uint32_t pulse = caller->head ? __atomic_load_n(&caller->head->pulse, __ATOMIC_RELAXED) : 0;
    return (uint64_t)pulse << 32 | caller->signs_of_life;
}

static int check_use(const struct erg_caller *caller)
{
    return caller->values ? 0 : ERG_FAIL(ERG_E_ARGUMENT, "this handle was opened for another use than energies");
}

static int check_change(const struct erg_caller *caller)
{
    if (erg__caller_pending(caller))
        return ERG_FAIL(ERG_E_ARGUMENT, "requests are in flight: wait for them before changing the handle's values");
    return check_use(caller);
}

const double *erg__caller_parameters(const struct erg_caller *caller)
{
    return caller->values ? caller->values->own : NULL;
}

int erg__caller_set_parameters(struct erg_caller *caller, const double *parameters)
{
    int error = check_change(caller);
    return error ? error : erg__values_set_own(caller->values, parameters);
}

const double *erg__caller_atoms(const struct erg_caller *caller)
{
    return caller->values->model->tables[ERG_NONBONDED].values;
}

int erg__caller_set_atoms(struct erg_caller *caller, size_t count, const int32_t *atoms, const double *values)
{
    int error = check_change(caller);
    if (error || (error = erg__values_set_atoms(caller->values, count, atoms, values)))
        return error;
    erg__matrix_free(&caller->matrices);
    erg__balance_follow_rows(&caller->codec.balance, caller->values->model);
    return 0;
}

int erg__caller_fold_into(const struct erg_caller *caller, struct erg_model *copy)
{
    if (copy->editable)
        memcpy(copy->tables[ERG_NONBONDED].values, erg__caller_atoms(caller), copy->atoms * sizeof(double[3]));
    return erg__model_fix_parameters(copy, erg__caller_parameters(caller));
}

void erg__caller_interrupt(struct erg_caller *caller, bool on)
{
    if (caller->values)
        __atomic_store_n(&caller->values->interrupted, on, __ATOMIC_RELAXED);
}

void erg__caller_forget_states(struct erg_caller *caller)
{
    erg__matrix_free(&caller->matrices);
}

int erg__caller_submit(struct erg_caller *caller, const struct erg_request *request)
{
    if (!request || (request->frames && (!request->positions || !request->energies)))
        return ERG_FAIL(ERG_E_ARGUMENT, "a request needs positions, and a place for the energies");
    int error = check_use(caller);
    if (error)
        return error;
    if (erg__caller_pending(caller) == ERG_MAX_PENDING)
        return ERG_FAIL(ERG_E_LIMIT, "%d requests are in flight already: wait for one", ERG_MAX_PENDING);
    if (request->virials && !request->forces && !caller->unasked_forces) {
        caller->unasked_forces = calloc(caller->codec.topology.atoms, 3 * sizeof(double));
        if (!caller->unasked_forces)
            return ERG_NO_MEMORY();
    }
    struct pending *pending = &caller->pending[caller->submitted % ERG_MAX_PENDING];
    *pending = (struct pending){ .request = *request };
    if ((caller->has_variables || request->parameters || request->derivatives || request->states) &&
        (error = erg__caller_plan_passes(caller, pending)))
        return error;
    caller->submitted++;
    erg__caller_feed(caller);
    return 0;
}

static int explain(struct erg_caller *caller, const struct pending *ended)
{
    size_t frame = ended->request.frames;
    if (ended->error == ERG_E_FAULT)
        return ERG_FAIL(
            ERG_E_FAULT,
            "this request made the engine fail twice, the second time while it ran alone; it has no answers "
            "from frame %zu on, and the daemon's log says more",
            frame);
    if (ended->error != ERG_E_BOX && ended->error != BAD_VALUES)
        return ERG_FAIL(ended->error, "%s", caller->cause);
    int error = (ended->error == ERG_E_BOX ? use_box : erg__caller_use_values)(caller, &ended->request, frame);
    if (!error) /* Nothing else fails once, and passes when it is tried again. */
        error = ERG_NO_MEMORY();
    return frame ? ERG_FAIL(error, "frame %zu: %s", frame, erg__message()) : error;
}

/* Moves everything on. Returns as erg__caller_look() does. */
static int advance(struct erg_caller *caller)
{
    if (!erg__caller_pending(caller))
        return ERG_FAIL(ERG_E_ARGUMENT, "no request is in flight");
    if (caller->cancelled_slots ? erg__caller_settle_cancel(caller) : erg__caller_collect(caller)) {
        erg__caller_feed(caller);
        erg__spin_reset(&caller->spin);
        caller->signs_of_life++;
    }
    const struct pending *oldest = &caller->pending[caller->completed % ERG_MAX_PENDING];
    if (caller->cancelled_slots || erg__caller_progress(caller) != oldest->request.frames)
        return caller->lost ? ERG_LANE_LOST : 0;
    caller->sending += caller->sending == caller->completed;
    caller->completed++;
    caller->signs_of_life++;
    caller->ended_progress = oldest->request.frames;
    return oldest->error ? explain(caller, oldest) : 1;
}

static int arm_and_advance(struct erg_caller *caller)
{
    caller->lost |= !erg__lane_drain(caller->socket);
    erg__lane_announce_sleep(&caller->head->caller_asleep);
    return advance(caller);
}

int erg__caller_look(struct erg_caller *caller, bool arm)
{
    int state = advance(caller);
    if (state)
        return state;
    if (arm)
        return arm_and_advance(caller);
    erg__caller_use_wait(caller);
    int64_t now = erg__now_ns();
    if (now - caller->checked_ns <= LIVENESS_INTERVAL_NS)
        return 0;
    caller->checked_ns = now;
    caller->lost = !erg__lane_drain(caller->socket);
    return caller->lost ? advance(caller) : 0;
}

int erg__caller_await(struct erg_caller *caller, int64_t deadline)
{
    erg__spin_reset(&caller->spin);
    int state;
    while (!(state = advance(caller))) {
        erg__caller_use_wait(caller);
        int64_t spun = erg__spin(&caller->spin), now = caller->spin.began + spun;
        if (spun < caller->spin_ns && now < deadline)
            continue;
        if ((state = arm_and_advance(caller)) || now >= deadline)
            break;
        deadline = ERG_MIN(deadline, now + ERG_LONGEST_SLEEP_NS);
        erg__sleep_on(caller->socket, POLLIN, deadline);
    }
    return state;
}

/* For an owner that has no other lane to offer. */
static int end_if_lost(struct erg_caller *caller, int state)
{
    if (state != ERG_LANE_LOST)
        return state;
    erg__caller_detach(caller);
    if ((state = advance(caller)) != ERG_LANE_LOST)
        return state;
    erg__caller_fail(caller, ERG_FAIL(ERG_E_DAEMON, "the daemon has gone away"));
    return advance(caller);
}

int erg__caller_poll(struct erg_caller *caller, bool arm)
{
    return end_if_lost(caller, erg__caller_look(caller, arm));
}

int erg__caller_wait(struct erg_caller *caller, int timeout_ms)
{
    int64_t deadline = erg__deadline(timeout_ms);
    int state;
    while (!(state = erg__caller_await(caller, deadline)))
        if (erg__now_ns() >= deadline)
            return ERG_FAIL(ERG_E_TIMEOUT, "no answer within %d ms", timeout_ms);
    state = end_if_lost(caller, state);
    return ERG_MIN(state, 0);
}
