/* erg minimize and erg mc, and the files that they write. */
#include "client/cli/decimal.h"
#include "client/formats/input.h"
#include "tests/command.h"
#include "tests/watch_daemon.h"

#include <dirent.h>
#include <sys/stat.h>
#include <unistd.h>

#define FILES(name) case_file(name, "system.xml.gz"), case_file(name, "frames.xyz.gz")
#define MIXTURE "lj-mixture-switched"
#define WARM "--temperature", "120", "--seed", "7"
#define OLD "what was there\n"
/* Runs a shell's command in a folder. There "$0" is erg, and the further words are "$1" and so on. */
#define shell_in(folder, command, ...)                                                                                 \
    run_program((const char *const[]){                                                                                 \
        "/bin/sh", "-c", text_of("export ERG_SOCKET=%s; cd %s; %s", shared_daemon()->socket, folder, command),         \
        built_path("bin/erg"), __VA_ARGS__, NULL })

static const char *new_path(const char *name)
{
    return text_of("%s/%s", temp_folder(), name);
}

static const char *folder_of(const char *path)
{
    return text_of("%.*s", (int)(strrchr(path, '/') - path), path);
}

static void assert_alone(const char *path)
{
    DIR *folder = opendir(folder_of(path));
    require(folder);
    size_t entries = 0;
    while (readdir(folder))
        entries++;
    closedir(folder);
    assert_int_equal(entries, 3);
}

static void assert_untouched(const char *path)
{
    assert_string_equal(read_text(path), OLD);
    assert_alone(path);
}

static double fresh_total(const char *system, const char *frames)
{
    return number_in(succeeded(erg("eval", system, frames, "--json", "--precision", "double")), "total");
}

static void angstroms_round_trip(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (int i = 0; i < 200000; i++) {
        double nm = i % 2 ? random_between(&seed, -1, 1) * pow(10, random_between(&seed, -14, 17))
                          : (double)random_below(&seed, 100000) / 1000,
               back;
        if (i < 30)
            nm = pow(10, i - 14);
        char text[DECIMAL_SIZE];
        *decimal_angstroms(text, nm) = '\0';
        require(erg__parse_angstroms(text, &back));
        assert_same_bits(&back, &nm, 1);
        assert_near(strtod(text, NULL), 10 * nm, 4e-15 * fabs(nm));
    }
}

static void minimize_writes_the_bits_of_liberg(void **state)
{
    (void)state;
    const char *path = new_path("minima.XYZ.gz");
    const char *out =
        succeeded(erg("minimize", ALA2, "--out", path, "--json", "--tolerance", "2", "--freeze", "0:3,8"));
    struct test_case want = case_load("ala2-vacuum"), got = case_read(case_file("ala2-vacuum", "system.xml.gz"), path);
    struct erg_minimum *minima = allocate(want.frames, sizeof *minima);
    const uint8_t frozen[22] = { 1, 1, 1, [8] = 1 };
    erg_handle *handle = daemon_open(shared_daemon(), want.model, ERG_MIXED);
    assert_ok(erg_minimize(
        handle, &(struct erg_minimization){ want.frames, want.positions, NULL, frozen, 2, .minima = minima }));
    assert_int_equal(got.frames, want.frames);
    assert_same_bits(got.positions, want.positions, want.frames * want.atoms * 3);
    assert_memory_equal(out, "{\"frame\":0,\"status\":\"ok\",\"total\":", 33);
    assert_contains(read_text(path), text_of("energy_kj_mol=%.17g pbc=\"F F F\"\nH ", minima[0].energy));
    for (size_t frame = 0; frame < want.frames; frame++) {
        cJSON *line = take_line(&out);
        assert_near(json_number(line, "frame"), (double)frame, 0);
        assert_near(json_number(line, "total"), minima[frame].energy, 0);
        assert_near(json_number(line, "rms_force"), minima[frame].rms_force, 0);
        assert_near(json_number(line, "steps"), minima[frame].steps, 0);
        cJSON_Delete(line);
    }
    assert_string_equal(out, "");
    erg_close(handle);
    case_free(&want);
    case_free(&got);
}

