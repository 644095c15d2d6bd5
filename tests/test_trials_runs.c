/* Long runs of trials: the running energy stays right, and nothing that happens to the daemon changes a bit. */
#include "tests/support/walk.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define KT 2.494
#define PEPTIDE_ATOMS 22 /* of ala2-pme; water follows */
#define MOST_ATOMS 9     /* in a molecule */
#define STRETCH 20000    /* moves */
#define KILLS 3

struct tally {
    size_t accepted;
    double sum; /* of the changes that were accepted */
};

/* Shifts a molecule whose atoms are neighbours in the model. Now and then it switches one instead, if `switching`. */
static double try_a_move(struct walk *walk, bool switching, struct tally *tally)
{
    size_t first = random_below(&walk->seed, walk->input.atoms), count = 0;
    const int32_t molecule = walk->molecule_of[first];
    while (first && walk->molecule_of[first - 1] == molecule)
        first--;
    int32_t atoms[MOST_ATOMS];
    double positions[MOST_ATOMS][3], shift[3], change;
    for (size_t k = 0; k < 3; k++)
        shift[k] = random_between(&walk->seed, -0.02, 0.02);
    for (size_t atom = first; atom < walk->input.atoms && walk->molecule_of[atom] == molecule; atom++, count++) {
        atoms[count] = (int32_t)atom;
        for (size_t k = 0; k < 3; k++)
            positions[count][k] = walk->now.positions[atom][k] + shift[k];
    }
    struct erg_move move = { ERG_MOVE_ATOMS, count, atoms, (size_t)molecule, *positions, NULL };
    if (!walk->now.present[molecule])
        move.kind = ERG_MOVE_INSERT;
    else if (switching && random_below(&walk->seed, 8) == 0)
        move.kind = ERG_MOVE_DELETE;
    assert_ok(erg_trial(walk->handle, &move, 1, &change));
    double chance = switching ? 0.9 * (change < 1e3) : exp(-change / KT);
    if (random_between(&walk->seed, 0, 1) < chance) {
        assert_ok(erg_commit(walk->handle, 0));
        memcpy(walk->now.positions + first, positions, count * sizeof *positions);
        walk->now.present[molecule] = move.kind != ERG_MOVE_DELETE;
        tally->accepted++;
        tally->sum += change;
    }
    return change;
}

static struct test_case water_with_pme(void)
{
    struct test_case solution = case_load("ala2-pme");
    bool *kept = allocate(solution.atoms, sizeof *kept);
    memset(kept + PEPTIDE_ATOMS, true, solution.atoms - PEPTIDE_ATOMS);
    struct test_case water = case_keep(&solution, kept);
    case_free(&solution);
    return water;
}

/* The handle takes fresh totals, which would hide a fault in the changes. So their plain sum is checked as well. */
static void test_running_energy(void **state)
{
    const char *given = getenv("ERG_TEST_MOVES");
    const enum erg_precision precision = ((const struct trial *)*state)->precision;
    const size_t moves = (given ? strtoul(given, NULL, 10) : STRETCH) / (precision == ERG_DOUBLE ? 4 : 1);
    watchdog(120 + (unsigned)(moves / 1000));
    struct walk walk = walk_start(shared_daemon(), water_with_pme(), precision);
    struct tally tally = { .sum = walk_energy(&walk, &walk.now).energy };
    for (size_t done = 0; done < moves; done += STRETCH) {
        const size_t stretch = ERG_MIN(moves - done, STRETCH);
        tally.accepted = 0;
        for (size_t move = 0; move < stretch; move++)
            try_a_move(&walk, false, &tally);
        require(tally.accepted >= stretch / 10 && tally.accepted <= stretch - stretch / 10);
        struct known_energy fresh = walk_energy(&walk, &walk.now);
        if (given)
            print_message("after %zu moves the sum is off by %g of %g kJ/mol\n", done + stretch,
                          tally.sum - fresh.energy, fresh.tolerance);
        assert_near(tally.sum, fresh.energy, fresh.tolerance);
        assert_state(&walk);
    }
    walk_end(&walk);
}

static const struct run {
    struct recipe recipe;
    size_t moves; /* The first is long enough to fill the library's journal of commits. */
} runs[] = {
    { { "lone atoms", 96, ERG_CUTOFF_PERIODIC, .no_bonded = true, .triclinic = true }, 6000 },
    { { "PME with a search", 3104, ERG_PME, .triclinic = true }, 600 },
    { { "Ewald", 64, ERG_EWALD, .charged = true }, 600 },
    { { "GB", 32, ERG_NO_CUTOFF, .gb = true }, 100 },
};

struct second_half {
    struct walk *walk;
    const double *want;
    size_t first, end;
};

