/* The exchanges of a call, one at a time. Candidates go first to the chain in slot 0, and those that it cannot serve
 * are then evaluated whole in slot 1. A function that chooses an exchange returns 0 with it in `exchange`, DONE if it
 * needs none, or an error. */
#include "protocol/trials_state.h"

#include <math.h>
#include <string.h>

#define DONE 1
#define MOST_REFUSALS 64 /* with no energy between them */

/* The stated accuracy of a change. */
#define CHANGE_TOLERANCE(change) (1e-3 + 1e-5 * fabs(change))

static uint32_t new_stamp(struct erg_trials *trials)
{
    return trials->stamps = trials->stamps % UINT32_MAX + 1;
}

static struct erg_tail_parts absence_after(struct erg_trials *trials, const struct candidate *candidate)
{
    return is_switch(candidate) ? erg__tail_absence_after(trials->tail, &trials->loader.molecules, candidate->molecule)
                                : erg__tail_absence(trials->tail);
}

/* Slot 1. An answer that has not ended leaves everything as it was, so the same frame is chosen again. */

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
        return ERG_FAIL(ERG_E_ARGUMENT, "the state has a position that is invalid: set another");
    return 0;
}

static void take_candidate_total(struct erg_trials *trials)
{
    if (!has_ended(trials))
        return;
    struct candidate *candidate = &trials->next.items[trials->whole_done];
    candidate->total = total_of_frame(trials);
    candidate->change = isinf(candidate->total) ? INFINITY : candidate->total - trials->total;
    candidate->has_total = candidate->answered = true;
}

static int ask_whole(struct erg_trials *trials)
{
    const struct candidates *list = &trials->next;
    while (trials->whole_done < list->count && list->items[trials->whole_done].answered)
        trials->whole_done++;
    if (trials->whole_done == list->count)
        return DONE;
    if (isnan(trials->total))
        return ask_own_total(trials);
    struct candidate *candidate = &list->items[trials->whole_done];
    erg__trials_copy_state(trials, &trials->spare, &trials->state);
    erg__trials_apply(trials, list, trials->whole_done, &trials->spare);
    trials->take = take_candidate_total;
    if (erg__trials_write_frame(trials, &trials->spare, absence_after(trials, candidate)) == ERG_OK)
        return 0;
    /* It is invalid. Any exchange will do next, so that one advance never writes a long list of frames. */
    candidate->answered = true;
    return ask_own_total(trials);
}

/* Slot 0. */

static void prepare(struct erg_trials *trials, enum erg_operation operation, const void *input, size_t records,
                    size_t bytes)
{
    trials->exchange = (struct erg_exchange){
        .operation = operation,
        .flags = erg__mapping_flags(&trials->mirror.mapping),
        .records = (uint16_t)records,
        .input = input,
        .stride = bytes,
        .bytes = bytes,
        .answers = trials->answers,
        .answer_words = operation == ERG_ROUNDS ? ERG_CHAIN_WORDS : ERG_TRIAL_WORDS,
    };
}

static void take_readiness(struct erg_trials *trials)
{
    trials->mirror.ready = trials->answers[ERG_CHAIN_STATE] == ERG_ENDED;
    trials->refusals += !trials->mirror.ready;
    trials->mirror.stamp = trials->mirror.ready ? trials->stamps : 0;
}

static int ask_readiness(struct erg_trials *trials)
{
    struct erg_chain_record *record = trials->mirror.base;
    record->head = (struct erg_record_head){ trials->mirror.stamp, new_stamp(trials) };
    record->wishes = ERG_READIES | (record->head.expects ? 0 : ERG_LOADS);
    prepare(trials, ERG_ROUNDS, record, 1, record->head.expects ? sizeof *record : erg__chain_bytes(&trials->loader));
    trials->take = take_readiness;
    return 0;
}

static void take_change(struct erg_trials *trials, struct candidate *candidate, const double *answer)
{
    const struct erg_mapping *mapping = &trials->mirror.mapping;
    if (!candidate->local)
        return;
    candidate->change = answer[ERG_TRIAL_CHANGE];
    candidate->strain = answer[ERG_TRIAL_STRAIN];
    if (is_switch(candidate)) {
        double inverse_volume = erg__mapping_inverse_volume(mapping);
        candidate->change += erg__tail_energy(absence_after(trials, candidate), inverse_volume) -
                             erg__tail_energy(erg__tail_absence(trials->tail), inverse_volume);
    }
    candidate->answered = candidate->change == INFINITY || mapping->wide ||
                          NARROW_LOSS * candidate->strain <= CHANGE_TOLERANCE(candidate->change);
}

