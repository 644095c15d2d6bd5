/* What the tests of sweeps share. */
#ifndef ERG_TESTS_SWEEPING_H
#define ERG_TESTS_SWEEPING_H

#include "tests/support/physics.h"

/* Fresh chains, which take copies of the case's frames in turn. */
struct erg_chains chains_of(const struct test_case *input, size_t count);
/* A view of the chains as frames of the case's model. */
struct test_case chains_as_case(const struct erg_chains *chains, const struct test_case *input);
/* Sweeps them on a handle of their own, on the shared daemon. */
void sweep_alone(const struct test_case *input, const struct erg_sweep_request *sweep, const struct erg_chains *chains,
                 enum erg_precision precision);

/* The bits of every position, box, count and energy that both have. */
void assert_same_chains(const struct erg_chains *got, const struct erg_chains *want, size_t atoms);
/* Each running energy, to the stated accuracy: against the oracle, or for many atoms or custom forces a fresh one in
 * double precision. */
void assert_running_energies(const struct erg_chains *chains, const struct test_case *input,
                             enum erg_precision precision);

double volume_of(const double box[9]);

#endif
