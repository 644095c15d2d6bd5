#include "kernels/plan/chain.h"

#include "kernels/order.h"
#include "kernels/plan/draft.h"
#include "protocol/molecules.h"

#include <math.h>
#include <stdlib.h>

#define LEAST_STRAYS 256
#define WAVE_COMMITS 8192    /* charges, after which the waves' sums are made afresh */
#define PAIR_OF_CHARGES 300. /* as in erg_planned.work, for a worker */
#define WARPS_A_WORKER 16

/* Every trial looks at all the strays, and a new sort takes a time that follows the atoms. */
uint32_t erg__stray_slots(const struct erg_plan *plan)
{
    uint32_t room = LEAST_STRAYS + (uint32_t)(4 * sqrt(plan->atoms));
    return erg__keeps_a_chain(plan->use) && plan->cells.clusters ? room + ERG_MAX_MOVED + 2 * ERG_BLOCK : 0;
}

/* Each trial meets every charge committed since the potential was made, so the best count is the root of what making
 * it costs over what one meeting does. */
static uint32_t room_for_charges(const struct erg_draft *draft)
{
    if (!draft->plan.mesh_count)
        return WAVE_COMMITS;
    double work = draft->mesh_work / ERG_MAX(1., (double)draft->grain.warps / WARPS_A_WORKER) + draft->grain.round_work;
    return (uint32_t)sqrt(work / (PAIR_OF_CHARGES * draft->plan.mesh_count));
}

/* The sites of each row that a change can meet. Rows of whole copies or centroids are left to whole frames. */
static uint32_t changeable_width(const struct erg_draft *draft, struct erg_row_unit unit)
{
    const bool centroids =
        unit.kind == ERG_UNIT_CUSTOM_ROWS && draft->model->customs[unit.force].given.kind == ERG_CUSTOM_CENTROID_BOND;
    return unit.whole || centroids ? 0 : erg__width_of_unit(unit);
}

/* Only the first pass, with no `rows`, counts. Units come in order, so an atom's rows in one unit are neighbours. */
static void list_rows(const struct erg_draft *draft, uint32_t *next, uint32_t *last_unit, struct erg_atom_rows *rows)
{
    const struct erg_draft_unit *units = draft->units.items;
    for (uint32_t u = 0; u < draft->units.count; u++) {
        const struct erg_row_unit unit = units[u].unit.rows;
        for (uint32_t k = 0; k < changeable_width(draft, unit) * ERG_BLOCK; k++) {
            const int32_t atom = ((const int32_t *)draft->sites.items)[unit.sites + k];
            if (k % ERG_BLOCK >= unit.count)
                continue;
            next[atom] += last_unit[atom] != u + 1;
            last_unit[atom] = u + 1;
            if (rows) {
                rows[next[atom] - 1].unit = u;
                rows[next[atom] - 1].rows |= 1U << k % ERG_BLOCK;
            }
        }
    }
}

static void find_earliest(struct erg_atom_rows *rows, const uint32_t *ends, size_t atoms, uint32_t *earliest_by_unit)
{
    for (uint32_t atom = 0, k = 0; atom < atoms; atom++)
        for (; k < ends[atom]; k++) {
            rows[k].earliest = earliest_by_unit[rows[k].unit];
            earliest_by_unit[rows[k].unit] = atom + 1;
        }
}

static int draft_rows(struct erg_draft *draft, struct erg_chain_plan *chain)
{
    const size_t atoms = draft->plan.atoms;
    uint32_t *first = calloc(3 * atoms + 1 + draft->units.count, sizeof *first);
    if (!first)
        return ERG_NO_MEMORY();
    list_rows(draft, first + 1, first + 1 + atoms, NULL);
    for (size_t atom = 0; atom < atoms; atom++)
        first[atom + 1] += first[atom];
    chain->first_rows = erg__draft_words(draft, first, (atoms + 1) * sizeof *first);
    struct erg_atom_rows *rows = calloc(first[atoms] + 1, sizeof *rows);
    if (rows) {
        list_rows(draft, first, first + 1 + 2 * atoms, rows);
        find_earliest(rows, first, atoms, first + 1 + 3 * atoms);
        chain->rows = erg__draft_words(draft, rows, first[atoms] * sizeof *rows);
    }
    draft->out_of_memory |= !rows;
    free(rows);
    free(first);
    return 0;
}

static void draft_by_atom(struct erg_draft *draft, struct erg_chain_plan *chain)
{
    const size_t atoms = draft->plan.atoms, copies = draft->plan.sites - atoms;
    const struct erg_rows *exceptions = &draft->model->tables[ERG_EXCEPTIONS];
    chain->exclusions = erg__draft_atom_exclusions(draft, exceptions->atoms, exceptions->count);
    erg__draft_copied_atoms(draft);
    if (copies)
        chain->copy_sites = erg__draft_words(draft, draft->topology.copy_site, atoms * sizeof(int32_t));
}

