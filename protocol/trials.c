/* A handle's state, and the calls that begin with it or change it. */
#include "protocol/trials_state.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool make_state(struct erg_state *state, const struct erg_chain_loader *loader)
{
    state->positions = calloc(loader->codec.topology.atoms, 3 * sizeof(double));
    state->present = calloc(loader->molecules.count, 1);
    return state->positions && state->present;
}

static int make_room(struct erg_trials *trials)
{
    const struct erg_chain_loader *loader = &trials->loader;
    trials->frame = malloc(erg__chain_bytes(loader));
    trials->records = calloc(ERG_MOST_CANDIDATES, sizeof(struct erg_trial_record) + ERG_MAX_MOVED * WIDE_ENTRY_BYTES);
    trials->variances = calloc(loader->codec.topology.atoms, sizeof *trials->variances);
    bool made = trials->frame && trials->records && trials->variances;
    for (struct mirror *mirror = trials->mirrors; made && mirror < trials->mirrors + WHOLE_FRAME; mirror++) {
        mirror->base = malloc(erg__chain_bytes(loader));
        mirror->entries = malloc(JOURNAL_ENTRIES * WIDE_ENTRY_BYTES);
        made = mirror->base && mirror->entries;
    }
    if (!made || !make_state(&trials->state, loader) || !make_state(&trials->spare, loader))
        return ERG_NO_MEMORY();
    return 0;
}

int erg__trials_create(struct erg_trials **trials, const struct erg_model *model, enum erg_precision precision)
{
    struct erg_trials *made = calloc(1, sizeof *made);
    if (!made)
        return ERG_NO_MEMORY();
    made->driver = (struct erg_driver){ .advance = erg__trials_advance, .abandon = erg__trials_abandon };
    made->wide = precision == ERG_DOUBLE;
    made->moves_are_whole = erg__moves_are_whole(model);
    made->frames_are_wide = made->wide || !model->tables[ERG_GB].count;
    int error;
    if ((error = erg__chain_loader_init(&made->loader, model)) || (error = erg__tail_create(&made->tail, model)) ||
        (made->loader.codec.virtual_sites && (error = erg__chemical_bonds(&made->bonds, model))) ||
        (!made->wide && (error = erg__mesh_noise_init(&made->mesh_noise, model, &made->loader.molecules))) ||
        (error = make_room(made))) {
        erg__trials_free(made);
        return error;
    }
    erg__trials_estimate_noise(made->variances, model);
    *trials = made;
    return 0;
}

void erg__trials_free(struct erg_trials *trials)
{
    if (!trials)
        return;
    erg__chain_loader_fini(&trials->loader);
    erg__tail_free(trials->tail);
    erg__graph_fini(&trials->bonds);
    void *const owned[] = {
        trials->frame,         trials->records,         trials->variances,     trials->state.positions,
        trials->state.present, trials->spare.positions, trials->spare.present, trials->last.items,
        trials->last.placed,   trials->next.items,      trials->next.placed,   trials->mesh_noise.weights,
    };
    for (size_t k = 0; k < ERG_COUNT(owned); k++)
        free(owned[k]);
    for (size_t way = 0; way < WHOLE_FRAME; way++) {
        free(trials->mirrors[way].base);
        free(trials->mirrors[way].entries);
    }
    free(trials);
}

struct erg_driver *erg__trials_driver(struct erg_trials *trials)
{
    return &trials->driver;
}

int erg__trials_status(const struct erg_trials *trials)
{
    return trials->status;
}

struct erg_chain *erg__trials_counts(struct erg_trials *trials)
{
    return &trials->counts;
}

static int need_state(const struct erg_trials *trials)
{
    return trials->has_state ? 0 : ERG_FAIL(ERG_E_ARGUMENT, "the handle has no state: set one first");
}

int erg__trials_state(const struct erg_trials *trials, const struct erg_state **state)
{
    *state = &trials->state;
    return need_state(trials);
}

