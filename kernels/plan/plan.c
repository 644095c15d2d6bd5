#include "kernels/plan/draft.h"

#include "kernels/order.h"
#include "kernels/plan/chain.h"
#include "kernels/plan/poses.h"
#include "protocol/chain_record.h"
#include "protocol/model_rules.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#define FORCES_WORK_FACTOR 1.6
/* As in erg_planned.work: of a unit; and for a mesh, of spreading an atom and of transforming a point. */
#define SORT_WORK 150
#define SPREAD_WORK 100
#define GATHER_WORK 1200
#define TRANSFORM_WORK 3
#define MOST_GATHERED_BLOCKS 16

static int heavier_first(const void *left, const void *right)
{
    const struct erg_draft_unit *a = left, *b = right;
    return a->work != b->work ? (int)b->work - (int)a->work : (int)a->place - (int)b->place;
}

/* Returns the work of the meshes' pieces of one kind, which become the phase's. */
static double add_pieces(struct erg_phase *phase, const struct erg_plan *plan)
{
    double work = 0;
    for (const struct erg_mesh *mesh = plan->meshes; mesh < plan->meshes + plan->mesh_count; mesh++) {
        phase->pieces += phase->kind == ERG_PHASE_LINES ? ERG_CEIL_DIV(mesh->lines, mesh->piece_lines) : mesh->size[0];
        work += TRANSFORM_WORK * (double)mesh->size[0] * mesh->size[1] * mesh->size[2];
        work += phase->units ? SPREAD_WORK * (double)plan->atoms : 0;
    }
    return work;
}

static void add_phase(struct erg_draft *draft, struct erg_phase phase, double work, bool with_pieces)
{
    double pieces_work = with_pieces ? add_pieces(&phase, &draft->plan) : 0;
    if (phase.pieces && phase.units) {
        double a_piece = draft->grain.piece_work + pieces_work / phase.pieces;
        phase.piece_weight = (uint8_t)ERG_MIN(a_piece / (work / phase.units), UINT8_MAX);
        draft->plan.planes_phase = draft->plan.phase_count[1];
    }
    phase.max_items += phase.units + phase.pieces;
    phase.min_items = (uint16_t)ERG_MIN((work + pieces_work) / draft->grain.item_work + 1, UINT16_MAX);
    if (phase.max_items) {
        assert(draft->plan.phase_count[1] < ERG_MAX_PHASES);
        draft->plan.phases[draft->plan.phase_count[1]++] = phase;
    }
    draft->work += work + pieces_work;
    draft->mesh_work += pieces_work;
}

void erg__draft_stage(struct erg_draft *draft, uint32_t stage, uint32_t max_items, double work)
{
    add_phase(draft, (struct erg_phase){ .kind = ERG_PHASE_STAGE, .first_unit = stage, .max_items = max_items }, work,
              false);
}

void erg__draft_phase(struct erg_draft *draft, enum erg_phase_kind kind, uint32_t max_items, double work)
{
    add_phase(draft, (struct erg_phase){ .kind = kind, .max_items = max_items }, work, false);
}

/* Makes a phase of the units drafted since the last such one. */
static void deal_units(struct erg_draft *draft, bool with_planes)
{
    uint32_t first = 0;
    for (const struct erg_phase *phase = draft->plan.phases; phase < draft->plan.phases + ERG_MAX_PHASES; phase++)
        first += phase->kind == ERG_PHASE_DEALT ? phase->units : 0;
    uint32_t count = (uint32_t)draft->units.count - first;
    if (!count)
        return;
    struct erg_draft_unit *units = (struct erg_draft_unit *)draft->units.items + first;
    qsort(units, count, sizeof *units, heavier_first);
    double work = 0;
    for (size_t u = 0; u < count; u++)
        work += units[u].work;
    add_phase(draft, (struct erg_phase){ .kind = ERG_PHASE_DEALT, .first_unit = first, .units = count }, work,
              with_planes);
}

