/* Reading OpenMM's custom forces, global parameters and offsets. No daemon is needed. */
#include "tests/system_text.h"

#define GLOBAL "<GlobalParameters><Parameter name='g' default='2'/></GlobalParameters>"
#define COLUMNS(list) "<" list "><Parameter name='k'/><Parameter name='m'/></" list ">" GLOBAL
#define TWO_COLUMNS .columns = 2, .column_names = NAMES("k", "m")
#define ROW .rows = 1, TWO_COLUMNS, .values = VALUES(5, 6)
#define POINTS "<Values><Value v='1'/><Value v='2'/><Value v='3'/><Value v='1'/></Values>"

#define BOND_FORCE                                                                                                     \
    "<Force type='CustomBondForce' version='3' name='mine' usesPeriodic='1' energy='g*k*r^m'>\n" COLUMNS(              \
        "PerBondParameters") "<EnergyParameterDerivatives><Parameter name='g'/></EnergyParameterDerivatives>\n"        \
                             "<Bonds><Bond p1='0' p2='2' param1='5' param2='6'/></Bonds></Force>"
#define PAIR_FORCE                                                                                                     \
    "<Force type='CustomNonbondedForce' version='3' energy='v1*v2/r^6' method='2' cutoff='.9' "                        \
    "useSwitchingFunction='1' switchingDistance='.8' useLongRangeCorrection='1'>\n" COLUMNS(                           \
        "PerParticleParameters") "<ComputedValues><Value name='v' expression='g*k'/></ComputedValues>\n"               \
                                 "<Particles><Particle param1='1' param2='2'/><Particle param1='3' param2='4'/>"       \
                                 "<Particle param1='5' param2='6'/><Particle param1='7' param2='8'/></Particles>\n"    \
                                 "<Exclusions><Exclusion p1='3' p2='1'/></Exclusions><Functions/>\n"                   \
                                 "<InteractionGroups><InteractionGroup><Set1><Particle index='3'/></Set1>"             \
                                 "<Set2><Particle index='0'/><Particle "                                               \
                                 "index='2'/></Set2></InteractionGroup></InteractionGroups></Force>"
#define CENTROID_FORCE                                                                                                 \
    "<Force type='CustomCentroidBondForce' version='3' usesPeriodic='0' groups='2' energy='distance(g1,g2)'>" COLUMNS( \
        "PerBondParameters") "<Groups><Group><Particle p='0'/><Particle p='1'/></Group>"                               \
                             "<Group><Particle p='2' weight='3'/><Particle p='3' weight='1'/></Group></Groups>"        \
                             "<Bonds><Bond g1='1' g2='0' param1='5' param2='6'/></Bonds><Functions/></Force>"
#define TABLED_FORCE(call, function)                                                                                   \
    "<Force type='CustomCompoundBondForce' version='1' particles='1' energy='" call "'>" GLOBAL                        \
    "<Bonds><Bond p1='3'/></Bonds><Functions><Function name='f' " function ">" POINTS                                  \
    "</Function></Functions></Force>"
#define TABLED(call) ERG_CUSTOM_COMPOUND_BOND, NULL, call, .rows = 1, .width = 1, .atoms = ATOMS(3)
#define DISCRETE_FORCE TABLED_FORCE("f(x1,y1)", "type='Discrete2DFunction' version='1' xsize='4' ysize='1'")
#define OFFSET_FORCE                                                                                                   \
    "<Force type='NonbondedForce' version='4' method='0'>"                                                             \
    "<GlobalParameters><Parameter name='h' default='0'/><Parameter name='g' default='2'/></GlobalParameters>"          \
    "<ParticleOffsets><Offset parameter='g' particle='3' q='.5' sig='.25' eps='3'/></ParticleOffsets>"                 \
    "<ExceptionOffsets><Offset parameter='g' exception='0' q='4' sig='5' eps='6'/></ExceptionOffsets><Particles>"      \
    "<Particle q='0' sig='1' eps='0'/><Particle q='0' sig='1' eps='0'/><Particle q='0' sig='1' eps='0'/>"              \
    "<Particle q='0' sig='1' eps='0'/></Particles>"                                                                    \
    "<Exceptions><Exception p1='0' p2='1' q='0' sig='1' eps='0'/></Exceptions></Force>"

/* The first force begins on line 3. */
static const char *system_of(const char *forces)
{
    return text_of("<System version='1'><Particles><Particle mass='1'/><Particle mass='3'/><Particle mass='0'/>"
                   "<Particle mass='2'/></Particles>\n<Forces>\n%s</Forces></System>",
                   forces);
}

static erg_model *model_of(const struct erg_custom *custom)
{
    erg_model *model = parse(system_of(""));
    assert_ok(erg_model_add_parameter(model, "g", 2));
    if (custom)
        assert_ok(erg_model_add_custom(model, custom));
    return model;
}

