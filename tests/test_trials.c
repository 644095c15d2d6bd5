/* Changes of energy, with commits between them, against whole evaluations and the oracle. */
#include "tests/support/walk.h"

#include <math.h>
#include <string.h>

#define OPEN ERG_NO_CUTOFF
#define CUT ERG_CUTOFF_NONPERIODIC
#define BOXED ERG_CUTOFF_PERIODIC
#define LARGE 1000 /* atoms from which one round of steps is enough */
#define CANDIDATES 140
#define PLACES 300

static const struct recipe recipes[] = {
    { "two lone atoms", 2, OPEN, .no_bonded = true },
    { "no cutoff", 150, OPEN, .far_exclusions = true, .shuffled = true },
    { "bonded terms alone", 75, OPEN, .no_nonbonded = true, .impropers = true, .urey_bradleys = true },
    { "a cutoff and a switch with no box", 150, CUT, .switched = true },
    { "10,000 nm out", 70, OPEN, .offset = -1e4 },
    { "two crowds 1,000 nm apart", 150, CUT, .gap = 1000 },
    { "lone atoms in a box", 97, BOXED, .no_bonded = true },
    { "a reaction field", 150, BOXED, .far_exclusions = true },
    { "a switch in a skewed box", 216, BOXED, .skewed = true, .switched = true },
    { "a turned, left-handed box", 150, BOXED, .triclinic = true, .rotated = true, .left_handed = true },
    { "every row flagged periodic", 130, BOXED, .flagged_periodic = true },
    { "a box of 200 nm", 150, BOXED, .box_scale = 100 },
    { "a table with r^-4 and a switch", 150, BOXED, .lj_types = 6, .r4 = true, .switched = true },
    { "sites with no box", 70, OPEN, .sites = ALL_SITES },
    { "sites in a turned box", 150, ERG_PME, .sites = ALL_SITES, .triclinic = true, .rotated = true, .shuffled = true },
    { "Ewald with a large net charge", 70, ERG_EWALD, .charged = true, .far_exclusions = true },
    { "Ewald in a turned box", 70, ERG_EWALD, .triclinic = true, .rotated = true, .mesh = { 3, 7, 4 } },
    { "PME", 150, ERG_PME, .charged = true, .far_exclusions = true },
    { "PME on a coarse mesh", 70, ERG_PME, .skewed = true, .mesh = { 6, 5, 8 } },
    { "all of CHARMM", 150, ERG_PME, .urey_bradleys = true, .impropers = true, .cmaps = true, .lj_types = 9,
      .switched = true },
    { "LJPME", 150, ERG_LJPME, .triclinic = true, .far_exclusions = true },
    { "GB", 70, OPEN, .gb = true, .salt = true },
    { "GB with necks and sites", 70, CUT, .gb = true, .gb_form = ERG_GB_TANH, .necks = true, .sites = ALL_SITES },
    { "GB in a box", 150, BOXED, .gb = true, .gb_form = ERG_GB_HCT, .triclinic = true },
    { "a search with no box", 3100, CUT, .far_exclusions = true },
    { "a search in a box", 3100, BOXED, .skewed = true, .switched = true, .shuffled = true },
    { "a search with PME", 3100, ERG_PME, .triclinic = true, .far_exclusions = true, .mesh = { 18, 20, 21 } },
    { "a search with GB", 1025, CUT, .gb = true },
};

static const enum step_kind MOVING[] = {
    ONE_ATOM,     ONE_MOLECULE, SCATTERED_ATOMS,    TO_ANOTHER_IMAGE, MANY_ATOMS,     ONE_MOLECULE, EVERY_ATOM,
    ONE_MOLECULE, ONE_ATOM,     BOX_WITH_MOLECULES, ONE_MOLECULE,     BOX_WITH_ATOMS, ONE_MOLECULE,
};
static const enum step_kind SWITCHING[] = {
    DELETION, DELETION, ONE_MOLECULE, INSERTION, DELETION, SCATTERED_ATOMS, BOX_WITH_MOLECULES, INSERTION,
};

