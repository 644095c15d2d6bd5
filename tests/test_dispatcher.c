/* The dispatcher and the CPU engine in this process, where ThreadSanitizer sees both ends of a lane. */
#include "daemon/dispatcher.h"
#include "protocol/caller.h"
#include "protocol/lane.h"
#include "tests/support/physics.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#define PAGE 4096
#define THREADS 8
#define ROUNDS 5

static const struct recipe tiny = { .name = "tiny", .atoms = 8 };
static const struct recipe small = { .name = "small", .atoms = 100, .gb = true };
static const struct recipe meshed = { .name = "meshed", .atoms = 500, .method = ERG_PME };
static const struct recipe large = { .name = "large", .atoms = 1400 };     /* fewer slots than bells */
static const struct recipe lengthy = { .name = "lengthy", .atoms = 6000 }; /* many slices a frame */

static struct erg_engine *engine;
static struct erg_dispatcher *dispatcher;

struct lane {
    struct test_case input;
    struct erg_program *program;
    struct erg_caller *caller;
    struct erg_port *port;
    struct erg_lane_head *head;
    int caller_socket, port_socket;
    sem_t gone;
    struct answers alone, answers;
};

static void on_port_gone(void *lane)
{
    sem_post(&((struct lane *)lane)->gone);
}

static void on_fault(const char *cause)
{
    fprintf(stderr, "the engine failed: %s\n", cause);
    abort();
}

/* It parks at once, so that every test meets parking. */
static void start(void **state)
{
    const struct trial *trial = *state;
    struct erg_dispatcher_options options = {
        .park_after_ms = 0, .hang_after_ms = 60000, .suspects_file = -1, .port_gone = on_port_gone, .fault = on_fault
    };
    assert_ok(erg__cpu_engine_create(&engine, *(const int *)trial->row));
    assert_ok(erg__dispatcher_start(&dispatcher, engine, &options));
}

static void stop(void)
{
    erg__dispatcher_stop(dispatcher);
    engine->destroy(engine);
}

/* A page before the lane, and all that any bell could name after it, so that a stray access faults. */
static size_t fenced_bytes(const struct lane *lane)
{
    const struct erg_lane_layout *layout = &lane->program->layout;
    return PAGE + layout->bytes + (size_t)UINT8_MAX * layout->slot_bytes + (size_t)2 * UINT16_MAX * layout->frame_bytes;
}

