/* The language of custom forces: its meaning, errors and limits, and the code that it gives. No daemon is needed. */
#include "tests/expressions.h"

#include <stdio.h>
#include <string.h>

#define LORENTZ_BERTHELOT "; sigma = 0.5*(a1 + a2); epsilon = sqrt(b1*b2)"

struct closed_form {
    const char *energy;
    double value, slope;
};

static void check_forms(enum erg_custom_kind kind, const struct closed_form *forms, size_t count)
{
    for (const struct closed_form *form = forms; form < forms + count; form++) {
        struct outcome got = run_once(force_of(kind, form->energy), &USUAL);
        assert_close(form->energy, got.energy, form->value, 1e-14);
        assert_close(form->energy, got.slope, form->slope, 1e-14);
    }
}

/* Here and below r is 2. */
static void the_grammar_is_that_of_openmm(void **state)
{
    (void)state;
    const struct closed_form forms[] = {
        { "1+r*3", 7, 3 },
        { "10-r-3", 5, -1 },
        { "12/r/3", 2, -1 },
        { "12/r*3", 18, -9 },
        { "r^3^2", 512, 2304 },
        { "-r^2", -4, -4 },
        { "(-r)^2", 4, 4 },
        { "r^-2*8", 2, -2 },
        { "2^-r*3", 0.75, -0.75 * M_LN2 },
        { "3*-r+1", -5, -3 },
        { "1--r", 3, 1 },
        { "--r", 2, 1 },
        { ".5+5.+1e1+2.5E-1+1e+2*r", 215.75, 100 },
        { " \n\tr *\r\n a ;; ;\n", 6, 3 },
        { "u*v; u = v+1; v = r", 6, 5 },
        { "u; u=1; u=2", 1, 0 },
        { "u; u=u*r; u=3", 6, 3 },
        { "r; r=2*r", 4, 2 },
        { "a+g; a=r; g=a", 5, 1 },
        { "r; unused=nothing+1", 2, 1 },
        { "\xce\xbb_1.x*r; \xce\xbb_1.x=4", 8, 4 },
        { "a*b+g*h", 4.25, 0 },
        { "7", 7, 0 },
    };
    check_forms(ERG_CUSTOM_BOND, forms, ERG_COUNT(forms));
}

/* What OpenMM 8's Reference platform gives at ties and edges. */
static void ties_and_edges_go_as_in_openmm(void **state)
{
    (void)state;
    static const struct closed_form forms[] = {
        { "min(r,2)", 2, 0 },
        { "min(2,r)", 2, 1 },
        { "max(r,2)", 2, 1 },
        { "max(2,r)", 2, 0 },
        { "abs(r-2)", 0, 1 },
        { "step(r-2)", 1, 0 },
        { "delta(r-2)+2*delta(r)", 1, 0 },
        { "ceil(r)+floor(-r/4)+ceil(r/4)", 2, 0 },
        { "0*sqrt(1-r)", 0, 0 },
        { "(r-2)^0", 1, 0 },
        { "0^r", 0, 0 },
        { "sqrt(r*r-4)^2", 0, 4 },
        { "sqrt((r-2)^2)", 0, 1 },
        { "select(r-2, 1/(r-2), 3*r)", 6, 3 },
        { "select(r, r, log(-r))", 2, 1 },
    };
    check_forms(ERG_CUSTOM_BOND, forms, ERG_COUNT(forms));
    require(isnan(run_once(force_of(ERG_CUSTOM_BOND, "step(1-r)*sqrt(1-r)"), &USUAL).energy));
}

static void a_slope_is_finite_where_the_energy_is_smooth(void **state)
{
    (void)state;
    static const struct closed_form forms[] = {
        { "1/(1+exp(400*r))", 0, 0 },
        { "r/cosh(400*r)", 0, 0 },
        { "(r-2)^r", 0, 0 },
        { "max(0,1-r)^2.5", 0, 0 },
    };
    check_forms(ERG_CUSTOM_BOND, forms, ERG_COUNT(forms));
    struct outcome got = run_once(force_of(ERG_CUSTOM_BOND, "r*(0.5-g)^h"), &USUAL);
    require(got.by_globals[0] == 0 && got.by_globals[1] == 0);
}

/* 49 times the nearest double to 1/49 is less than 1. */
static void a_division_that_is_rounded_stays_one(void **state)
{
    (void)state;
    static const struct closed_form forms[] = {
        { "floor((r+47)/49)", 1, 0 },
        { "step((r+47)/(h*h)-1)", 1, 0 },
        { "delta((r+47)/(a1+46)-1)", 1, 0 },
    };
    check_forms(ERG_CUSTOM_NONBONDED, forms, ERG_COUNT(forms));
}

static void a_pair_has_both_atoms_values(void **state)
{
    (void)state;
    static const char *const names[] = { "c", "a" }, *const computed[] = { "g*twice; twice=2*a", "a+b" };
    struct erg_custom custom = force_of(ERG_CUSTOM_NONBONDED, "(c1+10*c2)/r + a1*a2");
    custom.computed_count = 2, custom.computed_names = names, custom.computed = computed;
    struct outcome got = run_once(custom, &USUAL);
    assert_near(got.energy, 53 / 2. + 3.25 * 9, 1e-14);
    assert_near(got.slope, -53 / 4., 1e-14);
    assert_near(got.by_globals[0], 53, 1e-14);
}

