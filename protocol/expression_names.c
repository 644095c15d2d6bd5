/* What the names of variables and functions mean in each kind of force. */
#include "protocol/expression_parse.h"

#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Functions that are no single op. */
enum { SQUARE = ERG_NODE_CONSTANT, CUBE, RECIP, SEC, CSC, COT, ATAN, CEIL, DELTA, SELECT };
enum family { PLAIN, OF_POINTS, OF_COORDINATES, PERIODIC_DISTANCE, TABULATED };

struct function {
    const char *name;
    size_t arguments;
    int what; /* an op or one of the above; a kind of input; a callee */
    enum family family;
};

static const struct function FUNCTIONS[] = {
    { "sqrt", 1, ERG_OP_SQRT, PLAIN },
    { "exp", 1, ERG_OP_EXP, PLAIN },
    { "log", 1, ERG_OP_LOG, PLAIN },
    { "sin", 1, ERG_OP_SIN, PLAIN },
    { "cos", 1, ERG_OP_COS, PLAIN },
    { "tan", 1, ERG_OP_TAN, PLAIN },
    { "sec", 1, SEC, PLAIN },
    { "csc", 1, CSC, PLAIN },
    { "cot", 1, COT, PLAIN },
    { "asin", 1, ERG_OP_ASIN, PLAIN },
    { "acos", 1, ERG_OP_ACOS, PLAIN },
    { "atan", 1, ATAN, PLAIN },
    { "atan2", 2, ERG_OP_ATAN2, PLAIN },
    { "sinh", 1, ERG_OP_SINH, PLAIN },
    { "cosh", 1, ERG_OP_COSH, PLAIN },
    { "tanh", 1, ERG_OP_TANH, PLAIN },
    { "erf", 1, ERG_OP_ERF, PLAIN },
    { "erfc", 1, ERG_OP_ERFC, PLAIN },
    { "square", 1, SQUARE, PLAIN },
    { "cube", 1, CUBE, PLAIN },
    { "recip", 1, RECIP, PLAIN },
    { "min", 2, ERG_OP_MIN, PLAIN },
    { "max", 2, ERG_OP_MAX, PLAIN },
    { "abs", 1, ERG_OP_ABS, PLAIN },
    { "floor", 1, ERG_OP_FLOOR, PLAIN },
    { "ceil", 1, CEIL, PLAIN },
    { "step", 1, ERG_OP_STEP, PLAIN },
    { "delta", 1, DELTA, PLAIN },
    { "select", 3, SELECT, PLAIN },
    { "distance", 2, ERG_IN_DISTANCE, OF_POINTS },
    { "angle", 3, ERG_IN_ANGLE, OF_POINTS },
    { "dihedral", 4, ERG_IN_DIHEDRAL, OF_POINTS },
    { "pointdistance", 6, ERG_CALL_DISTANCE, OF_COORDINATES },
    { "pointangle", 9, ERG_CALL_ANGLE, OF_COORDINATES },
    { "pointdihedral", 12, ERG_CALL_DIHEDRAL, OF_COORDINATES },
    { "periodicdistance", 6, ERG_CALL_DISTANCE, PERIODIC_DISTANCE },
};

static int compare_symbols(const void *left, const void *right)
{
    const struct erg_symbol *a = left, *b = right;
    if (a->space != b->space)
        return a->space - b->space;
    if (a->name.length != b->name.length)
        return a->name.length < b->name.length ? -1 : 1;
    return memcmp(a->name.start, b->name.start, a->name.length);
}

struct erg_symbol *erg__find_symbol(const struct erg_parser *parser, int space, struct erg_word name)
{
    struct erg_symbol key = { .space = space, .name = name };
    struct erg_symbol **found = tfind(&key, &parser->symbols, compare_symbols);
    return found ? *found : NULL;
}

void erg__define(struct erg_parser *parser, struct erg_symbol symbol)
{
    struct erg_symbol *kept = erg__dag_allocate(parser->dag, 1, sizeof *kept);
    if (!kept)
        return;
    *kept = symbol;
    struct erg_symbol **found = tsearch(kept, &parser->symbols, compare_symbols);
    if (found)
        **found = symbol;
    else
        erg__dag_fail(parser->dag, ERG_E_MEMORY, "out of memory");
    if (!found || *found != kept)
        free(kept);
}

