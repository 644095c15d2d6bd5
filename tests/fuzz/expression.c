/* The compiler of custom forces. An input is a digit for the kind of force, its energy, and after any "@" a computed
 * value. */
#include "tests/fuzz/fuzz.h"
#include "tests/support/code_rules.h"

#include <math.h>
#include <string.h>

static const double VALUES[24] = { 0.3, -1, 0.2, 2, 5, 0.3 };
static const struct erg_function FUNCTIONS[] = {
    { "f", ERG_CONTINUOUS, 1, { 6 }, { 0 }, { 2 }, VALUES },
    { "w", ERG_CONTINUOUS_PERIODIC, 1, { 6 }, { -1 }, { 1 }, VALUES },
    { "s", ERG_CONTINUOUS, 3, { 2, 3, 4 }, { 0 }, { 1, 2, 3 }, VALUES },
    { "t", ERG_DISCRETE, 2, { 3, 2 }, { 0 }, { 0 }, VALUES },
};

static double run(const struct erg_custom_force *force, struct erg_code code, const double *uniforms)
{
    const struct erg_compiled *compiled = force->compiled;
    double slots[ERG_SLOT_COUNT];
    for (uint32_t k = 0; k < compiled->input_count; k++)
        slots[k] = k % 2 ? 2 : 0.5;
    for (size_t atom = 0; atom < (force->given.width ? 1 : 2); atom++)
        erg__compiled_columns(compiled, VALUES + 2 * atom, slots + compiled->input_count + atom * compiled->columns);
    return erg__compiled_run(compiled, code, uniforms, slots);
}

static void check(const struct erg_custom_force *force)
{
    const struct erg_compiled *compiled = force->compiled;
    const char *broken = broken_rule(force);
    double *uniforms = malloc(ERG_MAX(compiled->uniforms, 1) * sizeof *uniforms);
    if (!broken && uniforms) {
        erg__compiled_uniforms(compiled, (double[]){ 0.5, 3 }, uniforms);
        double energy = run(force, compiled->energy, uniforms), with_forces = run(force, compiled->forces, uniforms);
        if (energy != with_forces && !(isnan(energy) && isnan(with_forces)))
            broken = "the energy is another with forces";
        for (uint32_t k = 0; k < compiled->derivative_count; k++)
            run(force, compiled->derivatives[k].code, uniforms);
    }
    free(uniforms);
    if (broken) {
        fprintf(stderr, "ERROR: %s\n", broken);
        abort();
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const size_t widths[] = { 2, 3, 4, 1, 0, 6, 4 };
    static struct erg_parameter parameters[] = { { "g", 0 }, { "h", 0 } };
    char *text = size ? strndup((const char *)data + 1, size - 1) : NULL;
    if (!text)
        return 0;
    enum erg_custom_kind kind = data[0] % 16 % ERG_COUNT(widths);
    char *computed = text;
    strsep(&computed, "@");
    struct erg_custom_force force = { .given = {
                                          .kind = kind,
                                          .name = "fuzzed",
                                          .energy = text,
                                          .flags = kind == ERG_CUSTOM_COMPOUND_BOND ? ERG_PERIODIC : 0,
                                          .rows = 2,
                                          .width = widths[kind],
                                          .columns = 2,
                                          .column_names = (const char *[]){ "a", "b" },
                                          .values = VALUES,
                                          .function_count = ERG_COUNT(FUNCTIONS),
                                          .functions = FUNCTIONS,
                                          .computed_count = computed && kind == ERG_CUSTOM_NONBONDED,
                                          .computed_names = (const char *[]){ "c" },
                                          .computed = (const char *[]){ computed },
                                      } };
    struct erg_model model = { .parameters = parameters, .parameter_count = ERG_COUNT(parameters) };
    if (erg__compile(&force.compiled, &force.given, &model) == 0 && force.compiled)
        check(&force);
    erg__compiled_free(force.compiled);
    free(text);
    return 0;
}
