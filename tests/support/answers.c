/* Asking the product for answers, and comparing them. */
#include "tests/support/physics.h"

#include <math.h>
#include <string.h>

#define SPOILT 0x5a /* as a double, 1.8e127: no answer, nor the mark of a status */

/* The classes of OpenMM that may hold each term. */
static const char *const force_classes[ERG_TERM_COUNT] = {
    [ERG_TERM_BOND] = "HarmonicBondForce",         [ERG_TERM_ANGLE] = "HarmonicAngleForce",
    [ERG_TERM_TORSION] = "PeriodicTorsionForce",   [ERG_TERM_RB_TORSION] = "RBTorsionForce",
    [ERG_TERM_UREY_BRADLEY] = "HarmonicBondForce", [ERG_TERM_IMPROPER] = "CustomTorsionForce",
    [ERG_TERM_CMAP] = "CMAPTorsionForce",          [ERG_TERM_LJ] = "NonbondedForce",
    [ERG_TERM_COULOMB] = "NonbondedForce",         [ERG_TERM_LJ14] = "NonbondedForce",
    [ERG_TERM_COULOMB14] = "NonbondedForce",       [ERG_TERM_DISPERSION] = "NonbondedForce",
    [ERG_TERM_GB] = "GBSAOBCForce CustomGBForce",  [ERG_TERM_SURFACE] = "GBSAOBCForce CustomGBForce",
    [ERG_TERM_CUSTOM] = "any custom class",
};

struct answers answers_prepare(const struct test_case *input, size_t first, size_t count, enum outputs outputs)
{
    struct answers answers = { .atoms = input->atoms, .term_count = erg_model_terms(input->model) };
    answers.request = (struct erg_request){
        .frames = count,
        .positions = case_positions(input, first),
        .boxes = case_box(input, first),
        .energies = allocate(count, sizeof(double)),
        .statuses = allocate(count, sizeof(int32_t)),
        .terms = outputs & WITH_TERMS ? allocate(count * answers.term_count, sizeof(double)) : NULL,
        .forces = outputs & WITH_FORCES ? allocate(count * answers.atoms * 3, sizeof(double)) : NULL,
        .virials = outputs & WITH_VIRIALS ? allocate(count * 9, sizeof(double)) : NULL,
        .parameters = case_parameters(input, first, count),
    };
    return answers;
}

void answers_fill(const struct answers *answers, erg_handle *handle)
{
    const struct erg_request *request = &answers->request;
    memset(request->energies, SPOILT, request->frames * sizeof(double));
    memset(request->statuses, SPOILT, request->frames * sizeof(int32_t));
    if (request->terms)
        memset(request->terms, SPOILT, request->frames * answers->term_count * sizeof(double));
    if (request->forces)
        memset(request->forces, SPOILT, request->frames * answers->atoms * 3 * sizeof(double));
    if (request->virials)
        memset(request->virials, SPOILT, request->frames * 9 * sizeof(double));
    assert_ok(erg_evaluate(handle, request));
}

struct answers answers_of(erg_handle *handle, const struct test_case *input, enum outputs outputs)
{
    struct answers answers = answers_prepare(input, 0, input->frames, outputs);
    answers_fill(&answers, handle);
    return answers;
}

struct answers answers_alone(const struct test_case *input, enum erg_precision precision)
{
    erg_handle *handle = daemon_open(shared_daemon(), input->model, precision);
    struct answers answers = answers_of(handle, input, WITH_ALL);
    erg_close(handle);
    return answers;
}

void assert_status(const struct answers *answers, size_t frame, enum erg_status status)
{
    const struct erg_request *request = &answers->request;
    double energy = request->energies[frame];
    assert_string_equal(erg_status_name(request->statuses[frame]), erg_status_name(status));
    require(status == ERG_CLASH ? energy == INFINITY : status == ERG_INVALID ? isnan(energy) : isfinite(energy));
    for (size_t k = 0; status != ERG_OK && request->terms && k < answers->term_count; k++) {
        double term = request->terms[frame * answers->term_count + k];
        require(status == ERG_CLASH ? term == INFINITY : isnan(term));
    }
    for (size_t k = 0; status != ERG_OK && request->forces && k < 3 * answers->atoms; k++)
        assert_near(request->forces[frame * 3 * answers->atoms + k], 0, 0);
    for (size_t k = 0; status != ERG_OK && request->virials && k < 9; k++)
        assert_near(request->virials[frame * 9 + k], 0, 0);
}

void assert_same_frame(const struct answers *got, size_t got_frame, const struct answers *want, size_t want_frame)
{
    const struct erg_request *a = &got->request, *b = &want->request;
    size_t terms = got->term_count, components = 3 * got->atoms;
    assert_int_equal(a->statuses[got_frame], b->statuses[want_frame]);
    assert_same_bits(a->energies + got_frame, b->energies + want_frame, 1);
    if (a->terms && b->terms)
        assert_same_bits(a->terms + got_frame * terms, b->terms + want_frame * terms, terms);
    if (a->forces && b->forces)
        assert_same_bits(a->forces + got_frame * components, b->forces + want_frame * components, components);
    if (a->virials && b->virials)
        assert_same_bits(a->virials + got_frame * 9, b->virials + want_frame * 9, 9);
}

