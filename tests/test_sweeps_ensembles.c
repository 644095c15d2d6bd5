/* Sweeps sample the right distribution: closed forms, quadratures, and a state point that NIST has published. */
#include "tests/support/sweeping.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define GAS_CONSTANT 8.31446261815324e-3
#define BAR (1e5 * 6.02214076e23 * 1e-27 / 1000)
#define KELVIN 300
#define KT (GAS_CONSTANT * KELVIN)
#define STANDARD_ERRORS 4
#define INTERVALS 20000

#ifdef __SANITIZE_ADDRESS__
#define SANITIZED true /* The liquid then takes long, and reaches no other code. */
#else
#define SANITIZED false
#endif

#define SIGMA 0.3
#define EPSILON 5.0
#define PAIR_CUTOFF 0.45

struct sampling {
    struct erg_sweep_request sweep; /* between samples */
    size_t chains, skipped, samples;
    double (*observe)(const struct erg_chains *chains, size_t chain);
};

struct mean {
    double value, error;
};

static double energy_of(const struct erg_chains *chains, size_t chain)
{
    return chains->chains[chain].energy;
}

static double box_volume_of(const struct erg_chains *chains, size_t chain)
{
    return volume_of(chains->boxes + 9 * chain);
}

/* The chains are independent, so the scatter of their own means gives the error. */
static struct mean sample(const struct test_case *input, const struct sampling *how, enum erg_precision precision)
{
    struct erg_chains chains = chains_of(input, how->chains);
    double *means = allocate(how->chains, sizeof *means), count = (double)how->chains;
    erg_handle *handle = daemon_open(shared_daemon(), input->model, precision);
    struct erg_sweep_request settling = how->sweep;
    settling.moves *= how->skipped;
    assert_ok(erg_sweep_chains(handle, &settling, &chains));
    for (size_t round = 0; round < how->samples; round++) {
        assert_ok(erg_sweep_chains(handle, &how->sweep, &chains));
        for (size_t k = 0; k < how->chains; k++)
            means[k] += how->observe(&chains, k) / (double)how->samples;
    }
    erg_close(handle);
    struct mean mean = { 0, 0 };
    for (size_t k = 0; k < how->chains; k++)
        mean.value += means[k] / count;
    for (size_t k = 0; k < how->chains; k++)
        mean.error += pow(means[k] - mean.value, 2) / (count * (count - 1));
    mean.error = sqrt(mean.error);
    return mean;
}

/* A run too noisy to tell anything fails too. */
static void assert_mean(struct mean got, double want, double most_relative_error)
{
    assert_near(got.error, 0, most_relative_error * fabs(want));
    assert_near(got.value, want, STANDARD_ERRORS * got.error);
}

static struct test_case periodic_case(size_t atoms, const double box[9], double cutoff, const double *nonbonded)
{
    struct test_case input = case_blank(atoms, 1);
    input.boxes = memcpy(allocate(9, sizeof *box), box, sizeof(double[9]));
    assert_ok(erg_model_set(input.model, ERG_METHOD, ERG_CUTOFF_PERIODIC));
    assert_ok(erg_model_set(input.model, ERG_CUTOFF, cutoff));
    assert_ok(erg_model_set_box(input.model, box));
    for (size_t atom = 0; atom < atoms; atom++)
        add_row(input.model, ERG_NONBONDED, NULL, nonbonded);
    return input;
}

/* Three molecules of two atoms each. */
static struct test_case ideal_gas(void)
{
    struct test_case input = periodic_case(6, VALUES(4, 0, 0, 1, 5, 0, -1, 2, 5), 0.2, VALUES(0, SIGMA, 0));
    for (int32_t atom = 0; atom < 6; atom++)
        input.positions[3 * (size_t)atom] = 0.6 * (atom - atom % 2) + 0.1 * (atom % 2);
    for (int32_t atom = 0; atom < 6; atom += 2)
        add_row(input.model, ERG_CONSTRAINTS, ATOMS(atom, atom + 1), VALUES(0.1));
    return input;
}

static const struct erg_sweep_request GAS_SWEEP = {
    .moves = 20, .seed = 1, .temperature = KELVIN, .volume_interval = 2, .pressure = 2, .volume_step = 1.2
};

static void test_ideal_gas(void **state)
{
    const struct trial *trial = *state;
    struct test_case input = ideal_gas();
    const struct sampling how = { GAS_SWEEP, .chains = 256, .skipped = 2, .samples = 10, box_volume_of };
    assert_mean(sample(&input, &how, trial->precision), (3 + 1) * KT / (GAS_SWEEP.pressure * BAR), 0.015);
    case_free(&input);
}

