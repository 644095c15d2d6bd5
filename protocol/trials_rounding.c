/* What rounding does to a change, and to their running sum. */
#include "protocol/accuracy.h"
#include "protocol/trials_state.h"
#include "protocol/wells.h"

#include <float.h>
#include <math.h>

/* Standard deviations, as measured against double precision. */
#define PAIR_NOISE 3.5e-8  /* as a share of a pair's Coulomb energy */
#define SCREENED_SHARE 0.6 /* of that, under an Ewald method */
#define WELL_NOISE 2.2e-5  /* as a share of epsilon, for an atom that its neighbours squeeze */
#define NARROW_NOISE 4e-5  /* kJ/mol for a moved atom, from all else */
#define WIDE_NOISE 1e-7    /* kJ/mol for a moved atom */
#define DEVIATIONS 5.5     /* that must fit in the stated accuracy */

/* At most, as shares of a trial's strain. */
#define NARROW_LOSS 2e-6
#define WIDE_LOSS 1e-13

#define WEAK_COUPLING 1.0 /* kJ/mol nm, of two small charges */
#define BIAS 0.03         /* At most this share of a commit's deviation has the same sign each time. */
#define SHARE_OF_TOLERANCE 0.25

/* An expression may be as steep as it likes, and may cancel within itself, so nothing bounds what floats lose in it. */
static void distrust_custom_force(float *variances, size_t atoms, const struct erg_custom *given)
{
    for (size_t k = 0; given->kind != ERG_CUSTOM_CENTROID_BOND && k < given->rows * given->width; k++)
        variances[given->atoms[k]] = INFINITY;
    for (size_t set = 0; set < given->set_count; set++)
        for (size_t k = 0; k < given->sets[set].count; k++)
            variances[given->sets[set].atoms[k]] = INFINITY;
    for (size_t atom = 0; given->kind == ERG_CUSTOM_NONBONDED && !given->set_count && atom < atoms; atom++)
        variances[atom] = INFINITY;
}

/* An atom meets, before and after, a ball of others as dense as water, over which the mean of 1 / r^2 is 3 / radius^2.
 */
void erg__trials_estimate_noise(float *variances, const struct erg_model *model)
{
    const struct erg_rows *rows = &model->tables[ERG_NONBONDED];
    const double atoms = (double)model->atoms, method = model->settings[ERG_METHOD];
    double mean_square = 0, radius = cbrt(3 * atoms / (4 * M_PI * ATOMS_PER_NM3));
    struct erg_wells wells;
    erg__wells_init(&wells, model);
    double mean_depth = 0;
    for (size_t atom = 0; atom < model->atoms; atom++)
        mean_depth += erg__well_of(&wells, atom).depth / atoms;
    for (size_t atom = 0; atom < rows->count; atom++)
        mean_square += rows->values[3 * atom] * rows->values[3 * atom] / atoms;
    if (method != ERG_NO_CUTOFF)
        radius = fmin(radius, model->settings[ERG_CUTOFF]);
    double noise = ERG_COULOMB * PAIR_NOISE * (method >= ERG_EWALD ? SCREENED_SHARE : 1);
    double of_unit_charge = 2 * noise * noise * mean_square * 4 * M_PI * ATOMS_PER_NM3 * radius;
    for (size_t atom = 0; atom < model->atoms; atom++) {
        double charge = rows->count ? rows->values[3 * atom] : 0;
        double of_well = WELL_NOISE * WELL_NOISE * mean_depth * erg__well_of(&wells, atom).depth;
        variances[atom] = (float)(NARROW_NOISE * NARROW_NOISE + of_well + of_unit_charge * charge * charge);
    }
    for (size_t k = 0; k < model->custom_count; k++)
        distrust_custom_force(variances, model->atoms, &model->customs[k].given);
}

bool erg__trials_can_afford(double variance, double strain, double change)
{
    double tolerance = 1e-3 + 1e-5 * fabs(change), loss = NARROW_LOSS * strain;
    return DEVIATIONS * DEVIATIONS * variance + loss * loss <= tolerance * tolerance;
}

/* A change that strain does not explain may be two charges very close together. At coupling / energy apart, a step of
 * their words changes the energy by energy^2 step / coupling. */
double erg__trials_variance_of_contact(const struct erg_mapping *mapping, double strain, double change)
{
    double span = erg__mapping_longest_side(mapping);
    double energy = fabs(change) - strain, most = energy * energy * span * 0x1p-32 / WEAK_COUPLING;
    return energy > 0 && isfinite(energy) ? most * most / (DEVIATIONS * DEVIATIONS) : 0;
}

void erg__trials_weigh(struct candidate *candidate, double strain, bool wide)
{
    double loss = (wide ? WIDE_LOSS : NARROW_LOSS) * (strain + fabs(candidate->change));
    if (wide)
        candidate->variance = WIDE_NOISE * WIDE_NOISE * (double)candidate->count;
    candidate->variance += loss * loss;
}

void erg__trials_add_change(struct erg_trials *trials, const struct candidate *candidate)
{
    if (candidate->way == WHOLE_FRAME) {
        trials->energy = trials->total = candidate->total;
        trials->drift = (struct drift){ 0 };
        return;
    }
    trials->energy += candidate->change;
    trials->total = NAN;
    double last_bit = DBL_EPSILON * trials->energy;
    trials->drift.variance += candidate->variance + last_bit * last_bit;
    trials->drift.bias += BIAS * sqrt(candidate->variance);
}

/* The size of the energy is no more than the sum of the sizes of its terms, which the stated accuracy goes by. */
bool erg__trials_have_drifted(const struct erg_trials *trials)
{
    const size_t atoms = trials->loader.codec.topology.atoms;
    double allowed = SHARE_OF_TOLERANCE * erg__stated_accuracy(fabs(trials->energy), atoms, trials->wide);
    return !(sqrt(trials->drift.variance) + trials->drift.bias < allowed);
}
