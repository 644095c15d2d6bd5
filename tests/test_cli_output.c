/* What erg eval and erg info print: chosen frames, CSV, the virial, warnings, progress, and the digits of numbers. */
#include "client/cli/decimal.h"
#include "tests/command.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

static const char *gzipped(const char *path)
{
    succeeded(run_program((const char *const[]){ "/usr/bin/env", "gzip", "-k", path, NULL }));
    return text_of("%s.gz", path);
}

/* A plain file has a reader for each thread, and a gzipped one a single reader. */
static void ranges_and_strides_keep_the_files_frame_numbers(void **state)
{
    (void)state;
    enum { FRAMES = 14000 };
    static const struct {
        const char *option;
        int start, stop, step;
    } choices[] = {
        { "--frames=7", 7, 8, 1 },
        { "--frames=:4096", 0, 4096, 1 },
        { "--frames=13990:99999", 13990, FRAMES, 1 },
        { "--frames=5::3", 5, FRAMES, 3 },
        { "--stride=5000", 0, FRAMES, 5000 },
    };
    const char *plain = long_run(FRAMES, ""), *paths[] = { plain, gzipped(plain) };
    for (size_t i = 0; i < ERG_COUNT(choices); i++)
        for (size_t p = 0; p < ERG_COUNT(paths); p++)
            assert_long_run(succeeded(erg("eval", periodic_pair(), paths[p], "--json", choices[i].option)),
                            choices[i].start, choices[i].stop, choices[i].step);
    assert_failed(erg("eval", periodic_pair(), plain, "--frames=14000:"), 1, "the last is frame 13999");
    const char *cut = long_run(10, "2\n\nAr 0 0 0\n");
    assert_long_run(succeeded(erg("eval", periodic_pair(), cut, "--json", "--frames=:10")), 0, 10, 1);
    assert_failed(erg("eval", periodic_pair(), cut, "--stride=4"), 1, "frame 10: the file is truncated");
}

static void csv_has_a_cell_for_every_heading(void **state)
{
    (void)state;
    const char *frames = temp_file("pair.xyz", text_of("%s%s", pair_frame(CUBE(30), 0), pair_frame(CUBE(30), 4)));
    const char *start = "frame,status,total,lj,coulomb,fx_0,fy_0,fz_0,fx_1,fy_1,fz_1\n0,clash,,,,,,,,,\n1,ok";
    const char *out = succeeded(erg("eval", periodic_pair(), frames, "--csv", "--forces"));
    assert_memory_equal(out, start, strlen(start));
    double slope = (pair_energy(0.400001) - pair_energy(0.399999)) / 2e-6;
    const double want[] = { pair_energy(0.4), pair_energy(0.4), 0, slope, 0, 0, -slope, 0, 0 };
    char *at = (char *)out + strlen(start);
    for (size_t i = 0; i < ERG_COUNT(want); i++) {
        assert_int_equal(*at, ',');
        assert_near(strtod(at + 1, &at), want[i], 1e-3);
    }
    assert_string_equal(at, "\n");
}

/* For a pair along x, only xx is not zero, and it is -r dU/dr. */
static void the_virial_is_printed_in_each_form(void **state)
{
    (void)state;
    const char *frames = temp_file("pair.xyz", pair_frame(CUBE(30), 4));
    double xx = 4 * (12 * pow(0.75, 12) - 6 * pow(0.75, 6));
    const char *out = succeeded(erg("eval", periodic_pair(), frames, "--virial", "--json", "--units=kcal"));
    cJSON *line = take_line(&out), *rows = cJSON_GetObjectItem(line, "virial");
    assert_int_equal(cJSON_GetArraySize(rows), 3);
    for (int i = 0; i < 9; i++)
        assert_near(cJSON_GetNumberValue(cJSON_GetArrayItem(cJSON_GetArrayItem(rows, i / 3), i % 3)),
                    i ? 0 : xx / 4.184, 1e-4);
    cJSON_Delete(line);
    assert_contains(succeeded(erg("eval", periodic_pair(), frames, "--virial")), text_of("x %13.4f", xx));
    assert_contains(succeeded(erg("eval", periodic_pair(), frames, "--virial", "--csv")), "virial_zy,virial_zz\n");
}

