/* Frames in many states at once, against single evaluations. */
#include "protocol/caller.h"
#include "tests/support/varied.h"

#include <math.h>
#include <signal.h>
#include <string.h>

static const struct recipe recipes[] = {
    { "no cutoff", 24, ERG_NO_CUTOFF, .gb = false }, { "GB", 40, ERG_CUTOFF_NONPERIODIC, .gb = true },
    { "Ewald", 64, ERG_EWALD, .charged = true },     { "PME", 96, ERG_PME, .sites = ALL_SITES, .switched = true },
    { "LJPME", 64, ERG_LJPME, .triclinic = true },   { "a search", 920, ERG_PME, .gb = false },
};
static const struct recipe *const SMALL = &recipes[0], *const MESHED = &recipes[3];

/* Lists of states, with the bells that one frame should take. */
static const struct ladder {
    unsigned varied; /* a bit for each parameter that differs between them */
    size_t states, bells;
} ladders[] = {
    { 1 << BY_SOFT, 3, 1 },
    { 1 << BY_CHARGE | 1 << BY_SOFT, 5, 1 + 3 },
    { 1 << BY_CHARGE | 1 << BY_POLE, 8, 1 + 6 },
    { 1 << BY_POLE | 1 << BY_WELL | 1 << BY_SIZE, 3, 1 + 3 },
    { 1 << BY_POLE, 2, 1 + 2 },
    { 0, 4, 1 },
    { 1 << BY_POLE | 1 << BY_SOFT, 70, 3 + 3 },
};
static const struct ladder *const PROBED = &ladders[1];
#define SHORT_LADDERS 4

static double *states_of(const struct ladder *ladder)
{
    double *values = varied_values(ladder->states, ladder->varied);
    for (size_t k = 0; k < ladder->states * VARIED_PARAMETERS; k++)
        if (!(ladder->varied >> k % VARIED_PARAMETERS & 1))
            values[k] = VARIED_DEFAULT;
    return values;
}

static struct erg_request matrix_of(const struct test_case *input, size_t first, size_t frames, size_t states,
                                    const double *parameters)
{
    return (struct erg_request){
        .frames = frames,
        .positions = case_positions(input, first),
        .boxes = case_box(input, first),
        .energies = allocate(frames * states, sizeof(double)),
        .statuses = allocate(frames * states, sizeof(int32_t)),
        .parameters = parameters,
        .states = states,
    };
}

/* Evaluates the matrix, and then each state by itself. */
static void assert_matches_singles(erg_handle *handle, const struct test_case *input, const struct erg_request *matrix,
                                   enum erg_precision precision)
{
    assert_ok(erg_evaluate(handle, matrix));
    struct answers single = answers_prepare(input, 0, 1, WITH_TERMS);
    for (size_t k = 0; k < matrix->frames * matrix->states; k++) {
        single.request.positions = case_positions(input, k / matrix->states);
        single.request.boxes = case_box(input, k / matrix->states);
        if (matrix->parameters)
            single.request.parameters = matrix->parameters + k % matrix->states * erg_model_parameters(input->model);
        answers_fill(&single, handle);
        double size = 0;
        for (size_t term = 0; term < single.term_count; term++)
            size += fabs(single.request.terms[term]);
        assert_int_equal(matrix->statuses[k], single.request.statuses[0]);
        if (matrix->statuses[k] == ERG_OK)
            assert_near(matrix->energies[k], single.request.energies[0],
                        energy_tolerance(precision, size, input->atoms));
        else
            assert_same_bits(matrix->energies + k, single.request.energies, 1);
    }
}

static void test_states_match_singles(void **state)
{
    const struct trial *trial = *state;
    bool small = trial->row == SMALL;
    struct test_case input = varied_case(trial->row, small || trial->row == MESHED ? 2 : 1);
    erg_handle *handle = daemon_open(shared_daemon(), input.model, trial->precision);
    for (const struct ladder *ladder = ladders; ladder < ladders + (small ? ERG_COUNT(ladders) : SHORT_LADDERS);
         ladder++) {
        struct erg_request matrix = matrix_of(&input, 0, input.frames, ladder->states, states_of(ladder));
        assert_matches_singles(handle, &input, &matrix, trial->precision);
    }
    erg_close(handle);
    case_free(&input);
}

/* On a lane that no daemon serves. */
static void test_passes_are_few_and_side_by_side(void **state)
{
    (void)state;
    struct test_case input = varied_case(SMALL, 1);
    for (const struct ladder *ladder = ladders; ladder < ladders + ERG_COUNT(ladders); ladder++) {
        struct erg_caller *caller;
        assert_ok(erg__caller_create(&caller, input.model, ERG_MIXED));
        struct erg_lane_head *head = shared_memory(erg__caller_lane_bytes(caller));
        erg__caller_attach(caller, head, -1, 0);
        struct erg_request matrix = matrix_of(&input, 0, 1, ladder->states, states_of(ladder));
        assert_ok(erg__caller_submit(caller, &matrix));
        unsigned slots = 0;
        for (size_t k = 0; k < ERG_SLOTS; k++)
            slots |= head->bells[k] ? 1U << ((union erg_bell){ .word = head->bells[k] }).slot : 0;
        assert_int_equal(__builtin_popcount(slots), ladder->bells);
        erg__caller_free(caller);
    }
    case_free(&input);
}

