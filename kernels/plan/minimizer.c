/* What minimisation adds to a plan: chunks of atoms, with their constraints and virtual sites. */
#include "kernels/plan/minimizer.h"

#include "kernels/plan/draft.h"

#include <math.h>
#include <stdlib.h>

#define LEAST_CHUNK 192 /* places: about one component for each thread of a block */
#define MOST_CHUNKS 1024
#define MOST_COLOURS 64
#define LIQUID_STIFFNESS 2e4 /* kJ/mol/nm^2, that an atom's neighbours give it */
#define ARM_SQUARED 0.03     /* nm^2: turns an angle's constant into a stiffness, averaged over directions */
#define PLACE_WORK 15        /* in each of the two stages */

struct atom {
    uint32_t group;                   /* towards the first atom that it is tied to */
    uint32_t network;                 /* the first that constraints alone tie it to */
    uint32_t links, knot, size, next; /* These four are kept by such first atoms. */
    uint32_t place, chunk;
    double stiffness; /* that its bonded rows give it, in a typical direction */
    uint64_t colours; /* of the rows so far that name it */
};

enum kind { LINK, SITE };

struct row {
    uint32_t chunk, colour, index;
};

enum table { CHUNKS, PLACES, KNOTS, LINKS, SITES, COLOURS, ROWS, TABLES };

struct cutter {
    struct erg_draft *draft;
    const struct erg_rows *constraints;
    struct erg_virtual *virtual_sites;
    struct atom *atoms;
    float least_softness;
    struct erg_list tables[TABLES];
};

#define APPEND(cutter, table, type, count)                                                                             \
    ((type *)erg__draft_append((cutter)->draft, &(cutter)->tables[table], count, sizeof(type)))
#define ITEMS(cutter, table, type) ((type *)(cutter)->tables[table].items)

static size_t site_count(const struct cutter *cutter)
{
    return cutter->virtual_sites ? cutter->virtual_sites->count : 0;
}

static uint32_t parent_count(const struct erg_site *site)
{
    return site->locals ? site->locals : ERG_COUNT(site->parents);
}

static int32_t *parent_of(const struct cutter *cutter, struct erg_site *site, uint32_t k)
{
    return site->locals ? &cutter->virtual_sites->locals[site->first_local + k].atom : &site->parents[k];
}

static uint32_t group_of(struct atom *atoms, size_t atom)
{
    while (atoms[atom].group != atom)
        atom = atoms[atom].group = atoms[atoms[atom].group].group;
    return (uint32_t)atom;
}

static void tie(struct atom *atoms, int32_t a, int32_t b)
{
    const uint32_t one = group_of(atoms, (size_t)a), other = group_of(atoms, (size_t)b);
    atoms[ERG_MAX(one, other)].group = ERG_MIN(one, other);
}

static void find_groups(const struct cutter *cutter)
{
    struct atom *atoms = cutter->atoms;
    const uint32_t count = cutter->draft->plan.atoms;
    const int32_t *ends = cutter->constraints->atoms;
    for (uint32_t atom = 0; atom < count; atom++)
        atoms[atom].group = atom;
    for (size_t row = 0; row < cutter->constraints->count; row++)
        tie(atoms, ends[2 * row], ends[2 * row + 1]);
    for (uint32_t atom = 0; atom < count; atom++)
        atoms[atom].network = group_of(atoms, atom);
    for (size_t row = 0; row < cutter->constraints->count; row++)
        atoms[atoms[ends[2 * row]].network].links++;
    for (size_t row = 0; row < site_count(cutter); row++) {
        struct erg_site *site = &cutter->virtual_sites->sites[row];
        for (uint32_t k = 0; k < parent_count(site); k++)
            tie(atoms, site->atom, *parent_of(cutter, site, k));
    }
    for (uint32_t atom = 0; atom < count; atom++)
        atoms[group_of(atoms, atom)].size++;
}

/* Chunks take whole groups, in the order of their first atoms. Returns how many places there are. */
static uint32_t cut_chunks(struct cutter *cutter)
{
    const uint32_t count = cutter->draft->plan.atoms;
    const uint32_t target = ERG_MAX(LEAST_CHUNK, ERG_ROUND_UP(count / MOST_CHUNKS, ERG_BLOCK));
    struct erg_chunk *chunk = NULL;
    uint32_t end = 0;
    for (uint32_t index = 0; index < count; index++) {
        struct atom *atom = &cutter->atoms[index], *first = &cutter->atoms[group_of(cutter->atoms, index)];
        if (atom == first) {
            if (!chunk || end + atom->size > chunk->places.first + target) {
                if (!(chunk = APPEND(cutter, CHUNKS, struct erg_chunk, 1)))
                    return 0;
                chunk->places.first = end = ERG_ROUND_UP(end, ERG_BLOCK);
            }
            atom->chunk = (uint32_t)cutter->tables[CHUNKS].count - 1;
            atom->next = end;
            end += atom->size;
            chunk->places.count = ERG_ROUND_UP(end, ERG_BLOCK) - chunk->places.first;
        }
        atom->chunk = first->chunk;
        atom->place = first->next++;
    }
    return ERG_ROUND_UP(end, ERG_BLOCK);
}

