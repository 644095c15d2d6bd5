/* Frames in which attraction and repulsion balance. Floats hold a length such as sigma a little too long or too short
 * for every pair alike, which moves the energy by that share of the virial. That is far inside the stated accuracy,
 * unless a dense frame's energy is near 0. Such a frame is evaluated again in double precision. */
#ifndef ERG_BALANCE_H
#define ERG_BALANCE_H

#include "protocol/balance_pairs.h"

#include <math.h>

struct erg_balance {
    double dense;   /* the size of energy whose accuracy just covers that error, in a close-packed frame */
    double covered; /* what the accuracy's allowance for the atoms takes off it */
    double cores;   /* nm^3: the volume at which the atoms are close-packed */
    /* A soft core often cancels all other terms at some state, with no loss of accuracy. So where a custom pair force
     * has uniforms, the forces that have any count as a term apart. */
    bool has_varying_pairs;

    uint8_t *ties;            /* by atom */
    struct erg_walls customs; /* of all custom pair forces */
};

/* The caller calls erg__balance_fini() even after a failure. */
int erg__balance_init(struct erg_balance *balance, const struct erg_model *model);
void erg__balance_fini(struct erg_balance *balance);
/* For the same model with other rows of ERG_NONBONDED. */
void erg__balance_follow_rows(struct erg_balance *balance, const struct erg_model *model);

/* The least that the sizes of a frame's terms add up to, if some of them have `part` of its energy. It keeps the sign.
 */
static inline double erg__least_size(double energy, double part)
{
    return copysign(fabs(energy - part) + fabs(part), energy);
}

/* `energy` may be such a size. `inverse_volume` is 0 with no box. Squeezing past 0 raises the virial further. */
static inline bool erg__is_balanced(const struct erg_balance *balance, double energy, double inverse_volume)
{
    const double packing = inverse_volume ? ERG_MIN(balance->cores * inverse_volume, 1) : 1;
    return ERG_MAX(-energy, energy / 2) + balance->covered < packing * balance->dense;
}

/* Whether the box is so small that even a minimum could be. */
bool erg__minimum_may_balance(const struct erg_balance *balance, double inverse_volume);

#endif
