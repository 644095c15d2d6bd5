/* erg status and erg top: against a real daemon, and against a stand-in whose reports have known numbers. */
#include "tests/command.h"
#include "tests/watch_daemon.h"

#include <fcntl.h>
#include <nng/nng.h>
#include <nng/protocol/reqrep0/rep.h>
#include <poll.h>
#include <pty.h>
#include <pwd.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <utmp.h>

#define NAMELESS "4000000000" /* a uid */
#define BEGIN "{\"protocol\":1,\"version\":\"9\",\"engine\":\"gpu\",\"workers\":132,\"load\":0,\"limits\":{"
#define LIMITS "\"message_bytes\":1048576},\"device\":\"a \\\"b\\\" \\\\ \\n \\u001b \xff \xc3\xa9\","

/* Between these two, 2 s pass and 1000 requests end: 500 within 1 us, 490 within 3 us, 9 within 1 ms and one later. */
static const char *const earlier = BEGIN LIMITS
    "\"pid\":7,\"uptime_s\":10,\"requests\":9000,\"frames\":9000,\"busy_s\":4,"
    "\"latency_bins\":[[3072,1000],[8388608,8000]],"
    "\"users\":[{\"uid\":0,\"requests\":9000,\"frames\":9000,\"busy_s\":4}],"
    "\"open_handles\":[{\"handle\":\"gone\",\"model\":\"m\",\"use\":\"trials\",\"requests\":1,\"frames\":1,\"busy_s\":"
    "1},"
    "{\"handle\":\"old\",\"model\":\"m\",\"use\":\"trials\",\"requests\":8999,\"frames\":8999,\"busy_s\":3}]}";
static const char *const later = BEGIN LIMITS
    "\"pid\":7,\"uptime_s\":12,\"requests\":10000,\"frames\":3009000,\"busy_s\":5.5,"
    "\"latency_bins\":[[1024,500],[3072,1490],[1048576,9],[8388608,8001]],\"latency_sum_s\":64.5,"
    "\"memory\":{\"resident_bytes\":1023,\"pinned_bytes\":1536,\"device_bytes\":1048575,"
    "\"device_total_bytes\":85899345920},\"refusals\":{\"atoms\":0,\"user_handles\":3},"
    "\"users\":[{\"uid\":0,\"requests\":9200,\"frames\":9200,\"busy_s\":4.5},"
    "{\"uid\":" NAMELESS ",\"requests\":800,\"frames\":2999800,\"busy_s\":1}],"
    "\"open_handles\":[{\"handle\":\"new\",\"model\":\"m\",\"use\":\"trials\",\"requests\":800,\"frames\":800,\"busy_"
    "s\":1},"
    "{\"handle\":\"old\",\"model\":\"m\",\"use\":\"trials\",\"requests\":9199,\"frames\":9199,\"busy_s\":3.5}],"
    "\"resident_models\":[{\"model\":\"m\",\"use\":\"minima\"},{\"model\":\"m\",\"use\":\"trials\"}]}";
static const char *const restarted =
    BEGIN LIMITS "\"pid\":8,\"uptime_s\":20,\"requests\":40,\"frames\":40,\"busy_s\":0}";

struct stand_in {
    const char *socket;
    const char *const *reports; /* The last, before a NULL, is repeated. */
    pid_t pid;
};

/* Only a request for detail moves on to the next report. */
static void serve_reports(void *argument)
{
    const struct stand_in *stand_in = argument;
    nng_socket replier;
    require(nng_rep0_open(&replier) == 0 && nng_listen(replier, text_of("ipc://%s", stand_in->socket), NULL, 0) == 0);
    require(creat(text_of("%s.ready", stand_in->socket), 0600) >= 0);
    for (const char *const *report = stand_in->reports;;) {
        char request[256] = "";
        require(nng_recv(replier, request, &(size_t){ sizeof request - 1 }, 0) == 0);
        require(nng_send(replier, (char *)*report, strlen(*report), 0) == 0);
        report += strstr(request, "detail") && report[1];
    }
}

static struct stand_in stand_in_for(const char *const *reports)
{
    struct stand_in stand_in = { text_of("%s/ergd.sock", temp_folder()), reports, 0 };
    stand_in.pid = fork_child(serve_reports, &stand_in);
    while (access(text_of("%s.ready", stand_in.socket), F_OK) != 0)
        sleep_ms(1);
    return stand_in;
}

