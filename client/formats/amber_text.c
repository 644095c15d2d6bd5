/* Amber's two text formats, in angstroms. A restart (rst7) has a title, a count, positions, and perhaps velocities and
 * a box. A trajectory (mdcrd) has a title and then frames, each perhaps with a box, and no count at all. */
#include "client/formats/fields.h"
#include "client/formats/reader.h"
#include "client/formats/unit_cell.h"

#include <stdlib.h>
#include <string.h>

#define LOOK_AHEAD_LINES 100000 /* a frame of a third of a million atoms */
#define MISMATCH "check that the file is whole, and has the system's %zu atoms"

struct layout {
    size_t width, per_line;
};

static const struct layout restart_layout = { 12, 6 }, trajectory_layout = { 8, 10 };

struct trajectory {
    bool has_boxes;
};

/* Reads a number for each coordinate, starting on a new line. With no `positions`, lines are only counted. */
static int read_block(struct erg_reader *reader, double *positions, const struct layout *layout)
{
    size_t total = 3 * reader->atoms;
    for (size_t done = 0; done < total; done += layout->per_line) {
        char *line = NULL;
        int err = erg__reader_atom_line(reader, done / 3, &line);
        if (err)
            return err;
        size_t expected = ERG_MIN(layout->per_line, total - done);
        if (!positions && done + expected < total)
            continue;
        struct erg_fields fields;
        if (erg__parse_fields(&fields, line, layout->width, reader->lines.ended))
            return ERG_FAIL(ERG_E_FILE, "atom %zu: %s", (done + fields.count) / 3, erg__message());
        if (fields.count < expected && reader->lines.ended)
            return erg__reader_truncated(reader, (done + fields.count) / 3);
        if (fields.count != expected)
            return ERG_FAIL(ERG_E_FILE, "the line has %zu numbers where %zu are due; " MISMATCH, fields.count, expected,
                            reader->atoms);
        for (size_t i = 0; positions && i < expected; i++)
            positions[done + i] = fields.values[i] / ERG_ANGSTROMS_PER_NM;
    }
    return 0;
}

static int make_box(const struct erg_reader *reader, double box[9], const struct erg_fields *fields)
{
    if (!box)
        return 0;
    return fields->count == 3 ? erg__box_from_lengths(box, fields->values, ERG_ANGSTROMS_PER_NM, reader->model_box)
                              : erg__box_from_cell(box, fields->values, ERG_ANGSTROMS_PER_NM, fields->values + 3);
}

/* Lengths of an angstrom or more, and angles that a simulation's cell may have. */
static bool may_be_box(const struct erg_fields *fields)
{
    for (size_t i = 0; i < fields->count; i++)
        if (!(i < 3 ? fields->values[i] >= 1 : fields->values[i] >= 30 && fields->values[i] <= 150))
            return false;
    return fields->count == 3 || fields->count == 6;
}

static int skip_title(struct erg_reader *reader)
{
    char *line = NULL;
    int result = erg__lines_next(&reader->lines, &line);
    return ERG_MIN(result, 0);
}

/* The count may be followed by a time and a temperature. */
static bool recognises_restart(const struct erg_head *head)
{
    const char *count = erg__skip_spaces(head->lines[1]);
    return erg__is_count(count, (size_t)(erg__skip_word(count) - count)) && erg__looks_like_reals(head->lines[2]);
}

/* What follows the positions is known by its number of lines, except that two atoms' velocities fill just one. */
static int read_restart_ending(struct erg_reader *reader, double box[9])
{
    size_t lines = 0, velocity_lines = ERG_CEIL_DIV(3 * reader->atoms, restart_layout.per_line);
    struct erg_fields fields = { 0 };
    char *line = NULL;
    int result = 0;
    size_t last_line = reader->lines.number;
    while ((result = erg__lines_next_filled(&reader->lines, &line)) == 1) {
        last_line = reader->lines.number;
        lines++;
        if ((lines == 1 || lines > velocity_lines) &&
            erg__parse_fields(&fields, line, restart_layout.width, reader->lines.ended))
            return ERG_FAIL(ERG_E_FILE, "after the positions: %s", erg__message());
    }
    if (result < 0)
        return result;
    reader->lines.number = last_line;
    bool box_not_velocities = lines == 1 && fields.count == 6 && (reader->periodic || may_be_box(&fields));
    if (lines == 0 || (lines == velocity_lines && !box_not_velocities))
        return 0;
    if ((lines == 1 || lines == velocity_lines + 1) && (fields.count == 3 || fields.count == 6))
        return make_box(reader, box, &fields);
    return ERG_FAIL(ERG_E_FILE,
                    "%zu lines follow the positions, where velocities take %zu and a box one; the file is %s", lines,
                    velocity_lines, lines < velocity_lines ? "truncated" : "not one restart of the system's atoms");
}

