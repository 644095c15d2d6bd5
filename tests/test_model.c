/* Building and validating models. No daemon is needed. */
#include "protocol/model.h"
#include "tests/support/support.h"

#include <math.h>

static const int32_t chain[] = { 0, 1, 2, 3 };
static const double bond[] = { 0.1, 1000 };

static erg_model *create(size_t atoms)
{
    erg_model *model = NULL;
    assert_ok(erg_model_create(&model, atoms));
    return model;
}

/* Gives every atom the same row. It suits both ERG_NONBONDED and ERG_GB. */
static void fill(erg_model *model, enum erg_table table)
{
    for (size_t atom = 0; atom < erg_model_atoms(model); atom++)
        assert_ok(erg_model_add(model, table, 1, NULL, (const double[]){ 0.5, 0.3, 0.8 }, 0));
}

static const char *term_names(const erg_model *model)
{
    const char *names = "";
    for (size_t term = 0; term < erg_model_terms(model); term++)
        names = text_of("%s%s%s", names, term ? " " : "", erg_model_term_name(model, term));
    return names;
}

static void a_bad_row_is_refused_and_adds_nothing(void **state)
{
    (void)state;
    static const struct {
        enum erg_table table;
        int32_t atoms[4];
        double values[6];
        const char *words;
    } rows[] = {
        { ERG_BONDS, { 0, 4 }, { 0.1, 1 }, "bonds, row 0: atom index 4 is out of range" },
        { ERG_ANGLES, { 0, -1, 2 }, { 2, 1 }, "index -1" },
        { ERG_TORSIONS, { 0, 1, 2, 0 }, { 1, 0, 1 }, "atom 0 appears twice" },
        { ERG_BONDS, { 0, 1 }, { -0.1, 1 }, "lengths" },
        { ERG_BONDS, { 0, 1 }, { 0.1, NAN }, "force constants" },
        { ERG_ANGLES, { 0, 1, 2 }, { INFINITY, 1 }, "angles must" },
        { ERG_CONSTRAINTS, { 0, 1 }, { 2 * ERG_MAX_LENGTH }, "lengths" },
        { ERG_TORSIONS, { 0, 1, 2, 3 }, { 1.5, 0, 1 }, "whole" },
        { ERG_TORSIONS, { 0, 1, 2, 3 }, { ERG_MAX_PERIODICITY + 1, 0, 1 }, "periodicities" },
        { ERG_RB_TORSIONS, { 0, 1, 2, 3 }, { 0, 0, 0, 0, 0, -2 * ERG_MAX_PARAMETER }, "c5" },
        { ERG_MASSES, { 0 }, { -1 }, "masses must" },
        { ERG_NONBONDED, { 0 }, { -101, 0.3, 1 }, "charges" },
        { ERG_NONBONDED, { 0 }, { 0, -0.3, 1 }, "sigmas" },
        { ERG_NONBONDED, { 0 }, { 0, 0.3, -1 }, "epsilons" },
        { ERG_EXCEPTIONS, { 0, 1 }, { 10001, 0.3, 1 }, "charge products" },
        { ERG_GB, { 0 }, { 0, 0, 1 }, "radii" },
        { ERG_GB, { 0 }, { 0, 0.15, 11 }, "scale" },
    };
    erg_model *model = create(4);
    for (size_t i = 0; i < ERG_COUNT(rows); i++) {
        const int32_t *atoms = erg__tables[rows[i].table].atoms ? rows[i].atoms : NULL;
        assert_error(erg_model_add(model, rows[i].table, 1, atoms, rows[i].values, 0), ERG_E_MODEL, rows[i].words);
    }
    assert_error(erg_model_add(model, ERG_BONDS, 2, chain, (const double[]){ 1, 1, -1, 1 }, 0), ERG_E_MODEL, "row 1");
    for (int table = 0; table < ERG_TABLE_COUNT; table++)
        assert_int_equal(model->tables[table].count, 0);
    erg_model_free(model);
}

