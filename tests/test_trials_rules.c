/* What trials promise beside their numbers: errors and rejections change nothing, and clashes are statuses. */
#include "tests/support/walk.h"

#include <math.h>
#include <string.h>

#define ABSENT 2 /* a molecule of eight atoms */
#define SIGMA 0.3
#define EPSILON 0.8

static const struct recipe BOXED = { "boxed", 64, ERG_PME, .triclinic = true };

static enum erg_precision precision_of(void **state)
{
    return ((const struct trial *)*state)->precision;
}

static struct walk walk_with_one_absent(void **state)
{
    struct walk walk = walk_start(shared_daemon(), case_make(&BOXED, 1, 5), precision_of(state));
    require(walk.molecules == 8 && walk.molecule_of[8 * (size_t)ABSENT] == ABSENT);
    walk.now.present[ABSENT] = 0;
    assert_int_equal(walk_set(&walk, NULL), ERG_OK);
    return walk;
}

static double change_of(erg_handle *handle, struct erg_move move)
{
    double change;
    assert_ok(erg_trial(handle, &move, 1, &change));
    return change;
}

static double running_energy(erg_handle *handle)
{
    double energy;
    assert_ok(erg_get_state(handle, NULL, NULL, NULL, &energy));
    return energy;
}

static void test_molecules(void **state)
{
    (void)state;
    struct test_case input = case_blank(6, 1);
    add_row(input.model, ERG_BONDS, ATOMS(4, 1), VALUES(0.1, 2e5));
    add_row(input.model, ERG_CONSTRAINTS, ATOMS(2, 5), VALUES(0.1));
    add_row(input.model, ERG_BONDS, ATOMS(0, 3), VALUES(1.5, 10)); /* a restraint */
    int32_t molecule_of[6];
    assert_int_equal(erg_model_molecules(input.model, NULL), 4);
    assert_int_equal(erg_model_molecules(input.model, molecule_of), 4);
    assert_memory_equal(molecule_of, ATOMS(0, 1, 2, 3, 1, 2), sizeof molecule_of);
    assert_error(erg_model_molecules(NULL, molecule_of), ERG_E_ARGUMENT, "null");
    case_free(&input);
}

static void test_no_state(void **state)
{
    struct test_case input = case_make(&BOXED, 1, 5);
    erg_handle *handle = daemon_open(shared_daemon(), input.model, precision_of(state));
    const struct erg_move move = { ERG_MOVE_DELETE, .molecule = 0 };
    double result = 7;
    for (int pass = 0; pass < 2; pass++) {
        assert_error(erg_trial(handle, &move, 1, &result), ERG_E_ARGUMENT, "no state");
        assert_error(erg_widom(handle, 0, 1, input.positions, &result), ERG_E_ARGUMENT, "no state");
        assert_error(erg_get_state(handle, NULL, NULL, NULL, &result), ERG_E_ARGUMENT, "no state");
        assert_error(erg_commit(handle, 0), ERG_E_ARGUMENT, "no trial");
        input.positions[4] = INFINITY;
        assert_int_equal(erg_set_state(handle, input.positions, NULL, NULL, NULL), ERG_INVALID);
    }
    assert_error(erg_trial(NULL, &move, 1, &result), ERG_E_ARGUMENT, "NULL");
    require(result == 7);
    erg_close(handle);
    case_free(&input);
}

