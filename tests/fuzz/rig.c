#include "tests/fuzz/rig.h"

#include <math.h>
#include <sanitizer/asan_interface.h>
#include <sanitizer/lsan_interface.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>

#define FENCE_BYTES ((size_t)1 << 37) /* as far as a 32-bit index of 32-byte entries reaches */
#define PAGE_BYTES 4096
#define THREADS 2
#define TILE_ATOMS 100

static struct erg_engine *engine;
static struct erg_dispatcher *dispatcher;

void choose_bytes(struct choices *choices, void *to, size_t bytes)
{
    size_t taken = ERG_MIN(bytes, choices->size);
    memset(mempcpy(to, choices->data, taken), 0, bytes - taken);
    choices->data += taken;
    choices->size -= taken;
}

size_t choose(struct choices *choices, size_t count)
{
    uint32_t value = 0;
    choose_bytes(choices, &value, count <= 1 << 8 ? 1 : count <= 1 << 16 ? 2 : 4);
    return value % count;
}

double choose_number(struct choices *choices)
{
    static const double edges[] = {
        0, 5e-324, 1e-40, 1e-16, 1e-5, 1e-3, 0.4, 0.5, 1, 10, 32, 100, 360, 1e3, 1024, 1e4, 1e8, 1e12, 3e38, 1e308,
    };
    double value;
    switch (choose(choices, 8)) {
    case 0:
        choose_bytes(choices, &value, sizeof value);
        return value;
    case 1:
        return (double)choose(choices, 8);
    case 2:
        return (double)choose(choices, ERG_MAX_MESH + 2);
    case 3:
        return (double)choose(choices, 256) / 64;
    case 4:
        return -edges[choose(choices, ERG_COUNT(edges))];
    case 5:
        return (const double[]){ NAN, INFINITY, -INFINITY }[choose(choices, 3)];
    default:
        return edges[choose(choices, ERG_COUNT(edges))];
    }
}

static void read_sample(struct sample *sample, const char *system, const char *frames)
{
    erg_reader *reader;
    insist(erg_model_read(&sample->model, system) == 0);
    insist(erg_reader_open_for(&reader, frames, sample->model, 0) == 0);
    sample->positions = calloc(sample->model->atoms, sizeof(double[3]));
    insist(erg_reader_next(reader, sample->positions, sample->box) == 1);
    erg_reader_close(reader);
}

#define CASE(name) "tests/data/" name "/system.xml.gz", "tests/data/" name "/frames.xyz.gz"
#define AWKWARD(system, frames) "tests/data/awkward/" system, "tests/data/awkward/" frames

const struct sample *sample_at(size_t index)
{
    static const char *const files[SAMPLES][2] = {
        { CASE("ala2-vacuum") },
        { CASE("ala2-obc") },
        { CASE("gb-periodic") },
        { CASE("gbn2-salt-cutoff") },
        { CASE("long-restraint") },
        { CASE("rb-torsions") },
        { CASE("sites-cmap-ewald") },
        { CASE("lj-mixture-switched") },
        { CASE("ljpme-coarse-triclinic") },
        { AWKWARD("peptide-pme.xml", "peptide-wrapped.xyz") },
        { AWKWARD("chamber.prmtop", "chamber.rst7") },
        { AWKWARD("lj-12-6-4.prmtop", "lj-12-6-4.xyz") },
        { CASE("custom/factory-vacuum") },
        { CASE("custom/nonbonded-triclinic") },
        { CASE("custom/centroid-cuboid") },
    };
    static struct sample samples[SAMPLES];
    if (!samples[index].model)
        read_sample(&samples[index], files[index][0], files[index][1]);
    return &samples[index];
}

void *fenced_mmap(void *address, size_t bytes, int protection, int flags, int file, off_t offset)
{
    char *fence = mmap(address, 2 * FENCE_BYTES + bytes, PROT_NONE, flags | MAP_NORESERVE, file, offset);
    insist(fence != MAP_FAILED && mprotect(fence + FENCE_BYTES, bytes, protection) == 0);
    ASAN_POISON_MEMORY_REGION(fence + FENCE_BYTES + bytes, -bytes % PAGE_BYTES);
    return fence + FENCE_BYTES;
}

int fenced_munmap(void *memory, size_t bytes)
{
    ASAN_UNPOISON_MEMORY_REGION((char *)memory + bytes, -bytes % PAGE_BYTES);
    return munmap((char *)memory - FENCE_BYTES, 2 * FENCE_BYTES + bytes);
}

static void on_port_gone(void *lane)
{
    sem_post(&((struct rig_lane *)lane)->gone);
}

static void on_fault(const char *cause)
{
    fprintf(stderr, "ERROR: the engine failed: %s\n", cause);
    abort();
}

/* The dispatcher keeps its users' accounts in mapped memory, where LeakSanitizer does not look for pointers. */
const char *__lsan_default_suppressions(void) // NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
{
    return "leak:find_account";
}

struct erg_engine *rig_engine(void)
{
    static const struct erg_dispatcher_options options = {
        .hang_after_ms = 60000, .suspects_file = -1, .port_gone = on_port_gone, .fault = on_fault
    };
    if (!engine) {
        /* The engine's own handler would hide the sanitizer's report of a stray access. */
        struct sigaction sanitizers;
        sigaction(SIGSEGV, NULL, &sanitizers);
        insist(erg__cpu_engine_create(&engine, THREADS) == 0);
        sigaction(SIGSEGV, &sanitizers, NULL);
        engine->grain.tile_atoms = TILE_ATOMS;
        insist(erg__dispatcher_start(&dispatcher, engine, &options) == 0);
    }
    return engine;
}

void rig_await_rest(int64_t deadline)
{
    while (!erg__dispatcher_state(dispatcher).parked && erg__now_ns() < deadline)
        usleep(20);
}

void rig_open(struct rig_lane *lane, const struct erg_program *program, const erg_model *model,
              enum erg_precision precision)
{
    int ends[2];
    insist(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    *lane = (struct rig_lane){ .program = program, .caller_socket = ends[0], .port_socket = ends[1] };
    sem_init(&lane->gone, 0, 0);
    lane->head = fenced_mmap(NULL, program->layout.bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (model) {
        insist(erg__caller_create(&lane->caller, model, precision) == 0);
        insist(erg__caller_lane_bytes(lane->caller) == program->layout.bytes);
        erg__caller_attach(lane->caller, lane->head, lane->caller_socket, 0);
    }
    insist(erg__port_open(&lane->port, dispatcher, program, lane->head, lane->port_socket, &(struct erg_label){ 0 },
                          lane) == 0);
}

int rig_evaluate(const struct rig_lane *lane, const struct erg_request *request)
{
    int error = erg__caller_submit(lane->caller, request);
    return error ? error : erg__caller_wait(lane->caller, -1);
}

void rig_close(struct rig_lane *lane)
{
    erg__port_close(lane->port);
    while (sem_wait(&lane->gone) != 0) /* libFuzzer's alarm interrupts it. */
        continue;
    erg__port_free(lane->port);
    erg__caller_free(lane->caller);
    fenced_munmap(lane->head, lane->program->layout.bytes);
    close(lane->caller_socket);
    close(lane->port_socket);
}
