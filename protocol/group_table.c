#include "protocol/group_table.h"

#include "protocol/vectorised.h"

#include <stdlib.h>
#include <string.h>

#define AHEAD_BYTES 2048
#define AHEAD_ENTRIES 32
#define IN_LINE static inline __attribute__((always_inline))

typedef double four_doubles __attribute__((vector_size(32), aligned(8), may_alias));
typedef double two_doubles __attribute__((vector_size(16)));
typedef float four_floats __attribute__((vector_size(16), aligned(8), may_alias));

IN_LINE void read_parts(four_doubles *parts, const struct erg_group_table *table, size_t entry)
{
    if (table->wide) {
        *parts = ((const four_doubles *)table->parts)[entry];
        return;
    }
    const four_floats narrow = ((const four_floats *)table->parts)[entry];
    *parts = (four_doubles){ narrow[0], narrow[1], narrow[2], narrow[3] };
}

IN_LINE bool is_empty(const struct erg_group_table *table, size_t entry)
{
    const size_t words = ERG_ENTRY_WORDS(table->wide);
    uint64_t bits = 0;
    for (size_t k = 0; k < words; k++) {
        uint64_t word;
        memcpy(&word, table->parts + words * entry + k, sizeof word);
        bits |= word;
    }
    return !bits;
}

IN_LINE void append(struct erg_pair_list *list, uint32_t a, uint32_t b, const four_doubles *parts)
{
    const two_doubles halves =
        __builtin_shufflevector(*parts, *parts, 0, 1) + __builtin_shufflevector(*parts, *parts, 2, 3);
    const double energy = halves[0] + halves[1];
    list->sum += energy;
    if (list->count++ >= list->room)
        return;
    struct erg_group_pair *pair = &list->pairs[list->count - 1];
    __builtin_prefetch((char *)pair + AHEAD_BYTES / 2, 1);
    pair->a = (int32_t)a;
    pair->b = (int32_t)b;
    pair->energy = energy;
    *(four_doubles *)pair->parts = *parts;
}

IN_LINE void append_entry(struct erg_pair_list *list, const struct erg_group_table *table, size_t entry, uint32_t a,
                          uint32_t b)
{
    if (is_empty(table, entry))
        return;
    four_doubles parts;
    read_parts(&parts, table, entry);
    append(list, a, b, &parts);
}

void erg__list_all_pairs(struct erg_pair_list *list, const struct erg_group_table *table,
                         const struct erg_group_tail *constants, double inverse_volume)
{
    for (uint32_t a = 0, entry = 0; a < table->groups; a++)
        for (uint32_t b = a; b < table->groups; b++, entry++) {
            four_doubles parts;
            read_parts(&parts, table, entry);
            for (int part = 0; part < ERG_GROUP_PARTS; part++)
                parts[part] += erg__tail_energy(constants->by_pair[a][b][part], inverse_volume);
            append(list, a, b, &parts);
        }
}

/* Copies, with a width that is a constant, stay in registers. */
IN_LINE void list_dense(struct erg_pair_list *list, struct erg_group_table table, const bool wide)
{
    struct erg_pair_list copy = *list;
    table.wide = wide;
    size_t entry = 0;
    for (uint32_t a = 0; a < table.groups; a++)
        for (uint32_t b = a; b < table.groups; b++, entry++) {
            __builtin_prefetch((const char *)(table.parts + ERG_ENTRY_WORDS(wide) * entry) + AHEAD_BYTES);
            append_entry(&copy, &table, entry, a, b);
        }
    *list = copy;
}

VECTORISED void erg__list_dense_pairs(struct erg_pair_list *list, const struct erg_group_table *table)
{
    if (table->wide)
        list_dense(list, *table, true);
    else
        list_dense(list, *table, false);
}

struct erg_keyed {
    uint32_t group[2], entry;
};

/* A stable sort by one of the groups. `starts` is room for one more than there are. */
static void sort_by(struct erg_keyed *to, const struct erg_keyed *from, size_t count, int side, uint32_t *starts,
                    size_t groups)
{
    memset(starts, 0, (groups + 1) * sizeof *starts);
    for (size_t k = 0; k < count; k++)
        starts[from[k].group[side] + 1]++;
    for (size_t group = 0; group < groups; group++)
        starts[group + 1] += starts[group];
    for (size_t k = 0; k < count; k++)
        to[starts[from[k].group[side]]++] = from[k];
}

static size_t list_keys(struct erg_keyed *keyed, const struct erg_group_table *table)
{
    const double *keys = table->parts + (size_t)ERG_ENTRY_WORDS(table->wide) * table->entries;
    size_t count = 0;
    for (uint32_t entry = 0; entry < table->entries; entry++) {
        const uint64_t place = (uint64_t)(int64_t)keys[entry] - 1, a = place / ERG_MAX_GROUPS,
                       b = place % ERG_MAX_GROUPS;
        keyed[count] = (struct erg_keyed){ { (uint32_t)a, (uint32_t)b }, entry };
        count += a <= b && b < table->groups;
    }
    return count;
}

int erg__list_hashed_pairs(struct erg_pair_list *list, const struct erg_group_table *table, struct erg_keyed **spare)
{
    if (!*spare)
        *spare = calloc(2 * (size_t)table->entries, sizeof **spare);
    struct erg_keyed *keyed = *spare;
    uint32_t *starts = calloc(table->groups + (size_t)1, sizeof *starts);
    const int error = keyed && starts ? 0 : ERG_NO_MEMORY();
    if (keyed && starts) {
        const size_t count = list_keys(keyed, table);
        sort_by(keyed + count, keyed, count, 1, starts, table->groups);
        sort_by(keyed, keyed + count, count, 0, starts, table->groups);
        for (size_t k = 0; k < count; k++) {
            __builtin_prefetch(table->parts + (size_t)ERG_ENTRY_WORDS(table->wide) *
                                                  keyed[ERG_MIN(k + AHEAD_ENTRIES, count - 1)].entry);
            append_entry(list, table, keyed[k].entry, keyed[k].group[0], keyed[k].group[1]);
        }
    }
    free(starts);
    return error;
}
