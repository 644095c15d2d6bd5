/* Reading Amber topologies. No daemon is needed. */
#include "tests/system_text.h"

#define OPTIONS(...) (&(const struct erg_read_options){ __VA_ARGS__ })
#define KCAL 4.184

static const double cube[9] = { 3, 0, 0, 0, 3, 0, 0, 0, 3 };

static const char *awkward(const char *name)
{
    return data_text(text_of("awkward/%s.prmtop", name));
}

/* Edits the first `old` after the section's %FLAG. */
static const char *edit_section(const char *text, const char *section, const char *old, const char *new)
{
    const char *at = strstr(text, text_of("%%FLAG %s", section));
    require(at);
    return text_of("%.*s%s", (int)(at - text), text, edit(at, old, new));
}

static const char *with_section(const char *text, const char *section, const char *number)
{
    return text_of("%s%%FLAG %s\n%%FORMAT(5E16.8)\n%16s\n", text, section, number);
}

static bool are_close(const double *got, const double *want, int count)
{
    for (int i = 0; i < count; i++)
        if (!(fabs(got[i] - want[i]) <= 1e-12 * fabs(want[i])))
            return false;
    return true;
}

/* The sigma of a pair or an atom with no epsilon means nothing. */
static bool rows_agree(const erg_model *got, size_t got_row, const erg_model *want, size_t want_row,
                       enum erg_table table)
{
    const struct erg_table_shape *shape = &erg__tables[table];
    const double *a = &got->tables[table].values[got_row * shape->values],
                 *b = &want->tables[table].values[want_row * shape->values];
    bool forward = true, backward = true;
    for (int i = 0; i < shape->atoms; i++) {
        int32_t atom = got->tables[table].atoms[got_row * shape->atoms + i];
        forward &= atom == want->tables[table].atoms[want_row * shape->atoms + i];
        backward &= atom == want->tables[table].atoms[(want_row + 1) * shape->atoms - 1 - i];
    }
    bool no_well = (table == ERG_NONBONDED || table == ERG_EXCEPTIONS) && a[2] == 0 && b[2] == 0;
    return (forward || backward) && are_close(a, b, no_well ? 1 : shape->values);
}

/* Rows that name atoms may stand in any order. */
static void assert_has_rows(const erg_model *got, const erg_model *want, enum erg_table table)
{
    size_t count = got->tables[table].count, found = 0;
    for (size_t row = 0; row < want->tables[table].count; row++, found++) {
        size_t tries = erg__tables[table].atoms ? count : 1;
        for (; tries && !rows_agree(got, found % count, want, row, table); tries--)
            found++;
        if (!tries)
            fail_test("row %zu of %s is missing", row, erg__tables[table].name);
    }
}

static void a_topology_gives_the_system_that_openmm_makes_of_it(void **state)
{
    (void)state;
    static const struct {
        const char *name;
        struct erg_read_options options;
    } cases[] = {
        { "ala2-vacuum", { 0 } },
        { "hostguest-vacuum", { 0 } },
        { "cutoff-nonperiodic", { .cutoff = 1, .switch_distance = 0.8 } },
        { "ala2-pme", { .pme_alpha = 2.9202898720871846, .pme_grid = { 30, 30, 30 } } },
        { "octahedron-pme", { .cutoff = 0.8, .pme_alpha = 3.2853261060980827, .pme_grid = { 28, 27, 24 } } },
        { "gb-hct", { .implicit = "hct" } },
        { "gb-obc1", { .implicit = "obc1" } },
        { "gb-obc2-cutoff", { .implicit = "OBC2", .method = "Cutoff", .cutoff = 1.2 } },
        { "gb-obc2-salt", { .implicit = "obc2", .salt = 0.15 } },
        { "gb-gbn", { .implicit = "gbn" } },
        { "peptide-gbn2", { .implicit = "gbn2" } },
    };
    for (size_t i = 0; i < ERG_COUNT(cases); i++) {
        erg_model *got = NULL, *want = NULL;
        assert_ok(erg_model_read_with(&got, case_file(cases[i].name, "system.prmtop.gz"), &cases[i].options));
        assert_ok(erg_model_read(&want, case_file(cases[i].name, "system.xml.gz")));
        if (want->settings[ERG_METHOD] == ERG_NO_CUTOFF)
            want->settings[ERG_RF_DIELECTRIC] = got->settings[ERG_RF_DIELECTRIC];
        assert_true(are_close(got->settings, want->settings, ERG_SETTING_COUNT));
        for (int table = ERG_BONDS; table < ERG_TABLE_COUNT; table++) {
            size_t constrained = table == ERG_BONDS ? want->tables[ERG_CONSTRAINTS].count : 0;
            assert_int_equal(got->tables[table].count, want->tables[table].count + constrained);
            assert_has_rows(got, want, table);
        }
        assert_has_rows(got, want, ERG_MASSES);
        erg_model_free(got);
        erg_model_free(want);
    }
}

