/* Lennard-Jones between the two atoms of exceptions, as the 1-4 pairs of CHARMM and GROMACS are written. */
#include "client/formats/native.h"

#include "protocol/model_rules.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct exception {
    uint64_t pair;
    size_t row;
};

static uint64_t pair_of(const int32_t atoms[2])
{
    return (uint64_t)ERG_MIN(atoms[0], atoms[1]) << 32 | (uint64_t)ERG_MAX(atoms[0], atoms[1]);
}

static int by_pair(const void *left, const void *right)
{
    const struct exception *a = left, *b = right;
    return (a->pair > b->pair) - (a->pair < b->pair);
}

/* Those whose sigma or epsilon has an offset get no pair, so nothing finds them. */
static void sort_exceptions(struct exception *sorted, const struct erg_model *model)
{
    const struct erg_rows *exceptions = &model->tables[ERG_EXCEPTIONS],
                          *offsets = &model->tables[ERG_EXCEPTION_OFFSETS];
    for (size_t row = 0; row < exceptions->count; row++)
        sorted[row] = (struct exception){ pair_of(exceptions->atoms + 2 * row), row };
    for (size_t row = 0; row < offsets->count; row++) {
        const double *offset = offsets->values + row * (size_t)erg__tables[ERG_EXCEPTION_OFFSETS].values;
        if (offset[3] != 0 || offset[4] != 0)
            sorted[(size_t)offset[0]].pair = 0;
    }
    qsort(sorted, exceptions->count, sizeof *sorted, by_pair);
}

/* Not every sum has a sigma and an epsilon. */
static bool add_to_exception(double values[3], double abc[3])
{
    erg__add_lennard_jones(abc, values[1], values[2]);
    if (abc[0] <= 0 || abc[1] <= 0 || abc[2] != 0)
        return false;
    values[1] = pow(abc[0] / abc[1], 1. / 6);
    values[2] = abc[1] * abc[1] / (4 * abc[0]);
    return true;
}

static bool merge(double (*values)[3], const struct exception *sorted, const struct erg_candidate *candidate)
{
    const struct erg_rows *exceptions = &candidate->model->tables[ERG_EXCEPTIONS];
    bool changed = false;
    for (size_t row = 0; row < candidate->custom->rows; row++) {
        struct exception key = { .pair = pair_of(candidate->custom->atoms + 2 * row) };
        const struct exception *found = bsearch(&key, sorted, exceptions->count, sizeof key, by_pair);
        double abc[3];
        if (!found || !erg__expand_lennard_jones(abc, candidate, row, row))
            return false;
        if (abc[0] == 0 && abc[1] == 0 && abc[2] == 0)
            continue;
        if (!add_to_exception(values[found->row], abc))
            return false;
        changed = true;
    }
    return changed &&
           !erg__check_rows(candidate->model, ERG_EXCEPTIONS, 0, exceptions->count, exceptions->atoms, *values);
}

int erg__adopt_exceptions(const struct erg_candidate *candidate)
{
    struct erg_rows *exceptions = &candidate->model->tables[ERG_EXCEPTIONS];
    double abc[3];
    if (!exceptions->count || !erg__expand_lennard_jones(abc, candidate, 0, 0))
        return 0;
    struct exception *sorted = calloc(exceptions->count, sizeof *sorted);
    double(*values)[3] = calloc(exceptions->count, sizeof *values);
    int result = sorted && values ? 0 : ERG_NO_MEMORY();
    if (!result) {
        sort_exceptions(sorted, candidate->model);
        memcpy(values, exceptions->values, exceptions->count * sizeof *values);
        result = merge(values, sorted, candidate);
    }
    if (result > 0)
        memcpy(exceptions->values, values, exceptions->count * sizeof *values);
    free(sorted);
    free(values);
    return result;
}
