/* PDB. An atom is known by its place in the file, so serial and residue numbers may be written in any way. */
#include "client/formats/fields.h"
#include "client/formats/reader.h"
#include "client/formats/unit_cell.h"

#include <string.h>

/* Columns, from 0, and their widths. */
enum { NAME = 12, ALTERNATE = 16, RESIDUE_NAME = 17, RESIDUE_ID = 21, POSITION = 30, ELEMENT = 76, CELL = 6 };
enum { NAME_WIDTH = 4, RESIDUE_NAME_WIDTH = 3, RESIDUE_ID_WIDTH = 6, POSITION_WIDTH = 8, CELL_END = 54 };
enum { NUMBER = 22, NUMBER_WIDTH = 4, INSERTION = 26, SEGMENT = 72 };
#define MAX_ALTERNATES 1024 /* atoms of one residue that have other locations */

struct pdb {
    char cell[CELL_END + 1]; /* the latest CRYST1, which serves until the next */
    size_t cell_line;
    /* The last residue with alternate locations, and each name and location that was taken from it. */
    char residue_id[RESIDUE_ID_WIDTH], residue_name[RESIDUE_NAME_WIDTH];
    char taken[MAX_ALTERNATES][NAME_WIDTH + 1];
    size_t taken_count;
    bool chain_ended; /* by a TER since the last atom */
};

static bool is_atom(const char *line)
{
    return erg__starts_with(line, "ATOM") || erg__starts_with(line, "HETATM");
}

static bool recognises(const struct erg_head *head)
{
    static const char *const records[] = { "HEADER", "TITLE ", "COMPND", "REMARK", "CRYST1",
                                           "MODEL ", "AUTHOR", "SEQRES", "HELIX ", "SHEET " };
    if (erg__starts_with(head->text, "DATA_")) /* mmCIF has ATOM lines too. */
        return false;
    for (const char *line = head->text; line; line = strchr(line, '\n')) {
        line += *line == '\n';
        for (size_t i = 0; i < ERG_COUNT(records); i++)
            if (is_atom(line) || erg__starts_with(line, records[i]))
                return true;
    }
    return false;
}

/* Each atom's first location is the one that counts. */
static bool is_later_location(struct pdb *pdb, const char *line)
{
    if (strnlen(line, POSITION) < POSITION || line[ALTERNATE] == ' ')
        return false;
    if (pdb->taken_count == 0 || memcmp(pdb->residue_id, line + RESIDUE_ID, RESIDUE_ID_WIDTH) != 0) {
        memcpy(pdb->residue_id, line + RESIDUE_ID, RESIDUE_ID_WIDTH);
        memcpy(pdb->residue_name, line + RESIDUE_NAME, RESIDUE_NAME_WIDTH);
        pdb->taken_count = 0;
    }
    bool other_residue = memcmp(pdb->residue_name, line + RESIDUE_NAME, RESIDUE_NAME_WIDTH) != 0;
    for (size_t i = 0; i < pdb->taken_count; i++)
        if (pdb->taken[i][NAME_WIDTH] != line[ALTERNATE] &&
            (other_residue || memcmp(pdb->taken[i], line + NAME, NAME_WIDTH) == 0))
            return true;
    if (pdb->taken_count < MAX_ALTERNATES)
        memcpy(pdb->taken[pdb->taken_count++], line + NAME, NAME_WIDTH + 1);
    return false;
}

/* Before 1996 the element's columns held part of a line number. */
static bool names_element(const char *line, size_t length)
{
    return length > ELEMENT && (line[ELEMENT] > '9' || line[ELEMENT + 1] > '9');
}

/* A number past 9999 may spill into the column of the insertion code. */
static void keep_name(struct erg_reader *reader, size_t atom, const char *line, size_t length)
{
    const struct pdb *pdb = reader->state;
    const bool spills = erg__is_digit(line[INSERTION]);
    struct erg_atom_name *name = &reader->names[atom];
    *name = (struct erg_atom_name){ .hetero = erg__upper(*line) == 'H', .starts_early = line[NAME] != ' ' };
    erg__name_set(name->atom, line + NAME, NAME_WIDTH);
    erg__name_set(name->residue, line + RESIDUE_NAME, RESIDUE_NAME_WIDTH + 1);
    erg__name_set(name->chain, line + RESIDUE_ID, 1);
    erg__name_set(name->written_number, line + NUMBER, NUMBER_WIDTH + spills);
    if (!spills && line[INSERTION] > ' ' && line[INSERTION] <= '~')
        name->insertion = line[INSERTION];
    if (length > SEGMENT)
        erg__name_set(name->segment, line + SEGMENT, ELEMENT - SEGMENT);
    if (names_element(line, length))
        name->element = erg__element_number(line + ELEMENT, length - ELEMENT);
    erg__name_place(reader->names, atom, NUMBER_WIDTH, pdb->chain_ended);
}

