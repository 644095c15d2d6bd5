/* Real daemons, each on a socket in a temporary folder. */
#include "tests/support/support.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define START_LIMIT_NS 60000000000
#define MOST_WORDS 32

static struct daemon shared;
static pid_t shared_owner;

const char *test_engine(void)
{
    const char *engine = getenv("ERG_TEST_ENGINE");
    return engine && *engine ? engine : "cpu";
}

bool on_gpu(void)
{
    return strcmp(test_engine(), "gpu") == 0;
}

/* Only daemons of the engine under test are wrapped: compute-sanitizer fails a program that never uses CUDA. */
static const char *wrapper_for(const char *engine)
{
    const char *wrapper = getenv("ERG_TEST_WRAPPER");
    return wrapper && *wrapper && strcmp(engine, test_engine()) == 0 ? wrapper : NULL;
}

static pid_t spawn_daemon(const struct daemon *daemon)
{
    const struct daemon_options *options = &daemon->options;
    const char *argv[MOST_WORDS + 8] = { "env", "ERG_TILE_ATOMS=3000" }, *wrapper = wrapper_for(options->engine);
    size_t count = 2;
    char *words = (char *)text_of("%s %s", options->environment ? options->environment : "", wrapper ? wrapper : "");
    for (char *rest, *word = strtok_r(words, " ", &rest); word; word = strtok_r(NULL, " ", &rest)) {
        require(count < MOST_WORDS);
        argv[count++] = word;
    }
    const char *const command[] = {
        built_path(options->program),
        "--config",
        daemon->config,
        "--engine",
        options->engine,
        "--socket",
        daemon->socket,
    };
    memcpy(argv + count, command, sizeof(command));
    return spawn_program(argv, daemon->log, daemon->log);
}

static erg_client *await_answer(const struct daemon *daemon)
{
    int64_t deadline = erg__now_ns() + START_LIMIT_NS;
    erg_client *client;
    while (erg_connect(&client, daemon->socket, NULL) < 0) {
        if (waitpid(daemon->child, NULL, WNOHANG) != 0 || erg__now_ns() > deadline)
            fail_test("ergd did not start: %s. It wrote:\n%s", erg_message(), read_text(daemon->log));
        sleep_ms(2);
    }
    return client;
}

static pid_t pid_in_status(erg_client *client)
{
    char *text;
    assert_ok(erg_daemon_status(client, &text));
    cJSON *status = parse_json(text);
    pid_t pid = (pid_t)json_number(status, "pid");
    cJSON_Delete(status);
    free(text);
    return pid;
}

/* A grandchild gets no signal at this program's death, so a pipe sends it one when either of its ends closes. */
static void tie_grandchild(struct daemon *daemon)
{
    int *ends = daemon->tie, pid = daemon->pid;
    for (int i = 0; i < 2 && ends[i]; i++) /* its predecessor's */
        close(ends[i]);
    require(pipe2(ends, O_CLOEXEC) == 0);
    for (int i = 0; i < 2; i++)
        require(fcntl(ends[i], F_SETOWN, pid) == 0 && fcntl(ends[i], F_SETSIG, SIGKILL) == 0 &&
                fcntl(ends[i], F_SETFL, O_ASYNC) == 0);
}

void daemon_restart(struct daemon *daemon)
{
    daemon->log = temp_file("ergd.log", "");
    daemon->pid = daemon->child = spawn_daemon(daemon);
    erg_client *client = await_answer(daemon);
    if (wrapper_for(daemon->options.engine)) {
        daemon->pid = pid_in_status(client);
        tie_grandchild(daemon);
    }
    erg_disconnect(client);
}

struct daemon daemon_launch(struct daemon_options options)
{
    options.program = options.program ? options.program : "bin/ergd";
    options.engine = options.engine ? options.engine : test_engine();
    struct daemon daemon = { .folder = temp_folder(), .options = options };
    daemon.socket = options.socket ? options.socket : text_of("%s/ergd.sock", daemon.folder);
    daemon.config = temp_file("ergd.json", options.config ? options.config : "{}");
    daemon_restart(&daemon);
    return daemon;
}

struct daemon daemon_start_with(const char *config, const char *engine, const char *socket)
{
    return daemon_launch((struct daemon_options){ .config = config, .engine = engine, .socket = socket });
}

struct daemon daemon_start(const char *config)
{
    return daemon_start_with(config, NULL, NULL);
}

int daemon_wait(const struct daemon *daemon)
{
    return wait_child(daemon->child);
}

void daemon_kill(const struct daemon *daemon)
{
    require(kill(daemon->pid, SIGKILL) == 0);
    assert_int_not_equal(daemon_wait(daemon), 0);
}

bool daemon_is_running(const struct daemon *daemon)
{
    return is_running(daemon->child);
}

static bool stops_cleanly(const struct daemon *daemon)
{
    kill(daemon->pid, SIGTERM);
    int status = daemon_wait(daemon);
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
    return shared_daemon_with(NULL);
}

const struct daemon *shared_daemon_with(const char *config)
{
    if (!shared_owner) {
        shared = daemon_start(config);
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
