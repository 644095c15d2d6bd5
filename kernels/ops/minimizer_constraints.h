/* Constraints, in a chunk of the trial point. With `forces` NULL, the atoms that move go the shortest way to where the
 * constraints are met. Else the forces lose their parts along the constraints. The whole worker calls these together.
 *
 * A knot is solved by Newton's method in one thread. A network is swept link by link (Gauss-Seidel), colour by colour,
 * which suits it: bonds at the usual angles are only weakly coupled. */

#define LINK_TOLERANCE 1e-10     /* of the square of a length, relatively */
#define LATE_LINK_TOLERANCE 1e-6 /* once half of the turns or sweeps are spent */
#define MOST_KNOT_TURNS 100
#define MOST_LINK_SWEEPS 2000
#define LEAST_DAMPING 1e-12 /* for constraints that repeat one another */
#define MOST_DAMPING 0.1
#define LINK_FORCE_SHARE 1e-8     /* of the squared tolerance, that may be left along a link */
#define LINK_FORCE_ROUNDING 1e-24 /* the same, of the square of its forces */

/* NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name to declare. */
#define EACH_KNOT_LINK(k) UNROLLED for (int k = 0; k < ERG_KNOT_LINKS; k++)
#define EACH_KNOT_PLACE(a) UNROLLED for (int a = 0; a < ERG_KNOT_PLACES; a++)
/* NOLINTEND(bugprone-macro-parentheses) */

struct knot_system {
    struct erg_triple bonds[ERG_KNOT_LINKS];
    double coupling[ERG_KNOT_LINKS][ERG_KNOT_LINKS]; /* the signs of the moving atoms that two share */
    double excess[ERG_KNOT_LINKS];
};

/* Turns the excesses into the multiples of the bonds that remove them. A link that cannot move gets none. */
ERG_FN void solve_knot(struct knot_system *system, double damping)
{
    double matrix[ERG_KNOT_LINKS][ERG_KNOT_LINKS], *right = system->excess;
    EACH_KNOT_LINK (k)
        EACH_KNOT_LINK (l)
            matrix[k][l] =
                system->coupling[k][l] * triple_dot(system->bonds[k], system->bonds[l]) * (k == l ? 1 + damping : 1);
    EACH_KNOT_LINK (k) {
        const double inverse = matrix[k][k] > 0 ? 1 / matrix[k][k] : 0;
        EACH_KNOT_LINK (l)
            if (l > k)
                matrix[k][l] *= inverse;
        right[k] *= inverse;
        EACH_KNOT_LINK (row)
            if (row != k) {
                EACH_KNOT_LINK (l)
                    if (l > k)
                        matrix[row][l] -= matrix[row][k] * matrix[k][l];
                right[row] -= matrix[row][k] * right[k];
            }
    }
}

ERG_FN void start_knot(struct knot_system *system, const struct erg_knot *knot, const struct site_frame *frame,
                       const struct erg_triple *forces)
{
    struct erg_triple pulls[ERG_KNOT_LINKS];
    int shared[ERG_KNOT_LINKS][ERG_KNOT_LINKS] = { { 0 } };
    EACH_KNOT_LINK (k)
        system->bonds[k] = pulls[k] = triple_of(0, 0, 0);
    EACH_KNOT_PLACE (a) {
        const uint32_t place = knot->places[a];
        const int moves = frame->moves[place];
        const struct erg_triple at =
            a ? site_separation(frame, (int32_t)knot->places[0], (int32_t)place) : triple_of(0, 0, 0);
        const struct erg_triple force = forces ? forces[place] : triple_of(0, 0, 0);
        EACH_KNOT_LINK (k) {
            system->bonds[k] = triple_plus(system->bonds[k], knot->signs[k][a], at);
            pulls[k] = triple_plus(pulls[k], moves * knot->signs[k][a], force);
            EACH_KNOT_LINK (l)
                shared[k][l] += moves * knot->signs[k][a] * knot->signs[l][a];
        }
    }
    EACH_KNOT_LINK (k) {
        system->excess[k] = triple_dot(system->bonds[k], pulls[k]);
        EACH_KNOT_LINK (l)
            system->coupling[k][l] = shared[k][l];
    }
}

/* Sets the excesses from the lengths. Returns how many links are off by more than that share. */
ERG_FN int measure_knot(struct knot_system *system, const struct erg_knot *knot, double tolerance)
{
    int off = 0;
    EACH_KNOT_LINK (k) {
        system->excess[k] = (triple_dot(system->bonds[k], system->bonds[k]) - knot->squares[k]) / 2;
        off += system->coupling[k][k] > 0 && !(2 * fabs(system->excess[k]) <= tolerance * knot->squares[k]);
    }
    return off;
}

