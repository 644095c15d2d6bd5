/* Every coordinate format, against the formula that tests/data/formats/write_pattern.py wrote. No daemon is needed. */
#include "client/formats/xtc_packing.h"
#include "tests/support/support.h"

#include <endian.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

enum { FRAMES = 3, ATOMS = 23, FIXED = 6, MAX_BYTES = 1 << 14 };

static const struct sample {
    const char *name;
    double tolerance; /* nm */
    size_t frames, atoms;
    double scale;
    bool right_angles;
} samples[] = {
    { "mdtraj.dcd", 1e-6, FRAMES, ATOMS, 1, false },      { "big-endian-degrees.dcd", 1e-6, FRAMES, ATOMS, 1, false },
    { "fixed-atoms.dcd", 1e-6, FRAMES, ATOMS, 1, false }, { "charmm-long-markers.dcd", 1e-6, FRAMES, ATOMS, 1, false },
    { "mdtraj.xtc", 5.1e-4, FRAMES, ATOMS, 1, false },    { "small.xtc", 1e-6, FRAMES, 9, 1, false },
    { "wide.xtc", 7e-4, FRAMES, ATOMS, 1000, false },     { "vast.xtc", 2e-3, FRAMES, ATOMS, 10000, false },
    { "mdtraj.trr", 1e-6, FRAMES, ATOMS, 1, false },      { "double.trr", 1e-14, FRAMES, ATOMS, 1, false },
    { "mdtraj.nc", 1e-6, FRAMES, ATOMS, 1, false },       { "scaled.nc", 1e-6, FRAMES, ATOMS, 1, false },
    { "mdtraj.ncrst", 1e-6, 1, ATOMS, 1, false },         { "mdtraj.rst7", 1e-6, 1, ATOMS, 1, false },
    { "mdtraj.mdcrd", 5.1e-5, FRAMES, ATOMS, 1, true },   { "mdtraj.pdb", 5.1e-5, FRAMES, ATOMS, 1, false },
    { "mdtraj.gro", 5.1e-4, FRAMES, ATOMS, 1, false },    { "precise.gro", 1e-6, FRAMES, ATOMS, 1, false },
};

static const char *path_of(const struct sample *sample)
{
    return data_path(text_of("formats/pattern/%s", sample->name));
}

static void check_positions(const struct sample *sample, size_t frame, const double *positions)
{
    for (size_t i = 0; i < 3 * sample->atoms; i++) {
        size_t atom = i / 3, axis = i % 3, group = atom / 3;
        double phase = 1.3 * (double)group + 2.1 * (double)axis + (atom >= FIXED ? (double)frame : 0);
        double want = sample->scale * sin(phase) + 0.05 * cos((double)(atom * (axis + 1)));
        if (!(fabs(positions[i] - want) <= sample->tolerance))
            fail_test("%s: frame %zu, atom %zu: %.9g is not %.9g", sample->name, frame, atom, positions[i], want);
    }
}

/* By dot products, which hold however the box is turned. */
static void check_box(const struct sample *sample, const double box[9])
{
    static const double lengths[3] = { 3, 4, 5 }, degrees[3] = { 80, 95, 100 };
    for (size_t k = 0; k < 3; k++) {
        size_t i = (k + 1) % 3, j = (k + 2) % 3;
        const double *u = box + 3 * i, *v = box + 3 * j;
        double cosine = (u[0] * v[0] + u[1] * v[1] + u[2] * v[2]) / (lengths[i] * lengths[j]);
        assert_near(hypot(u[0], hypot(u[1], u[2])), lengths[i], 1e-5);
        assert_near(cosine, sample->right_angles ? 0 : cos(degrees[k] * M_PI / 180), sample->right_angles ? 0 : 1e-5);
    }
}

