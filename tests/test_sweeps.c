/* What a sweep gives back: energies that match its frames, and molecules that are whole and as rigid as they came. */
#include "protocol/chain_record.h"
#include "tests/support/sweeping.h"

#include <math.h>
#include <string.h>

#define SEARCHED 0 /* atoms: just enough for the engine to search for neighbours */
#define CHAINS 2
#define MOVES 300
#define VOLUME_INTERVAL 25

static const struct recipe recipes[] = {
    { "no cutoff", 45, ERG_NO_CUTOFF, .cmaps = true, .impropers = true, .urey_bradleys = true },
    { "a cutoff and no box", 150, ERG_CUTOFF_NONPERIODIC, .offset = 100, .shuffled = true },
    { "clumps far apart", 64, ERG_NO_CUTOFF, .gap = 500 },
    { "single atoms", 97, ERG_CUTOFF_PERIODIC, .no_bonded = true, .switched = true },
    { "tiles", 200, ERG_CUTOFF_PERIODIC, .far_exclusions = true, .shuffled = true, .offset = 100 },
    { "a skewed box", 160, ERG_CUTOFF_PERIODIC, .skewed = true, .flagged_periodic = true },
    { "a turned, left-handed box", 120, ERG_CUTOFF_PERIODIC, .triclinic = true, .rotated = true, .left_handed = true },
    { "tables", 80, ERG_CUTOFF_PERIODIC, .lj_types = 5, .r4 = true },
    { "sites", 72, ERG_CUTOFF_PERIODIC, .sites = ALL_SITES, .triclinic = true },
    { "Ewald", 100, ERG_EWALD, .mesh = { 3, 4, 2 }, .charged = true },
    { "PME", 120, ERG_PME, .mesh = { 12, 11, 15 }, .far_exclusions = true },
    { "PME with sites in a turned box", 96, ERG_PME, .sites = ALL_SITES, .skewed = true, .rotated = true,
      .mesh = { 10, 9, 12 } },
    { "LJPME", 110, ERG_LJPME, .triclinic = true, .mesh = { 9, 10, 8 }, .dispersion_mesh = { 5, 7, 6 } },
    { "GB", 60, ERG_NO_CUTOFF, .gb = true, .gb_form = ERG_GB_TANH, .necks = true, .salt = true },
    { "GB in a box", 64, ERG_CUTOFF_PERIODIC, .gb = true },
    { "a search", SEARCHED, ERG_CUTOFF_PERIODIC, .far_exclusions = true },
    { "a search with no box", SEARCHED, ERG_CUTOFF_NONPERIODIC, .shuffled = true },
    { "a search with PME", SEARCHED, ERG_PME, .triclinic = true, .mesh = { 20, 18, 21 } },
};
static const struct recipe *const PLAIN = &recipes[4], *const SITES = &recipes[8];

static struct test_case make(const struct recipe *row)
{
    struct recipe recipe = *row;
    if (recipe.atoms == SEARCHED)
        recipe.atoms = on_gpu() ? 3003 : 903;
    return case_make(&recipe, CHAINS, seed_of(&recipe));
}

static struct erg_sweep_request sweep_of(uint32_t volume_interval)
{
    return (
        struct erg_sweep_request){ MOVES, 7, 400, 0.01, 0.1, volume_interval, .pressure = 500, .volume_step = 0.003 };
}

static double distance(const double *positions, size_t a, size_t b)
{
    const double *from = positions + 3 * a, *to = positions + 3 * b;
    return hypot(hypot(to[0] - from[0], to[1] - from[1]), to[2] - from[2]);
}

/* By plain distances, so the molecules must be whole too. */
static void assert_rigid(const double *got, const double *start, const erg_model *model, double tolerance)
{
    int32_t *molecule_of = allocate(model->atoms, sizeof *molecule_of);
    bool *is_site = allocate(model->atoms, sizeof *is_site);
    assert_ok(erg_model_molecules(model, molecule_of));
    for (int table = ERG_PAIR_SITES; table <= ERG_LOCAL_SITES; table++)
        for (size_t row = 0; row < model->tables[table].count; row++)
            is_site[model->tables[table].atoms[row * (size_t)erg__tables[table].atoms]] = true;
    for (size_t a = 0; a < model->atoms; a++)
        for (size_t b = 0; b < a; b++)
            if (molecule_of[a] == molecule_of[b] && !is_site[a] && !is_site[b])
                assert_near(distance(got, a, b), distance(start, a, b), tolerance);
}

static double rigid_within(enum erg_precision precision)
{
    return precision == ERG_DOUBLE ? 1e-11 : 5e-6;
}

