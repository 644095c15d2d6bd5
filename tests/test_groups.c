/* Energies by pairs of groups and by atom, through liberg. */
#include "protocol/frame.h"
#include "protocol/group_record.h"
#include "tests/support/by_hand.h"
#include "tests/support/garbage.h"
#include "tests/support/physics.h"

#include <math.h>
#include <string.h>

static struct erg_group_request request_for(const struct test_case *input, size_t frames, size_t groups,
                                            const int32_t *group_of)
{
    const size_t room = frames * ERG_MIN(groups * (groups + 1) / 2, 250 * groups);
    return (struct erg_group_request){
        .frames = frames,
        .positions = input->positions,
        .boxes = input->boxes,
        .groups = groups,
        .group_of = group_of,
        .totals = allocate(frames, sizeof(double)),
        .remainders = allocate(frames, sizeof(double)),
        .statuses = allocate(frames, sizeof(int32_t)),
        .pairs = allocate(room + 1, sizeof(struct erg_group_pair)),
        .room = room,
        .counts = allocate(frames, sizeof(size_t)),
        .atom_energies = allocate(frames * input->atoms, sizeof(double)),
    };
}

/* Runs of `run` atoms go to the groups in turn. */
static int32_t *dealt(size_t atoms, size_t run, size_t groups)
{
    int32_t *group_of = allocate(atoms, sizeof *group_of);
    for (size_t atom = 0; atom < atoms; atom++)
        group_of[atom] = (int32_t)(atom / run % groups);
    return group_of;
}

static struct erg_group_request split(erg_handle *handle, const struct test_case *input, size_t groups,
                                      const int32_t *group_of, double tolerance)
{
    const struct erg_group_request request = request_for(input, 1, groups, group_of);
    assert_ok(erg_groups(handle, &request));
    assert_int_equal(request.statuses[0], ERG_OK);
    double of_pairs = request.remainders[0], of_atoms = 0;
    for (const struct erg_group_pair *pair = request.pairs; pair < request.pairs + request.counts[0]; pair++) {
        require(pair->a <= pair->b);
        require(pair == request.pairs || pair[-1].a < pair->a || (pair[-1].a == pair->a && pair[-1].b < pair->b));
        of_pairs += pair->parts[0] + pair->parts[1] + pair->parts[2] + pair->parts[3];
    }
    for (size_t atom = 0; atom < input->atoms; atom++)
        of_atoms += request.atom_energies[atom];
    assert_near(of_pairs, request.totals[0], tolerance);
    assert_near(of_atoms, request.totals[0], tolerance);
    return request;
}

static void pairs_and_own_energies_match_openmm(void **state)
{
    const struct trial *trial = *state;
    struct test_case input = case_load(trial->row);
    cJSON *all = parse_json(read_text(data_path("groups.json")));
    const cJSON *expected = cJSON_GetObjectItem(all, trial->row);
    const double *cuts = json_numbers(expected, "cuts", 4), *between = json_numbers(expected, "between", 3);
    int32_t *group_of = allocate(input.atoms, sizeof *group_of);
    for (size_t atom = 0; atom < input.atoms; atom++)
        group_of[atom] = (double)atom >= cuts[3] ? ERG_NO_GROUP : ((double)atom >= cuts[1]) + ((double)atom >= cuts[2]);
    erg_handle *handle = daemon_open(shared_daemon(), input.model, trial->precision);
    const double tolerance = case_tolerance(&input, 0, trial->precision);
    const struct erg_group_request got = split(handle, &input, 3, group_of, tolerance);
    assert_near(got.totals[0], case_total(&input, 0), tolerance);
    assert_int_equal(got.counts[0], 6);
    for (const struct erg_group_pair *pair = got.pairs; pair < got.pairs + 6; pair++) {
        const cJSON *alone = cJSON_GetArrayItem(cJSON_GetObjectItem(expected, "alone"), pair->a);
        if (pair->a != pair->b)
            assert_near(pair->energy, between[pair->a + pair->b - 1], tolerance);
        else if (!cJSON_IsNull(alone))
            assert_near(pair->energy, alone->valuedouble, tolerance);
    }
    erg_close(handle);
    cJSON_Delete(all);
    case_free(&input);
}

