/* erg_model_select: recursive descent, where each rule fills a flag for every atom.
 *
 *     either = both { "or" both }       both = factor { "and" factor }
 *     factor = { "not" } ( "(" either ")" | CLASS | KEYWORD [ "==" | "!=" ] VALUE... | KEYWORD COMPARISON VALUE ) */
#include "client/lib/selection_words.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SHOWN 60 /* bytes of a selection in a message */
#define MAX_PATTERN 64

struct parser {
    const char *selection;
    struct erg_word word; /* the next */
    struct erg_facts facts;
    size_t atoms, tests, depth;
};

static int parse_either(struct parser *parser, uint8_t *chosen);

static void advance(struct parser *parser)
{
    parser->word = erg__first_word(parser->word.text + parser->word.length);
}

static bool take(struct parser *parser, enum erg_word_kind kind)
{
    if (parser->word.kind != kind)
        return false;
    advance(parser);
    return true;
}

/* Puts the place of the next word before this thread's message. */
static int blame(const struct parser *parser, int err)
{
    const struct erg_word *word = &parser->word;
    if (word->kind == ERG_WORD_END)
        return ERG_FAIL(err, "at its end: %s", erg__message());
    return ERG_FAIL(err, "at character %td, \"%.*s\": %s", word->text - parser->selection + 1,
                    (int)ERG_MIN(word->length, SHOWN), word->text, erg__message());
}

/* Other programs' words, which would else pass for names. */
static const char *refusal(struct erg_word word)
{
    static const char *const geometric[] = { "around", "within",  "exwithin", "sphzone", "sphlayer",
                                             "cyzone", "cylayer", "isolayer", "point" };
    for (size_t i = 0; i < ERG_COUNT(geometric); i++)
        if (erg__is_word(word.text, word.length, geometric[i]))
            return "a selection does not depend on positions; 'erg contacts' finds what is near";
    if (word.kind != ERG_WORD_STRAY)
        return NULL;
    return strchr("=~", *word.text) ? "there are no regular expressions; use the wildcards * and ?"
                                    : "this quote is not closed";
}

static int expected(const struct parser *parser, const char *what)
{
    const char *reason = refusal(parser->word);
    return blame(parser, ERG_FAIL(ERG_E_ARGUMENT, "%s%s", reason ? "" : "expected ", reason ? reason : what));
}

static int count_test(struct parser *parser)
{
    if (++parser->tests <= ERG_MAX_SELECTION_TESTS)
        return 0;
    return blame(parser,
                 ERG_FAIL(ERG_E_LIMIT, "past the limit of %d keywords and names; list numbers after one keyword",
                          ERG_MAX_SELECTION_TESTS));
}

/* A keyword in lower case ends a list, so that a forgotten "and" is noticed. WATER and ALL may be residues. */
static bool is_value(struct erg_word word)
{
    if (word.kind != ERG_WORD_PLAIN)
        return word.kind == ERG_WORD_QUOTED;
    return !refusal(word) && !(*word.text >= 'a' && erg__keyword(word.text, word.length));
}

static int parse_names(struct parser *parser, uint8_t *chosen, const struct erg_keyword *keyword)
{
    do {
        const struct erg_word word = parser->word;
        const bool quoted = word.kind == ERG_WORD_QUOTED;
        char pattern[MAX_PATTERN];
        if (!is_value(word))
            return expected(parser, "a name; put one in quotes if it is also a keyword");
        if (word.length >= sizeof pattern)
            return expected(parser, "a shorter name");
        int err = count_test(parser);
        if (err)
            return err;
        snprintf(pattern, sizeof pattern, "%.*s", (int)word.length - 2 * quoted, word.text + quoted);
        erg__choose_name(chosen, &parser->facts, keyword, pattern, quoted);
        advance(parser);
        if (parser->word.kind == ERG_WORD_TO)
            return expected(parser, "another name, since names have no ranges");
    } while (is_value(parser->word));
    return 0;
}

