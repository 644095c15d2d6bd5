/* Seeded random models against the oracle: sizes on either side of a tile, every method, and hard places in space. */
#include "tests/support/physics.h"

#define OPEN ERG_NO_CUTOFF
#define CUT ERG_CUTOFF_NONPERIODIC
#define BOXED ERG_CUTOFF_PERIODIC
#define LARGE 1000 /* atoms from which one frame is enough */
#define HOST_ATOMS 126

static const size_t sizes[] = { 1, 2, 31, 32, 33, 65, 301 };
static const char *const method_names[] = { [OPEN] = "no cutoff", [CUT] = "cutoff", [BOXED] = "periodic" };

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
    { "thousands of atoms", 4099, BOXED, .triclinic = true, .switched = true, .far_exclusions = true },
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

/* From its name, so that a new row leaves the others' models as they were. */
static uint64_t seed_of(const struct recipe *recipe)
{
    uint64_t seed = 0;
    for (const char *letter = recipe->name; *letter; letter++)
        seed = 31 * seed + (unsigned char)*letter;
    return seed;
}

static void test_recipe(void **state)
{
    const struct trial *trial = *state;
    const struct recipe *recipe = trial->row;
    struct test_case input = case_make(recipe, recipe->atoms < LARGE ? 3 : 1, seed_of(recipe));
    assert_matches_oracle(&input, trial->precision);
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

static void add_size(size_t atoms, enum erg_method method, bool gb)
{
    struct recipe *recipe = allocate(1, sizeof(*recipe));
    const char *name = text_of("%zu atoms, %s%s", atoms, method_names[method], gb ? ", GB" : "");
    *recipe = (struct recipe){ name, atoms, method, .gb = gb };
    add_test_in_each_precision(name, test_recipe, recipe);
}

int main(void)
{
    for (size_t k = 0; k < ERG_COUNT(sizes); k++)
        for (int method = OPEN; method <= BOXED; method++) {
            add_size(sizes[k], method, false);
            add_size(sizes[k], method, true);
        }
    for (size_t k = 0; k < ERG_COUNT(recipes); k++)
        add_test_in_each_precision(recipes[k].name, test_recipe, &recipes[k]);
    for (size_t k = 0; k < ERG_COUNT(spreads); k++)
        add_test_in_each_precision(spreads[k].name, test_spread, &spreads[k]);
    return run_added_tests();
}
