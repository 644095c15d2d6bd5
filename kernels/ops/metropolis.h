/* Sweeps: one worker makes a chain's moves of molecules until its slice ends or it needs a whole frame evaluated.
 *
 * A move is mostly waiting, so where it can, each unit takes one of the next few. All start from the same state. Each
 * also works out its crossings: what it gains if an earlier one of them is accepted. They are then settled in order,
 * exactly as if they had been made one after another. A move is left for next time if that would take more than a
 * crossing: an earlier one has moved the same molecule, or one that nearly clashes with it. */

#define LARGE_CHANGE 1e3 /* After it, the running total is too coarse to judge a whole frame by. */
#define LEAST_MOVERS 32  /* With fewer, the next few moves are too often of the same molecule. */
#define NO_CROSSING (INT64_C(1) << 54)

ERG_FN void take_proposal(const struct erg_job *job, const struct proposal *proposal, struct change change, uint32_t k)
{
    const uint32_t atom = (uint32_t)sites_of(job)[chain_of(job)->members + proposal->first + k];
    struct moved *moved = moved_of(job, change) + k;
    describe_moved(job, moved, atom, true);
    move_atom(job, proposal, atom, moved->at[BEFORE], moved->at[AFTER]);
}

ERG_FN void check_wall(const struct erg_job *job, struct change change)
{
    EACH_THREAD (k, state_of(job)->rules.walled ? change.count : 0U)
        if (is_past_the_wall(moved_of(job, change)[k].at[AFTER]))
            add_total(totals_of(job, change) + WALL_TOTAL, 1);
}

/* A molecule that is in a clash takes any move, so that it can get out. The total is then unknown. */
ERG_FN double change_for_sweep(const struct proposal *proposal, const int64_t *totals)
{
    if (!proposal->count || totals[WALL_TOTAL])
        return INFINITY;
    return totals[CLASH_TOTALS + BEFORE] ? -(double)INFINITY : change_of_energy(totals);
}

ERG_FN void note_accepted(struct gain *gain, double change, double strain)
{
    gain->moves++;
    gain->total += isinf(change) ? (double)INFINITY : change;
    gain->largest = fmax(gain->largest, fmax(fabs(change), strain));
}

/* Follow it with worker_sync(). */
ERG_APART void make_one_move(const struct erg_job *job, const struct proposal *proposal)
{
    const struct change change = whole_change(proposal->count);
    EACH_OF_WORKER (k, change.count)
        take_proposal(job, proposal, change, (uint32_t)k);
    if (unit_rank() == LAST_UNIT_RANK)
        clear_totals(job, change);
    worker_sync();
    if (unit_rank() == LAST_UNIT_RANK)
        check_wall(job, change);
    if (change.count)
        add_whole_change(job, change);
    worker_sync();
    const double energy = change_for_sweep(proposal, totals_of(job, change));
    if (!(energy <= proposal->limit))
        return;
    commit_whole_change(job, change);
    EACH_OF_WORKER (once, 1)
        note_accepted(&bench_of(job)->gain, energy, (double)totals_of(job, change)[STRAIN_TOTAL]);
}

ERG_FN struct change small_change(const struct proposal *proposals, uint32_t k)
{
    const struct change change = { (uint8_t)(k * ERG_SMALL_MOLECULE), (uint8_t)proposals[k].count, 0, 1 };
    return change;
}

/* The lanes take the earlier changes' atoms, on each side. `widest` is the most that any can have. */
ERG_FN void add_crossings(const struct erg_job *job, const struct proposal *proposals, uint32_t k, uint32_t widest)
{
    for (uint32_t done = 0; done < 2 * widest * k; done += LANES_A_UNIT) {
        word_lanes indices = splat_word(0), wanted = splat_word(0);
        for (uint32_t lane = 0, n = done + thread_rank(); lane < LANES && n < 2 * widest * k; lane++, n++) {
            const uint32_t j = quotient(n, 2 * widest), within = n - j * 2 * widest;
            LANE(indices, lane) = 2 * ERG_SMALL_MOLECULE * j + within;
            LANE(wanted, lane) = within < 2 * proposals[j].count;
        }
        const struct parts parts = meet_moved(job, group_of(small_change(proposals, k)), indices, has_bit(wanted, 0));
        const mask small = are_small(&parts);
        const integers fine = fine_change(&parts, small);
        const real flags = kept_if(small, K(1));
        for (uint32_t lane = 0; lane < LANES; lane++) {
            const int64_t part = LANE(flags, lane) == 0             ? NO_CROSSING
                                 : LANE(indices, lane) % 2 == AFTER ? LANE(fine, lane)
                                                                    : -LANE(fine, lane);
            if (part)
                add_total(&bench_of(job)->crossings[LANE(indices, lane) / (2 * ERG_SMALL_MOLECULE)][k].sum, part);
        }
    }
}

/* Does beforehand all that it can of settling change k, which one unit must do for all in turn. */
ERG_FN void finish_change(struct workbench *bench, const struct proposal *proposals, uint32_t k)
{
    unit_sync();
    bench->changes[k] = change_for_sweep(&proposals[k], bench->totals[k]);
    bench->strains[k] = (double)bench->totals[k][STRAIN_TOTAL];
    EACH_THREAD (j, k) {
        union crossing *crossing = &bench->crossings[j][k];
        const bool exact = crossing->sum < NO_CROSSING / 2 && proposals[k].molecule != proposals[j].molecule;
        crossing->energy = exact ? (double)crossing->sum * (1 / ERG_FINE_STEPS) : (double)NAN;
    }
}