static void make_every_error(const struct walk *walk)
{
    const double *places = *walk->now.positions, small[9] = { 1, 0, 0, 0, 1, 0, 0, 0, 1 };
    const struct {
        struct erg_move move;
        int code;
        const char *words;
    } bad[] = {
        { { ERG_MOVE_ATOMS, 2, ATOMS(0, 64), .positions = places }, ERG_E_ARGUMENT, "atom 64 is out of range" },
        { { ERG_MOVE_ATOMS, 1, ATOMS(-1), .positions = places }, ERG_E_ARGUMENT, "atom -1 is out of range" },
        { { ERG_MOVE_ATOMS, 3, ATOMS(5, 1, 5), .positions = places }, ERG_E_ARGUMENT, "atom 5 twice" },
        { { ERG_MOVE_ATOMS, 1, ATOMS(8 * ABSENT), .positions = places }, ERG_E_ARGUMENT, "absent" },
        { { ERG_MOVE_ATOMS, SIZE_MAX, ATOMS(0), .positions = places }, ERG_E_ARGUMENT, "the model has 64" },
        { { ERG_MOVE_ATOMS, 1, ATOMS(0), .positions = NULL }, ERG_E_ARGUMENT, "positions" },
        { { ERG_MOVE_INSERT, .molecule = 1, .positions = places }, ERG_E_ARGUMENT, "present already" },
        { { ERG_MOVE_INSERT, .molecule = ABSENT }, ERG_E_ARGUMENT, "positions" },
        { { ERG_MOVE_DELETE, .molecule = ABSENT }, ERG_E_ARGUMENT, "absent already" },
        { { ERG_MOVE_DELETE, .molecule = 8 }, ERG_E_ARGUMENT, "molecule 8 is out of range" },
        { { ERG_MOVE_BOX, .box = NULL }, ERG_E_ARGUMENT, "new box" },
        { { ERG_MOVE_BOX, .box = small }, ERG_E_BOX, "too small" },
        { { ERG_MOVE_BOX + 1, .count = 0 }, ERG_E_ARGUMENT, "unknown kind" },
    };
    double results[2] = { 7, 7 };
    for (size_t k = 0; k < ERG_COUNT(bad); k++) {
        const struct erg_move moves[] = { { ERG_MOVE_DELETE, .molecule = 0 }, bad[k].move };
        assert_error(erg_trial(walk->handle, &bad[k].move, 1, results), bad[k].code, bad[k].words);
        assert_error(erg_trial(walk->handle, moves, 2, results), bad[k].code, "candidate 1");
    }
    assert_error(erg_trial(walk->handle, NULL, 1, results), ERG_E_ARGUMENT, "needs moves");
    assert_error(erg_widom(walk->handle, 0, 1, places, results), ERG_E_ARGUMENT, "present already");
    assert_error(erg_widom(walk->handle, ABSENT, 1, NULL, results), ERG_E_ARGUMENT, "positions");
    assert_error(erg_set_state(walk->handle, NULL, NULL, NULL, results), ERG_E_ARGUMENT, "positions");
    assert_error(erg_set_state(walk->handle, places, small, NULL, results), ERG_E_BOX, "too small");
    assert_error(erg_commit(walk->handle, 1), ERG_E_ARGUMENT, "trial");
    require(results[0] == 7 && results[1] == 7);
    double spoilt[64][3] = { { 0, NAN, 0 } };
    assert_int_equal(erg_set_state(walk->handle, *spoilt, NULL, NULL, results), ERG_INVALID);
    require(isnan(results[0]));
}

/* One of two equal walks also makes every error, and a trial of every kind that it rejects. */
static void test_errors_and_rejections_change_nothing(void **state)
{
    struct walk plain = walk_with_one_absent(state), troubled = walk_with_one_absent(state);
    for (int round = 0; round < 4; round++) {
        for (enum step_kind kind = ONE_ATOM; kind <= INSERTION; kind++)
            require(isfinite(change_of(troubled.handle, walk_draw(&troubled, kind).move)));
        struct step step = walk_draw(&plain, round == 2 ? BOX_WITH_MOLECULES : ONE_MOLECULE);
        require(change_of(troubled.handle, step.move) == change_of(plain.handle, step.move));
        make_every_error(&troubled);
        assert_ok(erg_commit(plain.handle, 0));
        assert_ok(erg_commit(troubled.handle, 0));
        assert_error(erg_commit(troubled.handle, 0), ERG_E_ARGUMENT, "no trial");
        plain.now = troubled.now = step.after;
        make_every_error(&troubled);
        require(running_energy(troubled.handle) == running_energy(plain.handle));
    }
    assert_state(&troubled);
    walk_end(&plain);
    walk_end(&troubled);
}

static void test_a_commit_needs_no_arrays(void **state)
{
    struct walk walk = walk_with_one_absent(state);
    struct step step = walk_draw(&walk, ONE_MOLECULE);
    require(isfinite(change_of(walk.handle, step.move)));
    memset((void *)step.move.positions, 0xff, step.move.count * sizeof(double[3]));
    memset((void *)step.move.atoms, 0xff, step.move.count * sizeof(int32_t));
    double change;
    assert_ok(erg_widom(walk.handle, ABSENT, 1, walk.now.positions[8 * (size_t)ABSENT], &change));
    assert_ok(erg_commit(walk.handle, 0));
    walk.now = step.after;
    walk_check_steps(&walk, (const enum step_kind[]){ ONE_MOLECULE }, 1, 3);
    require(change_of(walk.handle, (struct erg_move){ ERG_MOVE_ATOMS, .count = 0 }) == 0);
    assert_int_equal(walk_set(&walk, NULL), ERG_OK);
    assert_error(erg_commit(walk.handle, 0), ERG_E_ARGUMENT, "no trial");
    walk_end(&walk);
}

