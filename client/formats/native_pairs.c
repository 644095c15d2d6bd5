/* Lennard-Jones between all pairs, by any mixing rule or table. What the model has already, from its atoms' sigmas and
 * epsilons or from an earlier force, goes into the same table of types. */
#include "client/formats/native.h"

#include "protocol/graph.h"

#include "protocol/model_rules.h"
#include "protocol/tail.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define ASYMMETRY 1e-14 /* what the order of a product's factors can do */

struct types {
    size_t count;
    size_t examples[ERG_MAX_TYPES]; /* an atom of each */
    double *of_atoms, (*pairs)[3];
};

/* What an atom has of Lennard-Jones without the force. */
struct own {
    double sigma, epsilon, type;
};

static struct own own_of(const struct erg_model *model, size_t atom)
{
    const struct erg_rows *rows = &model->tables[ERG_NONBONDED], *types = &model->tables[ERG_LJ_TYPES];
    if (rows->count && rows->values[3 * atom + 2] != 0)
        return (struct own){ rows->values[3 * atom + 1], rows->values[3 * atom + 2], 0 };
    return (struct own){ .type = types->count ? types->values[atom] : 0 };
}

static bool has_lennard_jones(const struct erg_model *model)
{
    for (size_t atom = 0; atom < model->atoms; atom++)
        if (own_of(model, atom).epsilon != 0)
            return true;
    return model->tables[ERG_LJ_TYPES].count;
}

static bool lennard_jones_varies(const struct erg_model *model)
{
    const struct erg_rows *offsets = &model->tables[ERG_ATOM_OFFSETS];
    for (size_t row = 0; row < offsets->count; row++) {
        const double *offset = offsets->values + row * (size_t)erg__tables[ERG_ATOM_OFFSETS].values;
        if (offset[2] != 0 || offset[3] != 0)
            return true;
    }
    return false;
}

static double switch_of(const struct erg_custom *custom)
{
    return custom->switched ? custom->switch_distance : -1;
}

/* The switch and the correction are free for the force to set if nothing else has a use for them. */
static bool settings_suit(const struct erg_model *model, const struct erg_custom *custom)
{
    const double *settings = model->settings;
    if (custom->set_count || lennard_jones_varies(model) || switch_of(custom) == 0)
        return false;
    if (!erg__model_has_pairs(model))
        return true;
    if (settings[ERG_METHOD] == ERG_LJPME || fmin(settings[ERG_METHOD], ERG_CUTOFF_PERIODIC) != custom->method)
        return false;
    if (custom->method == ERG_NO_CUTOFF)
        return true;
    bool same_correction =
        custom->method != ERG_CUTOFF_PERIODIC || settings[ERG_DISPERSION_CORRECTION] == custom->long_range_correction;
    return settings[ERG_CUTOFF] == custom->cutoff &&
           ((settings[ERG_SWITCH] == switch_of(custom) && same_correction) || !has_lennard_jones(model));
}

static bool has_exceptions_of_its_own(const struct erg_model *model)
{
    const struct erg_rows *tables = model->tables;
    return tables[ERG_NONBONDED].count || tables[ERG_LJ_TYPES].count || tables[ERG_EXCEPTIONS].count;
}

/* 1 or 0, or an error. Neither list has a pair twice. */
static int excludes_the_exceptions(const struct erg_model *model, const struct erg_custom *custom)
{
    const struct erg_rows *exceptions = &model->tables[ERG_EXCEPTIONS];
    if (custom->exclusion_count != exceptions->count || !exceptions->count)
        return custom->exclusion_count == exceptions->count;
    struct erg_graph graph;
    int err = erg__graph_init(&graph, model->atoms, exceptions->atoms, exceptions->count);
    if (err)
        return err;
    size_t k = 0;
    while (k < exceptions->count && erg__graph_joins(&graph, custom->exclusions[2 * k], custom->exclusions[2 * k + 1]))
        k++;
    erg__graph_fini(&graph);
    return k == exceptions->count;
}

static int compare_atoms(const void *left, const void *right, void *context)
{
    const struct erg_candidate *candidate = context;
    const struct erg_custom *custom = candidate->custom;
    size_t a = *(const size_t *)left, b = *(const size_t *)right, columns = custom->columns;
    struct own owns[2] = { own_of(candidate->model, a), own_of(candidate->model, b) };
    int order = memcmp(&owns[0], &owns[1], sizeof *owns);
    if (order || !columns)
        return order;
    return memcmp(custom->values + a * columns, custom->values + b * columns, columns * sizeof *custom->values);
}

