/* What makes a model valid. The engines check nothing again, so every value that they use is bounded here. */
#include "protocol/model_rules.h"

#include <math.h>

#define MAX_VALUES 6
#define MIN_CUTOFF 1e-3
#define MIN_DIELECTRIC 1e-3
#define MAX_GB_SCALE 10
#define MAX_INVERSE_LENGTH 1e3 /* 1 / nm */
#define MAX_WEIGHT 1e4

struct range {
    const char *name;
    double low, high;
    enum { CLOSED, ABOVE_LOW, WHOLE } kind;
};

// clang-format off
#define SIGNED(name, size) { name, -(size), size, CLOSED }
#define ANY(name) SIGNED(name, ERG_MAX_PARAMETER)
#define SIZE(name) { name, 0, ERG_MAX_PARAMETER, CLOSED }
#define LENGTH(name) { name, 0, ERG_MAX_LENGTH, CLOSED }
#define DIELECTRIC { "dielectric constants", MIN_DIELECTRIC, ERG_MAX_PARAMETER, CLOSED }
#define INDEX(name, count) { name, 0, (count) - 1, WHOLE }
#define WEIGHT SIGNED("weights", MAX_WEIGHT)
#define OFFSET SIGNED("offsets", ERG_MAX_LENGTH)
#define PARAMETER INDEX("parameter indices", ERG_MAX_PARAMETERS)
#define ALPHA { "Ewald coefficients", 0, MAX_INVERSE_LENGTH, CLOSED }
#define MESH_SIZE { "mesh sizes", 0, ERG_MAX_MESH, WHOLE }
// clang-format on

static const struct range column_ranges[ERG_TABLE_COUNT][MAX_VALUES] = {
    [ERG_MASSES] = { SIZE("masses") },
    [ERG_CONSTRAINTS] = { LENGTH("lengths") },
    [ERG_BONDS] = { LENGTH("lengths"), ANY("force constants") },
    [ERG_ANGLES] = { ANY("angles"), ANY("force constants") },
    [ERG_TORSIONS] = { { "periodicities", 0, ERG_MAX_PERIODICITY, WHOLE }, ANY("phases"), ANY("force constants") },
    [ERG_RB_TORSIONS] = { ANY("c0"), ANY("c1"), ANY("c2"), ANY("c3"), ANY("c4"), ANY("c5") },
    [ERG_NONBONDED] = { SIGNED("charges", ERG_MAX_CHARGE), LENGTH("sigmas"), SIZE("epsilons") },
    [ERG_EXCEPTIONS] = { SIGNED("charge products", (ERG_MAX_CHARGE) * (ERG_MAX_CHARGE)), LENGTH("sigmas"),
                         SIZE("epsilons") },
    [ERG_GB] = { SIGNED("charges", ERG_MAX_CHARGE),
                 { "GB radii", 0, ERG_MAX_LENGTH, ABOVE_LOW },
                 SIGNED("GB scale factors", MAX_GB_SCALE) },
    [ERG_UREY_BRADLEYS] = { LENGTH("lengths"), ANY("force constants") },
    [ERG_IMPROPERS] = { ANY("angles"), ANY("force constants") },
    [ERG_CMAPS] = { INDEX("map indices", ERG_MAX_ROWS) },
    [ERG_CMAP_SIZES] = { { "map sizes", 3, ERG_MAX_CMAP_SIZE, WHOLE } },
    [ERG_CMAP_ENERGIES] = { ANY("energies") },
    [ERG_LJ_TYPES] = { INDEX("types", ERG_MAX_TYPES) },
    [ERG_LJ_PAIRS] = { ANY("coefficients"), ANY("coefficients"), ANY("coefficients") },
    [ERG_GB_RESCALING] = { ANY("alphas"), ANY("betas"), ANY("gammas"), INDEX("neck classes", ERG_MAX_TYPES) },
    [ERG_GB_NECKS] = { LENGTH("distances"), ANY("heights") },
    [ERG_PAIR_SITES] = { WEIGHT, WEIGHT },
    [ERG_AVERAGE_SITES] = { WEIGHT, WEIGHT, WEIGHT },
    [ERG_OUT_OF_PLANE_SITES] = { WEIGHT, WEIGHT, WEIGHT },
    [ERG_LOCAL_SITES] = { OFFSET, OFFSET, OFFSET },
    [ERG_LOCAL_SITE_PARENTS] = { WEIGHT, WEIGHT, WEIGHT },
    [ERG_ATOM_OFFSETS] = { PARAMETER, SIGNED("charges", ERG_MAX_CHARGE), OFFSET, ANY("epsilons") },
    [ERG_EXCEPTION_OFFSETS] = { INDEX("exception indices", ERG_MAX_ROWS), PARAMETER,
                                SIGNED("charge products", (ERG_MAX_CHARGE) * (ERG_MAX_CHARGE)), OFFSET,
                                ANY("epsilons") },
    [ERG_DISPERSION_ROWS] = { LENGTH("sigmas"), SIZE("epsilons") },
    [ERG_LIGAND] = { { "flags", 0, 1, WHOLE } },
};