static const struct recipe RECIPES[] = {
    { "every row", 104, ERG_NO_CUTOFF, .urey_bradleys = true, .impropers = true, .cmaps = true, .sites = ALL_SITES },
    { "GB", 200, ERG_NO_CUTOFF, .gb = true, .shuffled = true },
    { "GB with necks and salt", 104, ERG_NO_CUTOFF, .gb = true, .gb_form = ERG_GB_TANH, .salt = true, .necks = true },
    { "tabled and skewed", 256, ERG_CUTOFF_PERIODIC, .lj_types = 4, .r4 = true, .switched = true, .skewed = true },
    { "Ewald", 104, ERG_EWALD, .charged = true, .triclinic = true },
    { "LJPME", 256, ERG_LJPME, .far_exclusions = true, .triclinic = true, .rotated = true },
    { "custom forces", 256, ERG_PME, .customs = ALL_CUSTOMS, .switched = true },
    { "searched PME", 3200, ERG_PME, .far_exclusions = true, .skewed = true, .cutoff = 0.7 },
    { "searched GB", 3200, ERG_CUTOFF_NONPERIODIC, .gb = true, .shuffled = true, .cutoff = 0.7 },
    { "searched custom forces", 3200, ERG_CUTOFF_PERIODIC, .customs = ALL_CUSTOMS, .cutoff = 0.6,
      .no_dispersion = true },
};

/* The oracle would take too long over a large model, so there the plain evaluation stands in for it. */
static struct result whole_energy(const struct test_case *input)
{
    return input->atoms < 1000 ? oracle(input, 0) : result_alone(input, ERG_DOUBLE);
}

static void assert_parts(const struct erg_group_pair *pair, const struct result *want, double tolerance)
{
    const double *terms = want->terms;
    assert_near(pair->energy, want->energy, tolerance);
    assert_near(pair->parts[ERG_GROUP_LJ], terms[ERG_TERM_LJ] + terms[ERG_TERM_LJ14] + terms[ERG_TERM_DISPERSION],
                tolerance);
    assert_near(pair->parts[ERG_GROUP_COULOMB], terms[ERG_TERM_COULOMB] + terms[ERG_TERM_COULOMB14], tolerance);
    assert_near(pair->parts[ERG_GROUP_GB], terms[ERG_TERM_GB], tolerance);
}

/* Group g of `fine` lies in group g % 3 of `coarse`. */
static void assert_merges(const struct erg_group_request *fine, const struct erg_group_request *coarse, int part,
                          double tolerance)
{
    double merged[3][3] = { 0 };
    for (const struct erg_group_pair *pair = fine->pairs; pair < fine->pairs + fine->counts[0]; pair++)
        merged[ERG_MIN(pair->a % 3, pair->b % 3)][ERG_MAX(pair->a % 3, pair->b % 3)] += pair->parts[part];
    for (const struct erg_group_pair *pair = coarse->pairs; pair < coarse->pairs + coarse->counts[0]; pair++)
        assert_near(merged[pair->a][pair->b], pair->parts[part], tolerance);
}

static void every_grouping_adds_up(void **state)
{
    const struct trial *trial = *state;
    const struct recipe *recipe = trial->row;
    struct test_case input = case_make(recipe, 1, seed_of(recipe));
    const size_t atoms = input.atoms;
    const struct result want = whole_energy(&input);
    const double tolerance = energy_tolerance(trial->precision, size_of_terms(&want), atoms);
    erg_handle *handle = daemon_open(shared_daemon(), input.model, trial->precision);
    const struct erg_group_request one = split(handle, &input, 1, dealt(atoms, 1, 1), tolerance);
    assert_near(one.totals[0], want.energy, tolerance);
    assert_parts(one.pairs, &want, tolerance);
    const size_t many = recipe->method >= ERG_EWALD ? 15 : ERG_CEIL_DIV(atoms, 5);
    const struct erg_group_request coarse = split(handle, &input, 3, dealt(atoms, 5, 3), tolerance);
    const struct erg_group_request fine = split(handle, &input, many, dealt(atoms, 5, many), tolerance);
    assert_merges(&fine, &coarse, ERG_GROUP_COULOMB, tolerance);
    assert_merges(&fine, &coarse, ERG_GROUP_GB, tolerance);
    if (!erg__model_has_dispersion_correction(input.model))
        assert_merges(&fine, &coarse, ERG_GROUP_LJ, tolerance);
    for (size_t atom = 0; atom < atoms; atom++)
        assert_near(fine.atom_energies[atom], one.atom_energies[atom], tolerance / sqrt((double)atoms));
    erg_close(handle);
    case_free(&input);
}

