/* A crystal squeezed until repulsion balances attraction. Its virial is then far larger than its energy. */
#include "tests/support/physics.h"

#include <math.h>
#include <string.h>

#define SIGMA 0.3166
#define EPSILON 9.0
#define CUTOFF (2.5 * SIGMA)
#define BALANCED_CELL (1.38 * SIGMA) /* where the lattice sums of r^-12 and r^-6 are equal */
#define NOISE 0.002

enum { SIDE = 5, ATOM_COUNT = 4 * SIDE * SIDE * SIDE, FRAMES = 14, STATES = 2 };

/* Times the balanced cell. The frames that are far from balance lie between, before and after those that are near. */
static const double SCALES[FRAMES] = { 1.1, 1.1,    1,    1.00001, 0.99998, 1.1,     1.06,
                                       0.9, 1.0002, 1.07, 1.08,    1.09,    0.99999, 1.1 };

static struct test_case crystal(bool tabulated)
{
    struct test_case input = case_blank(ATOM_COUNT, FRAMES);
    input.boxes = allocate(FRAMES, sizeof(double[9]));
    for (size_t frame = 0; frame < FRAMES; frame++) {
        const double cell = BALANCED_CELL * SCALES[frame];
        uint64_t seed = 3;
        for (size_t atom = 0; atom < ATOM_COUNT; atom++)
            for (size_t axis = 0, rest = atom / 4; axis < 3; axis++, rest /= SIDE) {
                const double face = atom % 4 < 3 && atom % 4 != axis ? 0.5 : 0;
                input.positions[3 * (frame * ATOM_COUNT + atom) + axis] =
                    cell * ((double)(rest % SIDE) + face + random_between(&seed, -NOISE, NOISE));
                input.boxes[9 * frame + 4 * axis] = SIDE * cell;
            }
    }
    assert_ok(erg_model_set_box(input.model, input.boxes));
    assert_ok(erg_model_set(input.model, ERG_METHOD, ERG_CUTOFF_PERIODIC));
    assert_ok(erg_model_set(input.model, ERG_CUTOFF, CUTOFF));
    assert_ok(erg_model_set(input.model, ERG_DISPERSION_CORRECTION, 0));
    for (size_t atom = 0; atom < ATOM_COUNT; atom++) {
        add_row(input.model, ERG_NONBONDED, NULL, VALUES(0, SIGMA, tabulated ? 0 : EPSILON));
        if (tabulated)
            add_row(input.model, ERG_LJ_TYPES, NULL, VALUES(0));
    }
    if (tabulated)
        add_row(input.model, ERG_LJ_PAIRS, NULL, VALUES(4 * EPSILON * pow(SIGMA, 12), 4 * EPSILON * pow(SIGMA, 6), 0));
    return input;
}

static void assert_energy(double got, const struct test_case *input, size_t frame)
{
    const double want = oracle(input, frame).energy;
    assert_near(got, want, energy_tolerance(ERG_MIXED, fabs(want), input->atoms));
}

static void test_frames_are_right_wherever_they_are(void **state)
{
    struct test_case input = crystal(((const struct trial *)*state)->row);
    assert_true(fabs(oracle(&input, 2).energy) < 10 * EPSILON);
    erg_handle *handle = daemon_open(shared_daemon(), input.model, ERG_MIXED);
    const struct answers batch = answers_of(handle, &input, WITH_ALL);
    for (size_t frame = 0; frame < FRAMES; frame++) {
        assert_energy(batch.request.energies[frame], &input, frame);
        const struct answers alone = answers_prepare(&input, frame, 1, frame % 2 ? ENERGIES_ONLY : WITH_FORCES);
        answers_fill(&alone, handle);
        assert_same_frame(&alone, 0, &batch, frame);
    }
    erg_close(handle);
    case_free(&input);
}

