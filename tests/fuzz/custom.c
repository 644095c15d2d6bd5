/* Custom forces from a fuzzer's choices. Their text always parses, so that inputs reach the planner and the engine. */
#include "tests/fuzz/rig.h"

#include <string.h>

#define MOST_DEPTH 4
#define MOST_ROWS 300
#define MOST_SETS 6
#define COLUMNS 2
#define TABLE_SIDE 4
#define CLASSES 3 /* of values, which repeat down the rows */

static const char *const variables[][6] = {
    [ERG_CUSTOM_BOND] = { "r", "r", "r", "r", "a", "b" },
    [ERG_CUSTOM_ANGLE] = { "theta", "theta", "theta", "theta", "a", "b" },
    [ERG_CUSTOM_TORSION] = { "theta", "theta", "theta", "theta", "a", "b" },
    [ERG_CUSTOM_EXTERNAL] = { "x", "y", "(z-a)", "periodicdistance(x,y,z,a,b,0)", "a", "b" },
    [ERG_CUSTOM_NONBONDED] = { "r", "r", "(1/r)", "(a1*a2)", "b1", "(b1+b2)" },
    [ERG_CUSTOM_COMPOUND_BOND] = { "distance(p1,p2)", "angle(p1,p2,p3)", "dihedral(p4,p1,p2,p3)", "z2",
                                   "pointdistance(x1,y1,z1,a,b,x3)", "a" },
    [ERG_CUSTOM_CENTROID_BOND] = { "distance(g1,g2)", "angle(g1,g2,g3)", "dihedral(g4,g1,g2,g3)", "y1",
                                   "pointangle(x1,y1,z1,a,b,0,x2,y2,z2)", "b" },
};

/* Each ? is an operand. */
static const char *const forms[] = {
    "(?+?)",   "(?-?)",    "(?*?)",   "(?/?)",      "(?^?)",        "(?^-6)",        "(-?)",    "sqrt(?)",    "exp(?)",
    "log(?)",  "sin(?)",   "cos(?)",  "tan(?)",     "asin(?)",      "acos(?)",       "atan(?)", "atan2(?,?)", "sinh(?)",
    "cosh(?)", "tanh(?)",  "erf(?)",  "erfc(?)",    "min(?,?)",     "max(?,?)",      "abs(?)",  "floor(?)",   "ceil(?)",
    "step(?)", "delta(?)", "line(?)", "sheet(?,?)", "block(?,?,?)", "select(?,?,?)",
};

// NOLINTNEXTLINE(misc-no-recursion): no deeper than MOST_DEPTH
static void write_expression(FILE *text, const erg_model *model, enum erg_custom_kind kind, int depth,
                             struct choices *choices)
{
    const size_t what = choose(choices, depth < MOST_DEPTH ? 8 : 4);
    if (what == 2 && model->parameter_count)
        fputs(model->parameters[choose(choices, model->parameter_count)].name, text);
    else if (what == 3)
        fprintf(text, "(%.17g)", choose_number(choices));
    else if (what < 4)
        fputs(variables[kind][choose(choices, ERG_COUNT(*variables))], text);
    else
        for (const char *form = forms[choose(choices, ERG_COUNT(forms))]; *form; form++)
            if (*form == '?')
                write_expression(text, model, kind, depth + 1, choices);
            else
                fputc(*form, text);
}

/* Indices below `count` that move on by a stride. The caller frees them. */
static int32_t *choose_indices(struct choices *choices, size_t rows, size_t width, size_t count)
{
    const size_t first = choose(choices, count), stride = 1 + choose(choices, 4), gap = 1 + choose(choices, 40);
    int32_t *indices = calloc(rows * width + 1, sizeof *indices);
    insist(indices);
    for (size_t k = 0; k < rows * width; k++)
        indices[k] = (int32_t)((first + k / width * stride + k % width * gap) % count);
    return indices;
}

