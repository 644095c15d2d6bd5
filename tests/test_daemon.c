/* The daemon's life: what it holds for its clients, parking, starting and stopping. */
#include "tests/watch_daemon.h"

#include <dirent.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define BUSY_CLIENTS 3
#define BUSY_FRAMES 2000

static int count_entries(const char *folder)
{
    DIR *listing = opendir(folder);
    require(listing);
    int count = -2; /* . and .. */
    while (readdir(listing))
        count++;
    closedir(listing);
    return count;
}

static void equal_models_share_one_entry_while_anything_holds_it(void **state)
{
    (void)state;
    erg_client *client = daemon_connect(shared_daemon());
    erg_handle *first = open_spring(client, 1), *twin = open_spring(client, 1), *other = open_spring(client, 2);
    erg_model *model = spring_model(1);
    char id[ERG_ID_SIZE], again[ERG_ID_SIZE];
    assert_ok(erg_load(client, model, id));
    assert_ok(erg_load(client, model, again));
    assert_string_equal(id, again);
    assert_near(status_of(client, "handles"), 3, 0);
    assert_near(status_of(client, "models"), 2, 0);
    assert_spring(other, 2);

    erg_close(first);
    erg_close(other);
    assert_ok(erg_unload(client, id));
    assert_error(erg_unload(client, id), ERG_E_UNKNOWN, id);
    await_status(client, "handles", 1);
    await_status(client, "models", 1);
    assert_spring(twin, 1);

    assert_ok(erg_load(client, model, again));
    assert_string_not_equal(id, again);
    erg_close(twin);
    await_status(client, "handles", 0);
    assert_ok(erg_unload(client, again));
    await_status(client, "models", 0);
    erg_model_free(model);
    erg_disconnect(client);
}

struct busy {
    struct daemon daemon;
    int working; /* clients that have submitted a batch */
};

/* Evaluates long batches until it is killed. */
static void keep_busy(void *argument)
{
    struct busy *busy = argument;
    struct test_case loaded = case_load("hostguest-vacuum");
    size_t width = 3 * loaded.atoms;
    double *positions = allocate(BUSY_FRAMES * width, sizeof(double));
    for (size_t frame = 0; frame < BUSY_FRAMES; frame++)
        memcpy(positions + frame * width, loaded.positions, width * sizeof(double));
    struct erg_request request = { BUSY_FRAMES, positions, .energies = allocate(BUSY_FRAMES, sizeof(double)) };
    erg_handle *handle = daemon_open(&busy->daemon, loaded.model, ERG_MIXED);
    assert_ok(erg_submit(handle, &request));
    __atomic_add_fetch(&busy->working, 1, __ATOMIC_RELAXED);
    assert_ok(erg_wait(handle, -1));
    for (;;)
        assert_ok(erg_evaluate(handle, &request));
}

static void start_busy_clients(const struct daemon *daemon, pid_t clients[BUSY_CLIENTS])
{
    struct busy *busy = shared_memory(sizeof *busy);
    busy->daemon = *daemon;
    for (int i = 0; i < BUSY_CLIENTS; i++)
        clients[i] = fork_child(keep_busy, busy);
    while (__atomic_load_n(&busy->working, __ATOMIC_RELAXED) < BUSY_CLIENTS)
        sleep_ms(1);
}

static void killed_clients_disturb_nobody_and_leave_nothing(void **state)
{
    (void)state;
    const struct daemon *daemon = shared_daemon();
    erg_client *client = daemon_connect(daemon);
    erg_handle *bystander = open_spring(client, 5);
    assert_spring(bystander, 5);
    const char *descriptors = text_of("/proc/%d/fd", daemon->pid);
    int before = count_entries(descriptors);
    pid_t clients[BUSY_CLIENTS];
    start_busy_clients(daemon, clients);
    for (int i = 0; i < BUSY_CLIENTS; i++) {
        kill_child(clients[i]);
        assert_spring(bystander, 5);
    }
    await_status(client, "clients", 2);
    await_status(client, "handles", 1);
    await_status(client, "models", 1);
    while (count_entries(descriptors) > before)
        sleep_ms(2);
    erg_close(bystander);
    erg_disconnect(client);
}

/* The orphan holds copies of the handle's sockets until the test closes the pipe. */
static void open_and_leave_an_orphan(void *argument)
{
    const int *ends = argument;
    open_spring(daemon_connect(shared_daemon()), 1);
    close(ends[1]);
    char byte;
    if (fork() == 0)
        _exit((int)read(ends[0], &byte, 1));
}

static void a_dead_client_is_dropped_though_its_child_holds_the_sockets(void **state)
{
    (void)state;
    shared_daemon();
    int ends[2];
    require(pipe(ends) == 0);
    assert_int_equal(wait_child(fork_child(open_and_leave_an_orphan, ends)), 0);
    erg_client *client = daemon_connect(shared_daemon());
    await_status(client, "clients", 1);
    await_status(client, "models", 0);
    erg_disconnect(client);
    close(ends[0]);
    close(ends[1]);
}

static int64_t cpu_time_ns(pid_t process)
{
    clockid_t clock;
    struct timespec used;
    require(clock_getcpuclockid(process, &clock) == 0 && clock_gettime(clock, &used) == 0);
    return used.tv_sec * 1000000000 + used.tv_nsec;
}

