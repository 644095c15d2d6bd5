/* The oracle's sum of its parts, and what they share. */
#include "tests/support/oracle.h"

#include <string.h>

double complex b_spline(int order, double complex x)
{
    if (creal(x) > order / 2.0)
        x = order - x; /* The sum then cancels less. */
    double complex sum = 0;
    double binomial = 1;
    for (int knot = 0; knot < creal(x); knot++) {
        double complex power = 1;
        for (int n = 1; n < order; n++)
            power *= (x - knot) / n;
        sum += binomial * power;
        binomial *= -(order - knot) / (knot + 1.0);
    }
    return sum;
}

double complex switch_between(double start, double cutoff, double complex r)
{
    if (start < 0 || creal(r) <= start)
        return 1;
    double complex x = (r - start) / (cutoff - start);
    return 1 - x * x * x * (10 - 15 * x + 6 * x * x);
}

void push_component(struct oracle *oracle, const struct pair *pair, size_t k, double slope)
{
    oracle->result.forces[3 * pair->i + k] += slope;
    oracle->result.forces[3 * pair->j + k] -= slope;
    for (size_t along = 0; along < 3; along++)
        oracle->result.virial[3 * along + k] -= slope * pair->separation[along];
}

void push_pair(struct oracle *oracle, const struct pair *pair, double slope)
{
    for (size_t k = 0; k < 3; k++)
        push_component(oracle, pair, k, slope / pair->r * pair->separation[k]);
}

void add_by_volume(struct oracle *oracle, enum erg_term term, double energy)
{
    oracle->result.terms[term] += energy;
    for (size_t k = 0; k < 3; k++)
        oracle->result.virial[4 * k] += energy;
}

struct result oracle(const struct test_case *input, size_t frame)
{
    const struct erg_model *model = input->model;
    const double *box = input->boxes ? case_box(input, frame) : model->box;
    struct oracle state = {
        .model = model,
        .space = { model->atoms, allocate(3 * model->atoms, sizeof(double)),
                   erg_model_is_periodic(model) ? box : NULL },
        .cutoff = model->settings[ERG_METHOD] == ERG_NO_CUTOFF ? INFINITY : model->settings[ERG_CUTOFF],
        .result = { .forces = allocate(3 * model->atoms, sizeof(double)), .virial = allocate(9, sizeof(double)) },
    };
    memcpy(state.space.positions, case_positions(input, frame), 3 * model->atoms * sizeof(double));
    place_sites(&state);
    add_bonded(&state);
    if (model->tables[ERG_NONBONDED].count)
        add_nonbonded(&state);
    if (model->tables[ERG_GB].count)
        add_gb(&state);
    add_customs(&state);
    pass_site_forces(&state);
    for (int term = 0; term < ERG_TERM_COUNT; term++)
        state.result.energy += state.result.terms[term];
    return state.result;
}
