/* The elements of an OpenMM System, and how their rows become the model's. */
#include "client/formats/openmm.h"

#include <stdio.h>
#include <string.h>

#define SYSTEM_VERSION 1
#define ANY_VERSION INT32_MAX
#define MAX_ROW_ATOMS 8

static const char *const atom_names[] = { "p1", "p2", "p3", "p4" };

int erg__openmm_check_version(int32_t *version, const struct erg_xml_element *element, const char *type, int32_t newest)
{
    int err = erg__xml_integer(version, element, "version");
    if (!err && (*version < 1 || *version > newest))
        return ERG_FAIL(ERG_E_UNSUPPORTED, "version %d of %s is not supported; the newest known is %d, from OpenMM 8",
                        *version, type, newest);
    return err;
}

static int begin_system(struct erg_openmm_system *system, const struct erg_openmm_step *step)
{
    const char *type = erg__xml_find(step->element, "type"); /* OpenMM goes by this; the root's name is free. */
    if (!type)
        type = step->element->name;
    if (strcmp(type, "ForceField") == 0)
        return ERG_FAIL(ERG_E_FILE, "this is an OpenMM ForceField, not a System; apply it to a topology with "
                                    "createSystem(), and save the result with XmlSerializer.serialize()");
    if (strcmp(type, "System") != 0)
        return ERG_FAIL(ERG_E_FILE,
                        "this file holds <%.60s>, not an OpenMM System; save one with XmlSerializer.serialize(system)",
                        type);
    return erg__openmm_check_version(&system->version, step->element, type, SYSTEM_VERSION);
}

int erg__openmm_check_particles(const struct erg_model *model, size_t particles, const char *type)
{
    if (particles == model->tables[ERG_MASSES].count)
        return 0;
    return ERG_FAIL(ERG_E_MODEL, "the %s has %zu particles and the System has %zu; it needs one for each", type,
                    particles, model->tables[ERG_MASSES].count);
}

static int end_system(struct erg_openmm_system *system)
{
    const struct erg_model *model = system->model;
    if (!model->tables[ERG_MASSES].count)
        return ERG_FAIL(ERG_E_MODEL, "the System has no particles");
    size_t nonbonded = model->tables[ERG_NONBONDED].count, gb = model->tables[ERG_GB].count;
    int err = system->has_nonbonded ? erg__openmm_check_particles(model, nonbonded, "NonbondedForce") : 0;
    return err || !system->gb_force ? err : erg__openmm_check_particles(model, gb, system->gb_force);
}

static int read_vector(struct erg_openmm_system *system, const struct erg_openmm_step *step)
{
    static const char *const axes[] = { "x", "y", "z" };
    return erg__xml_numbers(&system->model->box[3 * (step->node->name[0] - 'A')], step->element, axes, 3);
}

/* `atoms` are the row's, and its values come from the attributes that the node names. */
static int add_values(struct erg_openmm_system *system, const struct erg_openmm_step *step, const int32_t *atoms)
{
    const struct erg_openmm_node *node = step->node;
    const struct erg_table_shape *shape = &erg__tables[node->table];
    double values[ERG_COUNT(node->values)];
    int err = erg__xml_numbers(values, step->element, node->values, shape->values);
    if (err)
        return err;
    return erg__model_add(system->model, node->table, 1, shape->atoms ? atoms : NULL, values,
                          shape->bonded ? system->flags : 0);
}

static int add_row(struct erg_openmm_system *system, const struct erg_openmm_step *step)
{
    int32_t atoms[ERG_COUNT(atom_names)];
    int err = erg__xml_integers(atoms, step->element, atom_names, erg__tables[step->node->table].atoms);
    return err ? err : add_values(system, step, atoms);
}

static int add_particle(struct erg_openmm_system *system, const struct erg_openmm_step *step)
{
    if (system->model->tables[ERG_MASSES].count == ERG_MAX_ATOMS)
        return ERG_FAIL(ERG_E_LIMIT, "the System is past the limit of %d atoms", ERG_MAX_ATOMS);
    return add_row(system, step);
}

/* The file states no count, so until now the model has had room for any. */
static int end_particles(struct erg_openmm_system *system)
{
    if (system->model->tables[ERG_MASSES].count)
        system->model->atoms = system->model->tables[ERG_MASSES].count;
    return 0;
}

static int32_t last_particle(const struct erg_openmm_system *system)
{
    return (int32_t)system->model->tables[ERG_MASSES].count - 1;
}

