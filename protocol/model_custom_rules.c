/* What a custom force may hold, and how a model's custom forces must agree. Its expressions are the compiler's. */
#include "protocol/compiled.h"
#include "protocol/model_rules.h"

#include <math.h>
#include <string.h>

#define MAX_DIMENSIONS 3
#define ENDS_TOLERANCE 1e-12

/* What the limits count. */
struct load {
    uint64_t rows, members, pairs;
};

size_t erg__custom_width(enum erg_custom_kind kind)
{
    static const size_t widths[ERG_CUSTOM_KIND_COUNT] = {
        [ERG_CUSTOM_BOND] = 2, [ERG_CUSTOM_ANGLE] = 3, [ERG_CUSTOM_TORSION] = 4, [ERG_CUSTOM_EXTERNAL] = 1
    };
    return widths[kind];
}

size_t erg__function_points(const struct erg_function *function)
{
    size_t points = 1;
    for (size_t axis = 0; axis < function->dimensions; axis++)
        points *= function->size[axis];
    return points;
}

bool erg__custom_is_periodic(const struct erg_custom_force *force)
{
    const struct erg_custom *custom = &force->given;
    return custom->method == ERG_CUTOFF_PERIODIC || (custom->rows && (custom->flags || force->compiled->reads_box));
}

static int check_count(size_t count, size_t limit, bool given, const char *what)
{
    if (count > limit)
        return ERG_FAIL(ERG_E_LIMIT, "it is past the limit of %zu %s", limit, what);
    return count && !given ? ERG_FAIL(ERG_E_ARGUMENT, "its %s are missing", what) : 0;
}

static int check_texts(const char *const *texts, size_t count, const char *what)
{
    int err = check_count(count, ERG_MAX_CUSTOM_NAMES, texts, what);
    for (size_t k = 0; k < count && !err; k++)
        if (!texts[k] || !*texts[k])
            err = ERG_FAIL(ERG_E_ARGUMENT, "item %zu of its %s is missing or empty", k, what);
    return err;
}

static int check_values(const double *values, size_t count, size_t width, const char *what)
{
    for (size_t k = 0; k < count * width; k++)
        if (erg__check_custom_value(values[k]))
            return ERG_FAIL(ERG_E_MODEL, "%s %zu: %s", what, k / width, erg__message());
    return 0;
}

static int check_kind(const struct erg_custom *custom)
{
    const char *kind = erg__custom_kind_names[custom->kind];
    bool pairs = custom->kind == ERG_CUSTOM_NONBONDED, bonded = !pairs && custom->kind != ERG_CUSTOM_EXTERNAL;
    size_t width = erg__custom_width(custom->kind);
    if (!custom->energy)
        return ERG_FAIL(ERG_E_ARGUMENT, "it has no expression for its energy");
    if (custom->flags & ~(bonded ? ERG_PERIODIC : 0))
        return ERG_FAIL(ERG_E_ARGUMENT, "the kind %s cannot take the flags %#x%s", kind, custom->flags,
                        bonded ? "" : "; it is periodic by its method or by periodicdistance()");
    if ((pairs || width) && custom->width != width)
        return ERG_FAIL(ERG_E_ARGUMENT, "the kind %s has a width of %zu, not %zu", kind, width, custom->width);
    if (!pairs && (custom->width < 1 || custom->width > ERG_MAX_WIDTH))
        return ERG_FAIL(custom->width ? ERG_E_LIMIT : ERG_E_ARGUMENT,
                        "a row must name from 1 to the limit of %d atoms or centroids, not %zu", ERG_MAX_WIDTH,
                        custom->width);
    if (!pairs && (custom->method || custom->cutoff != 0 || custom->switch_distance != 0 || custom->switched ||
                   custom->long_range_correction || custom->exclusion_count || custom->computed_count))
        return ERG_FAIL(ERG_E_ARGUMENT, "only a nonbonded force has a method, a cutoff, a switch, a long-range "
                                        "correction, exclusions or computed values");
    if (custom->set_count && !pairs && custom->kind != ERG_CUSTOM_CENTROID_BOND)
        return ERG_FAIL(ERG_E_ARGUMENT, "the kind %s has no sets", kind);
    return 0;
}

static int check_row(const struct erg_model *model, const struct erg_custom *custom, const int32_t *row)
{
    if (erg__custom_width(custom->kind))
        return erg__check_row_atoms(row, (int)custom->width, model->atoms);
    int err = 0;
    for (size_t i = 0; i < custom->width && !err; i++) { /* A longer row may well name one point twice. */
        if (custom->kind == ERG_CUSTOM_COMPOUND_BOND)
            err = erg__check_row_atoms(&row[i], 1, model->atoms);
        else if ((size_t)row[i] >= custom->set_count)
            err = ERG_FAIL(ERG_E_MODEL, "set %d is out of range: the force has %zu, numbered from 0", row[i],
                           custom->set_count);
    }
    return err;
}

