/* What the search for a cutoff's pairs (ops/cells.h and ops/search.h) needs from the plan. */
#include "kernels/plan/draft.h"

#include "protocol/cell.h"
#include "protocol/graph.h"

#include <math.h>
#include <stdlib.h>

#define MAX_COLUMNS 16384 /* Each adds up the counts of those before it. */
#define MAX_SIDE 4096
#define WATER_DENSITY 100 /* atoms in a cubic nanometre */
#define ABSURD_DENSITY 300
#define ATOMS_A_SORTER 160
/* As in erg_planned.work, for ERG_BLOCK pairs: to find their nearest images in a sheared box, and to test them for a
 * custom force. */
#define SHEAR_WORK 20
#define CUSTOM_TEST_WORK 40
#define BORN_SWEEPS 1.5 /* The second is only for forces. */

/* Of a liquid of these atoms, which is no denser than water. */
static double guess_volume(const struct erg_model *model)
{
    const struct erg_rows *atoms = &model->tables[ERG_NONBONDED];
    double cubes = 0;
    for (size_t k = 0; k < atoms->count && !model->tables[ERG_LJ_TYPES].count; k++)
        cubes += atoms->values[3 * k + 2] != 0 ? pow(atoms->values[3 * k + 1], 3) : 0;
    return fmax(cubes, (double)model->atoms / WATER_DENSITY);
}

/* The model's box may be missing, or only a placeholder. A frame with another is merely slower. */
static void find_widths(const struct erg_model *model, double widths[3])
{
    struct erg_cell cell;
    const bool known = erg__model_is_periodic(model) && erg__cell_init(&cell, model->box, 0) == 0;
    const double volume = known ? erg__cell_volume(&cell) : 1;
    const bool likely = known && volume * ABSURD_DENSITY > (double)model->atoms;
    const double scale = likely ? 1 : cbrt(guess_volume(model) / volume);
    for (int axis = 0; axis < 3; axis++)
        widths[axis] = scale * (known ? cell.vectors[axis][axis] : 1);
}

static double cluster_side(const struct erg_model *model, const double widths[3])
{
    return cbrt(widths[0] * widths[1] * widths[2] * ERG_CLUSTER / (double)model->atoms);
}

static uint32_t cells_along(double width, double side, double most)
{
    return (uint32_t)fmax(1, fmin(round(width / side), most));
}

/* That a cluster lists, at even density. */
static double count_neighbours(const struct erg_model *model, const double widths[3])
{
    const double reach = erg__reach_of_search(model) / cluster_side(model, widths) + 0.75;
    return fmin(ERG_CLUSTER * 4 * M_PI / 3 * pow(reach, 3), (double)model->atoms) / 2;
}

/* Of one sweep, where each pair that is listed takes `a_pair`. */
static double work_of_search(const struct erg_model *model, struct erg_grain grain, const double widths[3],
                             double a_pair)
{
    const double pairs = ERG_CLUSTER * count_neighbours(model, widths) / ERG_BLOCK * (a_pair + grain.listing_work);
    return (double)model->atoms / ERG_CLUSTER * (grain.cluster_work + pairs);
}

/* Whether clusters are likely to be less work than tiles. Both estimates are smooth in the number of atoms, so the
 * time is too where they cross. */
static bool search_pays(const struct erg_model *model, struct erg_grain grain, const double widths[3])
{
    const uint32_t features = erg__features_of(model);
    const bool gb = features & ERG_HAS_GB, sheared = erg__model_is_periodic(model) &&
                                                     (model->box[3] != 0 || model->box[6] != 0 || model->box[7] != 0);
    const double sweeps = gb ? 1 + BORN_SWEEPS : 1, images = sheared ? SHEAR_WORK : 0;
    const double all_sweeps = (erg__model_has_pairs(model) ? erg__work_of_a_pair(ERG_UNIT_PAIRS, features) : 0) +
                              (sweeps - 1) * erg__work_of_a_pair(ERG_UNIT_BORN_SUMS, features) +
                              (erg__reach_of_custom_search(model) > 0 ? CUSTOM_TEST_WORK : 0);
    /* In a narrow box each member finds its own image of a neighbour. GB fetches more of each. */
    const double least = 2 * erg__reach_of_search(model) + cluster_side(model, widths);
    const bool sprawls = erg__model_is_periodic(model) && fmin(widths[0], fmin(widths[1], widths[2])) < least;
    const double listed = all_sweeps / sweeps + (sprawls ? images : images / 2) + (sprawls + gb) * grain.listing_work;
    const double tiled = pow((double)model->atoms, 2) / (2 * ERG_BLOCK) * (all_sweeps + sweeps * images);
    return grain.search_work + sweeps * work_of_search(model, grain, widths, listed) < tiled;
}