static int add_site(struct erg_openmm_system *system, const struct erg_openmm_step *step)
{
    int32_t atoms[ERG_COUNT(atom_names)] = { last_particle(system) };
    int err = erg__xml_integers(atoms + 1, step->element, atom_names, erg__tables[step->node->table].atoms - 1);
    return err ? err : add_values(system, step, atoms);
}

/* Returns 1, 0 if the site has no such parent, or an error. */
static int add_local_parent(struct erg_openmm_system *system, const struct erg_xml_element *element, int number)
{
    static const char *const stems[] = { "p", "wo", "wx", "wy" };
    char names[ERG_COUNT(stems)][16];
    for (size_t i = 0; i < ERG_COUNT(stems); i++)
        snprintf(names[i], sizeof names[i], "%s%d", stems[i], number);
    if (!erg__xml_find(element, names[0]))
        return 0;
    int32_t atoms[2] = { last_particle(system) };
    double weights[3];
    int err = erg__xml_integer(&atoms[1], element, names[0]);
    if (!err)
        err = erg__xml_numbers(weights, element, (const char *const[]){ names[1], names[2], names[3] }, 3);
    if (!err)
        err = erg__model_add(system->model, ERG_LOCAL_SITE_PARENTS, 1, atoms, weights, 0);
    return err ? err : 1;
}

static int add_local_site(struct erg_openmm_system *system, const struct erg_openmm_step *step)
{
    int result = 1;
    for (int number = 1; result == 1 && number <= ERG_MAX_ROWS_AN_ATOM; number++)
        result = add_local_parent(system, step->element, number);
    return result < 0 ? result : add_site(system, step);
}

static int begin_bonded(struct erg_openmm_system *system, const struct erg_openmm_step *step)
{
    bool periodic = false;
    int err = erg__xml_flag(&periodic, step->element, "usesPeriodic", system->version >= 2);
    system->flags = periodic ? ERG_PERIODIC : 0;
    system->first_map = system->model->tables[ERG_CMAP_SIZES].count;
    return err;
}

static int end_map(struct erg_openmm_system *system)
{
    const struct erg_rows *sizes = &system->model->tables[ERG_CMAP_SIZES];
    size_t size = (size_t)sizes->values[sizes->count - 1];
    size_t points = system->model->tables[ERG_CMAP_ENERGIES].count - system->map_points;
    system->map_points += points;
    if (points == size * size)
        return 0;
    return ERG_FAIL(ERG_E_MODEL, "a <Map> of size %zu has %zu energies; it needs %zu", size, points, size * size);
}

static int add_cmap(struct erg_openmm_system *system, const struct erg_openmm_step *step)
{
    static const char *const names[MAX_ROW_ATOMS] = { "a1", "a2", "a3", "a4", "b1", "b2", "b3", "b4" };
    size_t maps = system->model->tables[ERG_CMAP_SIZES].count - system->first_map;
    int32_t atoms[MAX_ROW_ATOMS], map = 0;
    int err = erg__xml_integers(atoms, step->element, names, MAX_ROW_ATOMS);
    if (!err)
        err = erg__xml_integer(&map, step->element, "map");
    if (err)
        return err;
    if (map < 0 || (size_t)map >= maps)
        return ERG_FAIL(ERG_E_MODEL, "map %d is out of range: this force has %zu maps, numbered from 0", map, maps);
    double index = (double)system->first_map + map;
    return erg__model_add(system->model, ERG_CMAPS, 1, atoms, &index, system->flags);
}

// clang-format off
#define ROW(row, read, into, ...) .name = (row), .begin = (read), .table = (into), .values = { __VA_ARGS__ }
#define ROWS(list, row, into, ...) ERG_LIST(list, { ROW(row, add_row, into, __VA_ARGS__) })
#define OFFSETS(list, into) ERG_LIST(list, { ROW("Offset", erg__openmm_add_offset, into, "q", "sig", "eps") })
#define FORCE(type, version, read) .name = (type), .newest_version = (version), .begin = (read)
#define BONDED(type, ...) { FORCE(type, 2, begin_bonded), ERG_CHILDREN(__VA_ARGS__) }
#define CUSTOM(type, version, custom_kind) { FORCE(type, version, erg__openmm_begin_custom), \
    .end = erg__openmm_end_custom, .kind = (custom_kind), .children = erg__openmm_custom_lists[custom_kind] }
#define NO_ENERGY(type) { FORCE(type, ANY_VERSION, NULL) }
#define VECTOR(letter) { .name = (letter), .begin = read_vector }

