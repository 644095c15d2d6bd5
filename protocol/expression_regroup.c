/* Sorts the factors of products and the terms of sums by what they depend on. Then those that the host can work out
 * stand together, and those with uniforms come last. Powers are not multiplied out, since their parts could overflow.
 */
#include "protocol/expression_algebra.h"

#include <math.h>
#include <stdlib.h>

enum part { CONSTANT, UNIFORM, OWN, OTHER, FIXED, VARYING, PARTS };

struct group {
    int op; /* ERG_OP_ADD or ERG_OP_MULTIPLY; 0 if the node is neither */
    int power_of_r;
    struct erg_node *parts[PARTS]; /* NULL where it has none */
    struct erg_node *whole;        /* made when it is first asked for */
    bool exact;                    /* A step or a rounding depends on it, so it stays as written. */
};

struct pass {
    struct erg_dag *dag;
    struct group *groups;
    bool is_energy;
};

static struct erg_node *joined(int op, struct erg_node *a, struct erg_node *b)
{
    if (a && a == b && op == ERG_OP_MULTIPLY)
        return erg__whole_power(a, 2);
    return a && b ? erg__apply(op, a, b) : a ? a : b;
}

static bool is_sum_of_columns(const struct erg_node *node)
{
    return node->op == ERG_OP_ADD && erg__is_hoistable(node->a) && erg__is_hoistable(node->b);
}

/* Hides a constant in what the host works out. Both atoms of a pair get the same, so that they need only one column.
 * A slope gets no column of its own, which would cost more than the instruction. */
static void absorb_constant(const struct pass *pass, int op, struct erg_node **parts)
{
    struct erg_node *constant = parts[CONSTANT];
    bool scales = op == ERG_OP_MULTIPLY, by_columns = pass->is_energy && !(scales && is_number(constant, -1));
    parts[CONSTANT] = NULL;
    if (parts[UNIFORM]) {
        parts[UNIFORM] = joined(op, parts[UNIFORM], constant);
    } else if (by_columns && parts[OWN] && pass->dag->custom->width) {
        parts[OWN] = joined(op, parts[OWN], constant);
    } else if (by_columns && scales && parts[OWN] && parts[OTHER] && constant->op == ERG_NODE_CONSTANT) {
        parts[OWN] = scaled(parts[OWN], sqrt(fabs(constant->value)));
        parts[OTHER] = scaled(parts[OTHER], sqrt(fabs(constant->value)));
        parts[CONSTANT] = constant->value < 0 ? number(pass->dag, -1) : NULL;
    } else if (by_columns && scales && parts[FIXED] && is_sum_of_columns(parts[FIXED])) {
        parts[FIXED] = plus(times(parts[FIXED]->a, constant), times(parts[FIXED]->b, constant));
    } else {
        parts[CONSTANT] = constant;
    }
}

static struct erg_node *assemble(const struct pass *pass, struct group group)
{
    struct erg_node **parts = group.parts, *whole;
    int op = group.op;
    if (parts[CONSTANT])
        absorb_constant(pass, op, parts);
    struct erg_node *columns = joined(op, parts[OWN], parts[OTHER]);
    if (op == ERG_OP_ADD) {
        /* Parameters that nearly cancel must meet each other first. */
        whole = joined(op, joined(op, parts[FIXED], parts[VARYING]), joined(op, columns, parts[UNIFORM]));
    } else {
        struct erg_node *distance = NULL;
        if (group.power_of_r)
            distance = erg__whole_power(pair_input(pass->dag, group.power_of_r > 0 ? ERG_IN_DISTANCE : ERG_IN_INVERSE),
                                        abs(group.power_of_r));
        whole = joined(op, joined(op, parts[FIXED], columns), distance);
        whole = joined(op, joined(op, whole, parts[VARYING]), parts[UNIFORM]);
    }
    whole = joined(op, whole, parts[CONSTANT]);
    return whole ? whole : pass->dag->one;
}

static struct erg_node *whole_of(const struct pass *pass, const struct erg_node *node)
{
    struct group *group = &pass->groups[node->position];
    if (!group->whole)
        group->whole = assemble(pass, *group);
    return group->whole;
}

static enum part part_for(const struct erg_node *node)
{
    if (!erg__is_hoistable(node))
        return node->depends & ERG_ON_GLOBALS ? VARYING : FIXED;
    return node->depends == ERG_ON_OTHER ? OTHER
           : node->depends == ERG_ON_OWN ? OWN
           : node->depends               ? UNIFORM
                                         : CONSTANT;
}

/* A group of one term or factor. */
static struct group lone(int op, struct erg_node *node)
{
    struct group group = { .op = op };
    if (op == ERG_OP_MULTIPLY && !node->dag->custom->width) {
        const struct erg_node *base = node->op == ERG_NODE_WHOLE_POWER ? node->a : node;
        group.power_of_r = is_input(base, ERG_IN_DISTANCE) - is_input(base, ERG_IN_INVERSE);
        group.power_of_r *= base == node ? 1 : (int)node->index;
        if (group.power_of_r)
            return group;
    }
    if (op == ERG_OP_MULTIPLY && node->op == op && node->b->op == ERG_NODE_CONSTANT && erg__is_hoistable(node) &&
        !node->settled) {
        group.parts[CONSTANT] = node->b;
        node = node->a;
    }
    group.parts[part_for(node)] = node;
    return group;
}

