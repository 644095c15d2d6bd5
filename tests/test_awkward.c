/* Ordinary inputs that trip readers and engines, through the command: the entries of awkward/index.json. */
#include "tests/support/physics.h"

#include <string.h>

static const char *file_of(const cJSON *entry, const char *key)
{
    const char *path = case_file("awkward", json_string(entry, key));
    require(path);
    return path;
}

static void assert_refused(const struct output *output, const cJSON *words)
{
    assert_int_equal(output->status, 1);
    assert_string_equal(output->out, "");
    const cJSON *word;
    cJSON_ArrayForEach (word, words)
        assert_contains(output->err, word->valuestring);
}

/* An entry's `may_clash` and `may_refuse` are not taken up: ergd owes each of them its true value. */
static void test_entry(void **state)
{
    const struct trial *trial = *state;
    const cJSON *entry = trial->row;
    struct output output = run_eval(file_of(entry, "system"), file_of(entry, "coordinates"),
                                    cJSON_GetObjectItem(entry, "options"), trial->precision);
    if (cJSON_HasObjectItem(entry, "refuse")) {
        assert_refused(&output, cJSON_GetObjectItem(entry, "refuse"));
        return;
    }
    struct printed got = printed_frame(&output, (size_t)json_number_or_zero(entry, "frame"));
    if (cJSON_HasObjectItem(entry, "status"))
        assert_string_equal(got.status, json_string(entry, "status"));
    else
        assert_printed_total(&got, json_number(entry, "total"), json_number_or_zero(entry, "tolerance"),
                             trial->precision);
    if (cJSON_HasObjectItem(entry, "forces"))
        assert_forces(got.result.forces, json_numbers(entry, "forces", 3 * got.atoms), got.atoms, trial->precision);
}

/* These have terms that no case with a System has: CHARMM's, and tables of Lennard-Jones coefficients. */
static bool checks_the_oracle(const char *name)
{
    return strcmp(name, "chamber") == 0 || strcmp(name, "pair-specific-lj") == 0 || strcmp(name, "lj-12-6-4") == 0;
}

static void test_oracle_on_entry(void **state)
{
    const cJSON *entry = ((const struct trial *)*state)->row;
    struct test_case input = case_read(file_of(entry, "system"), file_of(entry, "coordinates"));
    struct printed got = { "ok", input.atoms, oracle(&input, 0) };
    assert_printed_total(&got, json_number(entry, "total"), json_number_or_zero(entry, "tolerance"), ERG_DOUBLE);
    case_free(&input);
}

int main(void)
{
    cJSON *index = parse_json(read_text(data_path("awkward/index.json"))), *entry;
    cJSON_ArrayForEach (entry, index) {
        const char *name = json_string(entry, "name");
        add_test_in_each_precision(name, test_entry, entry);
        if (checks_the_oracle(name))
            add_test(text_of("the oracle on %s", name), test_oracle_on_entry, entry);
    }
    int status = run_added_tests();
    cJSON_Delete(index);
    return status;
}
