/* Random models with custom forces: against the oracle, against differences, against built-in twins, and at minima.
 * The tests of the virial, the same bits, wrapping, statuses and hostile frames have such models too. */
#include "tests/minima.h"
#include "tests/support/free_forces.h"

#define SEARCHED 0 /* atoms: just enough for the engine to search for neighbours */
#define OPEN ERG_NO_CUTOFF
#define CUT ERG_CUTOFF_NONPERIODIC
#define BOXED ERG_CUTOFF_PERIODIC
#define EVERY .customs = ALL_CUSTOMS
#define NO_PAIRS .no_nonbonded = true
#define MINIMUM_FORCE 1.0
#define FRAMES 3
#define HURT 1 /* the frame that is spoilt */

static struct test_case make(void **state)
{
    struct recipe recipe = *(const struct recipe *)((const struct trial *)*state)->row;
    if (recipe.atoms == SEARCHED)
        recipe.atoms = on_gpu() ? 3203 : 1003;
    return case_make(&recipe, 1, seed_of(&recipe));
}

static const struct recipe small[] = {
    { "a small molecule", 22, OPEN, EVERY },
    { "custom forces alone, 100 nm out", 33, OPEN, EVERY, NO_PAIRS, .no_bonded = true, .offset = 100 },
    { "beside GB", 70, CUT, EVERY, .gb = true, .switched = true, .custom_cutoff = 1.1 },
    { "on sites under PME", 96, ERG_PME, EVERY, .sites = ALL_SITES, .triclinic = true },
    { "a turned box", 64, BOXED, .customs = UNANCHORED, .triclinic = true, .rotated = true },
    { "a left-handed box", 65, BOXED, EVERY, NO_PAIRS, .skewed = true, .left_handed = true, .flagged_periodic = true },
    { "a box 100 nm out", 150, BOXED, EVERY, .offset = 100, .far_exclusions = true, .switched = true },
    { "clumps too far apart for 32 bits", 64, CUT, EVERY, .gap = 300 },
};

static const struct recipe large[] = {
    { "a longer cutoff", SEARCHED, BOXED, .customs = CUSTOM_PAIRS, .cutoff = 0.5, .custom_cutoff = 0.9,
      .model_box_scale = 2 },
    { "a shorter cutoff", SEARCHED, ERG_PME, .customs = CUSTOM_PAIRS, .custom_cutoff = 0.5, .mesh = { 10, 9, 12 } },
    { "no built-in pairs", SEARCHED, BOXED, EVERY, NO_PAIRS, .switched = true, .cutoff = 0.7 },
    { "small groups", SEARCHED, BOXED, .customs = SMALL_GROUPS, .cutoff = 0.5, .custom_cutoff = 1.2 },
    { "large groups", SEARCHED, BOXED, .customs = LARGE_GROUPS, .cutoff = 0.6, .far_exclusions = true },
    { "clumps with no box", SEARCHED, CUT, EVERY, .cutoff = 0.6, .custom_cutoff = 0.7, .clumps = 3, .gap = 9 },
    { "thousands in a skewed box", 3100, BOXED, EVERY, .skewed = true, .cutoff = 0.5, .custom_cutoff = 0.6 },
};

/* Every custom force is proportional to the one parameter, which gives the derivative. */
static void test_matches_oracle(void **state)
{
    struct test_case input = make(state);
    const struct result want = oracle(&input, 0);
    const double slope = want.terms[ERG_TERM_CUSTOM] / erg_model_parameter_default(input.model, 0);
    for (enum erg_precision precision = ERG_MIXED; precision <= ERG_DOUBLE; precision++) {
        erg_handle *handle = daemon_open(shared_daemon(), input.model, precision);
        struct answers all = answers_prepare(&input, 0, 1, WITH_ALL), bare = answers_of(handle, &input, ENERGIES_ONLY);
        all.request.derivatives = allocate(1, sizeof(double));
        answers_fill(&all, handle);
        erg_close(handle);
        const struct result got = answers_result(&all, input.model, 0);
        assert_result(&got, &want, input.atoms, precision);
        assert_near(*all.request.derivatives, slope, energy_tolerance(precision, size_of_terms(&want), input.atoms));
        assert_same_answers(&bare, &all);
    }
    case_free(&input);
}

static void test_forces_are_slopes(void **state)
{
    struct test_case input = make(state);
    assert_forces_are_slopes(&input, ERG_MIXED);
    case_free(&input);
}

static const struct recipe twins[] = {
    { "a molecule", 30, BOXED, .switched = true, .triclinic = true },
    { "a few tiles", 200, BOXED, .no_dispersion = true, .far_exclusions = true, .flagged_periodic = true },
    { "a search", SEARCHED, BOXED, .no_dispersion = true, .switched = true, .skewed = true, .cutoff = 0.7 },
};

