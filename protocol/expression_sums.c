#include "protocol/expression_sums.h"

#include <float.h>
#include <math.h>

#define MOST_OPENED 32

static double added(double a, double b)
{
    return fabs(a + b) < 4 * DBL_EPSILON * fabs(a) ? 0 : a + b;
}

/* Returns whether the term cancelled another. */
static bool add_term(struct erg_linear *sum, struct erg_node *node, double factor)
{
    int k = 0;
    while (k < sum->count && sum->terms[k].node != node)
        k++;
    sum->known &= k < ERG_MOST_TERMS && isnormal(factor);
    if (!sum->known)
        return false;
    if (k == sum->count)
        sum->terms[sum->count++] = (struct erg_sum_term){ node, 0 };
    sum->terms[k].factor = added(sum->terms[k].factor, factor);
    if (sum->terms[k].factor != 0)
        return false;
    sum->terms[k] = sum->terms[--sum->count];
    return true;
}

struct erg_linear erg__linear(struct erg_node *node)
{
    struct erg_linear sum = erg__linear_constant(0);
    struct erg_sum_term queue[MOST_OPENED + 2] = { { node, 1 } };
    int count = 1;
    for (int k = 0; k < count && count <= MOST_OPENED; k++) {
        const double factor = queue[k].factor;
        node = queue[k].node;
        const bool by_constant = node->b && node->b->op == ERG_NODE_CONSTANT;
        if (node->op == ERG_NODE_CONSTANT) {
            sum.constant += factor * node->value;
        } else if (node->b && (node->op == ERG_OP_ADD || node->op == ERG_OP_SUBTRACT)) {
            queue[count++] = (struct erg_sum_term){ node->a, factor };
            queue[count++] = (struct erg_sum_term){ node->b, node->op == ERG_OP_ADD ? factor : -factor };
        } else if (by_constant && (node->op == ERG_OP_MULTIPLY || node->op == ERG_OP_DIVIDE)) {
            queue[count++] = (struct erg_sum_term){ node->a, erg__operate(node->op, factor, &node->b->value) };
        } else if (add_term(&sum, node, factor)) {
            sum.known = false; /* It may have been NaN. */
        }
    }
    sum.known &= count <= MOST_OPENED && isfinite(sum.constant);
    return sum;
}

struct erg_linear erg__combined(struct erg_linear a, double factor, struct erg_linear b)
{
    for (int k = 0; k < b.count; k++)
        (void)add_term(&a, b.terms[k].node, factor * b.terms[k].factor);
    a.constant = added(a.constant, factor * b.constant);
    a.known &= b.known && isfinite(a.constant);
    return a;
}

double erg__ratio(struct erg_linear a, struct erg_linear b)
{
    for (int k = 0; k < a.count && b.count; k++) {
        const double ratio = a.terms[k].factor / b.terms[0].factor;
        if (a.terms[k].node == b.terms[0].node && erg__is_zero(erg__combined(a, -ratio, b)))
            return ratio;
    }
    return 0;
}

struct erg_sum_term erg__take_term(struct erg_linear *sum, int op)
{
    for (int k = 0; k < sum->count; k++) {
        const struct erg_sum_term term = sum->terms[k];
        if (term.node->op == op && term.node->depends & ERG_ON_GEOMETRY) {
            sum->terms[k] = sum->terms[--sum->count];
            return term;
        }
    }
    return (struct erg_sum_term){ 0 };
}
