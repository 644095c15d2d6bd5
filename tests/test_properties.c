/* Seeded random models against the oracle: sizes on either side of a tile, every method, and hard places in space. */
#include "tests/support/physics.h"

#include <string.h>

#define OPEN ERG_NO_CUTOFF
#define CUT ERG_CUTOFF_NONPERIODIC
#define BOXED ERG_CUTOFF_PERIODIC
#define HCT .gb = true, .gb_form = ERG_GB_HCT
#define TANH .gb = true, .gb_form = ERG_GB_TANH
#define LARGE 1000 /* atoms from which one frame is enough */
#define HOST_ATOMS 126
#define MESH_SIDES 36
#define VAPOUR_SCALE 3

static const size_t sizes[] = { 1, 2, 31, 32, 33, 65, 301 };
static const size_t ewald_sizes[] = { 3, 31, 32, 33, 65, 301 };
static const char *const method_names[] = { "no cutoff", "cutoff", "periodic", "Ewald", "PME", "LJPME" };

static const struct recipe recipes[] = {
    { "two lone atoms", 2, OPEN, .no_bonded = true },
    { "lone atoms in a box", 97, BOXED, .no_bonded = true },
    { "bonded terms alone", 75, OPEN, .no_nonbonded = true },
    { "periodic bonded terms alone", 75, BOXED, .no_nonbonded = true, .flagged_periodic = true, .triclinic = true },
    { "every row flagged periodic", 130, BOXED, .flagged_periodic = true },
    { "a switch with no cutoff is idle", 70, OPEN, .switched = true },
    { "a switch with no box", 150, CUT, .switched = true },
    { "a switch in a box", 150, BOXED, .switched = true },
    { "no dispersion correction", 70, BOXED, .no_dispersion = true },
    { "a triclinic box", 216, BOXED, .triclinic = true },
    { "a triclinic box with a switch", 401, BOXED, .triclinic = true, .switched = true },
    { "a rotated box", 150, BOXED, .rotated = true },
    { "a rotated triclinic box", 216, BOXED, .triclinic = true, .rotated = true },
    { "a left-handed box", 150, BOXED, .triclinic = true, .rotated = true, .left_handed = true },
    { "far exclusions", 333, OPEN, .far_exclusions = true },
    { "far exclusions in a box", 333, BOXED, .far_exclusions = true },
    { "a thousand atoms with no cutoff", 1025, OPEN, .far_exclusions = true },
    { "a thousand atoms with GB and a cutoff", 1025, CUT, .gb = true },

    { "GB with its own charges", 70, OPEN, .gb = true, .gb_own_charges = true },
    { "GB with its own charges in a box", 70, BOXED, .gb = true, .gb_own_charges = true },
    { "GB with far exclusions", 100, CUT, .gb = true, .far_exclusions = true, .switched = true },
    { "GB in a triclinic box", 150, BOXED, .gb = true, .triclinic = true, .rotated = true },
    { "GB alone", 45, OPEN, .gb = true, .no_bonded = true, .no_nonbonded = true },
    { "GB alone in a box", 45, BOXED, .gb = true, .no_bonded = true, .no_nonbonded = true },
    { "buried GB atoms", 45, OPEN, .gb = true, .gb_buried = true },
    { "buried GB atoms alone", 19, CUT, .gb = true, .gb_buried = true, .no_bonded = true, .no_nonbonded = true },

    { "OBC2 with salt", 70, OPEN, .gb = true, .salt = true },
    { "OBC2 with salt and a cutoff", 70, CUT, .gb = true, .salt = true, .gb_buried = true },
    { "HCT", 70, OPEN, HCT },
    { "HCT with salt in a box", 150, BOXED, HCT, .salt = true, .triclinic = true },
    { "HCT with buried atoms", 19, OPEN, HCT, .gb_buried = true },
    { "HCT with negative scales", 45, CUT, HCT, .negative_scale = true },
    { "a tanh for each atom", 70, OPEN, TANH },
    { "a tanh with buried atoms and salt", 45, OPEN, TANH, .gb_buried = true, .salt = true },
    { "a tanh in a box", 150, BOXED, TANH, .gb_own_charges = true },
    { "necks", 218, OPEN, TANH, .necks = true },
    { "necks with negative scales and salt", 101, OPEN, TANH, .necks = true, .negative_scale = true, .salt = true },
    { "necks with buried atoms", 45, OPEN, TANH, .necks = true, .gb_buried = true },
    { "necks with a cutoff", 150, CUT, TANH, .necks = true, .salt = true },
    { "necks alone in a turned box", 70, BOXED, TANH, .necks = true, .no_bonded = true, .no_nonbonded = true,
      .rotated = true },
    { "necks 1,000 nm apart", 16, OPEN, TANH, .necks = true, .salt = true, .gap = 1000 },

    { "Urey-Bradley terms", 75, OPEN, .urey_bradleys = true },
    { "impropers", 75, OPEN, .impropers = true, .no_nonbonded = true },
    { "CMAP", 203, OPEN, .cmaps = true, .no_nonbonded = true },
    { "CMAP alone", 8, OPEN, .cmaps = true, .no_bonded = true, .no_nonbonded = true },
    { "all of CHARMM", 150, ERG_PME, .urey_bradleys = true, .impropers = true, .cmaps = true, .lj_types = 9,
      .switched = true },

    { "a table of one type", 33, OPEN, .lj_types = 1 },
    { "a table of more types than atoms", 70, OPEN, .lj_types = 200, .far_exclusions = true },
    { "a table with r^-4", 70, OPEN, .lj_types = 5, .r4 = true },
    { "a table with GB", 70, CUT, .lj_types = 5, .r4 = true, .switched = true, .gb = true },
    { "a table's dispersion correction", 150, BOXED, .lj_types = 6, .triclinic = true },
    { "the same with r^-4", 150, BOXED, .lj_types = 6, .r4 = true },
    { "the same with a switch", 150, BOXED, .lj_types = 6, .r4 = true, .switched = true },
    { "a table under Ewald", 70, ERG_EWALD, .lj_types = 3, .r4 = true },

    { "two lone atoms under Ewald", 2, ERG_EWALD, .no_bonded = true },
    { "two lone atoms under PME", 2, ERG_PME, .no_bonded = true },
    { "two lone atoms under LJPME", 2, ERG_LJPME, .no_bonded = true },
    { "Ewald with a large net charge", 70, ERG_EWALD, .charged = true, .switched = true },
    { "Ewald with no wave at all", 33, ERG_EWALD, .mesh = { 1, 1, 1 } },
    { "Ewald with unequal sides", 70, ERG_EWALD, .mesh = { 2, 11, 4 }, .far_exclusions = true },
    { "Ewald in a turned triclinic box", 70, ERG_EWALD, .triclinic = true, .rotated = true, .left_handed = true },
    { "PME with a large net charge", 150, ERG_PME, .charged = true, .switched = true },
    { "PME with far exclusions", 333, ERG_PME, .far_exclusions = true, .no_dispersion = true },
    { "PME in a turned triclinic box", 150, ERG_PME, .triclinic = true, .rotated = true },
    { "PME in a left-handed box", 150, ERG_PME, .triclinic = true, .rotated = true, .left_handed = true },
    { "PME 10,000 nm out", 150, ERG_PME, .triclinic = true, .offset = 1e4 },
    { "PME on a droplet", 150, ERG_PME, .box_scale = 2.5 },
    { "PME on a thousand atoms", 1025, ERG_PME, .skewed = true, .shuffled = true },
    { "LJPME ignores a switch", 150, ERG_LJPME, .switched = true, .far_exclusions = true },
    { "LJPME in a turned triclinic box", 150, ERG_LJPME, .triclinic = true, .rotated = true, .charged = true },
    { "LJPME on coarse meshes", 70, ERG_LJPME, .skewed = true, .mesh = { 8, 10, 7 }, .dispersion_mesh = { 6, 5, 8 } },
    { "LJPME with the finer second mesh", 70, ERG_LJPME, .mesh = { 9, 12, 11 }, .dispersion_mesh = { 26, 19, 24 } },

    { "100 nm out", 70, OPEN, .gb = true, .offset = 100 },
    { "100 nm out of a box", 150, BOXED, .triclinic = true, .offset = 100 },
    { "10,000 nm out", 70, OPEN, .gb = true, .offset = -1e4 },
    { "10,000 nm out of a box", 150, BOXED, .triclinic = true, .rotated = true, .offset = 1e4 },
    { "two molecules 60 nm apart", 16, OPEN, .gb = true, .gap = 60 },
    { "two molecules 1,000 nm apart", 16, OPEN, .gb = true, .gap = 1000 },
    { "two crowds 1,000 nm apart", 150, CUT, .gap = 1000 },
    { "a box of 200 nm", 150, BOXED, .box_scale = 100 },
    { "a triclinic box of 200 nm", 150, BOXED, .triclinic = true, .box_scale = 100 },
    { "a box of 2,000 nm", 150, BOXED, .gb = true, .box_scale = 1e3 },
    { "a triclinic box of 2,000,000 nm", 150, BOXED, .triclinic = true, .box_scale = 1e6 },
};

