#include "client/cli/usage.h"

#include <stdio.h>
#include <string.h>

#define HELP_COLUMN 32
#define HELP_WIDTH 100

const struct command commands[COMMANDS] = {
    [EVAL] = { "eval", "SYSTEM COORDS", 2, run_eval, "Print the energy of each frame, term by term" },
    [MATRIX] = { "matrix", "SYSTEM COORDS", 2, run_matrix, "Print the energy of each frame in each of many states" },
    [CONTACTS] = { "contacts", "SYSTEM COORDS", 2, run_contacts,
                   "List the pairs of atoms within a distance or above an energy" },
    [GROUPS] = { "groups", "SYSTEM COORDS", 2, run_groups, "Split the energy by pairs of groups, or by atom" },
    [MINIMIZE] = { "minimize", "SYSTEM COORDS", 2, run_minimize, "Take each frame to a minimum of the energy" },
    [MC] = { "mc", "SYSTEM COORDS", 2, run_mc, "Run Metropolis Monte Carlo on whole molecules" },
    [SCORE] = { "score", "SYSTEM COORDS", 2, run_score, "Rank a ligand's poses by their interaction energy" },
    [BINDING] = { "binding", "SYSTEM COORDS", 2, run_binding, "Average complex minus receptor minus ligand (MM/GBSA)" },
    [IPI] = { "ipi", "SYSTEM ADDRESS", 2, run_ipi, "Serve forces to i-PI, for all the beads at once" },
    [BENCH] = { "bench", "SYSTEM COORDS", 2, run_bench, "Time the blocking call, from separate client processes" },
    [INFO] = { "info", "SYSTEM", 1, run_info, "Say what a system holds and which settings apply" },
    [STATUS] = { "status", "", 0, run_status, "Show the daemon's state" },
    [TOP] = { "top", "", 0, run_top, "Watch the daemon's users, rates and latency" },
    [LOAD] = { "load", "SYSTEM", 1, run_load, "Leave a model in the daemon and print its id" },
    [UNLOAD] = { "unload", "ID", 1, run_unload, "Release a model that load left" },
};

#define FOR_RUNS (1U << MINIMIZE | 1U << MC)
#define FOR_ENERGIES (1U << EVAL | 1U << BENCH)
#define FOR_LIGANDS (1U << SCORE | 1U << BINDING)
#define FOR_FRAMES (FOR_LIGANDS | FOR_ENERGIES | FOR_RUNS | 1U << MATRIX | 1U << GROUPS | 1U << CONTACTS)
#define FOR_SHARDS (FOR_FRAMES & ~(1U << MC | 1U << BENCH))
#define FOR_SYSTEMS (FOR_FRAMES | 1U << IPI | 1U << INFO | 1U << LOAD)
#define FOR_ALL ((1U << COMMANDS) - 1)