static void a_bad_setting_is_refused_by_name(void **state)
{
    (void)state;
    static const double bad[ERG_SETTING_COUNT] = {
        [ERG_METHOD] = ERG_LJPME + 1,
        [ERG_CUTOFF] = 0,
        [ERG_SWITCH] = -0.5,
        [ERG_RF_DIELECTRIC] = -0.5,
        [ERG_DISPERSION_CORRECTION] = 0.5,
        [ERG_SOLUTE_DIELECTRIC] = 0,
        [ERG_SOLVENT_DIELECTRIC] = 1e-300,
        [ERG_SURFACE_TENSION] = INFINITY,
        [ERG_GB_FORM] = ERG_GB_TANH + 1,
        [ERG_GB_OFFSET] = -0.01,
        [ERG_GB_KAPPA] = -1,
        [ERG_GB_NECK_SCALE] = 11,
        [ERG_GB_NECK_CUT] = -1,
        [ERG_EWALD_TOLERANCE] = 0.5,
        [ERG_PME_ALPHA] = -3,
        [ERG_PME_NX] = 20.5,
        [ERG_PME_NY] = ERG_MAX_MESH + 1,
        [ERG_PME_NZ] = -1,
        [ERG_LJPME_ALPHA] = INFINITY,
        [ERG_LJPME_NX] = 20.5,
        [ERG_LJPME_NY] = ERG_MAX_MESH + 1,
        [ERG_LJPME_NZ] = -1,
    };
    erg_model *model = create(1), *untouched = create(1);
    for (int setting = 0; setting < ERG_SETTING_COUNT; setting++) {
        assert_error(erg_model_set(model, setting, bad[setting]), ERG_E_MODEL, erg__setting_names[setting]);
        assert_error(erg_model_set(model, setting, NAN), ERG_E_MODEL, erg__setting_names[setting]);
    }
    assert_error(erg_model_set_box(model, (const double[9]){ 1, NAN }), ERG_E_BOX, "box");
    assert_true(erg__model_equal(model, untouched));
    erg_model_free(model);
    erg_model_free(untouched);
}

static void senseless_arguments_are_refused(void **state)
{
    (void)state;
    erg_model *model = create(2);
    assert_error(erg_model_create(NULL, 2), ERG_E_ARGUMENT, "null");
    assert_error(erg_model_add(NULL, ERG_BONDS, 1, chain, bond, 0), ERG_E_ARGUMENT, "null");
    assert_error(erg_model_set(NULL, ERG_CUTOFF, 1), ERG_E_ARGUMENT, "null");
    assert_error(erg_model_set_box(model, NULL), ERG_E_ARGUMENT, "null");
    assert_error(erg_model_add(model, ERG_BONDS, 1, NULL, bond, 0), ERG_E_ARGUMENT, "needs atom indices");
    assert_error(erg_model_add(model, ERG_MASSES, 1, chain, bond, 0), ERG_E_ARGUMENT, "takes no atom indices");
    assert_error(erg_model_add(model, ERG_BONDS, 1, chain, NULL, 0), ERG_E_ARGUMENT, "needs values");
    assert_error(erg_model_add(model, ERG_CONSTRAINTS, 1, chain, bond, ERG_PERIODIC), ERG_E_ARGUMENT, "flags");
    assert_error(erg_model_add(model, ERG_TABLE_COUNT, 1, chain, bond, 0), ERG_E_ARGUMENT, "no table");
    assert_error(erg_model_set(model, ERG_SETTING_COUNT, 1), ERG_E_ARGUMENT, "no setting");
    assert_null(erg_model_term_name(model, 0));
    assert_string_equal(erg_status_name(ERG_CLASH), "clash");
    assert_string_equal(erg_status_name(-1), "unknown");
    erg_model_free(model);
}

static void limits_are_kept(void **state)
{
    (void)state;
    erg_model *model = NULL;
    assert_error(erg_model_create(&model, 0), ERG_E_MODEL, "no atoms");
    assert_error(erg_model_create(&model, ERG_MAX_ATOMS + 1), ERG_E_LIMIT, "atoms");
    model = create(2);
    for (int row = 0; row < ERG_MAX_ROWS_AN_ATOM; row++)
        assert_ok(erg_model_add(model, ERG_BONDS, 1, chain, bond, 0));
    assert_ok(erg__model_validate(model));
    assert_error(erg_model_add(model, ERG_BONDS, SIZE_MAX, chain, bond, 0), ERG_E_LIMIT, "rows");
    assert_ok(erg_model_add(model, ERG_CONSTRAINTS, 1, chain, bond, 0));
    assert_error(erg__model_validate(model), ERG_E_LIMIT, "rows that name one atom");
    erg_model_free(model);
}

