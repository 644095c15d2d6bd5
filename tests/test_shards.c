/* --shard: the parts of each command's output, put end to end, are the output of one task. Other programs of the suite
 * check that output itself. */
#include "tests/command.h"

#include <unistd.h>

#define MAX_WORDS 24
#define FRAMES 7
#define WORDS(...) ((const char *const[]){ __VA_ARGS__, NULL })
#define LIGAND "--ligand", "index 1"

/* `shard` and `out` may be NULL. */
static struct output run_part(const char *const words[], const char *shard, const char *out)
{
    const char *argv[MAX_WORDS] = { built_path("bin/erg"), "--socket", shared_daemon()->socket };
    size_t count = 3;
    while (*words)
        argv[count++] = *words++;
    if (shard)
        argv[count++] = text_of("--shard=%s", shard);
    if (out)
        argv[count++] = text_of("--out=%s", out);
    return run_program(argv);
}

static const char *joined(const char *const words[], int shards)
{
    const char *text = "";
    for (int index = 0; index < shards; index++)
        text = text_of("%s%s", text, succeeded(run_part(words, text_of("%d/%d", index, shards), NULL)));
    return text;
}

static void assert_joins(const char *const words[], int shards)
{
    const char *whole = succeeded(run_part(words, NULL, NULL));
    require(*whole);
    assert_string_equal(joined(words, shards), whole);
}

static void every_command_joins_in_every_format(void **state)
{
    (void)state;
    const char *pair = periodic_pair(), *frames = long_run(FRAMES - 1, pair_frame(CUBE(30), 0));
    const char *states = temp_file("states.json", "[{}, {}]");
    static const char *const formats[] = { "--units=kj", "--json", "--csv" };
    for (size_t i = 0; i < ERG_COUNT(formats); i++) {
        const int shards = i == 2 ? FRAMES + 2 : 3;
        assert_joins(WORDS("eval", pair, frames, formats[i]), shards);
        assert_joins(WORDS("eval", pair, frames, formats[i], "--forces", "--virial"), shards);
        assert_joins(WORDS("matrix", pair, frames, formats[i], "--states", states), shards);
        assert_joins(WORDS("contacts", pair, frames, formats[i], "--within", "0.335"), shards);
        assert_joins(WORDS("groups", pair, frames, formats[i], "--by", "molecule"), shards);
        assert_joins(WORDS("groups", pair, frames, formats[i], "--per-atom"), shards);
    }
    assert_joins(WORDS("binding", pair, frames, LIGAND, "--csv"), FRAMES + 2);
}

static void ranges_are_shared_out_evenly_and_keep_their_numbers(void **state)
{
    (void)state;
    const int total = 40;
    const char *pair = periodic_pair(), *frames = long_run(total, "");
    uint64_t seed = 8;
    for (int trial = 0; trial < 12; trial++) {
        const int start = (int)random_below(&seed, total), stop = start + 1 + (int)random_below(&seed, total);
        const int step = 1 + (int)random_below(&seed, 4), shards = 1 + (int)random_below(&seed, 6);
        const int chosen = (ERG_MIN(stop, total) - start + step - 1) / step;
        const char *range = text_of("%d:%d:%d", start, stop, step);
        for (int index = 0, next = start; index < shards; index++) {
            const int end = next + step * (chosen / shards + (index < chosen % shards));
            const char *shard = text_of("%d/%d", index, shards);
            assert_long_run(succeeded(erg("eval", pair, frames, "--json", "--frames", range, "--shard", shard)), next,
                            end, step);
            next = end;
        }
    }
    assert_long_run(joined(WORDS("eval", pair, long_run(9001, ""), "--json"), 2), 0, 9001, 1);
}

static void every_format_of_frames_can_be_shared_out(void **state)
{
    (void)state;
    static const char *const files[] = { "cpptraj.mdcrd", "cpptraj.nc",  "cpptraj.rst7", "gromacs.gro",
                                         "gromacs.trr",   "gromacs.xtc", "openmm.dcd",   "openmm.pdb" };
    const char *system = data_path("ala2-vacuum/system.xml.gz");
    for (size_t i = 0; i < ERG_COUNT(files); i++)
        assert_joins(WORDS("eval", system, data_path(text_of("formats/ala2-vacuum/%s", files[i])), "--csv"), 3);
    assert_joins(WORDS("eval", ALA2, "--csv"), 3);
}

