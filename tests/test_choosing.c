/* Which system service liberg goes to, and whose daemons it trusts. Each test has a folder of services of its own. */
#include "client/lib/patience.h"
#include "protocol/sockets.h"
#include "tests/support/mock_service.h"
#include "tests/watch_daemon.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define BURST 24
#define STRANGER 61001
#define NO_PRIVATE_DAEMON "no-private-daemon"
#define ON_CPU "\"engine\": \"cpu\", \"device\": \"2 threads, avx2\""
#define ON_GPU(kind, load, clients)                                                                                    \
    "\"engine\": \"gpu\", \"device\": \"" kind "\", \"load\": " #load ", \"clients\": " #clients

static const char *services;
static int64_t usual_patience_ns;

/* A private daemon cannot start, so trying one shows as an error that names it. */
static int isolate(void **state)
{
    (void)state;
    services = temp_folder();
    erg__patience_ns = usual_patience_ns;
    return setenv("ERG_SERVICE_DIR", services, 1) | setenv("ERG_DAEMON", "/" NO_PRIVATE_DAEMON, 1) |
           setenv("XDG_RUNTIME_DIR", temp_folder(), 1) | unsetenv("SLURM_JOB_ID") | unsetenv("ERG_TIMEOUT");
}

static const char *folder_of(const char *name)
{
    const char *folder = text_of("%s/%s", services, name);
    mkdir(folder, 0755);
    return folder;
}

static const char *socket_of(const char *name)
{
    return text_of("%s/ergd.sock", folder_of(name));
}

static struct mock serve(const char *name, const char *keys)
{
    return mock_start(socket_of(name), geteuid(), keys);
}

static void assert_chosen(const char *engine, const char *name)
{
    erg_client *client;
    assert_ok(erg_connect(&client, NULL, engine));
    const char *chosen = text_of("%s", erg_socket(client));
    erg_disconnect(client);
    assert_string_equal(chosen, socket_of(name));
}

static void assert_none_chosen(const char *engine)
{
    erg_client *client;
    assert_error(erg_connect(&client, NULL, engine), ERG_E_DAEMON, NO_PRIVATE_DAEMON);
}

static void the_least_loaded_of_the_first_kind_is_chosen(void **state)
{
    (void)state;
    static const struct {
        const char *statuses[3]; /* of the services 2, 10 and 11 */
        const char *engine, *chosen;
    } rows[] = {
        { { ON_GPU("A", 0.9, 3), ON_GPU("A", 0.1, 3), ON_GPU("A", 0.5, 3) }, NULL, "10" },
        { { ON_GPU("A", 1, 3), ON_GPU("A", 0, 20), ON_GPU("A", 1, 5) }, NULL, "10" },
        { { ON_GPU("A", 1, 9), ON_GPU("A", 1, 7), ON_GPU("A", 1, 5) }, "gpu", "11" },
        { { ON_GPU("A", 0, 1) ", \"draining\": true", ON_GPU("A", 1, 99), ON_CPU }, NULL, "10" },
        { { ON_GPU("A", 1, 9), ON_GPU("B", 0, 1), ON_GPU("A", 0.5, 3) }, NULL, "11" },
        { { ON_CPU, ON_GPU("B", 1, 9), ON_GPU("A", 0, 1) }, NULL, "10" },
        { { ON_GPU("A", 0, 1), ON_CPU, ON_GPU("A", 0, 1) }, "cpu", "10" },
    };
    static const char *const names[] = { "2", "10", "11" };
    for (size_t row = 0; row < ERG_COUNT(rows); row++) {
        struct mock mocks[ERG_COUNT(names)];
        for (size_t i = 0; i < ERG_COUNT(names); i++)
            mocks[i] = serve(names[i], rows[row].statuses[i]);
        assert_chosen(rows[row].engine, rows[row].chosen);
        for (size_t i = 0; i < ERG_COUNT(names); i++)
            mock_kill(&mocks[i]);
    }
}

