/* Names and selections, in liberg and in the command. */
#include "tests/command.h"

#include <stdlib.h>
#include <zlib.h>

#define ALA2_XML data_path("ala2-vacuum/system.xml.gz")
#define ALA2_PRMTOP data_path("ala2-vacuum/system.prmtop.gz")
#define ALA2_PDB data_path("formats/ala2-vacuum/openmm.pdb")
#define ALA2_GRO data_path("formats/ala2-vacuum/gromacs.gro")
#define PLACE "   1.000   2.000   3.000  1.00  0.00      "

static const char mixture[] = "MODEL        1\r\n"
                              "ATOM      1  N   SER A  -1    " PLACE "     N\r\n"
                              "ATOM      2  CA  SER A  -1    " PLACE "     C\r\n"
                              "ATOM      3 1HB  SER A  -1    " PLACE "\r\n"
                              "ATOM      4  CA AHIE A  52    " PLACE "\r\n"
                              "ATOM      5  CA BHIE A  52    " PLACE "\r\n"
                              "ATOM      6  NE  ARG A  52A   " PLACE "\r\n"
                              "ATOM      7  O   CGLYA  53    " PLACE "\r\n"
                              "TER\r\n"
                              "ATOM      8  C1' DA5 a   1    " PLACE "\r\n"
                              "ATOM      9 H5'' DA5 a   1    " PLACE "\r\n"
                              "ATOM     10  O3* DA5 a   1    " PLACE "\r\n"
                              "ATOM     11  O3' DA5 a   1    " PLACE "\r\n"
                              "HETATM   12  OH2 TIP3   12    " PLACE "WAT1\r\n"
                              "HETATM   13 Ca   ion     7    " PLACE "    CA\r\n"
                              "TER\r\n"
                              "HETATM   14 \033[m  ion     7    " PLACE "    ZN\r\n"
                              "ENDMDL\r\nMODEL        2\r\nATOM      1  X   XXX X   1    " PLACE "\r\n";
#define MIXTURE_ATOMS 13

static erg_model *named(size_t atoms, const char *text)
{
    erg_model *model = NULL;
    assert_ok(erg_model_create(&model, atoms));
    assert_ok(erg_model_read_names(model, temp_file("names", text)));
    return model;
}

static erg_model *read_model(const char *path)
{
    erg_model *model = NULL;
    assert_ok(erg_model_read(&model, path));
    return model;
}

static void assert_selects(const erg_model *model, const char *selection, const char *want)
{
    int32_t *atoms = allocate(erg_model_atoms(model), sizeof *atoms);
    const int count = erg_model_select(model, selection, atoms);
    assert_ok(count);
    assert_int_equal(erg_model_select(model, selection, NULL), count);
    const char *got = "";
    for (int k = 0; k < count; k++)
        got = text_of("%s%s%d", got, k ? " " : "", atoms[k]);
    if (strcmp(got, want) != 0)
        fail_test("%s gives %s, not %s", selection, got, want);
}

static const char *residue_label(const erg_model *model, size_t residue)
{
    char *label = allocate(ERG_LABEL_SIZE, 1);
    assert_ok(erg_model_residue_label(model, residue, label));
    return label;
}

static void syntax(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        { "index 3 to 5 1", "1 3 4 5" },
        { "index 0:1,4-5, 12 - 99", "0 1 4 5 12" },
        { "index 0-4 1-2", "0 1 2 3 4" },
        { "index<2||index>=12", "0 1 12" },
        { "index gt 3 && index le 5", "4 5" },
        { "index != 1 to 11", "0 12" },
        { "name CA", "1 3" },
        { "name Ca", "11" },
        { "name ca", "1 3 11" },
        { "NAME NE OR name N", "0 4" },
        { "name ne CA N and chain A", "2 4 5" },
        { "name C1' H5''", "6 7" },
        { "name O3*", "8 9" },
        { "name 'O3*' \"C1'\"", "6 8" },
        { "name ?H? [N]", "0 2 10" },
        { "resname == ION", "11 12" },
        { "resid 52", "3 4" },
        { "resSeq 52A", "4" },
        { "residue 52a-53", "4 5" },
        { "resid -5--1", "0 1 2" },
        { "resid > 52", "5" },
        { "resid < 52A and resid > 12", "3" },
        { "resindex 1:2", "3 4" },
        { "chain a", "6 7 8 9" },
        { "chainID a or segid WAT1", "6 7 8 9 10" },
        { "chainid 2", "10 11" },
        { "molecule 4", "4" },
        { "element ca Zn H", "2 3 7 11 12" }, /* With no bonds, a CA that no column explains is an ion. */
        { "protein", "0 1 2 3 4 5" },
        { "backbone", "0 1 3 5" },
        { "nucleic and not hydrogen", "6 8 9" },
        { "water", "10" },
        { "water or name CA and resid 52", "3 10" },
        { "(water or name CA) and not not resid 52", "3" },
        { "all and !(protein or nucleic)", "10 11 12" },
    };
    erg_model *model = named(MIXTURE_ATOMS, mixture);
    for (size_t i = 0; i < ERG_COUNT(cases); i++)
        assert_selects(model, cases[i][0], cases[i][1]);
    erg_model_free(model);
}

