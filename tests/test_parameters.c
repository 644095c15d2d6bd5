/* Global parameters for each frame, their offsets, and the energy's derivatives by them. */
#include "tests/support/varied.h"

#include <math.h>
#include <string.h>

#define FRAMES 2

static const struct recipe recipes[] = {
    { "no cutoff", 24, ERG_NO_CUTOFF, .gb = false },
    { "GB", 40, ERG_CUTOFF_NONPERIODIC, .gb = true },
    { "a switch in a turned box", 150, ERG_CUTOFF_PERIODIC, .switched = true, .triclinic = true, .rotated = true },
    { "a table of types", 64, ERG_PME, .lj_types = 3 },
    { "Ewald", 64, ERG_EWALD, .charged = true },
    { "PME and sites", 96, ERG_PME, .sites = ALL_SITES },
    { "LJPME", 64, ERG_LJPME, .triclinic = true },
    { "a search", 920, ERG_CUTOFF_PERIODIC, .cutoff = 0.7 },
    { "a search and LJPME", 920, ERG_LJPME, .gb = false },
};
static const struct recipe *const SMALL = &recipes[0], *const MESHED = &recipes[5];

static void test_offsets_match_folded_rows(void **state)
{
    const struct trial *trial = *state;
    struct test_case input = case_make(trial->row, FRAMES, seed_of(trial->row));
    add_offsets(input.model);
    double *values = varied_values(FRAMES, 1);
    values[BY_WELL] = 0;
    erg_handle *handle = daemon_open(shared_daemon(), input.model, trial->precision);
    struct answers answers = answers_prepare(&input, 0, FRAMES, WITH_ALL);
    answers.request.parameters = values;
    answers_fill(&answers, handle);
    for (size_t frame = 0; frame < FRAMES; frame++) {
        struct test_case plain = case_make(trial->row, FRAMES, seed_of(trial->row));
        fold_offsets(plain.model, values + frame * VARIED_PARAMETERS);
        struct answers folded = answers_alone(&plain, ERG_DOUBLE);
        struct result got = answers_result(&answers, input.model, frame);
        struct result want = answers_result(&folded, plain.model, frame);
        assert_result(&got, &want, input.atoms, trial->precision);
        case_free(&plain);
    }
    erg_close(handle);
    case_free(&input);
}

static struct answers with_derivatives(const struct test_case *input, size_t first, size_t count, enum outputs outputs,
                                       const double *values)
{
    struct answers answers = answers_prepare(input, first, count, outputs);
    answers.request.parameters = values ? values + first * VARIED_PARAMETERS : NULL;
    answers.request.derivatives = allocate(count * VARIED_PARAMETERS, sizeof(double));
    return answers;
}

/* Of the last frame, from whole energies in double precision. */
static double finite_difference(erg_handle *handle, const struct test_case *input, const double *values, int parameter)
{
    const double step = 0x1p-9, multiples[] = { 1, -1, 2, -2 }, weights[] = { 8, -8, -1, 1 };
    double sum = 0, moved[VARIED_PARAMETERS];
    struct answers answers = answers_prepare(input, input->frames - 1, 1, ENERGIES_ONLY);
    answers.request.parameters = memcpy(moved, values, sizeof moved);
    for (size_t k = 0; k < ERG_COUNT(weights); k++) {
        moved[parameter] = values[parameter] + multiples[k] * step;
        answers_fill(&answers, handle);
        sum += weights[k] * answers.request.energies[0];
    }
    return sum / (12 * step);
}

static void test_derivatives_match_differences(void **state)
{
    const struct trial *trial = *state;
    struct test_case input = varied_case(trial->row, FRAMES);
    const double *values = varied_values(FRAMES, 2);
    size_t last = (size_t)(FRAMES - 1) * VARIED_PARAMETERS;
    erg_handle *handles[2];
    struct answers answers[2];
    for (int precision = ERG_MIXED; precision <= ERG_DOUBLE; precision++) {
        handles[precision] = daemon_open(shared_daemon(), input.model, precision);
        answers[precision] = with_derivatives(&input, 0, FRAMES, WITH_TERMS, values);
        answers_fill(&answers[precision], handles[precision]);
    }
    double size = 0;
    for (size_t k = 0; k < answers->term_count; k++)
        size += fabs(answers->request.terms[(FRAMES - 1) * answers->term_count + k]);
    for (int k = 0; k < VARIED_PARAMETERS; k++) {
        double want = finite_difference(handles[ERG_DOUBLE], &input, values + last, k);
        assert_near(answers[ERG_DOUBLE].request.derivatives[last + k], want, 1e-5 + 1e-7 * fabs(want));
        assert_near(answers[ERG_MIXED].request.derivatives[last + k], want,
                    energy_tolerance(ERG_MIXED, size + fabs(want), input.atoms));
    }
    erg_close(handles[ERG_MIXED]);
    erg_close(handles[ERG_DOUBLE]);
    case_free(&input);
}

