/* Runs an expression on polynomials in place of numbers. */
#include "client/formats/native.h"

#include <math.h>

#define HIGHEST_POWER 64

static double coefficient_of(const struct erg_polynomial *polynomial, int power)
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

static bool is_constant(const struct erg_polynomial *a)
{
    return !a->count || (a->count == 1 && a->powers[0] == 0);
}

static bool operate(struct erg_polynomial *result, int op, const struct erg_polynomial *a,
                    const struct erg_polynomial *b)
{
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
        return is_constant(b) && add_multiple(result, a, (b->count != 0) == (op == ERG_OP_KEEP_IF), 0);
    default:
        return false;
    }
}

static bool expand_node(const struct erg_candidate *candidate, const struct erg_node *node, const size_t rows[2])
{
    const struct erg_custom *custom = candidate->custom;
    struct erg_polynomial *result = &candidate->values[node->position];
    result->count = 0;
    if (node->op == ERG_NODE_INPUT)
        return add_term(result, 1, 1);
    if (node->op == ERG_NODE_OWN || node->op == ERG_NODE_OTHER)
        return add_term(result, custom->values[rows[node->op == ERG_NODE_OTHER] * custom->columns + node->index], 0);
    if (!node->a)
        return node->op == ERG_NODE_CONSTANT && add_term(result, node->value, 0);
    const struct erg_polynomial *a = &candidate->values[node->a->position];
    const struct erg_polynomial *b = node->b ? &candidate->values[node->b->position] : a;
    if (!is_constant(a) || !is_constant(b))
        return operate(result, node->op, a, b);
    double number = coefficient_of(b, 0);
    const double *operand = node->op == ERG_OP_LOOKUP ? node->dag->constants + node->index : &number;
    return add_term(result, erg__operate(node->op, coefficient_of(a, 0), operand), 0);
}

bool erg__expand_lennard_jones(double abc[3], const struct erg_candidate *candidate, size_t row, size_t other)
{
    if (*candidate->steps_left < candidate->energy.count)
        return false;
    *candidate->steps_left -= candidate->energy.count;
    EACH_NODE (node, candidate->energy)
        if (!expand_node(candidate, node, (size_t[]){ row, other }))
            return false;
    const struct erg_polynomial energy = candidate->values[candidate->energy.count - 1];
    abc[0] = coefficient_of(&energy, -12);
    abc[1] = 0 - coefficient_of(&energy, -6);
    abc[2] = 0 - coefficient_of(&energy, -4);
    return energy.count == (abc[0] != 0) + (abc[1] != 0) + (abc[2] != 0);
}

void erg__add_lennard_jones(double abc[3], double sigma, double epsilon)
{
    double sixth = pow(sigma, 6);
    abc[0] += 4 * epsilon * sixth * sixth;
    abc[1] += 4 * epsilon * sixth;
}
