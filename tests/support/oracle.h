/* What the parts of the oracle share.
 *
 * Only energies are written out, in complex arithmetic. A derivative is then Im U(x + ih) / h, which is exact to
 * rounding for a tiny h, so the oracle has no algebra in common with the engines' forces. */
#ifndef ERG_TESTS_ORACLE_H
#define ERG_TESTS_ORACLE_H

#include "tests/support/physics.h"

#include <complex.h>
#include <math.h>

#define STEP 1e-30

struct oracle {
    const struct erg_model *model;
    const double (*positions)[3];
    const double *box; /* NULL unless the model is periodic */
    double cutoff;     /* infinite if there is none */
    struct result result;
};

struct pair {
    size_t i, j;
    double separation[3], r; /* from i to j */
};

static inline double complex stepped(double x)
{
    return x + STEP * I;
}

static inline double slope_of(double complex value)
{
    return cimag(value) / STEP;
}

/* Fills in the pair, and returns whether it is nearer than `reach`. */
bool find_pair(const struct oracle *oracle, size_t i, size_t j, double reach, struct pair *pair);
/* Adds the forces of an energy that rises by `slope` for each nm between the two. */
void push_pair(struct oracle *oracle, const struct pair *pair, double slope);
double box_volume(const double box[9]);

void add_bonded(struct oracle *oracle);
void add_nonbonded(struct oracle *oracle);
void add_gb(struct oracle *oracle);

#endif
