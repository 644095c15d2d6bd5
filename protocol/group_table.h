/* Reading the table of an answer (group_record.h) into a list of the pairs that interact, in order. */
#ifndef ERG_GROUP_TABLE_H
#define ERG_GROUP_TABLE_H

#include "protocol/group_tail.h"

struct erg_group_table {
    const double *parts; /* Any keys follow them. */
    uint32_t groups, entries;
    bool wide;
};

struct erg_pair_list {
    struct erg_group_pair *pairs;
    size_t room, count; /* Pairs past the room are only counted. */
    double sum;         /* of their energies */
};

/* Each appends to the list. The first lists every pair of a few groups, with its constants. */
void erg__list_all_pairs(struct erg_pair_list *list, const struct erg_group_table *table,
                         const struct erg_group_tail *constants, double inverse_volume);
void erg__list_dense_pairs(struct erg_pair_list *list, const struct erg_group_table *table);
/* `*spare` starts as NULL, and is the caller's to free. It is kept for the next table of as many entries, since fresh
 * pages cost as much as the sort. */
struct erg_keyed;
int erg__list_hashed_pairs(struct erg_pair_list *list, const struct erg_group_table *table, struct erg_keyed **spare);

#endif
