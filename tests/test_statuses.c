/* A clash or a bad coordinate is a status of its own frame, whatever the outputs. Anything short of it is right. */
#include "tests/support/physics.h"

#include <math.h>
#include <string.h>

#define FRAMES 5
#define HURT 2 /* the frame that is spoilt */

/* Two atoms on the x axis, and rows between them. */
static const struct duo {
    const char *name;
    double distance;
    enum erg_status status;
    double nonbonded[2][3], gb[2][3];
    bool excepted;
    double exception[3];
    size_t bonds;
    double bond[2];
} duos[] = {
#define ARGON .nonbonded = { { 0, 0.34, 1 }, { 0, 0.34, 1 } }
#define CHARGES(q) .nonbonded = { { q, 0.3, 0 }, { -(q), 0.3, 0 } }
    { "Lennard-Jones at half the threshold", 0.0404, ERG_OK, ARGON },
    { "Lennard-Jones at twice the threshold", 0.036, ERG_CLASH, ARGON },
    { "Lennard-Jones past any integer", 1e-3, ERG_CLASH, ARGON },
    { "Lennard-Jones past any float", 2e-5, ERG_CLASH, ARGON },
    { "faint charges that are too close", 0.9 * ERG_CLASH_DISTANCE, ERG_CLASH, CHARGES(1e-3) },
    { "faint charges that are just far enough", 1.1 * ERG_CLASH_DISTANCE, ERG_OK, CHARGES(1e-3) },
    { "the largest charges that are just far enough", 1.1 * ERG_CLASH_DISTANCE, ERG_OK, CHARGES(ERG_MAX_CHARGE) },
    { "the largest charges at a distance that fixed point holds", 0x1p-16, ERG_OK, CHARGES(ERG_MAX_CHARGE) },
    { "opposite charges on one spot", 0, ERG_CLASH, CHARGES(1) },
    { "an excluded pair on one spot", 0, ERG_OK, ARGON, .excepted = true, .exception = { 0, 1, 0 } },
    { "a 1-4 pair on one spot", 0, ERG_CLASH, ARGON, .excepted = true, .exception = { -0.1, 0.3, 0 } },
    { "a 1-4 pair at half the threshold", 0.0404, ERG_OK, ARGON, .excepted = true, .exception = { 0, 0.34, 1 } },
    { "a 1-4 pair at twice the threshold", 0.036, ERG_CLASH, ARGON, .excepted = true, .exception = { 0, 0.34, 1 } },
    { "GB spheres on one spot", 0, ERG_CLASH, .gb = { { 1, 0.15, 0.8 }, { -1, 0.12, 0.85 } } },
    { "a bond just under the threshold", 1.4, ERG_OK, .bonds = 1, .bond = { 0, 1e12 } },
    { "a bond just over the threshold", 1.43, ERG_CLASH, .bonds = 1, .bond = { 0, 1e12 } },
    { "a negative energy just under the threshold", 1.4, ERG_OK, .bonds = 1, .bond = { 0, -1e12 } },
    { "a negative energy just over the threshold", 1.43, ERG_CLASH, .bonds = 1, .bond = { 0, -1e12 } },
    { "many bonds that stay under the threshold", 1, ERG_OK, .bonds = 1000, .bond = { 0, 1.9e9 } },
    { "many bonds that add up past the threshold", 1, ERG_CLASH, .bonds = 1000, .bond = { 0, 2.1e9 } },
    { "many bonds that would wrap a sum", 1, ERG_CLASH, .bonds = 8192, .bond = { 0, 0x1p39 } },
    { "a bond across all of space", ERG_MAX_COORDINATE, ERG_CLASH, .bonds = 1, .bond = { 0, 1e12 } },
    { "a faint bond across all of space", ERG_MAX_COORDINATE, ERG_OK, .bonds = 1, .bond = { 0, 1e-5 } },
};

static struct test_case make_duo(const struct duo *duo)
{
    struct test_case input = case_blank(2, 1);
    input.positions[3] = duo->distance;
    if (duo->nonbonded[0][1] > 0)
        assert_ok(erg_model_add(input.model, ERG_NONBONDED, 2, NULL, *duo->nonbonded, 0));
    if (duo->gb[0][1] > 0)
        assert_ok(erg_model_add(input.model, ERG_GB, 2, NULL, *duo->gb, 0));
    if (duo->excepted)
        add_row(input.model, ERG_EXCEPTIONS, ATOMS(0, 1), duo->exception);
    for (size_t k = 0; k < duo->bonds; k++)
        add_row(input.model, ERG_BONDS, ATOMS(0, 1), duo->bond);
    return input;
}

