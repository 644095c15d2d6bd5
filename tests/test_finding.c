/* How liberg finds a daemon, and starts a private one. Each test has a runtime folder of its own. */
#include "tests/support/springs.h"
#include "tests/support/steering.h"
#include "tests/watch_daemon.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define CROWD 8

static const char *private_folder;

static int isolate(void **state)
{
    (void)state;
    const char *runtime = temp_folder();
    private_folder = text_of("%s/ergd-%u", runtime, geteuid());
    /* Inside a Slurm job the system service is never tried. */
    return setenv("XDG_RUNTIME_DIR", runtime, 1) | setenv("SLURM_JOB_ID", "1", 1) | unsetenv("ERG_DAEMON") |
           unsetenv("ERG_SOCKET");
}

static erg_client *connect_private(void)
{
    erg_client *client;
    assert_ok(erg_connect(&client, NULL, test_engine()));
    return client;
}

/* A private daemon is not our child, so there is no waiting for its status. */
static void signal_private(erg_client *client, int signal)
{
    pid_t pid = (pid_t)status_of(client, "pid");
    struct pollfd ended = { .fd = (int)syscall(SYS_pidfd_open, pid, 0), .events = POLLIN };
    require(ended.fd >= 0 && kill(pid, signal) == 0 && poll(&ended, 1, -1) == 1);
    close(ended.fd);
}

static void end_private(erg_client *client, int signal)
{
    signal_private(client, signal);
    assert_false(has_sanitizer_report(read_text(text_of("%s.log", erg_socket(client)))));
    erg_disconnect(client);
}

static void use_script(const char *commands)
{
    const char *script = temp_file("ergd", text_of("#!/bin/sh\n%s\n", commands));
    require(chmod(script, 0700) == 0 && setenv("ERG_DAEMON", script, 1) == 0);
}

static int mode_of(const char *path)
{
    struct stat found;
    require(stat(path, &found) == 0);
    return (int)found.st_mode & 0777;
}

static void the_first_client_starts_a_daemon_that_owes_it_nothing(void **state)
{
    (void)state;
    int inherited[2];
    require(pipe2(inherited, O_NONBLOCK) == 0);
    erg_client *client = connect_private();
    assert_serves(client);
    assert_contains(erg_socket(client), private_folder);
    assert_int_equal(mode_of(private_folder), 0700);
    assert_int_equal(mode_of(erg_socket(client)), 0600);

    assert_true(waitpid(-1, NULL, WNOHANG) < 0 && errno == ECHILD);
    assert_int_not_equal(getsid((pid_t)status_of(client, "pid")), getsid(0));
    char byte;
    close(inherited[1]);
    assert_int_equal(read(inherited[0], &byte, 1), 0);
    close(inherited[0]);
    end_private(client, SIGTERM);
}

static void *join_crowd(void *client)
{
    erg_connect(client, NULL, test_engine());
    return NULL;
}

static void a_crowd_starts_one_daemon(void **state)
{
    (void)state;
    pthread_t threads[CROWD];
    erg_client *clients[CROWD] = { 0 };
    for (int i = 0; i < CROWD; i++)
        require(pthread_create(&threads[i], NULL, join_crowd, &clients[i]) == 0);
    for (int i = 0; i < CROWD; i++)
        require(pthread_join(threads[i], NULL) == 0 && clients[i]);
    assert_near(status_of(clients[0], "clients"), CROWD, 0);
    for (int i = 1; i < CROWD; i++)
        erg_disconnect(clients[i]);
    end_private(clients[0], SIGTERM);
}

static void a_daemon_that_is_leaving_or_was_killed_is_replaced(void **state)
{
    (void)state;
    erg_client *old = connect_private();
    double old_pid = status_of(old, "pid");
    require(kill((pid_t)old_pid, SIGTERM) == 0);
    while (status_of(old, "pid") == old_pid)
        sleep_ms(1);
    erg_disconnect(old);
    erg_client *client = connect_private();
    assert_true(status_of(client, "pid") != old_pid);
    end_private(client, SIGKILL);
    client = connect_private();
    assert_serves(client);
    end_private(client, SIGTERM);
}

static void append_to(const char *path, const char *line, size_t times)
{
    FILE *file = fopen(path, "ae");
    require(file);
    for (size_t i = 0; i < times; i++)
        fputs(line, file);
    require(fclose(file) == 0);
}

