/* The constants, per-atom values and lookup tables of the pair terms, mixed in advance as far as they can be. */
#include "kernels/plan/draft.h"

#include <math.h>
#include <string.h>

#define PROBE_RADIUS_NM 0.14
#define LJ_ENTRY 4 /* reals for a pair of types, so that one load takes its three */
#define SELF_WORK 150

static void set_cutoff_constants(double *constants, const struct erg_model *model, uint32_t features)
{
    const double *settings = model->settings;
    double cutoff = settings[ERG_CUTOFF], dielectric = settings[ERG_RF_DIELECTRIC];
    constants[ERG_CUTOFF_SQUARED] = cutoff * cutoff;
    constants[ERG_FIELD_CURVE] = (dielectric - 1) / ((2 * dielectric + 1) * cutoff * cutoff * cutoff);
    constants[ERG_FIELD_SHIFT] = 3 * dielectric / ((2 * dielectric + 1) * cutoff);
    constants[ERG_GB_SHIFT] = 1 / cutoff;
    if (features & ERG_HAS_SWITCH) {
        constants[ERG_SWITCH_START] = settings[ERG_SWITCH];
        constants[ERG_SWITCH_RATE] = 1 / (cutoff - settings[ERG_SWITCH]);
    }
    if (features & ERG_HAS_EWALD)
        constants[ERG_ALPHA] = erg__model_mesh(model, false).alpha;
    if (features & ERG_HAS_DISPERSION_MESH) {
        double alpha = constants[ERG_DISPERSION_ALPHA] = erg__model_mesh(model, true).alpha,
               x2 = pow(alpha * cutoff, 2);
        constants[ERG_DISPERSION_SHIFT] = (1 - exp(-x2) * (1 + x2 + x2 * x2 / 2)) / pow(cutoff, 6);
    }
}

static void set_gb_constants(double *constants, const double *settings)
{
    constants[ERG_GB_SOLVENT] = 1 / settings[ERG_SOLVENT_DIELECTRIC];
    constants[ERG_GB_SOLUTE] = 1 / settings[ERG_SOLUTE_DIELECTRIC];
    constants[ERG_GB_SCREEN] = constants[ERG_GB_SOLVENT] - constants[ERG_GB_SOLUTE];
    constants[ERG_GB_DEBYE] = settings[ERG_GB_KAPPA];
    constants[ERG_GB_NECK_REACH] = 2 * settings[ERG_GB_OFFSET] + settings[ERG_GB_NECK_CUT];
}

static void set_nonbonded(double *atom, const struct erg_draft *draft, size_t index)
{
    const struct erg_rows *tables = draft->model->tables;
    size_t stride = draft->plan.padded;
    double words[ERG_ATOM_WORDS] = { 0 };
    if (tables[ERG_NONBONDED].count)
        erg__atom_words(tables[ERG_NONBONDED].values + 3 * index, words);
    for (size_t k = 0; k < ERG_VARYING_COLUMNS; k++)
        atom[k * stride] = words[k];
    if (tables[ERG_LJ_TYPES].count) {
        atom[ERG_TWICE_ROOT_EPSILON * stride] = LJ_ENTRY * tables[ERG_LJ_TYPES].values[index];
        atom[ERG_HALF_SIGMA * stride] =
            atom[ERG_TWICE_ROOT_EPSILON * stride] * (double)erg__side_of(&tables[ERG_LJ_PAIRS]);
    }
}

