/* Parses the command line, by the tables of usage.c. */
#include "client/cli/shard.h"
#include "client/cli/usage.h"
#include "client/cli/values.h"

#include <float.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_BATCH 1e6
#define MAX_CHAINS 1e6
#define MAX_CLIENTS 1024
#define MAX_SECONDS 86400
#define FIRST_OPTION_CODE 256 /* past any character that getopt_long() returns */
#define OPERAND_CODE 1
#define STANDARD_INPUT "/dev/stdin"

static const struct units kilojoules = { "kJ/mol", "kJ/mol/nm", 1, 1 };
static const struct units kilocalories = { "kcal/mol", "kcal/mol/A", 4.184, 41.84 };

/* What was typed, before it is checked against the command. */
struct words {
    const struct command *command;
    int operand_count;
    const char *surplus; /* the first operand too many */
    bool given[OPTIONS];
};

static const char *input_path(const char *word)
{
    return strcmp(word, "-") == 0 ? STANDARD_INPUT : word;
}

/* It cuts the word short, so that the name is a string of its own. */
static bool parse_assignment(struct options *options, char *text)
{
    struct assignment *assignment = &options->assignments[options->assignment_count++];
    char *sign = strrchr(text, '=');
    if (!sign || sign == text || !parse_number(&assignment->value, sign + 1, -DBL_MAX, DBL_MAX))
        return false;
    *sign = '\0';
    assignment->name = text;
    return true;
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

static bool parse_run_value(struct options *options, enum option_id id, const char *text)
{
    struct erg_sweep_request *sweep = &options->sweep;
    switch (id) {
    case OUT:
        options->out = strcmp(text, "-") == 0 ? "/dev/stdout" : text;
        return *text;
    case TOLERANCE:
        return parse_number(&options->tolerance, text, DBL_MIN, DBL_MAX);
    case STEPS:
        return parse_count(&options->steps, text, UINT32_MAX);
    case MOVES:
        return parse_whole(&sweep->moves, text);
    case TEMPERATURE:
        return parse_number(&sweep->temperature, text, DBL_MIN, DBL_MAX);
    case SEED:
        return parse_whole(&sweep->seed, text);
    case TRANSLATION:
        return parse_number(&sweep->translation, text, DBL_MIN, DBL_MAX);
    case ROTATION:
        return parse_number(&sweep->rotation, text, DBL_MIN, DBL_MAX);
    case PRESSURE:
        options->has_pressure = true;
        return parse_number(&sweep->pressure, text, -DBL_MAX, DBL_MAX);
    case VOLUME_EVERY:
        return parse_count(&options->volume_every, text, UINT32_MAX);
    case VOLUME_STEP:
        return parse_number(&sweep->volume_step, text, DBL_MIN, DBL_MAX);
    case CHAINS:
        return parse_count(&options->chains, text, MAX_CHAINS);
    case EVERY:
        return parse_whole(&options->every, text) && options->every;
    default:
        options->frozen = text;
        return !looks_like_ranges(text) || parse_atoms(NULL, MAX_FRAME, text);
    }
}

static bool parse_value(struct options *options, enum option_id id, char *text)
{
    switch (id) {
    case SET:
        return parse_assignment(options, text);
    case STATES:
        options->states = input_path(text);
        return *text;
    case NAMES:
        options->names = input_path(text);
        return *text;
    case SELECT:
        options->select = text;
        return true;
    case BY:
        options->by = text;
        return is_one_of(text, "residue|molecule");
    case GROUP:
        options->groups[options->group_count++] = text;
        return true;
    case TOP_ROWS:
        return parse_count(&options->top, text, MAX_FRAME);
    case BOX:
        options->box_source = strcasecmp(text, "system") == 0 ? BOX_OF_SYSTEM : BOX_GIVEN;
        options->reading.box = options->box_source == BOX_GIVEN ? options->box : NULL;
        return options->box_source == BOX_OF_SYSTEM || parse_box(options->box, text);
    case LIGAND:
        options->ligand = text;
        return true;
    case POSES:
        options->poses = input_path(text);
        return *text;
    case FRAMES:
        return parse_range(&options->frames, text);
    case STRIDE:
        return parse_count(&options->frames.step, text, MAX_FRAME);
    case SHARD:
        return parse_shard(&options->shard, text);
    case WAIT:
        return parse_number(&options->wait, text, 0, MAX_SECONDS);
    case WITHIN:
        return parse_number(&options->within, text, DBL_MIN, ERG_MAX_COORDINATE);
    case ABOVE:
        options->by_energy = true;
        return parse_number(&options->above, text, -DBL_MAX, DBL_MAX);
    case BETWEEN:
    case AND:
        options->between[id == AND] = text;
        return true;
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
        return id <= FREEZE ? parse_run_value(options, id, text) : parse_reading_value(&options->reading, id, text);
    }
}

static int take_option(struct options *options, struct words *words, enum option_id id, char *value)
{
    const struct option_text *option = &option_texts[id];
    if (id == FREEZE && words->given[id])
        return USAGE_ERROR("give --freeze once, with \"or\" between selections or commas between ranges");
    if (id == SELECT && words->given[id])
        return USAGE_ERROR("give --select once, with \"or\" between its parts");
    if ((id == BETWEEN || id == AND) && words->given[id])
        return USAGE_ERROR("give two selections as --between SELECTION --and SELECTION");
    if (id == LIGAND && words->given[id])
        return USAGE_ERROR("give --ligand once, with \"or\" between its parts");
    if (id == SET && options->assignment_count == MAX_ASSIGNMENTS)
        return USAGE_ERROR("--set may be given at most %d times", MAX_ASSIGNMENTS);
    if (id == GROUP && options->group_count == MAX_GIVEN_GROUPS)
        return USAGE_ERROR("--group may be given at most %d times", MAX_GIVEN_GROUPS);
    words->given[id] = true;
    if (!option->value || parse_value(options, id, value))
        return 0;
    return USAGE_ERROR("\"%s\" will not do for --%s %s: %s", value, option->name, option->value, option->help);
}

static int take_operand(struct options *options, struct words *words, const char *word)
{
    if (words->command) {
        if (words->operand_count < MAX_OPERANDS)
            options->operands[words->operand_count] = input_path(word);
        if (words->operand_count++ == words->command->operand_count)
            words->surplus = word;
        return 0;
    }
    if (strcmp(word, "help") == 0) {
        words->given[HELP] = true;
        return 0;
    }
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
            status = USAGE_ERROR("try 'erg %s --help'", words->command ? words->command->name : "COMMAND");
        else
            status = take_option(options, words, code == 'h' ? HELP : code - FIRST_OPTION_CODE, optarg);
    }
    for (int i = optind; i < argc && !status; i++) /* those after "--" */
        status = take_operand(options, words, argv[i]);
    return status;
}

