/* Moving an atom by a box vector changes nothing, and a long restraint sees whole molecules. */
#include "tests/support/physics.h"

#include <math.h>

#define BOX_NM 3.0
#define CHAIN_ATOMS 9

/* Each atom from `first` on goes up to three boxes along each vector. */
static void scatter(const struct test_case *input, size_t frame, size_t first)
{
    uint64_t seed = frame;
    double *positions = case_positions(input, frame);
    const double *box = input->boxes ? case_box(input, frame) : input->model->box;
    for (size_t atom = first; atom < input->atoms; atom++)
        for (size_t v = 0; v < 3; v++) {
            double times = (double)random_below(&seed, 7) - 3;
            for (size_t k = 0; k < 3; k++)
                positions[3 * atom + k] += times * box[3 * v + k];
        }
}

static void test_case_scattered(void **state)
{
    const struct trial *trial = *state;
    struct test_case input = case_load(trial->row);
    for (size_t frame = 0; frame < input.frames; frame++)
        scatter(&input, frame, 0);
    struct answers answers = answers_alone(&input, trial->precision);
    for (size_t frame = 0; frame < input.frames; frame++) {
        struct result got = answers_result(&answers, input.model, frame);
        assert_expected(&got, &input, frame, trial->precision);
    }
    case_free(&input);
}

static const struct recipe recipes[] = {
    { "a cuboid", 150, ERG_CUTOFF_PERIODIC, .far_exclusions = true },
    { "a rotated triclinic box", 150, ERG_CUTOFF_PERIODIC, .triclinic = true, .rotated = true },
    { "GB", 70, ERG_CUTOFF_PERIODIC, .gb = true, .triclinic = true },
    { "GB and constraints", 70, ERG_CUTOFF_PERIODIC, .gb = true, .no_nonbonded = true },
    { "rows flagged periodic", 70, ERG_CUTOFF_PERIODIC, .flagged_periodic = true, .triclinic = true },
    { "Ewald", 70, ERG_EWALD, .far_exclusions = true },
    { "PME", 150, ERG_PME, .triclinic = true, .rotated = true, .far_exclusions = true },
    { "LJPME", 70, ERG_LJPME, .triclinic = true },
    { "CHARMM's terms", 70, ERG_PME, .urey_bradleys = true, .impropers = true, .cmaps = true, .triclinic = true },
    { "the parents of sites", 150, ERG_PME, .sites = ALL_SITES, .triclinic = true, .rotated = true },
    { "custom forces", 100, ERG_PME, .customs = UNANCHORED, .sites = ALL_SITES, .triclinic = true, .rotated = true },
    { "custom forces alone", 70, ERG_CUTOFF_PERIODIC, .customs = ALL_CUSTOMS, .no_nonbonded = true, .triclinic = true },
    { "custom rows flagged periodic", 70, ERG_CUTOFF_PERIODIC, .customs = CUSTOM_ROWS, .flagged_periodic = true },
    { "thousands of atoms", 3500, ERG_PME, .triclinic = true, .mesh = { 25, 24, 27 } },
};

static void test_recipe_scattered(void **state)
{
    const struct trial *trial = *state;
    struct test_case input = case_make(trial->row, 1, 4);
    struct result want = oracle(&input, 0);
    scatter(&input, 0, 0);
    assert_first_frame(&input, &want, trial->precision);
    /* Other vectors for the same lattice. */
    for (size_t k = 0; k < 3; k++) {
        input.boxes[6 + k] += 2 * input.boxes[3 + k] - 3 * input.boxes[k];
        input.boxes[3 + k] += 2 * input.boxes[k];
    }
    assert_first_frame(&input, &want, trial->precision);
    case_free(&input);
}

/* One frame of atoms in a periodic cube, with no pair energy. */
static struct test_case inert_atoms(size_t atoms)
{
    struct test_case input = case_blank(atoms, 1);
    assert_ok(erg_model_set(input.model, ERG_METHOD, ERG_CUTOFF_PERIODIC));
    assert_ok(erg_model_set_box(input.model, VALUES(BOX_NM, 0, 0, 0, BOX_NM, 0, 0, 0, BOX_NM)));
    for (size_t atom = 0; atom < atoms; atom++)
        add_row(input.model, ERG_NONBONDED, NULL, VALUES(0, 0.3, 0));
    return input;
}

static const struct bond_rule {
    const char *name;
    double length, k;
    bool nearest; /* else the two atoms are separate molecules, which stay where they were given */
    bool excepted, constrained, flagged;
} bond_rules[] = {
    { "a stiff short bond is chemical", 0.15, 5e4, true, .excepted = false },
    { "the shortest chemical bond", 0.05, 5e4, true, .excepted = false },
    { "the longest chemical bond", 0.25, 5e4, true, .excepted = false },
    { "a soft bond is a restraint", 0.15, 4.9e4, false, .excepted = false },
    { "a stiff bond that is too short is a restraint", 0.04, 5e4, false, .excepted = false },
    { "a stiff bond that is too long is a restraint", 0.26, 5e4, false, .excepted = false },
    { "a soft bond on an exception is chemical", 0.5, 1250, true, .excepted = true },
    { "a long bond on an exception is a restraint", 0.51, 1250, false, .excepted = true },
    { "a restraint along a constraint", 0.8, 100, true, .constrained = true },
    { "a restraint flagged periodic", 0.8, 100, true, .flagged = true },
};

