/* The virial is minus the energy's slope under strain, and gives NIST's published values. Wherever another test
 * compares an answer with the oracle's, it compares the virial too. */
#include "tests/support/physics.h"

#include <math.h>

#define OPEN ERG_NO_CUTOFF
#define CUT ERG_CUTOFF_NONPERIODIC
#define BOXED ERG_CUTOFF_PERIODIC
#define STRAIN CUTOFF_EDGE /* With a cutoff under 1 nm, it takes no pair across. */
#define NIST_DIGITS 5
#define BONDED_ALONE .no_nonbonded = true
#define CHARMM .urey_bradleys = true, .impropers = true, .cmaps = true
#define TURNED .triclinic = true, .rotated = true

static const struct recipe recipes[] = {
    { "bonded terms with no box", 24, OPEN, BONDED_ALONE, CHARMM },
    { "periodic bonded terms", 40, BOXED, BONDED_ALONE, CHARMM, TURNED, .flagged_periodic = true },
    { "pairs with no cutoff", 50, OPEN, .no_bonded = true },
    { "a molecule 100 nm out", 24, OPEN, .offset = 100 },
    { "a switch with no box", 70, CUT, .switched = true },
    { "a reaction field in a cuboid", 70, BOXED, .no_dispersion = true },
    { "a switch and the dispersion correction", 100, BOXED, TURNED, .switched = true },
    { "a left-handed box", 70, BOXED, TURNED, .left_handed = true },
    { "a table with no box", 50, OPEN, .lj_types = 4, .r4 = true },
    { "a table and its dispersion correction", 70, BOXED, TURNED, .lj_types = 4, .r4 = true, .switched = true },

    { "Ewald", 50, ERG_EWALD, .charged = true },
    { "Ewald in a turned box", 50, ERG_EWALD, TURNED, .mesh = { 3, 5, 4 } },
    { "PME", 70, ERG_PME, .charged = true, .far_exclusions = true },
    { "PME in a turned box", 70, ERG_PME, TURNED, .mesh = { 15, 16, 17 } },
    { "PME on a coarse mesh", 70, ERG_PME, .skewed = true, .mesh = { 6, 8, 10 } },
    { "LJPME", 70, ERG_LJPME, .far_exclusions = true },
    { "LJPME in a turned box", 70, ERG_LJPME, TURNED, .mesh = { 14, 13, 12 }, .dispersion_mesh = { 8, 6, 7 } },

    { "OBC2", 40, OPEN, .gb = true, .gb_buried = true },
    { "OBC2 in a turned box", 70, BOXED, TURNED, .gb = true },
    { "HCT with salt", 40, CUT, .gb = true, .gb_form = ERG_GB_HCT, .salt = true },
    { "necks", 40, OPEN, .gb = true, .gb_form = ERG_GB_TANH, .necks = true, .negative_scale = true },
    { "necks and salt in a box", 70, BOXED, TURNED, .gb = true, .gb_form = ERG_GB_TANH, .necks = true, .salt = true },

    { "sites between two atoms", 24, OPEN, .sites = PAIR_SITES },
    { "sites among three atoms", 24, OPEN, .sites = AVERAGE_SITES },
    { "out-of-plane sites", 24, OPEN, .sites = OUT_OF_PLANE_SITES },
    { "sites in local frames", 24, OPEN, .sites = LOCAL_SITES },
    { "every site under PME", 96, ERG_PME, TURNED, .sites = ALL_SITES, .mesh = { 12, 15, 14 } },

    { "custom forces with no box", 24, OPEN, .customs = UNANCHORED },
    { "custom forces in a turned box", 40, BOXED, TURNED, .customs = UNANCHORED, .switched = true,
      .custom_cutoff = 0.8 },
};

/* Adds `amount` of each vector's component `from` to its component `to`. */
static double *strained(const double *vectors, size_t count, size_t from, size_t to, double amount)
{
    double *copy = allocate(3 * count, sizeof(double));
    for (size_t n = 0; n < 3 * count; n++)
        copy[n] = vectors[n] + (n % 3 == to ? amount * vectors[n - to + from] : 0);
    return copy;
}

