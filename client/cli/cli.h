/* The erg command. It uses liberg's public interface only.
 *
 * A function here that returns int gives an exit status, and has already reported any failure on standard error. */
#ifndef ERG_CLI_H
#define ERG_CLI_H

#include "erg.h"

#include <stdbool.h>

#define EXIT_USAGE 2
#define MAX_OPERANDS 2

struct units {
    const char *energy_name, *force_name;
    double energy, force; /* one of each, in kJ/mol and kJ/mol/nm */
};

enum box_source { BOX_OF_FRAME, BOX_OF_SYSTEM, BOX_GIVEN };

struct options {
    int (*run)(const struct options *options); /* NULL after --help or --version */
    const char *operands[MAX_OPERANDS];
    const char *socket, *engine; /* or NULL */
    const char *assignment;      /* the first --set, or NULL */
    enum erg_precision precision;
    const struct units *units;
    enum box_source box_source;
    double box[9]; /* for BOX_GIVEN */
    bool json, forces, far;
    size_t batch, clients; /* a batch of 0 asks for erg_energy() */
    double seconds;
};

/* options.c */
int parse_options(struct options *options, int argc, char **argv);

/* main.c. Both return EXIT_FAILURE. */
int fail(const char *format, ...) __attribute__((format(printf, 1, 2)));
int fail_with_library_message(void);

/* The commands. */
int run_eval(const struct options *options);
int run_bench(const struct options *options);
int run_status(const struct options *options);
int run_load(const struct options *options);
int run_unload(const struct options *options);

#endif
