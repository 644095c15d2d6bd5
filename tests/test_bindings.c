/* What a binding for another language relies on: interrupts, packed models, views of tables, whole sets of values. */
#include "protocol/model.h"
#include "tests/support/springs.h"
#include "tests/watch_daemon.h"

#include <string.h>

/* Lets `*context` checks pass. */
static int stop_after(void *context)
{
    int *left = context;
    return --*left < 0;
}

static void an_interrupt_ends_each_wait_for_a_frozen_daemon(void **state)
{
    (void)state;
    struct daemon daemon = daemon_start(NULL);
    erg_client *client = daemon_connect(&daemon), *other = NULL;
    erg_handle *handle = open_spring(client, SPRING_ENERGY);
    struct erg_request request = spring_request(LONG_BATCH);
    double energy = 0;
    int left;
    assert_ok(erg_set_state(handle, SPRING_STRETCHED, NULL, NULL, NULL));
    freeze(daemon.pid);
    erg_set_interrupt(stop_after, &left);
    left = 2;
    assert_error(erg_connect(&other, daemon.socket, NULL), ERG_E_CANCELLED, "interrupted");
    left = 2;
    assert_error(erg_evaluate(handle, &request), ERG_E_CANCELLED, "interrupted");
    assert_int_equal(erg_pending(handle), 0);
    left = 2;
    assert_error(erg_set_state(handle, (const double[6]){ 1 }, NULL, NULL, NULL), ERG_E_CANCELLED, "interrupted");
    left = 2;
    assert_ok(erg_submit(handle, &request));
    assert_error(erg_wait(handle, -1), ERG_E_CANCELLED, "interrupted");
    assert_int_equal(erg_pending(handle), 1);
    erg_set_interrupt(NULL, NULL);

    kill(daemon.pid, SIGCONT);
    assert_ok(erg_wait(handle, -1));
    assert_answered(&request);
    assert_ok(erg_get_state(handle, NULL, NULL, NULL, &energy));
    assert_near(energy, SPRING_ENERGY, 1e-9);
    erg_close(handle);
    erg_disconnect(client);
    daemon_stop(&daemon);
}

static void an_interrupt_ends_a_sweep_that_never_waits_long(void **state)
{
    (void)state;
    struct test_case fluid = case_load("lj-fluid");
    erg_handle *handle = daemon_open(shared_daemon(), fluid.model, ERG_MIXED);
    double *positions = fluid.positions, *box = fluid.boxes, running, fresh;
    assert_ok(erg_set_state(handle, positions, box, NULL, NULL));
    struct erg_sweep_request sweep = { .moves = UINT64_C(1) << 40, .temperature = 100 };
    erg_set_interrupt(stop_after, &(int){ 5 });
    int result = erg_sweep(handle, &sweep, NULL);
    erg_set_interrupt(NULL, NULL);
    assert_error(result, ERG_E_CANCELLED, "interrupted");
    assert_ok(erg_get_state(handle, positions, box, NULL, &running));
    assert_ok(erg_energy(handle, positions, box, &fresh, NULL));
    assert_near(running, fresh, case_tolerance(&fluid, 0, ERG_MIXED));
    erg_close(handle);
    case_free(&fluid);
}

static void a_packed_model_comes_back_whole(void **state)
{
    (void)state;
    static const char *const files[] = { "ala2-pme/system.prmtop.gz", "custom/factory-restraints/system.xml.gz",
                                         "custom/centroid-open/system.xml.gz", "sites-cmap-ewald/system.xml.gz" };
    for (size_t k = 0; k < ERG_COUNT(files); k++) {
        erg_model *model, *unpacked;
        char *bytes, *again;
        size_t size, size_again;
        assert_ok(erg_model_read(&model, data_path(files[k])));
        assert_ok(erg_model_pack(model, &bytes, &size));
        assert_ok(erg_model_unpack(&unpacked, bytes, size));
        assert_true(erg__model_equal(model, unpacked));
        assert_int_equal(erg_model_select(unpacked, "resname ALA", NULL), k ? ERG_E_ARGUMENT : 10);
        assert_ok(erg_model_pack(unpacked, &again, &size_again));
        assert_int_equal(size, size_again);
        assert_memory_equal(bytes, again, size);
        free(bytes);
        free(again);
        erg_model_free(model);
        erg_model_free(unpacked);
    }
}

