/* Global parameters, states, edited atoms and custom forces, as a script sees them. */
#include "tests/script.h"

#include <stdio.h>

#define TIGHT 1e-6
#define COULOMB 138.935457644382

/* k (r - r0)^2, and Coulomb's law for the charges 1 + shift and -1. */
#define PAIR_WITH(rest)                                                                                                \
    "{\"atoms\":2,\"parameters\":[{\"name\":\"r0\",\"default\":0.2},{\"name\":\"k\",\"default\":100},"                 \
    "{\"name\":\"shift\",\"default\":0}],\"tables\":{\"nonbonded\":{\"values\":[[1,0.3,0],[-1,0.3,0]]},"               \
    "\"atom_offsets\":{\"atoms\":[0],\"values\":[[2,1,0,0]]}},"                                                        \
    "\"customs\":[{\"kind\":\"bond\",\"name\":\"a \\\"spring\\\"\",\"energy\":\"k*(r-r0)^2\",\"atoms\":[[0,1]]}]" rest \
    "}"
#define PAIR PAIR_WITH("")
#define APART ",\"positions\":[[0,0,0],[0.5,0,0]]"
#define TWO_FRAMES ",\"frames\":2,\"positions\":[0,0,0, 0.5,0,0,  0,0,0, 0,0.8,0]"
#define HALVED ",\"nonbonded\":{\"atoms\":[1],\"values\":[[-0.5,0.3,0]]}"

static double energy_at(double distance, double k, double r0, double charge_product)
{
    return k * pow(distance - r0, 2) + COULOMB * charge_product / distance;
}

static const char *open_with(const char *model, const char *rest)
{
    return text_of("%s",
                   json_string(served(ask("\"open\",\"model\":%s,\"precision\":\"double\"%s", model, rest)), "handle"));
}

static const char *load(const char *model)
{
    return text_of("\"%s\"", json_string(served(ask("\"load\",\"model\":%s", model)), "model"));
}

static void assert_energy(const char *id, double want)
{
    served(ask_handle("evaluate", APART));
    assert_near(item("energies", 0), want, TIGHT);
}

static void evaluate_takes_parameters_by_name(void **state)
{
    (void)state;
    const char *id = open_with(PAIR, ",\"parameters\":{\"k\":300}");
    assert_string_equal(cJSON_GetStringValue(inline_item("terms", 2)), "a \"spring\"");
    assert_string_equal(cJSON_GetStringValue(inline_item("parameters", 2)), "shift");
    assert_same_bits(json_numbers(reply.head, "defaults", 3), ((double[]){ 0.2, 100, 0 }), 3);

    served(ask_handle("evaluate", TWO_FRAMES ",\"parameters\":{\"shift\":0.5},\"derivatives\":true,\"terms\":true"));
    assert_near(item("energies", 1), energy_at(0.8, 300, 0.2, -1.5), TIGHT);
    assert_near(item("terms", 5), 300 * 0.36, TIGHT);
    const double slopes[] = { -600 * 0.3, 0.09, -COULOMB / 0.5, -600 * 0.6, 0.36, -COULOMB / 0.8 };
    for (int i = 0; i < 6; i++)
        assert_near(item("derivatives", i), slopes[i], TIGHT);

    served(ask_handle("evaluate", TWO_FRAMES ",\"parameters\":[{\"r0\":0.1},{\"k\":7}]"));
    assert_near(item("energies", 0), energy_at(0.5, 300, 0.1, -1), TIGHT);
    assert_near(item("energies", 1), energy_at(0.8, 7, 0.2, -1), TIGHT);
    assert_energy(id, energy_at(0.5, 300, 0.2, -1));
}

static void states_give_a_matrix(void **state)
{
    (void)state;
    const char *id = open_with(PAIR, ",\"parameters\":{\"k\":300}");
    served(ask_handle("evaluate", TWO_FRAMES ",\"binary\":true,\"parameters\":{\"r0\":0.4},"
                                             "\"states\":[{},{\"shift\":-2,\"r0\":0},{\"k\":1e20}]"));
    const double *energies = binary_array("energies", 6, sizeof(double));
    assert_memory_equal(binary_array("statuses", 6, sizeof(int32_t)), ((int32_t[]){ 0, 0, ERG_CLASH, 0, 0, ERG_CLASH }),
                        6 * sizeof(int32_t));
    for (size_t frame = 0; frame < 2; frame++) {
        assert_near(energies[3 * frame], energy_at(frame ? 0.8 : 0.5, 300, 0.4, -1), TIGHT);
        assert_near(energies[3 * frame + 1], energy_at(frame ? 0.8 : 0.5, 300, 0, 1), TIGHT);
    }
}