static void map_lane(struct lane *lane)
{
    char *fence = mmap(NULL, fenced_bytes(lane), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    require(fence != MAP_FAILED);
    require(mprotect(fence + PAGE, erg__program_lane_bytes(lane->program), PROT_READ | PROT_WRITE) == 0);
    lane->head = (struct erg_lane_head *)(fence + PAGE);
}

/* Its caller never spins, so that each answer has to wake it. */
static struct lane *lane_open(const struct recipe *recipe, size_t frames, enum erg_precision precision)
{
    struct lane *lane = allocate(1, sizeof *lane);
    int ends[2];
    require(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0 && sem_init(&lane->gone, 0, 0) == 0);
    lane->caller_socket = ends[0];
    lane->port_socket = ends[1];
    lane->input = case_make(recipe, frames, seed_of(recipe) + frames);
    lane->alone = answers_prepare(&lane->input, 0, frames, WITH_ALL);
    lane->answers = answers_prepare(&lane->input, 0, frames, WITH_ALL);
    assert_ok(erg__model_validate(lane->input.model));
    assert_ok(erg__program_load(&lane->program, engine, lane->input.model));
    assert_ok(erg__caller_create(&lane->caller, lane->input.model, precision));
    map_lane(lane);
    erg__caller_attach(lane->caller, lane->head, lane->caller_socket, 0);
    assert_ok(erg__port_open(&lane->port, dispatcher, lane->program, lane->head, lane->port_socket,
                             &(struct erg_label){ 0 }, lane));
    return lane;
}

/* Frees all that the port used the moment that it is gone, so that a worker still at it faults. */
static void lane_free(struct lane *lane)
{
    require(sem_wait(&lane->gone) == 0);
    erg__port_free(lane->port);
    munmap((char *)lane->head - PAGE, fenced_bytes(lane));
    erg__program_free(lane->program);
    erg__caller_free(lane->caller);
    close(lane->caller_socket);
    close(lane->port_socket);
    case_free(&lane->input);
}

static void lane_close(struct lane *lane)
{
    erg__port_close(lane->port);
    lane_free(lane);
}

static int evaluate(const struct lane *lane, const struct answers *answers)
{
    const struct erg_request *request = &answers->request;
    memset(request->energies, 0, request->frames * sizeof(double));
    memset(request->forces, 0, request->frames * answers->atoms * sizeof(double[3]));
    int error = erg__caller_submit(lane->caller, request);
    return error ? error : erg__caller_wait(lane->caller, -1);
}

/* With its answers, taken while nothing else runs. */
static struct lane *lane_open_alone(const struct recipe *recipe, size_t frames, enum erg_precision precision)
{
    struct lane *lane = lane_open(recipe, frames, precision);
    assert_ok(evaluate(lane, &lane->alone));
    for (size_t frame = 0; frame < frames; frame++)
        assert_int_equal(lane->alone.request.statuses[frame], ERG_OK);
    return lane;
}

static void assert_served(const struct lane *lane)
{
    assert_ok(evaluate(lane, &lane->answers));
    assert_same_answers(&lane->answers, &lane->alone);
}

static struct erg_dispatcher_state await_parking(void)
{
    while (!erg__dispatcher_state(dispatcher).parked)
        usleep(100);
    return erg__dispatcher_state(dispatcher);
}

static struct erg_tally tally_of(uid_t user)
{
    struct erg_tally tally;
    erg__dispatcher_tally(dispatcher, user, &tally);
    return tally;
}

static struct erg_tally tally_once_parked(void)
{
    await_parking();
    return tally_of(ERG_EVERY_USER);
}

static void ring_first_bell(const struct lane *lane, union erg_bell bell)
{
    bell.number = 1;
    __atomic_store_n(&lane->head->bells[1], bell.word, __ATOMIC_RELEASE);
    erg__lane_wake(&lane->head->dispatcher_asleep, lane->caller_socket);
}

static void assert_bell_shuts_lane(const struct recipe *recipe, union erg_bell bell)
{
    struct lane *lane = lane_open(recipe, 1, ERG_MIXED);
    const struct erg_lane_layout *layout = &lane->program->layout;
    size_t bytes = layout->bytes - layout->input;
    const char *slots = (char *)lane->head + layout->input, *before = memcpy(allocate(bytes, 1), slots, bytes);
    ring_first_bell(lane, bell);
    assert_int_equal(recv(lane->caller_socket, &(char){ 0 }, 1, 0), 0);
    await_parking();
    assert_memory_equal(slots, before, bytes);
    assert_error(evaluate(lane, &lane->answers), ERG_E_DAEMON, "gone away");
    lane_close(lane);
}

static void check_unsound_bells(const struct recipe *recipe)
{
    struct lane *bystander = lane_open_alone(recipe, 1, ERG_MIXED);
    const struct erg_lane_layout *layout = &bystander->program->layout;
    const union erg_bell bells[] = {
        { .frames = 0 },
        { .frames = layout->frames + 1 },
        { .frames = layout->frames / 2 + 1, .flags = ERG_WIDE },
        { .frames = UINT16_MAX, .flags = ERG_WITH_FORCES },
        { .frames = 1, .slot = layout->slots },
        { .frames = 1, .slot = 63 },
        { .frames = 1, .operation = ERG_ROUNDS },
        { .frames = 1, .flags = ERG_REQUEST_FLAGS + 1 },
        { .frames = 1, .flags = UINT8_MAX },
    };
    for (size_t i = 0; i < ERG_COUNT(bells); i++)
        assert_bell_shuts_lane(recipe, bells[i]);
    assert_served(bystander);
    lane_close(bystander);
}

static void test_unsound_bells(void **state)
{
    start(state);
    check_unsound_bells(&tiny);
    check_unsound_bells(&large);
    stop();
}

/* Each fills the last slot, with every output. */
static void test_largest_sound_bells(void **state)
{
    start(state);
    for (int wide = 0; wide < 2; wide++) {
        struct lane *lane = lane_open(&tiny, 1, ERG_MIXED);
        const struct erg_lane_layout *layout = &lane->program->layout;
        uint64_t want = tally_once_parked().frames + (layout->frames >> wide);
        uint8_t flags = wide ? ERG_REQUEST_FLAGS : ERG_REQUEST_FLAGS & ~ERG_WIDE;
        erg__lane_announce_sleep(&lane->head->caller_asleep);
        ring_first_bell(
            lane, (union erg_bell){ .frames = layout->frames >> wide, .slot = layout->slots - 1, .flags = flags });
        assert_int_equal(recv(lane->caller_socket, &(char){ 0 }, 1, 0), 1);
        assert_int_equal(tally_once_parked().frames, want);
        lane_close(lane);
    }
    stop();
}

/* Once the bystander has been served twice, the dispatcher has taken the bell that was rung before. */
static struct lane *lane_open_busy(const struct recipe *recipe, size_t frames, const struct lane *bystander)
{
    struct lane *lane = lane_open(recipe, frames, ERG_MIXED);
    assert_ok(erg__caller_submit(lane->caller, &lane->answers.request));
    assert_served(bystander);
    assert_served(bystander);
    return lane;
}

static void test_closing_with_work_in_flight(void **state)
{
    start(state);
    struct lane *bystander = lane_open_alone(&small, 1, ERG_MIXED);
    for (int round = 0; round < 2; round++) {
        lane_close(lane_open_busy(&lengthy, 2, bystander));
        lane_close(lane_open_busy(&meshed, 8, bystander));
        lane_close(lane_open_busy(&small, 60, bystander));
    }
    struct lane *busy = lane_open_busy(&lengthy, 2, bystander);
    erg__dispatcher_stop(dispatcher);
    lane_free(busy);
    lane_free(bystander);
    engine->destroy(engine);
}

/* The first request of a cycle waits for it to park. The second comes at once, and races with its going to sleep. */
static void test_parking_loses_no_request(void **state)
{
    enum { WAKINGS = 300 };
    start(state);
    struct lane *lanes[] = { lane_open_alone(&tiny, 1, ERG_MIXED), lane_open_alone(&small, 1, ERG_MIXED) };
    uint64_t requests = ERG_COUNT(lanes);
    for (int cycle = 0; await_parking().launches < WAKINGS; cycle++, requests += 2) {
        assert_served(lanes[cycle % 2]);
        assert_served(lanes[cycle / 2 % 2]);
    }
    while (tally_of(ERG_EVERY_USER).requests < requests) /* An answer may come before its count. */
        usleep(100);
    assert_int_equal(tally_once_parked().requests, requests);
    lane_close(lanes[0]);
    lane_close(lanes[1]);
    stop();
}

/* cmocka's assertions are for the main thread, which compares the answers that are left at the first difference. */
static void *evaluate_until_different(void *argument)
{
    const struct lane *lane = argument;
    const struct erg_request *got = &lane->answers.request, *want = &lane->alone.request;
    for (int round = 0; round < ROUNDS; round++)
        if (evaluate(lane, &lane->answers) < 0 || memcmp(got->energies, want->energies, got->frames * 8) != 0 ||
            memcmp(got->forces, want->forces, got->frames * lane->input.atoms * sizeof(double[3])) != 0)
            break;
    return NULL;
}

static void test_threads_get_the_bits_they_get_alone(void **state)
{
    static const struct {
        const struct recipe *recipe;
        size_t frames;
    } loads[THREADS / 2] = { { &tiny, 3000 }, { &small, 1 }, { &small, 12 }, { &meshed, 1 } };
    start(state);
    struct lane *lanes[THREADS];
    pthread_t threads[THREADS];
    for (int k = 0; k < THREADS; k++)
        lanes[k] = lane_open_alone(loads[k / 2].recipe, loads[k / 2].frames, k % 2 ? ERG_DOUBLE : ERG_MIXED);
    for (int k = 0; k < THREADS; k++)
        require(pthread_create(&threads[k], NULL, evaluate_until_different, lanes[k]) == 0);
    for (int k = 0; k < THREADS; k++)
        pthread_join(threads[k], NULL);
    for (int k = 0; k < THREADS; k++) {
        assert_same_answers(&lanes[k]->answers, &lanes[k]->alone);
        lane_close(lanes[k]);
    }
    stop();
}

/* Two small requests can end before the long frame has begun, but no more. The frame may also end while this thread
 * is not running, which shows nothing either way: then it goes again, until the watchdog gives up. */
static void test_small_requests_pass_a_long_frame(void **state)
{
    start(state);
    struct lane *quick = lane_open_alone(&small, 1, ERG_DOUBLE), *slow = lane_open_alone(&lengthy, 1, ERG_MIXED);
    for (bool passed = false; !passed;) {
        assert_ok(erg__caller_submit(slow->caller, &slow->answers.request));
        for (int k = 0; k < 4; k++)
            assert_served(quick);
        int done = erg__caller_poll(slow->caller, false);
        passed = done == 0;
        assert_ok(passed ? erg__caller_wait(slow->caller, -1) : done);
        assert_same_answers(&slow->answers, &slow->alone);
    }
    lane_close(quick);
    lane_close(slow);
    stop();
}

int main(void)
{
    /* The dispatcher does all the work, a share of it, or only the smallest requests. */
    static const int thread_counts[] = { 1, 3, 6 };
    static const struct {
        const char *name;
        CMUnitTestFunction test;
    } tests[] = {
        { "an unsound bell shuts only its own lane", test_unsound_bells },
        { "the largest sound bells stay in their lane", test_largest_sound_bells },
        { "closing with work in flight ends in port_gone", test_closing_with_work_in_flight },
        { "parking loses no request", test_parking_loses_no_request },
        { "threads get the bits they get alone", test_threads_get_the_bits_they_get_alone },
        { "small requests pass a long frame", test_small_requests_pass_a_long_frame },
    };
    for (size_t i = 0; i < ERG_COUNT(tests); i++)
        for (size_t k = 0; k < ERG_COUNT(thread_counts); k++)
            add_test(text_of("%s, %d threads", tests[i].name, thread_counts[k]), tests[i].test, &thread_counts[k]);
    return run_added_tests();
}
