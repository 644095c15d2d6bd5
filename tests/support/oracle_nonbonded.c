/* The oracle's NonbondedForce, from OpenMM's user guide. */
#include "tests/support/oracle.h"

#include <stdlib.h>

#define SIMPSON_STEPS 2000

struct particle {
    double charge, sigma, epsilon;
};

static struct particle combine(const struct particle *a, const struct particle *b)
{
    return (struct particle){ a->charge * b->charge, (a->sigma + b->sigma) / 2, sqrt(a->epsilon * b->epsilon) };
}

static double complex lennard_jones(const struct particle *pair, double complex r)
{
    double complex s = pair->sigma / r, s6 = s * s * s * s * s * s;
    return 4 * pair->epsilon * (s6 * s6 - s6);
}

static double complex switch_at(const struct oracle *oracle, double complex r)
{
    double start = oracle->model->settings[ERG_SWITCH];
    if (isinf(oracle->cutoff) || start < 0 || creal(r) <= start)
        return 1;
    double complex x = (r - start) / (oracle->cutoff - start);
    return 1 - x * x * x * (10 - 15 * x + 6 * x * x);
}

static double complex reaction_field(const struct oracle *oracle, double complex r)
{
    double cutoff = oracle->cutoff, dielectric = oracle->model->settings[ERG_RF_DIELECTRIC];
    if (isinf(cutoff))
        return 0;
    return ((dielectric - 1) * r * r / (cutoff * cutoff) - 3 * dielectric) / (cutoff * (2 * dielectric + 1));
}

static void add_pair_term(struct oracle *oracle, enum erg_term term, const struct pair *pair, double complex energy)
{
    oracle->result.terms[term] += creal(energy);
    push_pair(oracle, pair, slope_of(energy));
}

/* An exception has no cutoff, switch or reaction field. */
static void add_exceptions(struct oracle *oracle, bool *replaced)
{
    const struct erg_rows *rows = &oracle->model->tables[ERG_EXCEPTIONS];
    for (size_t row = 0; row < rows->count; row++) {
        const struct particle *own = (const struct particle *)rows->values + row;
        struct pair pair;
        find_pair(oracle, (size_t)rows->atoms[2 * row], (size_t)rows->atoms[2 * row + 1], INFINITY, &pair);
        replaced[ERG_MIN(pair.i, pair.j) * oracle->model->atoms + ERG_MAX(pair.i, pair.j)] = true;
        if (own->charge == 0 && own->epsilon == 0)
            continue;
        add_pair_term(oracle, ERG_TERM_LJ14, &pair, lennard_jones(own, stepped(pair.r)));
        add_pair_term(oracle, ERG_TERM_COULOMB14, &pair, COULOMB_CONSTANT * own->charge / stepped(pair.r));
    }
}

/* The integral of r^2 r^-power over all that the cutoff and the switch leave out. */
static double left_out(const struct oracle *oracle, int power)
{
    double start = oracle->model->settings[ERG_SWITCH], width = (oracle->cutoff - start) / SIMPSON_STEPS;
    double integral = pow(oracle->cutoff, 3 - power) / (power - 3);
    for (int n = 0; start >= 0 && n <= SIMPSON_STEPS; n++) {
        double r = start + n * width, weight = n % SIMPSON_STEPS ? 2 + 2 * (n % 2) : 1;
        integral += weight * width / 3 * (1 - creal(switch_at(oracle, r))) * pow(r, 2 - power);
    }
    return integral;
}

/* OpenMM averages over N (N + 1) / 2 pairs, each atom with itself among them. */
static double dispersion_correction(const struct oracle *oracle, const struct particle *particles)
{
    size_t atoms = oracle->model->atoms;
    double repulsion = 0, attraction = 0, n = (double)atoms;
    for (size_t i = 0; i < atoms; i++)
        for (size_t j = i; j < atoms; j++) {
            struct particle mixed = combine(&particles[i], &particles[j]);
            double sigma3 = mixed.sigma * mixed.sigma * mixed.sigma, sigma6 = sigma3 * sigma3;
            repulsion += 4 * mixed.epsilon * sigma6 * sigma6;
            attraction += 4 * mixed.epsilon * sigma6;
        }
    double mean = (repulsion * left_out(oracle, 12) - attraction * left_out(oracle, 6)) / (n * (n + 1) / 2);
    return 2 * M_PI * n * n * mean / box_volume(oracle->box);
}

void add_nonbonded(struct oracle *oracle)
{
    const struct erg_model *model = oracle->model;
    const struct particle *particles = (const struct particle *)model->tables[ERG_NONBONDED].values;
    bool *replaced = calloc(model->atoms * model->atoms, sizeof(bool));
    require(replaced);
    add_exceptions(oracle, replaced);
    struct pair pair;
    for (size_t i = 0; i < model->atoms; i++)
        for (size_t j = i + 1; j < model->atoms; j++) {
            if (replaced[i * model->atoms + j] || !find_pair(oracle, i, j, oracle->cutoff, &pair))
                continue;
            struct particle mixed = combine(&particles[i], &particles[j]);
            double complex r = stepped(pair.r);
            add_pair_term(oracle, ERG_TERM_LJ, &pair, lennard_jones(&mixed, r) * switch_at(oracle, r));
            add_pair_term(oracle, ERG_TERM_COULOMB, &pair,
                          COULOMB_CONSTANT * mixed.charge * (1 / r + reaction_field(oracle, r)));
        }
    free(replaced);
    if (oracle->box && model->settings[ERG_DISPERSION_CORRECTION] != 0)
        oracle->result.terms[ERG_TERM_DISPERSION] = dispersion_correction(oracle, particles);
}
