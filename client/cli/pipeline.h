/* Evaluates all the chosen frames of a source, in memory that does not grow with their number. */
#ifndef ERG_CLI_PIPELINE_H
#define ERG_CLI_PIPELINE_H

#include "client/cli/clashes.h"

#include <stdio.h>

/* What a command does with each batch of answers. Either function may be NULL. */
struct consumer {
    void *context;
    bool wants_terms;
    struct clashes *clashes; /* if not NULL, gets each batch's before it is printed */
    /* Spells them for standard output, on several threads at once. The batch starts at the chosen frame `first`. */
    void (*print)(FILE *out, const void *context, const struct erg_request *request, size_t first);
    /* Takes them one batch at a time, in order, and may overwrite them. Returns an exit status. */
    int (*keep)(void *context, const struct erg_request *request);
};

int run_pipeline(const struct source *source, const struct consumer *consumer);

#endif
