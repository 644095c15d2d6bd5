/* Reading OpenMM System XML. No daemon is needed. */
#include "tests/system_text.h"

#define BOND_FORCE                                                                                                     \
    "<Force type='HarmonicBondForce' version='2' usesPeriodic='0'>"                                                    \
    "<Bonds><Bond d='.15' k='2e3' p1='0' p2='1'/></Bonds></Force>\n"
#define GB_FORCE                                                                                                       \
    "<Force type='GBSAOBCForce' version='2' method='2' cutoff='1.2' soluteDielectric='2' solventDielectric='80' "      \
    "surfaceAreaEnergy='3'>\n"                                                                                         \
    "<Particles><Particle q='.5' r='.15' scale='.8'/><Particle q='-.5' r='.12' scale='.85'/></Particles></Force>\n"

/* One element a line, roughly, so that the tests can name lines. */
static const char pair[] =
    "<?xml version='1.0'?>\n"
    "<System type='System' version='1'>\n"
    "<PeriodicBoxVectors><A x='3' y='0' z='0'/><B x='1' y='4' z='0'/><C x='0' y='0' z='5'/></PeriodicBoxVectors>\n"
    "<Particles><Particle mass='12'/><Particle mass='16'/></Particles>\n"
    "<Constraints><Constraint d='.14' p1='1' p2='0'/></Constraints>\n"
    "<Forces>\n" BOND_FORCE
    "<Force type='NonbondedForce' version='4' cutoff='1.2' method='2' rfDielectric='60' dispersionCorrection='0' "
    "includeDirectSpace='1' useSwitchingFunction='1' switchingDistance='.9'>\n"
    "<GlobalParameters><Parameter name='unused' default='1'/></GlobalParameters><ParticleOffsets/><ExceptionOffsets/>\n"
    "<Particles><Particle q='.5' sig='.3' eps='.4'/><Particle q='-.5' sig='.2' eps='.6'/></Particles>\n"
    "<Exceptions><Exception p1='0' p2='1' q='-.1' sig='.25' eps='.2'/></Exceptions></Force>\n" GB_FORCE
    "</Forces></System>\n";

static void a_file_gives_the_model_that_the_builder_does(void **state)
{
    (void)state;
    static const double settings[] = { ERG_CUTOFF_PERIODIC, 1.2, 0.9, 60, 0, 2, 80, 3 };
    static const int32_t atoms[] = { 0, 1, 0 };
    erg_model *want = NULL;
    assert_ok(erg_model_create(&want, 2));
    for (size_t setting = 0; setting < ERG_COUNT(settings); setting++)
        assert_ok(erg_model_set(want, setting, settings[setting]));
    assert_ok(erg_model_set_box(want, (const double[]){ 3, 0, 0, 1, 4, 0, 0, 0, 5 }));
    assert_ok(erg_model_add(want, ERG_MASSES, 2, NULL, (const double[]){ 12, 16 }, 0));
    assert_ok(erg_model_add(want, ERG_CONSTRAINTS, 1, atoms + 1, (const double[]){ 0.14 }, 0));
    assert_ok(erg_model_add(want, ERG_BONDS, 1, atoms, (const double[]){ 0.15, 2000 }, 0));
    assert_ok(erg_model_add(want, ERG_NONBONDED, 2, NULL, (const double[]){ 0.5, 0.3, 0.4, -0.5, 0.2, 0.6 }, 0));
    assert_ok(erg_model_add(want, ERG_EXCEPTIONS, 1, atoms, (const double[]){ -0.1, 0.25, 0.2 }, 0));
    assert_ok(erg_model_add(want, ERG_GB, 2, NULL, (const double[]){ 0.5, 0.15, 0.8, -0.5, 0.12, 0.85 }, 0));
    assert_int_equal(erg_model_add_parameter(want, "unused", 1), 0);
    assert_reads_as(pair, want);
}

static void gzipped_and_plain_read_alike(void **state)
{
    (void)state;
    const char *path = data_path("hostguest-vacuum/system.xml.gz");
    erg_model *model = NULL;
    assert_ok(erg_model_read(&model, path));
    assert_int_equal(erg_model_atoms(model), 156);
    assert_reads_as(read_text(path), model);
}

