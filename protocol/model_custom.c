/* A model's own copy of a custom force. Forces that mean the same are given one form, so that a copy of a copy has the
 * same bytes. model_custom_rules.c says what a force may hold. */
#include "protocol/compiled.h"
#include "protocol/model_rules.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MAX_WEIGHT_SIZES 1e4 /* a centroid's weights without their signs, over their sum */

const char *const erg__custom_kind_names[] = { "bond",      "angle",         "torsion",      "external",
                                               "nonbonded", "compound_bond", "centroid_bond" };

static const char *const default_names[ERG_CUSTOM_KIND_COUNT] = {
    "CustomBondForce",      "CustomAngleForce",        "CustomTorsionForce",      "CustomExternalForce",
    "CustomNonbondedForce", "CustomCompoundBondForce", "CustomCentroidBondForce",
};

/* A force is laid out twice: with no `bytes` to measure it, and then to write it. */
struct image {
    char *bytes;
    size_t used;
};

static size_t padded(size_t bytes)
{
    return ERG_ROUND_UP(bytes, sizeof(double));
}

/* Returns the copy; NULL while measuring, or for nothing. With no `items` it is zeros. */
static void *put(struct image *image, const void *items, size_t bytes)
{
    void *copy = image->bytes && bytes ? image->bytes + image->used : NULL;
    if (copy && items)
        memcpy(copy, items, bytes);
    image->used += padded(bytes);
    return copy;
}

static const char *put_text(struct image *image, const char *text)
{
    return put(image, text, strlen(text) + 1);
}

static const char *const *put_texts(struct image *image, const char **copies, const char *const *texts, size_t count)
{
    for (size_t k = 0; k < count; k++)
        copies[k] = put_text(image, texts[k]);
    return copies;
}

static void put_function(struct image *image, struct erg_function *copy, const struct erg_function *function)
{
    *copy = (struct erg_function){ .kind = function->kind, .dimensions = function->dimensions };
    size_t bytes = function->dimensions * sizeof(double);
    memcpy(copy->size, function->size, function->dimensions * sizeof *copy->size);
    if (function->kind != ERG_DISCRETE) {
        memcpy(copy->low, function->low, bytes);
        memcpy(copy->high, function->high, bytes);
    }
    put(image, (const size_t[]){ copy->kind, copy->dimensions }, 2 * sizeof(size_t));
    put(image, copy->size, sizeof copy->size);
    put(image, copy->low, sizeof copy->low);
    put(image, copy->high, sizeof copy->high);
    copy->name = put_text(image, function->name);
    copy->values = put(image, function->values, erg__function_points(function) * sizeof(double));
}

static int compare_atoms(const void *a, const void *b)
{
    return *(const int32_t *)a - *(const int32_t *)b;
}

static void put_group_set(struct image *image, struct erg_atom_set *copy, const struct erg_atom_set *set)
{
    size_t *count = put(image, NULL, sizeof *count), bytes = set->count * sizeof *set->atoms;
    int32_t *atoms = put(image, set->atoms, bytes);
    *copy = (struct erg_atom_set){ .atoms = atoms };
    if (!atoms || !count)
        return;
    qsort(atoms, set->count, sizeof *atoms, compare_atoms);
    for (size_t k = 0; k < set->count; k++)
        if (!k || atoms[k] != atoms[copy->count - 1])
            atoms[copy->count++] = atoms[k];
    *count = copy->count;
    memset(atoms + copy->count, 0, bytes - copy->count * sizeof *atoms);
    image->used -= padded(bytes) - padded(copy->count * sizeof *atoms);
}

