/* The rules on how often rows may name one atom, or one pair. */
#include "protocol/model_rules.h"

#include <stdlib.h>

static int compare_keys(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

int erg__check_distinct_pairs(const int32_t *pairs, size_t count, const char *what)
{
    if (!count)
        return 0;
    uint64_t *keys = malloc(count * sizeof *keys);
    if (!keys)
        return ERG_NO_MEMORY();
    for (size_t row = 0; row < count; row++) {
        uint64_t i = pairs[2 * row], j = pairs[2 * row + 1];
        keys[row] = ERG_MIN(i, j) << 32 | ERG_MAX(i, j);
    }
    qsort(keys, count, sizeof *keys, compare_keys);
    int err = 0;
    for (size_t row = 1; row < count && !err; row++)
        if (keys[row] == keys[row - 1])
            err = ERG_FAIL(ERG_E_MODEL, "atoms %u and %u have duplicate %s; a pair may have only one",
                           (uint32_t)(keys[row] >> 32), (uint32_t)keys[row], what);
    free(keys);
    return err;
}

int erg__check_exceptions(const struct erg_model *model)
{
    const struct erg_rows *rows = &model->tables[ERG_EXCEPTIONS];
    if (rows->count && !model->tables[ERG_NONBONDED].count && !model->tables[ERG_LJ_TYPES].count)
        return ERG_FAIL(ERG_E_MODEL, "the model has exceptions but no nonbonded rows for them to replace");
    return erg__check_distinct_pairs(rows->atoms, rows->count, "exceptions");
}

static int count_uses(uint32_t *uses, const int32_t *atoms, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (++uses[atoms[i]] > ERG_MAX_ROWS_AN_ATOM)
            return ERG_FAIL(ERG_E_LIMIT, "atom %d is past the limit of %d rows that name one atom", atoms[i],
                            ERG_MAX_ROWS_AN_ATOM);
    return 0;
}

static int count_custom_uses(uint32_t *uses, const struct erg_custom *custom)
{
    if (custom->kind != ERG_CUSTOM_CENTROID_BOND)
        return count_uses(uses, custom->atoms, custom->rows * custom->width);
    int err = 0;
    for (size_t i = 0; i < custom->rows * custom->width && !err; i++)
        err = count_uses(uses, custom->sets[custom->atoms[i]].atoms, custom->sets[custom->atoms[i]].count);
    return err;
}

int erg__check_rows_an_atom(const struct erg_model *model)
{
    uint32_t *uses = calloc(model->atoms, sizeof *uses);
    if (!uses)
        return ERG_NO_MEMORY();
    int err = 0;
    for (int table = 0; table < ERG_TABLE_COUNT && !err; table++)
        err = count_uses(uses, model->tables[table].atoms, model->tables[table].count * erg__tables[table].atoms);
    for (size_t k = 0; k < model->custom_count && !err; k++)
        err = count_custom_uses(uses, &model->customs[k].given);
    free(uses);
    return err;
}
