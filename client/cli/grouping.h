/* What the files of erg groups share. */
#ifndef ERG_CLI_GROUPING_H
#define ERG_CLI_GROUPING_H

#include "client/cli/source.h"

/* It starts as zeros. */
struct grouping {
    const struct source *source;
    size_t count;      /* 0 if only the atoms' energies are wanted */
    int32_t *group_of; /* [atoms] */
    char **labels;     /* as the format spells them */
};

/* From --by or --group. grouping_free() follows, whatever the result. */
int grouping_make(struct grouping *grouping, const struct source *source);
void grouping_free(struct grouping *grouping);

/* One frame's energies, or their means. */
struct split {
    size_t frame; /* in the file; for means, how many frames they are of */
    int status;
    double total, remainder;
    struct erg_group_pair *pairs;
    size_t count;
    double *atom_energies; /* or NULL */
};

/* groups_print.c. It may reorder the pairs. */
int print_split(const struct grouping *grouping, const struct split *split, bool is_first);

/* groups_mean.c. The sum starts as zeros, and owns its arrays. A pair that a frame lacks counts as 0 there. */
int split_add(struct split *sum, const struct split *frame, size_t atoms);
void split_divide(struct split *sum, size_t atoms);
void split_free(struct split *sum);

#endif