static struct walk walk_of(void **state)
{
    const struct trial *trial = *state;
    return walk_start(shared_daemon(), case_make(trial->row, 1, seed_of(trial->row)), trial->precision);
}

static void test_moves(void **state)
{
    struct walk walk = walk_of(state);
    walk_check_steps(&walk, MOVING, ERG_COUNT(MOVING), walk.input.atoms < LARGE ? 2 : 1);
    walk_end(&walk);
}

static void test_switches(void **state)
{
    struct walk walk = walk_of(state);
    for (size_t molecule = 1; molecule < walk.molecules; molecule++) /* The oracle is slow on many atoms. */
        walk.now.present[molecule] = random_below(&walk.seed, walk.molecules) < 12;
    assert_int_equal(walk_set(&walk, NULL), ERG_OK);
    walk_check_steps(&walk, SWITCHING, ERG_COUNT(SWITCHING), 1);
    walk_end(&walk);
}

static void test_case(void **state)
{
    static const enum step_kind KINDS[] = { ONE_MOLECULE, ONE_ATOM, ONE_MOLECULE, SCATTERED_ATOMS, MANY_ATOMS };
    const struct trial *trial = *state;
    if (!case_file(trial->row, "system.xml.gz"))
        skip();
    struct walk walk = walk_start(shared_daemon(), case_load(trial->row), trial->precision);
    walk_check_steps(&walk, KINDS, ERG_COUNT(KINDS), 2);
    walk_end(&walk);
}

/* Each moved atom of water under a reaction field adds 1e-4 kJ/mol of rounding in single precision. */
static void test_many_charged_atoms(void **state)
{
    static const enum step_kind KINDS[] = { MANY_ATOMS, ONE_MOLECULE, MANY_ATOMS, SCATTERED_ATOMS };
    (void)state;
    struct test_case input = case_load("ala2-pme");
    assert_ok(erg_model_set(input.model, ERG_METHOD, BOXED));
    struct walk walk = walk_start(shared_daemon(), input, ERG_MIXED);
    walk_check_steps(&walk, KINDS, ERG_COUNT(KINDS), 8);
    walk_end(&walk);
}

/* A change feels the rounding of every atom on the mesh, the more if it has a charge or turns a dipole right round. The
 * row is the share of waters that are made ions. No pair's energy jumps at this cutoff. */
