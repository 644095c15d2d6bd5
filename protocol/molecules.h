/* A model's molecules: the sets of atoms that chemical bonds, constraints and virtual sites join. They are numbered in
 * the order of their first atoms. */
#ifndef ERG_MOLECULES_H
#define ERG_MOLECULES_H

#include "protocol/model.h"

struct erg_molecules {
    size_t count;
    int32_t *first;   /* [count + 1]: where each starts in the next two */
    int32_t *members; /* [atoms], each molecule's in rising order */
    int32_t *walk;    /* [atoms], each molecule's from its root outwards; the root is near its middle */
    int32_t *parent;  /* by atom: the one before it on the way from the root, or -1 */
    int32_t *of_atom;
};

int erg__molecules_init(struct erg_molecules *molecules, const struct erg_model *model);
void erg__molecules_fini(struct erg_molecules *molecules);

#endif
