/* The command line: one table of commands and one of options, from which come both parsing and help. */
#include "client/cli/values.h"

#include <float.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define METHODS "nocutoff|cutoff|ewald|pme|ljpme"
#define GB_MODELS "hct|obc1|obc2|gbn|gbn2"
#define HELP_COLUMN 32
#define HELP_WIDTH 100
#define MAX_BATCH 1e6
#define MAX_CLIENTS 1024
#define MAX_SECONDS 86400
#define FIRST_OPTION_CODE 256 /* past any character that getopt_long() returns */
#define OPERAND_CODE 1

enum command_id { EVAL, BENCH, INFO, STATUS, TOP, LOAD, UNLOAD, COMMANDS };

static const struct command {
    const char *name, *operands;
    int operand_count;
    int (*run)(const struct options *options);
    const char *summary;
} commands[COMMANDS] = {
    [EVAL] = { "eval", "SYSTEM COORDS", 2, run_eval, "Print the energy of each frame, term by term" },
    [BENCH] = { "bench", "SYSTEM COORDS", 2, run_bench, "Time the blocking call, from separate client processes" },
    [INFO] = { "info", "SYSTEM", 1, run_info, "Say what a system holds and which settings apply" },
    [STATUS] = { "status", "", 0, run_status, "Show the daemon's state" },
    [TOP] = { "top", "", 0, run_top, "Watch the daemon's users, rates and latency" },
    [LOAD] = { "load", "SYSTEM", 1, run_load, "Leave a model in the daemon and print its id" },
    [UNLOAD] = { "unload", "ID", 1, run_unload, "Release a model that load left" },
};

enum option_id {
    FORCES,
    VIRIAL,
    FRAMES,
    STRIDE,
    CSV,
    SET,
    IGNORE_ELEMENTS,
    BOX,
    METHOD,
    CUTOFF,
    SWITCH,
    PME,
    IMPLICIT,
    SALT,
    FAR,
    BATCH,
    CLIENTS,
    SECONDS,
    WORKERS,
    PROMETHEUS,
    INTERVAL,
    COUNT,
    UNITS,
    JSON,
    PRECISION,
    ENGINE,
    SOCKET,
    TIMEOUT,
    HELP,
    VERSION
};
#define OPTIONS (VERSION + 1)
#define FOR_FRAMES (1U << EVAL | 1U << BENCH)
#define FOR_SYSTEMS (FOR_FRAMES | 1U << INFO | 1U << LOAD)
#define FOR_ALL ((1U << COMMANDS) - 1)

