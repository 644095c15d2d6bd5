/* What the tests of minimisation share. */
#ifndef ERG_TESTS_MINIMA_H
#define ERG_TESTS_MINIMA_H

#include "tests/support/physics.h"

#include <math.h>
#include <string.h>

/* The frames become so many copies of the first, each coordinate moved by up to `noise`. */
static inline void scatter_starts(struct test_case *input, size_t frames, double noise, uint64_t seed)
{
    const size_t width = 3 * input->atoms;
    double *positions = allocate(frames * width, sizeof(double)), *boxes = allocate(9 * frames, sizeof(double));
    for (size_t k = 0; k < frames * width; k++)
        positions[k] = input->positions[k % width] + random_between(&seed, -noise, noise);
    for (size_t k = 0; input->boxes && k < 9 * frames; k++)
        boxes[k] = input->boxes[k % 9];
    input->frames = frames;
    input->positions = positions;
    input->boxes = input->boxes ? boxes : NULL;
}

/* A call for copies of all the frames. */
static inline struct erg_minimization call_for(const struct test_case *input, double tolerance)
{
    return (struct erg_minimization){
        .frames = input->frames,
        .positions = copy_of(input->positions, input->frames * input->atoms * sizeof(double[3])),
        .boxes = input->boxes,
        .tolerance = tolerance,
        .minima = allocate(input->frames, sizeof(struct erg_minimum)),
    };
}

static inline void minimize_on(const struct daemon *daemon, const struct test_case *input, enum erg_precision precision,
                               const struct erg_minimization *call)
{
    erg_handle *handle = daemon_open(daemon, input->model, precision);
    assert_ok(erg_minimize(handle, call));
    erg_close(handle);
}

/* The oracle's answer at a frame's minimum. */
static inline struct result oracle_at(const struct test_case *input, const struct erg_minimization *call, size_t frame)
{
    struct test_case reached = *input;
    reached.positions = call->positions;
    return oracle(&reached, frame);
}

static inline void assert_energy_is(const struct erg_minimum *minimum, const struct result *want, size_t atoms,
                                    enum erg_precision precision)
{
    assert_int_equal(minimum->status, ERG_OK);
    assert_near(minimum->energy, want->energy, energy_tolerance(precision, size_of_terms(want), atoms));
}

#endif
