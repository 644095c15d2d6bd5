/* Building, copying and describing a model. A model owns its tables; model_rules.c says what they may hold. */
#include "protocol/model.h"

#include "protocol/model_rules.h"

#include <stdlib.h>
#include <string.h>

const struct erg_table_shape erg__tables[ERG_TABLE_COUNT] = {
    [ERG_MASSES] = { "masses", 0, 1, false, false },
    [ERG_CONSTRAINTS] = { "constraints", 2, 1, false, false },
    [ERG_BONDS] = { "bonds", 2, 2, true, false },
    [ERG_ANGLES] = { "angles", 3, 2, true, false },
    [ERG_TORSIONS] = { "torsions", 4, 3, true, false },
    [ERG_RB_TORSIONS] = { "rb_torsions", 4, 6, true, false },
    [ERG_NONBONDED] = { "nonbonded", 0, 3, false, false },
    [ERG_EXCEPTIONS] = { "exceptions", 2, 3, false, false },
    [ERG_GB] = { "gb", 0, 3, false, false },
    [ERG_UREY_BRADLEYS] = { "urey_bradleys", 2, 2, true, false },
    [ERG_IMPROPERS] = { "impropers", 4, 2, true, false },
    [ERG_CMAPS] = { "cmaps", 8, 1, true, false },
    [ERG_CMAP_SIZES] = { "cmap_sizes", 0, 1, false, true },
    [ERG_CMAP_ENERGIES] = { "cmap_energies", 0, 1, false, true },
    [ERG_LJ_TYPES] = { "lj_types", 0, 1, false, false },
    [ERG_LJ_PAIRS] = { "lj_pairs", 0, 3, false, true },
    [ERG_GB_RESCALING] = { "gb_rescaling", 0, 4, false, false },
    [ERG_GB_NECKS] = { "gb_necks", 0, 2, false, true },
    [ERG_PAIR_SITES] = { "pair_sites", 3, 2, false, false },
    [ERG_AVERAGE_SITES] = { "average_sites", 4, 3, false, false },
    [ERG_OUT_OF_PLANE_SITES] = { "out_of_plane_sites", 4, 3, false, false },
    [ERG_LOCAL_SITES] = { "local_sites", 1, 3, false, false },
    [ERG_LOCAL_SITE_PARENTS] = { "local_site_parents", 2, 3, false, false },
    [ERG_ATOM_OFFSETS] = { "atom_offsets", 1, 4, false, false },
    [ERG_EXCEPTION_OFFSETS] = { "exception_offsets", 0, 5, false, true },
    [ERG_DISPERSION_ROWS] = { "dispersion_rows", 0, 2, false, false },
    [ERG_LIGAND] = { "ligand", 0, 1, false, false },
};

const char *const erg__setting_names[ERG_SETTING_COUNT] = {
    [ERG_METHOD] = "method",
    [ERG_CUTOFF] = "cutoff",
    [ERG_SWITCH] = "switch",
    [ERG_RF_DIELECTRIC] = "rf_dielectric",
    [ERG_DISPERSION_CORRECTION] = "dispersion_correction",
    [ERG_SOLUTE_DIELECTRIC] = "solute_dielectric",
    [ERG_SOLVENT_DIELECTRIC] = "solvent_dielectric",
    [ERG_SURFACE_TENSION] = "surface_tension",
    [ERG_GB_FORM] = "gb_form",
    [ERG_GB_OFFSET] = "gb_offset",
    [ERG_GB_KAPPA] = "gb_kappa",
    [ERG_GB_NECK_SCALE] = "gb_neck_scale",
    [ERG_GB_NECK_CUT] = "gb_neck_cut",
    [ERG_EWALD_TOLERANCE] = "ewald_tolerance",
    [ERG_PME_ALPHA] = "pme_alpha",
    [ERG_PME_NX] = "pme_nx",
    [ERG_PME_NY] = "pme_ny",
    [ERG_PME_NZ] = "pme_nz",
    [ERG_LJPME_ALPHA] = "ljpme_alpha",
    [ERG_LJPME_NX] = "ljpme_nx",
    [ERG_LJPME_NY] = "ljpme_ny",
    [ERG_LJPME_NZ] = "ljpme_nz",
};

const char *const erg__use_names[] = { "energies", "trials", "sweeps", "minima", "contacts", "groups", "poses" };

static const double default_settings[ERG_SETTING_COUNT] = {
    [ERG_METHOD] = ERG_NO_CUTOFF,
    [ERG_CUTOFF] = 1,
    [ERG_SWITCH] = -1,
    [ERG_RF_DIELECTRIC] = 78.3,
    [ERG_DISPERSION_CORRECTION] = 1,
    [ERG_SOLUTE_DIELECTRIC] = 1,
    [ERG_SOLVENT_DIELECTRIC] = 78.3,
    [ERG_SURFACE_TENSION] = 2.25936,
    [ERG_GB_FORM] = ERG_GB_OBC2,
    [ERG_GB_OFFSET] = ERG_GB_RADIUS_OFFSET,
    [ERG_GB_NECK_CUT] = 0.68,
    [ERG_EWALD_TOLERANCE] = 5e-4,
};

