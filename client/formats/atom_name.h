/* What a file calls an atom, and where it puts it. A model has one for each atom, or none. */
#ifndef ERG_ATOM_NAME_H
#define ERG_ATOM_NAME_H

#include "client/formats/input.h"

#define ERG_NAME_SIZE 8

/* Text is printable ASCII with no spaces around it, padded with zeros, and empty where the file gives none. */
struct erg_atom_name {
    char atom[ERG_NAME_SIZE], residue[ERG_NAME_SIZE], chain[ERG_NAME_SIZE], segment[ERG_NAME_SIZE];
    char written_number[ERG_NAME_SIZE]; /* the residue's, as the file spells it */
    int32_t number;
    int32_t residue_index, chain_index, first_atom; /* the last is the residue's */
    char insertion;                                 /* or 0 */
    uint8_t element;                                /* the file's, or 0 */
    bool hetero;
    bool starts_early; /* A PDB file has the name in its first column. */
    bool has_namesake; /* Another residue has the same chain, name and number. */
};

/* CHARMM's files have segments in place of chains. */
static inline const char *erg__name_chain_or_segment(const struct erg_atom_name *name)
{
    return *name->chain ? name->chain : name->segment;
}

/* Takes at most `width` bytes. */
void erg__name_set(char name[ERG_NAME_SIZE], const char *text, size_t width);
/* For a file with a line an atom: works out the numbers and indices of names[atom] from its text and the atom before.
 * A residue's number has `digits` columns. */
void erg__name_place(struct erg_atom_name *names, size_t atom, int digits, bool starts_chain);

/* erg_model_read_names(), with the flags of erg_reader_open_for(). A format with no names is ERG_E_UNSUPPORTED. */
struct erg_model;
int erg__model_read_names(struct erg_model *model, const char *path, unsigned flags);
/* The model takes over names[atoms], whatever the result (names.c). */
int erg__model_take_names(struct erg_model *model, struct erg_atom_name *names);
/* Fills names[atoms] from a prmtop of as many atoms (prmtop.c). */
int erg__prmtop_read_names(struct erg_atom_name *names, size_t atoms, struct erg_input *input);

#endif
