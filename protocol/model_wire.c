#include "protocol/model_wire.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#define BOX_NUMBERS 9

static void write_table(struct erg_draft *draft, cJSON *tables, const struct erg_table_shape *shape,
                        const struct erg_rows *rows)
{
    cJSON *table = erg__draft_object(draft, tables, shape->name);
    if (shape->atoms)
        erg__draft_array(draft, table, "atoms", ERG_INT32, rows->atoms, rows->count * shape->atoms);
    erg__draft_array(draft, table, "values", ERG_FLOAT64, rows->values, rows->count * shape->values);
    if (shape->bonded && memchr(rows->periodic, 1, rows->count))
        erg__draft_array(draft, table, "periodic", ERG_UINT8, rows->periodic, rows->count);
}

void erg__model_to_wire(struct erg_draft *draft, const struct erg_model *model)
{
    cJSON *object = erg__draft_object(draft, draft->head, "model");
    erg__draft_number(draft, object, "atoms", (double)model->atoms);
    if (model->use)
        erg__draft_text(draft, object, "use", erg__use_names[model->use]);
    erg__draft_array(draft, object, "box", ERG_FLOAT64, model->box, BOX_NUMBERS);
    cJSON *settings = erg__draft_object(draft, object, "settings");
    for (int i = 0; i < ERG_SETTING_COUNT; i++)
        erg__draft_number(draft, settings, erg__setting_names[i], model->settings[i]);
    cJSON *tables = erg__draft_object(draft, object, "tables");
    for (int i = 0; i < ERG_TABLE_COUNT; i++)
        if (model->tables[i].count)
            write_table(draft, tables, &erg__tables[i], &model->tables[i]);
    if (model->editable)
        erg__draft_bool(draft, object, "editable", true);
    erg__customs_to_wire(draft, object, model);
}

static int read_settings(struct erg_model *model, const cJSON *settings)
{
    if (!settings)
        return 0;
    int error = erg__json_keys(settings, "\"settings\"", erg__setting_names, ERG_SETTING_COUNT);
    for (int i = 0; i < ERG_SETTING_COUNT && !error; i++) {
        double value = model->settings[i];
        if (!(error = erg__json_number(settings, erg__setting_names[i], &value)))
            error = erg__model_set(model, i, value);
    }
    return error;
}

static int read_box(struct erg_model *model, const struct erg_msg *msg, const cJSON *object)
{
    struct erg_array box;
    int error = erg__msg_array(msg, object, "box", ERG_FLOAT64, &box);
    if (!error && box.items)
        error = box.count == BOX_NUMBERS ? erg__model_set_box(model, box.items)
                                         : ERG_FAIL(ERG_E_MESSAGE, "\"box\" has %zu numbers, not 9", box.count);
    free(box.items);
    return error;
}

struct columns {
    struct erg_array atoms, values, periodic;
};

static int check_columns(const struct erg_table_shape *shape, const struct columns *columns)
{
    size_t rows = columns->values.count / shape->values;
    if (columns->values.count % shape->values || columns->atoms.count != rows * shape->atoms)
        return ERG_FAIL(ERG_E_MESSAGE, "a row has %d atoms and %d values, which does not fit %zu atoms and %zu values",
                        shape->atoms, shape->values, columns->atoms.count, columns->values.count);
    const uint8_t *periodic = columns->periodic.items;
    if (periodic && columns->periodic.count != rows)
        return ERG_FAIL(ERG_E_MESSAGE, "\"periodic\" has %zu items for %zu rows", columns->periodic.count, rows);
    for (size_t row = 0; periodic && row < rows; row++)
        if (periodic[row] > 1)
            return ERG_FAIL(ERG_E_MESSAGE, "\"periodic\" must hold only 0 and 1");
    return 0;
}

