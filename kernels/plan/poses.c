/* The plan for poses: the complex's own, the two pieces as masks over it, what the area keeps, and where it can have
 * one, the quick way. */
#include "kernels/plan/poses.h"

#include "kernels/plan/draft.h"
#include "protocol/ligand.h"

#include <math.h>
#include <stdlib.h>

/* As in erg_planned.work, for ERG_BLOCK pairs. */
#define PAIR_WORK 25
#define BORN_PAIR_WORK 16
#define SCREENED_PAIR_WORK 60 /* in doubles, most of them beyond the cutoff */
#define GREEN_WORK 12000      /* on each mesh */
/* A look cannot be interrupted, so a pose that would take longer goes by rounds. */
#define MOST_SLICES_A_LOOK 8
#define GOLDEN_SECTION 0.6180339887498949

/* Equal charges would all be rounded the same way, and their errors would add up. */
static int draft_narrow_charges(struct erg_draft *draft, struct erg_pose_plan *poses, const int32_t *order)
{
    const double *charges = (const double *)draft->values.items + ERG_CONSTANTS;
    float *narrow = calloc(poses->places, sizeof *narrow);
    if (!narrow)
        return ERG_NO_MEMORY();
    for (size_t place = 0; place < poses->places; place++) {
        const double charge = charges[order[place]], nearest = (float)charge;
        const double step = nextafterf((float)nearest, charge < nearest ? -INFINITY : INFINITY) - nearest;
        const bool moves = fmod((double)place * GOLDEN_SECTION, 1) < (charge - nearest) / step;
        narrow[place] = (float)(place < poses->ligand_first ? nearest + moves * step : charge - nearest);
    }
    poses->narrow_charges = erg__draft_words(draft, narrow, poses->places * sizeof *narrow);
    free(narrow);
    return 0;
}

static int draft_lists(struct erg_draft *draft, struct erg_pose_plan *poses)
{
    const struct erg_model *model = draft->model;
    const size_t mask_words = draft->plan.padded / 32 + 2;
    int32_t *order = calloc(poses->places + poses->ligand_atoms + ERG_BETWEEN * mask_words, sizeof *order);
    if (!order)
        return ERG_NO_MEMORY();
    int32_t *copies = order + poses->places;
    uint32_t *masks = (uint32_t *)(copies + poses->ligand_atoms), listed[ERG_BETWEEN] = { 0, poses->ligand_first };
    for (int32_t atom = 0; (size_t)atom < model->atoms; atom++) {
        const int piece = erg__in_ligand(model, atom) ? ERG_LIGAND_ALONE : ERG_RECEPTOR_ALONE;
        const int32_t copy = draft->topology.copy_site ? draft->topology.copy_site[atom] : 0;
        if (piece == ERG_LIGAND_ALONE)
            copies[listed[piece] - poses->ligand_first] = copy;
        order[listed[piece]++] = atom;
        masks[piece * mask_words + atom / 32] |= 1U << atom % 32;
    }
    poses->order = erg__draft_words(draft, order, poses->places * sizeof *order);
    poses->copies = erg__draft_words(draft, copies, poses->ligand_atoms * sizeof *copies);
    for (int piece = 0; piece < ERG_BETWEEN; piece++)
        poses->presence[piece] = erg__draft_words(draft, masks + piece * mask_words, mask_words * sizeof *masks);
    int error = draft_narrow_charges(draft, poses, order);
    free(order);
    return error;
}

static void draft_sent(struct erg_draft *draft, struct erg_pose_plan *poses)
{
    poses->sent = (uint32_t)draft->sites.count;
    for (int copies = 0; copies <= (draft->topology.copy_site != NULL); copies++)
        for (int32_t atom = 0; (size_t)atom < draft->model->atoms; atom++) {
            const bool is_sent = erg__in_ligand(draft->model, atom) && (!copies || draft->topology.copy_site[atom]);
            int32_t *site = is_sent ? erg__draft_append(draft, &draft->sites, 1, sizeof *site) : NULL;
            if (site)
                *site = copies ? draft->topology.copy_site[atom] : atom;
        }
    poses->sent_count = (uint32_t)draft->sites.count - poses->sent;
}