static void what_has_no_energy_changes_nothing(void **state)
{
    (void)state;
    static const char *const edits[][2] = {
        { "<?xml", "\xEF\xBB\xBF<?xml" },
        { "<Forces>\n", "<Forces>\r\n\r\n<!-- a note -->" },
        { "d='.15'", "d=' +1.5E-1 '" },
        { "<Forces>", "<Forces><Force type='CMMotionRemover' version='1' frequency='1'/>" },
        { "<Forces>", "<Forces><Force type='MonteCarloBarostat' version='1'/>" },
        { "<Forces>", "<Forces><Force type='AndersenThermostat' version='1'/>" },
        { "version='2' usesPeriodic='0'", "version='1'" },
        { "includeDirectSpace='1'", "" },
    };
    for (size_t i = 0; i < ERG_COUNT(edits); i++)
        assert_reads_as(edit(pair, edits[i][0], edits[i][1]), parse(pair));
}

static void older_versions_get_openmm_defaults(void **state)
{
    (void)state;
    const char *text = edit(pair, "useSwitchingFunction='1' switchingDistance='.9'", "");
    text = edit(edit(text, "surfaceAreaEnergy='3'", ""), "GBSAOBCForce' version='2'", "GBSAOBCForce' version='1'");
    erg_model *model = parse(text);
    assert_near(model->settings[ERG_SWITCH], -1, 0);
    assert_near(model->settings[ERG_SURFACE_TENSION], 2.25936, 0);
    erg_model_free(model);
}

static void bonded_forces_of_one_class_append(void **state)
{
    (void)state;
    erg_model *model = parse(edit(edit(pair, BOND_FORCE, BOND_FORCE BOND_FORCE), "Periodic='0'", "Periodic='1'"));
    assert_int_equal(model->tables[ERG_BONDS].count, 2);
    assert_memory_equal(model->tables[ERG_BONDS].periodic, "\1\0", 2);
    erg_model_free(model);
}

static void what_is_not_computed_is_refused_by_name(void **state)
{
    (void)state;
    static const char *const edits[][3] = {
        { "HarmonicBondForce", "CustomHbondForce", "line 7: CustomHbondForce is not supported" },
        { "method='2'", "method='4' ewaldTolerance='1e-4'", "GBSAOBCForce together with Ewald, PME or LJPME" },
        { "method='2'", "method='6'", "method 6" },
        { "method='2'", "method='-1'", "method -1" },
        { "method='2'", "method='1'", "method differs" },
        { "cutoff='1.2'", "cutoff='1.1'", "cutoff differs" },
        { "mass='16'/>", "mass='0'><SymmetrySite/></Particle>", "<SymmetrySite>" },
        { "includeDirectSpace='1'", "includeDirectSpace='0'", "includeDirectSpace" },
        { "</Forces>", "<Force type='NonbondedForce' version='4'/></Forces>", "second NonbondedForce" },
        { GB_FORCE, GB_FORCE GB_FORCE, "second GBSAOBCForce" },
        { "version='4'", "version='5'", "version 5 of NonbondedForce" },
        { "version='1'", "version='2'", "version 2 of System" },
        { "<Forces>", "<Fields/><Forces>", "<Fields>" },
        { "<Forces>", "<Forces><Field/>", "<Field>" },
        { "<Bonds>", "<Angles/><Bonds>", "<Angles>" },
        { "<Bonds>", "<Bonds><Spring/>", "<Spring>" },
        { "p2='1'/></Bonds>", "p2='1'><Cubic/></Bond></Bonds>", "<Cubic>" },
    };
    for (size_t i = 0; i < ERG_COUNT(edits); i++)
        assert_refused(edit(pair, edits[i][0], edits[i][1]), ERG_E_UNSUPPORTED, edits[i][2]);
}

static void one_message_names_each_refusal_once(void **state)
{
    (void)state;
    const char *text = edit(edit(pair, BOND_FORCE, BOND_FORCE BOND_FORCE), "method='2'", "method='6'");
    text = edit(edit(text, "HarmonicBondForce", "CustomHbondForce"), "HarmonicBondForce", "CustomHbondForce");
    assert_refused(text, ERG_E_UNSUPPORTED, "line 7: CustomHbondForce");
    assert_contains(erg_message(), "line 9: NonbondedForce with method 6");
    assert_null(strstr(erg_message(), "line 8"));
}

