/* The same input gives the same bits: whatever the outputs, the place in a batch, the threads or what came before.
 * tests/test_concurrency.c adds other clients. */
#include "tests/support/physics.h"

#include <string.h>

#define FRAMES 5
#define SEED 3
#define BATCH_ATOMS 40000 /* in all the frames of a long batch: enough to go round a lane's slots */

static const struct recipe recipes[] = {
    { "a small molecule", 22, ERG_NO_CUTOFF, .gb = false },
    { "a small molecule with GB", 22, ERG_NO_CUTOFF, .gb = true },
    { "a few tiles", 156, ERG_CUTOFF_NONPERIODIC, .switched = true },
    { "GB in a box", 301, ERG_CUTOFF_PERIODIC, .gb = true },
    { "a large triclinic box", 1500, ERG_CUTOFF_PERIODIC, .triclinic = true, .far_exclusions = true },
    { "necks and salt", 101, ERG_NO_CUTOFF, .gb = true, .gb_form = ERG_GB_TANH, .necks = true, .salt = true },
    { "Ewald", 70, ERG_EWALD, .mesh = { 3, 4, 5 } },
    { "PME, sites and CMAP", 150, ERG_PME, .sites = ALL_SITES, .cmaps = true, .lj_types = 5, .rotated = true },
    { "LJPME", 600, ERG_LJPME, .triclinic = true },
    { "custom forces", 70, ERG_PME, .customs = ALL_CUSTOMS, .triclinic = true, .switched = true },
    { "many custom pairs", 1000, ERG_CUTOFF_PERIODIC, .customs = CUSTOM_PAIRS | LARGE_GROUPS, .cutoff = 0.45,
      .no_bonded = true },
    { "a search under PME", 3500, ERG_PME, .triclinic = true, .shuffled = true, .mesh = { 28, 30, 33 } },
    { "a search with GB", 3500, ERG_CUTOFF_NONPERIODIC, .gb = true, .clumps = 3, .gap = 9 },
};

static void test_outputs_change_nothing(void **state)
{
    const struct trial *trial = *state;
    struct test_case input = case_make(trial->row, FRAMES, SEED);
    struct answers want = answers_alone(&input, trial->precision);
    erg_handle *handle = daemon_open(shared_daemon(), input.model, trial->precision);
    for (int outputs = ENERGIES_ONLY; outputs <= WITH_ALL; outputs++) {
        struct answers got = answers_of(handle, &input, outputs);
        assert_same_answers(&got, &want);
    }
    for (size_t frame = 0; frame < FRAMES; frame++) {
        double energy;
        assert_ok(erg_energy(handle, case_positions(&input, frame), case_box(&input, frame), &energy, NULL));
        assert_same_bits(&energy, &want.request.energies[frame], 1);
    }
    erg_close(handle);
    case_free(&input);
}

/* A batch of the input's frames in a random order, which goes to `sources`. */
static struct test_case draw_batch(const struct test_case *input, size_t frames, size_t *sources)
{
    struct test_case batch = *input;
    uint64_t seed = frames;
    batch.frames = frames;
    batch.positions = allocate(frames * input->atoms * 3, sizeof(double));
    batch.boxes = input->boxes ? allocate(frames * 9, sizeof(double)) : NULL;
    for (size_t k = 0; k < frames; k++) {
        sources[k] = random_below(&seed, input->frames);
        memcpy(case_positions(&batch, k), case_positions(input, sources[k]), input->atoms * 3 * sizeof(double));
        if (input->boxes)
            memcpy(case_box(&batch, k), case_box(input, sources[k]), 9 * sizeof(double));
    }
    return batch;
}

