/* Pose scores and binding energies, against three plain evaluations in double precision. */
#include "tests/support/physics.h"

#include <math.h>
#include <string.h>

#define POSES 7
#define SEARCHED 0 /* atoms: just enough for the engine to search for neighbours */

struct kind {
    struct recipe recipe;
    int32_t every;   /* The ligand is one molecule in so many; if 0, two from the middle. */
    bool restrained; /* by rows between the two */
};

static const struct kind kinds[] = {
    { .recipe = { "vacuum", 200, ERG_NO_CUTOFF, .shuffled = true, .urey_bradleys = true, .impropers = true,
                  .cmaps = true } },
    { .recipe = { "virtual sites and a table", 96, ERG_NO_CUTOFF, .sites = ALL_SITES, .lj_types = 5, .r4 = true } },
    { .recipe = { "a cutoff, far out", 200, ERG_CUTOFF_NONPERIODIC, .switched = true, .offset = 100 } },
    { .recipe = { "a reaction field", 200, ERG_CUTOFF_PERIODIC, .sites = ALL_SITES } },
    { .recipe = { "a turned, skewed box", 200, ERG_CUTOFF_PERIODIC, .skewed = true, .rotated = true,
                  .switched = true } },
    { .recipe = { "exceptions between the two", 64, ERG_NO_CUTOFF, .far_exclusions = true } },
    { .recipe = { "OBC2", 304, ERG_NO_CUTOFF, .gb = true, .shuffled = true, .gb_buried = true } },
    { .recipe = { "HCT with salt", 96, ERG_NO_CUTOFF, .gb = true, .gb_form = ERG_GB_HCT, .salt = true,
                  .gb_own_charges = true } },
    { .recipe = { "GB with necks", 96, ERG_NO_CUTOFF, .gb = true, .gb_form = ERG_GB_TANH, .necks = true,
                  .sites = PAIR_SITES } },
    { .recipe = { "GB with a cutoff", 96, ERG_CUTOFF_NONPERIODIC, .gb = true } },
    { .recipe = { "GB with custom forces", 96, ERG_CUTOFF_PERIODIC, .gb = true, .cmaps = true,
                  .customs = ALL_CUSTOMS } },
    { .recipe = { "GB with a search", SEARCHED, ERG_CUTOFF_NONPERIODIC, .gb = true }, .restrained = true },
    { .recipe = { "GB with a restraint", 304, ERG_NO_CUTOFF, .gb = true, .gb_form = ERG_GB_TANH, .necks = true,
                  .salt = true, .far_exclusions = true },
      .restrained = true },
    { .recipe = { "GB with a scattered ligand and custom forces", 200, ERG_NO_CUTOFF, .gb = true,
                  .customs = ALL_CUSTOMS },
      .every = 3 },
    { .recipe = { "GB with a search and a large ligand", SEARCHED, ERG_CUTOFF_PERIODIC, .gb = true, .skewed = true,
                  .salt = true, .far_exclusions = true },
      .every = 3 },
    { .recipe = { "GB with a search and custom forces", SEARCHED, ERG_CUTOFF_PERIODIC, .gb = true, .cutoff = 0.6,
                  .customs = ALL_CUSTOMS },
      .every = 15 },
    { .recipe = { "Ewald", 64, ERG_EWALD, .charged = true } },
    { .recipe = { "Ewald with a search", SEARCHED, ERG_EWALD, .charged = true, .skewed = true, .mesh = { 4, 3, 5 } },
      .every = 20 },
    { .recipe = { "PME", 120, ERG_PME, .charged = true, .skewed = true, .switched = true, .lj_types = 5,
                  .mesh = { 5, 12, 7 } } },
    { .recipe = { "PME with a search", SEARCHED, ERG_PME, .sites = ALL_SITES, .triclinic = true, .rotated = true } },
    { .recipe = { "PME with a restraint", 200, ERG_PME, .charged = true, .skewed = true, .rotated = true,
                  .sites = ALL_SITES, .cmaps = true },
      .restrained = true },
    { .recipe = { "PME with a large ligand", SEARCHED, ERG_PME, .charged = true, .skewed = true, .shuffled = true,
                  .far_exclusions = true },
      .every = 3,
      .restrained = true },
    { .recipe = { "LJPME", 96, ERG_LJPME, .charged = true, .skewed = true }, .every = 2 },
    { .recipe = { "LJPME with exceptions between the two", 96, ERG_LJPME, .charged = true, .skewed = true,
                  .far_exclusions = true } },
    { .recipe = { "a large ligand in vacuum", 600, ERG_NO_CUTOFF, .shuffled = true, .far_exclusions = true },
      .every = 2 },
    { .recipe = { "a restraint, with a search and no box", SEARCHED, ERG_CUTOFF_NONPERIODIC, .gap = 30 },
      .restrained = true },
    { .recipe = { "custom forces", 96, ERG_CUTOFF_PERIODIC, .customs = ALL_CUSTOMS } },
    { .recipe = { "custom forces in vacuum", 96, ERG_NO_CUTOFF, .customs = ALL_CUSTOMS }, .every = 3 },
    { .recipe = { "custom forces with PME and a search", SEARCHED, ERG_PME, .charged = true, .skewed = true,
                  .cutoff = 0.6, .customs = ALL_CUSTOMS },
      .every = 15 },
};