static int read_restart(struct erg_reader *reader, double *positions, double box[9])
{
    if (reader->frame > 0)
        return 0;
    char *line = NULL;
    int err = 0;
    if ((err = erg__reader_atom_line(reader, 0, &line)) ||
        (err = erg__reader_check_count_text(reader, erg__skip_spaces(line))) ||
        (err = read_block(reader, positions, &restart_layout)) || (err = read_restart_ending(reader, box)))
        return err;
    return 1;
}

/* Replica exchange puts such a line before each frame. */
static bool is_replica_line(const char *line)
{
    return erg__starts_with(line, "REMD") || erg__starts_with(line, "HREMD") || erg__starts_with(line, "RXSGLD");
}

static bool recognises_trajectory(const struct erg_head *head)
{
    if (is_replica_line(head->lines[1]))
        return erg__looks_like_reals(head->lines[2]);
    return erg__looks_like_reals(head->lines[1]) && (!*head->lines[2] || erg__looks_like_reals(head->lines[2]));
}

static int find_short_line(struct erg_lines *lines, size_t atoms)
{
    char *line = NULL;
    size_t shortest_full = (trajectory_layout.per_line - 1) * trajectory_layout.width + 1;
    while (lines->number < LOOK_AHEAD_LINES && erg__lines_next_filled(lines, &line) == 1) {
        struct erg_fields fields;
        if (lines->number > 1 && !lines->ended && strlen(line) < shortest_full && !is_replica_line(line) &&
            !erg__parse_fields(&fields, line, trajectory_layout.width, false) &&
            fields.count < trajectory_layout.per_line)
            return ERG_FAIL(ERG_E_FILE, "line %zu has %zu numbers, which fits no frame of this size; " MISMATCH,
                            lines->number, fields.count, atoms);
    }
    return 0;
}

/* Where a frame fills its last line and has no box, nothing marks its end, and a piece of a larger system's frame
 * would pass for one. That system's short lines give it away, so a second reader looks for them first. */
static int check_unmarked_frames(const struct erg_reader *reader)
{
    if (3 * reader->atoms % trajectory_layout.per_line != 0 || !reader->lines.input.size)
        return 0;
    struct erg_lines *lines = malloc(sizeof *lines);
    int err = lines ? erg__lines_open(lines, reader->lines.input.path) : ERG_NO_MEMORY();
    if (!err) {
        err = find_short_line(lines, reader->atoms);
        erg__input_close(&lines->input);
    }
    free(lines);
    return err;
}

static bool is_all_zeros(const struct erg_fields *fields)
{
    return fields->count >= 3 && fields->values[0] == 0 && fields->values[1] == 0 && fields->values[2] == 0;
}

/* Looks at the line after the first frame. With one or two atoms, the next frame's is as long as a box's. */
static int detect_boxes(struct erg_reader *reader, struct trajectory *trajectory)
{
    char *line = NULL;
    int result = erg__lines_next_filled(&reader->lines, &line);
    if (result <= 0)
        return result;
    erg__lines_unread(&reader->lines);
    struct erg_fields fields;
    if (!erg__parse_fields(&fields, line, trajectory_layout.width, reader->lines.ended)) {
        if (fields.count == 3 * reader->atoms)
            trajectory->has_boxes = reader->periodic && may_be_box(&fields);
        else if (fields.count == 3 || fields.count == 6)
            trajectory->has_boxes = reader->periodic || may_be_box(&fields) || is_all_zeros(&fields);
    }
    return trajectory->has_boxes ? 0 : check_unmarked_frames(reader);
}

static int read_trajectory_box(struct erg_reader *reader, double box[9])
{
    struct erg_fields fields;
    int err = erg__read_box_line(&fields, &reader->lines, trajectory_layout.width, 6);
    return err ? err : make_box(reader, box, &fields);
}

static int read_trajectory_frame(struct erg_reader *reader, double *positions, double box[9])
{
    struct trajectory *trajectory = reader->state;
    char *line = NULL;
    int result = erg__lines_next_filled(&reader->lines, &line);
    if (result <= 0)
        return result;
    if (!is_replica_line(line))
        erg__lines_unread(&reader->lines);
    int err = read_block(reader, positions, &trajectory_layout);
    if (!err && reader->frame == 0)
        err = detect_boxes(reader, trajectory);
    if (!err && trajectory->has_boxes)
        err = read_trajectory_box(reader, box);
    return err ? err : 1;
}

const struct erg_format erg__rst7_format = {
    .recognises = recognises_restart,
    .read_header = skip_title,
    .read_frame = read_restart,
};

const struct erg_format erg__mdcrd_format = {
    .recognises = recognises_trajectory,
    .read_header = skip_title,
    .read_frame = read_trajectory_frame,
    .state_bytes = sizeof(struct trajectory),
};
