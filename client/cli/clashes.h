/* The pair of atoms to blame for each clash that erg eval meets. */
#ifndef ERG_CLI_CLASHES_H
#define ERG_CLI_CLASHES_H

#include "client/cli/batch.h"

#include <stdio.h>

/* Each takes a call of its own, which costs as much as hundreds of small frames in a batch. */
#define MOST_NAMED_CLASHES 1000

/* Its entries are only added to, so a thread may read those that it has seen counted. */
struct clashes {
    size_t count, looked_at;
    bool has_ended;
    struct clash {
        size_t chosen; /* the frame */
        struct erg_contact pair;
    } named[MOST_NAMED_CLASHES];
};

/* For batches in their order, one at a time. The batch starts at the chosen frame `first`. */
void clashes_look_into(struct clashes *clashes, const struct source *source, erg_handle *handle,
                       const struct erg_request *request, size_t first);
/* For any thread, once the frame's batch has been looked into. NULL if it has no pair. */
const struct erg_contact *clashes_find(const struct clashes *clashes, size_t chosen);
/* As a further member of a JSON object, or as the end of a table's row; for CSV, on standard error. */
void print_clash(FILE *out, const struct source *source, size_t frame, const struct erg_contact *pair);

#endif
