/* The tables of the reciprocal sums: PME's meshes, or plain Ewald's waves. None depends on the box. */
#include "kernels/plan/draft.h"

#include <math.h>

#define WAVE_BUDGET 0x1p50 /* What all the weights together come to at most, in steps: no word can wrap. */
#define WAVE_WORK 45       /* for an atom and 32 waves, or a wave and 32 atoms */
#define WAVE_CHUNKS 64

static double weight_of(const struct erg_draft *draft, bool dispersion, size_t atom)
{
    return erg__mesh_weight(draft->model->tables[ERG_NONBONDED].values + 3 * atom, dispersion);
}

/* The waves' sums have digits enough for any charge that a varying atom may bring. */
static double step_of_waves(const struct erg_draft *draft)
{
    double largest = erg__atoms_vary(&draft->plan) ? ERG_GREATEST_CHARGE_WORD : 0x1p-40;
    for (size_t atom = 0; atom < draft->plan.atoms; atom++)
        largest = fmax(largest, fabs(weight_of(draft, false, atom)));
    return exp2(ceil(log2(largest * draft->plan.atoms / WAVE_BUDGET)));
}

/* Where atoms vary, each frame brings the step. */
static double step_of_mesh(const struct erg_draft *draft, bool dispersion)
{
    const struct erg_mesh_load load = erg__mesh_load(draft->model, dispersion);
    return erg__atoms_vary(&draft->plan) ? 1 : erg__mesh_step(&load);
}

static void draft_weights(struct erg_draft *draft, struct erg_mesh *mesh, bool dispersion)
{
    mesh->step = (float)(draft->plan.mesh_count ? step_of_mesh(draft, dispersion) : step_of_waves(draft));
    double *weights = erg__draft_reals(draft, draft->plan.padded + ERG_BLOCK, &mesh->weights);
    for (size_t atom = 0; weights && atom < draft->plan.atoms; atom++)
        weights[atom] = weight_of(draft, dispersion, atom) / mesh->step;
}

static uint16_t rough_part(uint32_t size)
{
    for (uint32_t factor = 2; factor <= 7; factor++)
        while (size % factor == 0)
            size /= factor;
    return (uint16_t)size;
}

static void draft_roots(struct erg_draft *draft, struct erg_mesh *mesh, int axis)
{
    size_t size = mesh->size[axis];
    double *roots = erg__draft_reals(draft, 2 * size, &mesh->roots[axis]);
    for (size_t k = 0; roots && k < size; k++) {
        roots[2 * k] = cos(2 * M_PI * (double)k / (double)size);
        roots[2 * k + 1] = -sin(2 * M_PI * (double)k / (double)size);
    }
}

/* The squared modulus of the transform of the spline, whose values at whole numbers are (1, 11, 11, 1) / 24. */
static double spline_modulus(double k, double size)
{
    return pow((11 * cos(M_PI * k / size) + cos(3 * M_PI * k / size)) / 12, 2);
}

struct wave {
    double number, mirror, weight; /* `mirror` is minus the number of the opposite wave */
};

static struct wave wave_of(uint32_t k, uint32_t size)
{
    double modulus = spline_modulus(k, size), number = k < (size + 1) / 2 ? k : (double)k - size;
    if (modulus < 1e-7) /* It vanishes at the highest wave number. OpenMM takes its neighbours' mean. */
        modulus = (spline_modulus(k - 1.0, size) + spline_modulus(k + 1.0, size)) / 2;
    return (struct wave){ number, 2 * k == size ? -number : number, 1 / modulus };
}

static void draft_planes(struct erg_draft *draft, struct erg_mesh *mesh)
{
    size_t stride = ERG_ROUND_UP(mesh->size[0], ERG_BLOCK);
    double *planes = erg__draft_reals(draft, ERG_PLANE_COLUMNS * stride, &mesh->plane_columns);
    for (uint32_t x = 0; planes && x < mesh->size[0]; x++) {
        struct wave a = wave_of(x, mesh->size[0]);
        planes[ERG_WAVE_A * stride + x] = a.number;
        planes[ERG_MIRROR_A * stride + x] = a.mirror;
        planes[ERG_PLANE_WEIGHT * stride + x] = a.weight;
    }
}