struct complex_case {
    struct test_case input;
    int32_t *molecule_of, *ligand, every;
    size_t count, molecules;
    erg_handle *whole, *alone[2]; /* in double precision; the last two, of the receptor and the ligand */
};

static bool in_ligand(const struct complex_case *made, size_t atom)
{
    const int32_t molecule = made->molecule_of[atom];
    return made->every ? molecule % made->every == 1 : molecule == 2 || molecule == 5;
}

static erg_handle *open_piece(const struct complex_case *made, bool ligand)
{
    const erg_model *model = made->input.model;
    int32_t *places = allocate(model->atoms, sizeof *places), count = 0;
    for (size_t atom = 0; atom < model->atoms; atom++)
        places[atom] = in_ligand(made, atom) == ligand ? count++ : -1;
    struct test_case piece = case_blank((size_t)count, 1);
    memcpy(piece.model->settings, model->settings, sizeof model->settings);
    memcpy(piece.model->box, model->box, sizeof model->box);
    for (int table = 0; table < ERG_TABLE_COUNT; table++) {
        const struct erg_table_shape *shape = &erg__tables[table];
        const struct erg_rows *rows = &model->tables[table];
        for (size_t row = 0; row < rows->count; row++) {
            int32_t atoms[8];
            bool kept = shape->atoms || shape->lookup || places[row] >= 0;
            for (int k = 0; k < shape->atoms; k++)
                kept &= (atoms[k] = places[rows->atoms[row * shape->atoms + k]]) >= 0;
            if (kept)
                add_row(piece.model, table, shape->atoms ? atoms : NULL, rows->values + row * shape->values);
        }
    }
    erg_handle *handle = daemon_open(shared_daemon(), piece.model, ERG_DOUBLE);
    case_free(&piece);
    return handle;
}

/* None follows bonds, so in a box they all see whole molecules. */
static void restrain(const struct complex_case *made)
{
    int32_t anchors[2], found = 0;
    for (int32_t atom = (int32_t)made->input.atoms / 2; found < 2; atom++)
        if (!in_ligand(made, (size_t)atom))
            anchors[found++] = atom;
    const int32_t *ligand = made->ligand;
    add_row(made->input.model, ERG_BONDS, ATOMS(ligand[1], anchors[0]), VALUES(0.7, 3));
    add_row(made->input.model, ERG_ANGLES, ATOMS(anchors[1], anchors[0], ligand[1]), VALUES(1.5, 20));
    add_row(made->input.model, ERG_TORSIONS, ATOMS(anchors[1], anchors[0], ligand[1], ligand[2]), VALUES(1, 0.3, 8));
}