/* Weights that already add up to 1, but for the rounding of this very division, keep their bits. */
static int normalise(double *weights, size_t count)
{
    long double sum = 0, sizes = 0;
    for (size_t k = 0; k < count; k++) {
        sum += weights[k];
        sizes += fabs(weights[k]);
    }
    bool settled = fabsl(sum - 1) <= 2 * (DBL_EPSILON + count * LDBL_EPSILON) * sizes;
    if (sum == 0 || sizes > (settled ? 2 : 1) * MAX_WEIGHT_SIZES * fabsl(sum))
        return ERG_FAIL(ERG_E_MODEL, "its weights add up to 0, or nearly");
    for (size_t k = 0; k < count && !settled; k++)
        weights[k] = (double)(weights[k] / sum);
    return 0;
}

static int put_centroid(struct image *image, struct erg_atom_set *copy, const struct erg_atom_set *set,
                        const struct erg_rows *masses)
{
    put(image, &set->count, sizeof set->count);
    const int32_t *atoms = put(image, set->atoms, set->count * sizeof *atoms);
    double *weights = put(image, set->weights, set->count * sizeof *weights);
    *copy = (struct erg_atom_set){ set->count, atoms, weights };
    if (!weights)
        return 0;
    for (size_t k = 0; k < set->count && !set->weights; k++) {
        if ((size_t)set->atoms[k] >= masses->count)
            return ERG_FAIL(ERG_E_MODEL, "it has no weights, and atom %d has no mass; add the masses first",
                            set->atoms[k]);
        weights[k] = masses->values[set->atoms[k]];
    }
    return normalise(weights, set->count);
}

static size_t pointer_bytes(const struct erg_custom *custom)
{
    return custom->function_count * sizeof *custom->functions + custom->set_count * sizeof *custom->sets +
           (custom->columns + 2 * custom->computed_count) * sizeof(char *);
}

static int lay_out(struct image *image, struct erg_custom_force *force, const struct erg_custom *custom,
                   const struct erg_model *model)
{
    struct erg_function *functions = force->pointers;
    struct erg_atom_set *sets = (struct erg_atom_set *)(functions + custom->function_count);
    const char **texts = (const char **)(sets + custom->set_count);
    const size_t counts[] = { custom->kind,
                              custom->flags,
                              custom->rows,
                              custom->width,
                              custom->columns,
                              custom->function_count,
                              custom->set_count,
                              custom->method,
                              custom->switched,
                              custom->long_range_correction,
                              custom->exclusion_count,
                              custom->computed_count };
    put(image, counts, sizeof counts);
    put(image, (const double[]){ custom->cutoff, custom->switch_distance }, 2 * sizeof(double));
    struct erg_custom *copy = &force->given;
    *copy = *custom;
    copy->name = put_text(image, custom->name);
    copy->energy = put_text(image, custom->energy);
    copy->atoms = put(image, custom->atoms, custom->rows * custom->width * sizeof *custom->atoms);
    copy->values = put(image, custom->values, custom->rows * custom->columns * sizeof *custom->values);
    copy->exclusions = put(image, custom->exclusions, 2 * custom->exclusion_count * sizeof *custom->exclusions);
    copy->column_names = put_texts(image, texts, custom->column_names, custom->columns);
    texts += custom->columns;
    copy->computed_names = put_texts(image, texts, custom->computed_names, custom->computed_count);
    copy->computed = put_texts(image, texts + custom->computed_count, custom->computed, custom->computed_count);
    copy->functions = functions;
    copy->sets = sets;
    for (size_t k = 0; k < custom->function_count; k++)
        put_function(image, &functions[k], &custom->functions[k]);
    for (size_t k = 0; k < custom->set_count; k++) {
        if (custom->kind == ERG_CUSTOM_NONBONDED)
            put_group_set(image, &sets[k], &custom->sets[k]);
        else if (put_centroid(image, &sets[k], &custom->sets[k], &model->tables[ERG_MASSES]))
            return ERG_FAIL(ERG_E_MODEL, "set %zu: %s", k, erg__message());
    }
    return 0;
}

