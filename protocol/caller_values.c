#include "protocol/caller_values.h"

#include "protocol/compiled.h"
#include "protocol/model_rules.h"

#include <stdlib.h>
#include <string.h>

static void write_reals(void *frame, size_t first, const double *reals, size_t count, bool wide)
{
    if (wide)
        for (size_t k = 0; k < count; k++)
            ((double *)frame)[first + k] = reals[k];
    else
        for (size_t k = 0; k < count; k++)
            ((float *)frame)[first + k] = (float)reals[k];
}

void erg__values_write(const struct erg_values *values, const struct erg_wish *wish, void *frame, bool wide)
{
    const struct erg_variables *at = &values->at;
    const struct erg_offsets *offsets = &values->offsets;
    if (!at->head)
        return;
    write_reals(frame, at->uniforms, wish->uniforms, wish->states * at->a_state, wide);
    if (values->edited[wide])
        memcpy((char *)frame + (at->atoms * sizeof(float) << wide), values->edited[wide],
               (at->frame_words - at->atoms) * sizeof(float) << wide);
    for (size_t entry = 0; entry < offsets->entries; entry++)
        write_reals(frame, offsets->word_of[entry], wish->words[entry],
                    entry < offsets->atoms ? ERG_ATOM_WORDS : ERG_EXCEPTION_WORDS, wide);
    double head[ERG_VARIABLE_HEAD_WORDS] = { wish->parts, (double)wish->extras };
    for (int mesh = 0; mesh < values->meshes; mesh++) {
        struct erg_mesh_load load = values->loads[mesh];
        for (size_t entry = 0; entry < offsets->atoms; entry++)
            erg__mesh_load_add(&load, wish->words[entry][mesh ? ERG_WORD_ROOT_C6 : ERG_WORD_CHARGE]);
        head[ERG_VARIABLE_MESH_STEP + mesh] = erg__mesh_step(&load);
    }
    write_reals(frame, at->head, head, ERG_VARIABLE_HEAD_WORDS, wide);
}

/* Follows the model's rows of ERG_NONBONDED. */
static void read_atoms(struct erg_values *values)
{
    const struct erg_rows *rows = &values->model->tables[ERG_NONBONDED];
    const double method = values->model->settings[ERG_METHOD];
    values->meshes = (method >= ERG_PME) + (method == ERG_LJPME);
    for (int mesh = 0; mesh < values->meshes; mesh++)
        values->loads[mesh] = erg__mesh_load(values->model, mesh);
    for (size_t atom = 0; values->model->editable && atom < rows->count; atom++) {
        erg_words words;
        erg__atom_words(rows->values + 3 * atom, words);
        for (int wide = 0; wide < 2; wide++)
            write_reals(values->edited[wide], ERG_ATOM_WORDS * atom, words, ERG_ATOM_WORDS, wide);
    }
}

static int make_room(struct erg_values *values)
{
    const struct erg_model *model = values->model;
    size_t parameters = model->parameter_count + 1, entries = values->offsets.entries + 1;
    values->own = calloc(parameters, sizeof *values->own);
    values->parameters = calloc(parameters, sizeof *values->parameters);
    values->uniforms = calloc(values->at.a_state + 1, sizeof *values->uniforms);
    values->words = calloc(entries, sizeof *values->words);
    values->other_words = calloc(entries, sizeof *values->words);
    values->terms = calloc(ERG_TERM_COUNT + model->custom_count, sizeof *values->terms);
    values->slopes = calloc(parameters, sizeof *values->slopes);
    values->by_volume = calloc(parameters + model->custom_count, sizeof *values->by_volume);
    bool made = values->own && values->parameters && values->uniforms && values->words && values->other_words &&
                values->terms && values->slopes && values->by_volume;
    for (int wide = 0; made && model->editable && wide < 2; wide++)
        made = (values->edited[wide] = calloc(model->atoms * ERG_ATOM_WORDS, sizeof(float) << wide));
    return made ? 0 : ERG_NO_MEMORY();
}

