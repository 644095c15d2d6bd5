/* Random models (struct recipe) with global parameters. */
#ifndef ERG_TESTS_VARIED_H
#define ERG_TESTS_VARIED_H

#include "tests/support/physics.h"

/* What each one's offsets change. Any values from 0 to 1 are in range. */
enum varied_parameter {
    BY_CHARGE, /* atoms' charges, and exceptions' charges and epsilons */
    BY_POLE,   /* other charges, of some of the same atoms */
    BY_WELL,   /* atoms' epsilons, of which some are 0 without it */
    BY_SIZE,   /* sigmas, and a charge and an epsilon with them */
    BY_SOFT,   /* nothing: only the custom forces name it */
    VARIED_PARAMETERS
};

#define VARIED_DEFAULT 0.5

extern const char *const varied_names[VARIED_PARAMETERS];

/* Declares the parameters, and gives the first molecules offsets. A table of types gets none that it cannot take. */
void add_offsets(erg_model *model);
/* Adds to a model's own rows what those offsets would, at these values. */
void fold_offsets(erg_model *model, const double values[VARIED_PARAMETERS]);
/* Soft-core pairs, with a long-range correction if the model is periodic, and bonds that name BY_CHARGE too. */
void add_soft_forces(erg_model *model);
/* With both offsets and those forces. */
struct test_case varied_case(const struct recipe *recipe, size_t frames);
/* [count][VARIED_PARAMETERS], each from 0.1 to 0.9. */
double *varied_values(size_t count, uint64_t seed);

#endif
