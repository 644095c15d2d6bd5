/* Restraints that run natively, against twins that the interpreter runs, and what only looks like a restraint. */
#include "protocol/compiled.h"
#include "tests/support/physics.h"

#include <math.h>
#include <string.h>

#define ATOM_COUNT 64
#define ROWS 37 /* more than a unit's */
#define CENTROID_ROWS 5
#define FRAMES 2
#define PARAMETERS 2
#define STATES 3

#define BOND ERG_CUSTOM_BOND, 2
#define ANGLE ERG_CUSTOM_ANGLE, 3
#define TORSION ERG_CUSTOM_TORSION, 4
#define EXTERNAL ERG_CUSTOM_EXTERNAL, 1
#define COMPOUND(width) ERG_CUSTOM_COMPOUND_BOND, width
#define CENTROIDS(width) ERG_CUSTOM_CENTROID_BOND, width
#define NEAREST "periodicdistance(x,y,z,x0,y0,z0)"
#define GROMACS(up, down) "0.5*k*(p-t0)^2; p=step(-(theta-t0+pi))*" up "+theta+step(theta-t0-pi)*" down "; pi=3.14159"

struct form {
    enum erg_custom_kind kind;
    size_t width;
    const char *energy;
};

/* A rest of 3*t0 lies more than a turn from some dihedrals. */
static const struct form RESTRAINTS[] = {
    { BOND, "lambda*((k/2)*r^2)" },
    { BOND, "0.5*k*step(e)*e^2; e=r-r0" },
    { BOND, "lambda^2*(step(r0-r)*(k/2)*(r-r0)^2)" },
    { BOND, "k*max(0, r-r0-0.5*shift)^2/(1+lambda)" },
    { BOND, "(min(r, r0)-r0)*(shift*k)*(r0-r)" },
    { BOND, "select(step(r-shift), 0, lambda*k*(2*r-2*shift)^2)" },
    { BOND, "exp(lambda*shift)*(abs(sqrt(r0)+lambda^2-r)/r0)^2" },
    { ANGLE, "lambda*(k/2)*(theta-r0)^2" },
    { ANGLE, "7*min(0, 1.5-theta)^2" },
    { TORSION, "k*(theta-t0)^2" },
    { TORSION, "k*step(theta-t0)*(theta-t0)^2" },
    { TORSION, "k*min(d, 2*pi-d)^2; d=abs(theta-3*t0); pi=3.141593" },
    { TORSION, "k*min(5-abs(t0-theta), abs(t0-theta))^2" },
    { TORSION, GROMACS("2*pi", "(-2*pi)") "; t0=9*r0" },
    { TORSION, "lambda*k*(d-floor(d/(2*pi)+0.5)*(2*pi))^2; d=3*t0+shift-theta; pi=3.14" },
    { TORSION, "k*(d-2*floor((d+1)/2))^2; d=0.5*theta-t0" },
    { TORSION, "k*atan2(sin(theta-3*t0), cos(theta-3*t0))^2" },
    { TORSION, "k*acos(cos(theta-shift))^2" },
    { EXTERNAL, "0.5*lambda*" NEAREST "^2" },
    { EXTERNAL, "0.5*k*select(step(d-r0), (d-r0)^2, 0); d=periodicdistance(x0,y0,z0,x,y,z)" },
    { EXTERNAL, "k*((x-x0)^2+(y0-y)^2+(z-1)*(z-1))" },
    { EXTERNAL, "lambda*k*(z-z0)^2+lambda*k*(x-x0)^2+lambda*k*(y-y0)^2" },
    { EXTERNAL, "100*max(0, r-shift)^2; r=sqrt(x*x+y*y+z*z)" },
    { COMPOUND(1), "k*(pointdistance(x1,y1,z1,x0,y0,z0)-r0)^2" },
    { COMPOUND(3), "k*(angle(p2,p3,p1)-shift)^2" },
    { COMPOUND(4), "k*(dihedral(p3,p1,p4,p2)-t0)^2" },
    { CENTROIDS(1), "k*((x1-x0)^2+(y1-y0)^2+(z1-z0)^2)" },
    { CENTROIDS(1), "lambda*pointdistance(x1,y1,z1,x0,y0,z0)^2" },
    { CENTROIDS(2), "lambda*(step(distance(g1,g2)-r0)*(k/2)*(distance(g2,g1)-r0)^2)" },
    { CENTROIDS(3), "k*(angle(g1,g3,g2)-r0)^2" },
    { CENTROIDS(4), "k*(dihedral(g1,g2,g4,g3)-shift)^2" },
};

