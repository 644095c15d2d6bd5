/* Each atom's Lennard-Jones well, from its own row or from the model's table of types. For estimates of rounding. */
#ifndef ERG_WELLS_H
#define ERG_WELLS_H

#include "protocol/model.h"

struct erg_well {
    double depth, cube; /* epsilon, and sigma^3 */
};

struct erg_wells {
    const struct erg_rows *tables; /* the model's */
    struct erg_well of_type[ERG_MAX_TYPES];
};

/* A type may attract only others. So it has the mean depth of its pairs, and the size of those that count most. */
void erg__wells_init(struct erg_wells *wells, const struct erg_model *model);

static inline struct erg_well erg__well_of(const struct erg_wells *wells, size_t atom)
{
    if (wells->tables[ERG_LJ_TYPES].count)
        return wells->of_type[(size_t)wells->tables[ERG_LJ_TYPES].values[atom]];
    if (!wells->tables[ERG_NONBONDED].count)
        return (struct erg_well){ 0 };
    const double *row = wells->tables[ERG_NONBONDED].values + 3 * atom;
    return (struct erg_well){ row[2], row[1] * row[1] * row[1] };
}

#endif
