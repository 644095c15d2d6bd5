/* The reciprocal sum of an Ewald method. The error estimates are those in the theory chapter of OpenMM's user guide,
 * so that a file which pins nothing gets the same sum here as there. */
#include "protocol/cell.h"
#include "protocol/model_rules.h"

#include <math.h>

#define FLAT_BOX 1e-9 /* the volume, as a share of the product of the vectors' lengths */
#define SMALLEST_CHOSEN_MESH 6
#define USUAL_WAVE_COUNT 10

static double length(const double v[3])
{
    return sqrt(erg__dot(v, v));
}

void erg__box_heights(const double box[9], double heights[3])
{
    const double *a = box, *b = box + 3, *c = box + 6;
    const double normal[3] = { a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0] };
    double volume = fabs(erg__dot(normal, c));
    bool flat = volume <= FLAT_BOX * length(a) * length(b) * length(c);
    heights[0] = flat ? 0 : length(a);
    heights[1] = flat ? 0 : length(normal) / length(a);
    heights[2] = flat ? 0 : volume / length(normal);
}

/* `span` is alpha times the height of the box. */
static double truncation_error(int waves, double span)
{
    double phase = M_PI * waves / span;
    return waves * sqrt(span) / 20 * exp(-phase * phase);
}

/* The estimate rises before it falls, so the search starts where OpenMM's does. The count is odd, as there. */
static int32_t choose_waves(double span, double tolerance)
{
    int waves = USUAL_WAVE_COUNT;
    while (waves <= ERG_MAX_MESH && truncation_error(waves, span) > tolerance)
        waves++;
    while (waves > 1 && truncation_error(waves - 1, span) < tolerance)
        waves--;
    return waves | 1;
}

static int32_t choose_points(double span, double tolerance, bool dispersion)
{
    double points = ceil((dispersion ? 1 : 2) * span / (3 * pow(tolerance, 0.2)));
    return (int32_t)fmin(fmax(points, SMALLEST_CHOSEN_MESH), INT32_MAX);
}

/* A size is 0 where neither the settings nor a box give it. */
struct erg_mesh_choice erg__model_mesh(const struct erg_model *model, bool dispersion)
{
    const double *settings = model->settings, *pinned = &settings[dispersion ? ERG_LJPME_ALPHA : ERG_PME_ALPHA];
    double tolerance = settings[ERG_EWALD_TOLERANCE], heights[3];
    struct erg_mesh_choice mesh = { .alpha = pinned[0] };
    if (mesh.alpha == 0)
        mesh.alpha = 1 / settings[ERG_CUTOFF] * sqrt(-log(2 * tolerance));
    erg__box_heights(model->box, heights);
    for (int axis = 0; axis < 3; axis++) {
        double span = mesh.alpha * heights[axis];
        if (pinned[1 + axis] != 0 || span == 0)
            mesh.size[axis] = (int32_t)pinned[1 + axis];
        else if (settings[ERG_METHOD] == ERG_EWALD)
            mesh.size[axis] = choose_waves(span, tolerance);
        else
            mesh.size[axis] = choose_points(span, tolerance, dispersion);
    }
    return mesh;
}

static int check_mesh(const struct erg_model *model, bool dispersion)
{
    struct erg_mesh_choice mesh = erg__model_mesh(model, dispersion);
    const int32_t *size = mesh.size;
    int32_t least = ERG_MIN(size[0], ERG_MIN(size[1], size[2])), most = ERG_MAX(size[0], ERG_MAX(size[1], size[2]));
    double product = (double)size[0] * size[1] * size[2];
    if (!least)
        return ERG_FAIL(ERG_E_BOX,
                        "the model has no box from which to choose its mesh; give it a box, or pin the mesh");
    if (model->settings[ERG_METHOD] == ERG_EWALD) {
        if (most <= ERG_MAX_MESH && product <= ERG_MAX_WAVES)
            return 0;
        return ERG_FAIL(
            ERG_E_LIMIT,
            "an Ewald sum of %d x %d x %d waves is past the limit of %d along a side and %d in all; use PME", size[0],
            size[1], size[2], ERG_MAX_MESH, ERG_MAX_WAVES);
    }
    if (least >= ERG_MIN_MESH && most <= ERG_MAX_MESH && product <= ERG_MAX_MESH_POINTS)
        return 0;
    return ERG_FAIL(ERG_E_LIMIT,
                    "a mesh of %d x %d x %d points is past the limits of %d to %d along a side and %d in all; "
                    "pin another, or change the tolerance or the cutoff",
                    size[0], size[1], size[2], ERG_MIN_MESH, ERG_MAX_MESH, ERG_MAX_MESH_POINTS);
}

int erg__check_meshes(const struct erg_model *model)
{
    double method = model->settings[ERG_METHOD];
    if (method < ERG_EWALD || !erg__model_has_pairs(model))
        return 0;
    int err = check_mesh(model, false);
    return err || method != ERG_LJPME ? err : check_mesh(model, true);
}
