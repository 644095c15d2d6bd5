/* The replies to "status", "progress" and "cancel", beside work whose amount the test knows. */
#include "tests/support/steering.h"
#include "tests/watch_daemon.h"

#include <string.h>
#include <unistd.h>

static erg_client *client;

static const cJSON *row_of_atoms(const char *list, size_t atoms)
{
    const cJSON *row = row_with(detailed_status(client), list, "atoms", (double)atoms);
    require(row);
    return row;
}

static void the_light_status_has_the_summary_and_no_more(void **state)
{
    (void)state;
    static const char *const keys[] = {
        "protocol", "version", "pid",      "engine", "device",   "workers",  "parked", "draining", "clients",
        "handles",  "models",  "requests", "frames", "launches", "uptime_s", "load",   "limits",
    };
    int control = hand_connect(shared_daemon());
    struct erg_draft request = erg__draft("status");
    const cJSON *light = hand_ask(control, &request)->head;
    assert_ok(erg__json_keys(light, "the status", keys, ERG_COUNT(keys)));
    assert_int_equal(cJSON_GetArraySize(light), ERG_COUNT(keys));
    assert_string_equal(json_string(light, "engine"), test_engine());
    assert_near(json_number(light, "pid"), shared_daemon()->pid, 0);
    assert_true(cJSON_IsFalse(cJSON_GetObjectItem(light, "draining")));
    assert_error(hand_error(control, draft_with("status", "detail", "yes")), ERG_E_MESSAGE, "true or false");
    close(control);

    int64_t start = erg__now_ns();
    double before = status_of(client, "uptime_s");
    sleep_ms(20);
    double passed_ms = 1e3 * (status_of(client, "uptime_s") - before);
    assert_in_range(passed_ms, 19, (erg__now_ns() - start) / ERG_NS_PER_MS);
}

static void assert_percentiles(const cJSON *owner, double longest_us)
{
    const cJSON *latency = cJSON_GetObjectItem(owner, "latency_us");
    double p50 = json_number(latency, "p50"), p99 = json_number(latency, "p99"), p999 = json_number(latency, "p999");
    assert_true(0 < p50 && p50 <= p99 && p99 <= p999 && p999 <= 1.125 * longest_us);
}

/* A bin is at most an eighth wider than where it begins. */
static void assert_histogram(const cJSON *status)
{
    double count = 0, sum_ns = 0, last_end = 0, median_us = 0;
    const cJSON *bin;
    cJSON_ArrayForEach (bin, cJSON_GetObjectItem(status, "latency_bins")) {
        double end = bin->child->valuedouble, members = bin->child->next->valuedouble;
        assert_true(end > last_end && members > 0);
        count += members;
        sum_ns += members * (last_end = end);
        if (median_us == 0 && 2 * count >= json_number(status, "requests"))
            median_us = end / 1e3;
    }
    assert_near(count, json_number(status, "requests"), 0);
    assert_near(json_number(cJSON_GetObjectItem(status, "latency_us"), "p50"), median_us, 0);
    assert_in_range(1e9 * json_number(status, "latency_sum_s"), sum_ns / 1.125 - 1, sum_ns);
}

static void work_is_counted_for_its_handle_its_user_and_the_daemon(void **state)
{
    (void)state;
    enum { REQUESTS = 40, FRAMES = 3 };
    double requests = status_of(client, "requests"), frames = status_of(client, "frames");
    erg_handle *handle = open_spring(client, 3);
    const cJSON *row = row_of_atoms("open_handles", 2);
    assert_near(json_number(row, "uid"), geteuid(), 0);
    assert_near(json_number(row, "pid"), getpid(), 0);
    assert_string_equal(json_string(row, "precision"), "double");
    assert_true(cJSON_IsNull(cJSON_GetObjectItem(cJSON_GetObjectItem(row, "latency_us"), "p50")));

    int64_t start = erg__now_ns();
    double positions[FRAMES][6] = { { 0 } }, energies[FRAMES];
    for (int i = 0; i < REQUESTS; i++)
        assert_ok(erg_evaluate(handle, &(struct erg_request){ FRAMES, positions[0], .energies = energies }));
    await_status(client, "requests", requests + REQUESTS);
    await_status(client, "parked", true);
    double passed_us = (double)(erg__now_ns() - start) / 1e3;
    const cJSON *status = detailed_status(client);
    row = row_with(status, "open_handles", "atoms", 2);
    assert_near(json_number(row, "requests"), REQUESTS, 0);
    assert_near(json_number(row, "frames"), REQUESTS * FRAMES, 0);
    assert_true(json_number(row, "busy_s") > 0 && json_number(row, "busy_s") < passed_us / 1e6);
    assert_percentiles(row, passed_us);
    assert_histogram(status);

    erg_close(handle);
    await_status(client, "models", 0);
    const cJSON *user = row_with(detailed_status(client), "users", "uid", geteuid());
    assert_near(json_number(user, "requests"), requests + REQUESTS, 0);
    assert_near(json_number(user, "frames"), frames + REQUESTS * FRAMES, 0);
    assert_near(json_number(user, "handles"), 0, 0);
    assert_int_equal(status_rows(client, "open_handles"), 0);
}

