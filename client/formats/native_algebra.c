/* Runs an expression on polynomials in place of numbers. */
#include "client/formats/native.h"

#include <math.h>

#define HIGHEST_POWER 64

struct span {
    double low, high;
};

double erg__coefficient(const struct erg_polynomial *polynomial, int power)
{
    for (int k = 0; k < polynomial->count; k++)
        if (polynomial->powers[k] == power)
            return polynomial->coefficients[k];
    return 0;
}

static bool add_term(struct erg_polynomial *sum, double coefficient, int power)
{
    int k = 0;
    while (k < sum->count && sum->powers[k] != power)
        k++;
    if (k == ERG_MOST_POWERS || power > HIGHEST_POWER || power < -HIGHEST_POWER)
        return false;
    if (k < sum->count)
        coefficient += sum->coefficients[k];
    else
        sum->count++;
    sum->powers[k] = power;
    sum->coefficients[k] = coefficient;
    if (coefficient == 0) {
        sum->powers[k] = sum->powers[--sum->count];
        sum->coefficients[k] = sum->coefficients[sum->count];
    }
    return isfinite(coefficient);
}

/* Adds factor x^power times `a`. */
static bool add_multiple(struct erg_polynomial *sum, const struct erg_polynomial *a, double factor, int power)
{
    for (int k = 0; k < a->count; k++)
        if (!add_term(sum, factor * a->coefficients[k], power + a->powers[k]))
            return false;
    return true;
}

static bool is_of_degree(const struct erg_polynomial *a, int degree)
{
    for (int k = 0; k < a->count; k++)
        if (a->powers[k] < 0 || a->powers[k] > degree)
            return false;
    return true;
}

/* The sign of a line on the span, which ends where that changes. 0 for what is no line. */
static int sign_on(struct span *span, const struct erg_polynomial *line)
{
    if (!is_of_degree(line, 1))
        return 0;
    double slope = erg__coefficient(line, 1), at_zero = erg__coefficient(line, 0);
    if (slope == 0)
        return at_zero < 0 ? -1 : 1;
    double root = -at_zero / slope;
    if (root > span->low)
        span->high = fmin(span->high, root);
    return (root > span->low) == (slope < 0) ? 1 : -1;
}

static bool add_floor(struct erg_polynomial *sum, struct span *span, const struct erg_polynomial *line)
{
    if (!is_of_degree(line, 1))
        return false;
    double slope = erg__coefficient(line, 1), at_zero = erg__coefficient(line, 0), way = slope > 0 ? 1 : -1;
    double next = way * (floor(way * (at_zero + slope * span->low)) + 1); /* the whole number that it meets first */
    if ((next - at_zero) / slope <= span->low)
        next += way;
    span->high = fmin(span->high, (next - at_zero) / slope);
    return span->high > span->low && add_term(sum, next - (slope > 0), 0);
}

static bool operate(struct erg_polynomial *result, struct span *span, int op, const struct erg_polynomial *a,
                    const struct erg_polynomial *b)
{
    struct erg_polynomial difference = *a;
    int sign = 0;
    switch (op) {
    case ERG_OP_ADD:
    case ERG_OP_SUBTRACT:
        *result = *a;
        return add_multiple(result, b, op == ERG_OP_ADD ? 1 : -1, 0);
    case ERG_OP_MULTIPLY:
    case ERG_OP_SQUARE:
        for (int k = 0; k < b->count; k++)
            if (!add_multiple(result, a, b->coefficients[k], b->powers[k]))
                return false;
        return true;
    case ERG_OP_DIVIDE:
        return b->count == 1 && add_multiple(result, a, 1 / b->coefficients[0], -b->powers[0]);
    case ERG_OP_KEEP_IF:
    case ERG_OP_KEEP_UNLESS:
        return is_of_degree(b, 0) && add_multiple(result, a, (b->count != 0) == (op == ERG_OP_KEEP_IF), 0);
    case ERG_OP_ABS:
    case ERG_OP_STEP:
        sign = sign_on(span, a);
        return sign && (op == ERG_OP_ABS ? add_multiple(result, a, sign, 0) : add_term(result, sign > 0, 0));
    case ERG_OP_MIN:
    case ERG_OP_MAX:
        sign = add_multiple(&difference, b, -1, 0) ? sign_on(span, &difference) : 0;
        *result = (sign > 0) == (op == ERG_OP_MAX) ? *a : *b;
        return sign;
    default:
        return op == ERG_OP_FLOOR && add_floor(result, span, a);
    }
}

static bool expand_node(const struct erg_candidate *candidate, const struct erg_node *node, const size_t rows[2],
                        struct span *span)
{
    const struct erg_custom *custom = candidate->custom;
    struct erg_polynomial *result = &candidate->values[node->position];
    result->count = 0;
    if (node->op == ERG_NODE_INPUT)
        return span->low == span->high ? add_term(result, span->low, 0) : add_term(result, 1, 1);
    if (node->op == ERG_NODE_OWN || node->op == ERG_NODE_OTHER)
        return add_term(result, custom->values[rows[node->op == ERG_NODE_OTHER] * custom->columns + node->index], 0);
    if (!node->a)
        return node->op == ERG_NODE_CONSTANT && add_term(result, node->value, 0);
    const struct erg_polynomial *a = &candidate->values[node->a->position];
    const struct erg_polynomial *b = node->b ? &candidate->values[node->b->position] : a;
    if (!is_of_degree(a, 0) || !is_of_degree(b, 0))
        return operate(result, span, node->op, a, b);
    double number = erg__coefficient(b, 0);
    const double *operand = node->op == ERG_OP_LOOKUP ? node->dag->constants + node->index : &number;
    return add_term(result, erg__operate(node->op, erg__coefficient(a, 0), operand), 0);
}

bool erg__expand(struct erg_polynomial *energy, const struct erg_candidate *candidate, size_t row, size_t other,
                 double low, double *high)
{
    if (*candidate->steps_left < candidate->energy.count)
        return false;
    *candidate->steps_left -= candidate->energy.count;
    struct span span = { low, *high };
    EACH_NODE (node, candidate->energy)
        if (!expand_node(candidate, node, (size_t[]){ row, other }, &span))
            return false;
    *energy = candidate->values[candidate->energy.count - 1];
    *high = span.high;
    return true;
}

bool erg__expand_lennard_jones(double abc[3], const struct erg_candidate *candidate, size_t row, size_t other)
{
    struct erg_polynomial energy;
    double high = INFINITY;
    if (!erg__expand(&energy, candidate, row, other, 0, &high) || high != INFINITY)
        return false;
    abc[0] = erg__coefficient(&energy, -12);
    abc[1] = 0 - erg__coefficient(&energy, -6);
    abc[2] = 0 - erg__coefficient(&energy, -4);
    return energy.count == (abc[0] != 0) + (abc[1] != 0) + (abc[2] != 0);
}

void erg__add_lennard_jones(double abc[3], double sigma, double epsilon)
{
    double sixth = pow(sigma, 6);
    abc[0] += 4 * epsilon * sixth * sixth;
    abc[1] += 4 * epsilon * sixth;
}