static struct complex_case complex_of(const struct kind *kind, size_t frames)
{
    struct recipe recipe = kind->recipe;
    if (recipe.atoms == SEARCHED)
        recipe.atoms = on_gpu() ? 3008 : 904;
    struct complex_case made = { .input = case_make(&recipe, frames, seed_of(&recipe)), .every = kind->every };
    made.molecule_of = allocate(made.input.atoms, sizeof(int32_t));
    made.ligand = allocate(made.input.atoms, sizeof(int32_t));
    made.molecules = (size_t)erg_model_molecules(made.input.model, made.molecule_of);
    for (size_t atom = 0; atom < made.input.atoms; atom++)
        if (in_ligand(&made, atom))
            made.ligand[made.count++] = (int32_t)atom;
    if (kind->restrained)
        restrain(&made);
    made.whole = daemon_open(shared_daemon(), made.input.model, ERG_DOUBLE);
    for (int ligand = 0; ligand < 2 && !recipe.customs; ligand++)
        made.alone[ligand] = open_piece(&made, ligand);
    return made;
}

static void complex_free(struct complex_case *made)
{
    erg_close(made->whole);
    erg_close(made->alone[0]);
    erg_close(made->alone[1]);
    case_free(&made->input);
}

static double *rows_of(const struct complex_case *made, const double *frame, bool ligand)
{
    double *rows = allocate(made->input.atoms, sizeof(double[3])), *next = rows;
    for (size_t atom = 0; atom < made->input.atoms; atom++)
        if (in_ligand(made, atom) == ligand)
            next = mempcpy(next, frame + 3 * atom, sizeof(double[3]));
    return rows;
}

/* With custom forces, the other piece is absent from a state. */
static double energy_alone(const struct complex_case *made, const double *frame, const double *box, bool ligand)
{
    double energy = NAN;
    uint8_t *present = allocate(made->molecules, 1);
    for (size_t atom = 0; atom < made->input.atoms; atom++)
        present[made->molecule_of[atom]] = in_ligand(made, atom) == ligand;
    assert_ok(made->alone[0] ? erg_energy(made->alone[ligand], rows_of(made, frame, ligand), box, &energy, NULL)
                             : erg_set_state(made->whole, frame, box, present, &energy));
    return energy;
}

struct wanted {
    int status;
    double interaction, internal, allowed, *forces;
};

static struct wanted three_evaluations(const struct complex_case *made, const double *frame, const double *box,
                                       enum erg_precision precision)
{
    const erg_model *model = made->input.model;
    double energy, *forces = allocate(model->atoms, sizeof(double[3])), terms[2 * ERG_TERM_COUNT] = { 0 }, size = 0;
    int32_t status;
    assert_ok(
        erg_evaluate(made->whole, &(struct erg_request){ 1, frame, box, &energy, &status, terms, .forces = forces }));
    for (size_t term = 0; term < ERG_COUNT(terms); term++)
        size += fabs(terms[term]);
    struct wanted want = { status, .internal = energy_alone(made, frame, box, true),
                           .forces = rows_of(made, forces, 1) };
    want.interaction = energy - energy_alone(made, frame, box, false) - want.internal;
    want.allowed = model->tables[ERG_GB].count || precision == ERG_DOUBLE
                       ? energy_tolerance(precision, size, model->atoms)
                       : difference_tolerance(want.interaction);
    return want;
}

static struct erg_poses room_for(const double *positions, size_t count, size_t atoms, bool forces)
{
    return (struct erg_poses){ count,
                               positions,
                               allocate(count, sizeof(double)),
                               allocate(count, sizeof(double)),
                               allocate(count, sizeof(int32_t)),
                               .forces = forces ? allocate(count * atoms, sizeof(double[3])) : NULL };
}

