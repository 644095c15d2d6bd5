/* Who goes next, on the real daemon. These count turns; bench/fairness.py has the times. Where this program's being
 * descheduled could spoil a count, it goes again until the watchdog gives up. */
#include "tests/support/physics.h"
#include "tests/watch_daemon.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

#define CROWD 6
#define FRAMES 8
#define PILE_TO_PROBE 0.5 /* nm */
#define PILE_SIDE 50
#define PILE_SPACING 1e-4
#define ATTRACTION 1e-4

static erg_handle *open_as(uid_t user, const struct daemon *daemon, const erg_model *model)
{
    require(seteuid(user) == 0);
    erg_handle *handle = daemon_open(daemon, model, ERG_MIXED);
    require(seteuid(0) == 0);
    return handle;
}

/* Every bell is rung before the daemon sees any. Returns the frames that the crowd had done when the last was done. */
static size_t race(const struct daemon *daemon, erg_handle **handles, const struct answers *answers)
{
    freeze(daemon->pid);
    for (size_t k = 0; k <= CROWD; k++)
        assert_ok(erg_submit(handles[k], &answers[k].request));
    require(kill(daemon->pid, SIGCONT) == 0);
    assert_ok(erg_wait(handles[CROWD], -1));
    size_t done = 0;
    bool ended[CROWD];
    for (size_t k = 0; k < CROWD; k++) {
        ended[k] = erg_poll(handles[k]);
        done += ended[k] ? FRAMES : erg_progress(handles[k]);
    }
    for (size_t k = 0; k < CROWD; k++) {
        assert_ok(ended[k] ? 0 : erg_wait(handles[k], -1));
        assert_same_answers(&answers[k], &answers[CROWD]);
    }
    return done;
}

/* By turns among lanes, the crowd would have done nearly six times as much. */
static void test_a_user_with_one_client_keeps_up_with_a_user_with_six(void **state)
{
    (void)state;
    need_root();
    const struct recipe lengthy = { .name = "lengthy", .atoms = on_gpu() ? 24000 : 3000, .no_bonded = true };
    struct test_case input = case_make(&lengthy, FRAMES, seed_of(&lengthy));
    struct daemon daemon = daemon_start("{\"socket_mode\": \"0666\"}");
    open_folder(daemon.folder);
    erg_handle *handles[CROWD + 1];
    struct answers answers[CROWD + 1];
    for (size_t k = 0; k <= CROWD; k++) {
        handles[k] = open_as(k < CROWD ? 61001 : 61002, &daemon, input.model);
        answers[k] = answers_prepare(&input, 0, FRAMES, ENERGIES_ONLY);
    }
    while (race(&daemon, handles, answers) > (size_t)3 * FRAMES / 2)
        continue;
    for (size_t k = 0; k <= CROWD; k++)
        erg_close(handles[k]);
    daemon_stop(&daemon);
    case_free(&input);
}

/* A pile of atoms that ignore each other, all drawn to the last by -ATTRACTION / r^6. Its plan expects a thin gas. */
static struct test_case pile_and_probe(size_t atoms)
{
    struct test_case input = case_blank(atoms, 1);
    for (size_t atom = 0; atom < atoms; atom++) {
        add_row(input.model, ERG_NONBONDED, NULL, VALUES(0, 0.3, 0));
        add_row(input.model, ERG_LJ_TYPES, NULL, VALUES(atom == atoms - 1));
        for (size_t axis = 0, rest = atom; axis < 3; axis++, rest /= PILE_SIDE)
            input.positions[3 * atom + axis] = (double)(rest % PILE_SIDE) * PILE_SPACING;
    }
    for (int pair = 0; pair < 4; pair++)
        add_row(input.model, ERG_LJ_PAIRS, NULL, VALUES(0, pair == 1 || pair == 2 ? ATTRACTION : 0, 0));
    assert_ok(erg_model_set(input.model, ERG_METHOD, ERG_CUTOFF_PERIODIC));
    assert_ok(erg_model_set(input.model, ERG_DISPERSION_CORRECTION, 0));
    assert_ok(erg_model_set_box(input.model, VALUES(16, 0, 0, 0, 16, 0, 0, 0, 16)));
    input.positions[3 * (atoms - 1)] = PILE_TO_PROBE;
    return input;
}

static void assert_pile_is_drawn(const struct answers *answers, enum erg_precision precision)
{
    const size_t atoms = answers->atoms;
    const double *positions = answers->request.positions, *probe = positions + 3 * (atoms - 1);
    double energy = 0, *forces = allocate(atoms, sizeof(double[3]));
    for (const double *at = positions; at < probe; at += 3) {
        const double r = hypot(hypot(probe[0] - at[0], probe[1] - at[1]), probe[2] - at[2]);
        energy -= ATTRACTION / pow(r, 6);
        for (int axis = 0; axis < 3; axis++) {
            forces[at - positions + axis] = 6 * ATTRACTION / pow(r, 8) * (probe[axis] - at[axis]);
            forces[probe - positions + axis] -= forces[at - positions + axis];
        }
    }
    assert_near(answers->request.energies[0], energy, energy_tolerance(precision, -energy, atoms));
    assert_forces(answers->request.forces, forces, atoms, precision);
}

/* Its items overrun, so it starts again with smaller ones. That must not count any pair twice, or look like a hang. */
static void test_a_pile_of_atoms_lets_others_pass(void **state)
{
    enum { PASSING = 20 };
    const struct trial *trial = *state;
    struct test_case input = pile_and_probe(on_gpu() ? 120000 : 12000);
    struct answers answers = answers_prepare(&input, 0, 1, WITH_FORCES);
    erg_client *client = daemon_connect(shared_daemon());
    erg_handle *spring = open_spring(client, 3), *pile = daemon_open(shared_daemon(), input.model, trial->precision);
    /* A quick host ends the pile before so many pauses, so they shrink. */
    for (int passed = 0, pause_us = on_gpu() ? 100 : 2000; passed < PASSING; pause_us -= pause_us / 4) {
        assert_ok(erg_submit(pile, &answers.request));
        int done;
        for (passed = 0; (done = erg_poll(pile)) == 0; passed++) {
            assert_spring(spring, 3);
            usleep(pause_us);
        }
        assert_ok(done);
        assert_pile_is_drawn(&answers, trial->precision);
    }
    erg_close(pile);
    erg_close(spring);
    erg_disconnect(client);
    case_free(&input);
}

int main(void)
{
    add_test("a user with one client keeps up with a user with six",
             test_a_user_with_one_client_keeps_up_with_a_user_with_six, NULL);
    add_test_in_each_precision("a pile of atoms lets others pass", test_a_pile_of_atoms_lets_others_pass, NULL);
    return run_added_tests();
}
