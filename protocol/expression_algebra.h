/* Short names for writing formulas as nodes. */
#ifndef ERG_EXPRESSION_ALGEBRA_H
#define ERG_EXPRESSION_ALGEBRA_H

#include "protocol/expression.h"

static inline struct erg_node *number(struct erg_dag *dag, double value)
{
    return erg__node(dag, ERG_NODE_CONSTANT, NULL, NULL, 0, value);
}

static inline bool is_number(const struct erg_node *node, double value)
{
    return node->op == ERG_NODE_CONSTANT && node->value == value;
}

static inline bool is_input(const struct erg_node *node, enum erg_input_kind kind)
{
    return node->op == ERG_NODE_INPUT && node->value == kind;
}

static inline struct erg_node *pair_input(struct erg_dag *dag, enum erg_input_kind kind)
{
    return erg__input(dag, (struct erg_geometric_input){ kind, { 0, 1 } });
}

static inline struct erg_node *plus(struct erg_node *a, struct erg_node *b)
{
    return erg__apply(ERG_OP_ADD, a, b);
}

static inline struct erg_node *minus(struct erg_node *a, struct erg_node *b)
{
    return erg__apply(ERG_OP_SUBTRACT, a, b);
}

static inline struct erg_node *times(struct erg_node *a, struct erg_node *b)
{
    return erg__apply(ERG_OP_MULTIPLY, a, b);
}

static inline struct erg_node *over(struct erg_node *a, struct erg_node *b)
{
    return erg__apply(ERG_OP_DIVIDE, a, b);
}

static inline struct erg_node *function_of(enum erg_op op, struct erg_node *a)
{
    return erg__apply(op, a, NULL);
}

static inline struct erg_node *scaled(struct erg_node *a, double factor)
{
    return times(a, number(a->dag, factor));
}

static inline struct erg_node *shifted(struct erg_node *a, double term)
{
    return plus(a, number(a->dag, term));
}

static inline struct erg_node *reciprocal(struct erg_node *a)
{
    return over(a->dag->one, a);
}

static inline struct erg_node *kept_if(struct erg_node *a, struct erg_node *condition)
{
    return erg__apply(ERG_OP_KEEP_IF, a, condition);
}

static inline struct erg_node *selected(struct erg_node *condition, struct erg_node *yes, struct erg_node *no)
{
    return yes == no ? yes : plus(kept_if(yes, condition), erg__apply(ERG_OP_KEEP_UNLESS, no, condition));
}

static inline struct erg_node *rounded(struct erg_node *a)
{
    return function_of(ERG_OP_FLOOR, shifted(a, 0.5));
}

#endif
