#include "tests/support/errands.h"

#include "tests/support/physics.h"

#include <string.h>

#define TRIALS 6
#define MOVES 8
#define STEPS 4

static void run_trials(erg_handle *handle, const struct test_case *input, struct errand_end *end)
{
    assert_int_equal(erg_set_state(handle, input->positions, input->boxes, NULL, NULL), ERG_OK);
    const double *from = input->positions;
    for (int k = 0; k < TRIALS; k++) {
        const double to[2][3] = { { from[0] + 1e-3 * k, from[1], from[2] }, { from[0], from[1] + 1e-3 * k, from[2] } };
        const struct erg_move moves[] = { { .count = 1, .atoms = ATOMS(0), .positions = to[0] },
                                          { .count = 1, .atoms = ATOMS(0), .positions = to[1] } };
        double changes[ERG_COUNT(moves)];
        assert_ok(erg_trial(handle, moves, ERG_COUNT(moves), changes));
        if (k % 3)
            assert_ok(erg_commit(handle, (size_t)k % 2));
    }
    assert_int_equal(erg_get_state(handle, end->positions, NULL, NULL, &end->energy), ERG_OK);
}

/* A model with nothing to move gives the energy of its start. */
static void run_sweep(erg_handle *handle, const struct test_case *input, struct errand_end *end)
{
    struct erg_chain chain = { 0 };
    const int error = erg_sweep_chains(handle, &(struct erg_sweep_request){ MOVES, .temperature = 300 },
                                       &(struct erg_chains){ 1, end->positions, input->boxes, &chain });
    if (error == ERG_E_ARGUMENT && strstr(erg_message(), "no molecule"))
        assert_ok(erg_energy(handle, end->positions, input->boxes, &chain.energy, NULL));
    else
        assert_ok(error);
    end->energy = chain.energy;
}

static void run_minimum(erg_handle *handle, const struct test_case *input, struct errand_end *end)
{
    struct erg_minimum minimum;
    const struct erg_minimization call = { 1, end->positions, input->boxes, .most_steps = STEPS, .minima = &minimum };
    assert_ok(erg_minimize(handle, &call));
    end->energy = minimum.energy;
}

void errand_run(enum errand errand, erg_handle *handle, const struct test_case *input, struct errand_end *end)
{
    memcpy(end->positions, input->positions, input->atoms * sizeof(double[3]));
    (errand == TRIAL_ERRAND ? run_trials : errand == SWEEP_ERRAND ? run_sweep : run_minimum)(handle, input, end);
}

struct errand_end errand_alone(enum errand errand, const struct test_case *input, enum erg_precision precision)
{
    struct errand_end end = { .positions = allocate(input->atoms, sizeof(double[3])) };
    erg_handle *handle = daemon_open(shared_daemon(), input->model, precision);
    errand_run(errand, handle, input, &end);
    erg_close(handle);
    struct test_case ended = *input;
    ended.frames = 1;
    ended.positions = end.positions;
    const struct result want = result_alone(&ended, ERG_DOUBLE);
    assert_near(end.energy, want.energy, energy_tolerance(precision, size_of_terms(&want), input->atoms));
    return end;
}
