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
    alignas(8) uint32_t unit;
    uint32_t rows; /* a bit for each */
};

struct erg_chain_plan {
    /* Among the sites. The molecules' arrays are those of protocol/molecules.h. */
    uint32_t first_rows, rows; /* by atom, where its struct erg_atom_rows start; and those */
    uint32_t exclusions;       /* struct erg_atom_exclusions */
    uint32_t copy_sites;       /* by atom, as in protocol/topology.h, if any has a copy */
    uint32_t molecules, first, members, walk, parent, molecule_of;
    uint32_t moves_cross_by_pairs;    /* One molecule's move changes another's through their direct pairs alone. */
    uint32_t widest_small, all_small; /* the most atoms of a small molecule, and whether every mover is one */

    /* In the area. */
    uint32_t state_at, kept_at, present_at, movers_at, charges_at, green_at[2];
    uint32_t first_stray;             /* among the sorted slots */
    uint32_t stray_room, charge_room; /* Beyond them, there is space for one more commit. */
};

/* How many slots of the sort lie beyond those of a frame, for atoms that have moved since. */
uint32_t erg__stray_slots(const struct erg_plan *plan);

#endif