static void minimize_streams_more_than_a_batch(void **state)
{
    (void)state;
    enum { FRAMES = 16400 };
    const char *path = long_run(FRAMES, ""), *system = periodic_pair();
    const char *out = succeeded(erg("minimize", system, path, "--out", path, "--json", "--tolerance", "0.01"));
    for (int frame = 0; frame < FRAMES; frame++) {
        cJSON *line = take_line(&out);
        assert_near(json_number(line, "frame"), frame, 0);
        assert_near(json_number(line, "total"), -1, 1e-4);
        cJSON_Delete(line);
    }
    struct test_case got = case_read(system, path);
    const double *last = case_positions(&got, FRAMES - 1);
    assert_int_equal(got.frames, FRAMES);
    assert_near(last[3] - last[0], 0.3 * pow(2, 1.0 / 6), 1e-3);
    assert_alone(path);
    case_free(&got);
}

static void minimize_warns_of_frames_that_did_not_converge(void **state)
{
    (void)state;
    struct output output = erg("minimize", ALA2, "--out", new_path("a.pdb"), "--steps", "2", "--frames", "1:");
    assert_failed(output, 0, "warning: 3 of 3 frames did not converge; the first is frame 1");
    assert_contains(output.out, "Energies in kJ/mol, forces in kJ/mol/nm");
    const char *lost = temp_file("lost.xyz", "2\n" CUBE(30) "\nAr 0 0 0\nAr nan 0 0\n");
    output = erg("minimize", periodic_pair(), lost, "--out", lost, "--json");
    assert_failed(output, 0, "1 of 1");
    assert_contains(output.out, "\"status\":\"invalid\",\"total\":null,\"rms_force\":null");
}

static void mc_writes_the_bits_of_liberg(void **state)
{
    (void)state;
    const char *path = new_path("chains.xyz");
    const char *out = succeeded(erg("mc", FILES(MIXTURE), "--moves", "1e3", WARM, "--out", path, "--json", "--chains",
                                    "3", "--pressure", "300", "--volume-every", "100", "--translation", "0.03"));
    struct test_case want = case_load(MIXTURE), got = case_read(case_file(MIXTURE, "system.xml.gz"), path);
    struct erg_chain chains[3] = { 0 };
    const struct erg_sweep_request sweep = { 1000, 7, 120, 0.03, .volume_interval = 100, .pressure = 300 };
    erg_handle *handle = daemon_open(shared_daemon(), want.model, ERG_MIXED);
    assert_ok(erg_sweep_chains(handle, &sweep, &(struct erg_chains){ 3, want.positions, want.boxes, chains }));
    assert_int_equal(got.frames, 3);
    assert_same_bits(got.positions, want.positions, 9 * want.atoms);
    assert_same_bits(got.boxes, want.boxes, 27);
    assert_memory_equal(out, "{\"total\":", 9);
    for (size_t k = 0; k < 3; k++) {
        cJSON *line = take_line(&out);
        assert_near(json_number(line, "total"), chains[k].energy, 0);
        assert_near(json_number(line, "moves"), 1000, 0);
        assert_near(json_number(line, "accepted"), (double)chains[k].accepted, 0);
        assert_near(json_number(line, "volume"), got.boxes[9 * k] * got.boxes[9 * k + 4] * got.boxes[9 * k + 8], 1e-9);
        cJSON_Delete(line);
    }
    erg_close(handle);
    case_free(&want);
    case_free(&got);
}