static void the_frames_of_others_are_not_decoded(void **state)
{
    (void)state;
    const char *spoilt = "2\n" CUBE(30) "\nAr 0 0 0\nAr oops 0 0\n";
    const char *frames = long_run(2, text_of("%s%s", spoilt, pair_frame(CUBE(30), 3.3)));
    assert_long_run(succeeded(erg("eval", periodic_pair(), frames, "--json", "--shard", "0/2")), 0, 2, 1);
    assert_long_run(succeeded(erg("eval", periodic_pair(), frames, "--json", "--shard", "3/4")), 3, 4, 1);
    assert_failed(erg("eval", periodic_pair(), frames, "--shard", "2/4"), 1, "frame 2");
}

static void assert_minima_join(const char *ending, const char *range, const char *format, int shards)
{
    const char *folder = temp_folder(), *out = text_of("%s/min%s", folder, ending), *rows = "", *parts = "";
    const char *const *words = WORDS("minimize", ALA2, "--steps", "3", "--frames", range, format);
    for (int index = 0; index < shards; index++) {
        rows = text_of("%s%s", rows, succeeded(run_part(words, text_of("%d/%d", index, shards), out)));
        const char *part = text_of("%s/min.%0*d-of-%d%s", folder, shards < 10 ? 1 : 2, index, shards, ending);
        parts = text_of("%s%s", parts, read_text(part));
    }
    assert_int_equal(access(out, F_OK), -1);
    assert_string_equal(rows, succeeded(run_part(words, NULL, out)));
    assert_string_equal(parts, read_text(out));
}

static void each_shard_writes_a_file_of_its_own(void **state)
{
    (void)state;
    assert_minima_join(".xyz", ":", "--json", 3);
    assert_minima_join(".pdb", ":", "--units=kj", 3);
    assert_minima_join(".pdb.gz", ":", "--json", 11);
    assert_minima_join(".pdb", "2", "--json", 2);
    const char *input = temp_file("in.0-of-2.xyz", pair_frame(CUBE(30), 3));
    const char *out = text_of("%.*s.xyz", (int)(strlen(input) - strlen(".0-of-2.xyz")), input);
    assert_failed(erg("minimize", periodic_pair(), input, "--shard", "0/2", "--out", out), 2, "other shards read");
}

static void reduced_potentials_are_columns_of_the_whole(void **state)
{
    (void)state;
    enum { HEADER = 128, STATES = 2, SHARDS = 4 };
    const char *folder = temp_folder(), *states = temp_file("states.json", "[{}, {}]");
    const char *const *words =
        WORDS("matrix", periodic_pair(), long_run(3, ""), "--states", states, "--temperature=300");
    for (int index = 0; index < SHARDS; index++) {
        succeeded(run_part(words, text_of("%d/%d", index, SHARDS), text_of("%s/u.npy", folder)));
        char bytes[2 * HEADER] = "";
        FILE *file = fopen(text_of("%s/u.%d-of-%d.npy", folder, index, SHARDS), "r");
        require(file);
        const size_t frames = index < 3, size = fread(bytes, 1, sizeof bytes - 1, file);
        fclose(file);
        assert_int_equal(size, HEADER + frames * STATES * sizeof(double));
        assert_contains(bytes + 10, text_of("(2, %zu)", frames));
        double potential;
        memcpy(&potential, bytes + HEADER, sizeof potential);
        assert_near(potential, frames ? pair_energy(0.3 + 0.01 * index) / (300 * 0.00831446261815324) : 0, 1e-4);
    }
}

static void assert_frames_and_no_ranks(const char *out, const int frames[], size_t count)
{
    for (size_t i = 0; i < count; i++) {
        cJSON *line = take_line(&out);
        assert_true(cJSON_IsNull(cJSON_GetObjectItem(line, "rank")));
        assert_near(json_number(line, "frame"), frames[i], 0);
        assert_near(json_number(line, "interaction"), pair_energy(0.3 + 0.01 * frames[i]), 1e-4);
        cJSON_Delete(line);
    }
    assert_string_equal(out, "");
}

static void a_shard_of_poses_has_its_best_and_no_ranks(void **state)
{
    (void)state;
    const char *pair = periodic_pair(), *frames = long_run(4, "");
    assert_frames_and_no_ranks(joined(WORDS("score", pair, frames, LIGAND, "--json"), 2), (int[]){ 1, 0, 3, 2 }, 4);
    const char *poses = temp_file("poses.xyz", "1\n\nAr 3 0 0\n1\n\nAr 3.1 0 0\n1\n\nAr 3.2 0 0\n");
    const char *const *best = WORDS("score", pair, frames, LIGAND, "--poses", poses, "--top=1", "--json");
    assert_frames_and_no_ranks(joined(best, 2), (int[]){ 1, 2 }, 2);
    assert_frames_and_no_ranks(joined(best, 5), (int[]){ 0, 1, 2 }, 3);
    const char *csv = joined(WORDS("score", pair, frames, LIGAND, "--poses", poses, "--csv"), 5);
    assert_contains(csv, "total\n,0,ok,");
    assert_null(strstr(csv + 1, "rank"));
}

