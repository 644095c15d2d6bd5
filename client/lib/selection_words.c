#include "client/lib/selection_words.h"

#include "client/formats/element_check.h"

#include <fnmatch.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define SEPARATORS " \t\n\v\f\r,"
#define SIGNS "()<>=!&|~"
#define MEMO_BITS 8

/* A longer sign comes before its own start. */
static const struct {
    const char *text;
    enum erg_word_kind kind;
} operators[] = {
    { "(", ERG_WORD_OPEN },     { ")", ERG_WORD_CLOSE },     { "&&", ERG_WORD_AND },      { "&", ERG_WORD_AND },
    { "||", ERG_WORD_OR },      { "|", ERG_WORD_OR },        { "!=", ERG_WORD_UNEQUAL },  { "!", ERG_WORD_NOT },
    { "==", ERG_WORD_EQUAL },   { "=~", ERG_WORD_STRAY },    { "=", ERG_WORD_EQUAL },     { "<=", ERG_WORD_AT_MOST },
    { "<", ERG_WORD_BELOW },    { ">=", ERG_WORD_AT_LEAST }, { ">", ERG_WORD_ABOVE },     { "~", ERG_WORD_STRAY },
    { "and", ERG_WORD_AND },    { "or", ERG_WORD_OR },       { "not", ERG_WORD_NOT },     { "AND", ERG_WORD_AND },
    { "OR", ERG_WORD_OR },      { "NOT", ERG_WORD_NOT },     { "to", ERG_WORD_TO },       { ":", ERG_WORD_TO },
    { "-", ERG_WORD_TO },       { "eq", ERG_WORD_EQUAL },    { "ne", ERG_WORD_UNEQUAL },  { "lt", ERG_WORD_BELOW },
    { "le", ERG_WORD_AT_MOST }, { "gt", ERG_WORD_ABOVE },    { "ge", ERG_WORD_AT_LEAST },
};

struct erg_word erg__first_word(const char *text)
{
    text += strspn(text, SEPARATORS);
    if (!*text)
        return (struct erg_word){ ERG_WORD_END, text, 0 };
    if (*text == '"' || *text == '\'') { /* Further on in a word, these are primes. */
        const char *end = strchr(text + 1, *text);
        return (struct erg_word){ end ? ERG_WORD_QUOTED : ERG_WORD_STRAY, text, end ? (size_t)(end + 1 - text) : 1 };
    }
    const size_t length = strcspn(text, SEPARATORS SIGNS);
    for (size_t i = 0; i < ERG_COUNT(operators); i++) {
        size_t own = strlen(operators[i].text);
        if ((length == 0 || length == own) && strncmp(text, operators[i].text, own) == 0)
            return (struct erg_word){ operators[i].kind, text, own };
    }
    return (struct erg_word){ ERG_WORD_PLAIN, text, length };
}

/* A residue's number with no insertion code stands for all that have it. Returns where the value ends, or NULL. */
static const char *read_value(struct erg_span *span, const char *text, enum erg_keyword_kind kind)
{
    char *end = NULL;
    if (!erg__is_digit(text[*text == '-' || (kind == ERG_A_REAL && *text == '.')]))
        return NULL;
    if (kind == ERG_A_REAL) {
        text = erg__parse_number(text, &span->low);
        span->high = span->low;
        return text;
    }
    span->low = span->high = (double)strtoll(text, &end, 10);
    if (kind != ERG_A_RESIDUE_NUMBER)
        return end;
    if (erg__upper(*end) >= 'A' && erg__upper(*end) <= 'Z')
        span->low = span->high += erg__insertion_fraction(*end++);
    else
        span->high += erg__insertion_fraction('~');
    return end;
}

bool erg__word_span(struct erg_span *span, struct erg_word word, enum erg_keyword_kind kind)
{
    const bool quoted = word.kind == ERG_WORD_QUOTED;
    if (kind == ERG_AN_ELEMENT) {
        span->low = span->high = erg__element_number(word.text + quoted, word.length - (quoted ? 2 : 0));
        return span->low != 0;
    }
    struct erg_span last;
    const char *end = read_value(span, word.text, kind);
    if (end && (*end == ':' || *end == '-') && (end = read_value(&last, end + 1, kind)))
        span->high = last.high;
    return end == word.text + word.length;
}

static int compare_spans(const void *first, const void *second)
{
    const struct erg_span *a = first, *b = second;
    return (a->low > b->low) - (a->low < b->low);
}

void erg__choose_spans(uint8_t *chosen, const struct erg_facts *facts, const struct erg_keyword *keyword,
                       struct erg_span *spans, size_t count)
{
    qsort(spans, count, sizeof *spans, compare_spans);
    for (size_t k = 1; k < count; k++) /* Then only the last span that starts in time need be tried. */
        spans[k].high = fmax(spans[k].high, spans[k - 1].high);
    for (size_t atom = 0; atom < facts->model->atoms; atom++) {
        const double value = keyword->number(facts, atom);
        size_t low = 0, high = count;
        while (low < high) {
            size_t middle = (low + high) / 2;
            if (spans[middle].low <= value)
                low = middle + 1;
            else
                high = middle;
        }
        chosen[atom] |= low && value <= spans[low - 1].high;
    }
}

/* A system has few distinct names, so the answers are remembered. Returns whether any atom matched. */
static bool choose_matching(uint8_t *chosen, const struct erg_facts *facts, const struct erg_keyword *keyword,
                            const char *pattern, bool is_literal, int flags)
{
    struct {
        uint64_t key;
        bool known, matches;
    } memos[1 << MEMO_BITS] = { 0 }, *memo = NULL;
    bool any = false;
    for (size_t atom = 0; atom < facts->model->atoms; atom++) {
        const char *name = keyword->name(&facts->model->names[atom]);
        uint64_t key = 0;
        memcpy(&key, name, ERG_NAME_SIZE);
        memo = &memos[key * UINT64_C(0x9E3779B97F4A7C15) >> (64 - MEMO_BITS)];
        if (!memo->known || memo->key != key) {
            memo->known = true;
            memo->key = key;
            memo->matches = is_literal ? strcmp(pattern, name) == 0 : fnmatch(pattern, name, flags) == 0;
        }
        chosen[atom] |= memo->matches;
        any |= memo->matches;
    }
    return any;
}

void erg__choose_name(uint8_t *chosen, const struct erg_facts *facts, const struct erg_keyword *keyword,
                      const char *pattern, bool is_literal)
{
    if (!choose_matching(chosen, facts, keyword, pattern, is_literal, 0) && !is_literal)
        choose_matching(chosen, facts, keyword, pattern, false, FNM_CASEFOLD);
}
