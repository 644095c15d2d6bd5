/* The part of an energy that no position changes, for any set of present atoms: what an Ewald sum gives each atom with
 * itself and with those that it excludes, the background that cancels a net charge, the dispersion correction,
 * and custom forces' long-range corrections unless the model is ERG_FOR_ENERGIES. */
#ifndef ERG_TAIL_H
#define ERG_TAIL_H

#include "protocol/molecules.h"

#define ERG_COULOMB 138.93545764438198 /* kJ/mol nm / e^2 */

struct erg_tail;

/* The energy is fixed + by_volume / volume. */
struct erg_tail_parts {
    double fixed, by_volume;
};

/* Every atom is present at first. It keeps no pointer to the model. */
int erg__tail_create(struct erg_tail **tail, const struct erg_model *model);
void erg__tail_free(struct erg_tail *tail);

/* Starts afresh. `present` is [molecules], or NULL for all. */
void erg__tail_set(struct erg_tail *tail, const struct erg_molecules *molecules, const uint8_t *present);
/* Switches a molecule on or off, in time that follows its size. */
void erg__tail_switch(struct erg_tail *tail, const struct erg_molecules *molecules, size_t molecule);

/* One term's parts, for the atoms that are present. */
struct erg_tail_parts erg__tail_term(const struct erg_tail *tail, enum erg_term term);
/* What must be added to a chain's energy, which has the tail of every atom. */
struct erg_tail_parts erg__tail_absence(const struct erg_tail *tail);
/* The same if the molecule were switched. The tail is left as it was. */
struct erg_tail_parts erg__tail_absence_after(struct erg_tail *tail, const struct erg_molecules *molecules,
                                              size_t molecule);
/* The same for any set of molecules, as in erg__tail_set(). */
struct erg_tail_parts erg__tail_absence_of(struct erg_tail *tail, const struct erg_molecules *molecules,
                                           const uint8_t *present);

/* The next four are for a model that is ERG_FOR_ENERGIES, with every atom present. Its tail leaves the custom forces
 * to long_range.h. */

/* Replaces some atoms' rows of ERG_NONBONDED with rows[count][3], in time that follows those atoms. The tail's bits
 * then depend only on the rows that it has, and not on how it came by them. */
void erg__tail_set_rows(struct erg_tail *tail, size_t count, const int32_t *atoms, const double *rows);
/* The same, but the dispersion correction stays as it is. */
void erg__tail_follow_offsets(struct erg_tail *tail, size_t count, const int32_t *atoms, const double *rows);
/* All terms together. */
struct erg_tail_parts erg__tail_total(const struct erg_tail *tail);
/* The total's derivative as offsets change the atoms' rows at rates[count][3]. An atom may be listed more than once. */
struct erg_tail_parts erg__tail_slope(const struct erg_tail *tail, size_t count, const int32_t *atoms,
                                      const double *rates);

static inline double erg__tail_energy(struct erg_tail_parts parts, double inverse_volume)
{
    return parts.fixed + parts.by_volume * inverse_volume;
}

/* The root of an atom's geometric dispersion coefficient, for a row of ERG_NONBONDED. */
double erg__root_c6(const double row[3]);
size_t erg__side_of(const struct erg_rows *square);

#endif