/* 1, or 0 if there are too many, or an error. */
static int find_types(struct types *types, const struct erg_candidate *candidate)
{
    size_t atoms = candidate->model->atoms, *order = calloc(atoms, sizeof *order), k = 0;
    types->of_atoms = calloc(atoms, sizeof *types->of_atoms);
    if (!order || !types->of_atoms) {
        free(order);
        return ERG_NO_MEMORY();
    }
    for (size_t atom = 0; atom < atoms; atom++)
        order[atom] = atom;
    qsort_r(order, atoms, sizeof *order, compare_atoms, (void *)candidate);
    for (; k < atoms; k++) {
        bool is_new = !k || compare_atoms(&order[k - 1], &order[k], (void *)candidate) != 0;
        if (is_new && types->count == ERG_MAX_TYPES)
            break;
        if (is_new)
            types->examples[types->count++] = order[k];
        types->of_atoms[order[k]] = (double)(types->count - 1);
    }
    free(order);
    return k == atoms;
}

static bool expand_both_ways(double abc[3], const struct erg_candidate *candidate, size_t a, size_t b)
{
    double reversed[3];
    if (!erg__expand_lennard_jones(abc, candidate, a, b) || !erg__expand_lennard_jones(reversed, candidate, b, a))
        return false;
    for (int k = 0; k < 3; k++)
        if (fabs(abc[k] - reversed[k]) > ASYMMETRY * fabs(abc[k]))
            return false;
    return true;
}

static void add_own(double abc[3], const struct erg_model *model, struct own a, struct own b)
{
    const struct erg_rows *pairs = &model->tables[ERG_LJ_PAIRS];
    erg__add_lennard_jones(abc, (a.sigma + b.sigma) / 2, sqrt(a.epsilon * b.epsilon));
    for (size_t k = 0; k < 3 && pairs->count; k++)
        abc[k] += pairs->values[3 * ((size_t)a.type * erg__side_of(pairs) + (size_t)b.type) + k];
}

static int fill_pairs(struct types *types, const struct erg_candidate *candidate)
{
    const struct erg_model *model = candidate->model;
    size_t count = types->count;
    if (!(types->pairs = calloc(ERG_MAX(count * count, 1), sizeof *types->pairs)))
        return ERG_NO_MEMORY();
    bool acts = false;
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j <= i; j++) {
            double *abc = types->pairs[i * count + j];
            if (!expand_both_ways(abc, candidate, types->examples[i], types->examples[j]))
                return 0;
            acts |= abc[0] != 0 || abc[1] != 0 || abc[2] != 0;
            add_own(abc, model, own_of(model, types->examples[i]), own_of(model, types->examples[j]));
            memmove(types->pairs[j * count + i], abc, sizeof *types->pairs);
        }
    return acts && !erg__check_rows(model, ERG_LJ_PAIRS, 0, count * count, NULL, *types->pairs);
}

static int adopt_exclusions(struct erg_model *model, const struct erg_custom *custom)
{
    double *nothing = calloc(3 * custom->exclusion_count + 1, sizeof *nothing);
    int result = nothing
                     ? erg__adopt_rows(model, ERG_EXCEPTIONS, custom->exclusion_count, custom->exclusions, nothing, 0)
                     : ERG_NO_MEMORY();
    free(nothing);
    return result;
}

static int adopt_types(struct erg_model *model, const struct erg_custom *custom, const struct types *types)
{
    if (!erg__model_has_pairs(model))
        model->settings[ERG_METHOD] = custom->method;
    if (custom->method != ERG_NO_CUTOFF) {
        model->settings[ERG_CUTOFF] = custom->cutoff;
        model->settings[ERG_SWITCH] = switch_of(custom);
        model->settings[ERG_DISPERSION_CORRECTION] = custom->long_range_correction;
    }
    for (size_t atom = 0; atom < model->tables[ERG_NONBONDED].count; atom++)
        model->tables[ERG_NONBONDED].values[3 * atom + 2] = 0;
    model->tables[ERG_LJ_TYPES].count = model->tables[ERG_LJ_PAIRS].count = 0;
    int err = erg__model_add(model, ERG_LJ_TYPES, model->atoms, NULL, types->of_atoms, 0);
    if (!err)
        err = erg__model_add(model, ERG_LJ_PAIRS, types->count * types->count, NULL, *types->pairs, 0);
    return err ? err : 1;
}

int erg__adopt_pairs(const struct erg_candidate *candidate)
{
    struct erg_model *model = candidate->model;
    const struct erg_custom *custom = candidate->custom;
    double abc[3];
    if (!erg__expand_lennard_jones(abc, candidate, 0, 0) || !settings_suit(model, custom))
        return 0;
    bool has_exceptions = has_exceptions_of_its_own(model);
    struct types types = { 0 };
    int result = has_exceptions ? excludes_the_exceptions(model, custom) : 1;
    if (result > 0)
        result = find_types(&types, candidate);
    if (result > 0)
        result = fill_pairs(&types, candidate);
    if (result > 0 && !has_exceptions)
        result = adopt_exclusions(model, custom);
    if (result > 0)
        result = adopt_types(model, custom, &types);
    free(types.of_atoms);
    free(types.pairs);
    return result;
}
