/* Boxes, images and the pairs within a distance, for the oracle and the random frames. */
#include "tests/support/geometry.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

double box_volume(const double box[9])
{
    const double normal[3] = CROSS(box + 3, box + 6);
    return fabs(DOT(box, normal));
}

/* Kept from one call to the next, as millions of pairs share a box. */
const struct lattice *lattice_of(const double box[9])
{
    static struct lattice lattice;
    if (memcmp(lattice.box, box, sizeof(lattice.box)) == 0)
        return &lattice;
    memcpy(lattice.box, box, sizeof(lattice.box));
    lattice.safe = INFINITY;
    for (size_t v = 0; v < 3; v++) {
        const double normal[3] = CROSS(box + 3 * ((v + 1) % 3), box + 3 * ((v + 2) % 3));
        for (size_t k = 0; k < 3; k++)
            lattice.inverse[v][k] = normal[k] / DOT(box + 3 * v, normal);
        lattice.safe = fmin(lattice.safe, 0.5 / sqrt(DOT(lattice.inverse[v], lattice.inverse[v])));
    }
    return &lattice;
}

static void shift(double to[3], const double from[3], const double box[9], double a, double b, double c)
{
    for (int k = 0; k < 3; k++)
        to[k] = from[k] - a * box[k] - b * box[3 + k] - c * box[6 + k];
}

void nearest_image(const double *box, const double *a, const double *b, double reach, double separation[3])
{
    double plain[3] = { b[0] - a[0], b[1] - a[1], b[2] - a[2] }, rounded[3], image[3];
    memcpy(separation, plain, sizeof(plain));
    if (!box)
        return;
    const struct lattice *lattice = lattice_of(box);
    shift(rounded, plain, box, rint(DOT(plain, lattice->inverse[0])), rint(DOT(plain, lattice->inverse[1])),
          rint(DOT(plain, lattice->inverse[2])));
    memcpy(separation, rounded, sizeof(rounded));
    for (int n = 0; reach > lattice->safe && n < 27; n++) {
        int along_a = n % 3 - 1, along_b = n / 3 % 3 - 1, along_c = n / 9 - 1;
        shift(image, rounded, box, along_a, along_b, along_c);
        if (DOT(image, image) < DOT(separation, separation))
            memcpy(separation, image, sizeof(image));
    }
}

bool find_pair(const struct space *space, size_t i, size_t j, double reach, struct pair *pair)
{
    nearest_image(space->box, space->positions[i], space->positions[j], reach, pair->separation);
    pair->i = i;
    pair->j = j;
    pair->r = sqrt(DOT(pair->separation, pair->separation));
    return pair->r < reach;
}

struct pair pair_in_brick(const struct space *space, size_t i, size_t j)
{
    struct pair pair;
    find_pair(space, i, j, 0, &pair);
    const double *box = space->box;
    if (!box)
        return pair;
    const double third[3] = CROSS(box, box + 3), second[3] = CROSS(third, box), *axes[3] = { box, second, third };
    for (size_t v = 3; v-- > 0;) {
        double times = rint(DOT(pair.separation, axes[v]) / DOT(box + 3 * v, axes[v]));
        shift(pair.separation, pair.separation, box, v == 0 ? times : 0, v == 1 ? times : 0, v == 2 ? times : 0);
    }
    pair.r = sqrt(DOT(pair.separation, pair.separation));
    return pair;
}

/* Each atom's height above the faces of the box, which repeats with `periods`. Without a box, its coordinates. */
static double *find_heights(const struct space *space, double periods[3])
{
    double *heights = calloc(3 * space->atoms, sizeof(double));
    require(heights);
    for (size_t v = 0; v < 3; v++) {
        const double *inverse = space->box ? lattice_of(space->box)->inverse[v] : NULL;
        periods[v] = inverse ? 1 / sqrt(DOT(inverse, inverse)) : INFINITY;
        for (size_t atom = 0; atom < space->atoms; atom++) {
            const double *position = space->positions[atom];
            double fraction = inverse ? DOT(position, inverse) : 0;
            heights[3 * atom + v] = inverse ? (fraction - floor(fraction)) * periods[v] : position[v];
        }
    }
    return heights;
}

/* Two atoms are no nearer than their heights are, which spares most pairs the search for an image. */
void each_pair(const struct space *space, double reach, pair_visitor *visit, void *context)
{
    double periods[3], *heights = find_heights(space, periods), generous = reach * 1.001;
    struct pair pair;
    for (size_t i = 0; i < space->atoms; i++)
        for (size_t j = i + 1; j < space->atoms; j++) {
            bool apart = false;
            for (size_t v = 0; v < 3; v++) {
                double rise = fabs(heights[3 * j + v] - heights[3 * i + v]);
                apart |= (rise > generous) & (periods[v] - rise > generous);
            }
            if (!apart && find_pair(space, i, j, reach, &pair))
                visit(context, &pair);
        }
    free(heights);
}
