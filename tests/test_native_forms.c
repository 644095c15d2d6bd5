/* Custom forces that become built-in terms, and those that only look as if they could. */
#include "client/formats/native.h"
#include "tests/support/physics.h"

#include <math.h>

#define TYPES 3
#define LORENTZ_BERTHELOT "4*e*((s/r)^12-(s/r)^6); s=(sigma1+sigma2)/2; e=sqrt(k1*k2)"
#define TABLED "; a=1e-6*table(type1,type2); b=1e-3*table(type2,type1)"
#define ONE_FOUR "4*k*((sigma/r)^12-(sigma/r)^6)"
#define CHARMM(pi) "k*min(d, 2*pi-d)^2; d=abs(theta-centre); pi=" pi

/* What is done to the model or the force, which otherwise suit each other. */
enum twist {
    NO_OWN_LJ = 1, /* every epsilon is 0 */
    NO_NONBONDED = 2,
    NO_CUTOFF = 4,
    OTHER_CUTOFF = 8,
    OTHER_SWITCH = 16,
    OTHER_CORRECTION = 32,
    OTHER_EXCLUSION = 64,
    GROUPED = 128,
    OFFSET = 256,
    LJPME = 512,
    TWICE = 1024,
    CENTRED = 2048, /* every centre is 0 */
    FAR_ROW = 4096, /* one row joins two molecules */
    FLAGGED = 8192, /* as periodic */
};

static const struct form {
    bool native;
    enum erg_custom_kind kind;
    unsigned twists;
    const char *energy;
} FORMS[] = {
    { true, ERG_CUSTOM_NONBONDED, NO_OWN_LJ, "a/r^12-b/r^6" TABLED },
    { true, ERG_CUSTOM_NONBONDED, NO_OWN_LJ | TWICE, "(sqrt(a)/r6)^2-b/r6-b/r^4; r6=r^6" TABLED },
    { true, ERG_CUSTOM_NONBONDED, NO_OWN_LJ | NO_CUTOFF, "-k2*k1*r^-6/1e3 + (sigma1*sigma2)^6/(r*r)^6" },
    { true, ERG_CUSTOM_NONBONDED, NO_OWN_LJ | OTHER_SWITCH | OTHER_CORRECTION, LORENTZ_BERTHELOT },
    { true, ERG_CUSTOM_NONBONDED, NO_NONBONDED, LORENTZ_BERTHELOT },
    { true, ERG_CUSTOM_NONBONDED, 0, "-b/r^4" TABLED },
    { false, ERG_CUSTOM_NONBONDED, OTHER_SWITCH, LORENTZ_BERTHELOT },
    { false, ERG_CUSTOM_NONBONDED, OTHER_CORRECTION, LORENTZ_BERTHELOT },
    { false, ERG_CUSTOM_NONBONDED, NO_OWN_LJ | OTHER_CUTOFF, LORENTZ_BERTHELOT },
    { false, ERG_CUSTOM_NONBONDED, NO_OWN_LJ | OTHER_EXCLUSION, LORENTZ_BERTHELOT },
    { false, ERG_CUSTOM_NONBONDED, NO_OWN_LJ | GROUPED, LORENTZ_BERTHELOT },
    { false, ERG_CUSTOM_NONBONDED, NO_OWN_LJ | OFFSET, LORENTZ_BERTHELOT },
    { false, ERG_CUSTOM_NONBONDED, NO_OWN_LJ | LJPME, LORENTZ_BERTHELOT },
    { false, ERG_CUSTOM_NONBONDED, NO_OWN_LJ, "lambda*" LORENTZ_BERTHELOT },
    { false, ERG_CUSTOM_NONBONDED, NO_OWN_LJ, "step(r-0.01)*" LORENTZ_BERTHELOT },
    { false, ERG_CUSTOM_NONBONDED, NO_OWN_LJ, "1e-30/r^8+" LORENTZ_BERTHELOT },
    { false, ERG_CUSTOM_NONBONDED, NO_OWN_LJ, "a/r^12-b/(r^6+1e-30)" TABLED },
    { false, ERG_CUSTOM_NONBONDED, NO_OWN_LJ, "a/r^(12+delta(type1-2)*delta(type2-2))" TABLED },
    { false, ERG_CUSTOM_NONBONDED, NO_OWN_LJ, "k1/r^6" },
    { false, ERG_CUSTOM_NONBONDED, NO_OWN_LJ, "1e13/r^12" },

    { true, ERG_CUSTOM_BOND, NO_OWN_LJ, ONE_FOUR },
    { true, ERG_CUSTOM_BOND, TWICE, "-k/1e3/r^6+k*sigma^12/r^12" },
    { false, ERG_CUSTOM_BOND, NO_OWN_LJ | FAR_ROW, ONE_FOUR },
    { false, ERG_CUSTOM_BOND, NO_OWN_LJ | OFFSET, ONE_FOUR },
    { false, ERG_CUSTOM_BOND, NO_OWN_LJ, "4*k*((sigma/r)^12+(sigma/r)^6)" },
    { false, ERG_CUSTOM_BOND, NO_OWN_LJ, ONE_FOUR "-k/r^4" },

    { true, ERG_CUSTOM_TORSION, 0, CHARMM("3.141592653589793") },
    { true, ERG_CUSTOM_TORSION, CENTRED, CHARMM("3.141593") },
    { true, ERG_CUSTOM_TORSION, CENTRED | FAR_ROW, "k*(theta-centre)^2" },
    { true, ERG_CUSTOM_TORSION, 0,
      "0.5*k*(p-centre)^2; p=step(-(theta-centre+pi))*2*pi+theta+step(theta-centre-pi)*(-2*pi); pi=3.14159265358979" },
    { true, ERG_CUSTOM_TORSION, FLAGGED | FAR_ROW, "k*(d-floor(d/t+0.5)*t)^2; d=centre-theta; t=2*acos(-1)" },
    { false, ERG_CUSTOM_TORSION, 0, CHARMM("3.141593") },
    { false, ERG_CUSTOM_TORSION, 0, "k*(theta-centre)^2" },
    { false, ERG_CUSTOM_TORSION, 0, "k*max(d, 2*acos(-1)-d)^2; d=abs(theta-centre)" },
    { false, ERG_CUSTOM_TORSION, CENTRED, CHARMM("3.141592") },
    { false, ERG_CUSTOM_TORSION, 0, "k*min(d, 2*acos(-1)-d)^2; d=abs(theta-3*centre)" },
    { false, ERG_CUSTOM_TORSION, 0, "k*step(theta)*theta^2" },
    { false, ERG_CUSTOM_TORSION, 0, "lambda*theta^2" },
    { false, ERG_CUSTOM_TORSION, 0, "k*theta^2+1e-9" },
    { false, ERG_CUSTOM_TORSION, 0, "k*theta*abs(theta)" },
    { false, ERG_CUSTOM_TORSION, 0, "k*theta^2*(step(theta-1)+step(1-theta))" },
    { false, ERG_CUSTOM_TORSION, 0, "k*theta^2+delta(theta)" },
};

