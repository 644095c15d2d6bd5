#include "client/formats/openmm_forces.h"

#include "client/formats/input.h"

#include <math.h>
#include <string.h>

#define MAX_LISTS 5
#define SYSTEM_VERSION 1
#define ANY_VERSION INT32_MAX

struct erg_openmm_force {
    const char *type;
    int32_t newest_version;
    int (*read_settings)(struct erg_openmm_system *system, const struct erg_xml_element *element, int32_t version);
    struct erg_openmm_list lists[MAX_LISTS];
};

static const char *find_attribute(const struct erg_xml_element *element, const char *name)
{
    for (const char **pair = element->attributes; *pair; pair += 2)
        if (strcmp(pair[0], name) == 0)
            return pair[1];
    return NULL;
}

static int missing_attribute(const struct erg_xml_element *element, const char *name)
{
    return ERG_FAIL(ERG_E_FILE, "<%s> lacks the attribute %s", element->name, name);
}

static int read_number(double *value, const struct erg_xml_element *element, const char *name)
{
    const char *text = find_attribute(element, name);
    if (!text)
        return missing_attribute(element, name);
    const char *end = erg__parse_number(erg__skip_spaces(text), value);
    if (!end || *erg__skip_spaces(end) || !isfinite(*value))
        return ERG_FAIL(ERG_E_FILE, "<%s> has %s=\"%.40s\", which is not a finite number", element->name, name, text);
    return 0;
}

static int read_integer(int32_t *value, const struct erg_xml_element *element, const char *name)
{
    double number = 0;
    int err = read_number(&number, element, name);
    if (err)
        return err;
    if (number != floor(number) || fabs(number) > INT32_MAX)
        return ERG_FAIL(ERG_E_FILE, "<%s> has %s=\"%.40s\", which is not a whole number or is out of range",
                        element->name, name, find_attribute(element, name));
    *value = (int32_t)number;
    return 0;
}

/* Leaves `flag` at its default where the attribute is absent and not `required`. */
static int read_flag(bool *flag, const struct erg_xml_element *element, const char *name, bool required)
{
    if (!required && !find_attribute(element, name))
        return 0;
    int32_t value = 0;
    int err = read_integer(&value, element, name);
    *flag = value != 0;
    return err;
}

static int read_setting(struct erg_model *model, enum erg_setting setting, const struct erg_xml_element *element,
                        const char *name)
{
    double value = 0;
    int err = read_number(&value, element, name);
    return err ? err : erg__model_set(model, setting, value);
}

static int read_version(int32_t *version, const struct erg_xml_element *element, const char *type, int32_t newest)
{
    int err = read_integer(version, element, "version");
    if (!err && (*version < 1 || *version > newest))
        return ERG_FAIL(ERG_E_UNSUPPORTED, "version %d of %s is not supported; the newest known is %d, from OpenMM 8",
                        *version, type, newest);
    return err;
}

static int read_bonded_settings(struct erg_openmm_system *system, const struct erg_xml_element *element,
                                int32_t version)
{
    bool periodic = false;
    int err = read_flag(&periodic, element, "usesPeriodic", version >= 2);
    system->flags = periodic ? ERG_PERIODIC : 0;
    return err;
}

static int check_method(int32_t method, const char *type)
{
    static const char *const lattice_sums[] = { "Ewald", "PME", "LJPME" };
    if (method >= ERG_NO_CUTOFF && method <= ERG_CUTOFF_PERIODIC)
        return 0;
    size_t index = (size_t)method - ERG_CUTOFF_PERIODIC - 1;
    return ERG_FAIL(ERG_E_UNSUPPORTED,
                    "%s with method %d (%s) is not supported; use NoCutoff, CutoffNonPeriodic or CutoffPeriodic", type,
                    method, index < ERG_COUNT(lattice_sums) ? lattice_sums[index] : "unknown");
}

/* A model has one method and one cutoff: the first pair force sets them, and the other must agree. */
static int read_method(struct erg_openmm_system *system, const struct erg_xml_element *element, bool *seen)
{
    if (*seen)
        return ERG_FAIL(ERG_E_UNSUPPORTED, "a second %s is not supported; merge the two", system->force->type);
    *seen = true;
    double *settings = system->model->settings, old_method = settings[ERG_METHOD], old_cutoff = settings[ERG_CUTOFF];
    int32_t method = 0;
    int err = read_integer(&method, element, "method");
    if (!err)
        err = check_method(method, system->force->type);
    if (!err && method != ERG_NO_CUTOFF)
        err = read_setting(system->model, ERG_CUTOFF, element, "cutoff");
    if (err)
        return err;
    settings[ERG_METHOD] = method;
    if (system->has_nonbonded && system->has_gb && (method != old_method || settings[ERG_CUTOFF] != old_cutoff))
        return ERG_FAIL(
            ERG_E_UNSUPPORTED,
            "a GBSAOBCForce whose %s differs from the NonbondedForce's is not supported; give both the same",
            method != old_method ? "method" : "cutoff");
    return 0;
}