static void test_large_meshes(void **state)
{
    enum { SOLUTE = 22, WATERS = 300 };
    const double ions = *(const double *)((const struct trial *)*state)->row;
    struct test_case cell = case_load("ala2-pme");
    const double settings[][2] = {
        { ERG_SWITCH, 0.8 }, { ERG_PME_ALPHA, 4.2 }, { ERG_PME_NX, 30 }, { ERG_PME_NY, 30 }, { ERG_PME_NZ, 30 }
    };
    for (size_t k = 0; k < ERG_COUNT(settings); k++)
        assert_ok(erg_model_set(cell.model, (enum erg_setting)settings[k][0], settings[k][1]));
    struct test_case input = case_tile(&cell, 2);
    uint64_t seed = 1;
    for (size_t atom = 0; atom < input.atoms; atom++)
        if (atom % cell.atoms >= SOLUTE && (atom % cell.atoms - SOLUTE) % 3 == 0 && random_between(&seed, 0, 1) < ions)
            input.model->tables[ERG_NONBONDED].values[3 * atom] += random_below(&seed, 2) ? 1 : -1;
    struct erg_move moves[WATERS][2];
    int32_t hydrogens[WATERS][2];
    double places[WATERS][6], changes[2][2 * WATERS];
    for (size_t water = 0; water < WATERS; water++) {
        const size_t oxygen = SOLUTE + 3 * water;
        for (size_t k = 0; k < 6; k++) {
            hydrogens[water][k / 3] = (int32_t)(oxygen + 1 + k / 3);
            places[water][k] = 2 * input.positions[3 * oxygen + k % 3] - input.positions[3 * oxygen + 3 + k];
        }
        moves[water][0] = (struct erg_move){ .count = 2, .atoms = hydrogens[water], .positions = places[water] };
        moves[water][1] = (struct erg_move){ .kind = ERG_MOVE_DELETE, .molecule = 1 + water };
    }
    for (enum erg_precision precision = ERG_MIXED; precision <= ERG_DOUBLE; precision++) {
        erg_handle *handle = daemon_open(shared_daemon(), input.model, precision);
        assert_ok(erg_set_state(handle, input.positions, input.boxes, NULL, NULL));
        assert_ok(erg_trial(handle, *moves, (size_t)2 * WATERS, changes[precision]));
        erg_close(handle);
    }
    size_t in_floats = 0;
    for (size_t k = 0; k < (size_t)2 * WATERS; k++) {
        assert_near(changes[ERG_MIXED][k], changes[ERG_DOUBLE][k], difference_tolerance(changes[ERG_DOUBLE][k]));
        in_floats += changes[ERG_MIXED][k] != changes[ERG_DOUBLE][k];
    }
    assert_true(ions > 0 || in_floats > WATERS);
    case_free(&input);
    case_free(&cell);
}

/* A restraint counts only while both of its molecules are there. */
static void test_restraint(void **state)
{
    static const struct recipe recipe = { "restrained", 64, ERG_PME, .triclinic = true };
    struct test_case input = case_make(&recipe, 1, 1);
    for (int32_t atom = 3; atom < 20; atom += 8)
        assert_ok(erg_model_add(input.model, ERG_BONDS, 1, ATOMS(atom, atom + 33), VALUES(0.8, 50),
                                atom == 3 ? ERG_PERIODIC : 0));
    struct walk walk = walk_start(shared_daemon(), input, ((const struct trial *)*state)->precision);
    walk_check_steps(&walk, MOVING, ERG_COUNT(MOVING), 3);
    walk_check_steps(&walk, SWITCHING, ERG_COUNT(SWITCHING), 3);
    walk_end(&walk);
}

static void test_emptying_and_filling(void **state)
{
    struct walk walk = walk_of(state);
    while (memchr(walk.now.present, 1, walk.molecules))
        walk_check_steps(&walk, (const enum step_kind[]){ DELETION }, 1, 8);
    assert_int_equal(walk_set(&walk, NULL), ERG_OK);
    while (memchr(walk.now.present, 0, walk.molecules))
        walk_check_steps(&walk, (const enum step_kind[]){ INSERTION }, 1, 8);
    walk_end(&walk);
}

static void test_many_candidates(void **state)
{
    static const enum step_kind KINDS[] = { ONE_MOLECULE, ONE_ATOM, DELETION, INSERTION, SCATTERED_ATOMS };
    struct walk walk = walk_of(state);
    walk.now.present[1] = walk.now.present[4] = 0;
    assert_int_equal(walk_set(&walk, NULL), ERG_OK);
    for (size_t round = 0; round < 2; round++) {
        struct step steps[CANDIDATES];
        struct erg_move moves[CANDIDATES];
        double together[CANDIDATES], alone[CANDIDATES];
        for (size_t k = 0; k < CANDIDATES; k++) {
            steps[k] = walk_draw(&walk, k == 7 ? EVERY_ATOM : k == 9 ? MANY_ATOMS : KINDS[k % ERG_COUNT(KINDS)]);
            moves[k] = steps[k].move;
        }
        if (round == 1) /* The commit then rides on a lone trial. */
            assert_ok(erg_trial(walk.handle, moves, 1, alone));
        assert_ok(erg_trial(walk.handle, moves, CANDIDATES, together));
        for (size_t k = round == 1; k < CANDIDATES; k++)
            assert_ok(erg_trial(walk.handle, &moves[k], 1, &alone[k]));
        assert_same_bits(together, alone, CANDIDATES);

        size_t chosen = CANDIDATES - 3 - round;
        assert_change(&walk, together[chosen], walk_energy(&walk, &walk.now), walk_energy(&walk, &steps[chosen].after));
        assert_ok(erg_trial(walk.handle, moves, CANDIDATES, together));
        assert_ok(erg_commit(walk.handle, chosen));
        walk.now = steps[chosen].after;
    }
    assert_state(&walk);
    walk_end(&walk);
}

