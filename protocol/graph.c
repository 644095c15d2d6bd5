#include "protocol/graph.h"

#include <stdlib.h>

static int compare_atoms(const void *a, const void *b)
{
    return *(const int32_t *)a - *(const int32_t *)b;
}

int erg__graph_init(struct erg_graph *graph, size_t atoms, const int32_t *pairs, size_t count)
{
    uint32_t *first = calloc(atoms + 2, sizeof *first);
    int32_t *partners = calloc(2 * count + 1, sizeof *partners);
    if (!first || !partners) {
        free(first);
        free(partners);
        return ERG_NO_MEMORY();
    }
    /* A counting sort, shifted by one so that the cursors end as the starts. */
    for (size_t end = 0; end < 2 * count; end++)
        first[pairs[end] + 2]++;
    for (size_t atom = 0; atom < atoms; atom++)
        first[atom + 2] += first[atom + 1];
    for (size_t end = 0; end < 2 * count; end++)
        partners[first[pairs[end] + 1]++] = pairs[end ^ 1];
    for (size_t atom = 0; atom < atoms; atom++)
        qsort(partners + first[atom], first[atom + 1] - first[atom], sizeof *partners, compare_atoms);
    *graph = (struct erg_graph){ first, partners };
    return 0;
}

void erg__graph_fini(struct erg_graph *graph)
{
    free(graph->first);
    free(graph->partners);
}

bool erg__graph_joins(const struct erg_graph *graph, int32_t a, int32_t b)
{
    uint32_t first = graph->first[a];
    return bsearch(&b, graph->partners + first, graph->first[a + 1] - first, sizeof b, compare_atoms);
}
