#include "protocol/parameters_json.h"

#include <stdlib.h>
#include <string.h>

static int by_name(const void *first, const void *second, void *parameters)
{
    const struct erg_parameter *all = parameters;
    return strcmp(all[*(const uint16_t *)first].name, all[*(const uint16_t *)second].name);
}

void erg__parameter_names_init(struct erg_parameter_names *names, const struct erg_model *model)
{
    names->model = model;
    for (size_t i = 0; i < model->parameter_count; i++)
        names->sorted[i] = (uint16_t)i;
    qsort_r(names->sorted, model->parameter_count, sizeof *names->sorted, by_name, model->parameters);
}

static int find(const struct erg_parameter_names *names, const char *name)
{
    for (size_t low = 0, high = names->model->parameter_count; low < high;) {
        const size_t middle = (low + high) / 2;
        const int index = names->sorted[middle], order = strcmp(name, names->model->parameters[index].name);
        if (order == 0)
            return index;
        if (order < 0)
            high = middle;
        else
            low = middle + 1;
    }
    return erg__model_find_parameter(names->model, name); /* for its error */
}

int erg__json_parameters(const cJSON *object, const struct erg_parameter_names *names, double *values)
{
    if (!cJSON_IsObject(object))
        return ERG_FAIL(ERG_E_MESSAGE, "expected an object of parameters and their values, such as {\"lambda\": 0.5}");
    bool named[ERG_MAX_PARAMETERS] = { false };
    const cJSON *item;
    cJSON_ArrayForEach (item, object) {
        const int index = find(names, item->string);
        if (index < 0)
            return index;
        if (named[index])
            return ERG_FAIL(ERG_E_MESSAGE, "the parameter \"%s\" is given twice", item->string);
        if (!cJSON_IsNumber(item))
            return ERG_FAIL(ERG_E_MESSAGE, "the parameter \"%s\" must be a number", item->string);
        const int error = erg__check_parameter(item->string, item->valuedouble);
        if (error)
            return error;
        named[index] = true;
        values[index] = item->valuedouble;
    }
    return 0;
}

int erg__json_count_states(const cJSON *list)
{
    if (!cJSON_IsArray(list))
        return ERG_FAIL(ERG_E_MESSAGE, "the states must be a list, such as [{\"lambda\": 0}, {\"lambda\": 1}]");
    return list->child ? cJSON_GetArraySize(list) : ERG_FAIL(ERG_E_MESSAGE, "the list of states is empty");
}

int erg__json_states(const cJSON *list, const struct erg_parameter_names *names, const double *usual, double *states)
{
    const size_t parameters = names->model->parameter_count;
    size_t state = 0;
    for (const cJSON *object = list->child; object; object = object->next, state++) {
        double *values = memcpy(&states[state * parameters], usual, parameters * sizeof *usual);
        int error = erg__json_parameters(object, names, values);
        if (error)
            return ERG_FAIL(error, "state %zu: %s", state, erg__message());
    }
    return 0;
}