static void the_box_and_the_options_choose_the_method(void **state)
{
    (void)state;
    static const struct {
        const char *name;
        struct erg_read_options options;
        const char *words;
    } cases[] = {
        { "ion-pair", { 0 }, "'periodic':false,'method':'nocutoff'" },
        { "ion-pair", { .cutoff = 1.5 }, "'periodic':false,'method':'cutoff','cutoff':1.5" },
        { "ion-pair", { .box = cube }, "'box':[3,0,0,0,3,0,0,0,3],'method':'pme'" },
        { "ion-pair-box", { 0 }, "'box':[4,0,0,0,4,0,0,0,4],'method':'pme','cutoff':0.9" },
        { "ion-pair-box", { .box = cube }, "'grid':[27,27,27]" },
        { "ion-pair-box", { .method = "nocutoff" }, "'periodic':false" },
        { "ion-pair-box",
          { .method = "cutoff", .cutoff = 1, .switch_distance = 0.5 },
          "4],'method':'cutoff','cutoff':1,'switch':0.5" },
        { "ion-pair-box", { .pme_alpha = 3, .pme_grid = { 30, 31, 32 } }, "'alpha':3,'grid':[30,31,32]" },
        { "ion-pair-box", { .method = "ljpme" }, "'dispersion_grid':[18,18,18]" },
        { "ion-pair-box", { .method = "ljpme", .switch_distance = 0.5 }, "warning: LJPME ignores the switch" },
        { "ion-pair-box", { .implicit = "obc1", .salt = 0.25 }, "'method':'nocutoff','implicit':'obc1','salt':0.25" },
        { "peptide", { .implicit = "gbn2" }, "(mbondi2); gbn2 was fitted with mbondi3" },
        { "peptide", { .implicit = "obc2" }, "['the GB radii are the topology" },
        { "lj-12-6-4", { .box = cube }, "the net charge is +2 e" },
    };
    for (size_t i = 0; i < ERG_COUNT(cases); i++)
        assert_contains(description(parse_with(awkward(cases[i].name), &cases[i].options)), cases[i].words);
}

static void options_that_do_not_fit_are_refused(void **state)
{
    (void)state;
    static const struct {
        const char *name;
        struct erg_read_options options;
        int code;
        const char *words;
    } cases[] = {
        { "ion-pair", { .method = "p3m" }, ERG_E_ARGUMENT, "no method \"p3m\"" },
        { "ion-pair", { .implicit = "pb" }, ERG_E_ARGUMENT, "no implicit solvent \"pb\"" },
        { "ion-pair", { .method = "pme" }, ERG_E_BOX, "needs a box" },
        { "ion-pair", { .method = "nocutoff", .cutoff = 1 }, ERG_E_ARGUMENT, "takes no cutoff" },
        { "ion-pair", { .switch_distance = 0.8 }, ERG_E_ARGUMENT, "switch needs a cutoff" },
        { "ion-pair", { .pme_alpha = 3 }, ERG_E_ARGUMENT, "pme or ljpme" },
        { "ion-pair", { .salt = 0.1 }, ERG_E_ARGUMENT, "salt needs" },
        { "ion-pair", { .implicit = "hct", .salt = -1 }, ERG_E_ARGUMENT, "at least 0" },
        { "ion-pair", { .cutoff = -1 }, ERG_E_MODEL, "cutoff" },
        { "ion-pair-box", { .method = "pme", .implicit = "hct" }, ERG_E_UNSUPPORTED, "Generalised Born" },
        { "pair-specific-lj", { .method = "ljpme", .box = cube }, ERG_E_UNSUPPORTED, "LJPME" },
        { "gb-zeroed", { .implicit = "obc2" }, ERG_E_MODEL, "RADII: atom 1 has a radius of 0" },
        { "gb-absent", { .implicit = "obc2" }, ERG_E_FILE, "needs radii" },
        { "four-site",
          { .implicit = "gbn" },
          ERG_E_MODEL,
          "atom 2 has a radius of 0.8 angstroms, and gbn needs radii from 1 to 2" },
    };
    for (size_t i = 0; i < ERG_COUNT(cases); i++)
        assert_refused_with(awkward(cases[i].name), &cases[i].options, cases[i].code, cases[i].words);
}

