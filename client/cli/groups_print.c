/* The output of erg groups: JSON, CSV, or a table for people that ranks the strongest. */
#include "client/cli/grouping.h"

#include "client/cli/decimal.h"
#include "client/cli/label.h"
#include "client/cli/print.h"
#include "client/cli/selection.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define DEFAULT_TOP 20
#define LEAST_LABEL_WIDTH 9

static const char *const PART_NAMES[ERG_GROUP_PARTS] = { "lj", "coulomb", "gb", "other" };

static void print_json_pairs(const struct options *options, const struct split *split)
{
    fputs(",\"pairs\":[", stdout);
    for (size_t k = 0; k < split->count; k++) {
        if (k)
            putchar_unlocked(',');
        print_whole(stdout, '[', (size_t)split->pairs[k].a);
        print_whole(stdout, ',', (size_t)split->pairs[k].b);
        print_json_number(stdout, ',', split->pairs[k].energy / options->units->energy);
        putchar_unlocked(']');
    }
    putchar(']');
    for (int part = 0; options->parts && part < ERG_GROUP_PARTS; part++) {
        printf(",\"%s\":%s", PART_NAMES[part], split->count ? "" : "[");
        for (size_t k = 0; k < split->count; k++)
            print_json_number(stdout, k ? ',' : '[', split->pairs[k].parts[part] / options->units->energy);
        putchar(']');
    }
}

static void print_json(const struct grouping *grouping, const struct split *split, bool is_first)
{
    const struct options *options = grouping->source->options;
    printf("{\"%s\":%zu,\"status\":\"%s\",\"total\"", options->mean ? "frames" : "frame", split->frame,
           erg_status_name(split->status));
    print_json_number(stdout, ':', split->total / options->units->energy);
    if (grouping->count) {
        fputs(",\"remainder\"", stdout);
        print_json_number(stdout, ':', split->remainder / options->units->energy);
        print_json_pairs(options, split);
    }
    for (size_t group = 0; is_first && group < grouping->count; group++)
        printf("%s%s%s", group ? "," : ",\"groups\":[", grouping->labels[group],
               group + 1 < grouping->count ? "" : "]");
    if (split->atom_energies && split->status == ERG_OK) {
        fputs(",\"atoms\":", stdout);
        for (size_t atom = 0; atom < grouping->source->atoms; atom++)
            print_json_number(stdout, atom ? ',' : '[', split->atom_energies[atom] / options->units->energy);
        putchar(']');
    }
    puts("}");
}

static void print_csv_frame(const struct options *options, const struct split *split)
{
    char text[DECIMAL_SIZE];
    const char *end = options->mean ? stpcpy(text, "mean") : decimal_whole(text, split->frame);
    fwrite_unlocked(text, 1, (size_t)(end - text), stdout);
}

static void print_csv_label(const char *label)
{
    putchar_unlocked(',');
    fputs_unlocked(label, stdout);
}

static void print_csv_sum(const struct options *options, const struct split *split, const char *name, double energy)
{
    print_csv_frame(options, split);
    printf(",,,%s,", name);
    print_exact(stdout, ',', energy / options->units->energy);
    puts(",,,,");
}

static void print_csv_pairs(const struct grouping *grouping, const struct split *split, bool is_first)
{
    const struct options *options = grouping->source->options;
    if (is_first)
        puts("frame,a,b,group_a,group_b,energy,lj,coulomb,gb,other");
    for (size_t k = 0; k < split->count; k++) {
        const struct erg_group_pair *pair = &split->pairs[k];
        print_csv_frame(options, split);
        print_whole(stdout, ',', (size_t)pair->a);
        print_whole(stdout, ',', (size_t)pair->b);
        print_csv_label(grouping->labels[pair->a]);
        print_csv_label(grouping->labels[pair->b]);
        print_exact(stdout, ',', pair->energy / options->units->energy);
        for (int part = 0; part < ERG_GROUP_PARTS; part++)
            print_exact(stdout, ',', pair->parts[part] / options->units->energy);
        putchar('\n');
    }
    print_csv_sum(options, split, "remainder", split->remainder);
    print_csv_sum(options, split, "total", split->total);
}

static int print_csv_atoms(const struct source *source, const struct split *split, bool is_first)
{
    if (is_first)
        puts("frame,atom,name,energy");
    for (size_t atom = 0; atom < source->atoms; atom++) {
        char *label = label_for(AS_CSV, "", spell_atom(source, atom).text);
        if (!label)
            return fail("out of memory");
        print_csv_frame(source->options, split);
        print_whole(stdout, ',', atom);
        print_csv_label(label);
        print_exact(stdout, ',', split->atom_energies[atom] / source->options->units->energy);
        putchar('\n');
        free(label);
    }
    return 0;
}

static int stronger_first(const void *left, const void *right)
{
    const struct erg_group_pair *one = left, *other = right;
    if (fabs(one->energy) != fabs(other->energy))
        return fabs(one->energy) > fabs(other->energy) ? -1 : 1;
    return one->a != other->a ? one->a - other->a : one->b - other->b;
}

static void swap_pairs(struct erg_group_pair *one, struct erg_group_pair *other)
{
    const struct erg_group_pair spare = *one;
    *one = *other;
    *other = spare;
}

/* Puts the rows to be shown first, in order, and returns their number. To sort all would take longer than computing
 * them. So it sorts twice that many at a time, and passes over those that are weaker than the last one in. */
