/* What minimisation adds to a plan: chunks of atoms, with their constraints and virtual sites. */
#include "kernels/plan/minimizer_cutter.h"

#include <math.h>
#include <stdlib.h>

#define LEAST_CHUNK 192 /* places: about one component for each thread of a block */
#define MOST_CHUNKS 1024
#define LIQUID_STIFFNESS 2e4 /* kJ/mol/nm^2, that an atom's neighbours give it */
#define ARM_SQUARED 0.03     /* nm^2: turns an angle's constant into a stiffness, averaged over directions */
#define PLACE_WORK 15        /* in each of the two stages */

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
    int error = erg__cutter_list_rows(cutter);
    if (!error)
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
