/* A sweep that makes no sense is refused, says why, and changes nothing. */
#include "tests/support/sweeping.h"

#include <math.h>

static const struct recipe ATOMS_IN_A_BOX = { "atoms", 40, ERG_CUTOFF_PERIODIC, .no_bonded = true };
static const struct recipe MOLECULES_IN_A_BOX = { "molecules", 48, ERG_CUTOFF_PERIODIC, .triclinic = true };
static const struct recipe NO_BOX = { "no box", 16, ERG_NO_CUTOFF, .charged = true };
static const struct erg_sweep_request SOUND = { 10, .temperature = 300 };

static struct test_case make(const struct recipe *recipe)
{
    return case_make(recipe, 1, seed_of(recipe));
}

static void assert_refused(erg_handle *handle, const struct erg_sweep_request *sweep, const struct erg_chains *chains,
                           size_t atoms, int code, const char *words)
{
    const struct test_case frames = chains_as_case(chains, &(struct test_case){ .atoms = atoms });
    const struct erg_chains before = chains_of(&frames, chains->count);
    assert_error(erg_sweep_chains(handle, sweep, chains), code, words);
    assert_same_chains(chains, &before, atoms);
}

static void test_bad_settings(void **state)
{
    (void)state;
    static const uint8_t all[40] = { [0 ... 39] = 1 };
    static const struct {
        struct erg_sweep_request sweep;
        const char *words;
    } bad[] = {
        { { .temperature = 0 }, "temperature" },
        { { .temperature = NAN }, "temperature" },
        { { .temperature = INFINITY }, "temperature" },
        { { .temperature = 300, .translation = -0.1 }, "translation" },
        { { .temperature = 300, .translation = 1 }, "a quarter of the box" },
        { { .temperature = 300, .rotation = 3.2 }, "rotation" },
        { { .temperature = 300, .volume_interval = 5 }, "pressure" },
        { { .temperature = 300, .volume_interval = 5, .pressure = NAN }, "pressure" },
        { { .temperature = 300, .volume_interval = 5, .pressure = 1, .volume_step = -1 }, "volume step" },
        { { .temperature = 300, .fixed = all }, "40 are fixed" },
    };
    struct test_case input = make(&ATOMS_IN_A_BOX);
    const struct erg_chains chains = chains_of(&input, 2);
    erg_handle *handle = daemon_open(shared_daemon(), input.model, ERG_MIXED);
    for (size_t k = 0; k < ERG_COUNT(bad); k++)
        assert_refused(handle, &bad[k].sweep, &chains, input.atoms, ERG_E_ARGUMENT, bad[k].words);
    assert_refused(handle, &(struct erg_sweep_request){ UINT64_MAX, .temperature = 1 }, &chains, input.atoms,
                   ERG_E_LIMIT, "2^62");
    assert_refused(handle, NULL, &chains, input.atoms, ERG_E_ARGUMENT, "settings");
    assert_error(erg_sweep_chains(NULL, &SOUND, &chains), ERG_E_ARGUMENT, "handle");
    assert_error(erg_sweep(handle, &SOUND, NULL), ERG_E_ARGUMENT, "state");
    assert_int_equal(erg_sweep_chains(handle, &SOUND, &(struct erg_chains){ 0 }), 0);
    erg_close(handle);
    case_free(&input);
}

static void test_bad_chains_and_models(void **state)
{
    (void)state;
    const struct erg_sweep_request npt = { 10, 1, 300, .volume_interval = 2, .pressure = 1 };
    struct test_case boxed = make(&MOLECULES_IN_A_BOX), open = make(&NO_BOX);
    struct erg_chains chains = chains_of(&boxed, 20);
    erg_handle *handle = daemon_open(shared_daemon(), boxed.model, ERG_MIXED);
    chains.boxes[9 * (size_t)19] = 0.1;
    assert_refused(handle, &npt, &chains, boxed.atoms, ERG_E_BOX, "chain 19: the box");
    chains.positions[3 * boxed.atoms * 12] = NAN;
    assert_refused(handle, &npt, &chains, boxed.atoms, ERG_E_ARGUMENT, "chain 12: a coordinate");
    chains.boxes = NULL;
    assert_refused(handle, &npt, &chains, boxed.atoms, ERG_E_ARGUMENT, "a box for each chain");
    erg_close(handle);

    handle = daemon_open(shared_daemon(), open.model, ERG_MIXED);
    chains = chains_of(&open, 1);
    assert_refused(handle, &npt, &chains, open.atoms, ERG_E_ARGUMENT, "periodic");
    erg_close(handle);
    case_free(&boxed);
    case_free(&open);
}

int main(void)
{
    add_test("bad settings", test_bad_settings, NULL);
    add_test("bad chains and models", test_bad_chains_and_models, NULL);
    return run_added_tests();
}
