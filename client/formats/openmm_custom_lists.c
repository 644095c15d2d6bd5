/* The lists inside a custom force. */
#include "client/formats/openmm_custom.h"
#include "protocol/message_json.h"

#include <math.h>
#include <stdio.h>

static int add_text(struct erg_openmm_custom *custom, enum erg_pile_name pile, const struct erg_xml_element *element,
                    const char *attribute)
{
    const char *text = NULL;
    int err = erg__pile_text(custom, &text, element, attribute);
    return err ? err : erg__pile_add(custom, pile, &text, sizeof text);
}

static int add_column(struct erg_openmm_system *system, const struct erg_openmm_step *step)
{
    struct erg_custom *force = &system->custom->force;
    if (force->rows)
        return ERG_FAIL(ERG_E_FILE, "the %s must name its parameters before the rows that have them", system->force);
    if (++force->columns > ERG_MAX_CUSTOM_NAMES)
        return ERG_FAIL(ERG_E_LIMIT, "the %s is past the limit of %d parameters in a row", system->force,
                        ERG_MAX_CUSTOM_NAMES);
    return add_text(system->custom, ERG_PILE_COLUMN_NAMES, step->element, "name");
}

static int add_computed(struct erg_openmm_system *system, const struct erg_openmm_step *step)
{
    system->custom->force.computed_count++;
    int err = add_text(system->custom, ERG_PILE_COMPUTED_NAMES, step->element, "name");
    return err ? err : add_text(system->custom, ERG_PILE_COMPUTED, step->element, "expression");
}

/* Every parameter has a derivative, whether the file asks for it or not. */
static int check_derivative(struct erg_openmm_system *system, const struct erg_openmm_step *step)
{
    int index = erg__openmm_find_parameter(system, step->element, "name");
    return ERG_MIN(index, 0);
}

static int add_row(struct erg_openmm_system *system, const struct erg_openmm_step *step)
{
    struct erg_custom *force = &system->custom->force;
    if (++force->rows > ERG_MAX_ROWS)
        return ERG_FAIL(ERG_E_LIMIT, "the %s is past the limit of %d rows", system->force, ERG_MAX_ROWS);
    if (force->width > ERG_MAX_WIDTH)
        return ERG_FAIL(ERG_E_LIMIT, "the %s is past the limit of %d particles or groups in a bond", system->force,
                        ERG_MAX_WIDTH);
    char name[32];
    int32_t atoms[ERG_MAX_WIDTH];
    double values[ERG_MAX_CUSTOM_NAMES];
    int err = 0;
    for (size_t i = 0; i < force->width && !err; i++) {
        snprintf(name, sizeof name, "%c%zu", force->kind == ERG_CUSTOM_CENTROID_BOND ? 'g' : 'p', i + 1);
        err = erg__xml_integer(&atoms[i], step->element, force->kind == ERG_CUSTOM_EXTERNAL ? "index" : name);
    }
    for (size_t i = 0; i < force->columns && !err; i++) {
        snprintf(name, sizeof name, "param%zu", i + 1);
        err = erg__xml_number(&values[i], step->element, name);
    }
    if (!err)
        err = erg__pile_add(system->custom, ERG_PILE_ATOMS, atoms, force->width * sizeof *atoms);
    return err ? err : erg__pile_add(system->custom, ERG_PILE_VALUES, values, force->columns * sizeof *values);
}

static int add_exclusion(struct erg_openmm_system *system, const struct erg_openmm_step *step)
{
    int32_t pair[2];
    int err = erg__xml_integers(pair, step->element, (const char *const[]){ "p1", "p2" }, 2);
    system->custom->force.exclusion_count++;
    return err ? err : erg__pile_add(system->custom, ERG_PILE_EXCLUSIONS, pair, sizeof pair);
}

static int read_axes(struct erg_function *function, const struct erg_xml_element *element)
{
    /* With one dimension the bounds have no letter, and the values give the size. */
    static const char *const sizes[] = { "xsize", "ysize", "zsize" };
    static const char *const lows[] = { "min", "xmin", "ymin", "zmin" };
    static const char *const highs[] = { "max", "xmax", "ymax", "zmax" };
    int axes = (int)function->dimensions, lettered = axes > 1;
    int32_t size[3] = { 0 };
    int err = lettered ? erg__xml_integers(size, element, sizes, axes) : 0;
    for (int axis = 0; axis < axes; axis++)
        function->size[axis] = ERG_MAX(size[axis], 0);
    if (err || function->kind == ERG_DISCRETE)
        return err;
    err = erg__xml_numbers(function->low, element, lows + lettered, axes);
    return err ? err : erg__xml_numbers(function->high, element, highs + lettered, axes);
}

static int begin_function(struct erg_openmm_system *system, const struct erg_openmm_step *step)
{
    static const char *const types[] = { "Continuous1DFunction", "Continuous2DFunction", "Continuous3DFunction",
                                         "Discrete1DFunction",   "Discrete2DFunction",   "Discrete3DFunction" };
    const char *type = erg__xml_find(step->element, "type"); /* The oldest files have only the first, with no type. */
    int index = type ? erg__name_index(type, types, ERG_COUNT(types)) : 0;
    if (index < 0)
        return ERG_FAIL(ERG_E_UNSUPPORTED, "a tabulated function of the type %.60s is not supported", type);
    struct erg_function function = { .kind = index < 3 ? ERG_CONTINUOUS : ERG_DISCRETE, .dimensions = index % 3 + 1 };
    int32_t version = 1, newest = function.kind == ERG_DISCRETE ? 1 : 2;
    bool periodic = false;
    int err = type ? erg__openmm_check_version(&version, step->element, type, newest) : 0;
    if (!err && version >= 2)
        err = erg__xml_flag(&periodic, step->element, "periodic", true);
    if (err || (err = read_axes(&function, step->element)) ||
        (err = erg__pile_text(system->custom, &function.name, step->element, "name")))
        return err;
    if (periodic)
        function.kind = ERG_CONTINUOUS_PERIODIC;
    system->custom->points = 0;
    system->custom->force.function_count++;
    return erg__pile_add(system->custom, ERG_PILE_FUNCTIONS, &function, sizeof function);
}

