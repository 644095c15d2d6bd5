/* Ordinary inputs that trip engines: the entries of tests/data/awkward/index.json. */
#include "tests/support/physics.h"

#include <math.h>

static double number_or_zero(const cJSON *entry, const char *key)
{
    return cJSON_HasObjectItem(entry, key) ? json_number(entry, key) : 0;
}

static const char *file_of(const cJSON *entry, const char *key)
{
    return data_path(text_of("awkward/%s", json_string(entry, key)));
}

static void assert_listed_forces(const struct result *got, const cJSON *rows, size_t atoms,
                                 enum erg_precision precision)
{
    require((size_t)cJSON_GetArraySize(rows) == atoms);
    double *want = allocate(3 * atoms, sizeof(double)), *next = want;
    const cJSON *row, *component;
    cJSON_ArrayForEach (row, rows)
        cJSON_ArrayForEach (component, row)
            *next++ = component->valuedouble;
    assert_forces(got->forces, want, atoms, precision);
}

/* An entry's `may_clash` is not taken up: its energy is below the threshold, so the true value is due. */
static void test_entry(void **state)
{
    const struct trial *trial = *state;
    const cJSON *entry = trial->row, *forces = cJSON_GetObjectItem(entry, "forces");
    struct test_case input = case_read(file_of(entry, "system"), file_of(entry, "coordinates"));
    struct answers answers = answers_alone(&input, trial->precision);
    size_t frame = (size_t)number_or_zero(entry, "frame");
    if (cJSON_HasObjectItem(entry, "status")) {
        assert_string_equal(erg_status_name(answers.request.statuses[frame]), json_string(entry, "status"));
    } else {
        struct result got = answers_result(&answers, input.model, frame);
        double total = json_number(entry, "total");
        assert_near(got.energy, total, energy_tolerance(trial->precision, fabs(total), input.atoms));
        if (forces)
            assert_listed_forces(&got, forces, input.atoms, trial->precision);
    }
    case_free(&input);
}

int main(void)
{
    cJSON *index = parse_json(read_text(data_path("awkward/index.json"))), *entry;
    cJSON_ArrayForEach (entry, index)
        add_test_in_each_precision(json_string(entry, "name"), test_entry, entry);
    int status = run_added_tests();
    cJSON_Delete(index);
    return status;
}
