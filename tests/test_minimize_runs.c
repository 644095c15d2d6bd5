/* Minimisation as a run: batches, the same bits, stops, restarts and bad input. */
#include "tests/minima.h"

static void assert_same_minimum(const struct erg_minimization *got, size_t got_frame,
                                const struct erg_minimization *want, size_t want_frame, size_t atoms)
{
    assert_int_equal(got->minima[got_frame].steps, want->minima[want_frame].steps);
    assert_same_bits(&got->minima[got_frame].energy, &want->minima[want_frame].energy, 1);
    assert_same_bits(got->positions + 3 * atoms * got_frame, want->positions + 3 * atoms * want_frame, 3 * atoms);
}

static void assert_same_minima(const struct erg_minimization *got, const struct erg_minimization *want, size_t atoms)
{
    for (size_t frame = 0; frame < want->frames; frame++)
        assert_same_minimum(got, frame, want, frame, atoms);
}

static const struct batch {
    const char *name;
    size_t frames;
    uint32_t most_steps;
} batches[] = { { "ala2-vacuum", 540, 0 }, { "peptide-gbn2", 20, 20 }, { "tip5p", 3, 12 } };

static struct test_case starts_of(const struct batch *batch)
{
    struct test_case input = case_load(batch->name);
    scatter_starts(&input, batch->frames, 0.01, 2);
    return input;
}

static struct erg_minimization call_of(const struct batch *batch, const struct test_case *input)
{
    struct erg_minimization call = call_for(input, 0);
    call.most_steps = batch->most_steps;
    return call;
}

/* A frame by itself may also get a gang, where one of many gets one worker. */
static void assert_same_alone(erg_handle *handle, const struct test_case *input, const struct erg_minimization *all,
                              size_t frame)
{
    struct test_case one = *input;
    one.frames = 1;
    one.positions = case_positions(input, frame);
    one.boxes = case_box(input, frame);
    struct erg_minimization call = call_for(&one, 0);
    call.most_steps = all->most_steps;
    assert_ok(erg_minimize(handle, &call));
    assert_same_minimum(&call, 0, all, frame, input->atoms);
}

static void test_place_in_a_batch(void **state)
{
    const struct trial *trial = *state;
    struct test_case input = starts_of(trial->row);
    struct erg_minimization all = call_of(trial->row, &input);
    erg_handle *handle = daemon_open(shared_daemon(), input.model, trial->precision);
    assert_ok(erg_minimize(handle, &all));
    for (size_t frame = 0; frame < input.frames; frame++)
        require(all.minima[frame].converged || all.minima[frame].steps == all.most_steps);
    for (size_t frame = input.frames - 1; frame; frame /= 2)
        assert_same_alone(handle, &input, &all, frame);
    erg_close(handle);
    case_free(&input);
}

/* Frames that are invalid, sheared or too spread out for 32 bits lie among plain ones. */
static void test_mixed_batch(void **state)
{
    (void)state;
    struct test_case input = case_load("gb-periodic");
    scatter_starts(&input, 40, 0.01, 3);
    for (size_t frame = 0; frame < input.frames; frame += 5) {
        case_positions(&input, frame + 1)[4] = NAN;
        case_box(&input, frame + 2)[3] += 0.3;
        case_box(&input, frame + 3)[8] = 400;
    }
    struct erg_minimization all = call_for(&input, 0);
    erg_handle *handle = daemon_open(shared_daemon(), input.model, ERG_MIXED);
    assert_ok(erg_minimize(handle, &all));
    for (size_t frame = 0; frame < input.frames; frame++) {
        assert_int_equal(all.minima[frame].status, frame % 5 == 1 ? ERG_INVALID : ERG_OK);
        assert_int_equal(all.minima[frame].converged, frame % 5 != 1);
        assert_same_alone(handle, &input, &all, frame);
    }
    assert_same_bits(all.positions + 3 * input.atoms, case_positions(&input, 1), 3 * input.atoms);
    erg_close(handle);
    case_free(&input);
}

static void test_thread_count(void **state)
{
    (void)state;
    const struct daemon daemons[] = { daemon_start_with("{\"threads\": 1}", "cpu", NULL),
                                      daemon_start_with("{\"threads\": 3}", "cpu", NULL) };
    for (const struct batch *batch = batches; batch < batches + ERG_COUNT(batches); batch++) {
        struct test_case input = starts_of(batch);
        input.frames = 2;
        struct erg_minimization one = call_of(batch, &input), three = call_of(batch, &input);
        minimize_on(&daemons[0], &input, ERG_MIXED, &one);
        minimize_on(&daemons[1], &input, ERG_MIXED, &three);
        assert_same_minima(&three, &one, input.atoms);
        case_free(&input);
    }
    daemon_stop(&daemons[0]);
    daemon_stop(&daemons[1]);
}

struct killer {
    struct daemon daemon;
    int kills;
    double share;
};

static int kill_and_restart(void *context, double share)
{
    struct killer *killer = context;
    require(share >= killer->share && share <= 1);
    killer->share = share;
    if (killer->kills++ < 2) {
        daemon_kill(&killer->daemon);
        daemon_restart(&killer->daemon);
    }
    return 0;
}

static void test_killed_daemon(void **state)
{
    const struct batch *batch = ((const struct trial *)*state)->row;
    struct test_case input = starts_of(batch);
    struct killer killer = { .daemon = daemon_start(NULL) };
    struct erg_minimization calm = call_of(batch, &input), troubled = call_of(batch, &input);
    minimize_on(&killer.daemon, &input, ERG_MIXED, &calm);
    troubled.watcher = (struct erg_watcher){ kill_and_restart, &killer };
    minimize_on(&killer.daemon, &input, ERG_MIXED, &troubled);
    require(killer.kills > 0);
    assert_same_minima(&troubled, &calm, input.atoms);
    daemon_stop(&killer.daemon);
    case_free(&input);
}

