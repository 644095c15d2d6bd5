/* Frames in which repulsion balances attraction. Most are a squeezed crystal, whose virial far exceeds its energy. */
#include "tests/support/physics.h"

#include <math.h>
#include <string.h>

#define SIGMA 0.3166
#define EPSILON 9.0
#define CUTOFF (2.5 * SIGMA)
#define BALANCED_CELL (1.38 * SIGMA) /* where the lattice sums of r^-12 and r^-6 are equal */
#define ALLOY_ATTRACTION 1.6113
#define NOISE 0.002

enum { SIDE = 5, ATOM_COUNT = 4 * SIDE * SIDE * SIDE, FRAMES = 14, STATES = 2 };

/* Times the balanced cell. The frames that are far from balance lie between, before and after those that are near. */
static const double SCALES[FRAMES] = { 1.1, 1.1,    1,    1.00001, 0.99998, 1.1,     1.06,
                                       0.9, 1.0002, 1.07, 1.08,    1.09,    0.99999, 1.1 };

enum form {
    BUILT_IN,
    TABULATED,
    ALLOY,
    FLEXIBLE,
    EXPRESSION,
    IN_GROUPS,
    SWITCHED_OFF,
    BESIDE_AN_EXPRESSION,
    OFFSETS,
    SET_LATER,
    FORMS
};

static const char *const FORM_NAMES[FORMS] = { "built in",
                                               "a table",
                                               "a table in which only unlike atoms attract",
                                               "in flexible molecules",
                                               "an expression",
                                               "an expression with an interaction group",
                                               "an expression that is off by default",
                                               "built in, beside an expression",
                                               "offsets",
                                               "a handle's own values" };

static void add_expression(erg_model *model, enum form form)
{
    int32_t all[ATOM_COUNT];
    for (int32_t atom = 0; atom < ATOM_COUNT; atom++)
        all[atom] = atom;
    const char *scale = form == SWITCHED_OFF ? "on" : form == BESIDE_AN_EXPRESSION ? "1e-12" : "1";
    const struct erg_custom custom = { .kind = ERG_CUSTOM_NONBONDED,
                                       .energy = text_of("%s*%g*(u^12-u^6); u=%g/r", scale, 4 * EPSILON, SIGMA),
                                       .rows = ATOM_COUNT,
                                       .set_count = form == IN_GROUPS ? 2 : 0,
                                       .sets = (const struct erg_atom_set[]){ { .count = ATOM_COUNT, .atoms = all },
                                                                              { .count = ATOM_COUNT, .atoms = all } },
                                       .method = ERG_CUTOFF_PERIODIC,
                                       .cutoff = CUTOFF };
    assert_ok(erg_model_add_custom(model, &custom));
}

/* The alloy's layers alternate, and unlike atoms attract by so much more that the same cell is balanced. */
static void add_potential(erg_model *model, enum form form)
{
    const bool built_in = form == BUILT_IN || form == FLEXIBLE || form == BESIDE_AN_EXPRESSION;
    const double a = 4 * EPSILON * pow(SIGMA, 12), b = 4 * EPSILON * pow(SIGMA, 6);
    for (size_t atom = 0; atom < ATOM_COUNT; atom++) {
        add_row(model, ERG_NONBONDED, NULL, VALUES(0, SIGMA, built_in ? EPSILON : 0));
        if (form == TABULATED || form == ALLOY)
            add_row(model, ERG_LJ_TYPES, NULL, VALUES(atom % 4 < 2));
    }
    for (int pair = 0; pair < 4 && (form == TABULATED || form == ALLOY); pair++)
        add_row(model, ERG_LJ_PAIRS, NULL, VALUES(a, form == TABULATED ? b : pair % 3 ? ALLOY_ATTRACTION * b : 0, 0));
    for (int32_t atom = 0; form == FLEXIBLE && atom < ATOM_COUNT; atom += 2)
        add_row(model, ERG_BONDS, ATOMS(atom, atom + 1), VALUES(SIGMA, 1));
    if (form == OFFSETS || form == SWITCHED_OFF)
        assert_ok(erg_model_add_parameter(model, "on", 0));
    for (int32_t atom = 0; form == OFFSETS && atom < ATOM_COUNT; atom++)
        add_row(model, ERG_ATOM_OFFSETS, ATOMS(atom), VALUES(0, 0, 0, EPSILON));
    if (form >= EXPRESSION && form <= BESIDE_AN_EXPRESSION)
        add_expression(model, form);
}

static struct test_case crystal(enum form form)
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
    add_potential(input.model, form);
    return input;
}

static enum form form_of(void **state)
{
    return (const char *const *)((const struct trial *)*state)->row - FORM_NAMES;
}

static void assert_energy(double got, const struct test_case *input, size_t frame)
{
    const double want = oracle(input, frame).energy;
    assert_near(got, want, energy_tolerance(ERG_MIXED, fabs(want), input->atoms));
}

