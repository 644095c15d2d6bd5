#include "tests/support/varied.h"

const char *const varied_names[VARIED_PARAMETERS] = { "charge", "pole", "well", "size", "soft" };

struct offset {
    int32_t row;
    enum varied_parameter parameter;
    double rates[3];
};

/* In a recipe, atoms 3 and 13 have no epsilon and 5 no charge. Exceptions 5 and 8 are 1-4 pairs, and 2 only excludes.
 */
static const struct offset OF_ATOMS[] = {
    { 9, BY_CHARGE, { 0.4, 0, 0 } },    { 0, BY_CHARGE, { -0.7, 0, 0 } }, { 5, BY_CHARGE, { 0.9, 0, 0 } },
    { 0, BY_POLE, { 0.3, 0, 0 } },      { 14, BY_POLE, { -2.5, 0, 0 } },  { 0, BY_CHARGE, { 0.1, 0, 0 } },
    { 3, BY_WELL, { 0, 0, 0.6 } },      { 13, BY_WELL, { 0, 0, 0.2 } },   { 1, BY_WELL, { 0, 0, -0.05 } },
    { 1, BY_SIZE, { 0.2, 0.04, 0.3 } }, { 3, BY_SIZE, { 0, -0.05, 0 } },  { 10, BY_SIZE, { 0, 0.03, 0 } },
};
static const struct offset OF_EXCEPTIONS[] = {
    { 8, BY_CHARGE, { 0.3, 0, 0.2 } },
    { 2, BY_CHARGE, { -0.1, 0, 1e-6 } },
    { 8, BY_POLE, { -0.2, 0, 0 } },
    { 5, BY_SIZE, { 0, 0.05, 0.1 } },
};

static size_t atom_offsets(const erg_model *model)
{
    size_t count = 0;
    while (count < ERG_COUNT(OF_ATOMS) && (!model->tables[ERG_LJ_TYPES].count || OF_ATOMS[count].parameter <= BY_POLE))
        count++;
    return count;
}

void add_offsets(erg_model *model)
{
    for (int k = 0; k < VARIED_PARAMETERS; k++)
        assert_int_equal(erg_model_add_parameter(model, varied_names[k], VARIED_DEFAULT), k);
    for (const struct offset *by = OF_ATOMS; by < OF_ATOMS + atom_offsets(model); by++)
        add_row(model, ERG_ATOM_OFFSETS, &by->row, VALUES(by->parameter, by->rates[0], by->rates[1], by->rates[2]));
    for (const struct offset *by = OF_EXCEPTIONS; by < OF_EXCEPTIONS + ERG_COUNT(OF_EXCEPTIONS); by++)
        add_row(model, ERG_EXCEPTION_OFFSETS, NULL,
                VALUES(by->row, by->parameter, by->rates[0], by->rates[1], by->rates[2]));
}

static void fold(struct erg_rows *rows, const struct offset *offsets, size_t count, const double *values)
{
    for (const struct offset *by = offsets; by < offsets + count; by++)
        for (int k = 0; k < 3; k++)
            rows->values[3 * by->row + k] += values[by->parameter] * by->rates[k];
}

/* The dispersion correction stays at the parameters' defaults. */
static void add_dispersion_rows(erg_model *model)
{
    double defaults[VARIED_PARAMETERS];
    for (int k = 0; k < VARIED_PARAMETERS; k++)
        defaults[k] = VARIED_DEFAULT;
    struct erg_rows rows = { .values = copy_of(model->tables[ERG_NONBONDED].values, model->atoms * sizeof(double[3])) };
    fold(&rows, OF_ATOMS, atom_offsets(model), defaults);
    for (size_t atom = 0; atom < model->atoms; atom++)
        add_row(model, ERG_DISPERSION_ROWS, NULL, rows.values + 3 * atom + 1);
}

void fold_offsets(erg_model *model, const double values[VARIED_PARAMETERS])
{
    if (!model->tables[ERG_LJ_TYPES].count)
        add_dispersion_rows(model);
    fold(&model->tables[ERG_NONBONDED], OF_ATOMS, atom_offsets(model), values);
    fold(&model->tables[ERG_EXCEPTIONS], OF_EXCEPTIONS, ERG_COUNT(OF_EXCEPTIONS), values);
}

void add_soft_forces(erg_model *model)
{
    bool periodic = erg_model_is_periodic(model);
    int32_t *all = allocate(model->atoms, sizeof *all);
    for (size_t atom = 0; atom < model->atoms; atom++)
        all[atom] = (int32_t)atom;
    const struct erg_custom pairs = {
        .kind = ERG_CUSTOM_NONBONDED,
        .name = "soft core",
        .energy = "2*soft*x*(x - 1); x = 1/(0.5*(1 - soft) + (r/0.28)^6)",
        .rows = model->atoms,
        .set_count = 2,
        .sets = (const struct erg_atom_set[]){ { 8, all, NULL }, { model->atoms - 8, all + 8, NULL } },
        .method = (enum erg_method)ERG_MIN(model->settings[ERG_METHOD], ERG_CUTOFF_PERIODIC),
        .cutoff = model->settings[ERG_CUTOFF],
        .long_range_correction = periodic,
    };
    const struct erg_custom bonds = {
        .kind = ERG_CUSTOM_BOND,
        .name = "tether",
        .energy = "40*soft^2*(r - 0.3*charge)^2",
        .rows = 2,
        .width = 2,
        .atoms = ATOMS(0, 1, 9, 10),
    };
    assert_ok(erg_model_add_custom(model, &pairs));
    assert_ok(erg_model_add_custom(model, &bonds));
}

struct test_case varied_case(const struct recipe *recipe, size_t frames)
{
    struct test_case made = case_make(recipe, frames, seed_of(recipe));
    add_offsets(made.model);
    add_soft_forces(made.model);
    return made;
}

double *varied_values(size_t count, uint64_t seed)
{
    double *values = allocate(count * VARIED_PARAMETERS, sizeof *values);
    for (size_t k = 0; k < count * VARIED_PARAMETERS; k++)
        values[k] = random_between(&seed, 0.1, 0.9);
    return values;
}
