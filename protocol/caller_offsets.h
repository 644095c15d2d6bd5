/* The atoms and exceptions that have offsets: their rows and words for any values of the global parameters. */
#ifndef ERG_CALLER_OFFSETS_H
#define ERG_CALLER_OFFSETS_H

#include "protocol/variables.h"

/* What a parameter's offsets change. */
enum erg_effect { ERG_ON_CHARGES = 1, ERG_ON_SIGMAS = 2, ERG_ON_ATOM_EPSILONS = 4, ERG_ON_EXCEPTION_EPSILONS = 8 };

typedef double erg_words[ERG_ATOM_WORDS]; /* An exception leaves the last unused. */

/* An entry is an atom or an exception. The atoms come first. */
struct erg_offsets {
    const struct erg_model *model;
    size_t atoms, entries, count;
    int32_t *row_of;           /* by entry */
    uint32_t *word_of;         /* by entry: where it starts among a frame's words */
    struct erg_offset *listed; /* [count], with an entry in place of each row */
    uint8_t *effects;          /* by parameter */
    double (*rows)[3], (*rates)[3];
};

/* The model must outlive it, and its rows may change. Finish it even if this fails. */
int erg__offsets_init(struct erg_offsets *offsets, const struct erg_model *model, const struct erg_variables *at);
void erg__offsets_fini(struct erg_offsets *offsets);

/* Works out `rows`, which the rest read. */
void erg__offsets_apply(struct erg_offsets *offsets, const double *parameters);
/* The same, and refuses rows that a model could not have. */
int erg__offsets_check(struct erg_offsets *offsets, const double *parameters);
void erg__offsets_words(const struct erg_offsets *offsets, erg_words *words);

/* Works out `rates`: the derivatives of the rows by one parameter. */
void erg__offsets_rates(struct erg_offsets *offsets, size_t parameter);
/* Gives the words some steps along their tangent for that parameter. Returns how many steps the parameter's unit is, or
 * NaN if the tangent is infinite. Steps are short if the parameter changes sigmas, and else long. */
double erg__offsets_step(struct erg_offsets *offsets, size_t parameter, double steps, erg_words *words);

#endif
