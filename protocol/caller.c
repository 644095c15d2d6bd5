#include "protocol/caller.h"

#include "protocol/fixed.h"
#include "protocol/frame.h"
#include "protocol/lane.h"
#include "protocol/spin.h"

#include <math.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>

#define LIVENESS_INTERVAL_NS 1000000 /* how often a caller that only polls looks at the socket */
#define WARMED_AT_ONCE 2048
#define MOST_WARMED ((size_t)1 << 20) /* about what a core's own cache keeps */
#define RESET_AT_ONCE 8192

struct pending {
    struct erg_request request; /* its frames end early at a bad box */
    size_t sent, answered;
    bool bad_box;
};

/* The frames in one slot: neighbours in one request, all of one width, and all sheared or not. */
struct run {
    struct pending *pending;
    size_t first;
    size_t frames, energies_taken, answered;
    size_t warmed; /* bytes of its first frame's forces that have been fetched */
    uint8_t slot;
    bool wide, sheared;
};

/* Forces that have been taken, and are not yet marked pending again. That is slow, so it is left for the next wait. */
struct spent {
    char *forces;
    size_t bytes;
    uint8_t slot;
};

struct erg_caller {
    struct erg_codec codec;
    struct erg_lane_layout layout;
    bool always_wide;
    size_t term_count;
    enum erg_term terms[ERG_TERM_COUNT];

    struct erg_lane_head *head;
    int socket;
    bool lost;
    int64_t spin_ns, checked_ns;
    struct erg_spin spin;

    /* Rings, indexed by counts that only rise. */
    struct pending pending[ERG_MAX_PENDING];
    size_t submitted, sending, completed;
    struct run runs[ERG_SLOTS];
    uint32_t rung, collected;
    uint8_t next_slot;
    struct spent spent;

    /* The oldest answer, while it comes in. */
    struct erg_taken taken;
    double details[ERG_DETAILS];
    double *unasked_forces; /* for a request with a virial and no forces, once there has been one */
};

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
    made->layout = erg__lane_layout(made->codec.topology.sites);
    made->always_wide = precision == ERG_DOUBLE;
    made->term_count = erg__model_terms(model, made->terms);
    *caller = made;
    return 0;
}

size_t erg__caller_lane_bytes(const struct erg_caller *caller)
{
    return caller->layout.bytes;
}

void erg__caller_attach(struct erg_caller *caller, void *lane, int socket, int64_t spin_ns)
{
    caller->head = lane;
    caller->socket = socket;
    caller->spin_ns = spin_ns;
    caller->lost = false;
    caller->submitted = caller->sending = caller->completed = 0;
    caller->rung = caller->collected = 0;
    caller->taken = (struct erg_taken){ 0 };
    caller->spent = (struct spent){ 0 };
    const struct erg_lane_layout *layout = &caller->layout;
    for (size_t slot = 0; slot < layout->slots; slot++)
        memset((char *)lane + slot * layout->slot_bytes + layout->energies, ERG_PENDING_BYTE,
               layout->input + layout->slot_bytes - layout->energies);
}

void erg__caller_free(struct erg_caller *caller)
{
    if (!caller)
        return;
    erg__codec_fini(&caller->codec);
    free(caller->unasked_forces);
    free(caller);
}

size_t erg__caller_pending(const struct erg_caller *caller)
{
    return caller->submitted - caller->completed;
}

static void *in_slot(const struct erg_caller *caller, const struct run *run, size_t offset)
{
    return (char *)caller->head + (size_t)run->slot * caller->layout.slot_bytes + offset;
}

static size_t frame_offset(const struct erg_caller *caller, const struct run *run, size_t index)
{
    return index * caller->layout.frame_bytes << run->wide;
}

static int use_box(struct erg_caller *caller, const struct erg_request *request, size_t frame)
{
    return erg__codec_use_box(&caller->codec, request->boxes ? request->boxes + 9 * frame : NULL);
}