static void mc_writes_a_trajectory_and_holds_frozen_molecules(void **state)
{
    (void)state;
    const char *path = new_path("run.xyz"), *system = case_file(MIXTURE, "system.xml.gz");
    const char *table = succeeded(erg("mc", FILES(MIXTURE), "--moves", "2500", "--every", "1000", WARM, "--out", path,
                                      "--freeze", ":10", "--frames", "0", "--chains", "2", "--box", "system"));
    assert_contains(table, "Energies in kJ/mol");
    assert_contains(table, " 2500 ");
    struct test_case start = case_load(MIXTURE), got = case_read(system, path);
    assert_int_equal(got.frames, 6);
    for (size_t i = 0; i < 30; i++)
        assert_near(case_positions(&got, 5)[i], start.positions[i], 0);
    assert_true(case_positions(&got, 5)[30] != start.positions[30]);
    assert_true(case_positions(&got, 5)[30] != case_positions(&got, 4)[30]);
    assert_near(strtod(strstr(read_text(path), "kj_mol=") + 7, NULL), fresh_total(system, path),
                case_tolerance(&start, 0, ERG_MIXED));
    case_free(&start);
    case_free(&got);
}

static void pdb_keeps_names(void **state)
{
    (void)state;
    const char *first = new_path("first.pdb"), *second = new_path("second.pdb");
    succeeded(erg("mc", case_file("ala2-pme", "system.prmtop.gz"), case_file("ala2-pme", "frame0.rst7.gz"), "--moves",
                  "1", WARM, "--out", first));
    succeeded(erg("mc", case_file("ala2-pme", "system.xml.gz"), first, "--moves", "1", WARM, "--out", second));
    for (const char *const *path = (const char *const[]){ first, second, NULL }; *path; path++) {
        const char *text = read_text(*path);
        assert_contains(text, "CRYST1   32.853   32.862   31.855  90.00  90.00  90.00 P 1");
        assert_contains(text, "\nATOM      1 HH31 ACE     1    ");
        assert_contains(text, "\nATOM      9  CA  ALA     2    ");
        assert_contains(text, " H  \nTER   \nATOM     23  O   WAT     4    ");
    }
    succeeded(erg("mc", FILES("ala2-pme"), "--moves", "1", WARM, "--out", second));
    assert_contains(read_text(second), "\nHETATM   24  H1  HOH     2    ");
    assert_null(strstr(read_text(second), "MODEL"));
}

/* More atoms than a PDB can number. The first 200 are more than a sweep can move, or a residue can name. */
static void pdb_keeps_its_columns_at_large_counts(void **state)
{
    (void)state;
    enum { ATOMS = 100100 };
    const char *system = new_path("rod.xml"), *frames = new_path("rod.xyz"), *path = new_path("rod.pdb");
    FILE *xml = fopen(system, "w"), *xyz = fopen(frames, "w");
    require(xml && xyz);
    fputs("<System version='1'><Particles>", xml);
    fprintf(xyz, "%d\n\n", ATOMS);
    for (int atom = 0; atom < ATOMS; atom++) {
        fputs("<Particle mass='28.086'/>", xml);
        fprintf(xyz, "Si %.2f 0 0\n", atom * 0.05);
    }
    fputs("</Particles><Forces><Force type='HarmonicBondForce' version='2' usesPeriodic='0'><Bonds>", xml);
    for (int atom = 1; atom < 200; atom++)
        fprintf(xml, "<Bond p1='%d' p2='%d' d='.1' k='1e5'/>", atom - 1, atom);
    fputs("</Bonds></Force></Forces></System>", xml);
    require(fclose(xml) == 0 && fclose(xyz) == 0);
    assert_failed(erg("mc", system, frames, "--moves", "1", WARM, "--out", path), 0,
                  "warning: 1 of its 99901 molecules will not be moved");
    const char *text = read_text(path);
    assert_contains(text, "\nHETATM   99 SI99 MOL     1       4.900   0.000   0.000  1.00  0.00          SI  \n"
                          "HETATM  100 SI1  MOL     2 ");
    assert_contains(text, "\nHETATM    0 SI    SI  9803    4999.950 ");
}

