#include "client/cli/grouping.h"

#include "client/cli/label.h"
#include "client/cli/selection.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

static int add_selection(struct grouping *grouping, const struct selection *selection)
{
    const struct source *source = grouping->source;
    const char *const *texts = source->options->groups;
    for (const int32_t *atom = selection->atoms; atom < selection->atoms + selection->count; atom++) {
        if (grouping->group_of[*atom] != ERG_NO_GROUP)
            return fail("--group: atom %d (%s) is in both \"%s\" and \"%s\"; groups may not overlap", *atom,
                        spell_atom(source, (size_t)*atom).text, texts[grouping->group_of[*atom]],
                        texts[grouping->count]);
        grouping->group_of[*atom] = (int32_t)grouping->count;
    }
    grouping->count++;
    return 0;
}

static int by_selections(struct grouping *grouping)
{
    const struct source *source = grouping->source;
    for (size_t atom = 0; atom < source->atoms; atom++)
        grouping->group_of[atom] = ERG_NO_GROUP;
    int status = 0;
    while (!status && grouping->count < source->options->group_count) {
        struct selection selection;
        if (!(status = select_atoms(&selection, source, "--group", source->options->groups[grouping->count])))
            status = add_selection(grouping, &selection);
        free(selection.atoms);
    }
    return status;
}

static int by_molecules(struct grouping *grouping)
{
    const int count = erg_model_molecules(grouping->source->model, grouping->group_of);
    if (count < 0)
        return fail_with_library_message();
    grouping->count = (size_t)count;
    return 0;
}

static char *label_of(const struct grouping *grouping, size_t group, bool by_residue)
{
    const struct options *options = grouping->source->options;
    if (!options->by)
        return label_for(options->format, "", options->groups[group]);
    if (by_residue)
        return label_for(options->format, "", spell_residue(grouping->source, group).text);
    return label_for(options->format, "molecule ", spell_whole((double)group).text);
}

int grouping_make(struct grouping *grouping, const struct source *source)
{
    const char *by = source->options->by;
    const bool by_residue = by && strcasecmp(by, "residue") == 0;
    grouping->source = source;
    if (!(grouping->group_of = calloc(source->atoms, sizeof *grouping->group_of)))
        return fail("out of memory");
    const int status = by_residue ? source_residues(source, grouping->group_of, &grouping->count)
                       : by       ? by_molecules(grouping)
                                  : by_selections(grouping);
    if (status)
        return status;
    if (grouping->count > ERG_MAX_GROUPS)
        return fail("--by %s gives %zu groups, and the limit is %d; choose some with --group", by, grouping->count,
                    ERG_MAX_GROUPS);
    if (!(grouping->labels = calloc(grouping->count + 1, sizeof *grouping->labels)))
        return fail("out of memory");
    for (size_t group = 0; group < grouping->count; group++)
        if (!(grouping->labels[group] = label_of(grouping, group, by_residue)))
            return fail("out of memory");
    return 0;
}

void grouping_free(struct grouping *grouping)
{
    for (size_t group = 0; grouping->labels && group < grouping->count; group++)
        free(grouping->labels[group]);
    free(grouping->labels);
    free(grouping->group_of);
}
