/* A daemon that is killed or restarted costs its clients time, and nothing else. */
#include "tests/support/physics.h"
#include "tests/support/springs.h"
#include "tests/watch_daemon.h"

#include <math.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#define CLIENTS 32
#define DISTINCT_FRAMES 5 /* of which the last is invalid */
#define IN_FLIGHT 3
#define SPOILT 0x5a
#define ROLL_CALL_EVERY 20

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define KILLS 5
#else
#define KILLS 100
#endif

static const struct workload {
    struct recipe recipe;
    size_t most_frames; /* in a request: more than a lane holds */
} workloads[] = {
    { { "a small molecule", 22, ERG_NO_CUTOFF, .gb = false }, 1200 },
    { { "GB", 90, ERG_CUTOFF_NONPERIODIC, .gb = true }, 200 },
    { { "a triclinic box", 600, ERG_CUTOFF_PERIODIC, .triclinic = true }, 40 },
    { { "PME", 200, ERG_PME, .sites = ALL_SITES }, 60 },
};

enum style { SINGLE_CALLS, BATCHES, WAITING, POLLING, STYLES };

struct score {
    atomic_size_t requests, frames_sent, frames_checked;
};

static struct {
    atomic_bool stop;
    struct score scores[CLIENTS];
} * shared;

struct client {
    const char *socket;
    const struct test_case *distinct;
    const struct answers *want;
    size_t most_frames;
    enum erg_precision precision;
    enum style style;
    struct score *score;
    uint64_t seed;
    erg_handle *handle;
    int descriptor;
};

/* Frames in an order of its own, with room for every output. */
struct batch {
    struct answers room, asked;
    size_t *order;
};

static struct batch batch_make(struct client *client)
{
    const struct test_case *distinct = client->distinct;
    size_t frames = client->most_frames, width = 3 * distinct->atoms;
    struct test_case input = *distinct;
    input.positions = allocate(frames * width, sizeof(double));
    input.boxes = distinct->boxes ? allocate(frames * 9, sizeof(double)) : NULL;
    struct batch batch = { answers_prepare(&input, 0, frames, WITH_ALL), .order = allocate(frames, sizeof(size_t)) };
    for (size_t frame = 0; frame < frames; frame++) {
        bool invalid = random_below(&client->seed, 50) == 0;
        size_t from = invalid ? DISTINCT_FRAMES - 1 : random_below(&client->seed, DISTINCT_FRAMES - 1);
        memcpy(case_positions(&input, frame), case_positions(distinct, from), width * sizeof(double));
        if (input.boxes)
            memcpy(case_box(&input, frame), case_box(distinct, from), 9 * sizeof(double));
        batch.order[frame] = from;
    }
    memset(batch.room.request.energies, SPOILT, frames * sizeof(double));
    return batch;
}

/* An answer written twice, or past a request's end, would show here. */
static void assert_spoilt(const double *values, size_t count)
{
    for (size_t byte = 0; byte < count * sizeof *values; byte++)
        require(((const unsigned char *)values)[byte] == SPOILT);
}

static void answers_spoil(const struct answers *answers)
{
    const struct erg_request *request = &answers->request;
    const struct {
        void *items;
        size_t frame_bytes;
    } arrays[] = {
        { request->energies, sizeof(double) },
        { request->statuses, sizeof(int32_t) },
        { request->terms, answers->term_count * sizeof(double) },
        { request->forces, answers->atoms * 3 * sizeof(double) },
        { request->virials, 9 * sizeof(double) },
    };
    for (size_t i = 0; i < ERG_COUNT(arrays); i++)
        if (arrays[i].items)
            memset(arrays[i].items, SPOILT, request->frames * arrays[i].frame_bytes);
}

static const struct erg_request *batch_draw(struct client *client, struct batch *batch)
{
    assert_spoilt(batch->room.request.energies, client->most_frames);
    batch->asked = batch->room;
    struct erg_request *request = &batch->asked.request;
    bool single = client->style == SINGLE_CALLS;
    size_t most = random_below(&client->seed, 8) ? 4 : client->most_frames;
    request->frames = single ? 1 : 1 + random_below(&client->seed, most);
    request->forces = random_below(&client->seed, 2) ? request->forces : NULL;
    request->terms = !single && random_below(&client->seed, 2) ? request->terms : NULL;
    request->virials = !single && random_below(&client->seed, 4) == 0 ? request->virials : NULL;
    answers_spoil(&batch->asked);
    client->score->frames_sent += request->frames;
    return request;
}

static void batch_check(const struct client *client, const struct batch *batch)
{
    const struct erg_request *request = &batch->asked.request;
    for (size_t frame = 0; frame < request->frames; frame++)
        assert_same_frame(&batch->asked, frame, client->want, batch->order[frame]);
    client->score->frames_checked += request->frames;
    client->score->requests++;
    answers_spoil(&batch->asked);
}

static void call_once(struct client *client, struct batch *batch)
{
    const struct erg_request *request = batch_draw(client, batch);
    if (client->style == BATCHES)
        assert_ok(erg_evaluate(client->handle, request));
    else
        assert_ok(*request->statuses = erg_energy(client->handle, request->positions, request->boxes, request->energies,
                                                  request->forces));
    batch_check(client, batch);
}

static void finish_oldest(struct client *client)
{
    int state;
    do
        state = client->style == POLLING ? poll_to_end(client->handle, client->descriptor)
                                         : erg_wait(client->handle, (int)random_below(&client->seed, 20));
    while (state == ERG_E_TIMEOUT);
    assert_ok(state);
}