static int take_model(struct erg_values *values, const struct erg_model *model)
{
    bool varies = values->at.head;
    int error = varies || model->parameter_count ? erg__model_copy(&values->model, model)
                                                 : erg__model_create(&values->model, model->atoms);
    if (error || (error = erg__offsets_init(&values->offsets, values->model, &values->at)) ||
        (error = make_room(values)) || (varies && (error = erg__tail_create(&values->tail, values->model))))
        return error;
    return varies ? erg__long_range_create(&values->long_range, values->model) : 0;
}

int erg__values_create(struct erg_values **values, const struct erg_model *model, const struct erg_variables *at)
{
    struct erg_values *made = calloc(1, sizeof *made);
    if (!made)
        return ERG_NO_MEMORY();
    made->at = *at;
    made->built_in_count = erg__model_terms(model, made->built_in);
    int error = take_model(made, model);
    if (error) {
        erg__values_free(made);
        return error;
    }
    for (size_t k = 0; k < model->parameter_count; k++)
        made->own[k] = model->parameters[k].value;
    read_atoms(made);
    *values = made;
    return 0;
}

void erg__values_free(struct erg_values *values)
{
    if (!values)
        return;
    erg__long_range_free(values->long_range);
    erg__tail_free(values->tail);
    erg__offsets_fini(&values->offsets);
    erg__model_free(values->model);
    void *const owned[] = {
        values->own,   values->parameters, values->uniforms,  values->words,     values->other_words,
        values->terms, values->slopes,     values->by_volume, values->edited[0], values->edited[1],
    };
    for (size_t k = 0; k < ERG_COUNT(owned); k++)
        free(owned[k]);
    free(values);
}

static int find_constants(struct erg_values *values)
{
    const struct erg_offsets *offsets = &values->offsets;
    int error = erg__long_range_energies(values->long_range, values->parameters, values->by_volume);
    if (error)
        return error;
    if (offsets->atoms)
        erg__tail_follow_offsets(values->tail, offsets->atoms, offsets->row_of, *offsets->rows);
    values->total = erg__tail_total(values->tail);
    for (size_t k = 0; k < values->built_in_count; k++)
        values->terms[k] = erg__tail_term(values->tail, values->built_in[k]);
    values->custom_by_volume = values->varying_by_volume = 0;
    for (size_t k = 0; k < values->model->custom_count; k++) {
        values->terms[values->built_in_count + k].by_volume = values->by_volume[k];
        values->total.by_volume += values->by_volume[k];
        values->custom_by_volume += values->by_volume[k];
        values->varying_by_volume += values->model->customs[k].compiled->uniforms ? values->by_volume[k] : 0;
    }
    return 0;
}

static int find_slopes(struct erg_values *values)
{
    struct erg_offsets *offsets = &values->offsets;
    int error = erg__long_range_derivatives(values->long_range, values->parameters, values->by_volume);
    for (size_t k = 0; !error && k < values->model->parameter_count; k++) {
        values->slopes[k] = (struct erg_tail_parts){ 0 };
        if (offsets->atoms && offsets->effects[k]) {
            erg__offsets_rates(offsets, k);
            values->slopes[k] = erg__tail_slope(values->tail, offsets->atoms, offsets->row_of, *offsets->rates);
        }
        values->slopes[k].by_volume += values->by_volume[k];
    }
    values->has_slopes = !error;
    return error;
}

static int take_parameters(struct erg_values *values, const double *parameters)
{
    const struct erg_model *model = values->model;
    for (size_t k = 0; k < model->parameter_count; k++) {
        if (erg__check_parameter(model->parameters[k].name, parameters[k]))
            return ERG_E_ARGUMENT;
        values->parameters[k] = parameters[k];
    }
    int error = erg__offsets_check(&values->offsets, parameters);
    if (error || !values->at.head)
        return error;
    erg__offsets_words(&values->offsets, values->words);
    for (size_t k = 0, first = 0; k < model->custom_count; first += model->customs[k++].compiled->uniforms)
        erg__compiled_uniforms(model->customs[k].compiled, parameters, values->uniforms + first);
    return find_constants(values);
}

int erg__values_use(struct erg_values *values, const double *parameters, bool with_slopes)
{
    if (__atomic_load_n(&values->interrupted, __ATOMIC_RELAXED))
        return ERG_FAIL(ERG_E_CANCELLED, "the request was cancelled");
    size_t bytes = values->model->parameter_count * sizeof *parameters;
    if (!values->in_use || (bytes && memcmp(parameters, values->parameters, bytes) != 0)) {
        int error = take_parameters(values, parameters);
        values->in_use = !error;
        values->has_slopes = false;
        if (error)
            return error;
    }
    return with_slopes && !values->has_slopes && values->at.head ? find_slopes(values) : 0;
}

