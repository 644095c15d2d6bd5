/* Tabulated functions and functions of points, in custom forces. No daemon is needed. */
#include "tests/expressions.h"

#define P(n) "x" #n ",y" #n ",z" #n
#define DISTANCE(a, b) "pointdistance(" P(a) "," P(b) ")"
#define ANGLE(a, b, c) "pointangle(" P(a) "," P(b) "," P(c) ")"
#define DIHEDRAL(a, b, c, d) "pointdihedral(" P(a) "," P(b) "," P(c) "," P(d) ")"

static const char *const CALLS[] = { NULL, "f(x1)", "f(x1,y1)", "f(x1,y1,z1)" };

static struct outcome tabulated(const struct erg_function *function, double x, double y, double z)
{
    struct erg_custom custom = force_of(ERG_CUSTOM_COMPOUND_BOND, CALLS[function->dimensions]);
    custom.function_count = 1, custom.functions = function;
    return run_once(custom, &(struct situation){ .points = { { x, y, z } } });
}

static struct erg_function rough_function(enum erg_function_kind kind, size_t dimensions)
{
    double *values = allocate(60, sizeof *values);
    for (int k = 0; k < 60; k++) {
        int i = kind == ERG_CONTINUOUS_PERIODIC ? k % 5 % 4 + 5 * (k / 5 % 3 % 2) + 15 * (k / 15 % 3) : k;
        values[k] = (7 * i * i + 3 * i) % 11 - 5;
    }
    return (struct erg_function){ "f", kind, dimensions, { 5, 3, 4 }, { -1, 0, 2 }, { 1, 3, 2.5 }, values };
}

/* From OpenMM 8.6's Reference platform. */
static void splines_are_those_of_openmm(void **state)
{
    (void)state;
    static const struct {
        enum erg_function_kind kind;
        size_t dimensions;
        double value, slopes[3];
    } cases[] = {
        { ERG_CONTINUOUS, 1, 0.369999999999999, { -9.62142857142857 } },
        { ERG_CONTINUOUS, 2, 0.849040592592592, { -17.7656617989418, 1.08813777777778 } },
        { ERG_CONTINUOUS, 3, 0.603041398518519, { 10.5721623873016, 1.68062915555556, -3.17140603259258 } },
        { ERG_CONTINUOUS_PERIODIC, 1, -3.392, { -17.52 } },
        { ERG_CONTINUOUS_PERIODIC, 2, -2.61459437037037, { -18.0251733333333, 3.46680888888889 } },
        { ERG_CONTINUOUS_PERIODIC, 3, -1.90423030518518, { 8.34726684444452, 0.0877340444444279, 27.5963904 } },
    };
    for (size_t k = 0; k < ERG_COUNT(cases); k++) {
        struct erg_function function = rough_function(cases[k].kind, cases[k].dimensions);
        double turns = function.kind == ERG_CONTINUOUS_PERIODIC;
        struct outcome got = tabulated(&function, 0.8 - 4 * turns, 0.4 + 3 * turns, 2.2 + turns);
        assert_near(got.energy, cases[k].value, 1e-12);
        for (int axis = 0; axis < 3; axis++)
            assert_near(got.by_points[0][axis], cases[k].slopes[axis], 1e-11);
    }
}

static void a_natural_spline_ends_at_its_last_points(void **state)
{
    (void)state;
    struct erg_function function = rough_function(ERG_CONTINUOUS, 3);
    assert_near(tabulated(&function, -1, 0, 2).energy, function.values[0], 1e-13);
    assert_near(tabulated(&function, 1, 3, 2.5).energy, function.values[59], 1e-13);
    static const double outside[][3] = { { -1.001, 1, 2.2 }, { 0, 3.001, 2.2 }, { 0, 1, 1e300 } };
    for (size_t k = 0; k < ERG_COUNT(outside); k++) {
        struct outcome got = tabulated(&function, outside[k][0], outside[k][1], outside[k][2]);
        require(got.energy == 0 && got.by_points[0][0] == 0 && got.by_points[0][1] == 0 && got.by_points[0][2] == 0);
    }
    struct erg_function line = { "f", ERG_CONTINUOUS, 1, { 2 }, { 0 }, { 2 }, (double[]){ 1, 5 } };
    assert_near(tabulated(&line, 0.5, 0, 0).energy, 2, 1e-14);
}

