/* The minimiser's decisions, which need only a round's products: whether to keep the trial point, and where to try
 * next. They work on a copy of the state in the worker's own memory. */

#define FIRST_GAMMA 1e-5  /* nm^2 mol/kJ: a stable step, in scaled coordinates */
#define STRAINED_CAP 0.02 /* nm along each axis */
#define USUAL_CAP 0.05
#define JIGGLE 0.02
#define JIGGLE_INTERVAL 4
#define MOST_ESCAPES 100
#define MOST_STRAINED_STEPS 100
#define MOST_FAILURES_WITH_PAIRS 5
#define MOST_FAILURES 30
#define LONGEST_LENGTH 1e9
#define SUFFICIENT_FALL 1e-4                    /* of what the slope promises */
#define ENERGY_NOISE 2e-6                       /* relatively: from rounding, and from pairs that cross a cutoff */
#define LEAST_FALL (ERG_DOUBLES ? 1e-12 : 1e-7) /* relatively, to count as progress */
#define LEAST_PATIENCE 200                      /* steps without any */

struct descent_copy {
    struct erg_descent state;
    double products[ERG_PRODUCTS];
    double along_steps[ERG_PAIR_SLOTS], along_changes[ERG_PAIR_SLOTS];
    bool moved, learnt;
};

ERG_FN uint32_t slot_of_age(const struct erg_descent *state, uint32_t age)
{
    return state->spare > age ? state->spare - 1 - age : state->spare + ERG_PAIRS_KEPT - age;
}

ERG_FN void keep_trial_point(struct descent_copy *copy, double energy, enum erg_status status)
{
    struct erg_descent *state = &copy->state;
    copy->moved = true;
    state->best ^= 1;
    state->status = status;
    state->energy = energy;
    state->squares = copy->products[ERG_SQUARES];
    state->strained =
        status != ERG_OK || (state->sightings[ERG_STRAINED] && state->steps - state->sound_since < MOST_STRAINED_STEPS);
    state->failures = 0;
}

/* The start is kept whatever it is, and so is each point until one is sound. Forces are lost where atoms all but
 * coincide, and a straight knot has no side to bend to, so now and then every atom is shaken. */
ERG_FN void judge_escape(struct descent_copy *copy, double energy, enum erg_status status)
{
    struct erg_descent *state = &copy->state;
    state->sound_since = state->progress_at = state->steps;
    keep_trial_point(copy, energy, status);
    state->progress_energy = energy;
    state->progress_squares = state->squares;
    state->length = 1;
    state->gamma = FIRST_GAMMA;
    state->cap = STRAINED_CAP;
    state->jiggle = status != ERG_OK && ++state->escapes % JIGGLE_INTERVAL == 2 ? JIGGLE : 0;
    state->ended = state->escapes == MOST_ESCAPES;
}

/* Near a minimum the energy's fall is lost in its noise, but the mean of the two slopes still gives it. */
ERG_FN bool falls_enough(const struct descent_copy *copy, double rise, double slope, double rise_by_slopes)
{
    const struct erg_descent *state = &copy->state;
    const bool smooth = !state->sightings[ERG_WENT_FAR] && !state->sightings[ERG_STRAINED];
    const bool trusted = smooth || rise <= ENERGY_NOISE * fabs(state->energy);
    return slope < 0 && (rise <= SUFFICIENT_FALL * slope || (trusted && rise_by_slopes <= SUFFICIENT_FALL * slope));
}

/* The curvature of a strained point says nothing of what comes after it, so from there each atom just follows its own
 * capped force. A step along which the energy does not curve upwards was too short. */
ERG_FN void press_on(struct descent_copy *copy, double energy)
{
    struct erg_descent *state = &copy->state;
    const double sy = copy->products[ERG_S_Y], yy = copy->products[ERG_Y_Y], ss = copy->products[ERG_S_S];
    const bool was_strained = state->strained;
    keep_trial_point(copy, energy, ERG_OK);
    copy->learnt = !was_strained && sy > 0 && sy * sy > 1e-12 * ss * yy && yy > 0;
    if (copy->learnt) {
        state->gamma = sy / yy;
        state->inverse_sy[state->spare] = 1 / sy;
        state->spare = (state->spare + 1) % ERG_PAIR_SLOTS;
        state->pairs = ERG_MIN(state->pairs + 1, ERG_PAIRS_KEPT);
    }
    state->length = copy->learnt   ? 1
                    : was_strained ? fmin(2 * state->length, 1.0)
                                   : fmin(4 * state->length, LONGEST_LENGTH);
    if (state->strained) {
        state->pairs = 0;
        state->gamma = FIRST_GAMMA;
    }
    /* Where all the atoms have far to go, the cap follows them. */
    const double square = ss * state->least_softness * state->least_softness / state->rules.movers;
    state->cap = state->strained ? STRAINED_CAP : square > USUAL_CAP * USUAL_CAP / 4 ? 2 * sqrt(square) : USUAL_CAP;
}

/* Tries the least of a parabola along the same step. If that keeps failing, the pairs mislead. */
ERG_FN void retreat(struct erg_descent *state, double rise, double slope)
{
    state->failures++;
    if (state->pairs && (!(slope < 0) || state->failures == MOST_FAILURES_WITH_PAIRS)) {
        state->pairs = 0;
        state->length = 1;
        return;
    }
    const double share = slope / (2 * (slope - rise));
    state->length *= share > 0.5 ? 0.5 : share > 0.1 ? share : 0.1;
    state->ended = state->failures >= MOST_FAILURES;
}

