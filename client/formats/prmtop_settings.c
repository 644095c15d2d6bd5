/* The box of a prmtop, and the method that the caller's options choose for it. */
#include "client/formats/prmtop.h"
#include "client/formats/unit_cell.h"

#include <math.h>
#include <string.h>

#define DEFAULT_CUTOFF 0.9
#define OCTAHEDRON_ANGLE 109.4712206
#define ANGLE_TOLERANCE 0.01 /* degrees */

/* The section has one angle, which stands for all three as it does in OpenMM. */
static int set_box(struct erg_model *model, const double dimensions[4])
{
    double angle = dimensions[0];
    int err =
        erg__box_from_cell(model->box, &dimensions[1], ERG_ANGSTROMS_PER_NM, (const double[]){ angle, angle, angle });
    if (err || angle == 90 || fabs(angle - OCTAHEDRON_ANGLE) < ANGLE_TOLERANCE)
        return err;
    return erg__model_note(model, "the topology states one angle of its box, %g degrees, which was taken for all three",
                           angle);
}

static bool is_named(const char *given, enum erg_method method)
{
    return strcasecmp(given, erg__method_names[method]) == 0;
}

/* Implicit solvent is not periodic unless the caller names a method: a stripped topology often keeps its box. */
static int choose_method(const struct erg_read_options *options, bool has_box, enum erg_method *method)
{
    if (!options->method) {
        *method = has_box && !options->implicit ? ERG_PME
                  : options->cutoff != 0        ? ERG_CUTOFF_NONPERIODIC
                                                : ERG_NO_CUTOFF;
        return 0;
    }
    for (*method = ERG_NO_CUTOFF; !is_named(options->method, *method); ++*method)
        if (*method == ERG_LJPME)
            return ERG_FAIL(ERG_E_ARGUMENT,
                            "there is no method \"%.40s\"; choose nocutoff, cutoff, ewald, pme or ljpme",
                            options->method);
    if (*method == ERG_CUTOFF_NONPERIODIC && has_box)
        *method = ERG_CUTOFF_PERIODIC;
    if (*method >= ERG_EWALD && !has_box)
        return ERG_FAIL(ERG_E_BOX,
                        "the method %s needs a box, and the topology has none; give a box, or choose another method",
                        erg__method_names[*method]);
    return 0;
}

/* An option that would have no effect is more likely a mistake than a wish. */
static int check_options(const struct erg_read_options *options, enum erg_method method)
{
    bool pinned = options->pme_alpha != 0 || options->pme_grid[0] || options->pme_grid[1] || options->pme_grid[2];
    if (method == ERG_NO_CUTOFF && options->cutoff != 0)
        return ERG_FAIL(ERG_E_ARGUMENT, "the method nocutoff takes no cutoff; leave one of them out");
    if (method == ERG_NO_CUTOFF && options->switch_distance != 0)
        return ERG_FAIL(ERG_E_ARGUMENT, "a switch needs a cutoff, and the method is nocutoff; give a cutoff too");
    if (pinned && method < ERG_PME)
        return ERG_FAIL(ERG_E_ARGUMENT, "a PME alpha and grid need the method pme or ljpme, and the method is %s",
                        erg__method_names[method]);
    if (options->salt != 0 && !options->implicit)
        return ERG_FAIL(ERG_E_ARGUMENT, "salt needs an implicit solvent; choose one, or leave the salt out");
    if (!(options->salt >= 0))
        return ERG_FAIL(ERG_E_ARGUMENT, "the salt is %g mol/l; it must be at least 0", options->salt);
    return 0;
}

static int apply_options(struct erg_model *model, const struct erg_read_options *options, bool has_box)
{
    enum erg_method method = ERG_NO_CUTOFF;
    int err = choose_method(options, has_box, &method);
    if (!err)
        err = check_options(options, method);
    const double chosen[ERG_SETTING_COUNT] = {
        [ERG_METHOD] = method,
        [ERG_CUTOFF] = options->cutoff == 0 && method != ERG_NO_CUTOFF ? DEFAULT_CUTOFF : options->cutoff,
        [ERG_SWITCH] = options->switch_distance,
        [ERG_PME_ALPHA] = options->pme_alpha,
        [ERG_PME_NX] = options->pme_grid[0],
        [ERG_PME_NY] = options->pme_grid[1],
        [ERG_PME_NZ] = options->pme_grid[2],
    };
    for (int setting = 0; setting < ERG_SETTING_COUNT && !err; setting++)
        if (chosen[setting] != 0)
            err = erg__model_set(model, setting, chosen[setting]);
    if (!err && has_box && options->implicit && !options->method)
        err = erg__model_note(model, "with implicit solvent the box is not used, unless the method is given as cutoff");
    return err;
}

void erg__prmtop_settings(struct erg_prmtop *prmtop)
{
    struct erg_sections *file = &prmtop->file;
    const struct erg_read_options *options = prmtop->options;
    if (options->box) {
        file->error = erg__model_set_box(prmtop->model, options->box);
    } else if (prmtop->pointers[ERG_IFBOX]) {
        const struct erg_section *dimensions = erg__section_numbers(file, "BOX_DIMENSIONS", 4);
        if (dimensions)
            erg__section_blame(file, dimensions, 0, set_box(prmtop->model, dimensions->values));
    }
    if (!file->error)
        file->error = apply_options(prmtop->model, options, options->box || prmtop->pointers[ERG_IFBOX]);
}
