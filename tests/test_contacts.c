/* Lists of contacts against a search through all pairs, and the pair that is blamed for a clash. */
#include "tests/support/geometry.h"
#include "tests/support/physics.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct list {
    size_t count, parts;
    struct erg_contact *pairs;
    double *energies;
};

static struct list list_of(erg_handle *handle, const struct erg_contact_search *search)
{
    struct list list = { 0 };
    size_t again = 0;
    assert_int_equal(erg_contacts(handle, search, 0, NULL, NULL, &list.count), ERG_OK);
    list.pairs = allocate(list.count + 1, sizeof *list.pairs);
    list.energies = allocate(list.count + 1, sizeof(double));
    assert_int_equal(erg_contacts(handle, search, list.count, list.pairs, list.energies, &again), ERG_OK);
    assert_int_equal(again, list.count);
    return list;
}

static bool is_selected(const struct erg_contact_search *search, size_t first, size_t second)
{
    return (!search->first || search->first[first]) && (!search->second || search->second[second]);
}

/* Goes through all pairs in order. One at the very edge may count either way. */
static void assert_brute_force(const struct list *list, const struct test_case *input,
                               const struct erg_contact_search *search, enum erg_precision precision)
{
    const size_t atoms = input->atoms;
    const struct erg_rows *exceptions = &input->model->tables[ERG_EXCEPTIONS];
    const struct space space = { atoms, (double(*)[3])search->positions,
                                 erg__model_is_periodic(input->model) ? search->box : NULL };
    const double edge = precision == ERG_MIXED ? 1e-6 * fmax(1, search->within) : 1e-12;
    bool *excluded = allocate(atoms * atoms, sizeof *excluded);
    for (size_t k = 0; k < 2 * exceptions->count; k++)
        excluded[(size_t)exceptions->atoms[k] * atoms + (size_t)exceptions->atoms[k ^ 1]] = true;
    const struct erg_contact *next = list->pairs, *end = next + list->count;
    for (size_t i = 0; i < atoms; i++)
        for (size_t j = i + 1; j < atoms; j++) {
            struct pair pair;
            if (excluded[i * atoms + j] || !(is_selected(search, i, j) || is_selected(search, j, i)) ||
                !find_pair(&space, i, j, search->within + edge, &pair))
                continue;
            if (next < end && next->i == (int32_t)i && next->j == (int32_t)j)
                assert_near(next++->distance, pair.r, edge);
            else if (pair.r < search->within - edge)
                fail_test("atoms %zu and %zu are %.9f nm apart, and are not next in the list", i, j, pair.r);
        }
    require(next == end);
}

static double least_height(const double box[9])
{
    const double normal[3] = CROSS(box, box + 3), area = sqrt(DOT(normal, normal)), length = sqrt(DOT(box, box));
    return fmin(length, fmin(area / length, box_volume(box) / area));
}

static const struct recipe shapes[] = {
    { "two atoms", 2, ERG_NO_CUTOFF, .no_bonded = true },
    { "no cutoff, far away", 150, ERG_NO_CUTOFF, .gb = true, .offset = 100, .shuffled = true },
    { "no pair force", 100, ERG_NO_CUTOFF, .no_nonbonded = true },
    { "clumps in a void", 200, ERG_CUTOFF_NONPERIODIC, .gap = 20, .clumps = 3 },
    { "a box", 300, ERG_CUTOFF_PERIODIC, .far_exclusions = true, .shuffled = true },
    { "a skewed cell", 300, ERG_PME, .triclinic = true, .skewed = true, .far_exclusions = true },
    { "a turned cell", 200, ERG_CUTOFF_PERIODIC, .triclinic = true, .rotated = true, .left_handed = true },
    { "a droplet in a box", 200, ERG_CUTOFF_PERIODIC, .triclinic = true, .box_scale = 9 },
};

static void test_against_brute_force(void **state)
{
    const struct trial *trial = *state;
    uint64_t seed = seed_of(trial->row);
    struct test_case input = case_make(trial->row, 1, seed);
    erg_handle *handle = daemon_open(shared_daemon(), input.model, trial->precision);
    const double longest = erg__model_is_periodic(input.model) ? least_height(input.boxes) / 2 : 100;
    uint8_t *sides[2] = { allocate(input.atoms, 1), allocate(input.atoms, 1) };
    for (size_t k = 0; k < 2 * input.atoms; k++)
        sides[k % 2][k / 2] = !random_below(&seed, 3);
    const struct erg_contact_search searches[] = {
        { input.positions, input.boxes, .within = 0.3 },
        { input.positions, input.boxes, .within = longest },
        { input.positions, input.boxes, .within = 0.5, .first = sides[0], .second = sides[1] },
        { input.positions, input.boxes, .within = 0.4, .second = sides[1] },
    };
    for (const struct erg_contact_search *search = searches; search < searches + ERG_COUNT(searches); search++) {
        const struct list list = list_of(handle, search);
        require(list.count || search->within < longest);
        assert_brute_force(&list, &input, search, trial->precision);
    }
    erg_close(handle);
    case_free(&input);
}