static void test_duo(void **state)
{
    const struct trial *trial = *state;
    const struct duo *duo = trial->row;
    struct test_case input = make_duo(duo);
    erg_handle *handle = daemon_open(shared_daemon(), input.model, trial->precision);
    for (int outputs = ENERGIES_ONLY; outputs <= WITH_ALL; outputs++) {
        struct answers answers = answers_of(handle, &input, outputs);
        assert_status(&answers, 0, duo->status);
    }
    erg_close(handle);
    if (duo->status == ERG_OK)
        assert_matches_oracle(&input, trial->precision);
    case_free(&input);
}

static void test_terms_that_cancel_still_clash(void **state)
{
    struct test_case input = case_blank(3, 1);
    memcpy(input.positions, VALUES(2, 0, 0, 0, 0, 0, 0, 1, 0), 9 * sizeof(double));
    add_row(input.model, ERG_BONDS, ATOMS(0, 1), VALUES(0, 1e12));
    add_row(input.model, ERG_ANGLES, ATOMS(0, 1, 2), VALUES(M_PI / 2 - 2, -1e12));
    struct answers answers = answers_alone(&input, ((const struct trial *)*state)->precision);
    assert_status(&answers, 0, ERG_CLASH);
    case_free(&input);
}

/* No direction is defined, but the energy is: k/2 length^2, and a torsion of zero height. */
static void test_bonded_atoms_on_one_spot_are_finite(void **state)
{
    const struct trial *trial = *state;
    struct test_case input = case_blank(4, 1);
    add_row(input.model, ERG_BONDS, ATOMS(0, 1), VALUES(0.1, 1000));
    add_row(input.model, ERG_ANGLES, ATOMS(0, 1, 2), VALUES(2, 0));
    add_row(input.model, ERG_TORSIONS, ATOMS(0, 1, 2, 3), VALUES(2, 0, 0));
    struct answers answers = answers_alone(&input, trial->precision);
    struct result got = answers_result(&answers, input.model, 0);
    assert_near(got.energy, 5, energy_tolerance(trial->precision, 5, input.atoms));
    for (size_t k = 0; k < 3 * input.atoms; k++)
        assert_near(got.forces[k], 0, 100.01);
    case_free(&input);
}

/* Small spheres that screen as if large take the first atom's HCT integral past 1 / radius, where no radius is defined.
 */
static void test_negative_born_radius_is_a_clash(void **state)
{
    struct test_case input = case_blank(7, 1);
    assert_ok(erg_model_set(input.model, ERG_GB_FORM, ERG_GB_HCT));
    add_row(input.model, ERG_GB, NULL, VALUES(0.5, 0.3, 0.01));
    for (size_t atom = 1; atom < input.atoms; atom++) {
        add_row(input.model, ERG_GB, NULL, VALUES(-0.1, 0.06, 10));
        input.positions[3 * atom + atom % 3] = atom % 2 ? 0.3 : -0.3;
    }
    struct answers answers = answers_alone(&input, ((const struct trial *)*state)->precision);
    assert_status(&answers, 0, ERG_CLASH);
    case_free(&input);
}

static const struct recipe crowds[] = {
    { "a small molecule", 22, ERG_NO_CUTOFF, .gb = false },
    { "GB with a cutoff", 101, ERG_CUTOFF_NONPERIODIC, .gb = true },
    { "a triclinic box", 701, ERG_CUTOFF_PERIODIC, .triclinic = true },
    { "LJPME", 101, ERG_LJPME, .triclinic = true },
    { "custom forces", 101, ERG_CUTOFF_PERIODIC, .customs = ALL_CUSTOMS },
    { "a search under PME", 3501, ERG_PME, .mesh = { 20, 20, 20 } },
};

/* Puts the last atom beside the first. Both have a charge and a Lennard-Jones well. */
static void crowd_together(const struct test_case *input, size_t frame, double distance)
{
    double *first = case_positions(input, frame), *last = first + 3 * (input->atoms - 1);
    for (size_t k = 0; k < 3; k++)
        last[k] = first[k] + distance / sqrt(3);
}

static void assert_only_one_hurt(erg_handle *handle, const struct test_case *input, const struct answers *sound,
                                 enum erg_status status)
{
    for (int outputs = ENERGIES_ONLY; outputs <= WITH_ALL; outputs++) {
        struct answers got = answers_of(handle, input, outputs);
        for (size_t frame = 0; frame < FRAMES; frame++)
            if (frame == HURT)
                assert_status(&got, frame, status);
            else
                assert_same_frame(&got, frame, sound, frame);
    }
    double energy;
    assert_int_equal(erg_energy(handle, case_positions(input, HURT), case_box(input, HURT), &energy, NULL), status);
}