#define REPORTS(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* Each run of spaces becomes one. */
static const char *squeezed(const char *text)
{
    char *copy = allocate(strlen(text) + 1, 1), *to = copy;
    for (; *text; text++)
        if (text[0] != ' ' || text[1] != ' ')
            *to++ = *text;
    return copy;
}

static const char *own_name(void)
{
    const struct passwd *account = getpwuid(geteuid());
    return account ? text_of("%s", account->pw_name) : text_of("%u", geteuid());
}

/* erg status. */

static void status_shows_a_real_daemons_users_handles_and_models(void **state)
{
    (void)state;
    erg_client *client = daemon_connect(shared_daemon());
    erg_handle *handle = open_spring(client, 1);
    for (int i = 0; i < 7; i++)
        assert_spring(handle, 1);
    await_status(client, "requests", 7);
    cJSON *report = parse_json(succeeded(erg("status", "--json")));
    const cJSON *row = cJSON_GetArrayItem(cJSON_GetObjectItem(report, "open_handles"), 0);
    const char *model = json_string(row, "model"), *out = squeezed(succeeded(erg("status")));
    assert_contains(out, text_of("pid %d, up ", shared_daemon()->pid));
    assert_contains(out, text_of("\nengine %s: %s, ", test_engine(), json_string(report, "device")));
    assert_contains(out, "1 handle, 1 model\n");
    assert_contains(out, "\ndone requests 7, frames 7,");
    assert_contains(
        out, text_of("\n%s %s %d %s energies double 7 7 ", json_string(row, "handle"), own_name(), getpid(), model));
    assert_contains(out, text_of("\n%s energies 2 1 ", model));
    assert_null(strstr(out, " -")); /* Every member that it reads is there. */
    assert_null(strstr(squeezed(succeeded(erg("top", "--count=1", "--interval=0.01"))), "% -"));
    assert_contains(succeeded(erg("status", "--workers")), text_of("0 of %g workers", json_number(report, "workers")));

    out = succeeded(erg("status", "--prometheus"));
    const char *labels = text_of("socket=\"%s\"", shared_daemon()->socket);
    assert_contains(out, text_of("\nergd_requests_total{%s} 7\n", labels));
    assert_contains(out, text_of("\nergd_request_duration_seconds_count{%s} 7\n", labels));
    assert_contains(out,
                    text_of("\nergd_user_frames_total{%s,uid=\"%u\",user=\"%s\"} 7\n", labels, geteuid(), own_name()));
    assert_null(strstr(out, "gauge\n#"));
    assert_null(strstr(out, "counter\n#"));
    assert_null(strstr(out, json_string(row, "handle")));
    cJSON_Delete(report);
    erg_close(handle);
    erg_disconnect(client);
}

static void status_spells_sizes_and_keeps_text_harmless(void **state)
{
    (void)state;
    struct stand_in daemon = stand_in_for(REPORTS(later));
    const char *out = squeezed(succeeded(run_erg("status", "--socket", daemon.socket)));
    assert_contains(out, "\nengine gpu: a \"b\" \\ ? ? ");
    assert_contains(out, "\nmemory 1023 B resident, 1.50 KiB pinned, 1.00 MiB of the device's 80.0 GiB\n");
    assert_contains(out, "\nrefused 3 by user_handles\n");
    assert_contains(out, "9.20k 9.20k 4.50 s - -\n" NAMELESS " - - - - 800 3.00M 1 s");

    out = succeeded(run_erg("status", "--prometheus", "--socket", daemon.socket));
    assert_contains(out, "device=\"a \\\"b\\\" \\\\ \\n \033 ? \xc3\xa9\"} 1\n");
    static const char *const buckets[] = { "1.024e-06\"} 500",    "2.048e-06\"} 500",     "4.096e-06\"} 1990",
                                           "0.001048576\"} 1999", "0.008388608\"} 10000", "+Inf\"} 10000" };
    for (size_t i = 0; i < ERG_COUNT(buckets); i++)
        assert_contains(out, text_of(",le=\"%s\n", buckets[i]));
    assert_contains(out, ",limit=\"user_handles\"} 3\n");
    kill_child(daemon.pid);
}