static void a_broken_model_is_refused(void **state)
{
    (void)state;
    static const char *const edits[][3] = {
        { "p2='1'", "p2='2'", "line 7: bonds, row 0: atom index 2 is out of range" },
        { "r='.12'", "r='0'", "radii" },
        { "<Particle q='-.5' sig='.2' eps='.6'/>", "", "NonbondedForce has 1 particles and the System has 2" },
        { "<Particle q='.5' r='.15' scale='.8'/><Particle q='-.5' r='.12' scale='.85'/>", "", "has 0 particles" },
        { "switchingDistance='.9'", "switchingDistance='-1'", "switchingDistance" },
        { "switchingDistance='.9'", "switchingDistance='1.2'", "less than the cutoff" },
    };
    for (size_t i = 0; i < ERG_COUNT(edits); i++)
        assert_refused(edit(pair, edits[i][0], edits[i][1]), ERG_E_MODEL, edits[i][2]);
    assert_refused("<System version='1'/>", ERG_E_MODEL, "no particles");
}

static void a_malformed_file_is_refused(void **state)
{
    (void)state;
    static const char *const edits[][3] = {
        { "d='.15'", "d='0,15'", "line 7: <Bond> has d=\"0,15\"" },
        { "k='2e3'", "k='nan'", "not a finite number" },
        { "k='2e3'", "", "lacks the attribute k" },
        { "p2='1'", "p2='0.5'", "whole number" },
        { "p2='1'", "p2='4294967297'", "out of range" },
        { "</Bonds>", "</Bond>", "line 7: malformed XML" },
        { "</Forces></System>", "", "truncated" },
        { "<System", "<!DOCTYPE System><System", "DOCTYPE" },
    };
    for (size_t i = 0; i < ERG_COUNT(edits); i++)
        assert_refused(edit(pair, edits[i][0], edits[i][1]), ERG_E_FILE, edits[i][2]);
    assert_refused("", ERG_E_FILE, "empty");
    assert_refused("<State type='State' version='1'/>", ERG_E_FILE, "holds <State>, not an OpenMM System");
    assert_refused("<ForceField/>", ERG_E_FILE, "createSystem");
    assert_refused(text_of("<System name='%*s'/>", 5 << 20, ""), ERG_E_LIMIT, "past the limit");
    erg_model *model = NULL;
    assert_error(erg_model_read(&model, text_of("%s/absent.xml", temp_folder())), ERG_E_FILE, "no such file");
    assert_error(erg_model_read(&model, temp_folder()), ERG_E_FILE, "directory");
}

static const char *with_method(const char *attributes)
{
    return edit(edit(pair, GB_FORCE, ""), "method='2'", attributes);
}

static void a_mesh_is_pinned_only_by_its_alpha(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        { "method='4' alpha='3' nx='20' ny='21' nz='22'", "'alpha':3,'grid':[20,21,22]" },
        { "method='4' alpha='0' nx='20' ny='21' nz='22' ewaldTolerance='1e-4'", "'grid':[31,41,52]" },
        { "method='4' ewaldTolerance='1e-4'", "'grid':[31,41,52]" },
        { "method='3' alpha='3' nx='20' ny='21' nz='22' ewaldTolerance='1e-4'",
          "'method':'ewald','cutoff':1.2,'switch':0.90000000000000002,'alpha':2.432" },
        { "method='5' ewaldTolerance='1e-4' ljAlpha='2' ljnx='8' ljny='9' ljnz='10'",
          "[31,41,52],'dispersion_alpha':2,'dispersion_grid':[8,9,10]" },
    };
    for (size_t i = 0; i < ERG_COUNT(cases); i++)
        assert_contains(description(parse(with_method(cases[i][0]))), cases[i][1]);
    assert_contains(description(parse(data_text("ewald/system.xml.gz"))), "'grid':[5,5,7]");
}

static void of_the_options_only_the_box_applies(void **state)
{
    (void)state;
    static const double cube[9] = { 6, 0, 0, 0, 6, 0, 0, 0, 6 };
    assert_contains(description(parse_with(pair, &(struct erg_read_options){ .box = cube })),
                    "'box':[6,0,0,0,6,0,0,0,6]");
    assert_refused_with(pair, &(struct erg_read_options){ .cutoff = 1 }, ERG_E_ARGUMENT, "only for an Amber prmtop");
}

static const char *with_particles(const char *particles, const char *rest)
{
    return text_of("<System version='1'><Particles>%s</Particles>%s</System>", particles, rest);
}

#define FOUR_ATOMS "<Particle mass='1'/><Particle mass='1'/><Particle mass='1'/><Particle mass='1'/>"

