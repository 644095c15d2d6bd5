/* A site is its first parent, plus a weighted sum of the separations of the others, plus perhaps a part that is not
 * linear in them and depends on two vectors u and v. Only that part needs positions to pass a force on, and only it
 * fails to follow a strain. */
#include "protocol/virtual.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct vector {
    double x, y, z;
};

/* An average or an out-of-plane site. One with two parents names the second twice. */
struct simple_site {
    int32_t atom, parents[3];
    double w12, w13, w_cross;
};

struct local_parent {
    int32_t atom;
    double in_origin, in_u, in_v;
};

struct local_site {
    int32_t atom, parent_count;
    struct local_parent *parents;
    struct vector place;
};

struct erg_virtual {
    size_t atoms, simple_count, local_count;
    struct simple_site *simple;
    struct local_site *local;
    struct local_parent *local_parents;
    struct vector *placed;
    uint32_t *number_of; /* by atom: its place among the simple sites and then the local ones, from 1; or 0 */
};

struct frame {
    const struct vector *positions;
    const struct erg_cell *cell;
    double safe_squared; /* a separation shorter than this is its own nearest image */
};

/* The part of a site's place that is not linear, and what a force on the site does to u and v through it. */
struct bend {
    struct vector u, v, offset, on_u, on_v;
};

struct local_axes {
    struct vector origin, u, v, x, y, z; /* the origin is measured from the first parent */
    double inverse_u, inverse_normal;
};

static inline struct vector scaled(double times, struct vector a)
{
    return (struct vector){ times * a.x, times * a.y, times * a.z };
}

static inline struct vector plus(struct vector a, double times, struct vector b)
{
    return (struct vector){ a.x + times * b.x, a.y + times * b.y, a.z + times * b.z };
}

