/* Derivatives, taken forwards: what select(), min() or max() leaves out cannot make one NaN. At a tie, each takes the
 * side that OpenMM does. */
#include "protocol/expression_algebra.h"

#include <math.h>
#include <stdlib.h>

/* factor * node. With the number kept apart, a slope is often a node that the energy has already. */
struct slope {
    double factor;
    struct erg_node *node; /* NULL if the slope is zero */
};

static const struct slope FLAT;

static struct erg_node *value_of(struct slope slope, struct erg_dag *dag)
{
    return slope.node ? scaled(slope.node, slope.factor) : dag->zero;
}

static struct slope chain(struct slope inner, double factor, struct erg_node *outer)
{
    if (!inner.node)
        return FLAT;
    if (outer->op == ERG_NODE_CONSTANT && isnormal(inner.factor * factor * outer->value))
        return (struct slope){ inner.factor * factor * outer->value, inner.node };
    return (struct slope){ inner.factor * factor, times(inner.node, outer) };
}

static struct slope divided(struct slope inner, double factor, struct erg_node *divisor)
{
    return inner.node ? (struct slope){ inner.factor * factor, over(inner.node, divisor) } : FLAT;
}

static struct slope added(struct slope a, struct slope b)
{
    if (!a.node || !b.node)
        return a.node ? a : b;
    if (a.node == b.node)
        return a.factor + b.factor != 0 ? (struct slope){ a.factor + b.factor, a.node } : FLAT;
    double ratio = fabs(a.factor / b.factor);
    if (ratio > 0x1p-20 && ratio < 0x1p20)
        return (struct slope){ b.factor, plus(scaled(a.node, a.factor / b.factor), b.node) };
    return (struct slope){ 1, plus(scaled(a.node, a.factor), scaled(b.node, b.factor)) };
}

static struct slope masked(struct slope slope, int op, struct erg_node *condition)
{
    return slope.node ? (struct slope){ slope.factor, erg__apply(op, slope.node, condition) } : FLAT;
}

static struct slope of_product(struct erg_node *node, struct slope da, struct slope db)
{
    struct erg_node *a = node->a, *b = node->b;
    bool proportional = (!da.node || da.node == a) && (!db.node || db.node == b);
    if (proportional)
        return (struct slope){ da.factor + db.factor, da.factor + db.factor != 0 ? node : NULL };
    if (da.node == db.node)
        return chain(added((struct slope){ da.factor, b }, (struct slope){ db.factor, a }), 1, da.node);
    return added(chain(da, 1, b), chain(db, 1, a));
}

static struct slope of_quotient(struct erg_node *node, struct slope da, struct slope db)
{
    struct erg_node *b = node->b, *square = erg__whole_power(node, 2);
    if (!db.node || db.node == b)
        return added(divided(da, 1, b), (struct slope){ -db.factor, db.node ? node : NULL });
    bool inverts = is_number(node->a, 1);
    if (!b->explosive)
        return inverts ? chain(db, -1, square) : divided(added(da, chain(db, -1, node)), 1, b);
    /* Where the divisor or its slope overflows, as far out on a sigmoid, the quotient is flat and not NaN. */
    struct slope by_divisor = inverts ? chain(db, -1, square) : chain(divided(db, -1, b), 1, node);
    return added(divided(da, 1, b), masked(by_divisor, ERG_OP_KEEP_IF, square));
}

static struct slope of_power(struct erg_node *node, struct slope da, struct slope db)
{
    struct erg_node *a = node->a, *b = node->b;
    struct slope by_base = FLAT;
    if (da.node == a) {
        by_base = chain((struct slope){ da.factor, node }, 1, b);
    } else if (da.node) {
        struct erg_node *lower = erg__apply(ERG_OP_POWER, a, shifted(b, -1));
        by_base = chain(chain(da, 1, erg__is_hoistable(node) ? kept_if(lower, b) : lower), 1, b);
    }
    if (!db.node)
        return by_base;
    return added(by_base, chain(db, 1, times(node, kept_if(function_of(ERG_OP_LOG, a), a))));
}

static struct slope of_two(struct erg_node *node, struct slope da, struct slope db)
{
    struct erg_node *a = node->a, *b = node->b;
    switch (node->op) {
    case ERG_OP_ADD:
        return added(da, db);
    case ERG_OP_SUBTRACT:
        return added(da, (struct slope){ -db.factor, db.node });
    case ERG_OP_MULTIPLY:
        return of_product(node, da, db);
    case ERG_OP_DIVIDE:
        return of_quotient(node, da, db);
    case ERG_OP_POWER:
        return of_power(node, da, db);
    case ERG_OP_MIN:
    case ERG_OP_MAX: {
        struct erg_node *a_is_larger = function_of(ERG_OP_STEP, minus(a, b));
        struct slope then = masked(node->op == ERG_OP_MAX ? da : db, ERG_OP_KEEP_IF, a_is_larger);
        return added(then, masked(node->op == ERG_OP_MAX ? db : da, ERG_OP_KEEP_UNLESS, a_is_larger));
    }
    case ERG_OP_ATAN2: {
        struct erg_node *a_squared = erg__whole_power(a, 2), *size = plus(a_squared, erg__whole_power(b, 2));
        struct slope by_a = chain(da, 1, b);
        return divided(added(by_a, chain(db, -1, a)), 1, size);
    }
    case ERG_OP_KEEP_IF:
    case ERG_OP_KEEP_UNLESS:
        return masked(da, node->op, b);
    default:
        return FLAT;
    }
}