/* A trial that rode with the commit that used up the room is asked again of the chain made ready. Its bits are then
 * the same whether it rides or not. */
static void take_changes(struct erg_trials *trials)
{
    struct mirror *mirror = &trials->mirror;
    for (size_t k = 0; k < trials->exchange.records; k++)
        if (trials->answers[k * ERG_TRIAL_WORDS + ERG_TRIAL_STATE] == ERG_STALE) {
            erg__mirror_lost(mirror);
            trials->refusals++;
            return;
        }
    const struct erg_trial_record *record = trials->exchange.input;
    mirror->stamp = record->head.becomes;
    if (record->commits)
        erg__mirror_applied(trials, trials->answers[ERG_TRIAL_ROOM] != 0);
    for (size_t k = 0; mirror->ready && k < trials->asked_count; k++) {
        take_change(trials, &trials->next.items[trials->asked[k]], trials->answers + k * ERG_TRIAL_WORDS);
        trials->local_done = trials->asked[k] + 1;
        trials->refusals = 0;
    }
}

/* Lists the next bell's candidates, and returns the most atoms that any has. */
static size_t choose_candidates(struct erg_trials *trials)
{
    const struct candidates *list = &trials->next;
    size_t most = 0, count = 0;
    for (size_t k = trials->local_done; k < list->count && count < ERG_MOST_CANDIDATES; k++)
        if (list->items[k].local) {
            trials->asked[count++] = k;
            most = ERG_MAX(most, list->items[k].count);
        }
    trials->asked_count = count;
    return most;
}

/* Returns how many atoms it moves. One that the words cannot hold is left for slot 1, and moves none here. */
static uint32_t write_move(struct erg_trials *trials, size_t index, void *entries)
{
    struct candidate *candidate = &trials->next.items[index];
    candidate->local = erg__mirror_entries(&trials->mirror, &trials->next, index, entries);
    return candidate->local ? (uint32_t)candidate->count : 0;
}

/* A commit, a lone trial, or both. */
static void write_local(struct erg_trials *trials)
{
    const struct mirror *mirror = &trials->mirror;
    struct erg_trial_record *record = (struct erg_trial_record *)trials->records;
    uint32_t commits = erg__mirror_unsent(mirror, record + 1), moves = 0;
    if (trials->asked_count > 1 || mirror->applied + 1 < mirror->commits)
        trials->asked_count = 0;
    else
        moves = write_move(trials, trials->asked[0], (char *)(record + 1) + commits * entry_bytes(mirror));
    *record =
        (struct erg_trial_record){ { mirror->stamp, commits ? new_stamp(trials) : mirror->stamp }, commits, moves };
    prepare(trials, ERG_LOCAL, record, 1, sizeof *record + (commits + moves) * entry_bytes(mirror));
}

static void write_looks(struct erg_trials *trials, size_t most_atoms)
{
    const uint32_t stamp = trials->mirror.stamp;
    const size_t bytes = sizeof(struct erg_trial_record) + most_atoms * entry_bytes(&trials->mirror);
    for (size_t k = 0; k < trials->asked_count; k++) {
        struct erg_trial_record *record = (struct erg_trial_record *)(trials->records + k * bytes);
        *record = (struct erg_trial_record){ { stamp, stamp }, 0, write_move(trials, trials->asked[k], record + 1) };
    }
    prepare(trials, ERG_LOOK, trials->records, trials->asked_count, bytes);
}

static int ask_changes(struct erg_trials *trials)
{
    const struct mirror *mirror = &trials->mirror;
    size_t most_atoms = choose_candidates(trials);
    if (!trials->asked_count) {
        trials->local_done = trials->next.count;
        return ask_whole(trials);
    }
    if (!mirror->current && erg__mirror_restart(trials))
        return ask_own_total(trials); /* which names the cause */
    if (!mirror->ready)
        return ask_readiness(trials);
    if (trials->asked_count == 1 || mirror->applied < mirror->commits)
        write_local(trials);
    else
        write_looks(trials, most_atoms);
    trials->take = take_changes;
    return 0;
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
        list->count = list->placed_count = trials->local_done = trials->whole_done = 0;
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
        trials->drift = 0;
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
    if (trials->take == take_changes)
        return !trials->asked_count || trials->asked_count < trials->next.count - trials->local_done;
    return trials->take != take_candidate_total || trials->whole_done + 1 < trials->next.count;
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
    erg__mirror_lost(&trials->mirror);
}