static struct output promtool(const char *metrics)
{
    return run_program((const char *[]){ "sh", "-c", "promtool check metrics <$0", temp_file("out", metrics), NULL });
}

static void promtool_accepts_the_metrics(void **state)
{
    (void)state;
    struct output control = promtool("# TYPE ergd_requests counter\nergd_requests 1\n");
    if (control.status == 127)
        skip();
    assert_contains(control.err, "_total");
    struct stand_in daemon = stand_in_for(REPORTS(later));
    succeeded(promtool(succeeded(run_erg("status", "--prometheus", "--socket", daemon.socket))));
    succeeded(promtool(succeeded(erg("status", "--prometheus"))));
    kill_child(daemon.pid);
}

static void workers_that_differ_only_in_numbers_share_a_line(void **state)
{
    (void)state;
    const char *rows = "{\"worker\":131},{\"worker\":129}";
    for (int worker = 0; worker < 120; worker++)
        rows = text_of("%s,{\"worker\":%d,\"uid\":" NAMELESS ",\"pid\":5,\"handle\":\"%s\",\"model\":\"m\",\"atoms\":9,"
                       "\"doing\":\"%s item %d of 8\"}",
                       rows, worker, worker == 50 ? "b" : "a", worker < 100 ? "at" : "waiting for", worker + 1);
    struct stand_in daemon = stand_in_for(REPORTS(text_of(BEGIN LIMITS "\"busy_workers\":[%s]}", rows)));
    assert_string_equal(succeeded(run_erg("status", "--workers", "--socket", daemon.socket)),
                        "122 of 132 workers busy\n"
                        "\n" NAMELESS ", pid 5, handle a, model m of 9 atoms\n"
                        "  workers 0-49,51-99: at item 1-100 of 8\n"
                        "  workers 100-119: waiting for item 101-120 of 8\n"
                        "\n" NAMELESS ", pid 5, handle b, model m of 9 atoms\n"
                        "  worker 50: at item 51 of 8\n"
                        "\nidle\n  workers 120-128,130\n"
                        "\nother users\n  workers 129,131\n");
    kill_child(daemon.pid);
}

/* The stall also outlasts a --timeout. It is short, and a GPU daemon cannot end before it does. */
static void workers_shows_a_request_while_it_runs(void **state)
{
    (void)state;
    struct daemon daemon =
        daemon_launch((struct daemon_options){ .program = "bin/ergd-faulty", .environment = "ERG_FAULT=stall:22" });
    erg_client *client = daemon_connect(&daemon);
    struct test_case ala2 = case_load("ala2-vacuum");
    erg_handle *handle = daemon_open(&daemon, ala2.model, ERG_DOUBLE);
    struct erg_request request = { 1, ala2.positions, .energies = allocate(1, sizeof(double)) };
    assert_ok(erg_submit(handle, &request));
    const char *out;
    do
        out = succeeded(run_erg("status", "--workers", "--socket", daemon.socket));
    while (strncmp(out, "0 of", 4) == 0);
    assert_contains(out, text_of("\n%s, pid %d, handle ", own_name(), getpid()));
    assert_contains(out, " of 22 atoms\n  worker");
    assert_contains(out, ": energy of 1 frame in double precision, ");
    assert_failed(run_erg("eval", ALA2, "--timeout", "0.3", "--socket", daemon.socket), 1, "within the timeout");
    daemon_kill(&daemon);
    erg_close(handle);
    erg_disconnect(client);
    case_free(&ala2);
}

static struct output run_unnamed(const char *folder, const char *command, const char *option)
{
    return run_program((const char *[]){
        "env", "-u", "ERG_SOCKET", "-u", "SLURM_JOB_ID", text_of("XDG_RUNTIME_DIR=%s", folder),
        text_of("ERG_SERVICE_DIR=%s/services", folder), built_path("bin/erg"), command, option, "--engine=cpu", NULL });
}

