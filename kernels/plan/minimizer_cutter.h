/* A minimiser's plan while it is being made. */
#ifndef ERG_MINIMIZER_CUTTER_H
#define ERG_MINIMIZER_CUTTER_H

#include "kernels/plan/draft.h"
#include "kernels/plan/minimizer.h"

struct atom {
    uint32_t group;                   /* towards the first atom that it is tied to */
    uint32_t network;                 /* the first that constraints alone tie it to */
    uint32_t links, knot, size, next; /* These four are kept by such first atoms. */
    uint32_t place, chunk;
    double stiffness; /* that its bonded rows give it, in a typical direction */
    uint64_t colours; /* of the rows so far that name it */
};

enum table { CHUNKS, PLACES, KNOTS, LINKS, SITES, COLOURS, ROWS, TABLES };

struct cutter {
    struct erg_draft *draft;
    const struct erg_rows *constraints;
    struct erg_virtual *virtual_sites;
    struct atom *atoms;
    float least_softness;
    struct erg_list tables[TABLES];
};

#define APPEND(cutter, table, type, count)                                                                             \
    ((type *)erg__draft_append((cutter)->draft, &(cutter)->tables[table], count, sizeof(type)))
#define ITEMS(cutter, table, type) ((type *)(cutter)->tables[table].items)

static inline size_t site_count(const struct cutter *cutter)
{
    return cutter->virtual_sites ? cutter->virtual_sites->count : 0;
}

static inline uint32_t parent_count(const struct erg_site *site)
{
    return site->locals ? site->locals : ERG_COUNT(site->parents);
}

static inline int32_t *parent_of(const struct cutter *cutter, struct erg_site *site, uint32_t k)
{
    return site->locals ? &cutter->virtual_sites->locals[site->first_local + k].atom : &site->parents[k];
}

/* Once the atoms have their places: lists each chunk's knots, links and virtual sites. */
int erg__cutter_list_rows(struct cutter *cutter);

#endif
