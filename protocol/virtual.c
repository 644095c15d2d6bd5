#include "protocol/virtual.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct site_frame {
    const struct erg_triple *positions;
    const struct erg_local_parent *locals;
    const struct erg_cell *cell;
    double safe_squared; /* a separation shorter than this is its own nearest image */
};

#define ERG_FN static inline
#include "protocol/virtual_formulas.h"

static void list_simple_sites(struct erg_virtual *sites, const struct erg_model *model, enum erg_table table)
{
    const struct erg_rows *rows = &model->tables[table];
    size_t width = (size_t)erg__tables[table].atoms;
    for (size_t row = 0; row < rows->count; row++) {
        const int32_t *atoms = rows->atoms + row * width;
        const double *weights = rows->values + row * (size_t)erg__tables[table].values;
        sites->number_of[atoms[0]] = (uint32_t)sites->count + 1;
        sites->sites[sites->count++] = (struct erg_site){
            .atom = atoms[0],
            .parents = { atoms[1], atoms[2], atoms[width - 1] },
            .weights = table == ERG_OUT_OF_PLANE_SITES
                           ? triple_of(weights[0], weights[1], weights[2])
                           : triple_of(weights[1], table == ERG_PAIR_SITES ? 0 : weights[2], 0),
        };
    }
}

/* The parents' rows may come in any order. */
static void list_local_sites(struct erg_virtual *sites, const struct erg_model *model)
{
    const struct erg_rows *rows = &model->tables[ERG_LOCAL_SITES], *parents = &model->tables[ERG_LOCAL_SITE_PARENTS];
    struct erg_site *local = sites->sites + sites->count;
    for (size_t row = 0; row < rows->count; row++) {
        sites->number_of[rows->atoms[row]] = (uint32_t)(sites->count + row + 1);
        local[row] = (struct erg_site){ rows->atoms[row], .weights = ((const struct erg_triple *)rows->values)[row] };
    }
    for (size_t row = 0; row < parents->count; row++)
        sites->sites[sites->number_of[parents->atoms[2 * row]] - 1].locals++;
    for (size_t row = 0; row < rows->count; row++) {
        local[row].first_local = (uint32_t)sites->local_count;
        sites->local_count += local[row].locals;
        local[row].locals = 0;
    }
    for (size_t row = 0; row < parents->count; row++) {
        struct erg_site *site = &sites->sites[sites->number_of[parents->atoms[2 * row]] - 1];
        const double *weights = parents->values + 3 * row;
        sites->locals[site->first_local + site->locals++] =
            (struct erg_local_parent){ parents->atoms[2 * row + 1], weights[0], weights[1], weights[2] };
    }
    sites->count += rows->count;
}

int erg__virtual_create(struct erg_virtual **sites, const struct erg_model *model)
{
    size_t count = 0;
    for (int table = ERG_PAIR_SITES; table <= ERG_LOCAL_SITES; table++)
        count += model->tables[table].count;
    *sites = NULL;
    if (!count)
        return 0;
    struct erg_virtual *made = malloc(sizeof *made);
    if (!made)
        return ERG_NO_MEMORY();
    *made = (struct erg_virtual){
        .atoms = model->atoms,
        .sites = calloc(count, sizeof *made->sites),
        .locals = calloc(model->tables[ERG_LOCAL_SITE_PARENTS].count + 1, sizeof *made->locals),
        .placed = calloc(model->atoms, sizeof *made->placed),
        .number_of = calloc(model->atoms, sizeof *made->number_of),
    };
    if (made->sites && made->locals && made->placed && made->number_of) {
        for (int table = ERG_PAIR_SITES; table <= ERG_OUT_OF_PLANE_SITES; table++)
            list_simple_sites(made, model, table);
        list_local_sites(made, model);
        *sites = made;
    } else {
        erg__virtual_free(made);
    }
    return *sites ? 0 : ERG_NO_MEMORY();
}

void erg__virtual_free(struct erg_virtual *sites)
{
    if (!sites)
        return;
    free(sites->sites);
    free(sites->locals);
    free(sites->placed);
    free(sites->number_of);
    free(sites);
}

/* No vector of the lattice is shorter than the least element on the cell's diagonal. */
static struct site_frame frame_of(const struct erg_virtual *sites, const struct erg_cell *cell, const double *positions)
{
    double safe = cell ? fmin(cell->vectors[0][0], fmin(cell->vectors[1][1], cell->vectors[2][2])) / 2 : INFINITY;
    return (struct site_frame){ (const struct erg_triple *)positions, sites->locals, cell, safe * safe };
}

__attribute__((cold)) static struct erg_triple far_separation(const struct erg_cell *cell, struct erg_triple plain)
{
    double nearest[3];
    erg__cell_nearest(cell, (const double[]){ plain.x, plain.y, plain.z }, nearest);
    erg__cell_turn_back(cell, nearest);
    return triple_of(nearest[0], nearest[1], nearest[2]);
}

ERG_FN struct erg_triple site_separation(const struct site_frame *frame, int32_t from, int32_t to)
{
    struct erg_triple plain = triple_plus(frame->positions[to], -1, frame->positions[from]);
    return triple_dot(plain, plain) > frame->safe_squared ? far_separation(frame->cell, plain) : plain;
}

const double *erg__virtual_place(struct erg_virtual *sites, const struct erg_cell *cell, const double *positions)
{
    const struct site_frame frame = frame_of(sites, cell, positions);
    struct erg_triple *placed = memcpy(sites->placed, positions, sites->atoms * sizeof *placed);
    for (const struct erg_site *site = sites->sites, *end = site + sites->count; site < end; site++)
        placed[site->atom] = place_of_site(site, &frame);
    return (const double *)placed;
}

bool erg__virtual_is_site(const struct erg_virtual *sites, size_t atom)
{
    return sites && sites->number_of[atom];
}

void erg__virtual_place_one(const struct erg_virtual *sites, const struct erg_cell *cell, double *positions,
                            size_t atom)
{
    const struct site_frame frame = frame_of(sites, cell, positions);
    ((struct erg_triple *)positions)[atom] = place_of_site(&sites->sites[sites->number_of[atom] - 1], &frame);
}

/* The symmetric part of `times` r f. The other parts of one site's products cancel, as passing a force keeps torque. */
static void add_product(double virial[9], double times, struct erg_triple r, struct erg_triple f)
{
    const double arm[3] = { r.x, r.y, r.z }, force[3] = { f.x, f.y, f.z };
    for (size_t a = 0; a < 3; a++)
        for (size_t b = 0; b < 3; b++)
            virial[3 * a + b] += times / 2 * (arm[a] * force[b] + arm[b] * force[a]);
}

static void correct_virial(double virial[9], const struct erg_site *site, const struct site_frame *frame,
                           struct erg_triple force)
{
    struct site_bend bend = site->locals ? local_bend(site, frame, force) : out_of_plane_bend(site, frame, force);
    add_product(virial, 1, bend.u, bend.on_u);
    add_product(virial, 1, bend.v, bend.on_v);
    add_product(virial, -1, bend.offset, force);
}

void erg__virtual_pass_forces(const struct erg_virtual *sites, const struct erg_cell *cell, const double *positions,
                              double *forces, double virial[9])
{
    const struct site_frame frame = frame_of(sites, cell, positions);
    struct erg_triple *on = (struct erg_triple *)forces;
    for (const struct erg_site *site = sites->sites, *end = site + sites->count; site < end; site++) {
        if (virial && site_bends(site))
            correct_virial(virial, site, &frame, on[site->atom]);
        pass_force_of_site(site, &frame, on);
    }
}
