/* The daemon as a service: what it tells systemd, its self-test, reload and drain, its log, and its units. */
#include "daemon/self_test.h"
#include "tests/support/by_hand.h"
#include "tests/watch_daemon.h"

#include <glob.h>
#include <math.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#define WATCHDOG_MS 200
#define LONG_BATCH 6000

/* A socket that stands for systemd's. */
struct manager {
    int socket;
    const char *environment;
};

static struct manager listen_as_manager(const char *more_environment)
{
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    snprintf(address.sun_path, sizeof address.sun_path, "%s/notify", temp_folder());
    int listener = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    require(bind(listener, (struct sockaddr *)&address, sizeof address) == 0);
    return (struct manager){ listener, text_of("NOTIFY_SOCKET=%s %s", address.sun_path, more_environment) };
}

/* Empty if none comes in time. */
static const char *next_notice(const struct manager *manager, int timeout_ms)
{
    char text[512] = "";
    if (poll(&(struct pollfd){ manager->socket, POLLIN, 0 }, 1, timeout_ms) == 1)
        require(recv(manager->socket, text, sizeof text - 1, 0) > 0);
    return text_of("%s", text);
}

static void await_notice(const struct manager *manager, const char *words)
{
    while (!strstr(next_notice(manager, -1), words))
        continue;
}

static struct daemon start_managed(const struct manager *manager, const char *config)
{
    struct daemon daemon =
        daemon_launch((struct daemon_options){ .config = config, .environment = manager->environment });
    assert_contains(next_notice(manager, -1), text_of("READY=1\nSTATUS=Serving the %s engine: ", test_engine()));
    return daemon;
}

static void signal_to_stop(const struct manager *manager, const struct daemon *daemon, int number)
{
    require(kill(daemon->pid, number) == 0);
    await_notice(manager, "STOPPING=1\n");
}

/* Returns its log. */
static const char *await_clean_end(const struct daemon *daemon)
{
    assert_int_equal(daemon_wait(daemon), 0);
    const char *log = read_text(daemon->log);
    assert_false(has_sanitizer_report(log));
    assert_int_not_equal(access(daemon->socket, F_OK), 0);
    return log;
}

/* The self-test. */

static void assert_never_ready(const char *fault, const char *engine, const char *config)
{
    struct manager manager = listen_as_manager("");
    const char *socket = text_of("%s/ergd.sock", temp_folder());
    const char *script = text_of("%s ERG_FAULT=%s:%d exec \"$@\"", manager.environment, fault, ERG_SELF_TEST_ATOMS);
    struct output output =
        run_program((const char *[]){ "sh", "-c", script, "sh", built_path("bin/ergd-faulty"), "--engine", engine,
                                      "--socket", socket, "--config", temp_file("ergd.json", config), NULL });
    assert_contains(output.err, "model self-test");
    assert_int_equal(output.status, 1);
    assert_string_equal(next_notice(&manager, 0), "");
    assert_int_not_equal(access(socket, F_OK), 0);
}

static void an_engine_that_crashes_or_hangs_is_never_ready(void **state)
{
    (void)state;
    assert_never_ready("trap", test_engine(), "{}");
    assert_never_ready("stall", "cpu", "{\"hang_after_ms\": 100}");
}

/* Lengthens the model's springs, as an engine with bad memory might. */
static int upload_wrongly(struct erg_engine *engine, void *to, const void *from, size_t bytes)
{
    (void)engine;
    memcpy(to, from, bytes);
    for (char *found; (found = memmem(to, bytes, &(double){ 0.25 }, sizeof(double)));)
        memcpy(found, &(double){ 0.2500001 }, sizeof(double));
    return 0;
}

static void ignore_port(void *owner)
{
    (void)owner;
}

