/* A crash or a hang of the engine costs time, not results. ergd-faulty has one for each request on a chosen model. */
#include "tests/support/physics.h"
#include "tests/watch_daemon.h"

#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#define BYSTANDERS 4
#define SOON "{\"hang_after_ms\": 500}"

static const struct recipe tiny = { .name = "tiny", .atoms = 13 };
static const struct recipe meshed = { .name = "meshed", .atoms = 520, .method = ERG_PME };
static const struct recipe harmless[] = { { .name = "small", .atoms = 24 }, { .name = "wide", .atoms = 600 } };

struct fault {
    const char *kind;
    const struct recipe *recipe;
    const char *cause, *doing; /* in the log */
};

struct client {
    const struct daemon *daemon;
    struct test_case input;
    struct answers want, got;
    pid_t pid;
    atomic_int *rounds;
};

static struct client client_for(const struct recipe *recipe, size_t frames)
{
    struct client client = { .input = case_make(recipe, frames, seed_of(recipe)),
                             .rounds = shared_memory(sizeof(int)) };
    assert_matches_oracle(&client.input, ERG_MIXED);
    client.want = answers_alone(&client.input, ERG_MIXED);
    client.got = answers_prepare(&client.input, 0, frames, WITH_ALL);
    return client;
}

static void evaluate_rightly(const struct client *client, erg_handle *handle)
{
    answers_fill(&client->got, handle);
    assert_same_answers(&client->got, &client->want);
    ++*client->rounds;
}

static void keep_evaluating(void *argument)
{
    const struct client *client = argument;
    for (erg_handle *handle = daemon_open(client->daemon, client->input.model, ERG_MIXED);;)
        evaluate_rightly(client, handle);
}

static void await_rounds(const struct client *client, int more)
{
    for (int want = *client->rounds + more; *client->rounds < want; sleep_ms(1))
        require(waitpid(client->pid, NULL, WNOHANG) == 0);
}

static struct client *start_bystanders(const struct daemon *daemon)
{
    struct client *clients = allocate(BYSTANDERS, sizeof *clients);
    for (size_t k = 0; k < BYSTANDERS; k++) {
        clients[k] = client_for(&harmless[k % 2], k < 2 ? 1 : 5);
        clients[k].daemon = daemon;
    }
    for (size_t k = 0; k < BYSTANDERS; k++) {
        clients[k].pid = fork_child(keep_evaluating, &clients[k]);
        await_rounds(&clients[k], 1);
    }
    return clients;
}

static void assert_bystanders_go_on(struct client *clients)
{
    for (size_t k = 0; k < BYSTANDERS; k++) {
        await_rounds(&clients[k], 3);
        kill_child(clients[k].pid);
        case_free(&clients[k].input);
    }
}

static struct daemon start_faulty(const char *kind, const struct recipe *recipe, const char *config)
{
    const char *environment = text_of("ERG_FAULT=%s:%zu", kind, recipe->atoms);
    return daemon_launch((struct daemon_options){ config, .program = "bin/ergd-faulty", .environment = environment });
}

/* The handle reconnects, and sends its frames again, only while it is being waited on. */
static void wait_until_it_ends(const struct daemon *daemon, erg_handle *handle)
{
    while (daemon_is_running(daemon))
        assert_error(erg_wait(handle, 20), ERG_E_TIMEOUT, "");
}

static void assert_ends_in_fault(const struct daemon *daemon, erg_handle *handle, const struct fault *fault)
{
    wait_until_it_ends(daemon, handle);
    assert_int_equal(daemon_wait(daemon), 1);
    const char *log = read_text(daemon->log), *line = strstr(log, text_of("uid %u, pid %d,", getuid(), getpid()));
    assert_contains(log, "flight recorder");
    assert_contains(log, fault->cause);
    require(line);
    assert_contains(text_of("%.*s", (int)strcspn(line, "\n"), line),
                    text_of("of %zu atoms: forces of 1 frame", fault->recipe->atoms));
    assert_contains(line, fault->doing);
}

struct scene {
    struct client victim, *bystanders;
    struct daemon daemon;
    erg_handle *handle; /* the victim's, with its request in flight */
};

