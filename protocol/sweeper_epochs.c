/* Chains wait in a queue. A free slot takes a group of them through one epoch, and they then join the queue again. */
#include "protocol/accuracy.h"
#include "protocol/sweeper_state.h"

#include <math.h>
#include <stdio.h>

/* A fault that an epoch causes is followed by a stale answer, so the caller's own count of faults never rises. */
#define MOST_REPEATS 32

static struct erg_chain_record *record_of(const struct erg_sweeper *sweeper, const struct group *group, size_t member)
{
    return (struct erg_chain_record *)(group->records + member * sweeper->layout.frame_bytes);
}

static double *answer_of(const struct group *group, size_t member)
{
    return group->answers + member * group->answer_words;
}

static void enqueue(struct erg_sweeper *sweeper, struct turn turn)
{
    sweeper->queue[(sweeper->queue_start + sweeper->queued++) % sweeper->chains.count] = turn;
}

static struct turn dequeue(struct erg_sweeper *sweeper)
{
    struct turn turn = sweeper->queue[sweeper->queue_start];
    sweeper->queue_start = (sweeper->queue_start + 1) % sweeper->chains.count;
    sweeper->queued--;
    return turn;
}

static bool is_stopping(const struct erg_sweeper *sweeper)
{
    return sweeper->driver.stop_asked || sweeper->error;
}

/* The other groups first end at the moves that they have reached. */
static void fail(struct erg_sweeper *sweeper, int error)
{
    if (!sweeper->error)
        snprintf(sweeper->cause, sizeof sweeper->cause, "%s", erg__message());
    sweeper->error = sweeper->error ? sweeper->error : error;
}

/* Only its answer shows whether a bell is the call's last, so each says that more follow. */
static void ring(struct erg_sweeper *sweeper, struct erg_caller *caller, struct group *group,
                 enum erg_operation operation, size_t records)
{
    const bool loads = record_of(sweeper, group, 0)->wishes & ERG_LOADS, reviews = group->stage == REVIEWING;
    const struct erg_record_head head = { loads ? 0 : group->sequence, group->sequence % UINT32_MAX + 1 };
    group->sequence = head.becomes;
    for (size_t k = 0; k < records; k++)
        record_of(sweeper, group, k)->head = head;
    group->answer_words = ERG_CHAIN_WORDS + (group->stage >= SENDING ? 3 * sweeper->loader.codec.topology.sites : 0);
    const struct erg_exchange exchange = {
        .operation = operation,
        .slot = (uint8_t)(group - sweeper->groups),
        .flags = group->flags | ERG_MORE_FOLLOW,
        .records = (uint16_t)records,
        .input = group->records,
        .stride = sweeper->layout.frame_bytes,
        .bytes = loads ? sweeper->load_bytes : sizeof(struct erg_chain_record),
        .answers = reviews ? *group->reviews : group->answers,
        .answer_words = reviews ? ERG_CHAIN_WORDS : group->answer_words,
    };
    sweeper->in_flight[sweeper->rung++ % ERG_SLOTS] = group;
    erg__caller_exchange(caller, &exchange);
}

/* One bell has one set of flags, so a chain that needs others waits for another group. */
static void gather(struct erg_sweeper *sweeper, struct group *group)
{
    for (size_t tries = ERG_MIN(sweeper->queued, sweeper->group_size); tries--;) {
        struct member *member = &group->members[group->count];
        struct erg_chain_record *record = record_of(sweeper, group, group->count);
        *member = (struct member){ .turn = dequeue(sweeper) };
        int flags = erg__sweeper_load(sweeper, member, record);
        if (flags < 0)
            fail(sweeper, flags);
        if (flags < 0 || (group->count && flags != group->flags)) {
            enqueue(sweeper, member->turn);
            continue;
        }
        uint64_t epoch_end = (record->rules.first_move / sweeper->epoch_moves + 1) * sweeper->epoch_moves;
        record->last_move = ERG_MIN(epoch_end, member->turn.last_move);
        record->wishes = ERG_LOADS | ERG_TOTALS | ERG_READIES;
        group->flags = (uint8_t)flags;
        group->count++;
    }
    group->stage = MOVING;
}

/* Each change that was added is off by a part of its own size. The total may use half of the stated accuracy. */
static bool has_lost_digits(const struct erg_sweeper *sweeper, const struct group *group, const double *answer)
{
    const bool wide = group->flags & ERG_WIDE;
    const double size = fabs(answer[ERG_CHAIN_TOTAL]);
    const double lost = (wide ? 1e-12 : 2e-6) * answer[ERG_CHAIN_LARGEST] * sqrt(answer[ERG_CHAIN_ACCEPTED]);
    const double allowed = erg__stated_accuracy(size, sweeper->atoms, wide);
    return answer[ERG_CHAIN_ACCEPTED] > 0 && (isinf(size) || !(lost <= allowed / 2));
}

/* Once the moves have ended. False if no chain needs one. */
static bool wish_for_totals(const struct erg_sweeper *sweeper, struct group *group)
{
    bool any = false;
    for (size_t k = 0; k < group->count; k++) {
        struct erg_chain_record *record = record_of(sweeper, group, k);
        record->last_move = record->rules.first_move + (uint64_t)answer_of(group, k)[ERG_CHAIN_MOVES];
        record->wishes = has_lost_digits(sweeper, group, answer_of(group, k)) ? ERG_TOTALS : 0;
        any |= record->wishes != 0;
    }
    return any;
}