static bool is_searched(const struct erg_model *model, struct erg_grain grain, const double widths[3])
{
    if (model->use == ERG_FOR_CONTACTS)
        return true;
    if (erg__reach_of_search(model) == 0)
        return false;
    if (erg__keeps_a_chain(model->use) || model->use == ERG_FOR_POSES)
        return model->atoms > ERG_MIN(grain.kept_tile_atoms, grain.tile_atoms);
    return model->atoms > grain.tile_atoms || search_pays(model, grain, widths);
}

/* A worker has each plane of a mesh. */
static double warps_beside_planes(const struct erg_model *model, struct erg_grain grain)
{
    const uint32_t features = erg__features_of(model);
    double planes = 0;
    if (features & ERG_HAS_EWALD && model->settings[ERG_METHOD] != ERG_EWALD && model->use == ERG_FOR_ENERGIES)
        for (int dispersion = 0; dispersion <= !!(features & ERG_HAS_DISPERSION_MESH); dispersion++)
            planes += erg__model_mesh(model, dispersion).size[0];
    return grain.warps - planes * grain.worker_warps;
}

struct erg_cells erg__choose_cells(const struct erg_model *model, struct erg_grain grain)
{
    struct erg_cells cells = { 0 };
    double widths[3];
    find_widths(model, widths);
    if (!is_searched(model, grain, widths))
        return cells;
    double clusters = (double)model->atoms / ERG_CLUSTER, side = cluster_side(model, widths);
    double columns = fmin(clusters, MAX_COLUMNS), across = fmax(side, sqrt(widths[0] * widths[1] / columns));
    cells.size[0] = cells_along(widths[0], across, fmin(columns, MAX_SIDE));
    cells.size[1] = cells_along(widths[1], across, fmin(columns / cells.size[0], MAX_SIDE));
    cells.size[2] = ERG_BINS_A_CLUSTER * cells_along(clusters, cells.size[0] * cells.size[1], MAX_SIDE);
    /* Each column can end in a cluster that is not full. */
    cells.clusters = (uint32_t)clusters + cells.size[0] * cells.size[1];
    /* A cluster is a long chain of waits, so every warp should have a share. A share is at least two rounds of a list.
     */
    const double most_sharers = count_neighbours(model, widths) / (2 * ERG_BLOCK);
    cells.sharers = (uint32_t)fmax(1, fmin(warps_beside_planes(model, grain) / cells.clusters, most_sharers));
    if (model->use != ERG_FOR_CONTACTS)
        cells.sorters = (uint32_t)ERG_MIN(grain.sorters, model->atoms / ATOMS_A_SORTER + 1);
    return cells;
}

double erg__work_of_clusters(const struct erg_draft *draft, enum erg_unit_kind kind)
{
    double widths[3];
    find_widths(draft->model, widths);
    uint32_t a_pair = (draft->plan.has_pairs ? erg__work_of_a_pair(kind, draft->plan.features) : 0) +
                      (kind == ERG_UNIT_PAIRS ? draft->searched_pair_work : 0);
    return work_of_search(draft->model, draft->grain, widths, a_pair);
}

void erg__fill_atom_exclusions(struct erg_draft *draft, struct erg_atom_exclusions *all, const int32_t *pairs,
                               size_t count)
{
    struct erg_graph graph;
    if (!all || erg__graph_init(&graph, draft->plan.atoms, pairs, count)) {
        draft->out_of_memory = true;
        return;
    }
    for (uint32_t atom = 0; atom < draft->plan.atoms; atom++) {
        all[atom].far_first = (uint32_t)draft->sites.count;
        for (uint32_t k = graph.first[atom]; k < graph.first[atom + 1]; k++) {
            uint32_t bit = (uint32_t)graph.partners[k] - atom + ERG_BLOCK;
            int32_t *far = bit < 2 * ERG_BLOCK ? NULL : erg__draft_append(draft, &draft->sites, 1, sizeof *far);
            if (bit < 2 * ERG_BLOCK)
                all[atom].window[bit / ERG_BLOCK] |= 1U << bit % ERG_BLOCK;
            if (far)
                *far = graph.partners[k];
        }
        all[atom].far_end = (uint32_t)draft->sites.count;
    }
    /* The rows that follow are read a cache line at a time. */
    erg__draft_append(draft, &draft->sites, ERG_BLOCK - draft->sites.count % ERG_BLOCK, sizeof(int32_t));
    erg__graph_fini(&graph);
}

uint32_t erg__draft_atom_exclusions(struct erg_draft *draft, const int32_t *pairs, size_t count)
{
    struct erg_atom_exclusions *all = calloc(draft->plan.atoms, sizeof *all);
    erg__fill_atom_exclusions(draft, all, pairs, count);
    const uint32_t start = erg__draft_words(draft, all, all ? draft->plan.atoms * sizeof *all : 0);
    free(all);
    return start;
}