static void answer_not_ok(const struct erg_caller *caller, struct pending *pending, size_t frame, int status)
{
    const struct erg_request *request = &pending->request;
    size_t coordinates = 3 * caller->codec.topology.atoms;
    request->energies[frame] = status == ERG_CLASH ? INFINITY : NAN;
    if (request->statuses)
        request->statuses[frame] = status;
    for (size_t term = 0; request->terms && term < caller->term_count; term++)
        request->terms[frame * caller->term_count + term] = request->energies[frame];
    if (request->forces)
        memset(request->forces + frame * coordinates, 0, coordinates * sizeof *request->forces);
    if (request->virials)
        memset(request->virials + 9 * frame, 0, 9 * sizeof *request->virials);
    pending->answered++;
}

static void answer_ok(const struct erg_caller *caller, struct pending *pending, size_t frame)
{
    const struct erg_request *request = &pending->request;
    if (request->statuses)
        request->statuses[frame] = ERG_OK;
    for (size_t term = 0; request->terms && term < caller->term_count; term++)
        request->terms[frame * caller->term_count + term] = caller->details[caller->terms[term]];
    pending->answered++;
}

static bool needs_forces(const struct erg_request *request)
{
    return request->forces || request->virials;
}

static bool take_forces(struct erg_caller *caller, const struct run *run, double *details)
{
    static const int PARTS[9] = { 0, 3, 4, 3, 1, 5, 4, 5, 2 };
    const struct erg_request *request = &run->pending->request;
    size_t frame = run->first + run->answered, first = 3 * frame * caller->codec.topology.atoms;
    void *from = in_slot(caller, run, caller->layout.forces + frame_offset(caller, run, run->answered));
    double *forces = request->forces ? request->forces + first : caller->unasked_forces;
    double *parts = caller->details + ERG_VIRIAL, *virial = request->virials ? request->virials + 9 * frame : NULL;
    if ((virial && !erg__take_reals(parts, details + ERG_VIRIAL, true, ERG_VIRIAL_PARTS, &caller->taken.virial)) ||
        !erg__frame_take_forces(&caller->codec, from, run->wide, forces, &caller->taken))
        return false;
    for (int k = 0; virial && k < 9; k++)
        virial[k] = parts[PARTS[k]];
    (void)use_box(caller, request, frame); /* It passed on the way in. */
    erg__frame_finish_forces(&caller->codec, request->positions + first, forces, virial);
    return true;
}

/* Takes what has come of the next frame's terms, forces and virial. True once they are whole. */
static bool take_details(struct erg_caller *caller, const struct run *run)
{
    const struct erg_request *request = &run->pending->request;
    double *details = in_slot(caller, run, caller->layout.details + run->answered * ERG_DETAILS_BYTES);
    if ((request->terms && !erg__take_reals(caller->details, details, true, ERG_TERM_COUNT, &caller->taken.terms)) ||
        (needs_forces(request) && !take_forces(caller, run, details)))
        return false;
    caller->taken = (struct erg_taken){ 0 };
    return true;
}

static void reset_spent(struct erg_caller *caller, size_t most)
{
    size_t bytes = ERG_MIN(caller->spent.bytes, most);
    if (!bytes)
        return;
    memset(caller->spent.forces, ERG_PENDING_BYTE, bytes);
    caller->spent.forces += bytes;
    caller->spent.bytes -= bytes;
}

/* Marks a run's answers pending again, now that all are taken. The slot's next bell releases these stores. */
static void retire(struct erg_caller *caller, const struct run *run)
{
    const struct erg_request *request = &run->pending->request;
    memset(in_slot(caller, run, caller->layout.energies), ERG_PENDING_BYTE, run->frames * sizeof(double));
    if (request->terms || request->virials)
        memset(in_slot(caller, run, caller->layout.details), ERG_PENDING_BYTE, run->frames * ERG_DETAILS_BYTES);
    if (!needs_forces(request))
        return;
    reset_spent(caller, SIZE_MAX);
    caller->spent = (struct spent){ in_slot(caller, run, caller->layout.forces), frame_offset(caller, run, run->frames),
                                    run->slot };
    if (caller->spent.bytes <= RESET_AT_ONCE)
        reset_spent(caller, SIZE_MAX);
}