/* False if it could not be met. Far from that, damping keeps a knot that is nearly straight from flying apart. */
ERG_FN bool hold_knot(const struct erg_knot *knot, const struct site_frame *frame, struct erg_triple *forces)
{
    struct knot_system system;
    struct erg_triple pushes[ERG_KNOT_LINKS];
    start_knot(&system, knot, frame, forces);
    EACH_KNOT_LINK (k)
        pushes[k] = triple_of(0, 0, 0);
    int turn = 0;
    for (; turn < (forces ? 1 : MOST_KNOT_TURNS); turn++) {
        if (!forces && !measure_knot(&system, knot, turn < MOST_KNOT_TURNS / 2 ? LINK_TOLERANCE : LATE_LINK_TOLERANCE))
            break;
        solve_knot(&system, !forces && measure_knot(&system, knot, 2 * MOST_DAMPING) ? MOST_DAMPING : LEAST_DAMPING);
        struct erg_triple push[ERG_KNOT_LINKS];
        EACH_KNOT_LINK (k)
            push[k] = triple_times(system.excess[k], system.bonds[k]);
        EACH_KNOT_LINK (k) {
            pushes[k] = triple_plus(pushes[k], 1, push[k]);
            EACH_KNOT_LINK (l)
                system.bonds[k] = triple_plus(system.bonds[k], -system.coupling[k][l], push[l]);
        }
    }
    struct erg_triple *values = forces ? forces : frame->positions, held[ERG_KNOT_PLACES];
    bool changes[ERG_KNOT_PLACES];
    EACH_KNOT_PLACE (a) {
        changes[a] = frame->moves[knot->places[a]] && (uint32_t)a < knot->place_count;
        held[a] = values[knot->places[a]];
        EACH_KNOT_LINK (k)
            held[a] = triple_plus(held[a], -knot->signs[k][a], pushes[k]);
    }
    EACH_KNOT_PLACE (a)
        if (changes[a])
            values[knot->places[a]] = held[a];
    return turn < MOST_KNOT_TURNS;
}

/* True if it needed no change. Two atoms at one place have no direction to part in, and stay unmet. */
ERG_FN bool hold_link(struct erg_link link, const struct site_frame *frame, struct erg_triple *forces, double tolerance)
{
    const uint32_t a = link.places[0], b = link.places[1];
    const double moves_a = frame->moves[a], moves_b = frame->moves[b];
    struct erg_triple *values = forces ? forces : frame->positions;
    const struct erg_triple at_a = values[a], at_b = values[b], bond = site_separation(frame, (int32_t)b, (int32_t)a);
    const double square = triple_dot(bond, bond);
    if (moves_a + moves_b == 0 || !(square > 0))
        return moves_a + moves_b == 0 || forces;
    double excess;
    if (forces) {
        const struct erg_triple pull = triple_plus(triple_times(moves_a, at_a), -moves_b, at_b);
        excess = triple_dot(bond, pull) / square;
        const double rounding = LINK_FORCE_ROUNDING * (triple_dot(at_a, at_a) + triple_dot(at_b, at_b));
        if (!(excess * excess * square > tolerance + rounding))
            return true;
    } else {
        if (fabs(square - link.square) <= tolerance * link.square)
            return true;
        excess = 1 - sqrt(link.square / square);
    }
    excess /= moves_a + moves_b;
    values[a] = triple_plus(at_a, -moves_a * excess, bond);
    values[b] = triple_plus(at_b, moves_b * excess, bond);
    return false;
}

ERG_APART bool hold_networks(const struct erg_job *job, struct erg_range colours, struct erg_triple *forces)
{
    const struct site_frame frame = trial_frame(job);
    const struct erg_link *links = DESCENT_TABLE(job, struct erg_link, links);
    const struct erg_range *ranges = DESCENT_TABLE(job, struct erg_range, colours) + colours.first;
    const double left_along = LINK_FORCE_SHARE * frame.rules->enough / frame.rules->movers;
    for (int sweep = 1; sweep <= MOST_LINK_SWEEPS; sweep++) {
        const double tolerance = sweep < MOST_LINK_SWEEPS / 2 ? LINK_TOLERANCE : LATE_LINK_TOLERANCE;
        bool changed = false;
        for (uint32_t colour = 0; colour < colours.count; colour++) {
            const struct erg_range range = ranges[colour];
            EACH_OF_WORKER (k, range.count)
                changed |= !hold_link(links[range.first + k], &frame, forces, forces ? left_along : tolerance);
            changed = any_of_worker(changed);
        }
        if (!changed)
            return true;
        if (sweep % ERG_BLOCK == 0)
            show_life(job);
    }
    return false;
}

/* It begins and ends with the worker in step. */
ERG_APART void hold_constraints(const struct erg_job *job, const struct erg_chunk *chunk, struct erg_triple *forces)
{
    const struct site_frame frame = trial_frame(job);
    const struct erg_range knots = chunk->knots, colours = chunk->link_colours;
    bool met = true;
    EACH_OF_WORKER (k, knots.count) {
        const struct erg_knot knot = DESCENT_TABLE(job, struct erg_knot, knots)[knots.first + k];
        met &= hold_knot(&knot, &frame, forces);
    }
    if (colours.count)
        met &= hold_networks(job, colours, forces);
    note_sighting(job, ERG_UNMET, !met && !forces);
    worker_sync();
}