static const struct form LOOKALIKES[] = {
    { BOND, "k*(r-r0)^2+1e-30" },
    { BOND, "k*(r-r0)" },
    { BOND, "k*(r-r0)^3" },
    { BOND, "k*(r-r0)^4" },
    { BOND, "k/(r-r0)^2" },
    { BOND, "k*(r^2-r0^2)^2" },
    { BOND, "k*(r-r0)*(r+r0)" },
    { BOND, "k*(r-r0)*abs(r-r0)" },
    { BOND, "k*(k*r-r0)^2" },
    { BOND, "(k+lambda)*(r-r0)^2" },
    { BOND, "(k+lambda)*(r-r0)" },
    { BOND, "k*(r-lambda*r0)^2" },
    { BOND, "k*step(r-r0)*r^2" },
    { BOND, "k*step(r-t0)*(r-r0)^2" },
    { BOND, "k*step(r-r0-1e-30)*(r-r0)^2" },
    { BOND, "k*step(r-r0)*step(r0-r)*(r-r0)^2" },
    { BOND, "k*(r-r0)^2/step(r-r0)" },
    { BOND, "k*step(r-r0)*min(0, r-r0)^2" },
    { BOND, "k*max(0.1, r-r0)^2" },
    { BOND, "k*(max(r, r0)+r0)^2" },
    { BOND, "k*max(0, abs(r-r0)-0.1)^2" },
    { BOND, "k*max(0, r-sqrt(t0))^2" },
    { BOND, "select(step(r-r0), (r-r0)^2/lambda, 0)" },
    { BOND, "select(step(r-r0), k*(r-r0)^2, 1)" },
    { BOND, "select(r-r0, 0, k*(r-r0)^2)" },
    { BOND, "k*(r-2*floor(r/2+0.5))^2" },
    { ANGLE, "k*(cos(theta)-cos(r0))^2" },
    { TORSION, "k*max(d, 6.28-d)^2; d=abs(theta-t0)" },
    { TORSION, "k*min(d, 6.28-d)^2; d=theta-t0" },
    { TORSION, "k*min(d, 6.28+d)^2; d=abs(theta-t0)" },
    { TORSION, "k*min(d, -6.28-d)^2; d=abs(theta-t0)" },
    { TORSION, "k*min(d, 6.28-d)^2; d=-abs(theta-t0)" },
    { TORSION, "k*min(d+0.1, 6.28-d)^2; d=abs(theta-t0)" },
    { TORSION, "k*min(abs(theta-t0), 6.28-abs(theta+t0))^2" },
    { TORSION, "k*step(theta-t0)*min(d, 6.28-d)^2; d=abs(theta-t0)" },
    { TORSION, "k*(d-6.28*floor(d/6.28))^2; d=theta-t0" },
    { TORSION, "k*(d+6.28*floor(d/6.28+0.5))^2; d=theta-t0" },
    { TORSION, "k*(d-6.283185*floor(d/6.283186+0.5))^2; d=theta-t0" },
    { TORSION, "k*d*(d-6.28*floor(d/6.28+0.5)); d=theta-t0" },
    { TORSION, GROMACS("2*pi", "2*pi") },
    { TORSION, GROMACS("(-2*pi)", "2*pi") },
    { TORSION, GROMACS("6.2832", "(-6.2832)") },
    { TORSION, GROMACS("2*pi", "0") },
    { TORSION, "k*atan2(cos(theta), sin(theta))^2" },
    { TORSION, "k*atan2(sin(theta), cos(theta-t0))^2" },
    { EXTERNAL, "k*" NEAREST },
    { EXTERNAL, "k*" NEAREST "^4" },
    { EXTERNAL, "k*step(x)*" NEAREST "^2" },
    { EXTERNAL, "k*periodicdistance(y,x,z,x0,y0,z0)^2" },
    { EXTERNAL, "k*periodicdistance(x,y0,z,x0,y,z0)^2" },
    { EXTERNAL, "k*periodicdistance(x,y,0,x0,y0,0)^2" },
    { EXTERNAL, "k*periodicdistance(2*x,y,z,x0,y0,z0)^2" },
    { EXTERNAL, "k*periodicdistance(x,y,z,x0+shift,y0,z0)^2" },
    { EXTERNAL, "k*(z-z0)^2" },
    { EXTERNAL, "k*((x-x0)^2+(y-y0)^2)" },
    { EXTERNAL, "k*((x-x0)^2+(y-y0)^2+(y-z0)^2)" },
    { EXTERNAL, "k*((x-x0)^2+(y-y0)^2+(y0-y)^2)" },
    { EXTERNAL, "k*((x-x0)^2+(y-y0)^2-(z-z0)^2)" },
    { EXTERNAL, "k*((x-x0)^2+(y-y0)^2+(z-z0)^2+1)" },
    { EXTERNAL, "k*(x-x0)^2+k*(y-y0)^2+r0*(z-z0)^2" },
    { EXTERNAL, "k*(sqrt(2*x^2+2*y^2+2*z^2)-r0)^2" },
    { COMPOUND(2), "k*((x1-x0)^2+(y2-y0)^2+(z1-z0)^2)" },
    { COMPOUND(3), "k*distance(p1,p2)^2" },
    { COMPOUND(3), "k*angle(p1,p2,p1)^2" },
    { COMPOUND(3), "k*distance(p1,p2)*distance(p2,p3)" },
};

