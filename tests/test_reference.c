/* Energies, terms and forces against OpenMM's: the product's, and the oracle's that other tests rely on. */
#include "tests/support/physics.h"

#include <glob.h>
#include <libgen.h>
#include <math.h>
#include <string.h>

#define SMALL_ATOMS 500
#define MAX_ORACLE_ATOMS 2500

/* In mixed precision a pair at the very edge of the cutoff may count either way. Only the oracle knows the other. */
static bool counts_an_edge_pair_otherwise(const struct result *got, const struct test_case *input, size_t frame)
{
    double *cutoff = &input->model->settings[ERG_CUTOFF], kept = *cutoff,
           tolerance = case_tolerance(input, frame, ERG_MIXED);
    if (fabs(got->energy - case_total(input, frame)) <= tolerance || input->model->custom_count)
        return false;
    for (int side = -1; side <= 1; side += 2) {
        *cutoff = kept + side * CUTOFF_EDGE / 2;
        struct result want = oracle(input, frame);
        *cutoff = kept;
        if (fabs(got->energy - want.energy) <= tolerance && fabs(want.energy - case_total(input, frame)) > tolerance) {
            assert_result(got, &want, input->atoms, ERG_MIXED);
            return true;
        }
    }
    return false;
}

static void test_is_right(void **state)
{
    const struct trial *trial = *state;
    struct test_case input = case_load(trial->row);
    struct answers answers = answers_alone(&input, trial->precision);
    for (size_t frame = 0; frame < input.frames; frame++) {
        struct result got = answers_result(&answers, input.model, frame);
        if (trial->precision == ERG_DOUBLE || !counts_an_edge_pair_otherwise(&got, &input, frame))
            assert_expected(&got, &input, frame, trial->precision);
    }
    case_free(&input);
}

/* The System lacks the topology's constrained bonds and angles, so their forces come from the oracle. */
static const double *forces_with_constrained_rows(const struct test_case *amber, const struct test_case *system)
{
    const struct test_case *cases[] = { amber, system };
    double *forces = system->forces;
    for (size_t k = 0; k < ERG_COUNT(cases); k++) {
        erg_model bonded = { .atoms = amber->atoms };
        for (int table = ERG_BONDS; table <= ERG_ANGLES; table++)
            bonded.tables[table] = cases[k]->model->tables[table];
        struct test_case part = { &bonded, .positions = cases[k]->positions };
        const double *share = oracle(&part, 0).forces;
        for (size_t n = 0; n < 3 * amber->atoms; n++)
            forces[n] += k ? -share[n] : share[n];
    }
    return forces;
}

static void test_topology_is_right(void **state)
{
    const struct trial *trial = *state;
    struct test_case input = case_load_amber(trial->row), system = case_load(trial->row);
    const cJSON *want = cJSON_GetObjectItem(cJSON_GetObjectItem(input.expected, "amber"), "unconstrained");
    struct result got = result_alone(&input, trial->precision);
    double tolerance = case_tolerance(&input, 0, trial->precision);
    assert_classes(&got, cJSON_GetObjectItem(want, "terms"), tolerance);
    assert_near(got.energy, json_number(want, "total"), tolerance);
    assert_forces(got.forces, forces_with_constrained_rows(&input, &system), input.atoms, trial->precision);
    case_free(&system);
    case_free(&input);
}

static void test_oracle_is_right(void **state)
{
    const struct trial *trial = *state;
    struct test_case input = case_load(trial->row);
    for (size_t frame = 0; frame < (input.atoms < SMALL_ATOMS ? input.frames : 1); frame++) {
        struct result got = oracle(&input, frame);
        assert_expected(&got, &input, frame, ERG_DOUBLE);
    }
    case_free(&input);
}

static void test_forces_are_slopes(void **state)
{
    const struct trial *trial = *state;
    struct test_case input = case_load(trial->row);
    assert_forces_are_slopes(&input, trial->precision);
    case_free(&input);
}

static bool oracle_knows(const cJSON *expected)
{
    const cJSON *class, *classes = cJSON_GetObjectItem(expected, "needs");
    cJSON_ArrayForEach (class, classes)
        if (is_custom_class(class->valuestring))
            return false;
    return true;
}

static void add_case(const char *name, bool bundled)
{
    cJSON *expected = parse_json(read_text(case_file(name, "expected.json")));
    if (json_number(expected, "atoms") <= MAX_ORACLE_ATOMS && oracle_knows(expected))
        add_test(text_of("the oracle on %s", name), test_oracle_is_right, name);
    add_test_in_each_precision(name, test_is_right, name);
    if (cJSON_HasObjectItem(expected, "amber"))
        add_test_in_each_precision(text_of("the topology of %s", name), test_topology_is_right, name);
    if (bundled && json_number(expected, "atoms") < SMALL_ATOMS)
        add_test_in_each_precision(text_of("slopes of %s", name), test_forces_are_slopes, name);
    cJSON_Delete(expected);
}

static void add_cases_in(const char *folder, bool bundled)
{
    glob_t found;
    require(glob(text_of("%s/*/expected.json", folder), 0, NULL, &found) == 0);
    for (size_t k = 0; k < found.gl_pathc; k++) {
        const char *path = text_of("%s", found.gl_pathv[k]),
                   *name = text_of("%s", basename(dirname(found.gl_pathv[k])));
        if (strcmp(path, case_file(name, "expected.json")) == 0)
            add_case(name, bundled);
    }
    globfree(&found);
}

int main(void)
{
    add_cases_in(built_path("tests/data"), true);
    if (further_cases())
        add_cases_in(further_cases(), false);
    return run_added_tests();
}
