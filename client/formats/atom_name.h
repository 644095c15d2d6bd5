/* What files call an atom, kept for writing others. */
#ifndef ERG_ATOM_NAME_H
#define ERG_ATOM_NAME_H

#include "protocol/base.h"

#include <stdio.h>

/* Fields of a PDB record. Each is empty, or 0, where no file has said. */
struct erg_atom_name {
    char atom[5], residue[5];
    char residue_id[7]; /* the chain, the number and the insertion code */
    uint8_t element;
    bool hetero;
};

/* Numbers go round after 9999, as most programs write them. */
static inline void erg__atom_name_set(struct erg_atom_name *name, const char *atom, const char *residue, size_t number)
{
    snprintf(name->atom, sizeof name->atom, "%.4s", atom);
    snprintf(name->residue, sizeof name->residue, "%3.4s", residue);
    snprintf(name->residue_id, sizeof name->residue_id, " %4zu ", number % 10000);
}

/* Fills names[atoms] if the file is a prmtop that has them, and else does nothing (prmtop.c). */
void erg__prmtop_names(struct erg_atom_name *names, size_t atoms, const char *path);

#endif
