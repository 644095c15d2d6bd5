/* The ligand that a model's ERG_LIGAND table marks. Every other atom is the receptor. */
#ifndef ERG_LIGAND_H
#define ERG_LIGAND_H

#include "protocol/model.h"

static inline bool erg__in_ligand(const struct erg_model *model, int32_t atom)
{
    return model->tables[ERG_LIGAND].count && model->tables[ERG_LIGAND].values[atom] != 0;
}

/* How many of these atoms are the ligand's. */
size_t erg__count_in_ligand(const struct erg_model *model, const int32_t *atoms, size_t count);
/* Lists its atoms in rising order, unless `atoms` is NULL, and returns how many there are. */
size_t erg__ligand_atoms(const struct erg_model *model, int32_t *atoms);
/* Replaces the table. The atoms must rise. */
int erg__ligand_mark(struct erg_model *model, size_t count, const int32_t *atoms);
/* Refuses a ligand that is empty, is everything, or has a chemical bond to the receptor. */
int erg__ligand_check(const struct erg_model *model);

/* Whether only the built-in forces between all pairs join the two, and no custom force acts on the ligand. */
bool erg__ligand_stands_apart(const struct erg_model *model);
/* The model of the ligand by itself, without custom forces. The offsets must have been folded in. */
int erg__ligand_model(struct erg_model **ligand, const struct erg_model *model);

#endif
