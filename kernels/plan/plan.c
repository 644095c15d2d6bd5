#include "kernels/plan/draft.h"

#include <stdlib.h>
#include <string.h>

#define TABLE_ALIGNMENT 128
#define FORCES_WORK_FACTOR 1.6

void *erg__draft_append(struct erg_draft *draft, struct erg_list *list, size_t count, size_t size)
{
    if (list->count + count > list->capacity) {
        size_t capacity = ERG_MAX(2 * list->capacity, list->count + count);
        void *items = draft->out_of_memory ? NULL : reallocarray(list->items, capacity, size);
        if (!items) {
            draft->out_of_memory = true;
            return NULL;
        }
        *list = (struct erg_list){ items, list->count, capacity };
    }
    void *first = (char *)list->items + list->count * size;
    list->count += count;
    return memset(first, 0, count * size);
}

void erg__draft_unit(struct erg_draft *draft, union erg_unit unit, uint32_t work)
{
    struct erg_draft_unit *added = erg__draft_append(draft, &draft->units, 1, sizeof *added);
    if (added)
        *added = (struct erg_draft_unit){ unit, work, (uint32_t)draft->units.count };
}

static int heavier_first(const void *left, const void *right)
{
    const struct erg_draft_unit *a = left, *b = right;
    return a->work != b->work ? (int)b->work - (int)a->work : (int)a->place - (int)b->place;
}

/* Makes a phase of the units drafted since the last one, and returns their work. Items are dealt units in turn, so
 * sorting by work evens them out. */
static double end_phase(struct erg_draft *draft)
{
    struct erg_plan *plan = &draft->plan;
    const struct erg_phase *last = &plan->phases[plan->phase_count[1] - 1];
    uint32_t first = last->first_unit + last->units, count = (uint32_t)draft->units.count - first;
    if (!count)
        return 0;
    struct erg_draft_unit *units = (struct erg_draft_unit *)draft->units.items + first;
    qsort(units, count, sizeof *units, heavier_first);
    plan->phases[plan->phase_count[1]++] = (struct erg_phase){ first, count, count };
    double work = 0;
    for (size_t u = 0; u < count; u++)
        work += units[u].work;
    return work;
}

static void draft_phases(struct erg_draft *draft, double work[2])
{
    bool gb = draft->plan.features & ERG_HAS_GB;
    erg__draft_exclusions(draft);
    uint32_t items = ERG_CEIL_DIV(3 * draft->plan.sites * (uint32_t)sizeof(float), draft->grain.item_bytes);
    draft->plan.phases[draft->plan.phase_count[1]++] = (struct erg_phase){ .max_items = items };
    erg__draft_bonded(draft);
    work[0] = 0;
    if (gb) {
        erg__draft_tiles(draft, ERG_UNIT_BORN_SUMS);
        work[0] = end_phase(draft);
        erg__draft_born_selves(draft);
    }
    if (gb || draft->model->tables[ERG_NONBONDED].count)
        erg__draft_tiles(draft, ERG_UNIT_PAIRS);
    work[0] += end_phase(draft);
    draft->plan.phase_count[0] = draft->plan.phase_count[1];
    if (gb)
        erg__draft_tiles(draft, ERG_UNIT_BORN_FORCES);
    work[1] = FORCES_WORK_FACTOR * (work[0] + end_phase(draft));
}

static struct erg_plan start_plan(const struct erg_model *model, size_t sites)
{
    bool gb = model->tables[ERG_GB].count, cutoff = model->settings[ERG_METHOD] != ERG_NO_CUTOFF;
    struct erg_plan plan = {
        .atoms = (uint32_t)model->atoms,
        .sites = (uint32_t)sites,
        .padded = (uint32_t)ERG_ROUND_UP(sites, ERG_BLOCK),
        .features = (cutoff ? ERG_HAS_CUTOFF : 0) | (cutoff && model->settings[ERG_SWITCH] >= 0 ? ERG_HAS_SWITCH : 0) |
                    (gb ? ERG_HAS_GB : 0),
        .sums = gb ? ERG_SUMS : ERG_SUM_SCREENING,
    };
    uint32_t column = plan.padded * (uint32_t)sizeof(double);
    plan.frame_at = ERG_SUMS_AT + 2 * plan.sums * column;
    plan.slopes_at = plan.frame_at + TABLE_ALIGNMENT + 3 * column;
    plan.scratch_bytes = plan.slopes_at + (gb ? column : 0);
    return plan;
}

static size_t after(size_t start, const struct erg_list *list, size_t size)
{
    return ERG_ROUND_UP(start + list->count * size, TABLE_ALIGNMENT);
}

static void copy_list(char *to, const struct erg_list *list, size_t size)
{
    if (list->count)
        memcpy(to, list->items, list->count * size);
}

static int pack(struct erg_planned *planned, const struct erg_draft *draft)
{
    struct erg_plan plan = draft->plan;
    plan.sites_at = after(0, &draft->units, sizeof(union erg_unit));
    plan.exclusions_at = after(plan.sites_at, &draft->sites, sizeof(int32_t));
    plan.floats_at = after(plan.exclusions_at, &draft->exclusions, sizeof(struct erg_tile_exclusions));
    plan.doubles_at = after(plan.floats_at, &draft->values, sizeof(float));
    size_t bytes = after(plan.doubles_at, &draft->values, sizeof(double));
    char *tables = draft->out_of_memory ? NULL : calloc(1, bytes);
    if (!tables)
        return ERG_NO_MEMORY();
    for (size_t u = 0; u < draft->units.count; u++)
        ((union erg_unit *)tables)[u] = ((const struct erg_draft_unit *)draft->units.items)[u].unit;
    copy_list(tables + plan.sites_at, &draft->sites, sizeof(int32_t));
    copy_list(tables + plan.exclusions_at, &draft->exclusions, sizeof(struct erg_tile_exclusions));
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
    bool supported = model->settings[ERG_METHOD] <= ERG_CUTOFF_PERIODIC && model->settings[ERG_GB_FORM] == 0 &&
                     model->settings[ERG_GB_KAPPA] == 0 && model->atoms <= ERG_MAX_ATOMS_WITHOUT_CUTOFF;
    for (int table = ERG_GB + 1; table < ERG_TABLE_COUNT; table++)
        supported &= !model->tables[table].count;
    if (!supported)
        return ERG_FAIL(ERG_E_UNSUPPORTED, "the engines do not compute all of this model");
    struct erg_draft draft = { .model = model, .grain = grain };
    int error = erg__topology_init(&draft.topology, model);
    if (error)
        return error;
    draft.plan = start_plan(model, draft.topology.sites);
    error = erg__draft_atoms(&draft);
    if (!error) {
        draft_phases(&draft, planned->work);
        error = pack(planned, &draft);
    }
    free(draft.units.items);
    free(draft.sites.items);
    free(draft.values.items);
    free(draft.exclusions.items);
    erg__topology_fini(&draft.topology);
    return error;
}