static void each_class_gives_the_force_that_the_builder_does(void **state)
{
    (void)state;
    const struct {
        const char *text;
        struct erg_custom custom;
    } rows[] = {
        { BOND_FORCE, { ERG_CUSTOM_BOND, "mine", "g*k*r^m", ERG_PERIODIC, ROW, .atoms = ATOMS(0, 2) } },
        { "<Force type='CustomAngleForce' version='1' energy='k*theta'>" COLUMNS(
              "PerAngleParameters") "<Angles><Angle p1='3' p2='2' p3='1' param1='5' param2='6'/></Angles></Force>",
          { ERG_CUSTOM_ANGLE, NULL, "k*theta", ROW, .atoms = ATOMS(3, 2, 1) } },
        { "<Force type='CustomTorsionForce' version='2' usesPeriodic='0' energy='k*theta'>" COLUMNS(
              "PerTorsionParameters") "<Torsions><Torsion p1='3' p2='2' p3='0' p4='1' param1='5' "
                                      "param2='6'/></Torsions></Force>",
          { ERG_CUSTOM_TORSION, NULL, "k*theta", ROW, .atoms = ATOMS(3, 2, 0, 1) } },
        { "<Force type='CustomExternalForce' version='1' energy='k*z'>" COLUMNS(
              "PerParticleParameters") "<Particles><Particle index='2' param1='5' param2='6'/></Particles></Force>",
          { ERG_CUSTOM_EXTERNAL, NULL, "k*z", ROW, .atoms = ATOMS(2) } },
        { PAIR_FORCE,
          { ERG_CUSTOM_NONBONDED, NULL, "v1*v2/r^6", .rows = 4, TWO_COLUMNS, .values = VALUES(1, 2, 3, 4, 5, 6, 7, 8),
            .set_count = 2, SETS({ 1, ATOMS(3), NULL }, { 2, ATOMS(0, 2), NULL }), .method = ERG_CUTOFF_PERIODIC,
            .cutoff = 0.9, .switch_distance = 0.8, .switched = 1, .long_range_correction = 1, .exclusion_count = 1,
            .exclusions = ATOMS(3, 1), .computed_count = 1, .computed_names = NAMES("v"), .computed = NAMES("g*k") } },
        { CENTROID_FORCE,
          { ERG_CUSTOM_CENTROID_BOND, NULL, "distance(g1,g2)", ROW, .width = 2, .atoms = ATOMS(1, 0), .set_count = 2,
            SETS({ 2, ATOMS(0, 1), VALUES(0.25, 0.75) }, { 2, ATOMS(2, 3), VALUES(0.75, 0.25) }) } },
        { TABLED_FORCE("f(x1)", "min='-1' max='2'"),
          { TABLED("f(x1)"), FUNCTION(ERG_CONTINUOUS, 1, { 4 }, { -1 }, { 2 }, VALUES(1, 2, 3, 1)) } },
        { TABLED_FORCE("f(x1)", "type='Continuous1DFunction' version='2' periodic='1' min='-1' max='2'"),
          { TABLED("f(x1)"), FUNCTION(ERG_CONTINUOUS_PERIODIC, 1, { 4 }, { -1 }, { 2 }, VALUES(1, 2, 3, 1)) } },
        { TABLED_FORCE("f(x1,y1)", "type='Continuous2DFunction' version='1' xsize='2' ysize='2' xmin='1' xmax='2' "
                                   "ymin='3' ymax='4'"),
          { TABLED("f(x1,y1)"), FUNCTION(ERG_CONTINUOUS, 2, { 2, 2 }, { 1, 3 }, { 2, 4 }, VALUES(1, 2, 3, 1)) } },
        { edit(TABLED_FORCE("f(x1,y1,z1)", "type='Continuous3DFunction' version='2' periodic='0' xsize='2' ysize='2' "
                                           "zsize='2' xmin='1' xmax='2' ymin='3' ymax='4' zmin='5' zmax='6'"),
               "</Values>", "<Value v='0'/><Value v='0'/><Value v='0'/><Value v='0'/></Values>"),
          { TABLED("f(x1,y1,z1)"),
            FUNCTION(ERG_CONTINUOUS, 3, { 2, 2, 2 }, { 1, 3, 5 }, { 2, 4, 6 }, VALUES(1, 2, 3, 1)) } },
        { TABLED_FORCE("f(x1)", "type='Discrete1DFunction' version='1'"),
          { TABLED("f(x1)"), FUNCTION(ERG_DISCRETE, 1, { 4 }, .values = VALUES(1, 2, 3, 1)) } },
        { DISCRETE_FORCE, { TABLED("f(x1,y1)"), FUNCTION(ERG_DISCRETE, 2, { 4, 1 }, .values = VALUES(1, 2, 3, 1)) } },
        { TABLED_FORCE("f(x1,y1,z1)", "type='Discrete3DFunction' version='1' xsize='2' ysize='1' zsize='2'"),
          { TABLED("f(x1,y1,z1)"), FUNCTION(ERG_DISCRETE, 3, { 2, 1, 2 }, .values = VALUES(1, 2, 3, 1)) } },
    };
    for (size_t k = 0; k < ERG_COUNT(rows); k++)
        assert_reads_as(system_of(rows[k].text), model_of(&rows[k].custom));
}