static const struct recipe forces[] = {
    { "energies with no cutoff", 64, ERG_NO_CUTOFF, .gb = true, .sites = ALL_SITES },
    { "energies in a reaction field", 216, ERG_CUTOFF_PERIODIC, .triclinic = true, .switched = true },
    { "energies from a table", 100, ERG_CUTOFF_NONPERIODIC, .lj_types = 4, .r4 = true },
    { "energies of custom forces", 100, ERG_CUTOFF_NONPERIODIC, .switched = true,
      .customs = CUSTOM_PAIRS | SMALL_GROUPS | LARGE_GROUPS },
    { "energies of custom forces with no cutoff", 64, ERG_NO_CUTOFF, .customs = CUSTOM_PAIRS },
};

/* With no mesh, the pairs' energies add up to the oracle's terms. */
static void test_energies(void **state)
{
    const struct trial *trial = *state;
    struct test_case input = case_make(trial->row, 1, seed_of(trial->row));
    erg_handle *handle = daemon_open(shared_daemon(), input.model, trial->precision);
    struct erg_contact_search search = { input.positions, input.boxes, .by_energy = 1, .above = -1e11 };
    const struct list all = list_of(handle, &search);
    const struct result want = oracle(&input, 0);
    double sum = 0, size = 0;
    for (size_t k = 0; k < all.count; k++) {
        sum += all.energies[k];
        size += fabs(all.energies[k]);
    }
    assert_near(sum, want.terms[ERG_TERM_LJ] + want.terms[ERG_TERM_COULOMB] + want.terms[ERG_TERM_CUSTOM],
                energy_tolerance(trial->precision, size, 0));
    search.above = 0.5;
    const struct list high = list_of(handle, &search);
    size_t count = 0;
    for (size_t k = 0; k < all.count; k++)
        if (all.energies[k] > search.above) {
            require(count < high.count);
            assert_memory_equal(&high.pairs[count], &all.pairs[k], sizeof *all.pairs);
            assert_same_bits(&high.energies[count++], &all.energies[k], 1);
        }
    require(count && count == high.count && count < all.count);
    erg_close(handle);
    case_free(&input);
}

static struct test_case gas_of(size_t atoms, double charge)
{
    struct test_case input = case_blank(atoms, 1);
    for (size_t atom = 0; atom < atoms; atom++)
        add_row(input.model, ERG_NONBONDED, NULL, VALUES(charge, 0.3, 1));
    return input;
}

static void test_direct_sum_of_pme(void **state)
{
    const struct trial *trial = *state;
    struct test_case input = gas_of(3, 0.5);
    const double settings[][2] = { { ERG_METHOD, ERG_PME }, { ERG_CUTOFF, 0.9 }, { ERG_PME_ALPHA, 3 },
                                   { ERG_PME_NX, 20 },      { ERG_PME_NY, 20 },  { ERG_PME_NZ, 20 } };
    for (size_t k = 0; k < ERG_COUNT(settings); k++)
        assert_ok(erg_model_set(input.model, (enum erg_setting)settings[k][0], settings[k][1]));
    assert_ok(erg_model_set_box(input.model, VALUES(3, 0, 0, 0, 3, 0, 0, 0, 3)));
    erg_handle *handle = daemon_open(shared_daemon(), input.model, trial->precision);
    struct erg_contact_search search = { VALUES(0, 0, 0, 2.6, 0, 0, 1, 0, 0), .within = 1.2 };
    struct list list = list_of(handle, &search);
    assert_int_equal(list.count, 2);
    assert_near(list.energies[0], pair_energy(0.4) + COULOMB_CONSTANT / 4 * erfc(3 * 0.4) / 0.4, 1e-4);
    assert_near(list.energies[1], 0, 0);
    assert_ok(erg_set_atoms(handle, 1, ATOMS(1), VALUES(0, 0.3, 1)));
    list = list_of(handle, &search);
    assert_near(list.energies[0], pair_energy(0.4), 1e-4);
    search.within = 1.51;
    assert_error(erg_contacts(handle, &search, 0, NULL, NULL, &list.count), ERG_E_BOX, "half its least width, 1.5 nm");
    erg_close(handle);
    case_free(&input);
}