/* It names all that are missing, so that one more try is enough. */
static int check_required(const struct words *words)
{
    int status = 0;
    for (int id = 0; id < OPTIONS; id++)
        if (!words->given[id] && is_required(words->command, id))
            status = USAGE_ERROR("%s needs --%s %s: %s", words->command->name, option_texts[id].name,
                                 option_texts[id].value, option_texts[id].help);
    return status;
}

static int check_fit(const struct words *words)
{
    const struct command *command = words->command;
    if (!command)
        return USAGE_ERROR("no command was given; try 'erg --help'");
    for (int id = 0; id < OPTIONS; id++) {
        if (!words->given[id] || option_texts[id].commands & 1U << (command - commands))
            continue;
        if (id == OUT)
            return USAGE_ERROR("%s has no option --out; it prints to standard output, so use > FILE", command->name);
        return USAGE_ERROR("%s has no option --%s; try 'erg %s --help'", command->name, option_texts[id].name,
                           command->name);
    }
    const char *operands = command->operand_count ? command->operands : "only options";
    if (words->surplus)
        return USAGE_ERROR(
            "%s takes %s, so \"%s\" is a word too many; put quotes round a selection or a name with spaces",
            command->name, operands, words->surplus);
    if (words->operand_count < command->operand_count)
        return USAGE_ERROR("%s takes %s; try 'erg %s --help'", command->name, operands, command->name);
    return check_required(words);
}

static int check_words(const struct words *words)
{
    const struct command *command = words->command;
    if ((words->given[VOLUME_EVERY] || words->given[VOLUME_STEP]) && !words->given[PRESSURE])
        return USAGE_ERROR("the volume changes only with --pressure BAR");
    if (command == &commands[CONTACTS] && !words->given[WITHIN] && !words->given[ABOVE])
        return USAGE_ERROR("contacts needs --within NM, --above ENERGY or both");
    if (words->given[AND] && !words->given[BETWEEN])
        return USAGE_ERROR("--and needs --between SELECTION");
    if (command == &commands[SCORE] && words->given[FORCES] && !words->given[JSON])
        return USAGE_ERROR("score prints forces only with --json");
    if (words->given[STATES] && words->given[FORCES])
        return USAGE_ERROR("a matrix has no forces; give --states or --forces, not both");
    if (command == &commands[MATRIX] &&
        (words->given[OUT] != words->given[TEMPERATURE] || (words->given[PRESSURE] && !words->given[OUT])))
        return USAGE_ERROR("reduced potentials need both --temperature K and --out FILE.npy");
    return 0;
}

/* Nothing in a mean of one part shows that it is not that of the whole, and standard errors cannot be joined at all. */
static int check_shard(const struct words *words)
{
    if (words->given[SHARD] && words->given[MEAN])
        return USAGE_ERROR("a shard has no --mean; print each frame with --csv, join the parts and average those");
    if (words->given[SHARD] && words->command == &commands[BINDING] && !words->given[CSV])
        return USAGE_ERROR("a shard has no means; print each frame with --csv, join the parts and average those");
    return 0;
}

static int check_standard_input(const struct options *options)
{
    const char *inputs[] = { options->operands[0], options->operands[1], options->states, options->names,
                             options->poses };
    int readers = 0;
    for (size_t i = 0; i < sizeof inputs / sizeof *inputs; i++)
        readers += inputs[i] && strcmp(inputs[i], STANDARD_INPUT) == 0;
    return readers > 1 ? USAGE_ERROR("only one file can be standard input") : 0;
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
    *options = (struct options){
        .precision = ERG_MIXED, .units = &kilojoules, .clients = 1, .chains = 1, .seconds = 2, .interval = 1, .wait = 60
    };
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
    if ((status = check_fit(&words)) || (status = check_words(&words)) || (status = check_shard(&words)) ||
        (status = check_standard_input(options)) || (status = choose_format(&options->format, &words)) ||
        (status = shard_settle(options)))
        return status;
    options->run = words.command->run;
    options->virial = words.given[VIRIAL];
    options->derivatives = words.given[DERIVATIVES];
    options->ignore_elements = words.given[IGNORE_ELEMENTS];
    options->ignore_constraints = words.given[IGNORE_CONSTRAINTS];
    options->forces = words.given[FORCES];
    options->energies = words.given[ENERGIES];
    options->per_atom = words.given[PER_ATOM];
    options->parts = words.given[PARTS];
    options->mean = words.given[MEAN];
    options->far = words.given[FAR];
    options->hold = words.given[HOLD];
    return 0;
}