static void test_absent_positions_are_ignored(void **state)
{
    struct walk walk = walk_with_one_absent(state);
    const struct erg_move moves[] = { walk_draw(&walk, INSERTION).move, walk_draw(&walk, BOX_WITH_MOLECULES).move };
    double want[3] = { running_energy(walk.handle) }, got[3];
    assert_ok(erg_trial(walk.handle, moves, 2, want + 1));
    for (size_t atom = 8 * (size_t)ABSENT; atom < 8 * (size_t)ABSENT + 8; atom++)
        memcpy(walk.now.positions[atom], atom % 2 ? VALUES(NAN, INFINITY, 1e300) : *walk.now.positions,
               sizeof(double[3]));
    assert_int_equal(walk_set(&walk, got), ERG_OK);
    assert_ok(erg_trial(walk.handle, moves, 2, got + 1));
    assert_same_bits(got, want, 3);
    walk_end(&walk);
}

static void test_only_sites_may_be_invalid(void **state)
{
    static const struct recipe recipe = { "open", 16, ERG_NO_CUTOFF, .sites = ALL_SITES };
    struct walk walk = walk_start(shared_daemon(), case_make(&recipe, 1, 5), precision_of(state));
    walk.input.positions[7] = NAN;
    assert_int_equal(erg_set_state(walk.handle, walk.input.positions, NULL, NULL, NULL), ERG_INVALID);
    const struct erg_move site = { ERG_MOVE_ATOMS, 1, ATOMS(16), .positions = VALUES(NAN, 5, 5) };
    assert_near(change_of(walk.handle, site), 0, 1e-9);
    assert_ok(erg_commit(walk.handle, 0));
    assert_state(&walk);
    walk_end(&walk);
}

static void test_invalid_candidates(void **state)
{
    struct walk walk = walk_with_one_absent(state);
    struct step good = walk_draw(&walk, ONE_ATOM), spoilt = walk_draw(&walk, BOX_WITH_ATOMS);
    spoilt.after.positions[3][1] = NAN;
    const struct erg_move moves[] = {
        { ERG_MOVE_ATOMS, 1, ATOMS(0), .positions = VALUES(0, NAN, 0) },
        spoilt.move,
        { ERG_MOVE_ATOMS, 1, ATOMS(0), .positions = VALUES(0, 0, 2 * ERG_MAX_COORDINATE) },
        good.move,
    };
    double changes[4];
    assert_ok(erg_trial(walk.handle, moves, 4, changes));
    for (size_t k = 0; k < 3; k++) {
        require(isnan(changes[k]));
        assert_error(erg_commit(walk.handle, k), ERG_E_ARGUMENT, "invalid");
    }
    assert_change(&walk, changes[3], walk_energy(&walk, &walk.now), walk_energy(&walk, &good.after));
    walk_end(&walk);
}

/* Four argon-like atoms along x, whose energy has a closed form. */

static double line_energy(const double x[4])
{
    double energy = 0;
    for (size_t i = 0; i < 4; i++)
        for (size_t j = 0; j < i; j++)
            energy += 4 * EPSILON * (pow(SIGMA / (x[i] - x[j]), 12) - pow(SIGMA / (x[i] - x[j]), 6));
    return energy;
}

static struct walk walk_on_a_line(void **state, const double x[4])
{
    struct test_case input = case_blank(4, 1);
    for (size_t atom = 0; atom < 4; atom++) {
        add_row(input.model, ERG_NONBONDED, NULL, VALUES(0, SIGMA, EPSILON));
        input.positions[3 * atom] = x[atom];
    }
    return walk_start(shared_daemon(), input, precision_of(state));
}

static double commit_to(const struct walk *walk, int32_t atom, double x)
{
    double change =
        change_of(walk->handle, (struct erg_move){ ERG_MOVE_ATOMS, 1, &atom, .positions = VALUES(x, 0, 0) });
    assert_ok(erg_commit(walk->handle, 0));
    return change;
}

