/* The store of nodes, and the walk over them. */
#include "protocol/expression_algebra.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BUCKET_BITS 12
#define BLOCK_NODES 128
#define EXPLOSIVE_POWER 6

struct erg_node_block {
    struct erg_node_block *earlier;
    struct erg_node nodes[BLOCK_NODES];
};

void erg__dag_fail(struct erg_dag *dag, int code, const char *format, ...)
{
    if (dag->error)
        return;
    char cause[512];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    dag->error = ERG_FAIL(code, "%s", cause);
}

void *erg__dag_allocate(struct erg_dag *dag, size_t count, size_t size)
{
    void *memory = dag->error ? NULL : calloc(ERG_MAX(count, 1), size);
    if (!memory)
        erg__dag_fail(dag, ERG_E_MEMORY, "out of memory");
    return memory;
}

int erg__dag_init(struct erg_dag *dag, const struct erg_custom *custom)
{
    *dag = (struct erg_dag){ .custom = custom };
    dag->buckets = erg__dag_allocate(dag, 1 << BUCKET_BITS, sizeof(struct erg_node *));
    dag->tables = erg__dag_allocate(dag, custom->function_count, sizeof *dag->tables);
    dag->zero = number(dag, 0);
    dag->one = number(dag, 1);
    return dag->error;
}

void erg__dag_free(struct erg_dag *dag)
{
    while (dag->blocks) {
        struct erg_node_block *block = dag->blocks;
        dag->blocks = block->earlier;
        free(block);
    }
    free(dag->buckets);
    free(dag->tables);
    free(dag->constants);
}

double *erg__more_constants(struct erg_dag *dag, size_t count)
{
    size_t total = dag->constant_count + count;
    if (total > dag->constant_room) {
        size_t room = total + total / 8 + 64;
        double *constants = realloc(dag->constants, room * sizeof *constants);
        if (!constants) {
            erg__dag_fail(dag, ERG_E_MEMORY, "out of memory");
            return NULL;
        }
        dag->constants = constants;
        dag->constant_room = (uint32_t)room;
    }
    dag->constant_count = (uint32_t)total;
    return dag->constants + total - count;
}

static void take_step(struct erg_dag *dag)
{
    if (++dag->steps > ERG_MAX_COMPILER_STEPS)
        erg__dag_fail(dag, ERG_E_LIMIT, "its expression and derivatives take more than %d steps to compile",
                      ERG_MAX_COMPILER_STEPS);
}

static uint8_t own_dependence(int op)
{
    switch (op) {
    case ERG_NODE_GLOBAL:
        return ERG_ON_GLOBALS;
    case ERG_NODE_OWN:
        return ERG_ON_OWN;
    case ERG_NODE_OTHER:
        return ERG_ON_OTHER;
    case ERG_NODE_INPUT:
        return ERG_ON_GEOMETRY;
    default:
        return 0;
    }
}

static bool is_never_negative(const struct erg_node *node)
{
    const struct erg_custom *custom = node->dag->custom;
    switch (node->op) {
    case ERG_NODE_CONSTANT:
        return node->value >= 0;
    case ERG_NODE_OWN:
    case ERG_NODE_OTHER:
        for (size_t row = 0; !custom->width && row < custom->rows; row++)
            if (custom->values[row * custom->columns + node->index] < 0)
                return false;
        return !custom->width; /* Only pairs gain by knowing. */
    case ERG_OP_ADD:
    case ERG_OP_MULTIPLY:
    case ERG_OP_DIVIDE:
        return node->a && node->b && node->a->never_negative && node->b->never_negative;
    case ERG_NODE_WHOLE_POWER:
        return node->index % 2 == 0 || (node->a && node->a->never_negative);
    default:
        return node->op == ERG_OP_ABS || node->op == ERG_OP_SQRT || node->op == ERG_OP_EXP;
    }
}

static void describe(struct erg_node *node)
{
    static const struct erg_node none;
    const struct erg_node *a = node->a ? node->a : &none, *b = node->b ? node->b : &none;
    int op = node->op;
    node->depends = own_dependence(op) | a->depends | b->depends;
    node->need = node->a ? ERG_MIN(ERG_MAX(a->need, b->need) + (a->need == b->need), UINT8_MAX) : 0;
    node->never_negative = is_never_negative(node);
    bool grows = op == ERG_OP_EXP || op == ERG_OP_SINH || op == ERG_OP_COSH || op == ERG_OP_POWER ||
                 (op == ERG_NODE_WHOLE_POWER && node->index >= EXPLOSIVE_POWER);
    node->explosive = (node->depends & ERG_ON_GEOMETRY) && (grows || a->explosive || b->explosive);
}

static struct erg_node *new_node(struct erg_dag *dag)
{
    if (dag->nodes == ERG_MAX_NODES)
        erg__dag_fail(dag, ERG_E_LIMIT, "its expression and derivatives have more than %d nodes", ERG_MAX_NODES);
    if (dag->nodes % BLOCK_NODES == 0) {
        struct erg_node_block *block = erg__dag_allocate(dag, 1, sizeof *block);
        if (!block)
            return NULL;
        block->earlier = dag->blocks;
        dag->blocks = block;
    }
    return dag->error ? NULL : &dag->blocks->nodes[dag->nodes++ % BLOCK_NODES];
}