/* Some rows lie along a molecule's bonds, and the others between molecules. */
static const struct erg_compiled *add_force(erg_model *model, const struct form *form, const char *energy,
                                            unsigned flags)
{
    static const char *const names[] = { "k", "r0", "t0", "x0", "y0", "z0" };
    const struct erg_atom_set sets[] = { { 3, ATOMS(1, 2, 5), VALUES(1, 2, 3) },
                                         { 2, ATOMS(17, 20), VALUES(1, 1) },
                                         { 1, ATOMS(63), VALUES(1) },
                                         { 2, ATOMS(33, 38), VALUES(4, 1) },
                                         { 2, ATOMS(9, 46), VALUES(1, 2) } };
    const bool centroids = form->kind == ERG_CUSTOM_CENTROID_BOND;
    const size_t rows = centroids ? CENTROID_ROWS : ROWS;
    int32_t atoms[ROWS * 4];
    double values[ROWS][ERG_COUNT(names)];
    for (size_t row = 0; row < rows; row++) {
        const double x = (double)row;
        memcpy(values[row], VALUES(30 + x, 0.6 + 0.5 * sin(x), 3 * cos(x), sin(2 * x), 4 * cos(3 * x), 1 - 0.1 * x),
               sizeof *values);
        for (size_t k = 0; k < form->width; k++)
            atoms[row * form->width + k] =
                (int32_t)(centroids ? (row + k) % ERG_COUNT(sets) : (3 * row + k * (row % 9 ? 1 : 11)) % ATOM_COUNT);
    }
    assert_ok(erg_model_add_custom(
        model, &(struct erg_custom){ form->kind, "", energy, flags, rows, form->width, ERG_COUNT(names), atoms, names,
                                     *values, .set_count = centroids ? ERG_COUNT(sets) : 0, .sets = sets }));
    return model->customs[model->custom_count - 1].compiled;
}

static void add_parameters(erg_model *model)
{
    assert_ok(erg_model_add_parameter(model, "shift", 0.45));
    assert_ok(erg_model_add_parameter(model, "lambda", 0.7));
}

static void lookalikes_stay_compiled(void **state)
{
    (void)state;
    for (const struct form *form = LOOKALIKES; form < LOOKALIKES + ERG_COUNT(LOOKALIKES); form++) {
        struct test_case input = case_blank(ATOM_COUNT, 1);
        add_parameters(input.model);
        if (add_force(input.model, form, form->energy, 0)->restraint.points)
            fail_msg("%s was taken for a restraint", form->energy);
        case_free(&input);
    }
}