static void test_frames_are_right_wherever_they_are(void **state)
{
    const enum form form = form_of(state);
    struct test_case input = crystal(form), twin = crystal(form < EXPRESSION ? form : BUILT_IN);
    assert_true(fabs(oracle(&twin, 2).energy) < 10 * EPSILON);
    erg_handle *handle = daemon_open(shared_daemon(), input.model, ERG_MIXED);
    if (erg_model_parameters(input.model))
        assert_ok(erg_set_parameter(handle, "on", 1));
    for (int32_t atom = 0; form == SET_LATER && atom < ATOM_COUNT; atom++)
        assert_ok(erg_set_atoms(handle, 1, &atom, VALUES(0, SIGMA, EPSILON)));
    const struct answers batch = answers_of(handle, &input, WITH_ALL);
    for (size_t frame = 0; frame < FRAMES; frame++) {
        assert_energy(batch.request.energies[frame], &twin, frame);
        const struct answers alone = answers_prepare(&input, frame, 1, frame % 2 ? ENERGIES_ONLY : WITH_FORCES);
        answers_fill(&alone, handle);
        assert_same_frame(&alone, 0, &batch, frame);
    }
    erg_close(handle);
    case_free(&input);
    case_free(&twin);
}

static void test_states_are_right(void **state)
{
    (void)state;
    struct test_case input = crystal(SWITCHED_OFF), twin = crystal(BUILT_IN);
    erg_handle *handle = daemon_open(shared_daemon(), input.model, ERG_MIXED);
    double matrix[FRAMES][STATES];
    assert_ok(erg_evaluate(handle, &(struct erg_request){ FRAMES, input.positions, input.boxes, *matrix,
                                                          .parameters = VALUES(0.5, 1), .states = STATES }));
    for (size_t frame = 0; frame < FRAMES; frame++)
        assert_energy(matrix[frame][1], &twin, frame);
    erg_close(handle);
    case_free(&input);
    case_free(&twin);
}

/* The offset gives one atom a charge, which has nothing to meet. */
static void test_passes_are_right(void **state)
{
    (void)state;
    struct test_case input = crystal(BUILT_IN), plain = crystal(BUILT_IN);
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
    struct test_case input = crystal(form_of(state)), twin = crystal(BUILT_IN);
    erg_handle *handle = daemon_open(shared_daemon(), input.model, ERG_MIXED);
    static const int32_t TOGETHER[ATOM_COUNT];
    double totals[FRAMES];
    size_t counts[FRAMES];
    struct erg_group_pair pairs[FRAMES];
    assert_ok(erg_groups(handle, &(struct erg_group_request){ FRAMES, input.positions, input.boxes, 1, TOGETHER, totals,
                                                              .pairs = pairs, .room = FRAMES, .counts = counts }));
    for (size_t frame = 0; frame < FRAMES; frame++) {
        assert_energy(totals[frame], &twin, frame);
        assert_energy(pairs[frame].energy, &twin, frame);
    }
    erg_close(handle);
    case_free(&input);
    case_free(&twin);
}

static void test_runs_end_right(void **state)
{
    struct test_case served = crystal(form_of(state)), input = crystal(BUILT_IN);
    erg_handle *handle = daemon_open(shared_daemon(), served.model, ERG_MIXED);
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
    case_free(&served);
    case_free(&input);
}

/* Each of an atom's twelve neighbours is steep, but none so high as to look like a clash. */
static void test_trials_are_right(void **state)
{
    const double *given = ((const struct trial *)*state)->row, depth = given[0],
                 scale = given[1] * SIGMA / BALANCED_CELL;
    struct test_case input = crystal(SET_LATER);
    double *positions = input.positions + 2 * 3 * ATOM_COUNT, *box = input.boxes + 2 * 9, before, after, change;
    for (size_t k = 0; k < 3 * ATOM_COUNT; k++)
        positions[k] *= scale;
    for (size_t k = 0; k < 9; k++)
        box[k] *= scale;
    erg_handle *handles[2];
    for (enum erg_precision precision = ERG_MIXED; precision <= ERG_DOUBLE; precision++) {
        handles[precision] = daemon_open(shared_daemon(), input.model, precision);
        for (int32_t atom = 0; atom < ATOM_COUNT; atom++)
            assert_ok(erg_set_atoms(handles[precision], 1, &atom, VALUES(0, SIGMA, depth)));
    }
    assert_ok(erg_set_state(handles[ERG_MIXED], positions, box, NULL, NULL));
    assert_ok(erg_energy(handles[ERG_DOUBLE], positions, box, &before, NULL));
    for (int32_t atom = 0; atom < ATOM_COUNT; atom++) {
        double *place = positions + 3 * (size_t)atom;
        const double was = *place;
        *place += 1e-4;
        assert_ok(erg_energy(handles[ERG_DOUBLE], positions, box, &after, NULL));
        assert_ok(erg_trial(handles[ERG_MIXED], &(struct erg_move){ .count = 1, .atoms = &atom, .positions = place }, 1,
                            &change));
        assert_near(change, after - before, difference_tolerance(after - before));
        *place = was;
    }
    erg_close(handles[ERG_MIXED]);
    erg_close(handles[ERG_DOUBLE]);
    case_free(&input);
}

