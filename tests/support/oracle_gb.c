/* The oracle's Generalised Born, in each form, with the ACE surface term. */
#include "tests/support/oracle.h"

#define PROBE_RADIUS 0.14

struct rescaling {
    double alpha, beta, gamma, neck_class;
};

struct sphere {
    double charge, radius, inner, scaled;
    struct rescaling rescaling;
    double integral, born;
    double slope; /* of the energy: by the Born radius, and in the end by the integral */
};

struct solvent {
    struct oracle *oracle;
    const double *settings;
    struct sphere *spheres;
};

/* The integral of 1 / (4 pi r^4) over the part of the other's scaled sphere that lies outside this one. */
static double complex overlap(const struct solvent *solvent, double inner, double s, double complex r)
{
    if (inner > creal(r) + s)
        return 0;
    double complex near = creal(r) > s ? r - s : s - r;
    double complex l = creal(near) > inner ? 1 / near : 1 / inner, u = 1 / (r + s), ratio = u / l;
    double complex logarithm = log(creal(ratio)) + cimag(ratio) / creal(ratio) * I; /* clog(), but far faster */
    double complex shell = (l - u + (r - s * s / r) * (u * u - l * l) / 4 + logarithm / (2 * r)) / 2;
    bool inside = inner < s - creal(r) && solvent->settings[ERG_GB_FORM] == ERG_GB_OBC2;
    return inside ? shell + 1 / inner - l : shell;
}

static double complex neck(const struct solvent *solvent, const struct sphere *self, const struct sphere *other,
                           double complex r)
{
    const struct erg_rows *necks = &solvent->oracle->model->tables[ERG_GB_NECKS];
    if (!necks->count || creal(r) > self->radius + other->radius + solvent->settings[ERG_GB_NECK_CUT])
        return 0;
    size_t row = (size_t)(self->rescaling.neck_class + sqrt((double)necks->count) * other->rescaling.neck_class);
    double complex d = r - necks->values[2 * row], d2 = d * d;
    return solvent->settings[ERG_GB_NECK_SCALE] * necks->values[2 * row + 1] / (1 + 100 * d2 + 3e5 * d2 * d2 * d2);
}

static double complex screening(const struct solvent *solvent, const struct sphere *self, const struct sphere *other,
                                double complex r)
{
    return overlap(solvent, self->inner, other->scaled, r) + neck(solvent, self, other, r);
}

static double complex born_radius(const struct solvent *solvent, const struct sphere *sphere, double complex integral)
{
    const struct rescaling *by = &sphere->rescaling;
    double complex psi = integral * sphere->inner;
    if (solvent->settings[ERG_GB_FORM] == ERG_GB_HCT)
        return 1 / (1 / sphere->inner - integral);
    return 1 / (1 / sphere->inner - ctanh(psi * (by->alpha - psi * (by->beta - psi * by->gamma))) / sphere->radius);
}

/* The energy of two unit charges. `shift` is 1 / cutoff for a pair, and 0 for an atom with itself. */
static double complex polar(const struct solvent *solvent, double complex r, double complex born_product, double shift)
{
    const double *settings = solvent->settings;
    double complex f = csqrt(r * r + born_product * cexp(-r * r / (4 * born_product)));
    double complex outside = cexp(-settings[ERG_GB_KAPPA] * f) / settings[ERG_SOLVENT_DIELECTRIC];
    return -COULOMB_CONSTANT * (1 / settings[ERG_SOLUTE_DIELECTRIC] - outside) * (1 / f - shift);
}

static void add_integrals(void *context, const struct pair *pair)
{
    const struct solvent *solvent = context;
    struct sphere *a = &solvent->spheres[pair->i], *b = &solvent->spheres[pair->j];
    a->integral += creal(screening(solvent, a, b, pair->r));
    b->integral += creal(screening(solvent, b, a, pair->r));
}

static void add_polar(void *context, const struct pair *pair)
{
    const struct solvent *solvent = context;
    struct sphere *a = &solvent->spheres[pair->i], *b = &solvent->spheres[pair->j];
    double charges = a->charge * b->charge * (a == b ? 0.5 : 1), shift = a == b ? 0 : 1 / solvent->oracle->cutoff;
    double complex by_radii = charges * polar(solvent, pair->r, stepped(a->born * b->born), shift);
    solvent->oracle->result.terms[ERG_TERM_GB] += creal(by_radii);
    a->slope += slope_of(by_radii) * b->born;
    b->slope += slope_of(by_radii) * a->born;
    if (a != b)
        push_pair(solvent->oracle, pair,
                  charges * slope_of(polar(solvent, stepped(pair->r), a->born * b->born, shift)));
}

static void add_surface(const struct solvent *solvent, struct sphere *sphere)
{
    double reach = sphere->radius + PROBE_RADIUS, area = 4 * M_PI * reach * reach;
    double complex ratio = sphere->radius / stepped(sphere->born), cube = ratio * ratio * ratio;
    double complex energy = solvent->settings[ERG_SURFACE_TENSION] * area * cube * cube;
    solvent->oracle->result.terms[ERG_TERM_SURFACE] += creal(energy);
    sphere->slope += slope_of(energy);
}

static void push_through_integrals(void *context, const struct pair *pair)
{
    const struct solvent *solvent = context;
    const struct sphere *a = &solvent->spheres[pair->i], *b = &solvent->spheres[pair->j];
    double complex r = stepped(pair->r);
    push_pair(solvent->oracle, pair,
              slope_of(a->slope * screening(solvent, a, b, r) + b->slope * screening(solvent, b, a, r)));
}

static struct sphere sphere_of(const struct erg_model *model, size_t atom)
{
    const double *row = model->tables[ERG_GB].values + 3 * atom;
    double inner = row[1] - model->settings[ERG_GB_OFFSET];
    struct sphere sphere = { row[0], row[1], inner, row[2] * inner, .rescaling = { 1, 0.8, 4.85, 0 } };
    if (model->settings[ERG_GB_FORM] == ERG_GB_TANH)
        sphere.rescaling = ((const struct rescaling *)model->tables[ERG_GB_RESCALING].values)[atom];
    return sphere;
}

void add_gb(struct oracle *oracle)
{
    size_t atoms = oracle->model->atoms;
    struct sphere *spheres = allocate(atoms, sizeof(*spheres));
    struct solvent solvent = { oracle, oracle->model->settings, spheres };
    for (size_t i = 0; i < atoms; i++)
        spheres[i] = sphere_of(oracle->model, i);
    each_pair(&oracle->space, oracle->cutoff, add_integrals, &solvent);
    for (size_t i = 0; i < atoms; i++) {
        spheres[i].born = creal(born_radius(&solvent, &spheres[i], spheres[i].integral));
        require(spheres[i].born > 0);
        add_surface(&solvent, &spheres[i]);
        add_polar(&solvent, &(struct pair){ .i = i, .j = i });
    }
    each_pair(&oracle->space, oracle->cutoff, add_polar, &solvent);
    for (size_t i = 0; i < atoms; i++)
        spheres[i].slope *= slope_of(born_radius(&solvent, &spheres[i], stepped(spheres[i].integral)));
    each_pair(&oracle->space, oracle->cutoff, push_through_integrals, &solvent);
}
