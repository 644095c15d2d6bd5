/* A seeded sweep has the same bits whatever happens round it, and one that is stopped leaves things sound.
 */
#include "tests/support/sweeping.h"

#include <math.h>
#include <string.h>

#define FRAMES 3
#define WATCHED_EVERY_MS 20
#define FOR_EVER (UINT64_C(1) << 50)

/* Each run is longer than an epoch. The second spreads until it needs wide words, and in the last bare
 * charges collapse. */
static const struct run {
    struct recipe recipe;
    struct erg_sweep_request sweep;
} runs[] = {
    { { "pairs", 40, ERG_CUTOFF_PERIODIC, .no_bonded = true }, { 34000, 1, .temperature = 2000 } },
    { { "no box", 16, ERG_NO_CUTOFF, .no_bonded = true, .charged = true }, { 33000, 2, 500, .translation = 3 } },
    { { "PME and volume moves", 48, ERG_PME, .triclinic = true, .sites = ALL_SITES, .mesh = { 8, 9, 10 } },
      { 1100, 3, 500, .volume_interval = 4, .pressure = 100 } },
    { { "GB", 32, ERG_NO_CUTOFF, .gb = true }, { 600, 4, .temperature = 500 } },
    { { "collapse", 16, ERG_NO_CUTOFF, .no_bonded = true }, { 33000, 2, .temperature = 500 } },
};

static struct test_case make(const struct run *run)
{
    return case_make(&run->recipe, FRAMES, seed_of(&run->recipe));
}

/* The most are more than a lane holds at once. Some need wide words or a shear, and so cannot share a bell. */
static void test_number_of_chains(void **state)
{
    const struct trial *trial = *state;
    const struct run *run = trial->row;
    struct test_case input = make(run);
    struct erg_sweep_request sweep = run->sweep;
    sweep.moves = 24;
    if (input.boxes)
        case_box(&input, 1)[3] += 0.01;
    else
        for (size_t atom = 0; atom < 8; atom++)
            case_positions(&input, 1)[3 * atom] += 200;
    const size_t counts[] = { run->recipe.method == ERG_PME ? 20 : 600, 11, 2, 1 };
    struct erg_chains all[ERG_COUNT(counts)];
    for (size_t k = 0; k < ERG_COUNT(counts); k++) {
        all[k] = chains_of(&input, counts[k]);
        sweep_alone(&input, &sweep, &all[k], trial->precision);
        assert_same_chains(&all[k], &all[0], input.atoms);
    }
    for (size_t k = FRAMES; k < counts[0]; k++) {
        assert_int_equal(all->chains[k].moves, sweep.moves);
        assert_true(all->chains[k].energy != all->chains[k - FRAMES].energy);
    }
    case_free(&input);
}

static void test_seed_and_counter_matter(void **state)
{
    const struct run *run = ((const struct trial *)*state)->row;
    static const uint64_t starts[][2] = {
        { 1, 0 }, { 2, 0 }, { 1 + (UINT64_C(1) << 32), 0 }, { 1, UINT64_C(1) << 32 }
    };
    struct test_case input = make(run);
    double energies[ERG_COUNT(starts)];
    for (size_t k = 0; k < ERG_COUNT(starts); k++) {
        const struct erg_chains chains = chains_of(&input, 1);
        chains.chains->moves = starts[k][1];
        sweep_alone(&input, &(struct erg_sweep_request){ 100, starts[k][0], .temperature = 500 }, &chains, ERG_MIXED);
        assert_int_equal(chains.chains->moves, starts[k][1] + 100);
        energies[k] = chains.chains->energy;
        for (size_t other = 0; other < k; other++)
            assert_true(energies[k] != energies[other]);
    }
    case_free(&input);
}

static void test_split_at_an_epoch(void **state)
{
    const struct trial *trial = *state;
    const struct run *run = trial->row;
    struct test_case input = make(run);
    const struct erg_chains whole = chains_of(&input, 2), split = chains_of(&input, 2);
    struct erg_sweep_request part = run->sweep;
    sweep_alone(&input, &run->sweep, &whole, trial->precision);
    assert_running_energies(&whole, &input, trial->precision);
    part.moves = UINT64_C(1) << (int)log2((double)run->sweep.moves);
    sweep_alone(&input, &part, &split, trial->precision);
    part.moves = run->sweep.moves - part.moves;
    sweep_alone(&input, &part, &split, trial->precision);
    assert_same_chains(&split, &whole, input.atoms);
    case_free(&input);
}