static const struct option_text {
    const char *name, *value; /* `value` is NULL for a flag */
    unsigned commands;
    const char *help;
} option_texts[OPTIONS] = {
    [FORCES] = { "forces", NULL, FOR_FRAMES, "compute the forces too" },
    [VIRIAL] = { "virial", NULL, 1U << EVAL, "compute the virial tensor too" },
    [FRAMES] = { "frames", "N|START:STOP[:STEP]", FOR_FRAMES,
                 "only frame N, or those from START (from 0) and below STOP" },
    [STRIDE] = { "stride", "N", FOR_FRAMES, "only every Nth frame" },
    [CSV] = { "csv", NULL, 1U << EVAL, "print CSV, a row a frame" },
    [SET] = { "set", "NAME=VALUE", 1U << EVAL, "set a parameter of the model" },
    [IGNORE_ELEMENTS] = { "ignore-elements", NULL, FOR_FRAMES,
                          "do not compare the frames' elements with the system's" },
    [BOX] = { "box", "system|A,B,C[,...]", FOR_SYSTEMS,
              "one box for every frame: the system's, or three edges in nm, edges and three angles in degrees, or "
              "three vectors" },
    [METHOD] = { "method", "NAME", FOR_SYSTEMS, "for a prmtop: " METHODS " (default pme with a box, else nocutoff)" },
    [CUTOFF] = { "cutoff", "NM", FOR_SYSTEMS, "for a prmtop: the cutoff (default 0.9)" },
    [SWITCH] = { "switch", "NM", FOR_SYSTEMS, "for a prmtop: where Lennard-Jones starts to be switched off" },
    [PME] = { "pme", "ALPHA,NX,NY,NZ", FOR_SYSTEMS, "for a prmtop: alpha in 1/nm, and the grid" },
    [IMPLICIT] = { "implicit", "NAME", FOR_SYSTEMS, "for a prmtop: Generalised Born, as " GB_MODELS },
    [SALT] = { "salt", "MOLAR", FOR_SYSTEMS, "for a prmtop: the salt in the implicit solvent" },
    [FAR] = { "far", NULL, 1U << BENCH, "cycle through the file's frames, not frame 0 with noise" },
    [BATCH] = { "batch", "N", 1U << BENCH, "frames a call, from 1 to 1000000" },
    [CLIENTS] = { "clients", "N", 1U << BENCH, "client processes, from 1 (the default) to 1024" },
    [SECONDS] = { "seconds", "S", 1U << BENCH, "how long to measure, from 0.001 to 86400 (default 2)" },
    [WORKERS] = { "workers", NULL, 1U << STATUS, "show what each worker is doing" },
    [PROMETHEUS] = { "prometheus", NULL, 1U << STATUS, "print metrics in Prometheus's text format" },
    [INTERVAL] = { "interval", "S", 1U << TOP, "the time between views, from 0.01 to 86400 (default 1)" },
    [COUNT] = { "count", "N", 1U << TOP, "print N plain snapshots, and end" },
    [UNITS] = { "units", "kj|kcal", FOR_ALL, "kJ/mol and kJ/mol/nm (the default), or kcal/mol and kcal/mol/A" },
    [JSON] = { "json", NULL, FOR_ALL, "print JSON, one object a line" },
    [PRECISION] = { "precision", "mixed|double", FOR_ALL, "the arithmetic to use (default mixed)" },
    [ENGINE] = { "engine", "gpu|cpu", FOR_ALL, "use only a daemon with this engine" },
    [SOCKET] = { "socket", "PATH", FOR_ALL, "the daemon's socket (default $ERG_SOCKET, else found or started)" },
    [TIMEOUT] = { "timeout", "S", FOR_ALL,
                  "fail if one call to the daemon takes longer, from 0.001 to 86400 (default $ERG_TIMEOUT)" },
    [HELP] = { "help", NULL, FOR_ALL, "print this help" },
    [VERSION] = { "version", NULL, FOR_ALL, "print the version" },
};

static const struct units kilojoules = { "kJ/mol", "kJ/mol/nm", 1, 1 };
static const struct units kilocalories = { "kcal/mol", "kcal/mol/A", 4.184, 41.84 };

/* What was typed, before it is checked against the command. */
struct words {
    const struct command *command;
    int operand_count;
    bool given[OPTIONS];
};

#define USAGE_ERROR(...) (fail(__VA_ARGS__), EXIT_USAGE)

/* `used` columns of the first line are taken already. */
static void print_wrapped(const char *text, int used)
{
    for (; *text; used = 0) {
        const char *end = strlen(text) > HELP_WIDTH - HELP_COLUMN ? memrchr(text, ' ', HELP_WIDTH - HELP_COLUMN) : NULL;
        int length = (int)(end ? end - text : (ptrdiff_t)strlen(text));
        printf("%*s%.*s\n", HELP_COLUMN - used, "", length, text);
        text += length + (end != NULL);
    }
}

static void print_options(unsigned command_mask)
{
    puts("\nOptions:");
    for (const struct option_text *option = option_texts; option < option_texts + OPTIONS; option++) {
        if ((option->commands & command_mask) != command_mask)
            continue;
        print_wrapped(option->help, printf("  --%s %s", option->name, option->value ? option->value : ""));
    }
}