static void set_changes_one_handle_in_its_turn(void **state)
{
    (void)state;
    const char *model = load(PAIR), *other = open_with(model, ",\"editable\":true"), *id = open_with(model, HALVED);
    const char *evaluate = HEAD("\"evaluate\",\"handle\":\"%s\",\"parameters\":{\"r0\":0}" APART, id);
    const nng_ctx before = start(evaluate, NULL, 0);
    const nng_ctx set = start(HEAD("\"set\",\"handle\":\"%s\",\"parameters\":{\"k\":5,\"shift\":1},"
                                   "\"nonbonded\":{\"atoms\":[0],\"values\":[2,0.3,0]}",
                                   id),
                              NULL, 0);
    const nng_ctx after = start(evaluate, NULL, 0);
    served(finish(before));
    assert_near(item("energies", 0), energy_at(0.5, 100, 0, -0.5), TIGHT);
    served(finish(set));
    served(finish(after));
    assert_near(item("energies", 0), energy_at(0.5, 5, 0, -1.5), TIGHT);
    assert_energy(other, energy_at(0.5, 100, 0.2, -1));

    assert_refused(ask_handle("set", ",\"parameters\":{\"k\":9},\"nonbonded\":{\"atoms\":[2],\"values\":[0,0.3,0]}"),
                   "argument", "out of range");
    assert_energy(id, energy_at(0.5, 5, 0.2, -1.5));
    served(ask("\"release\",\"model\":%s", model));
}

static size_t rows_with_use(const char *list, const char *use)
{
    size_t count = 0;
    const cJSON *row, *rows = cJSON_GetObjectItem(reply.head, list);
    cJSON_ArrayForEach (row, rows)
        count += strcmp(json_string(row, "use"), use) == 0;
    return count;
}

static void operations_use_the_values_given_at_open(void **state)
{
    (void)state;
#define OWN ",\"parameters\":{\"k\":2e4,\"r0\":0.9,\"shift\":1}" HALVED
    const char *model = load(PAIR), *id = open_with(model, ",\"use\":\"trials\"" OWN);
    assert_near(json_number(served(ask_handle("set_state", APART)), "energy"), energy_at(0.5, 2e4, 0.9, -1), TIGHT);
    served(ask_handle("trial", ",\"moves\":[{\"atoms\":[1],\"positions\":[0,0.7,0]}]"));
    assert_near(item("changes", 0), energy_at(0.7, 2e4, 0.9, -1) - energy_at(0.5, 2e4, 0.9, -1), 1e-5);
    assert_refused(ask_handle("set", ",\"parameters\":{\"k\":1}"), "argument", "give them to \"open\"");

    id = open_with(model, ",\"use\":\"sweeps\"" OWN);
    served(ask_handle("sweep", APART ",\"moves\":20,\"seed\":1,\"temperature\":300"));
    const double *ended = json_numbers(reply.head, "positions", 6);
    const double distance = hypot(hypot(ended[3] - ended[0], ended[4] - ended[1]), ended[5] - ended[2]);
    assert_near(item("energies", 0), energy_at(distance, 2e4, 0.9, -1), 1e-5);

    id = open_with(PAIR, ",\"use\":\"minima\",\"parameters\":{\"r0\":0.9,\"shift\":-1}");
    served(ask_handle("minimize", APART ",\"tolerance\":1e-4"));
    assert_near(item("positions", 3) - item("positions", 0), 0.9, 1e-5);

    served(ask("\"status\",\"detail\":true"));
    assert_int_equal(rows_with_use("open_handles", "sweeps"), 1);
    assert_int_equal(rows_with_use("resident_models", "minima"), 1);
    assert_contains(run_erg("status", "--socket", shared_daemon()->socket).out, " minima ");
    served(ask("\"release\",\"model\":%s", model));
}

