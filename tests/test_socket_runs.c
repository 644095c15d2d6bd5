/* Trials, sweeps and minimisation as a script sees them. Their answers must have liberg's bits. */
#include "tests/script.h"
#include "tests/support/physics.h"

#include <math.h>

#define PLACES "[[0,0,0],[0.4,0,0],[1.5,1.5,1.5]]"
#define RULES "\"seed\":1,\"temperature\":100"
#define ENDLESS "\"sweep\",\"handle\":\"%s\",\"positions\":" PLACES ",\"moves\":1e15," RULES

static const char *open_for(const char *use, const char *model, enum erg_precision precision)
{
    ask("\"open\",\"model\":%s,\"use\":\"%s\",\"precision\":\"%s\"", model, use, precision ? "double" : "mixed");
    return text_of("%s", json_string(served(reply.head), "handle"));
}

static const char *open_loaded(const char *use, const erg_model *model, enum erg_precision precision)
{
    const char *loaded = load_with_liberg(model), *id = open_for(use, loaded, precision);
    served(ask("\"release\",\"model\":%s", loaded));
    return id;
}

static const char *list_of(const double *values, size_t count)
{
    const char *text = "";
    for (size_t i = 0; i < count; i++)
        text = text_of("%s%c%.17g", text, i ? ',' : '[', values[i]);
    return text_of("%s]", text);
}

static void await_progress(const char *id, double share)
{
    while (json_number(ask_handle("progress", ""), "share_done") <= share)
        sleep_ms(1);
}

static void trials_give_the_closed_form(void **state)
{
    (void)state;
    const char *id = open_for("trials", TRIO, ERG_DOUBLE);
    served(ask_handle("set_state", ",\"positions\":" PLACES ",\"present\":[1,1,0]"));
    assert_near(json_number(reply.head, "energy"), pair_energy(0.4), 1e-6);
    served(ask_handle("trial", ",\"moves\":[{\"atoms\":[1],\"positions\":[[0,0.35,0]]},{\"delete\":0},"
                               "{\"insert\":2,\"positions\":[-0.5,0,0]},{\"atoms\":[1],\"positions\":[0,0,0]},"
                               "{\"atoms\":[1],\"positions\":[1e30,0,0]},{\"box\":[3.3,0,0,0,3.3,0,0,0,3.3]}]"));
    assert_near(item("changes", 0), pair_energy(0.35) - pair_energy(0.4), 1e-6);
    assert_near(item("changes", 1), -pair_energy(0.4), 1e-6);
    assert_near(item("changes", 2), pair_energy(0.5) + pair_energy(0.9), 1e-6);
    assert_near(item("changes", 5), pair_energy(0.44) - pair_energy(0.4), 1e-6);
    assert_true(cJSON_IsNull(inline_item("changes", 3)) && cJSON_IsNull(inline_item("changes", 4)));
    assert_same_bits(json_numbers(reply.head, "statuses", 6), VALUES(0, 0, 0, ERG_CLASH, ERG_INVALID, 0), 6);

    served(ask_handle("trial", ",\"moves\":[{\"atoms\":[1],\"candidates\":2,\"positions\":[[0,0.35,0],[0,0,0.6]]},"
                               "{\"insert\":2,\"candidates\":2,\"positions\":[-0.7,0,0,-0.5,0,0]},{\"delete\":0}]"));
    assert_near(item("changes", 0), pair_energy(0.35) - pair_energy(0.4), 1e-6);
    assert_near(item("changes", 1), pair_energy(0.6) - pair_energy(0.4), 1e-6);
    assert_near(item("changes", 3), pair_energy(0.5) + pair_energy(0.9), 1e-6);
    assert_near(item("changes", 4), -pair_energy(0.4), 1e-6);

    /* Only the commit that rides on it makes this deletion possible. */
    served(ask_handle("trial", ",\"commit\":3,\"moves\":[{\"delete\":2},{\"delete\":1}]"));
    assert_near(item("changes", 1), -pair_energy(0.4) - pair_energy(0.9), 1e-6);
    served(ask_handle("commit", ",\"candidate\":1"));
    served(ask_handle("widom", ",\"molecule\":1,\"positions\":[[[0.45,0,0]],[[1.5,1.5,1.5]]]"));
    assert_near(item("changes", 0), pair_energy(0.45) + pair_energy(0.95), 1e-6);
    assert_near(item("changes", 1), 0, 1e-6);
    served(ask_handle("get_state", ""));
    assert_near(json_number(reply.head, "energy"), pair_energy(0.5), 1e-6);
    assert_near(item("positions", 6), -0.5, 0);
    assert_same_bits(json_numbers(reply.head, "present", 3), VALUES(1, 0, 1), 3);
}

