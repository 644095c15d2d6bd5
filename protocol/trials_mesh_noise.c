/* What the rounding of a narrow mesh does to a change. Each atom's charge is spread in whole steps, and so is off by a
 * little. A change feels the potential of all those errors, which grows with the box, and their field, which does not.
 */
#include "protocol/mesh_step.h"
#include "protocol/trials_state.h"

#include <math.h>
#include <stdlib.h>

#define VARIANCE_IN_STEPS (125 / 12.0) /* of an atom's charge, over its points */
#define FIELD_IN_ALPHAS 3.34           /* the mean square of the mesh's field, for unit charges at a density of 1 */
#define POTENTIAL_IN_SIDES 1.3         /* the RMS potential of a unit charge, over a cube of side 1 */
#define FLOAT_NOISE 2.4e-7             /* as a share of the potential, which charged molecules in no order build up */

int erg__mesh_noise_init(struct mesh_noise *noise, const struct erg_model *model, const struct erg_molecules *molecules)
{
    const struct erg_rows *rows = &model->tables[ERG_NONBONDED];
    if (model->settings[ERG_METHOD] < ERG_EWALD || !rows->count)
        return 0;
    if (!(noise->weights = calloc(model->atoms, sizeof *noise->weights)))
        return ERG_NO_MEMORY();
    for (size_t molecule = 0; molecule < molecules->count; molecule++) {
        double net = 0;
        for (int32_t k = molecules->first[molecule]; k < molecules->first[molecule + 1]; k++) {
            const size_t atom = (size_t)molecules->members[k];
            net += noise->weights[atom] = (float)erg__mesh_weight(rows->values + 3 * atom, false);
        }
        const double breadth = cbrt(molecules->first[molecule + 1] - molecules->first[molecule]); /* which evens it */
        noise->of_disorder += FLOAT_NOISE * FLOAT_NOISE * net * net / breadth;
    }
    if (model->settings[ERG_METHOD] == ERG_EWALD) /* Its steps are far finer. */
        return 0;
    const struct erg_mesh_load load = erg__mesh_load(model, false);
    const double step = erg__mesh_step(&load), of_an_atom = VARIANCE_IN_STEPS * step * step;
    noise->of_all_atoms = of_an_atom * (double)model->atoms;
    noise->of_field = of_an_atom * ATOMS_PER_NM3 * FIELD_IN_ALPHAS * erg__model_mesh(model, false).alpha;
    return 0;
}

static double squared_distance(const double a[3], const double b[3])
{
    const double d[3] = { a[0] - b[0], a[1] - b[1], a[2] - b[2] };
    return erg__dot(d, d);
}

/* Atoms that go a short way feel only the field. Otherwise each side has a net charge, and arms about its first atom.
 */
double erg__trials_variance_of_mesh(const struct erg_trials *trials, const struct candidate *candidate)
{
    const struct mesh_noise *noise = &trials->mesh_noise;
    if (!noise->weights || !candidate->count)
        return 0;
    const struct placed *placed = trials->next.placed + candidate->first;
    const double(*before)[3] = (const double(*)[3])trials->state.positions;
    double net = 0, squares = 0, ways = 0, arms = 0, arms_before = 0;
    for (size_t k = 0; k < candidate->count; k++) {
        const double weight = noise->weights[placed[k].atom], square = weight * weight;
        net += weight;
        squares += square;
        arms += square * squared_distance(placed[k].position, placed->position);
        if (is_switch(candidate))
            continue;
        ways += square * squared_distance(placed[k].position, before[placed[k].atom]);
        arms_before += square * squared_distance(before[placed[k].atom], before[placed->atom]);
    }
    const double side = erg__cell_longest_side(&trials->cell),
                 potential = POTENTIAL_IN_SIDES * side * side / erg__cell_volume(&trials->cell);
    const double of_net = noise->of_all_atoms * potential * potential * net * net;
    const double of_steps = is_switch(candidate)
                                ? of_net + noise->of_field * arms
                                : ERG_MIN(noise->of_field * ways, 2 * of_net + noise->of_field * (arms + arms_before));
    return of_steps + noise->of_disorder * potential * potential * squares;
}