/* The caller frees them. */
static double *choose_values(struct choices *choices, size_t count, size_t period)
{
    double *values = calloc(count + 1, sizeof *values);
    insist(values);
    for (size_t k = 0; k < count; k++)
        values[k] = k < period ? choose_number(choices) : values[k - period];
    return values;
}

static void choose_pair_rules(struct erg_custom *force, struct choices *choices)
{
    force->method = choose(choices, ERG_CUTOFF_PERIODIC + 1);
    force->cutoff = choose(choices, 4) == 1 ? choose_number(choices) : 0.5;
    force->switched = (int)choose(choices, 2);
    force->switch_distance = force->cutoff * (double)choose(choices, 5) / 4;
    force->long_range_correction = choose(choices, 8) == 1;
    force->exclusion_count = choose(choices, force->rows);
    force->exclusions = choose_indices(choices, force->exclusion_count, 2, force->rows);
}

static int add_with_functions(erg_model *model, struct erg_custom force, struct choices *choices)
{
    static const char *const names[] = { "line", "sheet", "block" };
    struct erg_function functions[ERG_COUNT(names)];
    double *entries = choose_values(choices, TABLE_SIDE * TABLE_SIDE * TABLE_SIDE, 1 + 2 * choose(choices, 2));
    for (size_t k = 0; k < ERG_COUNT(names); k++) {
        functions[k] = (struct erg_function){ names[k], choose(choices, ERG_DISCRETE + 1), k + 1, .values = entries };
        for (size_t axis = 0; axis <= k; axis++) {
            functions[k].size[axis] = TABLE_SIDE;
            functions[k].high[axis] = 1;
        }
    }
    force.functions = functions;
    force.function_count = force.kind >= ERG_CUSTOM_NONBONDED ? ERG_COUNT(names) : 0;
    const int error = erg__model_add_custom(model, &force);
    free(entries);
    return error;
}

int add_chosen_custom(erg_model *model, struct choices *choices)
{
    static const size_t widths[] = { 2, 3, 4, 1, 0, 4, 4 };
    const enum erg_custom_kind kind = choose(choices, ERG_COUNT(widths));
    struct erg_atom_set sets[MOST_SETS];
    struct erg_custom force = { kind,
                                "chosen",
                                .rows = widths[kind] ? choose(choices, MOST_ROWS) : model->atoms,
                                .width = widths[kind],
                                .columns = COLUMNS,
                                .column_names = (const char *const[]){ "a", "b" },
                                .sets = sets };
    char *energy;
    size_t length;
    FILE *text = open_memstream(&energy, &length);
    insist(text);
    write_expression(text, model, kind, 0, choices);
    fclose(text);
    force.energy = energy;
    force.flags = force.width > 1 && choose(choices, 2) ? ERG_PERIODIC : 0;
    force.set_count = kind == ERG_CUSTOM_CENTROID_BOND ? MOST_SETS
                      : force.width                    ? 0
                                                       : 2 * choose(choices, MOST_SETS / 2 + 1);
    for (size_t k = 0; k < force.set_count; k++) {
        const size_t count = 1 + choose(choices, choose(choices, 2) ? model->atoms : ERG_MIN(model->atoms, 4));
        sets[k] = (struct erg_atom_set){ count, choose_indices(choices, count, 1, model->atoms),
                                         force.width && choose(choices, 2) ? choose_values(choices, count, 1) : NULL };
    }
    if (force.width)
        force.atoms =
            choose_indices(choices, force.rows, force.width, force.set_count ? force.set_count : model->atoms);
    else
        choose_pair_rules(&force, choices);
    force.values = choose_values(choices, force.rows * COLUMNS, COLUMNS * (1 + choose(choices, CLASSES)));
    const int error = add_with_functions(model, force, choices);
    for (size_t k = 0; k < force.set_count; k++) {
        free((void *)sets[k].atoms);
        free((void *)sets[k].weights);
    }
    free((void *)force.atoms);
    free((void *)force.values);
    free((void *)force.exclusions);
    free(energy);
    return error;
}
