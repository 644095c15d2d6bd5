/* A file's bytes, plain or gzipped, and the numbers in them. */
#ifndef ERG_INPUT_H
#define ERG_INPUT_H

#include "protocol/base.h"

#include <zlib.h>

struct erg_input {
    gzFile file;
    char *path; /* owned */
};

/* On failure there is nothing to close, and the message names the file. */
int erg__input_open(struct erg_input *input, const char *path);
/* Returns how many bytes were read, 0 at the end, or an error whose message leaves naming the file to the caller.
 * A gzip that is cut short gives what it holds first. */
int erg__input_read(struct erg_input *input, void *buffer, unsigned size);
/* Puts the file and the line before this thread's message, and returns `err`. */
int erg__input_blame(const struct erg_input *input, size_t line, int err);
void erg__input_close(struct erg_input *input);

static inline bool erg__is_space(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

static inline bool erg__is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static inline const char *erg__skip_spaces(const char *text)
{
    while (erg__is_space(*text))
        text++;
    return text;
}

static inline const char *erg__skip_word(const char *text)
{
    while (*text && !erg__is_space(*text))
        text++;
    return text;
}

/* Reads the decimal number, "nan" or "inf" at the start of `text`, correctly rounded and whatever the locale.
 * Fortran's D may stand for E. Returns where the number ends, or NULL if there is none. */
const char *erg__parse_number(const char *text, double *value);

#endif