/* Their pairs are too many for one table. A custom force adds k / r^2. */
static void lone_atoms_match_the_formulas(void **state)
{
    enum { COUNT = 200, SIDE = 6 };
    const enum erg_precision precision = ((const struct trial *)*state)->precision;
    struct test_case input = case_blank(COUNT, 1);
    double charges[COUNT], shares[COUNT] = { 0 };
    uint64_t seed = 7;
    for (size_t atom = 0; atom < COUNT; atom++) {
        charges[atom] = random_between(&seed, -1, 1);
        add_row(input.model, ERG_NONBONDED, NULL, VALUES(charges[atom], 0.3, 1));
        for (size_t axis = 0, rest = atom; axis < 3; axis++, rest /= SIDE)
            input.positions[3 * atom + axis] = 0.4 * (double)(rest % SIDE) + random_between(&seed, 0, 0.05);
    }
    assert_ok(erg_model_add_parameter(input.model, "k", 1));
    assert_ok(erg_model_add_custom(input.model,
                                   &(struct erg_custom){ ERG_CUSTOM_NONBONDED, "soft", "k/r^2", .rows = COUNT }));
    erg_handle *handle = daemon_open(shared_daemon(), input.model, precision);
    assert_ok(erg_set_parameter(handle, "k", 3));
    const double tolerance = energy_tolerance(precision, 300, 1);
    const struct erg_group_request got = split(handle, &input, COUNT, dealt(COUNT, 1, COUNT), COUNT * tolerance);
    assert_int_equal(got.counts[0], COUNT * (COUNT - 1) / 2);
    for (const struct erg_group_pair *pair = got.pairs; pair < got.pairs + got.counts[0]; pair++) {
        const double *a = input.positions + 3 * (size_t)pair->a, *b = input.positions + 3 * (size_t)pair->b;
        const double r = hypot(hypot(a[0] - b[0], a[1] - b[1]), a[2] - b[2]);
        const double electric = COULOMB_CONSTANT * charges[pair->a] * charges[pair->b] / r;
        assert_near(pair->parts[ERG_GROUP_LJ], pair_energy(r), tolerance);
        assert_near(pair->parts[ERG_GROUP_COULOMB], electric, tolerance);
        assert_near(pair->parts[ERG_GROUP_OTHER], 3 / (r * r), tolerance);
        shares[pair->a] += (pair_energy(r) + electric + 3 / (r * r)) / 2;
        shares[pair->b] += (pair_energy(r) + electric + 3 / (r * r)) / 2;
    }
    for (size_t atom = 0; atom < COUNT; atom++)
        assert_near(got.atom_energies[atom], shares[atom], tolerance);
    erg_close(handle);
    case_free(&input);
}

static void a_batch_keeps_bits_and_statuses_apart(void **state)
{
    enum { FRAMES = 12, CLASHING = 3, INVALID = 4, CLOSE = 5 };
    static const struct recipe recipe = { "batch", 104, ERG_PME, .triclinic = true };
    struct test_case input = case_make(&recipe, FRAMES, 3);
    memcpy(case_positions(&input, CLASHING), case_positions(&input, CLASHING) + 300, 3 * sizeof(double));
    case_positions(&input, INVALID)[7] = NAN;
    memcpy(case_positions(&input, CLOSE), case_positions(&input, CLOSE) + 300, 3 * sizeof(double));
    case_positions(&input, CLOSE)[0] += 0.045;
    const enum erg_precision precision = ((const struct trial *)*state)->precision;
    erg_handle *handle = daemon_open(shared_daemon(), input.model, precision);
    const struct erg_group_request batch = request_for(&input, FRAMES, 4, dealt(input.atoms, 8, 4));
    assert_ok(erg_groups(handle, &batch));
    require(isinf(batch.totals[CLASHING]) && isinf(batch.atom_energies[CLASHING * input.atoms]) &&
            isnan(batch.totals[INVALID]));
    require(batch.totals[CLOSE] > 1e7);
    assert_near(batch.remainders[CLOSE], 0, energy_tolerance(precision, batch.totals[CLOSE], input.atoms) + 1);
    for (size_t frame = 0, listed = 0; frame < FRAMES; listed += batch.counts[frame++]) {
        assert_int_equal(batch.statuses[frame], frame == CLASHING  ? ERG_CLASH
                                                : frame == INVALID ? ERG_INVALID
                                                                   : ERG_OK);
        assert_int_equal(batch.counts[frame], batch.statuses[frame] ? 0 : 10);
        struct erg_group_request one = request_for(&input, 1, 4, batch.group_of);
        one.positions = case_positions(&input, frame);
        one.boxes = case_box(&input, frame);
        one.atom_energies = NULL;
        assert_ok(erg_groups(handle, &one));
        assert_same_bits(one.totals, batch.totals + frame, 1);
        assert_memory_equal(one.pairs, batch.pairs + listed, batch.counts[frame] * sizeof *one.pairs);
    }
    erg_close(handle);
    case_free(&input);
}