/* Only GB sweeps both sorts in one round. Then the kept one has the last three sums. */
static void make_room_for_receptor(struct erg_draft *draft, struct erg_pose_plan *poses)
{
    const struct erg_plan *plan = &draft->plan;
    const bool gb = plan->features & ERG_HAS_GB;
    poses->cells[ERG_PASSING_SORT] = poses->cells[ERG_KEPT_SORT] = plan->cells;
    erg__draft_sorted_arrays(draft, &poses->cells[ERG_KEPT_SORT]);
    poses->slot_sums[ERG_PASSING_SORT] = plan->slot_sums;
    poses->slot_sums[ERG_KEPT_SORT] = plan->slot_sums ? plan->sums - 3 : 0;
    poses->screening_words_at = erg__draft_scratch(draft, gb * sizeof(int64_t[2]) * plan->atoms);
}

static bool may_be_quick(const struct erg_draft *draft, const struct erg_pose_plan *poses)
{
    const struct erg_plan *plan = &draft->plan;
    if (plan->features & ERG_HAS_GB && (plan->features & ERG_HAS_CUTOFF || plan->periodic))
        return false;
    return (!(plan->features & ERG_HAS_EWALD) || plan->mesh_count) && poses->ligand_atoms && poses->receptor_atoms &&
           poses->ligand_atoms <= ERG_MOST_QUICK_ATOMS && erg__ligand_stands_apart(draft->model);
}

/* Sizes a look for about one slice. False if it cannot be made short enough. */
static bool size_looks(const struct erg_draft *draft, struct erg_pose_plan *poses)
{
    const double slice = draft->grain.item_work, atoms = draft->plan.atoms;
    const uint32_t meshes = draft->plan.mesh_count, blocks = ERG_CEIL_DIV(poses->ligand_atoms, ERG_BLOCK);
    const double an_atom = (meshes ? SCREENED_PAIR_WORK : PAIR_WORK) * (double)poses->receptor_atoms / ERG_BLOCK;
    double work = poses->ligand_atoms * (an_atom + GREEN_WORK * meshes * blocks);
    poses->most_poses = (uint32_t)fmax(1, fmin(slice / work, erg__poses_a_record(poses->ligand_atoms)));
    if (draft->plan.features & ERG_HAS_GB) {
        const double born_work = BORN_PAIR_WORK * atoms * atoms / 2 / ERG_BLOCK;
        poses->most_poses = 1;
        poses->shares = (uint32_t)fmin(ceil(born_work / slice), ERG_MOST_RECORDS);
        work = 4 * work + born_work / poses->shares;
    }
    return work <= MOST_SLICES_A_LOOK * slice;
}

static uint32_t take(size_t *used, size_t bytes)
{
    const size_t start = ERG_ROUND_UP(*used, ERG_TABLE_ALIGNMENT);
    *used = start + bytes;
    return (uint32_t)start;
}

/* Returns the bytes that a look needs. The tiles of the last pose read on past its atoms. */
static size_t lay_out_look(struct erg_pose_plan *poses, size_t scratch_bytes, bool gb)
{
    const size_t atoms = poses->ligand_atoms, most = poses->most_poses, padded = poses->places - poses->ligand_first;
    size_t used = ERG_MAX(scratch_bytes, gb * poses->places * sizeof(double));
    poses->saved_plan_at = take(&used, sizeof(struct erg_plan));
    poses->record_at = take(&used, ERG_POSE_FRAMES_AT + most * erg__pose_bytes(atoms, true) +
                                       (size_t)2 * ERG_BLOCK * sizeof(double[3]));
    poses->answer_at = take(&used, erg__look_words(most, atoms, 1) * sizeof(double));
    const size_t groups = ERG_CEIL_DIV(atoms, ERG_POSE_GROUP);
    const size_t units =
        ERG_MAX(most * groups, ERG_MIN(most, ERG_FEW_GROUPS / groups) * groups * (1 + poses->stretches));
    poses->partials_at = take(&used, ERG_MAX(ERG_PARTIAL_WORDS * units, ERG_MOST_UNITS) * sizeof(double));
    poses->ligand_screening_at = take(&used, gb * padded * sizeof(int64_t));
    poses->ligand_points_at = take(&used, gb * padded * sizeof(double[4]));
    return used;
}

