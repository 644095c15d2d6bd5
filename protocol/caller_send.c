/* Frames on their way into a lane. */
#include "protocol/caller_state.h"

#define RUNS_AFTER_BALANCE 2 /* in flight: a frame near balance is likely to be followed by more */

void erg__caller_fill(struct erg_caller *caller, struct run *run, size_t most)
{
    struct pending *pending = run->pending;
    struct erg_request *request = &pending->request;
    const bool wide = caller->always_wide || pending->after_balanced == pending->sent + 1;
    most = most_beside(pending, pending->after_balanced, most);
    if (!run->frames && !wide && most > 2) {
        run->first = pending->sent;
        run->frames =
            erg__frame_write_many(&caller->codec, request->positions + 3 * run->first * caller->codec.topology.atoms,
                                  ERG_MIN(request->frames - run->first, most),
                                  in_slot(caller, run, caller->layout.input), caller->layout.frame_bytes);
        pending->sent += run->frames;
    }
    for (; pending->sent < request->frames && run->frames < most >> run->wide; pending->sent++) {
        if (use_box(caller, request, pending->sent)) {
            request->frames = pending->sent;
            pending->error = ERG_E_BOX;
            return;
        }
        if (run->frames && run->sheared != caller->codec.cell.sheared)
            return;
        run->sheared = caller->codec.cell.sheared;
        const double *positions = request->positions + 3 * pending->sent * caller->codec.topology.atoms;
        char *frame = in_slot(caller, run, caller->layout.input + frame_offset(caller, run, run->frames));
        enum erg_fit fit = erg__frame_write(&caller->codec, positions, wide, frame);
        if (run->frames && (fit == ERG_FITS_NOT || (fit == ERG_FITS_WIDE) != run->wide))
            return;
        if (fit == ERG_FITS_WIDE && !wide)
            fit = erg__frame_write(&caller->codec, positions, true, frame);
        if (fit == ERG_FITS_NOT) {
            erg__caller_answer_not_ok(caller, request, pending->sent, ERG_INVALID);
            continue;
        }
        run->first = pending->sent - run->frames++;
        run->wide = fit == ERG_FITS_WIDE;
    }
}

static uint8_t flags_of(const struct run *run)
{
    const struct erg_request *request = outputs_of(run);
    bool more_follow = run->pending->sent < run->pending->request.frames;
    return (run->wide ? ERG_WIDE : 0) | (run->sheared ? ERG_SHEARED : 0) | (run->with_terms ? ERG_WITH_TERMS : 0) |
           (needs_forces(request) ? ERG_WITH_FORCES : 0) | (request->virials ? ERG_WITH_VIRIAL : 0) |
           (is_suspect(run) ? ERG_RUN_ALONE : 0) | (more_follow ? ERG_MORE_FOLLOW : 0);
}

static void ring(struct erg_caller *caller, const struct run *run)
{
    union erg_bell bell = {
        .number = ++caller->rung,
        .frames = (uint16_t)run->frames,
        .slot = run->slot,
        .flags = flags_of(run),
    };
    const struct erg_exchange *exchange = &run->pending->exchange;
    if (exchange->operation) {
        bell.operation = exchange->operation;
        bell.frames = exchange->records;
        bell.flags |= exchange->flags;
    }
    if (run->slot == caller->spent.slot)
        erg__caller_reset_spent(caller, SIZE_MAX);
    /* Release: whoever sees the bell sees the frames. */
    __atomic_store_n(&caller->head->bells[bell.number % ERG_SLOTS], bell.word, __ATOMIC_RELEASE);
    erg__lane_wake(&caller->head->dispatcher_asleep, caller->socket);
    caller->next_slot = (uint8_t)((run->slot + 1U) % caller->layout.slots);
}

void erg__caller_none_follow(const struct erg_caller *caller)
{
    if (!caller->head)
        return;
    __atomic_store_n(&caller->head->none_follow, caller->rung, __ATOMIC_RELAXED);
    erg__lane_wake(&caller->head->dispatcher_asleep, caller->socket);
}

void erg__caller_feed(struct erg_caller *caller)
{
    /* A caller with one request at a time stays in the first slots, which keeps caches and page tables warm. */
    if (caller->collected == caller->rung)
        caller->next_slot = caller->spent.bytes && caller->spent.slot == 0;
    while (caller->sending != caller->submitted && caller->rung - caller->collected < caller->usable_slots) {
        struct pending *pending = &caller->pending[caller->sending % ERG_MAX_PENDING];
        if (pending->after_balanced && caller->rung - caller->collected >= RUNS_AFTER_BALANCE)
            return;
        struct run *run = &caller->runs[caller->rung % ERG_SLOTS];
        *run = (struct run){ .pending = pending, .slot = caller->next_slot };
        if (pending->exchange.operation)
            erg__caller_fill_exchange(caller, run);
        else if (pending->in_passes)
            erg__caller_fill_pass(caller, run);
        else
            erg__caller_fill(caller, run, caller->layout.frames);
        run->with_terms = outputs_of(run)->terms || (caller->needs_terms && !run->pass && !run->wide);
        if (run->frames)
            ring(caller, run);
        else
            erg__caller_none_follow(caller);
        caller->sending += pending->sent == pending->request.frames;
    }
}