static void a_bad_trial_changes_nothing(void **state)
{
    (void)state;
    static const struct {
        const char *move, *error, *words;
    } bad[] = {
        { "{\"atoms\":[3],\"positions\":[0,0,1]}", "argument", "atom" },
        { "{\"atoms\":[-1],\"positions\":[0,0,1]}", "argument", "atom" },
        { "{\"atoms\":[0,0],\"positions\":[0,0,1,0,0,2]}", "argument", "atom" },
        { "{\"atoms\":[0],\"positions\":[0,0]}", "argument", "candidate 1: \"positions\" has 2 numbers; expected 3" },
        { "{\"atoms\":[0]}", "message", "\"positions\" is missing" },
        { "{\"atoms\":[0],\"positions\":{\"count\":3}}", "message", "follow the head" },
        { "{\"insert\":3,\"positions\":[0,0,1]}", "argument", "no molecule 3" },
        { "{\"insert\":0,\"positions\":[0,0,1]}", "argument", "molecule 0" },
        { "{\"delete\":1}", "argument", "molecule 1" }, /* which the commit would have deleted */
        { "{\"delete\":0,\"positions\":[0,0,1]}", "message", "takes no" },
        { "{\"box\":[1,0,0,0,1,0,0,0,1]}", "box", "too small" },
        { "{\"box\":[3,3,3]}", "argument", "expected 9" },
        { "{\"delete\":0,\"insert\":1}", "message", "one of" },
        { "{\"atoms\":[0],\"candidates\":2,\"positions\":[0,0,1]}", "argument", "has 3 numbers; expected 6" },
        { "{\"atoms\":[0],\"candidates\":0,\"positions\":[]}", "message", "candidates" },
        { "{\"atoms\":[0],\"candidates\":2000000000,\"positions\":[0,0,1]}", "limit", "2000000001" },
        { "{\"delete\":0,\"candidates\":2}", "message", "take several" },
        { "{\"swap\":0}", "message", "swap" },
        { "7", "message", "a move" },
    };
    const char *id = open_for("trials", TRIO, ERG_MIXED);
    assert_refused(ask_handle("trial", ",\"moves\":[{\"delete\":1}]"), "argument", "state");
    assert_refused(ask_handle("get_state", ""), "argument", "state");
    double energy = json_number(served(ask_handle("set_state", ",\"positions\":" PLACES)), "energy");
    assert_refused(ask_handle("commit", ""), "argument", "trial");
    served(ask_handle("trial", ",\"moves\":[{\"delete\":1}]"));
    for (size_t i = 0; i < ERG_COUNT(bad); i++)
        assert_refused(ask_handle("trial", ",\"commit\":0,\"moves\":[{\"delete\":2},%s]", bad[i].move), bad[i].error,
                       bad[i].words);
    assert_refused(ask_handle("trial", ",\"commit\":1,\"moves\":[{\"delete\":2}]"), "argument", "candidate");
    assert_refused(ask_handle("trial", ",\"commit\":0,\"moves\":[]"), "message", "one or more");
    assert_refused(ask_handle("set_state", ",\"positions\":[0,0,0]"), "argument", "expected 9");
    assert_refused(ask_handle("set_state", ",\"positions\":" PLACES ",\"present\":[1]"), "argument", "expected 3");
    assert_refused(ask_handle("widom", ",\"molecule\":0,\"positions\":[1,1]"), "argument", "for each place");
    assert_near(json_number(served(ask_handle("get_state", "")), "energy"), energy, 0);
    assert_same_bits(json_numbers(reply.head, "present", 3), VALUES(1, 1, 1), 3);
    served(ask_handle("commit", ""));
    assert_near(json_number(served(ask_handle("get_state", "")), "energy"), 0, 1e-4);
}

