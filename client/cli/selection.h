/* Names and selections for every command. source_open() has given the model whatever names there are.
 * For residues, check source_residues() first; labels then cannot fail, and any thread may ask for them. */
#ifndef ERG_CLI_SELECTION_H
#define ERG_CLI_SELECTION_H

#include "client/cli/source.h"
#include "client/cli/spell.h"

struct selection {
    int32_t *atoms; /* rising; free() it, whatever the result */
    size_t count;   /* at least 1 */
};

/* `option` is for messages, as in "--group". */
int select_atoms(struct selection *selection, const struct source *source, const char *option, const char *text);
/* Fills residue_of[atoms], unless it is NULL, and `count`. Fails, saying what to do, where there are no names. */
int source_residues(const struct source *source, int32_t *residue_of, size_t *count);

/* "A:LEU99:CA", or with no names "C#17"; and "A:LEU99". Both are printable ASCII, which a table may show as it is.
 * For JSON and CSV, pass them through label_for(). */
struct spelt spell_atom(const struct source *source, size_t atom);
struct spelt spell_residue(const struct source *source, size_t residue);

/* For source_open(): reads --names, or else looks for names in the usual places. */
int source_find_names(struct source *source);

#endif