static void test_rest_of_the_batch_is_unharmed(void **state)
{
    static const double invalid[] = { NAN, INFINITY, -INFINITY, 1.01 * ERG_MAX_COORDINATE, -1e300 };
    static const double clashing[] = { 0, 1e-4, 0.01 };
    const struct trial *trial = *state;
    struct test_case input = case_make(trial->row, FRAMES, 5);
    erg_handle *handle = daemon_open(shared_daemon(), input.model, trial->precision);
    struct answers sound = answers_of(handle, &input, WITH_ALL);
    for (size_t k = 0; k < ERG_COUNT(invalid); k++) {
        double *coordinate = case_positions(&input, HURT) + k * (3 * input.atoms - 1) / (ERG_COUNT(invalid) - 1);
        double kept = *coordinate;
        *coordinate = invalid[k];
        assert_only_one_hurt(handle, &input, &sound, ERG_INVALID);
        *coordinate = kept;
    }
    struct answers healed = answers_of(handle, &input, WITH_ALL);
    assert_same_answers(&healed, &sound);
    for (size_t k = 0; k < ERG_COUNT(clashing); k++) {
        crowd_together(&input, HURT, clashing[k]);
        assert_only_one_hurt(handle, &input, &sound, ERG_CLASH);
    }
    erg_close(handle);
    case_free(&input);
}

/* Forces from about 1e7 to 1e13 kJ/mol/nm, among ordinary ones. */
static void test_huge_forces_are_right(void **state)
{
    static const double distances[FRAMES] = { 0.1, 0.08, 0.06, 0.045, 0.035 };
    const struct trial *trial = *state;
    struct recipe recipe = *(const struct recipe *)trial->row;
    recipe.no_bonded = true; /* The moved atom's own bonds would stretch across the box. */
    struct test_case input = case_make(&recipe, FRAMES, 6);
    for (size_t frame = 0; frame < FRAMES; frame++)
        crowd_together(&input, frame, distances[frame]);
    assert_matches_oracle(&input, trial->precision);
    case_free(&input);
}

/* Under LJPME, two excluded atoms on one spot are one atom with the sum of their charges and of their c6's roots. */
static void test_excluded_pair_on_one_spot_under_a_mesh(void **state)
{
    static const struct recipe pair = { .atoms = 2, ERG_LJPME, .no_bonded = true };
    const struct trial *trial = *state;
    struct test_case input = case_make(&pair, 1, 7);
    double *values = input.model->tables[ERG_NONBONDED].values;
    add_row(input.model, ERG_EXCEPTIONS, ATOMS(0, 1), VALUES(0, 1, 0));
    memcpy(values, VALUES(0.25, 0.3, 9, 0, 0.3, 0), 6 * sizeof(double));
    struct result want = oracle(&input, 0);
    memcpy(values, VALUES(0.75, 0.3, 1, -0.5, 0.3, 4), 6 * sizeof(double));
    crowd_together(&input, 0, 0);
    struct result got = result_alone(&input, trial->precision);
    assert_near(got.energy, want.energy, energy_tolerance(trial->precision, size_of_terms(&want), input.atoms));
    case_free(&input);
}

/* As near as a water's extra point is to its oxygen, and as a Drude particle is to its core. */
static void test_near_excluded_pair_under_a_mesh(void **state)
{
    static const double distances[] = { 0.015, 0.004 };
    static const struct recipe crowd = { .atoms = 22, ERG_LJPME, .no_bonded = true };
    const struct trial *trial = *state;
    struct test_case input = case_make(&crowd, ERG_COUNT(distances), 8);
    add_row(input.model, ERG_EXCEPTIONS, ATOMS(0, 21), VALUES(0, 1, 0));
    for (size_t frame = 0; frame < ERG_COUNT(distances); frame++)
        crowd_together(&input, frame, distances[frame]);
    assert_matches_oracle(&input, trial->precision);
    case_free(&input);
}

int main(void)
{
    add_test_in_each_precision("one spot under a mesh", test_excluded_pair_on_one_spot_under_a_mesh, NULL);
    add_test_in_each_precision("a near excluded pair under a mesh", test_near_excluded_pair_under_a_mesh, NULL);
    for (size_t k = 0; k < ERG_COUNT(duos); k++)
        add_test_in_each_precision(duos[k].name, test_duo, &duos[k]);
    add_test_in_each_precision("a negative Born radius", test_negative_born_radius_is_a_clash, NULL);
    add_test_in_each_precision("terms that cancel", test_terms_that_cancel_still_clash, NULL);
    add_test_in_each_precision("bonded atoms on one spot", test_bonded_atoms_on_one_spot_are_finite, NULL);
    for (size_t k = 0; k < ERG_COUNT(crowds); k++) {
        const struct recipe *crowd = &crowds[k];
        add_test_in_each_precision(text_of("batch: %s", crowd->name), test_rest_of_the_batch_is_unharmed, crowd);
        add_test_in_each_precision(text_of("huge forces: %s", crowd->name), test_huge_forces_are_right, crowd);
    }
    return run_added_tests();
}
