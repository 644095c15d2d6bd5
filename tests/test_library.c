/* liberg's handles: requests in flight, cancelling, fork, and a daemon that stalls. */
#include "tests/support/springs.h"
#include "tests/watch_daemon.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

static erg_client *client;
static erg_handle *handle;

static int open_both(void **state)
{
    (void)state;
    client = daemon_connect(shared_daemon());
    handle = open_spring(client, SPRING_ENERGY);
    return 0;
}

static int close_both(void **state)
{
    (void)state;
    erg_close(handle);
    erg_disconnect(client);
    return 0;
}

static void requests_complete_in_order_up_to_the_limit(void **state)
{
    (void)state;
    struct erg_request requests[ERG_MAX_PENDING];
    for (size_t i = 0; i < ERG_MAX_PENDING; i++) {
        requests[i] = spring_request(i == 1 ? LONG_BATCH : i + 1);
        assert_ok(erg_submit(handle, &requests[i]));
    }
    double energy;
    assert_error(erg_submit(handle, &requests[0]), ERG_E_LIMIT, "in flight");
    assert_error(erg_evaluate(handle, &requests[0]), ERG_E_ARGUMENT, "in flight");
    assert_error(erg_energy(handle, SPRING_STRETCHED, NULL, &energy, NULL), ERG_E_ARGUMENT, "in flight");
    for (size_t i = 0; i < ERG_MAX_PENDING; i++) {
        int done = i % 2 ? erg_wait(handle, -1) + 1 : 0;
        while (done == 0)
            done = erg_poll(handle);
        assert_int_equal(done, 1);
        assert_answered(&requests[i]);
    }
    assert_error(erg_poll(handle), ERG_E_ARGUMENT, "no request");
    assert_spring(handle, SPRING_ENERGY);
}

static void the_descriptor_drives_a_long_batch(void **state)
{
    (void)state;
    struct pollfd ready = { .fd = erg_descriptor(handle), .events = POLLIN };
    struct erg_request request = spring_request(LONG_BATCH);
    assert_ok(erg_submit(handle, &request));
    assert_int_equal(poll_to_end(handle, ready.fd), 1);
    assert_answered(&request);
    assert_error(erg_poll(handle), ERG_E_ARGUMENT, "no request");
    assert_int_equal(poll(&ready, 1, 0), 0);
}

static void progress_rises_and_counts_frames_that_have_answers(void **state)
{
    (void)state;
    assert_int_equal(erg_progress(handle), 0);
    struct erg_request request = spring_request(LONG_BATCH);
    assert_ok(erg_submit(handle, &request));
    size_t seen = 0, rises = 0;
    while (erg_poll(handle) == 0) {
        size_t now = erg_progress(handle);
        assert_in_range(now, seen, LONG_BATCH - 1);
        if (now > seen && ++rises % 8 == 1)
            assert_answered_up_to(&request, now);
        seen = now;
    }
    assert_true(rises > 1);
    assert_int_equal(erg_progress(handle), LONG_BATCH);
}

static void cancelling_ends_every_request_and_leaves_no_stale_answer(void **state)
{
    (void)state;
    assert_ok(erg_cancel(handle));
    for (size_t round = 0; round < 20; round++) {
        struct erg_request first = spring_request(LONG_BATCH / 4), second = spring_request(2);
        assert_ok(erg_submit(handle, &first));
        assert_ok(erg_submit(handle, &second));
        while (round % 2 && erg_progress(handle) == 0)
            assert_int_equal(erg_poll(handle), 0);
        size_t answered = erg_progress(handle);
        assert_ok(erg_cancel(handle));
        assert_int_equal(erg_progress(handle), answered);
        assert_answered_up_to(&first, answered);
        assert_error(erg_poll(handle), ERG_E_ARGUMENT, "no request");

        struct erg_request next = spring_request(3000 + round);
        assert_ok(erg_evaluate(handle, &next));
        assert_answered(&next);
        assert_true(first.energies[first.frames - 1] == 0 && second.energies[0] == 0);
    }
}