static void draft_for_atoms(struct erg_draft *draft, enum erg_unit_kind kind, uint16_t count, uint32_t work)
{
    erg__draft_spans(draft, (struct erg_span_unit){ .kind = kind, .count = count }, draft->plan.atoms, work);
}

/* A phase that bins the atoms, and the units that follow it with the columns. */
static void draft_binning(struct erg_draft *draft)
{
    const struct erg_cells *cells = &draft->plan.cells;
    const uint32_t columns = cells->size[0] * cells->size[1], sorters = cells->sorters;
    const uint32_t work = sorters ? SORT_WORK * (draft->plan.atoms / ERG_BLOCK / sorters + 1) : SORT_WORK;
    if (!sorters)
        draft_for_atoms(draft, ERG_UNIT_BIN, ERG_BLOCK, work);
    for (uint32_t k = 0; k < sorters; k++) {
        const uint32_t first = draft->plan.atoms * k / sorters, end = draft->plan.atoms * (k + 1) / sorters;
        erg__draft_unit(draft, (union erg_unit){ .span = { ERG_UNIT_BIN, 0, first, k, end - first } }, work);
    }
    deal_units(draft, false);
    const uint16_t together = (uint16_t)(sorters ? ERG_CEIL_DIV(columns, sorters) : 1);
    erg__draft_spans(draft, (struct erg_span_unit){ .kind = ERG_UNIT_SCAN, .count = together }, columns,
                     (sorters ? 6 : 2) * work);
}

/* Units that were drafted before it share the phase of tiles, or take one of their own before clusters. A model with
 * a mesh has only one sweep, which the planes go beside. */
static void draft_sweep(struct erg_draft *draft, enum erg_unit_kind kind)
{
    uint32_t clusters = draft->plan.cells.clusters;
    if (!clusters)
        erg__draft_tiles(draft, kind);
    if (!clusters && draft->plan.use == ERG_FOR_POSES && kind == ERG_UNIT_PAIRS)
        erg__draft_tiles_between(draft);
    deal_units(draft, !clusters);
    if (clusters)
        add_phase(draft,
                  (struct erg_phase){
                      .kind = ERG_PHASE_CLUSTERS, .first_unit = kind, .units = clusters * draft->plan.cells.sharers },
                  erg__work_of_clusters(draft, kind), true);
}

static void draft_energy_phases(struct erg_draft *draft)
{
    const struct erg_plan *plan = &draft->plan;
    bool sorted = plan->cells.clusters;
    /* Clearing is that much quicker than reading. A varying atom takes a thread, as a piece of the frame does. */
    size_t bytes = sizeof(float) * (erg__copied_words(plan) - ERG_CELL_WORDS) + plan->cleared_bytes / 16 +
                   (plan->columns_at ? sizeof(float) * ERG_ATOM_WORDS * plan->padded : 0);
    uint32_t items = (uint32_t)ERG_CEIL_DIV(bytes, draft->grain.item_bytes);
    if (plan->use) {
        erg__draft_stage(draft, 0, 1, 0);
        erg__draft_stage(draft, 1, items, 0);
    } else {
        add_phase(draft, (struct erg_phase){ .kind = ERG_PHASE_READ, .max_items = items }, 0, false);
    }
    if (sorted)
        draft_binning(draft);
    do
        erg__draft_bonded(draft);
    while (erg__draft_next_piece(draft));
    erg__draft_cmaps(draft);
    erg__draft_customs(draft);
    erg__draft_wave_units(draft, ERG_UNIT_WAVE_SUMS);
    if (sorted) {
        deal_units(draft, false);
        if (!plan->cells.sorters)
            draft_for_atoms(draft, ERG_UNIT_PLACE, ERG_BLOCK, SORT_WORK);
    }
    if (plan->features & ERG_HAS_GB) {
        draft_sweep(draft, ERG_UNIT_BORN_SUMS);
        erg__draft_born_selves(draft);
    }
    if (plan->has_pairs || plan->searched_count)
        draft_sweep(draft, ERG_UNIT_PAIRS);
    erg__draft_wave_units(draft, ERG_UNIT_WAVE_ENERGIES);
    deal_units(draft, false);
    add_phase(draft, (struct erg_phase){ .kind = ERG_PHASE_LINES }, 0, true);
}

