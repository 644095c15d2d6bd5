/* Short runs of each operation on a case's first frame, whose bits a loaded daemon must repeat. */
#ifndef ERG_TESTS_ERRANDS_H
#define ERG_TESTS_ERRANDS_H

#include "tests/support/support.h"

enum errand { TRIAL_ERRAND, SWEEP_ERRAND, MINIMUM_ERRAND, ERRANDS };

/* The frame that it ends at, and the energy that it claims for it. */
struct errand_end {
    double energy, *positions;
};

/* `end` brings room for the positions. */
void errand_run(enum errand errand, erg_handle *handle, const struct test_case *input, struct errand_end *end);
/* On a handle of its own, and checked against a fresh evaluation. */
struct errand_end errand_alone(enum errand errand, const struct test_case *input, enum erg_precision precision);

#endif
