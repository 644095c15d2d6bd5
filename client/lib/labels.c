/* A model's residues, and what its atoms and residues are called. */
#include "client/formats/element_check.h"
#include "client/lib/selection.h"

#include <stdio.h>
#include <string.h>

int erg_model_residues(const erg_model *model, int32_t *residue_of)
{
    if (!model)
        return ERG_NULL_ARGUMENT();
    if (!model->names)
        return ERG_FAIL(ERG_E_ARGUMENT, "the system has no residues; " ERG_HOW_TO_NAME);
    for (size_t atom = 0; residue_of && atom < model->atoms; atom++)
        residue_of[atom] = model->names[atom].residue_index;
    return model->names[model->atoms - 1].residue_index + 1;
}

const char *erg_model_atom_name(const erg_model *model, size_t atom)
{
    return model && model->names && atom < model->atoms ? model->names[atom].atom : NULL;
}

/* `name` is that of a residue's first atom. Returns the label's length. */
static int write_residue(char label[ERG_LABEL_SIZE], const struct erg_atom_name *name)
{
    const char *chain = erg__name_chain_or_segment(name);
    const size_t letters = strlen(name->residue);
    const char *gap = letters && erg__is_digit(name->residue[letters - 1]) ? "_" : ""; /* TIP3_12 */
    int length = snprintf(label, ERG_LABEL_SIZE, "%.7s%s%.7s%s%d%.1s", chain, *chain ? ":" : "", name->residue, gap,
                          name->number, &name->insertion);
    if (name->has_namesake)
        length += snprintf(label + length, (size_t)(ERG_LABEL_SIZE - length), "#%d", name->residue_index);
    return length;
}

int erg_model_residue_label(const erg_model *model, size_t residue, char label[ERG_LABEL_SIZE])
{
    int residues = label ? erg_model_residues(model, NULL) : ERG_NULL_ARGUMENT();
    if (residues < 0)
        return residues;
    if (residue >= (size_t)residues)
        return ERG_FAIL(ERG_E_ARGUMENT, "there is no residue %zu: the model has %d", residue, residues);
    size_t low = 0, high = model->atoms - 1;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if ((size_t)model->names[middle].residue_index < residue)
            low = middle + 1;
        else
            high = middle;
    }
    write_residue(label, &model->names[low]);
    return 0;
}

int erg_model_atom_label(const erg_model *model, size_t atom, char label[ERG_LABEL_SIZE])
{
    if (!model || !label)
        return ERG_NULL_ARGUMENT();
    if (atom >= model->atoms)
        return ERG_FAIL(ERG_E_ARGUMENT, "there is no atom %zu: the model has %zu", atom, model->atoms);
    if (model->names) {
        int length = write_residue(label, &model->names[model->names[atom].first_atom]);
        snprintf(label + length, (size_t)(ERG_LABEL_SIZE - length), ":%.7s", model->names[atom].atom);
    } else {
        char symbol[3];
        erg__element_symbol(symbol, (size_t)erg_model_element(model, atom));
        snprintf(label, ERG_LABEL_SIZE, "%s#%zu", symbol, atom);
    }
    return 0;
}
