/* erg_model_read_names: the names in the first frame of a PDB or GRO file, or in a prmtop. */
#include "client/formats/fields.h"
#include "client/formats/reader.h"
#include "client/formats/system.h"

#include <stdlib.h>
#include <string.h>

static int read_from_prmtop(struct erg_reader *reader)
{
    int err = erg__prmtop_read_names(reader->names, reader->atoms, &reader->lines.input);
    for (size_t atom = 0; atom < reader->atoms && !err; atom++) {
        const struct erg_atom_name *name = &reader->names[atom];
        char symbol[3];
        erg__element_symbol(symbol, name->element);
        err = name->element ? erg__elements_check_symbol(&reader->elements, atom, symbol, strlen(symbol))
                            : erg__elements_check_name(&reader->elements, atom, name->atom, strlen(name->atom));
    }
    return err;
}

static int read_from_frame(struct erg_reader *reader)
{
    double *positions = calloc(reader->atoms, sizeof(double[3])), box[9];
    int result = positions ? erg_reader_next(reader, positions, box) : ERG_NO_MEMORY();
    free(positions);
    return ERG_MIN(result, 0);
}

static int read_names(struct erg_reader *reader)
{
    struct erg_input *input = &reader->lines.input;
    int err = erg__input_peek(input);
    if (!err && *erg__skip_spaces(erg__skip_byte_order_mark(input->head)) == '%') {
        err = read_from_prmtop(reader);
    } else if (!err && !(err = erg__reader_begin(reader))) {
        if (reader->format == &erg__pdb_format || reader->format == &erg__gro_format)
            return read_from_frame(reader);
        err = ERG_FAIL(ERG_E_UNSUPPORTED, "this format has no names of residues; give a PDB, a GRO or a prmtop");
    }
    return err ? ERG_FAIL(err, "%s: %s", input->path, erg__message()) : 0;
}

int erg__model_read_names(struct erg_model *model, const char *path, unsigned flags)
{
    struct erg_reader *reader = NULL;
    int err = erg_reader_open_for(&reader, path, model, flags | ERG_IGNORE_BOXES);
    if (err)
        return err;
    struct erg_atom_name *names = reader->names = calloc(model->atoms, sizeof *names);
    err = names ? read_names(reader) : ERG_NO_MEMORY();
    erg_reader_close(reader);
    if (!err)
        return erg__model_take_names(model, names);
    free(names);
    return err;
}

int erg_model_read_names(erg_model *model, const char *path)
{
    return model && path ? erg__model_read_names(model, path, 0) : ERG_NULL_ARGUMENT();
}

static int compare_residues(const void *first, const void *second)
{
    const struct erg_atom_name *a = *(struct erg_atom_name *const *)first, *b = *(struct erg_atom_name *const *)second;
    if (a->number != b->number)
        return a->number < b->number ? -1 : 1;
    if (a->insertion != b->insertion)
        return a->insertion - b->insertion;
    int order = strcmp(erg__name_chain_or_segment(a), erg__name_chain_or_segment(b));
    return order ? order : strcmp(a->residue, b->residue);
}

int erg__model_take_names(struct erg_model *model, struct erg_atom_name *names)
{
    const size_t residues = (size_t)names[model->atoms - 1].residue_index + 1;
    struct erg_atom_name **firsts = calloc(residues, sizeof(struct erg_atom_name *));
    if (!firsts) {
        free(names);
        return ERG_NO_MEMORY();
    }
    for (size_t atom = 0; atom < model->atoms; atom++)
        firsts[names[atom].residue_index] = &names[names[atom].first_atom];
    qsort(firsts, residues, sizeof(struct erg_atom_name *), compare_residues);
    for (size_t k = 1; k < residues; k++)
        if (compare_residues(&firsts[k - 1], &firsts[k]) == 0)
            firsts[k - 1]->has_namesake = firsts[k]->has_namesake = true;
    free(firsts);
    free(model->names);
    model->names = names;
    return 0;
}