const struct option_text option_texts[OPTIONS] = {
    [OUT] = { "out", "FILE", FOR_RUNS | 1U << MATRIX,
              "where the frames go: NAME.xyz or NAME.pdb, perhaps with .gz, or - for standard output; for matrix, the "
              "reduced potentials: NAME.npy" },
    [TOLERANCE] = { "tolerance", "F", 1U << MINIMIZE, "the RMS force to reach, above 0, in kJ/mol/nm (default 10)" },
    [STEPS] = { "steps", "N", 1U << MINIMIZE, "at most so many evaluations a frame, from 1 (default no limit)" },
    [MOVES] = { "moves", "N", 1U << MC, "moves for each chain, a whole number such as 5000 or 1e6" },
    [TEMPERATURE] = { "temperature", "K", 1U << MC | 1U << MATRIX, "in kelvin, above 0" },
    [SEED] = { "seed", "S", 1U << MC, "a whole number from 0 and below 2^64, which fixes the moves" },
    [TRANSLATION] = { "translation", "NM", 1U << MC, "the longest step along each axis, above 0 (default 0.02)" },
    [ROTATION] = { "rotation", "RADIANS", 1U << MC, "the largest turn about each axis, above 0 (default 0.3)" },
    [PRESSURE] = { "pressure", "BAR", 1U << MC | 1U << MATRIX,
                   "let the volume change, at this pressure; for matrix, add pV" },
    [VOLUME_EVERY] = { "volume-every", "N", 1U << MC,
                       "every Nth move is one of the volume (default one more than the molecules)" },
    [VOLUME_STEP] = { "volume-step", "X", 1U << MC, "the largest change of ln V, above 0 (default 0.01)" },
    [CHAINS] = { "chains", "N", 1U << MC,
                 "independent chains, from 1 (the default) to 1000000, which start from the frames in turn" },
    [EVERY] = { "every", "N", 1U << MC, "write a frame after every N moves, not only after the last" },
    [FREEZE] = { "freeze", "ATOMS", FOR_RUNS,
                 "hold the atoms of a selection, such as backbone, or of ranges N|START:STOP[,...], from 0 and below "
                 "STOP; for mc, their molecules" },
    [BY] = { "by", "residue|molecule", 1U << GROUPS, "make a group of each" },
    [GROUP] = { "group", "SELECTION", 1U << GROUPS, "make a group of these atoms; give it once for each" },
    [PER_ATOM] = { "per-atom", NULL, 1U << GROUPS, "give each atom's share of the energy" },
    [PARTS] = { "parts", NULL, 1U << GROUPS, "in JSON, give Lennard-Jones, Coulomb, GB and the rest apart too" },
    [MEAN] = { "mean", NULL, 1U << GROUPS, "print only the means over the frames" },
    [TOP_ROWS] = { "top", "N", 1U << GROUPS | 1U << SCORE,
                   "how many to rank, from 1 (default 20 in a table of groups, and all poses)" },
    [FORCES] = { "forces", NULL, FOR_ENERGIES | 1U << SCORE, "compute the forces too" },
    [VIRIAL] = { "virial", NULL, 1U << EVAL, "compute the virial tensor too" },
    [DERIVATIVES] = { "derivatives", NULL, 1U << EVAL, "compute the energy's derivative by each parameter too" },
    [STATES] = { "states", "FILE", 1U << MATRIX | 1U << BENCH,
                 "the states of a matrix, as a JSON list such as [{\"lambda\": 0}, {\"lambda\": 1}]" },
    [LIGAND] = { "ligand", "SELECTION", FOR_LIGANDS, "whole molecules, as in 'resname LIG'; the rest is the receptor" },
    [POSES] = { "poses", "FILE", 1U << SCORE,
                "frames of the ligand's atoms only, to score against the receptor in the first frame of COORDS" },
    [FRAMES] = { "frames", "N|START:STOP[:STEP]", FOR_FRAMES,
                 "only frame N, or those from START (from 0) and below STOP" },
    [STRIDE] = { "stride", "N", FOR_FRAMES, "only every Nth frame" },
    [SHARD] = { "shard", "I/N|slurm", FOR_SHARDS,
                "only part I, from 0, of N parts of the frames, or this Slurm task's part; cat joins their outputs, "
                "and --out NAME.EXT becomes NAME.I-of-N.EXT" },
    [CSV] = { "csv", NULL, FOR_LIGANDS | 1U << EVAL | 1U << MATRIX | 1U << GROUPS | 1U << CONTACTS, "print CSV" },
    [SET] = { "set", "NAME=VALUE", FOR_FRAMES | 1U << IPI,
              "set a global parameter to a finite number; give it once for each" },
    [NAMES] = { "names", "FILE", FOR_FRAMES | 1U << INFO,
                "a PDB, GRO or prmtop that names the atoms (default COORDS, else the prmtop, else NAME.pdb or NAME.gro "
                "beside NAME.xml)" },
    [SELECT] = { "select", "SELECTION", 1U << INFO, "list the atoms that match, as in 'resid 1-10 and not hydrogen'" },
    [IGNORE_ELEMENTS] = { "ignore-elements", NULL, FOR_FRAMES | 1U << INFO,
                          "do not compare the frames' elements with the system's" },
    [BOX] = { "box", "system|A,B,C[,...]", FOR_SYSTEMS & ~(1U << IPI),
              "one box for every frame: the system's, or three edges in nm, edges and three angles in degrees, or "
              "three vectors" },
    [METHOD] = { "method", "NAME", FOR_SYSTEMS, "for a prmtop: " METHODS " (default pme with a box, else nocutoff)" },
    [CUTOFF] = { "cutoff", "NM", FOR_SYSTEMS, "for a prmtop: the cutoff (default 0.9)" },
    [SWITCH] = { "switch", "NM", FOR_SYSTEMS, "for a prmtop: where Lennard-Jones starts to be switched off" },
    [PME] = { "pme", "ALPHA,NX,NY,NZ", FOR_SYSTEMS, "for a prmtop: alpha in 1/nm, and the grid" },
    [IMPLICIT] = { "implicit", "NAME", FOR_SYSTEMS, "for a prmtop: Generalised Born, as " GB_MODELS },
    [SALT] = { "salt", "MOLAR", FOR_SYSTEMS, "for a prmtop: the salt in the implicit solvent" },
    [WITHIN] = { "within", "NM", 1U << CONTACTS, "only pairs nearer than this distance, which is above 0" },
    [ABOVE] = { "above", "ENERGY", 1U << CONTACTS, "only pairs whose energy is above this finite one, in --units" },
    [BETWEEN] = { "between", "SELECTION", 1U << CONTACTS, "only pairs that have one of these atoms" },
    [AND] = { "and", "SELECTION", 1U << CONTACTS, "with --between: only pairs whose other atom is one of these" },
    [ENERGIES] = { "energies", NULL, 1U << CONTACTS, "print each pair's energy too, as --above does" },
    [WAIT] = { "wait", "S", 1U << IPI, "how long to wait for i-PI to listen, from 0 to 86400 (default 60)" },
    [IGNORE_CONSTRAINTS] = { "ignore-constraints", NULL, 1U << IPI,
                             "serve a system that has constraints, which i-PI must then hold itself" },
    [FAR] = { "far", NULL, 1U << BENCH, "cycle through the file's frames, not frame 0 with noise" },
    [HOLD] = { "hold", NULL, 1U << BENCH, "once set up, print 'ready' and wait for a line on standard input" },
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

bool is_required(const struct command *command, enum option_id id)
{
    if (command == &commands[MATRIX])
        return id == STATES;
    bool has_no_default = id == OUT || id == LIGAND || id == MOVES || id == TEMPERATURE || id == SEED;
    return has_no_default && option_texts[id].commands >> (command - commands) & 1;
}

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

void print_help(const struct command *command)
{
    if (command) {
        printf("Usage: erg %s [OPTION]... %s", command->name, command->operands);
        for (int id = 0; id < OPTIONS; id++)
            if (is_required(command, id))
                printf(" --%s %s", option_texts[id].name, option_texts[id].value);
        printf("\n%s.\n", command->summary);
    } else {
        puts("Usage: erg COMMAND [OPTION]...\nMolecular energies and forces, from an ergd daemon.\n\nCommands:");
        for (const struct command *each = commands; each < commands + COMMANDS; each++)
            printf("  %-10s%-16s%s\n", each->name, each->operands, each->summary);
    }
    print_options(command ? 1U << (command - commands) : FOR_ALL);
    if (command == &commands[IPI])
        puts(
            "\nSYSTEM is an OpenMM System XML file or an Amber prmtop. ADDRESS is that of i-PI's <ffsocket>: its NAME\n"
            "or the socket's path in the modes unix and shm, or HOST:PORT in the mode inet.");
    else if (!command || strstr(command->operands, "SYSTEM"))
        puts("\nSYSTEM is an OpenMM System XML file or an Amber prmtop. COORDS is PDB, GRO, XYZ, Amber rst7, mdcrd or\n"
             "NetCDF, DCD, XTC or TRR. Either may be gzipped, or be - for standard input.");
    if (!command)
        puts("'erg COMMAND --help' lists a command's own options.");
}