static void test_custom_force_alone(void **state)
{
    const struct trial *trial = *state;
    struct test_case input = case_blank(3, 1);
    const struct erg_custom force = {
        ERG_CUSTOM_NONBONDED, "pairs", "k/r", .rows = 3, .exclusion_count = 1, .exclusions = ATOMS(1, 0),
    };
    assert_ok(erg_model_add_parameter(input.model, "k", 1));
    assert_ok(erg_model_add_custom(input.model, &force));
    erg_handle *handle = daemon_open(shared_daemon(), input.model, trial->precision);
    assert_ok(erg_set_parameter(handle, "k", 3));
    const struct list list = list_of(
        handle, &(struct erg_contact_search){ VALUES(0, 0, 0, 1, 0, 0, 3, 0, 0), .by_energy = 1, .above = 1.2 });
    require(list.count == 1 && list.pairs[0].i == 1 && list.pairs[0].j == 2);
    assert_near(list.energies[0], 1.5, 1e-6);
    erg_close(handle);
    case_free(&input);
}

static int append_part(void *context, const struct erg_contact_part *part)
{
    struct list *list = context;
    require(part->before == list->count && part->count && part->before + part->count <= part->total);
    list->pairs = list->pairs ? list->pairs : allocate(part->total, sizeof *list->pairs);
    memcpy(list->pairs + list->count, part->pairs, part->count * sizeof *part->pairs);
    list->count += part->count;
    list->parts++;
    return 0;
}

static int refuse_part(void *context, const struct erg_contact_part *part)
{
    (void)part;
    return ++*(int *)context;
}

/* The first atom has more partners than a unit can sort in its own memory. */
static void test_long_lists(void **state)
{
    const struct trial *trial = *state;
    struct test_case input = gas_of(2100, 0);
    uint64_t seed = 1;
    uint8_t *first = memset(allocate(input.atoms, 1), 1, 40);
    for (size_t k = 0; k < 3 * input.atoms; k++)
        input.positions[k] = random_between(&seed, 0, 3);
    erg_handle *handle = daemon_open(shared_daemon(), input.model, trial->precision);
    const struct erg_contact_search search = { input.positions, .within = 6, .first = first };
    int parts = 0;
    assert_error(erg_contacts_in_place(handle, &search, 0, refuse_part, &parts), ERG_E_CANCELLED, "ended the list");
    assert_int_equal(parts, 1);
    struct list list = { 0 };
    assert_ok(erg_contacts_in_place(handle, &search, 0, append_part, &list));
    require(list.parts > 1);
    assert_brute_force(&list, &input, &search, trial->precision);

    struct erg_contact few[4] = { 0 };
    size_t count = 0;
    assert_error(erg_contacts(handle, &search, 3, few, NULL, &count), ERG_E_LIMIT, text_of("%zu contacts", list.count));
    require(count == list.count && few[3].j == 0);
    assert_memory_equal(few, list.pairs, 3 * sizeof *few);
    erg_close(handle);
    case_free(&input);
}

static void test_pile(void **state)
{
    const struct trial *trial = *state;
    struct test_case input = gas_of(400, 1);
    erg_handle *handle = daemon_open(shared_daemon(), input.model, trial->precision);
    const struct erg_contact_search search = { input.positions, .within = 0.1 };
    const struct list list = list_of(handle, &search);
    assert_brute_force(&list, &input, &search, trial->precision);
    require(list.energies[0] == INFINITY && list.pairs[list.count - 1].distance == 0);
    struct erg_contact worst;
    require(erg_worst_pair(handle, input.positions, NULL, &worst) == 1 && worst.i == 0 && worst.j == 1);
    erg_close(handle);
    case_free(&input);
}

struct outage {
    struct list list;
    struct daemon daemon;
};

static int append_and_restart(void *context, const struct erg_contact_part *part)
{
    struct outage *outage = context;
    if (!part->before) {
        daemon_kill(&outage->daemon);
        daemon_restart(&outage->daemon);
    }
    return append_part(&outage->list, part);
}

static void test_restart_within_a_list(void **state)
{
    (void)state;
    struct test_case input = case_make(&(struct recipe){ "gas", 400, .no_bonded = true }, 1, 1);
    struct outage outage = { .daemon = daemon_start_with(NULL, "cpu", NULL) };
    erg_handle *handle = daemon_open(&outage.daemon, input.model, ERG_MIXED);
    const struct erg_contact_search search = { input.positions, .within = 10 };
    assert_ok(erg_contacts_in_place(handle, &search, 0, append_and_restart, &outage));
    require(outage.list.parts > 1);
    assert_brute_force(&outage.list, &input, &search, ERG_MIXED);
    erg_close(handle);
    daemon_stop(&outage.daemon);
    case_free(&input);
}

static void assert_worst(erg_handle *handle, const double *positions, int32_t i, int32_t j, double distance)
{
    struct erg_contact worst;
    assert_int_equal(erg_worst_pair(handle, positions, NULL, &worst), 1);
    assert_int_equal(worst.i, i);
    assert_int_equal(worst.j, j);
    assert_near(worst.distance, distance, 1e-6);
}