static struct slope of_one(struct erg_node *node, struct slope da)
{
    struct erg_node *a = node->a, *one = node->dag->one;
    switch (node->op) {
    case ERG_NODE_WHOLE_POWER:
        if (da.node == a)
            return (struct slope){ da.factor * node->index, node };
        return chain(da, node->index, erg__whole_power(a, (int)node->index - 1));
    case ERG_OP_SQRT:
        return da.node == a ? (struct slope){ da.factor / 2, node } : divided(da, 0.5, node);
    case ERG_OP_ABS:
        return chain(da, 2, shifted(function_of(ERG_OP_STEP, a), -0.5));
    case ERG_OP_EXP:
        return chain(da, 1, node);
    case ERG_OP_LOG:
        return divided(da, 1, a);
    case ERG_OP_SIN:
        return chain(da, 1, function_of(ERG_OP_COS, a));
    case ERG_OP_COS:
        return chain(da, -1, function_of(ERG_OP_SIN, a));
    case ERG_OP_TAN:
        return chain(da, 1, shifted(erg__whole_power(node, 2), 1));
    case ERG_OP_ASIN:
    case ERG_OP_ACOS:
        return divided(da, node->op == ERG_OP_ASIN ? 1 : -1,
                       function_of(ERG_OP_SQRT, minus(one, erg__whole_power(a, 2))));
    case ERG_OP_SINH:
        return chain(da, 1, function_of(ERG_OP_COSH, a));
    case ERG_OP_COSH:
        return chain(da, 1, function_of(ERG_OP_SINH, a));
    case ERG_OP_TANH:
        return chain(da, 1, minus(one, erg__whole_power(node, 2)));
    case ERG_OP_ERF:
    case ERG_OP_ERFC:
        return chain(da, node->op == ERG_OP_ERF ? M_2_SQRTPI : -M_2_SQRTPI,
                     function_of(ERG_OP_EXP, scaled(erg__whole_power(a, 2), -1)));
    default:
        return FLAT;
    }
}

static struct slope of_call(struct erg_node *call, const struct slope *slopes)
{
    struct erg_node *arguments[ERG_MOST_ARGUMENTS];
    struct slope total = FLAT;
    size_t count = erg__is_discrete(call) ? 0 : erg__arguments(call, arguments);
    for (uint32_t k = 0; k < count; k++) {
        struct slope inner = slopes[arguments[k]->position];
        /* A squared distance's partials are halved, which leaves just the differences. */
        if (inner.node)
            total = added(total, chain(inner, call->index == ERG_CALL_SQUARED_DISTANCE ? 2 : 1,
                                       erg__node(call->dag, ERG_NODE_PARTIAL, call, NULL, k, 0)));
    }
    return total;
}

static struct slope slope_of(struct erg_node *node, const struct slope *slopes)
{
    if (node->op == ERG_NODE_CALL)
        return of_call(node, slopes);
    struct slope da = slopes[node->a->position], db = node->b ? slopes[node->b->position] : FLAT;
    if (!da.node && !db.node)
        return FLAT;
    struct slope slope = node->b ? of_two(node, da, db) : of_one(node, da);
    return slope.node && !is_number(slope.node, 0) ? slope : FLAT;
}

/* For a pair's distance it finds r dE/dr first, in which each power of r stays itself. */
struct erg_node *erg__differentiate(struct erg_node *root, struct erg_node *leaf)
{
    struct erg_dag *dag = root->dag;
    struct erg_node *inverse = NULL;
    if (!dag->custom->width && is_input(leaf, ERG_IN_DISTANCE))
        inverse = pair_input(dag, ERG_IN_INVERSE);
    struct erg_list list = erg__list(&root, 1, NULL);
    struct slope *slopes = erg__dag_allocate(dag, list.count, sizeof *slopes);
    if (!slopes)
        return dag->zero;
    EACH_NODE (node, list) {
        if (node == leaf || node == inverse)
            slopes[node->position] = (struct slope){ node == leaf ? 1 : -1, inverse ? node : dag->one };
        else if (node->a)
            slopes[node->position] = slope_of(node, slopes);
    }
    struct slope slope = slopes[root->position];
    free(slopes);
    return value_of(inverse ? chain(slope, 1, inverse) : slope, dag);
}