/* Skips some frames and checks the rest. Returns how many there were in all. */
static size_t read_all(const struct sample *sample, const char *path, size_t skipped, int *last_result)
{
    erg_reader *reader = NULL;
    assert_ok(erg_reader_open(&reader, path, sample->atoms));
    double positions[3 * ATOMS], box[9];
    size_t frame = 0;
    for (; (*last_result = frame < skipped ? erg_reader_skip(reader) : erg_reader_next(reader, positions, box)) == 1;
         frame++) {
        if (frame >= skipped) {
            check_positions(sample, frame, positions);
            check_box(sample, box);
        }
    }
    erg_reader_close(reader);
    return frame;
}

static void assert_whole(const struct sample *sample, const char *path, size_t skipped)
{
    int result = 0;
    size_t frames = read_all(sample, path, skipped, &result);
    assert_ok(result);
    assert_int_equal(frames, sample->frames);
}

static size_t load(const struct sample *sample, char bytes[MAX_BYTES])
{
    FILE *file = fopen(path_of(sample), "rb");
    require(file);
    size_t size = fread(bytes, 1, MAX_BYTES, file);
    require(fclose(file) == 0 && size < MAX_BYTES);
    return size;
}

/* `mode` is gzopen()'s: with a T, nothing is compressed. */
static const char *save(const char *path, const char *mode, const char *bytes, size_t size)
{
    gzFile file = gzopen(path, mode);
    require(file && gzwrite(file, bytes, size) == (int)size && gzclose(file) == Z_OK);
    return path;
}

static void each_format_gives_the_formula_after_any_skip(void **state)
{
    (void)state;
    for (const struct sample *sample = samples; sample < samples + ERG_COUNT(samples); sample++)
        for (size_t skipped = 0; skipped <= sample->frames; skipped++)
            assert_whole(sample, path_of(sample), skipped);
}

static void gzip_a_pipe_and_a_wrong_name_change_nothing(void **state)
{
    (void)state;
    const char *path = temp_file("frames.xyz", "");
    for (const struct sample *sample = samples; sample < samples + ERG_COUNT(samples); sample++) {
        char bytes[MAX_BYTES];
        size_t size = load(sample, bytes);
        save(path, "wb", bytes, 10);
        assert_whole(sample, save(path, "ab", bytes + 10, size - 10), 0);
        int ends[2];
        require(pipe(ends) == 0 && write(ends[1], bytes, size) == (ssize_t)size && close(ends[1]) == 0);
        assert_whole(sample, text_of("/dev/fd/%d", ends[0]), 1);
        close(ends[0]);
    }
}

/* A cut between frames can pass for the end, but no cut gives a wrong frame. */
static void a_cut_file_gives_its_whole_frames_and_then_an_error(void **state)
{
    (void)state;
    const char *path = temp_file("cut", "");
    for (const struct sample *sample = samples; sample < samples + ERG_COUNT(samples); sample++) {
        char bytes[MAX_BYTES];
        size_t size = load(sample, bytes), most = 0, errors = 0, cuts = 0;
        for (size_t kept = size / 2; kept < size && sample->frames > 1; kept += 3, cuts++) {
            int result = 0;
            size_t frames = read_all(sample, save(path, "wT", bytes, kept), 0, &result);
            assert_in_range(frames, most, sample->frames);
            most = frames;
            errors += result < 0;
            if (result < 0)
                assert_error(result, ERG_E_FILE, "truncated");
        }
        assert_true(most + 1 >= sample->frames);
        if (errors < cuts * 9 / 10)
            fail_test("%s: only %zu of %zu cuts were noticed", sample->name, errors, cuts);
    }
}

static void another_number_of_atoms_is_refused_at_the_first_frame(void **state)
{
    (void)state;
    for (const struct sample *sample = samples; sample < samples + ERG_COUNT(samples); sample++)
        for (size_t atoms = 5; atoms <= 30; atoms += 5) {
            erg_reader *reader = NULL;
            double positions[3 * 30], box[9];
            assert_ok(erg_reader_open(&reader, path_of(sample), atoms));
            assert_error(erg_reader_next(reader, positions, box), ERG_E_FILE, "atoms");
            erg_reader_close(reader);
        }
}