/* The handle that starts the successor is not polled again until that one too has been replaced. */
static void a_handle_starts_its_daemon_again_and_keeps_the_end_of_the_log(void **state)
{
    (void)state;
    erg_client *client = connect_private();
    erg_handle *polled = open_spring(client, SPRING_ENERGY), *blocking = open_spring(client, 2);
    const char *log = text_of("%s.log", erg_socket(client));
    signal_private(client, SIGKILL);
    append_to(log, "a line of a long life\n", 100000);
    append_to(log, "its last words\n", 1);

    struct erg_request request = spring_request(LONG_BATCH);
    assert_ok(erg_submit(polled, &request));
    assert_int_equal(erg_poll(polled), 0);
    signal_private(client, SIGKILL);
    assert_spring(blocking, 2);
    assert_int_equal(poll_to_end(polled, erg_descriptor(polled)), 1);
    assert_answered(&request);

    const char *kept = read_text(log);
    assert_contains(kept, "its last words");
    assert_contains(strstr(kept, "its last words"), " serves ");
    assert_in_range(strlen(kept), 1, 1 << 20);
    assert_true(waitpid(-1, NULL, WNOHANG) < 0 && errno == ECHILD);
    erg_close(polled);
    erg_close(blocking);
    end_private(client, SIGTERM);
}

static void a_start_that_hangs_or_fails_is_bounded_by_the_timeout(void **state)
{
    (void)state;
    erg_client *client = connect_private();
    erg_handle *handle = open_spring(client, 2);
    signal_private(client, SIGKILL);
    assert_ok(erg_set_timeout(handle, 50));
    double energy;
    use_script("exec sleep 100");
    assert_error(erg_energy(handle, SPRING_STRETCHED, NULL, &energy, NULL), ERG_E_TIMEOUT, "timeout");
    erg_close(handle);
    assert_true(waitpid(-1, NULL, WNOHANG) < 0 && errno == ECHILD);

    /* It fails once, as a device may just after a fault. */
    const char *mark = text_of("%s/mark", temp_folder());
    use_script(text_of("mkdir '%s' && exit 1\nexec '%s' \"$@\"", mark, built_path("bin/ergd")));
    assert_serves(client);
    assert_int_equal(access(mark, F_OK), 0);
    end_private(client, SIGTERM);
}

/* It ends once the daemon serves, or has given up. */
static pid_t start_by_hand(const char *socket, const char *config)
{
    const char *argv[] = {
        built_path("bin/ergd"), "--private", "--engine=cpu", "--socket", socket, "--config", config, NULL
    };
    const char *log = text_of("%s.log", socket);
    return spawn_program(argv, log, log);
}

static void no_config_opens_a_private_daemon_to_others(void **state)
{
    (void)state;
    struct daemon daemon = { .socket = text_of("%s/ergd.sock", temp_folder()),
                             .config = temp_file("ergd.json", "{\"socket_mode\": \"0666\"}") };
    assert_int_equal(wait_child(start_by_hand(daemon.socket, daemon.config)), 0);
    erg_client *client = daemon_connect(&daemon);
    daemon.pid = (pid_t)status_of(client, "pid");
    for (int reloads = 0; reloads < 2; reloads++) {
        if (reloads)
            reconfigure(&daemon, client, "'socket_mode': '0660', 'socket_group': 54321", "");
        assert_int_equal(mode_of(daemon.socket), 0600);
        assert_int_equal(mode_of(text_of("%s.lane", daemon.socket)), 0600);
    }
    end_private(client, SIGTERM);
}

