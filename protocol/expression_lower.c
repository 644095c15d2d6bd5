/* Leaves a DAG with nothing but leaves and the ops of compiled.h. */
#include "protocol/expression_algebra.h"

/* Powers of one base share their squares: the twelfth is the square of the sixth. */
static struct erg_node *multiplied_out(struct erg_node *base, uint32_t exponent)
{
    struct erg_node *power = base;
    for (int bit = 30 - __builtin_clz(exponent); bit >= 0; bit--) {
        power = function_of(ERG_OP_SQUARE, power);
        if (exponent >> bit & 1)
            power = times(power, base);
    }
    return power;
}

static struct erg_node *lower_call(const struct erg_node *call, int by)
{
    struct erg_node *arguments[ERG_MOST_ARGUMENTS];
    size_t count = erg__arguments(call, arguments);
    for (size_t k = 0; k < count; k++)
        arguments[k] = arguments[k]->lowered;
    if (call->index >= ERG_CALL_TABLES)
        return erg__lower_table(call->index - ERG_CALL_TABLES, arguments, by);
    return erg__lower_points(call->index, arguments, count, by);
}

static struct erg_node *lowered(struct erg_node *node)
{
    if (!node->a || node->op == ERG_NODE_ARGUMENT)
        return node;
    if (node->op == ERG_NODE_CALL)
        return lower_call(node, -1);
    if (node->op == ERG_NODE_PARTIAL)
        return lower_call(node->a, (int)node->index);
    if (node->op == ERG_NODE_WHOLE_POWER)
        return multiplied_out(node->a->lowered, node->index);
    struct erg_node *plain = erg__rebuild(node, node->a->lowered, node->b ? node->b->lowered : NULL);
    /* An exponent can turn out to be a constant only now. */
    if (plain->op == ERG_OP_DIVIDE && plain->b->op == ERG_NODE_WHOLE_POWER)
        return over(plain->a, multiplied_out(plain->b->a, plain->b->index));
    return plain->op == ERG_NODE_WHOLE_POWER ? multiplied_out(plain->a, plain->index) : plain;
}

static bool is_lowered(const struct erg_node *node)
{
    return node->lowered;
}

void erg__lower(struct erg_node **roots, size_t count)
{
    EACH_NODE (node, erg__list(roots, count, is_lowered))
        if (!node->lowered)
            node->lowered = node->dag->error ? node->dag->zero : lowered(node);
    for (size_t k = 0; k < count; k++)
        roots[k] = roots[k]->dag->error ? roots[k]->dag->zero : roots[k]->lowered;
}