static void a_job_or_another_engine_passes_the_service_by(void **state)
{
    (void)state;
    struct mock mock = serve("cpu", ON_CPU);
    assert_none_chosen("gpu");
    setenv("SLURM_JOB_ID", "1", 1);
    assert_none_chosen(NULL);
    mock_kill(&mock);
}

static void a_refusal_is_not_an_absence(void **state)
{
    (void)state;
    struct mock mock = serve("0", "\"error\": \"limit\", \"message\": \"past user_clients\"");
    erg_client *client;
    assert_error(erg_connect(&client, NULL, NULL), ERG_E_LIMIT, "user_clients");
    mock_kill(&mock);
}

static void a_user_at_the_limit_on_clients_gets_no_private_daemon(void **state)
{
    (void)state;
    struct daemon daemon = daemon_start_with("{\"limits\": {\"user_clients\": 1}}", "cpu", socket_of("0"));
    erg_client *only, *second;
    while (erg_connect(&only, NULL, NULL) == ERG_E_LIMIT) /* until the connection that saw it start has gone */
        sleep_ms(1);
    assert_error(erg_connect(&second, NULL, NULL), ERG_E_LIMIT, "user_clients");
    erg_disconnect(only);
    daemon_stop(&daemon);
}

struct burst {
    int gate[2];
    atomic_int connected, on_first;
};

static void join_burst(void *argument)
{
    struct burst *burst = argument;
    char byte;
    close(burst->gate[1]);
    require(read(burst->gate[0], &byte, 1) == 0);
    erg_client *client;
    assert_ok(erg_connect(&client, NULL, NULL));
    burst->on_first += strstr(erg_socket(client), "/0/") != NULL;
    for (burst->connected++; burst->connected < BURST;)
        sleep_ms(2);
}

static bool burst_spreads_out(void)
{
    struct burst *burst = shared_memory(sizeof *burst);
    require(pipe(burst->gate) == 0);
    pid_t pids[BURST];
    for (int i = 0; i < BURST; i++)
        pids[i] = fork_child(join_burst, burst);
    close(burst->gate[0]);
    close(burst->gate[1]);
    for (int i = 0; i < BURST; i++)
        assert_int_equal(wait_child(pids[i]), 0);
    return abs(burst->on_first - BURST / 2) <= BURST / 8;
}

/* The second has a client already, so all would see the first as the better if they only looked. A daemon that is kept
 * from its core is late to notice those who turn from it, so a busy host may spoil a try. */
static void a_burst_of_clients_spreads_out(void **state)
{
    (void)state;
    struct daemon first = daemon_start_with(NULL, "cpu", socket_of("0"));
    struct daemon second = daemon_start_with(NULL, "cpu", socket_of("1"));
    erg_client *earlier = daemon_connect(&second);
    await_status(earlier, "load", 0);
    erg__patience_ns *= 30; /* Each waits for its turn, however slow the host. */
    for (int tries = 1; !burst_spreads_out(); tries++) {
        require(tries < 5);
        await_status(earlier, "clients", 1);
    }
    erg_disconnect(earlier);
    daemon_stop(&first);
    daemon_stop(&second);
}

static void a_process_that_keeps_its_turn_only_delays_the_others(void **state)
{
    (void)state;
    struct mock busy = serve("0", ON_GPU("A", 1, 9)), idle = serve("1", ON_GPU("A", 0, 1));
    char path[ERG_PATH_SIZE];
    assert_ok(erg__choosing_lock_path(path));
    int lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    require(flock(lock, LOCK_EX) == 0);
    setenv("ERG_TIMEOUT", "2", 1);
    int64_t began = erg__now_ns();
    assert_chosen(NULL, "1");
    assert_true(erg__now_ns() - began > ERG_NS_PER_SECOND / 2);
    close(lock);
    mock_kill(&busy);
    mock_kill(&idle);
}