static void test_a_wrong_engine(void *argument)
{
    (void)argument;
    static struct erg_server server;
    struct erg_dispatcher_options options = { .hang_after_ms = 60000, .suspects_file = -1, .port_gone = ignore_port };
    assert_ok(erg__cpu_engine_create(&server.engine, 2));
    server.engine->upload = upload_wrongly;
    assert_ok(erg__dispatcher_start(&server.dispatcher, server.engine, &options));
    assert_error(erg__self_test(&server), ERG_E_SYSTEM, "the self-test in double precision: an energy is ");
}

static void a_slightly_wrong_answer_fails_the_self_test(void **state)
{
    (void)state;
    assert_int_equal(wait_child(fork_child(test_a_wrong_engine, NULL)), 0);
}

/* The watchdog. */

static pid_t dispatcher_thread(const struct daemon *daemon)
{
    glob_t threads;
    pid_t found = 0;
    require(glob(text_of("/proc/%d/task/*", daemon->pid), 0, NULL, &threads) == 0);
    for (size_t i = 0; i < threads.gl_pathc; i++)
        if (strstr(run_program((const char *[]){ "cat", text_of("%s/comm", threads.gl_pathv[i]), NULL }).out,
                   "erg-dispatcher"))
            found = (pid_t)strtol(strrchr(threads.gl_pathv[i], '/') + 1, NULL, 10);
    globfree(&threads);
    require(found);
    return found;
}

static void await_fresh_pings(const struct manager *manager)
{
    while (*next_notice(manager, 0))
        continue;
    for (int ping = 0; ping < 3; ping++)
        await_notice(manager, "WATCHDOG=1");
}

/* A debugger's stop holds the one thread, while the control loop runs on. */
static void the_watchdog_is_fed_only_while_the_dispatcher_runs(void **state)
{
    (void)state;
    struct manager manager = listen_as_manager(text_of("WATCHDOG_USEC=%d", 1000 * WATCHDOG_MS));
    struct daemon daemon = start_managed(&manager, "{\"park_after_ms\": 3600000, \"hang_after_ms\": 3600000}");
    pid_t thread = dispatcher_thread(&daemon);
    await_fresh_pings(&manager);
    bool traced = ptrace(PTRACE_ATTACH, thread, NULL, NULL) == 0;
    if (traced) {
        require(waitpid(thread, NULL, __WALL) == thread);
        do
            await_notice(&manager, "STATUS=Stalled");
        while (*next_notice(&manager, WATCHDOG_MS));
        erg_client *client = daemon_connect(&daemon);
        assert_near(status_of(client, "parked"), false, 0);
        erg_disconnect(client);
        assert_string_equal(next_notice(&manager, WATCHDOG_MS), "");
        assert_contains(read_text(daemon.log), "the dispatcher has stalled");
        require(ptrace(PTRACE_DETACH, thread, NULL, NULL) == 0);
        assert_contains(next_notice(&manager, -1), "STATUS=Serving");
        await_fresh_pings(&manager);
    }
    signal_to_stop(&manager, &daemon, SIGTERM);
    close(manager.socket);
    await_clean_end(&daemon);
    if (!traced)
        skip();
}

static void a_parked_daemon_feeds_the_watchdog_and_no_count_shows_its_self_test(void **state)
{
    (void)state;
    struct manager manager = listen_as_manager(text_of("WATCHDOG_USEC=%d", 1000 * WATCHDOG_MS));
    struct daemon daemon = start_managed(&manager, "{\"park_after_ms\": 1}");
    erg_client *client = daemon_connect(&daemon);
    static const char *const counts[] = { "requests", "frames", "models", "handles", "busy_s" };
    for (size_t i = 0; i < ERG_COUNT(counts); i++)
        assert_near(status_of(client, counts[i]), 0, 0);
    await_status(client, "parked", true);
    await_fresh_pings(&manager);
    erg_disconnect(client);
    signal_to_stop(&manager, &daemon, SIGINT);
    close(manager.socket);
    assert_contains(await_clean_end(&daemon), "stopping: SIGINT");
}