static void a_discrete_function_rounds_and_clamps_each_argument(void **state)
{
    (void)state;
    static const struct {
        size_t dimensions;
        double at[3];
        int entry;
    } cases[] = {
        { 1, { -3 }, 0 },   { 1, { 0.49 }, 0 },    { 1, { 0.5 }, 1 },      { 1, { 2.5 }, 3 },      { 1, { 1e30 }, 4 },
        { 2, { 7, 0 }, 4 }, { 2, { -1, 1.2 }, 5 }, { 3, { 1, 9, 2 }, 41 }, { 3, { 9, 9, 9 }, 59 },
    };
    double values[60];
    for (int k = 0; k < 60; k++)
        values[k] = 100 + k;
    for (size_t k = 0; k < ERG_COUNT(cases); k++) {
        struct erg_function function = { "f", ERG_DISCRETE, cases[k].dimensions, { 5, 3, 4 }, .values = values };
        struct outcome got = tabulated(&function, cases[k].at[0], cases[k].at[1], cases[k].at[2]);
        require(got.energy == values[cases[k].entry] && got.by_points[0][0] == 0);
    }
}

static void a_table_takes_columns_uniforms_and_constants_and_hides_a_built_in(void **state)
{
    (void)state;
    struct erg_function line = { "sin", ERG_CONTINUOUS, 1, { 3 }, { 0 }, { 8 }, (double[]){ 0, 40, 80 } };
    struct erg_custom custom = force_of(ERG_CUSTOM_NONBONDED, "sin(a1)+sin(a2)*sin(g)+r^sin(0)+sin(r*h/2)");
    custom.function_count = 1, custom.functions = &line;
    struct outcome got = run_once(custom, &USUAL);
    assert_near(got.energy, 30 + 50 * 5 + 1 + 70, 1e-11);
    assert_near(got.slope, 35, 1e-11);
    assert_near(got.by_globals[0], 500, 1e-11);
    assert_near(got.by_globals[1], 10, 1e-11);
}

static void tables_past_the_limit_are_refused(void **state)
{
    (void)state;
    struct erg_function huge = { "f", ERG_CONTINUOUS, 3, { 130, 130, 130 }, { 0 }, { 1, 1, 1 }, NULL };
    huge.values = allocate(130 * 130 * 130, sizeof(double));
    struct erg_custom_force force = { .given = force_of(ERG_CUSTOM_COMPOUND_BOND, CALLS[3]) };
    force.given.function_count = 1, force.given.functions = &huge;
    assert_error(try_to_compile(&force), ERG_E_LIMIT, "\"f\" its tables have more than 8388608 entries");
}

static struct erg_custom periodic(const char *energy)
{
    struct erg_custom custom = force_of(ERG_CUSTOM_COMPOUND_BOND, energy);
    custom.flags = ERG_PERIODIC;
    return custom;
}

static void points_give_their_geometry_by_the_nearest_images(void **state)
{
    (void)state;
    struct situation at = { .points = { { 1, 0, -1 }, { 0, 0, 0 }, { 0, 0, 1 }, { cos(2), sin(2), 1 } },
                            .box = { { 5, 0, 0 }, { 1, 6, 0 }, { -2, 2, 7 } } };
    struct situation wrapped = at;
    for (int point = 0; point < 3; point++)
        for (int axis = 0; axis < 3; axis++)
            wrapped.points[point][axis] += 2 * at.box[point][axis] - at.box[(point + 1) % 3][axis];
    const char *const energies[] = { DISTANCE(1, 2), ANGLE(1, 2, 3), DIHEDRAL(1, 2, 3, 4) };
    const double want[] = { M_SQRT2, 0.75 * M_PI, 2 };
    for (size_t k = 0; k < ERG_COUNT(energies); k++) {
        assert_near(run_once(force_of(ERG_CUSTOM_CENTROID_BOND, energies[k]), &at).energy, want[k], 1e-14);
        assert_near(run_once(periodic(energies[k]), &wrapped).energy, want[k], 1e-14);
    }
}

static void check_slope(const struct erg_custom_force *force, struct situation *at, double *variable, double got)
{
    double middle = *variable;
    *variable = middle + 1e-6;
    double above = run_at(force, at).energy;
    *variable = middle - 1e-6;
    double below = run_at(force, at).energy;
    *variable = middle;
    assert_close(force->given.energy, got, (above - below) / 2e-6, 1e-6);
}

