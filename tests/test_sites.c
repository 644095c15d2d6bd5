/* Virtual sites: rebuilt from their parents whatever the frame holds for them, and left with no force. */
#include "tests/support/physics.h"

#include <math.h>
#include <string.h>

static const struct recipe recipes[] = {
    { "sites between two atoms", 70, ERG_CUTOFF_PERIODIC, .sites = PAIR_SITES },
    { "sites among three atoms", 70, ERG_PME, .sites = AVERAGE_SITES },
    { "out-of-plane sites", 70, ERG_PME, .sites = OUT_OF_PLANE_SITES, .triclinic = true, .rotated = true },
    { "sites in local frames", 70, ERG_PME, .sites = LOCAL_SITES, .triclinic = true, .rotated = true,
      .left_handed = true },
    { "every kind with no box", 70, ERG_NO_CUTOFF, .sites = ALL_SITES },
    { "every kind 100 nm out", 70, ERG_CUTOFF_NONPERIODIC, .sites = ALL_SITES, .offset = 100 },
    { "every kind with GB", 70, ERG_NO_CUTOFF, .sites = ALL_SITES, .gb = true },
    { "every kind under LJPME", 150, ERG_LJPME, .sites = ALL_SITES, .skewed = true },
};

static void assert_sites_have_no_force(const struct answers *answers, size_t first_site)
{
    for (size_t n = 0; n < answers->request.frames * 3 * answers->atoms; n++)
        if (n / 3 % answers->atoms >= first_site)
            assert_near(answers->request.forces[n], 0, 0);
}

static void test_what_a_site_holds_is_ignored(void **state)
{
    static const double stale[] = { 0, NAN, INFINITY, -1e300, 777 };
    const struct trial *trial = *state;
    const struct recipe *recipe = trial->row;
    struct test_case input = case_make(recipe, 3, seed_of(recipe));
    assert_matches_oracle(&input, trial->precision);
    struct answers want = answers_alone(&input, trial->precision);
    assert_sites_have_no_force(&want, recipe->atoms);
    for (size_t n = 0; n < input.frames * 3 * input.atoms; n++)
        if (n / 3 % input.atoms >= recipe->atoms)
            input.positions[n] = stale[n / 3 % ERG_COUNT(stale)];
    struct answers got = answers_alone(&input, trial->precision);
    assert_same_answers(&got, &want);
    case_free(&input);
}

/* Sites then come before their parents as often as after. */
static void test_order_of_atoms_is_free(void **state)
{
    const struct trial *trial = *state;
    struct test_case input = case_make(trial->row, 1, 2);
    double energy = oracle(&input, 0).energy;
    case_shuffle(&input, 2);
    struct result want = oracle(&input, 0);
    want.energy = energy;
    assert_first_frame(&input, &want, trial->precision);
    case_free(&input);
}

static void test_bad_parent_is_invalid(void **state)
{
    const struct trial *trial = *state;
    struct test_case input = case_make(trial->row, 2, 3);
    input.positions[0] = NAN;
    struct answers answers = answers_alone(&input, trial->precision);
    assert_int_equal(answers.request.statuses[0], ERG_INVALID);
    struct result got = answers_result(&answers, input.model, 1), want = oracle(&input, 1);
    assert_result(&got, &want, input.atoms, trial->precision);
    case_free(&input);
}

/* A site a quarter of the way from (0, 0, 0) to (4, 0, 0), tied to an atom at (1, 3, 0) by a spring of no length. */
static void test_spring_on_a_site(void **state)
{
    struct test_case input = case_blank(4, 1);
    memcpy(input.positions, VALUES(0, 0, 0, 4, 0, 0, 9, 9, 9, 1, 3, 0), 12 * sizeof(double));
    add_row(input.model, ERG_PAIR_SITES, ATOMS(2, 0, 1), VALUES(0.75, 0.25));
    add_row(input.model, ERG_BONDS, ATOMS(2, 3), VALUES(0, 4));
    double forces[12] = { [1] = 9, [4] = 3, [10] = -12 }, virial[9] = { [4] = -36 };
    struct result want = { 18, { [ERG_TERM_BOND] = 18 }, forces, virial };
    assert_first_frame(&input, &want, ((const struct trial *)*state)->precision);
    case_free(&input);
}

int main(void)
{
    for (size_t k = 0; k < ERG_COUNT(recipes); k++) {
        const struct recipe *recipe = &recipes[k];
        add_test_in_each_precision(recipe->name, test_what_a_site_holds_is_ignored, recipe);
        add_test_in_each_precision(text_of("shuffled: %s", recipe->name), test_order_of_atoms_is_free, recipe);
        add_test(text_of("a bad parent: %s", recipe->name), test_bad_parent_is_invalid, recipe);
    }
    add_test_in_each_precision("a spring on a site", test_spring_on_a_site, NULL);
    return run_added_tests();
}
