/* The output of erg eval: a table for people, JSON or CSV. */
#ifndef ERG_CLI_PRINT_H
#define ERG_CLI_PRINT_H

#include "client/cli/source.h"

#include <stdio.h>

#define CELL_WIDTH 13

struct printer {
    const struct source *source;
    size_t terms;
    const char **term_names;
};

/* printer_free() follows, whatever the result. */
int printer_create(struct printer *printer, const struct source *source);
void printer_free(struct printer *printer);
/* Prints the answers of a request that has statuses and terms, and whose first frame is the chosen frame `first`. */
void print_answers(FILE *out, const struct printer *printer, const struct erg_request *request, size_t first);

/* A character, and then digits that round-trip. */
void print_exact(FILE *out, char before, double value);
/* A space, and then a cell of a table. */
void print_cell(FILE *out, double value);

#endif