static void follow(void *argument)
{
    const struct second_half *half = argument;
    for (size_t move = half->first; move < half->end; move++) {
        double change = try_a_move(half->walk, true, &(struct tally){ 0 });
        assert_same_bits(&change, &half->want[move], 1);
    }
}

static void test_same_bits(void **state)
{
    const struct trial *trial = *state;
    const struct run *run = trial->row;
    struct daemon daemon = daemon_start(NULL);
    struct walk calm = walk_start(&daemon, case_make(&run->recipe, 1, 3), trial->precision);
    double *want = allocate(run->moves, sizeof *want), energies[2];
    for (size_t move = 0; move < run->moves; move++)
        want[move] = try_a_move(&calm, true, &(struct tally){ 0 });

    struct walk walk = walk_start(&daemon, case_make(&run->recipe, 1, 3), trial->precision);
    for (size_t part = 0; part < KILLS; part++) {
        struct second_half half = { &walk, want, part * run->moves / KILLS, (part + 1) * run->moves / KILLS };
        if (part) {
            assert_int_equal(wait_child(fork_child(follow, &half)), 0);
            daemon_kill(&daemon);
            daemon_restart(&daemon);
        }
        follow(&half);
    }
    assert_ok(erg_get_state(calm.handle, NULL, NULL, NULL, &energies[0]));
    assert_ok(erg_get_state(walk.handle, NULL, NULL, NULL, &energies[1]));
    assert_same_bits(&energies[1], &energies[0], 1);
    walk_end(&calm);
    walk_end(&walk);
    daemon_stop(&daemon);
}

/* With no daemon, a trial fails. The commit that rode on it is not lost, and not made twice. */
static void test_outage(void **state)
{
    (void)state;
    struct daemon daemon = daemon_start(NULL);
    struct walk walk = walk_start(&daemon, case_make(&runs[2].recipe, 1, 3), ERG_MIXED);
    struct step step = walk_draw(&walk, ONE_MOLECULE);
    double change;
    assert_ok(erg_trial(walk.handle, &step.move, 1, &change));
    daemon_kill(&daemon);
    assert_ok(erg_commit(walk.handle, 0));
    walk.now = step.after;
    assert_ok(erg_set_timeout(walk.handle, 50));
    step = walk_draw(&walk, DELETION);
    require(erg_trial(walk.handle, &step.move, 1, &change) < 0);
    require(erg_set_state(walk.handle, *step.after.positions, step.after.box, step.after.present, NULL) < 0);
    assert_error(erg_commit(walk.handle, 0), ERG_E_ARGUMENT, "no trial");
    daemon_restart(&daemon);
    assert_ok(erg_set_timeout(walk.handle, -1));
    walk_check_steps(&walk, (const enum step_kind[]){ ONE_MOLECULE, DELETION }, 2, 2);
    walk_end(&walk);
    daemon_stop(&daemon);
}

/* In nm^3, for the example's argon at 150 K. */
static double second_virial_coefficient(void)
{
    const double step = 1e-3, kt = 0.0083144626 * 150;
    double sum = 0;
    for (int k = 0; k < 10000; k++) {
        double r = (k + 0.5) * step, s6 = pow(0.3405 / r, 6);
        sum -= 2 * M_PI * r * r * step * expm1(-4 * 0.996 * s6 * (s6 - 1) / kt);
    }
    return sum;
}

/* A dilute gas has activity = density exp(2 B density). Attraction adds 7 atoms to the ideal gas's 50, and the mean of
 * this run has a standard error of 0.6. */
static void test_example(void **state)
{
    (void)state;
    const double activity = 0.4, volume = 125, coefficient = second_virial_coefficient();
    double density = activity, mean = 0;
    for (int round = 0; round < 20; round++)
        density = activity * exp(-2 * coefficient * density);
    struct output output =
        run_program((const char *const[]){ "/usr/bin/env", text_of("ERG_SOCKET=%s", shared_daemon()->socket),
                                           built_path("examples/gcmc"), "0.4", "100000", NULL });
    assert_int_equal(output.status, 0);
    char *at = strchrnul(output.out, '\n');
    for (int row = 1; row <= 10; row++) {
        assert_near(strtod(at, &at), 10000 * row, 0);
        mean += (row > 1) * strtod(at, &at) / 9;
        require(isfinite(strtod(at, &at)));
    }
    assert_near(mean, density * volume, 2.5);
}

int main(void)
{
    for (size_t k = 0; k < ERG_COUNT(runs); k++)
        add_test(text_of("the same bits after kills and forks: %s", runs[k].recipe.name), test_same_bits, &runs[k]);
    add_test("an outage", test_outage, NULL);
    add_test_in_each_precision("the running energy", test_running_energy, NULL);
    add_test("the grand-canonical example", test_example, NULL);
    return run_added_tests();
}
