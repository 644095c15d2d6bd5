/* A prmtop's names. ParmEd and cpptraj add the chains, numbers and insertion codes of the PDB file that it came from.
 */
#include "client/formats/atom_name.h"
#include "client/formats/prmtop.h"

#include <stdlib.h>
#include <string.h>

#define LINE_COLUMNS 80

/* The section has no energy, so one that is absent or damaged is passed over. */
static const struct erg_section *read_numbers(struct erg_sections *file, size_t count)
{
    const struct erg_section *numbers = erg__section_numbers(file, "RESIDUE_NUMBER", count);
    file->error = 0;
    return numbers;
}

/* Walks a section of text in which fields, and whole lines, may be blank. */
struct walk {
    const struct erg_section *section; /* or NULL */
    const char *line;
    size_t column;
};

static struct walk start_walk(const struct erg_sections *file, const char *name)
{
    const struct erg_section *section = erg__section_find(file, name);
    return section && section->is_text && section->width ? (struct walk){ section, section->start, 0 }
                                                         : (struct walk){ 0 };
}

static void take_field(char field[ERG_NAME_SIZE], struct walk *walk)
{
    memset(field, 0, ERG_NAME_SIZE);
    while (walk->section && walk->line < walk->section->end && (*walk->line == '%' || walk->column >= LINE_COLUMNS)) {
        walk->line = strchrnul(walk->line, '\n') + 1;
        walk->column = 0;
    }
    if (!walk->section || walk->line >= walk->section->end)
        return;
    size_t length = 0;
    while (length < LINE_COLUMNS && walk->line[length] && walk->line[length] != '\n')
        length++;
    if (walk->column < length)
        erg__name_set(field, walk->line + walk->column, ERG_MIN(walk->section->width, length - walk->column));
    walk->column += walk->section->width;
}

static void copy_names(struct erg_atom_name *names, struct erg_prmtop *prmtop, const struct erg_residues *residues)
{
    const struct erg_section *numbers = read_numbers(&prmtop->file, residues->count);
    struct walk chains = start_walk(&prmtop->file, "RESIDUE_CHAINID");
    struct walk codes = start_walk(&prmtop->file, "RESIDUE_ICODE");
    for (size_t residue = 0; residue < residues->count; residue++) {
        const size_t first = residues->starts[residue];
        const double number = numbers ? numbers->values[residue] : (double)residue + 1;
        struct erg_atom_name name = { .residue_index = (int32_t)residue, .first_atom = (int32_t)first };
        char code[ERG_NAME_SIZE];
        name.number = number > -INT32_MAX && number < INT32_MAX ? (int32_t)number : 0;
        erg__name_set(name.residue, residues->names[residue].text, sizeof residues->names->text);
        take_field(name.chain, &chains);
        take_field(code, &codes);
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