static struct test_case shuffled_ions(enum erg_method method)
{
    enum { ROW = 6, IONS = ROW * ROW * ROW, SHUFFLES = 1000 };
    const double spacing = 0.5;
    struct test_case input = case_blank(IONS, SHUFFLES);
    size_t sites[IONS];
    uint64_t seed = 5;
    for (size_t atom = 0; atom < IONS; atom++) {
        sites[atom] = atom;
        add_row(input.model, ERG_NONBONDED, NULL, VALUES(atom % 2 ? 3 : -3, 0.2, 0.1));
    }
    for (size_t k = 0; k < (size_t)SHUFFLES * IONS; k++) {
        const size_t atom = k % IONS, other = (size_t)random_between(&seed, (double)atom, IONS);
        size_t site = sites[other];
        sites[other] = sites[atom];
        sites[atom] = site;
        for (size_t axis = 0; axis < 3; axis++, site /= ROW)
            input.positions[3 * k + axis] = spacing * (double)(site % ROW) + random_between(&seed, -0.02, 0.02);
    }
    assert_ok(erg_model_set_box(input.model, VALUES(ROW * spacing, 0, 0, 0, ROW * spacing, 0, 0, 0, ROW * spacing)));
    assert_ok(erg_model_set(input.model, ERG_METHOD, method));
    return input;
}

/* Their pairs' energies are large and of both signs. The frames to check are those in which they cancel best. */
static void test_ions_in_no_order_are_right(void **state)
{
    struct test_case input = shuffled_ions(*(const enum erg_method *)((const struct trial *)*state)->row);
    erg_handle *handle = daemon_open(shared_daemon(), input.model, ERG_MIXED);
    double *energies = answers_of(handle, &input, ENERGIES_ONLY).request.energies;
    for (int checked = 0; checked < 3; checked++) {
        size_t best = 0;
        for (size_t frame = 1; frame < input.frames; frame++)
            best = fabs(energies[frame]) < fabs(energies[best]) ? frame : best;
        const struct result want = oracle(&input, best);
        assert_near(energies[best], want.energy, energy_tolerance(ERG_MIXED, size_of_terms(&want), input.atoms));
        energies[best] = INFINITY;
    }
    erg_close(handle);
    case_free(&input);
}

/* A constant torsion brings the total of a loose crystal to 0. A fresh handle learns that from the frame's terms. */
static void test_terms_that_cancel_stay_in_floats(void **state)
{
    (void)state;
    struct test_case input = crystal(FLEXIBLE);
    add_row(input.model, ERG_TORSIONS, ATOMS(0, 1, 2, 3), VALUES(0, 0, -oracle(&input, 0).energy / 2));
    assert_ok(erg_model_add_parameter(input.model, "unused", 0));
    double got[3][1 + STATES];
    for (int way = 0; way < 3; way++) {
        erg_handle *handle = daemon_open(shared_daemon(), input.model, way == 2 ? ERG_DOUBLE : ERG_MIXED);
        double terms[ERG_TERM_COUNT];
        const struct erg_request alone = { 1, input.positions, input.boxes, got[way], .terms = way ? terms : NULL };
        const struct erg_request in_states = {
            1, input.positions, input.boxes, got[way] + 1, .parameters = VALUES(0, 1), .states = STATES
        };
        assert_ok(erg_evaluate(handle, way ? &in_states : &alone));
        assert_ok(erg_evaluate(handle, way ? &alone : &in_states));
        erg_close(handle);
    }
    assert_same_bits(got[0], got[1], 1 + STATES);
    for (size_t k = 0; k < 1 + STATES; k++) {
        assert_near(got[2][k], 0, 1e-3);
        assert_true(got[0][k] != got[2][k]);
    }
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
    for (size_t form = 0; form < FORMS; form++)
        add_test(text_of("frames are right wherever they are: %s", FORM_NAMES[form]),
                 test_frames_are_right_wherever_they_are, &FORM_NAMES[form]);
    static const enum erg_method METHODS[] = { ERG_NO_CUTOFF, ERG_PME };
    add_test("ions in no order are right: no cutoff", test_ions_in_no_order_are_right, &METHODS[0]);
    add_test("ions in no order are right: PME", test_ions_in_no_order_are_right, &METHODS[1]);
    add_test("terms that cancel stay in floats", test_terms_that_cancel_stay_in_floats, NULL);
    static const double SQUEEZED[][2] = { { 6, 1.16 }, { 50, 1.35 } }; /* epsilon, and the cell in sigmas */
    for (size_t k = 0; k < ERG_COUNT(SQUEEZED); k++)
        add_test(text_of("trials are right: epsilon %g", SQUEEZED[k][0]), test_trials_are_right, SQUEEZED[k]);
    add_test("states are right", test_states_are_right, NULL);
    add_test("passes are right", test_passes_are_right, NULL);
    for (size_t form = BUILT_IN; form <= EXPRESSION; form += EXPRESSION) {
        add_test(text_of("groups are right: %s", FORM_NAMES[form]), test_groups_are_right, &FORM_NAMES[form]);
        add_test(text_of("runs end right: %s", FORM_NAMES[form]), test_runs_end_right, &FORM_NAMES[form]);
    }
    return run_added_tests();
}
