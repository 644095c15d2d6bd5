/* The public face of protocol/model.h, and the names of errors and statuses. */
#include "protocol/model.h"

#include "erg.h"
#include "protocol/molecules.h"

#include <math.h>
#include <string.h>

const char *erg_message(void)
{
    return erg__message();
}

const char *erg_status_name(int status)
{
    static const char *const names[] = { [ERG_OK] = "ok", [ERG_CLASH] = "clash", [ERG_INVALID] = "invalid" };
    return (size_t)status < ERG_COUNT(names) ? names[status] : "unknown";
}

int erg_model_create(erg_model **model, size_t atoms)
{
    return model ? erg__model_create(model, atoms) : ERG_NULL_ARGUMENT();
}

int erg_model_add(erg_model *model, enum erg_table table, size_t rows, const int32_t *atoms, const double *values,
                  unsigned flags)
{
    return model ? erg__model_add(model, table, rows, atoms, values, flags) : ERG_NULL_ARGUMENT();
}

int erg_model_table(const erg_model *model, enum erg_table table, struct erg_table_view *view)
{
    if (!model || !view)
        return ERG_NULL_ARGUMENT();
    if ((unsigned)table >= ERG_TABLE_COUNT)
        return ERG_FAIL(ERG_E_ARGUMENT, "there is no table %d", table);
    const struct erg_rows *rows = &model->tables[table];
    *view = (struct erg_table_view){ rows->count, erg__tables[table].atoms, erg__tables[table].values, rows->atoms,
                                     rows->values };
    return 0;
}

int erg_model_set(erg_model *model, enum erg_setting setting, double value)
{
    return model ? erg__model_set(model, setting, value) : ERG_NULL_ARGUMENT();
}

int erg_model_set_box(erg_model *model, const double box[9])
{
    return model && box ? erg__model_set_box(model, box) : ERG_NULL_ARGUMENT();
}

int erg_model_add_parameter(erg_model *model, const char *name, double default_value)
{
    return model && name ? erg__model_add_parameter(model, name, default_value) : ERG_NULL_ARGUMENT();
}

int erg_model_add_custom(erg_model *model, const struct erg_custom *custom)
{
    return model && custom ? erg__model_add_custom(model, custom) : ERG_NULL_ARGUMENT();
}

size_t erg_model_parameters(const erg_model *model)
{
    return model ? model->parameter_count : 0;
}

const char *erg_model_parameter_name(const erg_model *model, size_t parameter)
{
    return parameter < erg_model_parameters(model) ? model->parameters[parameter].name : NULL;
}

double erg_model_parameter_default(const erg_model *model, size_t parameter)
{
    return parameter < erg_model_parameters(model) ? model->parameters[parameter].value : NAN;
}

int erg_model_find_parameter(const erg_model *model, const char *name)
{
    return model && name ? erg__model_find_parameter(model, name) : ERG_NULL_ARGUMENT();
}

size_t erg_model_atoms(const erg_model *model)
{
    return model ? model->atoms : 0;
}

int erg_model_is_periodic(const erg_model *model)
{
    return model ? erg__model_is_periodic(model) : ERG_NULL_ARGUMENT();
}

size_t erg_model_terms(const erg_model *model)
{
    return model ? erg__model_term_count(model) : 0;
}

const char *erg_model_term_name(const erg_model *model, size_t term)
{
    return model ? erg__model_term_name(model, term) : NULL;
}

int erg_model_molecules(const erg_model *model, int32_t *molecule_of)
{
    struct erg_molecules molecules;
    int error = model ? erg__molecules_init(&molecules, model) : ERG_NULL_ARGUMENT();
    if (error)
        return error;
    if (molecule_of)
        memcpy(molecule_of, molecules.of_atom, model->atoms * sizeof *molecule_of);
    int count = (int)molecules.count;
    erg__molecules_fini(&molecules);
    return count;
}

int erg_model_element(const erg_model *model, size_t atom)
{
    return model && model->elements && atom < model->atoms ? model->elements[atom] : 0;
}

const char *erg_model_note(const erg_model *model, size_t index)
{
    return model && index < model->note_count ? model->notes[index] : NULL;
}

void erg_model_free(erg_model *model)
{
    erg__model_free(model);
}
