/* Pairs of atoms, arranged so that each atom's partners are found at once. */
#ifndef ERG_GRAPH_H
#define ERG_GRAPH_H

#include "protocol/base.h"

/* The partners of atom i are partners[first[i]] up to partners[first[i + 1]], in rising order. */
struct erg_graph {
    uint32_t *first;
    int32_t *partners;
};

/* `pairs` is [count][2]. */
int erg__graph_init(struct erg_graph *graph, size_t atoms, const int32_t *pairs, size_t count);
void erg__graph_fini(struct erg_graph *graph);
bool erg__graph_joins(const struct erg_graph *graph, int32_t a, int32_t b);

#endif
