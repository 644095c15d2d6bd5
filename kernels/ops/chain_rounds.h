/* A chain's rounds: whatever needs a whole frame evaluated. That is loading it, its total, what it keeps for small
 * changes, and the moves of the volume or of molecules that no small change can follow. */

struct piece {
    alignas(16) char bytes[PIECE_BYTES];
};

ERG_FN uint32_t pieces_of_frame(const struct erg_job *job)
{
    return ERG_CEIL_DIV((ERG_CELL_WORDS + 3 * job->binding.plan.sites) * (uint32_t)sizeof(word), PIECE_BYTES);
}

/* What any whole evaluation renews. */
ERG_FN uint32_t what_is_kept(const struct erg_plan *plan)
{
    return keeps_anything(plan) ? KEPT_IS_OUTDATED : 0;
}

ERG_FN void start_chain(const struct erg_job *job, struct chain_state *state, const struct erg_chain_record *record)
{
    const struct erg_plan *plan = &job->binding.plan;
    state->outdated =
        FRAME_IS_OUTDATED | TOTAL_IS_OUTDATED | what_is_kept(plan) | (plan->mesh_count ? GREEN_IS_OUTDATED : 0);
    state->all_present = record->all_present;
    state->strays = state->charges = 0;
    state->moves = state->accepted = state->volumes_accepted = 0;
    state->total = INFINITY;
    state->largest = 0;
    state->scale = 1;
    state->rules = record->rules;
    state->rules.movers = ERG_MIN(record->rules.movers, chain_of(job)->molecules);
}

/* For one thread. */
ERG_APART void choose_round(const struct erg_job *job, struct chain_state *state)
{
    state->round = next_round(job, state);
    state->past_the_wall = 0;
    if (state->round == MOLECULE_ROUND)
        propose_molecule(job, &state->proposal, state->rules.first_move + state->moves);
    if (state->round == VOLUME_ROUND)
        propose_volume(state);
}

/* Ends a stage with one item. Returns whether it has answered. */
ERG_FN bool answer_if(const struct erg_job *job, bool must)
{
    worker_sync();
    const struct chain_state *state = state_of(job);
    const bool answers = state->round == NO_ROUND || must;
    if (answers)
        EACH_OF_WORKER (once, 1)
            answer_chain(job);
    return answers;
}

ERG_FN bool begin_rounds(const struct erg_job *job)
{
    const struct erg_chain_record *record = read_chain_record(job);
    struct chain_state *state = state_of(job);
    const bool loads = record->wishes & ERG_LOADS;
    if (!loads && !area_is_at(job, record->head.expects)) {
        answer_stale(job, 0, ERG_CHAIN_WORDS);
        return true;
    }
    worker_sync();
    set_area_at(job, 0);
    EACH_OF_WORKER (once, 1) {
        if (loads)
            start_chain(job, state, record);
        state->outdated |= (record->wishes & ERG_TOTALS ? TOTAL_IS_OUTDATED : 0) |
                           (record->wishes & ERG_READIES ? what_is_kept(&job->binding.plan) : 0);
        state->wishes = record->wishes;
        state->becomes = record->head.becomes;
        state->last_move = record->last_move;
        choose_round(job, state);
    }
    return answer_if(job, false);
}