static const char *fingerprint_of_spring(double energy)
{
    erg_handle *handle = open_spring(client, energy);
    const char *name = text_of("%s", json_string(row_of_atoms("open_handles", 2), "model"));
    assert_string_equal(json_string(row_of_atoms("resident_models", 2), "model"), name);
    erg_close(handle);
    await_status(client, "models", 0);
    return name;
}

static void a_model_is_named_by_its_content_and_counted_once(void **state)
{
    (void)state;
    assert_string_equal(fingerprint_of_spring(1), fingerprint_of_spring(1));
    assert_string_not_equal(fingerprint_of_spring(1), fingerprint_of_spring(2));

    erg_model *model = spring_model(1);
    char id[ERG_ID_SIZE], *text;
    assert_ok(erg_load(client, model, id));
    double tables = status_number(client, "memory", "device_bytes");
    erg_handle *first = open_spring(client, 1);
    double scratch = status_number(client, "memory", "device_bytes") - tables;
    erg_handle *second = open_spring(client, 1);
    assert_true(tables > 0 && scratch > 0);
    assert_near(status_number(client, "memory", "device_bytes"), tables + 2 * scratch, 0);
    assert_near(status_number(client, "memory", "pinned_bytes"),
                2.0 * erg__lane_layout(ERG_CELL_WORDS + 3 * 2, 0).bytes, 0);
    assert_true(status_number(client, "memory", "resident_bytes") > 1e6);
    assert_near(json_number(row_of_atoms("resident_models", 2), "device_bytes"), tables, 0);
    assert_near(json_number(row_of_atoms("resident_models", 2), "handles"), 2, 0);
    assert_ok(erg_daemon_status(client, &text));
    assert_null(strstr(text, id));
    free(text);
    erg_close(first);
    erg_close(second);
    assert_ok(erg_unload(client, id));
    erg_model_free(model);
}

/* Tokens that are never shown cost the engine nothing. */
static void rows_that_would_not_fit_are_counted(void **state)
{
    (void)state;
    enum { CONNECTIONS = 32, EACH = 64, SHOWN = 2000 };
    await_status(client, "models", 0);
    struct test_case peptide = case_load("ala2-vacuum");
    int controls[CONNECTIONS];
    for (int i = 0; i < CONNECTIONS; i++) {
        controls[i] = hand_connect(shared_daemon());
        for (int k = 0; k < EACH; k++)
            assert_ok(hand_error(controls[i], draft_open(peptide.model, ERG_MIXED, true)));
    }
    assert_int_equal(status_rows(client, "open_handles"), SHOWN);
    assert_near(status_of(client, "omitted"), CONNECTIONS * EACH - SHOWN, 0);
    for (int i = 0; i < CONNECTIONS; i++)
        close(controls[i]);
    await_status(client, "handles", 0);
    case_free(&peptide);
}

/* Ions on a lattice with no cutoff, so many that a frame takes tens of milliseconds or more. */
static struct test_case slow_case(size_t frames)
{
    size_t side = on_gpu() ? 60 : 28;
    struct test_case made = { .atoms = side * side * side, .frames = frames };
    double(*values)[3] = allocate(made.atoms, sizeof *values);
    made.positions = allocate(frames * made.atoms * 3, sizeof(double));
    for (size_t i = 0; i < frames * made.atoms; i++) {
        memcpy(values[i % made.atoms], (const double[]){ i % 2 ? 1 : -1, 0.3, 0.5 }, sizeof *values);
        for (size_t axis = 0, rest = i; axis < 3; axis++, rest /= side)
            made.positions[3 * i + axis] = 0.4 * (double)(rest % side);
    }
    assert_ok(erg_model_create(&made.model, made.atoms));
    assert_ok(erg_model_add(made.model, ERG_NONBONDED, made.atoms, NULL, values[0], 0));
    return made;
}

