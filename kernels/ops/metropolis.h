/* Sweeps: one worker makes a chain's moves of molecules, one after another, until its slice ends or the chain needs a
 * whole frame evaluated. */

#define LARGE_CHANGE 1e3 /* After it, the running total is too coarse to judge a whole frame by. */

/* Every thread keeps the same. */
struct progress {
    uint32_t moves, accepted;
    double total, largest;
};

ERG_FN void take_proposal(const struct erg_job *job, const struct proposal *proposal, bool walled)
{
    EACH_OF_WORKER (k, proposal->count) {
        const uint32_t atom = (uint32_t)sites_of(job)[chain_of(job)->members + proposal->first + k];
        struct moved *moved = describe_moved(job, (uint32_t)k, atom, true);
        move_atom(job, proposal, atom, moved->at[BEFORE], moved->at[AFTER]);
    }
    begin_change(job, proposal->count);
    worker_sync();
    EACH_OF_WORKER (k, walled ? proposal->count : 0)
        if (is_past_the_wall(change_of(job)->moved[k].at[AFTER]))
            add_total(job->totals + WALL_TOTAL, 1);
}

/* A molecule that is in a clash takes any move, so that it can get out. Returns whether it was accepted. */
ERG_FN bool try_proposal(struct erg_job *job, const struct proposal *proposal, bool walled, struct progress *progress)
{
    take_proposal(job, proposal, walled);
    add_change(job);
    worker_sync();
    const bool clashed = job->totals[CLASH_TOTALS + BEFORE];
    const double change = clashed ? (double)INFINITY : change_of_energy(job);
    if (job->totals[WALL_TOTAL] || !(clashed || change <= proposal->limit))
        return false;
    commit_change(job);
    progress->accepted++;
    progress->total += change;
    progress->largest = fmax(progress->largest, fmax(fabs(change), (double)job->totals[STRAIN_TOTAL]));
    return true;
}

/* Returns whether the chain can go on within this order. */
ERG_APART bool make_moves(struct erg_job *job, uint32_t count)
{
    struct chain_state *state = state_of(job);
    struct proposal *proposals = change_of(job)->proposals;
    const bool walled = state->rules.walled;
    const bool fills = job->binding.plan.cells.clusters || job->binding.plan.features & ERG_HAS_EWALD;
    struct progress progress = { 0, 0, state->total, state->largest };
    EACH_OF_WORKER (k, count)
        propose_molecule(job, &proposals[k], state->rules.first_move + state->moves + k);
    worker_sync();
    bool goes_on = true;
    while (goes_on && progress.moves < count) {
        const struct proposal *proposal = &proposals[progress.moves++];
        const bool accepted = proposal->count && try_proposal(job, proposal, walled, &progress);
        goes_on = !slice_is_over(job) && !(accepted && fills && !has_room(job, state));
    }
    EACH_OF_WORKER (once, 1) {
        state->moves += progress.moves;
        state->accepted += progress.accepted;
        state->total = progress.total;
        state->largest = progress.largest;
        state->outdated |= progress.largest > LARGE_CHANGE ? TOTAL_IS_OUTDATED : 0;
    }
    worker_sync();
    return goes_on;
}

ERG_FN void send_positions(const struct erg_job *job, bool sound)
{
    EACH_OF_WORKER (k, 3 * (size_t)job->binding.plan.atoms)
        put_answer(answer_of(job, 0) + ERG_CHAIN_WORDS + k,
                   sound ? (double)(signed_word)kept_positions(job)[k] * (1 / WORD_RANGE) : 0);
}

ERG_FN void serve_sweep(struct erg_job *job)
{
    const struct erg_chain_record *record = read_chain_record(job);
    struct chain_state *state = state_of(job);
    const bool sound = area_is_at(job, record->head.expects), sends = record->wishes & ERG_SENDS;
    if (sends)
        send_positions(job, sound);
    if (!sound) {
        answer_stale(job, 0, ERG_CHAIN_WORDS);
        return;
    }
    EACH_OF_WORKER (once, 1) {
        state->wishes = 0;
        state->becomes = record->head.becomes;
        state->last_move = record->last_move;
    }
    worker_sync();
    for (bool goes_on = !sends; goes_on && has_moves_left(job, state) && next_round(job, state) == NO_ROUND;) {
        const uint64_t left = state->last_move - state->rules.first_move - state->moves;
        goes_on = make_moves(job, (uint32_t)ERG_MIN(ERG_MIN(left, PROPOSALS), moves_before_volume(state)));
    }
    EACH_OF_WORKER (once, 1)
        answer_chain(job);
}