static void a_table_of_atoms_has_one_row_for_each(void **state)
{
    (void)state;
    erg_model *model = create(2);
    assert_ok(erg_model_add(model, ERG_MASSES, 1, NULL, bond, 0));
    assert_error(erg__model_validate(model), ERG_E_MODEL, "masses has fewer rows");
    assert_error(erg_model_add(model, ERG_MASSES, 2, NULL, bond, 0), ERG_E_MODEL, "masses has more rows");
    assert_ok(erg_model_add(model, ERG_MASSES, 1, NULL, bond, 0));
    assert_ok(erg__model_validate(model));
    erg_model_free(model);
}

static void a_pair_has_at_most_one_exception(void **state)
{
    (void)state;
    static const double exclusions[6] = { 0 };
    erg_model *model = create(4);
    assert_ok(erg_model_add(model, ERG_EXCEPTIONS, 2, (const int32_t[]){ 1, 3, 1, 2 }, exclusions, 0));
    assert_error(erg__model_validate(model), ERG_E_MODEL, "no nonbonded");
    fill(model, ERG_NONBONDED);
    assert_ok(erg__model_validate(model));
    assert_ok(erg_model_add(model, ERG_EXCEPTIONS, 1, (const int32_t[]){ 3, 1 }, exclusions, 0));
    assert_error(erg__model_validate(model), ERG_E_MODEL, "atoms 1 and 3 have duplicate exceptions");
    erg_model_free(model);
}

static void a_switch_lies_inside_a_cutoff_that_applies(void **state)
{
    (void)state;
    erg_model *model = create(2);
    fill(model, ERG_NONBONDED);
    assert_ok(erg_model_set(model, ERG_SWITCH, 1));
    assert_ok(erg__model_validate(model));
    assert_ok(erg_model_set(model, ERG_METHOD, ERG_CUTOFF_NONPERIODIC));
    assert_error(erg__model_validate(model), ERG_E_MODEL, "less than the cutoff");
    assert_ok(erg_model_set(model, ERG_CUTOFF, 1.1));
    assert_ok(erg__model_validate(model));
    erg_model_free(model);
}

static void periodic_rows_need_periodic_pairs_and_a_real_box(void **state)
{
    (void)state;
    static const double flat[9] = { 1, 0, 0, 0, 1, 0, 1, 1, 0 };
    erg_model *model = create(2);
    assert_ok(erg_model_set_box(model, flat));
    assert_ok(erg_model_add(model, ERG_BONDS, 1, chain, bond, 0));
    assert_int_equal(erg_model_is_periodic(model), 0);
    assert_ok(erg__model_validate(model));
    assert_ok(erg_model_add(model, ERG_BONDS, 1, chain, bond, ERG_PERIODIC));
    assert_int_equal(erg_model_is_periodic(model), 1);
    assert_error(erg__model_validate(model), ERG_E_BOX, "flat");
    assert_ok(erg_model_set_box(model, (const double[9]){ 0 }));
    assert_ok(erg__model_validate(model));
    fill(model, ERG_GB);
    assert_error(erg__model_validate(model), ERG_E_UNSUPPORTED, "periodic bonds");
    assert_ok(erg_model_set(model, ERG_METHOD, ERG_CUTOFF_PERIODIC));
    assert_ok(erg__model_validate(model));
    erg_model_free(model);
}

static void validation_does_not_rely_on_the_builder(void **state)
{
    (void)state;
    erg_model *model = create(2);
    assert_ok(erg_model_add(model, ERG_BONDS, 1, chain, bond, 0));
    model->tables[ERG_BONDS].atoms[1] = 2;
    assert_error(erg__model_validate(model), ERG_E_MODEL, "out of range");
    erg_model_free(model);
}

