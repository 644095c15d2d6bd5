/* Trials and sweeps on models with custom forces and global parameters. */
#include "tests/support/sweeping.h"
#include "tests/support/walk.h"

#include <math.h>
#include <signal.h>
#include <string.h>

#define SEARCHED 0 /* atoms: just enough for the engine to search for neighbours */
#define CHAIN 8    /* atoms in a recipe's molecule */
#define KELVIN 300
#define KT (ERG_GAS_CONSTANT * KELVIN)
#define LOCAL_CUSTOMS (ALL_CUSTOMS & ~CUSTOM_CENTROIDS)

static const struct recipe recipes[] = {
    { "no cutoff", 64, ERG_NO_CUTOFF, .customs = LOCAL_CUSTOMS },
    { "no box, far away", 64, ERG_CUTOFF_NONPERIODIC, .customs = ALL_CUSTOMS, .offset = 100 },
    { "a skewed box", 64, ERG_CUTOFF_PERIODIC, .skewed = true, .switched = true, .customs = LOCAL_CUSTOMS },
    { "single atoms", 64, ERG_CUTOFF_PERIODIC, .no_bonded = true, .customs = CUSTOM_PAIRS | CUSTOM_ANCHORS },
    { "centroids and sites", 64, ERG_CUTOFF_PERIODIC, .sites = ALL_SITES, .customs = ALL_CUSTOMS },
    { "a turned box", 64, ERG_CUTOFF_PERIODIC, .triclinic = true, .rotated = true, .left_handed = true,
      .customs = CUSTOM_ROWS },
    { "PME", 64, ERG_PME, .mesh = { 12, 10, 9 }, .customs = LOCAL_CUSTOMS },
    { "GB", 32, ERG_NO_CUTOFF, .gb = true, .customs = CUSTOM_PAIRS },
    { "no built-in pairs", 64, ERG_CUTOFF_PERIODIC, .no_nonbonded = true, .customs = LOCAL_CUSTOMS },
    { "a search with PME", SEARCHED, ERG_PME, .mesh = { 16, 18, 15 }, .customs = LOCAL_CUSTOMS & ~CUSTOM_PAIRS },
    { "a search with no box", SEARCHED, ERG_CUTOFF_NONPERIODIC, .no_nonbonded = true, .customs = CUSTOM_PAIRS },
    { "a search for small groups", SEARCHED, ERG_CUTOFF_PERIODIC, .no_nonbonded = true, .customs = SMALL_GROUPS },
};
static const struct recipe *const SKEWED = &recipes[2], *const SINGLE_ATOMS = &recipes[3];

static void add_external(erg_model *model, const char *energy, size_t count, const int32_t *atoms)
{
    assert_ok(erg_model_add_custom(
        model, &(struct erg_custom){ ERG_CUSTOM_EXTERNAL, "external", energy, 0, count, 1, .atoms = atoms }));
}

static const int32_t *atoms_from(size_t first, size_t count)
{
    int32_t *atoms = allocate(count, sizeof *atoms);
    for (size_t k = 0; k < count; k++)
        atoms[k] = (int32_t)(first + k);
    return atoms;
}

/* Each has a pole where its points meet, as absent ones might. They name the first three molecules of a recipe. */
static void add_restraints(erg_model *model)
{
    const struct erg_atom_set sets[] = { { 3, ATOMS(1, 2, 5), VALUES(1, 2, 3) }, { 2, ATOMS(17, 20), VALUES(1, 1) } };
    assert_ok(erg_model_add_custom(model, &(struct erg_custom){ ERG_CUSTOM_BOND, "long", "lambda*(30*r + 1/r)", 0, 2, 2,
                                                                .atoms = ATOMS(3, 12, 9, 23) }));
    assert_ok(erg_model_add_custom(model, &(struct erg_custom){ ERG_CUSTOM_CENTROID_BOND, "centroids",
                                                                "20*d + 1/d; d=distance(g1,g2)", 0, 1, 2,
                                                                .atoms = ATOMS(0, 1), .set_count = 2, .sets = sets }));
}

