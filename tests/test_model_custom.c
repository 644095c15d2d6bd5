/* Global parameters and custom forces in a model: what is kept, what is refused, and the wire. No daemon is needed. */
#include "protocol/model_wire.h"
#include "tests/system_text.h"

#define BOND(energy) ERG_CUSTOM_BOND, "mine", energy, .rows = 1, .atoms = ATOMS(0, 1)
#define PAIRS(energy) ERG_CUSTOM_NONBONDED, "mine", energy, .rows = 4
#define CENTROIDS ERG_CUSTOM_CENTROID_BOND, "mine", "x1", .rows = 1, .width = 1, .atoms = ATOMS(0), .set_count = 1
#define BOXED .method = ERG_CUTOFF_PERIODIC, .cutoff = 1

static erg_model *four_atoms(void)
{
    erg_model *model = NULL;
    assert_ok(erg_model_create(&model, 4));
    assert_ok(erg_model_add(model, ERG_MASSES, 4, NULL, VALUES(1, 3, 0, 7), 0));
    assert_int_equal(erg_model_add_parameter(model, "a", 0.5), 0);
    assert_int_equal(erg_model_add_parameter(model, "b", 0.1 + 0.2), 1);
    return model;
}

static erg_model *with_offsets(void)
{
    erg_model *model = four_atoms();
    for (int atom = 0; atom < 4; atom++)
        assert_ok(erg_model_add(model, ERG_NONBONDED, 1, NULL, VALUES(1, 0.5, 2), 0));
    assert_ok(erg_model_add(model, ERG_EXCEPTIONS, 1, ATOMS(0, 1), VALUES(0, 1, 0), 0));
    assert_ok(erg_model_add(model, ERG_ATOM_OFFSETS, 2, ATOMS(2, 2), VALUES(0, 1, 0, 0, 1, 2, 0.25, -1), 0));
    assert_ok(erg_model_add(model, ERG_EXCEPTION_OFFSETS, 1, NULL, VALUES(0, 1, 3, 0, 4), 0));
    return model;
}

static erg_model *with_everything(void)
{
    const struct erg_custom forces[] = {
        { BOND("a*k*r"), .flags = ERG_PERIODIC, .columns = 1, .column_names = NAMES("k"), .values = VALUES(0.1) },
        { ERG_CUSTOM_ANGLE, NULL, "theta", .rows = 0 },
        { ERG_CUSTOM_COMPOUND_BOND, "", "f(x1,x2)", .rows = 1, .width = 3, .atoms = ATOMS(3, 1, 3),
          FUNCTION(ERG_CONTINUOUS, 2, { 2, 2 }, { 0, 0.1 }, { 1, 0.7 }, VALUES(1, 2, 3, 4)) },
        { CENTROIDS, SETS({ 3, ATOMS(0, 1, 3), NULL }) },
        { PAIRS("f(v1+v2)/r^6"), BOXED, .switched = 1, .switch_distance = 0.7, .long_range_correction = 1, .columns = 1,
          .column_names = NAMES("c"), .values = VALUES(0, 1, 0, 1), .computed_count = 1, .computed_names = NAMES("v"),
          .computed = NAMES("b*c"), .exclusion_count = 1, .exclusions = ATOMS(1, 0), .set_count = 4,
          SETS({ 5, ATOMS(3, 0, 3, 3, 0), NULL }, { 1, ATOMS(1), NULL }, { 0 }, { 1, ATOMS(2), NULL }),
          FUNCTION(ERG_DISCRETE, 1, { 3 }, .values = VALUES(1, 2, 3)) },
    };
    erg_model *model = with_offsets();
    assert_ok(erg_model_set(model, ERG_METHOD, ERG_CUTOFF_PERIODIC));
    for (size_t k = 0; k < ERG_COUNT(forces); k++)
        assert_ok(erg_model_add_custom(model, &forces[k]));
    model->editable = true;
    return model;
}

