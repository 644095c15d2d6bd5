/* Numbers in the columns of a line, as Fortran writes them: a full field touches the next one. */
#ifndef ERG_FIELDS_H
#define ERG_FIELDS_H

#include "client/formats/lines.h"

#define ERG_MAX_FIELD 32 /* columns */
#define ERG_MAX_FIELDS 10

struct erg_fields {
    double values[ERG_MAX_FIELDS];
    size_t count; /* after a failure, the index of the field at fault */
};

/* Whether these bytes are a whole number, with nothing but spaces around it. */
bool erg__is_count(const char *text, size_t length);
/* Whether the line starts with a real number and holds only numbers, or the asterisks of ones that did not fit. */
bool erg__looks_like_reals(const char *line);
const char *erg__skip_byte_order_mark(const char *text);
/* How much of `text` a message shows. */
int erg__shown_length(const char *text);

/* Reads the number in the first `width` bytes of `text`, which has that many. */
int erg__parse_field(double *value, const char *text, size_t width);
/* Reads an atom's three fields, which start at `column`, from 0. */
int erg__parse_position(double position[3], size_t atom, const char *line, size_t column, size_t width);
/* Reads a line of numbers that spaces part, or else that stand in fields of `width`. `unterminated` says that the file
 * ends in this line, which is then checked for a number cut short. */
int erg__parse_fields(struct erg_fields *fields, const char *line, size_t width, bool unterminated);
/* Reads the next line with text, which must be there, as a box of 3 numbers or of `full_count`. */
int erg__read_box_line(struct erg_fields *fields, struct erg_lines *lines, size_t width, size_t full_count);

#endif
