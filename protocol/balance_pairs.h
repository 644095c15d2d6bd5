/* What balance.h needs to know of a custom pair force, from the shape of its potential between kinds of atom. */
#ifndef ERG_BALANCE_PAIRS_H
#define ERG_BALANCE_PAIRS_H

#include "protocol/model.h"

enum erg_ties { ERG_LONE, ERG_CONSTRAINED, ERG_BONDED };

/* Where pairs' energies cross 0, over all atoms. All are 0 for a force that only repels, or only attracts. */
struct erg_walls {
    double steepness;   /* r |dE/dr|, which is 24 epsilon an atom for Lennard-Jones */
    double cubes;       /* r^3 */
    double rigid_cubes; /* of the atoms that are not ERG_BONDED */
};

/* `ties` has an enum erg_ties for each atom. */
int erg__find_walls(struct erg_walls *walls, const struct erg_model *model, const struct erg_custom_force *force,
                    const uint8_t *ties);

#endif