static int from_wire(erg_model **model, const char *bytes, size_t size)
{
    struct erg_msg msg;
    assert_ok(erg__msg_parse(&msg, bytes, size));
    int error = erg__model_from_wire(model, &msg);
    erg__msg_free(&msg);
    return error;
}

static void assert_travels_unchanged(const erg_model *model)
{
    for (int way = 0; way < 3; way++) {
        erg_model *copy = NULL;
        struct erg_draft draft = erg__draft("load");
        draft.arrays_inline = way == 1;
        erg__model_to_wire(&draft, model);
        char *bytes = NULL;
        size_t size = 0;
        assert_ok(erg__draft_finish(&draft, &bytes, &size));
        assert_ok(way == 2 ? erg__model_copy(&copy, model) : from_wire(&copy, bytes, size));
        assert_true(erg__model_equal(copy, model));
        erg_model_free(copy);
        free(bytes);
    }
}

static void a_force_is_kept_in_one_form(void **state)
{
    (void)state;
    erg_model *model = with_everything();
    const struct erg_atom_set *centroid = model->customs[3].given.sets, *group = model->customs[4].given.sets;
    assert_int_equal(model->customs[0].given.width, 2);
    assert_near(centroid->weights[1], 3. / 11, 1e-16);
    assert_int_equal(group->count, 2);
    assert_memory_equal(group->atoms, ATOMS(0, 3), 2 * sizeof(int32_t));
    assert_travels_unchanged(model);
    assert_contains(description(model), "'parameters':{'a':0.5,'b':0.30000000000000004},'customs':[{'term':'mine',"
                                        "'kind':'bond','rows':1,'periodic':true,'runs':'compiled'}");
}

static void any_weights_keep_their_bits(void **state)
{
    (void)state;
    uint64_t seed = 1;
    erg_model *model = four_atoms();
    for (size_t count = 1; count <= 100; count++) {
        double *weights = allocate(count, sizeof *weights);
        for (size_t k = 0; k < count; k++)
            weights[k] = random_between(&seed, -1, 9);
        const struct erg_custom custom = { CENTROIDS, SETS({ count, allocate(count, sizeof(int32_t)), weights }) };
        assert_ok(erg_model_add_custom(model, &custom));
    }
    assert_travels_unchanged(model);
    erg_model_free(model);
}

static void models_that_differ_are_not_equal(void **state)
{
    (void)state;
    const struct erg_custom forces[] = {
        { PAIRS("r") },
        { PAIRS("a*r") },
        { PAIRS("r"), BOXED },
        { PAIRS("r"), BOXED, .switched = 1 },
        { PAIRS("r"), .exclusion_count = 1, .exclusions = ATOMS(0, 1) },
        { PAIRS("r"), .set_count = 2, SETS({ 2, ATOMS(0, 1), NULL }, { 1, ATOMS(2), NULL }) },
        { PAIRS("r"), .set_count = 2, SETS({ 1, ATOMS(0), NULL }, { 2, ATOMS(1, 2), NULL }) },
        { PAIRS("f(r)"), FUNCTION(ERG_CONTINUOUS, 1, { 2 }, { 0 }, { 1 }, VALUES(1, 2)) },
        { PAIRS("f(r)"), FUNCTION(ERG_CONTINUOUS, 1, { 2 }, { 0 }, { 2 }, VALUES(1, 2)) },
    };
    erg_model *models[ERG_COUNT(forces) + 3];
    for (size_t k = 0; k < ERG_COUNT(models); k++) {
        models[k] = four_atoms();
        assert_ok(erg_model_add_custom(models[k], &forces[k < ERG_COUNT(forces) ? k : 0]));
    }
    models[ERG_COUNT(forces)]->editable = true;
    models[ERG_COUNT(forces) + 1]->parameters[1].value = 2;
    models[ERG_COUNT(forces) + 2]->parameters[1].name[0] = 'c';
    for (size_t k = 0; k < ERG_COUNT(models); k++) {
        for (size_t other = k; other < ERG_COUNT(models); other++)
            assert_int_equal(erg__model_equal(models[k], models[other]), k == other);
        erg_model_free(models[k]);
    }
}

