/* Boxes, images and pairs, found by the plainest means. */
#ifndef ERG_TESTS_GEOMETRY_H
#define ERG_TESTS_GEOMETRY_H

#include "tests/support/support.h"

#define DOT(a, b) ((a)[0] * (b)[0] + (a)[1] * (b)[1] + (a)[2] * (b)[2])
#define CROSS(a, b)                                                                                                    \
    {                                                                                                                  \
        (a)[1] * (b)[2] - (a)[2] * (b)[1], (a)[2] * (b)[0] - (a)[0] * (b)[2], (a)[0] * (b)[1] - (a)[1] * (b)[0]        \
    }

struct lattice {
    double box[9], inverse[3][3]; /* a position's fraction of vector v is its product with inverse[v] */
    double safe;                  /* an image nearer than this is the one that rounding finds */
};

struct space {
    size_t atoms;
    double (*positions)[3];
    const double *box; /* NULL unless it is periodic */
};

struct pair {
    size_t i, j;
    double separation[3], r; /* from i to j */
};

typedef void pair_visitor(void *context, const struct pair *pair);

double box_volume(const double box[9]);
/* Valid until a call here is given another box. */
const struct lattice *lattice_of(const double box[9]);
/* The shortest image of b - a, if any is shorter than `reach`; else one of the others. `box` may be NULL. */
void nearest_image(const double *box, const double *a, const double *b, double reach, double separation[3]);
/* Fills in the pair, and returns whether it is nearer than `reach`. */
bool find_pair(const struct space *space, size_t i, size_t j, double reach, struct pair *pair);
/* OpenMM's image for a pair with no cutoff: the one in the cuboid that the cell's heights span. It is the nearest
 * whenever that is shorter than half of every height. */
struct pair pair_in_brick(const struct space *space, size_t i, size_t j);
/* Visits every pair that is nearer than `reach`, with i below j. */
void each_pair(const struct space *space, double reach, pair_visitor *visit, void *context);

#endif
