/* The inside of the compiler of custom forces. An expression is a DAG in which equal nodes are one node. It is
 * parsed, regrouped so that more can be hoisted, differentiated, lowered to the ops of compiled.h, and emitted.
 *
 * Making a node never fails: the first error stays in the DAG, and from then on every new node is zero. Only the
 * parser recurses. Every other pass is a loop over a list that erg__list() makes. */
#ifndef ERG_EXPRESSION_H
#define ERG_EXPRESSION_H

#include "protocol/compiled.h"

/* These follow enum erg_op, of which a DAG has all but ERG_OP_TAKE and the two reversed ones. */
enum erg_node_op {
    ERG_NODE_CONSTANT = ERG_OP_ERFC + 1,
    ERG_NODE_GLOBAL,      /* parameter `index` */
    ERG_NODE_OWN,         /* value `index` of the row, or of a pair's first atom */
    ERG_NODE_OTHER,       /* the same of a pair's second atom */
    ERG_NODE_INPUT,       /* `value` is its kind, and each byte of `index` is one of `of` */
    ERG_NODE_POINT,       /* p1 or g1: the place `value` in the row */
    ERG_NODE_UNKNOWN,     /* Like a point, it is at `index` in the text, and does not outlive the parser. */
    ERG_NODE_WHOLE_POWER, /* a ^ index, from 2. It and the rest are gone once a DAG is lowered. */
    ERG_NODE_ARGUMENT,    /* a, and b for the next one */
    ERG_NODE_CALL,        /* of the function `index`, with the arguments a */
    ERG_NODE_PARTIAL,     /* the derivative of the call a by its argument `index` */
};

/* A periodic call has the six box inputs after the coordinates of its points. */
enum erg_callee { ERG_CALL_SQUARED_DISTANCE, ERG_CALL_DISTANCE, ERG_CALL_ANGLE, ERG_CALL_DIHEDRAL, ERG_CALL_TABLES };
#define ERG_BOX_INPUTS 6
#define ERG_MOST_ARGUMENTS (4 * 3 + ERG_BOX_INPUTS)
#define ERG_MOST_WHOLE_POWER 64

enum erg_dependence { ERG_ON_GLOBALS = 1, ERG_ON_OWN = 2, ERG_ON_OTHER = 4, ERG_ON_GEOMETRY = 8 };

struct erg_node {
    struct erg_dag *dag;
    struct erg_node *a, *b;
    double value;
    uint32_t index, id;
    uint8_t op, depends;
    uint8_t need;          /* about how many values it takes to hold while it is worked out */
    bool never_negative;   /* in any row of the force */
    bool explosive;        /* It can overflow a float at ordinary distances. */
    struct erg_node *twin; /* If it depends only on a pair's second atom: the same of the first. */
    struct erg_node *same_hash;

    /* These hold until the next erg__list(). */
    struct erg_node *next, *caller;
    uint32_t listing, position, uses;

    struct erg_node *lowered;
    uint32_t place; /* 1 more than its number among the constants, inputs, columns or uniforms */
    bool settled;   /* part of the regrouped energy, which the slopes must share as it is */
};

struct erg_dag {
    const struct erg_custom *custom;
    int error;
    struct erg_node *zero, *one;
    struct erg_node **buckets;
    struct erg_node_block *blocks;
    uint32_t nodes, listing, steps;

    double *constants;
    uint32_t constant_count, constant_room, table_entries;
    uint32_t *tables; /* for each function, 1 more than where its tables start among the constants, or 0 */
};

/* Free the DAG even if this fails. */
int erg__dag_init(struct erg_dag *dag, const struct erg_custom *custom);
void erg__dag_free(struct erg_dag *dag);
/* Only the first error counts. */
void erg__dag_fail(struct erg_dag *dag, int code, const char *format, ...) __attribute__((format(printf, 3, 4)));
/* Zeroed memory, or NULL with the DAG failed. */
void *erg__dag_allocate(struct erg_dag *dag, size_t count, size_t size);
/* Adds room for so many constants, which lasts until the next call. NULL if it fails. */
double *erg__more_constants(struct erg_dag *dag, size_t count);

