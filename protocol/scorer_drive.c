/* Keeping a scorer's slots busy until every pose has its answer. */
#include "protocol/scorer_state.h"

#include <math.h>
#include <string.h>

/* A pose that is sent again after a fault is only stale, and so is never blamed. */
#define MOST_VAIN_STARTS (20 * ERG_SLOTS)

static void write_outcome(struct erg_scorer *self, size_t pose, enum erg_status status, double interaction,
                          double internal)
{
    const struct erg_poses *call = &self->call;
    call->interactions[pose] = interaction;
    if (call->internals)
        call->internals[pose] = internal;
    if (call->statuses)
        call->statuses[pose] = status;
}

void erg__pose_fail(struct erg_scorer *self, size_t pose, enum erg_status status)
{
    const double energy = status == ERG_CLASH ? INFINITY : NAN;
    write_outcome(self, pose, status, energy, energy);
    if (self->call.forces)
        memset(erg__pose_forces(self, pose), 0, self->ligand_atoms * sizeof(double[3]));
    for (size_t k = 0; self->binds && self->binding.terms && k < self->shown_count; k++)
        self->binding.terms[pose * self->shown_count + k] = energy;
    self->done++;
}

enum erg_status erg__pose_settle(struct erg_scorer *self, size_t pose, double interaction, double internal)
{
    if (!(fabs(interaction) < ERG_CLASH_ENERGY && isfinite(internal))) {
        erg__pose_fail(self, pose, ERG_CLASH);
        return ERG_CLASH;
    }
    write_outcome(self, pose, ERG_OK, interaction, internal);
    return ERG_OK;
}

static bool must_measure(const struct erg_scorer *self)
{
    return !self->binds && !self->receptor.measured;
}

static void admit(struct erg_scorer *self)
{
    while (!self->binds && self->receptor.status != ERG_OK && self->admitted < self->call.count)
        erg__pose_fail(self, self->admitted++, self->receptor.status);
    const enum way way = self->binds ? WHOLE_WAY : self->receptor.first_way;
    const size_t end = ERG_MIN(self->call.count, self->done + self->room);
    while (self->admitted < end)
        erg__pose_waits(self, self->admitted++, way);
}

/* Keeping can cost as much as several poses, so it is only for those that no slot is already getting ready for. */
static bool is_worth_keeping(const struct erg_scorer *self, const struct slot *slot)
{
    size_t foreseen = 0;
    for (const struct slot *other = self->slots; other < self->slots + ERG_SLOTS; other++)
        if (other->errand == KEEPING && other->wide == slot->wide)
            foreseen += slot->way >= ROUNDS_WAY ? 1 : self->layout.frames / self->shares * self->most_poses;
    return self->waiting_count[slot->way] > foreseen;
}

/* Returns false if no pose waits for this slot. */
static bool find_errand(struct erg_scorer *self, struct slot *slot)
{
    admit(self);
    slot->way = LOOK_WAY + slot->wide;
    while (slot->way < WHOLE_WAY && !self->waiting_count[slot->way])
        slot->way = ERG_MIN(slot->way + 2, WHOLE_WAY);
    const bool lacks_receptor = slot->way != WHOLE_WAY && slot->kept != self->receptor.number;
    if (!self->waiting_count[slot->way] || (lacks_receptor && !is_worth_keeping(self, slot)))
        return false;
    if (lacks_receptor)
        erg__begin_keeping(self, slot);
    else if (slot->way < ROUNDS_WAY)
        erg__begin_looking(self, slot);
    else
        erg__begin_evaluating(self, slot);
    return true;
}

static void ring(struct erg_scorer *self, struct slot *slot, struct erg_caller *caller)
{
    struct erg_exchange exchange =
        slot->errand == LOOKING ? erg__look_exchange(self, slot) : erg__round_exchange(self, slot);
    exchange.slot = (uint8_t)(slot - self->slots);
    exchange.answers = slot->answers;
    self->more_promised = slot->errand != LOOKING || slot->count < self->call.count;
    exchange.flags |= self->more_promised ? ERG_MORE_FOLLOW : 0;
    self->queue[(self->oldest + self->in_flight++) % ERG_SLOTS] = exchange.slot;
    erg__caller_exchange(caller, &exchange);
}

static void take_oldest(struct erg_scorer *self, struct erg_caller *caller)
{
    struct slot *slot = &self->slots[self->queue[self->oldest++ % ERG_SLOTS]];
    self->in_flight--;
    if (slot->errand == LOOKING)
        erg__take_look(self, slot);
    else
        erg__take_round(self, slot);
    if (slot->errand != IDLE)
        ring(self, slot, caller);
}

/* Writing a slot may pass poses on to a way whose slots it has already passed, so it goes round until none moves. */
static void fill_slots(struct erg_scorer *self, struct erg_caller *caller)
{
    for (bool moved = true; moved;) {
        moved = false;
        for (struct slot *slot = self->slots; slot < self->slots + self->layout.slots; slot++) {
            if (slot->errand != IDLE || !find_errand(self, slot))
                continue;
            moved = true;
            if (slot->errand != IDLE)
                ring(self, slot, caller);
        }
    }
}

int erg__scorer_advance(struct erg_driver *driver, struct erg_caller *caller)
{
    struct erg_scorer *self = ERG_CONTAINER(driver, struct erg_scorer, driver);
    if (self->in_flight)
        take_oldest(self, caller);
    const bool given_up = self->vain_starts >= MOST_VAIN_STARTS, stops = given_up || driver->stop_asked;
    if (must_measure(self) && !self->in_flight) {
        erg__begin_measuring(self, self->slots);
        if (self->slots->errand != IDLE)
            ring(self, self->slots, caller);
    }
    if (!must_measure(self) && !stops)
        fill_slots(self, caller);
    driver->share_done = self->call.count ? (double)self->done / (double)self->call.count : 1;
    if (self->in_flight)
        return 0;
    if (self->more_promised)
        erg__caller_none_follow(caller);
    self->more_promised = false;
    if (self->done == self->call.count)
        return 1;
    return given_up
               ? ERG_FAIL(ERG_E_DAEMON, "the daemon was replaced again and again before any more poses were scored")
               : ERG_FAIL(ERG_E_CANCELLED, "the call was cancelled");
}

void erg__scorer_abandon(struct erg_driver *driver)
{
    struct erg_scorer *self = ERG_CONTAINER(driver, struct erg_scorer, driver);
    self->in_flight = 0;
    self->more_promised = false;
    memset(self->waiting_count, 0, sizeof self->waiting_count);
    for (struct slot *slot = self->slots; slot < self->slots + ERG_SLOTS; slot++)
        slot->errand = IDLE;
}
