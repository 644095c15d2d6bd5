/* A chain's random moves. Each is a function of the seed, the chain's number and the move's, and of nothing else but
 * the box, so any thread can make any of them. */

enum draw { DRAW_MOLECULE, DRAW_KIND, DRAW_LIMIT, DRAW_X = 4, DRAWS = 8 };

struct draws {
    uint32_t bits[DRAWS];
};

ERG_FN struct draws draws_for(const struct erg_sweep_rules *rules, uint64_t move)
{
    const philox4x32_key_t key = { { rules->seed[0], rules->seed[1] } };
    struct draws draws;
    UNROLLED
    for (uint32_t half = 0; half < 2; half++) {
        const philox4x32_ctr_t counter = { { (uint32_t)move, (uint32_t)(move >> 32), rules->chain, half } };
        const philox4x32_ctr_t random = philox4x32_R(10, counter, key);
        UNROLLED
        for (uint32_t k = 0; k < 4; k++)
            draws.bits[4 * half + k] = random.v[k];
    }
    return draws;
}

/* Between -1 and 1, and as likely as its opposite. */
ERG_FN double either_way(uint32_t bits)
{
    return ((double)bits + 0.5) * 0x1p-31 - 1;
}

ERG_FN double limit_of(const struct erg_sweep_rules *rules, const struct draws *draws)
{
    return -rules->kt *
           log(((double)draws->bits[DRAW_LIMIT] + (draws->bits[DRAW_LIMIT + 1] + 0.5) * 0x1p-32) * 0x1p-32);
}

/* Any number of steps, taken round a word's range. */
ERG_FN word to_word(double steps)
{
    const double wrapped_steps = steps - WORD_RANGE * rint(steps * (1 / WORD_RANGE));
    return ERG_DOUBLES ? (word)llrint(wrapped_steps / 2) * 2 : (word)llrint(wrapped_steps);
}

/* From nanometres, in place. steps_between() goes the other way. */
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
        const double z = axis == 2, y = (axis == 1) + z * cell[ERG_CELL_Z_TO_Y];
        const double x = (axis == 0) + z * cell[ERG_CELL_Z_TO_X] + y * cell[ERG_CELL_Y_TO_X];
        const double step[3] = { x * cell[ERG_CELL_STEP_X], y * cell[ERG_CELL_STEP_Y], z * cell[ERG_CELL_STEP_Z] };
        double once[3], twice[3];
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
ERG_APART void propose_molecule(const struct erg_job *job, struct proposal *proposal, uint64_t move)
{
    const struct erg_chain_plan *chain = chain_of(job);
    const struct erg_sweep_rules *rules = &state_of(job)->rules;
    const struct draws draws = draws_for(rules, move);
    const uint32_t *movers = (const uint32_t *)(job->area + chain->movers_at);
    const uint32_t picked =
        rules->movers ? movers[(uint64_t)draws.bits[DRAW_MOLECULE] * rules->movers >> 32] : UINT32_MAX;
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
    for (int k = 0; k < 3; k++)
        proposal->shift[k] = to_word(v[k]);
}

/* Its place beside the root is summed bond by bond, so a molecule may be longer than half of the box. */
ERG_APART void turn_atom(const struct erg_job *job, const struct proposal *proposal, uint32_t atom, word to[3])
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
        to[k] = positions[3 * (size_t)atom + k] + to_word(row[0] * beside[0] + row[1] * beside[1] + row[2] * beside[2]);
    }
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
    }
}
