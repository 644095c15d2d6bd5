/* The oracle's GBSAOBCForce: Onufriev, Bashford and Case's second model, with the ACE surface term. */
#include "tests/support/oracle.h"

#define RADIUS_OFFSET 0.009
#define PROBE_RADIUS 0.14

struct sphere {
    double charge, radius, scale;
};

struct born {
    double sum, radius;
    double slope; /* of the energy, by the radius */
};

/* The integral of 1 / (2 pi r^4) over the part of the other's scaled sphere that lies outside this one. */
static double complex screening(const struct sphere *self, const struct sphere *other, double complex r)
{
    double own = self->radius - RADIUS_OFFSET, s = (other->radius - RADIUS_OFFSET) * other->scale;
    if (own >= creal(r) + s)
        return 0;
    double complex near = creal(r) > s ? r - s : s - r;
    double complex l = creal(near) > own ? 1 / near : 1 / own, u = 1 / (r + s);
    double complex shell = l - u + (r - s * s / r) * (u * u - l * l) / 4 + clog(u / l) / (2 * r);
    return own < s - creal(r) ? shell + 2 * (1 / own - l) : shell;
}

static double complex born_radius(const struct sphere *sphere, double complex sum)
{
    double own = sphere->radius - RADIUS_OFFSET;
    double complex psi = sum * own / 2;
    return 1 / (1 / own - ctanh(psi - 0.8 * psi * psi + 4.85 * psi * psi * psi) / sphere->radius);
}

static double complex inverse_still(double complex r, double complex radius_product)
{
    return 1 / csqrt(r * r + radius_product * cexp(-r * r / (4 * radius_product)));
}

static void add_polar(struct oracle *oracle, const struct sphere *spheres, struct born *born, const struct pair *pair)
{
    const double *settings = oracle->model->settings;
    struct born *a = &born[pair->i], *b = &born[pair->j];
    double factor = -COULOMB_CONSTANT * (1 / settings[ERG_SOLUTE_DIELECTRIC] - 1 / settings[ERG_SOLVENT_DIELECTRIC]) *
                    spheres[pair->i].charge * spheres[pair->j].charge * (a == b ? 0.5 : 1);
    double complex by_radii = factor * inverse_still(pair->r, stepped(a->radius * b->radius));
    oracle->result.terms[ERG_TERM_GB] += creal(by_radii);
    a->slope += slope_of(by_radii) * b->radius;
    b->slope += slope_of(by_radii) * a->radius;
    if (a == b)
        return;
    oracle->result.terms[ERG_TERM_GB] -= factor / oracle->cutoff;
    push_pair(oracle, pair, factor * slope_of(inverse_still(stepped(pair->r), a->radius * b->radius)));
}

static void add_surface(struct oracle *oracle, const struct sphere *sphere, struct born *born)
{
    double reach = sphere->radius + PROBE_RADIUS, area = 4 * M_PI * reach * reach;
    double complex ratio = sphere->radius / stepped(born->radius), cube = ratio * ratio * ratio;
    double complex energy = oracle->model->settings[ERG_SURFACE_TENSION] * area * cube * cube;
    oracle->result.terms[ERG_TERM_SURFACE] += creal(energy);
    born->slope += slope_of(energy);
}

void add_gb(struct oracle *oracle)
{
    size_t atoms = oracle->model->atoms;
    const struct sphere *spheres = (const struct sphere *)oracle->model->tables[ERG_GB].values;
    struct born *born = allocate(atoms, sizeof(*born));
    struct pair pair;
    for (size_t i = 0; i < atoms; i++) {
        for (size_t j = 0; j < atoms; j++)
            if (j != i && find_pair(oracle, i, j, oracle->cutoff, &pair))
                born[i].sum += creal(screening(&spheres[i], &spheres[j], pair.r));
        born[i].radius = creal(born_radius(&spheres[i], born[i].sum));
        add_surface(oracle, &spheres[i], &born[i]);
        for (size_t j = 0; j <= i; j++)
            if (find_pair(oracle, i, j, oracle->cutoff, &pair))
                add_polar(oracle, spheres, born, &pair);
    }
    for (size_t i = 0; i < atoms; i++) {
        double by_sum = born[i].slope * slope_of(born_radius(&spheres[i], stepped(born[i].sum)));
        for (size_t j = 0; j < atoms; j++)
            if (j != i && find_pair(oracle, i, j, oracle->cutoff, &pair))
                push_pair(oracle, &pair, by_sum * slope_of(screening(&spheres[i], &spheres[j], stepped(pair.r))));
    }
}
