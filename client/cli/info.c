/* erg info. It needs no daemon. */
#include "client/cli/cli.h"

#include <stdlib.h>

int run_info(const struct options *options)
{
    erg_model *model = NULL;
    char *json = NULL;
    int status = read_system(&model, options);
    if (!status && erg_model_describe(model, &json) < 0)
        status = fail_with_library_message();
    if (!status)
        status = print_listing(json, options->format);
    free(json);
    erg_model_free(model);
    return status;
}