static void each_force_has_a_term_of_its_own_name(void **state)
{
    (void)state;
    static const char *const names[][2] = {
        { "x", "x" },
        { "x_2", "x_2" },
        { "x", "x_3" },
        { "bond", "bond_2" },
        { "x_3", "x_3_2" },
        { NULL, "CustomBondForce" },
        { "λ, \"1\"", "λ, \"1\"" },
        { "\x1b[m\xff\xc2\x85\xe2", "?[m????" },
    };
    erg_model *model = with_offsets();
    size_t built_in = erg_model_terms(model);
    assert_string_equal(erg_model_term_name(model, built_in - 1), "coulomb14");
    for (size_t k = 0; k < ERG_COUNT(names); k++) {
        assert_ok(erg_model_add_custom(model, &(struct erg_custom){ ERG_CUSTOM_BOND, names[k][0], "r", .rows = 0 }));
        assert_string_equal(erg_model_term_name(model, built_in + k), names[k][1]);
    }
    assert_null(erg_model_term_name(model, erg_model_terms(model)));
    erg__model_remove_custom(model, 0);
    assert_string_equal(erg_model_term_name(model, built_in + 1), "x");
    assert_string_equal(erg_model_term_name(model, built_in + 3), "x_3");
    erg_model_free(model);
}

static void a_parameter_has_one_plain_name(void **state)
{
    (void)state;
    erg_model *model = four_atoms();
    assert_int_equal(erg_model_find_parameter(model, "b"), 1);
    assert_string_equal(erg_model_parameter_name(model, 1), "b");
    assert_near(erg_model_parameter_default(model, 0), 0.5, 0);
    assert_error(erg_model_find_parameter(model, "c"), ERG_E_ARGUMENT, "\"c\"; the model has a, b");
    assert_error(erg_model_add_parameter(model, "a", 1), ERG_E_MODEL, "twice");
    assert_error(erg_model_add_parameter(model, "", 1), ERG_E_MODEL, "printable");
    assert_error(erg_model_add_parameter(model, "c\n", 1), ERG_E_MODEL, "printable");
    assert_error(erg_model_add_parameter(model, "c", NAN), ERG_E_MODEL, "out of range");
    while (erg_model_parameters(model) < ERG_MAX_PARAMETERS)
        assert_ok(erg_model_add_parameter(model, text_of("p%zu", erg_model_parameters(model)), 0));
    assert_error(erg_model_add_parameter(model, "c", 1), ERG_E_LIMIT, "1024");
    erg_model_free(model);
}