static struct erg_node **bucket_of(const struct erg_node *key)
{
    uint64_t words[4] = { key->op | (uint64_t)key->index << 8, key->a ? key->a->id : 0, key->b ? key->b->id : 0 };
    memcpy(&words[3], &key->value, sizeof key->value);
    uint64_t hash = 0;
    for (size_t k = 0; k < ERG_COUNT(words); k++)
        hash = (hash ^ hash >> 29 ^ words[k]) * UINT64_C(0x9e3779b97f4a7c15);
    return &key->dag->buckets[hash >> (64 - BUCKET_BITS)];
}

static struct erg_node *find_or_add(struct erg_node key)
{
    struct erg_dag *dag = key.dag;
    take_step(dag);
    if (dag->error)
        return dag->zero;
    /* A constant comes second, so that the rules of algebra look in one place. */
    if (erg__commutes(key.op) && key.a && key.b && key.b->op != ERG_NODE_CONSTANT &&
        (key.a->op == ERG_NODE_CONSTANT || key.a->id > key.b->id)) {
        struct erg_node *first = key.b;
        key.b = key.a;
        key.a = first;
    }
    struct erg_node **bucket = bucket_of(&key), *node;
    for (node = *bucket; node; node = node->same_hash) {
        if (node->op == key.op && node->a == key.a && node->b == key.b && node->index == key.index &&
            memcmp(&node->value, &key.value, sizeof key.value) == 0)
            return node;
        take_step(dag);
    }
    node = new_node(dag);
    if (!node)
        return dag->zero;
    *node = key;
    node->id = dag->nodes;
    node->same_hash = *bucket;
    *bucket = node;
    describe(node);
    return node;
}

static struct erg_node *twin_of(struct erg_node *node)
{
    return node && node->twin ? node->twin : node;
}

struct erg_node *erg__node(struct erg_dag *dag, int op, struct erg_node *a, struct erg_node *b, uint32_t index,
                           double value)
{
    struct erg_node key = { .dag = dag, .op = (uint8_t)op, .a = a, .b = b, .index = index, .value = value };
    struct erg_node *node = find_or_add(key);
    if (!dag->error && node->depends == ERG_ON_OTHER && !node->twin) {
        key.op = (uint8_t)(op == ERG_NODE_OTHER ? ERG_NODE_OWN : op);
        key.a = twin_of(a);
        key.b = twin_of(b);
        node->twin = find_or_add(key);
    }
    return node;
}

struct erg_node *erg__input(struct erg_dag *dag, struct erg_geometric_input input)
{
    uint32_t of;
    memcpy(&of, input.of, sizeof of);
    return erg__node(dag, ERG_NODE_INPUT, NULL, NULL, of, input.kind);
}

struct erg_node *erg__own_input(struct erg_dag *dag)
{
    switch (dag->custom->kind) {
    case ERG_CUSTOM_BOND:
    case ERG_CUSTOM_NONBONDED:
        return pair_input(dag, ERG_IN_DISTANCE);
    case ERG_CUSTOM_ANGLE:
        return erg__input(dag, (struct erg_geometric_input){ ERG_IN_ANGLE, { 0, 1, 2 } });
    case ERG_CUSTOM_TORSION:
        return erg__input(dag, (struct erg_geometric_input){ ERG_IN_DIHEDRAL, { 0, 1, 2, 3 } });
    default:
        return NULL;
    }
}

struct erg_geometric_input erg__input_of(const struct erg_node *node)
{
    struct erg_geometric_input input = { .kind = (uint8_t)node->value };
    memcpy(input.of, &node->index, sizeof input.of);
    return input;
}

/* The operand that needs more goes first. The other ends in the accumulator, unless the op cannot be reversed. */
static struct erg_node *unlisted_operand(const struct erg_node *node)
{
    bool b_first = node->b && (erg__reversed(node->op) == ERG_OP_TAKE || node->b->need > node->a->need);
    struct erg_node *operands[2] = { b_first ? node->b : node->a, b_first ? node->a : node->b };
    for (int k = 0; k < 2; k++)
        if (operands[k] && operands[k]->listing != node->listing)
            return operands[k];
    return NULL;
}

static struct erg_node *enter(struct erg_node *node, struct erg_node *caller)
{
    take_step(node->dag);
    node->listing = node->dag->listing;
    node->caller = caller;
    node->next = NULL;
    node->uses = 0;
    return node;
}

struct erg_list erg__list(struct erg_node *const *roots, size_t count, erg_node_test *is_leaf)
{
    struct erg_list list = { 0 };
    if (!count || roots[0]->dag->error)
        return list;
    struct erg_node **end = &list.first;
    uint32_t listing = ++roots[0]->dag->listing;
    for (size_t k = 0; k < count; k++) {
        struct erg_node *node = roots[k]->listing == listing ? NULL : enter(roots[k], NULL);
        while (node) {
            bool opens = node->a && !(is_leaf && is_leaf(node));
            struct erg_node *operand = opens ? unlisted_operand(node) : NULL;
            if (operand) {
                node = enter(operand, node);
                continue;
            }
            if (opens)
                node->a->uses++;
            if (opens && node->b)
                node->b->uses++;
            node->position = list.count++;
            *end = node;
            end = &node->next;
            node = node->caller;
        }
        roots[k]->uses++;
    }
    return list;
}
