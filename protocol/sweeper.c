#include "protocol/sweeper_state.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The moves of an epoch, which should far outweigh its loading. All are powers of two. */
#define PAIRS_EPOCH 32768
#define EWALD_EPOCH 4096
#define WHOLE_EPOCH 256
#define MOST_MOVES (UINT64_C(1) << 62)

static uint64_t longest_epoch(const struct erg_model *model)
{
    if (erg__moves_are_whole(model))
        return WHOLE_EPOCH;
    uint64_t moves = model->settings[ERG_METHOD] >= ERG_EWALD ? EWALD_EPOCH : PAIRS_EPOCH;
    while (moves < model->atoms / 4)
        moves *= 2;
    return moves;
}

static int make_room(struct erg_sweeper *sweeper, const struct erg_model *model)
{
    struct erg_model for_sweeps = *model;
    for_sweeps.use = ERG_FOR_SWEEPS;
    sweeper->layout = erg__layout_for(&for_sweeps, sweeper->loader.codec.topology.sites);
    sweeper->movers = calloc(sweeper->loader.molecules.count, sizeof *sweeper->movers);
    sweeper->copy.positions = calloc(model->atoms, sizeof(double[3]));
    sweeper->reviewed_positions = calloc(model->atoms, sizeof(double[3]));
    sweeper->buckets = calloc(model->atoms, sizeof(int32_t[BUCKETS_AN_ATOM]));
    sweeper->next_in_bucket = calloc(model->atoms, sizeof(int32_t));
    bool made = sweeper->movers && sweeper->copy.positions && sweeper->reviewed_positions && sweeper->buckets &&
                sweeper->next_in_bucket;
    for (struct group *group = sweeper->groups; group < sweeper->groups + sweeper->layout.slots; group++) {
        group->records = calloc(sweeper->layout.frames, sweeper->layout.frame_bytes);
        group->answers = calloc(sweeper->layout.frames, sweeper->layout.answer_bytes);
        made &= group->records && group->answers;
    }
    return made ? 0 : ERG_NO_MEMORY();
}

int erg__sweeper_create(struct erg_sweeper **sweeper, const struct erg_model *model, enum erg_precision precision)
{
    struct erg_sweeper *made = calloc(1, sizeof *made);
    if (!made)
        return ERG_NO_MEMORY();
    made->driver = (struct erg_driver){ .advance = erg__sweeper_advance, .abandon = erg__sweeper_abandon };
    made->atoms = model->atoms;
    made->always_wide = precision == ERG_DOUBLE;
    made->longest_epoch = longest_epoch(model);
    int error;
    if ((error = erg__chain_loader_init(&made->loader, model)) || (error = erg__tail_create(&made->tail, model)) ||
        (error = make_room(made, model))) {
        erg__sweeper_free(made);
        return error;
    }
    made->always_doubtful = model->custom_count || made->loader.codec.topology.sites > model->atoms;
    *sweeper = made;
    return 0;
}

void erg__sweeper_free(struct erg_sweeper *sweeper)
{
    if (!sweeper)
        return;
    for (size_t slot = 0; slot < ERG_SLOTS; slot++) {
        free(sweeper->groups[slot].records);
        free(sweeper->groups[slot].answers);
    }
    erg__chain_loader_fini(&sweeper->loader);
    erg__tail_free(sweeper->tail);
    free(sweeper->movers);
    free(sweeper->queue);
    free(sweeper->copy.positions);
    free(sweeper->reviewed_positions);
    free(sweeper->buckets);
    free(sweeper->next_in_bucket);
    free(sweeper);
}

struct erg_driver *erg__sweeper_driver(struct erg_sweeper *sweeper)
{
    return &sweeper->driver;
}

/* Each chain is loaded once here, so that a bad one is found before any has changed. */
static int fill_queue(struct erg_sweeper *sweeper, uint64_t moves)
{
    const struct erg_chains *chains = &sweeper->chains;
    free(sweeper->queue);
    if (!(sweeper->queue = calloc(chains->count + 1, sizeof *sweeper->queue)))
        return ERG_NO_MEMORY();
    for (uint32_t chain = 0; chain < chains->count; chain++) {
        if (moves > MOST_MOVES || chains->chains[chain].moves > MOST_MOVES - moves)
            return ERG_FAIL(ERG_E_LIMIT, "a chain's count of moves may not pass 2^62");
        sweeper->queue[chain] = (struct turn){ .chain = chain, .last_move = chains->chains[chain].moves + moves };
        struct member member = { .turn = sweeper->queue[chain] };
        int flags = erg__sweeper_load(sweeper, &member, (struct erg_chain_record *)sweeper->groups->records);
        if (flags < 0)
            return flags;
    }
    sweeper->queue_start = 0;
    sweeper->queued = chains->count;
    return 0;
}

int erg__sweeper_begin(struct erg_sweeper *sweeper, const struct erg_sweep_request *sweep,
                       const struct erg_chains *chains, const uint8_t *present)
{
    if (!sweep || !chains || (chains->count && (!chains->positions || !chains->chains)))
        return ERG_FAIL(ERG_E_ARGUMENT, "a sweep needs its settings, and positions and counts for its chains");
    if (chains->count > UINT32_MAX)
        return ERG_FAIL(ERG_E_LIMIT, "a sweep may have at most %u chains", UINT32_MAX);
    sweeper->chains = *chains;
    sweeper->present = (uint8_t *)present;
    int error;
    if ((error = erg__sweeper_set_rules(sweeper, sweep)) || (error = fill_queue(sweeper, sweep->moves)))
        return error;
    for (struct erg_chain *chain = chains->chains; chain < chains->chains + chains->count; chain++)
        if (!chain->moves)
            chain->energy = NAN; /* until its first epoch, which may never come */
    sweeper->group_size = ERG_MIN(ERG_CEIL_DIV(chains->count, sweeper->layout.slots), sweeper->layout.frames);
    sweeper->moves_asked = (double)sweep->moves * (double)chains->count;
    sweeper->moves_kept = sweeper->driver.share_done = 0;
    sweeper->error = 0;
    return 0;
}

int erg__sweeper_begin_state(struct erg_sweeper *sweeper, const struct erg_sweep_request *sweep,
                             struct erg_trials *trials)
{
    const struct erg_state *state;
    int error = erg__trials_state(trials, &state);
    if (error)
        return error;
    struct erg_state *copy = &sweeper->copy;
    memcpy(copy->positions, state->positions, sweeper->atoms * sizeof(double[3]));
    memcpy(copy->box, state->box, sizeof copy->box);
    sweeper->copy_counts = *erg__trials_counts(trials);
    sweeper->copy_counts.energy = NAN;
    const struct erg_chains chains = { 1, copy->positions, copy->box, &sweeper->copy_counts };
    return erg__sweeper_begin(sweeper, sweep, &chains, state->present);
}

int erg__sweeper_end_state(struct erg_sweeper *sweeper, struct erg_trials *trials, struct erg_chain *chain)
{
    const struct erg_chain *reached = &sweeper->copy_counts;
    if (!isnan(reached->energy)) {
        int error = erg__trials_replace(trials, sweeper->copy.positions, sweeper->copy.box, reached->energy);
        if (error)
            return error;
        *erg__trials_counts(trials) = *reached;
    }
    if (chain)
        *chain = *reached;
    return 0;
}
