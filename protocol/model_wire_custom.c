/* Reads a model's global parameters and custom forces from a message. docs/protocol.md lists the keys. */
#include "protocol/model_rules.h"
#include "protocol/model_wire.h"

#include <limits.h>
#include <stdlib.h>

/* Binary arrays may share their bytes, but a short message must not stand for a vast model. */
#define MOST_USES_OF_A_BYTE 4

const char *const erg__function_kind_names[] = { "continuous", "continuous_periodic", "discrete" };

/* A force being read, and all that it points to. */
struct reading {
    const struct erg_msg *msg;
    size_t bytes_left;
    struct erg_custom custom;
    struct erg_function functions[ERG_MAX_CUSTOM_NAMES];
    const char *columns[ERG_MAX_CUSTOM_NAMES], *computed_names[ERG_MAX_CUSTOM_NAMES], *computed[ERG_MAX_CUSTOM_NAMES];
    void *held[4 * ERG_MAX_CUSTOM_NAMES + 8]; /* each function's arrays, and the force's own */
    size_t held_count;
};

static int read_array(struct reading *reading, const cJSON *object, const char *key, enum erg_element element,
                      struct erg_array *array)
{
    int error = erg__msg_array(reading->msg, object, key, element, array);
    reading->held[reading->held_count++] = array->items;
    if (!error && array->count * element > reading->bytes_left)
        return ERG_FAIL(ERG_E_LIMIT, "\"%s\": the arrays are past the limit of %d times the message's size", key,
                        MOST_USES_OF_A_BYTE);
    reading->bytes_left -= array->count * element;
    return error;
}

/* Gives NULL for no items. */
static int find_list(const cJSON **first, const cJSON *object, const char *key, int most)
{
    const cJSON *list = erg__json_get(object, key);
    if (list && !cJSON_IsArray(list))
        return ERG_FAIL(ERG_E_MESSAGE, "\"%s\" must be a list", key);
    if (cJSON_GetArraySize(list) > most)
        return ERG_FAIL(ERG_E_LIMIT, "\"%s\" is past the limit of %d items", key, most);
    *first = list ? list->child : NULL;
    return 0;
}

static int read_texts(const char **texts, size_t *count, const cJSON *object, const char *key)
{
    const cJSON *item = NULL;
    int error = find_list(&item, object, key, ERG_MAX_CUSTOM_NAMES);
    for (; item; item = item->next) {
        if (!cJSON_IsString(item))
            return ERG_FAIL(ERG_E_MESSAGE, "\"%s\" must be a list of strings", key);
        texts[(*count)++] = item->valuestring;
    }
    return error;
}

static int expect_count(const struct erg_array *array, const char *key, double count)
{
    if ((double)array->count == count)
        return 0;
    return ERG_FAIL(ERG_E_MESSAGE, "\"%s\" has %zu numbers, and needs %.0f", key, array->count, count);
}

static int read_function(struct reading *reading, struct erg_function *function, const cJSON *object)
{
    static const char *const keys[] = { "name", "kind", "size", "low", "high", "values" };
    struct erg_array size, low, high, values;
    int kind = 0, error;
    *function = (struct erg_function){ 0 };
    if ((error = erg__json_keys(object, "a function", keys, ERG_COUNT(keys))) ||
        (error = erg__json_require(object, "kind")) || (error = erg__json_text(object, "name", &function->name)) ||
        (error =
             erg__json_choice(object, "kind", erg__function_kind_names, ERG_COUNT(erg__function_kind_names), &kind)) ||
        (error = read_array(reading, object, "size", ERG_INT32, &size)) ||
        (error = read_array(reading, object, "low", ERG_FLOAT64, &low)) ||
        (error = read_array(reading, object, "high", ERG_FLOAT64, &high)) ||
        (error = read_array(reading, object, "values", ERG_FLOAT64, &values)))
        return error;
    if (size.count < 1 || size.count > ERG_COUNT(function->size))
        return ERG_FAIL(ERG_E_MESSAGE, "a function's \"size\" must have 1 to 3 numbers");
    double points = 1, bounds = kind == ERG_DISCRETE ? 0 : (double)size.count;
    if ((error = expect_count(&low, "low", bounds)) || (error = expect_count(&high, "high", bounds)))
        return error;
    function->kind = kind;
    function->dimensions = size.count;
    function->values = values.items;
    for (size_t axis = 0; axis < size.count; axis++) {
        function->size[axis] = ERG_MAX(((const int32_t *)size.items)[axis], 0);
        points *= (double)function->size[axis];
    }
    for (size_t axis = 0; axis < low.count; axis++) {
        function->low[axis] = ((const double *)low.items)[axis];
        function->high[axis] = ((const double *)high.items)[axis];
    }
    return expect_count(&values, "values", points);
}

