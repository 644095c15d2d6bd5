/* Which bonded rows of a periodic model must see whole molecules.
 *
 * A row that follows chemical bonds takes the nearest image, as does one flagged periodic. Any other row is long: a
 * restraint, which may span more than half the box. The caller sends a second, unwrapped position for each atom that
 * a long row names. These whole copies follow the atoms, and atoms and copies together are the sites. The caller and
 * the planner both derive this from the model, so they agree.
 *
 * A custom force's row is long too if it has centroids, or if it reads coordinates that wrapping would change. */
#ifndef ERG_TOPOLOGY_H
#define ERG_TOPOLOGY_H

#include "protocol/graph.h"
#include "protocol/model.h"

struct erg_walk_step {
    int32_t atom, from; /* bonded to the atom of the earlier step `from`; -1 for a molecule's first atom */
};

struct erg_topology {
    size_t atoms, sites, steps;
    uint8_t *is_long[ERG_TABLE_COUNT]; /* by row; NULL where no row can be */
    uint8_t **custom_is_long;          /* the same, by custom force */
    size_t custom_count;
    int32_t *copy_site;         /* by atom: the site of its whole copy, or 0 */
    struct erg_walk_step *walk; /* through every molecule that has a copy */
};

/* Constraints and virtual sites count as bonds too, and so does a custom bond whose pair is excluded. */
int erg__chemical_bonds(struct erg_graph *chemical, const struct erg_model *model);

int erg__topology_init(struct erg_topology *topology, const struct erg_model *model);
void erg__topology_fini(struct erg_topology *topology);

static inline bool erg__row_is_long(const struct erg_topology *topology, enum erg_table table, size_t row)
{
    return topology->is_long[table] && topology->is_long[table][row];
}

static inline bool erg__custom_row_is_long(const struct erg_topology *topology, size_t force, size_t row)
{
    return topology->custom_is_long && topology->custom_is_long[force][row];
}

#endif
