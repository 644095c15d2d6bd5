#include "tests/support/bystander.h"

#include "tests/support/by_hand.h"
#include "tests/support/footprint.h"

#include <limits.h>
#include <stdatomic.h>
#include <unistd.h>

#define CONFIG "{\"park_after_ms\": 2, \"evict_unused_after_s\": 0}"
#define PAUSE_US 100 /* between requests, which leaves a small host a core for the test */

static struct {
    const struct known *known;
    enum erg_precision precision;
    atomic_long rounds;
    atomic_bool stop;
} * shared;

static pid_t bystander;
static int observer;
static struct footprint at_rest;

static void first_use(void)
{
    shared = shared_memory(sizeof *shared);
    at_rest = footprint_unused();
    observer = hand_connect(shared_daemon_with(CONFIG));
}

const struct known *known_of(struct test_case input)
{
    if (!shared)
        first_use();
    struct known *known = allocate(1, sizeof *known);
    struct result want = oracle(&input, 0);
    known->input = input;
    for (enum erg_precision precision = ERG_MIXED; precision <= ERG_DOUBLE; precision++) {
        known->want[precision] = answers_alone(&input, precision);
        struct result got = answers_result(&known->want[precision], input.model, 0);
        assert_result(&got, &want, input.atoms, precision);
    }
    /* After some work, since a driver may open files when it is first needed. */
    if (at_rest.held[HELD_DESCRIPTORS] == LLONG_MAX)
        at_rest.held[HELD_DESCRIPTORS] = footprint_await(shared_daemon(), observer, at_rest).held[HELD_DESCRIPTORS];
    return known;
}

void assert_known(const struct known *known, erg_handle *handle, enum erg_precision precision)
{
    struct answers got = answers_of(handle, &known->input, WITH_ALL);
    assert_same_answers(&got, &known->want[precision]);
}

static void stand_by(void *unused)
{
    (void)unused;
    const struct known *known = shared->known;
    erg_handle *handle = daemon_open(shared_daemon(), known->input.model, shared->precision);
    struct answers got = answers_prepare(&known->input, 0, known->input.frames, WITH_ALL);
    for (; !shared->stop; usleep(PAUSE_US)) {
        answers_fill(&got, handle);
        assert_same_answers(&got, &known->want[shared->precision]);
        shared->rounds++;
    }
    erg_close(handle);
}

static int dismiss(void)
{
    pid_t pid = bystander;
    bystander = 0;
    shared->stop = true;
    return pid ? wait_child(pid) : 0;
}

static void await_rounds(long rounds)
{
    for (rounds += shared->rounds; shared->rounds < rounds; usleep(PAUSE_US)) {
        if (!daemon_is_running(shared_daemon()))
            fail_test("ergd has ended. It wrote:\n%s", read_text(shared_daemon()->log));
        require(is_running(bystander));
    }
}

void bystander_start(const struct known *known, enum erg_precision precision)
{
    dismiss(); /* that of a test which failed */
    shared->known = known;
    shared->precision = precision;
    shared->stop = false;
    bystander = fork_child(stand_by, NULL);
    await_rounds(1);
}

void bystander_await(void)
{
    await_rounds(2);
}

void bystander_finish(void)
{
    bystander_await();
    assert_int_equal(dismiss(), 0);
    footprint_await(shared_daemon(), observer, at_rest);
}
