#include "protocol/ligand.h"

#include "protocol/topology.h"

#include <stdlib.h>
#include <string.h>

#define WIDEST_ROW 8

size_t erg__ligand_atoms(const struct erg_model *model, int32_t *atoms)
{
    size_t count = 0;
    for (int32_t atom = 0; (size_t)atom < model->atoms; atom++) {
        if (atoms && erg__in_ligand(model, atom))
            atoms[count] = atom;
        count += erg__in_ligand(model, atom);
    }
    return count;
}

int erg__ligand_mark(struct erg_model *model, size_t count, const int32_t *atoms)
{
    for (size_t k = 0; k < count; k++) {
        if (atoms[k] < 0 || (size_t)atoms[k] >= model->atoms)
            return ERG_FAIL(ERG_E_ARGUMENT,
                            "the ligand's atom %d is out of range: the model has %zu atoms, numbered from 0", atoms[k],
                            model->atoms);
        if (k && atoms[k] <= atoms[k - 1])
            return ERG_FAIL(ERG_E_ARGUMENT, "the ligand's atoms must rise, but %d follows %d", atoms[k], atoms[k - 1]);
    }
    double *marks = calloc(model->atoms, sizeof *marks);
    if (!marks)
        return ERG_NO_MEMORY();
    for (size_t k = 0; k < count; k++)
        marks[atoms[k]] = 1;
    model->tables[ERG_LIGAND].count = 0;
    int error = erg__model_add(model, ERG_LIGAND, model->atoms, NULL, marks, 0);
    free(marks);
    return error;
}

int erg__ligand_check(const struct erg_model *model)
{
    const size_t count = erg__ligand_atoms(model, NULL);
    if (!count)
        return ERG_FAIL(ERG_E_ARGUMENT, "the ligand has no atoms");
    if (count == model->atoms)
        return ERG_FAIL(ERG_E_ARGUMENT, "the ligand has every atom, which leaves no receptor");
    struct erg_graph bonds;
    int error = erg__chemical_bonds(&bonds, model);
    if (error)
        return error;
    for (int32_t atom = 0; (size_t)atom < model->atoms && !error; atom++)
        for (uint32_t k = bonds.first[atom]; k < bonds.first[atom + 1] && !error; k++)
            if (erg__in_ligand(model, atom) && !erg__in_ligand(model, bonds.partners[k]))
                error = ERG_FAIL(ERG_E_ARGUMENT,
                                 "the ligand is bonded to the receptor, by the bond between atoms %d and %d, counting "
                                 "from 0; it must be whole molecules",
                                 atom, bonds.partners[k]);
    erg__graph_fini(&bonds);
    return error;
}

size_t erg__count_in_ligand(const struct erg_model *model, const int32_t *atoms, size_t count)
{
    size_t inside = 0;
    for (size_t k = 0; k < count; k++)
        inside += erg__in_ligand(model, atoms[k]);
    return inside;
}

static bool acts_on_ligand(const struct erg_model *model, const struct erg_custom *force)
{
    bool acts = force->kind == ERG_CUSTOM_NONBONDED && !force->set_count;
    for (size_t k = 0; k < force->set_count; k++)
        acts |= erg__count_in_ligand(model, force->sets[k].atoms, force->sets[k].count) > 0;
    return acts || (!force->set_count && erg__count_in_ligand(model, force->atoms, force->rows * force->width));
}

bool erg__ligand_stands_apart(const struct erg_model *model)
{
    for (size_t k = 0; k < model->custom_count; k++)
        if (acts_on_ligand(model, &model->customs[k].given))
            return false;
    for (int table = 0; table < ERG_TABLE_COUNT; table++) {
        const size_t width = (size_t)erg__tables[table].atoms;
        for (size_t row = 0; width && row < model->tables[table].count; row++)
            if (erg__count_in_ligand(model, model->tables[table].atoms + row * width, width) % width)
                return false;
    }
    return true;
}

static int copy_rows(struct erg_model *ligand, const struct erg_model *model, enum erg_table table,
                     const int32_t *place_of)
{
    const struct erg_table_shape *shape = &erg__tables[table];
    const struct erg_rows *rows = &model->tables[table];
    if (shape->lookup)
        return erg__model_add(ligand, table, rows->count, NULL, rows->values, 0);
    int error = 0;
    for (size_t row = 0; row < rows->count && !error; row++) {
        int32_t atoms[WIDEST_ROW];
        if (shape->atoms ? erg__count_in_ligand(model, rows->atoms + row * shape->atoms, (size_t)shape->atoms) <
                               (size_t)shape->atoms
                         : !erg__in_ligand(model, (int32_t)row))
            continue;
        for (int k = 0; k < shape->atoms; k++)
            atoms[k] = place_of[rows->atoms[row * shape->atoms + k]];
        error = erg__model_add(ligand, table, 1, shape->atoms ? atoms : NULL, rows->values + row * shape->values,
                               shape->bonded && rows->periodic[row] ? ERG_PERIODIC : 0);
    }
    return error;
}

int erg__ligand_model(struct erg_model **ligand, const struct erg_model *model)
{
    int32_t *place_of = calloc(model->atoms, sizeof *place_of), count = 0;
    if (!place_of)
        return ERG_NO_MEMORY();
    for (int32_t atom = 0; (size_t)atom < model->atoms; atom++) {
        place_of[atom] = count;
        count += erg__in_ligand(model, atom);
    }
    struct erg_model *made = NULL;
    int error = erg__model_create(&made, (size_t)count);
    if (!error) {
        memcpy(made->settings, model->settings, sizeof model->settings);
        memcpy(made->box, model->box, sizeof model->box);
    }
    for (int table = 0; table < ERG_TABLE_COUNT && !error; table++)
        error = table == ERG_LIGAND ? 0 : copy_rows(made, model, table, place_of);
    free(place_of);
    if (error)
        erg__model_free(made);
    else
        *ligand = made;
    return error;
}
