/* Times Monte Carlo through the calls of erg.h, for moves.py. It prints a line of JSON for each job. */
#include <erg.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define USAGE "usage: moves-timer SOCKET SYSTEM COORDS SECONDS KELVIN JOB:COUNT...\n"
#define POOL 16384 /* different moves, which the calls take in turn */
#define MOST_CALLS (1 << 20)
#define WARM_UP_SHARE 0.1
#define STEP_NM 0.01
#define JITTER_NM 0.002
#define SIDE_CHAIN_ATOMS 12
#define VOLUME_INTERVAL 1000

struct bench {
    erg_handle *handle;
    double seconds, kelvin;
    size_t atoms, molecules;
    double *positions, box[9];
    int32_t *molecule_of, *sizes, *starts; /* A molecule's atoms are taken to lie together. */
    int32_t *indices;                      /* 0, 1, 2 and so on */
    size_t solvent_size;                   /* that of the last molecule */

    size_t count; /* of the job's candidates, places or chains */
    struct erg_move moves[POOL];
    double *places, changes[POOL], microseconds[MOST_CALLS];
};

static _Noreturn void die(const char *cause)
{
    fprintf(stderr, "moves-timer: %s\n", cause);
    exit(EXIT_FAILURE);
}

static int check(int result)
{
    if (result < 0)
        die(erg_message());
    return result;
}

static void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count, size);
    if (!memory)
        die("out of memory");
    return memory;
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static double within(double size)
{
    return size * (2 * drand48() - 1);
}

static size_t below(size_t count)
{
    return (size_t)lrand48() % count;
}

/* Adds a move of some neighbours in the list of atoms, from where the file has them. */
static void add_move(struct bench *bench, size_t index, size_t first, size_t count, double step, double jitter)
{
    double *to = bench->places + 3 * count * index, shift[3] = { within(step), within(step), within(step) };
    for (size_t k = 0; k < 3 * count; k++)
        to[k] = bench->positions[3 * first + k] + shift[k % 3] + within(jitter);
    bench->moves[index] = (struct erg_move){ .count = count, .atoms = bench->indices + first, .positions = to };
}

static void plan_solvent_moves(struct bench *bench)
{
    for (size_t index = 0; index < POOL;) {
        size_t molecule = below(bench->molecules);
        if ((size_t)bench->sizes[molecule] == bench->solvent_size)
            add_move(bench, index++, (size_t)bench->starts[molecule], bench->solvent_size, STEP_NM, 0);
    }
    check(erg_set_state(bench->handle, bench->positions, bench->box, NULL, NULL));
}

static void plan_side_chain_moves(struct bench *bench)
{
    if (bench->sizes[0] <= SIDE_CHAIN_ATOMS)
        die("the first molecule is too small to have side chains");
    for (size_t index = 0; index < POOL; index++)
        add_move(bench, index, below((size_t)bench->sizes[0] - SIDE_CHAIN_ATOMS), SIDE_CHAIN_ATOMS, 0, JITTER_NM);
    check(erg_set_state(bench->handle, bench->positions, bench->box, NULL, NULL));
}

static void plan_insertions(struct bench *bench)
{
    for (size_t index = 0; index < POOL; index++)
        add_move(bench, index, bench->atoms - bench->solvent_size, bench->solvent_size, bench->box[0], 0);
    uint8_t *present = allocate(bench->molecules, 1);
    memset(present, 1, bench->molecules - 1);
    check(erg_set_state(bench->handle, bench->positions, bench->box, present, NULL));
    free(present);
}

/* One atom is out of place, and another at each call. */
static void call_energy(struct bench *bench, size_t first)
{
    double *moved = bench->positions + 3 * (size_t)bench->moves[first].atoms[0], was = *moved;
    *moved = bench->moves[first].positions[0];
    check(erg_energy(bench->handle, bench->positions, bench->box, bench->changes, NULL));
    *moved = was;
}

static void call_trial(struct bench *bench, size_t first)
{
    check(erg_trial(bench->handle, bench->moves + first, bench->count, bench->changes));
}

static void call_trial_and_commit(struct bench *bench, size_t first)
{
    call_trial(bench, first);
    if (below(2))
        check(erg_commit(bench->handle, 0));
}

static void call_widom(struct bench *bench, size_t first)
{
    check(erg_widom(bench->handle, bench->molecules - 1, bench->count, bench->moves[first].positions, bench->changes));
}

