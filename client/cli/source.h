/* The SYSTEM and COORDS of a command: a model, and frames that each have the box which the options call for. */
#ifndef ERG_CLI_SOURCE_H
#define ERG_CLI_SOURCE_H

#include "client/cli/cli.h"

struct source {
    erg_model *model; /* a box given by --box is set here */
    erg_reader *reader;
    const char *path; /* of the frames */
    size_t atoms, frames_read;
    bool frames_have_boxes; /* else requests bring none */
    char failure[2048];     /* why reading stopped early; kept, so that whole frames can be answered first */
};

/* source_close() follows, whatever the result. */
int source_open(struct source *source, const struct options *options);
/* Reads up to `frames` into positions[frames][atoms][3] and boxes[frames][9]. Returns fewer only when none are left. */
size_t source_read(struct source *source, size_t frames, double *positions, double *boxes);
/* Reports why reading stopped, unless it reached the file's end. */
int source_check(const struct source *source);
void source_close(struct source *source);

#endif
