/* erg_reader: frames from plain or extended XYZ. Nothing is allocated after opening, whatever the file claims. */
#include "client/formats/lines.h"
#include "client/formats/xyz_comment.h"

#include "erg.h"

#include <stdlib.h>
#include <string.h>

#define ANGSTROMS_PER_NM 10.0
#define BYTE_ORDER_MARK "\xEF\xBB\xBF"
#define FIXED_FORMAT_DECIMALS 3 /* fewer suggest numbers typed by hand */

struct erg_reader {
    size_t atoms, frame;
    int err; /* once lost, a reader stays lost */
    struct erg_lines lines;
};

int erg_reader_open(erg_reader **reader, const char *path, size_t atoms)
{
    if (!reader || !path || !atoms)
        return ERG_FAIL(ERG_E_ARGUMENT, "erg_reader_open needs a reader to fill, a path and a number of atoms");
    struct erg_reader *opened = malloc(sizeof *opened);
    if (!opened)
        return ERG_NO_MEMORY();
    opened->atoms = atoms;
    opened->frame = 0;
    opened->err = 0;
    int err = erg__lines_open(&opened->lines, path);
    if (err)
        free(opened);
    else
        *reader = opened;
    return err;
}

void erg_reader_close(erg_reader *reader)
{
    if (reader)
        erg__input_close(&reader->lines.input);
    free(reader);
}

/* How much of `text` a message shows. */
static int shown_length(const char *text)
{
    return (int)ERG_MIN(strcspn(text, "\r"), 60);
}

static int check_count(const char *line, size_t atoms)
{
    if (strncmp(line, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        line += strlen(BYTE_ORDER_MARK);
    line = erg__skip_spaces(line);
    size_t digits = strspn(line, "0123456789");
    if (line[digits] == '\r' && *erg__skip_spaces(line + digits))
        return ERG_FAIL(ERG_E_FILE, "the lines end in a carriage return alone; save the file with LF or CRLF");
    if (!digits || *erg__skip_spaces(line + digits))
        return ERG_FAIL(ERG_E_FILE, "expected the number of atoms that starts an XYZ frame, and found \"%.*s\"",
                        shown_length(line), line);
    if (strtoull(line, NULL, 10) != atoms)
        return ERG_FAIL(ERG_E_FILE, "it has %.*s atoms and the system has %zu; check that the files belong together",
                        (int)ERG_MIN(digits, 60), line, atoms);
    return 0;
}

static size_t count_columns(const char *text)
{
    size_t count = 0;
    for (text = erg__skip_spaces(text); *text; text = erg__skip_spaces(erg__skip_word(text)))
        count++;
    return count;
}

static int bad_coordinate(const char *line, const char *word, size_t column)
{
    line = erg__skip_spaces(line);
    if (!*word)
        return ERG_FAIL(ERG_E_FILE,
                        "the atom \"%.*s\" lacks a coordinate in column %zu; columns are separated by "
                        "spaces or tabs",
                        shown_length(line), line, column + 1);
    return ERG_FAIL(ERG_E_FILE, "column %zu holds \"%.*s\", which is not a number such as -1.25", column + 1,
                    (int)ERG_MIN(erg__skip_word(word) - word, shown_length(word)), word);
}

static size_t count_decimals(const char *number)
{
    number += strspn(number, "+-0123456789");
    return *number == '.' ? strspn(number + 1, "0123456789") : 0;
}

/* A file cut inside its last number still parses. It shows as a z with fewer decimals than x and y share. */
static bool is_cut_short(const char *const numbers[3])
{
    size_t decimals = count_decimals(numbers[0]);
    return decimals >= FIXED_FORMAT_DECIMALS && count_decimals(numbers[1]) == decimals &&
           count_decimals(numbers[2]) < decimals;
}

static int parse_atom(double position[3], const char *line, const struct erg_xyz_comment *comment, bool unterminated)
{
    const char *at = line, *numbers[3];
    for (size_t column = 0; column < comment->position_column && *at; column++)
        at = erg__skip_word(erg__skip_spaces(at));
    for (size_t i = 0; i < 3; i++) {
        double angstroms = 0;
        numbers[i] = erg__skip_spaces(at);
        at = erg__parse_number(numbers[i], &angstroms);
        if (!at || (*at && !erg__is_space(*at)))
            return bad_coordinate(line, numbers[i], comment->position_column + i);
        position[i] = angstroms / ANGSTROMS_PER_NM;
    }
    if (comment->columns && comment->position_column + 3 + count_columns(at) != comment->columns)
        return ERG_FAIL(ERG_E_FILE, "the line has %zu columns and Properties describes %zu", count_columns(line),
                        comment->columns);
    if (unterminated && !*at && is_cut_short(numbers))
        return ERG_FAIL(ERG_E_FILE, "the file seems truncated in its last number; if it is whole, end the line");
    return 0;
}

static int truncated(const struct erg_reader *reader, size_t atoms_read)
{
    return ERG_FAIL(ERG_E_FILE, "the file is truncated: it ends after %zu of the frame's %zu atoms", atoms_read,
                    reader->atoms);
}

static int read_atoms(struct erg_reader *reader, double *positions, const struct erg_xyz_comment *comment)
{
    for (size_t atom = 0; atom < reader->atoms; atom++) {
        char *line = NULL;
        int result = erg__lines_next_filled(&reader->lines, &line);
        if (result <= 0)
            return result ? result : truncated(reader, atom);
        int err = parse_atom(&positions[3 * atom], line, comment, reader->lines.ended);
        if (err)
            return reader->lines.ended ? ERG_FAIL(err, "the file ends in this line: %s", erg__message()) : err;
    }
    return 0;
}

/* Reads what follows the count. */
static int read_body(struct erg_reader *reader, double *positions, double box[9])
{
    char *line = NULL;
    int result = erg__lines_next(&reader->lines, &line);
    if (result < 0)
        return result;
    if (reader->lines.ended)
        return truncated(reader, 0);
    struct erg_xyz_comment comment;
    int err = erg__xyz_parse_comment(&comment, line);
    if (err)
        return err;
    for (int i = 0; i < 9; i++)
        box[i] = comment.lattice[i] / ANGSTROMS_PER_NM;
    return read_atoms(reader, positions, &comment);
}

static int read_frame(struct erg_reader *reader, double *positions, double box[9])
{
    char *line = NULL;
    int result = erg__lines_next_filled(&reader->lines, &line);
    if (result == 0 && reader->frame == 0)
        return ERG_FAIL(ERG_E_FILE, "the file is empty");
    if (result <= 0)
        return result;
    int err = check_count(line, reader->atoms);
    if (!err)
        err = read_body(reader, positions, box);
    return err ? err : 1;
}

int erg_reader_next(erg_reader *reader, double *positions, double box[9])
{
    if (!reader || !positions || !box)
        return ERG_FAIL(ERG_E_ARGUMENT, "erg_reader_next needs a reader, positions and a box");
    if (reader->err)
        return ERG_FAIL(reader->err, "%s: cannot read past the error in frame %zu", reader->lines.input.path,
                        reader->frame);
    int result = read_frame(reader, positions, box);
    if (result < 0) {
        reader->err = ERG_FAIL(result, "frame %zu: %s", reader->frame, erg__message());
        return erg__input_blame(&reader->lines.input, reader->lines.number, result);
    }
    reader->frame += (size_t)result;
    return result;
}