static void trials_have_the_bits_of_liberg(void **state)
{
    const enum erg_precision precision = ((const struct trial *)*state)->precision;
    struct test_case loaded = case_load("solute-rf-triclinic");
    const size_t numbers = 3 * loaded.atoms;
    erg_handle *handle = daemon_open(shared_daemon(), loaded.model, precision);
    const char *id = open_loaded("trials", loaded.model, precision);
    int32_t *molecule_of = allocate(loaded.atoms, sizeof *molecule_of);
    assert_near(json_number(served(ask_handle("molecules", ",\"binary\":true")), "molecules"),
                erg_model_molecules(loaded.model, molecule_of), 0);
    assert_memory_equal(binary_array("molecule_of", loaded.atoms, 4), molecule_of, 4 * loaded.atoms);

    double energy, change, *positions = allocate(numbers, sizeof(double));
    assert_ok(erg_set_state(handle, loaded.positions, loaded.boxes, NULL, &energy));
    served(exchange(HEAD("\"set_state\",\"handle\":\"%s\",\"positions\":{\"count\":%zu},\"box\":%s", id, numbers,
                         list_of(loaded.boxes, 9)),
                    loaded.positions, 8 * numbers));
    assert_near(json_number(reply.head, "energy"), energy, 0);
    assert_near(energy, case_total(&loaded, 0), case_tolerance(&loaded, 0, precision));
    uint64_t seed = 5;
    for (int step = 0; step < 40; step++) {
        int32_t atom = (int32_t)random_below(&seed, loaded.atoms);
        double place[3];
        for (int axis = 0; axis < 3; axis++)
            place[axis] = loaded.positions[3 * atom + axis] + random_between(&seed, -0.01, 0.01);
        if (step % 2)
            assert_ok(erg_commit(handle, 0));
        assert_ok(erg_trial(handle, &(struct erg_move){ .count = 1, .atoms = &atom, .positions = place }, 1, &change));
        served(exchange(HEAD("\"trial\",\"handle\":\"%s\"%s,\"moves\":[{\"atoms\":[%d],\"positions\":{\"count\":3}}]",
                             id, step % 2 ? ",\"commit\":0" : "", atom),
                        place, sizeof place));
        assert_same_bits(binary_array("changes", 1, 8), &change, 1);
    }
    assert_ok(erg_get_state(handle, positions, NULL, NULL, &energy));
    assert_near(json_number(served(ask_handle("get_state", ",\"binary\":true")), "energy"), energy, 0);
    assert_same_bits(binary_array("positions", numbers, 8), positions, numbers);
    erg_close(handle);
    case_free(&loaded);
}

static void sweeps_have_the_bits_of_liberg(void **state)
{
    const enum erg_precision precision = ((const struct trial *)*state)->precision;
    struct test_case loaded = case_load("lj-mixture-switched");
    const size_t numbers = 6 * loaded.atoms;
    erg_handle *handle = daemon_open(shared_daemon(), loaded.model, precision);
    const char *id = open_loaded("sweeps", loaded.model, precision), *counts = "";
    struct erg_chain two[2] = { 0 };
    const struct erg_sweep_request sweep = { 300, UINT64_MAX - 1, 120, 0.03, .volume_interval = 50, .pressure = 200 };
    for (int leg = 0; leg < 2; leg++) {
        served(exchange(HEAD("\"sweep\",\"handle\":\"%s\",\"chains\":2,\"positions\":{\"count\":%zu},\"boxes\":%s%s,"
                             "\"moves\":300,\"seed\":\"18446744073709551614\",\"temperature\":120,"
                             "\"translation\":0.03,\"volume_interval\":50,\"pressure\":200",
                             id, numbers, list_of(loaded.boxes, 18), counts),
                        loaded.positions, 8 * numbers));
        assert_ok(erg_sweep_chains(handle, &sweep, &(struct erg_chains){ 2, loaded.positions, loaded.boxes, two }));
        assert_same_bits(binary_array("positions", numbers, 8), loaded.positions, numbers);
        assert_same_bits(binary_array("boxes", 18, 8), loaded.boxes, 18);
        assert_same_bits(binary_array("energies", 2, 8), VALUES(two[0].energy, two[1].energy), 2);
        const double *got = binary_array("counts", 6, 8);
        assert_same_bits(got + 3, VALUES(300 * (leg + 1), two[1].accepted, two[1].volumes_accepted), 3);
        assert_true(two[1].accepted > 0);
        counts = text_of(",\"counts\":%s", list_of(got, 6));
    }
    erg_close(handle);
    case_free(&loaded);
}

