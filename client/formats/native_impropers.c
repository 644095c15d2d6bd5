/* A restraint on dihedrals that is the built-in improper, which trials compute with no interpreter either. */
#include "client/formats/native.h"

#include <math.h>
#include <stdlib.h>

#define ROUNDING 1e-13 /* It lets pi be written with 15 digits, but not with 7. */

/* Whether every dihedral's excess is the shorter way round. */
static bool wraps_like_a_circle(const struct erg_restraint *form, double rest)
{
    if (fabs(form->period - 2 * M_PI) <= ROUNDING)
        return fabs(rest) <= 2 * M_PI * form->turns;
    return rest == 0 && form->period > 2 * M_PI;
}

int erg__adopt_impropers(const struct erg_candidate *candidate)
{
    const struct erg_custom *custom = candidate->custom;
    const struct erg_restraint *form = &candidate->compiled->restraint;
    if (!form->points || form->side != 0)
        return 0;
    double(*values)[2] = calloc(custom->rows, sizeof *values);
    if (!values)
        return ERG_NO_MEMORY();
    bool fits = true, pulls = false;
    for (size_t row = 0; row < custom->rows && fits; row++) {
        double columns[ERG_SLOT_COUNT];
        erg__compiled_columns(candidate->compiled, custom->columns ? custom->values + row * custom->columns : NULL,
                              columns);
        values[row][0] = columns[ERG_REST];
        values[row][1] = 2 * columns[ERG_STIFFNESS];
        fits = wraps_like_a_circle(form, columns[ERG_REST]);
        pulls |= columns[ERG_STIFFNESS] != 0;
    }
    int result = 0;
    if (fits && pulls)
        result = erg__adopt_rows(candidate->model, ERG_IMPROPERS, custom->rows, custom->atoms, *values, custom->flags);
    free(values);
    return result;
}
