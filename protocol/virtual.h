/* Virtual sites. The caller places them, in double precision, before a frame enters the lane, and passes their forces
 * to their parents as the answer leaves it. So only an engine that minimises has to know of them. */
#ifndef ERG_VIRTUAL_H
#define ERG_VIRTUAL_H

#include "protocol/cell.h"
#include "protocol/model.h"

struct erg_triple {
    double x, y, z;
};

/* An average or an out-of-plane site has no local parents. With two parents it names the second twice. */
struct erg_site {
    int32_t atom, parents[3];
    uint32_t first_local, locals;
    struct erg_triple weights; /* w12, w13 and w_cross; or its place in the local frame */
};

struct erg_local_parent {
    int32_t atom;
    double in_origin, in_u, in_v;
};

struct erg_virtual {
    size_t atoms, count, local_count;
    struct erg_site *sites;
    struct erg_local_parent *locals;
    struct erg_triple *placed;
    uint32_t *number_of; /* by atom: its place among the sites, from 1; or 0 */
};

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
