/* The rules for virtual sites. */
#include "protocol/model_rules.h"

#include <math.h>
#include <stdlib.h>

#define WEIGHT_TOLERANCE 1e-6

struct site {
    enum erg_table table; /* that defines it; ERG_MASSES, which is 0, for an ordinary atom */
    double sums[3];       /* of a local site's weights */
};

static int find_sites(const struct erg_model *model, enum erg_table table, struct site *sites)
{
    const struct erg_rows *rows = &model->tables[table];
    for (size_t row = 0; row < rows->count; row++) {
        int32_t atom = rows->atoms[row * erg__tables[table].atoms];
        if (sites[atom].table)
            return ERG_FAIL(ERG_E_MODEL, "atom %d is defined as a virtual site twice", atom);
        sites[atom].table = table;
    }
    return 0;
}

static int check_parents(const struct erg_model *model, enum erg_table table, const struct site *sites)
{
    const struct erg_rows *rows = &model->tables[table];
    size_t width = erg__tables[table].atoms;
    for (size_t i = 0; i < rows->count * width; i++)
        if (i % width && sites[rows->atoms[i]].table)
            return ERG_FAIL(
                ERG_E_UNSUPPORTED,
                "virtual site %d depends on virtual site %d, which is not supported; define it from real atoms",
                rows->atoms[i - i % width], rows->atoms[i]);
    return 0;
}

static int check_sum(int32_t site, const char *what, double sum, double expected)
{
    if (fabs(sum - expected) <= WEIGHT_TOLERANCE)
        return 0;
    return ERG_FAIL(ERG_E_MODEL, "the %s of virtual site %d add up to %.9g, not to %g", what, site, sum, expected);
}

static int check_averages(const struct erg_model *model, enum erg_table table)
{
    const struct erg_table_shape *shape = &erg__tables[table];
    const struct erg_rows *rows = &model->tables[table];
    int err = 0;
    for (size_t row = 0; row < rows->count && !err; row++) {
        double sum = 0;
        for (int i = 0; i < shape->values; i++)
            sum += rows->values[row * shape->values + i];
        err = check_sum(rows->atoms[row * shape->atoms], "weights", sum, 1);
    }
    return err;
}

static int check_local_frames(const struct erg_model *model, struct site *sites)
{
    static const char *const names[3] = { "origin weights", "x weights", "y weights" };
    const struct erg_rows *parents = &model->tables[ERG_LOCAL_SITE_PARENTS], *locals = &model->tables[ERG_LOCAL_SITES];
    for (size_t row = 0; row < parents->count; row++) {
        int32_t atom = parents->atoms[2 * row];
        if (sites[atom].table != ERG_LOCAL_SITES)
            return ERG_FAIL(ERG_E_MODEL, "local_site_parents, row %zu: atom %d is not in local_sites", row, atom);
        for (int i = 0; i < 3; i++)
            sites[atom].sums[i] += parents->values[3 * row + i];
    }
    int err = 0;
    for (size_t row = 0; row < locals->count; row++)
        for (int i = 0; i < 3 && !err; i++)
            err = check_sum(locals->atoms[row], names[i], sites[locals->atoms[row]].sums[i], i == 0);
    return err;
}

int erg__check_sites(const struct erg_model *model)
{
    struct site *sites = calloc(model->atoms, sizeof *sites);
    if (!sites)
        return ERG_NO_MEMORY();
    int err = 0;
    for (int table = ERG_PAIR_SITES; table <= ERG_LOCAL_SITES && !err; table++)
        err = find_sites(model, table, sites);
    for (int table = ERG_PAIR_SITES; table <= ERG_LOCAL_SITE_PARENTS && !err; table++)
        err = check_parents(model, table, sites);
    for (int table = ERG_PAIR_SITES; table <= ERG_AVERAGE_SITES && !err; table++)
        err = check_averages(model, table);
    if (!err)
        err = check_local_frames(model, sites);
    free(sites);
    return err;
}
