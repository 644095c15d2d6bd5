/* What custom forces add to a plan. Offsets are among the sites, unless they say otherwise. */
#ifndef ERG_CUSTOM_PLAN_H
#define ERG_CUSTOM_PLAN_H

#include "kernels/plan/plan.h"
#include "protocol/compiled.h"

#define ERG_MOST_SHARERS 8 /* units that share out the states of the same rows or pairs */

/* With no switch, its rate is 0. Its start is rounded to a float, and its lead is how far along it that lies: a custom
 * energy can be so large there that shifting the switch by the rounding would miss the stated accuracy. */
enum erg_pair_limit {
    ERG_PAIR_CUTOFF_SQUARED,
    ERG_PAIR_SWITCH_START,
    ERG_PAIR_SWITCH_RATE,
    ERG_PAIR_SWITCH_LEAD,
    ERG_PAIR_LIMITS
};

struct erg_custom_plan {
    uint32_t instructions, inputs, derivatives; /* the arrays of struct erg_compiled */
    uint32_t constants;                         /* among the reals */
    uint32_t uniforms;                          /* within a state; in a plan with no variables, among the reals */
    uint32_t input_count, derivative_count, columns, result_slot;
    struct erg_code energy, forces;
    uint32_t index;   /* of the force in the model */
    uint32_t varies;  /* It has uniforms. */
    uint32_t sharers; /* Each unit stands so many times, and all but the first only for ERG_STATES_PART. */

    /* Of rows. */
    uint32_t width, periodic, reads_box;
    uint32_t centroids;        /* where each set starts among the members, and the last ends; 0 if rows name sites */
    uint32_t members, weights; /* The second is among the reals. */
    struct erg_restraint restraint;

    /* Of pairs. */
    uint32_t values, limits; /* among the reals: [columns][atoms], and enum erg_pair_limit */
    uint32_t exclusions;     /* struct erg_atom_exclusions */
};

/* Bits for the two sets of an interaction group. */
enum erg_side { ERG_FIRST_SET = 1, ERG_SECOND_SET = 2, ERG_BOTH_SETS = 3 };

/* An interaction group whose pairs come from the search. */
struct erg_searched_group {
    uint32_t force;
    uint32_t sides; /* by atom; 0 if every atom is in both sets */
};

#endif
