/* erg info. It needs no daemon. */
#include "client/cli/label.h"
#include "client/cli/selection.h"

#include <stdio.h>
#include <stdlib.h>

static int describe(const struct source *source)
{
    char *json = NULL;
    if (erg_model_describe(source->model, &json) < 0)
        return fail_with_library_message();
    int status = print_listing(json, source->options->format);
    free(json);
    return status;
}

static int print_json(const struct source *source, const struct selection *selection)
{
    printf("{\"count\":%zu,\"atoms\":", selection->count);
    for (size_t k = 0; k < selection->count; k++)
        printf("%c%d", k ? ',' : '[', selection->atoms[k]);
    fputs("],\"labels\":", stdout);
    for (size_t k = 0; k < selection->count; k++) {
        char *label = label_for(AS_JSON, "", spell_atom(source, (size_t)selection->atoms[k]).text);
        if (!label)
            return fail("out of memory");
        printf("%c%s", k ? ',' : '[', label);
        free(label);
    }
    puts("]}");
    return 0;
}

static int print_rows(const struct source *source, const struct selection *selection)
{
    int32_t *molecule_of = calloc(source->atoms, sizeof *molecule_of);
    if (!molecule_of)
        return fail("out of memory");
    int status = erg_model_molecules(source->model, molecule_of) < 0 ? fail_with_library_message() : 0;
    if (!status)
        printf("%zu of %zu atoms\n%8s %8s  atom\n", selection->count, source->atoms, "index", "molecule");
    for (size_t k = 0; k < selection->count && !status; k++) {
        const int32_t atom = selection->atoms[k];
        printf("%8d %8d  %s\n", atom, molecule_of[atom], spell_atom(source, (size_t)atom).text);
    }
    free(molecule_of);
    return status;
}

static int list_selection(const struct source *source)
{
    struct selection selection;
    int status = select_atoms(&selection, source, "--select", source->options->select);
    if (!status)
        status = (source->options->format == AS_JSON ? print_json : print_rows)(source, &selection);
    free(selection.atoms);
    return status;
}

int run_info(const struct options *options)
{
    struct source source;
    int status = source_open(&source, options);
    if (!status)
        status = options->select ? list_selection(&source) : describe(&source);
    source_close(&source);
    return status;
}
