/* The exchanges with a chain, whose cost follows the moved atoms. */
#include "protocol/trials_state.h"

#include <math.h>

static uint32_t new_stamp(struct erg_trials *trials)
{
    return trials->stamps = trials->stamps % UINT32_MAX + 1;
}

struct erg_tail_parts erg__trials_absence_after(struct erg_trials *trials, const struct candidate *candidate)
{
    return is_switch(candidate) ? erg__tail_absence_after(trials->tail, &trials->loader.molecules, candidate->molecule)
                                : erg__tail_absence(trials->tail);
}

static void take_readiness(struct erg_trials *trials)
{
    struct mirror *mirror = &trials->mirrors[trials->exchange.slot];
    mirror->ready = trials->answers[ERG_CHAIN_STATE] == ERG_ENDED;
    mirror->stamp = mirror->ready ? trials->stamps : 0;
    trials->refusals += !mirror->ready;
}

static void take_change(struct erg_trials *trials, struct candidate *candidate, const double *answer)
{
    const struct erg_mapping *mapping = &trials->mirrors[candidate->way].mapping;
    double change = answer[ERG_TRIAL_CHANGE], strain = answer[ERG_TRIAL_STRAIN];
    if (is_switch(candidate)) {
        double inverse_volume = erg__mapping_inverse_volume(mapping);
        change += erg__tail_energy(erg__trials_absence_after(trials, candidate), inverse_volume) -
                  erg__tail_energy(erg__tail_absence(trials->tail), inverse_volume);
    }
    if (!mapping->wide) {
        candidate->variance +=
            erg__trials_variance_of_contact(mapping, strain, change) + erg__trials_variance_of_mesh(trials, candidate);
        if (!erg__trials_can_afford(candidate->variance, strain, change)) {
            candidate->way = WIDE_CHAIN;
            return;
        }
    }
    candidate->change = change;
    candidate->answered = true;
    erg__trials_weigh(candidate, strain, mapping->wide);
}

/* A trial that rode with the commit that used up the room is asked again of the chain made ready. Its bits are then
 * the same whether it rides or not. */
static void take_changes(struct erg_trials *trials)
{
    const enum way way = trials->exchange.slot;
    struct mirror *mirror = &trials->mirrors[way];
    for (size_t k = 0; k < trials->exchange.records; k++)
        if (trials->answers[k * ERG_TRIAL_WORDS + ERG_TRIAL_STATE] == ERG_STALE) {
            erg__mirror_lost(mirror);
            trials->refusals++;
            return;
        }
    const struct erg_trial_record *record = trials->exchange.input;
    mirror->stamp = record->head.becomes;
    if (record->commits)
        erg__mirror_applied(mirror, &trials->loader, trials->answers[ERG_TRIAL_ROOM] != 0);
    for (size_t k = 0; mirror->ready && k < trials->asked_count; k++) {
        struct candidate *candidate = &trials->next.items[trials->asked[k]];
        if (candidate->way == way)
            take_change(trials, candidate, trials->answers + k * ERG_TRIAL_WORDS);
        trials->passed[way] = trials->asked[k] + 1;
        trials->refusals = 0;
    }
}

static void prepare(struct erg_trials *trials, const struct mirror *mirror, enum erg_operation operation,
                    const void *input, size_t bytes)
{
    trials->take = operation == ERG_ROUNDS ? take_readiness : take_changes;
    trials->exchange = (struct erg_exchange){
        .operation = operation,
        .slot = (uint8_t)(mirror - trials->mirrors),
        .flags = erg__mapping_flags(&mirror->mapping),
        .records = operation == ERG_LOOK ? (uint16_t)ERG_MAX(trials->asked_count, 1) : 1,
        .input = input,
        .stride = bytes,
        .bytes = bytes,
        .answers = trials->answers,
        .answer_words = operation == ERG_ROUNDS ? ERG_CHAIN_WORDS : ERG_TRIAL_WORDS,
    };
}

static void write_readiness(struct erg_trials *trials, const struct mirror *mirror)
{
    struct erg_chain_record *record = mirror->base;
    record->head = (struct erg_record_head){ mirror->stamp, new_stamp(trials) };
    record->wishes = ERG_READIES | (mirror->stamp ? 0 : ERG_LOADS);
    prepare(trials, mirror, ERG_ROUNDS, record, mirror->stamp ? sizeof *record : erg__chain_bytes(&trials->loader));
}

/* Lists the next bell's candidates, and returns the most atoms that any has. */
static size_t choose_candidates(struct erg_trials *trials, enum way way)
{
    const struct candidates *list = &trials->next;
    size_t most = 0, count = 0;
    for (size_t k = trials->passed[way]; k < list->count && count < ERG_MOST_CANDIDATES; k++)
        if (list->items[k].way == way) {
            trials->asked[count++] = k;
            most = ERG_MAX(most, list->items[k].count);
        }
    trials->asked_count = count;
    return most;
}

/* Returns how many atoms it moves. One that the words cannot hold is left for a whole frame, and moves none here. */
static uint32_t write_move(struct erg_trials *trials, const struct mirror *mirror, size_t index, void *entries)
{
    struct candidate *candidate = &trials->next.items[index];
    if (erg__mirror_entries(mirror, &trials->next, index, entries))
        return (uint32_t)candidate->count;
    candidate->way = WHOLE_FRAME;
    return 0;
}

/* A commit, a lone trial, or both. */
static void write_local(struct erg_trials *trials, const struct mirror *mirror)
{
    struct erg_trial_record *record = (struct erg_trial_record *)trials->records;
    uint32_t commits = erg__mirror_unsent(mirror, record + 1), moves = 0;
    if (trials->asked_count > 1 || mirror->applied + 1 < mirror->commits)
        trials->asked_count = 0;
    else
        moves = write_move(trials, mirror, trials->asked[0], (char *)(record + 1) + commits * entry_bytes(mirror));
    *record =
        (struct erg_trial_record){ { mirror->stamp, commits ? new_stamp(trials) : mirror->stamp }, commits, moves };
    prepare(trials, mirror, commits ? ERG_LOCAL : ERG_LOOK, record,
            sizeof *record + (commits + moves) * entry_bytes(mirror));
}

static void write_looks(struct erg_trials *trials, const struct mirror *mirror, size_t most_atoms)
{
    const size_t bytes = sizeof(struct erg_trial_record) + most_atoms * entry_bytes(mirror);
    for (size_t k = 0; k < trials->asked_count; k++) {
        struct erg_trial_record *record = (struct erg_trial_record *)(trials->records + k * bytes);
        uint32_t moves = write_move(trials, mirror, trials->asked[k], record + 1);
        *record = (struct erg_trial_record){ { mirror->stamp, mirror->stamp }, 0, moves };
    }
    prepare(trials, mirror, ERG_LOOK, trials->records, bytes);
}

int erg__trials_ask_chain(struct erg_trials *trials, enum way way)
{
    struct mirror *mirror = &trials->mirrors[way];
    size_t most_atoms = choose_candidates(trials, way);
    if (!trials->asked_count) {
        trials->passed[way] = trials->next.count;
        return DONE;
    }
    if (!mirror->current &&
        erg__mirror_restart(mirror, &trials->loader, &trials->state, trials->wide || way == WIDE_CHAIN))
        return INVALID_STATE();
    mirror->idle_commits = 0;
    if (!mirror->ready)
        write_readiness(trials, mirror);
    else if (trials->asked_count == 1 || mirror->applied < mirror->commits)
        write_local(trials, mirror);
    else
        write_looks(trials, mirror, most_atoms);
    return 0;
}