static void a_truncated_octahedron_has_its_known_volume(void **state)
{
    (void)state;
    erg_model *model =
        parse(edit_section(awkward("ion-pair-box"), "BOX_DIMENSIONS", "9.00000000E+01", "1.09471221E+02"));
    assert_near(model->box[0] * model->box[4] * model->box[8], 64 * 4 / sqrt(27), 1e-6);
    erg_model_free(model);
}

static void a_file_as_people_save_it_reads_as_the_clean_one(void **state)
{
    (void)state;
    static const char *const edits[][2] = {
        { "\n", "\r\n" },
        { "\n", "\r" },
        { "\n", "  \n\n" },
        { "%VERSION", "\xEF\xBB\xBF%VERSION" },
        { "%FLAG CHARGE", "%flag charge" },
        { "%FORMAT(10I8)", "%COMMENT a remark\n%format (10i8)\n%COMMENT 1 2 3" },
        { "E+00", "D+00" },
        { "  1.20000000E+00", " 1.2" },
        { "\n      ", "\n" },
    };
    const char *clean = awkward("peptide");
    for (size_t i = 0; i < ERG_COUNT(edits); i++)
        assert_reads_as(edit_all(clean, edits[i][0], edits[i][1]), parse(clean));
    assert_reads_as(text_of("%.*s", (int)strlen(clean) - 1, clean), parse(clean));
    assert_reads_as(awkward("scales-absent"), parse(clean));
    assert_reads_as(awkward("gb-zeroed"), parse(clean));
    assert_reads_as(edit_section(clean, "DIHEDRAL_PERIODICITY", " 2.0", "-2.0"), parse(clean));
    assert_contains(description(parse(with_section(clean, "MY_\xFF\"", "1"))), "the section MY_?\\' is not known");
}

static void a_pair_that_two_torsions_add_counts_once(void **state)
{
    (void)state;
    assert_reads_as(awkward("ring-pair-twice"), parse(awkward("benzene")));
    erg_model *model = parse(awkward("ring-pair-twice"));
    assert_contains(erg_model_note(model, 0), "warning: line 117: a second torsion adds the 1-4 pair of atoms 1 and 4");
    assert_null(erg_model_note(model, 1));
    erg_model_free(model);
}

static void a_table_off_the_mixing_rule_is_kept(void **state)
{
    (void)state;
    erg_model *model = parse(awkward("pair-specific-lj"));
    assert_row(model, ERG_LJ_PAIRS, 1, NULL, VALUES(1.30683212e-6 * KCAL, 3.81844565e-4 * KCAL, 0), 1e-14);
    assert_row(model, ERG_LJ_TYPES, 1, NULL, VALUES(1), 0);
    erg_model_free(model);
    model = parse(awkward("lj-12-6-4"));
    assert_row(model, ERG_LJ_PAIRS, 3, NULL, VALUES(6.88976344e-8 * KCAL, 1.27063907e-4 * KCAL, 132.9e-4 * KCAL),
               1e-14);
    erg_model_free(model);
    const char *without_c =
        edit_section(awkward("lj-12-6-4"), "LENNARD_JONES_CCOEF", "4.41772853E+00  1.32900000E+02", "0 0");
    assert_null(strstr(description(parse(without_c)), "lj_pairs"));
}