static void what_would_not_join_is_refused(void **state)
{
    (void)state;
    const char *pair = periodic_pair(), *frames = long_run(4, ""), *cut = long_run(4, "2\n" CUBE(30) "\nAr 0 0 0\n");
    assert_failed(erg("groups", pair, frames, "--by=molecule", "--mean", "--shard=0/2"), 2, "no --mean");
    assert_failed(erg("binding", pair, frames, LIGAND, "--json", "--shard=0/2"), 2, "--csv");
    assert_failed(erg("eval", pair, "/dev/null", "--shard=0/2"), 1, "needs a file");
    assert_failed(erg("eval", pair, text_of("%s.absent", frames), "--shard=0/2"), 1, "No such file");
    assert_failed(erg("eval", pair, frames, "--frames=4:", "--shard=1/2"), 1, "the last is frame 3");
    assert_failed(erg("eval", pair, cut, "--shard=0/2"), 1, "end --frames at 4");
    assert_long_run(joined(WORDS("eval", pair, cut, "--frames=:4", "--json"), 3), 0, 4, 1);
    static const char *const bad[] = { "", "1", "2/2", "0/0", "-1/2", "/2", "0/", "0/2/3", "0.5/2", "0/1000001" };
    for (size_t i = 0; i < ERG_COUNT(bad); i++)
        assert_failed(erg("eval", pair, frames, "--shard", bad[i]), 2, "will not do for --shard");
}

/* With no squeue to ask. */
static struct output under_slurm(const char *variables)
{
    const char *command = text_of("exec env -i PATH=%s %s \"$@\"", temp_folder(), variables);
    return run_program(WORDS("sh", "-c", command, "sh", built_path("bin/erg"), "eval", periodic_pair(),
                             long_run(12, ""), "--json", "--shard", "slurm", "--socket", shared_daemon()->socket));
}

#define JOB "SLURM_JOB_ID=7 SLURM_PROCID=0 SLURM_NTASKS=4 "
#define STEP(task, tasks) JOB "SLURM_PROCID=" #task " SLURM_STEP_NUM_TASKS=" #tasks " "
#define ARRAY(id, least, most, step, count)                                                                            \
    "SLURM_ARRAY_TASK_ID=" #id " SLURM_ARRAY_TASK_MIN=" #least " SLURM_ARRAY_TASK_MAX=" #most                          \
    " SLURM_ARRAY_TASK_STEP=" #step " SLURM_ARRAY_TASK_COUNT=" #count

static void slurm_names_the_shard(void **state)
{
    (void)state;
    assert_long_run(succeeded(under_slurm(JOB)), 0, 12, 1);
    assert_long_run(succeeded(under_slurm(STEP(1, 3))), 4, 8, 1);
    assert_long_run(succeeded(under_slurm(JOB ARRAY(1, 1, 4, 1, 4))), 0, 3, 1);
    assert_long_run(succeeded(under_slurm(JOB ARRAY(25, 5, 25, 10, 3))), 8, 12, 1);
    assert_long_run(succeeded(under_slurm(STEP(1, 2) ARRAY(15, 5, 25, 10, 3))), 6, 8, 1);
    assert_failed(under_slurm(""), 2, "only in a Slurm job");
    assert_failed(under_slurm(JOB ARRAY(1, 1, 5, 1, 3)), 2, "one range");
    assert_failed(under_slurm(JOB ARRAY(1, 1, 5, 0, 3)), 2, "one range");
    assert_failed(under_slurm(JOB "SLURM_ARRAY_TASK_ID=1"), 2, "$SLURM_ARRAY_TASK_MIN");
    assert_failed(under_slurm(STEP(3, 3)), 2, "$SLURM_PROCID");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_command_joins_in_every_format),
        cmocka_unit_test(ranges_are_shared_out_evenly_and_keep_their_numbers),
        cmocka_unit_test(every_format_of_frames_can_be_shared_out),
        cmocka_unit_test(the_frames_of_others_are_not_decoded),
        cmocka_unit_test(each_shard_writes_a_file_of_its_own),
        cmocka_unit_test(reduced_potentials_are_columns_of_the_whole),
        cmocka_unit_test(a_shard_of_poses_has_its_best_and_no_ranks),
        cmocka_unit_test(what_would_not_join_is_refused),
        cmocka_unit_test(slurm_names_the_shard),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
