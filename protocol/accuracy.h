/* The stated accuracy of an energy, for the code that must keep within it. */
#ifndef ERG_ACCURACY_H
#define ERG_ACCURACY_H

#include "protocol/base.h"

#include <math.h>

/* In mixed precision. */
#define ERG_SHARE_OF_ENERGY 5e-6
#define ERG_FOR_ROOT_ATOMS 1e-4

/* kJ/mol, for an energy of that size. */
static inline double erg__stated_accuracy(double size, size_t atoms, bool wide)
{
    return wide ? 1e-8 * size + 1e-6 : ERG_SHARE_OF_ENERGY * size + ERG_FOR_ROOT_ATOMS * sqrt((double)atoms);
}

#endif
