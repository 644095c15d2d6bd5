/* Reading OpenMM System XML. No daemon is needed. */
#include "protocol/model.h"
#include "tests/support/support.h"

#include <string.h>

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

/* `text`, with the first `old` replaced. */
static const char *edit(const char *text, const char *old, const char *new)
{
    const char *at = strstr(text, old);
    require(at);
    return text_of("%.*s%s%s", (int)(at - text), text, new, at + strlen(old));
}

static erg_model *parse(const char *text)
{
    erg_model *model = NULL;
    assert_ok(erg_model_read(&model, temp_file("system.xml", text)));
    return model;
}

static void assert_reads_as(const char *text, erg_model *want)
{
    erg_model *got = parse(text);
    assert_true(erg__model_equal(got, want));
    erg_model_free(got);
    erg_model_free(want);
}

static void assert_refused(const char *text, int code, const char *words)
{
    erg_model *model = NULL;
    assert_error(erg_model_read(&model, temp_file("system.xml", text)), code, words);
    assert_contains(erg_message(), "system.xml: ");
    assert_null(model);
}

static void a_file_gives_the_model_that_the_builder_does(void **state)
{
    (void)state;
    static const double settings[ERG_SETTING_COUNT] = { ERG_CUTOFF_PERIODIC, 1.2, 0.9, 60, 0, 2, 80, 3 };
    static const int32_t atoms[] = { 0, 1, 0 };
    erg_model *want = NULL;
    assert_ok(erg_model_create(&want, 2));
    for (int setting = 0; setting < ERG_SETTING_COUNT; setting++)
        assert_ok(erg_model_set(want, setting, settings[setting]));
    assert_ok(erg_model_set_box(want, (const double[]){ 3, 0, 0, 1, 4, 0, 0, 0, 5 }));
    assert_ok(erg_model_add(want, ERG_MASSES, 2, NULL, (const double[]){ 12, 16 }, 0));
    assert_ok(erg_model_add(want, ERG_CONSTRAINTS, 1, atoms + 1, (const double[]){ 0.14 }, 0));
    assert_ok(erg_model_add(want, ERG_BONDS, 1, atoms, (const double[]){ 0.15, 2000 }, 0));
    assert_ok(erg_model_add(want, ERG_NONBONDED, 2, NULL, (const double[]){ 0.5, 0.3, 0.4, -0.5, 0.2, 0.6 }, 0));
    assert_ok(erg_model_add(want, ERG_EXCEPTIONS, 1, atoms, (const double[]){ -0.1, 0.25, 0.2 }, 0));
    assert_ok(erg_model_add(want, ERG_GB, 2, NULL, (const double[]){ 0.5, 0.15, 0.8, -0.5, 0.12, 0.85 }, 0));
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
        { "HarmonicBondForce", "CustomBondForce", "line 7: CustomBondForce is not supported" },
        { "method='2'", "method='3'", "(Ewald)" },
        { "method='2'", "method='4'", "(PME)" },
        { "method='2'", "method='5'", "(LJPME)" },
        { "method='2'", "method='-1'", "method -1" },
        { "method='2'", "method='1'", "method differs" },
        { "cutoff='1.2'", "cutoff='1.1'", "cutoff differs" },
        { "mass='16'/>", "mass='0'><OutOfPlaneSite/></Particle>", "virtual sites (OutOfPlaneSite)" },
        { "<ParticleOffsets/>", "<ParticleOffsets><Offset/></ParticleOffsets>", "parameter offsets" },
        { "<ExceptionOffsets/>", "<ExceptionOffsets><Offset/></ExceptionOffsets>", "parameter offsets" },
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
    const char *text = edit(edit(pair, BOND_FORCE, BOND_FORCE BOND_FORCE), "method='2'", "method='4'");
    text = edit(edit(text, "HarmonicBondForce", "CustomBondForce"), "HarmonicBondForce", "CustomBondForce");
    assert_refused(text, ERG_E_UNSUPPORTED, "line 7: CustomBondForce");
    assert_contains(erg_message(), "line 9: NonbondedForce with method 4 (PME)");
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
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
