/* The integral of r^2 times a pair's energy, over all that a custom force's cutoff and switch leave out. */
#ifndef ERG_LONG_RANGE_INTEGRAL_H
#define ERG_LONG_RANGE_INTEGRAL_H

#include "protocol/compiled.h"
#include "protocol/long_range_classes.h"

struct erg_integrand {
    const struct erg_custom_force *force;
    struct erg_code code; /* of the energy, or of a derivative */
    const double *uniforms;
};

/* Gives the sum over all pairs of atoms, which is not finite if an integral diverges. `by_pair` is NULL, or takes the
 * integral for each pair of classes that has any. */
int erg__integrate_pairs(double *sum, double *by_pair, const struct erg_integrand *integrand,
                         const struct erg_classes *classes, struct erg_allowance *left);

#endif
