/* A model's global parameters, and the offsets by which they change atoms and exceptions. */
#include "protocol/model_rules.h"

#include <stdlib.h>
#include <string.h>

#define ROW_VALUES 3 /* of ERG_NONBONDED and ERG_EXCEPTIONS alike */

/* A row of either table ends with its parameter, and then the rates of a row's values. */
static const struct offset_kind {
    enum erg_table offsets, target;
} kinds[] = { { ERG_ATOM_OFFSETS, ERG_NONBONDED }, { ERG_EXCEPTION_OFFSETS, ERG_EXCEPTIONS } };

/* The bytes of the first character, or 0 if it is a control or is not UTF-8. */
static size_t printable_bytes(const unsigned char *text)
{
    static const uint32_t least[] = { [2] = 0xA0, [3] = 0x800, [4] = 0x10000 };
    if (*text < 0xC0 || *text > 0xF4)
        return *text >= ' ' && *text <= '~';
    size_t bytes = 2 + (*text >= 0xE0) + (*text >= 0xF0);
    uint32_t code = *text & 0x7FU >> bytes;
    for (size_t i = 1; i < bytes; i++) {
        if (text[i] >> 6 != 2)
            return 0;
        code = code << 6 | (text[i] & 0x3FU);
    }
    bool surrogate = code >= 0xD800 && code <= 0xDFFF;
    return code >= least[bytes] && code <= 0x10FFFF && !surrogate ? bytes : 0;
}

void erg__copy_name(char copy[ERG_MAX_NAME_BYTES + 1], const char *name)
{
    size_t length = strnlen(name, ERG_MAX_NAME_BYTES);
    memcpy(copy, name, length);
    copy[length] = '\0';
    while (*copy) {
        size_t bytes = printable_bytes((const unsigned char *)copy);
        if (!bytes)
            *copy = '?';
        copy += ERG_MAX(bytes, 1);
    }
}

static int index_of(const struct erg_model *model, const char *name)
{
    for (size_t k = 0; k < model->parameter_count; k++)
        if (strcmp(name, model->parameters[k].name) == 0)
            return (int)k;
    return -1;
}

int erg__model_find_parameter(const struct erg_model *model, const char *name)
{
    const size_t most_listed = 12;
    int index = index_of(model, name);
    if (index >= 0)
        return index;
    char shown[ERG_MAX_NAME_BYTES + 1];
    erg__copy_name(shown, name);
    erg__set_message("unknown global parameter \"%s\"; the model has%s", shown, model->parameter_count ? "" : " none");
    for (size_t k = 0; k < model->parameter_count && k <= most_listed; k++)
        erg__set_message("%s%s %s", erg__message(), k ? "," : "", k < most_listed ? model->parameters[k].name : "...");
    return ERG_E_ARGUMENT;
}

int erg__check_parameter(const char *name, double value)
{
    int err = erg__check_custom_value(value);
    return err ? ERG_FAIL(err, "global parameter \"%s\": %s", name, erg__message()) : 0;
}

static int check_new_name(const struct erg_model *model, const char *name)
{
    char shown[ERG_MAX_NAME_BYTES + 1];
    erg__copy_name(shown, name);
    if (!*name || strcmp(shown, name) != 0)
        return ERG_FAIL(ERG_E_MODEL, "global parameter \"%s\": a name must be 1 to %d bytes of printable UTF-8", shown,
                        ERG_MAX_NAME_BYTES);
    if (index_of(model, name) >= 0)
        return ERG_FAIL(ERG_E_MODEL, "global parameter \"%s\" is declared twice", name);
    if (model->parameter_count == ERG_MAX_PARAMETERS)
        return ERG_FAIL(ERG_E_LIMIT, "the model is past the limit of %d global parameters", ERG_MAX_PARAMETERS);
    return 0;
}

int erg__model_add_parameter(struct erg_model *model, const char *name, double value)
{
    int err;
    if ((err = check_new_name(model, name)) || (err = erg__check_parameter(name, value)))
        return err;
    struct erg_parameter *parameters = reallocarray(model->parameters, model->parameter_count + 1, sizeof *parameters);
    if (!parameters)
        return ERG_NO_MEMORY();
    model->parameters = parameters;
    parameters[model->parameter_count] = (struct erg_parameter){ strdup(name), value };
    return parameters[model->parameter_count].name ? (int)model->parameter_count++ : ERG_NO_MEMORY();
}

struct erg_offset erg__offset_at(const struct erg_model *model, enum erg_table table, size_t index)
{
    const struct erg_rows *rows = &model->tables[table];
    size_t width = erg__tables[table].values;
    const double *values = rows->values + index * width, *rates = values + width - ROW_VALUES;
    size_t row = table == ERG_ATOM_OFFSETS ? (size_t)rows->atoms[index] : (size_t)values[0];
    return (struct erg_offset){ row, (size_t)rates[-1], rates };
}

static int check_offset(const struct erg_model *model, const struct offset_kind *kind, struct erg_offset offset)
{
    size_t rows = model->tables[kind->target].count;
    if (offset.parameter >= model->parameter_count)
        return ERG_FAIL(ERG_E_MODEL, "parameter %zu is out of range: the model has %zu, numbered from 0",
                        offset.parameter, model->parameter_count);
    if (offset.row >= rows)
        return ERG_FAIL(ERG_E_MODEL, "row %zu is out of range: %s has %zu, numbered from 0", offset.row,
                        erg__tables[kind->target].name, rows);
    if (kind->target == ERG_NONBONDED && model->tables[ERG_LJ_TYPES].count &&
        (offset.rates[1] != 0 || offset.rates[2] != 0))
        return ERG_FAIL(ERG_E_UNSUPPORTED, "an offset of sigma or epsilon together with lj_types is not supported");
    return 0;
}

