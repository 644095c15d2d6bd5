/* Frames in which attraction and repulsion balance. Floats hold a length such as sigma a little too long or too short
 * for every pair alike, which moves the energy by that share of the virial. That is far inside the stated accuracy,
 * unless a dense frame's terms are all near 0. So is the rounding of charges, unless their energies cancel. Such a
 * frame is evaluated again in double precision. */
#ifndef ERG_BALANCE_H
#define ERG_BALANCE_H

#include "protocol/balance_pairs.h"

#include <math.h>

struct erg_balance {
    double dense;       /* the size of energy whose accuracy just covers that error, in a close-packed frame */
    double uncharged;   /* the same but for the repulsion that it takes to balance the charges */
    double charged;     /* the same for the charges' own rounding, at any density */
    double covered;     /* what the accuracy's allowance for the atoms takes off it */
    double cores;       /* nm^3: the volume at which the atoms are close-packed */
    double rigid_cores; /* the part of that which is not in flexible molecules */

    uint8_t *ties;            /* by atom */
    struct erg_walls customs; /* of all custom pair forces */
};

/* The caller calls erg__balance_fini() even after a failure. */
int erg__balance_init(struct erg_balance *balance, const struct erg_model *model);
void erg__balance_fini(struct erg_balance *balance);
/* For the same model with other rows of ERG_NONBONDED. */
void erg__balance_follow_rows(struct erg_balance *balance, const struct erg_model *model);

/* What the accuracy covers, for terms of this size with the energy's sign. Squeezing past 0 raises the virial further.
 */
static inline double erg__room_for(const struct erg_balance *balance, double size)
{
    return ERG_MAX(-size, size / 2) + balance->covered;
}

/* `inverse_volume` is 0 with no box. */
static inline double erg__packing(const struct erg_balance *balance, double inverse_volume)
{
    return inverse_volume ? ERG_MIN(balance->cores * inverse_volume, 1) : 1;
}

/* By the energy alone. */
static inline bool erg__may_balance(const struct erg_balance *balance, double energy, double inverse_volume)
{
    return erg__room_for(balance, energy) < erg__packing(balance, inverse_volume) * balance->dense + balance->charged;
}

/* What else is known of an energy. */
struct erg_known_parts {
    bool has_terms;
    double bonded, custom; /* the sums of some terms, or 0 */
    double lj;             /* or infinity */
};

/* `terms` has each enum erg_term, or is NULL. */
struct erg_known_parts erg__known_parts(const double *terms);
/* Knowing more can only turn it false. */
bool erg__may_balance_with(const struct erg_balance *balance, double energy, double inverse_volume,
                           struct erg_known_parts parts);

/* Whether the box is so small that even a minimum could be. There flexible molecules are strained, and their bonded
 * terms pay for them. */
bool erg__minimum_may_balance(const struct erg_balance *balance, double inverse_volume);

#endif