static const struct range setting_ranges[ERG_SETTING_COUNT] = {
    [ERG_METHOD] = { "methods", ERG_NO_CUTOFF, ERG_LJPME, WHOLE },
    [ERG_CUTOFF] = { "cutoffs", MIN_CUTOFF, ERG_MAX_LENGTH, CLOSED },
    [ERG_SWITCH] = LENGTH("switching distances, unless -1 for none,"),
    [ERG_RF_DIELECTRIC] = DIELECTRIC,
    [ERG_DISPERSION_CORRECTION] = { "flags", 0, 1, WHOLE },
    [ERG_SOLUTE_DIELECTRIC] = DIELECTRIC,
    [ERG_SOLVENT_DIELECTRIC] = DIELECTRIC,
    [ERG_SURFACE_TENSION] = ANY("surface tensions"),
    [ERG_GB_FORM] = { "forms", ERG_GB_OBC2, ERG_GB_TANH, WHOLE },
    [ERG_GB_OFFSET] = LENGTH("offsets"),
    [ERG_GB_KAPPA] = { "screening constants", 0, MAX_INVERSE_LENGTH, CLOSED },
    [ERG_GB_NECK_SCALE] = SIGNED("scale factors", MAX_GB_SCALE),
    [ERG_GB_NECK_CUT] = LENGTH("distances"),
    [ERG_EWALD_TOLERANCE] = { "tolerances", 1e-16, 0.4, CLOSED },
    [ERG_PME_ALPHA] = ALPHA,
    [ERG_PME_NX] = MESH_SIZE,
    [ERG_PME_NY] = MESH_SIZE,
    [ERG_PME_NZ] = MESH_SIZE,
    [ERG_LJPME_ALPHA] = ALPHA,
    [ERG_LJPME_NX] = MESH_SIZE,
    [ERG_LJPME_NY] = MESH_SIZE,
    [ERG_LJPME_NZ] = MESH_SIZE,
};

/* NaN fails every comparison, and so is refused. */
static int check_range(const struct range *range, double value)
{
    bool high_enough = range->kind == ABOVE_LOW ? value > range->low : value >= range->low;
    if (high_enough && value <= range->high && (range->kind != WHOLE || value == floor(value)))
        return 0;
    return ERG_FAIL(ERG_E_MODEL, "%.9g is out of range: %s must be %s%s %g and at most %g", value, range->name,
                    range->kind == WHOLE ? "whole numbers, " : "", range->kind == ABOVE_LOW ? "above" : "at least",
                    range->low, range->high);
}

int erg__check_custom_value(double value)
{
    static const struct range any = SIGNED("values", ERG_MAX_CUSTOM_VALUE);
    return check_range(&any, value);
}

int erg__check_row_atoms(const int32_t *atoms, int count, size_t model_atoms)
{
    const int group = 4; /* the two torsions of a CMAP row may share atoms */
    for (int i = 0; i < count; i++) {
        if (atoms[i] < 0 || (size_t)atoms[i] >= model_atoms)
            return ERG_FAIL(ERG_E_MODEL, "atom index %d is out of range: the model has %zu atoms, numbered from 0",
                            atoms[i], model_atoms);
        for (int j = i - i % group; j < i; j++)
            if (atoms[j] == atoms[i])
                return ERG_FAIL(ERG_E_MODEL, "atom %d appears twice", atoms[i]);
    }
    return 0;
}

int erg__check_rows(const struct erg_model *model, enum erg_table table, size_t first, size_t rows,
                    const int32_t *atoms, const double *values)
{
    const struct erg_table_shape *shape = &erg__tables[table];
    for (size_t row = 0; row < rows; row++) {
        int err = shape->atoms ? erg__check_row_atoms(&atoms[row * shape->atoms], shape->atoms, model->atoms) : 0;
        for (int i = 0; i < shape->values && !err; i++)
            err = check_range(&column_ranges[table][i], values[row * shape->values + i]);
        if (err)
            return ERG_FAIL(err, "%s, row %zu: %s", shape->name, first + row, erg__message());
    }
    return 0;
}

int erg__check_atom_count(size_t atoms)
{
    if (atoms == 0)
        return ERG_FAIL(ERG_E_MODEL, "the model has no atoms");
    if (atoms > ERG_MAX_ATOMS)
        return ERG_FAIL(ERG_E_LIMIT, "the model is past the limit of %d atoms", ERG_MAX_ATOMS);
    return 0;
}

static bool has_a_row_an_atom(enum erg_table table)
{
    return !erg__tables[table].atoms && !erg__tables[table].lookup;
}

static int wrong_row_count(const struct erg_model *model, enum erg_table table, const char *comparison)
{
    return ERG_FAIL(ERG_E_MODEL, "%s has %s rows than the model's %zu atoms; it needs one for each atom",
                    erg__tables[table].name, comparison, model->atoms);
}

