/* The oracle's pairs: OpenMM's NonbondedForce, and tables of Lennard-Jones coefficients. */
#include "tests/support/oracle.h"

#include <stdlib.h>

#define SIMPSON_STEPS 2000
#define SERIES_BELOW 0.02 /* where the closed form of the mesh's dispersion cancels */

struct coefficients {
    double r12, r6, r4;
};

struct pairs {
    struct oracle *oracle;
    const struct particle *particles;
    enum erg_method method;
    double alpha, dispersion_alpha; /* of an Ewald method */
    double switch_start;            /* negative if there is no switch */
    size_t types;                   /* 0 with no table */
    bool *replaced;                 /* [i][j], with i below j */
};

static struct coefficients coefficients_from(double sigma, double epsilon)
{
    double sigma3 = sigma * sigma * sigma, sigma6 = sigma3 * sigma3;
    return (struct coefficients){ 4 * epsilon * sigma6 * sigma6, 4 * epsilon * sigma6, 0 };
}

static struct coefficients coefficients_of(const struct pairs *pairs, size_t i, size_t j)
{
    const struct erg_rows *tables = pairs->oracle->model->tables;
    const struct particle *a = &pairs->particles[i], *b = &pairs->particles[j];
    if (!pairs->types)
        return coefficients_from((a->sigma + b->sigma) / 2, sqrt(a->epsilon * b->epsilon));
    const double *type = tables[ERG_LJ_TYPES].values;
    return ((const struct coefficients *)tables[ERG_LJ_PAIRS].values)[(size_t)type[i] * pairs->types + (size_t)type[j]];
}

static double complex lennard_jones(struct coefficients c, double complex r)
{
    double complex inverse2 = 1 / (r * r), inverse4 = inverse2 * inverse2, inverse6 = inverse4 * inverse2;
    return (c.r12 * inverse6 - c.r6) * inverse6 - c.r4 * inverse4;
}

static double complex switch_at(const struct pairs *pairs, double complex r)
{
    return switch_between(pairs->switch_start, pairs->oracle->cutoff, r);
}

/* What LJPME's mesh gives a pair. */
static double complex mesh_dispersion(const struct pairs *pairs, const struct pair *pair, double complex r)
{
    double complex r2 = r * r, x = pairs->dispersion_alpha * pairs->dispersion_alpha * r2;
    double c6 = root_of_c6(&pairs->particles[pair->i]) * root_of_c6(&pairs->particles[pair->j]);
    if (creal(x) < SERIES_BELOW)
        return -c6 * cexp(-x) * x * x * x / 6 * (1 + x / 4 * (1 + x / 5 * (1 + x / 6 * (1 + x / 7)))) / (r2 * r2 * r2);
    return -c6 * (1 - cexp(-x) * (1 + x + x * x / 2)) / (r2 * r2 * r2);
}

static double complex direct_lj(const struct pairs *pairs, const struct pair *pair, double complex r)
{
    struct coefficients c = coefficients_of(pairs, pair->i, pair->j);
    double cutoff = pairs->oracle->cutoff;
    if (pairs->method != ERG_LJPME)
        return lennard_jones(c, r) * switch_at(pairs, r);
    return lennard_jones(c, r) - mesh_dispersion(pairs, pair, r) -
           (lennard_jones(c, cutoff) - mesh_dispersion(pairs, pair, cutoff));
}

/* The energy of two unit charges, but for Coulomb's constant. */
static double complex direct_coulomb(const struct pairs *pairs, double complex r)
{
    double cutoff = pairs->oracle->cutoff, dielectric = pairs->oracle->model->settings[ERG_RF_DIELECTRIC];
    if (pairs->method == ERG_NO_CUTOFF)
        return 1 / r;
    if (pairs->method >= ERG_EWALD)
        return stepped_erfc(pairs->alpha * r) / r;
    return 1 / r + ((dielectric - 1) * r * r / (cutoff * cutoff) - 3 * dielectric) / (cutoff * (2 * dielectric + 1));
}

static double charge_factor(const struct pairs *pairs, const struct pair *pair)
{
    return COULOMB_CONSTANT * pairs->particles[pair->i].charge * pairs->particles[pair->j].charge;
}

static void add_pair_term(struct oracle *oracle, enum erg_term term, const struct pair *pair, double complex energy)
{
    oracle->result.terms[term] += creal(energy);
    push_pair(oracle, pair, slope_of(energy));
}

static void add_direct(void *context, const struct pair *pair)
{
    const struct pairs *pairs = context;
    if (pairs->replaced[pair->i * pairs->oracle->model->atoms + pair->j])
        return;
    double complex r = stepped(pair->r);
    add_pair_term(pairs->oracle, ERG_TERM_LJ, pair, direct_lj(pairs, pair, r));
    add_pair_term(pairs->oracle, ERG_TERM_COULOMB, pair, charge_factor(pairs, pair) * direct_coulomb(pairs, r));
}

