/* The oracle's virtual sites, from OpenMM's user guide. */
#include "tests/support/oracle.h"

#define MAX_PARENTS 8

struct site {
    enum erg_table kind;
    size_t atom, count, parents[MAX_PARENTS];
    const double *values, *weights[MAX_PARENTS]; /* the weights are those of a local site */
    double complex at[MAX_PARENTS][3];           /* the parents, measured from the first */
};

static void normalise(double complex vector[3])
{
    double complex length = csqrt(DOT(vector, vector));
    for (size_t k = 0; k < 3; k++)
        vector[k] /= length;
}

static double complex local_place(const struct site *site, size_t k)
{
    double complex sums[3][3] = { 0 }, *origin = sums[0], *x = sums[1];
    for (size_t parent = 0; parent < site->count; parent++)
        for (size_t n = 0; n < 9; n++)
            sums[n / 3][n % 3] += site->weights[parent][n / 3] * site->at[parent][n % 3];
    double complex z[3] = CROSS(x, sums[2]);
    normalise(x);
    normalise(z);
    const double complex y[3] = CROSS(z, x);
    return origin[k] + site->values[0] * x[k] + site->values[1] * y[k] + site->values[2] * z[k];
}

/* Component k of the site, measured from its first parent. */
static double complex place_of(const struct site *site, size_t k)
{
    const double *w = site->values;
    if (site->kind == ERG_LOCAL_SITES)
        return local_place(site, k);
    if (site->kind == ERG_OUT_OF_PLANE_SITES) {
        const double complex normal[3] = CROSS(site->at[1], site->at[2]);
        return w[0] * site->at[1][k] + w[1] * site->at[2][k] + w[2] * normal[k];
    }
    double complex sum = 0;
    for (size_t parent = 0; parent < site->count; parent++)
        sum += w[parent] * site->at[parent][k];
    return sum;
}

static void add_parent(const struct oracle *oracle, struct site *site, int32_t atom, const double *weights)
{
    require(site->count < MAX_PARENTS);
    site->parents[site->count] = (size_t)atom;
    site->weights[site->count] = weights;
    struct pair pair;
    find_pair(&oracle->space, site->parents[0], (size_t)atom, INFINITY, &pair);
    for (size_t k = 0; k < 3; k++)
        site->at[site->count][k] = pair.separation[k];
    site->count++;
}

static void each_site(struct oracle *oracle, void (*visit)(struct oracle *, struct site *))
{
    const struct erg_rows *local = &oracle->model->tables[ERG_LOCAL_SITE_PARENTS];
    for (enum erg_table kind = ERG_PAIR_SITES; kind <= ERG_LOCAL_SITES; kind++) {
        const struct erg_rows *rows = &oracle->model->tables[kind];
        size_t width = (size_t)erg__tables[kind].atoms;
        for (size_t row = 0; row < rows->count; row++) {
            const int32_t *atoms = rows->atoms + row * width;
            struct site site = { kind, (size_t)atoms[0], .values = rows->values + row * erg__tables[kind].values };
            for (size_t k = 1; k < width; k++)
                add_parent(oracle, &site, atoms[k], NULL);
            for (size_t k = 0; k < local->count; k++)
                if (local->atoms[2 * k] == atoms[0])
                    add_parent(oracle, &site, local->atoms[2 * k + 1], local->values + 3 * k);
            visit(oracle, &site);
        }
    }
}

static void place_site(struct oracle *oracle, struct site *site)
{
    for (size_t k = 0; k < 3; k++)
        oracle->space.positions[site->atom][k] =
            oracle->space.positions[site->parents[0]][k] + creal(place_of(site, k));
}

static struct pair arm_to(const struct site *site, size_t atom, const double complex at[3])
{
    return (struct pair){ site->parents[0], atom, .separation = { creal(at[0]), creal(at[1]), creal(at[2]) } };
}

/* The energy's slope along the arm to the site is taken back, and shared out among the arms to the other parents. */
static void pass_force(struct oracle *oracle, struct site *site)
{
    const double *on_site = oracle->result.forces + 3 * site->atom, force[3] = { on_site[0], on_site[1], on_site[2] };
    const double complex place[3] = { place_of(site, 0), place_of(site, 1), place_of(site, 2) };
    struct pair arm = arm_to(site, site->atom, place);
    for (size_t k = 0; k < 3; k++)
        push_component(oracle, &arm, k, force[k]);
    for (size_t parent = 1; parent < site->count; parent++) {
        arm = arm_to(site, site->parents[parent], site->at[parent]);
        for (size_t k = 0; k < 3; k++) {
            site->at[parent][k] = stepped(arm.separation[k]);
            for (size_t moved = 0; moved < 3; moved++)
                push_component(oracle, &arm, k, -force[moved] * slope_of(place_of(site, moved)));
            site->at[parent][k] = arm.separation[k];
        }
    }
}

void place_sites(struct oracle *oracle)
{
    each_site(oracle, place_site);
}

void pass_site_forces(struct oracle *oracle)
{
    each_site(oracle, pass_force);
}
