/* The long-range correction for what a cutoff leaves out of Lennard-Jones, in a uniform fluid. */
#include "kernels/plan/draft.h"

#include <math.h>

#define SWITCH_INTERVALS 4096

/* The sum of epsilon sigma^power over all pairs i <= j. Expanding the mean of two sigmas makes it linear in atoms. */
static double sum_over_pairs(const struct erg_rows *atoms, int power)
{
    double moments[13] = { 0 }, diagonal = 0, all = 0, choose = 1;
    for (size_t i = 0; i < atoms->count; i++) {
        double sigma = atoms->values[3 * i + 1], epsilon = atoms->values[3 * i + 2], term = sqrt(epsilon);
        for (int k = 0; k <= power; k++) {
            moments[k] += term;
            term *= sigma / 2;
        }
        diagonal += epsilon * pow(sigma, power);
    }
    for (int k = 0; k <= power; k++) {
        all += choose * moments[k] * moments[power - k];
        choose = choose * (power - k) / (k + 1);
    }
    return (all + diagonal) / 2;
}

/* The integral of r^2 r^-power over all that the cutoff and the switch leave out, by Simpson's rule in log r. */
static double left_out(const struct erg_draft *draft, int power)
{
    double cutoff = draft->model->settings[ERG_CUTOFF], start = draft->model->settings[ERG_SWITCH];
    double beyond = pow(cutoff, 3 - power) / (power - 3);
    if (!(draft->plan.features & ERG_HAS_SWITCH))
        return beyond;
    double step = log(cutoff / start) / SWITCH_INTERVALS, sum = 0;
    for (int k = 1; k <= SWITCH_INTERVALS; k++) {
        double r = start * exp(k * step), t = (r - start) / (cutoff - start);
        double weight = k == SWITCH_INTERVALS ? 1 : 2 + 2 * (k % 2);
        sum += weight * pow(r, 3 - power) * t * t * t * (10 + t * (-15 + 6 * t));
    }
    return beyond + sum * step / 3;
}

/* The sum of one of a table's three coefficients over all pairs i <= j. */
static double sum_over_table(const struct erg_model *model, size_t coefficient)
{
    const struct erg_rows *types = &model->tables[ERG_LJ_TYPES], *pairs = &model->tables[ERG_LJ_PAIRS];
    size_t side = erg__side_of(pairs);
    double counts[ERG_MAX_TYPES] = { 0 }, sum = 0;
    for (size_t atom = 0; atom < types->count; atom++)
        counts[(size_t)types->values[atom]]++;
    for (size_t i = 0; i < side; i++)
        for (size_t j = 0; j < side; j++)
            sum += counts[i] * (counts[j] + (i == j)) * pairs->values[3 * (i * side + j) + coefficient];
    return sum / 2;
}

/* As in OpenMM, the mean is over N (N + 1) / 2 pairs. */
int erg__draft_dispersion(struct erg_draft *draft)
{
    const struct erg_model *model = draft->model;
    enum erg_term terms[ERG_TERM_COUNT];
    bool wanted = false;
    for (size_t k = erg__model_terms(model, terms); k--;)
        wanted |= terms[k] == ERG_TERM_DISPERSION;
    if (!wanted)
        return 0;
    const struct erg_rows *atoms = &model->tables[ERG_NONBONDED];
    double n = (double)model->atoms;
    double sum = (4 * sum_over_pairs(atoms, 12) + sum_over_table(model, 0)) * left_out(draft, 12) -
                 (4 * sum_over_pairs(atoms, 6) + sum_over_table(model, 1)) * left_out(draft, 6) -
                 sum_over_table(model, 2) * left_out(draft, 4);
    if (!isfinite(sum))
        return ERG_FAIL(ERG_E_MODEL, "the dispersion correction is infinite: start the switch further from 0");
    erg__draft_volume_part(draft, ERG_TERM_DISPERSION, 2 * M_PI * n * n * sum / (n * (n + 1) / 2));
    return 0;
}