static void check_sweep(const struct trial *trial, uint32_t volume_interval)
{
    struct test_case input = make(trial->row);
    const struct erg_sweep_request sweep = sweep_of(volume_interval);
    const struct erg_chains chains = chains_of(&input, CHAINS);
    sweep_alone(&input, &sweep, &chains, trial->precision);
    assert_running_energies(&chains, &input, trial->precision);
    for (size_t k = 0; k < CHAINS; k++) {
        assert_int_equal(chains.chains[k].moves, MOVES);
        assert_in_range(chains.chains[k].accepted, MOVES / 20, MOVES - 1);
        assert_in_range(chains.chains[k].volumes_accepted, volume_interval > 0,
                        volume_interval ? MOVES / VOLUME_INTERVAL : 0);
        assert_rigid(chains.positions + 3 * input.atoms * k, case_positions(&input, k), input.model,
                     rigid_within(trial->precision));
        if (!chains.boxes)
            continue;
        const double *box = chains.boxes + 9 * k, *was = case_box(&input, k);
        const double scale = volume_interval ? cbrt(volume_of(box) / volume_of(was)) : 1;
        assert_int_equal(scale != 1, volume_interval > 0);
        for (size_t word = 0; word < 9; word++)
            assert_near(box[word], scale * was[word], volume_interval ? 1e-13 : 0);
    }
    case_free(&input);
}

static void test_fixed_box(void **state)
{
    check_sweep(*state, 0);
}

static void test_volume_moves(void **state)
{
    check_sweep(*state, VOLUME_INTERVAL);
}

static void test_split_molecules_come_back_whole(void **state)
{
    const struct trial *trial = *state;
    struct test_case input = make(SITES);
    const struct erg_chains chains = chains_of(&input, 1);
    const struct erg_sweep_request sweep = sweep_of(0);
    uint64_t seed = 1;
    for (size_t atom = 0; atom < input.atoms; atom++)
        for (size_t k = 0, vector = random_below(&seed, 3); k < 3; k++)
            chains.positions[3 * atom + k] += input.boxes[3 * vector + k];
    sweep_alone(&input, &sweep, &chains, trial->precision);
    assert_rigid(chains.positions, input.positions, input.model, rigid_within(trial->precision));
    assert_running_energies(&chains, &input, trial->precision);
    case_free(&input);
}

static void test_no_moves_change_nothing(void **state)
{
    const struct trial *trial = *state;
    struct test_case input = make(trial->row);
    const struct erg_chains chains = chains_of(&input, CHAINS);
    sweep_alone(&input, &(struct erg_sweep_request){ .temperature = 300 }, &chains, trial->precision);
    assert_same_bits(chains.positions, input.positions, CHAINS * input.atoms * 3);
    assert_running_energies(&chains, &input, trial->precision);
    case_free(&input);
}

/* Molecule 0 is made too large, a restraint ties it to the next, and every third of the rest is fixed. */
static void test_what_stays(void **state)
{
    const struct trial *trial = *state;
    const int32_t large = ERG_MAX_MOVED + 8;
    struct test_case input = make(&(struct recipe){ "staying", 240, ERG_CUTOFF_PERIODIC, .triclinic = true });
    for (int32_t atom = 8; atom < large; atom += 8)
        add_row(input.model, ERG_CONSTRAINTS, ATOMS(atom - 1, atom), VALUES(0.3));
    add_row(input.model, ERG_BONDS, ATOMS(0, large), VALUES(0.5, 10));
    int32_t *molecule_of = allocate(input.atoms, sizeof *molecule_of);
    uint8_t *fixed = allocate(input.atoms, 1);
    assert_int_equal(erg_model_molecules(input.model, molecule_of), 1 + (240 - large) / 8);
    for (size_t molecule = 4; molecule < input.atoms; molecule += 3)
        fixed[molecule] = 1;
    struct erg_sweep_request sweep = sweep_of(0);
    sweep.fixed = fixed;
    const struct erg_chains chains = chains_of(&input, 1);
    sweep_alone(&input, &sweep, &chains, trial->precision);
    for (size_t k = 0; k < 3 * input.atoms; k++)
        assert_int_equal(chains.positions[k] == input.positions[k],
                         molecule_of[k / 3] == 0 || fixed[molecule_of[k / 3]]);
    assert_running_energies(&chains, &input, trial->precision);
    case_free(&input);
}

/* Atoms that do not interact fill the room that they have, and get more at each sweep. */
static void test_walls_recede(void **state)
{
    const struct trial *trial = *state;
    struct test_case input = case_blank(30, 1);
    for (size_t atom = 0; atom < input.atoms; atom++)
        add_row(input.model, ERG_NONBONDED, NULL, VALUES(0, 0.3, 0));
    const struct erg_chains chains = chains_of(&input, 1);
    for (int wall = 16; wall <= 64; wall *= 2) {
        sweep_alone(&input, &(struct erg_sweep_request){ 3000, 1, 300, .translation = 15 }, &chains, trial->precision);
        double furthest = 0;
        for (size_t k = 0; k < 3 * input.atoms; k++)
            furthest = fmax(furthest, fabs(chains.positions[k]));
        assert_near(furthest, wall, 0.25 * wall);
    }
    case_free(&input);
}

