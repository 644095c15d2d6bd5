/* What tail.c and tail_rows.c share. */
#ifndef ERG_TAIL_STATE_H
#define ERG_TAIL_STATE_H

#include "protocol/graph.h"
#include "protocol/long_range.h"
#include "protocol/tail.h"

#define ERG_HIGHEST_POWER 12

/* Over the atoms that are present. */
enum erg_tail_sum {
    ERG_SUM_ATOMS,
    ERG_SUM_CHARGE,
    ERG_SUM_SQUARES,
    ERG_SUM_C6,
    ERG_SUM_EXCLUDED, /* the products of the charges of excluded pairs */
    ERG_SUM_SIGMA6,   /* times epsilon */
    ERG_SUM_SIGMA12,
    /* Expanding the mean of two sigmas makes a sum over pairs linear in atoms: root epsilon (sigma / 2)^k. */
    ERG_SUM_MOMENTS,
    /* These two do not depend on the rows. */
    ERG_SUM_TABLED = ERG_SUM_MOMENTS + ERG_HIGHEST_POWER + 1, /* `pair_tails` over all pairs i <= j */
    ERG_SUM_CUSTOM,
    ERG_SUM_COUNT
};

struct erg_tail_sums {
    double of[ERG_SUM_COUNT];
};

struct erg_tail {
    size_t atoms, types;
    double alpha, dispersion_alpha; /* 0 where there is no such sum */
    bool corrected;
    double left_out[3]; /* of r^-12, r^-6 and r^-4 */
    double (*rows)[3];  /* of ERG_NONBONDED; if `corrected`, with the sigmas and epsilons that count for that */
    uint16_t *type_of;
    double *pair_tails; /* [types][types] */
    struct erg_graph exclusions;
    struct erg_long_range *customs; /* or NULL */

    /* Node k is the sum of nodes 2k and 2k + 1, and those from `leaves` on are runs of atoms. */
    struct erg_tail_sums *tree;
    bool *stale;
    size_t leaves;

    bool *present, *was_present;
    double *counts; /* by type */
    struct erg_tail_sums sums, all_sums;
    struct erg_tail_parts all;
};

/* Builds the tree, and gives the tail those of its sums that depend on the rows. */
int erg__tail_sum_rows(struct erg_tail *tail);
/* All that a row adds by itself, times `sign`. */
void erg__tail_add_row(const struct erg_tail *tail, struct erg_tail_sums *to, const double row[3], double sign);
/* The derivative of all that the atom adds but to the dispersion correction, with every atom present. */
void erg__tail_add_rates(const struct erg_tail *tail, struct erg_tail_sums *to, size_t atom, const double rates[3]);

#endif