static void test_recipe(void **state)
{
    const struct trial *trial = *state;
    const struct recipe *recipe = trial->row;
    struct test_case input = case_make(recipe, recipe->atoms < LARGE ? 3 : 1, seed_of(recipe));
    assert_matches_oracle(&input, trial->precision);
    case_free(&input);
}

static const struct recipe lone_charges[] = {
    { "a lone charge under Ewald", 1, ERG_EWALD, .charged = true },
    { "a lone charge under PME", 1, ERG_PME, .charged = true },
    { "a lone charge under LJPME", 1, ERG_LJPME, .charged = true },
};

/* The pulls of its images cancel, which leaves no size for a relative error. So the error is held against one pull. */
static void test_lone_charge(void **state)
{
    const struct trial *trial = *state;
    struct test_case input = case_make(trial->row, 1, seed_of(trial->row));
    struct result got = result_alone(&input, trial->precision), want = oracle(&input, 0);
    double charge = input.model->tables[ERG_NONBONDED].values[0];
    double pull = COULOMB_CONSTANT * charge * charge / (input.boxes[0] * input.boxes[0]);
    got.forces[0] += pull;
    want.forces[0] += pull;
    assert_result(&got, &want, input.atoms, trial->precision);
    case_free(&input);
}

/* A real force field's bonds are far stiffer than a recipe's, so they show the first rounding of a position. */
static const struct spread {
    const char *name;
    double offset, gap, box;
} spreads[] = {
    { "a host and its guest 100 nm out", .offset = 100 },
    { "a host and its guest 10,000 nm out", .offset = 1e4 },
    { "a host and its guest 60 nm apart", .gap = 60 },
    { "a host and its guest 1,000 nm apart", .gap = 1000 },
    { "a host and its guest in a box of 250 nm", .box = 250 },
    { "a host and its guest in a box of 10,000 nm", .box = 1e4 },
    { "a host and its guest 10,000 nm out of a box", .offset = 1e4, .box = 8 },
};

