/* Custom forces and parameter offsets against OpenMM: the cases of tests/data/custom. */
#include "tests/support/physics.h"

#include <glob.h>
#include <libgen.h>
#include <math.h>
#include <string.h>

#define CORRECTION_SHARE 1e-5 /* OpenMM integrates a long-range correction no better. */

static struct test_case load_custom(const char *name)
{
    const char *folder = text_of("custom/%s", name);
    struct test_case input = case_read(case_file(folder, "system.xml.gz"), case_file(folder, "frames.xyz.gz"));
    input.expected = parse_json(read_text(case_file(folder, "expected.json.gz")));
    require((int)input.frames == cJSON_GetArraySize(cJSON_GetObjectItem(input.expected, "frames")));
    return input;
}

static double size_of_frame(const cJSON *want)
{
    const cJSON *term, *groups[] = { cJSON_GetObjectItem(want, "terms"), cJSON_GetObjectItem(want, "named") };
    double size = 0;
    for (size_t k = 0; k < ERG_COUNT(groups); k++)
        cJSON_ArrayForEach (term, groups[k])
            size += fabs(term->valuedouble);
    return size;
}

static const double *find_term(const erg_model *model, const double *terms, const char *name)
{
    for (size_t k = 0; k < erg_model_terms(model); k++)
        if (strcmp(erg_model_term_name(model, k), name) == 0)
            return terms + k;
    return NULL;
}

/* A custom force has a term of its own, unless it has turned into built-in tables. */
static void assert_terms(struct result got, const erg_model *model, const double *terms, const cJSON *want,
                         double tolerance)
{
    const cJSON *force, *named = cJSON_GetObjectItem(want, "named");
    cJSON *classes = cJSON_Duplicate(cJSON_GetObjectItem(want, "terms"), true);
    size_t found = 0;
    cJSON_ArrayForEach (force, named) {
        const double *term = find_term(model, terms, force->string);
        if (term)
            near_at(__FILE__, __LINE__, force->string, *term, force->valuedouble, tolerance);
        else
            cJSON_AddNumberToObject(classes, "Custom", force->valuedouble);
        found += term != NULL;
    }
    assert_int_equal(found, model->custom_count);
    got.terms[ERG_TERM_CUSTOM] = 0;
    assert_classes(&got, classes, tolerance);
    cJSON_Delete(classes);
}

static void assert_derivatives(const double *got, const erg_model *model, const cJSON *want,
                               enum erg_precision precision)
{
    const cJSON *slope, *slopes = cJSON_GetObjectItem(want, "derivatives");
    cJSON_ArrayForEach (slope, slopes) {
        const double size = size_of_frame(want) + json_number(slope, "size");
        near_at(__FILE__, __LINE__, slope->string, got[erg_model_find_parameter(model, slope->string)],
                json_number(slope, "value"),
                energy_tolerance(precision, size, model->atoms) + CORRECTION_SHARE * json_number(slope, "correction"));
    }
}

static void test_is_right(void **state)
{
    const struct trial *trial = *state;
    struct test_case input = load_custom(trial->row);
    const size_t parameters = erg_model_parameters(input.model);
    erg_handle *handle = daemon_open(shared_daemon(), input.model, trial->precision);
    struct answers answers = answers_prepare(&input, 0, input.frames, WITH_ALL);
    answers.request.derivatives = allocate(input.frames * parameters, sizeof(double));
    answers_fill(&answers, handle);
    const struct answers bare = answers_of(handle, &input, ENERGIES_ONLY);
    erg_close(handle);
    for (size_t frame = 0; frame < input.frames; frame++) {
        const cJSON *want = case_expected(&input, frame);
        const struct result got = answers_result(&answers, input.model, frame);
        const double tolerance = energy_tolerance(trial->precision, size_of_frame(want), input.atoms) +
                                 CORRECTION_SHARE * json_number(want, "correction");
        assert_terms(got, input.model, answers.request.terms + frame * answers.term_count, want, tolerance);
        assert_near(got.energy, case_total(&input, frame), tolerance);
        assert_forces(got.forces, json_numbers(want, "forces", 3 * input.atoms), input.atoms, trial->precision);
        assert_derivatives(answers.request.derivatives + frame * parameters, input.model, want, trial->precision);
    }
    assert_same_answers(&bare, &answers);
    case_free(&input);
}

/* Waters on a lattice cross a switch on bare Coulomb by whole shells, so the virial is up to 200 times the sizes of
 * the terms. Rounding that moves every pair the same way then shows. */
static void test_a_lattice_in_many_boxes(void **state)
{
    (void)state;
    struct test_case input = load_custom("factory-rf-switched");
    erg_handle *mixed = daemon_open(shared_daemon(), input.model, ERG_MIXED);
    erg_handle *exact = daemon_open(shared_daemon(), input.model, ERG_DOUBLE);
    for (int round = 0; round < 12; round++) {
        for (size_t k = 0; k < 9 * input.frames; k++)
            input.boxes[k] *= 1.0003;
        const struct answers got = answers_of(mixed, &input, WITH_ALL), want = answers_of(exact, &input, WITH_ALL);
        for (size_t frame = 0; frame < input.frames; frame++) {
            double size = 0;
            for (size_t k = 0; k < want.term_count; k++)
                size += fabs(want.request.terms[frame * want.term_count + k]);
            assert_near(got.request.energies[frame], want.request.energies[frame],
                        energy_tolerance(ERG_MIXED, size, input.atoms));
        }
    }
    erg_close(mixed);
    erg_close(exact);
    case_free(&input);
}

int main(void)
{
    glob_t found;
    require(glob(built_path("tests/data/custom/*"), 0, NULL, &found) == 0);
    for (size_t k = 0; k < found.gl_pathc; k++) {
        const char *name = text_of("%s", basename(found.gl_pathv[k]));
        add_test_in_each_precision(name, test_is_right, name);
    }
    globfree(&found);
    add_test("a lattice in many boxes", test_a_lattice_in_many_boxes, NULL);
    return run_added_tests();
}
