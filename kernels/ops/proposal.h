/* A chain's random moves. Each is a function of the seed, the chain's number and the move's, and of nothing else but
 * the box, so any thread can make any of them. */

/* Any number of steps, taken round a word's range. */
ERG_FN word to_word(double steps)
{
    const double wrapped_steps = steps - WORD_RANGE * rint(steps * (1 / WORD_RANGE));
    return ERG_DOUBLES ? (word)llrint(wrapped_steps / 2) * 2 : (word)llrint(wrapped_steps);
}

/* These two work in place. */
ERG_FN void to_nanometres(const scalar *cell, double v[3])
{
    const double y = v[1] + v[2] * cell[ERG_CELL_Z_TO_Y];
    v[0] = (v[0] + v[2] * cell[ERG_CELL_Z_TO_X] + y * cell[ERG_CELL_Y_TO_X]) * cell[ERG_CELL_STEP_X];
    v[1] = y * cell[ERG_CELL_STEP_Y];
    v[2] *= cell[ERG_CELL_STEP_Z];
}

ERG_FN void to_steps(const scalar *cell, double v[3])
{
    const double z = v[2] / cell[ERG_CELL_STEP_Z], y = v[1] / cell[ERG_CELL_STEP_Y];
    v[0] = v[0] / cell[ERG_CELL_STEP_X] - z * cell[ERG_CELL_Z_TO_X] - y * cell[ERG_CELL_Y_TO_X];
    v[1] = y - z * cell[ERG_CELL_Z_TO_Y];
    v[2] = z;
}

ERG_FN void cross_of(double out[3], const double a[3], const double b[3])
{
    UNROLLED
    for (int k = 0; k < 3; k++)
        out[k] = a[(k + 1) % 3] * b[(k + 2) % 3] - a[(k + 2) % 3] * b[(k + 1) % 3];
}

/* `v` is the rotation's axis times the tangent of half its angle, so -v undoes it. */
ERG_FN void propose_turn(struct proposal *proposal, const scalar *cell, const double v[3])
{
    const double share = 2 / (1 + v[0] * v[0] + v[1] * v[1] + v[2] * v[2]);
    NOT_UNROLLED
    for (int axis = 0; axis < 3; axis++) {
        double step[3] = { (double)(axis == 0), (double)(axis == 1), (double)(axis == 2) }, once[3], twice[3];
        to_nanometres(cell, step);
        cross_of(once, v, step);
        cross_of(twice, v, once);
        double shift[3] = { share * (once[0] + twice[0]), share * (once[1] + twice[1]), share * (once[2] + twice[2]) };
        to_steps(cell, shift);
        UNROLLED
        for (int k = 0; k < 3; k++)
            proposal->turn[k][axis] = shift[k];
    }
}

/* For one thread. A molecule of several atoms is as likely to turn about its root as to be shifted. */
ERG_INNER void propose_molecule(const struct erg_job *job, struct proposal *proposal, uint64_t move)
{
    const struct erg_chain_plan *chain = chain_of(job);
    const struct erg_sweep_rules *rules = &state_of(job)->rules;
    const struct draws draws = draws_for(rules, move);
    const uint32_t *movers = (const uint32_t *)(job->area + chain->movers_at);
    const uint32_t picked = rules->movers ? movers[pick_of(rules, &draws)] : UINT32_MAX;
    const int32_t *first = sites_of(job) + chain->first + ERG_MIN(picked, chain->molecules - 1);
    const uint32_t count = (uint32_t)(first[1] - first[0]);
    proposal->molecule = picked;
    proposal->first = (uint32_t)first[0];
    proposal->count = picked < chain->molecules && count <= ERG_MAX_MOVED ? count : 0;
    proposal->turns = count > 1 && draws.bits[DRAW_KIND] & 1;
    proposal->limit = limit_of(rules, &draws);
    double v[3];
    UNROLLED
    for (int k = 0; k < 3; k++)
        v[k] = either_way(draws.bits[DRAW_X + k]) * (proposal->turns ? rules->turn : rules->translation);
    if (proposal->turns) {
        propose_turn(proposal, kept_cell(job), v);
        return;
    }
    to_steps(kept_cell(job), v);
    UNROLLED
    for (int k = 0; k < 3; k++) {
        proposal->stride[k] = v[k];
        proposal->shift[k] = to_word(v[k]);
    }
}

/* Its place beside the root is summed bond by bond, so a molecule may be longer than half of the box. */
ERG_FN void steps_of_turn(const struct erg_job *job, const struct proposal *proposal, uint32_t atom, double steps[3])
{
    const int32_t *parent = sites_of(job) + chain_of(job)->parent;
    const word *positions = kept_positions(job);
    double beside[3] = { 0, 0, 0 };
    for (size_t at = atom; parent[at] >= 0; at = (size_t)parent[at]) {
        UNROLLED
        for (size_t k = 0; k < 3; k++)
            beside[k] += (double)(signed_word)(positions[3 * at + k] - positions[3 * (size_t)parent[at] + k]);
    }
    UNROLLED
    for (size_t k = 0; k < 3; k++) {
        const double *row = proposal->turn[k];
        steps[k] = row[0] * beside[0] + row[1] * beside[1] + row[2] * beside[2];
    }
}

