/* What lets a round of poses run only one piece of the complex: which units each piece needs, and the phase for what
 * lies between the ligand and the receptor. */
#include "kernels/plan/draft.h"
#include "kernels/plan/poses.h"
#include "protocol/ligand.h"

#include <stdlib.h>

#define FIELD_WORK 3000      /* as in erg_planned.work, for ERG_BLOCK atoms in one part of the receptor's field */
#define POINTS_AN_ITEM 16384 /* of a mesh that is copied */

#define BIT(piece) (1U << (piece))
#define WITH_RECEPTOR (BIT(ERG_RECEPTOR_ALONE) | BIT(ERG_COMPLEX))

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
    if (model->use != ERG_FOR_POSES || !erg__choose_cells(model, draft->grain).clusters)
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
    const uint32_t blocks = (uint32_t)ERG_CEIL_DIV(erg__ligand_atoms(draft->model, NULL), ERG_BLOCK);
    const uint32_t fields = blocks * erg__field_parts(plan), *size = plan->meshes[0].size;
    erg__draft_phase(draft, ERG_PHASE_BETWEEN, ERG_MAX(fields, size[0] * size[1] * size[2] / POINTS_AN_ITEM),
                     (double)fields * FIELD_WORK);
}

/* `before` counts the ligand's atoms before each block. */
static unsigned ligand_among(const uint32_t *before, uint32_t first, uint32_t count)
{
    return before[ERG_CEIL_DIV(first + count, ERG_BLOCK)] > before[first / ERG_BLOCK] ? BIT(ERG_LIGAND_ALONE) : 0;
}

static unsigned pieces_of_tiles(struct erg_tile_unit tiles, const uint32_t *before)
{
    const unsigned in_rows = ligand_among(before, tiles.row_block * ERG_BLOCK, ERG_BLOCK);
    const unsigned in_columns = ligand_among(before, tiles.column_block * ERG_BLOCK, tiles.tiles * ERG_BLOCK);
    if (in_rows | in_columns)
        return WITH_RECEPTOR | (in_rows & in_columns) | (tiles.kind == ERG_UNIT_PAIRS ? 0 : BIT(ERG_LEAN_COMPLEX));
    return WITH_RECEPTOR | (tiles.kind == ERG_UNIT_PAIRS       ? ERG_RECEPTOR_PAIRS_BIT
                            : tiles.kind == ERG_UNIT_BORN_SUMS ? ERG_KEPT_SCREENING_BIT
                                                               : 0);
}

static unsigned pieces_of(const struct erg_draft *draft, const struct erg_draft_unit *drafted, const uint32_t *before)
{
    const unsigned lean = BIT(ERG_LEAN_COMPLEX), ligands = BIT(ERG_LIGAND_ALONE) | lean;
    const struct erg_span_unit span = drafted->unit.span;
    switch (drafted->unit.kind) {
    case ERG_UNIT_PAIRS:
    case ERG_UNIT_BORN_SUMS:
    case ERG_UNIT_BORN_FORCES:
        return drafted->piece == ERG_BETWEEN ? BIT(ERG_BETWEEN) | lean : pieces_of_tiles(drafted->unit.tiles, before);
    case ERG_UNIT_BORN_SELVES:
        return WITH_RECEPTOR | lean | ligand_among(before, drafted->unit.rows.sites, drafted->unit.rows.count);
    case ERG_UNIT_SCAN:
    case ERG_UNIT_WAVE_ENERGIES:
        return WITH_RECEPTOR | ligands;
    case ERG_UNIT_BIN:
    case ERG_UNIT_PLACE:
        return WITH_RECEPTOR |
               (draft->plan.cells.sorters || ligand_among(before, span.first, span.count) ? ligands : 0);
    case ERG_UNIT_WAVE_SUMS:
        return WITH_RECEPTOR | ligand_among(before, span.other, span.others);
    case ERG_UNIT_GATHER:
        if (draft->plan.slot_sums) /* Its span is of slots. */
            return BIT(ERG_COMPLEX) | BIT(ERG_LIGAND_ALONE);
        return BIT(ERG_COMPLEX) | ligand_among(before, span.first, span.count);
    case ERG_UNIT_WAVE_FORCES:
        return BIT(ERG_COMPLEX) | ligand_among(before, span.first, span.count);
    default:
        return BIT(drafted->piece) | BIT(ERG_COMPLEX) | (drafted->piece == ERG_RECEPTOR_ALONE ? 0 : lean);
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