static int check_rows(const struct erg_model *model, const struct erg_custom *custom)
{
    int err;
    if ((err = check_texts(custom->column_names, custom->columns, "column names")) ||
        (err = check_count(custom->rows, ERG_MAX_ROWS, custom->atoms || !custom->width, "rows")) ||
        (err = check_count(custom->rows * custom->columns, ERG_MAX_CUSTOM_BYTES / sizeof(double), custom->values,
                           "values")))
        return err;
    for (size_t k = 0; k < custom->columns; k++)
        for (size_t earlier = 0; earlier < k; earlier++)
            if (strcmp(custom->column_names[k], custom->column_names[earlier]) == 0)
                return ERG_FAIL(ERG_E_MODEL, "columns %zu and %zu have the same name", earlier, k);
    if (!custom->width && custom->rows != model->atoms)
        return ERG_FAIL(ERG_E_MODEL, "it has %zu rows and the model has %zu atoms; it needs one for each", custom->rows,
                        model->atoms);
    for (size_t row = 0; row < custom->rows && custom->width; row++)
        if ((err = check_row(model, custom, custom->atoms + row * custom->width)))
            return ERG_FAIL(err, "row %zu: %s", row, erg__message());
    return check_values(custom->values, custom->rows, custom->columns, "row");
}

static int check_ends(const struct erg_function *function, size_t points)
{
    double largest = 0;
    for (size_t k = 0; k < points; k++)
        largest = fmax(largest, fabs(function->values[k]));
    for (size_t axis = 0, stride = 1; axis < function->dimensions; stride *= function->size[axis++])
        for (size_t first = 0; first < points; first++) {
            size_t last = first + stride * (function->size[axis] - 1);
            if (first / stride % function->size[axis] == 0 &&
                fabs(function->values[first] - function->values[last]) > ENDS_TOLERANCE * largest)
                return ERG_FAIL(ERG_E_MODEL, "it is periodic, so points %zu and %zu must have the same value", first,
                                last);
        }
    return 0;
}

static int check_function(const struct erg_function *function)
{
    static const size_t least[] = { [ERG_CONTINUOUS] = 2, [ERG_CONTINUOUS_PERIODIC] = 3, [ERG_DISCRETE] = 1 };
    if (!function->name || !*function->name || (unsigned)function->kind >= ERG_COUNT(least) ||
        function->dimensions < 1 || function->dimensions > MAX_DIMENSIONS)
        return ERG_FAIL(ERG_E_ARGUMENT, "it needs a name, a kind and 1 to %d dimensions", MAX_DIMENSIONS);
    size_t points = 1;
    for (size_t axis = 0; axis < function->dimensions; axis++) {
        double low = function->low[axis], high = function->high[axis];
        if (function->size[axis] < least[function->kind])
            return ERG_FAIL(ERG_E_MODEL, "it needs at least %zu points along each axis", least[function->kind]);
        if (function->kind != ERG_DISCRETE &&
            (erg__check_custom_value(low) || erg__check_custom_value(high) || low >= high))
            return ERG_FAIL(ERG_E_MODEL, "its range must rise, within %g of 0, and it is from %g to %g",
                            ERG_MAX_CUSTOM_VALUE, low, high);
        points = (size_t)fmin((double)points * (double)function->size[axis], ERG_MAX_ROWS + 1);
    }
    int err = check_count(points, ERG_MAX_ROWS, function->values, "points");
    if (err || (err = check_values(function->values, points, 1, "point")))
        return err;
    return function->kind == ERG_CONTINUOUS_PERIODIC ? check_ends(function, points) : 0;
}

static int check_functions(const struct erg_custom *custom)
{
    int err = check_count(custom->function_count, ERG_MAX_CUSTOM_NAMES, custom->functions, "functions");
    for (size_t k = 0; k < custom->function_count && !err; k++)
        if ((err = check_function(&custom->functions[k])))
            erg__set_message("function %zu: %s", k, erg__message());
    return err;
}

static int check_set(const struct erg_model *model, const struct erg_atom_set *set, bool centroid)
{
    if (centroid && !set->count)
        return ERG_FAIL(ERG_E_MODEL, "a centroid needs at least one atom");
    if (!centroid && set->weights)
        return ERG_FAIL(ERG_E_ARGUMENT, "an interaction group takes no weights");
    int err = check_count(set->count, ERG_MAX_SET_MEMBERS, set->atoms, "atoms");
    for (size_t k = 0; k < set->count && !err; k++)
        err = erg__check_row_atoms(&set->atoms[k], 1, model->atoms);
    return err || !set->weights ? err : check_values(set->weights, set->count, 1, "weight");
}

static int check_sets(const struct erg_model *model, const struct erg_custom *custom)
{
    bool centroids = custom->kind == ERG_CUSTOM_CENTROID_BOND;
    int err = check_count(custom->set_count, ERG_MAX_ROWS, custom->sets, "sets");
    if (!err && !centroids && custom->set_count % 2)
        return ERG_FAIL(ERG_E_MODEL, "it has %zu sets, and needs two for each interaction group", custom->set_count);
    for (size_t k = 0, members = 0; k < custom->set_count && !err; k++) {
        if ((err = check_set(model, &custom->sets[k], centroids)))
            return ERG_FAIL(err, "set %zu: %s", k, erg__message());
        members += custom->sets[k].count;
        err = check_count(members, ERG_MAX_SET_MEMBERS, true, "members of sets");
    }
    return err;
}