static void minima_have_the_bits_of_liberg(void **state)
{
    const enum erg_precision precision = ((const struct trial *)*state)->precision;
    struct test_case loaded = case_load("ala2-vacuum");
    const size_t numbers = 9 * loaded.atoms;
    const char *id = open_loaded("minima", loaded.model, precision);
    uint8_t *data = memcpy(allocate(8 * numbers + loaded.atoms, 1), loaded.positions, 8 * numbers);
    uint8_t *frozen = memset(data + 8 * numbers, 1, 4);
    served(exchange(HEAD("\"minimize\",\"handle\":\"%s\",\"frames\":3,\"positions\":{\"count\":%zu},\"tolerance\":5,"
                         "\"frozen\":{\"offset\":%zu,\"count\":%zu}",
                         id, numbers, 8 * numbers, loaded.atoms),
                    data, 8 * numbers + loaded.atoms));
    struct erg_minimum minima[3];
    erg_handle *handle = daemon_open(shared_daemon(), loaded.model, precision);
    assert_ok(
        erg_minimize(handle, &(struct erg_minimization){ 3, loaded.positions, NULL, frozen, 5, .minima = minima }));
    assert_same_bits(binary_array("positions", numbers, 8), loaded.positions, numbers);
    for (size_t frame = 0; frame < 3; frame++) {
        assert_near(((double *)binary_array("energies", 3, 8))[frame], minima[frame].energy, 0);
        assert_near(((double *)binary_array("rms_forces", 3, 8))[frame], minima[frame].rms_force, 0);
        assert_int_equal(((int32_t *)binary_array("steps", 3, 4))[frame], minima[frame].steps);
        assert_int_equal(((int32_t *)binary_array("converged", 3, 4))[frame], 1);
        assert_int_equal(((int32_t *)binary_array("statuses", 3, 4))[frame], ERG_OK);
    }
    erg_close(handle);
    case_free(&loaded);
}

static void bad_runs_are_refused(void **state)
{
    (void)state;
    static const struct {
        const char *keys, *error, *words;
    } bad[] = {
        { RULES, "message", "\"moves\"" },
        { "\"moves\":1.5," RULES, "message", "whole number" },
        { "\"moves\":1,\"seed\":9007199254740993,\"temperature\":1", "message", "as a string" },
        { "\"moves\":1,\"seed\":\"18446744073709551616\",\"temperature\":1", "message", "below 2^64" },
        { "\"moves\":1,\"seed\":\"-1\",\"temperature\":1", "message", "\"seed\"" },
        { "\"moves\":1,\"seed\":1", "message", "\"temperature\" is missing" },
        { "\"moves\":1,\"seed\":1,\"temperature\":-1", "argument", "temperature" },
        { "\"moves\":2,\"counts\":[9007199254740991,0,0]," RULES, "argument", "2^53" },
        { "\"moves\":1,\"counts\":[-1,0,0]," RULES, "argument", "\"counts\"" },
        { "\"moves\":1,\"chains\":2," RULES, "argument", "expected 18" },
        { "\"moves\":1,\"chains\":2000000000," RULES, "limit", "batch_frames" },
        { "\"moves\":1,\"chains\":100000," RULES, "limit", "inline_numbers" },
        { "\"moves\":1,\"fixed\":[1]," RULES, "argument", "\"fixed\"" },
        { "\"moves\":1,\"boxes\":[1,0,0,0,1,0,0,0,1]," RULES, "box", "too small" },
    };
    const char *id = open_for("sweeps", TRIO, ERG_MIXED);
    for (size_t i = 0; i < ERG_COUNT(bad); i++)
        assert_refused(ask_handle("sweep", ",\"positions\":" PLACES ",%s", bad[i].keys), bad[i].error, bad[i].words);
    assert_refused(ask_handle("evaluate", ",\"positions\":" PLACES), "argument", "\"use\": \"energies\"");
    assert_refused(ask_handle("minimize", ",\"positions\":" PLACES), "argument", "\"use\": \"minima\"");
    served(ask_handle("sweep", ",\"positions\":" PLACES ",\"moves\":10," RULES));

    id = open_for("minima", TRIO, ERG_MIXED);
    assert_refused(ask_handle("minimize", ",\"positions\":" PLACES ",\"tolerance\":-1"), "argument", "tolerance");
    assert_refused(ask_handle("minimize", ",\"positions\":" PLACES ",\"frozen\":[1]"), "argument", "\"frozen\"");
    served(ask_handle("minimize", ",\"positions\":" PLACES ",\"tolerance\":0.001"));
    assert_near(item("energies", 0), -1, 1e-4);

    assert_refused(ask("\"open\",\"model\":" TRIO ",\"use\":\"dynamics\""), "message", "dynamics");
    assert_refused(ask("\"open\",\"model\":{\"atoms\":1,\"use\":\"trials\"},\"use\":\"minima\""), "message",
                   "different");
    assert_refused(ask("\"load\",\"model\":{\"atoms\":1,\"use\":\"trials\"}"), "message", "every use");
}

