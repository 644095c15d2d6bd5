/* A text file, a line at a time, through one buffer of fixed size. */
#ifndef ERG_LINES_H
#define ERG_LINES_H

#include "client/formats/input.h"

#define ERG_MAX_LINE (1 << 20)

struct erg_lines {
    struct erg_input input;
    size_t number;     /* of the last line given or tried, from 1 */
    bool ended;        /* the input has no more bytes, so the last line given had no line break */
    char *next, *stop; /* the bytes not yet given; *stop is NUL */
    char *last;        /* the last line given */
    bool repeat;       /* give it again */
    char buffer[ERG_MAX_LINE + 1];
};

/* erg__input_close() on `input` undoes this. */
int erg__lines_open(struct erg_lines *lines, const char *path);
/* Returns 1 and a line without its \n or \r\n, 0 at the end, or an error. The caller may write to the line, which lasts
 * until the next call. */
int erg__lines_next(struct erg_lines *lines, char **line);
/* The same, passing over blank lines. */
int erg__lines_next_filled(struct erg_lines *lines, char **line);
/* Has the next call give the last line again. */
void erg__lines_unread(struct erg_lines *lines);

#endif
