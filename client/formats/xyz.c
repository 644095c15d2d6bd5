/* Plain and extended XYZ: a count, a comment and a line an atom, in angstroms. */
#include "client/formats/fields.h"
#include "client/formats/reader.h"
#include "client/formats/xyz_comment.h"

#include <string.h>

#define FIXED_FORMAT_DECIMALS 3 /* fewer suggest numbers typed by hand */

static bool recognises(const struct erg_head *head)
{
    const char *count = erg__skip_spaces(head->text);
    return erg__is_count(count, strcspn(count, "\n"));
}

static int check_count(const struct erg_reader *reader, const char *line)
{
    line = erg__skip_spaces(erg__skip_byte_order_mark(line));
    if (!erg__is_count(line, strlen(line)))
        return ERG_FAIL(ERG_E_FILE, "expected the number of atoms that starts an XYZ frame, and found \"%.*s\"",
                        erg__shown_length(line), line);
    return erg__reader_check_count_text(reader, line);
}

static const char *find_column(const char *line, size_t column)
{
    for (line = erg__skip_spaces(line); column > 0 && *line; column--)
        line = erg__skip_spaces(erg__skip_word(line));
    return line;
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
                        erg__shown_length(line), line, column + 1);
    return ERG_FAIL(ERG_E_FILE, "column %zu holds \"%.*s\", which is not a number such as -1.25", column + 1,
                    (int)ERG_MIN(erg__skip_word(word) - word, erg__shown_length(word)), word);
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
    const char *at = find_column(line, comment->position_column), *numbers[3];
    for (size_t i = 0; i < 3; i++) {
        numbers[i] = erg__skip_spaces(at);
        at = erg__parse_angstroms(numbers[i], &position[i]);
        if (!at || (*at && !erg__is_space(*at)))
            return bad_coordinate(line, numbers[i], comment->position_column + i);
    }
    if (comment->columns && comment->position_column + 3 + count_columns(at) != comment->columns)
        return ERG_FAIL(ERG_E_FILE, "the line has %zu columns and Properties describes %zu", count_columns(line),
                        comment->columns);
    if (unterminated && !*at && is_cut_short(numbers))
        return ERG_FAIL(ERG_E_FILE, "the file seems truncated in its last number; if it is whole, end the line");
    return 0;
}

static int check_species(struct erg_reader *reader, size_t atom, const char *line, size_t column)
{
    const char *species = find_column(line, column);
    size_t length = (size_t)(erg__skip_word(species) - species);
    if (reader->names && (length == 1 || species[1] >= 'a')) /* CA is an atom's name, and Ca an element. */
        reader->names[atom].element = erg__element_number(species, length);
    return erg__elements_check_symbol(&reader->elements, atom, species, length);
}

static int read_atoms(struct erg_reader *reader, double *positions, const struct erg_xyz_comment *comment)
{
    for (size_t atom = 0; atom < reader->atoms; atom++) {
        char *line = NULL;
        double unwanted[3];
        int err = erg__reader_atom_line(reader, atom, &line);
        if (err)
            return err;
        if (!positions && !reader->lines.ended)
            continue;
        err = parse_atom(positions ? &positions[3 * atom] : unwanted, line, comment, reader->lines.ended);
        if (err)
            return reader->lines.ended ? ERG_FAIL(err, "the file ends in this line: %s", erg__message()) : err;
        if (comment->has_species && (err = check_species(reader, atom, line, comment->species_column)))
            return err;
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
        return erg__reader_truncated(reader, 0);
    struct erg_xyz_comment comment;
    int err = erg__xyz_parse_comment(&comment, line);
    if (err)
        return err;
    for (int i = 0; box && i < 9; i++)
        box[i] = comment.lattice[i];
    return read_atoms(reader, positions, &comment);
}

static int read_frame(struct erg_reader *reader, double *positions, double box[9])
{
    char *line = NULL;
    int result = erg__lines_next_filled(&reader->lines, &line);
    if (result <= 0)
        return result;
    int err = check_count(reader, line);
    if (!err)
        err = read_body(reader, positions, box);
    return err ? err : 1;
}

const struct erg_format erg__xyz_format = { .recognises = recognises, .read_frame = read_frame };
