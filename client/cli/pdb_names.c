/* Names for a PDB file where no file gave any, made from elements and molecules; and the ends of its chains. */
#include "client/cli/writer.h"
#include "client/formats/element_check.h"
#include "protocol/model.h"

#include <stdlib.h>

enum { MOST_WATER_SITES = 6, NAME_COLUMNS = 4 };

static void set_name(struct erg_atom_name *name, const char *atom, const char *residue, size_t number)
{
    erg__name_set(name->atom, atom, NAME_COLUMNS);
    erg__name_set(name->residue, residue, NAME_COLUMNS);
    name->number = (int32_t)number;
    name->residue_index = name->number - 1;
}

static void name_water(struct erg_atom_name *names, size_t count, size_t residue)
{
    static const char *const atoms[MOST_WATER_SITES] = { "O", "H1", "H2", "M1", "M2", "M3" };
    for (size_t atom = 0; atom < count; atom++)
        set_name(&names[atom], count == 4 && atom == 3 ? "M" : atoms[atom], "HOH", residue);
}

/* Calls the atoms C1, C2 and so on. Returns how many it named before a name grew too long for its columns. */
static size_t name_by_element(struct erg_atom_name *names, size_t count, size_t residue)
{
    unsigned seen[UINT8_MAX + 1] = { 0 };
    for (size_t atom = 0; atom < count; atom++) {
        char symbol[3], name[16];
        erg__element_symbol(symbol, names[atom].element);
        symbol[1] = erg__upper(symbol[1]);
        if (snprintf(name, sizeof name, "%s%u", symbol, ++seen[names[atom].element]) > NAME_COLUMNS)
            return atom;
        set_name(&names[atom], count == 1 ? symbol : name, count == 1 ? symbol : "MOL", residue);
    }
    return count;
}

/* `waters` are their atoms, rising, and then -1. */
static void invent_names(struct writer *writer, const int32_t *waters)
{
    const size_t atoms = writer->source->atoms;
    for (size_t first = 0, end = 0, residue = 1; first < atoms; residue++) {
        struct erg_atom_name *names = &writer->names[first];
        while (end < atoms && writer->molecule_of[end] == writer->molecule_of[first])
            writer->names[end++].hetero = true;
        if (*waters == (int32_t)first) {
            waters += end - first;
            name_water(names, end - first, residue);
            first = end;
        } else {
            first += name_by_element(names, end - first, residue);
        }
    }
}

/* A molecule of several residues is a chain. Readers would otherwise bond its last residue to the next. */
static void find_chain_ends(struct writer *writer)
{
    const struct erg_atom_name *names = writer->names;
    bool in_chain = false;
    for (size_t atom = 1; atom < writer->source->atoms; atom++) {
        if (names[atom].residue_index == names[atom - 1].residue_index)
            continue;
        bool joined = writer->molecule_of[atom] == writer->molecule_of[atom - 1];
        writer->ends_chain[atom - 1] = (in_chain && !joined) || names[atom].chain_index != names[atom - 1].chain_index;
        in_chain = joined;
    }
}

int name_atoms(struct writer *writer)
{
    if (!writer->source->model->names && !*writer->names->atom) {
        int32_t *waters = calloc(writer->source->atoms + 1, sizeof *waters);
        int count = waters ? erg_model_select(writer->source->model, "water", waters) : ERG_E_MEMORY;
        if (count == ERG_E_MEMORY) {
            free(waters);
            return fail("out of memory");
        }
        waters[ERG_MAX(count, 0)] = -1;
        invent_names(writer, waters);
        free(waters);
    }
    find_chain_ends(writer);
    return 0;
}
