/* How liberg finds a daemon, and starts a private one. Each test has a runtime folder of its own. */
#include "tests/watch_daemon.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <string.h>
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
static void end_private(erg_client *client, int signal)
{
    pid_t pid = (pid_t)status_of(client, "pid");
    struct pollfd ended = { .fd = (int)syscall(SYS_pidfd_open, pid, 0), .events = POLLIN };
    require(ended.fd >= 0 && kill(pid, signal) == 0 && poll(&ended, 1, -1) == 1);
    close(ended.fd);
    assert_false(has_sanitizer_report(read_text(text_of("%s.log", erg_socket(client)))));
    erg_disconnect(client);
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
    char *status;
    while (erg_daemon_status(old, &status) == 0)
        free(status);
    erg_disconnect(old);
    erg_client *client = connect_private();
    assert_true(status_of(client, "pid") != old_pid);
    end_private(client, SIGKILL);
    client = connect_private();
    assert_serves(client);
    end_private(client, SIGTERM);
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
    const char *no_devices = text_of("#!/bin/sh\nCUDA_VISIBLE_DEVICES= exec '%s' \"$@\"\n", built_path("bin/ergd"));
    const char *wrapper = temp_file("ergd", no_devices);
    require(chmod(wrapper, 0700) == 0);
    setenv("ERG_DAEMON", wrapper, 1);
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
        cmocka_unit_test_setup(each_job_has_its_own, isolate),
        cmocka_unit_test_setup(a_failed_start_gives_its_reason, isolate),
        cmocka_unit_test_setup(a_folder_that_others_can_enter_is_refused, isolate),
        cmocka_unit_test_setup(a_named_socket_is_used_or_refused_and_never_replaced, isolate),
        cmocka_unit_test_setup(a_daemon_started_with_no_socket_is_found, isolate),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
