/* One client and a daemon that is away: what each call does meanwhile, and after it is back. */
#include "client/lib/patience.h"
#include "tests/support/springs.h"
#include "tests/watch_daemon.h"

#include <dirent.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#define SHORT_MS 20
#define HAND_OVER_STEPS 7

static struct daemon server;
static erg_client *client;
static erg_handle *handle;
static int64_t usual_patience_ns;

static int start_on(const char *engine)
{
    server = daemon_start_with("{\"park_after_ms\": 5}", engine, NULL);
    client = daemon_connect(&server);
    handle = open_spring(client, SPRING_ENERGY);
    return 0;
}

static int start(void **state)
{
    (void)state;
    return start_on(NULL);
}

/* For tests that the engine takes no part in: a GPU daemon is slow to start. */
static int start_on_cpu(void **state)
{
    (void)state;
    return start_on("cpu");
}

static int finish(void **state)
{
    (void)state;
    erg__patience_ns = usual_patience_ns;
    unsetenv("ERG_TIMEOUT");
    erg_close(handle);
    erg_disconnect(client);
    daemon_stop(&server);
    return 0;
}

static void replace_daemon(void)
{
    daemon_kill(&server);
    daemon_restart(&server);
}

/* A running GPU kernel would not stop with its process. */
static void freeze_daemon(void)
{
    await_status(client, "parked", true);
    freeze(server.pid);
}

static void thaw_daemon(void)
{
    require(kill(server.pid, SIGCONT) == 0);
}

static bool is_readable(int descriptor, int timeout_ms)
{
    return poll(&(struct pollfd){ .fd = descriptor, .events = POLLIN }, 1, timeout_ms) == 1;
}

/* Once it has ended, its array is the program's again. */
static void clear_energies(const struct erg_request *request)
{
    memset(request->energies, 0, request->frames * sizeof(double));
}

static void assert_still_clear(const struct erg_request *request)
{
    for (size_t frame = 0; frame < request->frames; frame++)
        assert_near(request->energies[frame], 0, 0);
}

static void poll_until_progress(void)
{
    while (erg_progress(handle) == 0)
        assert_int_equal(erg_poll(handle), 0);
}

static void only_frames_with_no_answer_are_sent_again(void **state)
{
    (void)state;
    int descriptor = erg_descriptor(handle);
    struct erg_request requests[] = { spring_request(LONG_BATCH), spring_request(3) };
    for (size_t i = 0; i < ERG_COUNT(requests); i++)
        assert_ok(erg_submit(handle, &requests[i]));
    poll_until_progress();
    daemon_kill(&server);
    assert_error(erg_wait(handle, SHORT_MS), ERG_E_TIMEOUT, server.socket);
    size_t answered = erg_progress(handle);
    assert_in_range(answered, 1, LONG_BATCH - 1);
    assert_answered_up_to(&requests[0], answered);
    for (int retries = 0; retries < 3; retries++)
        require(erg_poll(handle) == 0 && is_readable(descriptor, -1));

    daemon_restart(&server);
    for (size_t i = 0; i < ERG_COUNT(requests); i++) {
        assert_int_equal(poll_to_end(handle, descriptor), 1);
        assert_answered(&requests[i]);
    }
    assert_int_equal(erg_descriptor(handle), descriptor);
    await_status(client, "parked", true);
    assert_near(status_of(client, "frames"), (double)(LONG_BATCH - answered + 3), 0);
}

static size_t count_descriptors_and_lanes(void)
{
    size_t count = 0;
    DIR *folder = opendir("/proc/self/fd");
    require(folder);
    while (readdir(folder))
        count++;
    closedir(folder);
    for (const char *at = read_text("/proc/self/maps"); (at = strstr(at, "/memfd:")); at++)
        count++;
    return count;
}

