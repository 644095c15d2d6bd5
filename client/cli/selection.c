#include "client/cli/selection.h"

#include "client/cli/whole_file.h"
#include "client/formats/atom_name.h"
#include "protocol/model.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int read_names(const struct source *source, const char *path)
{
    return erg__model_read_names(source->model, path, source->options->ignore_elements ? ERG_IGNORE_ELEMENTS : 0);
}

/* A file that nobody asked for may not stop a command, so what was wrong with it waits until names are missed. */
static bool try_names(struct source *source, const char *path)
{
    if (!path || !is_regular_file(path))
        return false;
    int error = read_names(source, path);
    if (error && error != ERG_E_UNSUPPORTED && !*source->names_failure)
        snprintf(source->names_failure, sizeof source->names_failure, "%s", erg_message());
    return !error;
}

static void try_beside_system(struct source *source)
{
    static const char *const endings[] = { ".pdb", ".pdb.gz", ".gro", ".gro.gz", ".PDB", ".GRO" };
    const char *system = source->options->operands[0];
    size_t stem = strlen(system);
    take_ending(system, &stem, ".gz");
    take_ending(system, &stem, ".xml");
    for (size_t i = 0; i < ERG_COUNT(endings) && !source->model->names; i++) {
        char path[PATH_MAX];
        if (snprintf(path, sizeof path, "%.*s%s", (int)stem, system, endings[i]) < (int)sizeof path)
            try_names(source, path);
    }
}

int source_find_names(struct source *source)
{
    if (source->options->names)
        return read_names(source, source->options->names) < 0 ? fail("--names: %s", erg_message()) : 0;
    if (!try_names(source, source->path))
        try_beside_system(source);
    return 0;
}

static int fail_for(const struct source *source, const char *culprit)
{
    fail("%s: %s", culprit, erg_message());
    if (!source->model->names && *source->names_failure)
        fail("no names were taken from %s", source->names_failure);
    return EXIT_FAILURE;
}

int select_atoms(struct selection *selection, const struct source *source, const char *option, const char *text)
{
    *selection = (struct selection){ .atoms = calloc(source->atoms, sizeof *selection->atoms) };
    if (!selection->atoms)
        return fail("out of memory");
    int count = erg_model_select(source->model, text, selection->atoms);
    if (count < 0)
        return fail_for(source, option);
    selection->count = (size_t)count;
    return 0;
}

int source_residues(const struct source *source, int32_t *residue_of, size_t *count)
{
    int residues = erg_model_residues(source->model, residue_of);
    if (residues < 0)
        return fail_for(source, source->options->operands[0]);
    *count = (size_t)residues;
    return 0;
}

struct spelt spell_atom(const struct source *source, size_t atom)
{
    struct spelt label = { "-" };
    erg_model_atom_label(source->model, atom, label.text);
    return label;
}

struct spelt spell_residue(const struct source *source, size_t residue)
{
    struct spelt label = { "-" };
    erg_model_residue_label(source->model, residue, label.text);
    return label;
}
