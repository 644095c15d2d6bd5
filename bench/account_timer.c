/* For bench/account.py: where a request's time goes, and what it would cost with a launch of its own.
 *
 * One thread is both the caller and the dispatcher of an engine, so it can watch the flight recorder as a request goes
 * by, and can launch the kernel for each request on only the workers that have an order. */
#include "daemon/bells.h"
#include "daemon/dispatcher.h"
#include "daemon/ports.h"
#include "erg.h"
#include "protocol/caller_state.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>

#define USAGE "usage: account-timer gpu|cpu mixed|double SECONDS [SYSTEM COORDS]...\n"
#define FRAMES 8
#define NOISE_NM 0.002
#define WARM_CALLS 5
#define MOST_CALLS 2000

/* The moments of a request, in order. From FIRST_PHASE on, each is when that phase's first item is seen to begin. */
enum moment { CONVERTED, POSTED, FIRST_PHASE, ANSWERED = FIRST_PHASE + ERG_MAX_PHASES + 1, REPORTED, TAKEN, MOMENTS };
enum way { WATCHED, RESIDENT, LAUNCHED };

struct rig {
    struct erg_engine *engine;
    struct erg_ports ports;
    struct erg_schedule schedule;
    struct erg_bells bells;
    struct erg_port *port;
    struct erg_caller *caller;
    int64_t began_ns;
    double *moments_us;
    int gang;
    enum erg_precision precision;
};

static void check(int result)
{
    if (result >= 0)
        return;
    fprintf(stderr, "account-timer: %s\n", erg__message());
    exit(EXIT_FAILURE);
}

static void *checked(void *memory)
{
    check(memory && memory != MAP_FAILED ? 0 : ERG_NO_MEMORY());
    return memory;
}

/* Starts or stops the first `workers` of a device. */
static void switch_device(struct erg_engine *engine, int (*how)(struct erg_engine *), int workers)
{
    const int all = engine->workers;
    engine->workers = workers;
    check(how ? how(engine) : 0);
    engine->workers = all;
}

static void note(const struct rig *rig, int moment)
{
    if (isnan(rig->moments_us[moment]))
        rig->moments_us[moment] = (double)(erg__now_ns() - rig->began_ns) / 1e3;
}

static void dispatch(struct rig *rig)
{
    erg__schedule_reap(&rig->schedule);
    erg__bells_listen(&rig->bells);
    erg__schedule_assign(&rig->schedule);
}

static void watch(struct rig *rig, size_t slots)
{
    for (int worker = 0; worker < rig->gang; worker++) {
        const union erg_trace trace = { .word =
                                            __atomic_load_n(&rig->engine->mailboxes[worker].trace, __ATOMIC_RELAXED) };
        if (trace.tag == rig->schedule.workers[worker].tag && !trace.waiting && rig->schedule.workers[worker].gang)
            note(rig, FIRST_PHASE + trace.phase);
    }
    for (size_t slot = 0; slot < slots; slot++)
        if (!isnan(*(const volatile double *)erg__caller_answer_in_lane(rig->caller, (uint8_t)slot)))
            note(rig, ANSWERED);
}

/* A launch is timed until its answer is in. The kernel's leaving is not timed. */
static void make_request(struct rig *rig, const struct erg_request *request, enum way way)
{
    rig->began_ns = erg__now_ns();
    check(erg__caller_submit(rig->caller, request));
    note(rig, CONVERTED);
    dispatch(rig);
    note(rig, POSTED);
    rig->gang = rig->schedule.busy_count;
    if (way == LAUNCHED)
        switch_device(rig->engine, rig->engine->start, rig->gang);
    for (; way == WATCHED && (rig->port->source.live_tasks || isnan(rig->moments_us[ANSWERED])); dispatch(rig))
        watch(rig, erg__caller_layout(rig->caller)->slots);
    note(rig, REPORTED);
    for (int state = 0; !state; dispatch(rig))
        check(state = erg__caller_poll(rig->caller, false));
    note(rig, TAKEN);
    while (erg__schedule_has_work(&rig->schedule))
        dispatch(rig);
    if (way == LAUNCHED)
        switch_device(rig->engine, rig->engine->stop, rig->gang);
    erg__caller_reset_spent(rig->caller, SIZE_MAX); /* A caller does this while it waits. */
}

/* Moments that were never seen go last. */
static int rising(const void *left, const void *right)
{
    const double a = fmin(*(const double *)left, INFINITY), b = fmin(*(const double *)right, INFINITY);
    return (a > b) - (a < b);
}

static void time_way(struct rig *rig, struct erg_request request, size_t atoms, enum way way, double seconds,
                     double medians[MOMENTS])
{
    static double moments[MOST_CALLS][MOMENTS], column[MOST_CALLS];
    const double *frames = request.positions;
    const int64_t until_ns = erg__now_ns() + (int64_t)(seconds * 1e9);
    size_t calls = 0;
    for (size_t made = 0; calls < MOST_CALLS && (!calls || erg__now_ns() < until_ns); calls += ++made > WARM_CALLS) {
        rig->moments_us = moments[calls];
        for (int moment = 0; moment < MOMENTS; moment++)
            moments[calls][moment] = NAN;
        request.positions = frames + made % FRAMES * 3 * atoms;
        make_request(rig, &request, way);
    }
    for (int moment = 0; moment < MOMENTS; moment++) {
        for (size_t call = 0; call < calls; call++)
            column[call] = moments[call][moment];
        qsort(column, calls, sizeof *column, rising);
        medians[moment] = column[calls / 2];
    }
}

