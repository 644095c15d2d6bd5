/* Taking frames back from a lane, because they are cancelled or it is lost, and starting on a new one. */
#include "protocol/caller_state.h"

#include <stdio.h>
#include <string.h>

#define EVERY_SLOT ((1U << ERG_SLOTS) - 1)

/* Marks every answer in these slots pending. A slot's next bell releases these stores. */
static void make_usable(struct erg_caller *caller, uint32_t slots)
{
    const struct erg_lane_layout *layout = &caller->layout;
    for (size_t slot = 0; slot < layout->slots; slot++)
        if (slots >> slot & 1)
            memset((char *)caller->head + slot * layout->slot_bytes + layout->energies, ERG_PENDING_BYTE,
                   layout->input + layout->slot_bytes - layout->energies);
    caller->cancelled_slots = 0;
    caller->usable_slots = layout->slots;
}

void erg__caller_attach(struct erg_caller *caller, void *lane, int socket, int64_t spin_ns)
{
    caller->head = lane;
    caller->socket = socket;
    caller->spin_ns = spin_ns;
    caller->lost = false;
    caller->rung = caller->collected = 0;
    caller->cancel.word = 0;
    make_usable(caller, EVERY_SLOT);
    erg__caller_feed(caller);
}

/* Counts every frame whose answer is not whole as unsent. Returns the slots that held them. */
static uint32_t take_back(struct erg_caller *caller)
{
    uint32_t slots = 0;
    for (uint32_t number = caller->rung; number != caller->collected; number--) {
        const struct run *run = &caller->runs[(number - 1) % ERG_SLOTS];
        run->pending->sent = first_unanswered(run);
        slots |= 1U << run->slot;
    }
    caller->collected = caller->rung;
    caller->sending = caller->completed;
    caller->in_group = false;
    caller->taken = (struct erg_taken){ 0 };
    return slots;
}

static void cut_short(struct pending *pending, int error)
{
    pending->request.frames = pending->sent;
    pending->error = error;
}

void erg__caller_recall(struct erg_caller *caller)
{
    uint32_t slots = take_back(caller);
    if (!slots)
        return;
    caller->cancelled_slots = slots;
    caller->usable_slots = 0;
    caller->cancel = (union erg_cancel){ .count = caller->cancel.count + 1, .through = caller->rung };
    /* Release: whoever sees the word sees the bells that it ends. */
    __atomic_store_n(&caller->head->cancel, caller->cancel.word, __ATOMIC_RELEASE);
    erg__lane_wake(&caller->head->dispatcher_asleep, caller->socket);
}

bool erg__caller_recalls_for_balance(struct erg_caller *caller, const struct run *run, double energy,
                                     struct erg_known_parts parts)
{
    if (!erg__may_balance_with(&caller->codec.balance, energy, inverse_volume(caller, run, run->answered), parts))
        return false;
    if (parts.has_terms)
        run->pending->after_balanced = run->first + run->answered + 1;
    else
        caller->needs_terms = true;
    erg__caller_recall(caller);
    return true;
}

void erg__caller_fail(struct erg_caller *caller, int error)
{
    erg__caller_recall(caller);
    caller->ended_progress = erg__caller_progress(caller);
    for (size_t i = caller->completed; i != caller->submitted; i++)
        cut_short(&caller->pending[i % ERG_MAX_PENDING], error);
    (void)snprintf(caller->cause, sizeof caller->cause, "%s", erg__message());
}

void erg__caller_cancel(struct erg_caller *caller)
{
    erg__caller_fail(caller, ERG_FAIL(ERG_E_CANCELLED, "the request was cancelled"));
}

bool erg__caller_settle_cancel(struct erg_caller *caller)
{
    /* Acquire: the workers' last stores come before ours. */
    if (__atomic_load_n(&caller->head->cancelled, __ATOMIC_ACQUIRE) != caller->cancel.word)
        return false;
    make_usable(caller, caller->cancelled_slots);
    return true;
}

void erg__caller_forget(struct erg_caller *caller)
{
    caller->sending = caller->completed = caller->submitted;
    caller->signs_of_life++;
}

static void drop_lane(struct erg_caller *caller)
{
    take_back(caller);
    caller->head = NULL;
    caller->lost = true;
    caller->usable_slots = caller->cancelled_slots = 0;
    caller->spent = (struct spent){ 0 };
}

void erg__caller_forget_lane(struct erg_caller *caller)
{
    drop_lane(caller);
    erg__caller_forget(caller);
    caller->ended_progress = 0;
}

static void suspect(const struct run *run)
{
    struct pending *pending = run->pending;
    pending->suspect = pending->cleared ? ERG_MIN(pending->suspect, run->first) : run->first;
    pending->cleared = ERG_MAX(pending->cleared, run->first + run->frames);
}

/* Returns the request whose suspect frames were named again while they ran alone, if there is one. */
static struct pending *assign_blame(const struct erg_caller *caller)
{
    uint32_t named = __atomic_load_n(&caller->head->named, __ATOMIC_RELAXED);
    for (uint32_t number = caller->collected; number != caller->rung; number++) {
        const struct run *run = &caller->runs[number % ERG_SLOTS];
        if (!(named >> run->slot & 1))
            continue;
        if (is_suspect(run) && named & ERG_NAMED_ALONE)
            return run->pending;
        suspect(run);
    }
    return NULL;
}

void erg__caller_detach(struct erg_caller *caller)
{
    if (!caller->head)
        return;
    caller->signs_of_life += erg__caller_collect(caller);
    struct pending *guilty = assign_blame(caller);
    drop_lane(caller);
    if (guilty)
        cut_short(guilty, ERG_E_FAULT);
}
