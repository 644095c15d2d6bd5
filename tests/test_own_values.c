/* A handle's own parameters and atoms: for all its calls, for no other handle, and for as long as it lasts. */
#include "tests/support/varied.h"

#include <math.h>
#include <string.h>

static const struct recipe recipes[] = {
    { "no cutoff", 24, ERG_NO_CUTOFF, .gb = false }, { "PME", 64, ERG_PME, .switched = true },
    { "Ewald", 64, ERG_EWALD, .gb = false },         { "LJPME", 64, ERG_LJPME, .gb = false },
    { "a search", 920, ERG_PME, .gb = false },
};
static const struct recipe *const SMALL = &recipes[0], *const MESHED = &recipes[1];

/* Atom 1 has offsets too. The last rows are far heavier on the meshes than any of the model's. */
static const int32_t EDITED[] = { 20, 1, 18, 20, 22 };
static const double ROWS[][3] = { { 1, 1, 1 }, { 0.3, 0.22, 0.4 }, { 0, 0.25, 0.5 }, { -9, 0.3, 0 }, { 7, 0.3, 90 } };
static const double OWN[VARIED_PARAMETERS] = { 0.2, 0.9, 0.7, 0.3, 0.4 };

static struct test_case with_offsets(const struct recipe *recipe)
{
    struct test_case input = case_make(recipe, 1, seed_of(recipe));
    add_offsets(input.model);
    return input;
}

static void change(erg_handle *handle)
{
    assert_ok(erg_set_parameter(handle, varied_names[0], OWN[0]));
    assert_ok(erg_set_atoms(handle, 2, EDITED, *ROWS));
    assert_ok(erg_set_atoms(handle, ERG_COUNT(EDITED), EDITED, *ROWS));
    for (int k = 1; k < VARIED_PARAMETERS; k++)
        assert_ok(erg_set_parameter(handle, varied_names[k], OWN[k]));
}

static void edit_by_hand(erg_model *model)
{
    for (size_t k = 0; k < ERG_COUNT(EDITED); k++)
        memcpy(model->tables[ERG_NONBONDED].values + 3 * (size_t)EDITED[k], ROWS[k], sizeof *ROWS);
}

/* A model with no parameters, whose rows are those of a handle after change(). */
static struct test_case changed_by_hand(const struct recipe *recipe)
{
    struct test_case plain = case_make(recipe, 1, seed_of(recipe));
    edit_by_hand(plain.model);
    fold_offsets(plain.model, OWN);
    return plain;
}

static void assert_gives(erg_handle *handle, const struct test_case *input, const struct answers *want)
{
    struct answers got = answers_of(handle, input, WITH_ALL);
    assert_same_answers(&got, want);
}

static void test_changes_match_a_changed_model(void **state)
{
    const struct trial *trial = *state;
    struct test_case input = with_offsets(trial->row), plain = changed_by_hand(trial->row);
    erg_handle *handle = daemon_open(shared_daemon(), input.model, trial->precision);
    erg_handle *other = daemon_open(shared_daemon(), input.model, trial->precision);
    assert_ok(erg_set_atoms(other, 1, ATOMS(2), VALUES(0.1, 0.2, 0.3)));
    struct answers others = answers_of(other, &input, WITH_ALL);
    change(handle);
    struct answers answers = answers_of(handle, &input, WITH_ALL);
    struct result got = answers_result(&answers, input.model, 0), want = result_alone(&plain, ERG_DOUBLE);
    assert_result(&got, &want, input.atoms, trial->precision);
    assert_gives(other, &input, &others);

    /* The same rows give the same bits, whichever way they were reached. */
    assert_ok(erg_set_atoms(other, 1, ATOMS(2), input.model->tables[ERG_NONBONDED].values + 6));
    change(other);
    assert_gives(other, &input, &answers);
    erg_close(handle);
    erg_close(other);
    case_free(&input);
    case_free(&plain);
}

static double dispersion_of(erg_handle *handle, const struct test_case *input)
{
    struct answers answers = answers_of(handle, input, WITH_ALL);
    return answers_result(&answers, input->model, 0).terms[ERG_TERM_DISPERSION];
}

static void test_only_edits_change_the_dispersion_correction(void **state)
{
    (void)state;
    struct test_case input = with_offsets(MESHED), plain = case_make(MESHED, 1, seed_of(MESHED));
    erg_handle *handle = daemon_open(shared_daemon(), input.model, ERG_DOUBLE);
    const double before = dispersion_of(handle, &input);
    assert_ok(erg_set_parameter(handle, "size", 0.9));
    assert_near(dispersion_of(handle, &input), before, 0);
    change(handle);
    const double defaults[] = { VARIED_DEFAULT, VARIED_DEFAULT, VARIED_DEFAULT, VARIED_DEFAULT, VARIED_DEFAULT };
    edit_by_hand(plain.model);
    fold_offsets(plain.model, defaults);
    assert_near(dispersion_of(handle, &input), oracle(&plain, 0).terms[ERG_TERM_DISPERSION], 1e-8);
    erg_close(handle);
    handle = daemon_open(shared_daemon(), plain.model, ERG_DOUBLE);
    assert_error(erg_set_atoms(handle, 1, EDITED, *ROWS), ERG_E_UNSUPPORTED, "dispersion_rows");
    erg_close(handle);
    case_free(&input);
    case_free(&plain);
}

