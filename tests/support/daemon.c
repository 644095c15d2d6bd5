/* Real daemons, each on a socket in a temporary folder. */
#include "tests/support/support.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define START_LIMIT_NS 60000000000

static struct daemon shared;
static pid_t shared_owner;

const char *test_engine(void)
{
    const char *engine = getenv("ERG_TEST_ENGINE");
    return engine && *engine ? engine : "cpu";
}

static void await_answer(const struct daemon *daemon)
{
    int64_t deadline = erg__now_ns() + START_LIMIT_NS;
    erg_client *client;
    while (erg_connect(&client, daemon->socket, NULL) < 0) {
        if (waitpid(daemon->pid, NULL, WNOHANG) != 0 || erg__now_ns() > deadline)
            fail_test("ergd did not start: %s. It wrote:\n%s", erg_message(), read_text(daemon->log));
        sleep_ms(2);
    }
    erg_disconnect(client);
}

struct daemon daemon_start_with(const char *config, const char *engine, const char *socket)
{
    struct daemon daemon = { .folder = temp_folder(), .log = temp_file("ergd.log", "") };
    daemon.socket = socket ? socket : text_of("%s/ergd.sock", daemon.folder);
    const char *const argv[] = {
        built_path("bin/ergd"),
        "--config",
        temp_file("ergd.json", config ? config : "{}"),
        "--engine",
        engine ? engine : test_engine(),
        "--socket",
        daemon.socket,
        NULL,
    };
    daemon.pid = spawn_program(argv, daemon.log, daemon.log);
    await_answer(&daemon);
    return daemon;
}

struct daemon daemon_start(const char *config)
{
    return daemon_start_with(config, NULL, NULL);
}

static bool stops_cleanly(const struct daemon *daemon)
{
    kill(daemon->pid, SIGTERM);
    int status = wait_child(daemon->pid);
    const char *log = read_text(daemon->log);
    if (status == 0 && !has_sanitizer_report(log))
        return true;
    fprintf(stderr, "ergd ended with status %d. It wrote:\n%s", status, log);
    return false;
}

void daemon_stop(const struct daemon *daemon)
{
    require(stops_cleanly(daemon));
}

/* Not a group teardown: cmocka leaves a failed one out of the program's exit status. */
static void stop_shared(void)
{
    if (getpid() == shared_owner && !stops_cleanly(&shared))
        _exit(EXIT_FAILURE);
}

const struct daemon *shared_daemon(void)
{
    if (!shared_owner) {
        shared = daemon_start(NULL);
        shared_owner = getpid();
        require(atexit(stop_shared) == 0);
    }
    return &shared;
}

erg_client *daemon_connect(const struct daemon *daemon)
{
    erg_client *client;
    assert_ok(erg_connect(&client, daemon->socket, NULL));
    return client;
}

erg_handle *daemon_open(const struct daemon *daemon, const erg_model *model, enum erg_precision precision)
{
    erg_client *client = daemon_connect(daemon);
    erg_handle *handle;
    assert_ok(erg_open(&handle, client, model, precision));
    erg_disconnect(client);
    return handle;
}
