/* One table of commands and one of options, from which come both parsing and help. */
#ifndef ERG_CLI_USAGE_H
#define ERG_CLI_USAGE_H

#include "client/cli/cli.h"

#define METHODS "nocutoff|cutoff|ewald|pme|ljpme"
#define GB_MODELS "hct|obc1|obc2|gbn|gbn2"

enum command_id {
    EVAL,
    MATRIX,
    GROUPS,
    CONTACTS,
    MINIMIZE,
    MC,
    SCORE,
    BINDING,
    IPI,
    BENCH,
    INFO,
    STATUS,
    TOP,
    LOAD,
    UNLOAD,
    COMMANDS
};

enum option_id {
    OUT,
    TOLERANCE,
    STEPS,
    MOVES,
    TEMPERATURE,
    SEED,
    TRANSLATION,
    ROTATION,
    PRESSURE,
    VOLUME_EVERY,
    VOLUME_STEP,
    CHAINS,
    EVERY,
    FREEZE,
    BY,
    GROUP,
    PER_ATOM,
    PARTS,
    MEAN,
    TOP_ROWS,
    FORCES,
    VIRIAL,
    DERIVATIVES,
    STATES,
    LIGAND,
    POSES,
    FRAMES,
    STRIDE,
    SHARD,
    CSV,
    SET,
    NAMES,
    SELECT,
    IGNORE_ELEMENTS,
    BOX,
    METHOD,
    CUTOFF,
    SWITCH,
    PME,
    IMPLICIT,
    SALT,
    WITHIN,
    ABOVE,
    BETWEEN,
    AND,
    ENERGIES,
    WAIT,
    IGNORE_CONSTRAINTS,
    FAR,
    HOLD,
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

struct command {
    const char *name, *operands;
    int operand_count;
    int (*run)(const struct options *options);
    const char *summary;
};

struct option_text {
    const char *name, *value; /* `value` is NULL for a flag */
    unsigned commands;
    const char *help;
};

extern const struct command commands[COMMANDS];
extern const struct option_text option_texts[OPTIONS];

/* Whether the command cannot do without that option. */
bool is_required(const struct command *command, enum option_id id);
/* For NULL, that of erg as a whole. */
void print_help(const struct command *command);

#endif