static void watching_finds_a_daemon_but_starts_none(void **state)
{
    (void)state;
    const char *folder = temp_folder();
    assert_failed(run_unnamed(folder, "status", "--prometheus"), 1, "no daemon is running");
    assert_failed(run_unnamed(folder, "status", "--workers"), 1, "no daemon is running");
    assert_failed(run_unnamed(folder, "top", "--count=1"), 1, "no daemon is running");
    pid_t private = (pid_t)number_in(succeeded(run_unnamed(folder, "status", "--json")), "pid");
    struct output metrics = run_unnamed(folder, "status", "--prometheus");
    require(kill(private, SIGTERM) == 0);
    assert_contains(succeeded(metrics), text_of("/ergd-%u/", geteuid()));

    require(mkdir(text_of("%s/services", folder), 0755) == 0 && mkdir(text_of("%s/services/cpu", folder), 0755) == 0);
    struct daemon service = daemon_start_with(NULL, "cpu", text_of("%s/services/cpu/ergd.sock", folder));
    assert_contains(succeeded(run_unnamed(folder, "status", "--prometheus")), "/services/cpu/ergd.sock\"}");
    daemon_stop(&service);
}

/* erg top. */

static void assert_recent(const cJSON *row, double requests_per_s, double share)
{
    const cJSON *recent = cJSON_GetObjectItem(row, "recent");
    assert_near(json_number(recent, "requests_per_s"), requests_per_s, 1e-9);
    assert_near(json_number(recent, "share"), share, 1e-9);
}

static const cJSON *row_of(const cJSON *report, const char *list, int index)
{
    return cJSON_GetArrayItem(cJSON_GetObjectItem(report, list), index);
}

static void top_shows_the_last_interval_alone(void **state)
{
    (void)state;
    struct stand_in daemon = stand_in_for(REPORTS(earlier, later, restarted, earlier, later));
    const char *out = succeeded(run_erg("top", "--json", "--count=2", "--interval=0.01", "--socket", daemon.socket));
    cJSON *report = take_line(&out);
    assert_recent(report, 500, 0.75);
    assert_recent(row_of(report, "users", 0), 100, 0.25);
    assert_recent(row_of(report, "users", 1), 400, 0.5);
    assert_recent(row_of(report, "open_handles", 0), 400, 0.5);
    assert_recent(row_of(report, "open_handles", 1), 100, 0.25);
    assert_recent(row_of(report, "resident_models", 0), 0, 0);
    assert_recent(row_of(report, "resident_models", 1), 500, 0.75);
    cJSON_Delete(report);
    report = take_line(&out);
    assert_recent(report, 2, 0);
    assert_string_equal(out, "");
    cJSON_Delete(report);

    out = squeezed(succeeded(run_erg("top", "--count=1", "--interval=0.01", "--socket", daemon.socket)));
    assert_contains(out, "\nload 75.0% busy, 500 requests/s, 1.50M frames/s, over the last 2 s\n");
    assert_contains(out, "\nlatency p50 1.02 us, p99 3.07 us, p99.9 1.05 ms\n");
    assert_contains(out, "DEVICE\n" NAMELESS " 50.0% 400 1.50M - - - -\nroot 25.0% 100 100 ");
    assert_null(strchr(out, '\033'));
    kill_child(daemon.pid);
    assert_failed(run_erg("top", "--socket", text_of("%s/none", temp_folder())), 1, "none");
}

struct terminal {
    int master, slave;
    pid_t pid;
    char seen[1 << 16]; /* since the last await_view() began */
};

static struct terminal *top_on_terminal(const char *socket, int rows, int columns)
{
    struct terminal *terminal = allocate(1, sizeof *terminal);
    const char *program = built_path("bin/erg");
    struct winsize size = { .ws_row = rows, .ws_col = columns };
    require(openpty(&terminal->master, &terminal->slave, NULL, NULL, &size) == 0);
    require((terminal->pid = fork()) >= 0);
    if (terminal->pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        signal(SIGINT, SIG_DFL); /* A shell's background job inherits it ignored. */
        if (login_tty(terminal->slave) == 0 && setenv("TERM", "xterm", 1) == 0)
            execl(program, program, "top", "--interval=0.02", "--socket", socket, NULL);
        _exit(EXIT_FAILURE);
    }
    return terminal;
}

static void await_view(struct terminal *terminal, const char *words)
{
    size_t size = 0, most = sizeof terminal->seen - 1;
    for (terminal->seen[0] = '\0'; !strstr(terminal->seen, words); terminal->seen[size] = '\0') {
        size = size > most / 2 ? 0 : size;
        ssize_t got = read(terminal->master, terminal->seen + size, most - size);
        require(got > 0);
        size += (size_t)got;
    }
}

