/* Global parameters and custom forces through the command: --set, --derivatives, erg matrix and the file it writes. */
#include "tests/command.h"
#include "tests/system_text.h"

#include <sys/stat.h>

#define DOUBLE "--precision", "double"
#define TIGHT 1e-6
#define OLD "what was there\n"
#define STATES "[{}, {\"k\": 300}, {\"r0\": 0.7, \"k\": -2}, {\"k\": 1e12, \"r0\": 10}]" /* The last is a clash. */
#define AWKWARD "=1,\"b\"\\ \xC3\xA9"

static const char *spring_named(const char *name)
{
    return text_of("<Force type='CustomBondForce' version='3' name='%s' energy='k*(r-r0)^2' usesPeriodic='1'>"
                   "<PerBondParameters/><GlobalParameters><Parameter name='k' default='100'/>"
                   "<Parameter name='r0' default='.2'/></GlobalParameters><EnergyParameterDerivatives/>"
                   "<Bonds><Bond p1='0' p2='1'/></Bonds></Force>",
                   name);
}

static const char *pair_with(const char *forces)
{
    return temp_file("sprung.xml", edit(read_text(periodic_pair()), "</Forces>", text_of("%s</Forces>", forces)));
}

static const char *sprung_pair(void)
{
    return pair_with(spring_named("spring"));
}

static double sprung_energy(double distance, double k, double r0)
{
    return pair_energy(distance) + k * pow(distance - r0, 2);
}

static const char *frames_at(double first, double second)
{
    return temp_file("pair.xyz", text_of("%s%s", pair_frame(CUBE(30), first), pair_frame(CUBE(40), second)));
}

static const char *states_file(const char *text)
{
    return temp_file("states.json", text);
}

static void eval_sets_parameters_and_gives_derivatives(void **state)
{
    (void)state;
    const char *system = sprung_pair(), *frames = frames_at(5, 0);
    const char *out = succeeded(erg("eval", system, frames, DOUBLE, "--json", "--derivatives", "--units=kcal", "--set",
                                    "r0=0.9", "--set=r0=0.1"));
    cJSON *line = take_line(&out);
    const cJSON *derivatives = cJSON_GetObjectItem(line, "derivatives");
    assert_near(json_number(line, "total") * 4.184, sprung_energy(0.5, 100, 0.1), TIGHT);
    assert_near(json_number(cJSON_GetObjectItem(line, "terms"), "spring") * 4.184, 16, TIGHT);
    assert_near(json_number(derivatives, "k") * 4.184, 0.16, TIGHT);
    assert_near(json_number(derivatives, "r0") * 4.184, -80, TIGHT);
    assert_string_equal(out, "{\"frame\":1,\"status\":\"clash\",\"total\":null,\"terms\":null,\"derivatives\":null,"
                             "\"clash\":{\"atoms\":[0,1],\"names\":[\"X#0\",\"X#1\"],\"distance\":0}}\n");
    cJSON_Delete(line);

    out = succeeded(erg("eval", system, frames, DOUBLE, "--csv", "--derivatives"));
    assert_contains(out, ",spring,dU/dk,dU/dr0\n");
    assert_contains(out, "\n1,clash,,,,,,\n");
    assert_contains(succeeded(erg("eval", system, frames, DOUBLE, "--derivatives")),
                    "9.0000        0.0900      -60.0000\n");
    assert_contains(succeeded(erg("eval", periodic_pair(), frames, "--json", "--derivatives")), "\"derivatives\":{}");
}

static void names_stay_text_however_many_there_are(void **state)
{
    (void)state;
    enum { SPRINGS = 300 };
    const char *frames = temp_file("pair.xyz", pair_frame(CUBE(30), 5)), *forces = spring_named(AWKWARD);
    const char *system = pair_with(text_of("%s%s", forces, spring_named("a name wider than a cell")));
    assert_contains(succeeded(erg("eval", system, frames, "--csv")),
                    ",\"'=1,\"\"b\"\"\\ \xC3\xA9\",a name wider than a cell\n");
    const char *table = succeeded(erg("eval", system, frames));
    assert_contains(table, "coulomb     " AWKWARD " a name wider than a cell\n");
    assert_contains(table, "        9.0000                   9.0000\n");

    for (int i = 1; i < SPRINGS; i++)
        forces = text_of("%s%s", forces, spring_named("lj"));
    const char *out = succeeded(erg("eval", pair_with(forces), frames, DOUBLE, "--json"));
    cJSON *line = take_line(&out);
    const cJSON *terms = cJSON_GetObjectItem(line, "terms"), *term;
    assert_int_equal(cJSON_GetArraySize(terms), 2 + SPRINGS);
    cJSON_ArrayForEach (term, terms)
        assert_ptr_equal(cJSON_GetObjectItemCaseSensitive(terms, term->string), term);
    assert_near(json_number(terms, AWKWARD), 9, TIGHT);
    assert_near(json_number(line, "total"), pair_energy(0.5) + 9 * SPRINGS, 1e-4);
    cJSON_Delete(line);
}

