/* A plan while it is being made. Each part appends its units and values; running out of memory is noted in the draft
 * and reported once, at the end. */
#ifndef ERG_DRAFT_H
#define ERG_DRAFT_H

#include "kernels/plan/plan.h"
#include "protocol/topology.h"

#define ERG_COULOMB 138.93545764438198 /* kJ/mol nm / e^2 */

struct erg_list {
    void *items;
    size_t count, capacity;
};

struct erg_draft_unit {
    union erg_unit unit;
    uint32_t work, place;
};

struct erg_draft {
    const struct erg_model *model;
    struct erg_topology topology;
    struct erg_grain grain;
    struct erg_plan plan;
    struct erg_list units;      /* of struct erg_draft_unit */
    struct erg_list sites;      /* of int32_t */
    struct erg_list values;     /* of double */
    struct erg_list exclusions; /* of struct erg_tile_exclusions */
    bool out_of_memory;
};

/* Appends `count` zeroed items and returns the first, or NULL. */
void *erg__draft_append(struct erg_draft *draft, struct erg_list *list, size_t count, size_t size);
void erg__draft_unit(struct erg_draft *draft, union erg_unit unit, uint32_t work);

/* The constants and the atoms' columns. It comes first. */
int erg__draft_atoms(struct erg_draft *draft);
void erg__draft_bonded(struct erg_draft *draft);
void erg__draft_born_selves(struct erg_draft *draft);
void erg__draft_exclusions(struct erg_draft *draft);
void erg__draft_tiles(struct erg_draft *draft, enum erg_unit_kind kind);

#endif
