/* An Amber prmtop on its way to a model. Its meaning follows OpenMM's AmberPrmtopFile, with no constraints. */
#ifndef ERG_PRMTOP_H
#define ERG_PRMTOP_H

#include "client/formats/prmtop_sections.h"

#define ERG_KJ_PER_KCAL 4.184

/* Places in the section POINTERS, under Amber's names. */
enum erg_pointer {
    ERG_NATOM = 0,
    ERG_NTYPES = 1,
    ERG_NBONH = 2,
    ERG_NTHETH = 4,
    ERG_NPHIH = 6,
    ERG_NRES = 11,
    ERG_NBONA = 12,
    ERG_NTHETA = 13,
    ERG_NPHIA = 14,
    ERG_IFPERT = 20,
    ERG_IFBOX = 27,
    ERG_IFCAP = 29,
    ERG_POINTER_COUNT
};

struct erg_prmtop {
    struct erg_sections file;
    struct erg_model *model;
    const struct erg_read_options *options;
    size_t pointers[ERG_POINTER_COUNT];
    bool chamber;
    const struct erg_section *torsions[2]; /* with hydrogen and without, once erg__prmtop_bonded() has checked them */
};

/* The steps of reading, in their order. Each may assume that those before it succeeded, and leaves a failure in
 * file.error. */
void erg__prmtop_settings(struct erg_prmtop *prmtop);
void erg__prmtop_bonded(struct erg_prmtop *prmtop);
void erg__prmtop_pairs(struct erg_prmtop *prmtop);
void erg__prmtop_sites(struct erg_prmtop *prmtop);
void erg__prmtop_gb(struct erg_prmtop *prmtop);
void erg__prmtop_names(struct erg_prmtop *prmtop);

/* Fills names[atoms], or returns false. */
bool erg__prmtop_fill_names(struct erg_prmtop *prmtop, struct erg_atom_name *names);

/* Residue r has the atoms from starts[r] up to starts[r + 1]. */
struct erg_residues {
    const struct erg_label *atom_names, *names;
    size_t count;
    size_t *starts; /* the caller frees it */
};

/* Returns false, with nothing to free, on failure. */
bool erg__prmtop_residues(struct erg_prmtop *prmtop, struct erg_residues *residues);
/* The file's atomic number, or where it has none, a guess from the atom's name that knows only H, C, N, O, F, P and S.
 */
int erg__prmtop_element(const struct erg_prmtop *prmtop, const struct erg_residues *residues, size_t atom);

#endif