/* Atoms 0 and 1 are excluded, 2 and 3 have an exception with a large sigma, and 4 has no Lennard-Jones. */
static void test_worst_pair(void **state)
{
    const struct trial *trial = *state;
    struct test_case input = case_blank(5, 1);
    for (size_t atom = 0; atom < input.atoms; atom++)
        add_row(input.model, ERG_NONBONDED, NULL, VALUES(0.1, 0.3, atom < 4));
    add_row(input.model, ERG_EXCEPTIONS, ATOMS(0, 1), VALUES(0, 1, 0));
    add_row(input.model, ERG_EXCEPTIONS, ATOMS(3, 2), VALUES(0, 3, 1));
    erg_handle *handle = daemon_open(shared_daemon(), input.model, trial->precision);
    struct erg_contact worst;
#define ALONG_X(a, b, c, d, e) VALUES(a, 0, 0, b, 0, 0, c, 0, 0, d, 0, 0, e, 0, 0)
    assert_int_equal(erg_worst_pair(handle, ALONG_X(0, 0.01, 1, 5, 6), NULL, &worst), 0);
    assert_worst(handle, ALONG_X(0, 0, 0.02, 5, 5.001), 0, 2, 0.02);
    assert_worst(handle, ALONG_X(0, 4.99, 0.02, 5, 6), 1, 3, 0.01);
    assert_worst(handle, ALONG_X(0, 1, 2, 2.2, 1.01), 2, 3, 0.2);
    assert_worst(handle, ALONG_X(0, 1, 2, 2, 3), 2, 3, 0);
    assert_worst(handle, ALONG_X(0, 1, 0.02, 5, 1), 1, 4, 0);
    assert_worst(handle, ALONG_X(0, 0, 1, 5, 6), 0, 1, 0);
    erg_close(handle);
    case_free(&input);
}

static void test_worst_pair_with_no_pair_force(void **state)
{
    (void)state;
    struct test_case input = case_blank(3, 1);
    erg_handle *handle = daemon_open(shared_daemon(), input.model, ERG_MIXED);
    assert_worst(handle, VALUES(1, 0, 0, 0, 0, 0, 1, 0, 0), 0, 2, 0);
    erg_close(handle);
    case_free(&input);
}

static void test_bad_input(void **state)
{
    (void)state;
    struct test_case input = gas_of(2, 0);
    erg_handle *handle = daemon_open(shared_daemon(), input.model, ERG_MIXED);
    size_t count = 1;
#define COUNT_CONTACTS(...) erg_contacts(handle, &(struct erg_contact_search){ __VA_ARGS__ }, 0, NULL, NULL, &count)
    assert_int_equal(COUNT_CONTACTS(VALUES(0, 0, 0, NAN, 0, 0), .within = 1), ERG_INVALID);
    assert_int_equal(count, 0);
    assert_error(COUNT_CONTACTS(.within = 1), ERG_E_ARGUMENT, "positions");
    assert_error(COUNT_CONTACTS(.positions = input.positions), ERG_E_ARGUMENT, "a distance above 0, or an energy");
    assert_error(COUNT_CONTACTS(input.positions, .within = NAN), ERG_E_ARGUMENT, "distance");
    assert_error(COUNT_CONTACTS(input.positions, .within = -1), ERG_E_ARGUMENT, "distance");
    assert_error(COUNT_CONTACTS(input.positions, .by_energy = 1, .above = NAN), ERG_E_ARGUMENT, "finite");
    assert_int_equal(COUNT_CONTACTS(VALUES(0, 0, 0, 1e6, 0, 0), .within = 2e6), ERG_OK);
    assert_int_equal(count, 1);
    erg_close(handle);
    case_free(&input);
}

int main(void)
{
    for (size_t k = 0; k < ERG_COUNT(shapes); k++)
        add_test_in_each_precision(shapes[k].name, test_against_brute_force, &shapes[k]);
    for (size_t k = 0; k < ERG_COUNT(forces); k++)
        add_test_in_each_precision(forces[k].name, test_energies, &forces[k]);
    add_test_in_each_precision("the direct sum of PME", test_direct_sum_of_pme, NULL);
    add_test_in_each_precision("a custom force alone", test_custom_force_alone, NULL);
    add_test_in_each_precision("long lists", test_long_lists, NULL);
    add_test_in_each_precision("a pile", test_pile, NULL);
    add_test_in_each_precision("the worst pair", test_worst_pair, NULL);
    add_test("the worst pair with no pair force", test_worst_pair_with_no_pair_force, NULL);
    add_test("a restart within a list", test_restart_within_a_list, NULL);
    add_test("bad input", test_bad_input, NULL);
    return run_added_tests();
}