static void a_chamber_file_has_its_charmm_terms(void **state)
{
    (void)state;
    const char *text = awkward("chamber");
    erg_model *model = parse(text);
    assert_row(model, ERG_IMPROPERS, 0, ATOMS(10, 4, 12, 11), VALUES(0, 2 * 120 * KCAL), 1e-14);
    /* The file's first two points are at (-180, -180) and (-180, -165) degrees. */
    assert_row(model, ERG_CMAP_ENERGIES, 12 + 24 * 12, NULL, VALUES(0.12679 * KCAL), 1e-14);
    assert_row(model, ERG_CMAP_ENERGIES, 12 + 24 * 13, NULL, VALUES(0.76870 * KCAL), 1e-14);
    assert_contains(description(model), "'urey_bradleys':24,'impropers':5,'cmaps':1");
    assert_reads_as(edit_all(text, "CHARMM_CMAP", "CMAP"), parse(text));
    model = parse(edit_section(text, "CHARMM_IMPROPER_PHASE", "0.00000000E+00", "1.80000000E+02"));
    assert_row(model, ERG_IMPROPERS, 0, NULL, VALUES(M_PI, 2 * 120 * KCAL), 1e-14);
    erg_model_free(model);
}

/* The weights are those of OpenMM's force fields for the two waters. */
static void the_extra_points_of_water_become_sites(void **state)
{
    (void)state;
    erg_model *got = parse(awkward("four-site")), *want = parse(data_text("awkward/four-site.xml"));
    assert_has_rows(got, want, ERG_AVERAGE_SITES);
    assert_int_equal(erg_model_element(got, 0), 8);
    assert_int_equal(erg_model_element(got, 3), 0);
    erg_model_free(got);
    erg_model_free(want);
    const char *five = data_text("prmtop/five-site.prmtop");
    got = parse(five);
    for (int32_t i = 0; i < 2; i++)
        assert_row(got, ERG_OUT_OF_PLANE_SITES, i, ATOMS(3 + i, 0, 1, 2),
                   VALUES(-0.34490826, -0.34490826, i ? -6.4437903 : 6.4437903), 1e-8);
    erg_model_free(got);
    assert_contains(description(parse(edit(five, "O   H1", "S   H1"))), "warning: 2 extra points are not in water");
    assert_refused(edit(five, "       9       0", "       9       3"), ERG_E_FILE, "atom 4 is an extra point");
}

/* The figures are those of Nguyen and others, for nitrogen. */
static void gbn2_knows_nucleic_acids(void **state)
{
    (void)state;
    erg_model *model = parse_with(edit(awkward("peptide"), "ACE ALA", "ACE DA5"), OPTIONS(.implicit = "gbn2"));
    assert_near(model->tables[ERG_GB_RESCALING].values[4 * 6], 0.686311, 0);
    assert_near(model->tables[ERG_GB_RESCALING].values[4 * 16], 0.503364, 0);
    erg_model_free(model);
}

static void what_is_not_computed_is_refused_by_name(void **state)
{
    (void)state;
    static const char *const sections[] = { "POLARIZABILITY", "AMOEBA_FORCEFIELD", "LES_NTYP", "LENNARD_JONES_DCOEF",
                                            "VIRTUAL_SITE_FRAMES" };
    const char *text = awkward("peptide");
    for (size_t i = 0; i < ERG_COUNT(sections); i++)
        assert_refused(with_section(text, sections[i], "1"), ERG_E_UNSUPPORTED, sections[i]);
    assert_refused(edit_section(text, "IPOL", "   0", "   1"), ERG_E_UNSUPPORTED, "polarisability");
    assert_refused(edit_section(text, "POINTERS", "8       0\n       0", "8       0\n       1"), ERG_E_UNSUPPORTED,
                   "IFPERT");
    assert_refused(edit_section(text, "POINTERS", "10       0\n", "10       1\n"), ERG_E_UNSUPPORTED, "IFCAP");
    assert_refused(edit_section(data_text("prmtop/five-site.prmtop"), "HBOND_BCOEF", "0.0", "2.0"), ERG_E_UNSUPPORTED,
                   "10-12");
}

