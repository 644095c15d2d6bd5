/* What a plan needs for frames that bring variables (protocol/variables.h): which atoms vary, and which part of a
 * frame each unit belongs to. */
#include "kernels/plan/custom.h"
#include "kernels/plan/draft.h"

#include <stdlib.h>

#define MOST_WATCHED 1024 /* With more varying atoms, a cluster does not look whether any is near. */

static void draft_varying_atoms(struct erg_draft *draft)
{
    struct erg_plan *plan = &draft->plan;
    plan->atom_places = erg__draft_words(draft, draft->atom_places, plan->atoms * sizeof(int32_t));
    plan->watched = (uint32_t)draft->sites.count;
    for (uint32_t atom = 0; atom < plan->atoms; atom++)
        plan->watched_count += draft->atom_places[atom] >= 0;
    if (plan->watched_count > MOST_WATCHED) {
        plan->watched_count = 0;
        return;
    }
    int32_t *watched = erg__draft_append(draft, &draft->sites, plan->watched_count + ERG_BLOCK, sizeof *watched);
    for (int32_t atom = 0; watched && (uint32_t)atom < plan->atoms; atom++)
        if (draft->atom_places[atom] >= 0)
            *watched++ = atom;
}

int erg__draft_variables(struct erg_draft *draft)
{
    const struct erg_model *model = draft->model;
    if (!draft->plan.variables.head)
        return 0;
    draft->atom_places = calloc(model->atoms + model->tables[ERG_EXCEPTIONS].count, sizeof(int32_t));
    if (!draft->atom_places)
        return ERG_NO_MEMORY();
    draft->exception_places = draft->atom_places + model->atoms;
    erg__place_atoms(model, draft->atom_places);
    erg__place_exceptions(model, draft->exception_places);
    if (erg__atoms_vary(&draft->plan))
        draft_varying_atoms(draft);
    return 0;
}

/* `before` counts the varying atoms before each block. */
static unsigned parts_of(const struct erg_draft *draft, union erg_unit unit, const uint32_t *before)
{
    const struct erg_tile_unit tiles = unit.tiles;
    const bool rows = unit.kind == ERG_UNIT_CUSTOM_ROWS;
    switch (unit.kind) {
    case ERG_UNIT_BORN_SUMS:
    case ERG_UNIT_BIN:
    case ERG_UNIT_SCAN:
    case ERG_UNIT_PLACE:
        return ERG_ALL_PARTS;
    case ERG_UNIT_VARIED_EXCEPTIONS:
    case ERG_UNIT_VARIED_EXCLUDED:
        return ERG_OFFSET_PART;
    case ERG_UNIT_WAVE_SUMS:
    case ERG_UNIT_WAVE_ENERGIES:
        return erg__part_of_meshes(&draft->plan);
    case ERG_UNIT_PAIRS:
        return before[tiles.row_block + 1] > before[tiles.row_block] ||
                       before[tiles.column_block + tiles.tiles] > before[tiles.column_block]
                   ? ERG_OFFSET_PART
                   : ERG_FIXED_PART;
    case ERG_UNIT_CUSTOM_ROWS:
    case ERG_UNIT_CUSTOM_PAIRS:
        return draft->model->customs[rows ? unit.rows.force : unit.pairs.force].compiled->uniforms ? ERG_STATES_PART
                                                                                                   : ERG_FIXED_PART;
    default:
        return ERG_FIXED_PART;
    }
}

void erg__draft_parts(struct erg_draft *draft)
{
    if (!draft->plan.variables.head)
        return;
    const size_t atoms = draft->plan.atoms;
    uint32_t *before = calloc(ERG_CEIL_DIV(atoms, ERG_BLOCK) + 1, sizeof *before), count = 0;
    draft->out_of_memory |= !before;
    for (size_t atom = 0; before && atom < atoms; atom++)
        before[atom / ERG_BLOCK + 1] = count += draft->atom_places[atom] >= 0;
    draft->plan.unit_parts = (uint32_t)draft->sites.count;
    int32_t *parts = erg__draft_append(draft, &draft->sites, draft->units.count, sizeof *parts);
    for (size_t u = 0; before && parts && u < draft->units.count; u++)
        parts[u] = (int32_t)parts_of(draft, ((const struct erg_draft_unit *)draft->units.items)[u].unit, before);
    free(before);
}
