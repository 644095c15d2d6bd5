#include "client/formats/unit_cell.h"

#include "protocol/cell.h"

#include <math.h>
#include <string.h>

#define RADIANS_PER_DEGREE (M_PI / 180)
#define NEGLIGIBLE_NM 1e-6   /* as in OpenMM: this makes right angles exact */
#define RATIO_TOLERANCE 2e-4 /* two lengths of 5 angstroms, rounded to three decimals */
#define ADVICE "correct the file, or give a box in its place (erg's --box)"

static void reduce(double vector[3], const double by[3], int axis)
{
    double times = rint(vector[axis] / by[axis]);
    for (int k = 0; k < 3 && times != 0; k++)
        vector[k] -= times * by[k];
}

/* The three edges as unit vectors. False if the angles enclose no volume. */
static bool find_directions(double directions[9], const double degrees[3])
{
    double cosines[3];
    for (int k = 0; k < 3; k++) {
        if (!(degrees[k] > 0 && degrees[k] < 180))
            return false;
        cosines[k] = cos(degrees[k] * RADIANS_PER_DEGREE);
    }
    double sine = sin(degrees[2] * RADIANS_PER_DEGREE), y = (cosines[0] - cosines[1] * cosines[2]) / sine;
    double z_squared = 1 - cosines[1] * cosines[1] - y * y;
    memcpy(directions, (double[9]){ 1, 0, 0, cosines[2], sine, 0, cosines[1], y, sqrt(z_squared) }, sizeof(double[9]));
    return z_squared > 1e-12;
}

int erg__box_from_cell(double box[9], const double lengths[3], double units_per_nm, const double degrees[3])
{
    memset(box, 0, sizeof(double[9]));
    if (lengths[0] == 0 && lengths[1] == 0 && lengths[2] == 0)
        return 0;
    for (int k = 0; k < 3; k++)
        if (!(lengths[k] / units_per_nm > NEGLIGIBLE_NM && lengths[k] / units_per_nm <= ERG_MAX_COORDINATE))
            return ERG_FAIL(ERG_E_FILE, "the box lengths %g, %g and %g make no cell; " ADVICE, lengths[0], lengths[1],
                            lengths[2]);
    if (!find_directions(box, degrees))
        return ERG_FAIL(ERG_E_FILE, "the box angles %g, %g and %g degrees make no cell; " ADVICE, degrees[0],
                        degrees[1], degrees[2]);
    for (int i = 0; i < 9; i++) {
        box[i] *= lengths[i / 3] / units_per_nm;
        if (i % 4 != 0 && fabs(box[i]) < NEGLIGIBLE_NM)
            box[i] = 0;
    }
    reduce(box + 6, box + 3, 1);
    reduce(box + 6, box, 0);
    reduce(box + 3, box, 0);
    return 0;
}

/* A lattice has many cells, and the system's may have been reduced to another than the one whose lengths these are. So
 * a slanted angle is taken only if its two edges keep their ratio, as they do under a barostat that keeps angles. */
int erg__box_from_lengths(double box[9], const double lengths[3], double units_per_nm, const double system[9])
{
    double degrees[3] = { 90, 90, 90 };
    for (size_t k = 0; k < 3; k++) {
        size_t i = (k + 1) % 3, j = (k + 2) % 3;
        const double *u = system + 3 * i, *v = system + 3 * j;
        if (erg__dot(u, v) == 0)
            continue;
        double u_length = sqrt(erg__dot(u, u)), v_length = sqrt(erg__dot(v, v));
        if (fabs(lengths[i] * v_length - lengths[j] * u_length) > RATIO_TOLERANCE * fabs(lengths[i]) * v_length)
            return ERG_FAIL(ERG_E_FILE,
                            "the box has no angles, and its lengths %g, %g and %g are not in proportion to the "
                            "system's slanted box; use a format with angles, or give a box (erg's --box)",
                            lengths[0], lengths[1], lengths[2]);
        degrees[k] = acos(erg__dot(u, v) / (u_length * v_length)) / RADIANS_PER_DEGREE;
    }
    return erg__box_from_cell(box, lengths, units_per_nm, degrees);
}
