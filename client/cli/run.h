/* What erg minimize and erg mc share: frames come in, a long call moves them, and they go to --out. */
#ifndef ERG_CLI_RUN_H
#define ERG_CLI_RUN_H

#include "client/cli/progress.h"
#include "client/cli/writer.h"

struct run {
    const struct options *options;
    struct source source;
    struct cursor cursor;
    struct writer writer;
    uint8_t *frozen;           /* [atoms], or NULL */
    double *positions, *boxes; /* of one batch */
    erg_handle *handle;
    FILE *report; /* standard output, unless the frames go there */
    struct progress progress;
    /* The call under way: what it counts, and where it starts and ends in the whole run, or -1 if that is unknown. */
    struct {
        double first, count, from_share, to_share;
    } leg;
};

/* Checks the options against the system, and runs `body`, which must finish the writer for its frames to be kept. */
int with_run(const struct options *options, int (*body)(struct run *run));
int run_make_room(struct run *run, size_t frames);
/* Once the first frames are read, so that files which do not belong together start no daemon. */
int run_start(struct run *run);
/* Shows progress, and stops a call after Ctrl-C. */
struct erg_watcher run_watcher(struct run *run);
/* The boxes for a call: NULL where the model's own serves. */
double *run_boxes(const struct run *run);
struct frame run_frame(const struct run *run, size_t index, double energy);
/* Prints `before`, and the value as JSON. */
void run_print_number(const struct run *run, const char *before, double value);
/* Prints a cell of a table. */
void run_print_cell(const struct run *run, double value);
/* Fails if the report could not be written. */
int run_flush(struct run *run);

#endif