static erg_handle *open_scorer(const struct daemon *daemon, const struct complex_case *made,
                               enum erg_precision precision)
{
    erg_handle *handle = daemon_open(daemon, made->input.model, precision);
    double *receptor = copy_of(made->input.positions, made->input.atoms * sizeof(double[3])), energy;
    for (size_t k = 0; k < made->count; k++)
        receptor[3 * (size_t)made->ligand[k]] = NAN;
    assert_ok(erg_set_ligand(handle, made->count, made->ligand));
    assert_int_equal(erg_set_receptor(handle, receptor, made->input.boxes, &energy), ERG_OK);
    const double want = energy_alone(made, made->input.positions, made->input.boxes, false);
    assert_near(energy, want, 1e-5 * fabs(want) + 0.05);
    return handle;
}

/* Moves the whole ligand: not at all, a little, into two close contacts, onto an atom, far away, and past the
 * reach of a kept receptor's words. */
static double *posed_frame(const struct complex_case *made, size_t pose)
{
    static const double GAPS[POSES] = { [2] = 0.12, [3] = 0.04, [4] = 0 };
    const double *start = made->input.positions;
    double *frame = copy_of(start, made->input.atoms * sizeof(double[3]));
    for (size_t axis = 0; axis < 3; axis++) {
        const double shift = pose < 2    ? 0.02 * (double)pose
                             : pose == 5 ? 37.5
                             : pose == 6 ? 7e4
                                         : start[axis] - start[3 * (size_t)made->ligand[0] + axis] + GAPS[pose] * !axis;
        for (size_t k = 0; k < made->count; k++)
            frame[3 * (size_t)made->ligand[k] + axis] += shift;
    }
    return frame;
}

static void assert_cycles(const struct erg_poses *got, const struct erg_poses *want, size_t atoms)
{
    for (size_t pose = 0; pose < got->count; pose++) {
        assert_same_bits(got->interactions + pose, want->interactions + pose % POSES, 1);
        assert_same_bits(got->internals + pose, want->internals + pose % POSES, 1);
        assert_same_bits(got->forces + 3 * atoms * pose, want->forces + 3 * atoms * (pose % POSES), 3 * atoms);
    }
}

static void test_scores(void **state)
{
    const struct trial *trial = *state;
    const struct kind *kind = trial->row;
    struct complex_case made = complex_of(kind, 2);
    const size_t numbers = 3 * made.count;
    double *positions = allocate(POSES + 1, numbers * sizeof(double));
    for (size_t pose = 0; pose < POSES; pose++)
        memcpy(positions + pose * numbers, rows_of(&made, posed_frame(&made, pose), true), numbers * sizeof(double));
    positions[POSES * numbers] = INFINITY;
    erg_handle *handle = open_scorer(shared_daemon(), &made, trial->precision);
    const struct erg_poses got = room_for(positions, POSES + 1, made.count, true);
    assert_ok(erg_score(handle, &got));
    for (size_t pose = 0; pose < POSES; pose++) {
        const struct wanted want =
            three_evaluations(&made, posed_frame(&made, pose), made.input.boxes, trial->precision);
        const struct erg_poses alone = room_for(positions + pose * numbers, 1, made.count, false);
        assert_ok(erg_score(handle, &alone));
        assert_same_bits(alone.interactions, got.interactions + pose, 1);
        assert_same_bits(alone.internals, got.internals + pose, 1);
        assert_int_equal(got.statuses[pose], want.status);
        if (want.status != ERG_OK) {
            assert_true(got.interactions[pose] == INFINITY && got.forces[pose * numbers] == 0);
            continue;
        }
        assert_near(got.interactions[pose], want.interaction, want.allowed);
        assert_near(got.internals[pose], want.internal,
                    energy_tolerance(trial->precision, fabs(want.internal), made.count));
        assert_forces(got.forces + pose * numbers, want.forces, made.count, trial->precision);
    }
    assert_true(got.statuses[4] == ERG_CLASH || kind->recipe.far_exclusions); /* which may part those two atoms */
    assert_true(got.statuses[POSES] == ERG_INVALID && isnan(got.interactions[POSES]));

    double interactions[2], terms[2 * ERG_TERM_COUNT], sum = 0;
    assert_ok(erg_binding_energies(
        handle, &(struct erg_complexes){ 2, made.input.positions, made.input.boxes, interactions, .terms = terms }));
    for (size_t frame = 0; frame < 2; frame++) {
        const struct wanted want = three_evaluations(&made, case_positions(&made.input, frame),
                                                     case_box(&made.input, frame), trial->precision);
        assert_near(interactions[frame], want.interaction, want.allowed);
    }
    for (size_t term = 0; erg_binding_term_name(made.input.model, term); term++)
        sum += terms[term];
    assert_near(sum, interactions[0], 1e-9);

    const struct erg_poses again = room_for(positions, POSES, made.count, true); /* Those frames took the areas. */
    assert_ok(erg_score(handle, &again));
    assert_cycles(&again, &got, made.count);
    erg_close(handle);
    complex_free(&made);
}