static void errors_name_their_place(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        { "", "at its end: expected a keyword" },
        { "protein and resnme ALA", "at character 13, \"resnme\": expected a keyword" },
        { "name CA protein", "at character 9, \"protein\": expected \"and\"" },
        { "(name CA", "at its end: expected \"and\", \"or\" or \")\"" },
        { "name CA)", "character 8" },
        { "name", "expected a name" },
        { "name \"CA", "not closed" },
        { "name =~ 'C.*'", "regular expressions" },
        { "name < CA", "no order" },
        { "name CA to CB", "no ranges" },
        { "resname SER around 5 water", "positions" },
        { "index 1.5", "a whole number" },
        { "index 5 to 2", "character 12, \"2\": expected a range that rises" },
        { "resid 5-2", "a range that rises" },
        { "chainid A", "write chain A" },
        { "element Qq", "symbol" },
        { "mass > 1", "no masses" },
        { "index 13", "matches no atom" },
        { "water and protein", "matches no atom" },
    };
    erg_model *model = named(MIXTURE_ATOMS, mixture);
    int32_t untouched[MIXTURE_ATOMS] = { -7 };
    for (size_t i = 0; i < ERG_COUNT(cases); i++)
        assert_error(erg_model_select(model, cases[i][0], untouched), ERG_E_ARGUMENT, cases[i][1]);
    assert_int_equal(untouched[0], -7);
    erg_model_free(model);
}

static const char *repeated(const char *start, const char *piece, size_t times, const char *ending)
{
    char *text = allocate(strlen(start) + times * strlen(piece) + strlen(ending) + 1, 1), *end = stpcpy(text, start);
    while (times--)
        end = stpcpy(end, piece);
    stpcpy(end, ending);
    return text;
}

static void limits(void **state)
{
    (void)state;
    erg_model *model = named(MIXTURE_ATOMS, mixture);
    assert_selects(model, repeated("", "(", 32, repeated("water", ")", 32, "")), "10");
    assert_error(erg_model_select(model, repeated("", "(", 33, "all"), NULL), ERG_E_LIMIT, "32 nested");
    assert_selects(model, repeated("", "not ", 100000, "water"), "10");
    assert_selects(model, repeated("index", " 3", 100000, ""), "3");
    assert_selects(model, repeated("water", " or water", 4095, ""), "10");
    assert_error(erg_model_select(model, repeated("name", " N", 4096, ""), NULL), ERG_E_LIMIT, "4096 keywords");
    assert_error(erg_model_select(model, repeated("all", " ", 1 << 20, ""), NULL), ERG_E_LIMIT, "bytes");
    erg_model_free(model);
}

/* Writes a formula in ranges of 64 atoms, and works it out on the bits of a word. */
static const char *random_formula(uint64_t *seed, int depth, uint64_t *bits) /* NOLINT(misc-no-recursion) */
{
    const size_t kind = depth ? random_below(seed, 3) : 3, low = random_below(seed, 64);
    if (kind == 3) {
        const size_t high = low + random_below(seed, 64 - low);
        *bits = UINT64_MAX << low & UINT64_MAX >> (63 - high);
        return text_of("index %zu%s%zu", low, (const char *[]){ " to ", ":", "-" }[low % 3], high);
    }
    uint64_t a, b, c;
    const char *first = random_formula(seed, depth - 1, &a), *second = random_formula(seed, depth - 1, &b);
    const char *third = random_formula(seed, 0, &c);
    *bits = (const uint64_t[]){ a | (b & ~c), (~a & b) | c, ~(a | b) | c }[kind];
    return kind == 0   ? text_of("(%s or %s and not %s)", first, second, third)
           : kind == 1 ? text_of("(not %s and %s or %s)", first, second, third)
                       : text_of("(!(%s||%s)||%s)", first, second, third);
}

