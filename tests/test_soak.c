/* Mixed load with churn, for $ERG_SOAK_SECONDS: no wrong bit, and a daemon that holds no more at the end than it did
 * once it was warm. The load stops between rounds, and the daemon is measured at those quiet points. */
#include "tests/support/by_hand.h"
#include "tests/support/footprint.h"
#include "tests/support/mixed_load.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define SUITE_SECONDS 3
#define ROUNDS 10
#define WARM_ROUNDS 3
#define USERS 2
#define REGULARS 4
#define OTHER_USER 65534
#define LONGEST_VISIT_US 20000
#define SLACK_SECONDS 120

#define CONFIG "{\"socket_mode\": \"0666\", \"park_after_ms\": %d, \"evict_unused_after_s\": %d}"

/* How far a quiet point may be above the highest of the warm-up. The C library keeps some freed memory, and gives a
 * thread a heap of two mappings when it first allocates. All else must come back to where it was before the load. */
static const struct allowance {
    enum held held;
    long long more;
} allowances[] = { { HELD_RESIDENT_KB, 4096 }, { HELD_MAPPINGS, 16 }, { HELD_THREADS, 0 } };

static struct load *load;
static uint64_t seed;
static long visitors, killed;

static pid_t start_client(void (*body)(void *), long number)
{
    uid_t user = getuid() == 0 && number % USERS ? OTHER_USER : getuid();
    return fork_child(body, &(struct load_client){ random_bits(&seed), user });
}

static void await_client(pid_t client)
{
    if (wait_child(client) != 0)
        fail_test("a client failed. ergd wrote:\n%s", read_text(shared_daemon()->log));
}

/* A third are killed wherever they have got to. */
static void have_a_visitor(void)
{
    pid_t visitor = start_client(load_visitor, visitors++);
    if (random_below(&seed, 3) == 0) {
        usleep((useconds_t)random_below(&seed, LONGEST_VISIT_US));
        kill(visitor, SIGKILL);
    }
    int status = wait_child(visitor);
    require(status == 0 || status == 128 + SIGKILL);
    killed += status != 0;
}

static void await_residents(int at_rest, const pid_t residents[USERS])
{
    for (; load->residents_at_rest != at_rest; sleep_ms(1))
        for (int i = 0; i < USERS; i++)
            require(is_running(residents[i]));
}

static void run_round(double seconds, const pid_t residents[USERS])
{
    pid_t regulars[REGULARS];
    load->resting = false;
    await_residents(0, residents);
    for (int i = 0; i < REGULARS; i++)
        regulars[i] = start_client(load_regular, i);
    for (int64_t end = erg__now_ns() + (int64_t)(seconds * 1e9); erg__now_ns() < end;)
        have_a_visitor();
    load->resting = true;
    for (int i = 0; i < REGULARS; i++)
        await_client(regulars[i]);
    await_residents(USERS, residents);
}

static void await_parking(int control)
{
    while (!cJSON_IsTrue(cJSON_GetObjectItemCaseSensitive(hand_status(control), "parked")))
        sleep_ms(2);
}

static void print_row(int round, const struct footprint *footprint)
{
    if (round == 0) {
        printf("round %12s %9s", "frames", "opens");
        for (enum held held = 0; held < HELD_CLIENTS; held++)
            printf(" %13s", held_names[held]);
        printf("\n");
    }
    printf("%5d %12ld %9ld", round + 1, (long)load->frames, (long)load->opens);
    for (enum held held = 0; held < HELD_CLIENTS; held++)
        printf(" %13lld", footprint->held[held]);
    printf("%s\n", round < WARM_ROUNDS ? "  warming up" : "");
}

static void assert_flat(const struct footprint quiet[ROUNDS], struct allowance allowance)
{
    const enum held held = allowance.held;
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    if (held == HELD_RESIDENT_KB || held == HELD_MAPPINGS)
        return; /* A sanitizer holds on to freed memory, and reports leaks itself. */
#endif
    long long warm = 0;
    for (int round = 0; round < ROUNDS; round++)
        if (round < WARM_ROUNDS)
            warm = ERG_MAX(warm, quiet[round].held[held]);
        else if (quiet[round].held[held] > warm + allowance.more)
            fail_test("%s rose from %lld to %lld, with %lld more allowed", held_names[held], warm,
                      quiet[round].held[held], allowance.more);
}

/* A short run has no time to wait for unused models to go. */
static const struct daemon *start_daemon(double seconds)
{
    const struct daemon *daemon = shared_daemon_with(text_of(CONFIG, LOAD_PARK_MS, seconds >= 60));
    open_folder(daemon->folder);
    return daemon;
}

/* Returns what the daemon holds for them alone, to which every quiet point must come back. */
static struct footprint settle_residents(pid_t residents[USERS], int control)
{
    footprint_await(shared_daemon(), control, footprint_unused());
    load->resting = true;
    for (int i = 0; i < USERS; i++)
        residents[i] = start_client(load_resident, i);
    await_residents(USERS, residents);
    await_parking(control);
    struct footprint most = footprint_of(shared_daemon(), control);
    for (size_t i = 0; i < ERG_COUNT(allowances); i++)
        most.held[allowances[i].held] = INT64_MAX;
    most.held[HELD_ANONYMOUS_KB] = most.held[HELD_SHARED_KB] = INT64_MAX; /* parts of the resident memory */
    return most;
}

static void the_daemon_stays_right_and_flat(void **state)
{
    (void)state;
    const char *given = getenv("ERG_SOAK_SECONDS");
    double seconds = given ? strtod(given, NULL) : SUITE_SECONDS;
    require(seconds > 0);
    if (given)
        watchdog((unsigned)seconds + SLACK_SECONDS);
    int control = hand_connect(start_daemon(seconds));
    load = load_prepare();
    pid_t residents[USERS];
    struct footprint quiet[ROUNDS], most = settle_residents(residents, control);
    for (int round = 0; round < ROUNDS; round++) {
        run_round(seconds / ROUNDS, residents);
        await_parking(control);
        quiet[round] = footprint_await(shared_daemon(), control, most);
        print_row(round, &quiet[round]);
    }
    load->over = true;
    for (int i = 0; i < USERS; i++)
        await_client(residents[i]);
    printf("%ld visitors, of which %ld were killed; %ld cancels; %ld runs of trials, sweeps or minima; %.0f launches\n",
           visitors, killed, (long)load->cancels, (long)load->errands, json_number(hand_status(control), "launches"));
    for (size_t i = 0; i < ERG_COUNT(allowances); i++)
        assert_flat(quiet, allowances[i]);
    close(control);
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(the_daemon_stays_right_and_flat) };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