static void a_kill_at_any_step_of_reopening_leaks_nothing(void **state)
{
    (void)state;
    int descriptor = erg_descriptor(handle);
    size_t held = count_descriptors_and_lanes();
    for (int steps = 1; steps <= HAND_OVER_STEPS; steps++) {
        struct erg_request request = spring_request(LONG_BATCH);
        replace_daemon();
        assert_ok(erg_submit(handle, &request));
        for (int step = 0; step < steps; step++) {
            freeze(server.pid); /* so that each poll goes one step, and must not wait for the next */
            assert_int_equal(erg_poll(handle), 0);
            thaw_daemon();
            require(is_readable(descriptor, -1));
        }
        replace_daemon();
        assert_int_equal(poll_to_end(handle, descriptor), 1);
        assert_answered(&request);
        assert_int_equal(count_descriptors_and_lanes(), held);
    }
}

static void load_then_unload(void *unused)
{
    (void)unused;
    erg_model *model = spring_model(2);
    char id[ERG_ID_SIZE];
    assert_ok(erg_load(client, model, id));
    assert_ok(erg_unload(client, id));
    erg_model_free(model);
}

static void open_and_evaluate(void *unused)
{
    (void)unused;
    assert_serves(client);
}

static void client_calls_wait_for_a_restart_but_a_first_connect_does_not(void **state)
{
    (void)state;
    erg_model *model = spring_model(1);
    char id[ERG_ID_SIZE];
    assert_ok(erg_load(client, model, id));
    erg_model_free(model);
    daemon_kill(&server);
    erg_client *late;
    assert_error(erg_connect(&late, server.socket, NULL), ERG_E_DAEMON, "refused");
    pid_t waiters[] = { fork_child(load_then_unload, NULL), fork_child(open_and_evaluate, NULL) };
    sleep_ms(SHORT_MS);
    daemon_restart(&server);
    for (size_t i = 0; i < ERG_COUNT(waiters); i++)
        assert_int_equal(wait_child(waiters[i]), 0);
    assert_error(erg_unload(client, id), ERG_E_UNKNOWN, "model");
    assert_near(status_of(client, "pid"), server.pid, 0);
}

static void a_clean_restart_is_survived(void **state)
{
    (void)state;
    struct erg_request request = spring_request(LONG_BATCH);
    assert_ok(erg_submit(handle, &request));
    require(kill(server.pid, SIGTERM) == 0);
    int waited = ERG_E_TIMEOUT;
    while (waited == ERG_E_TIMEOUT && daemon_is_running(&server))
        waited = erg_wait(handle, 1);
    assert_int_equal(daemon_wait(&server), 0);
    daemon_restart(&server);
    assert_ok(waited == ERG_E_TIMEOUT ? erg_wait(handle, -1) : waited);
    assert_answered(&request);
    assert_spring(handle, SPRING_ENERGY);
}

static void a_refusal_ends_the_requests_but_not_the_handle(void **state)
{
    (void)state;
    server.config = temp_file("ergd.json", "{\"limits\": {\"user_handles\": 1}}");
    replace_daemon();
    erg_handle *rival = open_spring(client, 1);
    struct erg_request requests[] = { spring_request(2), spring_request(3) };
    for (size_t i = 0; i < ERG_COUNT(requests); i++)
        assert_ok(erg_submit(handle, &requests[i]));
    for (size_t i = 0; i < ERG_COUNT(requests); i++)
        assert_error(erg_wait(handle, -1), ERG_E_LIMIT, "user_handles");
    clear_energies(&requests[0]);
    erg_close(rival);
    replace_daemon();
    assert_spring(handle, SPRING_ENERGY);
    assert_still_clear(&requests[0]);
}

static void other_bits_are_refused_but_other_threads_are_not(void **state)
{
    (void)state;
    server.config = temp_file("ergd.json", "{\"threads\": 3}");
    replace_daemon();
    assert_spring(handle, SPRING_ENERGY);
    char *status;
    assert_ok(erg_daemon_status(client, &status));
    bool has_other_set = !strstr(status, "baseline");
    free(status);
    if (!has_other_set)
        skip();
    server.options.environment = "ERG_SIMD=baseline";
    replace_daemon();
    struct erg_request request = spring_request(1);
    assert_error(erg_evaluate(handle, &request), ERG_E_DAEMON, "other last bits");
    assert_serves(client);
}