int erg__values_set_own(struct erg_values *values, const double *parameters)
{
    int error = erg__values_use(values, parameters, false);
    if (!error)
        memcpy(values->own, values->parameters, values->model->parameter_count * sizeof *values->own);
    return error;
}

static int check_edit(const struct erg_model *model, int32_t atom, const double row[3])
{
    if (atom < 0 || (size_t)atom >= model->atoms)
        return ERG_FAIL(ERG_E_ARGUMENT, "atom index %d is out of range: the model has %zu atoms, numbered from 0", atom,
                        model->atoms);
    if (erg__check_rows(model, ERG_NONBONDED, (size_t)atom, 1, NULL, row))
        return ERG_E_ARGUMENT;
    if (model->tables[ERG_LJ_TYPES].count && row[2] != 0)
        return ERG_FAIL(ERG_E_UNSUPPORTED,
                        "atom %d: Lennard-Jones comes from the model's table of types, so only charges can change, and "
                        "epsilon must stay 0",
                        atom);
    if (model->tables[ERG_GB].count && row[0] != model->tables[ERG_NONBONDED].values[3 * (size_t)atom])
        return ERG_FAIL(ERG_E_UNSUPPORTED,
                        "atom %d: Generalised Born has charges of its own, which would not follow, so only sigma and "
                        "epsilon can change; load a model with the new charges",
                        atom);
    return 0;
}

/* A dispersion correction needs the offsets' rows at the parameters' defaults, and this leaves them so. */
static int check_offsets(struct erg_values *values)
{
    const struct erg_model *model = values->model;
    int error = erg__offsets_check(&values->offsets, values->own);
    if (error || !erg__model_has_dispersion_correction(model))
        return error;
    double defaults[ERG_MAX_PARAMETERS];
    for (size_t k = 0; k < model->parameter_count; k++)
        defaults[k] = model->parameters[k].value;
    error = erg__offsets_check(&values->offsets, defaults);
    return error ? ERG_FAIL(error, "the dispersion correction is at the parameters' defaults: %s", erg__message()) : 0;
}

/* Changes the model's rows, unless their offsets would then take them out of range. */
static int replace_rows(struct erg_values *values, size_t count, const int32_t *atoms, const double *rows)
{
    double(*table)[3] = (double(*)[3])values->model->tables[ERG_NONBONDED].values;
    double(*before)[3] = calloc(count, sizeof *before);
    if (!before)
        return ERG_NO_MEMORY();
    for (size_t k = 0; k < count; k++)
        memcpy(before[k], table[atoms[k]], sizeof *table);
    for (size_t k = 0; k < count; k++)
        memcpy(table[atoms[k]], rows + 3 * k, sizeof *table);
    int error = check_offsets(values);
    for (size_t k = 0; error && k < count; k++)
        memcpy(table[atoms[k]], before[k], sizeof *table);
    free(before);
    return error;
}

int erg__values_set_atoms(struct erg_values *values, size_t count, const int32_t *atoms, const double *rows)
{
    const struct erg_model *model = values->model;
    if (!model->editable || !model->tables[ERG_NONBONDED].count)
        return ERG_FAIL(ERG_E_ARGUMENT, "the model %s",
                        model->editable ? "has no nonbonded rows to change" : "was not opened as editable");
    if (!count)
        return 0;
    if (!atoms || !rows)
        return ERG_FAIL(ERG_E_ARGUMENT, "a change of atoms needs their indices and their values");
    int error = 0;
    for (size_t k = 0; !error && k < count; k++)
        error = check_edit(model, atoms[k], rows + 3 * k);
    if (error || (error = replace_rows(values, count, atoms, rows)))
        return error;
    erg__tail_set_rows(values->tail, count, atoms, rows);
    erg__tail_set_rows(values->tail, values->offsets.atoms, values->offsets.row_of, *values->offsets.rows);
    read_atoms(values);
    values->in_use = false;
    return 0;
}