static const char *list_of(const char *entry, size_t count)
{
    char *text = allocate(count, strlen(entry) + 32), *end = text;
    for (size_t i = 0; i < count; i++)
        end += sprintf(end, "%c%s%zu%s", i ? ',' : '[', entry, i, *entry ? "}" : "");
    *end = ']';
    return text;
}

static void bad_requests_name_their_cause(void **state)
{
    (void)state;
    static const char *const evaluations[][3] = {
        { "\"parameters\":{\"lambda\":1}", "argument", "\"lambda\"; the model has r0, k, shift" },
        { "\"parameters\":{\"k\":null}", "message", "\"k\" must be a number" },
        { "\"parameters\":{\"k\":1,\"k\":2}", "message", "given twice" },
        { "\"parameters\":[{},{}]", "argument", "one for each frame" },
        { "\"parameters\":{\"shift\":1000}", "argument", "offsets" },
        { "\"parameters\":[{}],\"states\":[{}]", "message", "expected an object" },
        { "\"states\":[]", "message", "empty" },
        { "\"states\":{\"k\":1}", "message", "must be a list" },
        { "\"states\":[{},{\"shift\":1000}]", "argument", "state 1: " },
        { "\"states\":[{}],\"forces\":true", "argument", "only energies" },
    };
    const char *id = open_with(PAIR, "");
    for (size_t i = 0; i < ERG_COUNT(evaluations); i++)
        assert_refused(ask_handle("evaluate", APART ",%s", evaluations[i][0]), evaluations[i][1], evaluations[i][2]);
    const char *states = list_of("{\"k\":", 20000);
    assert_refused(ask_handle("evaluate", APART ",\"states\":%s", states), "limit", "inline_numbers");
    assert_refused(ask_handle("evaluate", APART ",\"frames\":53,\"states\":%s", states), "limit", "batch_frames");
    served(ask_handle("evaluate", APART ",\"binary\":true,\"states\":%s", states));
    assert_near(((double *)binary_array("energies", 20000, 8))[19999], energy_at(0.5, 19999, 0.2, -1), TIGHT);
    assert_refused(ask_handle("set", HALVED), "argument", "\"editable\": true");
    assert_energy(id, energy_at(0.5, 100, 0.2, -1));

    assert_refused(ask("\"open\",\"model\":" PAIR ",\"parameters\":{\"K\":1}"), "argument", "\"K\"");
    assert_refused(ask("\"open\",\"model\":" PAIR ",\"lane\":true" HALVED), "argument", "\"lane\"");
    assert_refused(ask("\"open\",\"model\":" PAIR ",\"nonbonded\":{\"atoms\":[0]}"), "argument", "expected 3");
    assert_refused(ask("\"open\",\"model\":" PAIR_WITH(",\"use\":\"trials\"") HALVED), "message", "not in its model");
    assert_refused(ask("\"open\",\"model\":{\"atoms\":1},\"editable\":true"), "model", "no nonbonded rows");
}

static void models_differ_by_their_expressions_and_defaults(void **state)
{
    (void)state;
#define SPRING(energy, k)                                                                                              \
    "{\"atoms\":2,\"parameters\":[{\"name\":\"k\",\"default\":" #k "}],"                                               \
    "\"customs\":[{\"kind\":\"bond\",\"energy\":\"" energy "\",\"atoms\":[0,1]}]}"
    assert_energy(open_with(SPRING("k*r", 2), ""), 1);
    assert_energy(open_with(SPRING("k/r", 2), ""), 4);
    assert_energy(open_with(SPRING("k/r", 3), ""), 6);
    const cJSON *models = cJSON_GetObjectItem(served(ask("\"status\",\"detail\":true")), "resident_models");
    const cJSON *newest = models->child;
    assert_string_not_equal(json_string(newest, "model"), json_string(newest->next, "model"));
    assert_string_not_equal(json_string(newest->next, "model"), json_string(newest->next->next, "model"));
}

/* Each atom is a class of its own. */
static const char *corrected_model(size_t atoms)
{
    return text_of("{\"atoms\":%zu,\"box\":[400,0,0,0,400,0,0,0,400],"
                   "\"parameters\":[{\"name\":\"k\",\"default\":1}],\"customs\":[{\"kind\":\"nonbonded\","
                   "\"energy\":\"1/(r^6+k+a1*a2)\",\"columns\":[\"a\"],\"values\":%s,\"method\":2,"
                   "\"cutoff\":1,\"long_range_correction\":true}]}",
                   atoms, list_of("", atoms));
}

