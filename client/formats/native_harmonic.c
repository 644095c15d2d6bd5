/* Harmonic forces. A restraint keeps its own name, so bonds and angles are taken only along chemical bonds, where the
 * built-in term's name is true of them. */
#include "client/formats/native.h"

#include "protocol/topology.h"

#include <math.h>
#include <stdlib.h>

#define MOST_PIECES 16
#define ROUNDING 1e-13 /* It lets pi be written with 15 digits, but not with 7. */

/* k/2 (x - centre)^2, from `low` to `high`. */
struct well {
    double low, high;
    bool wraps;
    double centre, k;
};

static bool is_near(double a, double b, double scale)
{
    return fabs(a - b) <= ROUNDING * fabs(scale);
}

static double from_centre(const struct well *well, double x)
{
    return well->wraps ? remainder(x - well->centre, 2 * M_PI) : x - well->centre;
}

/* The first piece fixes the well. */
static bool piece_fits(struct well *well, const struct erg_polynomial *piece, double low, double high)
{
    double half_k = erg__coefficient(piece, 2), linear = erg__coefficient(piece, 1),
           constant = erg__coefficient(piece, 0);
    double centre = half_k != 0 ? 0 - linear / (2 * half_k) : 0;
    if (low == well->low) {
        well->k = 2 * half_k;
        well->centre = well->wraps ? remainder(centre, 2 * M_PI) : centre;
    }
    if (half_k == 0 || well->k == 0)
        return !piece->count && well->k == 0;
    double reach = fmax(centre - low, high - centre);
    return piece->count == 1 + (linear != 0) + (constant != 0) && is_near(2 * half_k, well->k, well->k) &&
           is_near(constant, half_k * centre * centre, constant) && is_near(from_centre(well, centre), 0, 1) &&
           (!well->wraps || reach <= M_PI + ROUNDING);
}

/* Two steps can meet in a point that belongs to neither piece. */
static bool point_fits(const struct well *well, const struct erg_candidate *candidate, size_t row, double x)
{
    struct erg_polynomial value;
    double away = from_centre(well, x), same = x;
    return erg__expand(&value, candidate, row, row, x, &same) &&
           is_near(erg__coefficient(&value, 0), well->k / 2 * away * away, well->k * (1 + away * away));
}

static bool row_fits(struct well *well, const struct erg_candidate *candidate, size_t row)
{
    double low = well->low;
    for (int pieces = 0; pieces < MOST_PIECES && low < well->high; pieces++) {
        struct erg_polynomial piece;
        double high = well->high;
        if (!erg__expand(&piece, candidate, row, row, low, &high) || !piece_fits(well, &piece, low, high) ||
            !point_fits(well, candidate, row, low))
            return false;
        low = high;
    }
    return low == well->high && (isinf(low) || point_fits(well, candidate, row, low));
}

static int adopt_wells(const struct erg_candidate *candidate, enum erg_table table, struct well well)
{
    const struct erg_custom *custom = candidate->custom;
    double(*values)[2] = calloc(custom->rows + 1, sizeof *values);
    if (!values)
        return ERG_NO_MEMORY();
    size_t row = 0;
    bool pulls = false;
    for (; row < custom->rows && row_fits(&well, candidate, row); row++) {
        values[row][0] = well.centre;
        values[row][1] = well.k;
        pulls |= well.k != 0;
    }
    int result = 0;
    if (row == custom->rows && pulls)
        result = erg__adopt_rows(candidate->model, table, custom->rows, custom->atoms, *values, custom->flags);
    free(values);
    return result;
}

int erg__adopt_impropers(const struct erg_candidate *candidate)
{
    return adopt_wells(candidate, ERG_IMPROPERS, (struct well){ .low = -M_PI, .high = M_PI, .wraps = true });
}

static bool is_bond_angle(const struct erg_graph *chemical, const int32_t atoms[3])
{
    return erg__graph_joins(chemical, atoms[0], atoms[1]) && erg__graph_joins(chemical, atoms[1], atoms[2]);
}

int erg__adopt_angles(const struct erg_candidate *candidate)
{
    for (size_t row = 0; row < candidate->custom->rows; row++)
        if (!is_bond_angle(candidate->chemical, candidate->custom->atoms + 3 * row))
            return 0;
    return adopt_wells(candidate, ERG_ANGLES, (struct well){ .high = M_PI });
}

/* Joins the ends of each angle whose arms are chemical bonds in the model's own tables. */
static int find_angle_ends(struct erg_graph *ends, const struct erg_model *model)
{
    struct erg_model plain = *model;
    plain.custom_count = 0;
    struct erg_graph chemical;
    int err = erg__chemical_bonds(&chemical, &plain);
    if (err)
        return err;
    const struct erg_rows *angles = &model->tables[ERG_ANGLES];
    int32_t(*pairs)[2] = calloc(angles->count + 1, sizeof *pairs);
    size_t count = 0;
    for (size_t row = 0; pairs && row < angles->count; row++) {
        const int32_t *atoms = angles->atoms + 3 * row;
        pairs[count][0] = atoms[0];
        pairs[count][1] = atoms[2];
        count += is_bond_angle(&chemical, atoms);
    }
    err = pairs ? erg__graph_init(ends, model->atoms, *pairs, count) : ERG_NO_MEMORY();
    free(pairs);
    erg__graph_fini(&chemical);
    return err;
}

int erg__adopt_urey_bradleys(const struct erg_candidate *candidate)
{
    const struct erg_custom *custom = candidate->custom;
    struct well well = { .high = INFINITY };
    if (!row_fits(&well, candidate, 0))
        return 0;
    struct erg_graph ends;
    int err = find_angle_ends(&ends, candidate->model);
    if (err)
        return err;
    size_t row = 0;
    while (row < custom->rows && erg__graph_joins(&ends, custom->atoms[2 * row], custom->atoms[2 * row + 1]))
        row++;
    erg__graph_fini(&ends);
    return row == custom->rows ? adopt_wells(candidate, ERG_UREY_BRADLEYS, well) : 0;
}