/* The pair is 0.4 nm apart only through the vector a, which points along (3, 4, 0). */
static void pdb_turns_the_atoms_with_their_box(void **state)
{
    (void)state;
    const char *frames = temp_file("turned.xyz", "2\nLattice=\"18 24 0 -24 18 0 0 5 30\"\nAr 0 0 0\nAr 15.6 20.8 0\n");
    const char *path = new_path("turned.pdb");
    succeeded(erg("minimize", periodic_pair(), frames, "--out", path, "--tolerance", "1000"));
    assert_contains(read_text(path), "CRYST1   30.000   30.000   30.414  84.34  82.44  90.00");
    assert_near(fresh_total(periodic_pair(), path), pair_energy(0.4), 1e-4);
}

static void a_failure_leaves_the_old_file(void **state)
{
    (void)state;
    const char *pdb = temp_file("old.pdb", OLD), *xyz = temp_file("old.xyz", OLD), *pair = periodic_pair();
    assert_failed(erg("minimize", pair, long_run(3, pair_frame(CUBE(30), -1004)), "--out", pdb), 1,
                  "frame 3: atom 1 is at x = -100");
    assert_untouched(pdb);
    assert_failed(erg("minimize", pair, long_run(3, "2\n\nAr 0 0"), "--out", xyz), 1, "frame 3");
    assert_failed(erg("minimize", pair, long_run(3, pair_frame(CUBE(10), 4)), "--out", xyz, "--frames", "1:"), 1,
                  "long.xyz: frame 3: the box");
    assert_failed(shell_in(folder_of(xyz), "ulimit -f 4; \"$0\" minimize \"$@\" --out old.xyz >/dev/null", ALA2), 1,
                  "cannot write old.xyz: File too large");
    assert_failed(shell_in(folder_of(xyz), "\"$0\" minimize \"$@\" --out old.xyz >/dev/full", ALA2), 1,
                  "nothing was written to old.xyz");
    assert_untouched(xyz);
    assert_failed(erg("minimize", ALA2, "--out", "/dev/full"), 1, "No space left");
}

static void bad_usage_is_refused_before_any_daemon_is_asked(void **state)
{
    (void)state;
    static const struct {
        const char *words;
        int status;
        const char *cause;
    } bad[] = {
        { "minimize", 2, "minimize needs --out FILE" },
        { "minimize --out a.dcd", 2, ".xyz or .pdb" },
        { "minimize --out a.gz", 2, ".xyz or .pdb" },
        { "minimize --out nowhere/a.xyz", 1, "cannot write nowhere/a.xyz: No such file" },
        { "minimize --out .", 1, "Is a directory" },
        { "minimize --out a.xyz --tolerance 0", 2, "--tolerance" },
        { "minimize --out a.xyz --freeze 1-5", 2, "START:STOP" },
        { "minimize --out a.xyz --freeze 1,", 2, "--freeze" },
        { "minimize --out a.xyz --freeze 1 --freeze 2", 2, "once" },
        { "minimize --out a.xyz --freeze 0:23", 1, "past the last atom" },
        { "minimize --out a.xyz --seed 1", 2, "no option --seed" },
        { "mc --out a.xyz --moves 5 --temperature 300", 2, "mc needs --seed" },
        { "mc --out a.xyz --moves 1.5 --temperature 300 --seed 1", 2, "--moves" },
        { "mc --out a.xyz --moves 5 --temperature 0 --seed 1", 2, "--temperature" },
        { "mc --out a.xyz --moves 5 --temperature 300 --seed 18446744073709551616", 2, "--seed" },
        { "mc --out a.xyz --moves 5 --temperature 300 --seed 1 --volume-step 0.1", 2, "only with --pressure" },
        { "mc --out a.xyz --moves 5 --temperature 300 --seed 1 --pressure 1", 1, "not periodic" },
    };
    const char *old = temp_file("a.xyz", OLD);
    for (size_t i = 0; i < ERG_COUNT(bad); i++)
        assert_failed(shell_in(folder_of(old), text_of("\"$0\" %s --socket none \"$@\"", bad[i].words), ALA2),
                      bad[i].status, bad[i].cause);
    assert_untouched(old);
}