int erg__check_offsets(const struct erg_model *model)
{
    if (model->editable && !model->tables[ERG_NONBONDED].count)
        return ERG_FAIL(ERG_E_MODEL, "the model has no nonbonded rows to edit");
    if (model->tables[ERG_DISPERSION_ROWS].count && (model->editable || model->tables[ERG_LJ_TYPES].count))
        return ERG_FAIL(ERG_E_UNSUPPORTED, "dispersion_rows together with %s are not supported",
                        model->editable ? "changes to atoms" : "lj_types");
    for (const struct offset_kind *kind = kinds; kind < kinds + ERG_COUNT(kinds); kind++)
        for (size_t k = 0; k < model->tables[kind->offsets].count; k++) {
            int err = check_offset(model, kind, erg__offset_at(model, kind->offsets, k));
            if (err)
                return ERG_FAIL(err, "%s, row %zu: %s", erg__tables[kind->offsets].name, k, erg__message());
        }
    return 0;
}

static int add_offsets(double *rows, const struct erg_model *model, const struct offset_kind *kind,
                       const double *values)
{
    const struct erg_rows *target = &model->tables[kind->target];
    if (target->count)
        memcpy(rows, target->values, target->count * sizeof(double[ROW_VALUES]));
    for (size_t k = 0; k < model->tables[kind->offsets].count; k++) {
        struct erg_offset offset = erg__offset_at(model, kind->offsets, k);
        double value = values ? values[offset.parameter] : model->parameters[offset.parameter].value;
        for (size_t i = 0; i < ROW_VALUES; i++)
            rows[ROW_VALUES * offset.row + i] += value * offset.rates[i];
    }
    int err = erg__check_rows(model, kind->target, 0, target->count, target->atoms, rows);
    return err ? ERG_FAIL(err, "with its offsets, %s", erg__message()) : 0;
}

int erg__model_dispersion_rows(const struct erg_model *model, double *rows)
{
    const struct erg_rows *given = &model->tables[ERG_DISPERSION_ROWS];
    int err = add_offsets(rows, model, &kinds[0], NULL);
    for (size_t atom = 0; atom < given->count; atom++)
        memcpy(rows + ROW_VALUES * atom + 1, given->values + 2 * atom, sizeof(double[2]));
    return err ? ERG_FAIL(err, "the dispersion correction is at the parameters' defaults: %s", erg__message()) : 0;
}

/* Leaves *folded NULL if there are no such offsets. The caller frees it even after a failure. */
static int fold(double **folded, const struct erg_model *model, const struct offset_kind *kind, const double *values)
{
    if (!model->tables[kind->offsets].count)
        return 0;
    *folded = calloc(model->tables[kind->target].capacity, sizeof(double[ROW_VALUES]));
    return *folded ? add_offsets(*folded, model, kind, values) : ERG_NO_MEMORY();
}

/* Gives the correction rows of its own, if those about to replace the atoms' would change it. */
static int keep_dispersion_correction(struct erg_model *model, const double *folded)
{
    if (!folded || !erg__model_has_dispersion_correction(model) || model->tables[ERG_DISPERSION_ROWS].count)
        return 0;
    double *rows = calloc(model->atoms, sizeof(double[ROW_VALUES]));
    if (!rows)
        return ERG_NO_MEMORY();
    int err = erg__model_dispersion_rows(model, rows);
    bool differ = false;
    for (size_t atom = 0; atom < model->atoms; atom++) {
        const size_t sigma = ROW_VALUES * atom + 1;
        differ |= rows[sigma] != folded[sigma] || rows[sigma + 1] != folded[sigma + 1];
        memmove(rows + 2 * atom, rows + sigma, sizeof(double[2]));
    }
    if (!err && differ)
        err = erg__model_add(model, ERG_DISPERSION_ROWS, model->atoms, NULL, rows, 0);
    free(rows);
    return err;
}

int erg__model_fix_parameters(struct erg_model *model, const double *values)
{
    double *folded[ERG_COUNT(kinds)] = { 0 };
    int err = 0;
    for (size_t k = 0; values && k < model->parameter_count && !err; k++)
        err = erg__check_parameter(model->parameters[k].name, values[k]);
    for (size_t k = 0; k < ERG_COUNT(kinds) && !err; k++)
        err = fold(&folded[k], model, &kinds[k], values);
    if (!err)
        err = keep_dispersion_correction(model, folded[0]);
    for (size_t k = 0; k < ERG_COUNT(kinds); k++) {
        double *spare = folded[k];
        if (spare && !err) {
            spare = model->tables[kinds[k].target].values;
            model->tables[kinds[k].target].values = folded[k];
            model->tables[kinds[k].offsets].count = 0;
        }
        free(spare);
    }
    if (err)
        return err;
    for (size_t k = 0; values && k < model->parameter_count; k++)
        model->parameters[k].value = values[k];
    model->editable = false;
    return 0;
}
