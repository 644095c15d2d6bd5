/* The SYSTEM and COORDS of a command: a model, and the chosen frames, each with the box that the options call for. */
#ifndef ERG_CLI_SOURCE_H
#define ERG_CLI_SOURCE_H

#include "client/cli/states.h"

#define FAILURE_SIZE 2048

struct source {
    const struct options *options;
    erg_model *model;          /* a box given by --box is set here */
    const char *path;          /* of the frames */
    struct frame_range frames; /* the chosen ones; for a shard, its own, and all zeros if it has none */
    size_t earlier, later;     /* how many the shards before and after it have */
    size_t atoms;
    bool frames_have_boxes; /* else requests bring none */
    struct states states;
    char names_failure[FAILURE_SIZE]; /* why a file that might have given names did not */
};

/* One pass through the frames, for one thread at a time. It starts as zeros, but for its source. */
struct cursor {
    const struct source *source;
    erg_reader *reader;          /* opened on first use */
    struct erg_atom_name *names; /* if not NULL, gets what the first chosen frame calls its atoms */
    size_t frame;                /* the reader's next */
    char failure[FAILURE_SIZE];  /* why reading stopped early; kept, so that whole frames can be answered first */
};

/* source_close() follows, whatever the result. */
int source_open(struct source *source, const struct options *options);
void source_close(struct source *source);
/* Narrows `frames` to those of --shard. source_open() has done so, unless the frames that count are those of --poses.
 */
int source_take_shard(struct source *source);
/* A shard with no frames prints nothing, and needs no daemon. */
bool source_is_empty(const struct source *source);
/* Whether a chosen frame is the first of all shards, and so gets any heading. */
bool source_is_first(const struct source *source, size_t chosen);
/* Refuses --pressure for a system that has no volume. */
int source_check_pressure(const struct source *source);
/* The number in the file of a chosen frame. */
size_t source_frame(const struct source *source, size_t chosen);
/* The handle has the values of --set. */
int source_open_handle(const struct source *source, erg_handle **handle);
/* The same, for an owner that has a client and reports for itself: it returns as erg_open() does. */
int source_open_handle_of(const struct source *source, erg_client *client, erg_handle **handle);
/* Puts liberg's message down to one frame of a batch that starts at the chosen frame `first`, or to the states. */
void source_blame(const struct source *source, char failure[FAILURE_SIZE], size_t first, size_t in_batch);
/* In nm^3. NaN for NULL, or for a box that will not do. */
double volume_of(const double *box);

/* Reads up to `count` chosen frames, from `first` on, into positions[count][atoms][3] and boxes[count][9]. Returns
 * fewer only when none are left, or with a failure. No frame at all is a failure, unless the source is empty. A cursor
 * never goes back. */
size_t cursor_read(struct cursor *cursor, size_t first, size_t count, double *positions, double *boxes);
/* The share of the work that lies behind it, or -1 if that is unknown. */
double cursor_progress(const struct cursor *cursor);
void cursor_close(struct cursor *cursor);

#endif
