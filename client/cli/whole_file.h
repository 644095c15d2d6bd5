/* A file that appears whole or not at all. It is written in its folder under no name, or a hidden one where the file
 * system insists, and then renamed. A pipe, a device or standard output is written directly. */
#ifndef ERG_CLI_WHOLE_FILE_H
#define ERG_CLI_WHOLE_FILE_H

#include <limits.h>
#include <stdbool.h>
#include <zlib.h>

/* It starts as zeros. */
struct whole_file {
    const char *path;
    gzFile stream; /* for the owner to write to; it has `descriptor` */
    int descriptor;
    char target[PATH_MAX];    /* `path` with its links followed; empty if it is written directly, or finished */
    char temporary[PATH_MAX]; /* empty while it has no name */
};

/* Whether the first `*length` characters have that ending, in either letter case. If so, it takes the ending off. */
bool take_ending(const char *name, size_t *length, const char *ending);
bool is_standard_output(const char *path);
bool is_written_directly(const char *path);
bool is_regular_file(const char *path);
bool is_same_file(const char *path, const char *other);

/* whole_file_close() follows, whatever the result. Each of these returns an exit status, as in cli.h. */
int whole_file_open(struct whole_file *file, const char *path, bool compressed);
/* Fails if any write has. */
int whole_file_check(const struct whole_file *file);
/* Replaces the first bytes of a file that is neither compressed nor written directly. */
int whole_file_restate(struct whole_file *file, const void *bytes, size_t size);
int whole_file_finish(struct whole_file *file);
/* Throws away a file that was not finished. */
void whole_file_close(struct whole_file *file);

#endif