static void random_formulas(void **state)
{
    (void)state;
    erg_model *model = NULL;
    assert_ok(erg_model_create(&model, 64));
    uint64_t seed = 1;
    for (int round = 0; round < 400; round++) {
        uint64_t want = 0, got = 0;
        int32_t atoms[64];
        const int count = erg_model_select(model, random_formula(&seed, round % 4, &want), atoms);
        for (int k = 0; k < count; k++)
            got |= UINT64_C(1) << atoms[k];
        assert_int_equal(got, want);
    }
    erg_model_free(model);
}

static void labels(void **state)
{
    (void)state;
    static const char *const want[] = { "A:SER-1", "A:HIE52",      "A:ARG52A", "A:CGLY53",
                                        "a:DA5_1", "WAT1:TIP3_12", "ion7#6",   "ion7#7" };
    erg_model *model = named(MIXTURE_ATOMS, mixture);
    int32_t residue_of[MIXTURE_ATOMS];
    char label[ERG_LABEL_SIZE];
    assert_int_equal(erg_model_residues(model, residue_of), ERG_COUNT(want));
    assert_memory_equal(residue_of, ((int32_t[]){ 0, 0, 0, 1, 2, 3, 4, 4, 4, 4, 5, 6, 7 }), sizeof residue_of);
    for (size_t residue = 0; residue < ERG_COUNT(want); residue++)
        assert_string_equal(residue_label(model, residue), want[residue]);
    assert_error(erg_model_residue_label(model, ERG_COUNT(want), label), ERG_E_ARGUMENT, "no residue 8");
    assert_ok(erg_model_atom_label(model, 12, label));
    assert_string_equal(label, "ion7#7:?[m");
    assert_string_equal(erg_model_atom_name(model, 7), "H5''");
    assert_null(erg_model_atom_name(model, MIXTURE_ATOMS));
    erg_model_free(model);
}

static void numbers_count_on_past_their_columns(void **state)
{
    (void)state;
    enum { RESIDUES = 20, FIRST = 9998, SPELLINGS = 6 };
    for (int spelling = 0; spelling < SPELLINGS; spelling++) {
        const char *text = "";
        for (int atom = 0; atom < 2 * RESIDUES; atom++) {
            const int number = FIRST + atom / 2, over = number - 10000;
            const char *spelt[SPELLINGS] = { text_of("%4d", over),
                                             text_of("%x", number),
                                             text_of("A%03X", over),
                                             text_of("A00%c", "0123456789ABCDEFGHIJ"[abs(over)]),
                                             "****",
                                             text_of("%d", number) };
            text = text_of("%sATOM  *****  %c   HOH  %-5s   " PLACE "\n", text, "OH"[atom % 2],
                           over < 0 ? spelt[SPELLINGS - 1] : spelt[spelling]);
        }
        erg_model *model = named((size_t)2 * RESIDUES, text);
        for (int residue = 0; residue < RESIDUES; residue++)
            assert_string_equal(residue_label(model, (size_t)residue), text_of("HOH%d", FIRST + residue));
        erg_model_free(model);
    }
    erg_model *model = named(2, "title\n2\n99999SOL     OW99999   0.100   0.100   0.100\n"
                                "    0SOL     OW    0   0.200   0.100   0.100\n1 1 1\n");
    assert_selects(model, "resid 100000", "1");
    erg_model_free(model);
}

static void every_format_gives_the_same(void **state)
{
    (void)state;
    const char *files[] = { NULL, ALA2_PDB, ALA2_GRO, ALA2_PRMTOP };
    for (size_t i = 0; i < ERG_COUNT(files); i++) {
        erg_model *model = read_model(i ? ALA2_XML : ALA2_PRMTOP);
        if (i)
            assert_ok(erg_model_read_names(model, files[i]));
        assert_selects(model, "resname ALA and resid 2 and mass > 2", "6 8 10 14 15");
        assert_selects(model, "backbone and resindex 0", "4 5");
        assert_int_equal(erg_model_residues(model, NULL), 3);
        erg_model_free(model);
    }
    erg_model *model = read_model(temp_file(
        "chains.prmtop", text_of("%s%%FLAG RESIDUE_NUMBER\n%%FORMAT(20I4)\n  41  41   7\n%%FLAG RESIDUE_ICODE\n"
                                 "%%FORMAT(20a4)\n    A       \n%%FLAG RESIDUE_CHAINID\n%%FORMAT(20a4)\nH   H   L   \n",
                                 read_text(ALA2_PRMTOP))));
    assert_string_equal(residue_label(model, 1), "H:ALA41A");
    assert_selects(model, "chainid 1 and chain L and element N", "16");
    erg_model_free(model);
}

