/* The rules for tables that are looked up by map, type or class, and for those that point into them. */
#include "protocol/model_rules.h"

#include <math.h>

static size_t count_of(const struct erg_model *model, enum erg_table table)
{
    return model->tables[table].count;
}

static int check_companions(const struct erg_model *model)
{
    static const struct {
        enum erg_table table, needs;
    } rules[] = {
        { ERG_LJ_TYPES, ERG_LJ_PAIRS },
        { ERG_LJ_PAIRS, ERG_LJ_TYPES },
        { ERG_GB_RESCALING, ERG_GB },
        { ERG_GB_NECKS, ERG_GB_RESCALING },
    };
    for (size_t i = 0; i < ERG_COUNT(rules); i++)
        if (count_of(model, rules[i].table) && !count_of(model, rules[i].needs))
            return ERG_FAIL(ERG_E_MODEL, "the model has %s but no %s", erg__tables[rules[i].table].name,
                            erg__tables[rules[i].needs].name);
    return 0;
}

/* An index is the last value of its row. */
static int check_indices(const struct erg_model *model, enum erg_table table, size_t count, const char *what)
{
    const struct erg_table_shape *shape = &erg__tables[table];
    for (size_t row = 0; row < count_of(model, table); row++) {
        size_t index = (size_t)model->tables[table].values[(row + 1) * shape->values - 1];
        if (index >= count)
            return ERG_FAIL(ERG_E_MODEL,
                            "%s, row %zu: index %zu is out of range: the model has %zu %s, numbered from 0",
                            shape->name, row, index, count, what);
    }
    return 0;
}

static size_t side_of(const struct erg_model *model, enum erg_table square)
{
    return (size_t)sqrt((double)count_of(model, square));
}

static int check_square(const struct erg_model *model, enum erg_table square, enum erg_table users, const char *what)
{
    size_t side = side_of(model, square);
    if (side * side != count_of(model, square) || side > ERG_MAX_TYPES)
        return ERG_FAIL(ERG_E_MODEL, "%s has %zu rows; it needs the square of the number of %s, which is at most %d",
                        erg__tables[square].name, count_of(model, square), what, ERG_MAX_TYPES);
    return side ? check_indices(model, users, side, what) : 0;
}

static int check_cmaps(const struct erg_model *model)
{
    const struct erg_rows *sizes = &model->tables[ERG_CMAP_SIZES];
    size_t points = 0;
    for (size_t map = 0; map < sizes->count; map++)
        points += (size_t)(sizes->values[map] * sizes->values[map]);
    if (points != count_of(model, ERG_CMAP_ENERGIES))
        return ERG_FAIL(ERG_E_MODEL, "cmap_energies has %zu rows, and the maps of cmap_sizes have %zu points",
                        count_of(model, ERG_CMAP_ENERGIES), points);
    return check_indices(model, ERG_CMAPS, sizes->count, "maps");
}

static int check_lj_tables(const struct erg_model *model)
{
    size_t types = side_of(model, ERG_LJ_PAIRS);
    int err = check_square(model, ERG_LJ_PAIRS, ERG_LJ_TYPES, "types");
    if (err || !types)
        return err;
    const double *pairs = model->tables[ERG_LJ_PAIRS].values;
    for (size_t value = 0; value < 3 * types * types; value++) {
        size_t i = value / 3 / types, j = value / 3 % types;
        if (pairs[value] != pairs[3 * (j * types + i) + value % 3])
            return ERG_FAIL(ERG_E_MODEL, "lj_pairs is not symmetric in types %zu and %zu", i, j);
    }
    const struct erg_rows *nonbonded = &model->tables[ERG_NONBONDED];
    for (size_t atom = 0; atom < nonbonded->count; atom++)
        if (nonbonded->values[3 * atom + 2] != 0)
            return ERG_FAIL(ERG_E_MODEL, "nonbonded, row %zu: with lj_types, every epsilon must be 0", atom);
    return 0;
}

static int check_gb(const struct erg_model *model)
{
    const struct erg_rows *gb = &model->tables[ERG_GB];
    const double *settings = model->settings;
    if (!gb->count)
        return 0;
    if (settings[ERG_GB_FORM] == ERG_GB_TANH && !count_of(model, ERG_GB_RESCALING))
        return ERG_FAIL(ERG_E_MODEL, "gb_form is ERG_GB_TANH, but the model has no gb_rescaling");
    if (settings[ERG_GB_NECK_SCALE] != 0 && !count_of(model, ERG_GB_NECKS))
        return ERG_FAIL(ERG_E_MODEL, "gb_neck_scale is not 0, but the model has no gb_necks");
    for (size_t atom = 0; atom < gb->count; atom++)
        if (gb->values[3 * atom + 1] <= settings[ERG_GB_OFFSET])
            return ERG_FAIL(ERG_E_MODEL, "gb, row %zu: %.9g is out of range: GB radii must be above the offset, %g nm",
                            atom, gb->values[3 * atom + 1], settings[ERG_GB_OFFSET]);
    return check_square(model, ERG_GB_NECKS, ERG_GB_RESCALING, "neck classes");
}

int erg__check_lookups(const struct erg_model *model)
{
    int err = check_companions(model);
    if (!err)
        err = check_cmaps(model);
    if (!err)
        err = check_lj_tables(model);
    return err ? err : check_gb(model);
}
