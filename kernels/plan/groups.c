#include "kernels/plan/groups.h"

#include "kernels/plan/draft.h"

#define ATOMS_AN_ITEM 64
#define ENTRIES_AN_ITEM 256
#define SHARE_WORK 1000 /* of gathering a mesh for ERG_BLOCK atoms */
#define WAVE_WORK 40

static uint32_t draft_copied_atoms(struct erg_draft *draft)
{
    const struct erg_topology *topology = &draft->topology;
    const uint32_t start = (uint32_t)draft->sites.count;
    int32_t *atoms = erg__draft_append(draft, &draft->sites, topology->sites - topology->atoms + 1, sizeof *atoms);
    for (size_t atom = 0; atoms && topology->sites > topology->atoms && atom < topology->atoms; atom++)
        if (topology->copy_site[atom])
            atoms[(size_t)topology->copy_site[atom] - topology->atoms] = (int32_t)atom;
    return start;
}

static void draft_gathering(struct erg_draft *draft)
{
    const struct erg_plan *plan = &draft->plan;
    const uint32_t blocks = ERG_CEIL_DIV(plan->atoms, ERG_BLOCK), waves = plan->meshes[0].lines;
    if (plan->mesh_count)
        erg__draft_stage(draft, ERG_GATHER_SHARES, blocks, (double)blocks * plan->mesh_count * SHARE_WORK);
    else if (plan->features & ERG_HAS_EWALD)
        erg__draft_stage(draft, ERG_GATHER_SHARES, blocks * ERG_CEIL_DIV(waves, ERG_WAVES_A_SHARE),
                         (double)blocks * waves * WAVE_WORK);
}

int erg__draft_groups(struct erg_draft *draft)
{
    struct erg_plan *plan = &draft->plan;
    const uint32_t padded = plan->padded + 2 * ERG_BLOCK, items = ERG_CEIL_DIV(plan->atoms, ATOMS_AN_ITEM);
    struct erg_group_plan own = { .room = erg__group_room(plan->atoms), .copied_atoms = draft_copied_atoms(draft) };
    own.atom_sums = ERG_GROUP_PARTS * own.room;
    own.coarse = own.atom_sums + padded;
    own.state_at = erg__draft_scratch(draft, sizeof(struct erg_group_state));
    own.groups_at = erg__draft_scratch(draft, padded * sizeof(uint32_t));
    own.present_at = erg__draft_scratch(draft, padded / ERG_BLOCK * sizeof(uint32_t));
    own.keys_at = erg__draft_scratch(draft, own.room * sizeof(uint64_t));
    own.sums_at = erg__draft_scratch(draft, 2 * sizeof(int64_t) * own.coarse);
    plan->operation = erg__draft_words(draft, &own, sizeof own);
    plan->phases[ERG_LOAD_GROUPS].max_items = ERG_MAX(plan->phases[ERG_LOAD_GROUPS].max_items, items);
    draft_gathering(draft);
    erg__draft_stage(draft, ERG_ANSWER_GROUPS, ERG_MAX(items, own.room / ENTRIES_AN_ITEM), 0);
    plan->phase_count[0] = plan->phase_count[1];
    return 0;
}