/* The frame's pieces go to the same threads as in copy_kept_frame(). */
ERG_FN void load_chain(const struct erg_job *job, struct erg_step step)
{
    const struct erg_plan *plan = &job->binding.plan;
    const struct chain_state *state = state_of(job);
    const char *record = record_of(job, 0);
    EACH_WORD (k, pieces_of_frame(job), step, unit_rank())
        copy_piece((char *)kept_cell(job) + k * PIECE_BYTES, record + ERG_CHAIN_FRAME_AT + k * PIECE_BYTES);
    EACH_WORD (k, ERG_CHAIN_BITS_BYTES(plan->atoms) / PIECE_BYTES, step, LAST_UNIT_RANK - unit_rank()) {
        char *bits = (char *)kept_presence(job) + k * PIECE_BYTES;
        if (state->all_present)
            memset(bits, UINT8_MAX, PIECE_BYTES);
        else
            copy_piece(bits, record + ERG_CHAIN_BITS_AT(plan->sites) + k * PIECE_BYTES);
    }
    EACH_WORD (k, ERG_CEIL_DIV(state->rules.movers * sizeof(uint32_t), PIECE_BYTES), step, LAST_UNIT_RANK - unit_rank())
        copy_piece(job->area + chain_of(job)->movers_at + k * PIECE_BYTES,
                   record + ERG_CHAIN_MOVERS_AT(plan->atoms, plan->sites) + k * PIECE_BYTES);
}

ERG_FN void copy_kept_frame(const struct erg_job *job, struct erg_step step)
{
    EACH_WORD (k, pieces_of_frame(job), step, unit_rank())
        memcpy((struct piece *)cell_words_of(job) + k, (const struct piece *)kept_cell(job) + k, sizeof(struct piece));
}

ERG_FN void write_proposed_frame(const struct erg_job *job, struct erg_step step)
{
    const struct chain_state *state = state_of(job);
    const struct erg_chain_plan *chain = chain_of(job);
    const bool volume = state->round == VOLUME_ROUND;
    const double scale = volume ? state->proposed_scale : state->scale;
    word *to = (word *)positions_of(job);
    EACH_WORD (k, ERG_CELL_WORDS, step, LAST_UNIT_RANK - unit_rank()) {
        const bool length = k <= ERG_CELL_STEP_Z || k == ERG_CELL_STEP_WHOLE;
        const double factor = length ? scale : k == ERG_CELL_INVERSE_VOLUME ? 1 / (scale * scale * scale) : 1;
        ((scalar *)cell_words_of(job))[k] = (scalar)(state->loaded_cell[k] * factor);
    }
    EACH_WORD (molecule, volume ? chain->molecules : 0, step, unit_rank())
        scale_molecule(job, (uint32_t)molecule, state->scale / scale, to);
    EACH_WORD (site, volume ? 0 : job->binding.plan.sites, step, unit_rank())
        move_site(job, &state->proposal, site, to);
}

ERG_FN void write_frame(const struct erg_job *job, struct erg_step step)
{
    if (state_of(job)->outdated & FRAME_IS_OUTDATED)
        load_chain(job, step);
    if (state_of(job)->round >= MOLECULE_ROUND)
        write_proposed_frame(job, step);
    else
        copy_kept_frame(job, step);
    clear_sums(job, step);
}

ERG_FN void keep_green(const struct erg_job *job)
{
    for (uint32_t m = 0; m < job->binding.plan.mesh_count; m++) {
        const struct erg_mesh *mesh = &job->binding.plan.meshes[m];
        const uint32_t *size = mesh->size, lines = ERG_GREEN_SIZE(mesh, 1), pitch = ERG_GREEN_SIZE(mesh, 2);
        for (uint32_t x = 0; x < ERG_GREEN_SIZE(mesh, 0); x++) {
            const scalar *from = potential_of(job, mesh) + x % size[0] * size[1] * size[2];
            scalar *to = (scalar *)(job->area + chain_of(job)->green_at[m]) + x * lines * pitch;
            EACH_CELL_LOADING (y, lines, z, pitch)
                to[y * pitch + z] = from[round_ring(y, size[1]) * size[2] + round_ring(z, size[2])];
        }
    }
}

/* What a volume move adds to the change of energy, before the two are held against the limit. */
ERG_FN double work_of_volume(const struct chain_state *state)
{
    const double ratio = state->proposed_scale / state->scale,
                 loaded = 1 / (double)state->loaded_cell[ERG_CELL_INVERSE_VOLUME];
    const double before = loaded * state->scale * state->scale * state->scale, after = before * ratio * ratio * ratio;
    return state->rules.pressure * (after - before) + state->rules.volume_part * (1 / after - 1 / before) -
           (state->rules.present + 1.) * state->rules.kt * 3 * log(ratio);
}

