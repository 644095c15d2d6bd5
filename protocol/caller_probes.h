/* The fewest points that fix a quadratic in some parameters, spread over the range of the points that they stand for:
 * its centre, both ends of each axis, and a corner for each pair of axes. */
#ifndef ERG_CALLER_PROBES_H
#define ERG_CALLER_PROBES_H

#include "protocol/base.h"

#define ERG_MOST_AXES 6 /* More would magnify the probes' rounding too much. */

struct erg_probes {
    size_t count;    /* 0 if they would be no fewer than the points */
    double *points;  /* [count][width] */
    double *weights; /* [points][count]: the quadratic at a point is the probes' values times these */
};

/* For points[count][width]. The axes are the columns in which they differ. Finish it even if this fails. */
int erg__probes_init(struct erg_probes *probes, const double *points, size_t count, size_t width);
/* Leaves none. */
void erg__probes_fini(struct erg_probes *probes);

#endif