static const char *name_of_phase(const struct erg_plan *plan, uint32_t index, bool forces)
{
    static const char *const SORTING[] = { "read", "bin", "scan and rows", "place" };
    const size_t sorting = plan->cells.clusters ? ERG_COUNT(SORTING) - (plan->cells.sorters > 0) : 1;
    if (index == plan->phase_count[forces])
        return "answer";
    if (index < sorting)
        return SORTING[index];
    if (plan->phases[index].kind == ERG_PHASE_LINES)
        return "lines";
    if (plan->phases[index].kind == ERG_PHASE_PLANES_BACK)
        return "planes back";
    if (index >= plan->phase_count[0])
        return plan->features & ERG_HAS_GB ? "radii's forces" : "gather";
    return plan->features & ERG_HAS_GB && index + 1 < plan->phase_count[0] ? "radii" : "pairs";
}

static void account_for(struct rig *rig, const struct erg_request *request, size_t atoms, double seconds)
{
    struct erg_engine *engine = rig->engine;
    const struct erg_plan *plan = &rig->port->source.program->plan;
    double watched[MOMENTS], resident[MOMENTS], launched[MOMENTS];
    rig->schedule.reserved_until_ns = 0; /* Else the gang might not be the first workers. */
    switch_device(engine, engine->start, engine->workers);
    time_way(rig, *request, atoms, WATCHED, seconds, watched);
    time_way(rig, *request, atoms, RESIDENT, seconds, resident);
    switch_device(engine, engine->stop, engine->workers);
    time_way(rig, *request, atoms, LAUNCHED, seconds, launched);
    printf("{\"workers\":%d,\"resident_us\":%.2f,\"launched_us\":%.2f,\"ends_us\":[[\"convert\",%.2f],[\"ring\",%.2f]",
           rig->gang, resident[TAKEN], launched[TAKEN], watched[CONVERTED], watched[POSTED]);
    const char *stretch = "doorbell";
    for (uint32_t phase = 0; phase <= plan->phase_count[request->forces != NULL]; phase++) {
        if (isnan(watched[FIRST_PHASE + phase]))
            continue;
        printf(",[\"%s\",%.2f]", stretch, watched[FIRST_PHASE + phase]);
        stretch = name_of_phase(plan, phase, request->forces);
    }
    printf(",[\"%s\",%.2f],[\"report\",%.2f],[\"take\",%.2f]]}\n", isnan(watched[FIRST_PHASE]) ? "worker" : stretch,
           watched[ANSWERED], watched[REPORTED], watched[TAKEN]);
    fflush(stdout);
}

/* Nothing that it takes is given back before the program ends. */
static void open_lane(struct rig *rig, const erg_model *model)
{
    struct erg_program *program;
    int sockets[2];
    check(erg__program_load(&program, rig->engine, model));
    void *lane = checked(mmap(NULL, program->layout.bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
    check(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) ? ERG_FAIL(ERG_E_SYSTEM, "socketpair: %m") : 0);
    rig->port = checked(calloc(1, sizeof *rig->port));
    rig->port->source = (struct erg_source){ .program = program, .head = lane, .socket = sockets[1] };
    check(erg__ports_bind(&rig->ports, rig->port));
    check(erg__caller_create(&rig->caller, model, rig->precision));
    erg__caller_attach(rig->caller, lane, sockets[0], 0);
    erg__bells_add(&rig->bells, &rig->port->source);
}

static void account_for_case(struct rig *rig, const char *system, const char *coordinates, double seconds)
{
    erg_model *model;
    erg_reader *reader;
    check(erg_model_read(&model, system));
    check(erg__model_validate(model));
    const size_t atoms = erg_model_atoms(model);
    double box[9] = { 0 }, energy, *frames = checked(calloc((FRAMES + 1) * atoms, sizeof(double[3])));
    check(erg_reader_open_for(&reader, coordinates, model, 0));
    check(erg_reader_next(reader, frames, box));
    erg_reader_close(reader);
    unsigned short seed[3] = { 1, 2, 3 };
    for (size_t k = 3 * atoms; k < 3 * atoms * FRAMES; k++)
        frames[k] = frames[k % (3 * atoms)] + NOISE_NM * (2 * erand48(seed) - 1);
    open_lane(rig, model);
    struct erg_request request = { 1, frames, box[0] != 0 ? box : NULL, .energies = &energy };
    account_for(rig, &request, atoms, seconds);
    request.forces = frames + 3 * atoms * FRAMES;
    account_for(rig, &request, atoms, seconds);
    erg__bells_remove(&rig->bells, &rig->port->source);
    erg__caller_free(rig->caller);
    erg_model_free(model);
    free(frames);
}

int main(int argc, char **argv)
{
    static struct rig rig;
    if (argc < 4 || argc % 2) {
        fputs(USAGE, stderr);
        return 2;
    }
    check(strcmp(argv[1], "gpu") ? erg__cpu_engine_create(&rig.engine, 0) : erg__gpu_engine_create(&rig.engine));
    rig.precision = strcmp(argv[2], "double") ? ERG_MIXED : ERG_DOUBLE;
    erg__ports_init(&rig.ports, rig.engine, -1);
    erg__schedule_init(&rig.schedule, rig.engine);
    erg__bells_init(&rig.bells, &rig.schedule);
    for (int k = 4; k < argc; k += 2)
        account_for_case(&rig, argv[k], argv[k + 1], strtod(argv[3], NULL));
    return 0;
}