static void every_command_takes_set(void **state)
{
    (void)state;
    const char *system = sprung_pair(), *frames = frames_at(5, 6), *states = states_file("[{}, {\"r0\": 0.5}]");
    const char *moved = temp_file("moved.xyz", "");
    const char *out = succeeded(erg("minimize", system, frames, DOUBLE, "--json", "--out", moved, "--tolerance=1e-3",
                                    "--set=r0=0.8", "--set=k=1e5"));
    assert_near(number_in(out, "total"), pair_energy(0.8), 1e-5);

    out = succeeded(erg("mc", system, frames, DOUBLE, "--json", "--out", moved, "--moves=100", "--temperature=300",
                        "--seed=1", "--set=k=700"));
    struct test_case ended = case_read(system, moved);
    double square = 0;
    for (int axis = 0; axis < 3; axis++)
        square += pow(remainder(ended.positions[3 + axis] - ended.positions[axis], 3), 2);
    assert_near(number_in(out, "total"), sprung_energy(sqrt(square), 700, 0.2), 1e-5);
    case_free(&ended);

    assert_contains(succeeded(erg("bench", system, frames, "--seconds=0.01", "--states", states)), "states         2");
    assert_failed(erg("bench", system, frames, "--set=k=1e12", "--set=r0=10"), 1, "clash");
    assert_failed(erg("bench", system, frames, "--states", states_file(STATES)), 1, "clash");
    struct output unknown = erg("eval", system, frames, "--set", "lambda=1");
    assert_failed(unknown, 1, "\"lambda\"");
    assert_contains(unknown.err, "k, r0");
}

static void info_lists_forces_and_parameters(void **state)
{
    (void)state;
    const char *out = succeeded(run_erg("info", pair_with(edit_all(spring_named("my_spring"), "r0", "r_0"))));
    assert_contains(out, "custom force       my_spring\n  kind             bond\n");
    assert_contains(out, "  r_0              0.2\n");
}

static void matrix_prints_every_state_of_every_frame(void **state)
{
    (void)state;
    enum { FRAMES = 5000 };
    const char *system = sprung_pair(), *states = states_file("\xEF\xBB\xBF\r\n" STATES "\r\n");
    const char *out = succeeded(erg("matrix", system, long_run(FRAMES, ""), DOUBLE, "--json", "--states", states,
                                    "--set=r0=0.1", "--frames=3:"));
    for (int frame = 3; frame < FRAMES; frame++) {
        const double distance = 0.3 + 0.01 * (frame % 13);
        const double want[] = { sprung_energy(distance, 100, 0.1), sprung_energy(distance, 300, 0.1),
                                sprung_energy(distance, -2, 0.7) };
        cJSON *line = take_line(&out), *totals = cJSON_GetObjectItem(line, "totals");
        assert_near(json_number(line, "frame"), frame, 0);
        for (int k = 0; k < 3; k++)
            assert_near(cJSON_GetNumberValue(cJSON_GetArrayItem(totals, k)), want[k], TIGHT);
        assert_true(cJSON_GetArraySize(totals) == 4 && cJSON_IsNull(cJSON_GetArrayItem(totals, 3)));
        cJSON_Delete(line);
    }
    assert_string_equal(out, "");
    const char *frames = frames_at(3, 0);
    assert_contains(succeeded(erg("matrix", system, frames, DOUBLE, "--states", states)),
                    "state_3\n      0        1.0000        3.0000       -0.3200         clash\n");
    out = succeeded(erg("matrix", system, frames, "--csv", "--states", states));
    assert_contains(out, "frame,state_0,state_1,state_2,state_3\n0,");
    assert_contains(out, ",\n1,,,,\n");
}

/* By NumPy's description of its format, version 1.0. */
static const double *read_npy(const char *path, size_t states, size_t frames)
{
    struct stat about;
    const char *bytes = read_text(path);
    const size_t start = 10 + (uint8_t)bytes[8] + 256 * (size_t)(uint8_t)bytes[9];
    assert_memory_equal(bytes, "\x93NUMPY\x01", 8);
    assert_true(start % 64 == 0 && bytes[start - 1] == '\n');
    assert_contains(text_of("%.*s", (int)start - 10, bytes + 10),
                    text_of("{'descr': '<f8', 'fortran_order': True, 'shape': (%zu, %zu), } ", states, frames));
    require(stat(path, &about) == 0 && (size_t)about.st_size == start + states * frames * sizeof(double));
    return copy_of(bytes + start, states * frames * sizeof(double));
}