static int read_cutoff_settings(struct erg_model *model, const struct erg_xml_element *element)
{
    bool switched = false, dispersion = true;
    int err = read_setting(model, ERG_RF_DIELECTRIC, element, "rfDielectric");
    if (!err)
        err = read_flag(&dispersion, element, "dispersionCorrection", true);
    model->settings[ERG_DISPERSION_CORRECTION] = dispersion;
    if (!err)
        err = read_flag(&switched, element, "useSwitchingFunction", false);
    if (err || !switched)
        return err;
    err = read_setting(model, ERG_SWITCH, element, "switchingDistance");
    if (!err && model->settings[ERG_SWITCH] < 0)
        return ERG_FAIL(ERG_E_MODEL, "useSwitchingFunction is on and switchingDistance is not set; set one");
    return err;
}

static int read_nonbonded_settings(struct erg_openmm_system *system, const struct erg_xml_element *element,
                                   int32_t version)
{
    (void)version;
    bool direct_space = true;
    int err = read_method(system, element, &system->has_nonbonded);
    if (!err)
        err = read_flag(&direct_space, element, "includeDirectSpace", false);
    if (err)
        return err;
    if (!direct_space)
        return ERG_FAIL(ERG_E_UNSUPPORTED, "a NonbondedForce with includeDirectSpace off is not supported");
    return system->model->settings[ERG_METHOD] == ERG_NO_CUTOFF ? 0 : read_cutoff_settings(system->model, element);
}

static int read_gb_settings(struct erg_openmm_system *system, const struct erg_xml_element *element, int32_t version)
{
    int err = read_method(system, element, &system->has_gb);
    if (!err)
        err = read_setting(system->model, ERG_SOLUTE_DIELECTRIC, element, "soluteDielectric");
    if (!err)
        err = read_setting(system->model, ERG_SOLVENT_DIELECTRIC, element, "solventDielectric");
    if (!err && version >= 2)
        err = read_setting(system->model, ERG_SURFACE_TENSION, element, "surfaceAreaEnergy");
    return err;
}

// clang-format off
#define ROWS(list, row, into, ...) { .name = (list), .row_name = (row), .table = (into), .values = { __VA_ARGS__ } }
#define OFFSETS(list) { .name = (list), .row_name = "Offset", .refusal = "parameter offsets (" list ")" }
#define NO_ENERGY(name) { .type = (name), .newest_version = ANY_VERSION }

static const struct erg_openmm_list system_lists[MAX_LISTS] = {
    ROWS("Particles", "Particle", ERG_MASSES, "mass"),
    ROWS("Constraints", "Constraint", ERG_CONSTRAINTS, "d"),
};

static const struct erg_openmm_force forces[] = {
    { "HarmonicBondForce", 2, read_bonded_settings, { ROWS("Bonds", "Bond", ERG_BONDS, "d", "k") } },
    { "HarmonicAngleForce", 2, read_bonded_settings, { ROWS("Angles", "Angle", ERG_ANGLES, "a", "k") } },
    { "PeriodicTorsionForce", 2, read_bonded_settings,
      { ROWS("Torsions", "Torsion", ERG_TORSIONS, "periodicity", "phase", "k") } },
    { "RBTorsionForce", 2, read_bonded_settings,
      { ROWS("Torsions", "Torsion", ERG_RB_TORSIONS, "c0", "c1", "c2", "c3", "c4", "c5") } },
    { "NonbondedForce", 4, read_nonbonded_settings,
      { ROWS("Particles", "Particle", ERG_NONBONDED, "q", "sig", "eps"),
        ROWS("Exceptions", "Exception", ERG_EXCEPTIONS, "q", "sig", "eps"),
        /* A global parameter acts only through an offset. */
        { .name = "GlobalParameters", .row_name = "Parameter", .ignored = true },
        OFFSETS("ParticleOffsets"),
        OFFSETS("ExceptionOffsets") } },
    { "GBSAOBCForce", 2, read_gb_settings, { ROWS("Particles", "Particle", ERG_GB, "q", "r", "scale") } },
    NO_ENERGY("CMMotionRemover"),
    NO_ENERGY("AndersenThermostat"),
    NO_ENERGY("MonteCarloBarostat"),
    NO_ENERGY("MonteCarloAnisotropicBarostat"),
    NO_ENERGY("MonteCarloFlexibleBarostat"),
    NO_ENERGY("MonteCarloMembraneBarostat"),
    NO_ENERGY("RPMDMonteCarloBarostat"),
};
// clang-format on