/* Where warps would be idle, several share an atom. A thread takes a longer run of slots, and so reads less of the
 * mesh. */
static void draft_gathering(struct erg_draft *draft)
{
    const uint32_t atoms = ERG_MAX(draft->plan.atoms, draft->plan.cells.clusters * ERG_CLUSTER);
    const uint32_t sharers = ERG_MAX(1, draft->grain.warps / (2 * (atoms / ERG_BLOCK + 1)));
    const uint32_t planes = ERG_CEIL_DIV(ERG_SPLINE_ORDER, sharers);
    const uint32_t sorters = draft->plan.cells.sorters,
                   blocks = sorters ? ERG_MIN(ERG_CEIL_DIV(atoms, sorters * ERG_BLOCK), MOST_GATHERED_BLOCKS) : 1;
    for (uint32_t first = 0; first < ERG_SPLINE_ORDER; first += planes) {
        const struct erg_span_unit span = { ERG_UNIT_GATHER, (uint16_t)(blocks * ERG_BLOCK), 0, first,
                                            ERG_MIN(planes, ERG_SPLINE_ORDER - first) };
        erg__draft_spans(draft, span, atoms, blocks * GATHER_WORK * span.others / ERG_SPLINE_ORDER);
    }
}

static void draft_force_phases(struct erg_draft *draft)
{
    if (draft->plan.features & ERG_HAS_GB)
        draft_sweep(draft, ERG_UNIT_BORN_FORCES);
    if (draft->plan.use != ERG_FOR_POSES)
        add_phase(draft, (struct erg_phase){ .kind = ERG_PHASE_PLANES_BACK }, 0, true);
    draft->plan.gathers_on_planes =
        draft->grain.warps && !draft->plan.cells.clusters && draft->plan.use != ERG_FOR_POSES;
    if (draft->plan.mesh_count && !draft->plan.gathers_on_planes)
        draft_gathering(draft);
    erg__draft_wave_units(draft, ERG_UNIT_WAVE_FORCES);
    deal_units(draft, false);
}

uint32_t erg__features_of(const struct erg_model *model)
{
    const double *settings = model->settings;
    enum erg_method method = erg__model_has_pairs(model) ? (enum erg_method)settings[ERG_METHOD] : ERG_NO_CUTOFF;
    bool gb = model->tables[ERG_GB].count,
         switched = method != ERG_NO_CUTOFF && method != ERG_LJPME && settings[ERG_SWITCH] >= 0;
    return (method != ERG_NO_CUTOFF ? ERG_HAS_CUTOFF : 0) | (switched ? ERG_HAS_SWITCH : 0) |
           (method >= ERG_EWALD ? ERG_HAS_EWALD : 0) | (method == ERG_LJPME ? ERG_HAS_DISPERSION_MESH : 0) |
           (model->tables[ERG_LJ_TYPES].count ? ERG_HAS_LJ_TABLE : 0) | (gb ? ERG_HAS_GB : 0) |
           (gb && settings[ERG_GB_FORM] == ERG_GB_HCT ? ERG_HAS_HCT : 0) |
           (gb && settings[ERG_GB_FORM] == ERG_GB_TANH ? ERG_HAS_TANH : 0) |
           (gb && settings[ERG_GB_KAPPA] != 0 ? ERG_HAS_SALT : 0) |
           (gb && model->tables[ERG_GB_NECKS].count ? ERG_HAS_NECKS : 0);
}

