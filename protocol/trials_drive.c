/* The exchanges of a call, one at a time. Each candidate goes the quickest way that is sure to serve it. */
#include "protocol/trials_state.h"

#include <math.h>
#include <string.h>

#define MOST_REFUSALS 64 /* with no energy between them */

/* Whole frames. An answer that has not ended leaves everything as it was, so the same frame is chosen again. */

static bool has_ended(struct erg_trials *trials)
{
    bool ended = trials->answers[ERG_CHAIN_STATE] == ERG_ENDED;
    trials->refusals = ended ? 0 : trials->refusals + 1;
    return ended;
}

static double total_of_frame(const struct erg_trials *trials)
{
    return trials->answers[ERG_CHAIN_TOTAL] + trials->frame_tail;
}

static void take_given_total(struct erg_trials *trials)
{
    if (!has_ended(trials))
        return;
    erg__trials_adopt(trials, total_of_frame(trials));
    trials->call = CALL_GET; /* of the energy alone */
    trials->wanted = (struct erg_state){ 0 };
    trials->wanted_box = NULL;
}

static void take_own_total(struct erg_trials *trials)
{
    if (has_ended(trials))
        trials->total = total_of_frame(trials);
}

static int ask_own_total(struct erg_trials *trials)
{
    trials->take = take_own_total;
    if (erg__trials_write_frame(trials, &trials->state, erg__tail_absence(trials->tail)))
        return INVALID_STATE();
    return 0;
}

static void take_candidate_total(struct erg_trials *trials)
{
    if (!has_ended(trials))
        return;
    struct candidate *candidate = &trials->next.items[trials->passed[WHOLE_FRAME]];
    candidate->total = total_of_frame(trials);
    candidate->change = isinf(candidate->total) ? INFINITY : candidate->total - trials->total;
    candidate->answered = true;
}

static int ask_whole(struct erg_trials *trials)
{
    const struct candidates *list = &trials->next;
    while (trials->passed[WHOLE_FRAME] < list->count && list->items[trials->passed[WHOLE_FRAME]].answered)
        trials->passed[WHOLE_FRAME]++;
    if (trials->passed[WHOLE_FRAME] == list->count)
        return DONE;
    if (isnan(trials->total))
        return ask_own_total(trials);
    struct candidate *candidate = &list->items[trials->passed[WHOLE_FRAME]];
    erg__trials_copy_state(trials, &trials->spare, &trials->state);
    erg__trials_apply(trials, list, trials->passed[WHOLE_FRAME], &trials->spare);
    trials->take = take_candidate_total;
    if (erg__trials_write_frame(trials, &trials->spare, erg__trials_absence_after(trials, candidate)) == ERG_OK)
        return 0;
    /* It is invalid. Any exchange will do next, so that one advance never writes a long list of frames. */
    candidate->answered = true;
    return ask_own_total(trials);
}

static int ask_changes(struct erg_trials *trials)
{
    int state = erg__trials_ask_chain(trials, USUAL_CHAIN);
    if (state == DONE)
        state = erg__trials_ask_chain(trials, WIDE_CHAIN);
    return state == DONE ? ask_whole(trials) : state;
}

/* The calls. */

static void give_changes(const struct candidates *list, double *changes)
{
    for (size_t k = 0; k < list->count; k++)
        changes[k] = list->items[k].change;
}

static int ask_for_trial(struct erg_trials *trials)
{
    int state = ask_changes(trials);
    if (state != DONE)
        return state;
    const struct candidates answered = trials->next;
    give_changes(&answered, trials->results);
    trials->next = trials->last;
    trials->last = answered;
    return DONE;
}

/* A bell's worth at a time, so that its memory does not grow with the places. */
static int ask_for_widom(struct erg_trials *trials)
{
    const int32_t *first = trials->loader.molecules.first + trials->molecule;
    struct candidates *list = &trials->next;
    int state;
    while ((state = ask_changes(trials)) == DONE) {
        if (list->count)
            give_changes(list, trials->results + trials->places_done);
        trials->places_done += list->count;
        if (trials->places_done == trials->places)
            break;
        trials->driver.share_done = (double)trials->places_done / (double)trials->places;
        forget_candidates(trials);
        struct erg_move move = { .kind = ERG_MOVE_INSERT, .molecule = trials->molecule };
        for (size_t k = trials->places_done; k < trials->places && list->count < ERG_MOST_CANDIDATES; k++) {
            move.positions = trials->given.positions + 3 * k * (size_t)(first[1] - first[0]);
            if ((state = erg__trials_add(trials, &move)))
                return state;
        }
    }
    return state;
}

static int ask_for_get(struct erg_trials *trials)
{
    if (erg__trials_have_drifted(trials) && (trials->results || !isfinite(trials->energy))) {
        if (isnan(trials->total))
            return ask_own_total(trials);
        trials->energy = trials->total;
        trials->drift = (struct drift){ 0 };
    }
    erg__trials_copy_state(trials, &trials->wanted, &trials->state);
    if (trials->wanted_box)
        memcpy(trials->wanted_box, trials->state.box, sizeof trials->state.box);
    if (trials->results)
        *trials->results = trials->energy;
    trials->status = isinf(trials->energy) ? ERG_CLASH : ERG_OK;
    return DONE;
}

static int ask_for_set(struct erg_trials *trials)
{
    if (trials->status == ERG_INVALID && trials->results)
        *trials->results = NAN;
    trials->take = take_given_total;
    return trials->status == ERG_INVALID ? DONE : 0;
}

static bool more_follow(const struct erg_trials *trials)
{
    if (trials->call == CALL_SET || trials->call == CALL_GET)
        return false;
    if (trials->call == CALL_WIDOM && trials->places_done + trials->next.count < trials->places)
        return true;
    if (trials->exchange.operation != ERG_ROUNDS)
        return !trials->asked_count || trials->asked[trials->asked_count - 1] + 1 < trials->next.count;
    return trials->take != take_candidate_total || trials->passed[WHOLE_FRAME] + 1 < trials->next.count;
}

int erg__trials_advance(struct erg_driver *driver, struct erg_caller *caller)
{
    static int (*const ASK[])(struct erg_trials *) = {
        [CALL_SET] = ask_for_set, [CALL_GET] = ask_for_get, [CALL_TRIAL] = ask_for_trial, [CALL_WIDOM] = ask_for_widom
    };
    struct erg_trials *trials = ERG_CONTAINER(driver, struct erg_trials, driver);
    if (trials->take)
        trials->take(trials);
    int state = ASK[trials->call](trials);
    if (!state && driver->stop_asked)
        state = ERG_FAIL(ERG_E_CANCELLED, "the call was cancelled");
    if (!state && trials->refusals > MOST_REFUSALS)
        state = ERG_FAIL(ERG_E_DAEMON, "the daemon keeps refusing the state");
    if (state) {
        trials->take = NULL;
        return state;
    }
    trials->exchange.flags |= more_follow(trials) ? ERG_MORE_FOLLOW : 0;
    erg__caller_exchange(caller, &trials->exchange);
    return 0;
}

void erg__trials_abandon(struct erg_driver *driver)
{
    struct erg_trials *trials = ERG_CONTAINER(driver, struct erg_trials, driver);
    trials->take = NULL;
    erg__mirror_lost(&trials->mirrors[trials->exchange.slot]);
}