static int read_atom(struct erg_reader *reader, double position[3], size_t atom, const char *line)
{
    int err = erg__parse_position(position, atom, line, POSITION, POSITION_WIDTH);
    if (err)
        return err;
    for (int axis = 0; axis < 3; axis++)
        position[axis] /= ERG_ANGSTROMS_PER_NM;
    size_t length = strnlen(line, ELEMENT + 2);
    if (reader->names)
        keep_name(reader, atom, line, length);
    return names_element(line, length)
               ? erg__elements_check_symbol(&reader->elements, atom, line + ELEMENT, length - ELEMENT)
               : erg__elements_check_name(&reader->elements, atom, line + NAME, NAME_WIDTH);
}

static int parse_cell(double box[9], const char line[CELL_END + 1])
{
    static const size_t widths[6] = { 9, 9, 9, 7, 7, 7 };
    double cell[6];
    for (size_t i = 0, column = CELL; i < 6; column += widths[i++])
        if (erg__parse_field(&cell[i], line + column, widths[i]))
            return ERG_FAIL(ERG_E_FILE, "CRYST1: %s", erg__message());
    bool placeholder = cell[0] == 1 && cell[1] == 1 && cell[2] == 1; /* the format's way to say "no crystal" */
    return placeholder ? 0 : erg__box_from_cell(box, cell, ERG_ANGSTROMS_PER_NM, cell + 3);
}

/* A record that starts the next frame ends this one, in files that have neither END nor ENDMDL between frames. */
static bool ends_frame(struct erg_reader *reader, const char *line)
{
    const struct pdb *pdb = reader->state;
    if (erg__starts_with(line, "MODEL") || (erg__starts_with(line, "CRYST1") && pdb->cell_line)) {
        erg__lines_unread(&reader->lines);
        return true;
    }
    return erg__starts_with(line, "ENDMDL") || (erg__starts_with(line, "END") && erg__skip_word(line) == line + 3);
}

/* Returns 1 if a record ended the frame, and 0 if the file did. */
static int read_records(struct erg_reader *reader, double *positions, size_t *atoms, bool *in_model)
{
    struct pdb *pdb = reader->state;
    char *line = NULL;
    int result = 0;
    while ((result = erg__lines_next(&reader->lines, &line)) == 1) {
        if (is_atom(line)) {
            if (is_later_location(pdb, line))
                continue;
            if (positions && *atoms < reader->atoms &&
                (result = read_atom(reader, &positions[3 * *atoms], *atoms, line)))
                break;
            ++*atoms;
            pdb->chain_ended = false;
        } else if (*atoms && ends_frame(reader, line)) {
            break;
        } else if (erg__starts_with(line, "CRYST1")) {
            strncpy(pdb->cell, line, CELL_END);
            pdb->cell_line = reader->lines.number;
        } else {
            pdb->chain_ended |= erg__starts_with(line, "TER");
            *in_model |= erg__starts_with(line, "MODEL");
        }
    }
    return result;
}

static int read_frame(struct erg_reader *reader, double *positions, double box[9])
{
    struct pdb *pdb = reader->state;
    size_t atoms = 0;
    bool in_model = false;
    pdb->taken_count = 0;
    int result = read_records(reader, positions, &atoms, &in_model);
    if (result < 0 || (atoms == 0 && !in_model))
        return result;
    int err = result == 0 && atoms < reader->atoms ? erg__reader_truncated(reader, atoms)
                                                   : erg__reader_check_count(reader, (int64_t)atoms);
    if (!err && box && pdb->cell_line && (err = parse_cell(box, pdb->cell)))
        reader->lines.number = pdb->cell_line;
    return err ? err : 1;
}

const struct erg_format erg__pdb_format = {
    .recognises = recognises,
    .read_frame = read_frame,
    .state_bytes = sizeof(struct pdb),
};