static void test_hard_places(void **state)
{
    static const struct {
        int32_t atom;
        double x;
    } moves[] = {
        { 1, 0.04 },                                         /* into a near clash, of 1e11 kJ/mol */
        { 3, 1.31 },       { 1, -0.04 }, { 1, 0.040000001 }, /* small changes beside it, and of it */
        { 1, 0.45 },                                         /* and out again */
        { 0, 64.8 },       { 1, 65.12 }, { 0, 1e6 },         { 1, 1e6 + 0.31 },
        { 1, 1e6 + 0.29 }, { 0, 0 },     { 1, 0.4 },         { 3, 1.2 },
    };
    double x[4] = { 0, 0.4, 0.8, 1.2 };
    struct walk walk = walk_on_a_line(state, x);
    assert_error(erg_trial(walk.handle, &(struct erg_move){ ERG_MOVE_BOX, .box = walk.now.box }, 1, x), ERG_E_BOX,
                 "not periodic");
    for (size_t k = 0; k < ERG_COUNT(moves); k++) {
        double before = line_energy(x);
        x[moves[k].atom] = moves[k].x;
        double after = line_energy(x);
        assert_near(commit_to(&walk, moves[k].atom, moves[k].x), after - before, difference_tolerance(after - before));
        assert_near(running_energy(walk.handle), after, energy_tolerance(walk.precision, fabs(after), 4));
    }
    walk_end(&walk);
}

/* With no Lennard-Jones to keep them apart, a step of the words is a large share of their distance. */
static void test_bare_charges(void **state)
{
    struct test_case input = case_blank(2, 1);
    add_row(input.model, ERG_NONBONDED, NULL, VALUES(0.4, 0.1, 0));
    add_row(input.model, ERG_NONBONDED, NULL, VALUES(-0.4, 0.1, 0));
    input.positions[3] = 0.5;
    struct walk walk = walk_start(shared_daemon(), input, precision_of(state));
    for (int k = 0; k < 30; k++) {
        double r = 2e-5 * pow(1.3, k), want = -0.16 * COULOMB_CONSTANT * (1 / r - 1 / 0.5);
        const struct erg_move move = { ERG_MOVE_ATOMS, 1, ATOMS(1), .positions = VALUES(r, 0, 0) };
        assert_near(change_of(walk.handle, move), want, difference_tolerance(want));
    }
    walk_end(&walk);
}

static void test_clashes(void **state)
{
    double x[4] = { 0, 0.4, 0.8, 1.2 }, energy;
    struct walk walk = walk_on_a_line(state, x);
    for (int way = 0; way < 2; way++) {
        walk.now.positions[1][0] = 0;
        if (way)
            assert_int_equal(walk_set(&walk, NULL), ERG_CLASH);
        else
            require(commit_to(&walk, 1, 0) == INFINITY);
        require(commit_to(&walk, 3, 1.2) == INFINITY);
        assert_int_equal(erg_get_state(walk.handle, NULL, NULL, NULL, &energy), ERG_CLASH);
        require(energy == INFINITY);
        require(change_of(walk.handle, (struct erg_move){ ERG_MOVE_DELETE, .molecule = 0 }) == -INFINITY);
        require(commit_to(&walk, 1, x[1]) == -INFINITY);
        walk.now.positions[1][0] = x[1];
        assert_near(running_energy(walk.handle), line_energy(x), energy_tolerance(walk.precision, 0, 4));
        assert_near(commit_to(&walk, 3, 1.15), line_energy(VALUES(0, 0.4, 0.8, 1.15)) - line_energy(x), 1e-3);
    }
    walk_end(&walk);
}

int main(void)
{
    add_test("molecules", test_molecules, NULL);
    add_test("no state", test_no_state, NULL);
    add_test_in_each_precision("errors and rejections change nothing", test_errors_and_rejections_change_nothing, NULL);
    add_test_in_each_precision("a commit needs no arrays", test_a_commit_needs_no_arrays, NULL);
    add_test_in_each_precision("absent positions are ignored", test_absent_positions_are_ignored, NULL);
    add_test_in_each_precision("only sites may be invalid", test_only_sites_may_be_invalid, NULL);
    add_test_in_each_precision("invalid candidates", test_invalid_candidates, NULL);
    add_test_in_each_precision("near clashes and far places", test_hard_places, NULL);
    add_test_in_each_precision("bare charges", test_bare_charges, NULL);
    add_test_in_each_precision("clashes", test_clashes, NULL);
    return run_added_tests();
}