/* One frame is invalid, one is a clash, and one is too spread out for narrow words. */
static void test_bits_follow_only_the_frame(void **state)
{
    const struct trial *trial = *state;
    const size_t frames = 90, clash = 7, invalid = 40;
    struct test_case input = varied_case(SMALL, frames);
    memcpy(case_positions(&input, clash), case_positions(&input, clash) + 60, sizeof(double[3]));
    case_positions(&input, invalid)[4] = NAN;
    for (size_t atom = 16; atom < input.atoms; atom++)
        case_positions(&input, 50)[3 * atom] += 500;
    const double *values = varied_values(frames, 3);
    erg_handle *handle = daemon_open(shared_daemon(), input.model, trial->precision);
    struct answers all = with_derivatives(&input, 0, frames, WITH_ALL, values);
    answers_fill(&all, handle);
    for (size_t frame = frames; frame--;) {
        assert_int_equal(all.request.statuses[frame], frame == clash ? ERG_CLASH : frame == invalid ? ERG_INVALID : 0);
        struct answers one = with_derivatives(&input, frame, 1, frame % (WITH_ALL + 1), values);
        answers_fill(&one, handle);
        assert_same_frame(&one, 0, &all, frame);
        assert_same_bits(one.request.derivatives, all.request.derivatives + frame * VARIED_PARAMETERS,
                         VARIED_PARAMETERS);
        for (int k = 0; k < VARIED_PARAMETERS; k++)
            assert_ok(erg_set_parameter(handle, varied_names[k], values[frame * VARIED_PARAMETERS + k]));
        one.request.parameters = one.request.derivatives = NULL;
        answers_fill(&one, handle);
        assert_same_frame(&one, 0, &all, frame);
    }
    assert_same_bits(all.request.derivatives + clash * VARIED_PARAMETERS, VALUES(0, 0, 0, 0, 0), VARIED_PARAMETERS);
    erg_close(handle);
    case_free(&input);
}

/* Two atoms, with -depth^2 / r^6 between them and 2 pi N^2 / V times the integral of r^2 times that past the cutoff. */
static void test_long_range_correction_has_its_closed_form(void **state)
{
    const struct trial *trial = *state;
    struct test_case input = case_blank(2, 1);
    const double depth = 3, r = 0.8, box[9] = { 3, 0, 0, 0, 4, 0, 0, 0, 5 };
    const double pair = -depth * depth / pow(r, 6), correction = -2 * M_PI * 4 / 60 * depth * depth / 3;
    const struct erg_custom force = {
        .kind = ERG_CUSTOM_NONBONDED,
        .name = "London",
        .energy = "-depth^2/r^6",
        .rows = 2,
        .method = ERG_CUTOFF_PERIODIC,
        .cutoff = 1,
        .long_range_correction = 1,
    };
    assert_ok(erg_model_add_parameter(input.model, "depth", 1));
    assert_ok(erg_model_add_custom(input.model, &force));
    add_row(input.model, ERG_BONDS, ATOMS(0, 1), VALUES(r, 10));
    input.positions[3] = r;
    input.boxes = copy_of(box, sizeof box);
    erg_handle *handle = daemon_open(shared_daemon(), input.model, trial->precision);
    assert_ok(erg_set_parameter(handle, "depth", depth));
    struct answers answers = with_derivatives(&input, 0, 1, WITH_ALL, NULL);
    answers_fill(&answers, handle);
    double tolerance = energy_tolerance(trial->precision, -pair, 2) - 1e-5 * correction;
    assert_near(answers.request.energies[0], pair + correction, tolerance);
    assert_near(answers.request.terms[0], 0, tolerance);
    assert_near(answers.request.terms[1], pair + correction, tolerance);
    assert_near(answers.request.derivatives[0], 2 * (pair + correction) / depth, tolerance);
    assert_virial(answers.request.virials, VALUES(6 * pair + correction, 0, 0, 0, correction, 0, 0, 0, correction),
                  -6 * pair, 2, trial->precision);
    erg_close(handle);
    erg_model_free(input.model);
}

