/* The erg command and the example, run as a user would run them. */
#include "client/cli/histogram.h"
#include "tests/command.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static double *forces_in(const cJSON *line, size_t atoms)
{
    const cJSON *rows = cJSON_GetObjectItem(line, "forces"), *row = NULL, *component = NULL;
    assert_int_equal(cJSON_GetArraySize(rows), atoms);
    double *forces = allocate(3 * atoms, sizeof *forces), *next = forces;
    cJSON_ArrayForEach (row, rows) {
        assert_int_equal(cJSON_GetArraySize(row), 3);
        cJSON_ArrayForEach (component, row)
            *next++ = component->valuedouble;
    }
    return forces;
}

static void json_has_the_bits_that_the_library_gives(void **state)
{
    (void)state;
    struct test_case ala2 = case_load("ala2-vacuum");
    erg_handle *handle = daemon_open(shared_daemon(), ala2.model, ERG_DOUBLE);
    const char *out = succeeded(erg("eval", ALA2, "--json", "--forces", "--precision", "double"));
    for (size_t frame = 0; frame < ala2.frames; frame++) {
        double energy = 0, sum = 0, *forces = allocate(3 * ala2.atoms, sizeof *forces);
        assert_ok(erg_energy(handle, case_positions(&ala2, frame), NULL, &energy, forces));
        cJSON *line = take_line(&out);
        assert_near(json_number(line, "frame"), (double)frame, 0);
        assert_string_equal(json_string(line, "status"), "ok");
        assert_near(json_number(line, "total"), case_total(&ala2, frame), case_tolerance(&ala2, frame, ERG_DOUBLE));
        assert_near(json_number(line, "total"), energy, 0);
        assert_same_bits(forces_in(line, ala2.atoms), forces, 3 * ala2.atoms);
        for (size_t term = 0; term < erg_model_terms(ala2.model); term++)
            sum += json_number(cJSON_GetObjectItem(line, "terms"), erg_model_term_name(ala2.model, term));
        assert_near(sum, energy, 1e-9);
        cJSON_Delete(line);
    }
    assert_string_equal(out, "");
    erg_close(handle);
    case_free(&ala2);
}

static void kcal_applies_to_energies_and_forces(void **state)
{
    (void)state;
    const char *frames = temp_file("pair.xyz", pair_frame(CUBE(30), 4));
    const char *table = succeeded(erg("eval", periodic_pair(), frames, "--forces"));
    assert_contains(table, "Energies in kJ/mol");
    assert_contains(table, text_of("%.4f", pair_energy(0.4)));
    table = succeeded(erg("eval", periodic_pair(), frames, "--forces", "--units", "kcal"));
    assert_contains(table, "Forces in kcal/mol/A");
    assert_contains(table, text_of("%.4f", pair_energy(0.4) / 4.184));

    const char *out = succeeded(erg("eval", periodic_pair(), frames, "--forces", "--units=kcal", "--json"));
    cJSON *line = take_line(&out);
    double slope_per_angstrom = (pair_energy(0.400001) - pair_energy(0.399999)) / 2e-5;
    assert_near(json_number(line, "total"), pair_energy(0.4) / 4.184, 1e-5);
    assert_near(json_number(cJSON_GetObjectItem(line, "terms"), "lj"), pair_energy(0.4) / 4.184, 1e-5);
    assert_near(forces_in(line, 2)[0], slope_per_angstrom / 4.184, 1e-5);
    cJSON_Delete(line);
}

static void a_clash_is_a_status_and_no_failure(void **state)
{
    (void)state;
    const char *frames = text_of("%s%s%s", pair_frame(CUBE(30), 0), pair_frame(CUBE(30), NAN), pair_frame(CUBE(30), 4));
    const char *out = succeeded(erg("eval", periodic_pair(), temp_file("pair.xyz", frames), "--json"));
    assert_contains(out, "{\"frame\":0,\"status\":\"clash\",\"total\":null");
    assert_contains(out, "{\"frame\":1,\"status\":\"invalid\",\"total\":null");
    assert_contains(out, "{\"frame\":2,\"status\":\"ok\"");
}

