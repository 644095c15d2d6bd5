#include "kernels/plan/draft.h"

#include <stdlib.h>
#include <string.h>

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
        *added = (struct erg_draft_unit){ unit, work, (uint32_t)draft->units.count, draft->piece };
}

/* Units like `span` for `total` things, span.count at a time. */
void erg__draft_spans(struct erg_draft *draft, struct erg_span_unit span, uint32_t total, uint32_t work)
{
    for (uint32_t step = span.count; span.first < total; span.first += step) {
        span.count = (uint16_t)ERG_MIN(step, total - span.first);
        erg__draft_unit(draft, (union erg_unit){ .span = span }, work);
    }
}

double *erg__draft_reals(struct erg_draft *draft, size_t count, uint32_t *start)
{
    *start = (uint32_t)draft->values.count;
    return erg__draft_append(draft, &draft->values, ERG_ROUND_UP(count, ERG_BLOCK), sizeof(double));
}

uint32_t erg__draft_scratch(struct erg_draft *draft, size_t bytes)
{
    size_t start = draft->scratch_bytes;
    draft->scratch_bytes += ERG_ROUND_UP(bytes, ERG_TABLE_ALIGNMENT);
    return (uint32_t)start;
}

void erg__draft_fixed_part(struct erg_draft *draft, enum erg_term term, double energy)
{
    ((double *)draft->values.items)[ERG_FIXED_PARTS + term] += energy;
}

/* Strain changes it only through the volume, so it is also its own virial along each axis. */
void erg__draft_volume_part(struct erg_draft *draft, enum erg_term term, double energy_times_volume)
{
    double *parts = (double *)draft->values.items + ERG_VOLUME_PARTS;
    parts[term] += energy_times_volume;
    for (int axis = 0; axis < 3; axis++)
        parts[ERG_VIRIAL + axis] += energy_times_volume;
}

uint32_t erg__draft_words(struct erg_draft *draft, const void *words, size_t bytes)
{
    const size_t start = ERG_ROUND_UP(draft->sites.count, ERG_BLOCK), padding = start - draft->sites.count;
    int32_t *to = erg__draft_append(draft, &draft->sites, padding + ERG_CEIL_DIV(bytes, sizeof *to) + 1, sizeof *to);
    if (to && bytes)
        memcpy(to + padding, words, bytes);
    return (uint32_t)start;
}

void erg__draft_copied_atoms(struct erg_draft *draft)
{
    const size_t atoms = draft->plan.atoms, copies = draft->plan.sites - atoms;
    draft->plan.copied_atoms = (uint32_t)draft->sites.count;
    int32_t *copied = erg__draft_append(draft, &draft->sites, copies, sizeof *copied);
    for (size_t atom = 0; copied && copies && atom < atoms; atom++)
        if (draft->topology.copy_site[atom])
            copied[(size_t)draft->topology.copy_site[atom] - atoms] = (int32_t)atom;
}