static void use_inherited(void *unused)
{
    (void)unused;
    assert_int_equal(erg_progress(handle), 0);
    assert_error(erg_poll(handle), ERG_E_ARGUMENT, "no request");
    struct erg_request request = spring_request(1000);
    assert_ok(erg_submit(handle, &request));
    assert_int_equal(poll_to_end(handle, erg_descriptor(handle)), 1);
    assert_answered(&request);
    erg_close(handle);
}

static void hold_inherited(void *unused)
{
    (void)unused;
    pause();
}

static void a_fork_at_any_step_of_reopening_harms_neither(void **state)
{
    (void)state;
    int descriptor = erg_descriptor(handle);
    pid_t holder = fork_child(hold_inherited, NULL);
    struct erg_request request = spring_request(5);
    replace_daemon();
    assert_ok(erg_submit(handle, &request));
    for (int done = 0; !done;) {
        freeze(server.pid);
        assert_ok(done = erg_poll(handle));
        thaw_daemon();
        assert_int_equal(wait_child(fork_child(use_inherited, NULL)), 0);
    }
    assert_answered(&request);

    /* The old lane's socket, which the holder keeps open, no longer makes the descriptor readable. */
    freeze_daemon();
    assert_ok(erg_submit(handle, &request));
    bool quiet = false;
    for (int tries = 0; tries < 3 && !quiet; tries++)
        quiet = erg_poll(handle) == 0 && !is_readable(descriptor, 0);
    thaw_daemon();
    assert_true(quiet);
    kill_child(holder);
}

static void a_call_that_times_out_lets_go_of_its_arrays(void **state)
{
    (void)state;
    assert_error(erg_set_timeout(handle, 0), ERG_E_ARGUMENT, "timeout");
    assert_ok(erg_set_timeout(handle, SHORT_MS));
    struct erg_request abandoned[] = { spring_request(LONG_BATCH), spring_request(2), spring_request(3) };
    struct erg_request next = spring_request(LONG_BATCH + 1);
    freeze_daemon();
    assert_error(erg_evaluate(handle, &abandoned[0]), ERG_E_TIMEOUT, server.socket);
    assert_error(erg_evaluate(handle, &abandoned[1]), ERG_E_TIMEOUT, server.socket);
    assert_ok(erg_submit(handle, &abandoned[2]));
    assert_error(erg_wait(handle, -1), ERG_E_TIMEOUT, "timeout");
    assert_error(erg_cancel(handle), ERG_E_TIMEOUT, "timeout");
    for (size_t i = 0; i < ERG_COUNT(abandoned); i++)
        clear_energies(&abandoned[i]);
    thaw_daemon();
    assert_ok(erg_set_timeout(handle, -1));
    assert_ok(erg_evaluate(handle, &next));
    assert_answered(&next);
    for (size_t i = 0; i < ERG_COUNT(abandoned); i++)
        assert_still_clear(&abandoned[i]);
}

static void a_timeout_bounds_a_recovery(void **state)
{
    (void)state;
    int descriptor = erg_descriptor(handle);
    assert_ok(erg_set_timeout(handle, SHORT_MS));
    struct erg_request request = spring_request(2);
    daemon_kill(&server);
    assert_error(erg_evaluate(handle, &request), ERG_E_TIMEOUT, server.socket);
    assert_ok(erg_submit(handle, &request));
    assert_error(poll_to_end(handle, descriptor), ERG_E_DAEMON, "refused");
    assert_ok(erg_submit(handle, &request));
    assert_ok(erg_cancel(handle));

    daemon_restart(&server);
    freeze(server.pid);
    assert_error(erg_evaluate(handle, &request), ERG_E_TIMEOUT, server.socket);
    clear_energies(&request);
    thaw_daemon();
    assert_ok(erg_set_timeout(handle, -1));
    assert_spring(handle, SPRING_ENERGY);
    assert_still_clear(&request);
}

