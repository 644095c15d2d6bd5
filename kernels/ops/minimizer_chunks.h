/* The minimiser's two stages over chunks: one makes the trial point and its frame, and one takes the frame's forces to
 * a gradient and its products. The whole worker calls these together. */

#define STRAINED_FORCE 3e4    /* kJ/mol/nm: several times what heat gives */
#define LARGEST_GRADIENT 1e15 /* The squares of all of them fit a float. */
#define FAR_STEP 0.005        /* nm */

ERG_FN double within(double value, double limit)
{
    return value < limit ? value > -limit ? value : -limit : limit;
}

ERG_INNER void load_chunk(const struct erg_job *job, struct erg_range places)
{
    const struct erg_place *listed = DESCENT_TABLE(job, struct erg_place, places);
    const struct erg_triple *given = (const struct erg_triple *)(descent_work(job) + ERG_MINIMUM_POSITIONS_AT);
    const char *moves = descent_work(job) + ERG_MINIMUM_MOVES_AT(job->binding.plan.atoms);
    EACH_OF_WORKER (k, places.count) {
        const uint32_t place = places.first + (uint32_t)k, atom = listed[place].atom;
        ((struct erg_triple *)descent_point(job, 0))[place] = atom == ERG_NO_ATOM ? triple_of(0, 0, 0) : given[atom];
        const bool moving = atom != ERG_NO_ATOM && moves[atom];
        moves_of(job)[place] = moving;
        for (size_t axis = 0; axis < 3; axis++)
            descent_vector(job, ERG_SOFTNESS_VECTOR)[(size_t)3 * place + axis] = moving ? listed[place].softness : 0;
    }
    for (uint32_t which = 0; which < ERG_SOFTNESS_VECTOR; which++) {
        scalar *vector = descent_vector(job, which) + (size_t)3 * places.first;
        EACH_OF_WORKER (k, 3 * places.count)
            vector[k] = 0;
    }
    worker_sync();
}

/* From -1 to 1, and unrelated for neighbouring numbers. */
ERG_FN double scrambled(uint32_t number)
{
    for (int turn = 0; turn < 3; turn++)
        number = (number ^ number >> 15) * 0x9e3779b1U;
    return (int32_t)number * 0x1p-31;
}

/* Every vector is zero for an atom that does not move. */
ERG_FN void take_step(const struct erg_job *job, struct erg_range places)
{
    const struct erg_descent *descent = descent_of(job);
    const uint32_t best = descent->best;
    const size_t stride = descent_components(job);
    const scalar *vectors = descent_vector(job, 0);
    const double *from = descent_point(job, best), cap = descent->cap, shrink = descent->shrink,
                 jiggle = descent->jiggle;
    double *to = descent_point(job, best ^ 1);
    EACH_OF_WORKER (k, 3 * places.count / LANES) {
        const uint32_t first = 3 * places.first + (uint32_t)k * LANES;
        real step = K(descent->gradient_weight) * load_real(vectors + (ERG_GRADIENT_VECTORS + best) * stride + first);
        UNROLLED
        for (int which = 0; which < ERG_GRADIENT_VECTORS; which++)
            step = fused(K(descent->weights[which]), load_real(vectors + which * stride + first), step);
        step *= load_real(vectors + ERG_SOFTNESS_VECTOR * stride + first);
        step = K(shrink) * larger(smaller(step, K(cap)), K(-cap));
        for (uint32_t lane = 0; lane < LANES; lane++)
            to[first + lane] = from[first + lane] + (double)LANE(step, lane);
        for (uint32_t at = first; jiggle != 0 && at < first + LANES; at++)
            if (moves_of(job)[at / 3])
                to[at] += jiggle * scrambled(at + descent->steps * (uint32_t)stride);
    }
    worker_sync();
}

/* Places the chunk's virtual sites or, unless `forces` is NULL, passes their forces on. */
ERG_APART void serve_virtual_sites(const struct erg_job *job, struct erg_range colours, struct erg_triple *forces)
{
    const struct site_frame frame = trial_frame(job);
    for (uint32_t colour = 0; colour < colours.count; colour++) {
        const struct erg_range range = DESCENT_TABLE(job, struct erg_range, colours)[colours.first + colour];
        EACH_OF_WORKER (k, range.count) {
            const struct erg_site *site = DESCENT_TABLE(job, struct erg_site, sites) + range.first + k;
            if (forces)
                pass_force_of_site(site, &frame, forces);
            else
                frame.positions[site->atom] = place_of_site(site, &frame);
        }
        worker_sync();
    }
}

