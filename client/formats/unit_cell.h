/* A box as crystallographers give it: the lengths a, b and c, and the angles alpha, beta and gamma. */
#ifndef ERG_UNIT_CELL_H
#define ERG_UNIT_CELL_H

#include "protocol/base.h"

/* Makes vectors in nm, in OpenMM's reduced form. Three zero lengths give a box of zeros. */
int erg__box_from_cell(double box[9], const double lengths[3], double units_per_nm, const double degrees[3]);
/* The angles of a box, which are right angles for a box of zeros. */
void erg__box_angles(double degrees[3], const double box[9]);

#endif