/* The row is how far apart two atoms start: a vast energy, or a clash. */
static void test_overlapping_start(void **state)
{
    const struct trial *trial = *state;
    struct test_case input = case_load("lj-fluid");
    const struct erg_chains chains = chains_of(&input, 1);
    memcpy(chains.positions + 3, chains.positions, sizeof(double[3]));
    chains.positions[3] += *(const double *)trial->row;
    uint8_t *fixed = memset(allocate(input.atoms, 1), 1, input.atoms);
    memset(fixed, 0, 10);
    sweep_alone(&input, &(struct erg_sweep_request){ 3000, 1, 120, 0.1, .fixed = fixed }, &chains, trial->precision);
    assert_running_energies(&chains, &input, trial->precision);
    assert_true(chains.chains->energy < case_total(&input, 0) + 500);
    case_free(&input);
}

/* Every other atom is fixed, between the steps of the engine's words. The rest fall onto them, as bare charges do. */
static void test_collapsed_charges(void **state)
{
    const struct trial *trial = *state;
    const double *box = trial->row;
    struct test_case input = case_blank(4, 24);
    input.boxes = box ? allocate(input.frames, sizeof(double[9])) : NULL;
    assert_ok(erg_model_set(input.model, ERG_METHOD, box ? ERG_CUTOFF_PERIODIC : ERG_NO_CUTOFF));
    for (size_t atom = 0; atom < input.atoms; atom++)
        add_row(input.model, ERG_NONBONDED, NULL, VALUES(atom % 2 ? -0.5 : 0.5, 0.3, 0));
    for (size_t frame = 0; box && frame < input.frames; frame++)
        memcpy(case_box(&input, frame), box, sizeof(double[9]));
    uint64_t seed = 1;
    for (size_t k = 0; k < 3 * input.atoms * input.frames; k++)
        input.positions[k] = random_between(&seed, -0.002, 0.002) + (k / 6 % 2 ? 0.3 : 0);
    const struct erg_chains chains = chains_of(&input, input.frames);
    struct erg_sweep_request sweep = { 400, 1, 300, 0.001, .fixed = (const uint8_t[]){ 1, 0, 1, 0 } };
    for (int round = 0; round < 3; round++) {
        sweep_alone(&input, &sweep, &chains, trial->precision);
        assert_running_energies(&chains, &input, trial->precision);
        sweep =
            (struct erg_sweep_request){ 20, 1, 300, 0.001, .volume_interval = box && round ? 5 : 0, .pressure = 1e-3 };
    }
    case_free(&input);
}

/* Two four-site waters, whose sites wander from their parents as they turn. */
static void test_wandering_sites(void **state)
{
    (void)state;
    static const double water[4][3] = { { 0, 0, 0 }, { 0.0757, 0.0586, 0 }, { -0.0757, 0.0586, 0 }, { 0, 0.0125, 0 } };
    static const double charges[4] = { 0, 0.524, 0.524, -1.048 };
    struct test_case input = case_blank(8, 1);
    for (int32_t atom = 0, first = 0; atom < 8; first = ++atom / 4 * 4) {
        add_row(input.model, ERG_NONBONDED, NULL, VALUES(charges[atom - first], 0.3164, atom == first ? 0.68 : 0));
        for (int32_t other = first; other < atom; other++)
            add_row(input.model, ERG_EXCEPTIONS, ATOMS(other, atom), VALUES(0, 1, 0));
        if (atom == first + 3)
            add_row(input.model, ERG_AVERAGE_SITES, ATOMS(atom, first, first + 1, first + 2),
                    VALUES(0.7866, 0.1067, 0.1067));
        else if (atom > first)
            add_row(input.model, ERG_CONSTRAINTS, ATOMS(first, atom), VALUES(0.0957));
        for (int32_t k = 0; k < 3; k++)
            input.positions[3 * atom + k] = water[atom - first][k] + (first && k == 0 ? 0.32 : 0);
    }
    const struct erg_chains chains = chains_of(&input, 2);
    sweep_alone(&input, &(struct erg_sweep_request){ 32768, 1, 150, 0.01, .rotation = 0.1 }, &chains, ERG_MIXED);
    assert_running_energies(&chains, &input, ERG_MIXED);
    case_free(&input);
}