/* It has pairs within molecules, which the exceptions leave out, and leaves out some between them. */
static void add_pairs_with_own_exclusions(erg_model *model)
{
    const size_t half = model->atoms / 2;
    const struct erg_atom_set sets[] = { { 2 * (size_t)CHAIN, atoms_from(half, 2 * (size_t)CHAIN), NULL },
                                         { model->atoms, atoms_from(0, model->atoms), NULL } };
    int32_t(*exclusions)[2] = allocate(half / 2, sizeof *exclusions);
    for (size_t k = 0; k < half / 2; k++)
        memcpy(exclusions[k], ATOMS((int32_t)(half + k % CHAIN), (int32_t)(half - 1 - 2 * k)), sizeof *exclusions);
    const struct erg_custom force = {
        ERG_CUSTOM_NONBONDED,
        "own exclusions",
        "lambda*0.002/(r^6 + 0.001)",
        .rows = model->atoms,
        .set_count = 2,
        .sets = sets,
        .method = (enum erg_method)fmin(model->settings[ERG_METHOD], ERG_CUTOFF_PERIODIC),
        .cutoff = 0.8 * erg__model_reach(model),
        .long_range_correction = true,
        .exclusion_count = half / 2,
        .exclusions = *exclusions,
    };
    assert_ok(erg_model_add_custom(model, &force));
}

#define OFFSET_ATOM 30
static const double OFFSET[] = { 0, 0.2, 0.01, 0.1 };

static struct test_case make(const struct recipe *row)
{
    struct recipe recipe = *row;
    if (recipe.atoms == SEARCHED)
        recipe.atoms = on_gpu() ? 3008 : 904;
    struct test_case input = case_make(&recipe, 1, seed_of(&recipe));
    if (!recipe.rotated)
        add_external(input.model, "lambda*(40*sin(x) + 30*cos(2*y) + 20*sin(z))", 2, ATOMS(6, 11));
    add_restraints(input.model);
    add_pairs_with_own_exclusions(input.model);
    if (!recipe.no_nonbonded)
        add_row(input.model, ERG_ATOM_OFFSETS, ATOMS(OFFSET_ATOM), OFFSET);
    return input;
}

/* Trials. */

static void test_every_kind_of_move(void **state)
{
    static const enum step_kind kinds[] = { ONE_ATOM,         ONE_MOLECULE, ONE_MOLECULE,       SCATTERED_ATOMS,
                                            TO_ANOTHER_IMAGE, MANY_ATOMS,   BOX_WITH_MOLECULES, BOX_WITH_ATOMS,
                                            DELETION,         ONE_MOLECULE, INSERTION };
    const struct trial *trial = *state;
    struct walk walk = walk_start(shared_daemon(), make(trial->row), trial->precision);
    walk_check_steps(&walk, kinds, ERG_COUNT(kinds), ((const struct recipe *)trial->row)->atoms == SEARCHED ? 1 : 2);
    walk_end(&walk);
}

/* Each of the first molecules in turn is absent, with no position at all, and is then inserted. */
static void test_absent_molecules(void **state)
{
    const struct trial *trial = *state;
    struct walk walk = walk_start(shared_daemon(), make(trial->row), trial->precision);
    const size_t atoms = walk.input.atoms;
    for (size_t molecule = 0; molecule < 4; molecule++) {
        walk.now.present[molecule] = 0;
        const struct known_energy before = walk_energy(&walk, &walk.now);
        double(*spoilt)[3] = copy_of(walk.now.positions, atoms * sizeof *spoilt), energy, changes[2];
        for (size_t k = 0; k < 3 * atoms; k++)
            spoilt[k / 3][k % 3] = (size_t)walk.molecule_of[k / 3] == molecule ? NAN : spoilt[k / 3][k % 3];
        assert_int_equal(erg_set_state(walk.handle, *spoilt, walk.now.box, walk.now.present, &energy), ERG_OK);
        assert_near(energy, before.energy, before.tolerance);

        const struct step steps[2] = { walk_draw(&walk, INSERTION), walk_draw(&walk, INSERTION) };
        for (size_t k = 0; k < 2; k++)
            memcpy(spoilt + k * steps->move.count, steps[k].move.positions, steps->move.count * sizeof *spoilt);
        assert_ok(erg_widom(walk.handle, molecule, 2, *spoilt, changes));
        for (size_t k = 0; k < 2; k++)
            assert_change(&walk, changes[k], before, walk_energy(&walk, &steps[k].after));
        walk.now.present[molecule] = 1;
    }
    walk_end(&walk);
}