static void choose_the_first(void *unused)
{
    (void)unused;
    assert_chosen(NULL, "0");
}

static void a_restarting_service_is_waited_for(void **state)
{
    (void)state;
    struct daemon daemon = daemon_start_with(NULL, "cpu", socket_of("0"));
    for (int cleanly = 0; cleanly < 2; cleanly++) {
        (cleanly ? daemon_stop : daemon_kill)(&daemon);
        pid_t waiter = fork_child(choose_the_first, NULL);
        sleep_ms(50);
        daemon_restart(&daemon);
        assert_int_equal(wait_child(waiter), 0);
    }
    daemon_stop(&daemon);
}

static void a_restarting_gpu_is_not_swapped_for_other_bits(void **state)
{
    (void)state;
    static const char *const others[] = { ON_CPU, ON_GPU("B", 0, 1) };
    struct mock first = serve("0", ON_GPU("A", 1, 9));
    for (size_t i = 0; i < ERG_COUNT(others); i++) {
        struct mock other = serve("1", others[i]);
        mock_kill(&first);
        pid_t waiter = fork_child(choose_the_first, NULL);
        while (*other.received == 0)
            sleep_ms(1);
        first = serve("0", ON_GPU("A", 1, 9));
        assert_int_equal(wait_child(waiter), 0);
        mock_kill(&other);
    }
    mock_kill(&first);
}

static void a_service_that_never_comes_back_is_absent_but_a_slow_one_is_not(void **state)
{
    (void)state;
    erg_client *client;
    struct mock mock = serve("0", ON_CPU);
    erg__patience_ns = 300 * ERG_NS_PER_MS;
    freeze(mock.pid);
    assert_error(erg_connect(&client, NULL, NULL), ERG_E_DAEMON, "does not answer");
    mock_kill(&mock);
    assert_none_chosen(NULL);

    erg__patience_ns = usual_patience_ns;
    setenv("ERG_TIMEOUT", "0.05", 1);
    assert_error(erg_connect(&client, NULL, NULL), ERG_E_TIMEOUT, "restarting");
    require(unlink(mock.socket) == 0 && utimensat(AT_FDCWD, folder_of("0"), (struct timespec[2]){ 0 }, 0) == 0);
    assert_none_chosen(NULL);
}

static void a_service_in_a_folder_that_others_can_write_to_hears_nothing(void **state)
{
    (void)state;
    struct mock mock = serve("0", ON_CPU);
    const char *folders[] = { folder_of("0"), services };
    for (size_t i = 0; i < ERG_COUNT(folders); i++) {
        require(chmod(folders[i], i ? 01777 : 0775) == 0);
        assert_none_chosen(NULL);
        require(chmod(folders[i], 0755) == 0);
    }
    assert_int_equal(*mock.received, 0);
    assert_chosen(NULL, "0");
    mock_kill(&mock);
}

static void choose_the_first_as_a_third_user(void *unused)
{
    become_user(STRANGER + 1, STRANGER + 1);
    choose_the_first(unused);
}

static void a_service_must_be_run_by_root_or_the_owner_of_its_folder(void **state)
{
    (void)state;
    need_root();
    struct mock mock = mock_start(socket_of("0"), STRANGER, ON_CPU);
    assert_none_chosen(NULL);
    assert_int_equal(*mock.received, 0);

    require(chown(folder_of("0"), STRANGER, 0) == 0 && chmod(folder_of("0"), 0755) == 0);
    open_folder(services);
    assert_int_equal(wait_child(fork_child(choose_the_first_as_a_third_user, NULL)), 0);
    mock_kill(&mock);
    mock = serve("0", ON_CPU);
    assert_int_equal(wait_child(fork_child(choose_the_first_as_a_third_user, NULL)), 0);
    mock_kill(&mock);
}

