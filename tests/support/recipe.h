/* What the makers of random models and of random frames share. */
#ifndef ERG_TESTS_RECIPE_H
#define ERG_TESTS_RECIPE_H

#include "tests/support/physics.h"

#define CHAIN 8      /* atoms a molecule, on the corners of a cube */
#define SPACING 0.32 /* nm between lattice points */

struct cook {
    const struct recipe *recipe;
    struct test_case made;
    uint64_t seed;
    double cutoff, custom_cutoff, spacing; /* nm */
    double size;                           /* of the atoms, as a share of the usual */
    size_t points[3];                      /* of the lattice, along each box vector */
    size_t side;    /* points along a molecule's cube: 2, or 1 where each atom has a place of its own */
    size_t *places; /* by molecule: its cube */
};

static inline double draw(struct cook *cook, double low, double high)
{
    return random_between(&cook->seed, low, high);
}

void make_model(struct cook *cook);
void add_custom_forces(struct cook *cook);

#endif