static void set_rows(struct erg_custom *custom, const struct erg_model *model, unsigned twists)
{
    static const char *const names[] = { "type", "k", "sigma", "centre" };
    enum erg_table like = custom->kind == ERG_CUSTOM_TORSION ? ERG_TORSIONS : ERG_EXCEPTIONS;
    const struct erg_rows *rows = &model->tables[like];
    size_t width = (size_t)erg__tables[like].atoms;
    custom->rows = custom->kind == ERG_CUSTOM_NONBONDED ? model->atoms : rows->count;
    double *values = allocate(custom->rows, sizeof(double[4]));
    for (size_t row = 0; row < custom->rows; row++) {
        double type = (double)(row % TYPES), *to = values + 4 * row;
        to[0] = type, to[1] = 0.4 * type, to[2] = 0.1 + 0.02 * type, to[3] = twists & CENTRED ? 0 : 3.1 - 2.7 * type;
    }
    custom->columns = ERG_COUNT(names), custom->column_names = names, custom->values = values;
    if (custom->kind == ERG_CUSTOM_NONBONDED)
        return;
    int32_t *atoms = copy_of(rows->atoms, custom->rows * width * sizeof *atoms);
    if (twists & FAR_ROW)
        atoms[width] = (int32_t)model->atoms - 1;
    custom->atoms = atoms;
}

static void set_pairs(struct erg_custom *custom, const struct erg_model *model, unsigned twists)
{
    static const double table[TYPES * TYPES] = { 1, 2, 0, 2, 4, 5, 0, 5, 9 };
    static const struct erg_function function = { "table", ERG_DISCRETE, 2, { TYPES, TYPES }, .values = table };
    static const int32_t members[] = { 0, 9 };
    static const struct erg_atom_set group[] = { { 1, &members[0], NULL }, { 1, &members[1], NULL } };
    const struct erg_rows *exceptions = &model->tables[ERG_EXCEPTIONS];
    int32_t *exclusions = copy_of(exceptions->atoms, exceptions->count * sizeof(int32_t[2]));
    if (twists & OTHER_EXCLUSION)
        exclusions[1] = (int32_t)model->atoms - 1;
    custom->exclusion_count = exceptions->count, custom->exclusions = exclusions;
    custom->function_count = 1, custom->functions = &function;
    custom->set_count = twists & GROUPED ? 2 : 0, custom->sets = group;
    custom->method = twists & NO_CUTOFF ? ERG_NO_CUTOFF : ERG_CUTOFF_PERIODIC;
    custom->cutoff = model->settings[ERG_CUTOFF] * (twists & OTHER_CUTOFF ? 0.99 : 1);
    custom->switched = !(twists & OTHER_SWITCH), custom->switch_distance = model->settings[ERG_SWITCH];
    custom->long_range_correction = !(twists & OTHER_CORRECTION);
}