static int parse_span(struct parser *parser, struct erg_span *span, const struct erg_keyword *keyword)
{
    static const char *const values[] = {
        [ERG_A_WHOLE] = "a whole number or a range, counting from 0",
        [ERG_A_RESIDUE_NUMBER] = "a residue's number or a range, such as 52, 52A or 1-10",
        [ERG_A_REAL] = "a number or a range",
        [ERG_AN_ELEMENT] = "the symbol of an element",
    };
    if (!is_value(parser->word) || !erg__word_span(span, parser->word, keyword->kind))
        return expected(parser, strcmp(keyword->word, "chainid") == 0 ? "a number from 0; for a name, write chain A"
                                                                      : values[keyword->kind]);
    if (span->high < span->low)
        return expected(parser, "a range that rises");
    advance(parser);
    return 0;
}

static int parse_range(struct parser *parser, struct erg_span *span, const struct erg_keyword *keyword)
{
    int err = parse_span(parser, span, keyword);
    if (err || keyword->kind == ERG_AN_ELEMENT || !take(parser, ERG_WORD_TO))
        return err;
    const struct erg_word end = parser->word;
    struct erg_span last = { 0 };
    if ((err = parse_span(parser, &last, keyword)) || (span->high = last.high) >= span->low)
        return err;
    parser->word = end;
    return expected(parser, "a range that rises");
}

static int parse_numbers(struct parser *parser, uint8_t *chosen, const struct erg_keyword *keyword)
{
    size_t count = 0, most = 1;
    for (struct erg_word word = parser->word; is_value(word) || word.kind == ERG_WORD_TO; most++)
        word = erg__first_word(word.text + word.length);
    struct erg_span *spans = calloc(most, sizeof *spans);
    if (!spans)
        return ERG_NO_MEMORY();
    int err = 0;
    do
        err = parse_range(parser, &spans[count++], keyword);
    while (!err && is_value(parser->word));
    if (!err)
        erg__choose_spans(chosen, &parser->facts, keyword, spans, count);
    free(spans);
    return err;
}

static int parse_comparison(struct parser *parser, uint8_t *chosen, const struct erg_keyword *keyword)
{
    const enum erg_word_kind comparison = parser->word.kind;
    struct erg_span value = { 0 }, span = { -INFINITY, INFINITY };
    if (keyword->kind == ERG_A_NAME || keyword->kind == ERG_AN_ELEMENT)
        return expected(parser, "a name, since names have no order");
    advance(parser);
    int err = parse_span(parser, &value, keyword);
    if (err)
        return err;
    if (comparison == ERG_WORD_BELOW || comparison == ERG_WORD_AT_MOST)
        span.high = comparison == ERG_WORD_BELOW ? nextafter(value.low, -INFINITY) : value.high;
    else
        span.low = comparison == ERG_WORD_ABOVE ? nextafter(value.high, INFINITY) : value.low;
    erg__choose_spans(chosen, &parser->facts, keyword, &span, 1);
    return 0;
}

static int parse_test(struct parser *parser, uint8_t *chosen, bool *negated)
{
    const struct erg_keyword *keyword = erg__keyword(parser->word.text, parser->word.length);
    if (!keyword)
        return expected(parser, "a keyword: index, name, resname, resid, resindex, chain, chainid, segid, molecule, "
                                "element, mass, all, protein, backbone, nucleic, water or hydrogen");
    int err = count_test(parser);
    if (err)
        return err;
    if ((err = keyword->prepare(&parser->facts)))
        return blame(parser, err);
    advance(parser);
    for (size_t atom = 0; atom < parser->atoms; atom++)
        chosen[atom] = keyword->kind == ERG_A_CLASS && keyword->number(&parser->facts, atom) != 0;
    if (keyword->kind == ERG_A_CLASS)
        return 0;
    if (parser->word.kind >= ERG_WORD_BELOW)
        return parse_comparison(parser, chosen, keyword);
    if (!take(parser, ERG_WORD_EQUAL))
        *negated ^= take(parser, ERG_WORD_UNEQUAL);
    return (keyword->kind == ERG_A_NAME ? parse_names : parse_numbers)(parser, chosen, keyword);
}