static void add_stiffness(const struct cutter *cutter, enum erg_table table, const double shares[3])
{
    const struct erg_rows *rows = &cutter->draft->model->tables[table];
    const size_t width = (size_t)erg__tables[table].atoms;
    for (size_t k = 0; k < rows->count * width; k++)
        cutter->atoms[rows->atoms[k]].stiffness += shares[k % width] * fabs(rows->values[2 * (k / width) + 1]);
}

static void list_places(struct cutter *cutter, uint32_t count)
{
    const int32_t *copies = cutter->draft->topology.copy_site;
    struct erg_place *places = APPEND(cutter, PLACES, struct erg_place, count);
    for (uint32_t place = 0; places && place < count; place++)
        places[place].atom = ERG_NO_ATOM;
    add_stiffness(cutter, ERG_BONDS, (const double[3]){ 0.5, 0.5 });
    add_stiffness(cutter, ERG_UREY_BRADLEYS, (const double[3]){ 0.5, 0.5 });
    add_stiffness(cutter, ERG_ANGLES, (const double[3]){ 1 / ARM_SQUARED, 2 / ARM_SQUARED, 1 / ARM_SQUARED });
    cutter->least_softness = 1;
    for (uint32_t atom = 0; places && atom < cutter->draft->plan.atoms; atom++) {
        const float softness = (float)(1 / sqrt(1 + cutter->atoms[atom].stiffness / LIQUID_STIFFNESS));
        places[cutter->atoms[atom].place] = (struct erg_place){ atom, copies ? (uint32_t)copies[atom] : 0, softness };
        cutter->least_softness = fminf(cutter->least_softness, softness);
    }
}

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
        struct atom *atom = index == ERG_NO_ATOM ? NULL : &cutter->atoms[index];
        if (!atom || !atom->links || atom->links > ERG_KNOT_LINKS)
            continue;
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

#define KEEP(cutter, table, type)                                                                                      \
    erg__draft_words((cutter)->draft, (cutter)->tables[table].items, (cutter)->tables[table].count * sizeof(type))

static void finish(struct cutter *cutter)
{
    struct erg_draft *draft = cutter->draft;
    const struct erg_virtual none = { 0 }, *sites = cutter->virtual_sites ? cutter->virtual_sites : &none;
    const size_t chunks = cutter->tables[CHUNKS].count, places = cutter->tables[PLACES].count;
    const size_t vector_bytes = 3 * places * sizeof(double);
    struct erg_minimizer_plan plan = { (uint32_t)chunks, (uint32_t)places,
                                       .periodic = erg__model_is_periodic(draft->model),
                                       .least_softness = cutter->least_softness };
    plan.chunks = KEEP(cutter, CHUNKS, struct erg_chunk);
    plan.places = KEEP(cutter, PLACES, struct erg_place);
    plan.knots = KEEP(cutter, KNOTS, struct erg_knot);
    plan.links = KEEP(cutter, LINKS, struct erg_link);
    plan.sites = KEEP(cutter, SITES, struct erg_site);
    plan.colours = KEEP(cutter, COLOURS, struct erg_range);
    plan.locals = erg__draft_words(draft, sites->locals, sites->local_count * sizeof *sites->locals);
    plan.state_at = erg__draft_scratch(draft, sizeof(struct erg_descent));
    plan.moves_at = erg__draft_scratch(draft, places);
    plan.points_at = erg__draft_scratch(draft, 2 * vector_bytes);
    plan.vectors_at = erg__draft_scratch(draft, ERG_DESCENT_VECTORS * vector_bytes);
    plan.products_at = erg__draft_scratch(draft, ERG_PRODUCTS * ERG_ROUND_UP(chunks, ERG_BLOCK) * sizeof(double));
    plan.work_at = erg__draft_scratch(draft, ERG_MINIMUM_BYTES(places));
    draft->plan.operation = erg__draft_words(draft, &plan, sizeof plan);

    const double work = PLACE_WORK * (double)places;
    erg__draft_stage(draft, 2, plan.chunk_count, work);
    struct erg_phase *stepping = &draft->plan.phases[1];
    stepping->max_items = ERG_MAX(stepping->max_items, plan.chunk_count);
    stepping->min_items = draft->plan.phases[draft->plan.phase_count[1] - 1].min_items;
    draft->work += work;
}

static int cut(struct cutter *cutter)
{
    find_groups(cutter);
    const uint32_t places = cut_chunks(cutter);
    if (places)
        list_places(cutter, places);
    if (cutter->draft->out_of_memory)
        return ERG_NO_MEMORY();
    list_knots(cutter);
    int error = list_by_colour(cutter, LINK, cutter->constraints->count);
    if (!error && !(error = list_by_colour(cutter, SITE, site_count(cutter))))
        finish(cutter);
    return error;
}

int erg__draft_minimizer(struct erg_draft *draft)
{
    struct cutter cutter = { draft, &draft->model->tables[ERG_CONSTRAINTS],
                             .atoms = calloc(draft->plan.atoms, sizeof *cutter.atoms) };
    int error = cutter.atoms ? erg__virtual_create(&cutter.virtual_sites, draft->model) : ERG_NO_MEMORY();
    if (!error)
        error = cut(&cutter);
    for (int table = 0; table < TABLES; table++)
        free(cutter.tables[table].items);
    erg__virtual_free(cutter.virtual_sites);
    free(cutter.atoms);
    return error;
}
