/* A box as crystallographers give it: the lengths a, b and c, and the angles alpha, beta and gamma. */
#ifndef ERG_UNIT_CELL_H
#define ERG_UNIT_CELL_H

#include "protocol/base.h"

/* Makes vectors in nm, in OpenMM's reduced form. Three zero lengths give a box of zeros. */
int erg__box_from_cell(double box[9], const double lengths[3], double units_per_nm, const double degrees[3]);
/* The same for a file that has no angles, which come from the system's box, or are right angles if that is zeros. */
int erg__box_from_lengths(double box[9], const double lengths[3], double units_per_nm, const double system[9]);

#endif
