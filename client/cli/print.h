/* The output of erg eval: a table for people, or JSON. */
#ifndef ERG_CLI_PRINT_H
#define ERG_CLI_PRINT_H

#include "client/cli/cli.h"

struct printer {
    const struct options *options;
    size_t atoms, terms;
    const char **term_names; /* borrowed */
    size_t frames_printed;
};

/* Prints the first `frames` answers of a request that has statuses and terms. */
void print_answers(struct printer *printer, const struct erg_request *request, size_t frames);

#endif
