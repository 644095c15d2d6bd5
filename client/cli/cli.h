/* The erg command. It computes through liberg's public interface only. It reaches inside for cells, JSON and the names
 * of atoms, and to find a daemon without starting one.
 *
 * A function here that returns int gives an exit status, and has already reported any failure on standard error. */
#ifndef ERG_CLI_H
#define ERG_CLI_H

#include "erg.h"

#include <cjson/cJSON.h>
#include <limits.h>
#include <stdbool.h>
#include <time.h>

#define EXIT_USAGE 2
#define USAGE_ERROR(...) (fail(__VA_ARGS__), EXIT_USAGE)
#define MAX_OPERANDS 2
#define MAX_ASSIGNMENTS 1024
#define MAX_GIVEN_GROUPS 4096
#define CANNOT_WRITE "cannot write to standard output: %m"

struct units {
    const char *energy_name, *force_name;
    double energy, force; /* one of each, in kJ/mol and kJ/mol/nm */
};

enum box_source { BOX_OF_FRAME, BOX_OF_SYSTEM, BOX_GIVEN };

enum output_format { AS_TABLE, AS_JSON, AS_CSV, AS_WORKERS, AS_PROMETHEUS };

/* Frames start, start + step and so on, below stop. */
struct frame_range {
    size_t start, stop, step;
};

/* One of `count` tasks that share the chosen frames out. With no --shard the count is 0. */
struct shard {
    size_t index, count;
    bool from_slurm;
};

/* One --set. */
struct assignment {
    const char *name;
    double value;
};

struct options {
    int (*run)(const struct options *options); /* NULL after --help or --version */
    const char *operands[MAX_OPERANDS];
    const char *socket, *engine; /* or NULL */
    const char *states;          /* a file, or NULL */
    const char *names, *select;  /* a file and a selection, or NULL */
    const char *ligand, *poses;  /* a selection and a file, or NULL */
    struct assignment assignments[MAX_ASSIGNMENTS];
    size_t assignment_count;
    enum erg_precision precision;
    const struct units *units;
    enum box_source box_source;
    double box[9]; /* for BOX_GIVEN */
    struct erg_read_options reading;
    struct frame_range frames;
    struct shard shard;
    enum output_format format;
    bool forces, virial, derivatives, far, hold, ignore_elements;
    size_t batch, clients; /* a batch of 0 asks for erg_energy() */
    double seconds, interval;
    size_t count; /* of snapshots; 0 for no end */

    const char *by, *groups[MAX_GIVEN_GROUPS]; /* The first may be NULL. */
    size_t group_count, top;                   /* The second is 0 for the default. */
    bool per_atom, parts, mean;

    const char *out, *frozen; /* or NULL */
    char part[PATH_MAX];      /* holds `out`, for a shard */
    double tolerance;
    size_t steps, chains, volume_every;
    uint64_t every;
    struct erg_sweep_request sweep;
    bool has_pressure;

    double within, above;   /* The second is in the units asked for. */
    const char *between[2]; /* selections, or NULL */
    bool by_energy, energies;

    double wait; /* seconds, for i-PI */
    bool ignore_constraints;
};

static inline int64_t now_ns(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

/* options.c */
int parse_options(struct options *options, int argc, char **argv);

/* system.c. Reads SYSTEM as the options say, and shows its warnings. */
int read_system(erg_model **model, const struct options *options);

/* listing.c. Prints a JSON object, for people unless the format is AS_JSON. */
int print_listing(const char *json, enum output_format format);
/* NULL is taken for a want of memory. */
int print_object(const cJSON *object);

/* main.c. Both return EXIT_FAILURE. */
int fail(const char *format, ...) __attribute__((format(printf, 1, 2)));
int fail_with_library_message(void);

/* The commands. */
int run_eval(const struct options *options);
int run_matrix(const struct options *options);
int run_contacts(const struct options *options);
int run_groups(const struct options *options);
int run_minimize(const struct options *options);
int run_mc(const struct options *options);
int run_score(const struct options *options);
int run_binding(const struct options *options);
int run_ipi(const struct options *options);
int run_bench(const struct options *options);
int run_info(const struct options *options);
int run_status(const struct options *options);
int run_top(const struct options *options);
int run_load(const struct options *options);
int run_unload(const struct options *options);

#endif