static void a_force_with_no_rows_only_declares_its_parameters(void **state)
{
    (void)state;
    assert_reads_as(system_of(edit(BOND_FORCE, "<Bond p1='0' p2='2' param1='5' param2='6'/>", "")), model_of(NULL));
    assert_reads_as(system_of(edit(PAIR_FORCE, "<Particle index='3'/>", "")), model_of(NULL));
}

static void forces_share_a_parameter_by_its_name(void **state)
{
    (void)state;
    erg_model *model = parse(system_of(CENTROID_FORCE OFFSET_FORCE CENTROID_FORCE));
    assert_row(model, ERG_ATOM_OFFSETS, 0, ATOMS(3), VALUES(0, 0.5, 0.25, 3), 0);
    assert_row(model, ERG_EXCEPTION_OFFSETS, 0, NULL, VALUES(0, 0, 4, 5, 6), 0);
    const char *text = description(model);
    assert_contains(text, "'net_charge':1,");
    assert_contains(text, "'coulomb14','CustomCentroidBondForce','CustomCentroidBondForce_2']");
    assert_contains(text, "'parameters':{'g':2,'h':0}");
}

static void a_broken_force_is_refused_with_its_line(void **state)
{
    (void)state;
    static const struct {
        const char *force, *old, *new;
        int code;
        const char *words;
    } rows[] = {
        { BOND_FORCE, "r^m", "r^^m", ERG_E_MODEL, "line 3: custom force \"mine\": " },
        { BOND_FORCE, "r^m", "r^n", ERG_E_MODEL, "character 7" },
        { BOND_FORCE, "p2='2'", "p2='4'", ERG_E_MODEL, "line 3: custom force \"mine\": row 0: atom index 4" },
        { BOND_FORCE, " param2='6'", "", ERG_E_FILE, "line 5: <Bond> lacks the attribute param2" },
        { BOND_FORCE, "'g'/>", "'k'/>", ERG_E_MODEL, "line 4: the CustomBondForce names an unknown global parameter" },
        { BOND_FORCE, "</Bonds>", "</Bonds>" COLUMNS("PerBondParameters"), ERG_E_FILE, "before the rows" },
        { BOND_FORCE, "version='3'", "version='4'", ERG_E_UNSUPPORTED, "version 4 of CustomBondForce" },
        { BOND_FORCE PAIR_FORCE, "<Bonds>", "<Functions/><Bonds>", ERG_E_UNSUPPORTED, "<Functions>" },
        { BOND_FORCE PAIR_FORCE, "default='2'", "default='1'", ERG_E_MODEL, "line 6: the CustomNonbondedForce gives" },
        { PAIR_FORCE, "<Particle param1='1' param2='2'/>", "", ERG_E_MODEL, "has 3 particles and the System has 4" },
        { PAIR_FORCE, "method='2'", "method='3'", ERG_E_UNSUPPORTED, "line 3: custom force" },
        { PAIR_FORCE, "<Set1><Particle index='3'/></Set1>", "", ERG_E_FILE, "one <Set1> and one <Set2>" },
        { CENTROID_FORCE, " weight='1'", "", ERG_E_MODEL, "group 1 has weights for only some" },
        { CENTROID_FORCE, "groups='2'", "groups='17'", ERG_E_LIMIT, "limit of 16" },
        { DISCRETE_FORCE, "ysize='1'", "ysize='2'", ERG_E_MODEL, "has 4 values; it needs 8" },
        { DISCRETE_FORCE, "Discrete2D", "Discrete4D", ERG_E_UNSUPPORTED, "Discrete4DFunction" },
        { OFFSET_FORCE, "parameter='g'", "parameter='x'", ERG_E_MODEL, "unknown global parameter \"x\"" },
        { OFFSET_FORCE, "exception='0'", "exception='1'", ERG_E_MODEL, "exceptions has 1" },
    };
    for (size_t k = 0; k < ERG_COUNT(rows); k++)
        assert_refused(system_of(edit(rows[k].force, rows[k].old, rows[k].new)), rows[k].code, rows[k].words);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_class_gives_the_force_that_the_builder_does),
        cmocka_unit_test(a_force_with_no_rows_only_declares_its_parameters),
        cmocka_unit_test(forces_share_a_parameter_by_its_name),
        cmocka_unit_test(a_broken_force_is_refused_with_its_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
