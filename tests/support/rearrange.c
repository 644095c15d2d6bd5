/* The same physics, put another way: atoms in another order, or a cell many times over. */
#include "tests/support/physics.h"

#include <string.h>

static void move_rows(double *rows, size_t count, size_t width, const size_t *places)
{
    const double *old = memcpy(allocate(count * width, sizeof(double)), rows, count * width * sizeof(double));
    for (size_t row = 0; row < count; row++)
        memcpy(rows + places[row] * width, old + row * width, width * sizeof(double));
}

void case_shuffle(const struct test_case *input, uint64_t seed)
{
    const size_t *places = random_order(&seed, input->atoms);
    for (size_t frame = 0; frame < input->frames; frame++)
        move_rows(case_positions(input, frame), input->atoms, 3, places);
    for (int table = 0; table < ERG_TABLE_COUNT; table++) {
        const struct erg_table_shape *shape = &erg__tables[table];
        const struct erg_rows *rows = &input->model->tables[table];
        for (size_t k = 0; k < rows->count * (size_t)shape->atoms; k++)
            rows->atoms[k] = (int32_t)places[rows->atoms[k]];
        if (rows->count && !shape->atoms && !shape->lookup)
            move_rows(rows->values, rows->count, (size_t)shape->values, places);
    }
}

static void tile_table(erg_model *tiled, const erg_model *cell, enum erg_table table)
{
    const struct erg_rows *rows = &cell->tables[table];
    size_t indices = rows->count * (size_t)erg__tables[table].atoms;
    int32_t *atoms = indices ? allocate(indices, sizeof(*atoms)) : NULL;
    for (size_t first = 0; first < (erg__tables[table].lookup ? 1 : tiled->atoms); first += cell->atoms) {
        for (size_t k = 0; k < indices; k++)
            atoms[k] = rows->atoms[k] + (int32_t)first;
        assert_ok(erg_model_add(tiled, table, rows->count, atoms, rows->values, 0));
    }
}

struct test_case case_tile(const struct test_case *cell, size_t times)
{
    struct test_case tiled = case_blank(times * times * times * cell->atoms, 1);
    memcpy(tiled.model->settings, cell->model->settings, sizeof(tiled.model->settings));
    for (int v = 0; v < 3; v++) {
        tiled.model->settings[ERG_PME_NX + v] *= (double)times;
        tiled.model->settings[ERG_LJPME_NX + v] *= (double)times;
    }
    for (int table = 0; table < ERG_TABLE_COUNT; table++)
        if (cell->model->tables[table].count)
            tile_table(tiled.model, cell->model, table);
    tiled.boxes = allocate(9, sizeof(double));
    for (size_t n = 0; n < 9; n++)
        tiled.boxes[n] = cell->boxes[n] * (double)times;
    for (size_t n = 0; n < 3 * tiled.atoms; n++) {
        tiled.positions[n] = cell->positions[n % (3 * cell->atoms)];
        for (size_t v = 0, copy = n / 3 / cell->atoms; v < 3; v++, copy /= times)
            tiled.positions[n] += (double)(copy % times) * cell->boxes[3 * v + n % 3];
    }
    return tiled;
}
