#include "client/cli/values.h"

#include "client/formats/unit_cell.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool is_one_of(const char *text, const char *choices)
{
    for (size_t length = 0; *choices; choices += length + (choices[length] == '|')) {
        length = strcspn(choices, "|");
        if (strlen(text) == length && strncasecmp(text, choices, length) == 0)
            return true;
    }
    return false;
}

/* Returns how many finite numbers there are, with commas between them, or 0 for anything else or too many. */
static size_t parse_list(double values[], size_t most, const char *text)
{
    for (size_t count = 0; count < most; count++) {
        char *end = NULL;
        values[count] = strtod(text, &end);
        if (end == text || !isfinite(values[count]) || (*end && *end != ','))
            return 0;
        if (!*end)
            return count + 1;
        text = end + 1;
    }
    return 0;
}

static bool is_whole(double value, double low, double high)
{
    return value >= low && value <= high && value == floor(value);
}

bool parse_number(double *value, const char *text, double low, double high)
{
    return parse_list(value, 1, text) && *value >= low && *value <= high;
}

bool parse_count(size_t *count, const char *text, double high)
{
    double value = 0;
    if (!parse_list(&value, 1, text) || !is_whole(value, 1, high))
        return false;
    *count = (size_t)value;
    return true;
}

bool parse_whole(uint64_t *value, const char *text)
{
    if (*text && !text[strspn(text, "0123456789")]) {
        errno = 0;
        *value = strtoull(text, NULL, 10);
        return errno == 0;
    }
    double number = 0;
    if (!parse_list(&number, 1, text) || !is_whole(number, 0, 0x1p53))
        return false;
    *value = (uint64_t)number;
    return true;
}

bool looks_like_ranges(const char *text)
{
    return strchr("0123456789:", *text);
}

bool parse_atoms(uint8_t *chosen, size_t atoms, const char *text)
{
    for (;; text++) {
        char item[64];
        size_t length = strcspn(text, ",");
        struct frame_range range = { .step = 1 };
        snprintf(item, sizeof item, "%.*s", (int)length, text);
        if (length >= sizeof item || !parse_range(&range, item) || range.start >= atoms ||
            (range.stop > atoms && range.stop != SIZE_MAX))
            return false;
        for (size_t atom = range.start; chosen && atom < atoms && atom < range.stop; atom += range.step)
            chosen[atom] = 1;
        if (!*(text += length))
            return true;
    }
}

bool parse_range(struct frame_range *range, const char *text)
{
    *range = (struct frame_range){ .stop = SIZE_MAX, .step = range->step };
    size_t *const parts[] = { &range->start, &range->stop, &range->step };
    for (size_t part = 0; part < 3; part++) {
        size_t digits = strspn(text, "0123456789");
        if (digits && (double)(*parts[part] = strtoull(text, NULL, 10)) > MAX_FRAME)
            return false;
        text += digits;
        if (!*text && part == 0)
            range->stop = range->start + (digits > 0);
        if (*text != ':' || part == 2)
            break;
        text++;
    }
    return !*text && range->start < range->stop && range->step > 0;
}

bool parse_box(double box[9], const char *text)
{
    double values[9] = { 0, 0, 0, 90, 90, 90 };
    size_t count = parse_list(values, 9, text);
    if (count == 9) {
        memcpy(box, values, sizeof values);
        return true;
    }
    return (count == 3 || count == 6) && values[0] > 0 && erg__box_from_cell(box, values, 1, values + 3) == 0;
}

bool parse_pme(struct erg_read_options *reading, const char *text)
{
    double values[4];
    if (parse_list(values, 4, text) != 4 || values[0] <= 0)
        return false;
    reading->pme_alpha = values[0];
    for (int axis = 0; axis < 3; axis++) {
        if (!is_whole(values[axis + 1], 1, INT32_MAX))
            return false;
        reading->pme_grid[axis] = (int32_t)values[axis + 1];
    }
    return true;
}
