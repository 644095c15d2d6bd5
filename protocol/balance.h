/* Frames in which attraction and repulsion balance. Floats hold a length such as sigma a little too long or too short
 * for every pair alike, which moves the energy by that share of the virial. That is far inside the stated accuracy,
 * unless a dense frame's energy is near 0. Such a frame is evaluated again in double precision. */
#ifndef ERG_BALANCE_H
#define ERG_BALANCE_H

#include "protocol/model.h"

#include <math.h>

struct erg_balance {
    double dense;   /* the size of energy whose accuracy just covers that error, in a close-packed frame */
    double covered; /* what the accuracy's allowance for the atoms takes off it */
    double cores;   /* nm^3: the volume at which the atoms are close-packed */
};

int erg__balance_init(struct erg_balance *balance, const struct erg_model *model);

/* `inverse_volume` is 0 with no box. */
static inline bool erg__is_balanced(const struct erg_balance *balance, double energy, double inverse_volume)
{
    const double packing = inverse_volume ? ERG_MIN(balance->cores * inverse_volume, 1) : 1;
    return fabs(energy) + balance->covered < packing * balance->dense;
}

/* Whether the box is so small that even a minimum could be. */
bool erg__minimum_may_balance(const struct erg_balance *balance, double inverse_volume);

#endif