static void terms_follow_the_tables(void **state)
{
    (void)state;
    erg_model *model = create(4);
    assert_string_equal(term_names(model), "");
    fill(model, ERG_NONBONDED);
    assert_ok(erg_model_add(model, ERG_EXCEPTIONS, 1, chain, (const double[]){ 0, 1, 0 }, 0));
    assert_string_equal(term_names(model), "lj coulomb");
    assert_ok(erg_model_add(model, ERG_EXCEPTIONS, 1, chain + 2, (const double[]){ 0, 1, 1 }, 0));
    assert_ok(erg_model_set(model, ERG_METHOD, ERG_CUTOFF_PERIODIC));
    assert_string_equal(term_names(model), "lj coulomb lj14 coulomb14 dispersion");
    assert_ok(erg_model_set(model, ERG_DISPERSION_CORRECTION, 0));
    fill(model, ERG_GB);
    for (int table = ERG_BONDS; table <= ERG_RB_TORSIONS; table++)
        assert_ok(erg_model_add(model, table, 1, chain, (const double[6]){ 1, 1, 1 }, 0));
    assert_string_equal(term_names(model), "bond angle torsion rb_torsion lj coulomb lj14 coulomb14 gb surface");
    erg_model_free(model);
}

static void a_copy_is_equal_until_any_part_changes(void **state)
{
    (void)state;
    erg_model *model = create(3), *copy = NULL;
    assert_ok(erg_model_add(model, ERG_BONDS, 1, chain, bond, ERG_PERIODIC));
    assert_ok(erg__model_copy(&copy, model));
    struct erg_rows *bonds = &copy->tables[ERG_BONDS];
    void *parts[] = { &copy->atoms,     &copy->settings[ERG_SURFACE_TENSION],
                      &copy->box[8],    &bonds->count,
                      bonds->periodic,  &bonds->atoms[1],
                      &bonds->values[1] };
    for (size_t i = 0; i < ERG_COUNT(parts); i++) {
        assert_true(erg__model_equal(model, copy));
        *(uint8_t *)parts[i] ^= 1;
        assert_false(erg__model_equal(model, copy));
        *(uint8_t *)parts[i] ^= 1;
    }
    erg_model_free(model);
    erg_model_free(copy);
}

#define ADD(model, table, rows, atoms, ...)                                                                            \
    assert_ok(erg_model_add(model, table, rows, atoms, (const double[]){ __VA_ARGS__ }, 0))
#define assert_invalid(model, code, words) assert_error(erg__model_validate(model), code, words)

static void maps_fit_their_energies_and_their_users(void **state)
{
    (void)state;
    erg_model *model = create(5);
    assert_error(
        erg_model_add(model, ERG_CMAPS, 1, (const int32_t[]){ 0, 1, 2, 3, 1, 2, 3, 1 }, (const double[]){ 0 }, 0),
        ERG_E_MODEL, "atom 1 appears twice");
    ADD(model, ERG_CMAPS, 1, ((const int32_t[]){ 0, 1, 2, 3, 1, 2, 3, 4 }), 0);
    assert_invalid(model, ERG_E_MODEL, "has 0 maps");
    ADD(model, ERG_CMAP_SIZES, 1, NULL, 3);
    assert_invalid(model, ERG_E_MODEL, "have 9 points");
    ADD(model, ERG_CMAP_ENERGIES, 9, NULL, [8] = 1);
    assert_ok(erg__model_validate(model));
    assert_string_equal(term_names(model), "cmap");
    erg_model_free(model);
}

static void a_table_of_types_is_square_and_symmetric(void **state)
{
    (void)state;
    erg_model *model = create(2);
    ADD(model, ERG_LJ_TYPES, 2, NULL, 0, 1);
    assert_invalid(model, ERG_E_MODEL, "lj_types but no lj_pairs");
    ADD(model, ERG_LJ_PAIRS, 1, NULL, 1, 1, 0);
    assert_invalid(model, ERG_E_MODEL, "index 1 is out of range");
    ADD(model, ERG_LJ_PAIRS, 2, NULL, 2, 2, 1, 2, 2, 0);
    assert_invalid(model, ERG_E_MODEL, "needs the square");
    ADD(model, ERG_LJ_PAIRS, 1, NULL, 3, 3, 0);
    assert_invalid(model, ERG_E_MODEL, "not symmetric in types 0 and 1");
    model->tables[ERG_LJ_PAIRS].values[5] = 0;
    assert_ok(erg__model_validate(model));
    assert_ok(erg_model_set(model, ERG_METHOD, ERG_CUTOFF_PERIODIC));
    assert_string_equal(term_names(model), "lj dispersion");
    assert_ok(erg_model_set(model, ERG_METHOD, ERG_PME));
    assert_invalid(model, ERG_E_MODEL, "need the charges");
    assert_ok(erg_model_set(model, ERG_METHOD, ERG_CUTOFF_PERIODIC));
    fill(model, ERG_NONBONDED);
    assert_invalid(model, ERG_E_MODEL, "every epsilon must be 0");
    assert_ok(erg_model_set(model, ERG_METHOD, ERG_LJPME));
    assert_invalid(model, ERG_E_UNSUPPORTED, "together with LJPME");
    erg_model_free(model);
}