static int rising(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* One reading of the clock ends a call and begins the next, so the times add up to the whole. */
static void time_calls(struct bench *bench, void (*call)(struct bench *bench, size_t first))
{
    size_t calls = 0, turn = 0, turns = POOL / bench->count;
    call(bench, 0);
    for (double until = now() + WARM_UP_SHARE * bench->seconds; now() < until;)
        call(bench, ++turn % turns * bench->count);
    double began = now(), ended = began;
    for (; calls < MOST_CALLS && ended < began + bench->seconds; calls++) {
        double before = ended;
        call(bench, ++turn % turns * bench->count);
        ended = now();
        bench->microseconds[calls] = 1e6 * (ended - before);
    }
    qsort(bench->microseconds, calls, sizeof(double), rising);
    printf("{\"mean_us\":%g,\"p50_us\":%g,\"p99_us\":%g}\n", 1e6 * (ended - began) / (double)calls,
           bench->microseconds[calls / 2], bench->microseconds[calls * 99 / 100]);
}

/* Sweeps grow until one fills most of the time. */
static void time_sweeps(struct bench *bench, uint32_t volume_interval)
{
    const size_t count = bench->count, coordinates = 3 * bench->atoms;
    struct erg_chains chains = { count, allocate(count * coordinates, sizeof(double)),
                                 allocate(count, sizeof bench->box), allocate(count, sizeof(struct erg_chain)) };
    for (size_t chain = 0; chain < count; chain++) {
        memcpy(chains.positions + chain * coordinates, bench->positions, coordinates * sizeof(double));
        memcpy(chains.boxes + 9 * chain, bench->box, sizeof bench->box);
    }
    struct erg_sweep_request sweep = {
        .moves = 1, .seed = 1, .temperature = bench->kelvin, .volume_interval = volume_interval, .pressure = 1
    };
    check(erg_sweep_chains(bench->handle, &sweep, &chains));
    double elapsed = 0;
    while (elapsed < 0.7 * bench->seconds) {
        sweep.moves = (uint64_t)ceil((double)sweep.moves * fmin(32, bench->seconds / elapsed));
        double began = now();
        check(erg_sweep_chains(bench->handle, &sweep, &chains));
        elapsed = now() - began;
    }
    printf("{\"per_second\":%g,\"accepted\":%g}\n", (double)(sweep.moves * count) / elapsed,
           (double)chains.chains->accepted / (double)chains.chains->moves);
    free(chains.positions);
    free(chains.boxes);
    free(chains.chains);
}

static const struct job {
    const char *name;
    void (*plan)(struct bench *bench); /* NULL for a sweep */
    void (*call)(struct bench *bench, size_t first);
    uint32_t volume_interval;
} JOBS[] = {
    { "energy", plan_solvent_moves, call_energy, 0 },
    { "trial", plan_solvent_moves, call_trial, 0 },
    { "commit", plan_solvent_moves, call_trial_and_commit, 0 },
    { "side-chain", plan_side_chain_moves, call_trial, 0 },
    { "widom", plan_insertions, call_widom, 0 },
    { "sweep", NULL, NULL, 0 },
    { "npt", NULL, NULL, VOLUME_INTERVAL },
};

static void run_job(struct bench *bench, char *text)
{
    const char *name = strsep(&text, ":");
    const struct job *job = JOBS, *end = JOBS + sizeof JOBS / sizeof *JOBS;
    while (job < end && strcmp(job->name, name) != 0)
        job++;
    bench->count = text ? strtoul(text, NULL, 10) : 0;
    if (job == end || bench->count < 1 || bench->count > POOL)
        die("a job is energy, trial, commit, side-chain, widom, sweep or npt, with a colon and a count");
    if (job->plan) {
        job->plan(bench);
        time_calls(bench, job->call);
    } else {
        time_sweeps(bench, job->volume_interval);
    }
}

static void read_case(struct bench *bench, const erg_model *model, const char *coordinates)
{
    const size_t atoms = bench->atoms = erg_model_atoms(model);
    erg_reader *reader;
    bench->positions = allocate(atoms, sizeof(double[3]));
    check(erg_reader_open_for(&reader, coordinates, model, 0));
    if (!check(erg_reader_next(reader, bench->positions, bench->box)))
        die("the file has no frame");
    erg_reader_close(reader);

    bench->molecule_of = allocate(4 * atoms, sizeof(int32_t));
    bench->sizes = bench->molecule_of + atoms;
    bench->starts = bench->sizes + atoms;
    bench->indices = bench->starts + atoms;
    bench->molecules = (size_t)check(erg_model_molecules(model, bench->molecule_of));
    for (int32_t atom = (int32_t)atoms - 1; atom >= 0; atom--) {
        bench->sizes[bench->molecule_of[atom]]++;
        bench->starts[bench->molecule_of[atom]] = bench->indices[atom] = atom;
    }
    bench->solvent_size = (size_t)bench->sizes[bench->molecules - 1];
    bench->places = allocate(POOL * (bench->solvent_size + SIDE_CHAIN_ATOMS), sizeof(double[3]));
}

int main(int argc, char **argv)
{
    static struct bench bench;
    if (argc < 7 || !((bench.seconds = strtod(argv[4], NULL)) > 0)) {
        fputs(USAGE, stderr);
        return 2;
    }
    bench.kelvin = strtod(argv[5], NULL);
    erg_model *model;
    erg_client *client;
    check(erg_model_read(&model, argv[2]));
    read_case(&bench, model, argv[3]);
    check(erg_connect(&client, argv[1], NULL));
    check(erg_open(&bench.handle, client, model, ERG_MIXED));
    erg_disconnect(client);
    erg_model_free(model);
    for (int job = 6; job < argc; job++)
        run_job(&bench, argv[job]);
    erg_close(bench.handle);
    return 0;
}