static void test_models_with_less_to_vary(void **state)
{
    (void)state;
    for (int kind = 0; kind < 3; kind++) {
        struct test_case input = case_make(MESHED, 2, 7);
        if (kind == 1)
            add_offsets(input.model);
        for (int k = 0; kind == 2 && k < VARIED_PARAMETERS; k++)
            assert_ok(erg_model_add_parameter(input.model, varied_names[k], 0));
        if (kind == 2)
            add_soft_forces(input.model);
        erg_handle *handle = daemon_open(shared_daemon(), input.model, ERG_DOUBLE);
        struct erg_request matrix = matrix_of(&input, 0, 2, PROBED->states, kind ? states_of(PROBED) : NULL);
        for (int edits = 0; edits < 3; edits++) { /* The same states must be made ready again. */
            assert_matches_singles(handle, &input, &matrix, ERG_DOUBLE);
            assert_ok(erg_set_atoms(handle, 2, ATOMS(0, 30), VALUES(edits, 0.2, 0.3, -0.4, 0.2, edits)));
        }
        erg_close(handle);
        case_free(&input);
    }
}

/* Two atoms, whose exception is `wall` times a twelfth power, and a bond that is infinite where `pole` is 1. As they
 * close in, the probe at wall = 1 first drowns the states in its rounding, and then is a clash. */
static void test_a_clash_spoils_no_other_state(void **state)
{
    const struct trial *trial = *state;
    const double distances[] = { 0.4, 0.05, 0.02, 0.3, 0.02, 0, NAN, 0.35 };
    const double states[][3] = {
        { 1, 0, 0 }, { 0, 0, 0 }, { 0.5, 1, 0 }, { 1e-9, 1, 1 }, { 1e-9, 0.2, 0 }, { 0, 1, 0 }, { 0.3, 0.3, 0.5 },
    };
    struct test_case input = case_blank(2, 5 * ERG_COUNT(distances));
    for (size_t frame = 0; frame < input.frames; frame++)
        case_positions(&input, frame)[3] = distances[frame % ERG_COUNT(distances)];
    assert_ok(erg_model_add_parameter(input.model, "wall", 0));
    assert_ok(erg_model_add_parameter(input.model, "charge", 0));
    assert_ok(erg_model_add_parameter(input.model, "pole", 0));
    assert_ok(erg_model_add(input.model, ERG_NONBONDED, 2, NULL, VALUES(0, 1, 0, 0, 1, 0), 0));
    add_row(input.model, ERG_EXCEPTIONS, ATOMS(0, 1), VALUES(0, 0.3, 0));
    add_row(input.model, ERG_EXCEPTION_OFFSETS, NULL, VALUES(0, 0, 0, 0, 1));
    add_row(input.model, ERG_EXCEPTION_OFFSETS, NULL, VALUES(0, 1, 0.01, 0, 0));
    const struct erg_custom bond = { ERG_CUSTOM_BOND, "pole",     "(1 + r)/(1 - pole)",
                                     .rows = 1,       .width = 2, .atoms = ATOMS(0, 1) };
    assert_ok(erg_model_add_custom(input.model, &bond));
    erg_handle *handle = daemon_open(shared_daemon(), input.model, trial->precision);
    struct erg_request matrix = matrix_of(&input, 0, input.frames, ERG_COUNT(states), *states);
    assert_matches_singles(handle, &input, &matrix, trial->precision);
    const int32_t at_two_hundredths[] = { ERG_CLASH, ERG_OK, ERG_CLASH, ERG_CLASH, ERG_OK, ERG_OK, ERG_CLASH };
    assert_memory_equal(matrix.statuses + 2 * matrix.states, at_two_hundredths, sizeof at_two_hundredths);
    for (size_t frame = 0; frame < ERG_COUNT(distances); frame++) {
        struct erg_request one = matrix_of(&input, frame, 1, matrix.states, *states);
        struct answers behind = answers_prepare(&input, 0, 1, WITH_ALL); /* It is sent again if `one` is. */
        assert_ok(erg_submit(handle, &one));
        assert_ok(erg_submit(handle, &behind.request));
        assert_ok(erg_wait(handle, -1));
        assert_ok(erg_wait(handle, -1));
        assert_near(behind.request.energies[0], 1 + distances[0], 1e-6);
        assert_same_bits(one.energies, matrix.energies + (frame + ERG_COUNT(distances)) * matrix.states, matrix.states);
    }
    erg_close(handle);
    erg_model_free(input.model);
}

/* Far more frames than a lane holds. They repeat, so that each must have the bits of an earlier one. */
#define DISTINCT 7
#define BATCH 1000