int erg__model_create(struct erg_model **model, size_t atoms)
{
    int err = erg__check_atom_count(atoms);
    if (err)
        return err;
    struct erg_model *created = calloc(1, sizeof *created);
    if (!created)
        return ERG_NO_MEMORY();
    created->atoms = atoms;
    memcpy(created->settings, default_settings, sizeof default_settings);
    *model = created;
    return 0;
}

void erg__model_free(struct erg_model *model)
{
    if (!model)
        return;
    for (int table = 0; table < ERG_TABLE_COUNT; table++) {
        free(model->tables[table].atoms);
        free(model->tables[table].values);
        free(model->tables[table].periodic);
    }
    while (model->custom_count)
        erg__model_remove_custom(model, model->custom_count - 1);
    free(model->customs);
    for (size_t k = 0; k < model->parameter_count; k++)
        free(model->parameters[k].name);
    free(model->parameters);
    for (size_t note = 0; note < model->note_count; note++)
        free(model->notes[note]);
    free(model->notes);
    free(model->elements);
    free(model->names);
    free(model);
}

/* A failure may leave some arrays larger than `capacity` says, which does no harm. */
static int reserve(struct erg_rows *rows, const struct erg_table_shape *shape, size_t count)
{
    if (count <= rows->capacity)
        return 0;
    size_t capacity = ERG_MAX(count, 2 * rows->capacity);
    double *values = reallocarray(rows->values, capacity, shape->values * sizeof *values);
    if (!values)
        return ERG_NO_MEMORY();
    rows->values = values;
    if (shape->atoms) {
        int32_t *atoms = reallocarray(rows->atoms, capacity, shape->atoms * sizeof *atoms);
        if (!atoms)
            return ERG_NO_MEMORY();
        rows->atoms = atoms;
    }
    if (shape->bonded) {
        uint8_t *periodic = realloc(rows->periodic, capacity);
        if (!periodic)
            return ERG_NO_MEMORY();
        rows->periodic = periodic;
    }
    rows->capacity = capacity;
    return 0;
}

static int check_add_arguments(enum erg_table table, size_t rows, const int32_t *atoms, const double *values,
                               unsigned flags)
{
    if ((unsigned)table >= ERG_TABLE_COUNT)
        return ERG_FAIL(ERG_E_ARGUMENT, "there is no table %d", table);
    const struct erg_table_shape *shape = &erg__tables[table];
    if (flags & ~(shape->bonded ? ERG_PERIODIC : 0))
        return ERG_FAIL(ERG_E_ARGUMENT, "%s cannot take the flags %#x", shape->name, flags);
    if (rows && !values)
        return ERG_FAIL(ERG_E_ARGUMENT, "%s needs values", shape->name);
    if (rows && !atoms != !shape->atoms)
        return ERG_FAIL(ERG_E_ARGUMENT, "%s %s atom indices", shape->name, atoms ? "takes no" : "needs");
    return 0;
}

int erg__model_add(struct erg_model *model, enum erg_table table, size_t rows, const int32_t *atoms,
                   const double *values, unsigned flags)
{
    int err = check_add_arguments(table, rows, atoms, values, flags);
    if (err || !rows)
        return err;
    const struct erg_table_shape *shape = &erg__tables[table];
    struct erg_rows *to = &model->tables[table];
    err = erg__check_room(model, table, rows);
    if (!err)
        err = erg__check_rows(model, table, to->count, rows, atoms, values);
    if (!err)
        err = reserve(to, shape, to->count + rows);
    if (err)
        return err;
    memcpy(&to->values[to->count * shape->values], values, rows * shape->values * sizeof *values);
    if (atoms && shape->atoms)
        memcpy(&to->atoms[to->count * shape->atoms], atoms, rows * shape->atoms * sizeof *atoms);
    if (shape->bonded)
        memset(&to->periodic[to->count], flags == ERG_PERIODIC, rows);
    to->count += rows;
    return 0;
}

int erg__model_set(struct erg_model *model, enum erg_setting setting, double value)
{
    if ((unsigned)setting >= ERG_SETTING_COUNT)
        return ERG_FAIL(ERG_E_ARGUMENT, "there is no setting %d", setting);
    int err = erg__check_setting(setting, value);
    if (!err)
        model->settings[setting] = value;
    return err;
}