/* With no handle, the energies are the oracle's. */
static double energy_under(erg_handle *handle, const struct test_case *input, size_t element, double amount)
{
    struct test_case frame = *input;
    frame.positions = strained(input->positions, input->atoms, element / 3, element % 3, amount);
    frame.boxes = input->boxes ? strained(input->boxes, 3, element / 3, element % 3, amount) : NULL;
    if (!handle)
        return oracle(&frame, 0).energy;
    double energy;
    assert_int_equal(erg_energy(handle, frame.positions, frame.boxes, &energy, NULL), ERG_OK);
    return energy;
}

/* Only energies in double precision are smooth enough to difference, and then only to mixed precision's tolerance. */
static void assert_is_slope(const struct result *got, erg_handle *handle, const struct test_case *input)
{
    double slopes[9];
    for (size_t n = 0; n < 9; n++)
        slopes[n] = (energy_under(handle, input, n, -STRAIN) - energy_under(handle, input, n, STRAIN)) / (2 * STRAIN);
    assert_virial(got->virial, slopes, size_of_terms(got), input->atoms, ERG_MIXED);
}

static void test_oracle_follows_strain(void **state)
{
    const struct recipe *recipe = ((const struct trial *)*state)->row;
    struct test_case input = case_make(recipe, 1, seed_of(recipe));
    struct result got = oracle(&input, 0);
    assert_is_slope(&got, NULL, &input);
    case_free(&input);
}

static void test_follows_strain(void **state)
{
    const struct trial *trial = *state;
    struct test_case input = case_make(trial->row, 1, seed_of(trial->row));
    struct result got = result_alone(&input, trial->precision), want = oracle(&input, 0);
    assert_result(&got, &want, input.atoms, trial->precision);
    erg_handle *handle = daemon_open(shared_daemon(), input.model, ERG_DOUBLE);
    assert_is_slope(&got, handle, &input);
    erg_close(handle);
    case_free(&input);
}

/* A spring of 6 kJ/mol/nm^2 that is 1 nm long at rest, and now spans (1, 2, 2) nm. */
static void test_stretched_spring(void **state)
{
    struct test_case input = case_blank(2, 1);
    add_row(input.model, ERG_BONDS, ATOMS(0, 1), VALUES(1, 6));
    for (size_t k = 0; k < 3; k++)
        input.positions[3 + k] = k ? 2 : 1;
    double forces[6] = { 4, 8, 8, -4, -8, -8 }, virial[9] = { -4, -8, -8, -8, -16, -16, -8, -16, -16 };
    struct result want = { 12, { [ERG_TERM_BOND] = 12 }, forces, virial };
    assert_first_frame(&input, &want, ((const struct trial *)*state)->precision);
    case_free(&input);
}

/* NIST's is the trace over pairs alone. The dispersion correction adds its energy to each diagonal element. */
static void test_nist(void **state)
{
    const struct trial *trial = *state;
    struct test_case input = case_load(trial->row);
    const cJSON *published = cJSON_GetObjectItem(input.expected, "published");
    const cJSON *recomputed = cJSON_GetObjectItem(published, "recomputed");
    double printed = json_number(cJSON_GetObjectItem(published, "terms"), "virial");
    const double *virial = result_alone(&input, trial->precision).virial;
    double of_pairs = virial[0] + virial[4] + virial[8] - 3 * json_number(recomputed, "long_range");
    double tolerance = case_tolerance(&input, 0, trial->precision) + force_tolerance(trial->precision) * fabs(printed);
    assert_near(of_pairs, json_number(recomputed, "virial"), tolerance);
    assert_near(of_pairs, printed, tolerance + pow(10, ceil(log10(fabs(printed))) - NIST_DIGITS) / 2);
    case_free(&input);
}

int main(void)
{
    static const char *const nist[] = { "nist-lj-1", "nist-lj-2", "nist-lj-3", "nist-lj-4" };
    add_test_in_each_precision("a stretched spring", test_stretched_spring, NULL);
    for (size_t k = 0; k < ERG_COUNT(recipes); k++) {
        add_test(text_of("the oracle on %s", recipes[k].name), test_oracle_follows_strain, &recipes[k]);
        add_test_in_each_precision(recipes[k].name, test_follows_strain, &recipes[k]);
    }
    for (size_t k = 0; k < ERG_COUNT(nist) && further_cases(); k++)
        add_test_in_each_precision(nist[k], test_nist, nist[k]);
    return run_added_tests();
}