/* Takes the answers that have come, in order. True if there were any. */
static bool collect(struct erg_caller *caller)
{
    bool progress = false;
    for (; caller->collected != caller->rung; caller->collected++) {
        struct run *run = &caller->runs[caller->collected % ERG_SLOTS];
        const struct erg_request *request = &run->pending->request;
        double *energies = request->energies + run->first;
        erg__take_reals(energies, in_slot(caller, run, caller->layout.energies), true, run->frames,
                        &run->energies_taken);
        for (; run->answered < run->frames; run->answered++, progress = true) {
            if (run->answered == run->energies_taken ||
                ((request->terms || needs_forces(request)) && !take_details(caller, run)))
                return progress;
            if (isfinite(energies[run->answered]))
                answer_ok(caller, run->pending, run->first + run->answered);
            else
                answer_not_ok(caller, run->pending, run->first + run->answered, ERG_CLASH);
        }
        retire(caller, run);
    }
    return progress;
}

/* Writes frames into the run's slot until it is full or a frame cannot join it. */
static void fill(struct erg_caller *caller, struct run *run)
{
    struct pending *pending = run->pending;
    struct erg_request *request = &pending->request;
    for (; pending->sent < request->frames && run->frames < caller->layout.frames >> run->wide; pending->sent++) {
        if (use_box(caller, request, pending->sent)) {
            request->frames = pending->sent;
            pending->bad_box = true;
            return;
        }
        if (run->frames && run->sheared != caller->codec.cell.sheared)
            return;
        run->sheared = caller->codec.cell.sheared;
        const double *positions = request->positions + 3 * pending->sent * caller->codec.topology.atoms;
        char *frame = in_slot(caller, run, caller->layout.input + frame_offset(caller, run, run->frames));
        enum erg_fit fit = erg__frame_write(&caller->codec, positions, caller->always_wide, frame);
        if (run->frames && (fit == ERG_FITS_NOT || (fit == ERG_FITS_WIDE) != run->wide))
            return;
        if (fit == ERG_FITS_WIDE && !caller->always_wide)
            fit = erg__frame_write(&caller->codec, positions, true, frame);
        if (fit == ERG_FITS_NOT) {
            answer_not_ok(caller, pending, pending->sent, ERG_INVALID);
            continue;
        }
        run->first = pending->sent - run->frames++;
        run->wide = fit == ERG_FITS_WIDE;
    }
}

static void ring(struct erg_caller *caller, const struct run *run)
{
    const struct erg_request *request = &run->pending->request;
    union erg_bell bell = {
        .number = ++caller->rung,
        .frames = (uint16_t)run->frames,
        .slot = run->slot,
        .flags = (run->wide ? ERG_WIDE : 0) | (run->sheared ? ERG_SHEARED : 0) | (request->terms ? ERG_WITH_TERMS : 0) |
                 (needs_forces(request) ? ERG_WITH_FORCES : 0) | (request->virials ? ERG_WITH_VIRIAL : 0),
    };
    if (run->slot == caller->spent.slot)
        reset_spent(caller, SIZE_MAX);
    /* Release: whoever sees the bell sees the frames. */
    __atomic_store_n(&caller->head->bells[bell.number % ERG_SLOTS], bell.word, __ATOMIC_RELEASE);
    erg__lane_wake(&caller->head->dispatcher_asleep, caller->socket);
    caller->next_slot = (uint8_t)((run->slot + 1U) % caller->layout.slots);
}

static void feed(struct erg_caller *caller)
{
    /* A caller with one request at a time stays in the first slots, which keeps caches and page tables warm. */
    if (caller->collected == caller->rung)
        caller->next_slot = caller->spent.bytes && caller->spent.slot == 0;
    while (caller->sending != caller->submitted && caller->rung - caller->collected < caller->layout.slots) {
        struct pending *pending = &caller->pending[caller->sending % ERG_MAX_PENDING];
        struct run *run = &caller->runs[caller->rung % ERG_SLOTS];
        *run = (struct run){ .pending = pending, .slot = caller->next_slot };
        fill(caller, run);
        if (run->frames)
            ring(caller, run);
        caller->sending += pending->sent == pending->request.frames;
    }
}

static int fail_lost(void)
{
    return ERG_FAIL(ERG_E_DAEMON, "the daemon has gone away: close the handle and connect again");
}

