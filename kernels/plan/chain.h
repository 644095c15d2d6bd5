/* What trials and sweeps add to a plan. */
#ifndef ERG_CHAIN_PLAN_H
#define ERG_CHAIN_PLAN_H

#include "kernels/plan/plan.h"
#include "protocol/chain_record.h"

#define ERG_CHAIN_STATE_BYTES 512
#define ERG_SMALL_MOLECULE 8 /* atoms at most, for a sweep to move several at once */
#define ERG_TRIAL_PARCEL_BYTES 192
/* A Green's function runs on round its ring along each axis, so that no index wraps. Along z, vectors are read. */
#define ERG_GREEN_SIZE(mesh, axis) ((mesh)->size[axis] + ((axis) == 2 ? 24 : 2 * (ERG_SPLINE_ORDER - 1)))

/* The rows of one unit that name an atom. */
struct erg_atom_rows {
    uint32_t unit;
    uint32_t rows;     /* a bit for each */
    uint32_t earliest; /* No atom from this one up to its own is in the unit. */
};

/* How many slots of the sort lie beyond those of a frame, for atoms that have moved since. */
uint32_t erg__stray_slots(const struct erg_plan *plan);

#endif
