/* The queue by itself, in made-up time. */
#include "daemon/queue.h"
#include "tests/support/support.h"

#define WORKERS 100
#define SLICE_NS 1000

static void the_next_turn_is_always_the_least_used(void **state)
{
    (void)state;
    enum { COUNT = 40, STEPS = 20000 };
    struct erg_turns *turns = allocate(1, sizeof *turns);
    struct erg_turn all[COUNT] = { 0 };
    uint64_t seed = 1;
    for (int step = 0; step < STEPS; step++) {
        struct erg_turn *turn = &all[random_below(&seed, COUNT)];
        if (random_below(&seed, 2))
            erg__turns_charge(turns, turn, (int64_t)random_below(&seed, 1000));
        else if (turn->place)
            erg__turns_leave(turns, turn);
        else
            erg__turns_join(turns, turn, 500);
        int64_t least = INT64_MAX;
        for (size_t k = 0; k < COUNT; k++)
            least = all[k].place ? ERG_MIN(least, all[k].used_ns) : least;
        assert_int_equal(turns->count ? erg__turns_next(turns)->used_ns : INT64_MAX, least);
    }
}

static struct erg_queue *new_queue(void)
{
    struct erg_queue *queue = allocate(1, sizeof *queue);
    erg__queue_init(queue, &(struct erg_engine){ .workers = WORKERS, .costs.slice_ns = SLICE_NS });
    return queue;
}

/* Lanes of a new user, each with one task that always wants more. */
static struct erg_source *add_user(struct erg_queue *queue, size_t lanes)
{
    struct erg_account *account = allocate(1, sizeof *account);
    struct erg_source *sources = allocate(lanes, sizeof *sources);
    for (struct erg_source *source = sources; source < sources + lanes; source++) {
        source->account = account;
        source->tasks[0].source = source;
        erg__queue_set(queue, source->tasks, true);
    }
    return sources;
}

/* Orders differ in length from lane to lane. */
static void serve_for(struct erg_queue *queue, int64_t ns)
{
    while (ns > 0) {
        struct erg_source *source = erg__queue_next(queue)->source;
        int64_t order_ns = SLICE_NS / (1 + source->binding);
        erg__queue_charge(queue, source, order_ns);
        source->tally.busy_ns += (uint64_t)order_ns;
        ns -= order_ns;
    }
}

static void users_share_time_equally_and_then_their_lanes(void **state)
{
    (void)state;
    const int64_t total = 1000000;
    struct erg_queue *queue = new_queue();
    struct erg_source *lone = add_user(queue, 1), *many = add_user(queue, 5);
    for (uint16_t k = 0; k < 5; k++)
        many[k].binding = k;
    serve_for(queue, total);
    assert_near((double)lone->tally.busy_ns, (double)total / 2, SLICE_NS);
    for (size_t k = 0; k < 5; k++)
        assert_near((double)many[k].tally.busy_ns, (double)total / 10, SLICE_NS);
}

static void idleness_cannot_be_saved_up(void **state)
{
    (void)state;
    struct erg_queue *queue = new_queue();
    const int64_t total = 20 * queue->credit_ns;
    add_user(queue, 1);
    serve_for(queue, total);
    struct erg_source *late = add_user(queue, 1);
    serve_for(queue, total);
    assert_near((double)late->tally.busy_ns, (double)(total + queue->credit_ns) / 2, SLICE_NS);
}

static void tasks_are_cut_for_their_users_part(void **state)
{
    (void)state;
    struct erg_queue *queue = new_queue();
    struct erg_source *lone = add_user(queue, 1), *many = add_user(queue, 5);
    erg__queue_set_demand(queue, lone->tasks, WORKERS);
    assert_int_equal(erg__queue_share(queue, lone->tasks, WORKERS), WORKERS);
    erg__queue_set_demand(queue, many->tasks, 10);
    assert_int_equal(erg__queue_share(queue, lone->tasks, WORKERS), WORKERS - 10);
    for (size_t k = 0; k < 5; k++)
        erg__queue_set_demand(queue, many[k].tasks, WORKERS);
    assert_int_equal(erg__queue_share(queue, lone->tasks, WORKERS), WORKERS / 2);
    assert_int_equal(erg__queue_share(queue, many->tasks, WORKERS), WORKERS / 10);
    for (size_t k = 0; k < 5; k++)
        erg__queue_set_demand(queue, many[k].tasks, 0);
    assert_int_equal(erg__queue_share(queue, lone->tasks, WORKERS), WORKERS);
}

static void each_latency_lies_in_its_bin(void **state)
{
    (void)state;
    uint64_t seed = 2;
    for (int k = 0; k < 10000; k++) {
        uint64_t ns = random_bits(&seed) >> (27 + random_below(&seed, 37));
        size_t bin = erg__latency_bin(ns);
        assert_in_range(ns, bin ? erg__latency_bin_end(bin - 1) : 0, erg__latency_bin_end(bin) - 1);
        require(erg__latency_bin_end(bin) <= ns + ns / 8 + 1);
    }
    assert_int_equal(erg__latency_bin(UINT64_MAX), ERG_LATENCY_BINS - 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_next_turn_is_always_the_least_used),
        cmocka_unit_test(users_share_time_equally_and_then_their_lanes),
        cmocka_unit_test(idleness_cannot_be_saved_up),
        cmocka_unit_test(tasks_are_cut_for_their_users_part),
        cmocka_unit_test(each_latency_lies_in_its_bin),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