static bool reads(struct erg_word word, const char *text)
{
    return strlen(text) == word.length && memcmp(word.start, text, word.length) == 0;
}

static bool has_points(const struct erg_custom *custom)
{
    return custom->kind == ERG_CUSTOM_COMPOUND_BOND || custom->kind == ERG_CUSTOM_CENTROID_BOND;
}

/* The place in the row that a name such as x2 or p2 is of, or -1. */
static int point_named(const struct erg_custom *custom, struct erg_word name)
{
    if (custom->kind == ERG_CUSTOM_EXTERNAL)
        return name.length == 1 ? 0 : -1;
    if (!has_points(custom) || name.length < 2 || name.start[1] == '0')
        return -1;
    size_t point = 0;
    for (size_t k = 1; k < name.length; k++) {
        point = 10 * point + (size_t)(name.start[k] - '0');
        if (name.start[k] < '0' || name.start[k] > '9' || point > custom->width)
            return -1;
    }
    return (int)point - 1;
}

static struct erg_node *geometry_named(struct erg_parser *parser, struct erg_word name)
{
    struct erg_dag *dag = parser->dag;
    enum erg_custom_kind kind = dag->custom->kind;
    if (reads(name, "r") && (kind == ERG_CUSTOM_BOND || kind == ERG_CUSTOM_NONBONDED))
        return erg__own_input(dag);
    if (reads(name, "theta") && (kind == ERG_CUSTOM_ANGLE || kind == ERG_CUSTOM_TORSION))
        return erg__own_input(dag);
    int point = point_named(dag->custom, name), letter = (unsigned char)name.start[0];
    if (point >= 0 && letter >= 'x' && letter <= 'z')
        return erg__input(dag, (struct erg_geometric_input){ ERG_IN_COORDINATE, { point, letter - 'x' } });
    if (point >= 0 && has_points(dag->custom) && letter == (kind == ERG_CUSTOM_CENTROID_BOND ? 'g' : 'p'))
        return erg__node(dag, ERG_NODE_POINT, NULL, NULL, (uint32_t)(name.start - parser->text), point);
    return NULL;
}

static struct erg_node *value_named(struct erg_parser *parser, struct erg_word name)
{
    int atom = parser->computed ? parser->atom : 0;
    if (parser->dag->custom->kind == ERG_CUSTOM_NONBONDED && !parser->computed) {
        atom = name.start[--name.length] - '1';
        if (atom != 0 && atom != 1)
            return NULL;
        const struct erg_symbol *computed = erg__find_symbol(parser, ERG_COMPUTED_NAMES, name);
        if (computed)
            return computed->node[atom];
    }
    const struct erg_symbol *column = erg__find_symbol(parser, ERG_COLUMN_NAMES, name);
    return column ? erg__node(parser->dag, atom ? ERG_NODE_OTHER : ERG_NODE_OWN, NULL, NULL, column->index, 0) : NULL;
}

struct erg_node *erg__variable(struct erg_parser *parser, struct erg_word name)
{
    const struct erg_symbol *symbol = erg__find_symbol(parser, parser->definitions, name);
    if (symbol)
        return symbol->node[0];
    struct erg_node *node = parser->computed ? NULL : geometry_named(parser, name);
    if (!node)
        node = value_named(parser, name);
    if (node)
        return node;
    symbol = erg__find_symbol(parser, ERG_GLOBAL_NAMES, name);
    return erg__node(parser->dag, symbol ? ERG_NODE_GLOBAL : ERG_NODE_UNKNOWN, NULL, NULL,
                     symbol ? symbol->index : (uint32_t)(name.start - parser->text), 0);
}