static struct scene after_a_fault(void **state)
{
    const struct fault *fault = ((const struct trial *)*state)->row;
    struct scene scene = { .victim = client_for(fault->recipe, 1) };
    scene.daemon = start_faulty(fault->kind, fault->recipe, SOON);
    scene.bystanders = start_bystanders(&scene.daemon);
    scene.handle = daemon_open(&scene.daemon, scene.victim.input.model, ERG_MIXED);
    assert_ok(erg_submit(scene.handle, &scene.victim.got.request));
    assert_ends_in_fault(&scene.daemon, scene.handle, fault);
    return scene;
}

static void end_scene(struct scene *scene)
{
    assert_bystanders_go_on(scene->bystanders);
    erg_close(scene->handle);
    daemon_stop(&scene->daemon);
    case_free(&scene->victim.input);
}

static void test_one_fault_costs_no_result(void **state)
{
    struct scene scene = after_a_fault(state);

    scene.daemon.options.environment = NULL;
    daemon_restart(&scene.daemon);
    assert_ok(erg_wait(scene.handle, -1));
    assert_same_answers(&scene.victim.got, &scene.victim.want);
    evaluate_rightly(&scene.victim, scene.handle);
    end_scene(&scene);
}

static void test_the_second_fault_ends_the_request(void **state)
{
    struct scene scene = after_a_fault(state);

    daemon_restart(&scene.daemon);
    for (size_t k = 0; k < BYSTANDERS; k++)
        await_rounds(&scene.bystanders[k], 1);
    assert_error(erg_wait(scene.handle, -1), ERG_E_FAULT, "");
    assert_int_equal(daemon_wait(&scene.daemon), 1);
    for (size_t k = 0; k < BYSTANDERS; k++) /* They were busy, so this shows that it ran alone. */
        require(!strstr(read_text(scene.daemon.log), text_of("pid %d,", scene.bystanders[k].pid)));

    daemon_restart(&scene.daemon);
    end_scene(&scene);
}

static const char *workers_once_busy(const struct daemon *daemon, erg_handle *handle)
{
    for (;;) {
        assert_error(erg_wait(handle, 20), ERG_E_TIMEOUT, "");
        struct output output = run_erg("status", "--workers", "--socket", daemon->socket);
        assert_int_equal(output.status, 0);
        if (strstr(output.out, "reading"))
            return output.out;
    }
}

static void test_a_kill_blames_nobody(void **state)
{
    (void)state;
    struct client client = client_for(&meshed, 1);
    struct daemon daemon = start_faulty("stall", &meshed, NULL);
    erg_handle *handle = daemon_open(&daemon, client.input.model, ERG_MIXED);
    assert_ok(erg_submit(handle, &client.got.request));
    for (int kills = 1; kills <= 3; kills++) {
        const char *workers = workers_once_busy(&daemon, handle);
        assert_contains(workers, text_of("%d", getpid()));
        assert_contains(workers, "forces of 1 frame");
        daemon_kill(&daemon);
        if (kills == 3)
            daemon.options.environment = NULL;
        daemon_restart(&daemon);
    }
    assert_ok(erg_wait(handle, -1));
    assert_same_answers(&client.got, &client.want);
    erg_close(handle);
    daemon_stop(&daemon);
    case_free(&client.input);
}

int main(void)
{
    const char *crash = on_gpu() ? "the resident kernel" : "a worker crashed";
    const char *hang = "no progress for 500 ms";
    const struct fault faults[] = {
        { "trap", &meshed, crash, "phase 1 of" },
        { "stall", &tiny, hang, "by itself" },
        { "trap", &tiny, crash, "by itself" },
        { "stall", &meshed, hang, "(reading) of frame 0" },
    };
    for (size_t k = 0; k < ERG_COUNT(faults); k++) {
        const char *name = text_of("a %s in a %s model", faults[k].kind, faults[k].recipe->name);
        if (k < 2)
            add_test(text_of("%s costs no result", name), test_one_fault_costs_no_result, &faults[k]);
        add_test(text_of("%s ends its request the second time", name), test_the_second_fault_ends_the_request,
                 &faults[k]);
    }
    add_test("a kill blames nobody, and the workers can be watched", test_a_kill_blames_nobody, NULL);
    return run_added_tests();
}