/* The reciprocal sums know no exceptions, so their share of such a pair is taken back. */
static void take_back_reciprocal(const struct pairs *pairs, const struct pair *pair)
{
    double complex r = stepped(pair->r);
    add_pair_term(pairs->oracle, ERG_TERM_COULOMB, pair,
                  charge_factor(pairs, pair) * (direct_coulomb(pairs, r) - 1 / r));
    if (pairs->method == ERG_LJPME)
        add_pair_term(pairs->oracle, ERG_TERM_LJ, pair, -mesh_dispersion(pairs, pair, r));
}

/* An exception has no cutoff, switch or reaction field. */
static void add_exceptions(const struct pairs *pairs)
{
    struct oracle *oracle = pairs->oracle;
    const struct erg_rows *rows = &oracle->model->tables[ERG_EXCEPTIONS];
    for (size_t row = 0; row < rows->count; row++) {
        const struct particle *own = (const struct particle *)rows->values + row;
        struct pair pair =
            pair_in_brick(&oracle->space, (size_t)rows->atoms[2 * row], (size_t)rows->atoms[2 * row + 1]);
        pairs->replaced[ERG_MIN(pair.i, pair.j) * oracle->model->atoms + ERG_MAX(pair.i, pair.j)] = true;
        if (pairs->method >= ERG_EWALD)
            take_back_reciprocal(pairs, &pair);
        if (own->charge == 0 && own->epsilon == 0)
            continue;
        double complex r = stepped(pair.r);
        add_pair_term(oracle, ERG_TERM_LJ14, &pair, lennard_jones(coefficients_from(own->sigma, own->epsilon), r));
        add_pair_term(oracle, ERG_TERM_COULOMB14, &pair, COULOMB_CONSTANT * own->charge / r);
    }
}

/* The integral of r^2 r^-power over all that the cutoff and the switch leave out. */
static double left_out(const struct pairs *pairs, int power)
{
    double start = pairs->switch_start, cutoff = pairs->oracle->cutoff, width = (cutoff - start) / SIMPSON_STEPS;
    double integral = pow(cutoff, 3 - power) / (power - 3);
    for (int n = 0; start >= 0 && n <= SIMPSON_STEPS; n++) {
        double r = start + n * width, weight = n % SIMPSON_STEPS ? 2 + 2 * (n % 2) : 1;
        integral += weight * width / 3 * (1 - creal(switch_at(pairs, r))) * pow(r, 2 - power);
    }
    return integral;
}

/* OpenMM averages over N (N + 1) / 2 pairs, each atom with itself among them. */
static double dispersion_correction(const struct pairs *pairs)
{
    size_t atoms = pairs->oracle->model->atoms;
    struct coefficients sum = { 0 };
    for (size_t i = 0; i < atoms; i++)
        for (size_t j = i; j < atoms; j++) {
            struct coefficients c = coefficients_of(pairs, i, j);
            sum = (struct coefficients){ sum.r12 + c.r12, sum.r6 + c.r6, sum.r4 + c.r4 };
        }
    double n = (double)atoms,
           integral = sum.r12 * left_out(pairs, 12) - sum.r6 * left_out(pairs, 6) - sum.r4 * left_out(pairs, 4);
    return 2 * M_PI * n * n * integral / (n * (n + 1) / 2) / box_volume(pairs->oracle->space.box);
}

/* As in OpenMM, LJPME ignores both the switch and the dispersion correction. */
void add_nonbonded(struct oracle *oracle)
{
    const struct erg_model *model = oracle->model;
    enum erg_method method = (enum erg_method)model->settings[ERG_METHOD];
    struct pairs pairs = {
        .oracle = oracle,
        .particles = (const struct particle *)model->tables[ERG_NONBONDED].values,
        .method = method,
        .alpha = method >= ERG_EWALD ? erg__model_mesh(model, false).alpha : 0,
        .dispersion_alpha = method == ERG_LJPME ? erg__model_mesh(model, true).alpha : 0,
        .switch_start = method == ERG_NO_CUTOFF ? -1 : model->settings[ERG_SWITCH],
        .types = (size_t)sqrt((double)model->tables[ERG_LJ_PAIRS].count),
        .replaced = calloc(model->atoms * model->atoms, sizeof(bool)),
    };
    require(pairs.replaced);
    add_exceptions(&pairs);
    each_pair(&oracle->space, oracle->cutoff, add_direct, &pairs);
    free(pairs.replaced);
    if (method >= ERG_EWALD)
        add_reciprocal(oracle);
    if (oracle->space.box && method != ERG_LJPME && model->settings[ERG_DISPERSION_CORRECTION] != 0)
        add_by_volume(oracle, ERG_TERM_DISPERSION, dispersion_correction(&pairs));
}
