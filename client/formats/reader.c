/* erg_reader: the public calls, and the place that every format's errors get. */
#include "client/formats/reader.h"

#include "erg.h"
#include "protocol/model.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int erg_reader_open(erg_reader **reader, const char *path, size_t atoms)
{
    if (!reader || !path || !atoms)
        return ERG_FAIL(ERG_E_ARGUMENT, "erg_reader_open needs a reader to fill, a path and a number of atoms");
    if (atoms > ERG_MAX_ATOMS)
        return ERG_FAIL(ERG_E_LIMIT, "%zu atoms are past the limit of %d", atoms, ERG_MAX_ATOMS);
    struct erg_reader *opened = calloc(1, sizeof *opened);
    if (!opened)
        return ERG_NO_MEMORY();
    int err = erg__lines_open(&opened->lines, path);
    if (err) {
        free(opened);
        return err;
    }
    opened->atoms = atoms;
    opened->scratch = calloc(atoms * ERG_SCRATCH_AN_ATOM + ERG_SCRATCH_SPARE, 1);
    if (!opened->scratch) {
        erg_reader_close(opened);
        return ERG_NO_MEMORY();
    }
    *reader = opened;
    return 0;
}

static int copy_elements(struct erg_reader *reader, const erg_model *model)
{
    uint8_t *expected = reader->elements.expected = malloc(reader->atoms);
    if (!expected)
        return ERG_NO_MEMORY();
    for (size_t atom = 0; atom < reader->atoms; atom++)
        expected[atom] = (uint8_t)erg_model_element(model, atom);
    return 0;
}

int erg_reader_open_for(erg_reader **reader, const char *path, const erg_model *model, unsigned flags)
{
    if (!reader || !path || !model || (flags & ~(ERG_IGNORE_BOXES | ERG_IGNORE_ELEMENTS)))
        return ERG_FAIL(ERG_E_ARGUMENT, "erg_reader_open_for needs a reader to fill, a path, a model and known flags");
    struct erg_reader *opened = NULL;
    int err = erg_reader_open(&opened, path, model->atoms);
    if (err || (!(flags & ERG_IGNORE_ELEMENTS) && (err = copy_elements(opened, model)))) {
        erg_reader_close(opened);
        return err;
    }
    opened->periodic = erg__model_is_periodic(model);
    opened->ignores_boxes = !opened->periodic || (flags & ERG_IGNORE_BOXES);
    memcpy(opened->model_box, model->box, sizeof model->box);
    *reader = opened;
    return 0;
}

void erg_reader_close(erg_reader *reader)
{
    if (!reader)
        return;
    erg__input_close(&reader->lines.input);
    free(reader->elements.expected);
    free(reader->scratch);
    free(reader->state);
    free(reader);
}

int erg__reader_begin(struct erg_reader *reader)
{
    int err = erg__recognise(&reader->format, &reader->lines.input);
    if (err)
        return err;
    if (reader->format->state_bytes && !(reader->state = calloc(1, reader->format->state_bytes)))
        return ERG_NO_MEMORY();
    return reader->format->read_header ? reader->format->read_header(reader) : 0;
}

static int read_frame(struct erg_reader *reader, double *positions, double box[9])
{
    int result = reader->format ? 0 : erg__reader_begin(reader);
    if (result)
        return result;
    reader->elements.odd_names = 0;
    result = reader->format->read_frame(reader, positions, box);
    if (result == 0 && reader->frame == 0)
        return ERG_FAIL(ERG_E_FILE, "the file holds no frame with positions");
    return result < 0 ? ERG_FAIL(result, "frame %zu: %s", reader->frame, erg__message()) : result;
}

static int advance(struct erg_reader *reader, double *positions, double box[9])
{
    const struct erg_input *input = &reader->lines.input;
    if (reader->err)
        return ERG_FAIL(reader->err, "%s: cannot read past the error in frame %zu", input->path, reader->frame);
    int result = reader->ended ? 0 : read_frame(reader, positions, box);
    if (result < 0) {
        reader->err = result;
        return reader->lines.number ? erg__input_blame(input, reader->lines.number, result)
                                    : ERG_FAIL(result, "%s: %s", input->path, erg__message());
    }
    reader->ended = result == 0;
    reader->frame += (size_t)result;
    return result;
}

int erg_reader_next(erg_reader *reader, double *positions, double box[9])
{
    if (!reader || !positions || !box)
        return ERG_FAIL(ERG_E_ARGUMENT, "erg_reader_next needs a reader, positions and a box");
    double found[9] = { 0 };
    int result = advance(reader, positions, reader->ignores_boxes ? NULL : found);
    if (result == 1)
        memcpy(box, found, sizeof found);
    return result;
}

int erg_reader_skip(erg_reader *reader)
{
    return reader ? advance(reader, NULL, NULL) : ERG_FAIL(ERG_E_ARGUMENT, "erg_reader_skip needs a reader");
}

int erg_reader_is_seekable(const erg_reader *reader)
{
    return reader && erg__input_is_seekable(&reader->lines.input);
}

double erg_reader_progress(const erg_reader *reader)
{
    if (!reader || !reader->lines.input.size)
        return -1;
    double share = (double)gzoffset(reader->lines.input.file) / (double)reader->lines.input.size;
    return ERG_MIN(share, 1);
}

int erg__reader_check_count_text(const struct erg_reader *reader, const char *text)
{
    if (strtoull(text, NULL, 10) == reader->atoms)
        return 0;
    return ERG_FAIL(ERG_E_FILE, "it has %.*s atoms and the system has %zu; check that the files belong together",
                    (int)ERG_MIN(erg__skip_word(text) - text, 60), text, reader->atoms);
}

int erg__reader_check_count(const struct erg_reader *reader, int64_t atoms)
{
    if (atoms == (int64_t)reader->atoms)
        return 0;
    char text[24];
    snprintf(text, sizeof text, "%" PRId64, atoms);
    return erg__reader_check_count_text(reader, text);
}

int erg__reader_truncated(const struct erg_reader *reader, size_t atoms_read)
{
    return ERG_FAIL(ERG_E_FILE, "the file is truncated: it ends after %zu of the frame's %zu atoms%s", atoms_read,
                    reader->atoms, reader->frame ? "" : "; check that it is whole, and belongs with the system");
}

int erg__reader_atom_line(struct erg_reader *reader, size_t atoms_read, char **line)
{
    int result = erg__lines_next_filled(&reader->lines, line);
    return result == 0 ? erg__reader_truncated(reader, atoms_read) : ERG_MIN(result, 0);
}
