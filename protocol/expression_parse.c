/* The grammar of OpenMM's expressions. */
#include "protocol/expression_parse.h"

#include <locale.h>
#include <math.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#define SPACES " \t\n\v\f\r"
#define OPERATORS "+-*/^"
#define DIGITS "0123456789"
#define QUOTED(number) #number
#define AS_TEXT(macro) QUOTED(macro)
#define SHOWN_BYTES 40 /* of a word or an excerpt */

enum level { SUMS, PRODUCTS, NEGATIONS, POWERS };

static bool continues_character(char byte)
{
    return (byte & 0xc0) == 0x80;
}

/* One line of whole UTF-8 characters. */
static void show(char shown[SHOWN_BYTES + 1], struct erg_word word)
{
    size_t length = ERG_MIN(word.length, SHOWN_BYTES);
    while (length && length < word.length && continues_character(word.start[length]))
        length--;
    for (size_t k = 0; k < length; k++)
        shown[k] = (char)((unsigned char)word.start[k] < ' ' || word.start[k] == 0x7f ? ' ' : word.start[k]);
    shown[length] = 0;
}

struct erg_node *erg__parse_error(struct erg_parser *parser, int code, const char *before, struct erg_word word,
                                  const char *after)
{
    if (parser->dag->error)
        return parser->dag->zero;
    size_t character = 1;
    for (const char *at = parser->text; at < word.start; at++)
        character += !continues_character(*at);
    const char *from = word.start - ERG_MIN(word.start - parser->text, SHOWN_BYTES / 2);
    while (from < word.start && continues_character(*from))
        from++;
    char name[SHOWN_BYTES + 1], excerpt[SHOWN_BYTES + 1];
    show(name, word);
    show(excerpt, (struct erg_word){ from, strlen(from) });
    erg__dag_fail(parser->dag, code, "%s%s%s, at character %zu of %s%s, near \"%s\"", before, name, after, character,
                  parser->computed ? "the computed value " : "its energy", parser->computed ? parser->computed : "",
                  excerpt);
    return parser->dag->zero;
}

/* The next character that is no space, or 0 at the end of the statement or after an error. */
static char peek(struct erg_parser *parser)
{
    parser->at += strspn(parser->at, SPACES);
    return (char)(parser->at < parser->end && !parser->dag->error ? *parser->at : 0);
}

static struct erg_word word_at(const char *start)
{
    return (struct erg_word){ start, strcspn(start, SPACES OPERATORS "(),;") };
}

static struct erg_node *expected(struct erg_parser *parser, const char *what)
{
    return erg__parse_error(parser, ERG_E_MODEL, what, (struct erg_word){ parser->at, 0 }, " is expected");
}

static struct erg_node *parse_number(struct erg_parser *parser)
{
    const char *start = parser->at, *end = start + strspn(start, DIGITS);
    if (*end == '.')
        end += 1 + strspn(end + 1, DIGITS);
    if (*end == 'e' || *end == 'E') {
        end += 1 + (end[1] == '+' || end[1] == '-');
        end += strspn(end, DIGITS);
    }
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain) {
        erg__dag_fail(parser->dag, ERG_E_MEMORY, "out of memory");
        return parser->dag->zero;
    }
    char *stop;
    double value = strtod_l(start, &stop, plain);
    freelocale(plain);
    parser->at = end;
    if (stop != end || !isfinite(value))
        return erg__parse_error(parser, ERG_E_MODEL, "\"", (struct erg_word){ start, ERG_MAX(end, stop) - start },
                                "\" is not a finite decimal number");
    return number(parser->dag, value);
}

static struct erg_node *combine(int op, struct erg_node *a, struct erg_node *b)
{
    if (erg__is_no_value(a) || erg__is_no_value(b))
        return erg__unknown(erg__is_no_value(a) ? a : b);
    return erg__apply(op, a, b);
}

/* NOLINTBEGIN(misc-no-recursion): no deeper than ERG_MAX_NESTING */
static struct erg_node *parse_level(struct erg_parser *parser, enum level level);

static void close_bracket(struct erg_parser *parser)
{
    if (peek(parser) == ')')
        parser->at++;
    else
        expected(parser, "an operator or \")\"");
}

static struct erg_node *parse_call(struct erg_parser *parser, struct erg_word name)
{
    struct erg_node *arguments[ERG_MOST_ARGUMENTS];
    size_t count = 0;
    do {
        parser->at++;
        arguments[ERG_MIN(count, ERG_MOST_ARGUMENTS - 1)] = parse_level(parser, SUMS);
        count++;
    } while (peek(parser) == ',');
    close_bracket(parser);
    return parser->dag->error ? parser->dag->zero : erg__function(parser, name, arguments, count);
}

static struct erg_node *parse_value(struct erg_parser *parser)
{
    char first = peek(parser);
    if (first == '(') {
        parser->at++;
        struct erg_node *inside = parse_level(parser, SUMS);
        close_bracket(parser);
        return inside;
    }
    if (first == '-') {
        parser->at++;
        return combine(ERG_OP_MULTIPLY, parse_level(parser, NEGATIONS), number(parser->dag, -1));
    }
    if (first && strchr(DIGITS ".", first))
        return parse_number(parser);
    struct erg_word name = word_at(parser->at);
    if (!first || !name.length)
        return expected(parser, "a value");
    parser->at += name.length;
    return *parser->at == '(' ? parse_call(parser, name) : erg__variable(parser, name);
}

