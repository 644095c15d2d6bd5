/* Ordinary inputs that trip readers and engines, through the command: the entries of awkward/index.json. */
#include "tests/support/physics.h"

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

int main(void)
{
    cJSON *index = parse_json(read_text(data_path("awkward/index.json"))), *entry;
    cJSON_ArrayForEach (entry, index)
        add_test_in_each_precision(json_string(entry, "name"), test_entry, entry);
    int status = run_added_tests();
    cJSON_Delete(index);
    return status;
}
