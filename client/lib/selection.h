/* Selections (docs/selections.md). selection.c parses one and evaluates it as it goes, selection_words.c reads and
 * matches its values, and selection_keywords.c knows what each keyword says of an atom. */
#ifndef ERG_SELECTION_H
#define ERG_SELECTION_H

#include "client/formats/atom_name.h"
#include "protocol/model.h"

#include "erg.h"

#define ERG_MAX_SELECTION (1 << 20)  /* bytes */
#define ERG_MAX_SELECTION_TESTS 4096 /* passes over the atoms: one for each keyword, and for each name after one */
#define ERG_MAX_SELECTION_DEPTH 32   /* brackets */

#define ERG_HOW_TO_NAME "give a PDB or GRO file of the same atoms, with --names FILE or erg_model_read_names()"

/* A model, and what has been worked out about it for one selection. It starts as zeros, but for its model. */
struct erg_facts {
    const struct erg_model *model;
    int32_t *molecule_of;
    uint8_t *elements; /* 0 where unknown, and UINT8_MAX for what is no atom */
};

enum erg_keyword_kind { ERG_A_CLASS, ERG_A_WHOLE, ERG_A_RESIDUE_NUMBER, ERG_A_REAL, ERG_A_NAME, ERG_AN_ELEMENT };

struct erg_keyword {
    const char *word;
    enum erg_keyword_kind kind;
    /* Fails if the model cannot answer. The others may be called only after it. */
    int (*prepare)(struct erg_facts *facts);
    /* For a class, 1 or 0. A residue's number has its insertion code in the fraction. */
    double (*number)(const struct erg_facts *facts, size_t atom);
    const char *(*name)(const struct erg_atom_name *name); /* ERG_NAME_SIZE bytes */
};

/* NULL if the word is none. */
const struct erg_keyword *erg__keyword(const char *word, size_t length);
void erg__facts_free(struct erg_facts *facts);

/* The fraction that stands for an insertion code. */
static inline double erg__insertion_fraction(char code)
{
    return erg__upper(code) / 128.0;
}

#endif
