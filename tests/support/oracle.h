/* What the parts of the oracle share.
 *
 * Only energies are written out, in complex arithmetic. A derivative is then Im U(x + ih) / h, which is exact to
 * rounding for a tiny h, so the oracle has no algebra in common with the engines' forces and virials. */
#ifndef ERG_TESTS_ORACLE_H
#define ERG_TESTS_ORACLE_H

#include "tests/support/geometry.h"
#include "tests/support/physics.h"

#include <complex.h>
#include <math.h>

#define STEP 1e-30

struct oracle {
    const struct erg_model *model;
    struct space space; /* a copy of the frame, with its sites in place */
    double cutoff;      /* infinite if there is none */
    struct result result;
};

struct particle {
    double charge, sigma, epsilon;
};

static inline double complex stepped(double x)
{
    return x + STEP * I;
}

static inline double slope_of(double complex value)
{
    return cimag(value) / STEP;
}

/* libm has none for complex numbers. This one holds only next to the real axis. */
static inline double complex stepped_erfc(double complex x)
{
    return erfc(creal(x)) - cimag(x) * M_2_SQRTPI * exp(-creal(x) * creal(x)) * I;
}

/* Geometric mixing: the product of two atoms' is the coefficient of r^-6 that LJPME's mesh carries. */
static inline double root_of_c6(const struct particle *atom)
{
    return 2 * sqrt(atom->epsilon) * atom->sigma * atom->sigma * atom->sigma;
}

/* Of the three links from each of four points to the next. */
double complex dihedral_of(const double complex links[][3]);
/* OpenMM's switch, which is 1 throughout if `start` is negative. */
double complex switch_between(double start, double cutoff, double complex r);
/* The cardinal B-spline, which is not zero between 0 and `order`. */
double complex b_spline(int order, double complex x);
/* Adds the forces and virial of an energy that rises by `slope` for each nm of the separation's component k. */
void push_component(struct oracle *oracle, const struct pair *pair, size_t k, double slope);
/* The same, for each nm between the two. */
void push_pair(struct oracle *oracle, const struct pair *pair, double slope);
/* Adds an energy that is inversely proportional to the volume. */
void add_by_volume(struct oracle *oracle, enum erg_term term, double energy);

void place_sites(struct oracle *oracle);
void add_bonded(struct oracle *oracle);
void add_nonbonded(struct oracle *oracle);
void add_reciprocal(struct oracle *oracle);
void add_customs(struct oracle *oracle);
void add_gb(struct oracle *oracle);
void pass_site_forces(struct oracle *oracle);

#endif
