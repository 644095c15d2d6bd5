/* A periodic box in the form that the engines use: a along x, b in the xy plane, each vector reduced by the ones
 * before it. Any other box is turned into that form, and its forces are turned back. */
#ifndef ERG_CELL_H
#define ERG_CELL_H

#include "protocol/base.h"

#define ERG_MIN_WIDTH_IN_CUTOFFS 1.999999 /* as in OpenMM, so that a box of exactly twice the cutoff passes */

struct erg_cell {
    double vectors[3][3];   /* a, b and c, in the cell's axes */
    double axes[3][3];      /* the cell's axes, in the caller's */
    double fractions[3][4]; /* [k][v]: what 1 nm along the caller's axis k adds to the fraction of vector v */
    double extent;          /* the most that one of each vector together can add to a coordinate */
    bool turned, sheared;
};

/* Refuses a box that is flat, or less than twice the cutoff across. */
int erg__cell_init(struct erg_cell *cell, const double box[9], double cutoff);
/* The nearest image of a separation that is short beside the box, from the caller's axes into the cell's. */
void erg__cell_nearest(const struct erg_cell *cell, const double separation[3], double nearest[3]);
void erg__cell_turn(const struct erg_cell *cell, const double from[3], double to[3]);
void erg__cell_turn_back(const struct erg_cell *cell, double vector[3]);

static inline double erg__cell_volume(const struct erg_cell *cell)
{
    return cell->vectors[0][0] * cell->vectors[1][1] * cell->vectors[2][2];
}

static inline double erg__cell_longest_side(const struct erg_cell *cell)
{
    return ERG_MAX(cell->vectors[0][0], ERG_MAX(cell->vectors[1][1], cell->vectors[2][2]));
}

static inline double erg__dot(const double a[3], const double b[3])
{
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

#endif
