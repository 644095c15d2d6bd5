/* Reading XYZ frames, and the numbers in any file. No daemon is needed. */
#include "client/formats/lines.h"
#include "tests/support/support.h"

#include <math.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define LATTICE "Lattice=\"20 0 0 5 30 0 0 0 40\""
#define ATOMS "O 1.25 -2.5 5\nH 10 20 30\n"
#define FRAME "2\n" LATTICE "\n" ATOMS

static const double want_positions[6] = { 0.125, -0.25, 0.5, 1, 2, 3 };
static const double want_box[9] = { 2, 0, 0, 0.5, 3, 0, 0, 0, 4 }, no_box[9] = { 0 };

/* Reads until the end or an error, checks each frame, and returns how many there were. */
static size_t read_all(const char *path, const double *box, int *last_result)
{
    erg_reader *reader = NULL;
    assert_ok(erg_reader_open(&reader, path, 2));
    double positions[6], got_box[9];
    size_t frames = 0;
    for (; (*last_result = erg_reader_next(reader, positions, got_box)) == 1; frames++) {
        assert_same_bits(positions, want_positions, 6);
        assert_same_bits(got_box, box, 9);
    }
    erg_reader_close(reader);
    return frames;
}

static void assert_frames(const char *text, size_t frames, const double *box)
{
    int result = 0;
    size_t count = read_all(temp_file("frames.xyz", text), box, &result);
    assert_ok(result);
    assert_int_equal(count, frames);
}

static void every_spelling_gives_the_same_frame(void **state)
{
    (void)state;
    static const char *const spellings[] = {
        FRAME,
        "\xEF\xBB\xBF"
        "2\r\n" LATTICE "\r\nO 1.25 -2.5 5\r\nH 10 20 30\r\n",
        "\n  2 \n" LATTICE "\n\n\tO\t1.25\t-2.5\t5 \n\nH 10 20 30\n\n\n",
        "2\n" LATTICE "\nO +1.25e0 -.25D+1 5.\nH 1E1 020 30.000000000000000000",
        "2\n" LATTICE "\nO 1.25 -2.5 5 0.1 0.2 0.3\nH 10 20 30 # a note\n",
        "2\nLATTICE = '20 0 0 5 30 0 0 0 40' PBC=\"true True t\" properties=SPECIES:s:1:POS:r:3\n" ATOMS,
        "2\nLattice=[[20, 0, 0], [5, 30, 0], [0, 0, 40]] pbc=[T, T, T]\n" ATOMS,
        "2\nJo's run note=\"a \\\" Lattice=1\" " LATTICE " old_lattice=2 flag\n" ATOMS,
        "2\n" LATTICE " Properties=vel:R:3:pos:R:3:species:S:1\n7 7 7 1.25 -2.5 5 O\n7 7 7 10 20 30 H\n",
        "2\n" LATTICE " Properties=\"pos:R:3\"\n1.25 -2.5 5\n10 20 30\n",
    };
    for (size_t i = 0; i < ERG_COUNT(spellings); i++) {
        assert_frames(spellings[i], 1, want_box);
        assert_frames(text_of("%s\n%s", spellings[i], FRAME), 2, want_box);
    }
}

static void a_frame_that_is_not_fully_periodic_has_no_box(void **state)
{
    (void)state;
    assert_frames("2\n\n" ATOMS "2\n i = 1, E = -3.5\n" ATOMS, 2, no_box);
    assert_frames("2\n" LATTICE " pbc=\"F F F\"\n" ATOMS "2\npbc=\"T T F\" " LATTICE "\n" ATOMS, 2, no_box);
}