/* They cycle through the poses of posed_frame(), so some go each way. */
static struct erg_poses many_poses(const struct complex_case *made, size_t count, bool forces)
{
    const size_t bytes = made->count * sizeof(double[3]);
    char *positions = allocate(count, bytes);
    for (size_t pose = 0; pose < count; pose++)
        memcpy(positions + pose * bytes,
               pose < POSES ? (void *)rows_of(made, posed_frame(made, pose), true) : positions + pose % POSES * bytes,
               bytes);
    return room_for((double *)positions, count, made->count, forces);
}

static int stop_at_once(void *context, double share_done)
{
    return context || share_done >= 0;
}

/* Its looks are full, while those of a few poses are cut up among the units. */
static void test_a_batch_larger_than_the_lane(void **state)
{
    (void)state;
    struct complex_case made =
        complex_of(&(struct kind){ .recipe = { "three stretches", 304, .method = ERG_NO_CUTOFF } }, 1);
    erg_handle *handle = open_scorer(shared_daemon(), &made, ERG_MIXED);
    struct erg_poses few = many_poses(&made, POSES, true), many = many_poses(&made, 10007, true);
    many.watcher.progress = stop_at_once;
    assert_error(erg_score(handle, &many), ERG_E_CANCELLED, "cancelled");
    many.watcher.progress = NULL;
    assert_ok(erg_score(handle, &few));
    assert_ok(erg_score(handle, &many));
    assert_cycles(&many, &few, made.count);
    erg_close(handle);
    complex_free(&made);
}

struct survivor {
    erg_handle *handle;
    struct erg_poses want, got;
    size_t atoms;
};

static void score_again(void *argument)
{
    const struct survivor *survivor = argument;
    memset(survivor->got.interactions, 0, survivor->got.count * sizeof(double));
    assert_ok(erg_score(survivor->handle, &survivor->got));
    assert_cycles(&survivor->got, &survivor->want, survivor->atoms);
}

/* Each has something else in the engine's memory. */
static const struct kind kept_kinds[] = {
    { .recipe = { "GB's receptor outlasts a fork and a restart", 48, ERG_NO_CUTOFF, .gb = true } },
    { .recipe = { "so do a mesh and its Green's function", 48, ERG_PME, .mesh = { 8, 9, 10 } } },
    { .recipe = { "so does a restrained ligand's mesh", 48, ERG_PME, .mesh = { 8, 9, 10 } }, .restrained = true },
    { .recipe = { "so do a sort and the waves", SEARCHED, ERG_EWALD, .mesh = { 3, 2, 3 } }, .restrained = true },
    { .recipe = { "so do a sort and its screening", SEARCHED, ERG_CUTOFF_NONPERIODIC, .gb = true } },
};

static void test_the_receptor_outlasts_a_fork_and_a_restart(void **state)
{
    struct complex_case made = complex_of(((const struct trial *)*state)->row, 1);
    struct daemon daemon = daemon_start(NULL);
    struct survivor survivor = { open_scorer(&daemon, &made, ERG_MIXED), many_poses(&made, POSES, true),
                                 many_poses(&made, 40, true), made.count };
    assert_ok(erg_score(survivor.handle, &survivor.want));
    assert_int_equal(wait_child(fork_child(score_again, &survivor)), 0);
    daemon_kill(&daemon);
    daemon_restart(&daemon);
    score_again(&survivor);
    erg_close(survivor.handle);
    daemon_stop(&daemon);
    complex_free(&made);
}