static struct erg_draft draft_all_frames(const char *handle, const struct test_case *slow)
{
    return draft_evaluate(handle, &(struct erg_request){ slow->frames, slow->positions, .boxes = NULL }, slow->atoms);
}

static const cJSON *ask_about(int control, const char *op, const char *handle)
{
    struct erg_draft request = draft_with(op, "handle", handle);
    return hand_ask(control, &request)->head;
}

static void assert_busy_with(const char *handle, size_t atoms)
{
    const cJSON *worker;
    while (!(worker = row_with(detailed_status(client), "busy_workers", "atoms", (double)atoms)))
        sleep_ms(1);
    assert_string_equal(json_string(worker, "handle"), handle);
    assert_near(json_number(worker, "pid"), getpid(), 0);
    assert_contains(json_string(worker, "doing"), "frame");
}

static void a_long_batch_shows_in_the_status_and_can_be_followed_and_cancelled(void **state)
{
    (void)state;
    enum { FRAMES = 32, REQUESTS = 2 };
    struct test_case slow = slow_case(FRAMES);
    int control = hand_connect(shared_daemon());
    const char *handle = hand_open(control, slow.model);
    double undisturbed = hand_energy(control, handle, slow.positions, slow.atoms);
    assert_near(json_number(ask_about(control, "cancel", handle), "requests"), 0, 0);
    for (int i = 0; i < REQUESTS; i++)
        hand_post(control, draft_all_frames(handle, &slow));
    const cJSON *progress;
    while (json_number(progress = ask_about(control, "progress", handle), "frames_done") == 0)
        sleep_ms(1);
    assert_near(json_number(progress, "requests"), REQUESTS, 0);
    assert_near(json_number(progress, "frames"), FRAMES, 0);
    assert_in_range(json_number(progress, "frames_done"), 1, FRAMES - 1);
    assert_busy_with(handle, slow.atoms);
    double load = status_of(client, "load");
    assert_true(load > 0.001 && load <= 1);

    assert_near(json_number(ask_about(control, "cancel", handle), "requests"), REQUESTS, 0);
    for (int i = 0; i < REQUESTS; i++)
        assert_error(erg__msg_error(hand_receive(control)), ERG_E_CANCELLED, "cancelled");
    assert_near(json_number(ask_about(control, "progress", handle), "requests"), 0, 0);
    double after = hand_energy(control, handle, slow.positions, slow.atoms);
    assert_same_bits(&after, &undisturbed, 1);
    await_status(client, "load", 0);
    assert_int_equal(status_rows(client, "busy_workers"), 0);
    close(control);
    erg_model_free(slow.model);
}

/* It ends the shared daemon, so it comes last. */
static void a_draining_daemon_says_so_and_refuses_only_new_work(void **state)
{
    (void)state;
    struct test_case slow = slow_case(32);
    int control = hand_connect(shared_daemon());
    const char *handle = hand_open(control, slow.model);
    hand_post(control, draft_all_frames(handle, &slow));
    assert_busy_with(handle, slow.atoms);
    require(kill(shared_daemon()->pid, SIGTERM) == 0);
    await_status(client, "draining", true);
    static const char *const refused[][2] = { { "load", "model" }, { "open", "model" }, { "evaluate", "handle" } };
    for (size_t i = 0; i < ERG_COUNT(refused); i++)
        assert_error(hand_error(control, draft_with(refused[i][0], refused[i][1], handle)), ERG_E_DAEMON, "stopping");
    assert_near(json_number(ask_about(control, "progress", handle), "requests"), 1, 0);
    assert_error(hand_error(control, draft_with("release", "handle", handle)), ERG_E_UNKNOWN, "was released");
    assert_ok(erg__msg_error(hand_receive(control)));
    close(control);
    while (daemon_is_running(shared_daemon()))
        sleep_ms(2);
    erg_model_free(slow.model);
}

static int connect_client(void **state)
{
    (void)state;
    client = daemon_connect(shared_daemon_with("{\"evict_unused_after_s\": 0}"));
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_light_status_has_the_summary_and_no_more),
        cmocka_unit_test(work_is_counted_for_its_handle_its_user_and_the_daemon),
        cmocka_unit_test(a_model_is_named_by_its_content_and_counted_once),
        cmocka_unit_test(rows_that_would_not_fit_are_counted),
        cmocka_unit_test(a_long_batch_shows_in_the_status_and_can_be_followed_and_cancelled),
        cmocka_unit_test(a_draining_daemon_says_so_and_refuses_only_new_work),
    };
    return cmocka_run_group_tests(tests, connect_client, NULL);
}