int erg__check_room(const struct erg_model *model, enum erg_table table, size_t rows)
{
    size_t count = model->tables[table].count, limit = has_a_row_an_atom(table) ? model->atoms : ERG_MAX_ROWS;
    if (count <= limit && rows <= limit - count)
        return 0;
    if (has_a_row_an_atom(table))
        return wrong_row_count(model, table, "more");
    return ERG_FAIL(ERG_E_LIMIT, "%s is past the limit of %d rows", erg__tables[table].name, ERG_MAX_ROWS);
}

int erg__check_setting(enum erg_setting setting, double value)
{
    if (setting == ERG_SWITCH && value == -1)
        return 0;
    int err = check_range(&setting_ranges[setting], value);
    return err ? ERG_FAIL(err, "%s: %s", erg__setting_names[setting], erg__message()) : 0;
}

int erg__check_box_values(const double box[9])
{
    static const struct range component = SIGNED("the components of its vectors", ERG_MAX_COORDINATE);
    for (int i = 0; i < 9; i++)
        if (check_range(&component, box[i]))
            return ERG_FAIL(ERG_E_BOX, "box: %s", erg__message());
    return 0;
}

static int check_table(const struct erg_model *model, enum erg_table table)
{
    const struct erg_rows *rows = &model->tables[table];
    int err = erg__check_room(model, table, 0);
    if (err)
        return err;
    if (has_a_row_an_atom(table) && rows->count && rows->count < model->atoms)
        return wrong_row_count(model, table, "fewer");
    return erg__check_rows(model, table, 0, rows->count, rows->atoms, rows->values);
}

static int check_parts(const struct erg_model *model)
{
    int err = erg__check_atom_count(model->atoms);
    for (int table = 0; table < ERG_TABLE_COUNT && !err; table++)
        err = check_table(model, table);
    for (int setting = 0; setting < ERG_SETTING_COUNT && !err; setting++)
        err = erg__check_setting(setting, model->settings[setting]);
    return err ? err : erg__check_box_values(model->box);
}

static int check_method(const struct erg_model *model)
{
    const double *settings = model->settings;
    if (!erg__model_has_pairs(model))
        return 0;
    double method = settings[ERG_METHOD];
    if (method == ERG_NO_CUTOFF && model->atoms > ERG_MAX_ATOMS_WITHOUT_CUTOFF)
        return ERG_FAIL(ERG_E_LIMIT, "the model is past the limit of %d atoms with no cutoff; give it one",
                        ERG_MAX_ATOMS_WITHOUT_CUTOFF);
    if (method >= ERG_EWALD && model->tables[ERG_GB].count)
        return ERG_FAIL(ERG_E_UNSUPPORTED,
                        "Generalised Born together with Ewald, PME or LJPME is not supported; use a cutoff, or none");
    if (method >= ERG_EWALD && !model->tables[ERG_NONBONDED].count)
        return ERG_FAIL(ERG_E_MODEL, "Ewald, PME and LJPME need the charges of nonbonded rows; use a periodic cutoff");
    if (method == ERG_LJPME && model->tables[ERG_LJ_TYPES].count)
        return ERG_FAIL(ERG_E_UNSUPPORTED,
                        "Lennard-Jones tables (NBFIX, 12-6-4) together with LJPME are not supported; use PME");
    if (method != ERG_NO_CUTOFF && method != ERG_LJPME && settings[ERG_SWITCH] >= settings[ERG_CUTOFF])
        return ERG_FAIL(ERG_E_MODEL, "the switching distance, %g nm, must be less than the cutoff, %g nm",
                        settings[ERG_SWITCH], settings[ERG_CUTOFF]);
    const struct erg_table_shape *periodic = erg__model_periodic_table(model);
    if (periodic && method < ERG_CUTOFF_PERIODIC)
        return ERG_FAIL(ERG_E_UNSUPPORTED,
                        "periodic %s together with non-periodic pair forces are not supported; make both periodic, "
                        "or neither",
                        periodic->name);
    return 0;
}

static int check_box_volume(const struct erg_model *model)
{
    bool has_box = false;
    for (size_t i = 0; i < ERG_COUNT(model->box); i++)
        has_box |= model->box[i] != 0;
    double heights[3];
    erg__box_heights(model->box, heights);
    if (!has_box || heights[0] > 0 || !erg__model_is_periodic(model))
        return 0;
    return ERG_FAIL(ERG_E_BOX, "the model is periodic and its box is flat: the three vectors enclose no volume");
}

int erg__model_validate(const struct erg_model *model)
{
    /* The rest index by what the first two have checked. */
    static int (*const checks[])(const struct erg_model *) = {
        check_parts,           erg__check_customs, check_method,       check_box_volume, erg__check_rows_an_atom,
        erg__check_exceptions, erg__check_offsets, erg__check_lookups, erg__check_sites, erg__check_meshes,
    };
    int err = 0;
    for (size_t i = 0; i < ERG_COUNT(checks) && !err; i++)
        err = checks[i](model);
    return err;
}