/* The node as it is given. */
struct erg_node *erg__node(struct erg_dag *dag, int op, struct erg_node *a, struct erg_node *b, uint32_t index,
                           double value);
struct erg_node *erg__input(struct erg_dag *dag, struct erg_geometric_input input);
/* r or theta; NULL for a kind of force that has neither. */
struct erg_node *erg__own_input(struct erg_dag *dag);
struct erg_geometric_input erg__input_of(const struct erg_node *node);
struct erg_node *erg__call(uint32_t callee, struct erg_node *const *arguments, size_t count);
size_t erg__arguments(const struct erg_node *call, struct erg_node *arguments[ERG_MOST_ARGUMENTS]);

/* These fold constants, and drop what has no effect. `b` is NULL for an op with no operand. */
struct erg_node *erg__apply(int op, struct erg_node *a, struct erg_node *b);
struct erg_node *erg__whole_power(struct erg_node *base, int exponent);
struct erg_node *erg__lookup(struct erg_node *entry, uint32_t table, int copy); /* Copies are not shared. */
/* A node like this one, of other operands. */
struct erg_node *erg__rebuild(struct erg_node *node, struct erg_node *a, struct erg_node *b);

/* Links all that the roots need, operands first and in a good order to run, and counts their uses. What `is_leaf`
 * accepts, if it is not NULL, is listed without its operands. */
struct erg_list {
    struct erg_node *first;
    uint32_t count;
};
typedef bool erg_node_test(const struct erg_node *node);
struct erg_list erg__list(struct erg_node *const *roots, size_t count, erg_node_test *is_leaf);
#define EACH_NODE(node, list) for (struct erg_node *node = (list).first; node; node = node->next) /* NOLINT */

/* One op in double precision. For ERG_OP_LOOKUP the table follows `b`. */
double erg__operate(int op, double a, const double *b);

/* The passes. Those that take roots replace them. */
struct erg_node *erg__parse(struct erg_dag *dag, const struct erg_model *model);
void erg__regroup(struct erg_node **roots, size_t count, bool is_energy);
struct erg_node *erg__differentiate(struct erg_node *root, struct erg_node *leaf);
void erg__lower(struct erg_node **roots, size_t count);

struct erg_restraint_nodes {
    struct erg_restraint form;
    struct erg_node *columns[ERG_RESTRAINT_COLUMNS], *uniforms[ERG_RESTRAINT_UNIFORMS];
};
bool erg__find_restraint(struct erg_restraint_nodes *found, struct erg_node *energy);

/* A call in plain ops: its value, or with `by` from 0 its derivative by that argument. */
struct erg_node *erg__lower_points(uint32_t callee, struct erg_node *const *arguments, size_t count, int by);
struct erg_node *erg__lower_table(uint32_t index, struct erg_node *const *arguments, int by);

static inline size_t erg__points_of(uint32_t callee)
{
    return callee == ERG_CALL_DIHEDRAL ? 4 : callee == ERG_CALL_ANGLE ? 3 : 2;
}

static inline bool erg__is_discrete(const struct erg_node *call)
{
    return call->index >= ERG_CALL_TABLES &&
           call->dag->custom->functions[call->index - ERG_CALL_TABLES].kind == ERG_DISCRETE;
}

/* Whether the host can work it out: a constant, a uniform or a column. */
static inline bool erg__is_hoistable(const struct erg_node *node)
{
    return node->depends <= ERG_ON_OWN || node->depends == ERG_ON_OTHER;
}

static inline bool erg__commutes(int op)
{
    return op == ERG_OP_ADD || op == ERG_OP_MULTIPLY;
}

/* The op that gives the same with its operands exchanged, or ERG_OP_TAKE. */
static inline int erg__reversed(int op)
{
    if (erg__commutes(op) || op == ERG_OP_MIN || op == ERG_OP_MAX)
        return op;
    return op == ERG_OP_SUBTRACT ? ERG_OP_SUBTRACT_FROM : op == ERG_OP_DIVIDE ? ERG_OP_DIVIDE_INTO : ERG_OP_TAKE;
}

#endif