static int stop_at_once(void *context, double share)
{
    (void)context, (void)share;
    return 1;
}

/* The first frame is cut short, and the last is never reached. The handle then works as a new one would. */
static void test_stop_keeps_the_best(void **state)
{
    (void)state;
    struct test_case input = starts_of(&batches[0]);
    const size_t last = input.frames - 1;
    struct erg_minimization stopped = call_for(&input, 0), limited = call_for(&input, 0);
    stopped.watcher.progress = stop_at_once;
    erg_handle *handle = daemon_open(shared_daemon(), input.model, ERG_MIXED);
    assert_error(erg_minimize(handle, &stopped), ERG_E_CANCELLED, "cancelled");
    struct result reached = oracle_at(&input, &stopped, 0);
    assert_energy_is(stopped.minima, &reached, input.atoms, ERG_MIXED);
    require(!stopped.minima->converged && reached.energy < oracle(&input, 0).energy);
    require(stopped.minima[last].steps == 0 && isnan(stopped.minima[last].energy));
    assert_same_bits(stopped.positions + 3 * input.atoms * last, case_positions(&input, last), 3 * input.atoms);

    limited.frames = 1;
    limited.most_steps = stopped.minima->steps;
    assert_ok(erg_minimize(handle, &limited));
    assert_same_minimum(&limited, 0, &stopped, 0, input.atoms);
    erg_close(handle);
    case_free(&input);
}

static void assert_left_alone(const struct test_case *input, const uint8_t *frozen, enum erg_status status)
{
    struct erg_minimization call = call_for(input, 0);
    call.frozen = frozen;
    minimize_on(shared_daemon(), input, ERG_MIXED, &call);
    assert_int_equal(call.minima->status, status);
    assert_int_equal(call.minima->converged, status == ERG_OK);
    assert_same_bits(call.positions, input->positions, 3 * input->atoms);
}

static void test_nothing_can_be_done(void **state)
{
    (void)state;
    struct test_case input = case_blank(3, 1);
    for (size_t atom = 0; atom < 3; atom++)
        add_row(input.model, ERG_NONBONDED, NULL, VALUES(0, 0.3, 1));
    input.positions[6] = 0.5;
    assert_left_alone(&input, (const uint8_t[]){ 1, 1, 0 }, ERG_CLASH);
    input.positions[3] = 1;
    assert_left_alone(&input, (const uint8_t[]){ 1, 1, 1 }, ERG_OK);
    for (int repeats = 0; repeats < 2; repeats++) { /* as a knot, and then as a network */
        add_row(input.model, ERG_CONSTRAINTS, ATOMS(0, 2), VALUES(0.4));
        add_row(input.model, ERG_CONSTRAINTS, ATOMS(1, 2), VALUES(0.4));
        assert_left_alone(&input, (const uint8_t[]){ 1, 1, 0 }, ERG_INVALID);
    }
    case_free(&input);
}

static void test_bad_arguments(void **state)
{
    (void)state;
    struct test_case input = case_load("gb-periodic");
    const struct erg_minimization good = call_for(&input, 0);
    erg_handle *handle = daemon_open(shared_daemon(), input.model, ERG_MIXED);
    assert_error(erg_minimize(NULL, &good), ERG_E_ARGUMENT, "null");
    assert_error(erg_minimize(handle, NULL), ERG_E_ARGUMENT, "null");
    assert_ok(erg_minimize(handle, &(struct erg_minimization){ 0 }));
    struct erg_minimization bad = good;
    bad.minima = NULL;
    assert_error(erg_minimize(handle, &bad), ERG_E_ARGUMENT, "minima");
    for (size_t k = 0; k < 3; k++) {
        bad = good;
        bad.tolerance = VALUES(-1, NAN, INFINITY)[k];
        assert_error(erg_minimize(handle, &bad), ERG_E_ARGUMENT, "tolerance");
    }
    case_box(&input, 2)[0] = 0.1;
    assert_error(erg_minimize(handle, &good), ERG_E_BOX, "frame 2");
    assert_same_bits(good.positions, input.positions, input.frames * 3 * input.atoms);
    assert_near(good.minima->energy, 0, 0);
    erg_close(handle);
    case_free(&input);
}

static void test_too_many_constraints(void **state)
{
    (void)state;
    struct test_case input = case_blank(70, 1);
    for (int32_t atom = 1; atom < 70; atom++)
        add_row(input.model, ERG_CONSTRAINTS, ATOMS(0, atom), VALUES(1));
    struct erg_minimization call = call_for(&input, 0);
    erg_handle *handle = daemon_open(shared_daemon(), input.model, ERG_MIXED);
    assert_error(erg_minimize(handle, &call), ERG_E_UNSUPPORTED, "constraint 64");
    erg_close(handle);
    case_free(&input);
}

int main(void)
{
    for (const struct batch *batch = batches; batch < batches + ERG_COUNT(batches); batch++)
        add_test_in_each_precision(text_of("the place in a batch: %s", batch->name), test_place_in_a_batch, batch);
    add_test("a mixed batch", test_mixed_batch, NULL);
    add_test("the thread count", test_thread_count, NULL);
    add_test("a killed daemon, with many frames", test_killed_daemon, &batches[0]);
    add_test("a killed daemon, with gangs", test_killed_daemon, &batches[2]);
    add_test("a stop keeps the best", test_stop_keeps_the_best, NULL);
    add_test("nothing can be done", test_nothing_can_be_done, NULL);
    add_test("bad arguments", test_bad_arguments, NULL);
    add_test("too many constraints on an atom", test_too_many_constraints, NULL);
    return run_added_tests();
}