static void matrix_writes_reduced_potentials(void **state)
{
    (void)state;
    enum { FRAMES = 5000 };
    const double thermal = 1.380649e-23 * 6.02214076e23 * 250 / 1000, work = 40e5 * 1e-27 * 6.02214076e23 / 1000;
    const char *system = sprung_pair(), *states = states_file(STATES), *path = temp_file("u_kn.npy", OLD);
#define REDUCE(frames, ...) erg("matrix", system, frames, DOUBLE, "--states", states, "--out", path, __VA_ARGS__)
    assert_failed(REDUCE(long_run(FRAMES, "2\n\nAr 0 0 0\n"), "--temperature=250"), 1, "frame 5000: ");
    assert_string_equal(read_text(path), OLD);

    struct output output = REDUCE(long_run(FRAMES, pair_frame(CUBE(30), NAN)), "--temperature=250");
    assert_contains(succeeded(output), "(4, 5001)");
    assert_contains(output.err, "1 of 5001 frames are invalid");
    const double *got = read_npy(path, 4, FRAMES + 1);
    for (int frame = 0; frame < FRAMES; frame++, got += 4) {
        assert_near(got[1], sprung_energy(0.3 + 0.01 * (frame % 13), 300, 0.2) / thermal, TIGHT);
        assert_true(got[3] == INFINITY);
    }
    assert_true(isnan(got[0]));

    const char *frames = frames_at(5, 6);
    assert_contains(succeeded(REDUCE(frames, "--temperature=250", "--pressure=40", "--units=kcal", "--json")),
                    "totals");
    got = read_npy(path, 4, 2);
    assert_near(got[0], (sprung_energy(0.5, 100, 0.2) + work * 27) / thermal, TIGHT);
    assert_near(got[6], (sprung_energy(0.6, -2, 0.7) + work * 64) / thermal, TIGHT);
    succeeded(REDUCE(frames, "--temperature=250", "--pressure=40", "--box=system"));
    assert_near(read_npy(path, 4, 2)[6], (sprung_energy(0.6, -2, 0.7) + work * 27) / thermal, TIGHT);
}

static const char *repeated(const char *text, size_t times)
{
    char *all = allocate(times * strlen(text) + 1, 1), *end = all;
    while (times--)
        end = stpcpy(end, text);
    return all;
}

static void bad_states_and_bad_usage_are_refused(void **state)
{
    (void)state;
    const char *const files[][2] = {
        { "", "states.json: the file is empty" },
        { "[]", "the list of states is empty" },
        { "{\"k\": 1}", "must be a list" },
        { "\xEF\xBB\xBF \r\n", "the file is empty" },
        { "[{},\r\n{\"k\": 1,}]", "line 2: malformed JSON; write a list such as" },
        { "[{}] [{}]", "nothing after" },
        { "[{}, 0.5]", "state 1: expected an object" },
        { "[{\"k\": \"1\"}]", "state 0: the parameter \"k\" must be a number" },
        { "[{\"k\": 1e999}]", "\"k\"" },
        { "[{\"k\": 1, \"r0\": 1, \"k\": 1}]", "\"k\" is given twice" },
        { "[{}, {}, {\"K\\u001b\": 1}]", "state 2: " },
        { text_of("[%s{}]", repeated("{},", 65536)), "65537 states are past the limit of 65536" },
        { repeated("        ", 600000), "past the limit of 4194304 bytes" },
    };
    const char *system = sprung_pair(), *frames = frames_at(5, 6), *states = states_file(STATES);
    for (size_t i = 0; i < ERG_COUNT(files); i++) {
        struct output output = erg("matrix", system, frames, "--states", states_file(files[i][0]));
        assert_failed(output, 1, files[i][1]);
        assert_null(strchr(output.err, '\x1b'));
    }
    const char *offset = edit(read_text(periodic_pair()), "<Particles><Particle q=",
                              "<GlobalParameters><Parameter name='fade' default='0'/></GlobalParameters>"
                              "<ParticleOffsets><Offset parameter='fade' particle='0' q='0' sig='0' eps='-1'/>"
                              "</ParticleOffsets><Particles><Particle q=");
    assert_failed(
        erg("matrix", temp_file("offset.xml", offset), frames, "--states", states_file("[{}, {\"fade\": 2}]")), 1,
        "states.json: state 1: with its offsets");
    const char *path = temp_file("u_kn.npy", OLD);
#define MATRIX(...) erg("matrix", system, frames, "--states", states, __VA_ARGS__)
    assert_failed(erg("matrix", system, frames), 2, "needs --states");
    assert_failed(MATRIX("--out", path), 2, "--temperature");
    assert_failed(MATRIX("--temperature=300"), 2, "--out");
    assert_failed(MATRIX("--pressure=1"), 2, "--temperature");
    assert_failed(MATRIX("--temperature=300", "--out", frames), 2, "must end in .npy");
    assert_failed(MATRIX("--temperature=300", "--out=-"), 2, "cannot be streamed");
    assert_failed(erg("bench", system, frames, "--states", states, "--forces"), 2, "no forces");
    assert_failed(
        erg("matrix", ALA2, "--states", states_file("[{}]"), "--temperature=1", "--pressure=1", "--out", path), 1,
        "no volume");
    assert_string_equal(read_text(path), OLD);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(eval_sets_parameters_and_gives_derivatives),
        cmocka_unit_test(names_stay_text_however_many_there_are),
        cmocka_unit_test(every_command_takes_set),
        cmocka_unit_test(info_lists_forces_and_parameters),
        cmocka_unit_test(matrix_prints_every_state_of_every_frame),
        cmocka_unit_test(matrix_writes_reduced_potentials),
        cmocka_unit_test(bad_states_and_bad_usage_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
