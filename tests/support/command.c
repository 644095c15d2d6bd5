/* What `erg eval` prints for files that an index.json lists. */
#include "tests/support/physics.h"

#include <math.h>
#include <string.h>

#define MAX_WORDS 32

static size_t add_options(const char **words, size_t count, const cJSON *options)
{
    const cJSON *option;
    cJSON_ArrayForEach (option, options) {
        require(count + 2 < MAX_WORDS);
        words[count++] = text_of("--%s", option->string);
        if (cJSON_IsArray(option)) {
            const double *pme = json_numbers(options, option->string, 4);
            words[count++] = text_of("%.17g,%g,%g,%g", pme[0], pme[1], pme[2], pme[3]);
        } else {
            words[count++] = cJSON_IsString(option) ? option->valuestring : text_of("%.17g", option->valuedouble);
        }
    }
    return count;
}

struct output run_eval(const char *system, const char *coordinates, const cJSON *options, enum erg_precision precision)
{
    const char *words[MAX_WORDS] = {
        built_path("bin/erg"),
        "eval",
        system,
        coordinates,
        "--json",
        "--forces",
        "--socket",
        shared_daemon()->socket,
        "--precision",
        precision == ERG_MIXED ? "mixed" : "double",
    };
    size_t count = 0;
    while (words[count])
        count++;
    add_options(words, count, options);
    return run_program(words);
}

struct printed printed_frame(const struct output *output, size_t frame)
{
    if (output->status != 0)
        fail_test("erg ended with status %d: %s", output->status, output->err);
    const char *line = output->out;
    for (size_t k = 0; k < frame; k++) {
        require(strchr(line, '\n'));
        line = strchr(line, '\n') + 1;
    }
    cJSON *json = parse_json(text_of("%.*s", (int)strcspn(line, "\n"), line));
    struct printed printed = { .status = json_string(json, "status") };
    assert_near(json_number(json, "frame"), (double)frame, 0);
    if (strcmp(printed.status, "ok") == 0) {
        const cJSON *term, *terms = cJSON_GetObjectItem(json, "terms");
        cJSON_ArrayForEach (term, terms)
            printed.result.terms[term_called(term->string)] = term->valuedouble;
        printed.atoms = (size_t)cJSON_GetArraySize(cJSON_GetObjectItem(json, "forces"));
        printed.result.energy = json_number(json, "total");
        printed.result.forces = json_numbers(json, "forces", 3 * printed.atoms);
    }
    cJSON_Delete(json);
    return printed;
}

void assert_printed_total(const struct printed *got, double total, double slack, enum erg_precision precision)
{
    assert_string_equal(got->status, "ok");
    assert_near(got->result.energy, total,
                energy_tolerance(precision, size_of_classes(&got->result), got->atoms) + slack);
}
