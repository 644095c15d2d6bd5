/* Minima: where they are, what they keep to, and how low they lie. */
#include "tests/minima.h"
#include "tests/support/free_forces.h"
#include "tests/support/geometry.h"

#define TOLERANCE 10
#define MANY_CLASHING 30 /* Cases with so many are large, and run only in mixed precision. */

enum rigidity { AS_GIVEN, ALL_BONDS, ALL_BONDS_TWICE };

struct subject {
    const char *name; /* of a case; or NULL for the recipe */
    struct recipe recipe;
    enum rigidity rigidity;
    double noise;
    size_t frozen_one_in;
};

/* A recipe's charges must all be positive, since some of its atoms have nothing else to keep them apart. */
static const struct subject subjects[] = {
    { "ala2-vacuum", .noise = 0.02 },
    { "ala2-obc", .noise = 0.03 },
    { "ala2-obc", .frozen_one_in = 3 },
    { "ala2-obc", .rigidity = ALL_BONDS, .noise = 0.02 },
    { "ala2-obc", .rigidity = ALL_BONDS, .frozen_one_in = 5 },
    { "ala2-vacuum", .rigidity = ALL_BONDS_TWICE },
    { "hostguest-vacuum", .rigidity = ALL_BONDS },
    { "peptide-gbn2", .rigidity = ALL_BONDS },
    { "gb-hct", .noise = 0.005 },
    { .name = "gb-periodic" },
    { .name = "cutoff-nonperiodic" },
    { .name = "long-restraint" },
    { .name = "lj-mixture-switched" },
    { .name = "sites-cmap-ewald" },
    { .recipe = { "every kind of site", 48, ERG_NO_CUTOFF, .sites = ALL_SITES, .offset = 1000, .charged = true } },
    { .recipe = { "sites in a turned box", 64, ERG_PME, .sites = ALL_SITES, .triclinic = true, .rotated = true,
                  .left_handed = true, .charged = true },
      .frozen_one_in = 6 },
    { .recipe = { "shuffled atoms under LJPME", 64, ERG_LJPME, .skewed = true, .shuffled = true, .charged = true } },
    { .recipe = { "clumps too far apart for 32 bits", 32, ERG_NO_CUTOFF, .gap = 300, .charged = true } },
};

static void constrain_bonds(erg_model *model)
{
    const struct erg_rows *bonds = &model->tables[ERG_BONDS];
    for (size_t row = 0; row < bonds->count; row++)
        add_row(model, ERG_CONSTRAINTS, bonds->atoms + 2 * row, bonds->values + 2 * row);
}

/* Minimises the only frame, and has the oracle check all that is said of the minimum. */
static struct erg_minimization checked_minimum(const struct test_case *input, const uint8_t *frozen, double tolerance,
                                               enum erg_precision precision)
{
    struct erg_minimization call = call_for(input, tolerance);
    call.frozen = frozen;
    minimize_on(shared_daemon(), input, precision, &call);
    assert_int_equal(call.minima->status, ERG_OK);
    assert_true(call.minima->converged);
    const bool *moves = find_movers(input, frozen);
    assert_constraints_met(input->model, call.positions, moves);
    struct result want = oracle_at(input, &call, 0);
    assert_energy_is(call.minima, &want, input->atoms, precision);
    const double rms = free_rms_force(input, call.positions, moves, want.forces);
    assert_near(call.minima->rms_force, rms, precision == ERG_MIXED ? 0.05 : 1e-4);
    require(rms <= tolerance);
    return call;
}

static struct test_case start_of(const struct subject *subject)
{
    struct test_case input =
        subject->name ? case_load(subject->name) : case_make(&subject->recipe, 1, seed_of(&subject->recipe));
    for (unsigned times = 0; times < subject->rigidity; times++)
        constrain_bonds(input.model);
    scatter_starts(&input, 1, subject->noise, 1);
    return input;
}

static void test_minimum_is_stationary(void **state)
{
    const struct trial *trial = *state;
    const struct subject *subject = trial->row;
    struct test_case input = start_of(subject);
    const bool *could_move = find_movers(&input, NULL);
    uint8_t *frozen = allocate(input.atoms, 1);
    for (size_t atom = 0; subject->frozen_one_in && atom < input.atoms; atom += subject->frozen_one_in)
        frozen[atom] = 1;
    struct erg_minimization call = checked_minimum(&input, frozen, TOLERANCE, trial->precision);
    for (size_t atom = 0; atom < input.atoms; atom++)
        if (frozen[atom] && could_move[atom])
            assert_same_bits(call.positions + 3 * atom, input.positions + 3 * atom, 3);
    case_free(&input);
}

