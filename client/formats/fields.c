#include "client/formats/fields.h"

#include <string.h>

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

static size_t trimmed_length(const char *text, size_t length)
{
    while (length > 0 && erg__is_space(text[length - 1]))
        length--;
    return length;
}

bool erg__is_count(const char *text, size_t length)
{
    const char *end = text + trimmed_length(text, length);
    if (end == text)
        return false;
    for (text = erg__skip_spaces(text); text < end && erg__is_digit(*text);)
        text++;
    return text == end;
}

bool erg__looks_like_reals(const char *line)
{
    line = erg__skip_spaces(line);
    char after_digits = line[strspn(line, "+-0123456789")];
    return (after_digits == '.' || after_digits == '*' || erg__starts_with(line, "NAN")) &&
           !line[strspn(line, "+-0123456789.*eEdDNnAa \t\r")];
}

const char *erg__skip_byte_order_mark(const char *text)
{
    return text + (erg__starts_with(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0);
}

int erg__shown_length(const char *text)
{
    return (int)ERG_MIN(strcspn(text, "\r\n"), 60);
}

int erg__parse_field(double *value, const char *text, size_t width)
{
    char field[ERG_MAX_FIELD + 1];
    memcpy(field, text, width);
    field[width] = '\0';
    const char *end = erg__parse_number(erg__skip_spaces(field), value);
    if (end && !*erg__skip_spaces(end))
        return 0;
    if (strchr(field, '*'))
        return ERG_FAIL(ERG_E_FILE,
                        "a number was too wide for its columns and was written as \"%s\"; "
                        "wrap the molecules into the box, or write a binary format",
                        field);
    return ERG_FAIL(ERG_E_FILE, "found \"%s\" where %zu columns should hold a number such as -1.25", field, width);
}

int erg__parse_position(double position[3], size_t atom, const char *line, size_t column, size_t width)
{
    size_t end = column + 3 * width;
    if (strnlen(line, end) < end)
        return ERG_FAIL(ERG_E_FILE, "atom %zu: the line is truncated or misaligned: x, y and z fill columns %zu to %zu",
                        atom, column + 1, end);
    for (size_t axis = 0; axis < 3; axis++)
        if (erg__parse_field(&position[axis], line + column + axis * width, width))
            return ERG_FAIL(ERG_E_FILE, "atom %zu: %s", atom, erg__message());
    return 0;
}

static bool parse_words(struct erg_fields *fields, const char *text)
{
    for (fields->count = 0; *(text = erg__skip_spaces(text)); fields->count++) {
        if (fields->count == ERG_MAX_FIELDS)
            return false;
        text = erg__parse_number(text, &fields->values[fields->count]);
        if (!text || (*text && !erg__is_space(*text)))
            return false;
    }
    return true;
}

/* A line whose first number fills its field to the right was written in columns, so it must end with a whole field. */
static bool is_cut_short(const char *line, size_t width)
{
    size_t length = strlen(line);
    if (trimmed_length(line, length) % width == 0)
        return false;
    return length <= width || (erg__is_digit(line[width - 1]) && !erg__is_digit(line[width]));
}

int erg__parse_fields(struct erg_fields *fields, const char *line, size_t width, bool unterminated)
{
    bool parted = parse_words(fields, line);
    if (parted && !unterminated)
        return 0;
    size_t length = trimmed_length(line, strlen(line));
    if (unterminated && (parted ? is_cut_short(line, width) : length % width != 0)) {
        fields->count = length / width;
        return ERG_FAIL(ERG_E_FILE, "the file seems truncated in its last number; if it is whole, end the line");
    }
    if (parted)
        return 0;
    for (fields->count = 0; fields->count * width < length; fields->count++) {
        size_t start = fields->count * width;
        if (fields->count == ERG_MAX_FIELDS)
            return ERG_FAIL(ERG_E_FILE, "the line holds more than %d numbers", ERG_MAX_FIELDS);
        int err = erg__parse_field(&fields->values[fields->count], line + start, ERG_MIN(width, length - start));
        if (err)
            return err;
    }
    return 0;
}

int erg__read_box_line(struct erg_fields *fields, struct erg_lines *lines, size_t width, size_t full_count)
{
    char *line = NULL;
    int result = erg__lines_next_filled(lines, &line);
    if (result <= 0)
        return result ? result : ERG_FAIL(ERG_E_FILE, "the file is truncated: the frame lacks its box line");
    if (erg__parse_fields(fields, line, width, lines->ended))
        return ERG_FAIL(ERG_E_FILE, "the box line: %s", erg__message());
    if (fields->count == 3 || fields->count == full_count)
        return 0;
    return ERG_FAIL(ERG_E_FILE, "the box line has %zu numbers, and needs 3 or %zu; %s", fields->count, full_count,
                    lines->ended ? "the file is truncated" : "check that the file has the system's atoms");
}
