/* A client that stalls, floods, leaves or talks nonsense hurts only itself. */
#include "protocol/sockets.h"
#include "tests/support/by_hand.h"
#include "tests/support/bystander.h"
#include "tests/watch_daemon.h"

#include <fcntl.h>
#include <math.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define FLOOD 2000
#define LEAVERS 12
#define MUTANTS 1500
#define FRAMING_BYTES 13

static const struct recipe small = { "small", 24, ERG_CUTOFF_PERIODIC, .cmaps = false };
static const struct recipe meshed = { "meshed", 300, ERG_PME, .mesh = { 16, 16, 16 } };
static const struct known *known;

static struct hand_lane open_lane(enum hand_step step)
{
    return hand_lane_open(shared_daemon(), known->input.model, step);
}

static void assert_newcomer_is_served(void)
{
    erg_handle *handle = daemon_open(shared_daemon(), known->input.model, ERG_DOUBLE);
    assert_known(known, handle, ERG_DOUBLE);
    erg_close(handle);
}

/* Reads whatever comes until the daemon hangs up. */
static void await_hang_up(int socket)
{
    char bytes[4096];
    while (recv(socket, bytes, sizeof bytes, 0) > 0)
        continue;
}

/* Stops itself, with all the requests in flight that it may have. */
static void stop_in_mid_request(void *unused)
{
    (void)unused;
    struct test_case input = case_make(&meshed, 1, 1);
    struct answers answers = answers_prepare(&input, 0, 1, WITH_ALL);
    erg_handle *handle = daemon_open(shared_daemon(), input.model, ERG_MIXED);
    for (int i = 0; i < ERG_MAX_PENDING; i++)
        assert_ok(erg_submit(handle, &answers.request));
    raise(SIGSTOP);
}

static void stops_or_dies_in_mid_request(void)
{
    for (int round = 0; round < LEAVERS; round++) {
        int status;
        pid_t child = fork_child(stop_in_mid_request, NULL);
        require(waitpid(child, &status, WUNTRACED) == child && WIFSTOPPED(status));
        if (round % 2) {
            bystander_await();
            assert_newcomer_is_served();
        }
        kill_child(child);
    }
}

/* It says each time that it sleeps, so the bytes that would wake it fill its socket. */
static void never_reads_its_lane_socket(void)
{
    struct hand_lane lane = open_lane(HAND_SERVED);
    const union erg_bell bell = { .frames = 1 };
    for (int i = 0; i < FLOOD; i++) {
        erg__lane_announce_sleep(&lane.head->caller_asleep);
        hand_lane_ring(&lane, bell);
        hand_lane_await(&lane, bell);
    }
    bystander_await();
    hand_lane_close(&lane);
}

/* Most are for one slot, which several workers then answer at once. */
static void floods_bells(void)
{
    struct hand_lane lane = open_lane(HAND_SERVED);
    union erg_bell bell = { .frames = 7, .flags = ERG_WITH_FORCES };
    for (int i = 0; i < FLOOD / ERG_SLOTS; i++) {
        for (int k = 1; k <= ERG_SLOTS; k++) {
            bell.slot = k == ERG_SLOTS;
            hand_lane_ring(&lane, bell);
        }
        hand_lane_await(&lane, bell);
    }
    for (int i = 0; i < 100 * FLOOD; i++) /* These overwrite bells that have not been read. */
        hand_lane_ring(&lane, bell);
    bystander_await();
    hand_lane_close(&lane);
}

static void floods_waking_bytes(void)
{
    static const char bytes[512];
    struct hand_lane lane = open_lane(HAND_SERVED);
    for (int i = 0; i < 10 * FLOOD; i++)
        send(lane.socket, bytes, i % 2 ? 1 : sizeof bytes, MSG_DONTWAIT | MSG_NOSIGNAL);
    assert_newcomer_is_served();
    hand_lane_close(&lane);
}

static const char *open_handle(int control)
{
    struct erg_draft request = draft_open(known->input.model, ERG_MIXED, false);
    return text_of("%s", json_string(hand_ask(control, &request)->head, "handle"));
}

/* The daemon may throw it out, which ends the flood. */
static void flood_with(int control, struct erg_draft request)
{
    struct bytes framed = hand_frame(&request);
    for (int i = 0; i < FLOOD / 2 && hand_send(control, framed.data, framed.size);)
        i++;
    free(framed.data);
    assert_newcomer_is_served();
    close(control);
}

static void floods_messages_and_never_reads(void)
{
    int control = hand_connect(shared_daemon());
    flood_with(control, draft_evaluate(open_handle(control), &known->want[ERG_MIXED].request, known->input.atoms));
    flood_with(hand_connect(shared_daemon()), draft_open(known->input.model, ERG_MIXED, true));
    flood_with(hand_connect(shared_daemon()), draft_status());
}