/* Reloading. */

/* Returns the notice that ends the reload. */
static const char *reload_with(const struct manager *manager, const struct daemon *daemon, const char *config)
{
    static const char begun[] = "RELOADING=1\nMONOTONIC_USEC=";
    require(rename(temp_file("new.json", config), daemon->config) == 0);
    int64_t before_us = erg__now_ns() / 1000;
    require(kill(daemon->pid, SIGHUP) == 0);
    const char *notice = next_notice(manager, -1);
    assert_contains(notice, begun);
    assert_in_range(strtoll(notice + strlen(begun), NULL, 10), before_us, erg__now_ns() / 1000);
    notice = next_notice(manager, -1);
    assert_contains(notice, "READY=1\n");
    return notice;
}

static void assert_socket_mode(const struct daemon *daemon, mode_t mode)
{
    static const char *const suffixes[] = { "", ERG_LANE_SUFFIX };
    for (size_t i = 0; i < ERG_COUNT(suffixes); i++) {
        struct stat found;
        require(stat(text_of("%s%s", daemon->socket, suffixes[i]), &found) == 0);
        assert_int_equal(found.st_mode & ALLPERMS, mode);
    }
}

static gid_t socket_group(const struct daemon *daemon)
{
    struct stat found;
    require(stat(daemon->socket, &found) == 0);
    return found.st_gid;
}

/* Only root can be sure of a second group. */
static void reload_with_a_group_and_without(const struct manager *manager, const struct daemon *daemon)
{
    if (geteuid() != 0)
        return;
    reload_with(manager, daemon, "{\"socket_group\": 54321}");
    assert_int_equal(socket_group(daemon), 54321);
    reload_with(manager, daemon, "{}");
    assert_int_equal(socket_group(daemon), getegid());
}

static void a_reload_applies_a_good_file_and_nothing_of_a_bad_one(void **state)
{
    (void)state;
    struct manager manager = listen_as_manager("");
    struct daemon daemon = start_managed(&manager, "{\"park_after_ms\": 3600000, \"threads\": 2}");
    erg_client *client = daemon_connect(&daemon);
    erg_handle *handle = open_spring(client, 2);
    double workers = status_of(client, "workers");

    assert_contains(reload_with(&manager, &daemon, "{\"socket_mode\": \"0600\", \"drain_s\": -1}"), "reload failed");
    assert_contains(read_text(daemon.log), text_of("the reload changed nothing: %s: \"drain_s\"", daemon.config));
    assert_socket_mode(&daemon, 0660);
    assert_near(status_of(client, "parked"), false, 0);

    const char *good = "{\"socket_mode\": \"0600\", \"park_after_ms\": 1, \"threads\": 3, \"socket\": \"/overridden\"}";
    assert_null(strstr(reload_with(&manager, &daemon, good), "failed"));
    assert_socket_mode(&daemon, 0600);
    await_status(client, "parked", true);
    assert_near(status_of(client, "workers"), workers, 0);
    assert_contains(read_text(daemon.log), "\"threads\" keeps its value");
    assert_null(strstr(read_text(daemon.log), "\"socket\" keeps"));

    reload_with(&manager, &daemon, "{\"limits\": {\"user_handles\": 1}}");
    erg_model *model = spring_model(1);
    erg_handle *second;
    assert_error(erg_open(&second, client, model, ERG_MIXED), ERG_E_LIMIT, "user_handles");
    erg_model_free(model);
    reload_with_a_group_and_without(&manager, &daemon);
    assert_spring(handle, 2);
    erg_close(handle);
    erg_disconnect(client);

    reload_with(&manager, &daemon, "{\"exit_after_idle_s\": 1}");
    assert_socket_mode(&daemon, 0660); /* A key that is left out goes back to its default. */
    assert_contains(next_notice(&manager, -1), "STOPPING=1\n");
    assert_contains(await_clean_end(&daemon), "stopping: idle");
}