static void test_tight_tolerance(void **state)
{
    const struct trial *trial = *state;
    struct test_case input = start_of(trial->row);
    checked_minimum(&input, NULL, trial->precision == ERG_MIXED ? 0.1 : 1e-4, trial->precision);
    case_free(&input);
}

/* Mixed precision cannot reach it, and has to notice. */
static void test_hopeless_tolerance_ends(void **state)
{
    struct test_case input = start_of(((const struct trial *)*state)->row);
    struct erg_minimization call = call_for(&input, 1e-12);
    minimize_on(shared_daemon(), &input, ERG_MIXED, &call);
    struct result want = oracle_at(&input, &call, 0);
    assert_energy_is(call.minima, &want, input.atoms, ERG_MIXED);
    assert_false(call.minima->converged);
    require(free_rms_force(&input, call.positions, find_movers(&input, NULL), want.forces) < 1);
    case_free(&input);
}

static double distance(const double *positions, size_t a, size_t b)
{
    double apart[3];
    nearest_image(NULL, positions + 3 * a, positions + 3 * b, INFINITY, apart);
    return sqrt(DOT(apart, apart));
}

/* Four Lennard-Jones atoms that start at one point end as a tetrahedron, with all six pairs at the well's bottom. */
static void test_tetrahedron(void **state)
{
    struct test_case input = case_blank(4, 1);
    for (size_t atom = 0; atom < 4; atom++)
        add_row(input.model, ERG_NONBONDED, NULL, VALUES(0, 0.3, 2));
    struct erg_minimization call = checked_minimum(&input, NULL, 1e-3, ((const struct trial *)*state)->precision);
    assert_near(call.minima->energy, -12, 1e-4);
    for (size_t a = 0; a < 4; a++)
        for (size_t b = 0; b < a; b++)
            assert_near(distance(call.positions, a, b), 0.3 * pow(2, 1.0 / 6), 1e-5);
    case_free(&input);
}

/* The frame spreads to many times the span that it started with. */
static void test_long_spring(void **state)
{
    struct test_case input = case_blank(2, 1);
    input.positions[3] = 0.1;
    add_row(input.model, ERG_BONDS, ATOMS(0, 1), VALUES(40, 100));
    struct erg_minimization call = checked_minimum(&input, NULL, 0.01, ((const struct trial *)*state)->precision);
    assert_near(distance(call.positions, 0, 1), 40, 1e-4);
    case_free(&input);
}

/* Atom 1 is held 1 nm from the origin, and a site halfway there is pulled towards (0, 3, 4). The other two atoms have
 * no mass. The site ends at (0, 0.3, 0.4), and its spring is 4.5 nm long. */
static void test_pendulum(void **state)
{
    struct test_case input = case_blank(4, 1);
    memcpy(input.positions, VALUES(0, 0, 0, 1.2, 0, 0, NAN, NAN, NAN, 0, 3, 4), 12 * sizeof(double));
    assert_ok(erg_model_add(input.model, ERG_MASSES, 4, NULL, VALUES(0, 1, 0, 0), 0));
    add_row(input.model, ERG_CONSTRAINTS, ATOMS(0, 1), VALUES(1));
    add_row(input.model, ERG_PAIR_SITES, ATOMS(2, 0, 1), VALUES(0.5, 0.5));
    add_row(input.model, ERG_BONDS, ATOMS(2, 3), VALUES(0, 8));
    struct erg_minimization call = checked_minimum(&input, NULL, 1e-4, ((const struct trial *)*state)->precision);
    const double want[] = { 0, 0, 0, 0, 0.6, 0.8, 0, 0.3, 0.4, 0, 3, 4 };
    for (size_t k = 0; k < ERG_COUNT(want); k++)
        assert_near(call.positions[k], want[k], k < 3 || k >= 9 ? 0 : 1e-5);
    assert_near(call.minima->energy, 81, 1e-4);
    case_free(&input);
}

/* Atoms that were given in other images come back in those, at the same minimum. */
static void test_images_are_kept(void **state)
{
    const struct trial *trial = *state;
    struct test_case input = start_of(trial->row);
    struct erg_minimization whole = call_for(&input, 1e-4), split = call_for(&input, 1e-4);
    double *shifts = allocate(3 * input.atoms, sizeof *shifts);
    for (size_t k = 0; k < 3 * input.atoms; k++)
        split.positions[k] += shifts[k] = ((double)(k / 3 % 5) - 2) * input.boxes[3 * (k / 3 % 3) + k % 3];
    whole.most_steps = split.most_steps = 30;
    minimize_on(shared_daemon(), &input, ERG_DOUBLE, &whole);
    minimize_on(shared_daemon(), &input, ERG_DOUBLE, &split);
    assert_int_equal(split.minima->steps, 30);
    for (size_t k = 0; k < 3 * input.atoms; k++)
        assert_near(split.positions[k] - shifts[k], whole.positions[k], 1e-7);
    case_free(&input);
}

