/* Beyond the cutoff the variable is u = cutoff / r, in which a sum of inverse powers is a polynomial. A piece of the
 * range is fitted at Chebyshev points (Clenshaw and Curtis's rule), and halved while its highest coefficients matter.
 * The points include a piece's ends, because a rule without them cannot see a step that lies near one. */
#include "protocol/long_range_integral.h"

#include <float.h>
#include <math.h>
#include <pthread.h>
#include <string.h>

#define DEGREE 16
#define WATCHED 3             /* of the highest coefficients, since a kink can make any one of them vanish */
#define INSET 0x1p-40         /* of the end points, so that a step at the cutoff itself does not count */
#define TOLERANCE 1e-9        /* for each piece, of the whole integral without its signs */
#define LAST_TOLERANCE 1e-7   /* for a piece that cannot be halved */
#define NEGLIGIBLE 1e-18      /* kJ/mol nm^3: an energy that is nothing but rounding never settles */
#define NARROWEST 0x1p-100    /* near infinity. It admits r^-3.25 */
#define MOST_PIECES (1 << 17) /* for one pair */
#define MOST_PASSES 3
#define STEPS_A_POINT 4 /* besides the code's own */

static struct {
    double points[DEGREE + 1], weights[DEGREE + 1]; /* from 0 to 1 */
    double highest[WATCHED][DEGREE + 1];            /* what each value adds to those coefficients */
} rule;

struct integral {
    const struct erg_integrand *integrand;
    double slots[ERG_SLOT_COUNT];
    double first_size, size; /* estimates of the integral without its signs */
    size_t pieces;
};

struct piece {
    bool switched; /* The variable then runs from 0 at the switch to 1 at the cutoff. */
    double low, width;
    double value, size, error;
};

static double coefficient(int order, int point)
{
    double ends = (point % DEGREE ? 1 : 0.5) * (order % DEGREE ? 1 : 0.5);
    return 2 * ends * cos(M_PI * order * point / DEGREE) / DEGREE;
}

static void make_rule(void)
{
    for (int point = 0; point <= DEGREE; point++) {
        rule.points[point] = 0.5 - 0.5 * (1 - INSET) * cos(M_PI * point / DEGREE);
        for (int order = 0; order <= DEGREE; order += 2)
            rule.weights[point] += coefficient(order, point) / (1 - order * order);
        for (int k = 0; k < WATCHED; k++)
            rule.highest[k][point] = coefficient(DEGREE - k, point);
    }
}

static double value_at(struct integral *integral, bool switched, double x)
{
    const struct erg_integrand *integrand = integral->integrand;
    const struct erg_custom *custom = &integrand->force->given;
    double span = custom->cutoff - custom->switch_distance;
    double r = switched ? custom->switch_distance + x * span : custom->cutoff / x, inverse = 1 / r;
    double stretch = switched ? span * x * x * x * (10 + x * (-15 + 6 * x)) : r / x;
    integral->slots[0] = r;
    integral->slots[1] = inverse;
    return stretch * r * r *
           erg__compiled_run(integrand->force->compiled, integrand->code, integrand->uniforms, integral->slots);
}

static double dot(const double *weights, const double *values)
{
    double sum = 0;
    for (int point = 0; point <= DEGREE; point++)
        sum += weights[point] * values[point];
    return sum;
}

static struct piece fit(struct integral *integral, bool switched, double low, double width)
{
    bool endless = !switched && low == 0;
    double values[DEGREE + 1] = { 0 };
    for (int point = endless; point <= DEGREE; point++)
        values[point] = value_at(integral, switched, low + width * rule.points[point]);
    if (endless) /* The value at infinity is the one that the others foretell. */
        values[0] = -dot(rule.highest[0], values) / rule.highest[0][0];
    struct piece piece = { switched, low, width, .value = width * dot(rule.weights, values) };
    for (int point = 0; point <= DEGREE; point++)
        piece.size += width * rule.weights[point] * fabs(values[point]);
    for (int k = 0; k < WATCHED; k++)
        piece.error += width * fabs(dot(rule.highest[k], values));
    integral->pieces++;
    integral->size = fmax(integral->size, piece.size);
    return piece;
}

/* Gives a value of NaN if the piece does not settle. */
/* NOLINTNEXTLINE(misc-no-recursion): NARROWEST bounds the depth */
static struct piece refine(struct integral *integral, struct piece piece)
{
    if (!isfinite(piece.value) || piece.error <= fmax(TOLERANCE * integral->size, NEGLIGIBLE))
        return piece;
    if (piece.width <= fmax(NARROWEST, 4 * DBL_EPSILON * piece.low) || integral->pieces > MOST_PIECES) {
        bool close_enough = piece.error <= LAST_TOLERANCE * integral->first_size && integral->pieces <= MOST_PIECES;
        piece.value = close_enough ? piece.value : NAN;
        return piece;
    }
    double half = piece.width / 2;
    struct piece lower = refine(integral, fit(integral, piece.switched, piece.low, half));
    if (!isfinite(lower.value))
        return lower;
    struct piece upper = refine(integral, fit(integral, piece.switched, piece.low + half, half));
    piece.value = lower.value + upper.value;
    piece.size = lower.size + upper.size;
    return piece;
}

static double integrate(struct integral *integral)
{
    integral->pieces = 0;
    struct piece whole[2] = { fit(integral, false, 0, 1) };
    if (integral->integrand->force->given.switched)
        whole[1] = fit(integral, true, 0, 1);
    integral->size = integral->first_size = whole[0].size + whole[1].size;
    /* A narrow peak makes the first estimate too large, and with it the tolerance. */
    for (int pass = 1;; pass++) {
        struct piece beyond = refine(integral, whole[0]), within = refine(integral, whole[1]);
        double value = beyond.value + within.value, size = beyond.size + within.size;
        if (pass == MOST_PASSES || !isfinite(value) || 8 * size >= integral->size)
            return value;
        integral->size = size;
    }
}

int erg__integrate_pairs(double *sum, double *by_pair, const struct erg_integrand *integrand,
                         const struct erg_classes *classes, struct erg_allowance *left)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_rule);
    const struct erg_compiled *compiled = integrand->force->compiled;
    size_t width = compiled->columns, least_pieces = 1 + integrand->force->given.switched;
    int64_t steps_a_piece = (DEGREE + 1) * (int64_t)(integrand->code.end - integrand->code.first + STEPS_A_POINT);
    /* Paid for in advance, so that too much is refused at once. */
    int error = erg__spend_steps(left, (int64_t)(classes->live * least_pieces) * steps_a_piece);
    struct integral integral = { .integrand = integrand };
    double *columns = integral.slots + compiled->input_count;
    *sum = 0;
    for (size_t b = 0; b < classes->count; b++)
        for (size_t a = 0; a <= b && !error && isfinite(*sum); a++) {
            size_t pair = erg__class_pair(a, b);
            if (classes->pairs[pair] == 0)
                continue;
            memcpy(columns, classes->columns + a * width, width * sizeof *columns);
            memcpy(columns + width, classes->columns + b * width, width * sizeof *columns);
            double value = integrate(&integral);
            *sum += classes->pairs[pair] * value;
            if (by_pair)
                by_pair[pair] = value;
            error = erg__spend_steps(left, (int64_t)(integral.pieces - least_pieces) * steps_a_piece);
        }
    return error;
}