static void test_spread(void **state)
{
    const struct trial *trial = *state;
    const struct spread *spread = trial->row;
    struct test_case input = case_load("hostguest-vacuum");
    for (size_t k = 0; k < input.frames * input.atoms * 3; k++)
        input.positions[k] += spread->offset + (k / 3 % input.atoms >= HOST_ATOMS ? spread->gap : 0);
    if (spread->box > 0) {
        assert_ok(erg_model_set(input.model, ERG_METHOD, BOXED));
        assert_ok(erg_model_set(input.model, ERG_CUTOFF, 3));
        assert_ok(
            erg_model_set_box(input.model, (double[9]){ [0] = spread->box, [4] = spread->box, [8] = spread->box }));
    }
    assert_matches_oracle(&input, trial->precision);
    case_free(&input);
}

/* Nearly nothing is left of the large self and exclusion parts, so any bias in their rounding shows. */
static void test_water_vapour(void **state)
{
    const struct trial *trial = *state;
    struct test_case input = case_load(trial->row);
    const struct erg_rows *excluded = &input.model->tables[ERG_EXCEPTIONS];
    const double *liquid =
        memcpy(allocate(3 * input.atoms, sizeof(double)), input.positions, 3 * input.atoms * sizeof(double));
    for (size_t atom = 0; atom < input.atoms; atom++) {
        size_t first = atom; /* of its molecule, in which every pair is excluded */
        for (size_t k = 0; k < 2 * excluded->count; k++)
            if ((size_t)excluded->atoms[k] == atom)
                first = ERG_MIN(first, (size_t)excluded->atoms[k ^ 1]);
        for (size_t k = 0; k < 3; k++)
            input.positions[3 * atom + k] += (VAPOUR_SCALE - 1) * liquid[3 * first + k];
    }
    for (size_t n = 0; n < 9; n++)
        input.boxes[n] *= VAPOUR_SCALE;
    for (int v = 0; v < 3; v++)
        input.model->settings[ERG_PME_NX + v] *= VAPOUR_SCALE;
    struct result want = oracle(&input, 0);
    assert_first_frame(&input, &want, trial->precision);
    case_free(&input);
}