static int plan_ligand(struct erg_planned *planned, const struct erg_draft *draft)
{
    struct erg_grain grain = draft->grain;
    grain.tile_atoms = grain.kept_tile_atoms = ERG_MOST_QUICK_ATOMS;
    grain.search_work = UINT32_MAX;
    grain.direct_only = true;
    struct erg_model *ligand;
    int error = erg__ligand_model(&ligand, draft->model);
    if (error)
        return error;
    error = erg__plan(planned, ligand, grain);
    erg__model_free(ligand);
    return error;
}

static void make_room_for_fields(struct erg_draft *draft, uint32_t at[2])
{
    for (size_t m = 0; m < ERG_COUNT(draft->plan.meshes); m++)
        at[m] = erg__draft_scratch(draft, erg__field_reals(&draft->plan, m) * sizeof(double));
}

static int draft_quick_way(struct erg_draft *draft, struct erg_pose_plan *poses)
{
    const bool gb = draft->plan.features & ERG_HAS_GB;
    struct erg_pose_plan quick = *poses;
    struct erg_planned ligand;
    if (!may_be_quick(draft, poses) || !size_looks(draft, &quick))
        return 0;
    quick.stretch = ERG_ROUND_UP(ERG_CEIL_DIV(poses->receptor_atoms, ERG_POSE_STRETCHES), ERG_BORN_TILE);
    quick.stretches = ERG_CEIL_DIV(poses->receptor_atoms, quick.stretch);
    int error = plan_ligand(&ligand, draft);
    if (error)
        return error;
    if (ligand.plan.periodic == draft->plan.periodic && ligand.plan.sites == ligand.plan.atoms &&
        lay_out_look(&quick, ligand.frame_bytes, gb) <= draft->grain.local_bytes) {
        const size_t column_bytes = poses->ligand_first * sizeof(double);
        quick.ligand = ligand.plan;
        quick.ligand_tables = erg__draft_words(draft, ligand.tables, ligand.tables_bytes);
        quick.kept_at = erg__draft_scratch(draft, ERG_KEPT_COLUMNS * column_bytes);
        quick.screening_at = erg__draft_scratch(draft, gb * column_bytes);
        quick.points_at = erg__draft_scratch(draft, gb * column_bytes * 4);
        make_room_for_fields(draft, quick.greens_at);
        *poses = quick;
    }
    free(ligand.tables);
    return 0;
}

int erg__draft_poses(struct erg_draft *draft)
{
    const uint32_t ligand = (uint32_t)erg__ligand_atoms(draft->model, NULL), receptor = draft->plan.atoms - ligand;
    struct erg_pose_plan poses = {
        .receptor_atoms = receptor,
        .ligand_atoms = ligand,
        .ligand_first = ERG_ROUND_UP(receptor, ERG_BORN_TILE),
        .places = ERG_ROUND_UP(receptor, ERG_BORN_TILE) + ERG_ROUND_UP(ligand, ERG_BORN_TILE),
        .shares = 1,
        .round_at = erg__draft_scratch(draft, ERG_POSE_FRAMES_AT),
    };
    make_room_for_fields(draft, poses.fields_at);
    make_room_for_receptor(draft, &poses);
    draft_sent(draft, &poses);
    poses.guest_count = (uint32_t)draft->guests.count;
    uint32_t *end = erg__draft_append(draft, &draft->guests, 1, sizeof *end);
    if (!end)
        return ERG_NO_MEMORY();
    *end = ligand;
    poses.guests = erg__draft_words(draft, draft->guests.items, draft->guests.count * sizeof *end);
    erg__draft_unit_pieces(draft);
    int error;
    if ((error = draft_lists(draft, &poses)) || (error = draft_quick_way(draft, &poses)))
        return error;
    erg__draft_copied_atoms(draft);
    draft->plan.has_quick_poses = poses.most_poses > 0;
    draft->plan.operation = erg__draft_words(draft, &poses, sizeof poses);
    return 0;
}