/* Draining. */

static struct erg_request long_batch(const struct test_case *loaded)
{
    size_t width = 3 * loaded->atoms;
    double *positions = allocate(LONG_BATCH * width, sizeof(double));
    for (size_t frame = 0; frame < LONG_BATCH; frame++)
        memcpy(positions + frame * width, case_positions(loaded, frame % loaded->frames), width * sizeof(double));
    return (struct erg_request){ LONG_BATCH, positions, .energies = allocate(LONG_BATCH, sizeof(double)) };
}

static void assert_right(const struct test_case *loaded, const double *energies)
{
    for (size_t frame = 0; frame < loaded->frames; frame++)
        assert_near(energies[frame], case_total(loaded, frame), case_tolerance(loaded, frame, ERG_MIXED));
    assert_same_bits(energies + loaded->frames, energies, LONG_BATCH - loaded->frames);
}

/* A batch moves on only while its caller polls, so this one stays in flight for as long as the test likes. */
static erg_handle *begin_in_lane(const struct daemon *daemon, const struct test_case *loaded,
                                 const struct erg_request *request)
{
    erg_client *client = daemon_connect(daemon);
    erg_handle *handle = daemon_open(daemon, loaded->model, ERG_MIXED);
    assert_ok(erg_submit(handle, request));
    while (status_of(client, "frames") == 0)
        sleep_ms(1);
    erg_disconnect(client);
    return handle;
}

/* Returns whether the reply was that of the batch. */
static bool take_reply(int control, const struct test_case *loaded)
{
    const struct erg_msg *reply = hand_receive(control);
    struct erg_array energies = { 0 };
    assert_ok(erg__msg_error(reply));
    assert_ok(erg__msg_array(reply, reply->head, "energies", ERG_FLOAT64, &energies));
    if (!energies.items)
        return false;
    assert_int_equal(energies.count, LONG_BATCH);
    assert_right(loaded, energies.items);
    free(energies.items);
    return true;
}

static void send_draft(int control, struct erg_draft request)
{
    struct bytes framed = hand_frame(&request);
    require(hand_send(control, framed.data, framed.size));
    free(framed.data);
}

static void a_drain_finishes_the_batches_in_flight(void **state)
{
    (void)state;
    enum { OVER_THE_SOCKET = 3 };
    struct manager manager = listen_as_manager("");
    struct daemon daemon = start_managed(&manager, "{\"drain_s\": 3600}");
    struct test_case loaded = case_load("hostguest-vacuum");
    struct erg_request request = long_batch(&loaded);
    erg_handle *handle = begin_in_lane(&daemon, &loaded, &request);

    int control = hand_connect(&daemon), answered = 0;
    struct erg_draft opening = draft_open(loaded.model, ERG_MIXED, false);
    const char *id = text_of("%s", json_string(hand_ask(control, &opening)->head, "handle"));
    for (int i = 0; i < OVER_THE_SOCKET; i++)
        send_draft(control, draft_evaluate(id, &request, loaded.atoms));
    send_draft(control, erg__draft("status")); /* Its reply shows that the batches have been taken. */
    while (take_reply(control, &loaded))
        answered++;

    signal_to_stop(&manager, &daemon, SIGTERM);
    for (; answered < OVER_THE_SOCKET; answered++)
        assert_true(take_reply(control, &loaded));
    struct erg_draft late = draft_open(loaded.model, ERG_MIXED, false);
    assert_int_equal(erg__msg_error(hand_try(control, &late)), ERG_E_DAEMON);
    sleep_ms(300);
    assert_true(daemon_is_running(&daemon));
    assert_ok(erg_wait(handle, -1));
    assert_right(&loaded, request.energies);
    assert_null(strstr(await_clean_end(&daemon), "abandoning"));
    erg_close(handle);
    close(control);
    case_free(&loaded);
}