/* The form's energy as protocol/compiled.h defines it, and the code's, for one row at one geometry. */
static void assert_form_is_the_code(const struct erg_custom_force *force, size_t row, double measure)
{
    const struct erg_compiled *compiled = force->compiled;
    const struct erg_restraint *form = &compiled->restraint;
    const double place[3] = { measure, 1 - measure, 2 * sin(measure) }, box[3][3] = { { 3 }, { 1, 4 }, { -1, 2, 5 } };
    double slots[ERG_SLOT_COUNT], uniforms[32] = { 1, 0 }, *columns = slots + compiled->input_count;
    for (uint32_t k = 0; k < compiled->input_count; k++) {
        const struct erg_geometric_input in = compiled->inputs[k];
        slots[k] = in.kind == ERG_IN_BOX          ? box[in.of[0]][in.of[1]]
                   : in.kind == ERG_IN_COORDINATE ? place[in.of[1]]
                                                  : measure;
    }
    erg__compiled_columns(compiled, force->given.values + row * force->given.columns, columns);
    erg__compiled_uniforms(compiled, VALUES(0.45, 0.7), uniforms);
    if (form->points == 1) {
        double d[3];
        for (int axis = 0; axis < 3; axis++)
            d[axis] = place[axis] - columns[ERG_ANCHOR + axis];
        for (int side = 2; side >= 0 && compiled->reads_box; side--)
            for (int axis = 0; axis <= side; axis++)
                d[axis] -= box[side][axis] * round(d[side] / box[side][side]);
        measure = hypot(hypot(d[0], d[1]), d[2]);
    }
    double excess = measure - columns[ERG_REST] - uniforms[ERG_SHIFT];
    excess -= form->period * fmax(-form->turns, fmin(round(excess / form->period), form->turns));
    const double energy = uniforms[ERG_SCALE] * columns[ERG_STIFFNESS] * pow(excess * form->side < 0 ? 0 : excess, 2);
    const double code = erg__compiled_run(compiled, compiled->energy, uniforms, slots);
    if (isfinite(code) ? !(fabs(energy - code) <= 1e-10 * (1 + fabs(code))) : isfinite(energy))
        fail_msg("%s gives %.17g, and natively %.17g", force->given.energy, code, energy);
}

static bool is_native_and_right(const struct form *form, const char *energy)
{
    struct test_case input = case_blank(ATOM_COUNT, 1);
    add_parameters(input.model);
    const bool native = add_force(input.model, form, energy, 0)->restraint.points;
    for (size_t row = 0; native && row < input.model->customs->given.rows; row++)
        assert_form_is_the_code(input.model->customs, row,
                                3.1 * (form->width == 4 ? sin(1.7 * (double)row + 1) : 0.01 + (double)row / ROWS));
    case_free(&input);
    return native;
}

/* Each restraint with each slip in each place is either compiled, or a restraint of another form. */
static void no_slip_changes_the_function(void **state)
{
    (void)state;
    static const char *const slips[][2] = { { "+", "-" },     { "-", "+" },       { "*", "/" },      { "/", "*" },
                                            { "*", "+" },     { "^2", "^3" },     { "2*", "3*" },    { "(", "(-" },
                                            { "(", "(2*" },   { "min", "max" },   { "max", "min" },  { "r0", "t0" },
                                            { "-t0", "-k" },  { "abs", "" },      { "step", "abs" }, { "sin", "cos" },
                                            { "0.5", "0.6" }, { "(x,y", "(y,x" }, { "y-", "x-" },    { "(0,", "(1," },
                                            { "lambda", "k" } };
    size_t taken = 0;
    for (const struct form *form = RESTRAINTS; form < RESTRAINTS + ERG_COUNT(RESTRAINTS); form++) {
        require(is_native_and_right(form, form->energy));
        for (size_t k = 0; k < ERG_COUNT(slips) && form->kind < ERG_CUSTOM_COMPOUND_BOND; k++)
            for (const char *at = form->energy; (at = strstr(at, slips[k][0])); at++) {
                if (slips[k][0][0] == '-' && strchr("(=", at[-1]))
                    continue; /* There is no + of one value. */
                taken += is_native_and_right(form, text_of("%.*s%s%s", (int)(at - form->energy), form->energy,
                                                           slips[k][1], at + strlen(slips[k][0])));
            }
    }
    require(taken > ERG_COUNT(RESTRAINTS));
}

static const struct recipe SETTINGS[] = {
    { "no box", ATOM_COUNT, ERG_NO_CUTOFF, .no_nonbonded = true },
    { "a box", ATOM_COUNT, ERG_CUTOFF_PERIODIC, .no_nonbonded = true },
    { "a triclinic box, flagged periodic", ATOM_COUNT, ERG_CUTOFF_PERIODIC, .no_nonbonded = true, .triclinic = true,
      .flagged_periodic = true },
};

/* Every restraint at once. max() hides each from the compiler, and changes nothing. */
static struct test_case restrained(const struct recipe *recipe, bool native)
{
    struct test_case input = case_make(recipe, FRAMES, seed_of(recipe));
    add_parameters(input.model);
    for (const struct form *form = RESTRAINTS; form < RESTRAINTS + ERG_COUNT(RESTRAINTS); form++) {
        if (recipe->method == ERG_NO_CUTOFF && strstr(form->energy, "periodicdistance"))
            continue;
        const char *energy = native ? form->energy : text_of("max(whole, -1e30); whole=%s", form->energy);
        const unsigned flags = recipe->flagged_periodic && form->kind != ERG_CUSTOM_EXTERNAL ? ERG_PERIODIC : 0;
        if (add_force(input.model, form, energy, flags)->restraint.points != (native ? form->width : 0))
            fail_msg("%s is not %s", energy, native ? "native" : "compiled");
    }
    return input;
}