/* The offset gives one atom a charge, which has nothing to meet. */
static void test_passes_are_right(void **state)
{
    (void)state;
    struct test_case input = crystal(false), plain = crystal(false);
    assert_ok(erg_model_add_parameter(input.model, "charge", 0));
    add_row(input.model, ERG_ATOM_OFFSETS, ATOMS(0), VALUES(0, 1, 0, 0));
    erg_handle *handle = daemon_open(shared_daemon(), input.model, ERG_MIXED);
    double energies[FRAMES], derivatives[FRAMES], matrix[FRAMES][STATES];
    struct erg_request request = { FRAMES, input.positions, input.boxes, energies, .derivatives = derivatives };
    assert_ok(erg_evaluate(handle, &request));
    request = (struct erg_request){ FRAMES,          input.positions, input.boxes, *matrix, .parameters = VALUES(0, 1),
                                    .states = STATES };
    assert_ok(erg_evaluate(handle, &request));
    for (size_t frame = 0; frame < FRAMES; frame++) {
        assert_energy(energies[frame], &plain, frame);
        assert_near(derivatives[frame], 0, 1e-6);
        assert_energy(matrix[frame][1], &plain, frame);
    }
    erg_close(handle);
    case_free(&input);
    case_free(&plain);
}

static void test_groups_are_right(void **state)
{
    (void)state;
    struct test_case input = crystal(false);
    erg_handle *handle = daemon_open(shared_daemon(), input.model, ERG_MIXED);
    static const int32_t TOGETHER[ATOM_COUNT];
    double totals[FRAMES];
    size_t counts[FRAMES];
    struct erg_group_pair pairs[FRAMES];
    assert_ok(erg_groups(handle, &(struct erg_group_request){ FRAMES, input.positions, input.boxes, 1, TOGETHER, totals,
                                                              .pairs = pairs, .room = FRAMES, .counts = counts }));
    for (size_t frame = 0; frame < FRAMES; frame++) {
        assert_energy(totals[frame], &input, frame);
        assert_energy(pairs[frame].energy, &input, frame);
    }
    erg_close(handle);
    case_free(&input);
}

static void test_runs_end_right(void **state)
{
    (void)state;
    struct test_case input = crystal(false);
    erg_handle *handle = daemon_open(shared_daemon(), input.model, ERG_MIXED);
    struct erg_chain chains[FRAMES] = { 0 };
    const struct erg_sweep_request sweep = { .moves = 20, .seed = 1, .temperature = 300, .translation = 1e-4 };
    assert_ok(erg_sweep_chains(handle, &sweep, &(struct erg_chains){ FRAMES, input.positions, input.boxes, chains }));
    for (size_t frame = 0; frame < FRAMES; frame++)
        assert_energy(chains[frame].energy, &input, frame);
    struct erg_minimum minima[FRAMES];
    assert_ok(erg_minimize(
        handle, &(struct erg_minimization){ FRAMES, input.positions, input.boxes, .most_steps = 3, .minima = minima }));
    for (size_t frame = 0; frame < FRAMES; frame++)
        assert_energy(minima[frame].energy, &input, frame);
    erg_close(handle);
    case_free(&input);
}

/* Doubles cost several times as much, and only they give the bits of a handle in double precision. */
static void test_ordinary_frames_stay_in_floats(void **state)
{
    struct test_case input = case_load(((const struct trial *)*state)->row);
    double *energies[2];
    for (enum erg_precision precision = ERG_MIXED; precision <= ERG_DOUBLE; precision++) {
        erg_handle *handle = daemon_open(shared_daemon(), input.model, precision);
        if (erg_model_parameters(input.model)) /* The first frame's soft core then cancels nearly all else. */
            assert_ok(erg_set_parameter(handle, "lambda_electrostatics", 0));
        energies[precision] = allocate(input.frames, sizeof(double));
        assert_ok(erg_evaluate(handle, &(struct erg_request){ input.frames, input.positions, input.boxes,
                                                              .energies = energies[precision] }));
        erg_close(handle);
    }
    for (size_t frame = 0; frame < input.frames; frame++)
        assert_true(energies[ERG_MIXED][frame] != energies[ERG_DOUBLE][frame]);
    case_free(&input);
}

int main(void)
{
    static const char *const ORDINARY[] = { "lj-fluid", "tip5p", "alchemical" };
    for (size_t k = 0; k < ERG_COUNT(ORDINARY); k++)
        if (case_file(ORDINARY[k], "expected.json"))
            add_test(text_of("ordinary frames stay in floats: %s", ORDINARY[k]), test_ordinary_frames_stay_in_floats,
                     ORDINARY[k]);
    add_test("frames are right wherever they are", test_frames_are_right_wherever_they_are, NULL);
    add_test("the same from a table", test_frames_are_right_wherever_they_are, "tabulated");
    add_test("passes are right", test_passes_are_right, NULL);
    add_test("groups are right", test_groups_are_right, NULL);
    add_test("runs end right", test_runs_end_right, NULL);
    return run_added_tests();
}
