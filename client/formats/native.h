/* Custom forces that are built-in terms by another name. Each row's or pair's energy is multiplied out into powers of
 * its distance, so a force is recognised by what it is, however it is written. */
#ifndef ERG_NATIVE_H
#define ERG_NATIVE_H

#include "protocol/expression.h"

#define ERG_MOST_POWERS 4

/* With no coefficient that is zero. */
struct erg_polynomial {
    int count, powers[ERG_MOST_POWERS];
    double coefficients[ERG_MOST_POWERS];
};

/* The force being tried. */
struct erg_candidate {
    struct erg_model *model;
    const struct erg_custom *custom;
    const struct erg_compiled *compiled;
    struct erg_list energy;        /* lowered, with the energy last */
    struct erg_polynomial *values; /* room for one for each node */
    size_t *steps_left;            /* for the whole model */
};

/* Whether the energy of a row, or of a pair of atoms, is a / r^12 - b / r^6 - c / r^4. */
bool erg__expand_lennard_jones(double abc[3], const struct erg_candidate *candidate, size_t row, size_t other);
void erg__add_lennard_jones(double abc[3], double sigma, double epsilon);

/* Each returns 1 if the model's tables now hold the force as well, 0 if they are as they were, or an error. */
int erg__adopt_pairs(const struct erg_candidate *candidate);
int erg__adopt_exceptions(const struct erg_candidate *candidate);
int erg__adopt_impropers(const struct erg_candidate *candidate);
/* The same for rows that may break the model's rules. */
int erg__adopt_rows(struct erg_model *model, enum erg_table table, size_t rows, const int32_t *atoms,
                    const double *values, unsigned flags);

/* Replaces each force that it can, and leaves a note of it. A model that is not valid stays as it is. */
int erg__use_native_forms(struct erg_model *model);

#endif
