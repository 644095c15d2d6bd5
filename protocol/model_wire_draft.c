/* Writes a model's global parameters and custom forces into a message. model_wire_custom.c reads them. */
#include "protocol/model_rules.h"
#include "protocol/model_wire.h"

#include <stdlib.h>

static void write_functions(struct erg_draft *draft, cJSON *list, const struct erg_custom *custom)
{
    for (size_t k = 0; k < custom->function_count; k++) {
        const struct erg_function *function = &custom->functions[k];
        cJSON *object = erg__draft_object(draft, list, NULL), *sizes = erg__draft_list(draft, object, "size");
        erg__draft_text(draft, object, "name", function->name);
        erg__draft_text(draft, object, "kind", erg__function_kind_names[function->kind]);
        for (size_t axis = 0; axis < function->dimensions; axis++)
            erg__draft_number(draft, sizes, NULL, (double)function->size[axis]);
        if (function->kind != ERG_DISCRETE) {
            erg__draft_array(draft, object, "low", ERG_FLOAT64, function->low, function->dimensions);
            erg__draft_array(draft, object, "high", ERG_FLOAT64, function->high, function->dimensions);
        }
        erg__draft_array(draft, object, "values", ERG_FLOAT64, function->values, erg__function_points(function));
    }
}

/* One after another, since the head has no room for a key for each. */
static void write_sets(struct erg_draft *draft, cJSON *object, const struct erg_custom *custom)
{
    size_t members = 0, done = 0;
    for (size_t k = 0; k < custom->set_count; k++)
        members += custom->sets[k].count;
    double *weights = malloc(members * sizeof *weights + (members + custom->set_count) * sizeof(int32_t));
    if (!weights) {
        draft->error = ERG_E_MEMORY;
        return;
    }
    int32_t *atoms = (int32_t *)(weights + members), *sizes = atoms + members;
    for (size_t k = 0; k < custom->set_count; k++) {
        const struct erg_atom_set *set = &custom->sets[k];
        sizes[k] = (int32_t)set->count;
        for (size_t i = 0; i < set->count; i++, done++) {
            atoms[done] = set->atoms[i];
            weights[done] = set->weights ? set->weights[i] : 0;
        }
    }
    erg__draft_array(draft, object, "sizes", ERG_INT32, sizes, custom->set_count);
    erg__draft_array(draft, object, "atoms", ERG_INT32, atoms, members);
    if (custom->kind == ERG_CUSTOM_CENTROID_BOND)
        erg__draft_array(draft, object, "weights", ERG_FLOAT64, weights, members);
    free(weights);
}

static void write_pairs(struct erg_draft *draft, cJSON *object, const struct erg_custom *custom)
{
    erg__draft_number(draft, object, "method", custom->method);
    erg__draft_number(draft, object, "cutoff", custom->cutoff);
    if (custom->switched)
        erg__draft_number(draft, object, "switch", custom->switch_distance);
    erg__draft_bool(draft, object, "long_range_correction", custom->long_range_correction);
    erg__draft_array(draft, object, "exclusions", ERG_INT32, custom->exclusions, 2 * custom->exclusion_count);
    erg__draft_texts(draft, object, "computed_names", custom->computed_names, custom->computed_count);
    erg__draft_texts(draft, object, "computed", custom->computed, custom->computed_count);
}

static void write_custom(struct erg_draft *draft, cJSON *object, const struct erg_custom *custom)
{
    erg__draft_text(draft, object, "kind", erg__custom_kind_names[custom->kind]);
    erg__draft_text(draft, object, "name", custom->name);
    erg__draft_text(draft, object, "energy", custom->energy);
    erg__draft_texts(draft, object, "columns", custom->column_names, custom->columns);
    erg__draft_array(draft, object, "values", ERG_FLOAT64, custom->values, custom->rows * custom->columns);
    if (custom->function_count)
        write_functions(draft, erg__draft_list(draft, object, "functions"), custom);
    if (custom->set_count)
        write_sets(draft, erg__draft_object(draft, object, "sets"), custom);
    if (custom->kind == ERG_CUSTOM_NONBONDED) {
        write_pairs(draft, object, custom);
        return;
    }
    erg__draft_bool(draft, object, "periodic", custom->flags);
    erg__draft_number(draft, object, "width", (double)custom->width);
    erg__draft_array(draft, object, "atoms", ERG_INT32, custom->atoms, custom->rows * custom->width);
}

void erg__customs_to_wire(struct erg_draft *draft, cJSON *object, const struct erg_model *model)
{
    cJSON *list = model->parameter_count ? erg__draft_list(draft, object, "parameters") : NULL;
    for (size_t k = 0; k < model->parameter_count; k++) {
        cJSON *item = erg__draft_object(draft, list, NULL);
        erg__draft_text(draft, item, "name", model->parameters[k].name);
        erg__draft_number(draft, item, "default", model->parameters[k].value);
    }
    list = model->custom_count ? erg__draft_list(draft, object, "customs") : NULL;
    for (size_t k = 0; k < model->custom_count; k++)
        write_custom(draft, erg__draft_object(draft, list, NULL), &model->customs[k].given);
}
