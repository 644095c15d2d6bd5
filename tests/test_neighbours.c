/* Models large enough that either engine searches for neighbours, in frames that make the search hard. */
#include "tests/support/physics.h"

#include <math.h>

#define CUT ERG_CUTOFF_NONPERIODIC
#define BOXED ERG_CUTOFF_PERIODIC
#define LONE .no_bonded = true
#define TILES 5 /* along each box vector */

static const struct recipe recipes[] = {
    { "a full cuboid", 4096, BOXED, .switched = true },
    { "no box", 3501, CUT, .switched = true },
    { "no box, 100 nm out", 3503, CUT, .offset = 100 },
    { "a turned left-handed box", 3507, BOXED, .triclinic = true, .rotated = true, .left_handed = true },
    { "a skewed box", 5832, BOXED, .skewed = true },
    { "PME", 4001, ERG_PME, .charged = true },
    { "PME in a skewed box", 3600, ERG_PME, .skewed = true, .mesh = { 36, 40, 35 }, .far_exclusions = true },
    { "PME with sites and CMAP", 3200, ERG_PME, .sites = ALL_SITES, .cmaps = true, .mesh = { 32, 27, 25 } },
    { "PME with planes too large for a worker", 3700, ERG_PME, .mesh = { 10, 270, 256 } },
    { "Ewald", 3511, ERG_EWALD, .triclinic = true, .mesh = { 3, 4, 2 } },
    { "LJPME", 3513, ERG_LJPME, .triclinic = true, .mesh = { 30, 32, 28 }, .dispersion_mesh = { 16, 15, 20 } },
    { "OBC2 with no box", 3517, CUT, .gb = true, .gb_buried = true },
    { "necks and salt in a box", 3519, BOXED, .triclinic = true, .gb = true, .gb_form = ERG_GB_TANH, .necks = true,
      .salt = true },
    { "HCT alone", 3521, CUT, LONE, .no_nonbonded = true, .gb = true, .gb_form = ERG_GB_HCT },
    { "a table with no box", 3523, CUT, .lj_types = 40, .switched = true },
    { "a table under PME", 3525, ERG_PME, .lj_types = 7, .r4 = true, .mesh = { 24, 24, 24 } },

    { "shuffled atoms", 4099, BOXED, .triclinic = true, .switched = true, .shuffled = true, .far_exclusions = true },
    { "shuffled atoms under PME", 3527, ERG_PME, .shuffled = true, .far_exclusions = true, .mesh = { 20, 21, 22 } },
    { "shuffled atoms with no box", 3529, CUT, .shuffled = true, .far_exclusions = true },

    { "a box barely twice the cutoff", 3500, BOXED, .cutoff = 2.559, .exact = true },
    { "a skewed box barely twice the cutoff", 3500, BOXED, .cutoff = 2.55, .skewed = true },
    { "a rod along a", 3600, BOXED, .points = { 100, 6, 6 } },
    { "a skewed rod along b", 3600, BOXED, .points = { 6, 100, 6 }, .skewed = true },
    { "a rod along c under PME", 3600, ERG_PME, .points = { 6, 6, 100 }, .mesh = { 12, 12, 200 } },
    { "a slab across a", 4056, BOXED, .points = { 6, 26, 26 }, .triclinic = true },
    { "a skewed slab across c", 4056, BOXED, .points = { 26, 26, 6 }, .skewed = true },
    { "a box far larger than the model's", 3531, BOXED, .box_scale = 4, .model_box_scale = 0.1 },
    { "a box far smaller than the model's", 3533, BOXED, .model_box_scale = 40 },
    { "a mesh chosen for a smaller box", 3535, ERG_PME, .model_box_scale = 0.4 },

    { "a droplet in a box of 200 nm", 3537, BOXED, .box_scale = 38 },
    { "a droplet in a triclinic box of 50,000 nm", 3539, BOXED, .triclinic = true, .box_scale = 1e4 },
    { "a dilute gas", 6000, BOXED, LONE, .spacing = 3.2, .triclinic = true },
    { "a dilute gas with no box", 3541, CUT, LONE, .spacing = 3.2 },
    { "a gas with no pair at all", 3543, BOXED, LONE, .spacing = 30 },
    { "eight clumps 20 nm apart", 3545, CUT, .clumps = 8, .gap = 20 },
    { "three clumps 1,000 nm apart", 3547, CUT, .clumps = 3, .gap = 1000 },
    { "eight clumps in a box", 3549, BOXED, .clumps = 8, .gap = 16, .box_scale = 8 },
    { "every atom within reach of every other", 3500, BOXED, LONE, .spacing = 0.09 },
    { "a dense ball with no box", 3500, CUT, LONE, .spacing = 0.25, .far_exclusions = true },

    { "a line along x", 3500, CUT, LONE, .points = { 3500, 1, 1 }, .exact = true },
    { "a dense line along c", 3500, BOXED, LONE, .points = { 1, 1, 3500 }, .exact = true, .spacing = 0.11 },
    { "a line at a slant", 3500, CUT, LONE, .points = { 1, 3500, 1 }, .exact = true, .spacing = 0.11, .rotated = true },
    { "a plane with no box", 3600, CUT, LONE, .points = { 60, 1, 60 }, .exact = true },
    { "a plane on a face of the box", 3600, BOXED, LONE, .points = { 60, 60, 1 }, .exact = true, .offset = 0.16 },
    { "a crystal", 4096, BOXED, LONE, .exact = true },
    { "a crystal with no box", 4096, CUT, LONE, .exact = true, .spacing = 0.78125 },
    { "a crystal on the points of its mesh", 4096, ERG_PME, LONE, .exact = true, .mesh = { 32, 16, 48 } },
};