static struct erg_node *plain_function(const struct function *function, struct erg_node **arguments)
{
    struct erg_node *x = arguments[0];
    switch (function->what) {
    case SQUARE:
        return erg__whole_power(x, 2);
    case CUBE:
        return erg__whole_power(x, 3);
    case RECIP:
        return reciprocal(x);
    case SEC:
        return reciprocal(function_of(ERG_OP_COS, x));
    case CSC:
        return reciprocal(function_of(ERG_OP_SIN, x));
    case COT:
        return reciprocal(function_of(ERG_OP_TAN, x));
    case ATAN:
        return erg__apply(ERG_OP_ATAN2, x, x->dag->one);
    case CEIL:
        return scaled(function_of(ERG_OP_FLOOR, scaled(x, -1)), -1);
    case DELTA:
        return erg__apply(ERG_OP_KEEP_UNLESS, x->dag->one, x);
    case SELECT:
        return selected(x, arguments[1], arguments[2]);
    default:
        return erg__apply(function->what, x, function->arguments == 2 ? arguments[1] : NULL);
    }
}

static struct erg_node *function_of_points(struct erg_parser *parser, struct erg_word name,
                                           const struct function *function, struct erg_node **points)
{
    struct erg_geometric_input input = { .kind = (uint8_t)function->what };
    size_t last = function->arguments - 1;
    bool backwards = points[0]->value > points[last]->value; /* Each is the same from either end. */
    for (size_t k = 0; k <= last; k++) {
        if (points[k]->op != ERG_NODE_POINT)
            return erg__parse_error(parser, ERG_E_MODEL, "", name, "() takes only the names of points");
        input.of[backwards ? last - k : k] = (uint8_t)points[k]->value;
    }
    bool no_length = input.kind == ERG_IN_DISTANCE && input.of[0] == input.of[1];
    return no_length ? parser->dag->zero : erg__input(parser->dag, input);
}

static struct erg_node *call_of(const struct function *function, struct erg_node **arguments)
{
    struct erg_dag *dag = arguments[0]->dag;
    size_t count = function->arguments;
    if (function->family == PERIODIC_DISTANCE ||
        (function->family == OF_COORDINATES && dag->custom->flags & ERG_PERIODIC))
        for (uint8_t vector = 0; vector < 3; vector++)
            for (uint8_t axis = 0; axis <= vector; axis++)
                arguments[count++] = erg__input(dag, (struct erg_geometric_input){ ERG_IN_BOX, { vector, axis } });
    struct erg_node *call = erg__call((uint32_t)function->what, arguments, count);
    if (!call->depends)
        erg__lower(&call, 1);
    return call;
}

static struct function function_named(const struct erg_parser *parser, struct erg_word name)
{
    const struct erg_custom *custom = parser->dag->custom;
    const struct erg_symbol *table = erg__find_symbol(parser, ERG_FUNCTION_NAMES, name);
    if (table) {
        const struct erg_function *given = &custom->functions[table->index];
        return (struct function){ given->name, given->dimensions, ERG_CALL_TABLES + (int)table->index, TABULATED };
    }
    for (const struct function *function = FUNCTIONS; function < FUNCTIONS + ERG_COUNT(FUNCTIONS); function++) {
        bool offered = function->family == PERIODIC_DISTANCE ? custom->kind == ERG_CUSTOM_EXTERNAL
                                                             : function->family == PLAIN || has_points(custom);
        if (offered && reads(name, function->name))
            return *function;
    }
    return (struct function){ 0 };
}

struct erg_node *erg__function(struct erg_parser *parser, struct erg_word name, struct erg_node **arguments,
                               size_t count)
{
    struct function function = function_named(parser, name);
    if (!function.name)
        return erg__parse_error(parser, ERG_E_MODEL, "the function \"", name, "\" is unknown");
    if (count != function.arguments) {
        char counts[64];
        (void)snprintf(counts, sizeof counts, "() takes %zu argument%s, not %zu", function.arguments,
                       function.arguments == 1 ? "" : "s", count);
        return erg__parse_error(parser, ERG_E_MODEL, "", name, counts);
    }
    for (size_t k = 0; k < count; k++)
        if (function.family == OF_POINTS ? arguments[k]->op == ERG_NODE_UNKNOWN : erg__is_no_value(arguments[k]))
            return erg__unknown(arguments[k]);
    if (function.family == OF_POINTS)
        return function_of_points(parser, name, &function, arguments);
    return function.family == PLAIN ? plain_function(&function, arguments) : call_of(&function, arguments);
}