static void a_broken_force_is_refused_by_name(void **state)
{
    (void)state;
    const struct {
        int code;
        const char *words;
        struct erg_custom custom;
    } rows[] = {
        { ERG_E_ARGUMENT, "no expression", { BOND(NULL) } },
        { ERG_E_MODEL, "\"c\"", { BOND("r*c") } },
        { ERG_E_ARGUMENT, "width of 2", { BOND("r"), .width = 3 } },
        { ERG_E_ARGUMENT, "only a nonbonded", { BOND("r"), .cutoff = 1 } },
        { ERG_E_ARGUMENT, "no sets", { BOND("r"), .set_count = 1 } },
        { ERG_E_ARGUMENT, "values are missing", { BOND("r"), .columns = 1, .column_names = NAMES("k") } },
        { ERG_E_MODEL,
          "row 0: inf",
          { BOND("r"), .columns = 1, .column_names = NAMES("k"), .values = VALUES(INFINITY) } },
        { ERG_E_MODEL, "row 1: atom index 4", { ERG_CUSTOM_EXTERNAL, "mine", "x", .rows = 2, .atoms = ATOMS(0, 4) } },
        { ERG_E_MODEL, "appears twice", { ERG_CUSTOM_ANGLE, "mine", "theta", .rows = 1, .atoms = ATOMS(0, 1, 0) } },
        { ERG_E_LIMIT, "limit of 16", { ERG_CUSTOM_COMPOUND_BOND, "mine", "x1", .width = 17 } },
        { ERG_E_LIMIT, "rows", { ERG_CUSTOM_EXTERNAL, "mine", "x", .rows = SIZE_MAX, .atoms = ATOMS(0) } },
        { ERG_E_MODEL, "one for each", { ERG_CUSTOM_NONBONDED, "mine", "r", .rows = 3 } },
        { ERG_E_ARGUMENT, "flags", { PAIRS("r"), .flags = ERG_PERIODIC } },
        { ERG_E_UNSUPPORTED, "method 4", { PAIRS("r"), .method = ERG_PME } },
        { ERG_E_MODEL, "cutoffs", { PAIRS("r"), .method = ERG_CUTOFF_PERIODIC } },
        { ERG_E_MODEL, "switching", { PAIRS("r"), BOXED, .switched = 1, .switch_distance = 1 } },
        { ERG_E_MODEL, "exclusion 0", { PAIRS("r"), .exclusion_count = 1, .exclusions = ATOMS(0, -1) } },
        { ERG_E_MODEL, "two for each", { PAIRS("r"), .set_count = 1, SETS({ 0 }) } },
        { ERG_E_MODEL, "set 1: atom index 9", { PAIRS("r"), .set_count = 2, SETS({ 0 }, { 1, ATOMS(9), NULL }) } },
        { ERG_E_MODEL, "at least one atom", { CENTROIDS, SETS({ 0 }) } },
        { ERG_E_MODEL, "add up to 0", { CENTROIDS, SETS({ 1, ATOMS(2), NULL }) } },
        { ERG_E_MODEL, "set 0 is out", { ERG_CUSTOM_CENTROID_BOND, "mine", "x1", .rows = 1, 1, .atoms = ATOMS(0) } },
        { ERG_E_ARGUMENT, "dimensions", { PAIRS("r"), FUNCTION(ERG_DISCRETE, .dimensions = 4) } },
        { ERG_E_LIMIT, "points", { PAIRS("r"), FUNCTION(ERG_DISCRETE, 2, .size = { 1UL << 32, 1UL << 32 }) } },
        { ERG_E_MODEL, "must rise", { PAIRS("r"), FUNCTION(ERG_CONTINUOUS, 1, { 2 }, .values = VALUES(1, 2)) } },
        { ERG_E_MODEL,
          "points 0 and 2",
          { PAIRS("r"), FUNCTION(ERG_CONTINUOUS_PERIODIC, 1, { 3 }, { 0 }, { 1 }, VALUES(1, 2, 3)) } },
    };
    erg_model *model = four_atoms();
    for (size_t k = 0; k < ERG_COUNT(rows); k++) {
        assert_error(erg_model_add_custom(model, &rows[k].custom), rows[k].code, rows[k].words);
        assert_contains(erg_message(), "custom force \"mine\"");
    }
    assert_int_equal(erg_model_terms(model), 0);
    erg_model_free(model);
}

/* Takes the model. */
static int validate_with(erg_model *model, const struct erg_custom *custom, int times)
{
    while (times--)
        assert_ok(erg_model_add_custom(model, custom));
    int error = erg__model_validate(model);
    erg_model_free(model);
    return error;
}

static void pairs_are_periodic_together(void **state)
{
    (void)state;
    const struct erg_custom open = { ERG_CUSTOM_NONBONDED, "open", "r", .rows = 4 };
    const struct erg_custom periodic[] = {
        { PAIRS("r"), BOXED },
        { BOND("r"), .flags = ERG_PERIODIC },
        { ERG_CUSTOM_EXTERNAL, "mine", "periodicdistance(x,y,z,0,0,0)", .rows = 1, .atoms = ATOMS(0) },
    };
    for (size_t k = 0; k < ERG_COUNT(periodic); k++) {
        erg_model *model = four_atoms();
        assert_ok(erg_model_add_custom(model, &periodic[k]));
        assert_ok(erg__model_validate(model));
        assert_true(erg_model_is_periodic(model));
        assert_error(validate_with(model, &open, 1), ERG_E_UNSUPPORTED, "\"mine\" together with the non-periodic");
        assert_error(validate_with(with_offsets(), &periodic[k], 1), ERG_E_UNSUPPORTED, "pair force \"nonbonded\"");
    }
    for (int method = ERG_CUTOFF_NONPERIODIC; method <= ERG_CUTOFF_PERIODIC; method++) {
        erg_model *model = with_offsets();
        assert_ok(erg_model_set(model, ERG_METHOD, method));
        assert_int_equal(validate_with(model, &open, 1), method == ERG_CUTOFF_PERIODIC ? ERG_E_UNSUPPORTED : 0);
    }
}