int erg__caller_submit(struct erg_caller *caller, const struct erg_request *request)
{
    if (!request || (request->frames && (!request->positions || !request->energies)))
        return ERG_FAIL(ERG_E_ARGUMENT, "a request needs positions, and a place for the energies");
    if (erg__caller_pending(caller) == ERG_MAX_PENDING)
        return ERG_FAIL(ERG_E_LIMIT, "%d requests are in flight already: wait for one", ERG_MAX_PENDING);
    if (caller->lost)
        return fail_lost();
    if (request->virials && !request->forces && !caller->unasked_forces) {
        caller->unasked_forces = calloc(caller->codec.topology.atoms, 3 * sizeof(double));
        if (!caller->unasked_forces)
            return ERG_NO_MEMORY();
    }
    caller->pending[caller->submitted++ % ERG_MAX_PENDING] = (struct pending){ .request = *request };
    feed(caller);
    return 0;
}

/* Moves everything on. Returns as erg__caller_poll() does. */
static int advance(struct erg_caller *caller)
{
    if (!erg__caller_pending(caller))
        return ERG_FAIL(ERG_E_ARGUMENT, "no request is in flight");
    if (collect(caller)) {
        feed(caller);
        erg__spin_reset(&caller->spin);
    }
    const struct pending *oldest = &caller->pending[caller->completed % ERG_MAX_PENDING];
    bool done = caller->sending != caller->completed && oldest->answered == oldest->request.frames;
    if (!done && !caller->lost)
        return 0;
    caller->completed++;
    if (!done) {
        /* The arrays are the user's again, so nothing more may be sent or collected. */
        caller->sending = caller->submitted;
        caller->collected = caller->rung;
        return fail_lost();
    }
    if (!oldest->bad_box)
        return 1;
    int error = use_box(caller, &oldest->request, oldest->request.frames);
    return oldest->request.frames ? ERG_FAIL(error, "frame %zu: %s", oldest->request.frames, erg__message()) : error;
}

static int arm_and_advance(struct erg_caller *caller)
{
    caller->lost |= !erg__lane_drain(caller->socket);
    erg__lane_announce_sleep(&caller->head->caller_asleep);
    return advance(caller);
}

int erg__caller_poll(struct erg_caller *caller, bool arm)
{
    int state = advance(caller);
    if (state)
        return state;
    if (arm)
        return arm_and_advance(caller);
    int64_t now = erg__now_ns();
    if (now - caller->checked_ns > LIVENESS_INTERVAL_NS) {
        caller->checked_ns = now;
        caller->lost |= !erg__lane_drain(caller->socket);
    }
    return 0;
}

/* Uses a wait to fetch a little more of the array that the next forces go to, which a large frame has pushed out. */
static void warm_forces(struct erg_caller *caller)
{
    struct run *run = &caller->runs[caller->collected % ERG_SLOTS];
    if (caller->collected == caller->rung || !run->pending->request.forces)
        return;
    size_t bytes = 3 * caller->codec.topology.atoms * sizeof(double);
    const char *forces = (const char *)run->pending->request.forces + run->first * bytes;
    for (size_t end = ERG_MIN(ERG_MIN(run->warmed + WARMED_AT_ONCE, bytes), MOST_WARMED); run->warmed < end;
         run->warmed += ERG_CACHE_LINE)
        __builtin_prefetch(forces + run->warmed, 1, 2);
}

/* -1 for a wait with no deadline. */
static int ms_until(int64_t deadline)
{
    return deadline ? (int)ERG_CEIL_DIV(ERG_MAX(deadline - erg__now_ns(), 0), ERG_NS_PER_MS) : -1;
}

int erg__caller_wait(struct erg_caller *caller, int timeout_ms)
{
    int64_t deadline = timeout_ms < 0 ? 0 : erg__now_ns() + (int64_t)timeout_ms * ERG_NS_PER_MS;
    erg__spin_reset(&caller->spin);
    int state;
    while (!(state = advance(caller))) {
        int left_ms = ms_until(deadline);
        if (caller->spent.bytes)
            reset_spent(caller, RESET_AT_ONCE);
        else
            warm_forces(caller);
        if (left_ms && erg__spin(&caller->spin) < caller->spin_ns)
            continue;
        state = arm_and_advance(caller);
        if (state)
            break;
        if (!left_ms)
            return ERG_FAIL(ERG_E_TIMEOUT, "no answer within %d ms", timeout_ms);
        (void)poll(&(struct pollfd){ .fd = caller->socket, .events = POLLIN }, 1, left_ms);
    }
    return ERG_MIN(state, 0);
}