static void test_threads(void **state)
{
    struct daemon daemon = daemon_start(((const struct trial *)*state)->row);
    for (const struct run *run = runs; run < runs + ERG_COUNT(runs); run++) {
        struct test_case input = make(run);
        struct erg_sweep_request sweep = run->sweep;
        sweep.moves /= 8;
        const struct erg_chains got = chains_of(&input, FRAMES), want = chains_of(&input, FRAMES);
        erg_handle *handle = daemon_open(&daemon, input.model, ERG_MIXED);
        assert_ok(erg_sweep_chains(handle, &sweep, &got));
        erg_close(handle);
        sweep_alone(&input, &sweep, &want, ERG_MIXED);
        assert_same_chains(&got, &want, input.atoms);
        case_free(&input);
    }
    daemon_stop(&daemon);
}

struct killer {
    struct daemon daemon;
    int kills, calls;
};

/* At every other call, so that the sweep has moved on. A sleep makes another call due, however short the sweep is. */
static int kill_and_restart(void *context, double share_done)
{
    struct killer *killer = context;
    if (share_done == 0) {
        sleep_ms(WATCHED_EVERY_MS);
    } else if (killer->kills && killer->calls++ % 2) {
        killer->kills--;
        daemon_kill(&killer->daemon);
        daemon_restart(&killer->daemon);
    }
    return 0;
}

static void test_restarts(void **state)
{
    const struct run *run = ((const struct trial *)*state)->row;
    struct test_case input = make(run);
    struct killer killer = { daemon_start(NULL), .kills = on_gpu() ? 1 : 3 };
    struct erg_sweep_request watched = run->sweep;
    watched.watcher = (struct erg_watcher){ kill_and_restart, &killer };
    const struct erg_chains got = chains_of(&input, FRAMES), want = chains_of(&input, FRAMES);
    erg_handle *handle = daemon_open(&killer.daemon, input.model, ERG_MIXED);
    for (int sweeps = 0; killer.kills; sweeps++) {
        assert_in_range(sweeps, 0, 10);
        assert_ok(erg_sweep_chains(handle, &watched, &got));
        sweep_alone(&input, &run->sweep, &want, ERG_MIXED);
        assert_same_chains(&got, &want, input.atoms);
    }
    erg_close(handle);
    daemon_stop(&killer.daemon);
    case_free(&input);
}

/* It sleeps until the next call is due, so it hears of every answer. Every other one is a load's. */
static int kill_after_each_load(void *context, double share_done)
{
    struct killer *killer = context;
    (void)share_done;
    if (killer->calls++ % 2 == 0) {
        daemon_kill(&killer->daemon);
        daemon_restart(&killer->daemon);
    }
    sleep_ms(WATCHED_EVERY_MS);
    return 0;
}

static void test_an_epoch_that_never_ends(void **state)
{
    (void)state;
    struct test_case input = make(runs);
    struct killer killer = { .daemon = daemon_start(NULL) };
    const struct erg_sweep_request sweep = { FOR_EVER, 1, 300, .watcher = { kill_after_each_load, &killer } };
    const struct erg_chains chains = chains_of(&input, 1);
    erg_handle *handle = daemon_open(&killer.daemon, input.model, ERG_MIXED);
    assert_error(erg_sweep_chains(handle, &sweep, &chains), ERG_E_FAULT, "32 times");
    assert_int_equal(chains.chains->moves, 0);
    assert_same_bits(chains.positions, input.positions, 3 * input.atoms);
    erg_close(handle);
    daemon_stop(&killer.daemon);
    case_free(&input);
}

struct stopper {
    int calls_left;
    double share_done;
    const struct daemon *victim; /* is killed in place of a stop */
};

static int stop_soon(void *context, double share_done)
{
    struct stopper *stopper = context;
    assert_true(share_done >= stopper->share_done && share_done <= 1);
    stopper->share_done = share_done;
    stopper->calls_left -= share_done > 0;
    if (stopper->victim && stopper->calls_left == 0)
        daemon_kill(stopper->victim);
    return !stopper->victim && stopper->calls_left <= 0;
}

