/* Virtual sites. The caller places them, in double precision, before a frame enters the lane, and passes their forces
 * to their parents as the answer leaves it. So the engines see only atoms. */
#ifndef ERG_VIRTUAL_H
#define ERG_VIRTUAL_H

#include "protocol/cell.h"
#include "protocol/model.h"

struct erg_virtual;

/* Gives NULL for a valid model with no sites. It keeps no pointer to the model. */
int erg__virtual_create(struct erg_virtual **sites, const struct erg_model *model);
void erg__virtual_free(struct erg_virtual *sites);

/* In both, everything is in the caller's axes, and a site takes its parents' nearest images unless `cell` is NULL.
 * What `positions` holds for a site is ignored, even if it is not finite. */

/* Returns a copy of the frame with its sites in place, valid until the next call. */
const double *erg__virtual_place(struct erg_virtual *sites, const struct erg_cell *cell, const double *positions);
/* `sites` may be NULL. */
bool erg__virtual_is_site(const struct erg_virtual *sites, size_t atom);
/* Puts one site in its place, with the same bits. */
void erg__virtual_place_one(const struct erg_virtual *sites, const struct erg_cell *cell, double *positions,
                            size_t atom);
/* Leaves the sites' forces zero. `virial`, unless NULL, was worked out as if the sites followed a strain like atoms,
 * and is put right. */
void erg__virtual_pass_forces(const struct erg_virtual *sites, const struct erg_cell *cell, const double *positions,
                              double *forces, double virial[9]);

#endif