/* Each must fail with that error while the daemon is stopped. */
static void assert_every_call_fails(erg_client *asker, erg_handle *caller, int error, const char *words)
{
    erg_model *model = spring_model(1);
    struct erg_request request = spring_request(1);
    erg_client *no_client;
    erg_handle *no_handle;
    char *status, id[ERG_ID_SIZE];
    freeze(server.pid);
    assert_error(erg_evaluate(caller, &request), error, words);
    assert_error(erg_connect(&no_client, server.socket, NULL), error, words);
    assert_error(erg_open(&no_handle, asker, model, ERG_MIXED), error, words);
    assert_error(erg_daemon_status(asker, &status), error, words);
    assert_error(erg_load(asker, model, id), error, words);
    thaw_daemon();
    erg_model_free(model);
}

static void the_environment_gives_every_call_a_timeout(void **state)
{
    (void)state;
    erg_client *hasty;
    static const char *const senseless[] = { "soon", "0", "-1", "1,5", "5 s", "\"5\"" };
    for (size_t i = 0; i < ERG_COUNT(senseless); i++) {
        setenv("ERG_TIMEOUT", senseless[i], 1);
        assert_error(erg_connect(&hasty, server.socket, NULL), ERG_E_ARGUMENT, "ERG_TIMEOUT");
    }
    setenv("ERG_TIMEOUT", "0.25", 1);
    erg_model *model = spring_model(1);
    erg_handle *inheritor;
    int error; /* A busy machine may take longer than that. */
    while ((error = erg_connect(&hasty, server.socket, NULL)))
        assert_int_equal(error, ERG_E_TIMEOUT);
    while ((error = erg_open(&inheritor, hasty, model, ERG_MIXED)))
        assert_int_equal(error, ERG_E_TIMEOUT);
    assert_every_call_fails(hasty, inheritor, ERG_E_TIMEOUT, "within the timeout");
    erg_close(inheritor);
    erg_disconnect(hasty);
    erg_model_free(model);
}

static void with_no_timeout_nothing_waits_for_ever(void **state)
{
    (void)state;
    erg__patience_ns = 100 * ERG_NS_PER_MS;
    assert_ok(erg_set_timeout(handle, -1));
    assert_every_call_fails(client, handle, ERG_E_DAEMON, "no sign of life");

    struct erg_request request = spring_request(1);
    freeze(server.pid);
    assert_ok(erg_submit(handle, &request));
    assert_error(poll_to_end(handle, erg_descriptor(handle)), ERG_E_DAEMON, "no sign of life");
    daemon_kill(&server);
    assert_error(erg_evaluate(handle, &request), ERG_E_DAEMON, "refused");

    /* Time in which a program does not look is not held against the daemon. */
    assert_ok(erg_submit(handle, &request));
    for (int look = 0; look < 3; look++, sleep_ms(60))
        assert_int_equal(erg_poll(handle), 0);
    erg__patience_ns = usual_patience_ns;
    assert_ok(erg_set_timeout(handle, -1));
    daemon_restart(&server);
    assert_ok(erg_wait(handle, -1));
    assert_answered(&request);
}

#define outage_test(test, setup) cmocka_unit_test_setup_teardown(test, setup, finish)

int main(void)
{
    usual_patience_ns = erg__patience_ns;
    const struct CMUnitTest tests[] = {
        outage_test(only_frames_with_no_answer_are_sent_again, start),
        outage_test(a_kill_at_any_step_of_reopening_leaks_nothing, start_on_cpu),
        outage_test(client_calls_wait_for_a_restart_but_a_first_connect_does_not, start_on_cpu),
        outage_test(a_clean_restart_is_survived, start),
        outage_test(a_refusal_ends_the_requests_but_not_the_handle, start_on_cpu),
        outage_test(other_bits_are_refused_but_other_threads_are_not, start_on_cpu),
        outage_test(a_fork_at_any_step_of_reopening_harms_neither, start_on_cpu),
        outage_test(a_call_that_times_out_lets_go_of_its_arrays, start),
        outage_test(a_timeout_bounds_a_recovery, start_on_cpu),
        outage_test(the_environment_gives_every_call_a_timeout, start_on_cpu),
        outage_test(with_no_timeout_nothing_waits_for_ever, start_on_cpu),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