static int parse_brackets(struct parser *parser, uint8_t *chosen)
{
    if (++parser->depth > ERG_MAX_SELECTION_DEPTH)
        return blame(parser, ERG_FAIL(ERG_E_LIMIT, "past the limit of %d nested brackets", ERG_MAX_SELECTION_DEPTH));
    advance(parser);
    int err = parse_either(parser, chosen);
    parser->depth--;
    return err || take(parser, ERG_WORD_CLOSE) ? err : expected(parser, "\"and\", \"or\" or \")\"");
}

static int parse_factor(struct parser *parser, uint8_t *chosen)
{
    bool negated = false;
    while (take(parser, ERG_WORD_NOT))
        negated = !negated;
    int err =
        parser->word.kind == ERG_WORD_OPEN ? parse_brackets(parser, chosen) : parse_test(parser, chosen, &negated);
    for (size_t atom = 0; !err && negated && atom < parser->atoms; atom++)
        chosen[atom] = !chosen[atom];
    return err;
}

static int parse_series(struct parser *parser, uint8_t *chosen, enum erg_word_kind joint,
                        int (*parse_part)(struct parser *, uint8_t *))
{
    int err = parse_part(parser, chosen);
    if (err || parser->word.kind != joint)
        return err;
    uint8_t *part = calloc(parser->atoms, 1);
    if (!part)
        return ERG_NO_MEMORY();
    while (take(parser, joint) && !(err = parse_part(parser, part)))
        for (size_t atom = 0; atom < parser->atoms; atom++)
            chosen[atom] = joint == ERG_WORD_AND ? chosen[atom] & part[atom] : chosen[atom] | part[atom];
    free(part);
    return err;
}

static int parse_both(struct parser *parser, uint8_t *chosen)
{
    return parse_series(parser, chosen, ERG_WORD_AND, parse_factor);
}

static int parse_either(struct parser *parser, uint8_t *chosen)
{
    return parse_series(parser, chosen, ERG_WORD_OR, parse_both);
}

static int choose(uint8_t *chosen, const erg_model *model, const char *selection)
{
    if (strnlen(selection, ERG_MAX_SELECTION + 1) > ERG_MAX_SELECTION)
        return ERG_FAIL(ERG_E_LIMIT, "is past the limit of %d bytes", ERG_MAX_SELECTION);
    struct parser parser = {
        .selection = selection, .word = erg__first_word(selection), .facts.model = model, .atoms = model->atoms
    };
    int err = parse_either(&parser, chosen);
    if (!err && parser.word.kind != ERG_WORD_END)
        err = expected(&parser, "\"and\", \"or\" or the end");
    erg__facts_free(&parser.facts);
    return err || memchr(chosen, 1, model->atoms) ? err : ERG_FAIL(ERG_E_ARGUMENT, "matches no atom");
}

int erg_model_select(const erg_model *model, const char *selection, int32_t *atoms)
{
    if (!model || !selection)
        return ERG_NULL_ARGUMENT();
    uint8_t *chosen = calloc(model->atoms, 1);
    if (!chosen)
        return ERG_NO_MEMORY();
    int count = 0, err = choose(chosen, model, selection);
    for (size_t atom = 0; !err && atom < model->atoms; atom++) {
        if (chosen[atom] && atoms)
            atoms[count] = (int32_t)atom;
        count += chosen[atom];
    }
    free(chosen);
    if (err)
        return ERG_FAIL(err, "the selection \"%.*s%s\" %s", SHOWN, selection,
                        strnlen(selection, SHOWN + 1) > SHOWN ? "..." : "", erg__message());
    return count;
}
