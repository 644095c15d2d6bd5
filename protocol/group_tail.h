/* The constants of tail.h, shared out among atoms and among a few groups. */
#ifndef ERG_GROUP_TAIL_H
#define ERG_GROUP_TAIL_H

#include "protocol/group_record.h"
#include "protocol/tail.h"

struct erg_group_tail {
    size_t atoms;
    struct erg_tail *tail;
    int32_t *members;               /* room for every atom */
    struct erg_tail_parts *by_atom; /* They add up to the whole. */
    /* [a][b] with a <= b. A group's own are those that it has alone, and a pair's what switching either off removes. */
    struct erg_tail_parts by_pair[ERG_MAX_MESH_GROUPS][ERG_MAX_MESH_GROUPS][ERG_GROUP_PARTS];
};

/* erg__group_tail_fini() follows, whatever happens. */
int erg__group_tail_init(struct erg_group_tail *shares, const struct erg_model *model);
void erg__group_tail_fini(struct erg_group_tail *shares);
/* Fills `by_pair`, for up to ERG_MAX_MESH_GROUPS. */
void erg__group_tail_split(struct erg_group_tail *shares, size_t groups, const int32_t *group_of);

#endif