static void a_root_of_two_negative_values_is_not_split(void **state)
{
    (void)state;
    struct situation negative = { .rows = { { -2, 0 }, { -8, 0 } }, .geometry = 2 };
    struct erg_custom custom = force_of(ERG_CUSTOM_NONBONDED, "sqrt(a1*a2)*r");
    custom.values = (const double *)negative.rows;
    assert_near(run_once(custom, &negative).energy, 8, 0);
}

static void common_pair_potentials_are_short(void **state)
{
    (void)state;
    static const struct {
        const char *energy;
        uint32_t columns, energy_length, varying, forces_length, divisions;
    } cases[] = {
        { "4*epsilon*((sigma/r)^12-(sigma/r)^6)" LORENTZ_BERTHELOT, 2, 9, 0, 14, 0 },
        { "4*g*epsilon*x*(x-1); x=1/(0.5*(1-g)+(r/sigma)^6)" LORENTZ_BERTHELOT, 2, 12, 6, 20, 2 },
        { "a1*a2*exp(-r/0.03)-b1*b2/r^6", 2, 10, 0, 16, 0 },
    };
    for (size_t k = 0; k < ERG_COUNT(cases); k++) {
        struct erg_compiled *compiled = compile(force_of(ERG_CUSTOM_NONBONDED, cases[k].energy)).compiled;
        uint32_t divisions = 0;
        for (uint32_t i = compiled->forces.first; i < compiled->forces.end; i++)
            divisions +=
                compiled->instructions[i].op == ERG_OP_DIVIDE || compiled->instructions[i].op == ERG_OP_DIVIDE_INTO;
        assert_int_equal(compiled->columns, cases[k].columns);
        assert_int_equal(divisions, cases[k].divisions);
        assert_in_range(compiled->energy.end - compiled->energy.first, 1, cases[k].energy_length);
        assert_in_range(compiled->energy.end - compiled->energy.varying, 0, cases[k].varying);
        assert_in_range(compiled->forces.end - compiled->forces.first, 1, cases[k].forces_length);
        erg__compiled_free(compiled);
    }
}

/* Each of `count` pieces is the format with its number, from 1, up to twice. */
static const char *repeated(const char *before, const char *format, int count, const char *after)
{
    char *text = allocate(strlen(before) + (strlen(format) + 16) * (size_t)count + strlen(after) + 1, 1);
    char *end = stpcpy(text, before);
    for (int k = 1; k <= count; k++)
        end += sprintf(end, format, k, k);
    stpcpy(end, after);
    return text;
}

static void more_values_than_slots_are_worked_out_again(void **state)
{
    (void)state;
    /* The first has too many values to keep for its slope, the second for its states, the third too many columns. */
    static const char *const terms[] = { "+sin(%d*r)*g*b1", "+sin(r*%d)*(g+1e-99*%d)*b1", "+sin(r*(%d+a1-3))*g*b1" };
    double value = 0, slope = 0;
    for (int k = 1; k <= 300; k++)
        value += sin(2 * k) / 8, slope += k * cos(2 * k) / 8;
    for (size_t k = 0; k < ERG_COUNT(terms); k++) {
        struct outcome got = run_once(force_of(ERG_CUSTOM_NONBONDED, repeated("0", terms[k], 300, "")), &USUAL);
        assert_close(terms[k], got.energy, value, 1e-12);
        assert_close(terms[k], got.slope, slope, 1e-12);
        assert_close(terms[k], got.by_globals[0], 2 * value, 1e-12);
    }
}

static void assert_refused(enum erg_custom_kind kind, const char *energy, int code, const char *words)
{
    struct erg_custom_force force = { .given = force_of(kind, energy) };
    assert_error(try_to_compile(&force), code, words);
}