/* The first frame's bell says that more follow, but the second frame never goes to the daemon. */
static void a_drain_does_not_wait_for_frames_that_are_never_sent(void **state)
{
    (void)state;
    struct daemon daemon = daemon_start_with("{\"drain_s\": 30, \"park_after_ms\": 1}", "cpu", NULL);
    struct test_case loaded = case_load("lj-fluid");
    struct erg_request request = { 2, loaded.positions, loaded.boxes, .energies = allocate(2, sizeof(double)) };
    erg_handle *invalid = daemon_open(&daemon, loaded.model, ERG_MIXED);
    erg_handle *boxless = daemon_open(&daemon, loaded.model, ERG_MIXED);
    require(loaded.frames >= 2);
    *case_positions(&loaded, 1) = NAN;
    assert_ok(erg_evaluate(invalid, &request));
    assert_true(isnan(request.energies[1]));

    size_t frames = erg__lane_layout(ERG_CELL_WORDS + 3 * loaded.atoms, 0).frames +
                    1; /* The bad box is the first of a second slot. */
    double *positions = allocate(frames * loaded.atoms, sizeof(double[3])),
           *boxes = allocate(frames, sizeof(double[9]));
    for (size_t frame = 0; frame + 1 < frames; frame++) {
        memcpy(positions + 3 * frame * loaded.atoms, loaded.positions, loaded.atoms * sizeof(double[3]));
        memcpy(boxes + 9 * frame, loaded.boxes, sizeof(double[9]));
    }
    request = (struct erg_request){ frames, positions, boxes, .energies = allocate(frames, sizeof(double)) };
    assert_error(erg_evaluate(boxless, &request), ERG_E_BOX, text_of("frame %zu", frames - 1));

    daemon_stop(&daemon);
    assert_null(strstr(read_text(daemon.log), "abandoning"));
    erg_close(invalid);
    erg_close(boxless);
    case_free(&loaded);
}

static void assert_drain_is_cut_short(const char *config, int second_signal, const char *words)
{
    struct manager manager = listen_as_manager("");
    struct daemon daemon = start_managed(&manager, config);
    struct test_case loaded = case_load("hostguest-vacuum");
    struct erg_request request = long_batch(&loaded);
    erg_handle *handle = begin_in_lane(&daemon, &loaded, &request);
    signal_to_stop(&manager, &daemon, SIGTERM);
    require(kill(daemon.pid, second_signal) == 0);
    assert_contains(await_clean_end(&daemon), words);
    assert_string_equal(next_notice(&manager, 0), "");
    erg_close(handle);
    case_free(&loaded);
}

static void a_drain_ends_at_its_time_limit_or_a_second_signal(void **state)
{
    (void)state;
    assert_drain_is_cut_short("{\"drain_s\": 1}", SIGHUP, "abandoning any requests in flight: drain_s (1) has run out");
    assert_drain_is_cut_short("{\"drain_s\": 3600}", SIGINT, "stopping at once: SIGINT");
}

/* The log. */

/* What ergd logs about a config file with a line break in its name. `script` runs it, with $LOG for its output. */
static const char *logged_by(const char *script)
{
    const char *log = temp_file("log", "");
    run_program((const char *[]){ "env", text_of("LOG=%s", log), "sh", "-c", script, "sh", built_path("bin/ergd"),
                                  "--config", "no\n<0>such", NULL });
    return read_text(log);
}

static void a_line_has_what_its_reader_does_not_add(void **state)
{
    (void)state;
    const char *line = "no?<0>such: No such file or directory\n";
    assert_string_equal(logged_by("JOURNAL_STREAM=$(stat -c %d:%i $LOG) \"$@\" 2>$LOG"), text_of("<3>%s", line));
    assert_string_equal(logged_by("JOURNAL_STREAM=$(stat -c %d:%i $LOG) \"$@\" 2>&1 | cat >$LOG"),
                        text_of("ergd: %s", line));
    time_t before = time(NULL);
    struct tm stamp = { 0 };
    const char *rest = strptime(logged_by("TZ=XYZ-9 \"$@\" 2>$LOG"), "%Y-%m-%dT%H:%M:%S.", &stamp);
    require(rest && strspn(rest, "0123456789") == 3);
    assert_in_range(timegm(&stamp), before, time(NULL) + 1);
    assert_string_equal(rest + 3, text_of("Z ergd: %s", line));
}