static void every_kind_of_site_is_read(void **state)
{
    (void)state;
    const char *text = with_particles(
        "<Particle mass='0'><TwoParticleAverageSite p1='4' p2='5' w1='.25' w2='.75'/></Particle>"
        "<Particle mass='0'><ThreeParticleAverageSite p1='4' p2='5' p3='6' w1='.5' w2='.2' w3='.3'/></Particle>"
        "<Particle mass='0'><OutOfPlaneSite p1='7' p2='5' p3='6' w12='1' w13='2' wc='3'/></Particle>"
        "<Particle mass='1.008'><LocalCoordinatesSite pos1='.1' pos2='.2' pos3='.3' p1='4' wo1='1' wx1='-1' wy1='-1' "
        "p2='5' wo2='0' wx2='1' wy2='0' p3='6' wo3='0' wx3='0' wy3='.4' p4='7' wo4='0' wx4='0' "
        "wy4='.6'/></Particle>" FOUR_ATOMS,
        "");
    erg_model *model = parse(text);
    assert_row(model, ERG_PAIR_SITES, 0, ATOMS(0, 4, 5), VALUES(0.25, 0.75), 0);
    assert_row(model, ERG_AVERAGE_SITES, 0, ATOMS(1, 4, 5, 6), VALUES(0.5, 0.2, 0.3), 0);
    assert_row(model, ERG_OUT_OF_PLANE_SITES, 0, ATOMS(2, 7, 5, 6), VALUES(1, 2, 3), 0);
    assert_row(model, ERG_LOCAL_SITES, 0, ATOMS(3), VALUES(0.1, 0.2, 0.3), 0);
    assert_row(model, ERG_LOCAL_SITE_PARENTS, 3, ATOMS(3, 7), VALUES(0, 0, 0.6), 0);
    assert_int_equal(erg_model_element(model, 3), 0);
    assert_contains(description(model), "'virtual_sites':4");
    assert_refused(edit(text, "p1='7'", "p1='8'"), ERG_E_MODEL, "atom index 8 is out of range");
}

#define THREE_ENERGIES "<Energy e='1'/><Energy e='2'/><Energy e='3'/>"
#define CMAP_FORCE                                                                                                     \
    "<Force type='CMAPTorsionForce' version='2' usesPeriodic='0'><Maps><Map size='3'>" THREE_ENERGIES THREE_ENERGIES   \
        THREE_ENERGIES "</Map></Maps><Torsions><Torsion map='0' a1='0' a2='1' a3='2' a4='3' b1='1' b2='2' b3='3' "     \
    "b4='0'/></Torsions></Force>"

static void each_cmap_force_numbers_its_own_maps(void **state)
{
    (void)state;
    const char *text = with_particles(FOUR_ATOMS, "<Forces>" CMAP_FORCE CMAP_FORCE "</Forces>");
    erg_model *model = parse(text);
    assert_row(model, ERG_CMAPS, 1, ATOMS(0, 1, 2, 3, 1, 2, 3, 0), VALUES(1), 0);
    assert_row(model, ERG_CMAP_ENERGIES, 17, NULL, VALUES(3), 0);
    erg_model_free(model);
    assert_refused(edit(text, "map='0'", "map='1'"), ERG_E_MODEL, "map 1 is out of range");
    assert_refused(edit(text, "<Energy e='1'/>", ""), ERG_E_MODEL, "size 3 has 8 energies");
}

static void each_gb_model_is_recognised(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        { "gb-hct", "'hct','salt':0," },
        { "gb-obc1", "'obc1','salt':0," },
        { "gb-obc2-salt", "'obc2','salt':0.1499999" },
        { "gb-gbn", "'gbn','salt':0," },
        { "peptide-gbn2", "'gbn2','salt':0," },
    };
    for (size_t i = 0; i < ERG_COUNT(cases); i++) {
        const char *text = data_text(text_of("%s/system.xml.gz", cases[i][0]));
        assert_contains(description(parse(text)), cases[i][1]);
        assert_reads_as(edit_all(text, "*", " * "), parse(text));
        assert_reads_as(edit(edit(text, "select(step(r+sr2-or1), ", "step(r+sr2-or1)*"), "/r), 0)", "/r)"),
                        parse(text));
    }
}

static void a_gb_force_states_its_own_constants(void **state)
{
    (void)state;
    const char *text = data_text("gb-obc2-salt/system.xml.gz");
    text = edit_all(text, "0.008999999999999999", "0.009");
    text = edit_all(edit_all(text, "offset=0.009", "offset=0.01"), "soluteDielectric=1", "soluteDielectric=2");
    const char *surface = strstr(text, "<Term expression=\"28.39");
    require(surface);
    erg_model *model = parse(edit(text, text_of("%.*s", (int)strcspn(surface, "\n"), surface), ""));
    assert_near(model->settings[ERG_GB_OFFSET], 0.01, 0);
    assert_near(model->settings[ERG_SOLUTE_DIELECTRIC], 2, 0);
    assert_near(model->settings[ERG_SURFACE_TENSION], 0, 0);
    assert_near(pow(model->tables[ERG_GB].values[0] / model->tables[ERG_NONBONDED].values[0], 2),
                138.935485 / 138.93545764438198, 1e-14);
    erg_model_free(model);
}

