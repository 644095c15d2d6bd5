/* The constants and per-atom values of the pair terms, mixed in advance as far as they can be. */
#include "kernels/plan/draft.h"

#include <math.h>

#define PROBE_RADIUS_NM 0.14
#define SWITCH_INTERVALS 4096
#define SELF_WORK 100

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

/* As in OpenMM, the mean is over N (N + 1) / 2 pairs. */
static int find_dispersion(struct erg_draft *draft)
{
    const struct erg_model *model = draft->model;
    const struct erg_rows *atoms = &model->tables[ERG_NONBONDED];
    if (!atoms->count || model->settings[ERG_METHOD] != ERG_CUTOFF_PERIODIC ||
        model->settings[ERG_DISPERSION_CORRECTION] == 0)
        return 0;
    double n = (double)atoms->count;
    double sum = sum_over_pairs(atoms, 12) * left_out(draft, 12) - sum_over_pairs(atoms, 6) * left_out(draft, 6);
    draft->plan.dispersion = 8 * M_PI * n * n * sum / (n * (n + 1) / 2);
    if (!isfinite(draft->plan.dispersion))
        return ERG_FAIL(ERG_E_MODEL, "the dispersion correction is infinite: start the switch further from 0");
    return 0;
}

static void set_constants(double *constants, const double *settings, uint32_t features)
{
    if (features & ERG_HAS_GB)
        constants[ERG_GB_SCREEN] = 1 / settings[ERG_SOLVENT_DIELECTRIC] - 1 / settings[ERG_SOLUTE_DIELECTRIC];
    if (!(features & ERG_HAS_CUTOFF))
        return;
    double cutoff = settings[ERG_CUTOFF], dielectric = settings[ERG_RF_DIELECTRIC];
    constants[ERG_CUTOFF_SQUARED] = cutoff * cutoff;
    constants[ERG_FIELD_CURVE] = (dielectric - 1) / ((2 * dielectric + 1) * cutoff * cutoff * cutoff);
    constants[ERG_FIELD_SHIFT] = 3 * dielectric / ((2 * dielectric + 1) * cutoff);
    constants[ERG_GB_SHIFT] = 1 / cutoff;
    if (features & ERG_HAS_SWITCH) {
        constants[ERG_SWITCH_START] = settings[ERG_SWITCH];
        constants[ERG_SWITCH_RATE] = 1 / (cutoff - settings[ERG_SWITCH]);
    }
}

static void set_nonbonded(double *atom, size_t stride, const double row[3])
{
    atom[ERG_CHARGE * stride] = row[0] * sqrt(ERG_COULOMB);
    /* The sigma of an atom with no epsilon is often a large placeholder, whose powers could overflow. */
    atom[ERG_HALF_SIGMA * stride] = row[2] > 0 ? row[1] / 2 : 0;
    atom[ERG_TWICE_ROOT_EPSILON * stride] = 2 * sqrt(row[2]);
}

static void set_gb(double *atom, size_t stride, const double row[3], double tension)
{
    double radius = row[1], inner = radius - ERG_GB_RADIUS_OFFSET, close = fmax(4 * inner * row[2], 2 * inner);
    atom[ERG_GB_CHARGE * stride] = row[0] * sqrt(ERG_COULOMB);
    atom[ERG_GB_INNER * stride] = inner;
    atom[ERG_GB_SCALED * stride] = inner * row[2];
    atom[ERG_GB_CLOSE_SQUARED * stride] = close * close;
    atom[ERG_GB_INVERSE_RADIUS * stride] = 1 / radius;
    atom[ERG_GB_LEAST_INVERSE * stride] = 1 / inner - 1 / radius;
    atom[ERG_GB_SURFACE * stride] = 4 * M_PI * tension * (radius + PROBE_RADIUS_NM) * (radius + PROBE_RADIUS_NM);
}

int erg__draft_atoms(struct erg_draft *draft)
{
    const struct erg_model *model = draft->model;
    const struct erg_rows *nonbonded = &model->tables[ERG_NONBONDED], *gb = &model->tables[ERG_GB];
    size_t padded = draft->plan.padded, columns = gb->count ? ERG_ATOM_COLUMNS : ERG_GB_CHARGE;
    double *constants = erg__draft_append(draft, &draft->values, ERG_CONSTANTS + columns * padded, sizeof(double));
    if (!constants)
        return ERG_NO_MEMORY();
    set_constants(constants, model->settings, draft->plan.features);
    double *atoms = constants + ERG_CONSTANTS;
    for (size_t i = 0; i < nonbonded->count; i++)
        set_nonbonded(atoms + i, padded, nonbonded->values + 3 * i);
    for (size_t i = 0; i < gb->count; i++)
        set_gb(atoms + i, padded, gb->values + 3 * i, model->settings[ERG_SURFACE_TENSION]);
    /* Padding has no charge and no surface, but needs a radius to divide by. */
    for (size_t i = gb->count; gb->count && i < padded; i++)
        set_gb(atoms + i, padded, (const double[]){ 0, 0.1, 0 }, 0);
    return find_dispersion(draft);
}

void erg__draft_born_selves(struct erg_draft *draft)
{
    for (uint32_t first = 0; first < draft->plan.atoms; first += ERG_BLOCK) {
        struct erg_row_unit rows = { .kind = ERG_UNIT_BORN_SELVES, .count = ERG_BLOCK, .sites = first };
        erg__draft_unit(draft, (union erg_unit){ .rows = rows }, SELF_WORK);
    }
}