/* Either connection may be the first to end, or end only one way. */
static void leaves_at_every_step_of_the_handover(void)
{
    for (enum hand_step step = HAND_GREETED; step <= HAND_SERVED; step++)
        for (int way = 0; way < LEAVERS; way++) {
            struct hand_lane lane = open_lane(step);
            shutdown(way % 2 ? lane.control : lane.socket, way % 3);
            hand_lane_close(&lane);
        }
}

static void stalls_at_every_step_of_the_handover(void)
{
    struct hand_lane lanes[HAND_SERVED + 1];
    for (enum hand_step step = HAND_NOTHING; step <= HAND_SERVED; step++)
        lanes[step] = open_lane(step);
    assert_newcomer_is_served();
    bystander_await();
    for (enum hand_step step = HAND_NOTHING; step <= HAND_SERVED; step++)
        hand_lane_close(&lanes[step]);
}

/* Few stop within the greeting, since nng then accepts nobody for a moment. */
static void stalls_and_leaves_within_a_greeting_or_a_message(void)
{
    struct erg_draft request = draft_open(known->input.model, ERG_MIXED, true);
    struct bytes framed = hand_frame(&request);
    const size_t cuts[] = { 1, 8, 9, 12, FRAMING_BYTES, FRAMING_BYTES + 1, framed.size / 2, framed.size - 1 };
    int sockets[ERG_COUNT(cuts) + 3], *next = sockets;
    for (size_t cut = 0; cut <= GREETING_BYTES; cut += GREETING_BYTES / 2)
        require(hand_send(*next++ = hand_dial(shared_daemon()->socket), GREETING, cut));
    for (size_t i = 0; i < ERG_COUNT(cuts); i++)
        require(hand_send(*next++ = hand_connect(shared_daemon()), framed.data, cuts[i]));
    free(framed.data);
    assert_newcomer_is_served();
    while (next > sockets)
        close(*--next);
    assert_newcomer_is_served();
}

static void assert_size_is_fixed(const struct hand_lane *lane)
{
    off_t bytes = lane->layout.bytes;
    assert_int_equal(ftruncate(lane->file, bytes - 1), -1);
    assert_int_equal(ftruncate(lane->file, bytes + 1), -1);
    assert_int_equal(fallocate(lane->file, 0, 0, 2 * bytes), -1);
    assert_int_equal(pwrite(lane->file, "", 1, bytes), -1);
}

static int punch(const struct hand_lane *lane)
{
    return fallocate(lane->file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, lane->layout.bytes);
}

/* Holes are harmless until the lane is served, as nothing has pinned it yet. */
static void resizes_and_punches_its_lane(void)
{
    struct hand_lane lane = open_lane(HAND_MAPPED);
    assert_size_is_fixed(&lane);
    punch(&lane);
    hand_lane_go_on(&lane, HAND_SERVED);
    const union erg_bell bell = { .frames = (uint16_t)lane.layout.frames, .flags = ERG_WITH_FORCES };
    hand_lane_ring(&lane, bell);
    assert_size_is_fixed(&lane);
    assert_int_equal(punch(&lane), -1);
    assert_int_equal(madvise(lane.head, lane.layout.bytes, MADV_REMOVE), -1);
    hand_lane_await(&lane, bell);
    hand_lane_close(&lane);
}

static void seals_its_lane_so_that_the_daemon_cannot(void)
{
    struct hand_lane lane = open_lane(HAND_MAPPED);
    require(fcntl(lane.file, F_ADD_SEALS, F_SEAL_SEAL) == 0);
    hand_lane_go_on(&lane, HAND_SENT_BYTE);
    assert_error(hand_lane_verdict(&lane), ERG_E_SYSTEM, "seal");
    await_hang_up(lane.socket);
    hand_lane_close(&lane);
}

static void assert_model_refused(int control, double *value, double spoilt, const char *words)
{
    double sound = *value;
    *value = spoilt;
    struct erg_draft request = draft_open(known->input.model, ERG_MIXED, true);
    *value = sound;
    require(erg__msg_error(hand_try(control, &request)) < 0);
    assert_contains(erg__message(), words);
}

