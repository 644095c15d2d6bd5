/* Text coordinates as people and programs really save them, and what a model settles about them. */
#include "tests/support/support.h"

#include <math.h>
#include <string.h>

#define PDB_ATOM(name, location, xyz, element)                                                                         \
    "ATOM      1 " name location "HOH A   1    " xyz "  1.00  0.00          " element "\n"
#define OXYGEN_AT "   1.250  -2.500   5.000"
#define HYDROGEN_AT "  10.000  20.000  30.000"
#define ELSEWHERE "   7.000   7.000   7.000"
#define PDB_ATOMS PDB_ATOM(" O  ", " ", OXYGEN_AT, " O") PDB_ATOM(" H1 ", " ", HYDROGEN_AT, " H")
#define CRYST1 "CRYST1   20.000   30.000   40.000  90.00  90.00  90.00 P 1           1\n"
#define GRO_ATOMS(first, second)                                                                                       \
    "    1SOL  " first "    1   0.125  -0.250   0.500\n    1SOL  " second "    2   1.000   2.000   3.000\n"
#define GRO_FRAME "2\n" GRO_ATOMS("   OW", "  HW1") "2 3 4\n"
#define RST7 "title\n    2  0.1000000E+02\n   1.2500000  -2.5000000   5.0000000  10.0000000  20.0000000  30.0000000\n"
#define RST7_BOX "  20.0000000  30.0000000  40.0000000  90.0000000  90.0000000  90.0000000\n"
#define VELOCITIES "   0.1000000  -0.2000000   0.3000000   0.4000000   0.5000000   0.6000000\n"
#define MDCRD_FRAME OXYGEN_AT HYDROGEN_AT "\n"

static const double want_positions[6] = { 0.125, -0.25, 0.5, 1, 2, 3 };
static const double want_box[9] = { 2, 0, 0, 0, 3, 0, 0, 0, 4 }, no_box[9] = { 0 };

/* An oxygen and a hydrogen, in a box with 60 degrees between a and b. */
static erg_model *hydroxyl(bool periodic)
{
    erg_model *model = NULL;
    const char *xml = text_of(
        "<System version='1'><PeriodicBoxVectors><A x='8' y='0' z='0'/><B x='2' y='%.17g' z='0'/><C x='0' y='0' z='4'/>"
        "</PeriodicBoxVectors><Particles><Particle mass='15.999'/><Particle mass='1.008'/></Particles><Forces>"
        "<Force type='HarmonicBondForce' version='2' usesPeriodic='%d'><Bonds><Bond p1='0' p2='1' d='.1' "
        "k='1'/></Bonds>"
        "</Force></Forces></System>",
        sqrt(12), periodic);
    assert_ok(erg_model_read(&model, temp_file("hydroxyl.xml", xml)));
    return model;
}

/* Returns how many frames there were, or the error. `box` gets the last one's. */
static int read_all(const char *text, bool periodic, unsigned flags, double box[9])
{
    erg_model *model = hydroxyl(periodic);
    erg_reader *reader = NULL;
    assert_ok(erg_reader_open_for(&reader, temp_file("frames", text), model, flags));
    erg_model_free(model);
    double positions[6];
    int frames = 0, result = 0;
    for (; (result = erg_reader_next(reader, positions, box)) == 1; frames++)
        assert_same_bits(positions, want_positions, 6);
    erg_reader_close(reader);
    return result < 0 ? result : frames;
}

/* As Windows saves it. */
static const char *with_mark_and_crlf(const char *text)
{
    char *copy = allocate(2 * strlen(text) + 4, 1), *end = stpcpy(copy, "\xEF\xBB\xBF");
    for (; *text; text++)
        end = *text == '\n' ? stpcpy(end, "\r\n") : mempcpy(end, text, 1);
    return copy;
}

static void every_spelling_gives_the_same_frames(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        int frames;
        const double *box;
    } files[] = {
        { PDB_ATOMS, 1, no_box },
        { "CRYST1    1.000    1.000    1.000  90.00  90.00  90.00 P 1           1\n" PDB_ATOMS, 1, no_box },
        { "\n" CRYST1 "MODEL 1\n" PDB_ATOMS "TER\nENDMDL\n\nmodel 2\n" PDB_ATOMS "endmdl\nEND\n", 2, want_box },
        { CRYST1 PDB_ATOMS "END\n" PDB_ATOMS CRYST1 PDB_ATOMS "MODEL\n" PDB_ATOMS, 4, want_box },
        { PDB_ATOMS CRYST1, 1, want_box },
        { "hetatm99999  O   HOH A****    " OXYGEN_AT "\nATOM 100000 1HW  HOH AA000    " HYDROGEN_AT, 1, no_box },
        { PDB_ATOM(" O  ", "A", OXYGEN_AT, " O") PDB_ATOM(" O  ", "B", ELSEWHERE, " O")
              PDB_ATOM(" H1 ", "B", HYDROGEN_AT, " H") PDB_ATOM(" H1 ", "C", ELSEWHERE, " H"),
          1, no_box },
        { "title\n" GRO_FRAME "\n" GRO_FRAME "\n\n7\n" GRO_FRAME "\n", 3, want_box },
        { "\n" GRO_FRAME, 1, want_box },
        { RST7 "\n", 1, no_box },
        { RST7 RST7_BOX, 1, want_box },
        { RST7 VELOCITIES "\n" RST7_BOX, 1, want_box },
        { "\n2\n1.25 -2.5 5.0 10.0 20.0 30.0\n20. 30. 40. 90. 90. 90.", 1, want_box },
        { "12\n" MDCRD_FRAME MDCRD_FRAME "\n", 2, no_box },
        { "title\nREMD  1 1 500 300.0\n" MDCRD_FRAME "REMD  1 2 1000 300.0\n" MDCRD_FRAME, 2, no_box },
        { "2\n\no 1.25 -2.5 5\nHG 10 20 30\n2\n\nX 1.25 -2.5 5\n2 10 20 30\n", 2, no_box },
        { "2\n2\n    8       1.250000000000      -2.500000000000       5.000000000000\n1 10 20 30\n", 1, no_box },
        { "one odd name\n2\n" GRO_ATOMS("   C1", "   D1") "2 3 4\n", 1, want_box },
    };
    for (size_t i = 0; i < 2 * ERG_COUNT(files); i++) {
        double box[9];
        const char *text = i % 2 ? with_mark_and_crlf(files[i / 2].text) : files[i / 2].text;
        int frames = read_all(text, true, 0, box);
        if (frames != files[i / 2].frames)
            fail_test("%d frames (%s) from:\n%s", frames, erg_message(), text);
        assert_same_bits(box, files[i / 2].box, 9);
    }
}

