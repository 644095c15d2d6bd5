/* What the search for a cutoff's pairs (ops/cells.h and ops/search.h) needs from the plan. */
#include "kernels/plan/draft.h"

#include "protocol/cell.h"
#include "protocol/graph.h"

#include <math.h>
#include <stdlib.h>

#define MAX_COLUMNS 16384 /* Each adds up the counts of those before it. */
#define MAX_SIDE 4096
#define LIQUID_DENSITY 100 /* atoms in a cubic nanometre, where no box says otherwise */
#define ATOMS_A_SORTER 160
#define SEARCH_WORK 1800

/* Only their proportions matter to the cells. A frame with another box is merely slower. */
static void find_widths(const struct erg_model *model, double widths[3])
{
    struct erg_cell cell;
    bool known = erg__model_is_periodic(model) && erg__cell_init(&cell, model->box, 0) == 0;
    for (int axis = 0; axis < 3; axis++)
        widths[axis] = known ? cell.vectors[axis][axis] : cbrt((double)model->atoms / LIQUID_DENSITY);
}

static double cluster_side(const struct erg_model *model, const double widths[3])
{
    return cbrt(widths[0] * widths[1] * widths[2] * ERG_CLUSTER / (double)model->atoms);
}

static uint32_t cells_along(double width, double side, double most)
{
    return (uint32_t)fmax(1, fmin(round(width / side), most));
}

struct erg_cells erg__choose_cells(const struct erg_model *model, struct erg_grain grain)
{
    struct erg_cells cells = { 0 };
    if (model->use != ERG_FOR_CONTACTS && (model->atoms <= grain.tile_atoms || erg__reach_of_search(model) == 0))
        return cells;
    double widths[3];
    find_widths(model, widths);
    double clusters = (double)model->atoms / ERG_CLUSTER, side = cluster_side(model, widths);
    double columns = fmin(clusters, MAX_COLUMNS), across = fmax(side, sqrt(widths[0] * widths[1] / columns));
    cells.size[0] = cells_along(widths[0], across, fmin(columns, MAX_SIDE));
    cells.size[1] = cells_along(widths[1], across, fmin(columns / cells.size[0], MAX_SIDE));
    cells.size[2] = ERG_BINS_A_CLUSTER * cells_along(clusters, cells.size[0] * cells.size[1], MAX_SIDE);
    /* Each column can end in a cluster that is not full. */
    cells.clusters = (uint32_t)clusters + cells.size[0] * cells.size[1];
    if (model->use != ERG_FOR_CONTACTS)
        cells.sorters = (uint32_t)ERG_MIN(grain.sorters, model->atoms / ATOMS_A_SORTER + 1);
    return cells;
}

double erg__work_of_clusters(const struct erg_draft *draft, enum erg_unit_kind kind)
{
    double widths[3], atoms = draft->plan.atoms;
    find_widths(draft->model, widths);
    double reach = erg__reach_of_search(draft->model) / cluster_side(draft->model, widths) + 0.75;
    double neighbours = fmin(ERG_CLUSTER * 4 * M_PI / 3 * pow(reach, 3), atoms) / 2;
    uint32_t a_pair = (draft->plan.has_pairs ? erg__work_of_a_pair(kind, draft->plan.features) : 0) +
                      (kind == ERG_UNIT_PAIRS ? draft->searched_pair_work : 0);
    double pairs = ERG_CLUSTER * neighbours / ERG_BLOCK * a_pair;
    return atoms / ERG_CLUSTER * (SEARCH_WORK + pairs);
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