/* A value, and the operators after it that bind at least as tightly as `level`. */
static struct erg_node *parse_level(struct erg_parser *parser, enum level level)
{
    static const struct {
        enum erg_op op;
        enum level level, right;
    } operators[] = { { ERG_OP_ADD, SUMS, PRODUCTS },
                      { ERG_OP_SUBTRACT, SUMS, PRODUCTS },
                      { ERG_OP_MULTIPLY, PRODUCTS, NEGATIONS },
                      { ERG_OP_DIVIDE, PRODUCTS, NEGATIONS },
                      { ERG_OP_POWER, POWERS, POWERS } };
    static const char signs[] = OPERATORS;
    if (parser->depth > ERG_MAX_NESTING)
        return erg__parse_error(parser, ERG_E_LIMIT, "it is nested more than " AS_TEXT(ERG_MAX_NESTING) " deep",
                                (struct erg_word){ parser->at, 0 }, "");
    parser->depth++;
    struct erg_node *left = parse_value(parser);
    for (char sign = peek(parser); sign; sign = peek(parser)) {
        const char *found = strchr(signs, sign);
        if (!found || operators[found - signs].level < level)
            break;
        parser->at++;
        left = combine(operators[found - signs].op, left, parse_level(parser, operators[found - signs].right));
    }
    parser->depth--;
    return left;
}
/* NOLINTEND(misc-no-recursion) */

static struct erg_node *parse_to_end(struct erg_parser *parser)
{
    struct erg_node *node = parse_level(parser, SUMS);
    return peek(parser) ? expected(parser, "an operator") : node;
}

static void parse_definition(struct erg_parser *parser)
{
    if (!peek(parser))
        return;
    const char *equals = memchr(parser->at, '=', parser->end - parser->at);
    if (!equals || equals == parser->at) {
        expected(parser, "a definition such as \"name = value\"");
        return;
    }
    struct erg_word name = { parser->at, equals - parser->at };
    while (strchr(SPACES, name.start[name.length - 1]))
        name.length--;
    parser->at = equals + 1;
    erg__define(parser, (struct erg_symbol){ parser->definitions, name, .node = { parse_to_end(parser) } });
}

static struct erg_node *refuse_name(struct erg_parser *parser, struct erg_word name)
{
    /* All definitions are known by now, so one that was not known then stands at or before the use. */
    if (erg__find_symbol(parser, parser->definitions, name))
        return erg__parse_error(parser, ERG_E_MODEL, "\"", name,
                                "\" has a circular definition, or one that does not come after its use");
    if (erg__variable(parser, name)->op == ERG_NODE_POINT)
        return erg__parse_error(parser, ERG_E_MODEL, "the point \"", name, "\" is not a number");
    return erg__parse_error(parser, ERG_E_MODEL, "the name \"", name, "\" is unknown");
}

/* Definitions are read from the last to the first, and each sees only those after it. */
static struct erg_node *parse_text(struct erg_parser *parser, const char *text)
{
    parser->definitions++;
    parser->text = text;
    parser->end = text + strlen(text);
    for (const char *stop; (stop = memrchr(text, ';', parser->end - text)); parser->end = stop) {
        parser->at = stop + 1;
        parse_definition(parser);
    }
    parser->at = text;
    struct erg_node *node = parse_to_end(parser);
    return erg__is_no_value(node) ? refuse_name(parser, word_at(text + node->index)) : node;
}

static struct erg_symbol symbol_of(enum erg_namespace space, const char *name, size_t index)
{
    return (struct erg_symbol){ space, { name, strlen(name) }, .index = (uint32_t)index };
}

static bool is_short_enough(const struct erg_custom *custom)
{
    size_t length = strnlen(custom->energy, ERG_MAX_EXPRESSION + 1);
    for (size_t k = 0; k < custom->computed_count && length <= ERG_MAX_EXPRESSION; k++)
        length += strnlen(custom->computed[k], ERG_MAX_EXPRESSION + 1);
    return length <= ERG_MAX_EXPRESSION;
}

struct erg_node *erg__parse(struct erg_dag *dag, const struct erg_model *model)
{
    const struct erg_custom *custom = dag->custom;
    if (!is_short_enough(custom)) {
        erg__dag_fail(dag, ERG_E_LIMIT, "its expressions are longer than %d bytes", ERG_MAX_EXPRESSION);
        return dag->zero;
    }
    struct erg_parser parser = { .dag = dag, .definitions = ERG_DEFINED_NAMES };
    for (size_t k = 0; k < model->parameter_count; k++)
        erg__define(&parser, symbol_of(ERG_GLOBAL_NAMES, model->parameters[k].name, k));
    for (size_t k = 0; k < custom->columns; k++)
        erg__define(&parser, symbol_of(ERG_COLUMN_NAMES, custom->column_names[k], k));
    for (size_t k = 0; k < custom->function_count; k++)
        erg__define(&parser, symbol_of(ERG_FUNCTION_NAMES, custom->functions[k].name, k));
    for (size_t k = 0; k < custom->computed_count && !dag->error; k++) {
        struct erg_symbol symbol = symbol_of(ERG_COMPUTED_NAMES, custom->computed_names[k], k);
        parser.computed = custom->computed_names[k];
        for (parser.atom = 0; parser.atom < 2; parser.atom++)
            symbol.node[parser.atom] = parse_text(&parser, custom->computed[k]);
        erg__define(&parser, symbol);
    }
    parser.computed = NULL;
    struct erg_node *energy = parse_text(&parser, custom->energy);
    tdestroy(parser.symbols, free);
    return energy;
}
