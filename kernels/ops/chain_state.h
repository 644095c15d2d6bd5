/* A chain in its area (protocol/chain_record.h).
 *
 * Its kept frame is the state. The last whole evaluation has left, in the scratch space before it, what makes a small
 * change cheap: the atoms sorted into cells, and the meshes' potentials or the waves' sums. Commits since then are
 * kept beside those, as strays after the sorted atoms and as charges, until there is no room and they are made anew. */

enum outdated {
    FRAME_IS_OUTDATED = 1, /* It is still in the lane. */
    GREEN_IS_OUTDATED = 2,
    KEPT_IS_OUTDATED = 4,
    TOTAL_IS_OUTDATED = 8,
};

enum round { NO_ROUND, GREEN_ROUND, KEPT_ROUND, TOTAL_ROUND, MOLECULE_ROUND, VOLUME_ROUND };

/* A rigid move of one molecule, or with no atoms a move that fails. */
struct proposal {
    uint32_t molecule, first, count, turns;
    double limit; /* the most that the energy may rise */
    word shift[3];
    union {
        double stride[3];  /* that shift in steps, before it wraps */
        double turn[3][3]; /* from an atom's place beside the root to its shift, both in steps */
    };
};

struct chain_state {
    uint32_t outdated, all_present, strays, charges;
    uint32_t round, wishes, becomes;
    uint32_t past_the_wall; /* not 0 once this round's move has gone there */
    uint64_t last_move, moves, accepted, volumes_accepted;
    double total, largest, scale, proposed_scale;
    struct erg_sweep_rules rules;
    scalar loaded_cell[ERG_CELL_WORDS];
    struct proposal proposal; /* of this round */
};
static_assert(sizeof(struct chain_state) <= ERG_CHAIN_STATE_BYTES, "the state fits");

ERG_FN const struct erg_chain_plan *chain_of(const struct erg_job *job)
{
    return &job->binding.plan.chain;
}

ERG_FN struct chain_state *state_of(const struct erg_job *job)
{
    return (struct chain_state *)(job->area + chain_of(job)->state_at);
}

ERG_FN scalar *kept_cell(const struct erg_job *job)
{
    return (scalar *)(job->area + chain_of(job)->kept_at);
}

ERG_FN word *kept_positions(const struct erg_job *job)
{
    return (word *)(kept_cell(job) + ERG_CELL_WORDS);
}

ERG_FN uint32_t *kept_presence(const struct erg_job *job)
{
    return (uint32_t *)(job->area + chain_of(job)->present_at);
}

/* Whether whole evaluations leave anything that commits use up. */
ERG_FN bool keeps_anything(const struct erg_plan *plan)
{
    return plan->cells.clusters || plan->features & ERG_HAS_EWALD;
}

ERG_FN bool has_room(const struct erg_job *job, const struct chain_state *state)
{
    return state->strays < chain_of(job)->stray_room && state->charges < chain_of(job)->charge_room;
}

ERG_FN bool is_ready(const struct chain_state *state)
{
    return !(state->outdated & (FRAME_IS_OUTDATED | GREEN_IS_OUTDATED | KEPT_IS_OUTDATED));
}

ERG_FN bool has_moves_left(const struct erg_job *job, const struct chain_state *state)
{
    return job->binding.plan.use == ERG_FOR_SWEEPS && state->rules.first_move + state->moves < state->last_move;
}

/* How many moves of molecules come before the next of the volume. */
ERG_FN uint32_t moves_before_volume(const struct chain_state *state)
{
    const uint32_t interval = state->rules.volume_interval;
    return interval ? interval - 1 - (uint32_t)((state->rules.first_move + state->moves) % interval) : UINT32_MAX;
}

ERG_FN bool is_whole_move(const struct erg_job *job, const struct chain_state *state, uint32_t ahead)
{
    const struct erg_sweep_rules *rules = &state->rules;
    return job->binding.plan.moves_are_whole ||
           (rules->whole_movers && picks_whole_mover(rules, rules->first_move + state->moves + ahead));
}

/* The round that the chain needs next, for its wishes or its moves. */
ERG_INNER enum round next_round(const struct erg_job *job, const struct chain_state *state)
{
    const bool moves = has_moves_left(job, state), volume = moves && !moves_before_volume(state);
    const bool whole = volume || (moves && is_whole_move(job, state, 0));
    const bool local = state->wishes & ERG_READIES || (moves && !whole);
    if (local && state->outdated & GREEN_IS_OUTDATED)
        return GREEN_ROUND;
    if ((state->wishes & ERG_TOTALS || whole) && state->outdated & TOTAL_IS_OUTDATED)
        return TOTAL_ROUND;
    if (state->outdated & FRAME_IS_OUTDATED || (local && (state->outdated & KEPT_IS_OUTDATED || !has_room(job, state))))
        return KEPT_ROUND;
    return volume ? VOLUME_ROUND : whole ? MOLECULE_ROUND : NO_ROUND;
}

ERG_RARE void answer_stale(const struct erg_job *job, uint32_t record, uint32_t words)
{
    EACH_OF_WORKER (k, words)
        put_answer(answer_of(job, record) + k, (double)ERG_STALE);
}

/* For one thread. */
ERG_INNER void answer_chain(const struct erg_job *job)
{
    const struct chain_state *state = state_of(job);
    const bool needs_rounds = next_round(job, state) != NO_ROUND;
    double *answer = answer_of(job, 0);
    *job->sequence = sequence_word(state->becomes);
    put_answer(answer + ERG_CHAIN_STATE, (double)(has_moves_left(job, state) ? ERG_UNDER_WAY : ERG_ENDED));
    put_answer(answer + ERG_CHAIN_NEEDS_ROUNDS, (double)needs_rounds);
    put_answer(answer + ERG_CHAIN_TOTAL, state->total);
    put_answer(answer + ERG_CHAIN_LARGEST, state->largest);
    put_answer(answer + ERG_CHAIN_SCALE, state->scale);
    put_answer(answer + ERG_CHAIN_MOVES, (double)state->moves);
    put_answer(answer + ERG_CHAIN_ACCEPTED, (double)state->accepted);
    put_answer(answer + ERG_CHAIN_VOLUMES_ACCEPTED, (double)state->volumes_accepted);
}

/* Leaves a copy in the worker's memory. */
ERG_FN const struct erg_chain_record *read_chain_record(const struct erg_job *job)
{
    copy_from_lane(worker_memory(job), record_of(job, 0), sizeof(struct erg_chain_record));
    worker_sync();
    return (const struct erg_chain_record *)worker_memory(job);
}