#ifdef __SANITIZE_THREAD__
#define SANITIZER_TICKS true
#else
#define SANITIZER_TICKS false
#endif

/* Waits for a spell in which the daemon does not run at all. Where a GPU driver or a sanitizer has a thread that
 * ticks, it is enough that nothing spins. */
static void await_rest(pid_t daemon)
{
    int64_t allowance_ns = strcmp(test_engine(), "cpu") == 0 && !SANITIZER_TICKS ? 0 : 3000000, before;
    do {
        before = cpu_time_ns(daemon);
        sleep_ms(300);
    } while (cpu_time_ns(daemon) - before > allowance_ns);
}

static void an_idle_daemon_parks_and_a_request_wakes_it(void **state)
{
    (void)state;
    struct daemon daemon = daemon_start("{\"park_after_ms\": 5}");
    erg_client *client = daemon_connect(&daemon);
    erg_handle *handle = open_spring(client, 4);
    for (int round = 1; round <= 2; round++) {
        assert_spring(handle, 4);
        await_status(client, "requests", round);
        await_status(client, "parked", true);
        await_rest(daemon.pid);
    }
    assert_near(status_of(client, "frames"), 2, 0);
    erg_close(handle);
    erg_disconnect(client);
    daemon_stop(&daemon);
}

static void an_idle_cpu_daemon_is_small(void **state)
{
    (void)state;
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    skip(); /* A sanitizer's own memory would count. */
#endif
    struct daemon daemon = daemon_start_with(NULL, "cpu", NULL);
    erg_client *client = daemon_connect(&daemon);
    assert_serves(client);
    await_status(client, "models", 0);
    const char *resident =
        strstr(run_program((const char *[]){ "cat", text_of("/proc/%d/status", daemon.pid), NULL }).out, "VmRSS:");
    require(resident);
    assert_in_range(strtol(resident + strlen("VmRSS:"), NULL, 10), 1, 20000);
    erg_disconnect(client);
    daemon_stop(&daemon);
}

static void a_signal_under_load_stops_it_cleanly(void **state)
{
    (void)state;
    static const int signals[] = { SIGTERM, SIGINT };
    for (size_t i = 0; i < ERG_COUNT(signals); i++) {
        struct daemon daemon = daemon_start("{\"drain_s\": 3600}"); /* New requests must not keep it. */
        pid_t clients[BUSY_CLIENTS];
        start_busy_clients(&daemon, clients);
        kill(daemon.pid, signals[i]);
        assert_int_equal(daemon_wait(&daemon), 0);
        assert_false(has_sanitizer_report(read_text(daemon.log)));
        assert_int_equal(count_entries(daemon.folder), 0);
        for (int client = 0; client < BUSY_CLIENTS; client++)
            kill_child(clients[client]);
    }
}

static struct output run_on(const char *socket)
{
    return run_program((const char *[]){ built_path("bin/ergd"), "--engine", "cpu", "--socket", socket, NULL });
}

static void only_a_stale_socket_is_replaced(void **state)
{
    (void)state;
    const char *file = temp_file("notes", "precious");
    assert_contains(run_on(file).err, "not a socket");
    assert_string_equal(read_text(file), "precious");

    struct daemon daemon = daemon_start_with(NULL, "cpu", NULL);
    struct output second = run_on(daemon.socket);
    assert_int_equal(second.status, 1);
    assert_contains(second.err, "another daemon");
    erg_disconnect(daemon_connect(&daemon));

    daemon_kill(&daemon);
    daemon = daemon_start_with(NULL, "cpu", daemon.socket);
    erg_client *client = daemon_connect(&daemon);
    assert_serves(client);
    erg_disconnect(client);
    daemon_stop(&daemon);
}

static void it_leaves_when_idle_but_not_while_it_keeps_a_model(void **state)
{
    (void)state;
    struct daemon daemon = daemon_start_with("{\"exit_after_idle_s\": 1}", "cpu", NULL);
    erg_client *client = daemon_connect(&daemon);
    erg_model *model = spring_model(1);
    char id[ERG_ID_SIZE];
    assert_ok(erg_load(client, model, id));
    erg_model_free(model);
    erg_disconnect(client);
    sleep_ms(1200);
    client = daemon_connect(&daemon);
    assert_ok(erg_unload(client, id));
    erg_disconnect(client);
    assert_int_equal(daemon_wait(&daemon), 0);
    assert_contains(read_text(daemon.log), "stopping: idle");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(equal_models_share_one_entry_while_anything_holds_it),
        cmocka_unit_test(killed_clients_disturb_nobody_and_leave_nothing),
        cmocka_unit_test(a_dead_client_is_dropped_though_its_child_holds_the_sockets),
        cmocka_unit_test(an_idle_daemon_parks_and_a_request_wakes_it),
        cmocka_unit_test(an_idle_cpu_daemon_is_small),
        cmocka_unit_test(a_signal_under_load_stops_it_cleanly),
        cmocka_unit_test(only_a_stale_socket_is_replaced),
        cmocka_unit_test(it_leaves_when_idle_but_not_while_it_keeps_a_model),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