static void any_other_gb_force_is_refused(void **state)
{
    (void)state;
    static const char *const edits[][3] = {
        { "138.935485", "138.935456", "differs in the expression that begins \"-0.5*138.935456" },
        { "neckCut=0.68", "neckCut=0.681", "differs" },
        { "radius+0.14", "radius+0.15", "differs" },
        { "offset=0.0195141", "offset=0.02", "differs" },
        { "; kappa=", "; B=1; kappa=", "differs" },
        { "name=\"B\" type=\"0\"", "name=\"B\" type=\"2\"", "differs" },
        { "exp(-kappa*B)", "1", "another set" },
        { "alpha*psi-beta*psi^2+gamma*psi^3", "psi-0.8*psi^2+4.85*psi^3", "another set" },
        { "name=\"sr\"", "name=\"scale\"", "another set" },
        { "*(1/f-", "*(1/f-1", "another cutoff" },
        { "<Exclusions/>", "<Exclusions><Exclusion p1='0' p2='1'/></Exclusions>", "has exclusions" },
        { "name=\"getm0\"", "name=\"getd0\"", "repeated" },
        { "Discrete2DFunction", "Continuous2DFunction", "another tabulated function" },
        { "<Values>", "<Values><Value v='1'/>", "do not fit" },
    };
    const char *text = data_text("gbn2-salt-cutoff/system.xml.gz");
    erg_model_free(parse(text));
    for (size_t i = 0; i < ERG_COUNT(edits); i++) {
        assert_refused(edit(text, edits[i][0], edits[i][1]), ERG_E_UNSUPPORTED, edits[i][2]);
        assert_contains(erg_message(), "CustomGBForce");
        assert_null(strstr(erg_message(), "Also"));
    }
}

static void only_a_plain_mass_gives_an_element(void **state)
{
    (void)state;
    /* The first two are an N-H with its mass repartitioned; then come CH2, NH2, a bead and reduced units. */
    static const double masses[] = {
        12.015, 3, 14.027, 16.023, 72, 1, 1.007947, 12.01, 14.01, 16, 32.06, 35.45, 39.948
    };
    static const int elements[ERG_COUNT(masses)] = { 0, 0, 0, 0, 0, 0, 1, 6, 7, 8, 16, 17, 18 };
    const char *particles = "";
    for (size_t atom = 0; atom < ERG_COUNT(masses); atom++)
        particles = text_of("%s<Particle mass='%.9g'/>", particles, masses[atom]);
    erg_model *model =
        parse(with_particles(particles, "<Constraints><Constraint p1='0' p2='1' d='.1'/></Constraints>"));
    for (size_t atom = 0; atom < ERG_COUNT(masses); atom++)
        assert_int_equal(erg_model_element(model, atom), elements[atom]);
    assert_int_equal(erg_model_element(model, ERG_COUNT(masses)), 0);
    erg_model_free(model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_file_gives_the_model_that_the_builder_does),
        cmocka_unit_test(gzipped_and_plain_read_alike),
        cmocka_unit_test(what_has_no_energy_changes_nothing),
        cmocka_unit_test(older_versions_get_openmm_defaults),
        cmocka_unit_test(bonded_forces_of_one_class_append),
        cmocka_unit_test(what_is_not_computed_is_refused_by_name),
        cmocka_unit_test(one_message_names_each_refusal_once),
        cmocka_unit_test(a_broken_model_is_refused),
        cmocka_unit_test(a_malformed_file_is_refused),
        cmocka_unit_test(a_mesh_is_pinned_only_by_its_alpha),
        cmocka_unit_test(of_the_options_only_the_box_applies),
        cmocka_unit_test(every_kind_of_site_is_read),
        cmocka_unit_test(each_cmap_force_numbers_its_own_maps),
        cmocka_unit_test(each_gb_model_is_recognised),
        cmocka_unit_test(a_gb_force_states_its_own_constants),
        cmocka_unit_test(any_other_gb_force_is_refused),
        cmocka_unit_test(only_a_plain_mass_gives_an_element),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