static void damaged_bytes_are_refused_or_harmless(void **state)
{
    (void)state;
    erg_model *model, *unpacked = NULL;
    char *bytes, label[ERG_LABEL_SIZE];
    size_t size, refused = 0;
    uint64_t seed = 1;
    assert_ok(erg_model_read(&model, data_path("ala2-vacuum/system.prmtop.gz")));
    assert_ok(erg_model_pack(model, &bytes, &size));
    assert_error(erg_model_unpack(&unpacked, bytes, size / 2), ERG_E_FILE, "cannot unpack");
    assert_error(erg_model_unpack(&unpacked, "<System/>", 9), ERG_E_FILE, "cannot unpack");
    for (int round = 0; round < 500; round++) {
        size_t place = size - 1 - random_below(&seed, 1500); /* among the names */
        bytes[place] ^= 0x40;
        if (erg_model_unpack(&unpacked, bytes, size) < 0) {
            refused++;
        } else {
            for (size_t atom = 0; atom < erg_model_atoms(unpacked); atom++)
                assert_ok(erg_model_atom_label(unpacked, atom, label));
            assert_int_equal(erg_model_residues(unpacked, NULL), 3);
            erg_model_free(unpacked);
        }
        bytes[place] ^= 0x40;
    }
    assert_true(refused > 0);
    strchr(strstr(bytes, "packed_format"), '1')[0] = '9';
    assert_error(erg_model_unpack(&unpacked, bytes, size), ERG_E_FILE, "from a later version");
    free(bytes);
    erg_model_free(model);
}

static void a_view_shows_the_rows_that_were_added(void **state)
{
    (void)state;
    erg_model *model = spring_model(3);
    struct erg_table_view view;
    assert_ok(erg_model_table(model, ERG_BONDS, &view));
    assert_true(view.rows == 1 && view.width == 2 && view.columns == 2 && view.atoms[1] == 1 && view.values[1] == 6);
    assert_ok(erg_model_table(model, ERG_RB_TORSIONS, &view));
    assert_true(view.rows == 0 && view.width == 4 && view.columns == 6);
    assert_error(erg_model_table(model, (enum erg_table)99, &view), ERG_E_ARGUMENT, "no table");
    erg_model_free(model);
}

/* Epsilon is 1 - a + b, so a cannot reach 2 before b has moved. */
static void parameters_can_be_set_all_at_once(void **state)
{
    (void)state;
    erg_model *model;
    assert_ok(erg_model_create(&model, 2));
    assert_ok(erg_model_add(model, ERG_NONBONDED, 2, NULL, (const double[]){ 0, 0.3, 1, 0, 0.3, 1 }, 0));
    assert_ok(erg_model_add_parameter(model, "a", 0));
    assert_ok(erg_model_add_parameter(model, "b", 0));
    assert_ok(erg_model_add(model, ERG_ATOM_OFFSETS, 2, (const int32_t[]){ 0, 0 },
                            (const double[]){ 0, 0, 0, -1, 1, 0, 0, 1 }, 0));
    erg_handle *handle = daemon_open(shared_daemon(), model, ERG_DOUBLE);
    double energy;
    assert_true(erg_set_parameter(handle, "a", 2) < 0);
    assert_ok(erg_set_parameters(handle, (const double[]){ 2, 5 }));
    assert_ok(erg_energy(handle, (const double[6]){ 0.4 }, NULL, &energy, NULL));
    assert_near(energy, 2 * pair_energy(0.4), 1e-9);
    erg_close(handle);
    erg_model_free(model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_interrupt_ends_each_wait_for_a_frozen_daemon),
        cmocka_unit_test(an_interrupt_ends_a_sweep_that_never_waits_long),
        cmocka_unit_test(a_packed_model_comes_back_whole),
        cmocka_unit_test(damaged_bytes_are_refused_or_harmless),
        cmocka_unit_test(a_view_shows_the_rows_that_were_added),
        cmocka_unit_test(parameters_can_be_set_all_at_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