static void a_periodic_frame_needs_a_box_from_somewhere(void **state)
{
    (void)state;
    const char *bare = temp_file("bare.xyz", pair_frame("", 26));
    assert_failed(erg("eval", periodic_pair(), bare), 1, "bare.xyz: frame 0 has no box");
    const char *out = succeeded(erg("eval", periodic_pair(), bare, "--json", "--box", "system"));
    assert_near(number_in(out, "total"), pair_energy(0.4), 1e-4);
    const char *boxed = temp_file("boxed.xyz", pair_frame(CUBE(30), 26));
    out = succeeded(erg("eval", periodic_pair(), boxed, "--json", "--box", "3.1,4,5"));
    assert_near(number_in(out, "total"), pair_energy(0.5), 1e-4);
    /* Here b, at 60 degrees to a, is the lattice vector nearest to the second atom. */
    const char *leaning = temp_file("leaning.xyz", "2\n\nAr 0 0 0\nAr 14 25.980762 3\n");
    out = succeeded(erg("eval", periodic_pair(), leaning, "--json", "--box", "3,3,3,90,90,60"));
    assert_near(number_in(out, "total"), pair_energy(sqrt(0.1)), 1e-4);
    out = succeeded(erg("eval", periodic_pair(), leaning, "--json", "--box", "3,0,0,1,2.5980762,0,0,0,3"));
    assert_near(number_in(out, "total"), pair_energy(0.5), 1e-4);
    assert_failed(erg("eval", periodic_pair(), bare, "--box", "1,1,1"), 1, "cutoff");
    assert_failed(erg("eval", ALA2, "--box", "3,3,3"), 1, "not periodic");
}

/* Enough frames for several batches, each with its own energy, and then one that fails. */
static void assert_long_run_ends_at(const char *last_frame, const char *words)
{
    enum { FRAMES = 10000 };
    struct output output = erg("eval", periodic_pair(), long_run(FRAMES, last_frame), "--json");
    assert_failed(output, 1, words);
    assert_long_run(output.out, 0, FRAMES, 1);
}

static void an_error_follows_the_whole_frames_and_names_its_own(void **state)
{
    (void)state;
    assert_long_run_ends_at("2\n\nAr 0 0 0\n", "frame 10000: the file is truncated");
    assert_long_run_ends_at(pair_frame(CUBE(15), 4), "long.xyz: frame 10000: the box");
}

static void bad_input_exits_with_1(void **state)
{
    (void)state;
    const char *frames = data_path("ala2-vacuum/frames.xyz.gz");
    assert_failed(erg("eval", periodic_pair(), frames), 1, "it has 22 atoms and the system has 2");
    assert_failed(erg("eval", frames, frames), 1, "frames.xyz.gz: line 1: this is neither");
    assert_failed(erg("eval", ALA2, "--set", "lambda=0.5"), 1, "parameter \"lambda\"; the model has none");
    const char *nowhere = text_of("%s/socket", temp_folder());
    assert_failed(run_erg("status", "--socket", nowhere), 1, nowhere);
}

static void a_full_disk_is_a_failure(void **state)
{
    (void)state;
    const char *errors = temp_file("errors", "");
    const char *const argv[] = { built_path("bin/erg"), "eval", ALA2, "--socket", shared_daemon()->socket, NULL };
    assert_int_equal(wait_child(spawn_program(argv, "/dev/full", errors)), 1);
    assert_contains(read_text(errors), "cannot write to standard output: No space");
}