int erg__model_set_box(struct erg_model *model, const double box[9])
{
    int err = erg__check_box_values(box);
    if (!err)
        memcpy(model->box, box, sizeof model->box);
    return err;
}

static int copy_parts(struct erg_model *copy, const struct erg_model *model)
{
    int err = 0;
    for (int table = 0; table < ERG_TABLE_COUNT && !err; table++) {
        const struct erg_rows *rows = &model->tables[table];
        err = erg__model_add(copy, table, rows->count, rows->atoms, rows->values, 0);
        if (!err && copy->tables[table].periodic)
            memcpy(copy->tables[table].periodic, rows->periodic, rows->count);
    }
    for (size_t k = 0; k < model->parameter_count && err >= 0; k++)
        err = erg__model_add_parameter(copy, model->parameters[k].name, model->parameters[k].value);
    for (size_t k = 0; k < model->custom_count && err >= 0; k++)
        err = erg__model_add_custom(copy, &model->customs[k].given);
    return ERG_MIN(err, 0);
}

int erg__model_copy(struct erg_model **copy, const struct erg_model *model)
{
    struct erg_model *created = NULL;
    int err = erg__model_create(&created, model->atoms);
    if (err)
        return err;
    created->use = model->use;
    created->editable = model->editable;
    memcpy(created->settings, model->settings, sizeof model->settings);
    memcpy(created->box, model->box, sizeof model->box);
    err = copy_parts(created, model);
    if (err)
        erg__model_free(created);
    else
        *copy = created;
    return err;
}

/* Bits, not values: models that share a copy must give the same bits. An empty array may be NULL. */
static bool same_bits(const void *a, const void *b, size_t bytes)
{
    return bytes == 0 || memcmp(a, b, bytes) == 0;
}

static bool same_rows(const struct erg_rows *a, const struct erg_rows *b, const struct erg_table_shape *shape)
{
    return a->count == b->count && same_bits(a->atoms, b->atoms, a->count * shape->atoms * sizeof *a->atoms) &&
           same_bits(a->values, b->values, a->count * shape->values * sizeof *a->values) &&
           same_bits(a->periodic, b->periodic, shape->bonded ? a->count : 0);
}

static bool same_variables(const struct erg_model *a, const struct erg_model *b)
{
    bool equal =
        a->editable == b->editable && a->parameter_count == b->parameter_count && a->custom_count == b->custom_count;
    for (size_t k = 0; k < a->parameter_count && equal; k++)
        equal = strcmp(a->parameters[k].name, b->parameters[k].name) == 0 &&
                same_bits(&a->parameters[k].value, &b->parameters[k].value, sizeof(double));
    for (size_t k = 0; k < a->custom_count && equal; k++)
        equal = a->customs[k].image_bytes == b->customs[k].image_bytes &&
                same_bits(a->customs[k].image, b->customs[k].image, a->customs[k].image_bytes);
    return equal;
}

bool erg__model_equal(const struct erg_model *a, const struct erg_model *b)
{
    bool equal = a->use == b->use && a->atoms == b->atoms && same_bits(a->settings, b->settings, sizeof a->settings) &&
                 same_bits(a->box, b->box, sizeof a->box) && same_variables(a, b);
    for (int table = 0; table < ERG_TABLE_COUNT && equal; table++)
        equal = same_rows(&a->tables[table], &b->tables[table], &erg__tables[table]);
    return equal;
}

bool erg__model_has_pairs(const struct erg_model *model)
{
    return model->tables[ERG_NONBONDED].count || model->tables[ERG_LJ_TYPES].count || model->tables[ERG_GB].count;
}

double erg__model_reach(const struct erg_model *model)
{
    const double *settings = model->settings;
    double reach = erg__model_has_pairs(model) && settings[ERG_METHOD] != ERG_NO_CUTOFF ? settings[ERG_CUTOFF] : 0;
    for (size_t k = 0; k < model->custom_count; k++)
        if (model->customs[k].given.method != ERG_NO_CUTOFF)
            reach = ERG_MAX(reach, model->customs[k].given.cutoff);
    return reach;
}

const struct erg_table_shape *erg__model_periodic_table(const struct erg_model *model)
{
    for (int table = 0; table < ERG_TABLE_COUNT; table++) {
        const struct erg_rows *rows = &model->tables[table];
        if (rows->periodic && memchr(rows->periodic, 1, rows->count))
            return &erg__tables[table];
    }
    return NULL;
}

bool erg__model_is_periodic(const struct erg_model *model)
{
    for (size_t k = 0; k < model->custom_count; k++)
        if (erg__custom_is_periodic(&model->customs[k]))
            return true;
    return (erg__model_has_pairs(model) && model->settings[ERG_METHOD] >= ERG_CUTOFF_PERIODIC) ||
           erg__model_periodic_table(model);
}