static void keep_requests_in_flight(struct client *client, struct batch batches[IN_FLIGHT])
{
    for (size_t submitted = 0, finished = 0; !shared->stop || finished < submitted;) {
        if (!shared->stop && submitted - finished < IN_FLIGHT) {
            assert_ok(erg_submit(client->handle, batch_draw(client, &batches[submitted++ % IN_FLIGHT])));
        } else {
            finish_oldest(client);
            batch_check(client, &batches[finished++ % IN_FLIGHT]);
        }
    }
}

static void work_until_stopped(void *argument)
{
    struct client *client = argument;
    erg_client *connected;
    assert_ok(erg_connect(&connected, client->socket, NULL));
    assert_ok(erg_open(&client->handle, connected, client->distinct->model, client->precision));
    if (client->style == POLLING)
        assert_ok(client->descriptor = erg_descriptor(client->handle));
    struct batch batches[IN_FLIGHT];
    for (size_t i = 0; i < IN_FLIGHT; i++)
        batches[i] = batch_make(client);
    if (client->style >= WAITING)
        keep_requests_in_flight(client, batches);
    for (size_t round = 1; !shared->stop; round++) {
        call_once(client, &batches[round % IN_FLIGHT]);
        if (round % 16 == 0) /* so that some kills fall in erg_open() */
            assert_serves(connected);
    }
    assert_error(erg_poll(client->handle), ERG_E_ARGUMENT, "no request");
    erg_close(client->handle);
    erg_disconnect(connected);
}

static const struct answers *undisturbed(const struct daemon *daemon, const struct test_case *input,
                                         enum erg_precision precision)
{
    struct answers *want = allocate(1, sizeof *want);
    erg_handle *handle = daemon_open(daemon, input->model, precision);
    *want = answers_of(handle, input, WITH_ALL);
    erg_close(handle);
    for (size_t frame = 0; frame < DISTINCT_FRAMES - 1; frame++) {
        struct result got = answers_result(want, input->model, frame), expected = oracle(input, frame);
        assert_result(&got, &expected, input->atoms, precision);
    }
    assert_int_equal(want->request.statuses[DISTINCT_FRAMES - 1], ERG_INVALID);
    return want;
}

/* One for each workload, precision and style. */
static void prepare_clients(const struct daemon *daemon, struct test_case *inputs, struct client clients[CLIENTS])
{
    for (size_t k = 0; k < ERG_COUNT(workloads); k++) {
        inputs[k] = case_make(&workloads[k].recipe, DISTINCT_FRAMES, k);
        *case_positions(&inputs[k], DISTINCT_FRAMES - 1) = NAN;
    }
    const struct answers *want = NULL;
    for (size_t k = 0; k < CLIENTS; k++) {
        size_t workload = k / STYLES % ERG_COUNT(workloads);
        enum erg_precision precision = k < CLIENTS / 2 ? ERG_MIXED : ERG_DOUBLE;
        if (k % STYLES == 0)
            want = undisturbed(daemon, &inputs[workload], precision);
        clients[k] = (struct client){
            daemon->socket, &inputs[workload],  want,      workloads[workload].most_frames, precision,
            k % STYLES,     &shared->scores[k], .seed = k,
        };
    }
}

static void pause_while_all_live(const pid_t pids[CLIENTS])
{
    for (size_t k = 0; k < CLIENTS; k++)
        if (waitpid(pids[k], NULL, WNOHANG) != 0)
            fail_test("client %zu has ended", k);
    sleep_ms(1);
}

static size_t requests_done(void)
{
    size_t sum = 0;
    for (size_t k = 0; k < CLIENTS; k++)
        sum += shared->scores[k].requests;
    return sum;
}

/* More than could have been answered before. */
static void await_every_client(const pid_t pids[CLIENTS])
{
    size_t before[CLIENTS];
    for (size_t k = 0; k < CLIENTS; k++)
        before[k] = shared->scores[k].requests;
    for (size_t k = 0; k < CLIENTS; k++)
        while (shared->scores[k].requests <= before[k] + IN_FLIGHT)
            pause_while_all_live(pids);
}

/* By work done, not by time, so that on any machine some fall while clients reconnect and some when all are busy. */
static void await_random_moment(const pid_t pids[CLIENTS], uint64_t *seed)
{
    for (size_t due = requests_done() + random_below(seed, (size_t)1 << random_below(seed, 10)); requests_done() < due;)
        pause_while_all_live(pids);
    usleep(random_below(seed, 1000));
}

static void kills_under_busy_clients_lose_nothing(void **state)
{
    (void)state;
    const char *fewer = getenv("ERG_TEST_KILLS");
    size_t kills = fewer ? strtoul(fewer, NULL, 10) : KILLS;
    shared = shared_memory(sizeof *shared);
    struct daemon daemon = daemon_start(NULL);
    struct test_case inputs[ERG_COUNT(workloads)];
    struct client clients[CLIENTS];
    prepare_clients(&daemon, inputs, clients);
    pid_t pids[CLIENTS];
    for (size_t k = 0; k < CLIENTS; k++)
        pids[k] = fork_child(work_until_stopped, &clients[k]);

    uint64_t seed = 4;
    for (size_t done = 0; done < kills; done++) {
        watchdog(120);
        if (done % ROLL_CALL_EVERY == 0)
            await_every_client(pids);
        await_random_moment(pids, &seed);
        daemon_kill(&daemon);
        assert_false(has_sanitizer_report(read_text(daemon.log)));
        daemon_restart(&daemon);
    }
    await_every_client(pids);

    shared->stop = true;
    for (size_t k = 0; k < CLIENTS; k++) {
        assert_int_equal(wait_child(pids[k]), 0);
        assert_int_equal(shared->scores[k].frames_checked, shared->scores[k].frames_sent);
    }
    daemon_stop(&daemon);
    for (size_t k = 0; k < ERG_COUNT(workloads); k++)
        case_free(&inputs[k]);
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(kills_under_busy_clients_lose_nothing) };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