static const struct erg_openmm_node sites[] = {
    { ROW("TwoParticleAverageSite", add_site, ERG_PAIR_SITES, "w1", "w2") },
    { ROW("ThreeParticleAverageSite", add_site, ERG_AVERAGE_SITES, "w1", "w2", "w3") },
    { ROW("OutOfPlaneSite", add_site, ERG_OUT_OF_PLANE_SITES, "w12", "w13", "wc") },
    { ROW("LocalCoordinatesSite", add_local_site, ERG_LOCAL_SITES, "pos1", "pos2", "pos3") },
    { 0 },
};

static const struct erg_openmm_node forces[] = {
    BONDED("HarmonicBondForce", ROWS("Bonds", "Bond", ERG_BONDS, "d", "k")),
    BONDED("HarmonicAngleForce", ROWS("Angles", "Angle", ERG_ANGLES, "a", "k")),
    BONDED("PeriodicTorsionForce", ROWS("Torsions", "Torsion", ERG_TORSIONS, "periodicity", "phase", "k")),
    BONDED("RBTorsionForce", ROWS("Torsions", "Torsion", ERG_RB_TORSIONS, "c0", "c1", "c2", "c3", "c4", "c5")),
    BONDED("CMAPTorsionForce",
           ERG_LIST("Maps", { ROW("Map", add_row, ERG_CMAP_SIZES, "size"), .end = end_map,
                              ERG_CHILDREN({ ROW("Energy", add_row, ERG_CMAP_ENERGIES, "e") }) }),
           ERG_LIST("Torsions", { .name = "Torsion", .begin = add_cmap })),
    { FORCE("NonbondedForce", 4, erg__openmm_begin_nonbonded),
      ERG_CHILDREN(ROWS("Particles", "Particle", ERG_NONBONDED, "q", "sig", "eps"),
                   ROWS("Exceptions", "Exception", ERG_EXCEPTIONS, "q", "sig", "eps"),
                   ERG_LIST("GlobalParameters", { .name = "Parameter", .begin = erg__openmm_declare_parameter }),
                   OFFSETS("ParticleOffsets", ERG_ATOM_OFFSETS),
                   OFFSETS("ExceptionOffsets", ERG_EXCEPTION_OFFSETS)) },
    { FORCE("GBSAOBCForce", 2, erg__openmm_begin_obc),
      ERG_CHILDREN(ROWS("Particles", "Particle", ERG_GB, "q", "r", "scale")) },
    { FORCE("CustomGBForce", 2, erg__openmm_begin_custom_gb), .end = erg__openmm_end_custom_gb,
      .children = erg__openmm_custom_gb_lists },
    CUSTOM("CustomBondForce", 3, ERG_CUSTOM_BOND),
    CUSTOM("CustomAngleForce", 3, ERG_CUSTOM_ANGLE),
    CUSTOM("CustomTorsionForce", 3, ERG_CUSTOM_TORSION),
    CUSTOM("CustomExternalForce", 1, ERG_CUSTOM_EXTERNAL),
    CUSTOM("CustomNonbondedForce", 3, ERG_CUSTOM_NONBONDED),
    CUSTOM("CustomCompoundBondForce", 3, ERG_CUSTOM_COMPOUND_BOND),
    CUSTOM("CustomCentroidBondForce", 3, ERG_CUSTOM_CENTROID_BOND),
    NO_ENERGY("CMMotionRemover"),
    NO_ENERGY("AndersenThermostat"),
    NO_ENERGY("MonteCarloBarostat"),
    NO_ENERGY("MonteCarloAnisotropicBarostat"),
    NO_ENERGY("MonteCarloFlexibleBarostat"),
    NO_ENERGY("MonteCarloMembraneBarostat"),
    NO_ENERGY("RPMDMonteCarloBarostat"),
    { 0 },
};

const struct erg_openmm_node erg__openmm_root = {
    .name = "System", .begin = begin_system, .end = end_system,
    ERG_CHILDREN(ERG_LIST("PeriodicBoxVectors", VECTOR("A"), VECTOR("B"), VECTOR("C")),
                 { .name = "Particles", .end = end_particles,
                   ERG_CHILDREN({ ROW("Particle", add_particle, ERG_MASSES, "mass"), .children = sites }) },
                 ROWS("Constraints", "Constraint", ERG_CONSTRAINTS, "d"),
                 { .name = "Forces", .children = forces, .holds_forces = true }),
};
// clang-format on