/* The test holds the lock, as a daemon does until its drain is over. */
static void a_successor_waits_for_as_long_as_a_drain_may_take(void **state)
{
    (void)state;
    struct daemon daemon = { .socket = text_of("%s/ergd.sock", temp_folder()) };
    int lock = open(text_of("%s.lock", daemon.socket), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    require(flock(lock, LOCK_EX) == 0);
    pid_t patient = start_by_hand(daemon.socket, temp_file("ergd.json", "{\"drain_s\": 100}"));
    sleep_ms(100);
    assert_int_equal(wait_child(start_by_hand(daemon.socket, temp_file("ergd.json", "{\"drain_s\": 0}"))), 1);
    assert_contains(read_text(text_of("%s.log", daemon.socket)), "another daemon");
    close(lock);
    assert_int_equal(wait_child(patient), 0);
    end_private(daemon_connect(&daemon), SIGTERM);
}

static void each_job_has_its_own(void **state)
{
    (void)state;
    erg_client *first = connect_private();
    setenv("SLURM_JOB_ID", "2", 1);
    signal(SIGCHLD, SIG_IGN); /* which hides a child's exit status */
    erg_client *second = connect_private();
    signal(SIGCHLD, SIG_DFL);
    assert_true(status_of(first, "pid") != status_of(second, "pid"));
    end_private(first, SIGTERM);
    end_private(second, SIGTERM);
}

static void a_failed_start_gives_its_reason(void **state)
{
    (void)state;
    erg_client *client;
    use_script(text_of("CUDA_VISIBLE_DEVICES= exec '%s' \"$@\"", built_path("bin/ergd")));
    assert_error(erg_connect(&client, NULL, "gpu"), ERG_E_DAEMON, "cannot start the gpu engine");
    setenv("ERG_DAEMON", text_of("%s/absent", temp_folder()), 1);
    assert_error(erg_connect(&client, NULL, "cpu"), ERG_E_DAEMON, "absent: No such file");
}

static void a_folder_that_others_can_enter_is_refused(void **state)
{
    (void)state;
    erg_client *client;
    require(mkdir(private_folder, 0700) == 0 && chmod(private_folder, 0755) == 0);
    assert_error(erg_connect(&client, NULL, "cpu"), ERG_E_DAEMON, "mode 0700");
    require(rmdir(private_folder) == 0 && symlink(temp_folder(), private_folder) == 0);
    assert_error(erg_connect(&client, NULL, "cpu"), ERG_E_DAEMON, "mode 0700");
}

static void a_named_socket_is_used_or_refused_and_never_replaced(void **state)
{
    (void)state;
    erg_client *client;
    const char *absent = text_of("%s/absent.sock", temp_folder());
    assert_error(erg_connect(&client, absent, NULL), ERG_E_DAEMON, absent);
    assert_error(erg_connect(&client, text_of("%s%0100d", absent, 0), NULL), ERG_E_LIMIT, "too long");
    setenv("ERG_SOCKET", absent, 1);
    assert_error(erg_connect(&client, NULL, NULL), ERG_E_DAEMON, absent);

    struct daemon daemon = daemon_start_with(NULL, "cpu", NULL);
    setenv("ERG_SOCKET", daemon.socket, 1);
    assert_error(erg_connect(&client, NULL, "gpu"), ERG_E_DAEMON, "runs the cpu engine, not the gpu engine");
    assert_error(erg_connect(&client, NULL, "tpu"), ERG_E_ARGUMENT, "tpu");
    assert_ok(erg_connect(&client, NULL, NULL));
    assert_string_equal(erg_socket(client), daemon.socket);
    erg_disconnect(client);
    daemon_stop(&daemon);
    assert_int_equal(access(private_folder, F_OK), -1);
}

static void a_daemon_started_with_no_socket_is_found(void **state)
{
    (void)state;
    const char *log = temp_file("log", "");
    pid_t pid = spawn_program((const char *[]){ built_path("bin/ergd"), "--engine", test_engine(), NULL }, log, log);
    while (!strstr(read_text(log), " serves "))
        sleep_ms(2);
    erg_client *client = connect_private();
    assert_near(status_of(client, "pid"), pid, 0);
    erg_disconnect(client);
    daemon_stop(&(struct daemon){ .pid = pid, .log = log });
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(the_first_client_starts_a_daemon_that_owes_it_nothing, isolate),
        cmocka_unit_test_setup(a_crowd_starts_one_daemon, isolate),
        cmocka_unit_test_setup(a_daemon_that_is_leaving_or_was_killed_is_replaced, isolate),
        cmocka_unit_test_setup(a_handle_starts_its_daemon_again_and_keeps_the_end_of_the_log, isolate),
        cmocka_unit_test_setup(a_start_that_hangs_or_fails_is_bounded_by_the_timeout, isolate),
        cmocka_unit_test_setup(no_config_opens_a_private_daemon_to_others, isolate),
        cmocka_unit_test_setup(a_successor_waits_for_as_long_as_a_drain_may_take, isolate),
        cmocka_unit_test_setup(each_job_has_its_own, isolate),
        cmocka_unit_test_setup(a_failed_start_gives_its_reason, isolate),
        cmocka_unit_test_setup(a_folder_that_others_can_enter_is_refused, isolate),
        cmocka_unit_test_setup(a_named_socket_is_used_or_refused_and_never_replaced, isolate),
        cmocka_unit_test_setup(a_daemon_started_with_no_socket_is_found, isolate),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