ERG_FN word word_of_fraction(double fraction)
{
    if (ERG_DOUBLES) /* A remainder of exactly one half would not fit at 2^64. */
        return (word)((uint64_t)llrint((fraction - rint(fraction)) * 0x1p63) << 1);
    return (word)llrint(fraction * 0x1p32);
}

ERG_FN void write_fractions(word *to, struct erg_triple fractions)
{
    to[0] = word_of_fraction(fractions.x);
    to[1] = word_of_fraction(fractions.y);
    to[2] = word_of_fraction(fractions.z);
}

/* Sites that never wrap must keep within a quarter of the span, so that their separations fit. */
ERG_FN void write_trial_frame(const struct erg_job *job, struct erg_range places)
{
    const struct site_frame frame = trial_frame(job);
    const struct erg_minimum_rules *rules = frame.rules;
    const double inverse_span = 1 / rules->span;
    word *words = (word *)positions_of(job);
    bool outgrew = false;
    EACH_OF_WORKER (k, places.count) {
        const struct erg_place place = DESCENT_TABLE(job, struct erg_place, places)[places.first + k];
        const struct erg_triple at = frame.positions[places.first + k], open = triple_times(inverse_span, at);
        if (place.atom == ERG_NO_ATOM)
            continue;
        if (frame.periodic) {
            struct erg_triple rest =
                triple_plus(at, 1, triple_of(rules->origin[0], rules->origin[1], rules->origin[2]));
            write_fractions(words + (size_t)3 * place.atom, take_off_box(rules, &rest, false));
        }
        if (!frame.periodic || place.copy) {
            write_fractions(words + (size_t)3 * (frame.periodic ? place.copy : place.atom), open);
            outgrew |= !(4 * fabs(open.x) < 1 && 4 * fabs(open.y) < 1 && 4 * fabs(open.z) < 1);
        }
    }
    note_sighting(job, ERG_OUTGREW, outgrew);
}

ERG_FN void write_trial_cell(const struct erg_job *job)
{
    const struct erg_minimum_rules *rules = &descent_of(job)->rules;
    EACH_OF_WORKER (k, ERG_CELL_WORDS) {
        const bool spans = descent_plan(job)->periodic ? k == ERG_CELL_STEP_WHOLE : k <= ERG_CELL_STEP_Z;
        const scalar given = ERG_DOUBLES ? (scalar)rules->cell.wide[k] : (scalar)rules->cell.narrow[k];
        ((scalar *)cell_words_of(job))[k] = spans ? (scalar)(rules->span / WORD_RANGE) : given;
    }
}

ERG_FN bool has_constraints(const struct erg_chunk *chunk)
{
    return chunk->knots.count || chunk->link_colours.count;
}

/* It may be done twice over, if a job starts again. */
ERG_APART void make_trial_point(const struct erg_job *job, struct erg_step step)
{
    clear_sums(job, step);
    if (step.item == 0)
        write_trial_cell(job);
    for (uint32_t index = step.item; index < descent_plan(job)->chunk_count; index += step.items) {
        const struct erg_chunk *chunk = DESCENT_TABLE(job, struct erg_chunk, chunks) + index;
        if (!descent_of(job)->steps)
            load_chunk(job, chunk->places);
        take_step(job, chunk->places);
        if (has_constraints(chunk))
            hold_constraints(job, chunk, NULL);
        if (chunk->site_colours.count)
            serve_virtual_sites(job, chunk->site_colours, NULL);
        write_trial_frame(job, chunk->places);
    }
}

ERG_FN void read_trial_forces(const struct erg_job *job, struct erg_range places, double *forces)
{
    EACH_OF_WORKER (k, 3 * places.count) {
        const struct erg_place place = DESCENT_TABLE(job, struct erg_place, places)[places.first + k / 3];
        double force = place.atom == ERG_NO_ATOM ? 0 : read_force(job, (int)(k % 3), place.atom);
        if (place.copy)
            force += read_force(job, (int)(k % 3), place.copy);
        forces[(size_t)3 * places.first + k] = force;
    }
    worker_sync();
}