/* The last frame has an atom far away, so that its positions need more bits than those of its neighbours. */
static void test_place_in_a_batch_changes_nothing(void **state)
{
    const struct trial *trial = *state;
    struct test_case input = case_make(trial->row, FRAMES, SEED);
    case_positions(&input, FRAMES - 1)[0] += input.boxes ? 5e7 : 3e3;
    erg_handle *handle = daemon_open(shared_daemon(), input.model, trial->precision);
    struct answers alone[FRAMES];
    for (size_t frame = 0; frame < FRAMES; frame++) {
        alone[frame] = answers_prepare(&input, frame, 1, WITH_ALL);
        answers_fill(&alone[frame], handle);
        assert_int_equal(alone[frame].request.statuses[0], ERG_OK);
    }
    const size_t lengths[] = { 2, 7, BATCH_ATOMS / input.atoms };
    for (size_t k = 0; k < ERG_COUNT(lengths); k++) {
        size_t *sources = allocate(lengths[k], sizeof(size_t));
        struct test_case batch = draw_batch(&input, lengths[k], sources);
        struct answers got = answers_of(handle, &batch, WITH_ALL);
        for (size_t frame = 0; frame < batch.frames; frame++)
            assert_same_frame(&got, frame, &alone[sources[frame]], 0);
    }
    erg_close(handle);
    case_free(&input);
}

static void assert_daemon_agrees(const struct daemon *daemon, const struct test_case *input,
                                 enum erg_precision precision)
{
    struct answers want = answers_alone(input, precision), first = answers_prepare(input, 0, 1, WITH_ALL);
    erg_handle *handle = daemon_open(daemon, input->model, precision);
    struct answers all = answers_of(handle, input, WITH_ALL);
    answers_fill(&first, handle);
    assert_same_answers(&all, &want);
    assert_same_frame(&first, 0, &want, 0);
    erg_close(handle);
}

static void test_threads_change_nothing(void **state)
{
    struct daemon daemon = daemon_start(((const struct trial *)*state)->row);
    for (size_t k = 0; k < ERG_COUNT(recipes); k++) {
        struct test_case input = case_make(&recipes[k], FRAMES, SEED);
        assert_daemon_agrees(&daemon, &input, ERG_MIXED);
        assert_daemon_agrees(&daemon, &input, ERG_DOUBLE);
        case_free(&input);
    }
    daemon_stop(&daemon);
}

/* Models of one shape take the same room, so each lands where the last one lay. A stale cache would show. */
static void test_models_in_turn_leave_no_trace(void **state)
{
    const struct trial *trial = *state;
    struct test_case inputs[6];
    struct answers first[ERG_COUNT(inputs)];
    for (size_t k = 0; k < ERG_COUNT(inputs); k++) {
        inputs[k] = case_make(trial->row, 1, k);
        assert_matches_oracle(&inputs[k], trial->precision);
        first[k] = answers_alone(&inputs[k], trial->precision);
    }
    for (size_t k = ERG_COUNT(inputs); k-- > 0;) {
        sleep_ms(2); /* for the daemon to free the last one */
        struct answers again = answers_alone(&inputs[k], trial->precision);
        assert_same_answers(&again, &first[k]);
        case_free(&inputs[k]);
    }
}

int main(void)
{
    static const char *const configs[] = { "{\"threads\": 1}", "{\"threads\": 3}", "{\"threads\": 8}" };
    for (size_t k = 0; k < ERG_COUNT(recipes); k++) {
        const struct recipe *recipe = &recipes[k];
        add_test_in_each_precision(text_of("outputs: %s", recipe->name), test_outputs_change_nothing, recipe);
        add_test_in_each_precision(text_of("batch: %s", recipe->name), test_place_in_a_batch_changes_nothing, recipe);
        if (recipe->atoms < 200)
            add_test_in_each_precision(text_of("in turn: %s", recipe->name), test_models_in_turn_leave_no_trace,
                                       recipe);
    }
    for (size_t k = 0; k < ERG_COUNT(configs) && strcmp(test_engine(), "cpu") == 0; k++)
        add_test(configs[k], test_threads_change_nothing, configs[k]);
    return run_added_tests();
}
