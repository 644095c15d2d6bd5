#include "client/formats/lines.h"

#include <string.h>

#define READ_SIZE (1 << 16) /* stays in the cache, and leaves most of the buffer's pages untouched */

int erg__lines_open(struct erg_lines *lines, const char *path)
{
    lines->number = 0;
    lines->ended = lines->repeat = false;
    lines->next = lines->stop = lines->buffer;
    *lines->stop = '\0';
    return erg__input_open(&lines->input, path);
}

static int refill(struct erg_lines *lines)
{
    size_t kept = (size_t)(lines->stop - lines->next);
    if (kept == ERG_MAX_LINE)
        return ERG_FAIL(ERG_E_LIMIT, "the line is past the limit of %d bytes", ERG_MAX_LINE);
    memmove(lines->buffer, lines->next, kept);
    int count = erg__input_read(&lines->input, lines->buffer + kept, ERG_MIN(READ_SIZE, ERG_MAX_LINE - kept));
    lines->next = lines->buffer;
    lines->stop = lines->buffer + kept + ERG_MAX(count, 0);
    *lines->stop = '\0';
    lines->ended = count == 0;
    return ERG_MIN(count, 0);
}

int erg__lines_next(struct erg_lines *lines, char **line)
{
    lines->number++;
    if (lines->repeat) {
        lines->repeat = false;
        *line = lines->last;
        return 1;
    }
    char *end = strchrnul(lines->next, '\n');
    while (end == lines->stop && !lines->ended) {
        int err = refill(lines);
        if (err)
            return err;
        end = strchrnul(lines->next, '\n');
    }
    if (end != lines->stop && *end == '\0')
        return ERG_FAIL(ERG_E_FILE, "found a zero byte, as in a binary or UTF-16 file; give plain text, in UTF-8");
    if (lines->next == lines->stop)
        return 0;
    *end = '\0';
    if (end > lines->next && end[-1] == '\r')
        end[-1] = '\0';
    *line = lines->last = lines->next;
    lines->next = end + (end != lines->stop);
    return 1;
}

int erg__lines_next_filled(struct erg_lines *lines, char **line)
{
    int result = 0;
    do
        result = erg__lines_next(lines, line);
    while (result == 1 && !*erg__skip_spaces(*line));
    return result;
}

void erg__lines_unread(struct erg_lines *lines)
{
    lines->number--;
    lines->repeat = true;
}