/* Noise can keep a search going round, but cannot keep setting records. */
ERG_FN void watch_progress(struct erg_descent *state)
{
    const bool lower = state->energy < state->progress_energy - LEAST_FALL * (fabs(state->energy) + 1);
    const bool flatter = state->squares < 0.9 * state->progress_squares;
    state->progress_energy = lower ? state->energy : state->progress_energy;
    state->progress_squares = flatter ? state->squares : state->progress_squares;
    state->progress_at = lower || flatter ? state->steps : state->progress_at;
    state->ended |= state->steps - state->progress_at > LEAST_PATIENCE + state->progress_at / 4;
}

/* For one thread. */
ERG_FN void judge_trial_point(struct descent_copy *copy, double energy)
{
    struct erg_descent *state = &copy->state;
    const enum erg_status status = state->sightings[ERG_UNMET]       ? ERG_INVALID
                                   : fabs(energy) < (double)INFINITY ? ERG_OK
                                                                     : ERG_CLASH;
    copy->moved = copy->learnt = false;
    state->steps++;
    if (state->sightings[ERG_OUTGREW]) {
        state->rules.span *= 2;
        state->ended = !(state->rules.span > 0 && state->rules.span < 16 * ERG_MAX_COORDINATE);
    } else if (state->status != ERG_OK) {
        judge_escape(copy, energy, status);
    } else {
        const double slope = copy->products[ERG_S_BEFORE], rise_by_slopes = slope + copy->products[ERG_S_Y] / 2;
        const double rise = status == ERG_OK ? energy - state->energy : (double)INFINITY;
        if (status == ERG_OK && falls_enough(copy, rise, slope, rise_by_slopes))
            press_on(copy, energy);
        else
            retreat(state, fmax(rise, rise_by_slopes), slope);
        watch_progress(state);
    }
    state->ended |= state->status == ERG_OK && state->squares <= state->rules.enough;
    state->ended |= state->steps >= state->rules.most_steps || state->steps == UINT32_MAX;
    for (int sighting = 0; sighting < ERG_SIGHTINGS; sighting++)
        state->sightings[sighting] = 0;
}

/* A change is the difference of two gradients, so its products are the differences of theirs. */
ERG_FN void learn_from_step(struct descent_copy *copy)
{
    struct erg_descent *state = &copy->state;
    const uint32_t newest = slot_of_age(state, 0);
    EACH_THREAD (slot, ERG_PAIR_SLOTS) {
        const uint32_t s = ERG_STEP_VECTORS + slot, y = ERG_CHANGE_VECTORS + slot;
        if (copy->learnt) {
            state->sy[slot][newest] = state->sy[newest][slot] = copy->products[s] - state->along[s];
            state->yy[slot][newest] = state->yy[newest][slot] =
                slot == newest ? copy->products[ERG_Y_Y] : copy->products[y] - state->along[y];
        }
        if (copy->moved) {
            state->along[s] = copy->products[s];
            state->along[y] = copy->products[y];
        }
        copy->along_steps[slot] = state->along[s];
        copy->along_changes[slot] = state->along[y];
        state->weights[s] = state->weights[y] = 0;
    }
    unit_sync();
}

/* The two loops of L-BFGS, on the products of their running vector in place of the vector itself. In each turn the
 * threads read one slot's product and write only the others'. */
ERG_FN void aim_next_step(struct descent_copy *copy)
{
    struct erg_descent *state = &copy->state;
    const uint32_t pairs = state->pairs;
    const double gamma = state->gamma, stretch = fmax(state->length, 1.0);
    for (uint32_t age = 0; age < pairs; age++) {
        const uint32_t pair = slot_of_age(state, age);
        const double alpha = copy->along_steps[pair] * state->inverse_sy[pair];
        EACH_THREAD (slot, ERG_PAIR_SLOTS) {
            if (slot == pair)
                state->weights[ERG_CHANGE_VECTORS + slot] = alpha;
            else
                copy->along_steps[slot] -= alpha * state->sy[pair][slot];
            copy->along_changes[slot] -= alpha * state->yy[pair][slot];
        }
        unit_sync();
    }
    EACH_THREAD (slot, ERG_PAIR_SLOTS)
        copy->along_changes[slot] *= gamma;
    unit_sync();
    for (uint32_t age = pairs; age--;) {
        const uint32_t pair = slot_of_age(state, age);
        const double weight =
            state->weights[ERG_CHANGE_VECTORS + pair] - copy->along_changes[pair] * state->inverse_sy[pair];
        EACH_THREAD (slot, ERG_PAIR_SLOTS) {
            if (slot == pair)
                state->weights[ERG_STEP_VECTORS + slot] = -stretch * weight;
            else
                copy->along_changes[slot] += weight * state->sy[pair][slot];
        }
        unit_sync();
    }
    EACH_THREAD (slot, ERG_PAIR_SLOTS)
        state->weights[ERG_CHANGE_VECTORS + slot] *= stretch * gamma;
    EACH_THREAD (once, 1) {
        state->gradient_weight = -stretch * gamma;
        state->shrink = fmin(state->length, 1.0);
    }
}