static void test_parameters_change_under_a_state(void **state)
{
    static const enum step_kind kinds[] = { ONE_MOLECULE, DELETION, ONE_ATOM, INSERTION };
    const struct trial *trial = *state;
    struct walk walk = walk_start(shared_daemon(), make(SKEWED), trial->precision);
    /* The expected values come from this model with other defaults, but the dispersion correction keeps the first. */
    erg_model *model = walk.input.model;
    for (size_t atom = 0; atom < model->atoms; atom++) {
        const double *row = model->tables[ERG_NONBONDED].values + 3 * atom;
        const double lambda = atom == OFFSET_ATOM ? model->parameters[0].value : 0;
        add_row(model, ERG_DISPERSION_ROWS, NULL, VALUES(row[1] + lambda * OFFSET[2], row[2] + lambda * OFFSET[3]));
    }
    for (int round = 0; round < 2; round++) {
        walk_check_steps(&walk, kinds, ERG_COUNT(kinds), 1);
        struct erg_chain chain;
        assert_ok(
            erg_sweep(walk.handle, &(struct erg_sweep_request){ 40, 1, KELVIN, 0.005, .rotation = 0.02 }, &chain));
        assert_ok(erg_get_state(walk.handle, *walk.now.positions, NULL, NULL, NULL));
        assert_state(&walk);
        model->parameters[0].value = 0.2 + round;
        assert_ok(erg_set_parameter(walk.handle, "lambda", 0.2 + round));
        assert_ok(erg_set_parameter(walk.exact, "lambda", 0.2 + round));
    }
    walk_check_steps(&walk, kinds, ERG_COUNT(kinds), 1);
    walk_end(&walk);
}

/* Small changes of large energies, each of which a float would miss. */
static void test_steep_potentials(void **state)
{
    (void)state;
    struct test_case input = case_blank(2, 1);
    add_external(input.model, "1e7*(x-7.3)^2", 1, ATOMS(0));
    const struct erg_custom pairs = { ERG_CUSTOM_NONBONDED, "pairs", "1e6*(r^2 - 14.6*r + 53.29)", .rows = 2 };
    assert_ok(erg_model_add_custom(input.model, &pairs));
    erg_handle *handle = daemon_open(shared_daemon(), input.model, ERG_MIXED);
    input.positions[0] = 7.303;
    assert_int_equal(erg_set_state(handle, input.positions, NULL, NULL, NULL), ERG_OK);
    for (int k = 1; k <= 10; k++) {
        const double stretch = 0.003 + 1.7e-5 * k, rise = stretch * stretch - 0.003 * 0.003;
        const struct erg_move moves[] = {
            { .count = 1, .atoms = ATOMS(0), .positions = VALUES(7.3 - stretch, 0, 0) },
            { .count = 1, .atoms = ATOMS(1), .positions = VALUES(0.003 - stretch, 0, 0) }
        };
        double changes[2];
        assert_ok(erg_trial(handle, moves, 2, changes));
        assert_near(changes[0], 1.1e7 * rise, 1e-3);
        assert_near(changes[1], 1e6 * rise, 1e-3);
    }
    erg_close(handle);
    case_free(&input);
}

/* Restraints see a split molecule in the image of its first atom, and so must a change of the box. */
static void test_the_same_box_changes_nothing(void **state)
{
    (void)state;
    struct test_case input = make(SKEWED);
    for (size_t k = 0; k < 3; k++)
        input.positions[k] += input.boxes[k];
    erg_handle *handle = daemon_open(shared_daemon(), input.model, ERG_MIXED);
    double change;
    assert_int_equal(erg_set_state(handle, input.positions, input.boxes, NULL, NULL), ERG_OK);
    assert_ok(erg_trial(handle, &(struct erg_move){ ERG_MOVE_BOX, .box = input.boxes }, 1, &change));
    assert_near(change, 0, 1e-3);
    erg_close(handle);
    case_free(&input);
}