/* An absent molecule does not press on the box, and a fixed one does. */
static void test_ideal_gas_with_one_absent(void **state)
{
    (void)state;
    const size_t samples = 600;
    struct test_case input = ideal_gas();
    struct erg_sweep_request sweep = GAS_SWEEP;
    sweep.fixed = (const uint8_t[]){ 1, 0, 1 };
    erg_handle *handle = daemon_open(shared_daemon(), input.model, ERG_MIXED);
    assert_ok(erg_set_state(handle, input.positions, input.boxes, (const uint8_t[]){ 1, 0, 1 }, NULL));
    double mean = 0, want = (2 + 1) * KT / (sweep.pressure * BAR), box[9];
    for (size_t k = 0; k < samples; k++) {
        assert_ok(erg_sweep(handle, &sweep, NULL));
        assert_ok(erg_get_state(handle, NULL, box, NULL, NULL));
        mean += volume_of(box) / (double)samples;
    }
    assert_near(mean, want, STANDARD_ERRORS * want / sqrt((2 + 1) * (double)samples));
    erg_close(handle);
    case_free(&input);
}

static struct test_case pair_in(const double box[9], bool dispersion)
{
    struct test_case input = periodic_case(2, box, PAIR_CUTOFF, VALUES(0, SIGMA, EPSILON));
    assert_ok(erg_model_set(input.model, ERG_DISPERSION_CORRECTION, dispersion));
    input.positions[3] = 0.4;
    return input;
}

/* Over the sphere of the cutoff: of the Boltzmann factor less 1, and of the energy times that factor. */
static void integrate_pair(double *excess, double *energy)
{
    *excess = *energy = 0;
    for (int k = 0; k < INTERVALS; k++) {
        double r = (k + 0.5) * PAIR_CUTOFF / INTERVALS, shell = 4 * M_PI * r * r * PAIR_CUTOFF / INTERVALS;
        double u = 4 * EPSILON * (pow(SIGMA / r, 12) - pow(SIGMA / r, 6));
        *excess += shell * expm1(-u / KT);
        *energy += shell * u * exp(-u / KT);
    }
}

static void test_pair(void **state)
{
    const struct trial *trial = *state;
    struct test_case input = pair_in(trial->row, false);
    const struct erg_sweep_request sweep = { .moves = 40, .seed = 2, .temperature = KELVIN, .translation = 0.2 };
    const struct sampling how = { sweep, .chains = 512, .skipped = 3, .samples = 16, energy_of };
    double excess, energy;
    integrate_pair(&excess, &energy);
    assert_mean(sample(&input, &how, trial->precision), energy / (volume_of(trial->row) + excess), 0.015);
    case_free(&input);
}

/* The box often meets its least size, which is twice the cutoff. */
static void test_pair_at_constant_pressure(void **state)
{
    const struct trial *trial = *state;
    struct test_case input = pair_in(VALUES(1.1, 0, 0, 0, 1.1, 0, 0, 0, 1.1), true);
    const struct erg_sweep_request sweep = {
        24, 3, KELVIN, 0.2, .volume_interval = 4, .pressure = 60, .volume_step = 0.8
    };
    const struct sampling how = { sweep, .chains = 512, .skipped = 3, .samples = 12, box_volume_of };
    const double ratio = pow(SIGMA / PAIR_CUTOFF, 3), least = pow(2 * PAIR_CUTOFF, 3);
    const double tail = 8 * M_PI * 2 * 2 * EPSILON * pow(SIGMA, 3) * (pow(ratio, 3) / 9 - ratio / 3);
    double excess, energy, weights = 0, volumes = 0;
    integrate_pair(&excess, &energy);
    for (int k = 0; k < INTERVALS; k++) {
        double volume = least + (k + 0.5) * 30 / INTERVALS;
        double weight = volume * (volume + excess) * exp(-(sweep.pressure * BAR * volume + tail / volume) / KT);
        weights += weight;
        volumes += weight * volume;
    }
    assert_mean(sample(&input, &how, trial->precision), volumes / weights, 0.01);
    case_free(&input);
}