static void slopes_by_points_and_box_match_finite_differences(void **state)
{
    (void)state;
    static const char *const energies[] = {
        DISTANCE(1, 2),
        DISTANCE(1, 2) "^2",
        ANGLE(1, 2, 3),
        DIHEDRAL(1, 2, 3, 4),
        "pointdistance(x1*y2,g,z1,(x2+x3)/2,a,z1^2)",
        "g*((" DISTANCE(3, 4) "-a)^2+(" ANGLE(2, 3, 4) "-b)^2+(" ANGLE(3, 4, 5) "-b)^2+" DIHEDRAL(
            1, 2, 3, 4) "^2+" DIHEDRAL(2, 3, 4, 5) "^2+" DIHEDRAL(3, 4, 5, 6) "^2)",
    };
    uint64_t seed = 1;
    for (size_t k = 0; k < ERG_COUNT(energies); k++) {
        struct erg_custom_force force = compile(periodic(energies[k]));
        struct situation at = { .rows = { { 1, 2 } },
                                .globals = { 0.7 },
                                .box = { { 2 }, { 0.5, 3 }, { -0.7, 1, 2.5 } } };
        for (int i = 0; i < 18; i++)
            at.points[i / 3][i % 3] = random_between(&seed, -4, 4);
        struct outcome got = run_at(&force, &at);
        for (int i = 0; i < 18; i++)
            check_slope(&force, &at, &at.points[i / 3][i % 3], got.by_points[i / 3][i % 3]);
        for (int i = 0; i < 9; i++)
            check_slope(&force, &at, &at.box[i / 3][i % 3], got.by_box[i / 3][i % 3]);
        check_slope(&force, &at, &at.globals[0], got.by_globals[0]);
        erg__compiled_free(force.compiled);
    }
}

static void a_gradient_with_no_direction_is_zero(void **state)
{
    (void)state;
    struct situation at = { .points = { { 1, 0, 0 }, { 2, 0, 0 }, { 3, 0, 0 }, { 4, 0, 0 } },
                            .box = { { 9 }, { 0, 9 }, { 0, 0, 9 } } };
    const struct erg_custom forces[] = {
        force_of(ERG_CUSTOM_EXTERNAL, "periodicdistance(x,y,z,1,0,0)^2"),
        force_of(ERG_CUSTOM_EXTERNAL, "(periodicdistance(x,y,z,1,0,0)-1)^2"),
        periodic(ANGLE(1, 2, 3)),
        periodic(DIHEDRAL(1, 2, 3, 4)),
    };
    for (size_t k = 0; k < ERG_COUNT(forces); k++) {
        struct outcome got = run_once(forces[k], &at);
        for (int i = 0; i < 12; i++)
            require(got.by_points[i / 3][i % 3] == 0 && got.by_box[i / 3 % 3][i % 3] == 0);
    }
    at.points[2][1] = 1e-9;
    struct outcome bent = run_once(periodic(ANGLE(1, 2, 3)), &at);
    assert_near(bent.energy, M_PI - 1e-9, 1e-15);
    assert_near(bent.by_points[2][1], -1, 1e-14);
}

static void only_whole_points_in_periodic_functions_are_not_absolute(void **state)
{
    (void)state;
    const struct {
        struct erg_custom custom;
        bool coordinates, box, absolute;
    } cases[] = {
        { force_of(ERG_CUSTOM_EXTERNAL, "z"), true, false, true },
        { force_of(ERG_CUSTOM_EXTERNAL, "periodicdistance(x,y,z,a,b,0)^2"), true, true, false },
        { force_of(ERG_CUSTOM_EXTERNAL, "periodicdistance(x,y,z,a,b,0)+x"), true, true, true },
        { force_of(ERG_CUSTOM_EXTERNAL, "periodicdistance(x,y,0,a,b,0)"), true, true, true },
        { force_of(ERG_CUSTOM_EXTERNAL, "periodicdistance(y,x,z,a,b,0)"), true, true, true },
        { force_of(ERG_CUSTOM_COMPOUND_BOND, DISTANCE(1, 2)), true, false, true },
        { periodic(ANGLE(3, 1, 2)), true, true, false },
        { periodic("pointdistance(x1,y2,z1," P(3) ")"), true, true, true },
        { periodic("distance(p1,p2)*angle(p1,u,p3); u=p2"), false, false, false },
    };
    for (size_t k = 0; k < ERG_COUNT(cases); k++) {
        struct erg_compiled *compiled = compile(cases[k].custom).compiled;
        assert_int_equal(compiled->reads_coordinates, cases[k].coordinates);
        assert_int_equal(compiled->reads_box, cases[k].box);
        assert_int_equal(compiled->absolute, cases[k].absolute);
        erg__compiled_free(compiled);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(splines_are_those_of_openmm),
        cmocka_unit_test(a_natural_spline_ends_at_its_last_points),
        cmocka_unit_test(a_discrete_function_rounds_and_clamps_each_argument),
        cmocka_unit_test(a_table_takes_columns_uniforms_and_constants_and_hides_a_built_in),
        cmocka_unit_test(tables_past_the_limit_are_refused),
        cmocka_unit_test(points_give_their_geometry_by_the_nearest_images),
        cmocka_unit_test(slopes_by_points_and_box_match_finite_differences),
        cmocka_unit_test(a_gradient_with_no_direction_is_zero),
        cmocka_unit_test(only_whole_points_in_periodic_functions_are_not_absolute),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