/* Sweeps. */

static struct erg_sweep_request sweep_for(const struct test_case *input, uint64_t moves)
{
    return (struct erg_sweep_request){ moves, 7, KELVIN, 0.01, 0.05, input->boxes ? 25 : 0, 500, .volume_step = 0.003 };
}

/* In a large model only two restrained molecules and a few more are picked. */
static struct erg_chains checked_sweep(const struct test_case *input, bool large, enum erg_precision precision)
{
    const struct erg_chains chains = chains_of(input, 1);
    struct erg_sweep_request sweep = sweep_for(input, large ? 80 : 200);
    uint8_t *fixed = allocate(input->atoms, 1);
    for (size_t molecule = 0; large && molecule < input->atoms; molecule++)
        fixed[molecule] = molecule > 1 && molecule % (input->atoms / 64) != 0;
    sweep.fixed = fixed;
    sweep_alone(input, &sweep, &chains, precision);
    assert_running_energies(&chains, input, precision);
    assert_in_range(chains.chains->accepted, sweep.moves / 10, sweep.moves - 1);
    assert_true(large || !input->boxes || chains.chains->volumes_accepted);
    return chains;
}

/* Mixed precision ends with a fresh total, so it takes the moves that it made to show that its changes were right. */
static void test_running_energies(void **state)
{
    const struct recipe *recipe = ((const struct trial *)*state)->row;
    const bool large = recipe->atoms == SEARCHED;
    struct test_case input = make(recipe);
    const struct erg_chains exact = checked_sweep(&input, large, ERG_DOUBLE);
    const struct erg_chains mixed = checked_sweep(&input, large, ERG_MIXED);
    for (size_t k = 0; !large && k < 3 * input.atoms; k++)
        assert_near(mixed.positions[k], exact.positions[k], 1e-5);
    case_free(&input);
}

/* Each gives the pair of the first atom and one other, as a change cannot look at so many. */
static void test_very_many_groups(void **state)
{
    static const enum step_kind kinds[] = { ONE_MOLECULE, DELETION, INSERTION };
    (void)state;
    struct test_case input = make(&recipes[0]);
    struct erg_atom_set sets[2 * 300];
    for (size_t k = 0; k < ERG_COUNT(sets); k++)
        sets[k] = (struct erg_atom_set){ 1, atoms_from(k % 2 ? 1 + k / 2 % (input.atoms - 1) : 0, 1), NULL };
    const struct erg_custom force = { ERG_CUSTOM_NONBONDED,         "groups",    "1e4 + 5*r", .rows = input.atoms,
                                      .set_count = ERG_COUNT(sets), .sets = sets };
    assert_ok(erg_model_add_custom(input.model, &force));
    (void)checked_sweep(&input, false, ERG_DOUBLE);
    struct walk walk = walk_start(shared_daemon(), input, ERG_MIXED);
    walk_check_steps(&walk, kinds, ERG_COUNT(kinds), 1);
    walk_end(&walk);
}

static void test_sweeps_with_absent_molecules(void **state)
{
    const struct trial *trial = *state;
    struct walk walk = walk_start(shared_daemon(), make(trial->row), ERG_DOUBLE);
    walk.now.present[0] = walk.now.present[walk.molecules / 2] = 0;
    assert_int_equal(walk_set(&walk, NULL), ERG_OK);
    const struct erg_sweep_request sweep = sweep_for(&walk.input, 100);
    struct erg_chain chain;
    assert_ok(erg_sweep(walk.handle, &sweep, &chain));
    assert_int_equal(chain.volumes_accepted > 0, sweep.volume_interval > 0);
    assert_ok(erg_get_state(walk.handle, *walk.now.positions, walk.now.box, NULL, NULL));
    const struct known_energy fresh = walk_energy(&walk, &walk.now);
    assert_near(chain.energy, fresh.energy, fresh.tolerance);
    walk_end(&walk);
}

