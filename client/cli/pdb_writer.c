/* CRYST1 holds only lengths and angles, and implies a along x and b in the xy plane. So the atoms of any other box are
 * turned with it. */
#include "client/cli/writer.h"
#include "client/formats/element_check.h"
#include "client/formats/input.h"
#include "protocol/cell.h"
#include "protocol/model.h"

#include <math.h>
#include <string.h>

#define LEAST_COORDINATE (-999.9994) /* angstroms that fit their columns */
#define MOST_COORDINATE 9999.9994
#define MOST_EDGE 99999.9994
#define SERIALS 100000 /* They go round, as most programs write them. */
#define RESIDUE_NUMBERS 10000
#define ADVICE "does not fit the columns of PDB; write .xyz instead"

static double edge(const struct erg_cell *cell, int k)
{
    return sqrt(erg__dot(cell->vectors[k], cell->vectors[k])) * ERG_ANGSTROMS_PER_NM;
}

static double angle(const struct erg_cell *cell, int i, int j)
{
    const double *u = cell->vectors[i], *v = cell->vectors[j];
    return acos(erg__dot(u, v) / sqrt(erg__dot(u, u) * erg__dot(v, v))) * 180 / M_PI;
}

static void place(double angstroms[3], const struct erg_cell *cell, const double position[3])
{
    memcpy(angstroms, position, sizeof(double[3]));
    if (cell->turned)
        erg__cell_turn(cell, position, angstroms);
    for (int axis = 0; axis < 3; axis++)
        angstroms[axis] *= ERG_ANGSTROMS_PER_NM;
}

int check_pdb_frame(const struct writer *writer, const struct frame *frame)
{
    const char *path = writer->file.path;
    struct erg_cell cell = { 0 };
    if (frame->box && erg__cell_init(&cell, frame->box, 0) < 0)
        return fail("%s: frame %zu: %s", path, writer->frames, erg_message());
    for (int k = 0; k < 3; k++)
        if (edge(&cell, k) > MOST_EDGE)
            return fail("%s: frame %zu: a box of %g angstroms " ADVICE, path, writer->frames, edge(&cell, k));
    for (size_t atom = 0; atom < writer->source->atoms; atom++) {
        double at[3];
        place(at, &cell, &frame->positions[3 * atom]);
        for (int axis = 0; axis < 3; axis++)
            if (!(at[axis] >= LEAST_COORDINATE && at[axis] <= MOST_COORDINATE))
                return fail("%s: frame %zu: atom %zu is at %c = %g angstroms, which " ADVICE, path, writer->frames,
                            atom, 'x' + axis, at[axis]);
    }
    return 0;
}

/* A name's second column is that of a symbol's last letter, unless it needs all four. */
static void write_atom(const struct writer *writer, size_t atom, const double at[3])
{
    const struct erg_atom_name *name = &writer->names[atom];
    const struct erg_rows *masses = &writer->source->model->tables[ERG_MASSES];
    bool may_be_guessed = !name->element && masses->values[atom] > 0; /* from its name, which a virtual site's cannot */
    char symbol[3], padded[8], residue[8];
    erg__element_symbol(symbol, name->element);
    symbol[1] = erg__upper(symbol[1]);
    const bool is_indented = strlen(name->atom) < 4 && !symbol[1] && !name->starts_early;
    snprintf(padded, sizeof padded, "%s%.4s", is_indented ? " " : "", name->atom);
    snprintf(residue, sizeof residue, "%3.4s", name->residue);
    gzprintf(writer->file.stream, "%-6s%5zu %-4s %-4s%1.1s%4d%1.1s   %8.3f%8.3f%8.3f  1.00  0.00      %-4.4s%2s  \n",
             name->hetero ? "HETATM" : "ATOM", (atom + 1) % SERIALS, padded, residue, name->chain,
             name->number % (name->number < 0 ? RESIDUE_NUMBERS / 10 : RESIDUE_NUMBERS), &name->insertion, at[0], at[1],
             at[2], name->segment, may_be_guessed ? "" : symbol);
}

void write_pdb_frame(const struct writer *writer, const struct frame *frame)
{
    gzFile out = writer->file.stream;
    struct erg_cell cell = { 0 };
    if (isfinite(frame->energy))
        gzprintf(out, "REMARK   1 ENERGY %.17g KJ/MOL\n", frame->energy);
    if (frame->box && erg__cell_init(&cell, frame->box, 0) == 0)
        gzprintf(out, "CRYST1%9.3f%9.3f%9.3f%7.2f%7.2f%7.2f P 1           1\n", edge(&cell, 0), edge(&cell, 1),
                 edge(&cell, 2), angle(&cell, 1, 2), angle(&cell, 0, 2), angle(&cell, 0, 1));
    if (!writer->has_one_frame)
        gzprintf(out, "MODEL %8zu\n", writer->source->earlier + writer->frames + 1);
    for (size_t atom = 0; atom < writer->source->atoms; atom++) {
        double at[3];
        place(at, &cell, &frame->positions[3 * atom]);
        write_atom(writer, atom, at);
        if (writer->ends_chain[atom])
            gzputs(out, "TER   \n");
    }
    if (!writer->has_one_frame)
        gzputs(out, "ENDMDL\n");
}
