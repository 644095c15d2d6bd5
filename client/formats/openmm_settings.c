/* The settings of OpenMM's NonbondedForce and GBSAOBCForce. */
#include "client/formats/openmm.h"

static int read_setting(struct erg_model *model, enum erg_setting setting, const struct erg_xml_element *element,
                        const char *name)
{
    double value = 0;
    int err = erg__xml_number(&value, element, name);
    return err ? err : erg__model_set(model, setting, value);
}

static int check_agreement(const struct erg_openmm_system *system, double old_method, double old_cutoff)
{
    double method = system->model->settings[ERG_METHOD];
    if (ERG_MAX(method, old_method) >= ERG_EWALD)
        return ERG_FAIL(ERG_E_UNSUPPORTED,
                        "a %s together with Ewald, PME or LJPME is not supported; use a cutoff, or none",
                        system->gb_force);
    if (method == old_method && system->model->settings[ERG_CUTOFF] == old_cutoff)
        return 0;
    return ERG_FAIL(ERG_E_UNSUPPORTED,
                    "a %s whose %s differs from the NonbondedForce's is not supported; give both the same",
                    system->gb_force, method != old_method ? "method" : "cutoff");
}

/* A model has one method and one cutoff: the first pair force sets them, and the other must agree. */
static int read_method(struct erg_openmm_system *system, const struct erg_xml_element *element, int32_t last_method)
{
    double *settings = system->model->settings, old_method = settings[ERG_METHOD], old_cutoff = settings[ERG_CUTOFF];
    int32_t method = 0;
    int err = erg__xml_integer(&method, element, "method");
    if (err)
        return err;
    if (method < ERG_NO_CUTOFF || method > last_method)
        return ERG_FAIL(ERG_E_UNSUPPORTED, "%s with method %d is not supported; the known methods are 0 to %d",
                        system->force, method, last_method);
    settings[ERG_METHOD] = method;
    if (method != ERG_NO_CUTOFF)
        err = read_setting(system->model, ERG_CUTOFF, element, "cutoff");
    return err || !system->has_nonbonded || !system->gb_force ? err : check_agreement(system, old_method, old_cutoff);
}

static int read_cutoff_settings(struct erg_model *model, const struct erg_xml_element *element)
{
    bool switched = false, dispersion = true;
    int err =
        model->settings[ERG_METHOD] < ERG_EWALD ? read_setting(model, ERG_RF_DIELECTRIC, element, "rfDielectric") : 0;
    if (!err)
        err = erg__xml_flag(&dispersion, element, "dispersionCorrection", true);
    model->settings[ERG_DISPERSION_CORRECTION] = dispersion;
    if (!err)
        err = erg__xml_flag(&switched, element, "useSwitchingFunction", false);
    if (err || !switched)
        return err;
    err = read_setting(model, ERG_SWITCH, element, "switchingDistance");
    if (!err && model->settings[ERG_SWITCH] < 0)
        return ERG_FAIL(ERG_E_MODEL, "useSwitchingFunction is on and switchingDistance is not set; set one");
    return err;
}

/* With an alpha of 0 OpenMM ignores the sizes, and goes by the tolerance. */
static int read_mesh(struct erg_model *model, const struct erg_xml_element *element, enum erg_setting alpha,
                     const char *const names[4])
{
    bool can_pin = model->settings[ERG_METHOD] != ERG_EWALD && erg__xml_find(element, names[0]);
    int err = can_pin ? read_setting(model, alpha, element, names[0]) : 0;
    if (!err && model->settings[alpha] == 0)
        return read_setting(model, ERG_EWALD_TOLERANCE, element, "ewaldTolerance");
    for (int i = 1; i <= 3 && !err; i++)
        err = read_setting(model, alpha + i, element, names[i]);
    return err;
}

int erg__openmm_begin_nonbonded(struct erg_openmm_system *system, const struct erg_openmm_step *step)
{
    static const char *const coulomb[] = { "alpha", "nx", "ny", "nz" };
    static const char *const dispersion[] = { "ljAlpha", "ljnx", "ljny", "ljnz" };
    if (system->has_nonbonded)
        return ERG_FAIL(ERG_E_UNSUPPORTED, "a second NonbondedForce is not supported; merge the two");
    system->has_nonbonded = true;
    bool direct_space = true;
    int err = read_method(system, step->element, ERG_LJPME);
    if (!err)
        err = erg__xml_flag(&direct_space, step->element, "includeDirectSpace", false);
    if (!err && !direct_space)
        return ERG_FAIL(ERG_E_UNSUPPORTED, "a NonbondedForce with includeDirectSpace off is not supported");
    double method = system->model->settings[ERG_METHOD];
    if (!err && method != ERG_NO_CUTOFF)
        err = read_cutoff_settings(system->model, step->element);
    if (!err && method >= ERG_EWALD)
        err = read_mesh(system->model, step->element, ERG_PME_ALPHA, coulomb);
    if (!err && method == ERG_LJPME)
        err = read_mesh(system->model, step->element, ERG_LJPME_ALPHA, dispersion);
    return err;
}

int erg__openmm_begin_gb(struct erg_openmm_system *system, const struct erg_xml_element *element)
{
    if (system->gb_force)
        return ERG_FAIL(ERG_E_UNSUPPORTED, "a second %s is not supported; keep one GB force", system->force);
    system->gb_force = system->force;
    return read_method(system, element, ERG_CUTOFF_PERIODIC);
}

int erg__openmm_begin_obc(struct erg_openmm_system *system, const struct erg_openmm_step *step)
{
    int err = erg__openmm_begin_gb(system, step->element);
    if (!err)
        err = read_setting(system->model, ERG_SOLUTE_DIELECTRIC, step->element, "soluteDielectric");
    if (!err)
        err = read_setting(system->model, ERG_SOLVENT_DIELECTRIC, step->element, "solventDielectric");
    if (!err && system->version >= 2)
        err = read_setting(system->model, ERG_SURFACE_TENSION, step->element, "surfaceAreaEnergy");
    return err;
}