static void twist_model(struct erg_model *model, unsigned twists)
{
    static const enum erg_table tables[] = { ERG_NONBONDED, ERG_EXCEPTIONS };
    for (const enum erg_table *table = tables; table < tables + ERG_COUNT(tables); table++) {
        struct erg_rows *rows = &model->tables[*table];
        for (size_t row = 0; row < rows->count && twists & NO_OWN_LJ; row++)
            rows->values[3 * row + 2] = 0;
        rows->count = twists & NO_NONBONDED ? 0 : rows->count;
    }
    if (twists & NO_NONBONDED) {
        model->settings[ERG_METHOD] = ERG_NO_CUTOFF;
        model->settings[ERG_CUTOFF] = 5;
    }
    if (twists & OFFSET) {
        add_row(model, ERG_ATOM_OFFSETS, ATOMS(0), VALUES(0, 0, 0, 1));
        add_row(model, ERG_EXCEPTION_OFFSETS, NULL, VALUES(1, 0, 0, 0, 1));
    }
}

static struct test_case case_of(const struct form *form)
{
    unsigned twists = form->twists;
    enum erg_method method = twists & NO_CUTOFF ? ERG_NO_CUTOFF : twists & LJPME ? ERG_LJPME : ERG_CUTOFF_PERIODIC;
    struct test_case input = case_make(&(struct recipe){ "native", 64, method, .switched = true }, 1, 1);
    struct erg_custom custom = { form->kind, "written", form->energy, .flags = twists & FLAGGED ? ERG_PERIODIC : 0 };
    set_rows(&custom, input.model, twists);
    if (form->kind == ERG_CUSTOM_NONBONDED)
        set_pairs(&custom, input.model, twists);
    assert_ok(erg_model_add_parameter(input.model, "lambda", 1));
    twist_model(input.model, twists);
    for (int copy = 0; copy < (twists & TWICE ? 2 : 1); copy++)
        assert_ok(erg_model_add_custom(input.model, &custom));
    assert_ok(erg__model_validate(input.model));
    return input;
}

static struct erg_request evaluated(const struct test_case *input)
{
    struct erg_request request = answers_alone(input, ERG_DOUBLE).request;
    assert_int_equal(request.statuses[0], ERG_OK);
    return request;
}

static void check_form(void **state)
{
    const struct form *form = ((const struct trial *)*state)->row;
    struct test_case compiled = case_of(form), native = case_of(form);
    assert_ok(erg__use_native_forms(native.model));
    if (form->native) {
        assert_int_equal(native.model->custom_count, 0);
        assert_int_equal(native.model->note_count, compiled.model->custom_count);
        struct erg_request want = evaluated(&compiled), got = evaluated(&native);
        double size = 0;
        for (size_t term = 0; term < erg_model_terms(native.model); term++)
            size += fabs(got.terms[term]);
        assert_near(got.energies[0], want.energies[0], energy_tolerance(ERG_DOUBLE, size, native.atoms));
        assert_forces(got.forces, want.forces, native.atoms, ERG_DOUBLE);
        assert_virial(got.virials, want.virials, size, native.atoms, ERG_DOUBLE);
    } else {
        require(erg__model_equal(native.model, compiled.model) && !native.model->note_count);
    }
    case_free(&compiled);
    case_free(&native);
}

static void the_reader_replaces_a_force_and_says_so(void **state)
{
    (void)state;
    const char *path = temp_file(
        "system.xml",
        "<System type='System' version='1'><Particles><Particle mass='1'/><Particle mass='1'/></Particles><Forces>"
        "<Force type='CustomNonbondedForce' version='3' name='vdW' energy='3/r^12-2/r^6' method='0' cutoff='1'>"
        "<Particles><Particle/><Particle/></Particles></Force></Forces></System>");
    erg_model *model = NULL;
    assert_ok(erg_model_read(&model, path));
    assert_int_equal(model->custom_count, 0);
    assert_same_bits(model->tables[ERG_LJ_PAIRS].values, VALUES(3, 2, 0), 3);
    assert_contains(erg_model_note(model, 0), "\"vdW\" runs natively, in the term lj");
    erg_model_free(model);
}

static void force_fields_from_charmm_and_gromacs_need_no_custom_force(void **state)
{
    (void)state;
    static const char *const cases[] = { "charmm36-peptide", "opls-geometric" };
    for (size_t k = 0; k < ERG_COUNT(cases); k++) {
        const char *path = case_file(cases[k], "system.xml.gz");
        if (!path)
            skip();
        erg_model *model = NULL;
        assert_ok(erg_model_read(&model, path));
        assert_int_equal(model->custom_count, 0);
        erg_model_free(model);
    }
}

int main(void)
{
    for (const struct form *form = FORMS; form < FORMS + ERG_COUNT(FORMS); form++)
        add_test(text_of("%s, twists %u: %s", form->native ? "built in" : "custom", form->twists, form->energy),
                 check_form, form);
    add_test("the reader replaces a force and says so", the_reader_replaces_a_force_and_says_so, NULL);
    add_test("CHARMM and GROMACS", force_fields_from_charmm_and_gromacs_need_no_custom_force, NULL);
    return run_added_tests();
}