static erg_model *large_model(void)
{
    erg_model *model = NULL;
    assert_ok(erg_model_create(&model, ERG_MAX_ATOMS_WITHOUT_CUTOFF + 1));
    return model;
}

static void the_limits_count_all_forces(void **state)
{
    (void)state;
    const size_t atoms = ERG_MAX_ATOMS_WITHOUT_CUTOFF + 1;
    int32_t *all = allocate(atoms, sizeof *all), *zeros = allocate(ERG_MAX_ROWS_AN_ATOM, sizeof *zeros);
    for (size_t atom = 0; atom < atoms; atom++)
        all[atom] = (int32_t)atom;
    struct erg_atom_set sets[] = { { atoms, all, NULL }, { 1, all, NULL } };
    struct erg_custom pairs = { ERG_CUSTOM_NONBONDED, "mine", "r", .rows = atoms, .sets = sets };
    assert_error(validate_with(large_model(), &pairs, 1), ERG_E_LIMIT, "with no cutoff");
    pairs.set_count = 2;
    assert_ok(validate_with(large_model(), &pairs, 1));
    sets[1].count = atoms;
    assert_error(validate_with(large_model(), &pairs, 1), ERG_E_LIMIT, "pairs in all interaction groups");
    pairs = (struct erg_custom){ PAIRS("r"), .exclusion_count = 2, .exclusions = ATOMS(0, 1, 1, 0) };
    assert_error(validate_with(four_atoms(), &pairs, 1), ERG_E_MODEL, "duplicate exclusions");
    struct erg_custom rows = { CENTROIDS, SETS({ 2, all, NULL }) };
    rows.atoms = zeros;
    rows.rows = ERG_MAX_ROWS_AN_ATOM;
    assert_ok(validate_with(four_atoms(), &rows, 1));
    assert_error(validate_with(four_atoms(), &rows, 2), ERG_E_LIMIT, "rows that name one atom");
    double *weights = allocate(2048, sizeof *weights);
    weights[0] = 1;
    rows.sets = &(struct erg_atom_set){ 2048, all, weights };
    assert_error(validate_with(large_model(), &rows, 1), ERG_E_LIMIT, "uses of centroids");
}

static void an_offset_names_what_exists(void **state)
{
    (void)state;
    erg_model *models[] = { with_offsets(), with_offsets(), with_offsets() };
    assert_ok(erg_model_add(models[0], ERG_ATOM_OFFSETS, 1, ATOMS(0), VALUES(2), 0));
    assert_error(validate_with(models[0], NULL, 0), ERG_E_MODEL, "atom_offsets, row 2: parameter 2");
    assert_ok(erg_model_add(models[1], ERG_EXCEPTION_OFFSETS, 1, NULL, VALUES(1), 0));
    assert_error(validate_with(models[1], NULL, 0), ERG_E_MODEL, "exceptions has 1");
    assert_ok(erg_model_add(models[2], ERG_LJ_TYPES, 4, NULL, VALUES(0), 0));
    assert_error(validate_with(models[2], NULL, 0), ERG_E_UNSUPPORTED, "lj_types");
}