static int read_columns(const struct erg_msg *msg, const cJSON *object, const struct erg_table_shape *shape,
                        struct columns *columns)
{
    static const char *const keys[] = { "atoms", "values", "periodic" };
    int error;
    if ((error = erg__json_keys(object, "a table", keys, ERG_COUNT(keys))) ||
        (error = erg__json_require(object, "values")) ||
        (error = erg__msg_array(msg, object, "atoms", ERG_INT32, &columns->atoms)) ||
        (error = erg__msg_array(msg, object, "values", ERG_FLOAT64, &columns->values)) ||
        (error = erg__msg_array(msg, object, "periodic", ERG_UINT8, &columns->periodic)) ||
        (error = check_columns(shape, columns)))
        return ERG_FAIL(error, "%s: %s", shape->name, erg__message());
    return 0;
}

/* Each run of rows with the same flag is one call. */
static int add_rows(struct erg_model *model, enum erg_table table, const struct columns *columns)
{
    const struct erg_table_shape *shape = &erg__tables[table];
    const int32_t *atoms = columns->atoms.items;
    const double *values = columns->values.items;
    const uint8_t *periodic = columns->periodic.items;
    size_t rows = columns->values.count / shape->values;
    int error = 0;
    for (size_t start = 0, end = 0; start < rows && !error; start = end) {
        while (end < rows && (!periodic || periodic[end] == periodic[start]))
            end++;
        error = erg__model_add(model, table, end - start, shape->atoms ? atoms + start * shape->atoms : NULL,
                               values + start * shape->values, periodic && periodic[start] ? ERG_PERIODIC : 0);
    }
    return error;
}

static int read_table(struct erg_model *model, enum erg_table table, const struct erg_msg *msg, const cJSON *object)
{
    if (!object)
        return 0;
    struct columns columns = { 0 };
    int error = read_columns(msg, object, &erg__tables[table], &columns);
    if (!error)
        error = add_rows(model, table, &columns);
    free(columns.atoms.items);
    free(columns.values.items);
    free(columns.periodic.items);
    return error;
}

static int read_tables(struct erg_model *model, const struct erg_msg *msg, const cJSON *tables)
{
    if (!tables)
        return 0;
    const char *names[ERG_TABLE_COUNT];
    for (int i = 0; i < ERG_TABLE_COUNT; i++)
        names[i] = erg__tables[i].name;
    int error = erg__json_keys(tables, "\"tables\"", names, ERG_TABLE_COUNT);
    for (int i = 0; i < ERG_TABLE_COUNT && !error; i++)
        error = read_table(model, i, msg, erg__json_get(tables, names[i]));
    return error;
}

int erg__model_from_wire(struct erg_model **model, const struct erg_msg *msg)
{
    static const char *const keys[] = {
        "atoms", "box", "settings", "tables", "parameters", "customs", "editable", "use"
    };
    const cJSON *object = erg__json_get(msg->head, "model");
    struct erg_model *built;
    int atoms = 0, use = ERG_FOR_ENERGIES, error;
    if ((error = erg__json_keys(object, "\"model\"", keys, ERG_COUNT(keys))) ||
        (error = erg__json_require(object, "atoms")) ||
        (error = erg__json_choice(object, "use", erg__use_names, ERG_USE_COUNT, &use)) ||
        (error = erg__json_integer(object, "atoms", 0, INT_MAX, &atoms)) || (error = erg__model_create(&built, atoms)))
        return error;
    if ((error = read_settings(built, erg__json_get(object, "settings"))) || (error = read_box(built, msg, object)) ||
        (error = read_tables(built, msg, erg__json_get(object, "tables"))) ||
        (error = erg__customs_from_wire(built, msg, object)) ||
        (error = erg__json_bool(object, "editable", &built->editable)) || (error = erg__model_validate(built)) ||
        (use != ERG_FOR_ENERGIES && (error = erg__model_fix_parameters(built, NULL)))) {
        erg__model_free(built);
        return error;
    }
    built->use = use;
    *model = built;
    return 0;
}
