/* The output of erg eval: a table for people, JSON or CSV. */
#ifndef ERG_CLI_PRINT_H
#define ERG_CLI_PRINT_H

#include "client/cli/clashes.h"

#include <stdio.h>

#define CELL_WIDTH 13

struct printer {
    const struct source *source;
    size_t terms, parameters; /* The second is 0 unless derivatives are wanted. */
    char **labels;            /* of the terms and then the derivatives, as the format spells them */
    struct clashes *clashes;
};

/* printer_free() follows, whatever the result. */
int printer_create(struct printer *printer, const struct source *source);
void printer_free(struct printer *printer);
/* A consumer's `print` (pipeline.h), whose context is a printer. */
void print_answers(FILE *out, const void *context, const struct erg_request *request, size_t first);

/* A character, and then digits that round-trip. */
void print_exact(FILE *out, char before, double value);
/* The same, or null for a value that is not finite. */
void print_json_number(FILE *out, char before, double value);
void print_whole(FILE *out, char before, size_t number);
/* A space, and then a cell of a table. */
void print_cell(FILE *out, double value);

#endif