static void draft_lines(struct erg_draft *draft, struct erg_mesh *mesh)
{
    uint32_t half = mesh->size[2] / 2 + 1;
    mesh->lines = mesh->size[1] * half;
    /* Two tables of complex doubles, whose pitch may have a line to spare. */
    uint32_t fitting = draft->plan.worker_bytes / (4 * mesh->size[0] * (uint32_t)sizeof(double));
    mesh->piece_lines = ERG_MAX(ERG_MIN(draft->grain.piece_lines, fitting - 1), 1);
    size_t stride = ERG_ROUND_UP(mesh->lines, ERG_BLOCK);
    double *lines = erg__draft_reals(draft, ERG_LINE_COLUMNS * stride, &mesh->line_columns);
    for (uint32_t line = 0; lines && line < mesh->lines; line++) {
        struct wave b = wave_of(line / half, mesh->size[1]), c = wave_of(line % half, mesh->size[2]);
        const double columns[ERG_LINE_COLUMNS] = {
            [ERG_WAVE_B] = b.number,
            [ERG_WAVE_C] = c.number,
            [ERG_MIRROR_B] = b.mirror,
            [ERG_MIRROR_C] = c.mirror,
            [ERG_LINE_WEIGHT] = b.weight * c.weight,
            [ERG_LINE_COUNT] = 2 * (line % half) % mesh->size[2] ? 2 : 1,
        };
        for (size_t k = 0; k < ERG_LINE_COLUMNS; k++)
            lines[k * stride + line] = columns[k];
    }
}

static void draft_mesh(struct erg_draft *draft, bool dispersion)
{
    struct erg_mesh_choice choice = erg__model_mesh(draft->model, dispersion);
    struct erg_mesh *mesh = &draft->plan.meshes[draft->plan.mesh_count++];
    for (int axis = 0; axis < 3; axis++) {
        mesh->size[axis] = (uint32_t)choice.size[axis];
        mesh->rough[axis] = rough_part(mesh->size[axis]);
        draft_roots(draft, mesh, axis);
    }
    mesh->batch = erg__spread_batch(draft->model);
    draft_planes(draft, mesh);
    draft_lines(draft, mesh);
    draft_weights(draft, mesh, dispersion);
}

/* In the order of a, then b, then c, the waves after zero are the mirrors of those before it. Padding is zero. */
static void draft_waves(struct erg_draft *draft)
{
    struct erg_mesh_choice choice = erg__model_mesh(draft->model, false);
    struct erg_mesh *mesh = draft->plan.meshes;
    uint32_t across[3];
    for (int axis = 0; axis < 3; axis++)
        across[axis] = 2 * (uint32_t)choice.size[axis] - 1;
    uint32_t waves = across[0] * across[1] * across[2] / 2;
    mesh->size[0] = 1;
    mesh->lines = ERG_ROUND_UP(waves, ERG_BLOCK);
    draft->plan.sum_words += 2 * mesh->lines;
    draft_weights(draft, mesh, false);
    double *numbers = erg__draft_reals(draft, (size_t)3 * mesh->lines, &mesh->line_columns);
    for (uint32_t wave = 0; numbers && wave < waves; wave++)
        for (uint32_t axis = 3, rest = wave; axis--; rest /= across[axis])
            numbers[axis * mesh->lines + wave] = (int32_t)(rest % across[axis]) - (choice.size[axis] - 1);
}

void erg__draft_meshes(struct erg_draft *draft)
{
    if (!(draft->plan.features & ERG_HAS_EWALD) || draft->grain.direct_only)
        return;
    if (draft->model->settings[ERG_METHOD] == ERG_EWALD)
        draft_waves(draft);
    else
        draft_mesh(draft, false);
    if (draft->plan.features & ERG_HAS_DISPERSION_MESH)
        draft_mesh(draft, true);
}

void erg__draft_wave_units(struct erg_draft *draft, enum erg_unit_kind kind)
{
    uint32_t atoms = draft->plan.atoms, waves = draft->plan.mesh_count ? 0 : draft->plan.meshes[0].lines;
    uint32_t own = kind == ERG_UNIT_WAVE_FORCES ? atoms : waves;
    uint32_t others = kind == ERG_UNIT_WAVE_FORCES ? waves : kind == ERG_UNIT_WAVE_SUMS ? atoms : 1;
    uint32_t chunk = ERG_MAX(2 * ERG_BLOCK, others / WAVE_CHUNKS);
    for (uint32_t other = 0; other < others; other += chunk) {
        struct erg_span_unit span = { kind, ERG_BLOCK, 0, other, ERG_MIN(chunk, others - other) };
        erg__draft_spans(draft, span, own, WAVE_WORK * (span.others + 2));
    }
}