/* An epoch has 256 moves of restrained molecules at most, and here 8 of the 64 atoms are. */
static void test_same_bits(void **state)
{
    const struct trial *trial = *state;
    struct test_case input = make(SINGLE_ATOMS);
    const struct erg_chains whole = chains_of(&input, 3), halves = chains_of(&input, 1);
    struct erg_sweep_request sweep = sweep_for(&input, 2100);
    sweep.volume_interval = 100;
    sweep_alone(&input, &sweep, &whole, trial->precision);
    for (int half = 0; half < 2; half++) {
        sweep.moves = half ? 52 : 2048;
        sweep_alone(&input, &sweep, &halves, trial->precision);
    }
    assert_same_chains(&halves, &whole, input.atoms);
    case_free(&input);
}

/* Atoms that do not interact, each at the same place. */
static struct test_case ideal_atoms(size_t atoms, const double *box, double place)
{
    struct test_case input = case_blank(atoms, 1);
    for (size_t k = 0; k < 3 * atoms; k++)
        input.positions[k] = place;
    if (!box)
        return input;
    input.boxes = copy_of(box, sizeof(double[9]));
    assert_ok(erg_model_add_custom(input.model, &(struct erg_custom){ ERG_CUSTOM_BOND, "nothing", "0*r", ERG_PERIODIC,
                                                                      1, 2, .atoms = ATOMS(0, 1) }));
    return input;
}

/* A steady pull drags a dimer through a hundred boxes, further than an epoch's words reach. */
static void test_dragged_through_boxes(void **state)
{
    const struct trial *trial = *state;
    struct test_case input = ideal_atoms(2, VALUES(2, 0, 0, 0.5, 2, 0, -0.7, 0.9, 2), 0);
    input.positions[3] = 0.4;
    add_row(input.model, ERG_CONSTRAINTS, ATOMS(0, 1), VALUES(0.4));
    add_external(input.model, "50*(y^2 - z)", 2, ATOMS(0, 1));
    const struct erg_chains chains = chains_of(&input, 1);
    sweep_alone(&input, &(struct erg_sweep_request){ 20000, 1, KELVIN, 0.45, .rotation = 2 }, &chains,
                trial->precision);
    const double *at = chains.positions, energy = 50 * (at[1] * at[1] - at[2] + at[4] * at[4] - at[5]);
    assert_true(at[2] > 200);
    assert_near(hypot(hypot(at[3] - at[0], at[4] - at[1]), at[5] - at[2]), 0.4, 1e-6);
    assert_near(chains.chains->energy, energy, energy_tolerance(trial->precision, fabs(energy), 2));
    case_free(&input);
}

#define TETHERED 4
#define FREE 5
#define SAMPLES 256

static const struct tether {
    const char *name, *energy;
    bool boxed, centroids;
    double place;
} tethers[] = {
    { "with no box", "200*(x^2 + y^2 + z^2)", false, false, 0 },
    { "far away", "200*((x-1e6)^2 + (y-1e6)^2 + (z-1e6)^2)", false, false, 1e6 },
    { "by centroids with no box", "200*(x1^2 + y1^2 + z1^2)", false, true, 0 },
    { "outside a box", "200*((x-2)^2 + (y-2)^2 + (z-2)^2)", true, false, 2 },
    { "by the nearest image", "200*periodicdistance(x,y,z,0.3,0.3,0.3)^2", true, false, 0.3 },
};