static inline double dot(struct vector a, struct vector b)
{
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

static inline struct vector cross(struct vector a, struct vector b)
{
    return (struct vector){ a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x };
}

static void list_simple_sites(struct erg_virtual *sites, const struct erg_model *model, enum erg_table table)
{
    const struct erg_rows *rows = &model->tables[table];
    size_t width = (size_t)erg__tables[table].atoms;
    for (size_t row = 0; row < rows->count; row++) {
        const int32_t *atoms = rows->atoms + row * width;
        const double *weights = rows->values + row * (size_t)erg__tables[table].values;
        bool out_of_plane = table == ERG_OUT_OF_PLANE_SITES;
        sites->number_of[atoms[0]] = (uint32_t)sites->simple_count + 1;
        sites->simple[sites->simple_count++] = (struct simple_site){
            .atom = atoms[0],
            .parents = { atoms[1], atoms[2], atoms[width - 1] },
            .w12 = weights[out_of_plane ? 0 : 1],
            .w13 = table == ERG_PAIR_SITES ? 0 : weights[out_of_plane ? 1 : 2],
            .w_cross = out_of_plane ? weights[2] : 0,
        };
    }
}

/* The parents' rows may come in any order. `site_of` is scratch space, a word an atom. */
static void list_local_sites(struct erg_virtual *sites, const struct erg_model *model, uint32_t *site_of)
{
    const struct erg_rows *rows = &model->tables[ERG_LOCAL_SITES], *parents = &model->tables[ERG_LOCAL_SITE_PARENTS];
    for (size_t row = 0; row < rows->count; row++) {
        site_of[rows->atoms[row]] = (uint32_t)row;
        sites->number_of[rows->atoms[row]] = (uint32_t)(sites->simple_count + row + 1);
        sites->local[row] =
            (struct local_site){ rows->atoms[row], .place = ((const struct vector *)rows->values)[row] };
    }
    for (size_t row = 0; row < parents->count; row++)
        sites->local[site_of[parents->atoms[2 * row]]].parent_count++;
    for (size_t row = 0, first = 0; row < rows->count; row++) {
        sites->local[row].parents = sites->local_parents + first;
        first += (size_t)sites->local[row].parent_count;
        sites->local[row].parent_count = 0;
    }
    for (size_t row = 0; rows->count && row < parents->count; row++) {
        struct local_site *site = &sites->local[site_of[parents->atoms[2 * row]]];
        const double *weights = parents->values + 3 * row;
        site->parents[site->parent_count++] =
            (struct local_parent){ parents->atoms[2 * row + 1], weights[0], weights[1], weights[2] };
    }
    sites->local_count = rows->count;
}

int erg__virtual_create(struct erg_virtual **sites, const struct erg_model *model)
{
    size_t simple = 0, local = model->tables[ERG_LOCAL_SITES].count;
    for (int table = ERG_PAIR_SITES; table <= ERG_OUT_OF_PLANE_SITES; table++)
        simple += model->tables[table].count;
    *sites = NULL;
    if (simple + local == 0)
        return 0;
    struct erg_virtual *made = malloc(sizeof *made);
    if (!made)
        return ERG_NO_MEMORY();
    *made = (struct erg_virtual){
        .atoms = model->atoms,
        .simple = calloc(simple + 1, sizeof *made->simple),
        .local = calloc(local + 1, sizeof *made->local),
        .local_parents = calloc(model->tables[ERG_LOCAL_SITE_PARENTS].count + 1, sizeof *made->local_parents),
        .placed = calloc(model->atoms, sizeof *made->placed),
        .number_of = calloc(model->atoms, sizeof *made->number_of),
    };
    uint32_t *site_of = calloc(model->atoms, sizeof *site_of);
    if (made->simple && made->local && made->local_parents && made->placed && made->number_of && site_of) {
        for (int table = ERG_PAIR_SITES; table <= ERG_OUT_OF_PLANE_SITES; table++)
            list_simple_sites(made, model, table);
        list_local_sites(made, model, site_of);
        *sites = made;
    } else {
        erg__virtual_free(made);
    }
    free(site_of);
    return *sites ? 0 : ERG_NO_MEMORY();
}

void erg__virtual_free(struct erg_virtual *sites)
{
    if (!sites)
        return;
    free(sites->simple);
    free(sites->local);
    free(sites->local_parents);
    free(sites->placed);
    free(sites->number_of);
    free(sites);
}

/* No vector of the lattice is shorter than the least element on the cell's diagonal. */
static struct frame frame_of(const struct erg_cell *cell, const double *positions)
{
    double safe = cell ? fmin(cell->vectors[0][0], fmin(cell->vectors[1][1], cell->vectors[2][2])) / 2 : INFINITY;
    return (struct frame){ (const struct vector *)positions, cell, safe * safe };
}

__attribute__((cold)) static struct vector far_separation(const struct frame *frame, int32_t from, int32_t to)
{
    struct vector plain = plus(frame->positions[to], -1, frame->positions[from]);
    double nearest[3];
    erg__cell_nearest(frame->cell, (const double[]){ plain.x, plain.y, plain.z }, nearest);
    erg__cell_turn_back(frame->cell, nearest);
    return (struct vector){ nearest[0], nearest[1], nearest[2] };
}

static inline struct vector separation(const struct frame *frame, int32_t from, int32_t to)
{
    struct vector plain = plus(frame->positions[to], -1, frame->positions[from]);
    return dot(plain, plain) > frame->safe_squared ? far_separation(frame, from, to) : plain;
}

/* As in OpenMM, an axis with no direction counts as zero. */
static double inverse_length(struct vector a)
{
    double squared = dot(a, a);
    return squared > 0 ? 1 / sqrt(squared) : 0;
}

static struct local_axes axes_of(const struct local_site *site, const struct frame *frame)
{
    struct local_axes axes = { 0 };
    for (int32_t k = 1; k < site->parent_count; k++) {
        const struct local_parent *parent = &site->parents[k];
        struct vector away = separation(frame, site->parents[0].atom, parent->atom);
        axes.origin = plus(axes.origin, parent->in_origin, away);
        axes.u = plus(axes.u, parent->in_u, away);
        axes.v = plus(axes.v, parent->in_v, away);
    }
    struct vector normal = cross(axes.u, axes.v);
    axes.inverse_u = inverse_length(axes.u);
    axes.inverse_normal = inverse_length(normal);
    axes.x = scaled(axes.inverse_u, axes.u);
    axes.z = scaled(axes.inverse_normal, normal);
    axes.y = cross(axes.z, axes.x);
    return axes;
}

static struct vector along_axes(const struct local_axes *axes, struct vector place)
{
    return plus(plus(scaled(place.x, axes->x), place.y, axes->y), place.z, axes->z);
}

static inline struct vector simple_place(const struct simple_site *site, const struct frame *frame)
{
    struct vector u = separation(frame, site->parents[0], site->parents[1]);
    struct vector v = separation(frame, site->parents[0], site->parents[2]);
    struct vector offset = plus(scaled(site->w12, u), site->w13, v);
    if (site->w_cross != 0)
        offset = plus(offset, site->w_cross, cross(u, v));
    return plus(frame->positions[site->parents[0]], 1, offset);
}

static struct vector local_place(const struct local_site *site, const struct frame *frame)
{
    struct local_axes axes = axes_of(site, frame);
    return plus(frame->positions[site->parents[0].atom], 1, plus(axes.origin, 1, along_axes(&axes, site->place)));
}

const double *erg__virtual_place(struct erg_virtual *sites, const struct erg_cell *cell, const double *positions)
{
    const struct frame frame = frame_of(cell, positions);
    struct vector *placed = memcpy(sites->placed, positions, sites->atoms * sizeof *placed);
    for (const struct simple_site *site = sites->simple, *end = site + sites->simple_count; site < end; site++)
        placed[site->atom] = simple_place(site, &frame);
    for (const struct local_site *site = sites->local, *end = site + sites->local_count; site < end; site++)
        placed[site->atom] = local_place(site, &frame);
    return (const double *)placed;
}

bool erg__virtual_is_site(const struct erg_virtual *sites, size_t atom)
{
    return sites && sites->number_of[atom];
}

void erg__virtual_place_one(const struct erg_virtual *sites, const struct erg_cell *cell, double *positions,
                            size_t atom)
{
    const struct frame frame = frame_of(cell, positions);
    size_t k = sites->number_of[atom] - 1;
    ((struct vector *)positions)[atom] = k < sites->simple_count
                                             ? simple_place(&sites->simple[k], &frame)
                                             : local_place(&sites->local[k - sites->simple_count], &frame);
}

/* The symmetric part of `times` r f. The other parts of one site's products cancel, as passing a force keeps torque. */
static void add_product(double virial[9], double times, struct vector r, struct vector f)
{
    const double arm[3] = { r.x, r.y, r.z }, force[3] = { f.x, f.y, f.z };
    for (size_t a = 0; a < 3; a++)
        for (size_t b = 0; b < 3; b++)
            virial[3 * a + b] += times / 2 * (arm[a] * force[b] + arm[b] * force[a]);
}

static void correct_virial(double virial[9], const struct bend *bend, struct vector force)
{
    add_product(virial, 1, bend->u, bend->on_u);
    add_product(virial, 1, bend->v, bend->on_v);
    add_product(virial, -1, bend->offset, force);
}

static struct bend out_of_plane_bend(const struct simple_site *site, const struct frame *frame, struct vector force)
{
    struct vector u = separation(frame, site->parents[0], site->parents[1]);
    struct vector v = separation(frame, site->parents[0], site->parents[2]), on_normal = scaled(site->w_cross, force);
    return (struct bend){ u, v, scaled(site->w_cross, cross(u, v)), cross(v, on_normal), cross(on_normal, u) };
}

/* From the force on a unit vector to the force on the vector that was normalised. */
static struct vector before_normalising(struct vector force, struct vector unit, double inverse)
{
    return scaled(inverse, plus(force, -dot(force, unit), unit));
}

static struct bend local_bend(const struct local_site *site, const struct frame *frame, struct vector force)
{
    struct local_axes axes = axes_of(site, frame);
    struct vector on_x = plus(scaled(site->place.x, force), site->place.y, cross(force, axes.z));
    struct vector on_z = plus(scaled(site->place.z, force), site->place.y, cross(axes.x, force));
    struct vector on_normal = before_normalising(on_z, axes.z, axes.inverse_normal);
    struct vector on_u = plus(before_normalising(on_x, axes.x, axes.inverse_u), 1, cross(axes.v, on_normal));
    return (struct bend){ axes.u, axes.v, along_axes(&axes, site->place), on_u, cross(on_normal, axes.u) };
}

static void pass_simple(const struct simple_site *site, const struct frame *frame, struct vector *forces,
                        double virial[9])
{
    const int32_t *parents = site->parents;
    struct vector force = forces[site->atom], second = scaled(site->w12, force), third = scaled(site->w13, force);
    if (site->w_cross != 0) {
        struct bend bend = out_of_plane_bend(site, frame, force);
        second = plus(second, 1, bend.on_u);
        third = plus(third, 1, bend.on_v);
        if (virial)
            correct_virial(virial, &bend, force);
    }
    forces[parents[0]] = plus(forces[parents[0]], 1, plus(plus(force, -1, second), -1, third));
    forces[parents[1]] = plus(forces[parents[1]], 1, second);
    forces[parents[2]] = plus(forces[parents[2]], 1, third);
    forces[site->atom] = (struct vector){ 0 };
}

static void pass_local(const struct local_site *site, const struct frame *frame, struct vector *forces,
                       double virial[9])
{
    struct vector force = forces[site->atom], rest = force;
    struct bend bend = local_bend(site, frame, force);
    if (virial)
        correct_virial(virial, &bend, force);
    for (int32_t k = 1; k < site->parent_count; k++) {
        const struct local_parent *parent = &site->parents[k];
        struct vector share =
            plus(plus(scaled(parent->in_origin, force), parent->in_u, bend.on_u), parent->in_v, bend.on_v);
        forces[parent->atom] = plus(forces[parent->atom], 1, share);
        rest = plus(rest, -1, share);
    }
    forces[site->parents[0].atom] = plus(forces[site->parents[0].atom], 1, rest);
    forces[site->atom] = (struct vector){ 0 };
}

void erg__virtual_pass_forces(const struct erg_virtual *sites, const struct erg_cell *cell, const double *positions,
                              double *forces, double virial[9])
{
    const struct frame frame = frame_of(cell, positions);
    for (size_t k = 0; k < sites->simple_count; k++)
        pass_simple(&sites->simple[k], &frame, (struct vector *)forces, virial);
    for (size_t k = 0; k < sites->local_count; k++)
        pass_local(&sites->local[k], &frame, (struct vector *)forces, virial);
}
