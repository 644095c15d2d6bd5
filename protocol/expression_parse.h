/* What the parser's grammar shares with its vocabulary. */
#ifndef ERG_EXPRESSION_PARSE_H
#define ERG_EXPRESSION_PARSE_H

#include "protocol/expression_algebra.h"

enum erg_namespace { ERG_GLOBAL_NAMES, ERG_COLUMN_NAMES, ERG_COMPUTED_NAMES, ERG_FUNCTION_NAMES, ERG_DEFINED_NAMES };

struct erg_word {
    const char *start;
    size_t length;
};

struct erg_symbol {
    int space; /* Each text that is parsed has its own, from ERG_DEFINED_NAMES on. */
    struct erg_word name;
    uint32_t index;
    struct erg_node *node[2]; /* of a computed value, one for each atom */
};

struct erg_parser {
    struct erg_dag *dag;
    void *symbols; /* a tree of tsearch() */
    int definitions;
    const char *computed; /* the name of the computed value being read, or NULL for the energy */
    int atom;             /* whose it is: 0 or 1 */
    const char *text, *at, *end;
    int depth;
};

/* Fails the DAG with "BEFORE WORD AFTER" and the word's place. Returns zero, as a node. */
struct erg_node *erg__parse_error(struct erg_parser *parser, int code, const char *before, struct erg_word word,
                                  const char *after);

/* Replaces any earlier symbol of that name and space. */
void erg__define(struct erg_parser *parser, struct erg_symbol symbol);
struct erg_symbol *erg__find_symbol(const struct erg_parser *parser, int space, struct erg_word name);
struct erg_node *erg__variable(struct erg_parser *parser, struct erg_word name);
struct erg_node *erg__function(struct erg_parser *parser, struct erg_word name, struct erg_node **arguments,
                               size_t count);

/* An unknown name is an error only if the energy needs it, so it stands in for whatever is made of it. */
static inline bool erg__is_no_value(const struct erg_node *node)
{
    return node->op == ERG_NODE_UNKNOWN || node->op == ERG_NODE_POINT;
}

static inline struct erg_node *erg__unknown(const struct erg_node *node)
{
    return erg__node(node->dag, ERG_NODE_UNKNOWN, NULL, NULL, node->index, 0);
}

#endif