static bool echoes_lines(const struct terminal *terminal)
{
    struct termios mode;
    require(tcgetattr(terminal->slave, &mode) == 0);
    return (mode.c_lflag & (ECHO | ICANON)) == (ECHO | ICANON);
}

static void assert_restored(struct terminal *terminal, int status)
{
    await_view(terminal, "\033[?25h\033[?1049l");
    assert_int_equal(wait_child(terminal->pid), status);
    assert_true(echoes_lines(terminal));
    close(terminal->master);
    close(terminal->slave);
}

static void assert_fits(const char *seen, long rows, size_t columns)
{
    for (const char *row = strstr(seen, ";1H"); row; row = strstr(row + 1, ";1H")) {
        const char *number = memrchr(seen, '[', (size_t)(row - seen));
        assert_in_range(strtol(number + 1, NULL, 10), 1, rows);
        assert_in_range(strcspn(row + strlen(";1H\033[2K"), "\033"), 0, columns);
    }
    assert_null(strchr(seen, '\n'));
}

static void top_fits_the_terminal_and_puts_it_back(void **state)
{
    (void)state;
    erg_client *client = daemon_connect(shared_daemon());
    erg_handle *handles[12];
    for (size_t i = 0; i < ERG_COUNT(handles); i++)
        handles[i] = open_spring(client, 1);
    struct terminal *terminal = top_on_terminal(shared_daemon()->socket, 20, 40);
    await_view(terminal, "\033[20;1H");
    assert_contains(terminal->seen, "and 8 more");
    assert_contains(terminal->seen, ">\033[");
    assert_fits(terminal->seen, 20, 40);
    assert_false(echoes_lines(terminal));
    require(ioctl(terminal->master, TIOCSWINSZ, &(struct winsize){ .ws_row = 50, .ws_col = 100 }) == 0);
    await_view(terminal, "PRECISION  MODEL");
    require(write(terminal->master, "xq", 2) == 2);
    assert_restored(terminal, 0);

    terminal = top_on_terminal(shared_daemon()->socket, 3, 1);
    await_view(terminal, "\033[3;1H");
    require(write(terminal->master, "\003", 1) == 1);
    assert_restored(terminal, 128 + SIGINT);
    for (size_t i = 0; i < ERG_COUNT(handles); i++)
        erg_close(handles[i]);
    erg_disconnect(client);
}

static void top_outlives_a_restart_and_a_daemon_that_does_not_answer(void **state)
{
    (void)state;
    struct daemon daemon = daemon_start_with(NULL, "cpu", NULL);
    struct terminal *terminal = top_on_terminal(daemon.socket, 24, 80);
    await_view(terminal, text_of("pid %d,", daemon.pid));
    daemon_stop(&daemon);
    await_view(terminal, "OUT OF DATE");
    daemon_restart(&daemon);
    await_view(terminal, text_of("pid %d,", daemon.pid));
    freeze(daemon.pid);
    await_view(terminal, "OUT OF DATE: the daemon does not answer");
    assert_failed(run_erg("bench", ALA2, "--timeout=.05", "--socket", daemon.socket), 1, "within the timeout");
    require(kill(terminal->pid, SIGTERM) == 0);
    assert_restored(terminal, 128 + SIGTERM);
    require(kill(daemon.pid, SIGCONT) == 0);
    daemon_stop(&daemon);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(status_shows_a_real_daemons_users_handles_and_models),
        cmocka_unit_test(status_spells_sizes_and_keeps_text_harmless),
        cmocka_unit_test(promtool_accepts_the_metrics),
        cmocka_unit_test(workers_that_differ_only_in_numbers_share_a_line),
        cmocka_unit_test(workers_shows_a_request_while_it_runs),
        cmocka_unit_test(watching_finds_a_daemon_but_starts_none),
        cmocka_unit_test(top_shows_the_last_interval_alone),
        cmocka_unit_test(top_fits_the_terminal_and_puts_it_back),
        cmocka_unit_test(top_outlives_a_restart_and_a_daemon_that_does_not_answer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