/* What it reached is what a sweep of just so many moves gives. */
static void test_cancel(void **state)
{
    const struct trial *trial = *state;
    const struct run *run = trial->row;
    struct test_case input = make(run);
    struct erg_sweep_request sweep = run->sweep, endless = run->sweep;
    endless.moves = FOR_EVER;
    endless.watcher = (struct erg_watcher){ stop_soon, &(struct stopper){ .calls_left = 2 } };
    const struct erg_chains got = chains_of(&input, 1), want = chains_of(&input, 1);
    erg_handle *handle = daemon_open(shared_daemon(), input.model, trial->precision);
    assert_ok(erg_set_state(handle, input.positions, input.boxes, NULL, NULL));
    assert_error(erg_sweep(handle, &endless, got.chains), ERG_E_CANCELLED, "cancelled");
    assert_ok(erg_get_state(handle, got.positions, got.boxes, NULL, &got.chains->energy));
    assert_in_range(got.chains->moves, 1, FOR_EVER - 1);
    sweep.moves = got.chains->moves;
    assert_ok(erg_sweep_chains(handle, &sweep, &want));
    assert_ok(erg_set_state(handle, want.positions, want.boxes, NULL, NULL)); /* This places its virtual sites. */
    assert_ok(erg_get_state(handle, want.positions, NULL, NULL, NULL));
    assert_same_chains(&got, &want, input.atoms);
    erg_close(handle);
    case_free(&input);
}

/* A chain that has had no turn says so. */
static void assert_sound_or_untouched(const struct erg_chains *chains, const struct test_case *input)
{
    for (size_t k = 0; k < chains->count; k += 1 + k / 4) {
        const struct erg_chains one = { 1, chains->positions + 3 * input->atoms * k, chains->boxes + 9 * k,
                                        chains->chains + k };
        if (one.chains->moves || !isnan(one.chains->energy))
            assert_running_energies(&one, input, ERG_MIXED);
        else
            assert_same_bits(one.positions, case_positions(input, k % FRAMES), 3 * input->atoms);
    }
}

static void test_many_chains_end_early(void **state)
{
    const bool daemon_dies = ((const struct trial *)*state)->row;
    struct test_case input = make(runs);
    const struct daemon daemon = daemon_dies ? daemon_start(NULL) : *shared_daemon();
    struct stopper stopper = { .calls_left = 4, .victim = daemon_dies ? &daemon : NULL };
    const struct erg_sweep_request sweep = { FOR_EVER, 1, 2000, .watcher = { stop_soon, &stopper } };
    const struct erg_chains chains = chains_of(&input, daemon_dies ? 4 : 1000);
    erg_handle *handle = daemon_open(&daemon, input.model, ERG_MIXED);
    assert_ok(erg_set_timeout(handle, daemon_dies ? 1000 : -1));
    const int error = erg_sweep_chains(handle, &sweep, &chains);
    assert_true(daemon_dies ? error == ERG_E_TIMEOUT || error == ERG_E_DAEMON : error == ERG_E_CANCELLED);
    assert_sound_or_untouched(&chains, &input);
    erg_close(handle);
    case_free(&input);
}

int main(void)
{
    static const char *const configs[] = { "{\"threads\": 1}", "{\"threads\": 5}" };
    for (const struct run *run = runs; run < runs + ERG_COUNT(runs); run++) {
        const char *name = run->recipe.name;
        add_test_in_each_precision(text_of("the number of chains: %s", name), test_number_of_chains, run);
        add_test_in_each_precision(text_of("split at an epoch: %s", name), test_split_at_an_epoch, run);
        add_test_in_each_precision(text_of("cancel: %s", name), test_cancel, run);
        if (!on_gpu() || run->sweep.volume_interval)
            add_test(text_of("restarts: %s", name), test_restarts, run);
    }
    for (size_t k = 0; k < ERG_COUNT(configs) && !on_gpu(); k++)
        add_test(configs[k], test_threads, configs[k]);
    add_test("every bit of the seed and the counter matters", test_seed_and_counter_matter, runs);
    add_test("many chains are cancelled", test_many_chains_end_early, NULL);
    add_test("the daemon does not come back", test_many_chains_end_early, "dies");
    if (!on_gpu())
        add_test("an epoch that never ends", test_an_epoch_that_never_ends, NULL);
    return run_added_tests();
}