static struct erg_plan start_plan(const struct erg_draft *draft)
{
    const struct erg_model *model = draft->model;
    const size_t sites = draft->topology.sites;
    const struct erg_grain grain = draft->grain;
    struct erg_plan plan = {
        .atoms = (uint32_t)model->atoms,
        .sites = (uint32_t)sites,
        .use = model->use,
        .periodic = erg__model_is_periodic(model),
        .has_pairs = erg__model_has_pairs(model),
        .moves_are_whole = erg__moves_are_whole(model),
        .changes_are_near = erg__all_pairs_are_cut(model),
        .custom_count = (uint32_t)model->custom_count,
        .variables = erg__variables_of(model, sites),
        .features = erg__features_of(model),
        .worker_bytes = (grain.worker_bytes - ERG_BATCH_LIST_BYTES) / ERG_TABLE_ALIGNMENT * ERG_TABLE_ALIGNMENT,
    };
    plan.cells = erg__choose_cells(model, grain);
    plan.cells.clusters += (uint32_t)draft->guests.count;
    const uint32_t with_extras = ERG_ROUND_UP(plan.sites, ERG_BLOCK) + plan.variables.extras;
    plan.padded = ERG_ROUND_UP(ERG_MAX(with_extras, plan.cells.clusters * ERG_CLUSTER), ERG_BLOCK);
    plan.sums = plan.features & ERG_HAS_GB ? ERG_SUMS : ERG_SUM_SCREENING;
    if (plan.cells.clusters) {
        plan.slot_sums = plan.sums;
        plan.sums += model->use == ERG_FOR_POSES && plan.features & ERG_HAS_GB ? 3 * ERG_SORTS : 3;
    }
    plan.sum_words = 2 * plan.sums * plan.padded;
    return plan;
}

void erg__draft_sorted_arrays(struct erg_draft *draft, struct erg_cells *cells)
{
    const struct erg_plan *plan = &draft->plan;
    size_t columns = (size_t)cells->size[0] * cells->size[1], slots = cells->clusters ? plan->padded + ERG_BLOCK : 0;
    cells->starts_at = erg__draft_scratch(draft, columns * (cells->size[2] + 1) * sizeof(uint32_t));
    cells->links_at = erg__draft_scratch(draft, slots * sizeof(uint32_t));
    cells->slots_at = erg__draft_scratch(draft, slots * sizeof(uint32_t));
    cells->members_at = erg__draft_scratch(draft, slots / ERG_CLUSTER * sizeof(uint32_t));
    cells->places_at = erg__draft_scratch(draft, 4 * (slots + erg__stray_slots(plan)) * sizeof(double));
    cells->values_at = erg__draft_scratch(draft, 4 * (slots + erg__stray_slots(plan)) * sizeof(double));
}

/* Every array is sized for doubles, and for a vector to be read from its last entry. */
static void lay_out_scratch(struct erg_draft *draft)
{
    struct erg_plan *plan = &draft->plan;
    struct erg_cells *cells = &plan->cells;
    size_t columns = (size_t)cells->size[0] * cells->size[1];
    size_t cleared_at = ERG_SUMS_AT + sizeof(int64_t) * 2 * plan->sums * plan->padded;
    (void)erg__draft_scratch(draft, ERG_SUMS_AT + plan->sum_words * sizeof(int64_t));
    const size_t counts = cells->sorters ? cells->sorters * ERG_ROUND_UP(columns, ERG_BLOCK)
                                         : columns * (2 * cells->size[2] + ERG_COUNT_STRIDE);
    cells->counts_at = erg__draft_scratch(draft, counts * sizeof(uint32_t));
    plan->cleared_bytes = (uint32_t)((cells->sorters ? cells->counts_at : draft->scratch_bytes) - cleared_at);
    erg__draft_sorted_arrays(draft, cells);
    const size_t frame_words = ERG_MAX(ERG_CELL_WORDS + 3 * (size_t)plan->padded, erg__copied_words(plan));
    plan->frame_at = erg__draft_scratch(draft, (frame_words + (size_t)3 * ERG_BLOCK) * sizeof(double));
    if (erg__atoms_vary(plan))
        plan->columns_at = erg__draft_scratch(draft, erg__varying_weights(plan, 2) * sizeof(double));
    plan->slopes_at = erg__draft_scratch(draft, plan->features & ERG_HAS_GB ? plan->padded * sizeof(double) : 0);
    for (struct erg_mesh *mesh = plan->meshes; mesh < plan->meshes + ERG_COUNT(plan->meshes); mesh++) {
        size_t across = mesh->size[0] * sizeof(double);
        mesh->spectrum_at = erg__draft_scratch(draft, across * mesh->lines * 2);
        mesh->potential_at = erg__draft_scratch(draft, across * mesh->size[1] * mesh->size[2] + sizeof(double[3]));
    }
    plan->parcel_pieces = plan->use ? 0 : ERG_CEIL_DIV(erg__copied_words(plan), ERG_PIECE_WORDS);
    plan->parcel_at = plan->frame_at;
}