static size_t rank(const struct options *options, struct erg_group_pair *pairs, size_t count)
{
    const size_t shown = MIN(count, options->top ? options->top : DEFAULT_TOP);
    size_t kept = 0;
    for (size_t k = 0; k < count; k++) {
        if (k < 2 * shown || stronger_first(&pairs[k], &pairs[shown - 1]) < 0)
            swap_pairs(&pairs[kept++], &pairs[k]);
        if (kept == 2 * shown || k + 1 == count) {
            qsort(pairs, kept, sizeof *pairs, stronger_first);
            kept = shown;
        }
    }
    return shown;
}

static void print_labels(const char *one, const char *other, int width)
{
    printf("%s%*s  %s%*s", one, width - label_width(one), "", other, width - label_width(other), "");
}

static void print_sum(const struct options *options, const char *name, double energy, int width)
{
    printf("%-*s", 2 * width + 2, name);
    print_cell(stdout, energy / options->units->energy);
    putchar('\n');
}

static void print_ranked(const struct grouping *grouping, const char *heading, struct erg_group_pair *pairs,
                         size_t count, int width)
{
    const struct options *options = grouping->source->options;
    const size_t shown = rank(options, pairs, count);
    if (!count)
        return;
    printf("%-*s %*s", 2 * width + 2, heading, CELL_WIDTH, "energy");
    for (int part = 0; part < ERG_GROUP_PARTS; part++)
        printf(" %*s", CELL_WIDTH, PART_NAMES[part]);
    putchar('\n');
    for (const struct erg_group_pair *pair = pairs; pair < pairs + shown; pair++) {
        print_labels(grouping->labels[pair->a], pair->a == pair->b ? "" : grouping->labels[pair->b], width);
        print_cell(stdout, pair->energy / options->units->energy);
        for (int part = 0; part < ERG_GROUP_PARTS; part++)
            print_cell(stdout, pair->parts[part] / options->units->energy);
        putchar('\n');
    }
    double rest = 0;
    for (size_t k = shown; k < count; k++)
        rest += pairs[k].energy;
    char name[32];
    snprintf(name, sizeof name, "%zu more", count - shown);
    if (shown < count)
        print_sum(options, name, rest, width);
    putchar('\n');
}

static void print_table_of_pairs(const struct grouping *grouping, const struct split *split)
{
    const struct options *options = grouping->source->options;
    int width = LEAST_LABEL_WIDTH;
    for (size_t group = 0; group < grouping->count; group++)
        width = MAX(width, label_width(grouping->labels[group]));
    size_t between = split->count;
    for (size_t k = split->count; k--;)
        if (split->pairs[k].a == split->pairs[k].b)
            swap_pairs(&split->pairs[k], &split->pairs[--between]);
    print_ranked(grouping, "Between groups", split->pairs, between, width);
    print_ranked(grouping, "Within groups", split->pairs + between, split->count - between, width);
    print_sum(options, "remainder", split->remainder, width);
    print_sum(options, "total", split->total, width);
}

static int print_table_of_atoms(const struct source *source, const struct split *split)
{
    enum { NAME_WIDTH = 24 };
    struct erg_group_pair *ranked = calloc(source->atoms, sizeof *ranked);
    if (!ranked)
        return fail("out of memory");
    for (int32_t atom = 0; (size_t)atom < source->atoms; atom++)
        ranked[atom] = (struct erg_group_pair){ .a = atom, .b = atom, .energy = split->atom_energies[atom] };
    const size_t shown = rank(source->options, ranked, source->atoms);
    printf("%7s  %-*s %*s\n", "atom", NAME_WIDTH, "name", CELL_WIDTH, "energy");
    for (size_t k = 0; k < shown; k++) {
        printf("%7d  %-*s", ranked[k].a, NAME_WIDTH, spell_atom(source, (size_t)ranked[k].a).text);
        print_cell(stdout, ranked[k].energy / source->options->units->energy);
        putchar('\n');
    }
    printf("%7s  %-*s", "", NAME_WIDTH, "all atoms");
    print_cell(stdout, split->total / source->options->units->energy);
    putchar('\n');
    free(ranked);
    return 0;
}

static int print_for_people(const struct grouping *grouping, const struct split *split, bool is_first)
{
    const struct options *options = grouping->source->options;
    if (options->mean)
        printf("Means of %zu frame%s", split->frame, split->frame == 1 ? "" : "s");
    else
        printf("%sFrame %zu", is_first ? "" : "\n", split->frame);
    if (split->status != ERG_OK) {
        printf(": %s\n", erg_status_name(split->status));
        return 0;
    }
    printf(", in %s\n\n", options->units->energy_name);
    if (grouping->count)
        print_table_of_pairs(grouping, split);
    if (grouping->count && split->atom_energies)
        putchar('\n');
    return split->atom_energies ? print_table_of_atoms(grouping->source, split) : 0;
}

int print_split(const struct grouping *grouping, const struct split *split, bool is_first)
{
    const enum output_format format = grouping->source->options->format;
    if (format == AS_TABLE)
        return print_for_people(grouping, split, is_first);
    if (format == AS_JSON)
        print_json(grouping, split, is_first);
    else if (split->atom_energies)
        return print_csv_atoms(grouping->source, split, is_first);
    else
        print_csv_pairs(grouping, split, is_first);
    return 0;
}