static void test_widom(void **state)
{
    struct walk walk = walk_of(state);
    walk.now.present[2] = 0;
    assert_int_equal(walk_set(&walk, NULL), ERG_OK);
    struct step steps[3] = { walk_draw(&walk, INSERTION), walk_draw(&walk, INSERTION), walk_draw(&walk, INSERTION) };
    const size_t width = 3 * steps->move.count, spoilt = PLACES / 2;
    double *places = allocate(PLACES * width, sizeof *places), changes[PLACES];
    for (size_t k = 0; k < PLACES; k++)
        memcpy(places + k * width, steps[k % 3].move.positions, width * sizeof *places);
    for (size_t k = 0; k < width; k++)
        places[spoilt * width + k] = NAN;
    assert_ok(erg_widom(walk.handle, 2, PLACES, places, changes));
    for (size_t k = 0; k < 3; k++)
        assert_change(&walk, changes[k], walk_energy(&walk, &walk.now), walk_energy(&walk, &steps[k].after));
    for (size_t k = 3; k < PLACES; k++)
        require(k == spoilt ? isnan(changes[k]) : changes[k] == changes[k % 3]);
    assert_state(&walk);
    walk_end(&walk);
}

static const struct recipe *recipe_called(const char *name)
{
    for (size_t k = 0; k < ERG_COUNT(recipes); k++)
        if (!strcmp(recipes[k].name, name))
            return &recipes[k];
    fail_test("there is no recipe called %s", name);
}

int main(void)
{
    static const char *const CASES[] = { "lj-fluid", "ala2-pme", "tip5p", "long-restraint", "water-rf", "dhfr-pme" };
    static const char *const VARIED[] = { "a table with r^-4 and a switch",
                                          "sites in a turned box",
                                          "LJPME",
                                          "Ewald with a large net charge",
                                          "no cutoff",
                                          "GB" };
    for (size_t k = 0; k < ERG_COUNT(recipes); k++) {
        add_test_in_each_precision(text_of("moves: %s", recipes[k].name), test_moves, &recipes[k]);
        add_test_in_each_precision(text_of("switches: %s", recipes[k].name), test_switches, &recipes[k]);
    }
    for (size_t k = 0; k < ERG_COUNT(CASES); k++)
        add_test_in_each_precision(CASES[k], test_case, CASES[k]);
    for (size_t k = 0; k < ERG_COUNT(VARIED); k++) {
        const struct recipe *recipe = recipe_called(VARIED[k]);
        add_test_in_each_precision(text_of("many candidates: %s", VARIED[k]), test_many_candidates, recipe);
        add_test_in_each_precision(text_of("Widom: %s", VARIED[k]), test_widom, recipe);
    }
    add_test_in_each_precision("emptying and filling", test_emptying_and_filling, recipe_called(VARIED[3]));
    static const double IONS[] = { 0, 0.1, 1 };
    for (size_t k = 0; k < ERG_COUNT(IONS); k++)
        add_test(text_of("large meshes: %g of the waters charged", IONS[k]), test_large_meshes, &IONS[k]);
    add_test("many charged atoms", test_many_charged_atoms, NULL);
    add_test_in_each_precision("restraints", test_restraint, NULL);
    return run_added_tests();
}