static void a_gb_form_has_the_tables_that_it_needs(void **state)
{
    (void)state;
    erg_model *model = create(1);
    ADD(model, ERG_GB, 1, NULL, 0, 0.15, -0.7);
    assert_ok(erg_model_set(model, ERG_GB_FORM, ERG_GB_TANH));
    assert_invalid(model, ERG_E_MODEL, "no gb_rescaling");
    ADD(model, ERG_GB_RESCALING, 1, NULL, 1, 1, 1, 1);
    assert_ok(erg_model_set(model, ERG_GB_NECK_SCALE, 0.5));
    assert_invalid(model, ERG_E_MODEL, "no gb_necks");
    ADD(model, ERG_GB_NECKS, 1, NULL, 0.3, 0.1);
    assert_invalid(model, ERG_E_MODEL, "has 1 neck classes");
    ADD(model, ERG_GB_NECKS, 3, NULL, [5] = 0.1);
    assert_ok(erg__model_validate(model));
    assert_ok(erg_model_set(model, ERG_GB_OFFSET, 0.15));
    assert_invalid(model, ERG_E_MODEL, "radii must be above the offset");
    assert_ok(erg_model_set(model, ERG_METHOD, ERG_EWALD));
    assert_invalid(model, ERG_E_UNSUPPORTED, "Generalised Born");
    erg_model_free(model);
}

static void a_site_is_defined_once_from_real_atoms(void **state)
{
    (void)state;
    static const struct {
        enum erg_table table;
        int32_t atoms[4];
        double values[3];
        int code;
        const char *words;
    } seconds[] = {
        { ERG_LOCAL_SITES, { 0 }, { 0 }, ERG_E_MODEL, "atom 0 is defined as a virtual site twice" },
        { ERG_OUT_OF_PLANE_SITES, { 3, 1, 2, 0 }, { 0 }, ERG_E_UNSUPPORTED, "site 3 depends on virtual site 0" },
        { ERG_AVERAGE_SITES, { 3, 1, 2, 4 }, { 0.5, 0.3, 0.3 }, ERG_E_MODEL, "add up to 1.1" },
        { ERG_LOCAL_SITES, { 3 }, { 0 }, ERG_E_MODEL, "origin weights of virtual site 3 add up to 0" },
        { ERG_LOCAL_SITE_PARENTS, { 3, 1 }, { 1 }, ERG_E_MODEL, "atom 3 is not in local_sites" },
    };
    for (size_t i = 0; i < ERG_COUNT(seconds); i++) {
        erg_model *model = create(5);
        ADD(model, ERG_PAIR_SITES, 1, chain, 1.5, -0.5);
        assert_ok(erg__model_validate(model));
        assert_ok(erg_model_add(model, seconds[i].table, 1, seconds[i].atoms, seconds[i].values, 0));
        assert_invalid(model, seconds[i].code, seconds[i].words);
        erg_model_free(model);
    }
}