static void a_broken_file_is_refused_with_its_line(void **state)
{
    (void)state;
    static const char *const edits[][4] = {
        { "CHARGE", " 2.04636429E+00", "***************",
          "line 17: CHARGE: \"***************\" is not a finite number" },
        { "CHARGE", "2.04636429E+00", "2,04636429E+00", "line 17: CHARGE" },
        { "CHARGE", "  2.04636429E+00", "", "CHARGE: it has 21 values where the topology's counts call for 22" },
        { "CHARGE", "%FORMAT(5E16.8)\n", "", "CHARGE: it needs a %FORMAT line" },
        { "CHARGE", "CHARGE", "CHARGES", "there is no %FLAG CHARGE" },
        { "MASS", "MASS", "CHARGE", "second %FLAG CHARGE" },
        { "POINTERS", "      12", "99999999", "BONDS_INC_HYDROGEN: it has 36 values" },
        { "POINTERS", "      12", "     -12", "line 7: POINTERS: -12 is out of range" },
        { "BONDS_INC_HYDROGEN", "       3", "      66", "66 names none of the 22 atoms" },
        { "BONDS_INC_HYDROGEN", "       3", "       4", "three times an index" },
        { "BONDS_INC_HYDROGEN", "6       3", "6      12",
          "12 is out of range: it must be a whole number from 1 to 11" },
        { "ATOM_TYPE_INDEX", "       1", "       8", "ATOM_TYPE_INDEX: 8 is out of range" },
        { "NONBONDED_PARM_INDEX", "       1", "      29", "NONBONDED_PARM_INDEX: 29 is out of range" },
        { "NONBONDED_PARM_INDEX", "       1", "      -1", "past the end of HBOND_ACOEF" },
        { "EXCLUDED_ATOMS_LIST", "       2", "      23", "EXCLUDED_ATOMS_LIST: 23 is out of range" },
        { "RESIDUE_POINTER", "       7", "      30", "RESIDUE_POINTER: 30 is out of range" },
        { "SCEE_SCALE_FACTOR", "1.2", "0.0", "both must be above 0" },
    };
    const char *text = awkward("peptide");
    for (size_t i = 0; i < ERG_COUNT(edits); i++)
        assert_refused(edit_section(text, edits[i][0], edits[i][1], edits[i][2]), ERG_E_FILE, edits[i][3]);
    assert_refused(edit_section(awkward("ion-pair-box"), "BOX_DIMENSIONS", "9.00000000E+01", "5.15660000E+03"),
                   ERG_E_FILE, "angles 5156.6");
    assert_refused(awkward("old-style"), ERG_E_FILE, "before Amber 7");
    assert_refused(awkward("cut-short"), ERG_E_FILE, "ANGLES_INC_HYDROGEN");
}

/* The r^-4 terms come last in this file, so a cut that went unnoticed would lose them. */
static void a_cut_inside_a_section_is_noticed(void **state)
{
    (void)state;
    static const char *const sections[] = { "ATOM_NAME", "BONDS_INC_HYDROGEN", "JOIN_ARRAY", "RADII",
                                            "LENNARD_JONES_CCOEF" };
    const char *text = awkward("lj-12-6-4");
    for (size_t i = 0; i < ERG_COUNT(sections); i++) {
        const char *format = strstr(strstr(text, text_of("%%FLAG %s", sections[i])), "%FORMAT");
        for (int kept = 0; kept < 12; kept++)
            assert_refused(text_of("%.*s", (int)(strchr(format, '\n') - text) + kept, text), ERG_E_FILE, "cut short");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_topology_gives_the_system_that_openmm_makes_of_it),
        cmocka_unit_test(the_box_and_the_options_choose_the_method),
        cmocka_unit_test(options_that_do_not_fit_are_refused),
        cmocka_unit_test(a_truncated_octahedron_has_its_known_volume),
        cmocka_unit_test(a_file_as_people_save_it_reads_as_the_clean_one),
        cmocka_unit_test(a_pair_that_two_torsions_add_counts_once),
        cmocka_unit_test(a_table_off_the_mixing_rule_is_kept),
        cmocka_unit_test(a_chamber_file_has_its_charmm_terms),
        cmocka_unit_test(the_extra_points_of_water_become_sites),
        cmocka_unit_test(gbn2_knows_nucleic_acids),
        cmocka_unit_test(what_is_not_computed_is_refused_by_name),
        cmocka_unit_test(a_broken_file_is_refused_with_its_line),
        cmocka_unit_test(a_cut_inside_a_section_is_noticed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