static void an_error_names_its_cause_and_place(void **state)
{
    (void)state;
    static const struct {
        enum erg_custom_kind kind;
        const char *energy, *words;
    } cases[] = {
        { ERG_CUSTOM_BOND, "a*(r-r0)^2", "\"r0\" is unknown, at character 6 of its energy, near \"a*(r-r0)^2\"" },
        { ERG_CUSTOM_BOND, "\xce\xbb;\n\xce\xbb=0*q",
          "\"q\" is unknown, at character 8 of its energy, near \"\xce\xbb; " },
        { ERG_CUSTOM_BOND, "u; u=v; v=u", "\"u\" has a circular definition" },
        { ERG_CUSTOM_BOND, "u; v=1; u=v", "does not come after its use, at character 11" },
        { ERG_CUSTOM_BOND, "r+min(r)", "min() takes 2 arguments, not 1, at character 3" },
        { ERG_CUSTOM_BOND, "r; u=pow(r,2)", "the function \"pow\" is unknown, at character 6" },
        { ERG_CUSTOM_BOND, "", "a value is expected, at character 1" },
        { ERG_CUSTOM_BOND, "+r", "a value is expected, at character 1" },
        { ERG_CUSTOM_BOND, "r*;u=1", "a value is expected, at character 3" },
        { ERG_CUSTOM_BOND, "(r", "\")\" is expected, at character 3" },
        { ERG_CUSTOM_BOND, "r)", "an operator is expected, at character 2" },
        { ERG_CUSTOM_BOND, "2r", "an operator is expected, at character 2" },
        { ERG_CUSTOM_BOND, "r; 5", "\"name = value\" is expected, at character 4" },
        { ERG_CUSTOM_BOND, "r*1e", "\"1e\" is not a finite decimal number" },
        { ERG_CUSTOM_BOND, "r*1e999", "\"1e999\" is not a finite decimal number" },
        { ERG_CUSTOM_BOND, "r*0x10", "\"0x10\" is not a finite decimal number" },
        { ERG_CUSTOM_ANGLE, "r", "\"r\" is unknown" },
        { ERG_CUSTOM_NONBONDED, "a*r", "\"a\" is unknown" },
        { ERG_CUSTOM_EXTERNAL, "pointdistance(x,y,z,0,0,0)", "\"pointdistance\" is unknown" },
        { ERG_CUSTOM_COMPOUND_BOND, "x7", "\"x7\" is unknown" },
        { ERG_CUSTOM_COMPOUND_BOND, "2*p1", "the point \"p1\" is not a number, at character 3" },
        { ERG_CUSTOM_COMPOUND_BOND, "distance(p1,x2)", "distance() takes only the names of points" },
        { ERG_CUSTOM_CENTROID_BOND, "distance(g1,p2)", "\"p2\" is unknown" },
    };
    for (size_t k = 0; k < ERG_COUNT(cases); k++)
        assert_refused(cases[k].kind, cases[k].energy, ERG_E_MODEL, cases[k].words);
}

static void a_model_names_the_force_at_fault(void **state)
{
    (void)state;
    erg_model *model = NULL;
    assert_ok(erg_model_create(&model, 2));
    struct erg_custom custom = force_of(ERG_CUSTOM_NONBONDED, "c1*c2");
    custom.computed_count = 1;
    custom.computed_names = (const char *[]){ "c" };
    custom.computed = (const char *[]){ "a*r" };
    assert_error(erg_model_add_custom(model, &custom), ERG_E_MODEL,
                 "force \"trial\": the name \"r\" is unknown, at character 3 of the computed value c");
    erg_model_free(model);
}

static const char *nested(int depth)
{
    return repeated("", "(", depth, repeated("r", ")", depth, ""));
}

static void what_is_within_the_limits_is_compiled(void **state)
{
    (void)state;
    const struct closed_form forms[] = {
        { nested(ERG_MAX_NESTING), 2, 1 },
        { repeated("r", " ", ERG_MAX_EXPRESSION - 1, ""), 2, 1 },
        { repeated("r", ";r=(r+r)/2", 3000, ""), 2, 1 }, /* Written out, it would have 2^3000 terms. */
    };
    check_forms(ERG_CUSTOM_BOND, forms, ERG_COUNT(forms));
}

static void what_is_past_a_limit_is_refused(void **state)
{
    (void)state;
    const char *angles = "";
    for (int k = 0; k < 60; k++)
        angles = text_of("%s+dihedral(p1,p%d,p%d,p%d)", angles, 2 + k % 5, 2 + k / 5 % 5, 2 + k / 25);
    const char *const cases[][2] = {
        { nested(ERG_MAX_NESTING + 1), "nested more than 200 deep" },
        { repeated("", "-", 60000, "x1"), "nested more than 200 deep" },
        { repeated("x1", " ", ERG_MAX_EXPRESSION - 1, ""), "longer than 65536 bytes" },
        { repeated("x1", ";x1=sin(sin(sin(x1)))", 3000, ""), "more than 32768 instructions" },
        { repeated("0", "+pointangle(x1,y1,z1,x2,%d,z2,x3,y3,%d)", 1500, ""), "more than" },
        { text_of("0%s", angles), "more than 47 distances, angles and coordinates" },
    };
    for (size_t k = 0; k < ERG_COUNT(cases); k++)
        assert_refused(ERG_CUSTOM_COMPOUND_BOND, cases[k][0], ERG_E_LIMIT, cases[k][1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_grammar_is_that_of_openmm),
        cmocka_unit_test(ties_and_edges_go_as_in_openmm),
        cmocka_unit_test(a_slope_is_finite_where_the_energy_is_smooth),
        cmocka_unit_test(a_division_that_is_rounded_stays_one),
        cmocka_unit_test(a_pair_has_both_atoms_values),
        cmocka_unit_test(a_root_of_two_negative_values_is_not_split),
        cmocka_unit_test(common_pair_potentials_are_short),
        cmocka_unit_test(more_values_than_slots_are_worked_out_again),
        cmocka_unit_test(an_error_names_its_cause_and_place),
        cmocka_unit_test(a_model_names_the_force_at_fault),
        cmocka_unit_test(what_is_within_the_limits_is_compiled),
        cmocka_unit_test(what_is_past_a_limit_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