static int copy_force(struct erg_custom_force *force, const struct erg_custom *custom, const struct erg_model *model)
{
    struct image image = { 0 };
    force->pointers = malloc(pointer_bytes(custom) + 1);
    int err = force->pointers ? lay_out(&image, force, custom, model) : ERG_NO_MEMORY();
    if (err)
        return err;
    size_t total = image.used;
    for (size_t k = 0; k < model->custom_count; k++)
        total += model->customs[k].image_bytes;
    if (total > ERG_MAX_CUSTOM_BYTES)
        return ERG_FAIL(ERG_E_LIMIT, "the custom forces are past the limit of %d bytes", ERG_MAX_CUSTOM_BYTES);
    force->image = calloc(image.used, 1);
    image = (struct image){ .bytes = force->image };
    err = force->image ? lay_out(&image, force, custom, model) : ERG_NO_MEMORY();
    force->image_bytes = image.used;
    return err;
}

/* Fills in what may be left out, and clears the settings that the method has no use for, as OpenMM ignores them. */
static struct erg_custom settle(struct erg_custom custom)
{
    if (!custom.width)
        custom.width = erg__custom_width(custom.kind);
    if (custom.kind != ERG_CUSTOM_NONBONDED)
        return custom;
    if (custom.method == ERG_CUTOFF_PERIODIC)
        custom.flags &= ~ERG_PERIODIC;
    custom.switched = custom.switched && custom.method != ERG_NO_CUTOFF;
    custom.long_range_correction = custom.long_range_correction && custom.method == ERG_CUTOFF_PERIODIC;
    custom.cutoff = custom.method == ERG_NO_CUTOFF ? 0 : custom.cutoff;
    custom.switch_distance = custom.switched ? custom.switch_distance : 0;
    return custom;
}

static void release(struct erg_custom_force *force)
{
    if (force->compiled)
        erg__compiled_free(force->compiled);
    free(force->image);
    free(force->pointers);
}

static int make_room(struct erg_model *model)
{
    if (model->custom_count == ERG_MAX_CUSTOMS)
        return ERG_FAIL(ERG_E_LIMIT, "the model is past the limit of %d custom forces", ERG_MAX_CUSTOMS);
    struct erg_custom_force *customs = reallocarray(model->customs, model->custom_count + 1, sizeof *customs);
    if (!customs)
        return ERG_NO_MEMORY();
    model->customs = customs;
    return 0;
}

int erg__model_add_custom(struct erg_model *model, const struct erg_custom *custom)
{
    if ((unsigned)custom->kind >= ERG_CUSTOM_KIND_COUNT)
        return ERG_FAIL(ERG_E_ARGUMENT, "there is no kind %d of custom force", custom->kind);
    if (custom->name && strlen(custom->name) > ERG_MAX_NAME_BYTES)
        return ERG_FAIL(ERG_E_LIMIT, "a custom force's name is past the limit of %d bytes", ERG_MAX_NAME_BYTES);
    char name[ERG_MAX_NAME_BYTES + 1];
    erg__copy_name(name, custom->name && *custom->name ? custom->name : default_names[custom->kind]);
    struct erg_custom settled = settle(*custom);
    settled.name = name;
    struct erg_custom_force force = { 0 };
    erg__name_term(model, model->custom_count, name, force.term);
    int err;
    if ((err = make_room(model)) || (err = erg__check_custom(model, &settled)) ||
        (err = copy_force(&force, &settled, model)) || (err = erg__compile(&force.compiled, &force.given, model))) {
        release(&force);
        return ERG_FAIL(err, "custom force \"%s\": %s", force.term, erg__message());
    }
    model->customs[model->custom_count++] = force;
    return 0;
}

void erg__model_remove_custom(struct erg_model *model, size_t force)
{
    release(&model->customs[force]);
    model->custom_count--;
    /* A term's name must follow from the forces that remain, since the daemon sees only those. */
    for (size_t k = force; k < model->custom_count; k++) {
        model->customs[k] = model->customs[k + 1];
        erg__name_term(model, k, model->customs[k].given.name, model->customs[k].term);
    }
}
