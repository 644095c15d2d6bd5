/* A prmtop's names. ParmEd and cpptraj add the chains, numbers and insertion codes of the PDB file that it came from.
 */
#include "client/formats/atom_name.h"
#include "client/formats/prmtop.h"

#include <stdlib.h>
#include <string.h>

/* These sections have no energy, so one that is damaged is passed over. */
static const struct erg_section *optional(struct erg_sections *file, const char *name, size_t count, bool as_text)
{
    const struct erg_section *section =
        erg__section_find(file, name) ? erg__section_fields(file, name, count, as_text) : NULL;
    file->error = 0;
    return section;
}

static void copy_names(struct erg_atom_name *names, struct erg_prmtop *prmtop, const struct erg_residues *residues)
{
    const struct erg_section *numbers = optional(&prmtop->file, "RESIDUE_NUMBER", residues->count, false);
    const struct erg_section *chains = optional(&prmtop->file, "RESIDUE_CHAINID", residues->count, true);
    const struct erg_section *codes = optional(&prmtop->file, "RESIDUE_ICODE", residues->count, true);
    for (size_t residue = 0; residue < residues->count; residue++) {
        const size_t first = residues->starts[residue];
        const double number = numbers ? numbers->values[residue] : (double)residue + 1;
        struct erg_atom_name name = { .residue_index = (int32_t)residue, .first_atom = (int32_t)first };
        char code[ERG_NAME_SIZE];
        name.number = number > -INT32_MAX && number < INT32_MAX ? (int32_t)number : 0;
        erg__name_set(name.residue, residues->names[residue].text, sizeof residues->names->text);
        erg__name_set(name.chain, chains ? chains->labels[residue].text : "", sizeof chains->labels->text);
        erg__name_set(code, codes ? codes->labels[residue].text : "", sizeof codes->labels->text);
        name.insertion = *code;
        if (first)
            name.chain_index = names[first - 1].chain_index + (strcmp(name.chain, names[first - 1].chain) != 0);
        for (size_t atom = first; atom < residues->starts[residue + 1]; atom++) {
            names[atom] = name;
            erg__name_set(names[atom].atom, residues->atom_names[atom].text, sizeof residues->atom_names->text);
            names[atom].element = (uint8_t)erg_model_element(prmtop->model, atom);
        }
    }
}

bool erg__prmtop_fill_names(struct erg_prmtop *prmtop, struct erg_atom_name *names)
{
    struct erg_residues residues;
    if (!erg__prmtop_residues(prmtop, &residues))
        return false;
    copy_names(names, prmtop, &residues);
    free(residues.starts);
    return true;
}

void erg__prmtop_names(struct erg_prmtop *prmtop)
{
    struct erg_atom_name *names = calloc(prmtop->model->atoms, sizeof *names);
    if (!names) {
        prmtop->file.error = ERG_NO_MEMORY();
    } else if (erg__prmtop_fill_names(prmtop, names)) {
        prmtop->file.error = erg__model_take_names(prmtop->model, names);
    } else { /* The energy needs no names. */
        free(names);
        prmtop->file.error = erg__model_note(prmtop->model, "the atoms have no names: %s", erg__message());
    }
}
