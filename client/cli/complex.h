/* What erg score and erg binding share: a system, the ligand that --ligand selects in it, and batches of frames. */
#ifndef ERG_CLI_COMPLEX_H
#define ERG_CLI_COMPLEX_H

#include "client/cli/progress.h"
#include "client/cli/selection.h"

struct complex_run {
    const struct options *options;
    struct source source;
    struct selection ligand;
    erg_handle *handle;
    struct progress progress;
};

struct frame_batch {
    struct cursor cursor;
    size_t room, first, frames;
    double *positions, *boxes;
};

int with_complex(const struct options *options, int (*body)(struct complex_run *run));
/* Opens the handle if there is none. Call it once frames are read, so that files which do not belong together start no
 * daemon. */
int complex_start(struct complex_run *run);
/* Hands `take` each batch of the source's chosen frames in turn, and shows progress. */
int each_batch(struct complex_run *run, const struct source *source,
               int (*take)(void *context, const struct frame_batch *batch), void *context);
/* Makes room for `count` items, at least doubling `*room`. `place` points to a pointer. */
int grow_array(void *place, size_t *room, size_t count, size_t size);

#endif