/* As with a small change, a clash takes any move. */
ERG_FN bool accepts_frame(const struct chain_state *state, double total)
{
    const struct proposal *proposal = &state->proposal;
    const bool volume = state->round == VOLUME_ROUND;
    if (state->past_the_wall)
        return false;
    if (!proposal->count || isinf(state->total))
        return proposal->count;
    return total - state->total + (volume ? work_of_volume(state) : 0) <= proposal->limit;
}

/* For one thread. `kept` says whether the frame that was evaluated is the chain's. */
ERG_FN void note_round(const struct erg_job *job, struct chain_state *state, double total, bool kept)
{
    const struct erg_plan *plan = &job->binding.plan;
    for (int k = 0; k < ERG_CELL_WORDS && state->outdated & FRAME_IS_OUTDATED; k++)
        state->loaded_cell[k] = kept_cell(job)[k];
    state->outdated &=
        ~(uint32_t)(FRAME_IS_OUTDATED | KEPT_IS_OUTDATED | (state->round == GREEN_ROUND ? GREEN_IS_OUTDATED : 0));
    state->outdated |= kept ? 0 : what_is_kept(plan);
    state->strays = state->charges = 0;
    if (kept && state->round >= TOTAL_ROUND) {
        state->outdated &= ~(uint32_t)TOTAL_IS_OUTDATED;
        state->total = total;
        state->largest = 0;
    }
    if (kept && state->round == VOLUME_ROUND) {
        state->outdated |= plan->mesh_count ? GREEN_IS_OUTDATED : 0;
        state->scale = state->proposed_scale;
        state->volumes_accepted++;
    }
    state->moves += state->round >= MOLECULE_ROUND;
    state->accepted += kept && state->round >= MOLECULE_ROUND;
    if (is_ready(state))
        state->wishes &= ~(uint32_t)ERG_READIES;
}

ERG_FN bool end_round(const struct erg_job *job, struct erg_step step)
{
    struct chain_state *state = state_of(job);
    const uint32_t round = state->round;
    const double total = round >= TOTAL_ROUND ? energy_of_frame(job) : 0;
    const bool kept = round >= MOLECULE_ROUND ? accepts_frame(state, total) : round != GREEN_ROUND;
    if (round == GREEN_ROUND)
        keep_green(job);
    EACH_OF_WORKER (k, kept && round >= MOLECULE_ROUND ? pieces_of_frame(job) : 0)
        memcpy((struct piece *)kept_cell(job) + k, (const struct piece *)cell_words_of(job) + k, sizeof(struct piece));
    const bool last = is_last_round(job, step); /* Wishes take two rounds at most, and are always met. */
    worker_sync();
    EACH_OF_WORKER (once, 1) {
        note_round(job, state, total, kept);
        choose_round(job, state);
    }
    return answer_if(job, last && step.frame > 0);
}

ERG_APART bool chain_stage(struct erg_job *job, struct erg_step step, uint32_t stage)
{
    if (stage == 0)
        return step.frame == 0 && begin_rounds(job);
    if (stage == LAST_STAGE)
        return end_round(job, step);
    write_frame(job, step);
    return false;
}

/* Before an item of the frame's phases: says what this round needs of them, and whether it needs this one at all. */
ERG_FN bool chain_wants(struct erg_job *job, enum erg_phase_kind kind)
{
    const struct chain_state *state = state_of(job);
    EACH_OF_WORKER (once, 1) {
        job->present = state->all_present ? NULL : kept_presence(job);
        job->only = state->round == GREEN_ROUND ? ERG_ONLY_GREEN : state->round == KEPT_ROUND ? ERG_ONLY_KEPT : ERG_ALL;
    }
    worker_sync();
    return state->round != GREEN_ROUND || kind == ERG_PHASE_LINES || kind == ERG_PHASE_PLANES_BACK;
}