static struct erg_custom restated(const erg_model *plain, enum erg_table table, enum erg_custom_kind kind,
                                  const char *energy)
{
    static const char *const names[] = { "a", "b", "c", "d", "e", "f" };
    const struct erg_rows *rows = &plain->tables[table];
    return (struct erg_custom){ kind,
                                erg__tables[table].name,
                                energy,
                                rows->periodic && *rows->periodic ? ERG_PERIODIC : 0,
                                rows->count,
                                (size_t)erg__tables[table].atoms,
                                (size_t)erg__tables[table].values,
                                rows->atoms,
                                names,
                                .values = rows->values };
}

static struct erg_custom restated_pairs(const erg_model *plain, const char *energy)
{
    struct erg_custom force = restated(plain, ERG_NONBONDED, ERG_CUSTOM_NONBONDED, energy);
    force.method = ERG_CUTOFF_PERIODIC;
    force.cutoff = plain->settings[ERG_CUTOFF];
    force.exclusion_count = plain->tables[ERG_EXCEPTIONS].count;
    force.exclusions = plain->tables[ERG_EXCEPTIONS].atoms;
    return force;
}

/* One custom force for each of these terms of the plain model, and nothing else. */
static erg_model *twin_of(const erg_model *plain)
{
    const double cutoff = plain->settings[ERG_CUTOFF], dielectric = plain->settings[ERG_RF_DIELECTRIC];
    const char *field = text_of("%.17g*a1*a2*(1/r+((D-1)*(r/R)^2-3*D)/(R*(2*D+1))); D=%.17g; R=%.17g", COULOMB_CONSTANT,
                                dielectric, cutoff);
    struct erg_custom forces[] = {
        restated_pairs(plain, "4*sqrt(c1*c2)*s*(s-1); s=((b1+b2)/(2*r))^6"),
        restated_pairs(plain, field),
        restated(plain, ERG_BONDS, ERG_CUSTOM_BOND, "b/2*(r-a)^2"),
        restated(plain, ERG_ANGLES, ERG_CUSTOM_ANGLE, "b/2*(theta-a)^2"),
        restated(plain, ERG_TORSIONS, ERG_CUSTOM_TORSION, "c*(1+cos(a*theta-b))"),
        restated(plain, ERG_RB_TORSIONS, ERG_CUSTOM_COMPOUND_BOND,
                 "a+w*(b+w*(c+w*(d+w*(e+w*f)))); w=-cos(dihedral(p1,p2,p3,p4))"),
        restated(plain, ERG_EXCEPTIONS, ERG_CUSTOM_BOND, text_of("%.17g*a/r+4*c*((b/r)^12-(b/r)^6)", COULOMB_CONSTANT)),
    };
    forces[0].switched = plain->settings[ERG_SWITCH] >= 0;
    forces[0].switch_distance = fmax(0, plain->settings[ERG_SWITCH]);
    forces[0].long_range_correction = plain->settings[ERG_DISPERSION_CORRECTION] != 0;
    erg_model *twin;
    assert_ok(erg_model_create(&twin, plain->atoms));
    for (size_t k = 0; k < ERG_COUNT(forces); k++)
        assert_ok(erg_model_add_custom(twin, &forces[k]));
    return twin;
}

static void test_agrees_with_built_in_twin(void **state)
{
    struct test_case plain = make(state), twin = plain;
    const struct result want = result_alone(&plain, ERG_DOUBLE);
    twin.model = twin_of(plain.model);
    for (enum erg_precision precision = ERG_MIXED; precision <= ERG_DOUBLE; precision++) {
        const struct result got = result_alone(&twin, precision);
        assert_near(got.energy, want.energy, energy_tolerance(precision, size_of_terms(&want), plain.atoms));
        assert_forces(got.forces, want.forces, plain.atoms, precision);
        assert_virial(got.virial, want.virial, size_of_terms(&want), plain.atoms, precision);
    }
    case_free(&twin);
    case_free(&plain);
}

/* Each is an energy of two atoms. All are sound at 0.5 and 0.6 nm. */
static const struct mishap {
    const char *energy;
    double distance;
    enum erg_status status;
} mishaps[] = {
    { "sqrt(r-0.4)", 0.3, ERG_CLASH },
    { "log(r-0.4)", 0.3, ERG_CLASH },
    { "acos(0.4/r)", 0.3, ERG_CLASH },
    { "(r-0.4)^1.5", 0.3, ERG_CLASH },
    { "1/r", 0, ERG_CLASH },
    { "-1/r^6", 0, ERG_CLASH },
    { "exp(2000*(0.5-r))", 0.3, ERG_CLASH },
    { "exp(9000*(0.5-r))-exp(8000*(0.5-r))", 0.3, ERG_CLASH },
    { "2e12*step(0.4-r)", 0.3, ERG_CLASH },
    { "-2e12*step(0.4-r)", 0.3, ERG_CLASH },
    { "5e11*step(0.4-r)", 0.3, ERG_OK },
    { "select(step(r-0.4), sqrt(r-0.4), r)", 0.3, ERG_OK },
    { "max(log(r-0.4), r*r)", 0.3, ERG_OK },
    { "min(r*r, sqrt(r-0.4))", 0.3, ERG_OK },
    { "1/(0.1+r^2)", 0, ERG_OK },
};