static void info_shows_the_settings_that_apply(void **state)
{
    (void)state;
    const char *boxed = data_path("awkward/ion-pair-box.prmtop"), *peptide = data_path("awkward/peptide.prmtop");
    const char *out = succeeded(run_erg("info", boxed));
    assert_contains(out, " pme\n");
    assert_contains(out, " 0.9 nm\n");
    assert_contains(succeeded(run_erg("info", boxed, "--pme", "3,30,32,36")), " 30 x 32 x 36\n");
    out = succeeded(
        run_erg("info", peptide, "--json", "--implicit=obc2", "--salt=0.15", "--method=cutoff", "--cutoff=2"));
    assert_near(number_in(out, "atoms"), 22, 0);
    assert_near(number_in(out, "salt"), 0.15, 1e-6);
    assert_near(number_in(out, "cutoff"), 2, 0);
    assert_contains(succeeded(run_erg("info", boxed, "--method=LJPME")), " ljpme\n");
    assert_contains(succeeded(run_erg("info", peptide, "--implicit=GBn2")), "gb necks");
    assert_contains(run_erg("info", data_path("awkward/ring-pair-twice.prmtop")).err,
                    "ring-pair-twice.prmtop: warning");
}

static void wrong_elements_give_no_number_unless_asked_for(void **state)
{
    (void)state;
    const char *system = data_path("awkward/ion-pair.prmtop");
    const char *frames = temp_file("argon.xyz", pair_frame("", 4));
    struct output output = erg("eval", system, frames);
    assert_failed(output, 1, "atom 0 (counting from 0) is \"Ar\"");
    assert_string_equal(output.out, "");
    assert_contains(succeeded(erg("eval", system, frames, "--ignore-elements")), " ok ");
}

/* A terminal passes its text on in pieces, some of them after the writer has ended. */
static const char *read_until_hang_up(int terminal)
{
    const char *text = "";
    char piece[256];
    for (ssize_t size; (size = read(terminal, piece, sizeof piece)) > 0;)
        text = text_of("%s%.*s", text, (int)size, piece);
    return text;
}

/* The frames come through a pipe that pauses, so that the run lasts long enough for a bar. */
static void progress_goes_to_a_terminal_only(void **state)
{
    (void)state;
    int terminal = posix_openpt(O_RDWR | O_NOCTTY);
    require(terminal >= 0 && grantpt(terminal) == 0 && unlockpt(terminal) == 0);
    const char *script = "{ cat \"$1\"; sleep 0.5; cat \"$1\"; sleep 0.5; cat \"$1\"; } |"
                         "\"$0\" eval \"$2\" /dev/stdin --socket \"$3\"";
    const char *const argv[] = {
        "/bin/sh", "-c", script, built_path("bin/erg"), long_run(5000, ""), periodic_pair(), shared_daemon()->socket,
        NULL
    };
    pid_t shell = spawn_program(argv, "/dev/null", ptsname(terminal));
    const char *shown = read_until_hang_up(terminal);
    assert_int_equal(wait_child(shell), 0);
    close(terminal);
    assert_contains(shown, " frames, ");
    assert_string_equal(strrchr(shown, '\r'), "\r\033[K");
    assert_string_equal(run_program(argv).err, "");
}

static void check_digits(double value)
{
    char text[2 * DECIMAL_SIZE], want[DECIMAL_SIZE];
    *decimal_exact(text, value) = '\0';
    double back = strtod(text, NULL);
    assert_same_bits(&back, &value, 1);
    if (fabs(value) >= 1e9)
        return;
    const size_t whole = (size_t)fabs(value);
    *decimal_column(decimal_whole(text, whole), whole, 7) = '\0';
    snprintf(want, sizeof want, "%zu%7zu", whole, whole);
    assert_string_equal(text, want);
    *decimal_fixed(text, value, 4) = '\0';
    snprintf(want, sizeof want, "%.4f", value);
    assert_string_equal(text, want);
}

static void numbers_are_spelt_as_printf_would(void **state)
{
    (void)state;
    static const double edges[] = { 0, -0.0, 0.03125, 0.09375, 100, 0.99995, 5e-324, 1e308 };
    for (size_t i = 0; i < ERG_COUNT(edges); i++)
        check_digits(edges[i]);
    for (int power = -12; power <= 18; power++) {
        check_digits(pow(10, power));
        check_digits(nextafter(pow(10, power), 0));
    }
    uint64_t seed = 1;
    for (int i = 0; i < 100000; i++)
        check_digits(random_between(&seed, -1, 1) * pow(10, random_between(&seed, -12, 16)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranges_and_strides_keep_the_files_frame_numbers),
        cmocka_unit_test(csv_has_a_cell_for_every_heading),
        cmocka_unit_test(the_virial_is_printed_in_each_form),
        cmocka_unit_test(info_shows_the_settings_that_apply),
        cmocka_unit_test(wrong_elements_give_no_number_unless_asked_for),
        cmocka_unit_test(progress_goes_to_a_terminal_only),
        cmocka_unit_test(numbers_are_spelt_as_printf_would),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
