#include "client/cli/states.h"

#include "client/formats/fields.h"
#include "protocol/parameters_json.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_FILE_BYTES (4 << 20)
#define MAX_STATES 65536
#define MAX_VALUES (1 << 22)

/* The functions here, but for the last, fail as liberg's do. This one returns the size. */
static int read_text(struct erg_input *input, char text[MAX_FILE_BYTES + 1])
{
    int size = 0, got = 0;
    while (size <= MAX_FILE_BYTES && (got = erg__input_read(input, text + size, MAX_FILE_BYTES + 1 - size)) > 0)
        size += got;
    if (size > MAX_FILE_BYTES)
        return ERG_FAIL(ERG_E_LIMIT, "the file is past the limit of %d bytes", MAX_FILE_BYTES);
    text[size] = '\0';
    return got < 0 ? got : size;
}

static int parse(cJSON **list, const char *text, size_t size)
{
    const size_t skipped = (size_t)(erg__skip_byte_order_mark(text) - text);
    if (erg__skip_spaces(text + skipped) == text + size)
        return ERG_FAIL(ERG_E_FILE, "the file is empty");
    if (memchr(text, '\0', size))
        return ERG_FAIL(ERG_E_FILE, "the file is not UTF-8 text; if it is UTF-16, save it again as UTF-8");
    if (erg__json_parse_value(list, text + skipped, size - skipped) == 0)
        return 0;
    char cause[128];
    snprintf(cause, sizeof cause, "%s", erg_message());
    return ERG_FAIL(ERG_E_FILE,
                    "%s; write a list such as [{\"lambda\": 0}, {\"lambda\": 0.5}], with double quotes, finite "
                    "numbers, no comments and no comma after a last item",
                    cause);
}

static int make_room(struct states *states, const cJSON *list, size_t parameters)
{
    int count = erg__json_count_states(list);
    if (count < 0)
        return count;
    const size_t most = ERG_MIN(MAX_STATES, MAX_VALUES / ERG_MAX(parameters, 1));
    if ((size_t)count > most)
        return ERG_FAIL(ERG_E_LIMIT, "%d states are past the limit of %zu for this system", count, most);
    states->count = (size_t)count;
    states->values = calloc(states->count * parameters + 1, sizeof(double));
    return states->values ? 0 : ERG_NO_MEMORY();
}

static int take_states(struct states *states, const cJSON *list, const erg_model *model, const struct options *options)
{
    double usual[ERG_MAX_PARAMETERS];
    for (size_t i = 0; i < erg_model_parameters(model); i++)
        usual[i] = erg_model_parameter_default(model, i);
    for (size_t i = 0; i < options->assignment_count; i++)
        usual[erg_model_find_parameter(model, options->assignments[i].name)] = options->assignments[i].value;
    struct erg_parameter_names names;
    erg__parameter_names_init(&names, model);
    int error = make_room(states, list, erg_model_parameters(model));
    return error ? error : erg__json_states(list, &names, usual, states->values);
}

int states_read(struct states *states, const erg_model *model, const struct options *options)
{
    struct erg_input input;
    if (erg__input_open(&input, options->states) < 0)
        return fail_with_library_message();
    cJSON *list = NULL;
    char *text = malloc(MAX_FILE_BYTES + 1);
    int result = text ? read_text(&input, text) : ERG_NO_MEMORY();
    if (result >= 0 && !(result = parse(&list, text, (size_t)result)))
        result = take_states(states, list, model, options);
    cJSON_Delete(list);
    free(text);
    erg__input_close(&input);
    return result < 0 ? fail("%s: %s", options->states, erg_message()) : 0;
}