static void test_errors_change_nothing(void **state)
{
    (void)state;
    struct test_case input = with_offsets(MESHED);
    erg_handle *handle = daemon_open(shared_daemon(), input.model, ERG_MIXED);
    for (int edited = 0; edited < 2; edited++) {
        struct answers want = answers_of(handle, &input, WITH_ALL), flying = answers_prepare(&input, 0, 1, WITH_ALL);
        assert_error(erg_set_parameter(handle, "lambda", 1), ERG_E_ARGUMENT, "charge, pole, well, size, soft");
        assert_error(erg_set_parameter(handle, NULL, 1), ERG_E_ARGUMENT, "null");
        assert_error(erg_set_parameter(handle, "soft", NAN), ERG_E_ARGUMENT, "\"soft\"");
        assert_error(erg_set_parameter(handle, "well", -1), ERG_E_ARGUMENT, "epsilons");
        assert_error(erg_set_atoms(handle, 2, ATOMS(4, 64), *ROWS), ERG_E_ARGUMENT, "atom index 64");
        assert_error(erg_set_atoms(handle, 2, ATOMS(4, 6), VALUES(1, 1, 1, 1, NAN, 1)), ERG_E_ARGUMENT, "row 6");
        assert_error(erg_set_atoms(handle, 2, ATOMS(4, 3), VALUES(1, 1, 1, 0, 0, 0)), ERG_E_ARGUMENT, "its offsets");
        if (edited) /* It is in range at the handle's values, but not at the defaults. */
            assert_error(erg_set_atoms(handle, 1, ATOMS(9), VALUES(ERG_MAX_CHARGE - 0.1, 0.3, 0)), ERG_E_ARGUMENT,
                         "dispersion correction is at the parameters' defaults");
        assert_error(erg_set_atoms(handle, 1, NULL, *ROWS), ERG_E_ARGUMENT, "indices");
        assert_ok(erg_submit(handle, &flying.request));
        assert_error(erg_set_parameter(handle, "soft", 1), ERG_E_ARGUMENT, "in flight");
        assert_error(erg_set_atoms(handle, 1, EDITED, *ROWS), ERG_E_ARGUMENT, "in flight");
        assert_ok(erg_wait(handle, -1));
        assert_same_answers(&flying, &want);
        assert_gives(handle, &input, &want);
        change(handle);
    }
    assert_error(erg_set_atoms(NULL, 1, EDITED, *ROWS), ERG_E_ARGUMENT, "NULL");
    erg_close(handle);
    case_free(&input);
}

static void test_what_cannot_follow_is_refused(void **state)
{
    (void)state;
    const struct {
        struct recipe recipe;
        size_t column, other; /* of a row: one that is refused, and one that is not */
        const char *words;
    } models[] = {
        { { "GB", 24, ERG_NO_CUTOFF, .gb = true }, 0, 2, "Generalised Born" },
        { { "types", 64, ERG_PME, .lj_types = 3 }, 2, 0, "table of types" },
    };
    for (size_t k = 0; k < ERG_COUNT(models); k++) {
        struct test_case input = case_make(&models[k].recipe, 1, 6);
        erg_handle *handle = daemon_open(shared_daemon(), input.model, ERG_DOUBLE);
        double *row = input.model->tables[ERG_NONBONDED].values, *refused = copy_of(row, sizeof *ROWS);
        refused[models[k].column] += 0.5;
        assert_error(erg_set_atoms(handle, 1, ATOMS(0), refused), ERG_E_UNSUPPORTED, models[k].words);
        row[models[k].other] += 0.5;
        assert_ok(erg_set_atoms(handle, 1, ATOMS(0), row));
        struct answers answers = answers_of(handle, &input, WITH_ALL);
        struct result got = answers_result(&answers, input.model, 0), want = oracle(&input, 0);
        assert_result(&got, &want, input.atoms, ERG_DOUBLE);
        erg_close(handle);
        case_free(&input);
    }
    struct test_case bonded = case_make(&(struct recipe){ "bonded", 24, .no_nonbonded = true }, 1, 6);
    erg_handle *handle = daemon_open(shared_daemon(), bonded.model, ERG_MIXED);
    assert_error(erg_set_atoms(handle, 1, EDITED, *ROWS), ERG_E_ARGUMENT, "no nonbonded rows");
    erg_close(handle);
    case_free(&bonded);
}

