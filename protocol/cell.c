#include "protocol/cell.h"

#include <math.h>
#include <string.h>

#define MIN_WIDTH_NM 1e-4
#define MOST_LEAN 0.500001 /* A box on the edge of reduced form stays as given, since a mesh follows its vectors. */

static void subtract_multiple(double from[3], double times, const double vector[3])
{
    for (int k = 0; k < 3; k++)
        from[k] -= times * vector[k];
}

static void normalise(double vector[3])
{
    double length = sqrt(erg__dot(vector, vector));
    for (int k = 0; k < 3; k++)
        vector[k] /= length;
}

/* Always right-handed, since a mirror would change the sign of every torsion. */
static void choose_axes(double axes[3][3], const double box[9])
{
    memcpy(axes, box, 6 * sizeof *box);
    normalise(axes[0]);
    subtract_multiple(axes[1], erg__dot(axes[0], axes[1]), axes[0]);
    normalise(axes[1]);
    for (int k = 0; k < 3; k++)
        axes[2][k] = axes[0][(k + 1) % 3] * axes[1][(k + 2) % 3] - axes[0][(k + 2) % 3] * axes[1][(k + 1) % 3];
}

static void find_fractions(struct erg_cell *cell)
{
    for (int k = 0; k < 3; k++) {
        double rest[3] = { cell->axes[0][k], cell->axes[1][k], cell->axes[2][k] };
        for (int v = 2; v >= 0; v--) {
            cell->fractions[k][v] = rest[v] / cell->vectors[v][v];
            subtract_multiple(rest, cell->fractions[k][v], cell->vectors[v]);
        }
    }
}

static int check_widths(const struct erg_cell *cell, double cutoff)
{
    double x = cell->vectors[0][0], y = cell->vectors[1][1], z = cell->vectors[2][2];
    if (!(x >= MIN_WIDTH_NM && y >= MIN_WIDTH_NM && z >= MIN_WIDTH_NM))
        return ERG_FAIL(ERG_E_BOX, "the box is flat: give three vectors that span a volume");
    if (fmin(x, fmin(y, z)) < ERG_MIN_WIDTH_IN_CUTOFFS * cutoff)
        return ERG_FAIL(ERG_E_BOX,
                        "the box (%g x %g x %g nm) is too small for the cutoff of %g nm: "
                        "it must be at least twice the cutoff in each direction",
                        x, y, z, cutoff);
    return 0;
}

int erg__cell_init(struct erg_cell *cell, const double box[9], double cutoff)
{
    for (int k = 0; k < 9; k++)
        if (!(fabs(box[k]) <= ERG_MAX_COORDINATE))
            return ERG_FAIL(ERG_E_BOX, "the box holds a number that is not finite, or is past %g nm",
                            ERG_MAX_COORDINATE);
    struct erg_cell made = { 0 };
    choose_axes(made.axes, box);
    for (size_t v = 0; v < 3; v++)
        for (size_t k = 0; k <= v; k++)
            made.vectors[v][k] = erg__dot(box + 3 * v, made.axes[k]);
    if (made.vectors[2][2] < 0) /* -c makes the same lattice. */
        for (int k = 0; k < 3; k++)
            made.vectors[2][k] = -made.vectors[2][k];
    int error = check_widths(&made, cutoff);
    if (error)
        return error;
    for (int v = 2; v > 0; v--)
        for (int k = v - 1; k >= 0; k--) {
            double lean = made.vectors[v][k] / made.vectors[k][k];
            subtract_multiple(made.vectors[v], fabs(lean) > MOST_LEAN ? rint(lean) : 0, made.vectors[k]);
            made.sheared |= made.vectors[v][k] != 0;
        }
    made.turned = box[0] < 0 || box[1] != 0 || box[2] != 0 || box[4] < 0 || box[5] != 0;
    for (int k = 0; k < 3; k++)
        made.extent = fmax(made.extent, fabs(made.vectors[0][k]) + fabs(made.vectors[1][k]) + fabs(made.vectors[2][k]));
    made.extent *= made.turned ? sqrt(3) : 1;
    find_fractions(&made);
    *cell = made;
    return 0;
}

void erg__cell_turn(const struct erg_cell *cell, const double from[3], double to[3])
{
    for (int k = 0; k < 3; k++)
        to[k] = erg__dot(from, cell->axes[k]);
}

void erg__cell_turn_back(const struct erg_cell *cell, double vector[3])
{
    double back[3] = { 0 };
    for (int k = 0; k < 3; k++)
        subtract_multiple(back, -vector[k], cell->axes[k]);
    memcpy(vector, back, sizeof back);
}

void erg__cell_nearest(const struct erg_cell *cell, const double separation[3], double nearest[3])
{
    erg__cell_turn(cell, separation, nearest);
    for (int v = 2; v >= 0; v--)
        if (2 * fabs(nearest[v]) > cell->vectors[v][v])
            subtract_multiple(nearest, rint(nearest[v] / cell->vectors[v][v]), cell->vectors[v]);
}