/* The units. .ci/run has systemd itself check them. */

/* The last value that the unit gives the key. */
static const char *setting(const char *unit, const char *key)
{
    const char *text = read_text(built_path(text_of("systemd/%s", unit))), *start = text_of("\n%s=", key), *last = NULL;
    while ((text = strstr(text, start)))
        last = text += strlen(start);
    if (!last)
        fail_test("%s does not set %s", unit, key);
    return text_of("%.*s", (int)strcspn(last, "\n"), last);
}

static double number_set(const char *key)
{
    return strtod(setting("ergd@.service", key), NULL);
}

static void the_units_have_the_settings_that_the_promises_rest_on(void **state)
{
    (void)state;
    static const char *const wanted[][2] = {
        { "Type", "notify" },
        { "Restart", "always" },
        { "StartLimitIntervalSec", "0" },
        { "ExecReload", "/bin/kill -HUP $MAINPID" },
        { "User", "ergd" },
        { "Group", "erg" },
        { "RuntimeDirectory", "ergd/%i" },
        { "RuntimeDirectoryPreserve", "yes" },
        { "NoNewPrivileges", "yes" },
        { "CapabilityBoundingSet", "" },
        { "ProtectSystem", "strict" },
        { "RestrictAddressFamilies", "AF_UNIX" },
        { "DevicePolicy", "closed" },
        { "SystemCallFilter", "@chown" },
    };
    for (size_t i = 0; i < ERG_COUNT(wanted); i++)
        assert_string_equal(setting("ergd@.service", wanted[i][0]), wanted[i][1]);
    assert_contains(setting("ergd@.service", "ExecStart"), "--engine gpu --socket %t/ergd/%i/ergd.sock");
    assert_contains(setting("ergd@cpu.service.d/engine.conf", "ExecStart"),
                    "--engine cpu --socket %t/ergd/%i/ergd.sock");
    assert_contains(read_text(built_path("systemd/ergd.sysusers")), "\nu ergd -:erg ");
    const char *template = read_text(built_path("systemd/ergd@.service"));
    assert_true(strstr(template, "\nStartLimitIntervalSec=") < strstr(template, "\n[Service]"));
    assert_null(strstr(template, "\nPrivateUsers="));

    struct erg_config config = erg__config_defaults();
    assert_true(number_set("TimeoutStopSec") > config.drain_s);
    assert_true(1000 * number_set("WatchdogSec") > 2 * config.hang_after_ms);
    assert_true(number_set("LimitNOFILE") > 4 * ERG_MAX_BINDINGS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_engine_that_crashes_or_hangs_is_never_ready),
        cmocka_unit_test(a_slightly_wrong_answer_fails_the_self_test),
        cmocka_unit_test(the_watchdog_is_fed_only_while_the_dispatcher_runs),
        cmocka_unit_test(a_parked_daemon_feeds_the_watchdog_and_no_count_shows_its_self_test),
        cmocka_unit_test(a_reload_applies_a_good_file_and_nothing_of_a_bad_one),
        cmocka_unit_test(a_drain_finishes_the_batches_in_flight),
        cmocka_unit_test(a_drain_does_not_wait_for_frames_that_are_never_sent),
        cmocka_unit_test(a_drain_ends_at_its_time_limit_or_a_second_signal),
        cmocka_unit_test(a_line_has_what_its_reader_does_not_add),
        cmocka_unit_test(the_units_have_the_settings_that_the_promises_rest_on),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