ERG_INNER void turn_atom(const struct erg_job *job, const struct proposal *proposal, uint32_t atom, word to[3])
{
    double steps[3];
    steps_of_turn(job, proposal, atom, steps);
    UNROLLED
    for (size_t k = 0; k < 3; k++)
        to[k] = kept_positions(job)[3 * (size_t)atom + k] + to_word(steps[k]);
}

/* `from` is where the atom is kept. */
ERG_FN void move_atom(const struct erg_job *job, const struct proposal *proposal, uint32_t atom, const word from[3],
                      word to[3])
{
    if (proposal->turns) {
        turn_atom(job, proposal, atom, to);
        return;
    }
    UNROLLED
    for (int k = 0; k < 3; k++)
        to[k] = from[k] + proposal->shift[k];
}

ERG_FN bool is_past_the_wall(const word at[3])
{
    const word quarter = (word)1 << (WORD_BITS - 2);
    return ((at[0] + quarter) | (at[1] + quarter) | (at[2] + quarter)) >> (WORD_BITS - 1);
}

/* The round's move then fails. */
ERG_FN void note_wall(const struct erg_job *job)
{
    count_one(&state_of(job)->past_the_wall);
}

/* By as many `steps` as its atom takes. Both kinds of step scale with the box, so the loaded one relates them. */
ERG_APART void shift_copy(const struct erg_job *job, size_t site, double steps[3], word *to)
{
    const scalar *cell = state_of(job)->loaded_cell;
    to_nanometres(cell, steps);
    UNROLLED
    for (size_t k = 0; k < 3; k++) {
        const word from = kept_positions(job)[3 * site + k];
        const double shift = steps[k] / cell[ERG_CELL_STEP_WHOLE];
        to[3 * site + k] = from + to_word(shift);
        if (!(fabs((double)(signed_word)from + shift) < WORD_RANGE / 4))
            note_wall(job);
    }
}

/* Writes an atom or a whole copy as a round's move of a molecule leaves it. */
ERG_FN void move_site(const struct erg_job *job, const struct proposal *proposal, size_t site, word *to)
{
    const struct erg_chain_plan *chain = chain_of(job);
    const uint32_t atoms = job->binding.plan.atoms;
    const uint32_t atom =
        site < atoms ? (uint32_t)site : (uint32_t)sites_of(job)[job->binding.plan.copied_atoms + site - atoms];
    const word *from = kept_positions(job) + 3 * site;
    if (!proposal->count || (uint32_t)sites_of(job)[chain->molecule_of + atom] != proposal->molecule) {
        memcpy(to + 3 * site, from, sizeof(word[3]));
    } else if (site < atoms) {
        move_atom(job, proposal, atom, from, to + 3 * site);
        if (state_of(job)->rules.walled && is_past_the_wall(to + 3 * site))
            note_wall(job);
    } else {
        double steps[3] = { proposal->stride[0], proposal->stride[1], proposal->stride[2] };
        if (proposal->turns)
            steps_of_turn(job, proposal, atom, steps);
        shift_copy(job, site, steps, to);
    }
}

/* For one thread. A scale that is out of bounds is evaluated as the present one, and fails. */
ERG_FN void propose_volume(struct chain_state *state)
{
    const struct draws draws = draws_for(&state->rules, state->rules.first_move + state->moves);
    const double scale = state->scale * exp(either_way(draws.bits[DRAW_X]) * state->rules.log_volume / 3);
    const bool fits = scale >= state->rules.least_scale && scale <= state->rules.most_scale;
    state->proposed_scale = fits ? scale : state->scale;
    state->proposal.count = fits;
    state->proposal.limit = limit_of(&state->rules, &draws);
}

/* Once the atom has been scaled. Its words show how far it went only while that is a small part of the box. A move that
 * takes it further fails, and so would the move back. */
ERG_APART void scale_copy(const struct erg_job *job, size_t atom, word *to)
{
    const size_t site = (size_t)sites_of(job)[chain_of(job)->copy_sites + atom];
    const word *from = kept_positions(job) + 3 * atom, *now = to + 3 * atom;
    const word present = kept_presence(job)[atom / 32] >> atom % 32 & 1;
    const word moved[3] = { present * (now[0] - from[0]), present * (now[1] - from[1]), present * (now[2] - from[2]) };
    double steps[3] = { (double)(signed_word)moved[0], (double)(signed_word)moved[1], (double)(signed_word)moved[2] };
    if (is_past_the_wall(moved))
        note_wall(job);
    if (site)
        shift_copy(job, site, steps, to);
}

/* The root keeps its fractions of the box, and each bond its length. */
ERG_FN void scale_molecule(const struct erg_job *job, uint32_t molecule, double shrink, word *to)
{
    const struct erg_chain_plan *chain = chain_of(job);
    const int32_t *first = sites_of(job) + chain->first + molecule;
    const word *from = kept_positions(job);
    for (int32_t step = first[0]; step < first[1]; step++) {
        const size_t atom = (size_t)sites_of(job)[chain->walk + (uint32_t)step];
        const int32_t parent = sites_of(job)[chain->parent + atom];
        for (size_t k = 3 * atom, j = 3 * (size_t)ERG_MAX(parent, 0); k < 3 * atom + 3; k++, j++)
            to[k] = parent < 0 ? from[k] : to[j] + to_word((double)(signed_word)(from[k] - from[j]) * shrink);
        if (job->binding.plan.sites > job->binding.plan.atoms)
            scale_copy(job, atom, to);
    }
}