static void candidates_cannot_multiply_a_message(void **state)
{
    (void)state;
    enum { ATOMS_NAMED = 300000 };
    const char *id = open_for("trials", TRIO, ERG_MIXED);
    const char *move = text_of("{\"atoms\":{\"count\":%d},\"positions\":{\"count\":%d}}", ATOMS_NAMED, 3 * ATOMS_NAMED);
    exchange(HEAD("\"trial\",\"handle\":\"%s\",\"moves\":[%s,%s]", id, move, move), allocate(ATOMS_NAMED, 24),
             ATOMS_NAMED * (size_t)24);
    assert_refused(reply.head, "limit", "answer_numbers");
}

/* The reply's energy is that of its positions, which have moved. */
static void assert_state_reached(void)
{
    assert_refused(reply.head, "cancelled", "");
    const double *at = json_numbers(reply.head, "positions", 9);
    double energy = 0;
    for (int i = 0; i < 3; i++) {
        double squared = 0;
        for (int axis = 0; axis < 3; axis++)
            squared += pow(remainder(at[3 * i + axis] - at[3 * ((i + 1) % 3) + axis], 3), 2);
        energy += squared < 1 ? pair_energy(sqrt(squared)) : 0;
    }
    assert_near(item("energies", 0), energy, 1e-3);
    assert_true(item("counts", 0) > 0 && item("counts", 0) < 1e15 && at[6] != 1.5);
}

static void a_cancelled_sweep_gives_the_state_reached(void **state)
{
    (void)state;
    const char *id = open_for("sweeps", TRIO, ERG_DOUBLE);
    nng_ctx first = start(HEAD(ENDLESS, id), NULL, 0);
    await_progress(id, 0);
    nng_ctx second = start(HEAD(ENDLESS, id), NULL, 0);
    while (json_number(ask_handle("progress", ""), "requests") < 2)
        sleep_ms(1);
    assert_near(json_number(ask_handle("cancel", ""), "requests"), 2, 0);
    finish(first);
    assert_state_reached();
    assert_refused(finish(second), "cancelled", "before it began");
    served(ask_handle("sweep", ",\"positions\":" PLACES ",\"moves\":100," RULES));
    assert_near(item("counts", 0), 100, 0);

    first = start(HEAD(ENDLESS, id), NULL, 0);
    await_progress(id, 0);
    served(ask_handle("release", ""));
    assert_refused(finish(first), "unknown", "released");
}

