/* The rules that apply as a node is made. They change no rounding, and they drop a NaN only where OpenMM does. */
#include "protocol/expression_algebra.h"

#include <math.h>
#include <stdlib.h>

/* x, if the node is -x. */
static struct erg_node *negated_in(const struct erg_node *node)
{
    return node->op == ERG_OP_MULTIPLY && is_number(node->b, -1) ? node->a : NULL;
}

static struct erg_node *as_given(int op, struct erg_node *a, struct erg_node *b)
{
    return erg__node(a->dag, op, a, b, 0, 0);
}

static struct erg_node *squared_or_more(struct erg_node *base, uint32_t exponent)
{
    struct erg_dag *dag = base->dag;
    if (exponent <= 1)
        return exponent ? base : dag->one;
    if (base->op == ERG_NODE_CONSTANT)
        return number(dag, pow(base->value, exponent));
    if (exponent == 2 && base->op == ERG_OP_SQRT)
        return base->a;
    if (exponent == 2 && base->op == ERG_NODE_CALL && base->index == ERG_CALL_DISTANCE)
        return erg__node(dag, ERG_NODE_CALL, base->a, NULL, ERG_CALL_SQUARED_DISTANCE, 0);
    if (base->op == ERG_NODE_WHOLE_POWER && base->index * exponent <= ERG_MOST_WHOLE_POWER)
        return erg__node(dag, ERG_NODE_WHOLE_POWER, base->a, NULL, base->index * exponent, 0);
    return erg__node(dag, ERG_NODE_WHOLE_POWER, base, NULL, exponent, 0);
}

static struct erg_node *product(struct erg_node *a, struct erg_node *b)
{
    if (a->op == ERG_NODE_CONSTANT) {
        struct erg_node *constant = a;
        a = b;
        b = constant;
    }
    if (is_number(b, 0) || is_number(b, 1))
        return b->value == 0 ? b : a;
    if (b->op == ERG_NODE_CONSTANT && negated_in(a))
        return b->value == -1 ? a->a : as_given(ERG_OP_MULTIPLY, a->a, number(a->dag, -b->value));
    return as_given(ERG_OP_MULTIPLY, a, b);
}

static struct erg_node *sum(struct erg_node *a, struct erg_node *b, bool subtracts)
{
    if (negated_in(b)) {
        b = b->a;
        subtracts = !subtracts;
    }
    if (is_number(b, 0))
        return a;
    if (is_number(a, 0))
        return subtracts ? product(b, number(a->dag, -1)) : b;
    if (!subtracts && negated_in(a))
        return as_given(ERG_OP_SUBTRACT, b, a->a);
    return subtracts && a == b ? a->dag->zero : as_given(subtracts ? ERG_OP_SUBTRACT : ERG_OP_ADD, a, b);
}

static struct erg_node *quotient(struct erg_node *a, struct erg_node *b)
{
    if (a->op == ERG_NODE_CONSTANT && b->op == ERG_NODE_CONSTANT)
        return number(a->dag, a->value / b->value);
    if (is_number(a, 0) || is_number(b, 1))
        return a;
    return a == b ? a->dag->one : as_given(ERG_OP_DIVIDE, a, b);
}

struct erg_node *erg__whole_power(struct erg_node *base, int exponent)
{
    struct erg_node *power = squared_or_more(base, (uint32_t)abs(exponent));
    return exponent < 0 ? quotient(base->dag->one, power) : power;
}

static struct erg_node *root(struct erg_node *a)
{
    return a->op == ERG_NODE_WHOLE_POWER && a->index == 2 ? as_given(ERG_OP_ABS, a->a, NULL)
                                                          : as_given(ERG_OP_SQRT, a, NULL);
}

static struct erg_node *power(struct erg_node *a, struct erg_node *b)
{
    if (is_number(a, 0) || is_number(a, 1))
        return a;
    if (b->op == ERG_NODE_CONSTANT && fabs(b->value) <= ERG_MOST_WHOLE_POWER && b->value == floor(b->value))
        return erg__whole_power(a, (int)b->value);
    if (is_number(b, 0.5) || is_number(b, -0.5))
        return b->value > 0 ? root(a) : quotient(a->dag->one, root(a));
    return as_given(ERG_OP_POWER, a, b);
}

struct erg_node *erg__apply(int op, struct erg_node *a, struct erg_node *b)
{
    if (a->op == ERG_NODE_CONSTANT && (!b || b->op == ERG_NODE_CONSTANT))
        return number(a->dag, erg__operate(op, a->value, b ? &b->value : &a->value));
    if (!b)
        return op == ERG_OP_SQRT ? root(a) : as_given(op, a, NULL);
    switch (op) {
    case ERG_OP_ADD:
    case ERG_OP_SUBTRACT:
        return sum(a, b, op == ERG_OP_SUBTRACT);
    case ERG_OP_MULTIPLY:
        return product(a, b);
    case ERG_OP_DIVIDE:
        return quotient(a, b);
    case ERG_OP_POWER:
        return power(a, b);
    case ERG_OP_KEEP_IF:
    case ERG_OP_KEEP_UNLESS:
        if (b->op == ERG_NODE_CONSTANT)
            return (b->value != 0) == (op == ERG_OP_KEEP_IF) ? a : a->dag->zero;
        return is_number(a, 0) ? a : as_given(op, a, b);
    default:
        return as_given(op, a, b);
    }
}

struct erg_node *erg__lookup(struct erg_node *entry, uint32_t table, int copy)
{
    struct erg_dag *dag = entry->dag;
    if (!dag->error && entry->op == ERG_NODE_CONSTANT)
        return number(dag, erg__operate(ERG_OP_LOOKUP, entry->value, dag->constants + table));
    return erg__node(dag, ERG_OP_LOOKUP, entry, NULL, table, copy);
}

struct erg_node *erg__call(uint32_t callee, struct erg_node *const *arguments, size_t count)
{
    struct erg_dag *dag = arguments[0]->dag;
    struct erg_node *chain = NULL;
    for (size_t k = count; k--;)
        chain = erg__node(dag, ERG_NODE_ARGUMENT, arguments[k], chain, 0, 0);
    return erg__node(dag, ERG_NODE_CALL, chain, NULL, callee, 0);
}

size_t erg__arguments(const struct erg_node *call, struct erg_node *arguments[ERG_MOST_ARGUMENTS])
{
    size_t count = 0;
    for (const struct erg_node *link = call->a; link; link = link->b)
        arguments[count++] = link->a;
    return count;
}

struct erg_node *erg__rebuild(struct erg_node *node, struct erg_node *a, struct erg_node *b)
{
    if (a == node->a && b == node->b)
        return node;
    if (node->op == ERG_NODE_WHOLE_POWER)
        return squared_or_more(a, node->index);
    if (node->op == ERG_OP_LOOKUP)
        return erg__lookup(a, node->index, (int)node->value);
    return node->op < ERG_NODE_CONSTANT ? erg__apply(node->op, a, b)
                                        : erg__node(node->dag, node->op, a, b, node->index, node->value);
}
