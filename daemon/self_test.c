/* The model is a straight chain of equal charged Lennard-Jones atoms on springs. Each frame spaces them differently. */
#include "daemon/self_test.h"

#include "protocol/caller.h"
#include "protocol/message.h"

#include <math.h>
#include <sys/mman.h>
#include <unistd.h>

#define ATOMS ERG_SELF_TEST_ATOMS
#define FRAMES 64         /* enough that the dispatcher shares them out */
#define PATIENCE_MS 30000 /* A worker that hangs is normally caught sooner, as any other time. */

#define REST_LENGTH 0.25
#define STIFFNESS 1000.0
#define CHARGE 0.1
#define SIGMA 0.3
#define EPSILON 0.5
#define COULOMB 138.93545764438198

/* Static, since the dispatcher lets go of a lane some time after the test. */
static struct trial {
    struct erg_inbox *inbox;
    struct erg_program *program;
    void *lane;
    int sockets[2]; /* the caller's and the dispatcher's */
    struct erg_port *port;
    struct erg_note gone;
} trials[ERG_DOUBLE + 1];

struct answer {
    double energy, force; /* on the last atom, along the chain */
};

static double spacing_of(int frame)
{
    return 0.35 + 0.002 * frame;
}

static struct answer closed_form(double spacing)
{
    double stretch = spacing - REST_LENGTH;
    struct answer sum = { (ATOMS - 1) * STIFFNESS / 2 * stretch * stretch, -STIFFNESS * stretch };
    for (int apart = 1; apart < ATOMS; apart++) {
        double r = apart * spacing, sixth = pow(SIGMA / r, 6), coulomb = COULOMB * CHARGE * CHARGE / r;
        sum.energy += (ATOMS - apart) * (4 * EPSILON * sixth * (sixth - 1) + coulomb);
        sum.force += (24 * EPSILON * sixth * (2 * sixth - 1) + coulomb) / r;
    }
    return sum;
}

static int build_chain(struct erg_model **model)
{
    static const double particle[] = { CHARGE, SIGMA, EPSILON }, spring[] = { REST_LENGTH, STIFFNESS };
    int error = erg__model_create(model, ATOMS);
    for (int32_t atom = 0; atom < ATOMS && !error; atom++)
        if (!(error = erg__model_add(*model, ERG_NONBONDED, 1, NULL, particle, 0)) && atom > 0)
            error = erg__model_add(*model, ERG_BONDS, 1, (const int32_t[]){ atom - 1, atom }, spring, 0);
    return error ? error : erg__model_validate(*model);
}

static int compare(const char *what, double got, double want, enum erg_precision precision)
{
    if (fabs(got - want) <= (precision == ERG_DOUBLE ? 1e-7 : 1e-4) * fabs(want))
        return 0;
    return ERG_FAIL(ERG_E_SYSTEM, "%s is %.10g, and should be %.10g", what, got, want);
}

static int ask_and_compare(struct erg_caller *caller, enum erg_precision precision)
{
    double positions[FRAMES][ATOMS][3] = { 0 }, forces[FRAMES][ATOMS][3], energies[FRAMES];
    for (int frame = 0; frame < FRAMES; frame++)
        for (int atom = 0; atom < ATOMS; atom++)
            positions[frame][atom][0] = atom * spacing_of(frame);
    struct erg_request request = { FRAMES, &positions[0][0][0], .energies = energies, .forces = &forces[0][0][0] };
    int error = erg__caller_submit(caller, &request);
    if (!error)
        error = erg__caller_wait(caller, PATIENCE_MS);
    for (int frame = 0; frame < FRAMES && !error; frame++) {
        struct answer want = closed_form(spacing_of(frame));
        if (!(error = compare("an energy", energies[frame], want.energy, precision)))
            error = compare("a force", forces[frame][ATOMS - 1][0], want.force, precision);
    }
    return error;
}

/* A failure ends the daemon, so it frees nothing. */
static int open_lane(struct trial *trial, struct erg_server *server, const struct erg_model *model)
{
    trial->inbox = &server->inbox;
    int error = erg__program_load(&trial->program, server->engine, model);
    if (error)
        return error;
    size_t bytes = erg__program_lane_bytes(trial->program);
    trial->lane = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (trial->lane == MAP_FAILED || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, trial->sockets) < 0)
        return ERG_FAIL(ERG_E_SYSTEM, "cannot make a lane: %m");
    struct erg_label label = { ERG_EVERY_USER, getpid(), .handle = "self-test", .model = "self-test" };
    return erg__port_open(&trial->port, server->dispatcher, trial->program, trial->lane, trial->sockets[1], &label,
                          trial);
}

static int run_trial(struct erg_server *server, const struct erg_model *model, enum erg_precision precision)
{
    struct trial *trial = &trials[precision];
    struct erg_caller *caller;
    int error;
    if ((error = open_lane(trial, server, model)) || (error = erg__caller_create(&caller, model, precision)))
        return error;
    erg__caller_attach(caller, trial->lane, trial->sockets[0], 0);
    error = ask_and_compare(caller, precision);
    erg__caller_free(caller);
    erg__port_close(trial->port);
    return error;
}

int erg__self_test(struct erg_server *server)
{
    struct erg_model *model = NULL;
    int error = build_chain(&model);
    for (int precision = ERG_MIXED; precision <= ERG_DOUBLE && !error; precision++)
        if ((error = run_trial(server, model, precision)))
            erg__set_message("the self-test in %s precision: %s", erg__precision_names[precision], erg__message());
    erg__model_free(model);
    return error;
}

static void free_lane(struct erg_note *gone)
{
    struct trial *trial = ERG_CONTAINER(gone, struct trial, gone);
    erg__port_free(trial->port);
    munmap(trial->lane, erg__program_lane_bytes(trial->program));
    close(trial->sockets[0]);
    close(trial->sockets[1]);
    erg__program_free(trial->program);
}

bool erg__self_test_port_gone(void *owner)
{
    if (owner != &trials[ERG_MIXED] && owner != &trials[ERG_DOUBLE])
        return false;
    struct trial *trial = owner;
    erg__inbox_post(trial->inbox, &trial->gone, free_lane);
    return true;
}