struct outcome {
    struct answers answers;
    double derivatives[FRAMES][PARAMETERS], states[FRAMES][STATES], without_a_molecule;
};

static void find_outcome(struct outcome *outcome, const struct test_case *input, enum erg_precision precision)
{
    erg_handle *handle = daemon_open(shared_daemon(), input->model, precision);
    outcome->answers = answers_prepare(input, 0, FRAMES, WITH_ALL);
    outcome->answers.request.derivatives = *outcome->derivatives;
    answers_fill(&outcome->answers, handle);
    for (enum outputs outputs = ENERGIES_ONLY; outputs <= WITH_FORCES; outputs++) {
        const struct answers fewer = answers_of(handle, input, outputs);
        assert_same_answers(&fewer, &outcome->answers);
    }
    const struct erg_request states = { FRAMES,
                                        input->positions,
                                        input->boxes,
                                        *outcome->states,
                                        .parameters = VALUES(0.45, 0.7, 1.1, 0, 0.2, 1),
                                        .states = STATES };
    assert_ok(erg_evaluate(handle, &states));
    const uint8_t present[ATOM_COUNT / 8] = { 1, 1, 0, 1, 1, 1, 1, 1 };
    assert_int_equal(erg_set_state(handle, input->positions, input->boxes, present, &outcome->without_a_molecule),
                     ERG_OK);
    erg_close(handle);
}

static void restraints_match_their_twins(void **state)
{
    const struct trial *trial = *state;
    struct test_case native = restrained(trial->row, true), twin = restrained(trial->row, false);
    struct outcome got, want;
    find_outcome(&got, &native, trial->precision);
    find_outcome(&want, &twin, ERG_DOUBLE);
    const size_t terms = erg_model_terms(twin.model);
    for (size_t frame = 0; frame < FRAMES; frame++) {
        const struct result ours = answers_result(&got.answers, native.model, frame),
                            theirs = answers_result(&want.answers, twin.model, frame);
        assert_result(&ours, &theirs, ATOM_COUNT, trial->precision);
        for (size_t k = frame * terms; k < (frame + 1) * terms; k++) {
            const double term = want.answers.request.terms[k];
            assert_near(got.answers.request.terms[k], term, energy_tolerance(trial->precision, fabs(term), ATOM_COUNT));
        }
        const double tolerance = energy_tolerance(trial->precision, size_of_terms(&theirs), ATOM_COUNT);
        for (size_t k = 0; k < PARAMETERS; k++)
            assert_near(got.derivatives[frame][k], want.derivatives[frame][k], tolerance);
        for (size_t k = 0; k < STATES; k++)
            assert_near(got.states[frame][k], want.states[frame][k], tolerance);
        if (frame == 0)
            assert_near(got.without_a_molecule, want.without_a_molecule, tolerance);
    }
    case_free(&native);
    case_free(&twin);
}

static void the_readers_restraints_are_native(void **state)
{
    (void)state;
    static const struct {
        const char *folder;
        size_t compiled;
    } cases[] = { { "custom/factory-restraints", 1 }, { "custom/charmm-vacuum", 0 }, { "restraints", 0 } };
    for (size_t k = 0; k < ERG_COUNT(cases); k++) {
        const char *path = case_file(cases[k].folder, "system.xml.gz");
        if (!path)
            continue;
        erg_model *model = NULL;
        assert_ok(erg_model_read(&model, path));
        size_t compiled = 0;
        for (const struct erg_custom_force *force = model->customs; force < model->customs + model->custom_count;
             force++)
            compiled += force->given.width && !force->compiled->restraint.points;
        assert_int_equal(compiled, cases[k].compiled);
        erg_model_free(model);
    }
}

int main(void)
{
    for (size_t k = 0; k < ERG_COUNT(SETTINGS); k++)
        add_test_in_each_precision(SETTINGS[k].name, restraints_match_their_twins, &SETTINGS[k]);
    add_test("lookalikes stay compiled", lookalikes_stay_compiled, NULL);
    add_test("no slip changes the function", no_slip_changes_the_function, NULL);
    add_test("the readers' restraints are native", the_readers_restraints_are_native, NULL);
    return run_added_tests();
}