/* `count` atoms from `first` are put on those from `onto`. */
static const struct clash {
    const char *name;
    size_t first, onto, count;
    double gap;
} clashes[] = {
    { "ala2-vacuum", 18, 1, 1, 0 },  { "ala2-obc", 11, 0, 11, 0 },   { "ala2-obc", 1, 0, 21, 0 },
    { "gb-obc1", 60, 10, 1, 0.002 }, { "lj-fluid", 500, 0, 100, 0 }, { "octahedron-pme", 602, 302, 30, 0 },
};

static void test_clash_is_escaped(void **state)
{
    const struct trial *trial = *state;
    const struct clash *clash = trial->row;
    struct test_case input = case_load(clash->name);
    input.frames = 1;
    for (size_t k = 0; k < 3 * clash->count; k++)
        input.positions[3 * clash->first + k] = input.positions[3 * clash->onto + k] + clash->gap;
    assert_int_equal(answers_alone(&input, trial->precision).request.statuses[0], ERG_CLASH);
    checked_minimum(&input, NULL, TOLERANCE, trial->precision);
    case_free(&input);
}

/* Paths part, so single minima differ either way. The mean difference may not be above 0 by two standard errors. */
static void test_as_low_as_openmm(void **state)
{
    const cJSON *row = ((const struct trial *)*state)->row;
    struct test_case input = case_load(row->string);
    const size_t starts = (size_t)json_number(row, "starts");
    const double *theirs = json_numbers(row, "energies", starts);
    scatter_starts(&input, starts, json_number(row, "noise"), (uint64_t)json_number(row, "seed"));
    struct erg_minimization call = call_for(&input, 0);
    minimize_on(shared_daemon(), &input, ERG_MIXED, &call);
    double mean = 0, square = 0;
    for (size_t start = 0; start < starts; start++) {
        assert_true(call.minima[start].converged);
        mean += (call.minima[start].energy - theirs[start]) / (double)starts;
        square += pow(call.minima[start].energy - theirs[start], 2) / (double)starts;
    }
    const double error = sqrt((square - mean * mean) / (double)(starts - 1));
    print_message("%s: %+.3f kJ/mol beside OpenMM, give or take %.3f\n", row->string, mean, error);
    require(mean <= 2 * error);
    case_free(&input);
}

int main(void)
{
    static const struct subject waters[] = { { "tip5p", .frozen_one_in = 7 }, { .name = "ewald" } };
    static const struct subject periodic[] = { { .name = "long-restraint" }, { .name = "octahedron-pme" } };
    for (const struct subject *subject = subjects; subject < subjects + ERG_COUNT(subjects); subject++)
        add_test_in_each_precision(text_of("%s%s%s", subject->name ? subject->name : subject->recipe.name,
                                           subject->rigidity ? ", all bonds" : "",
                                           subject->frozen_one_in ? ", partly frozen" : ""),
                                   test_minimum_is_stationary, subject);
    for (size_t k = 0; k < ERG_COUNT(waters); k++)
        add_test(waters[k].name, test_minimum_is_stationary, &waters[k]);
    for (size_t k = 0; k < 4; k++) {
        add_test_in_each_precision(text_of("a tight tolerance %zu", k), test_tight_tolerance, &subjects[k]);
        add_test(text_of("a hopeless tolerance %zu", k), test_hopeless_tolerance_ends, &subjects[k]);
    }
    add_test_in_each_precision("a tetrahedron", test_tetrahedron, NULL);
    add_test_in_each_precision("a long spring", test_long_spring, NULL);
    add_test_in_each_precision("a pendulum", test_pendulum, NULL);
    for (size_t k = 0; k < ERG_COUNT(periodic); k++)
        add_test(text_of("images: %s", periodic[k].name), test_images_are_kept, &periodic[k]);
    for (const struct clash *clash = clashes; clash < clashes + ERG_COUNT(clashes); clash++)
        (clash->count < MANY_CLASHING ? add_test_in_each_precision : add_test)(
            text_of("a clash of %zu in %s", clash->count, clash->name), test_clash_is_escaped, clash);
    cJSON *openmm = parse_json(read_text(data_path("minima.json"))), *row;
    cJSON_ArrayForEach (row, openmm)
        add_test(text_of("as low as OpenMM: %s", row->string), test_as_low_as_openmm, row);
    int status = run_added_tests();
    cJSON_Delete(openmm);
    return status;
}