static void a_request_outlasts_a_timeout(void **state)
{
    (void)state;
    struct erg_request request = spring_request(3);
    struct pollfd ready = { .fd = erg_descriptor(handle), .events = POLLIN };
    struct daemon daemon = *shared_daemon();
    await_status(client, "parked", true); /* A running GPU kernel would not stop with its process. */
    freeze(daemon.pid);
    int results[5]; /* checked once the daemon runs again, so that a failure does not leave it stopped */
    results[0] = erg_submit(handle, &request);
    results[1] = erg_wait(handle, 0);
    results[2] = erg_wait(handle, 5);
    results[3] = erg_poll(handle);
    results[4] = poll(&ready, 1, 0);
    kill(daemon.pid, SIGCONT);
    assert_memory_equal(results, ((int[]){ 0, ERG_E_TIMEOUT, ERG_E_TIMEOUT, 0, 0 }), sizeof results);
    assert_int_equal(poll(&ready, 1, -1), 1);
    assert_ok(erg_wait(handle, -1));
    assert_answered(&request);
}

static void use_inherited(void *unused)
{
    (void)unused;
    assert_error(erg_poll(handle), ERG_E_ARGUMENT, "no request");
    struct erg_request request = spring_request(1000);
    assert_ok(erg_evaluate(handle, &request));
    assert_answered(&request);
    assert_serves(client);
    assert_true(status_of(client, "handles") >= 2);
}

static void use_inherited_over_two_generations(void *unused)
{
    use_inherited(unused);
    assert_int_equal(wait_child(fork_child(use_inherited, NULL)), 0);
    assert_spring(handle, SPRING_ENERGY);
}

static void close_inherited(void *unused)
{
    close_both(unused);
}

/* The numbers of the library's descriptors now name files of the child's own. */
static void reuse_every_descriptor(void *unused)
{
    closefrom(3);
    for (int descriptor = 3; descriptor < 64; descriptor++)
        require(open("/dev/null", O_RDONLY) == descriptor);
    use_inherited(unused);
    for (int descriptor = 3; descriptor < 64; descriptor++)
        assert_int_equal(fcntl(descriptor, F_GETFL) & O_ACCMODE, O_RDONLY);
}

static void children_use_what_they_inherit_without_touching_the_parent(void **state)
{
    (void)state;
    struct erg_request request = spring_request(LONG_BATCH);
    assert_ok(erg_submit(handle, &request));
    void (*bodies[])(void *) = { use_inherited_over_two_generations, close_inherited, reuse_every_descriptor };
    for (size_t i = 0; i < ERG_COUNT(bodies); i++)
        assert_int_equal(wait_child(fork_child(bodies[i], NULL)), 0);
    assert_ok(erg_wait(handle, -1));
    assert_answered(&request);
    await_status(client, "handles", 1);
}

static void sleep_for_ever(void *unused)
{
    (void)unused;
    pause();
}

static void closing_frees_a_handle_that_a_child_inherited(void **state)
{
    (void)state;
    struct erg_request request = spring_request(LONG_BATCH);
    assert_ok(erg_submit(handle, &request));
    pid_t child = fork_child(sleep_for_ever, NULL);
    erg_close(handle);
    handle = NULL;
    await_status(client, "handles", 0);
    await_status(client, "models", 0);
    kill_child(child);
}

static void senseless_arguments_are_refused(void **state)
{
    (void)state;
    erg_handle *none = NULL;
    erg_model *model = spring_model(1);
    double energy;
    assert_error(erg_open(&none, client, NULL, ERG_MIXED), ERG_E_ARGUMENT, "NULL");
    assert_error(erg_open(&none, client, model, (enum erg_precision)2), ERG_E_ARGUMENT, "precision");
    assert_null(none);
    assert_error(erg_energy(NULL, SPRING_STRETCHED, NULL, &energy, NULL), ERG_E_ARGUMENT, "NULL");
    assert_error(erg_energy(handle, NULL, NULL, &energy, NULL), ERG_E_ARGUMENT, "positions");
    assert_error(erg_evaluate(handle, NULL), ERG_E_ARGUMENT, "request");
    assert_ok(erg_evaluate(handle, &(struct erg_request){ 0 }));
    erg_model_free(model);
}

#define handle_test(test) cmocka_unit_test_setup_teardown(test, open_both, close_both)

int main(void)
{
    const struct CMUnitTest tests[] = {
        handle_test(requests_complete_in_order_up_to_the_limit),
        handle_test(the_descriptor_drives_a_long_batch),
        handle_test(progress_rises_and_counts_frames_that_have_answers),
        handle_test(cancelling_ends_every_request_and_leaves_no_stale_answer),
        handle_test(a_request_outlasts_a_timeout),
        handle_test(children_use_what_they_inherit_without_touching_the_parent),
        handle_test(closing_frees_a_handle_that_a_child_inherited),
        handle_test(senseless_arguments_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