static bool is_plain(const struct erg_draft *draft)
{
    const uint32_t features = draft->plan.features, open_gb = ERG_HAS_GB | ERG_HAS_HCT | ERG_HAS_TANH | ERG_HAS_NECKS;
    bool plain = !(features & ~(features & ERG_HAS_GB ? open_gb : ERG_HAS_CUTOFF | ERG_HAS_SWITCH));
    plain &= !(features & ERG_HAS_NECKS) || features & ERG_HAS_TANH;
    for (size_t u = 0; u < draft->units.count; u++)
        plain &= ((const struct erg_draft_unit *)draft->units.items)[u].unit.kind < ERG_UNIT_IMPROPERS;
    return plain;
}

static int check_scratch(struct erg_draft *draft)
{
    draft->plan.scratch_bytes = (uint32_t)draft->scratch_bytes;
    if (draft->scratch_bytes > UINT32_MAX)
        return ERG_FAIL(ERG_E_LIMIT,
                        "a frame of the model would need over 4 GB of scratch space: choose a coarser mesh");
    return 0;
}

/* Some operations need the potential with no forces. */
static int draft_phases(struct erg_draft *draft, double work[2])
{
    struct erg_plan *plan = &draft->plan;
    draft_energy_phases(draft);
    if (erg__keeps_a_chain(plan->use) || plan->use == ERG_FOR_GROUPS || plan->use == ERG_FOR_POSES)
        add_phase(draft, (struct erg_phase){ .kind = ERG_PHASE_PLANES_BACK }, 0, true);
    if (plan->use == ERG_FOR_POSES)
        erg__draft_between(draft);
    plan->phase_count[0] = plan->phase_count[1];
    work[0] = draft->work;
    if (plan->use == ERG_FOR_ENERGIES || plan->use == ERG_FOR_MINIMA || plan->use == ERG_FOR_POSES)
        draft_force_phases(draft);
    int error = !plan->use                    ? 0
                : plan->use == ERG_FOR_GROUPS ? erg__draft_groups(draft)
                : plan->use == ERG_FOR_POSES  ? erg__draft_poses(draft)
                : plan->use == ERG_FOR_MINIMA ? erg__draft_minimizer(draft)
                                              : erg__draft_chain(draft);
    erg__draft_parts(draft);
    const size_t frame_bytes = ERG_ROUND_UP(plan->variables.frame_words * sizeof(double), 2 * ERG_CACHE_LINE);
    plan->reads_ahead =
        draft->grain.lanes_are_far && draft->scratch_bytes + ERG_FRAMES_AHEAD * frame_bytes <= draft->grain.local_bytes;
    plan->plain = !plan->use && !plan->variables.head && is_plain(draft);
    work[1] = FORCES_WORK_FACTOR * draft->work;
    return error;
}

