#include "protocol/mesh_step.h"

#include "protocol/tail.h"

#include <math.h>
#include <string.h>

#define WORD_BUDGET 0x1p31
#define LARGEST_SHARE 0.22 /* of an atom, at one point. The spline gives 0.215, and the rest is for rounding. */
#define LEAST_LOAD 0x1p-40
#define BIN_SHIFT 21 /* leaves a float's sign, its exponent and two more bits */
#define BINS_A_SIGN 1024

double erg__mesh_weight(const double row[3], bool dispersion)
{
    return dispersion ? erg__root_c6(row) : row[0] * sqrt(ERG_COULOMB);
}

static uint32_t bin_of(float weight)
{
    uint32_t bits;
    memcpy(&bits, &weight, sizeof bits);
    return bits >> BIN_SHIFT;
}

/* Just above the lightest of the heaviest batch, which makes the bound tight; 0 if all fit in one. */
static double usual_weight(const uint32_t counts[BINS_A_SIGN], uint32_t batch)
{
    for (uint32_t bin = BINS_A_SIGN - 1, heavier = 0; bin > 0; bin--)
        if ((heavier += counts[bin]) > batch) {
            const uint32_t bits = (bin + 1) << BIN_SHIFT;
            float weight;
            memcpy(&weight, &bits, sizeof weight);
            return weight;
        }
    return 0;
}

struct erg_mesh_load erg__mesh_load(const struct erg_model *model, bool dispersion)
{
    const struct erg_rows *rows = &model->tables[ERG_NONBONDED];
    struct erg_mesh_load load = { 0 };
    const uint32_t batch = erg__spread_batch(model);
    if (rows->count > batch) {
        uint32_t counts[2 * BINS_A_SIGN] = { 0 };
        for (size_t atom = 0; atom < rows->count; atom++)
            counts[bin_of((float)erg__mesh_weight(rows->values + 3 * atom, dispersion))]++;
        for (size_t sign = 0; sign < 2; sign++) {
            load.usual[sign] = usual_weight(counts + sign * BINS_A_SIGN, batch);
            load.most[sign] = batch * load.usual[sign];
        }
    }
    for (size_t atom = 0; atom < rows->count; atom++)
        erg__mesh_load_add(&load, erg__mesh_weight(rows->values + 3 * atom, dispersion));
    return load;
}

void erg__mesh_load_add(struct erg_mesh_load *load, double weight)
{
    load->most[0] += ERG_MAX(weight - load->usual[0], 0);
    load->most[1] += ERG_MAX(-weight - load->usual[1], 0);
}

double erg__mesh_step(const struct erg_mesh_load *load)
{
    const double most = fmax(fmax(load->most[0], load->most[1]), LEAST_LOAD);
    return ldexp(2, ilogb(most * LARGEST_SHARE / WORD_BUDGET));
}