static void fixing_parameters_folds_the_offsets(void **state)
{
    (void)state;
    erg_model *model = with_everything(), *before = with_everything();
    assert_error(erg__model_fix_parameters(model, VALUES(0, 3)), ERG_E_MODEL, "with its offsets, nonbonded, row 2");
    assert_error(erg__model_fix_parameters(model, VALUES(0, -1)), ERG_E_MODEL, "with its offsets, exceptions, row 0");
    assert_true(erg__model_equal(model, before));
    assert_ok(erg__model_fix_parameters(model, VALUES(4, 2)));
    assert_row(model, ERG_NONBONDED, 2, NULL, VALUES(9, 1, 0), 0);
    assert_row(model, ERG_EXCEPTIONS, 0, ATOMS(0, 1), VALUES(6, 1, 8), 0);
    assert_near(erg_model_parameter_default(model, 0), 4, 0);
    assert_false(model->editable || model->tables[ERG_ATOM_OFFSETS].count ||
                 model->tables[ERG_EXCEPTION_OFFSETS].count);
    assert_travels_unchanged(model);
    erg_model_free(model);
    erg_model_free(before);
}

static int read_by_hand(erg_model **model, const char *force)
{
    const char *text = edit_all(text_of("{'protocol':1,'model':{'atoms':4,'tables':{'masses':{'values':[1,3,0,7]}},"
                                        "'parameters':[{'name':'a','default':0.5},"
                                        "{'name':'b','default':0.30000000000000004}],'customs':[{%s}]}}",
                                        force),
                                "'", "\"");
    return from_wire(model, text, strlen(text));
}

static void a_script_writes_a_force_by_hand(void **state)
{
    (void)state;
    static const char force[] = "'kind':'centroid_bond','name':'mine','energy':'x1','width':1,'atoms':[0],"
                                "'sets':{'sizes':[2],'atoms':[0,1]}";
    static const char *const edits[][3] = {
        { "'width':1,", "", "\"width\" is missing" },
        { "'width':1", "'width':2", "\"atoms\" has 1 numbers, and needs 2" },
        { "'width'", "'columns':['k'],'width'", "\"values\" has 0 numbers, and needs 1" },
        { "'width'", "'columns':[1],'width'", "list of strings" },
        { "'width'", "'computed':['1'],'width'", "differ in length" },
        { "'width'", "'exclusions':[1],'width'", "\"exclusions\" has 1" },
        { "'width'", "'functions':[{'kind':'discrete','size':[2,2],'values':[1]}],'width'", "needs 4" },
        { "'width'", "'functions':[{'kind':'continuous','size':[2],'values':[1,2]}],'width'", "\"low\"" },
        { "centroid_bond", "spring", "unknown kind" },
        { "[2]", "[3]", "must add up" },
        { "[2]", "[-1,3]", "must add up" },
        { "[0,1]", "[0,1],'weights':[1]", "\"weights\" has 1" },
    };
    erg_model *got = NULL, *want = four_atoms();
    for (size_t k = 0; k < ERG_COUNT(edits); k++)
        assert_error(read_by_hand(&got, edit(force, edits[k][0], edits[k][1])), ERG_E_MESSAGE, edits[k][2]);
    assert_ok(erg_model_add_custom(want, &(struct erg_custom){ CENTROIDS, SETS({ 2, ATOMS(0, 1), VALUES(2, 6) }) }));
    assert_ok(read_by_hand(&got, force));
    assert_true(erg__model_equal(got, want));
    erg_model_free(got);
    erg_model_free(want);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_force_is_kept_in_one_form),      cmocka_unit_test(any_weights_keep_their_bits),
        cmocka_unit_test(models_that_differ_are_not_equal), cmocka_unit_test(each_force_has_a_term_of_its_own_name),
        cmocka_unit_test(a_parameter_has_one_plain_name),   cmocka_unit_test(a_broken_force_is_refused_by_name),
        cmocka_unit_test(pairs_are_periodic_together),      cmocka_unit_test(the_limits_count_all_forces),
        cmocka_unit_test(an_offset_names_what_exists),      cmocka_unit_test(fixing_parameters_folds_the_offsets),
        cmocka_unit_test(a_script_writes_a_force_by_hand),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