/* Against a state that is set afresh, in double precision. */
static void test_state_with_absent_molecules(void **state)
{
    const struct trial *trial = *state;
    struct test_case input = make(trial->row);
    uint8_t *present = allocate(input.atoms, 1);
    for (size_t molecule = 0; molecule < input.atoms; molecule++)
        present[molecule] = molecule % 3 != 0;
    erg_handle *handle = daemon_open(shared_daemon(), input.model, trial->precision);
    erg_handle *judge = daemon_open(shared_daemon(), input.model, ERG_DOUBLE);
    struct result whole = result_alone(&input, ERG_DOUBLE);
    assert_int_equal(erg_set_state(handle, input.positions, input.boxes, present, NULL), ERG_OK);
    for (uint64_t round = 1; round <= 2; round++) {
        const struct erg_sweep_request sweep =
            sweep_of(round == 2 && erg_model_is_periodic(input.model) ? VOLUME_INTERVAL : 0);
        struct erg_chain chain;
        double box[9], running, fresh;
        assert_ok(erg_sweep(handle, &sweep, &chain));
        assert_int_equal(chain.moves, round * MOVES);
        assert_int_equal(chain.volumes_accepted > 0, sweep.volume_interval > 0);
        assert_int_equal(erg_get_state(handle, input.positions, box, NULL, &running), ERG_OK);
        assert_int_equal(erg_set_state(judge, input.positions, box, present, &fresh), ERG_OK);
        assert_same_bits(&running, &chain.energy, 1);
        const double size = fmax(size_of_terms(&whole), fabs(fresh));
        assert_near(running, fresh, energy_tolerance(trial->precision, size, input.atoms));
    }
    erg_close(judge);
    erg_close(handle);
    case_free(&input);
}

static void test_trials_and_sweeps_share_the_state(void **state)
{
    const struct trial *trial = *state;
    struct test_case input = make(PLAIN);
    const struct erg_sweep_request sweep = sweep_of(0);
    const struct erg_chains chains = chains_of(&input, 1);
    erg_handle *handle = daemon_open(shared_daemon(), input.model, trial->precision);
    assert_int_equal(erg_set_state(handle, input.positions, input.boxes, NULL, NULL), ERG_OK);
    for (int round = 0; round < 2; round++) {
        double change, to[3] = { chains.positions[0] + 0.01, chains.positions[1], chains.positions[2] };
        const struct erg_move move = { .count = 1, .atoms = ATOMS(0), .positions = to };
        assert_ok(erg_trial(handle, &move, 1, &change));
        assert_ok(erg_commit(handle, 0));
        assert_ok(erg_get_state(handle, chains.positions, NULL, NULL, &chains.chains->energy));
        assert_running_energies(&chains, &input, trial->precision);

        assert_ok(erg_trial(handle, &move, 1, &change));
        assert_ok(erg_sweep(handle, &sweep, NULL));
        assert_int_equal(erg_commit(handle, 0), ERG_E_ARGUMENT);
        assert_ok(erg_sweep_chains(handle, &sweep, &chains));
        assert_ok(erg_get_state(handle, input.positions, NULL, NULL, NULL));
        assert_same_bits(input.positions, chains.positions, 3 * input.atoms);
    }
    erg_close(handle);
    case_free(&input);
}

int main(void)
{
    for (const struct recipe *recipe = recipes; recipe < recipes + ERG_COUNT(recipes); recipe++) {
        add_test_in_each_precision(text_of("a fixed box: %s", recipe->name), test_fixed_box, recipe);
        if (recipe->method >= ERG_CUTOFF_PERIODIC)
            add_test_in_each_precision(text_of("volume moves: %s", recipe->name), test_volume_moves, recipe);
        add_test_in_each_precision(text_of("absent molecules: %s", recipe->name), test_state_with_absent_molecules,
                                   recipe);
        if (!recipe->sites && recipe->atoms != SEARCHED)
            add_test_in_each_precision(text_of("no moves: %s", recipe->name), test_no_moves_change_nothing, recipe);
    }
    add_test_in_each_precision("split molecules come back whole", test_split_molecules_come_back_whole, NULL);
    add_test_in_each_precision("what cannot move keeps its numbers", test_what_stays, NULL);
    add_test_in_each_precision("walls recede", test_walls_recede, NULL);
    add_test_in_each_precision("a start with a vast energy", test_overlapping_start, VALUES(0.05));
    add_test_in_each_precision("a start with a clash", test_overlapping_start, VALUES(0));
    add_test_in_each_precision("collapsed charges with no box", test_collapsed_charges, NULL);
    add_test_in_each_precision("collapsed charges in a skewed box", test_collapsed_charges,
                               VALUES(50, 0, 0, 20, 40, 0, -10, 15, 30));
    add_test("wandering sites", test_wandering_sites, NULL);
    add_test_in_each_precision("trials and sweeps share the state", test_trials_and_sweeps_share_the_state, NULL);
    return run_added_tests();
}
