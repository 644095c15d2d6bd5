/* The words of a selection, and the values that they spell. */
#ifndef ERG_SELECTION_WORDS_H
#define ERG_SELECTION_WORDS_H

#include "client/lib/selection.h"

enum erg_word_kind {
    ERG_WORD_PLAIN,
    ERG_WORD_QUOTED,
    ERG_WORD_STRAY, /* a sign with no meaning, or a quote with no end */
    ERG_WORD_END,
    ERG_WORD_OPEN,
    ERG_WORD_CLOSE,
    ERG_WORD_AND,
    ERG_WORD_OR,
    ERG_WORD_NOT,
    ERG_WORD_TO,
    ERG_WORD_EQUAL,
    ERG_WORD_UNEQUAL,
    ERG_WORD_BELOW,
    ERG_WORD_AT_MOST,
    ERG_WORD_ABOVE,
    ERG_WORD_AT_LEAST,
};

struct erg_word {
    enum erg_word_kind kind;
    const char *text; /* with its quotes */
    size_t length;
};

/* From `low` to `high`, both included. */
struct erg_span {
    double low, high;
};

/* The first word of `text`. The next starts where it ends. */
struct erg_word erg__first_word(const char *text);
/* Reads a value, or a range with no spaces in it, for a keyword of that kind. */
bool erg__word_span(struct erg_span *span, struct erg_word word, enum erg_keyword_kind kind);

/* Both set chosen[atoms] to 1 where an atom matches, and leave the rest. The first sorts its spans. */
void erg__choose_spans(uint8_t *chosen, const struct erg_facts *facts, const struct erg_keyword *keyword,
                       struct erg_span *spans, size_t count);
void erg__choose_name(uint8_t *chosen, const struct erg_facts *facts, const struct erg_keyword *keyword,
                      const char *pattern, bool is_literal);

#endif