/* Padding has no charge and no surface, but needs a radius to divide by. */
static void set_gb(double *atom, const struct erg_draft *draft, size_t index)
{
    const double *settings = draft->model->settings, padding[3] = { 0, 2 * settings[ERG_GB_OFFSET] + 0.1, 0 };
    const struct erg_rows *rescaling = &draft->model->tables[ERG_GB_RESCALING];
    bool present = index < draft->plan.atoms;
    const double *row = present ? draft->model->tables[ERG_GB].values + 3 * index : padding;
    size_t stride = draft->plan.padded;
    double radius = row[1], inner = radius - settings[ERG_GB_OFFSET], close = fmax(4 * inner * fabs(row[2]), 2 * inner);
    if (draft->plan.features & ERG_HAS_NECKS)
        close = fmax(close, 1.0001 * (2 * radius + settings[ERG_GB_NECK_CUT]));
    atom[ERG_GB_CHARGE * stride] = row[0] * sqrt(ERG_COULOMB);
    atom[ERG_GB_INNER * stride] = inner;
    atom[ERG_GB_SCALED * stride] = inner * row[2];
    atom[ERG_GB_CLOSE_SQUARED * stride] = close * close;
    atom[ERG_GB_INVERSE_RADIUS * stride] = 1 / radius;
    atom[ERG_GB_LEAST_INVERSE * stride] = 1 / inner - 1 / radius;
    atom[ERG_GB_SURFACE * stride] =
        present ? 4 * M_PI * settings[ERG_SURFACE_TENSION] * pow(radius + PROBE_RADIUS_NM, 2) : 0;
    for (size_t k = 0; index < rescaling->count && k < 4; k++)
        atom[(ERG_GB_ALPHA + k) * stride] = rescaling->values[4 * index + k];
}

static void draft_lookups(struct erg_draft *draft)
{
    const struct erg_rows *pairs = &draft->model->tables[ERG_LJ_PAIRS], *necks = &draft->model->tables[ERG_GB_NECKS];
    double *table = erg__draft_reals(draft, LJ_ENTRY * pairs->count, &draft->plan.lj_table);
    for (size_t k = 0; table && k < pairs->count; k++)
        memcpy(table + LJ_ENTRY * k, pairs->values + 3 * k, 3 * sizeof *table);
    draft->plan.neck_classes = (uint32_t)erg__side_of(necks);
    table = erg__draft_reals(draft, 2 * necks->count, &draft->plan.necks);
    for (size_t k = 0; table && k < necks->count; k++) { /* The engines sum twice the integral. */
        table[2 * k] = necks->values[2 * k];
        table[2 * k + 1] = 2 * draft->model->settings[ERG_GB_NECK_SCALE] * necks->values[2 * k + 1];
    }
}

int erg__draft_atoms(struct erg_draft *draft)
{
    const struct erg_model *model = draft->model;
    bool gb = draft->plan.features & ERG_HAS_GB;
    size_t padded = draft->plan.padded, columns = gb ? ERG_ATOM_COLUMNS : ERG_GB_CHARGE;
    double *constants = erg__draft_append(draft, &draft->values, ERG_CONSTANTS + columns * padded, sizeof(double));
    if (!constants)
        return ERG_NO_MEMORY();
    if (draft->plan.features & ERG_HAS_CUTOFF)
        set_cutoff_constants(constants, model, draft->plan.features);
    constants[ERG_REACH] = erg__reach_of_search(model);
    constants[ERG_REACH_SQUARED] = constants[ERG_REACH] * constants[ERG_REACH];
    set_gb_constants(constants, model->settings);
    for (size_t atom = 0; atom < model->atoms; atom++)
        set_nonbonded(constants + ERG_CONSTANTS + atom, draft, atom);
    for (size_t atom = 0; gb && atom < padded; atom++)
        set_gb(constants + ERG_CONSTANTS + atom, draft, atom);
    draft_lookups(draft);
    return draft->plan.variables.head || model->use == ERG_FOR_CONTACTS ? 0 : erg__draft_tail(draft);
}

void erg__draft_born_selves(struct erg_draft *draft)
{
    for (uint32_t first = 0; first < draft->plan.atoms; first += ERG_BLOCK) {
        struct erg_row_unit rows = { .kind = ERG_UNIT_BORN_SELVES, .count = ERG_BLOCK, .sites = first };
        erg__draft_unit(draft, (union erg_unit){ .rows = rows }, SELF_WORK);
    }
}
