/* Each client gets the bits that it gets alone, whatever the others do: work, stall or rewrite their lanes. */
#include "client/lib/handle.h"
#include "protocol/lane.h"
#include "tests/support/physics.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>

#define CLIENTS 16
#define FRAMES 4
#define ROUNDS 10
#define MARK 0xa5

static const struct recipe recipes[] = {
    { "a small molecule", 22, ERG_NO_CUTOFF, .gb = false },
    { "GB", 90, ERG_CUTOFF_NONPERIODIC, .gb = true },
    { "a few tiles", 156, ERG_NO_CUTOFF, .far_exclusions = true },
    { "a triclinic box", 600, ERG_CUTOFF_PERIODIC, .triclinic = true, .switched = true },
    { "PME", 200, ERG_PME, .triclinic = true, .sites = ALL_SITES, .cmaps = true, .lj_types = 3 },
    { "a search for neighbours", 3500, ERG_CUTOFF_PERIODIC, .far_exclusions = true },
};

struct client {
    struct test_case input;
    enum erg_precision precision;
    struct answers alone, batch, single;
    atomic_int *progress; /* shared between processes */
};

static struct client client_prepare(const struct recipe *recipe, uint64_t seed, enum erg_precision precision)
{
    struct client client = { .input = case_make(recipe, FRAMES, seed), .precision = precision };
    client.alone = answers_alone(&client.input, precision);
    client.batch = answers_prepare(&client.input, 0, FRAMES, WITH_ALL);
    client.single = answers_prepare(&client.input, 0, 1, WITH_FORCES);
    return client;
}

static erg_handle *client_open(const struct client *client)
{
    return daemon_open(shared_daemon(), client->input.model, client->precision);
}

static void assert_same_as_alone(const struct client *client, erg_handle *handle)
{
    answers_fill(&client->batch, handle);
    assert_same_answers(&client->batch, &client->alone);
    answers_fill(&client->single, handle);
    assert_same_frame(&client->single, 0, &client->alone, 0);
}

/* Goes on until every client has done its rounds, so that the slowest never runs alone. */
static void work_among_others(void *argument)
{
    const struct client *client = argument;
    erg_handle *handle = client_open(client);
    for (int round = 1; *client->progress < CLIENTS; round++) {
        assert_same_as_alone(client, handle);
        *client->progress += round == ROUNDS;
    }
    erg_close(handle);
}

static void test_sixteen_clients(void **state)
{
    (void)state;
    struct client clients[CLIENTS];
    atomic_int *finished = shared_memory(sizeof(*finished));
    for (size_t k = 0; k < CLIENTS; k++) {
        struct recipe recipe = recipes[k % ERG_COUNT(recipes)];
        recipe.atoms += k;
        clients[k] = client_prepare(&recipe, k, k % 3 ? ERG_MIXED : ERG_DOUBLE);
        clients[k].progress = finished;
    }
    pid_t pids[CLIENTS];
    for (size_t k = 0; k < CLIENTS; k++)
        pids[k] = fork_child(work_among_others, &clients[k]);
    int failures = 0;
    for (size_t left = CLIENTS; left;) {
        sleep_ms(5);
        for (size_t k = 0; k < CLIENTS; k++) {
            int status;
            if (!pids[k] || waitpid(pids[k], &status, WNOHANG) == 0)
                continue;
            *finished = CLIENTS; /* One that failed will never count itself. */
            failures += status != 0;
            pids[k] = 0;
            left--;
            case_free(&clients[k].input);
        }
    }
    assert_int_equal(failures, 0);
}

struct lane {
    unsigned char *base;
    size_t bytes;
};

static struct lane lane_of(const erg_handle *handle)
{
    return (struct lane){ handle->lease.grant.lane, handle->lease.lane_bytes };
}

static void fill_randomly(struct lane lane, size_t from, uint64_t *seed)
{
    for (size_t word = from / sizeof(uint64_t); word < lane.bytes / sizeof(uint64_t); word++)
        ((volatile uint64_t *)lane.base)[word] = random_bits(seed);
}

