/* GROMACS's GRO: a title, a count, a line an atom and the box, in nm. */
#include "client/formats/fields.h"
#include "client/formats/reader.h"

#include <stdlib.h>
#include <string.h>

enum { LABEL_WIDTH = 5, NAME = 10, POSITION = 20, BOX_WIDTH = 10 }; /* columns, from 0 */

struct gro {
    size_t box_numbers; /* in the frame before */
};

/* The precision is free, and shows in the distance between decimal points. Returns 0 for what is no atom's line. */
static size_t field_width(const char *line)
{
    if (strnlen(line, POSITION) < POSITION)
        return 0;
    const char *first = strchr(line + POSITION, '.'), *second = first ? strchr(first + 1, '.') : NULL;
    return second && second - first <= ERG_MAX_FIELD ? (size_t)(second - first) : 0;
}

static bool is_count_line(const char *line)
{
    return erg__is_count(line, strlen(line));
}

static bool recognises(const struct erg_head *head)
{
    const char *atom = head->lines[2];
    size_t point = strcspn(atom, ".");
    bool has_early_number = point > 0 && point < POSITION && erg__is_digit(atom[point - 1]); /* as XYZ may */
    return is_count_line(head->lines[1]) && field_width(atom) && !has_early_number &&
           erg__is_count(atom + POSITION - LABEL_WIDTH, LABEL_WIDTH) && !erg__is_space(atom[LABEL_WIDTH - 1]);
}

/* The title may be blank, and blank lines may precede it. So of the next two lines with text, either is the count. */
static int read_count(struct erg_reader *reader)
{
    char *line = NULL;
    int result = erg__lines_next_filled(&reader->lines, &line);
    if (result <= 0)
        return result;
    int64_t count = is_count_line(line) ? strtoll(line, NULL, 10) : -1;
    int err = erg__reader_atom_line(reader, 0, &line);
    if (err)
        return err;
    if (reader->lines.ended)
        return erg__reader_truncated(reader, 0);
    if (is_count_line(line))
        count = strtoll(line, NULL, 10);
    else if (count >= 0)
        erg__lines_unread(&reader->lines);
    else
        return ERG_FAIL(ERG_E_FILE, "expected the number of atoms after the title of a GRO frame, and found \"%.*s\"",
                        erg__shown_length(line), line);
    err = erg__reader_check_count(reader, count);
    return err ? err : 1;
}

static void keep_name(struct erg_atom_name *names, size_t atom, const char *line)
{
    struct erg_atom_name *name = &names[atom];
    *name = (struct erg_atom_name){ 0 };
    erg__name_set(name->written_number, line, LABEL_WIDTH);
    erg__name_set(name->residue, line + LABEL_WIDTH, LABEL_WIDTH);
    erg__name_set(name->atom, line + NAME, LABEL_WIDTH);
    erg__name_place(names, atom, LABEL_WIDTH, false);
}

static int read_atoms(struct erg_reader *reader, double *positions)
{
    for (size_t atom = 0, width = 0; atom < reader->atoms; atom++) {
        char *line = NULL;
        int err = erg__reader_atom_line(reader, atom, &line);
        if (err)
            return err;
        if (reader->lines.ended)
            return erg__reader_truncated(reader, atom);
        if (!positions)
            continue;
        if (!width && !(width = field_width(line)))
            return ERG_FAIL(ERG_E_FILE, "atom 0: expected x, y and z from column %d on", POSITION + 1);
        if ((err = erg__parse_position(&positions[3 * atom], atom, line, POSITION, width)) ||
            (err = erg__elements_check_name(&reader->elements, atom, line + NAME, LABEL_WIDTH)))
            return err;
        if (reader->names)
            keep_name(reader->names, atom, line);
    }
    return 0;
}

static int read_box(struct erg_reader *reader, double box[9])
{
    static const int places[9] = { 0, 4, 8, 1, 2, 3, 5, 6, 7 }; /* the diagonal comes first */
    struct gro *gro = reader->state;
    struct erg_fields fields;
    int err = erg__read_box_line(&fields, &reader->lines, BOX_WIDTH, ERG_COUNT(places));
    if (err)
        return err;
    if (reader->lines.ended && fields.count < gro->box_numbers)
        return ERG_FAIL(ERG_E_FILE, "the file is truncated: its last box line is shorter than the one before");
    gro->box_numbers = fields.count;
    for (size_t i = 0; box && i < fields.count; i++)
        box[places[i]] = fields.values[i];
    return 0;
}

static int read_frame(struct erg_reader *reader, double *positions, double box[9])
{
    int result = read_count(reader);
    if (result <= 0)
        return result;
    int err = read_atoms(reader, positions);
    if (!err)
        err = read_box(reader, box);
    return err ? err : 1;
}

const struct erg_format erg__gro_format = {
    .recognises = recognises,
    .read_frame = read_frame,
    .state_bytes = sizeof(struct gro),
};
