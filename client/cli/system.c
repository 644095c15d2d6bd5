/* Reading the SYSTEM of any command. */
#include "client/cli/cli.h"
#include "client/cli/whole_file.h"

#include <string.h>

#define WARNING "warning: "

static void show_warnings(const erg_model *model, const char *path)
{
    const char *note = NULL;
    for (size_t i = 0; (note = erg_model_note(model, i)); i++)
        if (strncmp(note, WARNING, strlen(WARNING)) == 0)
            fail("%s: %s", path, note);
}

/* A pipe is left alone, since reading it could wait for ever. */
static bool is_system_file(const char *path)
{
    erg_model *model = NULL;
    bool readable = path && is_regular_file(path) && erg_model_read(&model, path) >= 0;
    erg_model_free(model);
    return readable;
}

static int fail_to_read(const struct options *options)
{
    int status = fail_with_library_message();
    if (is_system_file(options->operands[1]))
        fail("%s is a system: give it first, and the coordinates second", options->operands[1]);
    return status;
}

int read_system(erg_model **model, const struct options *options)
{
    const char *path = options->operands[0];
    if (erg_model_read_with(model, path, &options->reading) < 0)
        return fail_to_read(options);
    show_warnings(*model, path);
    for (size_t i = 0; i < options->assignment_count; i++)
        if (erg_model_find_parameter(*model, options->assignments[i].name) < 0)
            return fail("%s: --set: %s", path, erg_message());
    if (options->box_source == BOX_GIVEN && erg_model_is_periodic(*model) != 1)
        return fail("%s: the system is not periodic, so a box would change nothing; leave out --box", path);
    return 0;
}
