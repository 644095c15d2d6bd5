/* A minimiser's constraints and virtual sites, arranged so that a worker's threads can take them at once. */
#include "kernels/plan/minimizer_cutter.h"

#include <stdlib.h>

#define MOST_COLOURS 64

enum kind { LINK, SITE };

struct row {
    uint32_t chunk, colour, index;
};

static void add_to_knot(struct erg_knot *knot, const uint32_t ends[2], double square, uint32_t link)
{
    knot->squares[link] = square;
    for (int end = 0; end < 2; end++) {
        uint32_t k = 0;
        while (k < knot->place_count && knot->places[k] != ends[end])
            k++;
        knot->signs[link][k] = end ? -1 : 1;
        for (uint32_t spare = k; k == knot->place_count && spare < ERG_KNOT_PLACES; spare++)
            knot->places[spare] = ends[end];
        knot->place_count += k == knot->place_count;
    }
}

static struct erg_link link_of(const struct cutter *cutter, size_t row)
{
    const int32_t *ends = cutter->constraints->atoms + 2 * row;
    const double length = cutter->constraints->values[row];
    return (struct erg_link){ { cutter->atoms[ends[0]].place, cutter->atoms[ends[1]].place }, length * length };
}

/* Going by places keeps each chunk's knots together. */
static void list_knots(struct cutter *cutter)
{
    for (size_t place = 0; place < cutter->tables[PLACES].count; place++) {
        const uint32_t index = ITEMS(cutter, PLACES, struct erg_place)[place].atom;
        if (index == ERG_NO_ATOM || !cutter->atoms[index].links || cutter->atoms[index].links > ERG_KNOT_LINKS)
            continue;
        struct atom *atom = &cutter->atoms[index];
        struct erg_range *knots = &ITEMS(cutter, CHUNKS, struct erg_chunk)[atom->chunk].knots;
        atom->knot = (uint32_t)cutter->tables[KNOTS].count;
        knots->first = atom->knot - knots->count++;
        if (!APPEND(cutter, KNOTS, struct erg_knot, 1))
            return;
    }
    for (size_t row = 0; row < cutter->constraints->count; row++) {
        struct atom *first = &cutter->atoms[cutter->atoms[cutter->constraints->atoms[2 * row]].network];
        const struct erg_link link = link_of(cutter, row);
        if (first->links <= ERG_KNOT_LINKS)
            add_to_knot(ITEMS(cutter, KNOTS, struct erg_knot) + first->knot, link.places, link.square, --first->links);
    }
}

static uint32_t atoms_in_row(const struct cutter *cutter, enum kind kind, size_t row)
{
    if (kind == SITE)
        return parent_count(&cutter->virtual_sites->sites[row]);
    return cutter->atoms[cutter->atoms[cutter->constraints->atoms[2 * row]].network].links > ERG_KNOT_LINKS ? 2 : 0;
}

static struct atom *atom_in_row(const struct cutter *cutter, enum kind kind, size_t row, uint32_t k)
{
    return &cutter->atoms[kind == SITE ? *parent_of(cutter, &cutter->virtual_sites->sites[row], k)
                                       : cutter->constraints->atoms[2 * row + k]];
}

/* Gives the row the first colour that none of its atoms has. */
static int colour_row(struct cutter *cutter, enum kind kind, size_t index)
{
    const uint32_t count = atoms_in_row(cutter, kind, index);
    if (!count)
        return 0;
    uint64_t taken = 0;
    for (uint32_t k = 0; k < count; k++)
        taken |= atom_in_row(cutter, kind, index, k)->colours;
    if (taken == UINT64_MAX)
        return ERG_FAIL(ERG_E_UNSUPPORTED, "%s %zu shares its atoms with %d others or more, too many to minimise",
                        kind == SITE ? "virtual site" : "constraint", index, MOST_COLOURS);
    const uint32_t colour = (uint32_t)__builtin_ctzll(~taken);
    for (uint32_t k = 0; k < count; k++)
        atom_in_row(cutter, kind, index, k)->colours |= UINT64_C(1) << colour;
    struct row *row = APPEND(cutter, ROWS, struct row, 1);
    if (!row)
        return ERG_NO_MEMORY();
    *row = (struct row){ atom_in_row(cutter, kind, index, 0)->chunk, colour, (uint32_t)index };
    return 0;
}

static int by_chunk_and_colour(const void *left, const void *right)
{
    const struct row *a = left, *b = right;
    return a->chunk != b->chunk     ? (int)a->chunk - (int)b->chunk
           : a->colour != b->colour ? (int)a->colour - (int)b->colour
                                    : (int)a->index - (int)b->index;
}

/* It turns a site's atoms into places, there and in the list that it came from. */
static void list_row(struct cutter *cutter, enum kind kind, size_t index)
{
    if (kind == LINK) {
        struct erg_link *link = APPEND(cutter, LINKS, struct erg_link, 1);
        if (link)
            *link = link_of(cutter, index);
        return;
    }
    struct erg_site *site = &cutter->virtual_sites->sites[index], *listed = APPEND(cutter, SITES, struct erg_site, 1);
    site->atom = (int32_t)cutter->atoms[site->atom].place;
    for (uint32_t k = 0; k < parent_count(site); k++)
        *parent_of(cutter, site, k) = (int32_t)cutter->atoms[*parent_of(cutter, site, k)].place;
    if (listed)
        *listed = *site;
}

static int list_by_colour(struct cutter *cutter, enum kind kind, size_t count)
{
    int error = 0;
    cutter->tables[ROWS].count = 0;
    for (uint32_t atom = 0; atom < cutter->draft->plan.atoms; atom++)
        cutter->atoms[atom].colours = 0;
    for (size_t index = 0; index < count && !error; index++)
        error = colour_row(cutter, kind, index);
    struct row *rows = ITEMS(cutter, ROWS, struct row);
    if (error || !rows)
        return error;
    qsort(rows, cutter->tables[ROWS].count, sizeof *rows, by_chunk_and_colour);
    struct erg_range *colour = NULL;
    for (uint32_t k = 0; k < cutter->tables[ROWS].count; k++) {
        if (!colour || rows[k].chunk != rows[k - 1].chunk || rows[k].colour != rows[k - 1].colour) {
            struct erg_chunk *chunk = ITEMS(cutter, CHUNKS, struct erg_chunk) + rows[k].chunk;
            struct erg_range *colours = kind == LINK ? &chunk->link_colours : &chunk->site_colours;
            colours->first = (uint32_t)cutter->tables[COLOURS].count - colours->count++;
            if (!(colour = APPEND(cutter, COLOURS, struct erg_range, 1)))
                return ERG_NO_MEMORY();
            colour->first = k;
        }
        colour->count++;
        list_row(cutter, kind, rows[k].index);
    }
    return 0;
}

int erg__cutter_list_rows(struct cutter *cutter)
{
    list_knots(cutter);
    int error = list_by_colour(cutter, LINK, cutter->constraints->count);
    return error ? error : list_by_colour(cutter, SITE, site_count(cutter));
}