static void test_a_new_receptor_replaces_the_old(void **state)
{
    (void)state;
    for (const struct kind *kind = kept_kinds + 1; kind < kept_kinds + ERG_COUNT(kept_kinds); kind++) {
        struct complex_case made = complex_of(kind, 2);
        erg_handle *handle = open_scorer(shared_daemon(), &made, ERG_MIXED);
        for (size_t frame = 0; frame < 2; frame++) {
            const double *positions = case_positions(&made.input, frame), *box = case_box(&made.input, frame);
            const struct erg_poses got = room_for(rows_of(&made, positions, true), 1, made.count, false);
            const struct wanted want =
                three_evaluations(&made, positions, box, kind->recipe.gb ? ERG_MIXED : ERG_DOUBLE);
            assert_int_equal(erg_set_receptor(handle, positions, box, NULL), ERG_OK);
            assert_ok(erg_score(handle, &got));
            assert_near(*got.interactions, want.interaction, want.allowed);
            assert_near(*got.internals, want.internal, want.allowed);
        }
        erg_close(handle);
        complex_free(&made);
    }
}

/* Two ions 0.5 nm apart. The ligand's charge is lambda, and a spring of lambda r^2 may join them. */
static void test_the_handle_s_values_apply(void **state)
{
    (void)state;
    for (int spring = 0; spring < 2; spring++) {
        struct test_case ions = case_blank(2, 1);
        assert_ok(erg_model_add(ions.model, ERG_NONBONDED, 2, NULL, VALUES(1, 0.1, 0, 0, 0.1, 0), 0));
        assert_ok(erg_model_add_parameter(ions.model, "lambda", 1));
        add_row(ions.model, ERG_ATOM_OFFSETS, ATOMS(1), VALUES(0, 1, 0, 0));
        const struct erg_custom force = { ERG_CUSTOM_BOND, .energy = "lambda*r^2", .rows = 1, .atoms = ATOMS(0, 1) };
        assert_ok(spring ? erg_model_add_custom(ions.model, &force) : 0);
        erg_handle *handle = daemon_open(shared_daemon(), ions.model, ERG_MIXED);
        const struct erg_poses pose = room_for(VALUES(0, 0.5, 0), 1, 1, false);
        assert_ok(erg_set_ligand(handle, 1, ATOMS(1)));
        assert_ok(erg_set_receptor(handle, ions.positions, NULL, NULL));
        for (int lambda = 1; lambda > -4; lambda -= 4) {
            assert_ok(erg_set_parameter(handle, "lambda", lambda));
            assert_ok(erg_score(handle, &pose));
            assert_near(*pose.interactions, lambda * (COULOMB_CONSTANT / 0.5 + spring * 0.25), 1e-3);
            assert_near(*pose.internals, 0, 1e-9);
        }
        erg_close(handle);
        case_free(&ions);
    }
}

