/* A case read from its Amber files. */
#include "tests/support/support.h"

#include <ctype.h>
#include <string.h>

/* From OpenMM's "CutoffNonPeriodic" or "GBn2" to "cutoff" or "gbn2". */
static const char *option_word(const cJSON *options, const char *key)
{
    if (!cJSON_HasObjectItem(options, key))
        return NULL;
    char *word = (char *)json_string(options, key);
    for (char *letter = word; *letter; letter++)
        *letter = (char)tolower(*letter);
    return strstr(word, "periodic") ? "cutoff" : word;
}

struct test_case case_load_amber(const char *name)
{
    cJSON *expected = parse_json(read_text(case_file(name, "expected.json")));
    const cJSON *amber = cJSON_GetObjectItem(expected, "amber"), *given = cJSON_GetObjectItem(amber, "options");
    const cJSON *pme = cJSON_GetObjectItem(amber, "pme");
    struct erg_read_options options = {
        .method = option_word(given, "nonbondedMethod"),
        .cutoff = json_number_or_zero(given, "nonbondedCutoff"),
        .switch_distance = json_number_or_zero(given, "switchDistance"),
        .pme_alpha = json_number_or_zero(pme, "alpha"),
        .implicit = option_word(given, "implicitSolvent"),
        .salt = json_number_or_zero(given, "implicitSolventSaltConc"),
    };
    for (size_t v = 0; pme && v < 3; v++)
        options.pme_grid[v] = (int32_t)json_numbers(pme, "grid", 3)[v];
    erg_model *model;
    assert_ok(erg_model_read_with(&model, case_file(name, "system.prmtop.gz"), &options));
    struct test_case loaded = case_with_frames(model, case_file(name, "frame0.rst7.gz"));
    loaded.expected = expected;
    return loaded;
}
