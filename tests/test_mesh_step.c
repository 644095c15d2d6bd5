/* The integers in which PME spreads charges: fine enough for the stated accuracy, and never so fine that one wraps. */
#include "protocol/mesh_step.h"
#include "tests/support/physics.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static int heavier_first(const void *a, const void *b)
{
    return (*(const double *)a < *(const double *)b) - (*(const double *)a > *(const double *)b);
}

static double heaviest_batch(const double *rows, size_t atoms, size_t batch, double sign)
{
    double *weights = allocate(atoms, sizeof *weights), sum = 0;
    for (size_t atom = 0; atom < atoms; atom++)
        weights[atom] = fmax(sign * rows[3 * atom] * sqrt(COULOMB_CONSTANT), 0);
    qsort(weights, atoms, sizeof *weights, heavier_first);
    for (size_t k = 0; k < ERG_MIN(atoms, batch); k++)
        sum += weights[k];
    return sum;
}

static void test_the_load_is_a_tight_bound(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (int round = 0; round < 36; round++) {
        const size_t atoms = (size_t)100 << round % 9;
        const double size = exp(random_between(&seed, -8, 0));
        struct test_case input = case_blank(atoms, 1);
        for (size_t atom = 0; atom < atoms; atom++) {
            const double usual = round % 2 ? random_between(&seed, -1, 1) : atom % 3 ? 0.417 : -0.834;
            add_row(input.model, ERG_NONBONDED, NULL, VALUES(atom % 500 ? size * usual : 10, 0.3, 0));
        }
        input.model->use = round < 18 ? ERG_FOR_ENERGIES : ERG_FOR_TRIALS;
        const struct erg_mesh_load load = erg__mesh_load(input.model, false);
        for (int k = 0; k < 2; k++) {
            const double most = heaviest_batch(input.model->tables[ERG_NONBONDED].values, atoms,
                                               erg__spread_batch(input.model), k ? -1 : 1);
            assert_true(load.most[k] >= most * (1 - 1e-12) && load.most[k] <= most * 1.25);
        }
        case_free(&input);
    }
}

static const struct salty {
    struct recipe recipe;
    size_t times; /* along each side */
} SALTY[] = {
    { { "PME", 920, ERG_PME, .model_box_scale = 2, .mesh = { 32, 32, 32 } }, 1 },
    { { "LJPME", 920, ERG_LJPME, .mesh = { 32, 32, 32 }, .dispersion_mesh = { 16, 16, 16 } }, 1 },
    { { "many batches", 920, ERG_PME, .mesh = { 24, 24, 24 } }, 3 },
};

static void test_ions_cost_no_accuracy(void **state)
{
    const struct salty *salty = ((const struct trial *)*state)->row;
    struct test_case cell = case_make(&salty->recipe, 1, seed_of(&salty->recipe));
    memcpy(cell.model->tables[ERG_NONBONDED].values + 60, VALUES(-10, 0.3, 90, 0.1, 0.2, 0.1, 8, 0.3, 0),
           sizeof(double[9]));
    struct test_case input = case_tile(&cell, salty->times);
    const struct result want = result_alone(&input, ERG_DOUBLE);
    assert_first_frame(&input, &want, ERG_MIXED);
    case_free(&input);
    case_free(&cell);
}

enum { PILE = 12 };
enum way { IN_THE_MODEL, BY_OFFSETS, BY_EDITS };

/* Atoms that exclude each other, where the spline gives one point of the mesh the most, and one further off. */
static struct test_case pile_of(double charge)
{
    struct test_case input = case_blank(PILE + 1, 1);
    input.boxes = copy_of(VALUES(2, 0, 0, 0, 2, 0, 0, 0, 2), sizeof(double[9]));
    assert_ok(erg_model_set_box(input.model, input.boxes));
    assert_ok(erg_model_set(input.model, ERG_METHOD, ERG_PME));
    assert_ok(erg_model_set(input.model, ERG_CUTOFF, 0.9));
    assert_ok(erg_model_set(input.model, ERG_PME_ALPHA, 1));
    for (int axis = 0; axis < 3; axis++)
        assert_ok(erg_model_set(input.model, ERG_PME_NX + axis, 8));
    for (int32_t atom = 0; atom <= PILE; atom++) {
        add_row(input.model, ERG_NONBONDED, NULL, VALUES(atom < PILE ? charge : 0.1, 0.3, 0));
        for (int32_t other = 0; atom < PILE && other < atom; other++)
            add_row(input.model, ERG_EXCEPTIONS, ATOMS(other, atom), VALUES(0, 1, 0));
        for (int axis = 0; axis < 3; axis++)
            input.positions[3 * atom + axis] = atom < PILE ? 0.125 + 1e-4 * atom : 0.5;
    }
    return input;
}

static double energy_of_pile(double charge, enum way way)
{
    struct test_case input = pile_of(way == IN_THE_MODEL ? charge : 0);
    assert_ok(erg_model_add_parameter(input.model, "on", 0));
    for (int32_t atom = 0; way == BY_OFFSETS && atom < PILE; atom++)
        add_row(input.model, ERG_ATOM_OFFSETS, &atom, VALUES(0, charge, 0, 0));
    erg_handle *handle = daemon_open(shared_daemon(), input.model, ERG_MIXED);
    assert_ok(erg_set_parameter(handle, "on", 1));
    for (int32_t atom = 0; way == BY_EDITS && atom < PILE; atom++)
        assert_ok(erg_set_atoms(handle, 1, &atom, VALUES(charge, 0.3, 0)));
    const double energy = answers_of(handle, &input, ENERGIES_ONLY).request.energies[0];
    erg_close(handle);
    case_free(&input);
    return energy;
}

/* The charges go through a whole doubling, so some leave the step no room to spare. */
static void test_a_pile_wraps_no_word(void **state)
{
    (void)state;
    for (int k = 0; k < 16; k++) {
        const double charge = (k % 2 ? -3 : 3) * exp2(k / 16.0);
        struct test_case plain = pile_of(charge);
        const struct result want = oracle(&plain, 0);
        for (enum way way = IN_THE_MODEL; way <= BY_EDITS; way++)
            assert_near(energy_of_pile(charge, way), want.energy,
                        energy_tolerance(ERG_MIXED, size_of_terms(&want), plain.atoms));
        case_free(&plain);
    }
}

int main(void)
{
    add_test("the load is a tight bound", test_the_load_is_a_tight_bound, NULL);
    for (const struct salty *salty = SALTY; salty < SALTY + ERG_COUNT(SALTY); salty++)
        add_test(text_of("ions cost no accuracy: %s", salty->recipe.name), test_ions_cost_no_accuracy, salty);
    add_test("a pile wraps no word", test_a_pile_wraps_no_word, NULL);
    return run_added_tests();
}
