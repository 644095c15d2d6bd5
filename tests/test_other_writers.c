/* Coordinates as other programs write them, through the command: the entries of formats/index.json. */
#include "tests/support/physics.h"

#include <string.h>

static const char *folder;

static void test_entry(void **state)
{
    const struct trial *trial = *state;
    const cJSON *entry = trial->row;
    const char *system = text_of("%s/%s", folder, json_string(entry, "system"));
    const char *file = text_of("%s/%s", folder, json_string(entry, "file"));
    struct output output = run_eval(system, file, NULL, trial->precision);
    if (strstr(json_string(entry, "note"), "no box")) {
        assert_int_equal(output.status, 1);
        assert_contains(output.err, "--box");
        cJSON *options = parse_json("{\"box\": \"system\"}");
        output = run_eval(system, file, options, trial->precision);
        cJSON_Delete(options);
    }
    size_t frames = (size_t)cJSON_GetArraySize(cJSON_GetObjectItem(entry, "totals")), lines = 0;
    const double *totals = json_numbers(entry, "totals", frames);
    for (size_t frame = 0; frame < frames; frame++) {
        struct printed got = printed_frame(&output, frame);
        assert_printed_total(&got, totals[frame], json_number(entry, "slack"), trial->precision);
    }
    for (const char *letter = output.out; *letter; letter++)
        lines += *letter == '\n';
    assert_int_equal(lines, frames);
}

int main(void)
{
    folder = further_cases() ? text_of("%s/formats", further_cases()) : data_path("formats");
    cJSON *index = parse_json(read_text(text_of("%s/index.json", folder))), *entry;
    cJSON_ArrayForEach (entry, index)
        add_test_in_each_precision(json_string(entry, "file"), test_entry, entry);
    int status = run_added_tests();
    cJSON_Delete(index);
    return status;
}