struct heirloom {
    erg_handle *handle;
    struct test_case input;
    struct answers want;
};

static void use_in_child(void *argument)
{
    struct heirloom *heirloom = argument;
    assert_gives(heirloom->handle, &heirloom->input, &heirloom->want);
    assert_ok(erg_set_atoms(heirloom->handle, 1, ATOMS(2), *ROWS));
}

static void test_changes_outlast_forks_and_daemons(void **state)
{
    (void)state;
    struct daemon daemon = daemon_start(NULL);
    struct heirloom heirloom = { .input = with_offsets(SMALL) };
    erg_handle *handle = heirloom.handle = daemon_open(&daemon, heirloom.input.model, ERG_MIXED);
    int descriptor = erg_descriptor(handle);
    change(handle);
    assert_int_equal(erg_descriptor(handle), descriptor);
    heirloom.want = answers_of(handle, &heirloom.input, WITH_ALL);
    assert_int_equal(wait_child(fork_child(use_in_child, &heirloom)), 0);
    daemon_kill(&daemon);
    change(handle); /* It needs no daemon. */
    daemon_restart(&daemon);
    assert_gives(handle, &heirloom.input, &heirloom.want);
    erg_close(handle);
    daemon_stop(&daemon);
    case_free(&heirloom.input);
}

static void test_other_uses_follow(void **state)
{
    (void)state;
    struct test_case input = with_offsets(MESHED), plain = changed_by_hand(MESHED);
    erg_handle *handle = daemon_open(shared_daemon(), input.model, ERG_DOUBLE);
    erg_handle *model = daemon_open(shared_daemon(), plain.model, ERG_DOUBLE);
    erg_handle *const both[] = { handle, model };
    size_t bytes = input.atoms * sizeof(double[3]);
    const struct erg_sweep_request sweep = { .moves = 20, .seed = 1, .temperature = 300 };
    const struct erg_move deletion = { ERG_MOVE_DELETE, .molecule = 2 };
    uint8_t present[8] = { 1, 1, 1, 1, 1, 0, 1, 1 }, kept[8];
    struct erg_chain chain;
    struct erg_minimum minima[2];
    struct erg_minimization minimization = { 1, copy_of(input.positions, bytes), input.boxes, .most_steps = 3,
                                             .minima = minima };
    double changes[2], energies[2], box[9], *positions = allocate(bytes, 1);
    assert_ok(erg_minimize(handle, &minimization));
    assert_ok(erg_set_state(handle, input.positions, input.boxes, present, NULL));
    assert_ok(erg_sweep(handle, &sweep, &chain));
    assert_ok(erg_trial(handle, &deletion, 1, changes));
    assert_ok(erg_get_state(handle, minimization.positions, NULL, NULL, NULL));

    change(handle);
    assert_error(erg_commit(handle, 0), ERG_E_ARGUMENT, "no trial to commit");
    assert_ok(erg_get_state(handle, positions, box, kept, &energies[0]));
    assert_memory_equal(positions, minimization.positions, bytes);
    assert_memory_equal(kept, present, sizeof kept);
    assert_same_bits(box, input.boxes, 9);
    assert_ok(erg_set_state(model, positions, box, present, &energies[1]));
    for (size_t k = 0; k < 2; k++) {
        assert_ok(erg_trial(both[k], &deletion, 1, &changes[k]));
        minimization.minima = &minima[k];
        memcpy(minimization.positions, input.positions, bytes);
        assert_ok(erg_minimize(both[k], &minimization));
    }
    assert_near(energies[0], energies[1], 1e-6);
    assert_near(changes[0], changes[1], 1e-6);
    assert_near(minima[0].energy, minima[1].energy, 1e-6);

    assert_ok(erg_sweep(handle, &sweep, &chain));
    assert_int_equal(chain.moves, 2 * sweep.moves);
    assert_ok(erg_get_state(handle, positions, box, NULL, NULL));
    assert_ok(erg_set_state(model, positions, box, present, &energies[1]));
    assert_near(chain.energy, energies[1], 1e-5);
    erg_close(handle);
    erg_close(model);
    case_free(&input);
    case_free(&plain);
}

int main(void)
{
    for (const struct recipe *recipe = recipes; recipe < recipes + ERG_COUNT(recipes); recipe++)
        add_test_in_each_precision(text_of("changes: %s", recipe->name), test_changes_match_a_changed_model, recipe);
    add_test("only edits change the dispersion correction", test_only_edits_change_the_dispersion_correction, NULL);
    add_test("errors change nothing", test_errors_change_nothing, NULL);
    add_test("what cannot follow is refused", test_what_cannot_follow_is_refused, NULL);
    add_test("changes outlast forks and daemons", test_changes_outlast_forks_and_daemons, NULL);
    add_test("other uses follow", test_other_uses_follow, NULL);
    return run_added_tests();
}
