#include "protocol/expression_excess.h"

#include <math.h>

static struct erg_linear multiple(double factor, struct erg_linear sum)
{
    return erg__combined(erg__linear_constant(0), factor, sum);
}

/* line + half */
static struct erg_linear shifted_by(struct erg_linear line, double half)
{
    return erg__combined(line, 1, erg__linear_constant(half));
}

/* d - period * floor(d / period + 1/2) */
static bool wraps_by_floor(struct erg_excess *excess, struct erg_linear sum)
{
    const struct erg_sum_term turns = erg__take_term(&sum, ERG_OP_FLOOR);
    *excess = (struct erg_excess){ sum, .period = fabs(turns.factor), .turns = INFINITY };
    return turns.node &&
           erg__is_zero(erg__combined(shifted_by(sum, -turns.factor / 2), turns.factor, erg__linear(turns.node->a)));
}

/* d + period * step(-d - period/2) - period * step(d - period/2) */
static bool wraps_by_steps(struct erg_excess *excess, struct erg_linear sum)
{
    struct erg_sum_term steps[2];
    for (int k = 0; k < 2; k++)
        steps[k] = erg__take_term(&sum, ERG_OP_STEP);
    *excess = (struct erg_excess){ sum, .period = fabs(steps[0].factor), .turns = 1 };
    for (int k = 0; k < 2; k++)
        if (!steps[k].node ||
            erg__ratio(erg__linear(steps[k].node->a), shifted_by(sum, steps[k].factor / 2)) * steps[k].factor >= 0)
            return false;
    return steps[0].factor == -steps[1].factor;
}

/* min(abs(d), period - abs(d)) */
static bool wraps_by_min(struct erg_excess *excess, struct erg_linear sum)
{
    const struct erg_sum_term least = erg__take_term(&sum, ERG_OP_MIN);
    if (!least.node || !erg__is_zero(sum))
        return false;
    struct erg_linear a = erg__linear(least.node->a), b = erg__linear(least.node->b);
    const struct erg_linear period = erg__combined(a, 1, b);
    struct erg_linear direct = a.constant == 0 ? a : b;
    const struct erg_sum_term size = erg__take_term(&direct, ERG_OP_ABS);
    if (!size.node || size.factor < 0 || !erg__is_zero(direct) || !period.known || period.count || period.constant <= 0)
        return false;
    *excess = (struct erg_excess){ multiple(least.factor * size.factor, erg__linear(size.node->a)),
                                   .period = fabs(least.factor) * period.constant, .turns = 1, .signless = true };
    return true;
}

/* atan2(sin(d), cos(d)) and acos(cos(d)) */
static bool wraps_by_cosine(struct erg_excess *excess, const struct erg_node *node)
{
    const bool signless = node->op == ERG_OP_ACOS;
    const struct erg_node *cosine = signless ? node->a : node->op == ERG_OP_ATAN2 ? node->b : NULL;
    if (!cosine || cosine->op != ERG_OP_COS || (!signless && (node->a->op != ERG_OP_SIN || node->a->a != cosine->a)))
        return false;
    *excess =
        (struct erg_excess){ erg__linear(cosine->a), .period = 2 * M_PI, .turns = INFINITY, .signless = signless };
    return true;
}

/* max(a, b) - b, or the same with min */
static bool is_cut_off(struct erg_excess *excess, struct erg_linear sum, int op)
{
    const struct erg_sum_term bound = erg__take_term(&sum, op);
    for (int k = 0; k < 2 && bound.node; k++) {
        struct erg_node *a = k ? bound.node->a : bound.node->b, *b = k ? bound.node->b : bound.node->a;
        *excess = (struct erg_excess){ erg__combined(sum, bound.factor, erg__linear(a)),
                                       .side = (bound.factor > 0) == (op == ERG_OP_MAX) ? 1 : -1 };
        if (erg__is_zero(erg__combined(sum, bound.factor, erg__linear(b))))
            return true;
    }
    return false;
}

struct erg_excess erg__excess(struct erg_node *node)
{
    const bool signless = node->op == ERG_OP_ABS;
    node = signless ? node->a : node;
    const struct erg_linear sum = erg__linear(node);
    struct erg_excess excess;
    if (!wraps_by_floor(&excess, sum) && !wraps_by_steps(&excess, sum) && !wraps_by_min(&excess, sum) &&
        !wraps_by_cosine(&excess, node) && !is_cut_off(&excess, sum, ERG_OP_MAX) &&
        !is_cut_off(&excess, sum, ERG_OP_MIN))
        excess = (struct erg_excess){ .line = sum };
    excess.signless |= signless;
    return excess;
}
