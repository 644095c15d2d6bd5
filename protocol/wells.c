#include "protocol/wells.h"

#include "protocol/tail.h"

#include <math.h>

void erg__wells_init(struct erg_wells *wells, const struct erg_model *model)
{
    const struct erg_rows *types = &model->tables[ERG_LJ_TYPES], *pairs = &model->tables[ERG_LJ_PAIRS];
    const size_t side = types->count ? erg__side_of(pairs) : 0;
    double shares[ERG_MAX_TYPES] = { 0 };
    wells->tables = model->tables;
    for (size_t atom = 0; atom < types->count; atom++)
        shares[(size_t)types->values[atom]] += 1 / (double)types->count;
    for (size_t type = 0; type < side; type++) {
        struct erg_well sum = { 0 };
        for (size_t other = 0; other < side; other++) {
            const double *pair = pairs->values + 3 * (type * side + other), a = pair[0], b = pair[1];
            const double depth = a > 0 && b > 0 ? shares[other] * b * b / (4 * a) : 0;
            sum.depth += depth;
            sum.cube += depth ? depth * sqrt(a / b) : 0;
        }
        wells->of_type[type] = (struct erg_well){ sum.depth, sum.depth ? sum.cube / sum.depth : 0 };
    }
}