static int draft_all(struct erg_draft *draft, struct erg_planned *planned)
{
    int error = erg__draft_atoms(draft);
    if (error || (error = erg__draft_variables(draft)))
        return error;
    if (draft->plan.use == ERG_FOR_CONTACTS) {
        lay_out_scratch(draft);
        erg__draft_contacts(draft);
        planned->frame_bytes = draft->scratch_bytes;
        planned->work[0] = planned->work[1] = draft->work;
        return check_scratch(draft);
    }
    erg__draft_meshes(draft);
    const struct erg_rows *exceptions = &draft->model->tables[ERG_EXCEPTIONS];
    if (draft->plan.cells.clusters)
        erg__fill_atom_exclusions(
            draft, erg__draft_append(draft, &draft->exclusions, draft->plan.atoms, sizeof(struct erg_atom_exclusions)),
            exceptions->atoms, exceptions->count);
    else
        erg__draft_tile_exclusions(draft);
    lay_out_scratch(draft);
    planned->frame_bytes = draft->scratch_bytes;
    if ((error = check_scratch(draft)) || (error = draft_phases(draft, planned->work)))
        return error;
    return check_scratch(draft);
}

static size_t after(size_t start, const struct erg_list *list, size_t size)
{
    return ERG_ROUND_UP(start + list->count * size, ERG_TABLE_ALIGNMENT);
}

static void copy_list(char *to, const struct erg_list *list, size_t size)
{
    if (list->count)
        memcpy(to, list->items, list->count * size);
}

static int pack(struct erg_planned *planned, const struct erg_draft *draft)
{
    struct erg_plan plan = draft->plan;
    size_t exclusion_bytes =
        plan.cells.clusters ? sizeof(struct erg_atom_exclusions) : sizeof(struct erg_tile_exclusions);
    plan.sites_at = after(0, &draft->units, sizeof(union erg_unit));
    plan.exclusions_at = after(plan.sites_at, &draft->sites, sizeof(int32_t));
    plan.floats_at = after(plan.exclusions_at, &draft->exclusions, exclusion_bytes);
    plan.doubles_at = after(plan.floats_at, &draft->values, sizeof(float));
    size_t bytes = after(plan.doubles_at, &draft->values, sizeof(double));
    char *tables = draft->out_of_memory ? NULL : calloc(1, bytes);
    if (!tables)
        return ERG_NO_MEMORY();
    for (size_t u = 0; u < draft->units.count; u++)
        ((union erg_unit *)tables)[u] = ((const struct erg_draft_unit *)draft->units.items)[u].unit;
    copy_list(tables + plan.sites_at, &draft->sites, sizeof(int32_t));
    copy_list(tables + plan.exclusions_at, &draft->exclusions, exclusion_bytes);
    copy_list(tables + plan.doubles_at, &draft->values, sizeof(double));
    for (size_t k = 0; k < draft->values.count; k++)
        ((float *)(tables + plan.floats_at))[k] = (float)((const double *)draft->values.items)[k];
    planned->plan = plan;
    planned->tables = tables;
    planned->tables_bytes = bytes;
    return 0;
}

int erg__plan(struct erg_planned *planned, const struct erg_model *model, struct erg_grain grain)
{
    struct erg_draft draft = { .model = model, .grain = grain };
    int error = erg__topology_init(&draft.topology, model);
    if (error)
        return error;
    if (!(error = erg__draft_guests(&draft))) {
        draft.plan = start_plan(&draft);
        error = draft_all(&draft, planned);
    }
    if (!error)
        error = pack(planned, &draft);
    planned->needs_gang = draft.plan.cells.clusters || draft.plan.features & ERG_HAS_EWALD ||
                          model->use == ERG_FOR_GROUPS || model->use == ERG_FOR_POSES;
    free(draft.units.items);
    free(draft.sites.items);
    free(draft.values.items);
    free(draft.exclusions.items);
    free(draft.searched.items);
    free(draft.changed.items);
    free(draft.guests.items);
    free(draft.atom_places);
    erg__topology_fini(&draft.topology);
    return error;
}