void erg__trials_copy_state(const struct erg_trials *trials, struct erg_state *to, const struct erg_state *from)
{
    if (to->positions)
        memmove(to->positions, from->positions, trials->loader.codec.topology.atoms * 3 * sizeof(double));
    memmove(to->box, from->box, sizeof to->box);
    for (size_t molecule = 0; to->present && molecule < trials->loader.molecules.count; molecule++)
        to->present[molecule] = !from->present || from->present[molecule];
}

int erg__trials_write_frame(struct erg_trials *trials, const struct erg_state *state, struct erg_tail_parts absence)
{
    struct erg_mapping mapping;
    int status = erg__chain_load(&trials->loader, state, trials->frames_are_wide, trials->frame, &mapping);
    if (status)
        return status;
    struct erg_chain_record *record = trials->frame;
    erg__mirror_lost(&trials->mirrors[WIDE_CHAIN]);
    record->head.becomes = 1;
    record->wishes |= ERG_TOTALS;
    trials->frame_tail = erg__tail_energy(absence, erg__mapping_inverse_volume(&mapping));
    trials->exchange = (struct erg_exchange){
        .operation = ERG_ROUNDS,
        .slot = WIDE_CHAIN,
        .flags = erg__mapping_flags(&mapping),
        .records = 1,
        .input = record,
        .bytes = erg__chain_bytes(&trials->loader),
        .answers = trials->answers,
        .answer_words = ERG_CHAIN_WORDS,
    };
    return ERG_OK;
}

/* Follows a change of the whole state, whose box has passed. */
static void settle(struct erg_trials *trials, double energy, double total)
{
    struct erg_codec *codec = &trials->loader.codec;
    (void)erg__codec_use_box(codec, trials->state.box);
    trials->cell = codec->cell;
    for (size_t atom = 0; codec->virtual_sites && atom < codec->topology.atoms; atom++)
        if (erg__virtual_is_site(codec->virtual_sites, atom))
            erg__virtual_place_one(codec->virtual_sites, codec->periodic ? &trials->cell : NULL,
                                   trials->state.positions, atom);
    trials->energy = energy;
    trials->total = total;
    trials->drift = (struct drift){ 0 };
    trials->mirrors[USUAL_CHAIN].current = trials->mirrors[WIDE_CHAIN].current = false;
    trials->last.count = 0;
}

void erg__trials_adopt(struct erg_trials *trials, double total)
{
    erg__trials_copy_state(trials, &trials->state, &trials->given);
    erg__tail_set(trials->tail, &trials->loader.molecules, trials->state.present);
    settle(trials, total, total);
    trials->counts = (struct erg_chain){ 0 };
    trials->has_state = true;
}

int erg__trials_replace(struct erg_trials *trials, const double *positions, const double *box, double energy)
{
    struct erg_state swept = trials->state;
    swept.positions = (double *)positions;
    if (box && trials->loader.codec.periodic)
        memcpy(swept.box, box, sizeof swept.box);
    int error;
    if ((error = need_state(trials)) || (error = erg__codec_use_box(&trials->loader.codec, swept.box)))
        return error;
    erg__trials_copy_state(trials, &trials->state, &swept);
    settle(trials, energy, NAN);
    return 0;
}

static int check_commit(const struct candidates *last, size_t index)
{
    if (!last->count)
        return ERG_FAIL(ERG_E_ARGUMENT, "there is no trial to commit: none has been made from this state");
    if (index >= last->count)
        return ERG_FAIL(ERG_E_ARGUMENT, "candidate %zu is out of range: the last trial had %zu, numbered from 0", index,
                        last->count);
    if (isnan(last->items[index].change))
        return ERG_FAIL(ERG_E_ARGUMENT, "candidate %zu has a position that is invalid", index);
    return 0;
}