/* The answers are those of OpenMM 8.6.1's Reference platform. */
static void an_open_mesh_is_chosen_as_in_openmm(void **state)
{
    (void)state;
    static const double upright[9] = { 2.1, 0, 0, 0.5, 3.3, 0, 0.3, 0.4, 4.7 },
                        turned[9] = { 0, 2.1, 0, 0, 0.5, 3.3, 4.7, 0.3, 0.4 };
    static const struct {
        double tolerance, cutoff;
        bool dispersion;
        struct erg_mesh_choice want;
    } cases[] = {
        { 1e-5, 1, false, { 3.2893431387452243, { 47, 73, 104 } } },
        { 5e-4, 0.9, false, { 2.9202898720871846, { 19, 30, 42 } } },
        { 5e-4, 0.9, true, { 2.9202898720871846, { 10, 15, 21 } } },
    };
    erg_model *model = create(1);
    fill(model, ERG_NONBONDED);
    assert_ok(erg_model_set(model, ERG_METHOD, ERG_LJPME));
    assert_string_equal(term_names(model), "lj coulomb");
    for (size_t i = 0; i < 2 * ERG_COUNT(cases); i++) {
        assert_ok(erg_model_set_box(model, i % 2 ? turned : upright));
        assert_ok(erg_model_set(model, ERG_EWALD_TOLERANCE, cases[i / 2].tolerance));
        assert_ok(erg_model_set(model, ERG_CUTOFF, cases[i / 2].cutoff));
        struct erg_mesh_choice got = erg__model_mesh(model, cases[i / 2].dispersion);
        assert_near(got.alpha, cases[i / 2].want.alpha, 1e-15);
        assert_memory_equal(got.size, cases[i / 2].want.size, sizeof got.size);
    }
    erg_model_free(model);
}

static void a_mesh_needs_a_box_or_sizes_within_the_limits(void **state)
{
    (void)state;
    erg_model *model = create(1);
    fill(model, ERG_NONBONDED);
    assert_ok(erg_model_set(model, ERG_METHOD, ERG_PME));
    assert_invalid(model, ERG_E_BOX, "no box");
    for (int setting = ERG_PME_NX; setting <= ERG_PME_NZ; setting++)
        assert_ok(erg_model_set(model, setting, 400));
    assert_ok(erg__model_validate(model));
    assert_ok(erg_model_set(model, ERG_PME_NY, 500));
    assert_invalid(model, ERG_E_LIMIT, "400 x 500 x 400 points");
    assert_ok(erg_model_set(model, ERG_METHOD, ERG_EWALD));
    assert_invalid(model, ERG_E_LIMIT, "waves");
    assert_ok(erg_model_set(model, ERG_PME_NY, ERG_MIN_MESH - 1));
    assert_ok(erg__model_validate(model));
    assert_ok(erg_model_set(model, ERG_METHOD, ERG_PME));
    assert_invalid(model, ERG_E_LIMIT, "400 x 4 x 400 points");
    erg_model_free(model);
}

static void very_many_atoms_need_a_cutoff(void **state)
{
    (void)state;
    erg_model *model = create(ERG_MAX_ATOMS_WITHOUT_CUTOFF + 1);
    fill(model, ERG_NONBONDED);
    assert_invalid(model, ERG_E_LIMIT, "with no cutoff");
    assert_ok(erg_model_set(model, ERG_METHOD, ERG_CUTOFF_NONPERIODIC));
    assert_ok(erg__model_validate(model));
    erg_model_free(model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_bad_row_is_refused_and_adds_nothing),
        cmocka_unit_test(a_bad_setting_is_refused_by_name),
        cmocka_unit_test(senseless_arguments_are_refused),
        cmocka_unit_test(limits_are_kept),
        cmocka_unit_test(a_table_of_atoms_has_one_row_for_each),
        cmocka_unit_test(a_pair_has_at_most_one_exception),
        cmocka_unit_test(a_switch_lies_inside_a_cutoff_that_applies),
        cmocka_unit_test(periodic_rows_need_periodic_pairs_and_a_real_box),
        cmocka_unit_test(validation_does_not_rely_on_the_builder),
        cmocka_unit_test(terms_follow_the_tables),
        cmocka_unit_test(a_copy_is_equal_until_any_part_changes),
        cmocka_unit_test(maps_fit_their_energies_and_their_users),
        cmocka_unit_test(a_table_of_types_is_square_and_symmetric),
        cmocka_unit_test(a_gb_form_has_the_tables_that_it_needs),
        cmocka_unit_test(a_site_is_defined_once_from_real_atoms),
        cmocka_unit_test(an_open_mesh_is_chosen_as_in_openmm),
        cmocka_unit_test(a_mesh_needs_a_box_or_sizes_within_the_limits),
        cmocka_unit_test(very_many_atoms_need_a_cutoff),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