static void bad_usage_exits_with_2(void **state)
{
    (void)state;
    static const char *const values[][2] = {
        { "--units", "ev" },    { "--precision", "half" }, { "--engine", "tpu" },  { "--box", "1,2" },
        { "--box", "1,2,0" },   { "--batch", "0" },        { "--batch", "1.5" },   { "--clients", "1025" },
        { "--seconds", "nan" }, { "--set", "lambda" },     { "--frames", "3:3" },  { "--frames", "-1" },
        { "--frames", "::0" },  { "--frames", "1:2:3:4" }, { "--stride", "0" },    { "--method", "pm" },
        { "--implicit", "" },   { "--cutoff", "0" },       { "--pme", "3,20,20" }, { "--box", "3,3,3,90,90,200" },
    };
    for (size_t i = 0; i < ERG_COUNT(values); i++)
        assert_failed(erg("bench", ALA2, values[i][0], values[i][1]), 2, text_of("will not do for %s", values[i][0]));
    assert_failed(erg("eval", ALA2, "--json", "--csv"), 2, "not both");
    assert_failed(erg("status", "--prometheus", "--workers"), 2, "give --workers or --prometheus, not both");
    assert_failed(erg("eval", ALA2, "--timeout", "0"), 2, "will not do for --timeout");
    assert_failed(erg("top", "--interval", "0"), 2, "will not do for --interval");
    assert_failed(erg("top", "--count", "0"), 2, "will not do for --count");
    assert_failed(erg("--json"), 2, "no command");
    assert_failed(erg("evaluate"), 2, "no command \"evaluate\"");
    assert_failed(erg("eval", "one"), 2, "takes SYSTEM COORDS");
    assert_failed(erg("eval", ALA2, "third"), 2, "takes SYSTEM COORDS, so \"third\" is a word too many");
    assert_failed(erg("eval", ALA2, "--out", "a.csv"), 2, "use > FILE");
    assert_failed(erg("eval", ALA2, "--cvs"), 2, "try 'erg eval --help'");
    assert_failed(erg("mc", ALA2), 2, "mc needs --seed");
    assert_failed(erg("score", "a.xml", "-", "--ligand", "all", "--poses", "-"), 2,
                  "only one file can be standard input");
    assert_failed(erg("eval", ALA2, "--far"), 2, "eval has no option --far");
    assert_failed(erg("eval", ALA2, "--colour"), 2, "--colour");
}

static void help_and_version_need_no_daemon(void **state)
{
    (void)state;
    assert_contains(succeeded(run_erg("--help")), "unload");
    assert_contains(succeeded(run_erg("bench", "--help")), "--clients N");
    assert_null(strstr(succeeded(run_erg("eval", "-h")), "--clients"));
    assert_string_equal(succeeded(run_erg("--version")), "erg " ERG_VERSION "\n");
}

static void common_habits_work_or_get_a_hint(void **state)
{
    (void)state;
    const char *system = periodic_pair(), *frames = temp_file("pair.xyz", pair_frame(CUBE(30), 4));
    assert_failed(erg("eval", frames, system), 1, "pair.xml is a system: give it first");
    assert_string_equal(succeeded(run_erg("help", "eval")), succeeded(run_erg("eval", "--help")));
    const char *const piped[] = { "/bin/sh", "-c", "cat \"$1\" | \"$0\" info -", built_path("bin/erg"), system, NULL };
    assert_string_equal(succeeded(run_program(piped)), succeeded(run_erg("info", system)));
}

static void a_loaded_model_stays_until_it_is_unloaded(void **state)
{
    (void)state;
    const char *out = succeeded(erg("load", periodic_pair()));
    const char *id = text_of("%.*s", (int)strcspn(out, "\n"), out);
    succeeded(erg("unload", id));
    assert_failed(erg("unload", id), 1, "model");

    out = succeeded(erg("load", periodic_pair(), "--json"));
    cJSON *loaded = take_line(&out);
    assert_string_equal(json_string(loaded, "socket"), shared_daemon()->socket);
    succeeded(erg("unload", json_string(loaded, "model")));
    cJSON_Delete(loaded);
}

/* Half of the calls take at least the median, which bounds the rate from above. */
static void assert_consistent(const char *out, double frames_at_once)
{
    double p50 = number_in(out, "p50_us"), per_second = number_in(out, "per_second");
    assert_contains(out, text_of("\"engine\":\"%s\"", test_engine()));
    assert_true(p50 > 0 && p50 <= number_in(out, "p99_us"));
    assert_true(number_in(out, "p99_us") <= number_in(out, "p999_us"));
    assert_true(per_second > 0 && per_second <= 2.01 * frames_at_once * 1e6 / p50);
}