static void print_help(const struct command *command)
{
    if (command) {
        printf("Usage: erg %s [OPTION]... %s\n%s.\n", command->name, command->operands, command->summary);
    } else {
        puts("Usage: erg COMMAND [OPTION]...\nMolecular energies and forces, from an ergd daemon.\n\nCommands:");
        for (const struct command *each = commands; each < commands + COMMANDS; each++)
            printf("  %-7s%-19s%s\n", each->name, each->operands, each->summary);
    }
    print_options(command ? 1U << (command - commands) : FOR_ALL);
    if (!command || strstr(command->operands, "SYSTEM"))
        puts("\nSYSTEM is an OpenMM System XML file or an Amber prmtop. COORDS is PDB, GRO, XYZ, Amber rst7, mdcrd or\n"
             "NetCDF, DCD, XTC or TRR. Either may be gzipped, or be - for standard input.");
    if (!command)
        puts("'erg COMMAND --help' lists a command's own options.");
}

static bool parse_assignment(struct options *options, const char *text)
{
    const char *sign = strchr(text, '=');
    double value = 0;
    if (!options->assignment)
        options->assignment = text;
    return sign && sign != text && parse_number(&value, sign + 1, -DBL_MAX, DBL_MAX);
}

/* Through the environment it bounds connecting and opening too, which come before erg_set_timeout() can. */
static bool parse_timeout(const char *text)
{
    double seconds = 0;
    char plain[32];
    if (!parse_number(&seconds, text, 1e-3, MAX_SECONDS))
        return false;
    snprintf(plain, sizeof plain, "%.15g", seconds);
    return setenv("ERG_TIMEOUT", plain, true) == 0;
}

static bool parse_reading_value(struct erg_read_options *reading, enum option_id id, const char *text)
{
    switch (id) {
    case METHOD:
        reading->method = text;
        return is_one_of(text, METHODS);
    case CUTOFF:
        return parse_number(&reading->cutoff, text, DBL_MIN, DBL_MAX);
    case SWITCH:
        return parse_number(&reading->switch_distance, text, DBL_MIN, DBL_MAX);
    case PME:
        return parse_pme(reading, text);
    case IMPLICIT:
        reading->implicit = text;
        return is_one_of(text, GB_MODELS);
    default:
        return parse_number(&reading->salt, text, 0, DBL_MAX);
    }
}

static bool parse_value(struct options *options, enum option_id id, const char *text)
{
    switch (id) {
    case SET:
        return parse_assignment(options, text);
    case BOX:
        options->box_source = strcasecmp(text, "system") == 0 ? BOX_OF_SYSTEM : BOX_GIVEN;
        options->reading.box = options->box_source == BOX_GIVEN ? options->box : NULL;
        return options->box_source == BOX_OF_SYSTEM || parse_box(options->box, text);
    case FRAMES:
        return parse_range(&options->frames, text);
    case STRIDE:
        return parse_count(&options->frames.step, text, MAX_FRAME);
    case BATCH:
        return parse_count(&options->batch, text, MAX_BATCH);
    case CLIENTS:
        return parse_count(&options->clients, text, MAX_CLIENTS);
    case SECONDS:
        return parse_number(&options->seconds, text, 1e-3, MAX_SECONDS);
    case TIMEOUT:
        return parse_timeout(text);
    case INTERVAL:
        return parse_number(&options->interval, text, 0.01, MAX_SECONDS);
    case COUNT:
        return parse_count(&options->count, text, MAX_FRAME);
    case UNITS:
        options->units = strcasecmp(text, "kcal") == 0 ? &kilocalories : &kilojoules;
        return is_one_of(text, "kj|kcal");
    case PRECISION:
        options->precision = strcasecmp(text, "double") == 0 ? ERG_DOUBLE : ERG_MIXED;
        return is_one_of(text, "mixed|double");
    case ENGINE:
        options->engine = strcasecmp(text, "gpu") == 0 ? "gpu" : "cpu";
        return is_one_of(text, "gpu|cpu");
    case SOCKET:
        options->socket = text;
        return *text;
    default:
        return parse_reading_value(&options->reading, id, text);
    }
}

static int take_option(struct options *options, struct words *words, enum option_id id, const char *value)
{
    const struct option_text *option = &option_texts[id];
    words->given[id] = true;
    if (!option->value || parse_value(options, id, value))
        return 0;
    return USAGE_ERROR("\"%s\" will not do for --%s %s: %s", value, option->name, option->value, option->help);
}