/* Frames large enough that skipping seeks. */
static void skipping_finds_a_cut_in_a_large_frame(void **state)
{
    (void)state;
    enum { MANY = 5000, HEADER_WORDS = 21, WORDS = HEADER_WORDS + 3 * MANY };
    uint32_t *frame = allocate(WORDS, sizeof *frame);
    memcpy(frame, "\0\0\x07\xC9\0\0\0\x0D\0\0\0\x0CGMX_trn_file", 24);
    frame[13] = htobe32(12 * MANY);
    frame[16] = htobe32(MANY);
    const char *path = temp_file("large.trr", "");
    for (size_t missing = 0; missing < 2; missing++) {
        save(path, "wT", (const char *)frame, WORDS * sizeof *frame);
        save(path, "aT", (const char *)frame, WORDS * sizeof *frame - missing);
        erg_reader *reader = NULL;
        assert_ok(erg_reader_open(&reader, path, MANY));
        assert_int_equal(erg_reader_is_seekable(reader), 1);
        assert_int_equal(erg_reader_skip(reader), 1);
        assert_int_equal(erg_reader_skip(reader), missing ? ERG_E_FILE : 1);
        assert_int_equal(erg_reader_skip(reader), missing ? ERG_E_FILE : 0);
        assert_near(erg_reader_progress(reader), 1, 0);
        erg_reader_close(reader);
    }
}

static void append_bits(unsigned char *bytes, size_t *bit, unsigned value, unsigned count)
{
    for (; count--; ++*bit)
        bytes[*bit / 8] |= (value >> count & 1) << (7 - *bit % 8);
}

/* Digits at either end of their range are where a division that is not exact would show. */
static void xtc_points_are_exact_on_any_grid(void **state)
{
    (void)state;
    enum { POINTS = 27, MOST_BITS = 23 };
    for (uint64_t seed = 1, round = 0; round < 2000; round++) {
        unsigned char bytes[POINTS * ERG_XTC_MAX_BYTES_AN_ATOM + ERG_XTC_OVERRUN] = { 0 };
        struct erg_xtc_packing packing = { .precision = 1, .bytes = bytes };
        double expected[POINTS][3], found[POINTS][3];
        size_t sizes[3], bit = 0;
        for (int axis = 0; axis < 3; axis++) {
            sizes[axis] = 1 + random_below(&seed, (size_t)2 << random_below(&seed, MOST_BITS));
            packing.lowest[axis] = (int32_t)random_below(&seed, 2000) - 1000;
            packing.highest[axis] = packing.lowest[axis] + (int32_t)sizes[axis] - 1;
        }
        for (size_t point = 0; point < POINTS; point++) {
            unsigned __int128 number = 0, range = 1;
            for (size_t axis = 0, choice = point; axis < 3; range *= sizes[axis++], choice /= 3) {
                const size_t digits[] = { 0, sizes[axis] - 1, random_below(&seed, sizes[axis]) };
                number = number * sizes[axis] + digits[choice % 3];
                expected[point][axis] = packing.lowest[axis] + (double)digits[choice % 3];
            }
            for (; range; range >>= 8, number >>= 8)
                append_bits(bytes, &bit, number & 255, range > 255 ? 8 : 32 - __builtin_clz((unsigned)range));
            append_bits(bytes, &bit, 0, 1);
        }
        packing.size = (bit + 7) / 8;
        assert_ok(erg__xtc_unpack(*found, POINTS, &packing));
        assert_memory_equal(found, expected, sizeof found);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_format_gives_the_formula_after_any_skip),
        cmocka_unit_test(gzip_a_pipe_and_a_wrong_name_change_nothing),
        cmocka_unit_test(a_cut_file_gives_its_whole_frames_and_then_an_error),
        cmocka_unit_test(another_number_of_atoms_is_refused_at_the_first_frame),
        cmocka_unit_test(skipping_finds_a_cut_in_a_large_frame),
        cmocka_unit_test(xtc_points_are_exact_on_any_grid),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