static void bad_requests_name_their_cause_and_a_restart_costs_nothing(void **state)
{
    (void)state;
    struct test_case input = case_load("ala2-vacuum");
    struct daemon daemon = *shared_daemon();
    if (!on_gpu())
        daemon = daemon_start(NULL);
    erg_handle *handle = daemon_open(&daemon, input.model, ERG_MIXED);
    int32_t *group_of = dealt(input.atoms, 8, 3);
    const struct erg_group_request good = split(handle, &input, 3, group_of, 1e-2);
    struct erg_group_request other = request_for(&input, 1, 2, group_of);
    assert_error(erg_groups(handle, &other), ERG_E_ARGUMENT, "atom 16 is in group 2");
    other.groups = 23;
    assert_error(erg_groups(handle, &other), ERG_E_LIMIT, "up to 22");
    other.groups = 3;
    other.group_of = NULL;
    assert_error(erg_groups(handle, &other), ERG_E_ARGUMENT, "group_of");
    other.group_of = group_of;
    if (!on_gpu()) {
        daemon_kill(&daemon);
        daemon_restart(&daemon);
    }
    assert_error(erg_groups(handle, &other), ERG_E_LIMIT, "6 pairs of groups interact, and there is room for 3");
    assert_int_equal(other.counts[0], 6);
    assert_same_bits(other.remainders, good.remainders, 1);
    assert_memory_equal(other.pairs, good.pairs, 3 * sizeof *good.pairs);
    assert_near(other.pairs[3].energy, 0, 0);
    erg_close(handle);
    if (!on_gpu())
        daemon_stop(&daemon);
    case_free(&input);
}

/* Any head and any groups get an answer, and change no total. */
static void garbage_groups_harm_nothing(void **state)
{
    (void)state;
    static const struct recipe recipe = { "garbage", 104, ERG_PME, .customs = CUSTOM_ROWS };
    struct test_case input = case_make(&recipe, 1, 5);
    const struct result want = oracle(&input, 0);
    struct erg_model model = *input.model;
    model.use = ERG_FOR_GROUPS;
    struct hand_lane lane = hand_lane_open(shared_daemon(), &model, HAND_SERVED);
    struct erg_codec codec;
    assert_ok(erg__codec_init(&codec, &model));
    assert_ok(erg__codec_use_box(&codec, input.boxes));
    uint64_t seed = 11;
    for (uint32_t turn = 0; turn < 24; turn++) {
        const union erg_bell bell = { .frames = 1, .operation = ERG_ROUNDS };
        uint32_t *words = hand_lane_at(&lane, lane.layout.input, 0);
        fill_randomly(words, ERG_GROUP_FRAME_AT(input.atoms), &seed);
        for (size_t k = 0; k < ERG_GROUP_FRAME_AT(input.atoms) / sizeof *words; k++)
            words[k] %= random_below(&seed, 4) ? 1 + turn * turn : UINT32_MAX;
        require(erg__frame_write(&codec, input.positions, false, (char *)words + ERG_GROUP_FRAME_AT(input.atoms)) ==
                ERG_FITS_NARROW);
        hand_lane_ring(&lane, bell);
        assert_near(hand_lane_await(&lane, bell)[ERG_GROUP_TOTAL], want.energy,
                    energy_tolerance(ERG_MIXED, size_of_terms(&want), input.atoms));
    }
    erg__codec_fini(&codec);
    hand_lane_close(&lane);
    case_free(&input);
}

int main(void)
{
    static const char *const cases[] = { "hostguest-vacuum", "ala2-obc", "solute-rf-triclinic",
                                         "ala2-pme",         "ljpme",    "ewald" };
    for (size_t k = 0; k < ERG_COUNT(cases); k++)
        add_test_in_each_precision(text_of("OpenMM: %s", cases[k]), pairs_and_own_energies_match_openmm, cases[k]);
    for (size_t k = 0; k < ERG_COUNT(RECIPES); k++)
        add_test_in_each_precision(text_of("adds up: %s", RECIPES[k].name), every_grouping_adds_up, &RECIPES[k]);
    add_test_in_each_precision("lone atoms match the formulas", lone_atoms_match_the_formulas, NULL);
    add_test_in_each_precision("a batch keeps bits and statuses apart", a_batch_keeps_bits_and_statuses_apart, NULL);
    add_test("bad requests, and a restart", bad_requests_name_their_cause_and_a_restart_costs_nothing, NULL);
    add_test("garbage groups harm nothing", garbage_groups_harm_nothing, NULL);
    return run_added_tests();
}