/* Thousands of atoms with two charges, whose large pair energies nearly cancel. Their rounding must not add up. */
static void test_equal_charges_keep_their_accuracy(void **state)
{
    (void)state;
    enum { RECEPTOR = 3000, PLACES = 64 };
    static const double CHARGES[3] = { 0.5973, -0.5973 / 2, -0.5973 / 2 }, PROBE = 0.1357;
    struct test_case made = case_blank(RECEPTOR + 1, 1);
    double *places = allocate(PLACES, sizeof(double[3]));
    uint64_t seed = 1;
    for (size_t atom = 0; atom <= RECEPTOR; atom++) {
        add_row(made.model, ERG_NONBONDED, NULL, VALUES(atom < RECEPTOR ? CHARGES[atom % 3] + 1e-4 : PROBE, 0.1, 0));
        for (size_t axis = 0; axis < 3; axis++)
            made.positions[3 * atom + axis] = random_between(&seed, axis ? -2 : 0.3, 2);
    }
    for (size_t k = 0; k < (size_t)3 * PLACES; k++)
        places[k] = random_between(&seed, -0.3, 0);
    erg_handle *handle = daemon_open(shared_daemon(), made.model, ERG_MIXED);
    const struct erg_poses got = room_for(places, PLACES, 1, false);
    assert_ok(erg_set_ligand(handle, 1, ATOMS(RECEPTOR)));
    assert_int_equal(erg_set_receptor(handle, made.positions, NULL, NULL), ERG_OK);
    assert_ok(erg_score(handle, &got));
    for (size_t pose = 0; pose < PLACES; pose++) {
        const double *from = places + 3 * pose;
        double want = 0;
        for (size_t atom = 0; atom < RECEPTOR; atom++) {
            const double *to = made.positions + 3 * atom;
            want += COULOMB_CONSTANT * PROBE * (CHARGES[atom % 3] + 1e-4) /
                    hypot(hypot(to[0] - from[0], to[1] - from[1]), to[2] - from[2]);
        }
        assert_near(got.interactions[pose], want, difference_tolerance(want));
    }
    erg_close(handle);
    case_free(&made);
}

static void test_mistakes_are_named(void **state)
{
    (void)state;
    struct test_case ions = case_blank(4, 1);
    assert_ok(erg_model_add(ions.model, ERG_NONBONDED, 4, NULL, VALUES(1, 0, 0, 1, 0, 0, 1, 0, 0, 1, 0, 0), 0));
    add_row(ions.model, ERG_BONDS, ATOMS(1, 2), VALUES(0.1, 2e5));
    erg_handle *handle = daemon_open(shared_daemon(), ions.model, ERG_MIXED);
    const struct erg_poses pose = room_for(VALUES(1, 1, 1), 1, 1, false);
    assert_error(erg_score(handle, &pose), ERG_E_ARGUMENT, "erg_set_ligand");
    assert_error(erg_set_ligand(handle, 1, ATOMS(2)), ERG_E_ARGUMENT, "bond between atoms 2 and 1");
    assert_error(erg_set_ligand(handle, 0, NULL), ERG_E_ARGUMENT, "no atoms");
    assert_error(erg_set_ligand(handle, 4, ATOMS(0, 1, 2, 3)), ERG_E_ARGUMENT, "no receptor");
    assert_error(erg_set_ligand(handle, 2, ATOMS(2, 1)), ERG_E_ARGUMENT, "must rise");
    assert_error(erg_set_ligand(handle, 1, ATOMS(4)), ERG_E_ARGUMENT, "atom 4 is out of range");
    assert_ok(erg_set_ligand(handle, 1, ATOMS(0)));
    assert_error(erg_score(handle, &pose), ERG_E_ARGUMENT, "no receptor yet");
    for (int status = ERG_CLASH; status <= ERG_INVALID; status++) {
        ions.positions[9] = status == ERG_INVALID ? NAN : 0;
        assert_int_equal(erg_set_receptor(handle, ions.positions, NULL, NULL), status);
        assert_ok(erg_score(handle, &pose));
        assert_int_equal(*pose.statuses, status);
    }
    erg_close(handle);
    case_free(&ions);
}

int main(void)
{
    for (size_t k = 0; k < ERG_COUNT(kinds); k++)
        add_test_in_each_precision(kinds[k].recipe.name, test_scores, &kinds[k]);
    add_test("a batch larger than the lane", test_a_batch_larger_than_the_lane, NULL);
    for (size_t k = 0; k < ERG_COUNT(kept_kinds); k++)
        add_test(kept_kinds[k].recipe.name, test_the_receptor_outlasts_a_fork_and_a_restart, &kept_kinds[k]);
    add_test("a new receptor and box replace what was kept", test_a_new_receptor_replaces_the_old, NULL);
    add_test("the handle's values apply", test_the_handle_s_values_apply, NULL);
    add_test("equal charges keep their accuracy", test_equal_charges_keep_their_accuracy, NULL);
    add_test("mistakes are named", test_mistakes_are_named, NULL);
    return run_added_tests();
}