/* One test for both precisions, as the oracle takes longer than either. */
static void test_recipe(void **state)
{
    const struct recipe *recipe = ((const struct trial *)*state)->row;
    struct test_case input = case_make(recipe, 1, seed_of(recipe));
    struct result want = oracle(&input, 0);
    assert_first_frame(&input, &want, ERG_DOUBLE);
    assert_first_frame(&input, &want, ERG_MIXED);
    case_free(&input);
}

/* Frames of one model that differ so much that nothing left over from one would serve the next. */
static void test_unlike_frames_in_turn(void **state)
{
    static const struct recipe frames[] = {
        { .atoms = 3500, BOXED, LONE, .spacing = 3 },
        { .atoms = 3500, BOXED, LONE, .points = { 6, 100, 6 }, .skewed = true },
        { .atoms = 3500, BOXED, LONE, .box_scale = 30, .clumps = 5, .gap = 30 },
        { .atoms = 3500, BOXED, LONE, .triclinic = true },
    };
    const struct trial *trial = *state;
    struct test_case input = case_make(frames, 1, 0);
    erg_handle *handle = daemon_open(shared_daemon(), input.model, trial->precision);
    for (size_t k = 0; k < ERG_COUNT(frames); k++) {
        struct test_case other = case_make(&frames[k], 1, k);
        input.positions = other.positions;
        input.boxes = other.boxes;
        struct answers answers = answers_of(handle, &input, WITH_ALL);
        struct result got = answers_result(&answers, input.model, 0), want = oracle(&input, 0);
        assert_result(&got, &want, input.atoms, trial->precision);
        case_free(&other);
    }
    erg_close(handle);
    case_free(&input);
}

/* Left to itself, a GPU keeps to tiles at this size. */
static void test_tiles_of_the_same_size(void **state)
{
    static const struct recipe recipe = { .atoms = 3301, ERG_PME };
    const enum erg_precision precision = ((const struct trial *)*state)->precision;
    struct daemon daemon = daemon_launch((struct daemon_options){ .environment = "ERG_TILE_ATOMS=6000" });
    struct test_case input = case_make(&recipe, 1, 0);
    erg_handle *handle = daemon_open(&daemon, input.model, precision);
    struct answers answers = answers_of(handle, &input, WITH_ALL);
    struct result got = answers_result(&answers, input.model, 0), want = oracle(&input, 0);
    assert_result(&got, &want, input.atoms, precision);
    erg_close(handle);
    case_free(&input);
    daemon_stop(&daemon);
}

/* The mesh is odd, as the wave half way along an even side is weighted by its neighbours. The dispersion correction is
 * not quite proportional to size. */
static const struct recipe cell_recipe = {
    "100,000 atoms", 800, ERG_PME, .triclinic = true, .no_dispersion = true, .mesh = { 15, 21, 15 },
};

static void test_tiled_cell(void **state)
{
    struct test_case cell = case_make(&cell_recipe, 1, 1), tiled = case_tile(&cell, TILES);
    struct result want = oracle(&cell, 0);
    const double *forces = want.forces, copies = pow(TILES, 3);
    want.energy *= copies;
    for (int term = 0; term < ERG_TERM_COUNT; term++)
        want.terms[term] *= copies;
    for (size_t n = 0; n < 9; n++)
        want.virial[n] *= copies;
    want.forces = allocate(3 * tiled.atoms, sizeof(double));
    for (size_t n = 0; n < 3 * tiled.atoms; n++)
        want.forces[n] = forces[n % (3 * cell.atoms)];
    assert_first_frame(&tiled, &want, ((const struct trial *)*state)->precision);
    case_free(&tiled);
    case_free(&cell);
}

int main(void)
{
    for (size_t k = 0; k < ERG_COUNT(recipes); k++)
        add_test(recipes[k].name, test_recipe, &recipes[k]);
    add_test_in_each_precision("unlike frames in turn", test_unlike_frames_in_turn, NULL);
    add_test_in_each_precision("tiles of the same size", test_tiles_of_the_same_size, NULL);
    add_test_in_each_precision(cell_recipe.name, test_tiled_cell, NULL);
    return run_added_tests();
}