static void a_system_without_names(void **state)
{
    (void)state;
    erg_model *model = read_model(ALA2_XML);
    assert_selects(model, "element O N", "5 6 15 16");
    assert_error(erg_model_select(model, "all and name CA", NULL), ERG_E_ARGUMENT, "--names FILE");
    assert_error(erg_model_residues(model, NULL), ERG_E_ARGUMENT, "erg_model_read_names");
    assert_error(erg_model_read_names(model, data_path("ala2-vacuum/frames.xyz.gz")), ERG_E_UNSUPPORTED, "no names");
    assert_error(erg_model_read_names(model, temp_file("a.pdb", mixture)), ERG_E_FILE, "belong together");
    assert_error(erg_model_read_names(model, data_path("gb-hct/system.prmtop.gz")), ERG_E_FILE, "it has 101 atoms");
    assert_null(erg_model_atom_name(model, 0));
    erg_model_free(model);

    model = read_model(data_path("ala2-pme/system.xml.gz"));
    assert_int_equal(erg_model_select(model, "water and index > 21", NULL), erg_model_atoms(model) - 22);
    assert_int_equal(erg_model_select(model, "not water", NULL), 22);
    erg_model_free(model);

    assert_ok(erg_model_create(&model, 2)); /* N and H, repartitioned */
    assert_ok(erg_model_add(model, ERG_MASSES, 2, NULL, (double[]){ 11.991, 3.024 }, 0));
    assert_ok(erg_model_add(model, ERG_BONDS, 1, (int32_t[]){ 0, 1 }, (double[]){ 0.101, 363171 }, 0));
    assert_selects(model, "hydrogen", "1");
    assert_error(erg_model_select(model, "element N", NULL), ERG_E_ARGUMENT, "mass of atom 0");
    erg_model_free(model);
}

static void write_gzip(const char *path, const char *text)
{
    gzFile file = gzopen(path, "wb");
    require(file && gzputs(file, text) > 0 && gzclose(file) == Z_OK);
}

static void the_command_finds_names(void **state)
{
    (void)state;
    const char *folder = temp_folder(), *system = text_of("%s/a.xml.gz", folder);
    write_gzip(system, read_text(ALA2_XML));
    assert_failed(run_erg("info", system, "--select", "name CA"), 1, "--names FILE");
    assert_contains(succeeded(run_erg("info", system, "--select", "index 8")), "C#8");
    write_gzip(text_of("%s/a.pdb.gz", folder), mixture);
    succeeded(run_erg("info", system));
    assert_failed(run_erg("info", system, "--select", "name CA"), 1, "no names were taken from");
    assert_failed(run_erg("info", system, "--names", text_of("%s/a.pdb.gz", folder)), 1, "belong together");
    write_gzip(text_of("%s/a.gro.gz", folder), read_text(ALA2_GRO));
    assert_contains(succeeded(run_erg("info", system, "--select", "name CA")), "       8        0  ALA2:CA\n");
    assert_string_equal(succeeded(run_erg("info", system, "--select", "name CA CB", "--names", ALA2_PDB, "--json")),
                        "{\"count\":2,\"atoms\":[8,10],\"labels\":[\"A:ALA2:CA\",\"A:ALA2:CB\"]}\n");
    assert_failed(run_erg("info", "-", "--names", "-"), 2, "only one file");
    assert_failed(run_erg("info", system, "--select", "water"), 1, "matches no atom");
}

static void runs_freeze_selections_and_keep_names(void **state)
{
    (void)state;
    const char *path = text_of("%s/out.pdb", temp_folder());
    succeeded(erg("minimize", ALA2_XML, ALA2_PDB, "--frames", "0", "--freeze", "resname ACE", "--out", path));
    assert_contains(read_text(path), "HETATM    2  CH3 ACE A   1       3.582   1.429  -0.700");
    assert_null(strstr(read_text(path), "5.009   4.892   0.088"));
    succeeded(erg("minimize", ALA2, "--frames", "0", "--steps", "1", "--names", ALA2_GRO, "--out", path));
    assert_contains(read_text(path), "ATOM      9  CA  ALA     2");
    assert_failed(
        erg("mc", ALA2, "--moves", "1", "--temperature", "300", "--seed", "1", "--freeze", "molecule 1", "--out", path),
        1, "--freeze: the selection \"molecule 1\" matches no atom");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(syntax),
        cmocka_unit_test(errors_name_their_place),
        cmocka_unit_test(limits),
        cmocka_unit_test(random_formulas),
        cmocka_unit_test(labels),
        cmocka_unit_test(numbers_count_on_past_their_columns),
        cmocka_unit_test(every_format_gives_the_same),
        cmocka_unit_test(a_system_without_names),
        cmocka_unit_test(the_command_finds_names),
        cmocka_unit_test(runs_freeze_selections_and_keep_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
