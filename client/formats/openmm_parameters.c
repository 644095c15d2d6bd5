/* A System's global parameters, and the offsets by which they change its NonbondedForce. */
#include "client/formats/openmm.h"

int erg__openmm_declare_parameter(struct erg_openmm_system *system, const struct erg_openmm_step *step)
{
    const char *name = NULL;
    double value = 0;
    int err;
    if ((err = erg__xml_text(&name, step->element, "name")) ||
        (err = erg__xml_number(&value, step->element, "default")))
        return err;
    int index = erg__model_find_parameter(system->model, name);
    if (index < 0)
        index = erg__model_add_parameter(system->model, name, value);
    if (index < 0 || system->model->parameters[index].value == value)
        return ERG_MIN(index, 0);
    return ERG_FAIL(ERG_E_MODEL,
                    "the %s gives the global parameter \"%s\" a default of %.15g, and it already has one of %.15g; "
                    "give it the same in every force",
                    system->force, name, value, system->model->parameters[index].value);
}

int erg__openmm_find_parameter(const struct erg_openmm_system *system, const struct erg_xml_element *element,
                               const char *attribute)
{
    const char *name = NULL;
    int err = erg__xml_text(&name, element, attribute);
    if (err)
        return err;
    int index = erg__model_find_parameter(system->model, name);
    return index < 0 ? ERG_FAIL(ERG_E_MODEL, "the %s names an %s", system->force, erg__message()) : index;
}

int erg__openmm_add_offset(struct erg_openmm_system *system, const struct erg_openmm_step *step)
{
    enum erg_table table = step->node->table;
    bool of_atom = table == ERG_ATOM_OFFSETS;
    double values[5]; /* as in ERG_EXCEPTION_OFFSETS; an atom's lack the first */
    int32_t target = 0;
    int parameter = erg__openmm_find_parameter(system, step->element, "parameter"), err = ERG_MIN(parameter, 0);
    if (err || (err = erg__xml_integer(&target, step->element, of_atom ? "particle" : "exception")) ||
        (err = erg__xml_numbers(values + 2, step->element, step->node->values, 3)))
        return err;
    values[0] = target;
    values[1] = parameter;
    return erg__model_add(system->model, table, 1, of_atom ? &target : NULL, values + of_atom, 0);
}
