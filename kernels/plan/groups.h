/* What a lane for groups adds to a plan. The groups themselves come with each record (protocol/group_record.h). */
#ifndef ERG_GROUPS_PLAN_H
#define ERG_GROUPS_PLAN_H

#include "kernels/plan/plan.h"
#include "protocol/group_record.h"

#define ERG_WAVES_A_SHARE 256 /* of plain Ewald, that a unit gathers for its atoms */

enum erg_group_stage { ERG_TAKE_GROUPS, ERG_LOAD_GROUPS, ERG_GATHER_SHARES, ERG_ANSWER_GROUPS };

struct erg_group_plan {
    uint32_t room;
    uint32_t copied_atoms; /* among the sites: the atom of each whole copy */
    /* In the area. The sums are the fine words of each entry's parts and then of each atom, and the coarse ones. */
    uint32_t state_at, groups_at, present_at, keys_at, sums_at;
    uint32_t atom_sums, coarse; /* in words from there */
};

/* The record, once it has been bounded. */
struct erg_group_state {
    struct erg_group_record record;
    uint32_t entries, hashed, rounds, overflowed;
    double total;
};

#endif
