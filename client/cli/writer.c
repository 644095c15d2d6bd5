#include "client/cli/writer.h"

#include "client/cli/decimal.h"
#include "client/formats/element_check.h"
#include "protocol/model.h"

#include <stdlib.h>
#include <string.h>

#define XYZ_COLUMN 21

int writer_open(struct writer *writer, const struct source *source)
{
    const char *path = source->options->out;
    size_t length = strlen(path);
    bool compressed = take_ending(path, &length, ".gz");
    writer->source = source;
    writer->as_pdb = take_ending(path, &length, ".pdb");
    if (!writer->as_pdb && !take_ending(path, &length, ".xyz") && !take_ending(path, &length, ".extxyz") &&
        !is_written_directly(path))
        return USAGE_ERROR("cannot tell a format from --out %s; end it in .xyz or .pdb, with .gz to compress it", path);
    if (is_same_file(path, source->options->operands[0]) && !is_written_directly(path))
        return USAGE_ERROR("--out %s would replace the system; choose another name", path);
    writer->names = calloc(source->atoms, sizeof *writer->names);
    writer->molecule_of = calloc(source->atoms, sizeof *writer->molecule_of);
    writer->ends_chain = calloc(source->atoms, sizeof *writer->ends_chain);
    if (!writer->names || !writer->molecule_of || !writer->ends_chain)
        return fail("out of memory");
    if (source->model->names)
        memcpy(writer->names, source->model->names, source->atoms * sizeof *writer->names);
    int molecules = erg_model_molecules(source->model, writer->molecule_of);
    if (molecules < 0)
        return fail_with_library_message();
    writer->molecules = (size_t)molecules;
    return whole_file_open(&writer->file, path, compressed);
}

static struct frame with_box(const struct writer *writer, struct frame frame)
{
    const erg_model *model = writer->source->model;
    if (!frame.box && erg_model_is_periodic(model) == 1)
        frame.box = model->box;
    return frame;
}

int writer_begin(struct writer *writer, struct frame first)
{
    for (size_t atom = 0; atom < writer->source->atoms; atom++) {
        int element = erg_model_element(writer->source->model, atom);
        if (element)
            writer->names[atom].element = (uint8_t)element;
    }
    if (!writer->as_pdb)
        return 0;
    int status = name_atoms(writer);
    first = with_box(writer, first);
    return status ? status : check_pdb_frame(writer, &first);
}

static void write_xyz_comment(gzFile out, const struct frame *frame)
{
    char text[DECIMAL_SIZE];
    for (int i = 0; frame->box && i < 9; i++)
        gzprintf(out, "%s%.*s%s", i ? "" : "Lattice=\"", (int)(decimal_angstroms(text, frame->box[i]) - text), text,
                 i < 8 ? " " : "\" ");
    gzputs(out, "Properties=species:S:1:pos:R:3");
    if (isfinite(frame->energy)) /* Other programs would take a plain "energy" for eV. */
        gzprintf(out, " energy_kj_mol=%.17g", frame->energy);
    gzputs(out, frame->box ? " pbc=\"T T T\"\n" : " pbc=\"F F F\"\n");
}

static void write_xyz_atom(gzFile out, size_t element, const double position[3])
{
    char line[4 * DECIMAL_SIZE], *end = line + 2;
    erg__element_symbol(line, element);
    if (!line[1])
        line[1] = ' ';
    for (int axis = 0; axis < 3; axis++) {
        char text[DECIMAL_SIZE];
        size_t length = (size_t)(decimal_angstroms(text, position[axis]) - text);
        size_t spaces = length < XYZ_COLUMN ? XYZ_COLUMN + 1 - length : 1;
        end = mempcpy((char *)memset(end, ' ', spaces) + spaces, text, length);
    }
    *end++ = '\n';
    gzwrite(out, line, (unsigned)(end - line));
}

static void write_xyz_frame(const struct writer *writer, const struct frame *frame)
{
    gzprintf(writer->file.stream, "%zu\n", writer->source->atoms);
    write_xyz_comment(writer->file.stream, frame);
    for (size_t atom = 0; atom < writer->source->atoms; atom++)
        write_xyz_atom(writer->file.stream, writer->names[atom].element, &frame->positions[3 * atom]);
}

int writer_add(struct writer *writer, struct frame frame)
{
    frame = with_box(writer, frame);
    int status = writer->as_pdb ? check_pdb_frame(writer, &frame) : 0;
    if (status)
        return status;
    (writer->as_pdb ? write_pdb_frame : write_xyz_frame)(writer, &frame);
    writer->frames++;
    return whole_file_check(&writer->file);
}

int writer_finish(struct writer *writer)
{
    if (writer->as_pdb && writer->frames && !writer->source->later) /* Readers stop at the first END. */
        gzputs(writer->file.stream, "END\n");
    return whole_file_finish(&writer->file);
}

void writer_close(struct writer *writer)
{
    whole_file_close(&writer->file);
    free(writer->names);
    free(writer->molecule_of);
    free(writer->ends_chain);
}