static void test_bond_rule(void **state)
{
    const struct trial *trial = *state;
    const struct bond_rule *rule = trial->row;
    struct test_case input = inert_atoms(2);
    assert_ok(erg_model_add(input.model, ERG_BONDS, 1, ATOMS(0, 1), VALUES(rule->length, rule->k),
                            rule->flagged ? ERG_PERIODIC : 0));
    if (rule->excepted)
        add_row(input.model, ERG_EXCEPTIONS, ATOMS(1, 0), VALUES(0, 1, 0));
    if (rule->constrained)
        add_row(input.model, ERG_CONSTRAINTS, ATOMS(1, 0), VALUES(rule->length));
    input.positions[3] = BOX_NM + rule->length + 0.1;
    double stretch = rule->nearest ? 0.1 : BOX_NM + 0.1, energy = rule->k / 2 * stretch * stretch;
    double forces[6] = { [0] = rule->k * stretch, [3] = -rule->k * stretch };
    assert_first_frame(&input, &(struct result){ energy, { [ERG_TERM_BOND] = energy }, forces, NULL },
                       trial->precision);
    case_free(&input);
}

/* A helix of constrained atoms that is longer than half the box. */
static void add_chain(const struct test_case *input, int32_t first, double y)
{
    for (int32_t n = 0; n < CHAIN_ATOMS; n++) {
        double *position = input->positions + 3 * (size_t)(first + n);
        position[0] = 0.3 * n;
        position[1] = y + 0.2 * cos(2.0 * n);
        position[2] = 0.2 * sin(2.0 * n);
        if (n)
            add_row(input->model, ERG_CONSTRAINTS, ATOMS(first + n - 1, first + n), VALUES(0.45));
    }
}

static void test_long_rows_in_one_molecule(void **state)
{
    const struct trial *trial = *state;
    struct test_case input = inert_atoms(CHAIN_ATOMS);
    add_chain(&input, 0, 0);
    add_row(input.model, ERG_BONDS, ATOMS(8, 0), VALUES(1, 50));
    add_row(input.model, ERG_BONDS, ATOMS(2, 4), VALUES(0.5, 300));
    add_row(input.model, ERG_BONDS, ATOMS(2, 5), VALUES(0.5, 300));
    add_row(input.model, ERG_ANGLES, ATOMS(0, 1, 8), VALUES(1, 40));
    add_row(input.model, ERG_TORSIONS, ATOMS(0, 1, 8, 7), VALUES(3, 0.4, 20));
    add_row(input.model, ERG_RB_TORSIONS, ATOMS(8, 1, 0, 6), VALUES(1, -9, 8, 7, -6, 5));
    add_row(input.model, ERG_UREY_BRADLEYS, ATOMS(1, 7), VALUES(1, 30));
    add_row(input.model, ERG_IMPROPERS, ATOMS(7, 0, 2, 8), VALUES(1, 20));
    add_row(input.model, ERG_CMAP_SIZES, NULL, VALUES(3));
    assert_ok(erg_model_add(input.model, ERG_CMAP_ENERGIES, 9, NULL, VALUES(3, -1, 4, 1, -5, 9, 2, -6, 5), 0));
    add_row(input.model, ERG_CMAPS, ATOMS(0, 1, 2, 3, 2, 8, 7, 0), VALUES(0));
    struct result want = oracle(&input, 0);
    scatter(&input, 0, 0);
    assert_first_frame(&input, &want, trial->precision);
    case_free(&input);
}

/* Nothing but its parents ties the site to the chain's far end. */
static void test_long_restraint_on_a_site(void **state)
{
    const struct trial *trial = *state;
    struct test_case input = inert_atoms(CHAIN_ATOMS + 1);
    add_chain(&input, 0, 0);
    add_row(input.model, ERG_OUT_OF_PLANE_SITES, ATOMS(CHAIN_ATOMS, 8, 7, 6), VALUES(0.2, 0.1, 1.5));
    add_row(input.model, ERG_BONDS, ATOMS(0, CHAIN_ATOMS), VALUES(1, 50));
    struct result want = oracle(&input, 0);
    scatter(&input, 0, 0);
    assert_first_frame(&input, &want, trial->precision);
    case_free(&input);
}

/* The second molecule lies two boxes away, where its first atom holds it however the others are wrapped. */
static void test_restraint_between_molecules(void **state)
{
    const struct trial *trial = *state;
    struct test_case input = inert_atoms(2 * CHAIN_ATOMS), first_molecule = input;
    add_chain(&input, 0, 0);
    add_chain(&input, CHAIN_ATOMS, 2 * BOX_NM + 1);
    add_row(input.model, ERG_BONDS, ATOMS(3, 2 * CHAIN_ATOMS - 1), VALUES(1, 50));
    struct result want = oracle(&input, 0);
    first_molecule.atoms = CHAIN_ATOMS;
    scatter(&first_molecule, 0, 1);
    scatter(&input, 0, CHAIN_ATOMS + 1);
    assert_first_frame(&input, &want, trial->precision);
    case_free(&input);
}

int main(void)
{
    static const char *const cases[] = { "lj-fluid",       "solute-rf-triclinic", "gb-periodic",
                                         "long-restraint", "octahedron-pme",      "tip5p",
                                         "ljpme" };
    for (size_t k = 0; k < ERG_COUNT(cases); k++)
        add_test_in_each_precision(cases[k], test_case_scattered, cases[k]);
    for (size_t k = 0; k < ERG_COUNT(recipes); k++)
        add_test_in_each_precision(recipes[k].name, test_recipe_scattered, &recipes[k]);
    for (size_t k = 0; k < ERG_COUNT(bond_rules); k++)
        add_test_in_each_precision(bond_rules[k].name, test_bond_rule, &bond_rules[k]);
    add_test_in_each_precision("long rows in one molecule", test_long_rows_in_one_molecule, NULL);
    add_test_in_each_precision("a long restraint on a site", test_long_restraint_on_a_site, NULL);
    add_test_in_each_precision("a restraint between molecules", test_restraint_between_molecules, NULL);
    return run_added_tests();
}