static void dissolve(struct erg_sweeper *sweeper, struct group *group, bool stale)
{
    for (size_t k = 0; k < group->count; k++) {
        struct turn turn = group->members[k].turn;
        turn.repeats = stale ? turn.repeats + 1 : 0;
        if (turn.repeats == MOST_REPEATS)
            fail(sweeper, ERG_FAIL(ERG_E_FAULT, "the daemon lost chain %u at the same moves %d times; see its log",
                                   turn.chain, MOST_REPEATS));
        if (!stale) {
            erg__sweeper_unload(sweeper, &group->members[k], answer_of(group, k));
            sweeper->moves_kept += answer_of(group, k)[ERG_CHAIN_MOVES];
        }
        if (stale || sweeper->chains.chains[turn.chain].moves < turn.last_move)
            enqueue(sweeper, turn);
    }
    group->count = 0;
    group->moves = 0;
}

/* Once the positions are here. Nothing is unloaded until every total is good, so a failure leaves none that is not. */
static void review_or_dissolve(struct erg_sweeper *sweeper, struct erg_caller *caller, struct group *group)
{
    size_t records = 0;
    for (size_t k = 0; !(group->flags & ERG_WIDE) && k < group->count; k++) {
        struct member *member = &group->members[k];
        double *answer = answer_of(group, k);
        member->doubtful = sweeper->always_doubtful || erg__sweeper_is_balanced(sweeper, member, answer) ||
                           erg__sweeper_has_contact(sweeper, &member->mapping, answer);
        int error = member->doubtful
                        ? erg__sweeper_load_review(sweeper, member, answer, record_of(sweeper, group, records++))
                        : 0;
        if (error) {
            fail(sweeper, error);
            dissolve(sweeper, group, true);
            return;
        }
    }
    if (!records) {
        dissolve(sweeper, group, false);
        return;
    }
    group->stage = REVIEWING;
    group->flags |= ERG_WIDE;
    ring(sweeper, caller, group, ERG_ROUNDS, records);
}

static void take_reviews(struct erg_sweeper *sweeper, struct group *group)
{
    for (size_t k = 0, record = 0; k < group->count; k++)
        if (group->members[k].doubtful)
            answer_of(group, k)[ERG_CHAIN_TOTAL] = group->reviews[record++][ERG_CHAIN_TOTAL];
    dissolve(sweeper, group, false);
}

static void hear(struct erg_sweeper *sweeper, struct erg_caller *caller, struct group *group)
{
    bool stale = false, under_way = false, needs_rounds = false, only_loaded = false;
    group->moves = 0;
    for (size_t k = 0; k < group->count; k++) {
        const double *answer = answer_of(group, k);
        stale |= answer[ERG_CHAIN_STATE] == ERG_STALE;
        under_way |= answer[ERG_CHAIN_STATE] == ERG_UNDER_WAY;
        needs_rounds |= answer[ERG_CHAIN_STATE] == ERG_UNDER_WAY && answer[ERG_CHAIN_NEEDS_ROUNDS] != 0;
        only_loaded |= answer[ERG_CHAIN_STATE] == ERG_UNDER_WAY && answer[ERG_CHAIN_MOVES] == 0;
        group->moves += answer[ERG_CHAIN_MOVES];
        record_of(sweeper, group, k)->wishes = 0;
    }
    if (stale) {
        dissolve(sweeper, group, true);
        return;
    }
    if (group->stage == REVIEWING) {
        take_reviews(sweeper, group);
        return;
    }
    if (group->stage == SENDING) {
        review_or_dissolve(sweeper, caller, group);
        return;
    }
    /* Loading has evaluated a chain afresh. Until it moves, a sweep of as many moves would end with another energy. */
    if (group->stage == MOVING && (!under_way || (is_stopping(sweeper) && !only_loaded))) {
        group->stage = SETTLING;
        needs_rounds |= wish_for_totals(sweeper, group);
        under_way |= needs_rounds;
    }
    if (!under_way) {
        group->stage = SENDING;
        for (size_t k = 0; k < group->count; k++)
            record_of(sweeper, group, k)->wishes = ERG_SENDS;
    }
    ring(sweeper, caller, group, needs_rounds ? ERG_ROUNDS : ERG_LOCAL, group->count);
}

static int outcome(const struct erg_sweeper *sweeper)
{
    if (sweeper->error)
        return ERG_FAIL(sweeper->error, "%s", sweeper->cause);
    return sweeper->queued ? ERG_FAIL(ERG_E_CANCELLED, "the sweep was cancelled") : 1;
}

int erg__sweeper_advance(struct erg_driver *driver, struct erg_caller *caller)
{
    struct erg_sweeper *sweeper = ERG_CONTAINER(driver, struct erg_sweeper, driver);
    if (sweeper->heard != sweeper->rung)
        hear(sweeper, caller, sweeper->in_flight[sweeper->heard++ % ERG_SLOTS]);
    double moves = sweeper->moves_kept;
    for (struct group *group = sweeper->groups; group < sweeper->groups + sweeper->layout.slots; group++) {
        moves += group->moves;
        if (group->count || !sweeper->queued || is_stopping(sweeper))
            continue;
        gather(sweeper, group);
        if (group->count)
            ring(sweeper, caller, group, ERG_ROUNDS, group->count);
    }
    driver->share_done = fmax(driver->share_done, moves / fmax(sweeper->moves_asked, 1));
    if (sweeper->heard != sweeper->rung)
        return 0;
    erg__caller_none_follow(caller);
    return outcome(sweeper);
}

void erg__sweeper_abandon(struct erg_driver *driver)
{
    struct erg_sweeper *sweeper = ERG_CONTAINER(driver, struct erg_sweeper, driver);
    sweeper->heard = sweeper->rung;
    for (size_t slot = 0; slot < ERG_SLOTS; slot++) {
        sweeper->groups[slot].count = 0;
        sweeper->groups[slot].moves = 0;
    }
}
