/* A file's bytes, plain or gzipped, and the numbers in them. */
#ifndef ERG_INPUT_H
#define ERG_INPUT_H

#include "protocol/base.h"

#include <zlib.h>

#define ERG_HEAD_BYTES 4096
#define ERG_ANGSTROMS_PER_NM 10.0

struct erg_input {
    gzFile file;
    char *path;                    /* owned */
    uint64_t size;                 /* on disk; 0 unless it is a regular file */
    uint64_t offset;               /* of the next byte, after decompression */
    size_t head_bytes;             /* how many erg__input_peek() read */
    char head[ERG_HEAD_BYTES + 1]; /* those bytes, and a NUL */
};

/* On failure there is nothing to close, and the message names the file. */
int erg__input_open(struct erg_input *input, const char *path);
/* Returns how many bytes were read, 0 at the end, or an error whose message leaves naming the file to the caller.
 * A gzip that is cut short gives what it holds first. */
int erg__input_read(struct erg_input *input, void *buffer, unsigned size);
/* Before any reading: fills `head`, whose bytes are then given again. That works on a pipe too. */
int erg__input_peek(struct erg_input *input);
/* Reads exactly `size` bytes, or passes over them if `buffer` is NULL. Fewer are an error. */
int erg__input_take(struct erg_input *input, void *buffer, uint64_t size);
/* The same for the start of a record: returns 1, or 0 if the file ends just before it. */
int erg__input_take_next(struct erg_input *input, void *buffer, unsigned size);
/* False too where the next read will fail. */
bool erg__input_is_at_end(struct erg_input *input);
/* Whether it is a regular file, and not compressed. */
bool erg__input_is_seekable(const struct erg_input *input);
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

/* toupper() would follow the locale. */
static inline char erg__upper(char c)
{
    return c >= 'a' && c <= 'z' ? (char)(c - 'a' + 'A') : c;
}

/* In either letter case. `prefix` is in upper case. */
static inline bool erg__starts_with(const char *text, const char *prefix)
{
    while (*prefix && erg__upper(*text) == *prefix)
        text++, prefix++;
    return !*prefix;
}

/* Whether these bytes are that word, in either letter case. */
static inline bool erg__is_word(const char *text, size_t length, const char *word)
{
    while (length && *word && erg__upper(*text) == erg__upper(*word))
        text++, word++, length--;
    return !length && !*word;
}

/* Reads the decimal number, "nan" or "inf" at the start of `text`, correctly rounded and whatever the locale.
 * Fortran's D may stand for E. Returns where the number ends, or NULL if there is none. */
const char *erg__parse_number(const char *text, double *value);
/* The same, turned into nm. With 17 digits, every double in nm can be told. */
const char *erg__parse_angstroms(const char *text, double *nm);

#endif