void assert_same_answers(const struct answers *got, const struct answers *want)
{
    for (size_t frame = 0; frame < want->request.frames; frame++)
        assert_same_frame(got, frame, want, frame);
}

enum erg_term term_called(const char *name)
{
    for (int term = 0; term < ERG_TERM_COUNT; term++)
        if (strcmp(name, erg__term_names[term]) == 0)
            return term;
    fail_test("there is no term called %s", name);
}

struct result answers_result(const struct answers *answers, const erg_model *model, size_t frame)
{
    const struct erg_request *request = &answers->request;
    assert_string_equal(erg_status_name(request->statuses[frame]), "ok");
    struct result result = {
        request->energies[frame], { 0 }, request->forces + frame * 3 * answers->atoms, request->virials + frame * 9
    };
    double sum = 0, size = 0;
    for (size_t k = 0; k < answers->term_count; k++) {
        double term = request->terms[frame * answers->term_count + k];
        bool custom = k + model->custom_count >= answers->term_count;
        result.terms[custom ? ERG_TERM_CUSTOM : term_called(erg_model_term_name(model, k))] += term;
        sum += term;
        size += fabs(term);
    }
    assert_near(sum, result.energy, 1e-14 * size);
    return result;
}

double size_of_terms(const struct result *result)
{
    double size = 0;
    for (int term = 0; term < ERG_TERM_COUNT; term++)
        size += fabs(result->terms[term]);
    return size;
}

void assert_virial(const double got[9], const double want[9], double size, size_t atoms, enum erg_precision precision)
{
    double largest = 0;
    for (size_t n = 0; n < 9; n++)
        largest = fmax(largest, fabs(want[n]));
    double tolerance = energy_tolerance(precision, size, atoms) + force_tolerance(precision) * largest;
    for (size_t n = 0; n < 9; n++) {
        near_at(__FILE__, __LINE__, text_of("the virial's element %zu", n), got[n], want[n], tolerance);
        assert_near(got[n], got[n % 3 * 3 + n / 3], 1e-14 * largest);
    }
}

void assert_result(const struct result *got, const struct result *want, size_t atoms, enum erg_precision precision)
{
    double size = size_of_terms(want);
    double tolerance = energy_tolerance(precision, size, atoms);
    for (int term = 0; term < ERG_TERM_COUNT; term++)
        near_at(__FILE__, __LINE__, erg__term_names[term], got->terms[term], want->terms[term], tolerance);
    assert_near(got->energy, want->energy, tolerance);
    assert_forces(got->forces, want->forces, atoms, precision);
    if (want->virial)
        assert_virial(got->virial, want->virial, size, atoms, precision);
}

static double sum_of_class(const struct result *result, const char *class)
{
    double sum = 0;
    for (int term = 0; term < ERG_TERM_COUNT; term++)
        if (strstr(force_classes[term], class))
            sum += result->terms[term];
    return sum;
}

double size_of_classes(const struct result *result)
{
    double size = 0;
    for (int term = 0; term < ERG_TERM_COUNT; term++) {
        int first = 0;
        while (strcmp(force_classes[first], force_classes[term]) != 0)
            first++;
        size += first == term ? fabs(sum_of_class(result, force_classes[term])) : 0;
    }
    return size;
}

bool is_custom_class(const char *class)
{
    return strncmp(class, "Custom", strlen("Custom")) == 0 && strcmp(class, "CustomGBForce") != 0;
}

void assert_classes(const struct result *got, const cJSON *classes, double tolerance)
{
    const cJSON *want;
    double pooled = 0;
    bool any_custom = false;
    cJSON_ArrayForEach (want, classes)
        any_custom |= is_custom_class(want->string);
    cJSON_ArrayForEach (want, classes)
        if (any_custom && (is_custom_class(want->string) || strcmp(want->string, "NonbondedForce") == 0))
            pooled += want->valuedouble;
        else
            near_at(__FILE__, __LINE__, want->string, sum_of_class(got, want->string), want->valuedouble, tolerance);
    double pool = sum_of_class(got, "NonbondedForce") + got->terms[ERG_TERM_IMPROPER] + got->terms[ERG_TERM_CUSTOM];
    if (any_custom)
        assert_near(pool, pooled, tolerance);
}

void assert_expected(const struct result *got, const struct test_case *input, size_t frame,
                     enum erg_precision precision)
{
    double tolerance = case_tolerance(input, frame, precision);
    assert_classes(got, case_terms(input, frame), tolerance);
    assert_near(got->energy, case_total(input, frame), tolerance);
    if (frame == 0)
        assert_forces(got->forces, input->forces, input->atoms, precision);
}

struct result result_alone(const struct test_case *input, enum erg_precision precision)
{
    struct test_case first = *input;
    first.frames = 1;
    struct answers answers = answers_alone(&first, precision);
    return answers_result(&answers, input->model, 0);
}

void assert_first_frame(const struct test_case *input, const struct result *want, enum erg_precision precision)
{
    struct result got = result_alone(input, precision);
    assert_result(&got, want, input->atoms, precision);
}

void assert_matches_oracle(const struct test_case *input, enum erg_precision precision)
{
    struct answers answers = answers_alone(input, precision);
    for (size_t frame = 0; frame < input->frames; frame++) {
        struct result got = answers_result(&answers, input->model, frame), want = oracle(input, frame);
        assert_result(&got, &want, input->atoms, precision);
    }
}