static void assert_spares_the_batch(const struct mishap *mishap, const struct erg_custom *force,
                                    enum erg_precision precision)
{
    struct test_case input = case_blank(2, FRAMES);
    assert_ok(erg_model_add_custom(input.model, force));
    for (size_t frame = 0; frame < FRAMES; frame++)
        case_positions(&input, frame)[3] = 0.5 + 0.05 * (double)frame;
    erg_handle *handle = daemon_open(shared_daemon(), input.model, precision);
    const struct answers sound = answers_of(handle, &input, WITH_ALL);
    case_positions(&input, HURT)[3] = mishap->distance;
    for (int outputs = ENERGIES_ONLY; outputs <= WITH_ALL; outputs++) {
        const struct answers got = answers_of(handle, &input, outputs);
        for (size_t frame = 0; frame < FRAMES; frame++) {
            assert_status(&got, frame, frame == HURT ? mishap->status : ERG_OK);
            if (frame != HURT)
                assert_same_frame(&got, frame, &sound, frame);
        }
        for (size_t n = 0; got.request.forces && n < FRAMES * 6; n++)
            require(isfinite(got.request.forces[n]));
    }
    erg_close(handle);
    case_free(&input);
}

static void test_mishap(void **state)
{
    const struct trial *trial = *state;
    const struct mishap *mishap = trial->row;
    const struct erg_custom forces[] = {
        { ERG_CUSTOM_BOND, "bond", mishap->energy, .rows = 1, .width = 2, .atoms = ATOMS(0, 1) },
        { ERG_CUSTOM_NONBONDED, "pair", mishap->energy, .rows = 2 },
    };
    for (size_t k = 0; k < ERG_COUNT(forces); k++)
        assert_spares_the_batch(mishap, &forces[k], trial->precision);
}

/* The oracle can check a minimum only where no pair sits on a jump, so cutoffs are switched. */
static const struct recipe minima[] = {
    { "every kind", 24, OPEN, EVERY, .charged = true },
    { "on sites, 100 nm out", 24, OPEN, EVERY, .sites = ALL_SITES, .offset = 100, .charged = true },
    { "in a box", 40, BOXED, EVERY, .triclinic = true, .switched = true, .charged = true },
};

static void test_minimum_is_stationary(void **state)
{
    const enum erg_precision precision = ((const struct trial *)*state)->precision;
    struct test_case input = make(state);
    const struct erg_minimization call = call_for(&input, MINIMUM_FORCE);
    minimize_on(shared_daemon(), &input, precision, &call);
    const struct result want = oracle_at(&input, &call, 0);
    assert_energy_is(call.minima, &want, input.atoms, precision);
    assert_true(call.minima->converged);
    require(want.energy < oracle(&input, 0).energy);
    require(free_rms_force(&input, call.positions, find_movers(&input, NULL), want.forces) <= MINIMUM_FORCE);
    case_free(&input);
}

/* The atom has far to go, and the handle's own parameter says where. */
static void test_minimum_follows_its_parameter(void **state)
{
    struct test_case input = case_blank(1, 1);
    const struct erg_custom well = { ERG_CUSTOM_EXTERNAL, "well",     "50*((x-goal)^2+(y+1)^2+z^2)-3",
                                     .rows = 1,           .width = 1, .atoms = ATOMS(0) };
    assert_ok(erg_model_add_parameter(input.model, "goal", 2));
    assert_ok(erg_model_add_custom(input.model, &well));
    erg_handle *handle = daemon_open(shared_daemon(), input.model, ((const struct trial *)*state)->precision);
    assert_ok(erg_set_parameter(handle, "goal", 40));
    const struct erg_minimization call = call_for(&input, 0.005);
    assert_ok(erg_minimize(handle, &call));
    assert_near(call.minima->energy, -3, 1e-4);
    for (size_t k = 0; k < 3; k++)
        assert_near(call.positions[k], VALUES(40, -1, 0)[k], 1e-4);
    erg_close(handle);
    case_free(&input);
}

int main(void)
{
    for (size_t k = 0; k < ERG_COUNT(small); k++) {
        add_test(small[k].name, test_matches_oracle, &small[k]);
        add_test(text_of("slopes: %s", small[k].name), test_forces_are_slopes, &small[k]);
    }
    for (size_t k = 0; k < ERG_COUNT(large); k++)
        add_test(large[k].name, test_matches_oracle, &large[k]);
    for (size_t k = 0; k < ERG_COUNT(twins); k++)
        add_test(text_of("twins: %s", twins[k].name), test_agrees_with_built_in_twin, &twins[k]);
    for (size_t k = 0; k < ERG_COUNT(mishaps); k++)
        add_test_in_each_precision(text_of("status: %s", mishaps[k].energy), test_mishap, &mishaps[k]);
    for (size_t k = 0; k < ERG_COUNT(minima); k++)
        add_test_in_each_precision(text_of("minimum: %s", minima[k].name), test_minimum_is_stationary, &minima[k]);
    add_test_in_each_precision("a minimum follows its parameter", test_minimum_follows_its_parameter, NULL);
    return run_added_tests();
}
