/* The ways in which a restraint's excess is cut off at one side, or wrapped. */
#ifndef ERG_EXPRESSION_EXCESS_H
#define ERG_EXPRESSION_EXCESS_H

#include "protocol/expression_sums.h"

/* The line, wrapped and cut off as in struct erg_restraint. */
struct erg_excess {
    struct erg_linear line;
    int side;
    double period, turns;
    bool signless; /* Only its square is the node's. */
};

/* What is none of those ways is its own line. */
struct erg_excess erg__excess(struct erg_node *node);

#endif