static void bench_times_sound_frames_only(void **state)
{
    (void)state;
    assert_consistent(succeeded(erg("bench", ALA2, "--json", "--seconds=0.05")), 1);
    assert_consistent(succeeded(erg("bench", ALA2, "--json", "--seconds=0.05", "--far", "--forces", "--clients=3")), 3);
    const char *one = temp_file("one.xyz", pair_frame(CUBE(30), 4));
    assert_consistent(succeeded(erg("bench", periodic_pair(), one, "--json", "--seconds=0.05", "--batch=50")), 50);
    assert_contains(succeeded(erg("bench", ALA2, "--seconds=0.01")), "frames/s");
    assert_failed(erg("bench", periodic_pair(), one, "--far"), 1, "two or more frames");

    const char *clash = temp_file("clash.xyz", text_of("%s%s", pair_frame(CUBE(30), 4), pair_frame(CUBE(30), 0)));
    assert_failed(erg("bench", periodic_pair(), clash, "--far", "--seconds=100"), 1, "clash");
    assert_failed(erg("bench", periodic_pair(), clash, "--far", "--batch=2"), 1, "clash");
}

static void bench_can_wait_for_a_line(void **state)
{
    (void)state;
    const char *script = "printf \"$0\" | \"$@\" --json --seconds=0.01 --hold";
    const char *argv[] = {
        "/bin/sh", "-c", script, "go\n", built_path("bin/erg"), "bench", ALA2, "--socket", shared_daemon()->socket, NULL
    };
    const char *out = succeeded(run_program(argv));
    assert_memory_equal(out, "ready\n", strlen("ready\n"));
    assert_consistent(out + strlen("ready\n"), 1);
    argv[3] = "";
    assert_contains(run_program(argv).err, "standard input ended");
}

static void percentiles_are_right_at_every_scale(void **state)
{
    (void)state;
    for (uint64_t unit = 1; unit < UINT64_C(1) << 50; unit *= 37) {
        struct histogram *halves = allocate(2, sizeof *halves);
        for (uint64_t i = 1; i <= 100; i++)
            histogram_add(&halves[i % 2], i * unit);
        histogram_merge(&halves[0], &halves[1]);
        assert_near(histogram_percentile(halves, 0.5) / (double)unit, 50, 0.002 * 50);
        assert_near(histogram_percentile(halves, 0.99) / (double)unit, 99, 0.002 * 99);
    }
}

static void the_example_conserves_energy_and_repeats(void **state)
{
    (void)state;
    const char *const argv[] = { "/usr/bin/env", text_of("ERG_SOCKET=%s", shared_daemon()->socket),
                                 built_path("examples/argon"), NULL };
    const char *out = succeeded(run_program(argv));
    assert_string_equal(succeeded(run_program(argv)), out);
    enum { TIME, POTENTIAL, KINETIC, TOTAL, COLUMNS, ROWS = 11 };
    double table[ROWS][COLUMNS];
    char *at = strchrnul(out, '\n');
    for (int row = 0; row < ROWS; row++) {
        for (int column = 0; column < COLUMNS; column++)
            table[row][column] = strtod(at, &at);
        assert_near(table[row][TOTAL], table[0][TOTAL], 0.01);
    }
    assert_true(fabs(table[ROWS - 1][POTENTIAL] - table[0][POTENTIAL]) > 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(json_has_the_bits_that_the_library_gives),
        cmocka_unit_test(kcal_applies_to_energies_and_forces),
        cmocka_unit_test(a_clash_is_a_status_and_no_failure),
        cmocka_unit_test(a_periodic_frame_needs_a_box_from_somewhere),
        cmocka_unit_test(an_error_follows_the_whole_frames_and_names_its_own),
        cmocka_unit_test(bad_input_exits_with_1),
        cmocka_unit_test(a_full_disk_is_a_failure),
        cmocka_unit_test(bad_usage_exits_with_2),
        cmocka_unit_test(help_and_version_need_no_daemon),
        cmocka_unit_test(common_habits_work_or_get_a_hint),
        cmocka_unit_test(a_loaded_model_stays_until_it_is_unloaded),
        cmocka_unit_test(bench_times_sound_frames_only),
        cmocka_unit_test(bench_can_wait_for_a_line),
        cmocka_unit_test(percentiles_are_right_at_every_scale),
        cmocka_unit_test(the_example_conserves_energy_and_repeats),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