static int read_functions(struct reading *reading, const cJSON *object)
{
    const cJSON *item = NULL;
    int error = find_list(&item, object, "functions", ERG_MAX_CUSTOM_NAMES);
    for (; item && !error; item = item->next)
        error = read_function(reading, &reading->functions[reading->custom.function_count++], item);
    return error;
}

static int read_sets(struct reading *reading, const cJSON *object)
{
    static const char *const keys[] = { "sizes", "atoms", "weights" };
    struct erg_array sizes, atoms, weights;
    int error;
    if ((error = erg__json_keys(object, "\"sets\"", keys, ERG_COUNT(keys))) ||
        (error = read_array(reading, object, "sizes", ERG_INT32, &sizes)) ||
        (error = read_array(reading, object, "atoms", ERG_INT32, &atoms)) ||
        (error = read_array(reading, object, "weights", ERG_FLOAT64, &weights)) ||
        (weights.items && (error = expect_count(&weights, "weights", (double)atoms.count))))
        return error;
    if (sizes.count > ERG_MAX_ROWS)
        return ERG_FAIL(ERG_E_LIMIT, "it is past the limit of %d sets", ERG_MAX_ROWS);
    struct erg_atom_set *sets = reading->held[reading->held_count++] = calloc(sizes.count + 1, sizeof *sets);
    if (!sets)
        return ERG_NO_MEMORY();
    size_t done = 0, k = 0;
    for (const int32_t *size = sizes.items; k < sizes.count && (size_t)size[k] <= atoms.count - done; done += size[k++])
        if (size[k])
            sets[k] = (struct erg_atom_set){ size[k], (const int32_t *)atoms.items + done,
                                             weights.items ? (const double *)weights.items + done : NULL };
    reading->custom.sets = sets;
    reading->custom.set_count = sizes.count;
    if (k < sizes.count || done < atoms.count)
        return ERG_FAIL(ERG_E_MESSAGE, "the \"sizes\" of the sets must add up to their %zu \"atoms\"", atoms.count);
    return 0;
}

static int read_rows(struct reading *reading, const cJSON *object, size_t model_atoms)
{
    struct erg_custom *custom = &reading->custom;
    struct erg_array atoms, values;
    int width = (int)erg__custom_width(custom->kind), error;
    if ((error = erg__json_integer(object, "width", 1, INT_MAX, &width)) ||
        (!width && custom->kind != ERG_CUSTOM_NONBONDED && (error = erg__json_require(object, "width"))) ||
        (error = read_texts(reading->columns, &custom->columns, object, "columns")) ||
        (error = read_array(reading, object, "atoms", ERG_INT32, &atoms)) ||
        (error = read_array(reading, object, "values", ERG_FLOAT64, &values)))
        return error;
    custom->width = width;
    custom->rows = width ? ERG_CEIL_DIV(atoms.count, width) : model_atoms;
    custom->atoms = atoms.items;
    custom->values = values.items;
    error = expect_count(&atoms, "atoms", (double)(custom->rows * width));
    return error ? error : expect_count(&values, "values", (double)(custom->rows * custom->columns));
}

