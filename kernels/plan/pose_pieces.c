/* What lets a round of poses run only one piece of the complex: which units each piece needs, and the phase for what
 * lies between the ligand and the receptor. */
#include "kernels/plan/draft.h"
#include "kernels/plan/poses.h"
#include "protocol/ligand.h"

#include <stdlib.h>

#define FIELD_WORK 3000      /* as in erg_planned.work, for ERG_BLOCK atoms in one part of the receptor's field */
#define POINTS_AN_ITEM 16384 /* of a mesh that is copied */

#define BIT(piece) (1U << (piece))
#define COMPLEXES (BIT(ERG_COMPLEX) | BIT(ERG_LEAN_COMPLEX))

bool erg__draft_next_piece(struct erg_draft *draft)
{
    const bool more = draft->plan.use == ERG_FOR_POSES && draft->piece != ERG_BETWEEN;
    draft->piece = more ? draft->piece + 1 : ERG_RECEPTOR_ALONE;
    return more;
}

bool erg__draft_has_turn(const struct erg_draft *draft, size_t of_ligand, size_t atoms)
{
    return draft->piece == (!of_ligand ? ERG_RECEPTOR_ALONE : of_ligand == atoms ? ERG_LIGAND_ALONE : ERG_BETWEEN);
}

bool erg__draft_takes(const struct erg_draft *draft, const int32_t *atoms, size_t count)
{
    return draft->plan.use != ERG_FOR_POSES ||
           erg__draft_has_turn(draft, erg__count_in_ligand(draft->model, atoms, count), count);
}

/* A guest ends with its molecule, since the next may lie anywhere. */
int erg__draft_guests(struct erg_draft *draft)
{
    const struct erg_model *model = draft->model;
    if (model->use != ERG_FOR_POSES || model->tables[ERG_GB].count || !erg__choose_cells(model, draft->grain).clusters)
        return 0;
    struct erg_molecules molecules;
    int error = erg__molecules_init(&molecules, model);
    if (error)
        return error;
    uint32_t place = 0, members = 0;
    for (int32_t atom = 0, molecule = -1; (size_t)atom < model->atoms; atom++) {
        if (!erg__in_ligand(model, atom))
            continue;
        members = molecules.of_atom[atom] == molecule ? members % ERG_CLUSTER : 0;
        molecule = molecules.of_atom[atom];
        uint32_t *start = members ? NULL : erg__draft_append(draft, &draft->guests, 1, sizeof *start);
        if (start)
            *start = place;
        members++;
        place++;
    }
    erg__molecules_fini(&molecules);
    return 0;
}

void erg__draft_between(struct erg_draft *draft)
{
    const struct erg_plan *plan = &draft->plan;
    const uint32_t guests = (uint32_t)draft->guests.count, *size = plan->meshes[0].size;
    const uint32_t blocks = (uint32_t)ERG_CEIL_DIV(erg__ligand_atoms(draft->model, NULL), ERG_BLOCK);
    const uint32_t fields = blocks * erg__field_parts(plan);
    /* A guest meets all its neighbours, where a cluster meets half. */
    const double a_guest = guests ? 2 * erg__work_of_clusters(draft, ERG_UNIT_PAIRS) * ERG_CLUSTER / plan->atoms : 0;
    erg__draft_phase(draft, ERG_PHASE_BETWEEN, ERG_MAX(guests + fields, size[0] * size[1] * size[2] / POINTS_AN_ITEM),
                     guests * a_guest + (double)fields * FIELD_WORK);
}

/* `before` counts the ligand's atoms before each block. */
static unsigned ligand_among(const uint32_t *before, uint32_t first, uint32_t count)
{
    return before[ERG_CEIL_DIV(first + count, ERG_BLOCK)] > before[first / ERG_BLOCK] ? BIT(ERG_LIGAND_ALONE) : 0;
}

static unsigned pieces_of(const struct erg_draft *draft, const struct erg_draft_unit *drafted, const uint32_t *before)
{
    const unsigned with_receptor = BIT(ERG_RECEPTOR_ALONE) | COMPLEXES;
    const struct erg_tile_unit tiles = drafted->unit.tiles;
    const struct erg_span_unit span = drafted->unit.span;
    switch (drafted->unit.kind) {
    case ERG_UNIT_PAIRS:
    case ERG_UNIT_BORN_SUMS:
    case ERG_UNIT_BORN_FORCES:
        if (drafted->piece == ERG_BETWEEN)
            return BIT(ERG_BETWEEN);
        return with_receptor | (ligand_among(before, tiles.row_block * ERG_BLOCK, ERG_BLOCK) &
                                ligand_among(before, tiles.column_block * ERG_BLOCK, tiles.tiles * ERG_BLOCK));
    case ERG_UNIT_BORN_SELVES:
        return with_receptor | ligand_among(before, drafted->unit.rows.sites, drafted->unit.rows.count);
    case ERG_UNIT_SCAN:
        return with_receptor | BIT(ERG_BETWEEN) | BIT(ERG_LIGAND_ALONE);
    case ERG_UNIT_BIN:
    case ERG_UNIT_PLACE:
        return with_receptor | BIT(ERG_BETWEEN) | ligand_among(before, span.first, span.count);
    case ERG_UNIT_WAVE_SUMS:
        return with_receptor | ligand_among(before, span.other, span.others);
    case ERG_UNIT_WAVE_ENERGIES:
        return with_receptor | BIT(ERG_LIGAND_ALONE);
    case ERG_UNIT_GATHER:
        if (draft->plan.slot_sums) /* Its span is of slots. */
            return COMPLEXES | BIT(ERG_LIGAND_ALONE);
        return COMPLEXES | ligand_among(before, span.first, span.count);
    case ERG_UNIT_WAVE_FORCES:
        return COMPLEXES | ligand_among(before, span.first, span.count);
    case ERG_UNIT_CUSTOM_ROWS:
    case ERG_UNIT_CUSTOM_PAIRS:
        return BIT(drafted->piece) | COMPLEXES;
    default:
        return BIT(drafted->piece) | (drafted->piece == ERG_RECEPTOR_ALONE ? BIT(ERG_COMPLEX) : COMPLEXES);
    }
}

void erg__draft_unit_pieces(struct erg_draft *draft)
{
    const int32_t atoms = (int32_t)draft->plan.atoms;
    uint32_t *before = calloc(ERG_CEIL_DIV(atoms, ERG_BLOCK) + 1, sizeof *before), count = 0;
    draft->out_of_memory |= !before;
    for (int32_t atom = 0; before && atom < atoms; atom++)
        before[atom / ERG_BLOCK + 1] = count += erg__in_ligand(draft->model, atom);
    draft->plan.unit_parts = (uint32_t)draft->sites.count;
    int32_t *pieces = erg__draft_append(draft, &draft->sites, draft->units.count, sizeof *pieces);
    for (size_t u = 0; before && pieces && u < draft->units.count; u++)
        pieces[u] = (int32_t)pieces_of(draft, (const struct erg_draft_unit *)draft->units.items + u, before);
    free(before);
}