/* Each tethered atom has 3/2 kT. It is no part of the gas, whose mean volume is (FREE + 1) kT / P. */
static void test_tethered_atoms(void **state)
{
    const struct tether *tether = ((const struct trial *)*state)->row;
    const double volume = 8, *box = tether->boxed ? VALUES(2, 0, 0, 0, 2, 0, 0, 0, 2) : NULL;
    struct test_case input = ideal_atoms(TETHERED + (box ? FREE : 0), box, tether->place);
    struct erg_atom_set sets[TETHERED];
    for (size_t k = 0; k < TETHERED; k++)
        sets[k] = (struct erg_atom_set){ 1, atoms_from(k, 1), (const double *)copy_of(VALUES(1), sizeof(double)) };
    const struct erg_custom force = { tether->centroids ? ERG_CUSTOM_CENTROID_BOND : ERG_CUSTOM_EXTERNAL,
                                      "tethers",
                                      tether->energy,
                                      .rows = TETHERED,
                                      .width = 1,
                                      .atoms = atoms_from(0, TETHERED),
                                      .set_count = tether->centroids ? TETHERED : 0,
                                      .sets = tether->centroids ? sets : NULL };
    assert_ok(erg_model_add_custom(input.model, &force));
    const struct erg_chains chains = chains_of(&input, SAMPLES);
    const double pressure = (FREE + 1) * KT / volume / ERG_BAR;
    sweep_alone(
        &input,
        &(struct erg_sweep_request){ box ? 600 : 100, 1, KELVIN, 0.15, 0, box ? 2 : 0, pressure, .volume_step = 0.15 },
        &chains, ERG_MIXED);
    double energies = 0, volumes = 0;
    for (size_t k = 0; k < SAMPLES; k++) {
        energies += chains.chains[k].energy / SAMPLES;
        volumes += box ? volume_of(chains.boxes + 9 * k) / SAMPLES : 0;
    }
    assert_near(energies, 1.5 * TETHERED * KT, 4 * sqrt(1.5 * TETHERED / SAMPLES) * KT);
    if (box)
        assert_near(volumes, volume, 4 * volume / sqrt((FREE + 1) * SAMPLES));
    case_free(&input);
}

/* `context` holds its pid, and then 0. */
static int stop_the_daemon(void *context, double share_done)
{
    pid_t *pid = context;
    if (*pid && share_done > 0 && kill(*pid, SIGTERM) == 0)
        *pid = 0;
    return 0;
}

/* Its chains end at different times, and each with an evaluation that follows its positions. */
static void test_a_drain_finishes_a_sweep(void **state)
{
    (void)state;
    struct daemon daemon = daemon_start("{\"drain_s\": 3600}");
    struct test_case input = make(SINGLE_ATOMS);
    const struct erg_chains chains = chains_of(&input, 3);
    pid_t running = daemon.pid;
    struct erg_sweep_request sweep = sweep_for(&input, 1000);
    sweep.watcher = (struct erg_watcher){ stop_the_daemon, &running };
    erg_handle *handle = daemon_open(&daemon, input.model, ERG_MIXED);
    assert_ok(erg_set_timeout(handle, 20000));
    do {
        sweep.moves *= 2;
        assert_ok(erg_sweep_chains(handle, &sweep, &chains));
    } while (*(pid_t *)sweep.watcher.context);
    assert_int_equal(daemon_wait(&daemon), 0);
    erg_close(handle);
    assert_running_energies(&chains, &input, ERG_MIXED);
    case_free(&input);
}

int main(void)
{
    for (const struct recipe *recipe = recipes; recipe < recipes + ERG_COUNT(recipes); recipe++) {
        add_test(text_of("trials: %s", recipe->name), test_every_kind_of_move, recipe);
        add_test(text_of("sweeps: %s", recipe->name), test_running_energies, recipe);
        if (recipe->atoms == SEARCHED)
            continue;
        add_test(text_of("insertions: %s", recipe->name), test_absent_molecules, recipe);
        add_test(text_of("absent molecules: %s", recipe->name), test_sweeps_with_absent_molecules, recipe);
    }
    add_test_in_each_precision("parameters change under a state", test_parameters_change_under_a_state, NULL);
    add_test("very many groups", test_very_many_groups, NULL);
    add_test("steep potentials", test_steep_potentials, NULL);
    add_test("the same box changes nothing", test_the_same_box_changes_nothing, NULL);
    add_test_in_each_precision("the same bits", test_same_bits, NULL);
    add_test_in_each_precision("dragged through boxes", test_dragged_through_boxes, NULL);
    for (const struct tether *tether = tethers; tether < tethers + ERG_COUNT(tethers); tether++)
        add_test(text_of("atoms tethered %s", tether->name), test_tethered_atoms, tether);
    add_test("a drain finishes a sweep", test_a_drain_finishes_a_sweep, NULL);
    return run_added_tests();
}