static void a_bad_file_is_refused_by_its_cause(void **state)
{
    (void)state;
    static const char *const files[][2] = {
        { "2\n\nO 1.25 -2.5 5\nHe 10 20 30\n", "line 4: frame 0: atom 1 (counting from 0) is \"He\"" },
        { "2\nProperties=pos:R:3:species:S:1\n1 2 3 N\n1 2 3 N\n", "atom 0 (counting from 0) is \"N\"" },
        { PDB_ATOM(" O  ", " ", OXYGEN_AT, " S"), "its element in the system is O" },
        { "swapped\n2\n" GRO_ATOMS("  HW1", "   OW") "2 3 4\n", "atom 0 (counting from 0) is \"HW1\"" },
        { PDB_ATOMS PDB_ATOMS, "it has 4 atoms and the system has 2" },
        { PDB_ATOM(" O  ", " ", "   1,250  -2,500   5,000", " O"), "line 1: frame 0: atom 0: found \"   1,250\"" },
        { PDB_ATOM(" O  ", " ", "   1.250********   5.000", " O"), "too wide" },
        { "CRYST1   20.000   30.000   40.000  10.00  10.00  90.00\n" PDB_ATOMS, "line 1: frame 0: the box angles" },
        { "CRYST1   20.000  -30.000   40.000  90.00  90.00  90.00\n" PDB_ATOMS, "the box lengths" },
        { "REMARK nothing\nEND\n", "no frame" },
        { "title\n2\n" GRO_ATOMS("   OW", "  HW1") "2 3 4 5\n", "needs 3 or 9" },
        { RST7 VELOCITIES RST7_BOX RST7_BOX, "not one restart" },
        { RST7 "  20.0000000  30.0000000  40.0000000  90.0000000  90.0000000  9", "truncated" },
        { "\x89HDF\r\n\x1A\n", "HDF5" },
        { "CDF\5", "CDF-5" },
        { "BZh91AY", "decompress" },
        { "data_1ABC\nATOM 1 N N . MET A 1\n", "mmCIF" },
        { "%VERSION  VERSION_STAMP = V0001.000\n%FLAG TITLE\n", "Amber topology" },
        { "x,y,z\n1,2,3\n", "starts with \"x,y,z\"" },
    };
    double box[9];
    for (size_t i = 0; i < ERG_COUNT(files); i++)
        assert_error(read_all(files[i][0], true, 0, box), ERG_E_FILE, files[i][1]);
}

static void what_is_ignored_is_not_checked(void **state)
{
    (void)state;
    double box[9];
    assert_int_equal(read_all(RST7 VELOCITIES, false, 0, box), 1);
    assert_int_equal(read_all(RST7 VELOCITIES, true, ERG_IGNORE_BOXES, box), 1);
    assert_same_bits(box, no_box, 9);
    assert_error(read_all(RST7 VELOCITIES, true, 0, box), ERG_E_FILE, "box");
    assert_int_equal(read_all("2\n\nC 1.25 -2.5 5\nC 10 20 30\n", true, ERG_IGNORE_ELEMENTS, box), 1);
}

/* The model's edges are 8, 4 and 4 nm, and only a and b are slanted. */
static void three_lengths_take_the_angles_of_the_model_if_they_fit(void **state)
{
    (void)state;
    double box[9] = { 0 };
    assert_int_equal(read_all("title\n" MDCRD_FRAME "  60.000  30.000  50.000\n", true, 0, box), 1);
    const double scaled[9] = { 6, 0, 0, 1.5, 1.5 * sqrt(3), 0, 0, 0, 5 };
    for (int i = 0; i < 9; i++)
        assert_near(box[i], scaled[i], scaled[i] == 0 ? 0 : 1e-14);
    const char *unreduced = "title\n" MDCRD_FRAME "  80.000  69.282  40.000\n"; /* the same lattice, with b - a */
    assert_error(read_all(unreduced, true, 0, box), ERG_E_FILE, "not in proportion");
    assert_int_equal(read_all(unreduced, true, ERG_IGNORE_BOXES, box), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_spelling_gives_the_same_frames),
        cmocka_unit_test(a_bad_file_is_refused_by_its_cause),
        cmocka_unit_test(what_is_ignored_is_not_checked),
        cmocka_unit_test(three_lengths_take_the_angles_of_the_model_if_they_fit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