/* For one unit. A change that cannot be settled becomes NaN. */
ERG_FN void settle_moves(struct workbench *bench, const struct proposal *proposals, uint32_t count)
{
    struct gain gain = bench->gain;
    uint32_t j = 0, atoms = 0;
    for (; j < count && !isnan(bench->changes[j]); j++) {
        const double change = bench->changes[j];
        const bool accepted = change <= proposals[j].limit;
        bench->ordinals[j] = accepted ? atoms : UINT32_MAX;
        if (!accepted)
            continue;
        EACH_THREAD (later, count - 1 - j)
            bench->changes[j + 1 + later] += bench->crossings[j][j + 1 + later].energy;
        atoms += proposals[j].count;
        note_accepted(&gain, change, bench->strains[j]);
        unit_sync();
    }
    unit_sync();
    bench->gain = gain;
    bench->settled = j;
    bench->accepted_atoms = atoms;
}

/* Returns how many it has settled, which is at least one. Follow it with worker_sync(). */
ERG_FN uint32_t make_small_moves(const struct erg_job *job, const struct proposal *proposals, uint32_t count,
                                 uint32_t widest)
{
    struct workbench *bench = bench_of(job);
    for (uint32_t k = unit_rank(); k < count; k += UNITS_AT_ONCE) {
        EACH_THREAD (atom, proposals[k].count)
            take_proposal(job, &proposals[k], small_change(proposals, k), atom);
        clear_totals(job, small_change(proposals, k));
        EACH_THREAD (j, k)
            bench->crossings[j][k].sum = 0;
    }
    worker_sync();
    for (uint32_t k = unit_rank(); k < count; k += UNITS_AT_ONCE) {
        const struct change change = small_change(proposals, k);
        check_wall(job, change);
        if (change.count)
            add_direct_change(job, change, 0);
        if (change.count && changes_have_pairs(&job->binding.plan))
            add_crossings(job, proposals, k, widest);
        finish_change(bench, proposals, k);
    }
    worker_sync();
    if (unit_rank() == 0)
        settle_moves(bench, proposals, count);
    worker_sync();
    const uint32_t settled = bench->settled;
    for (uint32_t k = unit_rank(); k < settled; k += UNITS_AT_ONCE)
        EACH_THREAD (atom, bench->ordinals[k] != UINT32_MAX ? proposals[k].count : 0)
            commit_atom(job, moved_of(job, small_change(proposals, k)) + atom, bench->ordinals[k] + atom);
    count_committed(job, bench->accepted_atoms);
    return settled;
}

/* Makes some of the next `left` moves, and returns how many. Follow it with worker_sync(). */
ERG_FN uint32_t make_next_moves(const struct erg_job *job, const struct proposal *proposals, uint32_t left)
{
    const bool several = chain_of(job)->moves_cross_by_pairs && state_of(job)->rules.movers >= LEAST_MOVERS;
    const uint32_t widest = chain_of(job)->widest_small;
    uint32_t count = several ? ERG_MIN(left, CHANGES_AT_ONCE) : 0;
    for (uint32_t k = chain_of(job)->all_small ? 0 : count; k--;)
        count = proposals[k].count > ERG_SMALL_MOLECULE ? k : count;
    if (count)
        return make_small_moves(job, proposals, count, widest);
    make_one_move(job, proposals);
    return 1;
}

/* Returns whether the chain can go on within this order. */
ERG_FN bool make_moves(const struct erg_job *job, uint32_t count)
{
    struct chain_state *state = state_of(job);
    struct proposal *proposals = bench_of(job)->proposals;
    EACH_OF_WORKER (once, 1) {
        const struct gain none = { 0, state->total, state->largest };
        bench_of(job)->gain = none;
    }
    EACH_OF_WORKER (k, count)
        propose_molecule(job, &proposals[k], state->rules.first_move + state->moves + k);
    worker_sync();
    uint32_t made = 0;
    bool goes_on = true;
    while (goes_on && made < count) {
        made += make_next_moves(job, proposals + made, count - made);
        goes_on = !slice_is_over(job) && has_room(job, state);
    }
    EACH_OF_WORKER (once, 1) {
        const struct gain gain = bench_of(job)->gain;
        state->moves += made;
        state->accepted += gain.moves;
        state->total = gain.total;
        state->largest = gain.largest;
        state->outdated |= gain.largest > LARGE_CHANGE ? TOTAL_IS_OUTDATED : 0;
    }
    worker_sync();
    return goes_on;
}

/* How many of the next `most` moves come before one that needs a whole frame. The first needs none. */
ERG_FN uint32_t moves_before_whole(const struct erg_job *job, const struct chain_state *state, uint32_t most)
{
    if (!state->rules.whole_movers)
        return most;
    uint32_t count = 1;
    while (count < most && !is_whole_move(job, state, count))
        count++;
    return count;
}

ERG_FN void send_positions(const struct erg_job *job, bool sound)
{
    EACH_OF_WORKER (k, 3 * (size_t)job->binding.plan.sites)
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
        /* Which moves go together decides the last bits, so batches end at fixed counts, wherever a slice did. */
        const uint64_t most = ERG_MIN(ERG_MIN(left, PROPOSALS - state->moves % PROPOSALS), moves_before_volume(state));
        goes_on = make_moves(job, moves_before_whole(job, state, (uint32_t)most));
    }
    EACH_OF_WORKER (once, 1)
        answer_chain(job);
}