/* What is used elsewhere too stays in one piece. */
static struct group opened(const struct pass *pass, int op, const struct erg_node *node)
{
    const struct group *group = &pass->groups[node->position];
    return group->op == op && node->uses == 1 ? *group : lone(op, whole_of(pass, node));
}

static struct group merged(struct group a, struct group b)
{
    struct group group = { .op = a.op, .power_of_r = a.power_of_r + b.power_of_r };
    for (int k = 0; k < PARTS; k++)
        group.parts[k] = joined(a.op, a.parts[k], b.parts[k]);
    return group;
}

static struct group inverted(struct group group)
{
    group.power_of_r = -group.power_of_r;
    for (int k = 0; k < PARTS; k++)
        if (group.parts[k])
            group.parts[k] = group.op == ERG_OP_ADD ? scaled(group.parts[k], -1) : reciprocal(group.parts[k]);
    return group;
}

static struct group as_written(const struct pass *pass, struct erg_node *node)
{
    struct erg_node *a = whole_of(pass, node->a);
    return (struct group){ .whole = erg__rebuild(node, a, node->b ? whole_of(pass, node->b) : NULL) };
}

static struct group product_group(const struct pass *pass, struct erg_node *node)
{
    struct group right = opened(pass, ERG_OP_MULTIPLY, node->b);
    if (node->op == ERG_OP_DIVIDE) {
        if (pass->groups[node->b->position].op == ERG_OP_MULTIPLY)
            right = pass->groups[node->b->position];
        if (right.parts[FIXED] || right.parts[VARYING])
            return as_written(pass, node);
        right = inverted(right);
    }
    struct group group = merged(opened(pass, ERG_OP_MULTIPLY, node->a), right);
    return abs(group.power_of_r) <= ERG_MOST_WHOLE_POWER ? group : as_written(pass, node);
}

/* The root of a product of both atoms' values is a product of two columns. */
static struct group root_group(const struct pass *pass, struct erg_node *node)
{
    const struct erg_node *inside = whole_of(pass, node->a);
    if (inside->op != ERG_OP_MULTIPLY || inside->depends != (ERG_ON_OWN | ERG_ON_OTHER) || !inside->never_negative ||
        !erg__is_hoistable(inside->a) || !erg__is_hoistable(inside->b))
        return as_written(pass, node);
    return merged(lone(ERG_OP_MULTIPLY, function_of(ERG_OP_SQRT, inside->a)),
                  lone(ERG_OP_MULTIPLY, function_of(ERG_OP_SQRT, inside->b)));
}

static struct group group_of(const struct pass *pass, struct erg_node *node)
{
    switch (node->op) {
    case ERG_OP_ADD:
        return merged(opened(pass, ERG_OP_ADD, node->a), opened(pass, ERG_OP_ADD, node->b));
    case ERG_OP_SUBTRACT:
        return merged(opened(pass, ERG_OP_ADD, node->a), inverted(opened(pass, ERG_OP_ADD, node->b)));
    case ERG_OP_MULTIPLY:
    case ERG_OP_DIVIDE:
        return product_group(pass, node);
    case ERG_OP_SQRT:
        return root_group(pass, node);
    default:
        return as_written(pass, node);
    }
}

static bool is_left_alone(const struct erg_node *node)
{
    return !node->a || node->settled || erg__is_hoistable(node);
}

/* From the roots down, so the list is walked backwards. */
static void mark_exact(const struct pass *pass, struct erg_list list)
{
    struct erg_node *last = NULL;
    EACH_NODE (node, list) {
        node->caller = last;
        last = node;
    }
    for (const struct erg_node *node = last; node; node = node->caller) {
        if (is_left_alone(node))
            continue;
        bool exact = pass->groups[node->position].exact;
        pass->groups[node->a->position].exact |= exact || node->op == ERG_OP_FLOOR || node->op == ERG_OP_STEP ||
                                                 (node->op == ERG_NODE_CALL && erg__is_discrete(node));
        if (node->b)
            pass->groups[node->b->position].exact |=
                exact || node->op == ERG_OP_KEEP_IF || node->op == ERG_OP_KEEP_UNLESS;
    }
}

void erg__regroup(struct erg_node **roots, size_t count, bool is_energy)
{
    struct erg_list list = erg__list(roots, count, is_left_alone);
    if (!list.count)
        return;
    struct pass pass = { .dag = list.first->dag, .is_energy = is_energy };
    pass.groups = erg__dag_allocate(pass.dag, list.count, sizeof *pass.groups);
    if (!pass.groups)
        return;
    mark_exact(&pass, list);
    EACH_NODE (node, list) {
        struct group *group = &pass.groups[node->position];
        *group = is_left_alone(node) || group->exact ? (struct group){ .whole = node } : group_of(&pass, node);
    }
    for (size_t k = 0; k < count; k++)
        roots[k] = whole_of(&pass, roots[k]);
    free(pass.groups);
    if (is_energy)
        EACH_NODE (node, erg__list(roots, count, NULL))
            node->settled = true;
}