static void a_cancelled_minimisation_gives_the_state_reached(void **state)
{
    (void)state;
    const size_t frames = 25000;
    struct test_case loaded = case_load("ala2-obc");
    const size_t width = 3 * loaded.atoms;
    double *positions = allocate(frames * width, sizeof(double)), energy;
    for (size_t frame = 0; frame < frames; frame++)
        memcpy(positions + frame * width, loaded.positions, width * sizeof(double));
    const char *id = open_loaded("minima", loaded.model, ERG_DOUBLE);
    nng_ctx run = start(HEAD("\"minimize\",\"handle\":\"%s\",\"frames\":%zu,\"positions\":{\"count\":%zu},"
                             "\"tolerance\":1e-4",
                             id, frames, frames * width),
                        positions, 8 * frames * width);
    await_progress(id, 5.0 / frames);
    ask_handle("cancel", "");
    assert_refused(finish(run), "cancelled", "");
    const double *reached = binary_array("positions", frames * width, 8),
                 *energies = binary_array("energies", frames, 8);
    erg_handle *handle = daemon_open(shared_daemon(), loaded.model, ERG_DOUBLE);
    assert_ok(erg_energy(handle, reached, NULL, &energy, NULL));
    assert_near(energies[0], energy, case_tolerance(&loaded, 0, ERG_DOUBLE));
    assert_true(energy < case_total(&loaded, 0) && isnan(energies[frames - 1]));
    assert_same_bits(reached + (frames - 1) * width, positions, width);
    erg_close(handle);
    case_free(&loaded);
}

static void a_drain_ends_a_run_with_the_state_reached(void **state)
{
    (void)state;
    struct daemon daemon = daemon_start("{\"drain_s\":1}");
    require(connect_script_to(&daemon) == 0);
    const char *id = open_for("sweeps", TRIO, ERG_DOUBLE);
    nng_ctx run = start(HEAD(ENDLESS, id), NULL, 0);
    await_progress(id, 0);
    kill(daemon.pid, SIGTERM);
    finish(run);
    assert_state_reached();
    assert_int_equal(daemon_wait(&daemon), 0);
}

static void the_copy_for_a_use_is_counted_and_evicted(void **state)
{
    (void)state;
    struct daemon daemon = daemon_start("{\"evict_unused_after_s\":0,\"limits\":{\"user_handles\":2}}");
    require(connect_script_to(&daemon) == 0);
    erg_client *client = daemon_connect(&daemon);
    const char *loaded = text_of("\"%s\"", json_string(ask("\"load\",\"model\":" TRIO), "model"));
    const char *ids[] = { open_for("trials", loaded, ERG_MIXED), open_for("trials", TRIO, ERG_DOUBLE) };
    assert_near(status_of(client, "models"), 2, 0);
    assert_refused(ask("\"open\",\"model\":%s,\"use\":\"minima\"", loaded), "limit", "user_handles");
    for (size_t i = 0; i < ERG_COUNT(ids); i++)
        served(ask("\"release\",\"handle\":\"%s\"", ids[i]));
    await_status(client, "models", 1);
    const char *id = open_for("energies", loaded, ERG_DOUBLE);
    served(ask_handle("evaluate", ",\"positions\":" PLACES));
    assert_near(item("energies", 0), pair_energy(0.4), 1e-6);
    erg_disconnect(client);
    daemon_stop(&daemon);
}

#define SCRIPTED(test) cmocka_unit_test_setup_teardown(test, connect_script, close_script)
#define IN_PRECISION(test, which)                                                                                      \
    {                                                                                                                  \
#test ", " #which, test, connect_script, close_script, &(struct trial)                                         \
        {                                                                                                              \
            .precision = (which)                                                                                       \
        }                                                                                                              \
    }

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRIPTED(trials_give_the_closed_form),
        SCRIPTED(a_bad_trial_changes_nothing),
        IN_PRECISION(trials_have_the_bits_of_liberg, ERG_MIXED),
        IN_PRECISION(trials_have_the_bits_of_liberg, ERG_DOUBLE),
        IN_PRECISION(sweeps_have_the_bits_of_liberg, ERG_MIXED),
        IN_PRECISION(sweeps_have_the_bits_of_liberg, ERG_DOUBLE),
        IN_PRECISION(minima_have_the_bits_of_liberg, ERG_MIXED),
        IN_PRECISION(minima_have_the_bits_of_liberg, ERG_DOUBLE),
        SCRIPTED(bad_runs_are_refused),
        SCRIPTED(candidates_cannot_multiply_a_message),
        SCRIPTED(a_cancelled_sweep_gives_the_state_reached),
        SCRIPTED(a_cancelled_minimisation_gives_the_state_reached),
        cmocka_unit_test_teardown(a_drain_ends_a_run_with_the_state_reached, close_script),
        cmocka_unit_test_teardown(the_copy_for_a_use_is_counted_and_evicted, close_script),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