int erg__trials_commit(struct erg_trials *trials, size_t index)
{
    struct candidates *last = &trials->last;
    int error = check_commit(last, index);
    if (error)
        return error;
    const struct candidate *candidate = &last->items[index];
    erg__trials_apply(trials, last, index, &trials->state);
    if (is_switch(candidate))
        erg__tail_switch(trials->tail, &trials->loader.molecules, candidate->molecule);
    erg__trials_add_change(trials, candidate);
    if (candidate->kind == ERG_MOVE_BOX)
        settle(trials, trials->energy, trials->total);
    for (size_t way = 0; way < WHOLE_FRAME; way++)
        erg__mirror_commit(&trials->mirrors[way], last, index);
    last->count = 0;
    return 0;
}

static void begin(struct erg_trials *trials, enum call call, double *results)
{
    trials->call = call;
    trials->results = results;
    trials->status = ERG_OK;
    trials->refusals = 0;
    forget_candidates(trials);
    trials->driver.share_done = 0;
    trials->driver.stop_asked = false;
}

int erg__trials_begin_set(struct erg_trials *trials, const double *positions, const double *box, const uint8_t *present,
                          double *energy)
{
    const struct erg_codec *codec = &trials->loader.codec;
    if (!positions)
        return ERG_FAIL(ERG_E_ARGUMENT, "a state needs positions");
    begin(trials, CALL_SET, energy);
    trials->given = (struct erg_state){ .positions = (double *)positions, .present = (uint8_t *)present };
    if (codec->periodic)
        memcpy(trials->given.box, box ? box : codec->model_box, sizeof trials->given.box);
    struct erg_tail_parts absence = erg__tail_absence_of(trials->tail, &trials->loader.molecules, present);
    int status = erg__trials_write_frame(trials, &trials->given, absence);
    trials->status = status;
    return ERG_MIN(status, 0);
}

int erg__trials_begin_get(struct erg_trials *trials, double *positions, double box[9], uint8_t *present, double *energy)
{
    begin(trials, CALL_GET, energy);
    trials->wanted.positions = positions;
    trials->wanted.present = present;
    trials->wanted_box = box;
    return need_state(trials);
}

int erg__trials_begin_trial(struct erg_trials *trials, const struct erg_move *moves, size_t count, double *changes)
{
    if (count && (!moves || !changes))
        return ERG_FAIL(ERG_E_ARGUMENT, "a trial needs moves, and a place for the changes");
    begin(trials, CALL_TRIAL, changes);
    int error = need_state(trials);
    for (size_t k = 0; !error && k < count; k++)
        if ((error = erg__trials_add(trials, &moves[k])) && count > 1)
            erg__set_message("candidate %zu: %s", k, erg__message());
    return error;
}

/* Whether moves pass depends on nothing else of the state than which molecules are present. */
int erg__trials_begin_trial_after(struct erg_trials *trials, size_t commit, const struct erg_move *moves, size_t count,
                                  double *changes)
{
    if (commit != SIZE_MAX) {
        int error = check_commit(&trials->last, commit);
        if (error)
            return error;
        const struct candidate *candidate = &trials->last.items[commit];
        uint8_t *present = trials->state.present + (is_switch(candidate) ? candidate->molecule : 0);
        *present ^= is_switch(candidate);
        error = erg__trials_begin_trial(trials, moves, count, changes);
        *present ^= is_switch(candidate);
        if (error || (error = erg__trials_commit(trials, commit)))
            return error;
    }
    return erg__trials_begin_trial(trials, moves, count, changes);
}

int erg__trials_begin_widom(struct erg_trials *trials, size_t molecule, size_t count, const double *positions,
                            double *changes)
{
    if (count && (!positions || !changes))
        return ERG_FAIL(ERG_E_ARGUMENT, "insertions need positions, and a place for the changes");
    begin(trials, CALL_WIDOM, changes);
    trials->given.positions = (double *)positions;
    trials->molecule = molecule;
    trials->places = count;
    trials->places_done = 0;
    int error = need_state(trials);
    return error ? error : erg__trials_check_molecule(trials, molecule, false);
}