/* liberg would not send these. */
static void sends_bad_models(void)
{
    erg_model *model = known->input.model;
    int control = hand_connect(shared_daemon());
    assert_model_refused(control, &model->tables[ERG_NONBONDED].values[0], NAN, "charges");
    assert_model_refused(control, &model->tables[ERG_TORSIONS].values[0], 1e9, "periodicities");
    assert_model_refused(control, &model->tables[ERG_BONDS].values[1], INFINITY, "force constants");
    assert_model_refused(control, &model->settings[ERG_CUTOFF], 0, "cutoff");
    assert_model_refused(control, &model->settings[ERG_METHOD], ERG_LJPME + 1, "method");
    assert_model_refused(control, &model->settings[ERG_PME_NX], 1e6, "mesh sizes");
    assert_model_refused(control, &model->box[0], -INFINITY, "box");
    close(control);
}

/* Returns whether the mutant was refused. A handle that it gets is released, to stay within the limit. */
static bool send_mutant(int control, struct erg_draft request, uint64_t *seed)
{
    struct bytes framed = hand_frame(&request);
    char *body = framed.data + FRAMING_BYTES;
    size_t reach = random_below(seed, 2) ? strlen(body) + 1 : framed.size - FRAMING_BYTES;
    for (size_t flips = 1 + random_below(seed, 3); flips--;)
        ((uint8_t *)body)[random_below(seed, reach)] ^= 1U << random_below(seed, 8);
    require(hand_send(control, framed.data, framed.size));
    free(framed.data);
    const struct erg_msg *reply = hand_receive(control);
    if (!erg__json_get(reply->head, "handle"))
        return erg__msg_error(reply) < 0;
    hand_release(control, json_string(reply->head, "handle"));
    return false;
}

/* Each gets a reply. Many are still valid, with other numbers. */
static void sends_messages_with_flipped_bits(void)
{
    int control = hand_connect(shared_daemon()), refused = 0;
    const char *handle = open_handle(control);
    uint64_t seed = 1;
    for (int i = 0; i < MUTANTS; i++)
        refused += send_mutant(control,
                               i % 4 ? draft_evaluate(handle, &known->want[ERG_MIXED].request, known->input.atoms)
                                     : draft_open(known->input.model, ERG_MIXED, false),
                               &seed);
    assert_in_range(refused, MUTANTS / 4, 3 * MUTANTS / 4);
    close(control);
}

static void sends_bad_framing(void)
{
    static const struct {
        char bytes[80];
        size_t size;
    } frames[] = {
        { { 2, 0, 0, 0, 0, 0, 0, 0, 4, '\x80' }, 13 }, /* of no known kind */
        { { 1 }, 9 },                                  /* too short for an id */
        { { 1, 0, 0, 0, 0, 0, 0, 0, 3 }, 12 },
        { { 1, 0, 0, 0, 0, 0, 0, 0, 64 }, 73 }, /* ids of hops with no last one */
        { { 1, '\xff', '\xff', '\xff', '\xff', '\xff', '\xff', '\xff', '\xff' }, 9 },
    };
    for (size_t i = 0; i < ERG_COUNT(frames); i++) {
        int control = hand_connect(shared_daemon());
        open_handle(control);
        require(hand_send(control, frames[i].bytes, frames[i].size));
        assert_newcomer_is_served();
        close(control);
    }
    int stranger = hand_dial(shared_daemon()->socket);
    require(hand_send(stranger, "GET / HTTP/1.1\r\n", 16));
    await_hang_up(stranger);
    close(stranger);
}

static const struct misdeed {
    const char *name;
    void (*commit)(void);
} misdeeds[] = {
#define MISDEED(function)                                                                                              \
    {                                                                                                                  \
#function, function                                                                                            \
    }
    MISDEED(stops_or_dies_in_mid_request),
    MISDEED(never_reads_its_lane_socket),
    MISDEED(floods_bells),
    MISDEED(floods_waking_bytes),
    MISDEED(floods_messages_and_never_reads),
    MISDEED(leaves_at_every_step_of_the_handover),
    MISDEED(stalls_at_every_step_of_the_handover),
    MISDEED(stalls_and_leaves_within_a_greeting_or_a_message),
    MISDEED(resizes_and_punches_its_lane),
    MISDEED(seals_its_lane_so_that_the_daemon_cannot),
    MISDEED(sends_bad_models),
    MISDEED(sends_messages_with_flipped_bits),
    MISDEED(sends_bad_framing),
};

static void test_misdeed(void **state)
{
    const struct misdeed *misdeed = ((const struct trial *)*state)->row;
    known = known ? known : known_of(case_make(&small, 1, 1));
    bystander_start(known, ERG_MIXED);
    misdeed->commit();
    bystander_finish();
}

int main(void)
{
    for (size_t i = 0; i < ERG_COUNT(misdeeds); i++)
        add_test(misdeeds[i].name, test_misdeed, &misdeeds[i]);
    return run_added_tests();
}