static void test_an_infinite_derivative_is_nan(void **state)
{
    (void)state;
    struct test_case input = varied_case(MESHED, 1);
    erg_handle *handle = daemon_open(shared_daemon(), input.model, ERG_DOUBLE);
    struct answers answers = with_derivatives(&input, 0, 1, ENERGIES_ONLY, VALUES(0, 0.5, 0, 0.5, 0.5));
    answers_fill(&answers, handle);
    assert_int_equal(answers.request.statuses[0], ERG_OK);
    for (int k = 0; k < VARIED_PARAMETERS; k++)
        assert_int_equal(!!isnan(answers.request.derivatives[k]), k == BY_WELL);

    /* An exception's epsilon leaves 0 too, but the energy is quadratic in that parameter. */
    double energies[3];
    for (int k = 0; k < 3; k++) {
        assert_ok(erg_set_parameter(handle, "charge", k));
        assert_ok(erg_set_parameter(handle, "well", 0));
        assert_ok(erg_energy(handle, input.positions, input.boxes, &energies[k], NULL));
    }
    assert_near(answers.request.derivatives[BY_CHARGE], (4 * energies[1] - 3 * energies[0] - energies[2]) / 2, 1e-6);
    erg_close(handle);
    case_free(&input);
}

static void test_bad_values_end_a_batch(void **state)
{
    (void)state;
    const size_t frames = 5, bad = 3;
    struct test_case input = varied_case(SMALL, frames);
    erg_handle *handle = daemon_open(shared_daemon(), input.model, ERG_MIXED);
    double *values = varied_values(frames, 4);
    struct answers want = with_derivatives(&input, 0, frames, WITH_ALL, values);
    answers_fill(&want, handle);
    const struct {
        enum varied_parameter parameter;
        double value;
        const char *words;
    } faults[] = {
        { BY_SOFT, NAN, "frame 3: global parameter \"soft\"" },
        { BY_POLE, INFINITY, "\"pole\"" },
        { BY_WELL, -0.5, "nonbonded, row 3: -0.3 is out of range: epsilons" },
        { BY_CHARGE, -0.1, "exceptions, row" },
        { BY_POLE, 50, "charges" },
    };
    for (size_t k = 0; k < ERG_COUNT(faults); k++) {
        double *spoilt = copy_of(values, frames * VARIED_PARAMETERS * sizeof *values);
        spoilt[bad * VARIED_PARAMETERS + faults[k].parameter] = faults[k].value;
        struct answers got = with_derivatives(&input, 0, frames, WITH_ALL, spoilt);
        assert_error(erg_evaluate(handle, &got.request), ERG_E_ARGUMENT, faults[k].words);
        assert_int_equal(erg_progress(handle), bad);
        assert_same_frame(&got, bad - 1, &want, bad - 1);
        assert_same_bits(got.request.derivatives, want.request.derivatives, bad * VARIED_PARAMETERS);
    }
    erg_close(handle);
    case_free(&input);
}

static void test_an_idle_parameter_changes_nothing(void **state)
{
    (void)state;
    struct test_case input = case_make(MESHED, 1, 5);
    struct answers want = answers_alone(&input, ERG_MIXED), got = answers_prepare(&input, 0, 1, WITH_ALL);
    assert_ok(erg_model_add_parameter(input.model, "idle", 1));
    erg_handle *handle = daemon_open(shared_daemon(), input.model, ERG_MIXED);
    double derivative = NAN;
    got.request.parameters = VALUES(7);
    got.request.derivatives = &derivative;
    answers_fill(&got, handle);
    assert_same_answers(&got, &want);
    assert_near(derivative, 0, 0);
    erg_close(handle);
    case_free(&input);
}

int main(void)
{
    for (const struct recipe *recipe = recipes; recipe < recipes + ERG_COUNT(recipes); recipe++) {
        add_test_in_each_precision(text_of("offsets: %s", recipe->name), test_offsets_match_folded_rows, recipe);
        add_test(text_of("derivatives: %s", recipe->name), test_derivatives_match_differences, recipe);
    }
    add_test_in_each_precision("bits follow only the frame", test_bits_follow_only_the_frame, NULL);
    add_test_in_each_precision("a long-range correction", test_long_range_correction_has_its_closed_form, NULL);
    add_test("an infinite derivative is NaN", test_an_infinite_derivative_is_nan, NULL);
    add_test("bad values end a batch", test_bad_values_end_a_batch, NULL);
    add_test("an idle parameter changes nothing", test_an_idle_parameter_changes_nothing, NULL);
    return run_added_tests();
}