static bool rows_join_molecules(const struct erg_draft *draft, const int32_t *molecule_of)
{
    const struct erg_draft_unit *units = draft->units.items;
    for (size_t u = 0; u < draft->units.count; u++) {
        const struct erg_row_unit unit = units[u].unit.rows;
        for (uint32_t k = ERG_BLOCK; k < changeable_width(draft, unit) * ERG_BLOCK; k++) {
            const int32_t *sites = (const int32_t *)draft->sites.items + unit.sites;
            if (molecule_of[sites[k]] != molecule_of[sites[k % ERG_BLOCK]])
                return true;
        }
    }
    return false;
}

static int draft_molecules(struct erg_draft *draft, struct erg_chain_plan *chain)
{
    struct erg_molecules molecules;
    int error = erg__molecules_init(&molecules, draft->model);
    if (error)
        return error;
    const size_t bytes = draft->plan.atoms * sizeof(int32_t);
    chain->moves_cross_by_pairs =
        !(draft->plan.features & ERG_HAS_EWALD) && !rows_join_molecules(draft, molecules.of_atom);
    chain->widest_small = chain->all_small = 1;
    for (size_t k = 0; k < molecules.count; k++) {
        uint32_t atoms = (uint32_t)(molecules.first[k + 1] - molecules.first[k]);
        chain->widest_small = atoms <= ERG_SMALL_MOLECULE ? ERG_MAX(chain->widest_small, atoms) : chain->widest_small;
        chain->all_small &= atoms <= ERG_SMALL_MOLECULE || atoms > ERG_MAX_MOVED;
    }
    chain->molecules = (uint32_t)molecules.count;
    chain->first = erg__draft_words(draft, molecules.first, (molecules.count + 1) * sizeof(int32_t));
    chain->members = erg__draft_words(draft, molecules.members, bytes);
    chain->walk = erg__draft_words(draft, molecules.walk, bytes);
    chain->parent = erg__draft_words(draft, molecules.parent, bytes);
    chain->molecule_of = erg__draft_words(draft, molecules.of_atom, bytes);
    erg__molecules_fini(&molecules);
    return 0;
}

static void lay_out_area(struct erg_draft *draft, struct erg_chain_plan *chain)
{
    const struct erg_plan *plan = &draft->plan;
    chain->first_stray = plan->padded + ERG_BLOCK;
    chain->stray_room = plan->cells.clusters ? erg__stray_slots(plan) - ERG_MAX_MOVED - 2 * ERG_BLOCK : 1;
    chain->charge_room = room_for_charges(draft);
    chain->state_at = erg__draft_scratch(draft, ERG_CHAIN_STATE_BYTES);
    chain->kept_at = erg__draft_scratch(draft, ERG_CHAIN_FRAME_BYTES(plan->sites + 2 * ERG_BLOCK));
    chain->present_at = erg__draft_scratch(draft, ERG_CHAIN_BITS_BYTES(plan->padded + 2 * ERG_BLOCK));
    chain->movers_at = erg__draft_scratch(draft, chain->molecules * sizeof(uint32_t));
    size_t charges = plan->mesh_count ? chain->charge_room + 2 * ERG_MAX_MOVED : 0;
    chain->charges_at = erg__draft_scratch(draft, charges * sizeof(uint64_t[4]));
    for (uint32_t m = 0; m < plan->mesh_count; m++) {
        const struct erg_mesh *mesh = &plan->meshes[m];
        size_t points = (size_t)ERG_GREEN_SIZE(mesh, 0) * ERG_GREEN_SIZE(mesh, 1) * ERG_GREEN_SIZE(mesh, 2);
        chain->green_at[m] = erg__draft_scratch(draft, points * sizeof(double));
    }
}

int erg__draft_chain(struct erg_draft *draft)
{
    struct erg_plan *plan = &draft->plan;
    struct erg_chain_plan chain = { 0 };
    int error;
    if (draft->out_of_memory)
        return ERG_NO_MEMORY();
    if ((error = draft_rows(draft, &chain)) ||
        (plan->use == ERG_FOR_SWEEPS && (error = draft_molecules(draft, &chain))))
        return error;
    draft_by_atom(draft, &chain);
    lay_out_area(draft, &chain);
    plan->chain = chain;
    plan->parcel_pieces =
        plan->use == ERG_FOR_TRIALS ? ERG_TRIAL_PARCEL_BYTES / (ERG_PIECE_WORDS * sizeof(uint32_t)) : 0;
    plan->parcel_at = ERG_SUMS_AT;
    return 0;
}
