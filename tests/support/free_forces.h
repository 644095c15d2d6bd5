/* Constraints, and the forces that they leave free, by other means than the engines'. Molecules must be whole. */
#ifndef ERG_TESTS_FREE_FORCES_H
#define ERG_TESTS_FREE_FORCES_H

#include "tests/support/physics.h"

/* By atom: whether it has mass, and is neither frozen nor a virtual site. `frozen` may be NULL. */
bool *find_movers(const struct test_case *input, const uint8_t *frozen);
/* Of the movers' components. It leaves only the free parts in `forces`. */
double free_rms_force(const struct test_case *input, const double *positions, const bool *moves, double *forces);
void assert_constraints_met(const erg_model *model, const double *positions, const bool *moves);

#endif