/* Bells whose numbers are the ones due, so that the dispatcher has to look at the rest. */
static void ring_falsely(struct lane lane, int socket, uint64_t *seed)
{
    volatile struct erg_lane_head *head = (struct erg_lane_head *)lane.base;
    for (uint32_t number = 1; number <= 2 * ERG_SLOTS; number++) {
        union erg_bell bell = { .word = random_bits(seed) };
        bell.number = number;
        /* Each field is most often plausible. */
        bell.frames %= random_below(seed, 4) ? 8 : 1 << random_below(seed, 17);
        bell.slot %= random_below(seed, 8) ? ERG_SLOTS : 256;
        bell.flags &= random_below(seed, 8) ? ERG_REQUEST_FLAGS : 255;
        head->bells[number % ERG_SLOTS] = bell.word;
        send(socket, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
        if (number % ERG_SLOTS == 0)
            sleep_ms(1);
    }
}

/* What becomes of its own requests is its own affair. */
static void scribble(void *argument)
{
    const struct client *client = argument;
    uint64_t seed = client->input.atoms;
    for (int round = 0; round < 2 * ROUNDS; round++) {
        erg_handle *handle = client_open(client);
        int socket = handle->lease.grant.stream.socket;
        struct lane lane = lane_of(handle);
        for (int k = 0; round % 2 && k < ERG_SLOTS; k++)
            assert_ok(erg_submit(handle, &client->batch.request));
        fill_randomly(lane, round % 4 == 1 ? 0 : sizeof(struct erg_lane_head), &seed);
        ring_falsely(lane, socket, &seed);
        memset(lane.base, round % 3 ? 0xff : 0, lane.bytes);
        erg_close(handle);
    }
}

/* The scribbler uses the victim's own model, which the daemon holds once for both. */
static void test_scribbler_hurts_nobody(void **state)
{
    const struct trial *trial = *state;
    struct client client = client_prepare(trial->row, 1, trial->precision);
    erg_handle *handle = client_open(&client);
    pid_t scribbler = fork_child(scribble, &client);
    int status = -1;
    while (waitpid(scribbler, &status, WNOHANG) == 0)
        assert_same_as_alone(&client, handle);
    assert_int_equal(status, 0);
    assert_same_as_alone(&client, handle);
    erg_close(handle);
    case_free(&client.input);
}

static void leave_marks(void *argument)
{
    erg_handle *handle = client_open(argument);
    assert_same_as_alone(argument, handle);
    struct lane lane = lane_of(handle);
    memset(lane.base + sizeof(struct erg_lane_head), MARK, lane.bytes - sizeof(struct erg_lane_head));
    erg_close(handle);
}

static void look_for_marks(void *argument)
{
    unsigned char marks[16];
    memset(marks, MARK, sizeof(marks));
    for (int round = 0; round < ROUNDS; round++) {
        erg_handle *handle = client_open(argument);
        assert_same_as_alone(argument, handle);
        struct lane lane = lane_of(handle);
        assert_null(memmem(lane.base, lane.bytes, marks, sizeof(marks)));
        erg_close(handle);
    }
}

static void test_lane_is_never_passed_on(void **state)
{
    (void)state;
    struct client client = client_prepare(&recipes[1], 2, ERG_MIXED);
    assert_int_equal(wait_child(fork_child(leave_marks, &client)), 0);
    assert_int_equal(wait_child(fork_child(look_for_marks, &client)), 0);
    case_free(&client.input);
}

static void work_until_told(void *argument)
{
    const struct client *client = argument;
    erg_handle *handle = client_open(client);
    for (int rounds = 0; rounds >= 0; rounds = atomic_fetch_add(client->progress, 1))
        assert_same_as_alone(client, handle);
    erg_close(handle);
}

/* The child is nearly always inside a request, so that is where it stops. It too keeps its bits. */
static void test_stalled_client_holds_up_nobody(void **state)
{
    struct client client = client_prepare(((const struct trial *)*state)->row, 3, ERG_MIXED);
    client.progress = shared_memory(sizeof(*client.progress));
    erg_handle *handle = client_open(&client);
    pid_t child = fork_child(work_until_told, &client);
    for (int round = 0, status; round < ROUNDS; round++) {
        for (int before = *client.progress; *client.progress == before; sleep_ms(1))
            require(waitpid(child, &status, WNOHANG) == 0);
        freeze(child);
        require(is_running(child));
        assert_same_as_alone(&client, handle);
        require(kill(child, SIGCONT) == 0);
    }
    *client.progress = -1;
    assert_int_equal(wait_child(child), 0);
    erg_close(handle);
    case_free(&client.input);
}

int main(void)
{
    add_test("sixteen clients", test_sixteen_clients, NULL);
    add_test("a lane is never passed on", test_lane_is_never_passed_on, NULL);
    for (size_t k = 0; k < ERG_COUNT(recipes); k++) {
        add_test_in_each_precision(text_of("scribbler: %s", recipes[k].name), test_scribbler_hurts_nobody, &recipes[k]);
        add_test(text_of("stalled: %s", recipes[k].name), test_stalled_client_holds_up_nobody, &recipes[k]);
    }
    return run_added_tests();
}