static int take_operand(struct options *options, struct words *words, const char *word)
{
    if (words->command) {
        if (words->operand_count < MAX_OPERANDS)
            options->operands[words->operand_count] = strcmp(word, "-") == 0 ? "/dev/stdin" : word;
        words->operand_count++;
        return 0;
    }
    if (strcmp(word, "help") == 0)
        return take_option(options, words, HELP, "");
    for (const struct command *command = commands; command < commands + COMMANDS; command++)
        if (strcmp(command->name, word) == 0)
            words->command = command;
    return words->command ? 0 : USAGE_ERROR("there is no command \"%s\"; try 'erg --help'", word);
}

static int take_words(struct options *options, struct words *words, int argc, char **argv)
{
    struct option table[OPTIONS + 1] = { 0 };
    for (int id = 0; id < OPTIONS; id++)
        table[id] = (struct option){ .name = option_texts[id].name,
                                     .has_arg = option_texts[id].value ? required_argument : no_argument,
                                     .val = FIRST_OPTION_CODE + id };
    int status = 0, code = 0;
    while (!status && (code = getopt_long(argc, argv, "-h", table, NULL)) != -1) {
        if (code == OPERAND_CODE)
            status = take_operand(options, words, optarg);
        else if (code == '?') /* getopt_long() has named the option. */
            status = USAGE_ERROR("try 'erg --help'");
        else
            status = take_option(options, words, code == 'h' ? HELP : code - FIRST_OPTION_CODE, optarg);
    }
    for (int i = optind; i < argc && !status; i++) /* those after "--" */
        status = take_operand(options, words, argv[i]);
    return status;
}

static int check_words(const struct words *words)
{
    const struct command *command = words->command;
    if (!command)
        return USAGE_ERROR("no command was given; try 'erg --help'");
    for (int id = 0; id < OPTIONS; id++)
        if (words->given[id] && !(option_texts[id].commands & 1U << (command - commands)))
            return USAGE_ERROR("%s has no option --%s; try 'erg %s --help'", command->name, option_texts[id].name,
                               command->name);
    if (words->operand_count != command->operand_count)
        return USAGE_ERROR("%s takes %s; try 'erg %s --help'", command->name,
                           command->operand_count ? command->operands : "only options", command->name);
    return 0;
}

static int choose_format(enum output_format *format, const struct words *words)
{
    static const enum option_id asked_by[] = {
        [AS_JSON] = JSON, [AS_CSV] = CSV, [AS_WORKERS] = WORKERS, [AS_PROMETHEUS] = PROMETHEUS
    };
    for (enum output_format each = AS_JSON; each <= AS_PROMETHEUS; each++) {
        if (!words->given[asked_by[each]])
            continue;
        if (*format != AS_TABLE)
            return USAGE_ERROR("give --%s or --%s, not both", option_texts[asked_by[*format]].name,
                               option_texts[asked_by[each]].name);
        *format = each;
    }
    return 0;
}

int parse_options(struct options *options, int argc, char **argv)
{
    *options =
        (struct options){ .precision = ERG_MIXED, .units = &kilojoules, .clients = 1, .seconds = 2, .interval = 1 };
    options->frames = (struct frame_range){ .stop = SIZE_MAX, .step = 1 };
    struct words words = { 0 };
    int status = take_words(options, &words, argc, argv);
    if (status)
        return status;
    if (words.given[HELP])
        print_help(words.command);
    else if (words.given[VERSION])
        puts("erg " ERG_VERSION);
    if (words.given[HELP] || words.given[VERSION])
        return 0;
    if ((status = check_words(&words)) || (status = choose_format(&options->format, &words)))
        return status;
    options->run = words.command->run;
    options->virial = words.given[VIRIAL];
    options->ignore_elements = words.given[IGNORE_ELEMENTS];
    options->forces = words.given[FORCES];
    options->far = words.given[FAR];
    return 0;
}
