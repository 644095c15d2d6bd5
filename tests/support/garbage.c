#include "tests/support/garbage.h"

#include "protocol/lane.h"

#include <float.h>
#include <math.h>
#include <string.h>

#define SEARCHED 0 /* atoms: just enough for the engine to search for neighbours */

struct kind kinds[KINDS] = {
    { .recipe = { "a parcel", 22, ERG_NO_CUTOFF, .gb = false } },
    { .recipe = { "tiles", 150, ERG_CUTOFF_PERIODIC, .triclinic = true, .switched = true, .far_exclusions = true } },
    { .recipe = { "GB", 90, ERG_NO_CUTOFF, .gb = true, .gb_form = ERG_GB_TANH, .necks = true, .salt = true } },
    { .recipe = { "tables", 80, ERG_CUTOFF_PERIODIC, .lj_types = 5, .r4 = true, .cmaps = true, .impropers = true } },
    { .recipe = { "whole copies", 70, ERG_CUTOFF_PERIODIC, .sites = ALL_SITES }, .restrained = true },
    { .recipe = { "Ewald", 100, ERG_EWALD, .triclinic = true, .mesh = { 3, 4, 2 } } },
    { .recipe = { "PME", 120, ERG_PME, .mesh = { 12, 11, 15 } } },
    { .recipe = { "LJPME", 110, ERG_LJPME, .triclinic = true, .mesh = { 9, 10, 8 }, .dispersion_mesh = { 5, 7, 6 } } },
    { .recipe = { "clusters", SEARCHED, ERG_CUTOFF_PERIODIC, .far_exclusions = true } },
    { .recipe = { "clusters with GB", SEARCHED, ERG_CUTOFF_NONPERIODIC, .gb = true, .gb_form = ERG_GB_HCT } },
    { .recipe = { "clusters with PME", SEARCHED, ERG_PME, .triclinic = true, .mesh = { 20, 18, 21 } } },
    { .recipe = { "custom forces", 90, ERG_PME, .customs = ALL_CUSTOMS, .mesh = { 10, 9, 12 } }, .offsets = true },
    { .recipe = { "clusters with custom forces", SEARCHED, ERG_CUTOFF_PERIODIC, .cutoff = 0.45, .no_bonded = true,
                  .customs = CUSTOM_PAIRS | SMALL_GROUPS } },
};

/* Their parameter is 0, as the oracle knows no offsets. */
static void add_idle_offsets(erg_model *model)
{
    const int parameter = erg_model_add_parameter(model, "idle", 0);
    assert_ok(parameter);
    for (int32_t k = 0; k < 9; k++) {
        add_row(model, ERG_ATOM_OFFSETS, ATOMS(7 * k), VALUES(parameter, 0.2, 0.01, 0.1));
        add_row(model, ERG_EXCEPTION_OFFSETS, NULL, VALUES(5 * k, parameter, 0.1, 0.01, 0));
    }
}

const struct known *known_kind(const struct trial *trial)
{
    struct kind *kind = (struct kind *)trial->row;
    if (kind->known)
        return kind->known;
    if (kind->recipe.atoms == SEARCHED) {
        kind->recipe.atoms = on_gpu() ? 3003 : 903;
        kind->recipe.cutoff = kind->recipe.cutoff != 0 ? kind->recipe.cutoff : 0.5;
    }
    struct test_case input = case_make(&kind->recipe, 1, seed_of(&kind->recipe));
    if (kind->restrained)
        add_row(input.model, ERG_BONDS, ATOMS(3, 60), VALUES(0.5, 10));
    if (kind->offsets)
        add_idle_offsets(input.model);
    return kind->known = known_of(input);
}

void fill_randomly(void *memory, size_t bytes, uint64_t *seed)
{
    for (size_t word = 0; word < bytes / sizeof(uint64_t); word++)
        ((volatile uint64_t *)memory)[word] = random_bits(seed);
}

double draw_garbage(uint64_t *seed, bool wide)
{
    const double sizes[] = {
        NAN, INFINITY, 0, wide ? DBL_MAX : FLT_MAX, wide ? DBL_TRUE_MIN : FLT_TRUE_MIN, 1e-30, 1, 1e30,
    };
    return sizes[random_below(seed, ERG_COUNT(sizes))] * (random_below(seed, 3) ? 1 : -1);
}

void put_real(void *frame, size_t word, bool wide, double value)
{
    if (wide)
        ((double *)frame)[word] = value;
    else
        ((float *)frame)[word] = (float)value;
}

void spoil_cell(void *frame, bool wide, uint64_t *seed)
{
    const uint64_t choices[] = { 1U << random_below(seed, ERG_CELL_WORDS), random_bits(seed), UINT64_MAX };
    uint64_t spoilt = choices[random_below(seed, ERG_COUNT(choices))];
    double garbage = draw_garbage(seed, wide);
    for (int word = 0; word < ERG_CELL_WORDS; word++) {
        garbage = random_below(seed, 4) ? garbage : draw_garbage(seed, wide);
        if (spoilt >> word & 1)
            put_real(frame, (size_t)word, wide, garbage);
    }
}