static int add_point(struct erg_openmm_system *system, const struct erg_openmm_step *step)
{
    double value = 0;
    int err = erg__xml_number(&value, step->element, "v");
    system->custom->points++;
    return err ? err : erg__pile_add(system->custom, ERG_PILE_POINTS, &value, sizeof value);
}

static int end_function(struct erg_openmm_system *system)
{
    const struct erg_openmm_custom *custom = system->custom;
    struct erg_function *function = custom->piles[ERG_PILE_FUNCTIONS].items;
    function += custom->force.function_count - 1;
    if (function->dimensions == 1)
        function->size[0] = custom->points;
    double points = 1;
    for (size_t axis = 0; axis < function->dimensions; axis++)
        points *= (double)function->size[axis];
    if (custom->points && points == (double)custom->points)
        return 0;
    return ERG_FAIL(ERG_E_MODEL, "a <Function> has %zu values; it needs %s%.0f", custom->points,
                    points == 0 ? "more than " : "", points);
}

static int begin_set(struct erg_openmm_system *system, const struct erg_openmm_step *step)
{
    (void)step;
    system->custom->force.set_count++;
    return erg__pile_add(system->custom, ERG_PILE_SETS, &(struct erg_atom_set){ 0 }, sizeof(struct erg_atom_set));
}

static int add_member(struct erg_openmm_system *system, const struct erg_openmm_step *step)
{
    struct erg_openmm_custom *custom = system->custom;
    bool centroid = custom->force.kind == ERG_CUSTOM_CENTROID_BOND;
    struct erg_atom_set *sets = custom->piles[ERG_PILE_SETS].items;
    sets[custom->force.set_count - 1].count++;
    int32_t atom = 0;
    double weight = NAN;
    int err = erg__xml_integer(&atom, step->element, centroid ? "p" : "index");
    if (!err && centroid && erg__xml_find(step->element, "weight"))
        err = erg__xml_number(&weight, step->element, "weight");
    if (!err)
        err = erg__pile_add(custom, ERG_PILE_MEMBERS, &atom, sizeof atom);
    return err ? err : erg__pile_add(custom, ERG_PILE_WEIGHTS, &weight, sizeof weight);
}

static int end_interaction_group(struct erg_openmm_system *system)
{
    if (system->custom->force.set_count == 2 * ++system->custom->groups)
        return 0;
    return ERG_FAIL(ERG_E_FILE, "an <InteractionGroup> needs one <Set1> and one <Set2>");
}

// clang-format off
#define ITEMS(list, item, read) ERG_LIST(list, { .name = (item), .begin = (read) })
#define PARAMETERS(columns) ITEMS(columns, "Parameter", add_column), \
    ITEMS("GlobalParameters", "Parameter", erg__openmm_declare_parameter), \
    ITEMS("EnergyParameterDerivatives", "Parameter", check_derivative)
#define FUNCTIONS ERG_LIST("Functions", { .name = "Function", .begin = begin_function, .end = end_function, \
                                          ERG_CHILDREN(ITEMS("Values", "Value", add_point)) })
#define SET(set) { .name = (set), .begin = begin_set, ERG_CHILDREN({ .name = "Particle", .begin = add_member }) }

const struct erg_openmm_node erg__openmm_custom_lists[ERG_CUSTOM_KIND_COUNT][ERG_MOST_CUSTOM_LISTS + 1] = {
    [ERG_CUSTOM_BOND] = { PARAMETERS("PerBondParameters"), ITEMS("Bonds", "Bond", add_row) },
    [ERG_CUSTOM_ANGLE] = { PARAMETERS("PerAngleParameters"), ITEMS("Angles", "Angle", add_row) },
    [ERG_CUSTOM_TORSION] = { PARAMETERS("PerTorsionParameters"), ITEMS("Torsions", "Torsion", add_row) },
    [ERG_CUSTOM_EXTERNAL] = { PARAMETERS("PerParticleParameters"), ITEMS("Particles", "Particle", add_row) },
    [ERG_CUSTOM_NONBONDED] = {
        PARAMETERS("PerParticleParameters"), ITEMS("Particles", "Particle", add_row), FUNCTIONS,
        ITEMS("ComputedValues", "Value", add_computed), ITEMS("Exclusions", "Exclusion", add_exclusion),
        ERG_LIST("InteractionGroups",
                 { .name = "InteractionGroup", .end = end_interaction_group, ERG_CHILDREN(SET("Set1"), SET("Set2")) }),
    },
    [ERG_CUSTOM_COMPOUND_BOND] = { PARAMETERS("PerBondParameters"), ITEMS("Bonds", "Bond", add_row), FUNCTIONS },
    [ERG_CUSTOM_CENTROID_BOND] = { PARAMETERS("PerBondParameters"), ITEMS("Bonds", "Bond", add_row), FUNCTIONS,
                                   ERG_LIST("Groups", SET("Group")) },
};
// clang-format on