static void a_bad_frame_is_an_error_after_the_whole_ones(void **state)
{
    (void)state;
    static const char *const frames[][2] = {
        { "3\n\n" ATOMS, "frames.xyz: line 5: frame 1: it has 3 atoms and the system has 2" },
        { "99999999999999999999999\n\n", "99999999999999999999999 atoms" },
        { "ATOM      1  O\n", "expected the number of atoms" },
        { "2\n", "truncated" },
        { "2\nLattice=\"20 0", "truncated" },
        { "2\n\nO 1 2 3\n", "ends after 1 of the frame's 2 atoms" },
        { "2\n\nO 1 2 3\nH 1 2", "the file ends in this line" },
        { "2\n\nO 1.000 2.000 3.000\nH 1.000 2.000 3.0", "truncated in its last number" },
        { "2\n\nO 1 2 3\n" FRAME, "line 8: frame 1: the atom \"2\" lacks a coordinate" },
        { "2\n\nO 1,5 2 3\n", "line 7: frame 1: column 2 holds \"1,5\"" },
        { "2\n\nO 1 2.0-3.0\n", "\"2.0-3.0\"" },
        { "2\n\nO 1 0x10 3\n", "\"0x10\"" },
        { "2\n\nO 1 2 -\n", "\"-\"" },
        { "2\nLattice=\"20 30 40\"\n" ATOMS, "Lattice has 3 numbers" },
        { "2\nLattice=\"1 0 0 0 1 0 0 0 1 0\"\n" ATOMS, "Lattice has 10 numbers" },
        { "2\nLattice=\"1 0 0 0 1 0 0 0 nan\"\n" ATOMS, "finite" },
        { "2\npbc=\"yes\"\n" ATOMS, "pbc" },
        { "2\nProperties=species:S:1:vel:R:3\n" ATOMS, "no pos:R:3" },
        { "2\nProperties=species:S:1:pos:R\n" ATOMS, "malformed" },
        { "2\nProperties=species:S:1:pos:R:3\nO 7 1 2 3\n", "5 columns and Properties describes 4" },
    };
    for (size_t i = 0; i < ERG_COUNT(frames); i++) {
        int result = 0;
        assert_int_equal(read_all(temp_file("frames.xyz", text_of(FRAME "%s", frames[i][0])), want_box, &result), 1);
        assert_error(result, ERG_E_FILE, frames[i][1]);
    }
}

static void what_is_no_trajectory_is_refused(void **state)
{
    (void)state;
    int result = 0;
    read_all(temp_file("empty.xyz", "\n"), no_box, &result);
    assert_error(result, ERG_E_FILE, "the file is empty");
    read_all(temp_file("mac.xyz", "2\r\rO 1 2 3\r"), no_box, &result);
    assert_error(result, ERG_E_FILE, "carriage return");
    read_all(temp_file("long.xyz", text_of("2\n%*s\n" ATOMS, ERG_MAX_LINE, "")), no_box, &result);
    assert_error(result, ERG_E_LIMIT, "line 2");
    const char *padded = temp_file("padded.xyz", "2\n\nO 1.25 -2.5 5\nH 10 20 3");
    require(truncate(padded, 4096) == 0);
    assert_int_equal(read_all(padded, no_box, &result), 0);
    assert_error(result, ERG_E_FILE, "zero byte");
}

static void a_failed_reader_gives_no_more_frames(void **state)
{
    (void)state;
    erg_reader *reader = NULL;
    double positions[6], box[9];
    assert_ok(erg_reader_open(&reader, temp_file("frames.xyz", "title\n" FRAME), 2));
    assert_error(erg_reader_next(reader, positions, box), ERG_E_FILE, "\"title\"");
    assert_error(erg_reader_next(reader, positions, box), ERG_E_FILE, "cannot read past");
    erg_reader_close(reader);
}

static void a_truncated_gzip_gives_its_whole_frames_first(void **state)
{
    (void)state;
    enum { FRAMES = 5000, TRAILER_BYTES = 8 };
    const char *path = temp_file("frames.xyz.gz", "");
    gzFile file = gzopen(path, "wb");
    for (int frame = 0; frame < FRAMES; frame++)
        require(gzputs(file, FRAME) > 0);
    struct stat whole;
    require(gzclose(file) == Z_OK && stat(path, &whole) == 0);
    int result = 0;
    assert_int_equal(read_all(path, want_box, &result), FRAMES);
    assert_int_equal(result, 0);

    require(truncate(path, whole.st_size - TRAILER_BYTES) == 0);
    assert_int_equal(read_all(path, want_box, &result), FRAMES);
    assert_error(result, ERG_E_FILE, "gzip data is truncated");
    require(truncate(path, whole.st_size / 2) == 0);
    assert_in_range(read_all(path, want_box, &result), FRAMES / 4, FRAMES - 1);
    assert_error(result, ERG_E_FILE, "gzip data is truncated");
}

static void numbers_have_the_bits_that_strtod_gives(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (int i = 0; i < 20000; i++) {
        double value = random_between(&seed, -1, 1) * pow(10, random_between(&seed, -6, 12)), got = 0;
        const char *text = text_of(i % 4 ? "%.*f" : "%.*e", (int)random_below(&seed, 19), value);
        const char *end = erg__parse_number(text, &got);
        require(end && !*end);
        double want = strtod(text, NULL);
        assert_same_bits(&got, &want, 1);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_spelling_gives_the_same_frame),
        cmocka_unit_test(a_frame_that_is_not_fully_periodic_has_no_box),
        cmocka_unit_test(a_bad_frame_is_an_error_after_the_whole_ones),
        cmocka_unit_test(what_is_no_trajectory_is_refused),
        cmocka_unit_test(a_failed_reader_gives_no_more_frames),
        cmocka_unit_test(a_truncated_gzip_gives_its_whole_frames_first),
        cmocka_unit_test(numbers_have_the_bits_that_strtod_gives),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