static const struct erg_openmm_list *find_list(const struct erg_openmm_list lists[MAX_LISTS], const char *name)
{
    for (int i = 0; i < MAX_LISTS && lists[i].name; i++)
        if (strcmp(lists[i].name, name) == 0)
            return &lists[i];
    return NULL;
}

const struct erg_openmm_list *erg__openmm_system_list(const char *name)
{
    return find_list(system_lists, name);
}

const struct erg_openmm_list *erg__openmm_force_list(const struct erg_openmm_system *system, const char *name)
{
    return find_list(system->force->lists, name);
}

int erg__openmm_check_root(const struct erg_xml_element *element)
{
    const char *type = find_attribute(element, "type"); /* OpenMM goes by this; the root's name is free. */
    if (!type)
        type = element->name;
    if (strcmp(type, "ForceField") == 0)
        return ERG_FAIL(ERG_E_FILE, "this is an OpenMM ForceField, not a System; apply it to a topology with "
                                    "createSystem(), and save the result with XmlSerializer.serialize()");
    if (strcmp(type, "System") != 0)
        return ERG_FAIL(ERG_E_FILE,
                        "this file holds <%.60s>, not an OpenMM System; save one with XmlSerializer.serialize(system)",
                        type);
    int32_t version = 0;
    return read_version(&version, element, type, SYSTEM_VERSION);
}

static int read_numbers(double *values, const struct erg_xml_element *element, const char *const *names, int count)
{
    int err = 0;
    for (int i = 0; i < count && !err; i++)
        err = read_number(&values[i], element, names[i]);
    return err;
}

int erg__openmm_read_vector(double vector[3], const struct erg_xml_element *element)
{
    static const char *const axes[] = { "x", "y", "z" };
    return read_numbers(vector, element, axes, 3);
}

int erg__openmm_begin_force(struct erg_openmm_system *system, const struct erg_xml_element *element)
{
    const char *type = find_attribute(element, "type");
    if (!type)
        return missing_attribute(element, "type");
    const struct erg_openmm_force *force = forces;
    while (force < forces + ERG_COUNT(forces) && strcmp(force->type, type) != 0)
        force++;
    if (force == forces + ERG_COUNT(forces))
        return ERG_FAIL(ERG_E_UNSUPPORTED,
                        "%.60s is not supported; remove it from the System to get the energy of the other forces",
                        type);
    system->force = force;
    system->flags = 0;
    int32_t version = 0;
    int err = read_version(&version, element, type, force->newest_version);
    return err || !force->read_settings ? err : force->read_settings(system, element, version);
}

int erg__openmm_add_row(struct erg_openmm_system *system, const struct erg_openmm_list *list,
                        const struct erg_xml_element *element)
{
    static const char *const atom_names[] = { "p1", "p2", "p3", "p4" };
    if (list->ignored)
        return 0;
    if (list->refusal)
        return ERG_FAIL(ERG_E_UNSUPPORTED, "%s are not supported; fold them into the force's own values",
                        list->refusal);
    if (list->table == ERG_MASSES && system->model->tables[ERG_MASSES].count == ERG_MAX_ATOMS)
        return ERG_FAIL(ERG_E_LIMIT, "the System is past the limit of %d atoms", ERG_MAX_ATOMS);
    const struct erg_table_shape *shape = &erg__tables[list->table];
    int32_t atoms[ERG_COUNT(atom_names)];
    double values[ERG_COUNT(list->values)];
    int err = read_numbers(values, element, list->values, shape->values);
    for (int i = 0; i < shape->atoms && !err; i++)
        err = read_integer(&atoms[i], element, atom_names[i]);
    if (err)
        return err;
    return erg__model_add(system->model, list->table, 1, shape->atoms ? atoms : NULL, values,
                          shape->bonded ? system->flags : 0);
}

static int check_particles(const struct erg_model *model, enum erg_table table, const char *type)
{
    if (model->tables[table].count == model->atoms)
        return 0;
    return ERG_FAIL(ERG_E_MODEL, "the %s has %zu particles and the System has %zu; it needs one for each", type,
                    model->tables[table].count, model->atoms);
}

int erg__openmm_finish(struct erg_openmm_system *system)
{
    if (!system->model->tables[ERG_MASSES].count)
        return ERG_FAIL(ERG_E_MODEL, "the System has no particles");
    int err = system->has_nonbonded ? check_particles(system->model, ERG_NONBONDED, "NonbondedForce") : 0;
    if (!err && system->has_gb)
        err = check_particles(system->model, ERG_GB, "GBSAOBCForce");
    return err ? err : erg__model_validate(system->model);
}