static void add_size(size_t atoms, enum erg_method method, bool gb)
{
    struct recipe *recipe = allocate(1, sizeof(*recipe));
    const char *name = text_of("%zu atoms, %s%s", atoms, method_names[method], gb ? ", GB" : "");
    *recipe = (struct recipe){ name, atoms, method, .gb = gb };
    add_test_in_each_precision(name, test_recipe, recipe);
}

static void add_mesh(const int32_t size[3], bool skewed)
{
    struct recipe *recipe = allocate(1, sizeof(*recipe));
    const char *name = text_of("a mesh of %d x %d x %d%s", size[0], size[1], size[2], skewed ? ", skewed" : "");
    *recipe = (struct recipe){ name, 45, ERG_PME, .skewed = skewed, .mesh = { size[0], size[1], size[2] } };
    add_test_in_each_precision(name, test_recipe, recipe);
}

/* Every side from 5 to 40 along each vector. In a skewed box, a coarse mesh shows how its last waves are weighted. */
static void add_meshes(void)
{
    static const int32_t others[][3] = {
        { 5, 5, 5 },    { 6, 6, 6 },   { 8, 6, 10 },           { 7, 8, 6 },   { 67, 6, 9 },  { 10, 96, 7 },
        { 6, 5, 130 },  { 257, 5, 6 }, { 5, 6, ERG_MAX_MESH }, { 121, 5, 6 }, { 5, 286, 6 }, { 6, 5, 1001 },
        { 5, 1021, 5 }, { 53, 43, 5 },
    };
    for (int32_t n = 0; n < MESH_SIDES; n++)
        add_mesh((const int32_t[]){ ERG_MIN_MESH + n, ERG_MIN_MESH + (35 * n + 34) % MESH_SIDES,
                                    ERG_MIN_MESH + (7 * n + 3) % MESH_SIDES },
                 n % 3 == 0);
    for (size_t k = 0; k < ERG_COUNT(others); k++)
        add_mesh(others[k], true);
}

int main(void)
{
    add_meshes();
    for (size_t k = 0; k < ERG_COUNT(sizes); k++)
        for (int method = OPEN; method <= BOXED; method++) {
            add_size(sizes[k], method, false);
            add_size(sizes[k], method, true);
        }
    for (int method = ERG_EWALD; method <= ERG_LJPME; method++)
        for (size_t k = 0; k < ERG_COUNT(ewald_sizes); k++)
            add_size(ewald_sizes[k], method, false);
    for (size_t k = 0; k < ERG_COUNT(lone_charges); k++)
        add_test_in_each_precision(lone_charges[k].name, test_lone_charge, &lone_charges[k]);
    for (size_t k = 0; k < ERG_COUNT(recipes); k++)
        add_test_in_each_precision(recipes[k].name, test_recipe, &recipes[k]);
    for (size_t k = 0; k < ERG_COUNT(spreads); k++)
        add_test_in_each_precision(spreads[k].name, test_spread, &spreads[k]);
    add_test_in_each_precision("vapour of three-site water", test_water_vapour, "ljpme");
    add_test_in_each_precision("vapour of five-site water", test_water_vapour, "tip5p");
    return run_added_tests();
}