static void links_and_streams_are_written_through(void **state)
{
    (void)state;
    const char *folder = temp_folder(), *real = text_of("%s/far/real.xyz", folder);
    succeeded(shell_in(folder,
                       "mkdir far; ln -s real.xyz far/link; ln -s far/link a.xyz; "
                       "\"$0\" minimize \"$@\" --out a.xyz && chmod 600 a.xyz && "
                       "\"$0\" minimize \"$@\" --out a.xyz && test -L a.xyz -a -L far/link",
                       ALA2));
    struct stat about;
    require(stat(real, &about) == 0);
    assert_int_equal(about.st_mode & ACCESSPERMS, 0600);
    struct output output = erg("minimize", ALA2, "--out", "/dev/stdout", "--json");
    assert_string_equal(succeeded(output), read_text(real));
    assert_contains(output.err, "{\"frame\":3,");
    assert_string_equal(shell_in(folder, "\"$0\" minimize \"$@\" --out - | cat", ALA2).out, read_text(real));
}

/* Runs erg, and signals it once its run is under way. */
static struct output interrupt(const char *const words[], int signal)
{
    const char *argv[24] = { built_path("bin/erg"), "--json", "--socket", shared_daemon()->socket };
    for (size_t i = 0; words[i]; i++)
        argv[4 + i] = words[i];
    const char *out = new_path("out"), *err = new_path("err");
    erg_client *client = daemon_connect(shared_daemon());
    await_status(client, "handles", 0);
    const double requests = status_of(client, "requests");
    pid_t child = spawn_program(argv, out, err);
    while (status_of(client, "requests") < requests + 3 && is_running(child))
        sleep_ms(1);
    erg_disconnect(client);
    kill(child, signal);
    int status = wait_child(child);
    return (struct output){ status, read_text(out), read_text(err) };
}

static void a_signal_keeps_the_state_reached(void **state)
{
    (void)state;
    const char *path = temp_file("old.xyz", OLD);
    const char *const endless[] = { "mc", FILES(MIXTURE), "--moves", "1e15", WARM, "--out", path, NULL };
    assert_int_equal(interrupt(endless, SIGKILL).status, 128 + SIGKILL);
    assert_string_equal(read_text(path), OLD);
    struct output output = interrupt(endless, SIGTERM);
    assert_failed(output, 128 + SIGTERM, "old.xyz holds the state reached");
    struct test_case mixture = case_load(MIXTURE), water = case_load("ala2-pme");
    assert_near(number_in(output.out, "total"), fresh_total(endless[1], path), case_tolerance(&mixture, 0, ERG_MIXED));

    const char *const slow[] = { "minimize", FILES("ala2-pme"), "--tolerance", "1e-6", "--out", path, NULL };
    output = interrupt(slow, SIGTERM);
    assert_failed(output, 128 + SIGTERM, "old.xyz holds the state reached");
    assert_near(number_in(output.out, "total"), fresh_total(slow[1], path), case_tolerance(&water, 0, ERG_MIXED));
    case_free(&mixture);
    case_free(&water);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(angstroms_round_trip),
        cmocka_unit_test(minimize_writes_the_bits_of_liberg),
        cmocka_unit_test(minimize_streams_more_than_a_batch),
        cmocka_unit_test(minimize_warns_of_frames_that_did_not_converge),
        cmocka_unit_test(mc_writes_the_bits_of_liberg),
        cmocka_unit_test(mc_writes_a_trajectory_and_holds_frozen_molecules),
        cmocka_unit_test(pdb_keeps_its_columns_at_large_counts),
        cmocka_unit_test(pdb_keeps_names),
        cmocka_unit_test(pdb_turns_the_atoms_with_their_box),
        cmocka_unit_test(a_failure_leaves_the_old_file),
        cmocka_unit_test(bad_usage_is_refused_before_any_daemon_is_asked),
        cmocka_unit_test(links_and_streams_are_written_through),
        cmocka_unit_test(a_signal_keeps_the_state_reached),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