/* A rod with opposite charges at its ends. It hardly travels, so it turns about its middle. */
static void test_dipole_beside_a_charge(void **state)
{
    const struct trial *trial = *state;
    const double arm = 0.1, away[3] = { 0.2, 0.4, -0.4 }, distance = 0.6, charges[] = { 0.1, 0, -0.1, 0.7 };
    struct test_case input = case_blank(4, 1);
    for (size_t atom = 0; atom < 4; atom++)
        add_row(input.model, ERG_NONBONDED, NULL, VALUES(charges[atom], SIGMA, 0));
    add_row(input.model, ERG_CONSTRAINTS, ATOMS(0, 1), VALUES(arm));
    add_row(input.model, ERG_CONSTRAINTS, ATOMS(1, 2), VALUES(arm));
    add_row(input.model, ERG_EXCEPTIONS, ATOMS(0, 2), VALUES(0, SIGMA, 0));
    input.positions[0] = arm;
    input.positions[6] = -arm;
    memcpy(input.positions + 9, away, sizeof away);
    const struct erg_sweep_request sweep = { 30, 4, KELVIN, 1e-7, 1.5, .fixed = (const uint8_t[]){ 0, 1 } };
    const struct sampling how = { sweep, .chains = 512, .skipped = 3, .samples = 16, energy_of };
    double weights = 0, energies = 0;
    for (int k = 0; k < INTERVALS; k++) {
        double cosine = (2 * k + 1.0) / INTERVALS - 1, squares = arm * arm + distance * distance;
        double u = COULOMB_CONSTANT * charges[0] * charges[3] *
                   (1 / sqrt(squares - 2 * arm * distance * cosine) - 1 / sqrt(squares + 2 * arm * distance * cosine));
        weights += exp(-u / KT);
        energies += u * exp(-u / KT);
    }
    assert_mean(sample(&input, &how, trial->precision), energies / weights, 0.015);
    case_free(&input);
}

/* NIST's Standard Reference Simulation Website, https://mmlapps.nist.gov/srs/LJ_PURE/mc.htm, as HOOMD-blue's tests
 * quote it: 500 atoms, cut off at 3 sigma, with the standard long-range correction. For equal atoms that is OpenMM's
 * too. */
static void test_nist_liquid(void **state)
{
    (void)state;
    const double temperature = 0.85, density = 0.776, energy = -5.5121, uncertainty = 4.55e-4;
    const size_t atoms = 500, across = 8;
    const double side = SIGMA * cbrt((double)atoms / density), unit = EPSILON * (double)atoms;
    struct test_case input =
        periodic_case(atoms, VALUES(side, 0, 0, 0, side, 0, 0, 0, side), 3 * SIGMA, VALUES(0, SIGMA, EPSILON));
    for (size_t atom = 0; atom < atoms; atom++) /* A simple cubic lattice melts at once. */
        for (size_t axis = 0, rest = atom; axis < 3; axis++, rest /= across)
            input.positions[3 * atom + axis] = side * (double)(rest % across) / (double)across;
    const bool at_length = on_gpu() || getenv("ERG_TEST_LONG");
    const struct erg_sweep_request sweep = { 5000, 5, temperature * EPSILON / GAS_CONSTANT,
                                             .translation = 0.15 * SIGMA };
    const struct sampling how = { sweep, at_length ? 256 : 8, 30, at_length ? 40 : 24, energy_of };
    struct mean got = sample(&input, &how, ERG_MIXED);
    print_message("U* = %.4f +- %.4f; NIST has %.4f +- %.4f\n", got.value / unit, got.error / unit, energy,
                  uncertainty);
    assert_near(got.error / unit, 0, at_length ? 1e-3 : 1e-2);
    const double errors = at_length ? 3 : 4.5; /* equally rare, by Student's t */
    assert_near(got.value / unit, energy, errors * hypot(got.error / unit, uncertainty));
    case_free(&input);
}

int main(void)
{
    static const double cube[9] = { 1, 0, 0, 0, 1, 0, 0, 0, 1 }, skewed[9] = { 1, 0, 0, 0.5, 1, 0, -0.5, 0.4, 1.1 };
    add_test_in_each_precision("an ideal gas's mean volume", test_ideal_gas, NULL);
    add_test("the same with a molecule absent and the rest fixed", test_ideal_gas_with_one_absent, NULL);
    add_test_in_each_precision("a pair's mean energy in a cube", test_pair, cube);
    add_test_in_each_precision("a pair's mean energy in a skewed box", test_pair, skewed);
    add_test_in_each_precision("a pair's mean volume", test_pair_at_constant_pressure, NULL);
    add_test_in_each_precision("a dipole beside a fixed charge", test_dipole_beside_a_charge, NULL);
    if (!SANITIZED)
        add_test("NIST's Lennard-Jones liquid", test_nist_liquid, NULL);
    return run_added_tests();
}