/* Each state needs 5,050 integrals of its own, so all of them would take minutes. */
static void long_range_corrections_hold_up_no_other_request(void **state)
{
    (void)state;
    enum { ATOMS = 100 };
    const char *id = open_with(corrected_model(ATOMS), ""), *bystander = open_with(PAIR, "");
    const char *frame = text_of("\"evaluate\",\"handle\":\"%s\",\"positions\":%s", id, list_of("", (size_t)3 * ATOMS));
    const char *endless = HEAD("%s,\"binary\":true,\"states\":%s", frame, list_of("{\"k\":", 50000));
    served(ask("%s", frame));
    const double energy = item("energies", 0);

    nng_ctx slow = start(endless, NULL, 0);
    const nng_ctx behind = start(HEAD("\"set\",\"handle\":\"%s\",\"parameters\":{\"k\":9}", id), NULL, 0);
    assert_energy(bystander, energy_at(0.5, 100, 0.2, -1));
    assert_near(json_number(ask_handle("progress", ""), "requests"), 2, 0);
    served(ask_handle("cancel", ""));
    assert_refused(finish(slow), "cancelled", "cancelled");
    assert_refused(finish(behind), "cancelled", "before it began");
    served(ask("%s", frame));
    assert_near(item("energies", 0), energy, 0);

    slow = start(endless, NULL, 0);
    served(ask_handle("release", ""));
    assert_refused(finish(slow), "unknown", "released");
}

/* The table is 0.8 MB, and each handle on the socket works on a copy. */
static void tables_and_copies_count_against_a_user(void **state)
{
    (void)state;
    enum { POINTS = 100000 };
    const struct daemon daemon = daemon_start("{\"limits\":{\"user_model_bytes\":5500000}}");
    connect_script_to(&daemon);
    const char *open = HEAD("\"open\",\"model\":{\"atoms\":2,\"customs\":[{\"kind\":\"bond\",\"energy\":\"f(r)\","
                            "\"atoms\":[0,1],\"functions\":[{\"name\":\"f\",\"kind\":\"discrete\",\"size\":[%d],"
                            "\"values\":{\"count\":%d}}]}]}",
                            POINTS, POINTS);
    const double *table = allocate(POINTS, sizeof(double));
    served(exchange(open, table, POINTS * sizeof(double)));
    const char *id = text_of("%s", json_string(served(exchange(open, table, POINTS * sizeof(double))), "handle"));
    assert_refused(exchange(open, table, POINTS * sizeof(double)), "limit", "user_model_bytes");
    served(ask_handle("release", ""));
    served(exchange(open, table, POINTS * sizeof(double)));
    nng_close(script);
    daemon_stop(&daemon);
}

#define WITH_SCRIPT(test) cmocka_unit_test_setup_teardown(test, connect_script, close_script)

/* A handle for trials keeps a count and an integral for each of 5,050 pairs of classes, which is 81 kB. */
static void kept_integrals_count_against_a_user(void **state)
{
    (void)state;
    const struct daemon daemon = daemon_start("{\"limits\":{\"user_model_bytes\":150000}}");
    connect_script_to(&daemon);
    const char *open = HEAD("\"open\",\"use\":\"trials\",\"model\":%s", corrected_model(100));
    const char *id = text_of("%s", json_string(served(exchange(open, NULL, 0)), "handle"));
    assert_refused(exchange(open, NULL, 0), "limit", "user_model_bytes");
    served(ask_handle("release", ""));
    served(exchange(open, NULL, 0));
    nng_close(script);
    daemon_stop(&daemon);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_SCRIPT(evaluate_takes_parameters_by_name),
        WITH_SCRIPT(states_give_a_matrix),
        WITH_SCRIPT(set_changes_one_handle_in_its_turn),
        WITH_SCRIPT(operations_use_the_values_given_at_open),
        WITH_SCRIPT(bad_requests_name_their_cause),
        WITH_SCRIPT(models_differ_by_their_expressions_and_defaults),
        WITH_SCRIPT(long_range_corrections_hold_up_no_other_request),
        cmocka_unit_test(tables_and_copies_count_against_a_user),
        cmocka_unit_test(kept_integrals_count_against_a_user),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