static int read_pairs(struct reading *reading, const cJSON *object)
{
    struct erg_custom *custom = &reading->custom;
    struct erg_array exclusions;
    size_t names = 0;
    bool corrected = false;
    int method = ERG_NO_CUTOFF, error;
    if ((error = erg__json_integer(object, "method", ERG_NO_CUTOFF, ERG_CUTOFF_PERIODIC, &method)) ||
        (error = erg__json_number(object, "cutoff", &custom->cutoff)) ||
        (error = erg__json_number(object, "switch", &custom->switch_distance)) ||
        (error = erg__json_bool(object, "long_range_correction", &corrected)) ||
        (error = read_texts(reading->computed_names, &names, object, "computed_names")) ||
        (error = read_texts(reading->computed, &custom->computed_count, object, "computed")) ||
        (error = read_array(reading, object, "exclusions", ERG_INT32, &exclusions)))
        return error;
    if (names != custom->computed_count)
        return ERG_FAIL(ERG_E_MESSAGE, "\"computed_names\" and \"computed\" differ in length");
    custom->method = method;
    custom->switched = erg__json_get(object, "switch") && custom->switch_distance != -1;
    custom->long_range_correction = corrected;
    custom->exclusions = exclusions.items;
    custom->exclusion_count = ERG_CEIL_DIV(exclusions.count, 2);
    return expect_count(&exclusions, "exclusions", 2 * (double)custom->exclusion_count);
}

static int read_custom(struct reading *reading, const cJSON *object, size_t model_atoms)
{
    static const char *const keys[] = {
        "kind",       "name",           "energy",  "periodic", "width",  "atoms",  "columns",
        "values",     "functions",      "sets",    "method",   "cutoff", "switch", "long_range_correction",
        "exclusions", "computed_names", "computed"
    };
    struct erg_custom *custom = &reading->custom;
    *custom = (struct erg_custom){ .column_names = reading->columns,
                                   .functions = reading->functions,
                                   .computed_names = reading->computed_names,
                                   .computed = reading->computed };
    bool periodic = false;
    int kind = 0, error;
    if ((error = erg__json_keys(object, "a custom force", keys, ERG_COUNT(keys))) ||
        (error = erg__json_require(object, "kind")) || (error = erg__json_require(object, "energy")) ||
        (error = erg__json_choice(object, "kind", erg__custom_kind_names, ERG_CUSTOM_KIND_COUNT, &kind)) ||
        (error = erg__json_text(object, "name", &custom->name)) ||
        (error = erg__json_text(object, "energy", &custom->energy)) ||
        (error = erg__json_bool(object, "periodic", &periodic)))
        return error;
    custom->kind = kind;
    custom->flags = periodic ? ERG_PERIODIC : 0;
    if ((error = read_rows(reading, object, model_atoms)) || (error = read_functions(reading, object)) ||
        (error = read_pairs(reading, object)))
        return error;
    return erg__json_get(object, "sets") ? read_sets(reading, erg__json_get(object, "sets")) : 0;
}

static int read_customs(struct erg_model *model, const struct erg_msg *msg, const cJSON *item)
{
    struct reading *reading = calloc(1, sizeof *reading);
    if (!reading)
        return ERG_NO_MEMORY();
    reading->msg = msg;
    reading->bytes_left = MOST_USES_OF_A_BYTE * (msg->data_bytes + ERG_MAX_HEAD_BYTES);
    int error = 0;
    for (; item && !error; item = item->next) {
        if ((error = read_custom(reading, item, model->atoms)))
            erg__set_message("\"customs\", item %zu: %s", model->custom_count, erg__message());
        else
            error = erg__model_add_custom(model, &reading->custom);
        while (reading->held_count)
            free(reading->held[--reading->held_count]);
    }
    free(reading);
    return error;
}

static int read_parameter(struct erg_model *model, const cJSON *object)
{
    static const char *const keys[] = { "name", "default" };
    const char *name = "";
    double value = 0;
    int error;
    if ((error = erg__json_keys(object, "a parameter", keys, ERG_COUNT(keys))) ||
        (error = erg__json_require(object, "name")) || (error = erg__json_require(object, "default")) ||
        (error = erg__json_text(object, "name", &name)) || (error = erg__json_number(object, "default", &value)))
        return ERG_FAIL(error, "\"parameters\", item %zu: %s", model->parameter_count, erg__message());
    error = erg__model_add_parameter(model, name, value);
    return ERG_MIN(error, 0);
}

int erg__customs_from_wire(struct erg_model *model, const struct erg_msg *msg, const cJSON *object)
{
    const cJSON *item = NULL;
    int error = find_list(&item, object, "parameters", ERG_MAX_PARAMETERS);
    for (; item && !error; item = item->next)
        error = read_parameter(model, item);
    if (error || (error = find_list(&item, object, "customs", ERG_MAX_CUSTOMS)))
        return error;
    return item ? read_customs(model, msg, item) : 0;
}