static void a_private_daemon_must_be_the_callers_own(void **state)
{
    (void)state;
    need_root();
    char socket[ERG_PATH_SIZE];
    assert_ok(erg__private_socket_path(socket, "cpu"));
    struct mock mock = mock_start(socket, STRANGER, ON_CPU);
    erg_client *client;
    assert_error(erg_connect(&client, NULL, "cpu"), ERG_E_DAEMON, "must be your own");
    assert_int_equal(*mock.received, 0);
    assert_ok(erg_connect(&client, socket, "cpu")); /* Naming it is the caller's choice. */
    erg_disconnect(client);
    mock_kill(&mock);
}

static void a_named_daemon_keeps_its_owner_on_both_sockets(void **state)
{
    (void)state;
    need_root();
    struct daemon daemon = daemon_start_with(NULL, "cpu", NULL);
    erg_client *client = daemon_connect(&daemon);
    erg_handle *handle = open_spring(client, 1), *none;
    erg_model *model = spring_model(1);
    struct mock lanes = mock_start(text_of("%s.lane", daemon.socket), STRANGER, ON_CPU);
    assert_error(erg_open(&none, client, model, ERG_MIXED), ERG_E_DAEMON, "user 61001 listens there");

    daemon_kill(&daemon);
    struct mock usurper = mock_start(daemon.socket, STRANGER, ON_CPU);
    double energy;
    assert_error(erg_energy(handle, SPRING_STRETCHED, NULL, &energy, NULL), ERG_E_DAEMON, "now run by user 61001");
    assert_error(erg_open(&none, client, model, ERG_MIXED), ERG_E_DAEMON, "now run by user 61001");
    assert_int_equal(*lanes.received + *usurper.received, 0);
    mock_kill(&lanes);
    mock_kill(&usurper);

    daemon_restart(&daemon);
    assert_spring(handle, 1);
    erg_model_free(model);
    erg_close(handle);
    erg_disconnect(client);
    daemon_stop(&daemon);
}

static void a_daemon_that_comes_back_with_another_engine_is_refused(void **state)
{
    (void)state;
    struct mock mock = serve("0", ON_GPU("A", 0, 1));
    erg_client *client;
    assert_ok(erg_connect(&client, NULL, NULL));
    mock_kill(&mock);
    mock = serve("0", ON_CPU);
    char *status;
    assert_error(erg_daemon_status(client, &status), ERG_E_DAEMON, "runs the cpu engine, not the gpu engine");
    erg_disconnect(client);
    mock_kill(&mock);
}

int main(void)
{
    usual_patience_ns = erg__patience_ns;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(the_least_loaded_of_the_first_kind_is_chosen, isolate),
        cmocka_unit_test_setup(a_job_or_another_engine_passes_the_service_by, isolate),
        cmocka_unit_test_setup(a_refusal_is_not_an_absence, isolate),
        cmocka_unit_test_setup(a_user_at_the_limit_on_clients_gets_no_private_daemon, isolate),
        cmocka_unit_test_setup(a_burst_of_clients_spreads_out, isolate),
        cmocka_unit_test_setup(a_process_that_keeps_its_turn_only_delays_the_others, isolate),
        cmocka_unit_test_setup(a_restarting_service_is_waited_for, isolate),
        cmocka_unit_test_setup(a_restarting_gpu_is_not_swapped_for_other_bits, isolate),
        cmocka_unit_test_setup(a_service_that_never_comes_back_is_absent_but_a_slow_one_is_not, isolate),
        cmocka_unit_test_setup(a_service_in_a_folder_that_others_can_write_to_hears_nothing, isolate),
        cmocka_unit_test_setup(a_service_must_be_run_by_root_or_the_owner_of_its_folder, isolate),
        cmocka_unit_test_setup(a_private_daemon_must_be_the_callers_own, isolate),
        cmocka_unit_test_setup(a_named_daemon_keeps_its_owner_on_both_sockets, isolate),
        cmocka_unit_test_setup(a_daemon_that_comes_back_with_another_engine_is_refused, isolate),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