/* Writes the new gradient, and the spare slot's step and change. */
ERG_FN void note_trial_pair(const struct erg_job *job, struct erg_range places, const double *forces)
{
    const uint32_t best = descent_of(job)->best, spare = descent_of(job)->spare;
    const double *from = descent_point(job, best), *to = descent_point(job, best ^ 1);
    const scalar *before = descent_vector(job, ERG_GRADIENT_VECTORS + best);
    scalar *after = descent_vector(job, ERG_GRADIENT_VECTORS + (best ^ 1));
    scalar *steps = descent_vector(job, ERG_STEP_VECTORS + spare);
    scalar *changes = descent_vector(job, ERG_CHANGE_VECTORS + spare);
    scalar *plain = descent_vector(job, ERG_PLAIN_GRADIENT);
    const scalar *softnesses = descent_vector(job, ERG_SOFTNESS_VECTOR);
    bool strained = false, far = false;
    EACH_OF_WORKER (k, 3 * places.count) {
        const uint32_t at = 3 * places.first + (uint32_t)k;
        const scalar softness = softnesses[at], old = before[at], moving = softness > 0;
        const scalar gradient = moving * (scalar)within(-forces[at], LARGEST_GRADIENT);
        const scalar moved = moving * (scalar)within(to[at] - from[at], ERG_MAX_COORDINATE);
        plain[at] = gradient;
        after[at] = softness * gradient;
        changes[at] = softness * gradient - old;
        steps[at] = softness > 0 ? moved / softness : 0;
        strained |= gradient * gradient > (scalar)(STRAINED_FORCE * STRAINED_FORCE);
        far |= moved * moved > (scalar)(FAR_STEP * FAR_STEP);
    }
    note_sighting(job, ERG_STRAINED, strained);
    note_sighting(job, ERG_WENT_FAR, far);
    worker_sync();
}

ERG_FN void multiply_chunk(const struct erg_job *job, struct erg_range places, uint32_t chunk)
{
    const uint32_t best = descent_of(job)->best, spare = descent_of(job)->spare;
    const uint32_t s = ERG_STEP_VECTORS + spare, y = ERG_CHANGE_VECTORS + spare;
    const uint32_t before = ERG_GRADIENT_VECTORS + best, after = ERG_GRADIENT_VECTORS + (best ^ 1);
    for (uint32_t product = unit_rank(); product < ERG_PRODUCTS; product += UNITS_AT_ONCE) {
        const uint32_t plain = ERG_PLAIN_GRADIENT;
        const uint32_t left = product < ERG_SQUARES    ? product
                              : product == ERG_SQUARES ? plain
                              : product == ERG_Y_Y     ? y
                                                       : s;
        const uint32_t right = product < ERG_SQUARES     ? after
                               : product == ERG_S_BEFORE ? before
                               : product == ERG_S_Y      ? y
                                                         : left;
        const scalar *a = descent_vector(job, left) + (size_t)3 * places.first;
        const scalar *b = descent_vector(job, right) + (size_t)3 * places.first;
        real sums[3] = { K(0), K(0), K(0) }; /* Three loads at once, and three chains of additions. */
        for (size_t k = thread_rank() * LANES; k < places.count; k += (size_t)UNIT_THREADS * LANES) {
            UNROLLED
            for (size_t third = 0; third < 3; third++)
                sums[third] = fused(load_real(a + third * places.count + k), load_real(b + third * places.count + k),
                                    sums[third]);
        }
        const scalar total = total_of(sums[0] + sums[1] + sums[2]);
        if (thread_rank() == 0)
            parts_of_product(job, product)[chunk] = total;
    }
}

ERG_APART void measure_trial_point(const struct erg_job *job, struct erg_step step)
{
    double *forces = (double *)descent_work(job);
    for (uint32_t index = step.item; index < descent_plan(job)->chunk_count; index += step.items) {
        const struct erg_chunk *chunk = DESCENT_TABLE(job, struct erg_chunk, chunks) + index;
        read_trial_forces(job, chunk->places, forces);
        if (chunk->site_colours.count)
            serve_virtual_sites(job, chunk->site_colours, (struct erg_triple *)forces);
        if (has_constraints(chunk))
            hold_constraints(job, chunk, (struct erg_triple *)forces);
        note_trial_pair(job, chunk->places, forces);
        multiply_chunk(job, chunk->places, index);
    }
}