static struct test_case long_case(void)
{
    struct test_case input = varied_case(SMALL, DISTINCT), repeated = case_blank(input.atoms, BATCH);
    erg_model_free(repeated.model);
    assert_ok(erg__model_copy(&repeated.model, input.model));
    for (size_t frame = 0; frame < BATCH; frame++)
        memcpy(case_positions(&repeated, frame), case_positions(&input, frame % DISTINCT),
               input.atoms * sizeof(double[3]));
    case_free(&input);
    return repeated;
}

static void assert_repeats(const struct erg_request *got, size_t frames, const struct erg_request *first)
{
    for (size_t frame = 0; frame < frames; frame++)
        assert_same_bits(got->energies + frame * got->states, first->energies + frame % DISTINCT * got->states,
                         got->states);
}

static void test_requests_outlast_cancels_and_restarts(void **state)
{
    (void)state;
    struct daemon daemon = daemon_start(NULL);
    struct test_case input = long_case();
    erg_handle *handle = daemon_open(&daemon, input.model, ERG_MIXED);
    struct erg_request firsts[2], batches[2];
    for (size_t k = 0; k < 2; k++) {
        firsts[k] = matrix_of(&input, 0, DISTINCT, PROBED[k].states, states_of(PROBED + k));
        batches[k] = matrix_of(&input, 0, BATCH, PROBED[k].states, states_of(PROBED + k));
        assert_matches_singles(handle, &input, &firsts[k], ERG_MIXED);
    }
    struct erg_request cancelled = matrix_of(&input, 0, BATCH, PROBED->states, states_of(PROBED));
    assert_ok(erg_submit(handle, &cancelled));
    while (!erg_progress(handle))
        assert_ok(erg_poll(handle));
    assert_ok(erg_cancel(handle));
    assert_in_range(erg_progress(handle), 1, BATCH - 1);
    assert_repeats(&cancelled, erg_progress(handle), &firsts[0]);

    freeze(daemon.pid);
    assert_ok(erg_submit(handle, &batches[0]));
    assert_ok(erg_submit(handle, &batches[1]));
    assert_error(erg_wait(handle, 1), ERG_E_TIMEOUT, "");
    assert_int_equal(kill(daemon.pid, SIGCONT), 0);
    while (!erg_progress(handle))
        assert_ok(erg_poll(handle));
    daemon_kill(&daemon);
    daemon_restart(&daemon);
    for (size_t k = 0; k < 2; k++) {
        assert_ok(erg_wait(handle, -1));
        assert_repeats(&batches[k], BATCH, &firsts[k]);
    }
    erg_close(handle);
    daemon_stop(&daemon);
    erg_model_free(input.model);
}

static void test_bad_requests_are_refused(void **state)
{
    (void)state;
    struct test_case input = varied_case(MESHED, 3);
    erg_handle *handle = daemon_open(shared_daemon(), input.model, ERG_MIXED);
    double *states = states_of(PROBED), *spoilt = states_of(PROBED);
    const struct erg_request sound = matrix_of(&input, 0, 3, PROBED->states, states);
    struct erg_request bad = sound;
    bad.forces = allocate(3 * input.atoms, sizeof(double[3]));
    assert_error(erg_evaluate(handle, &bad), ERG_E_ARGUMENT, "only energies and statuses");
    bad = sound;
    bad.parameters = NULL;
    assert_error(erg_evaluate(handle, &bad), ERG_E_ARGUMENT, "needs the parameters");
    bad.parameters = spoilt;
    spoilt[2 * VARIED_PARAMETERS + BY_WELL] = -1;
    assert_error(erg_evaluate(handle, &bad), ERG_E_ARGUMENT, "state 2: ");
    bad.states = SIZE_MAX / 2;
    assert_error(erg_evaluate(handle, &bad), ERG_E_LIMIT, "states");

    bad = matrix_of(&input, 0, 3, PROBED->states, states);
    bad.boxes = memcpy(allocate(3, sizeof(double[9])), input.boxes, sizeof(double[2][9]));
    assert_error(erg_evaluate(handle, &bad), ERG_E_BOX, "frame 2");
    assert_int_equal(erg_progress(handle), 2);
    assert_matches_singles(handle, &input, &sound, ERG_MIXED);
    assert_same_bits(bad.energies, sound.energies, 2 * sound.states);
    erg_close(handle);
    case_free(&input);
}

int main(void)
{
    for (const struct recipe *recipe = recipes; recipe < recipes + ERG_COUNT(recipes); recipe++)
        add_test_in_each_precision(text_of("states: %s", recipe->name), test_states_match_singles, recipe);
    add_test("passes are few, and side by side", test_passes_are_few_and_side_by_side, NULL);
    add_test("models with less to vary", test_models_with_less_to_vary, NULL);
    add_test_in_each_precision("a clash spoils no other state", test_a_clash_spoils_no_other_state, NULL);
    add_test("requests outlast cancels and restarts", test_requests_outlast_cancels_and_restarts, NULL);
    add_test("bad requests are refused", test_bad_requests_are_refused, NULL);
    return run_added_tests();
}