static int check_pairs(const struct erg_model *model, const struct erg_custom *custom)
{
    int err;
    if ((unsigned)custom->method > ERG_CUTOFF_PERIODIC)
        return ERG_FAIL(ERG_E_UNSUPPORTED, "method %d is not supported; a custom force has methods 0 to %d",
                        custom->method, ERG_CUTOFF_PERIODIC);
    if (custom->method != ERG_NO_CUTOFF && (err = erg__check_setting(ERG_CUTOFF, custom->cutoff)))
        return err;
    if (custom->switched && !(custom->switch_distance >= 0 && custom->switch_distance < custom->cutoff))
        return ERG_FAIL(ERG_E_MODEL, "the switching distance, %g nm, must be from 0 and less than the cutoff, %g nm",
                        custom->switch_distance, custom->cutoff);
    if ((err = check_texts(custom->computed_names, custom->computed_count, "names of computed values")) ||
        (err = check_texts(custom->computed, custom->computed_count, "computed values")) ||
        (err = check_count(custom->exclusion_count, ERG_MAX_ROWS, custom->exclusions, "exclusions")))
        return err;
    for (size_t k = 0; k < custom->exclusion_count; k++)
        if ((err = erg__check_row_atoms(custom->exclusions + 2 * k, 2, model->atoms)))
            return ERG_FAIL(err, "exclusion %zu: %s", k, erg__message());
    return 0;
}

int erg__check_custom(const struct erg_model *model, const struct erg_custom *custom)
{
    int err;
    if ((err = check_kind(custom)) || (err = check_sets(model, custom)) || (err = check_rows(model, custom)) ||
        (err = check_functions(custom)))
        return err;
    return check_pairs(model, custom);
}

static int add_load(struct load *load, const struct erg_custom *custom)
{
    load->rows += custom->rows;
    if (custom->kind == ERG_CUSTOM_CENTROID_BOND)
        for (size_t i = 0; i < custom->rows * custom->width; i++)
            load->members += custom->sets[custom->atoms[i]].count;
    else
        for (const struct erg_atom_set *set = custom->sets; set < custom->sets + custom->set_count; set += 2) {
            load->members += set[0].count + set[1].count;
            load->pairs += set[0].count * set[1].count;
        }
    int err;
    if ((err = check_count(load->rows, ERG_MAX_ROWS, true, "rows in all custom forces")) ||
        (err = check_count(load->members, ERG_MAX_SET_MEMBERS, true, "members of all groups and uses of centroids")))
        return err;
    return check_count(load->pairs, ERG_MAX_GROUP_PAIRS, true, "pairs in all interaction groups");
}

static int check_whole_force(const struct erg_model *model, const struct erg_custom *custom, struct load *load)
{
    int err;
    if ((err = erg__check_custom(model, custom)) || (err = add_load(load, custom)))
        return err;
    if (custom->kind == ERG_CUSTOM_NONBONDED && custom->method == ERG_NO_CUTOFF && !custom->set_count &&
        model->atoms > ERG_MAX_ATOMS_WITHOUT_CUTOFF)
        return ERG_FAIL(ERG_E_LIMIT, "the model is past the limit of %d atoms with no cutoff; give it one",
                        ERG_MAX_ATOMS_WITHOUT_CUTOFF);
    return erg__check_distinct_pairs(custom->exclusions, custom->exclusion_count, "exclusions");
}

/* A frame's positions are either fractions of the box or not, and all pairs see the same ones. */
static int check_periodicity(const struct erg_model *model)
{
    const struct erg_table_shape *table = erg__model_periodic_table(model);
    const char *periodic = table ? table->name : NULL, *open = NULL;
    if (erg__model_has_pairs(model))
        *(model->settings[ERG_METHOD] >= ERG_CUTOFF_PERIODIC ? &periodic : &open) =
            erg__tables[model->tables[ERG_GB].count ? ERG_GB : ERG_NONBONDED].name;
    for (size_t k = model->custom_count; k--;) {
        const struct erg_custom_force *force = &model->customs[k];
        if (erg__custom_is_periodic(force))
            periodic = force->term;
        else if (force->given.kind == ERG_CUSTOM_NONBONDED)
            open = force->term;
    }
    if (!model->custom_count || !periodic || !open)
        return 0;
    return ERG_FAIL(ERG_E_UNSUPPORTED,
                    "periodic \"%s\" together with the non-periodic pair force \"%s\" is not supported; make both "
                    "periodic, or neither",
                    periodic, open);
}

int erg__check_customs(const struct erg_model *model)
{
    struct load load = { 0 };
    for (size_t k = 0; k < model->custom_count; k++) {
        int err = check_whole_force(model, &model->customs[k].given, &load);
        if (err)
            return ERG_FAIL(err, "custom force \"%s\": %s", model->customs[k].term, erg__message());
    }
    return check_periodicity(model);
}
