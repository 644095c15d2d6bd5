/* Compiles an expression and runs it on the host, for one row or pair. */
#ifndef ERG_TESTS_EXPRESSIONS_H
#define ERG_TESTS_EXPRESSIONS_H

#include "tests/support/code_rules.h"
#include "tests/support/support.h"

#include <math.h>

/* Every force has the columns a and b, and the global parameters g and h. */
struct situation {
    double rows[2][2], globals[2];
    double geometry; /* r, theta, or any distance, angle or dihedral of named points */
    double points[6][3], box[3][3];
};

struct outcome {
    double energy, slope, by_points[6][3], by_box[3][3], by_globals[2];
};

static const struct situation USUAL = { { { 3, 0.25 }, { 5, 4 } }, { 0.5, 7 }, 2, { { 0 } }, { { 0 } } };

static inline struct erg_custom force_of(enum erg_custom_kind kind, const char *energy)
{
    static const char *const names[] = { "a", "b" };
    static const size_t widths[] = { 2, 3, 4, 1, 0, 6, 6 };
    return (struct erg_custom){ .kind = kind,
                                .name = "trial",
                                .energy = energy,
                                .rows = 2,
                                .width = widths[kind],
                                .columns = 2,
                                .column_names = names,
                                .values = (const double *)USUAL.rows };
}

static inline int try_to_compile(struct erg_custom_force *force)
{
    struct erg_parameter parameters[] = { { "g", 0 }, { "h", 0 } };
    struct erg_model model = { .parameters = parameters, .parameter_count = ERG_COUNT(parameters) };
    return erg__compile(&force->compiled, &force->given, &model);
}

/* The caller frees `compiled`. */
static inline struct erg_custom_force compile(struct erg_custom custom)
{
    struct erg_custom_force force = { .given = custom };
    if (try_to_compile(&force) || !force.compiled)
        fail_test("%.200s: %s", custom.energy, erg__message());
    const char *broken = broken_rule(&force);
    if (broken)
        fail_test("%.200s: %s", custom.energy, broken);
    return force;
}

static inline void fill_slots(const struct erg_custom_force *force, const struct situation *at, double *slots)
{
    const struct erg_compiled *compiled = force->compiled;
    for (uint32_t k = 0; k < ERG_SLOT_COUNT; k++)
        slots[k] = NAN;
    for (uint32_t k = 0; k < compiled->input_count; k++) {
        struct erg_geometric_input input = compiled->inputs[k];
        slots[k] = input.kind == ERG_IN_COORDINATE ? at->points[input.of[0]][input.of[1]]
                   : input.kind == ERG_IN_BOX      ? at->box[input.of[0]][input.of[1]]
                   : input.kind == ERG_IN_INVERSE  ? 1 / at->geometry
                                                   : at->geometry;
    }
    for (uint32_t atom = 0; atom < (force->given.width ? 1U : 2U); atom++)
        erg__compiled_columns(compiled, at->rows[atom], slots + compiled->input_count + atom * compiled->columns);
}

/* Also checks that the energy has the same bits with forces, and when only its varying part is run again. */
static inline struct outcome run_at(const struct erg_custom_force *force, const struct situation *at)
{
    const struct erg_compiled *compiled = force->compiled;
    double slots[ERG_SLOT_COUNT], uniforms[1024];
    require(compiled->uniforms <= ERG_COUNT(uniforms));
    fill_slots(force, at, slots);
    erg__compiled_uniforms(compiled, (double[]){ at->globals[0] + 1, -at->globals[1] }, uniforms);
    erg__compiled_run(compiled, compiled->energy, uniforms, slots);
    erg__compiled_uniforms(compiled, at->globals, uniforms);
    struct erg_code again = { compiled->energy.varying, compiled->energy.varying, compiled->energy.end };
    struct outcome got = { .energy = erg__compiled_run(compiled, again, uniforms, slots) };
    fill_slots(force, at, slots);
    double with_forces = erg__compiled_run(compiled, compiled->forces, uniforms, slots);
    if (!isnan(got.energy) || !isnan(with_forces))
        assert_same_bits(&with_forces, &got.energy, 1);
    for (uint32_t k = 0; k < compiled->input_count; k++) {
        struct erg_geometric_input input = compiled->inputs[k];
        double slope = slots[erg__result_slot(force) + 1 + k];
        if (input.kind == ERG_IN_COORDINATE || input.kind == ERG_IN_BOX)
            (input.kind == ERG_IN_BOX ? got.by_box : got.by_points)[input.of[0]][input.of[1]] = slope;
        else if (input.kind != ERG_IN_INVERSE)
            got.slope += slope;
    }
    for (uint32_t k = 0; k < compiled->derivative_count; k++)
        got.by_globals[compiled->derivatives[k].parameter] =
            erg__compiled_run(compiled, compiled->derivatives[k].code, uniforms, slots);
    return got;
}

static inline struct outcome run_once(struct erg_custom custom, const struct situation *at)
{
    struct erg_custom_force force = compile(custom);
    struct outcome got = run_at(&force, at);
    erg__compiled_free(force.compiled);
    return got;
}

/* Relative to the value wanted, or to 1 if that is smaller. */
static inline void assert_close(const char *energy, double got, double want, double tolerance)
{
    if (!(fabs(got - want) <= tolerance * fmax(1, fabs(want))))
        fail_test("%.600s: got %.17g and wanted %.17g", energy, got, want);
}

#endif
