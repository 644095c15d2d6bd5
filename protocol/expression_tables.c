/* Tabulated functions, as lookups in tables among the constants.
 *
 * OpenMM's splines in two and three dimensions are products of cubic splines along each axis. Along x the tables hold
 * each cell's polynomial, whose slope stays accurate in floats however fine the grid. Along y and z they hold the
 * weights of B-splines, which take a quarter of the room. */
#include "protocol/expression_algebra.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MARGIN 36 /* points, over which a value's reach falls below rounding */

struct grid {
    size_t size[3];
    double *values;
};

static size_t points_in(const size_t size[3])
{
    return size[0] * size[1] * size[2];
}

/* Turns values into the weights of the B-splines through them, with one more at each end. That is a filter with one
 * pole, run both ways. A natural spline goes on as its own reflection through each end point. */
static void fit_line(double *line, ptrdiff_t count, bool periodic)
{
    ptrdiff_t last = count - 1;
    for (ptrdiff_t k = 1; k <= MARGIN; k++) {
        line[-k] = periodic ? line[last - k] : 2 * line[0] - line[k];
        line[last + k] = periodic ? line[k] : 2 * line[last] - line[last - k];
    }
    double pole = sqrt(3) - 2;
    for (ptrdiff_t k = 1 - MARGIN; k <= last + MARGIN; k++)
        line[k] += pole * line[k - 1];
    for (ptrdiff_t k = last + MARGIN - 1; k >= -1; k--)
        line[k] = pole * (line[k + 1] - 6 * line[k]);
}

/* `fitted` has two more points along the axis. */
static void fit_axis(struct grid *fitted, const struct grid *grid, size_t axis, bool periodic, double *line)
{
    size_t count = grid->size[axis], stride = axis == 0 ? 1 : axis == 1 ? grid->size[0] : grid->size[0] * grid->size[1];
    for (size_t k = 0; k < points_in(grid->size) / count; k++) {
        const double *from = grid->values + k / stride * stride * count + k % stride;
        double *to = fitted->values + k / stride * stride * (count + 2) + k % stride;
        for (size_t i = 0; i < count; i++)
            line[MARGIN + i] = from[i * stride];
        fit_line(line + MARGIN, (ptrdiff_t)count, periodic);
        for (size_t i = 0; i < count + 2; i++)
            to[i * stride] = line[MARGIN - 1 + i];
    }
}

static struct grid grid_of(const struct erg_function *function)
{
    struct grid grid = { { 1, 1, 1 }, NULL };
    memcpy(grid.size, function->size, function->dimensions * sizeof *grid.size);
    return grid;
}

/* The caller frees its values, which are NULL if the DAG has failed. */
static struct grid fit(struct erg_dag *dag, const struct erg_function *function)
{
    struct grid grid = grid_of(function);
    size_t longest = ERG_MAX(grid.size[0], ERG_MAX(grid.size[1], grid.size[2]));
    double *line = erg__dag_allocate(dag, longest + 2 * MARGIN, sizeof *line);
    grid.values = line ? erg__dag_allocate(dag, points_in(grid.size), sizeof *grid.values) : NULL;
    if (grid.values)
        memcpy(grid.values, function->values, points_in(grid.size) * sizeof *grid.values);
    for (size_t axis = 0; axis < function->dimensions && grid.values; axis++) {
        struct grid fitted = grid;
        fitted.size[axis] += 2;
        fitted.values = erg__dag_allocate(dag, points_in(fitted.size), sizeof *fitted.values);
        if (fitted.values)
            fit_axis(&fitted, &grid, axis, function->kind == ERG_CONTINUOUS_PERIODIC, line);
        free(grid.values);
        grid = fitted;
    }
    free(line);
    return grid;
}

/* How far apart the entries of one table are along an axis. Past the last axis, that is its length. */
static size_t stride_of(const struct erg_function *function, size_t axis)
{
    size_t stride = 1;
    for (size_t k = 0; k < axis; k++)
        stride *= function->kind == ERG_DISCRETE ? function->size[k]
                  : k                            ? function->size[k] + 2
                                                 : function->size[k] - 1;
    return stride;
}

/* A table for each power of the place in a cell, and a word before each. */
static void fill_spline(double *tables, size_t length, struct grid weights)
{
    size_t cells = weights.size[0] - 3;
    for (size_t entry = 0; entry < length; entry++) {
        const double *w = weights.values + entry / cells * weights.size[0] + entry % cells;
        double polynomial[4] = { (w[0] + 4 * w[1] + w[2]) / 6, (w[2] - w[0]) / 2, (w[0] + w[2]) / 2 - w[1],
                                 (w[3] - w[0]) / 6 + (w[1] - w[2]) / 2 };
        for (size_t power = 0; power < 4; power++)
            tables[power * (length + 1) + 1 + entry] = polynomial[power];
    }
}

static void make_tables(struct erg_dag *dag, uint32_t index)
{
    const struct erg_function *function = &dag->custom->functions[index];
    size_t length = stride_of(function, function->dimensions), count = function->kind == ERG_DISCRETE ? 1 : 4;
    if (count * length > ERG_MAX_TABLE_ENTRIES - dag->table_entries) {
        erg__dag_fail(dag, ERG_E_LIMIT, "with the function \"%s\" its tables have more than %d entries", function->name,
                      ERG_MAX_TABLE_ENTRIES);
        return;
    }
    dag->table_entries += (uint32_t)(count * length);
    dag->tables[index] = dag->constant_count + 1;
    double *tables = erg__more_constants(dag, count * (length + 1));
    if (!tables)
        return;
    for (size_t k = 0; k < count; k++)
        tables[k * (length + 1)] = (double)(length - 1);
    if (function->kind == ERG_DISCRETE) {
        memcpy(tables + 1, function->values, length * sizeof *tables);
        return;
    }
    struct grid weights = fit(dag, function);
    if (weights.values)
        fill_spline(tables, length, weights);
    free(weights.values);
}

static struct erg_node *at_most(struct erg_node *node, size_t most)
{
    return erg__apply(ERG_OP_MIN, node, number(node->dag, (double)most));
}

static struct erg_node *discrete(const struct erg_function *function, uint32_t table, struct erg_node *const *arguments)
{
    struct erg_node *zero = arguments[0]->dag->zero, *entry = zero;
    for (size_t axis = 0; axis < function->dimensions; axis++) {
        struct erg_node *place = rounded(arguments[axis]);
        if (function->dimensions > 1)
            place = at_most(erg__apply(ERG_OP_MAX, place, zero), function->size[axis] - 1);
        entry = plus(entry, scaled(place, (double)stride_of(function, axis)));
    }
    return erg__lookup(entry, table, 0);
}

struct spot {
    const struct erg_function *function;
    uint32_t tables;
    int by;
    struct erg_node *entry, *fractions[3]; /* of its cell, and of the way across it */
    struct erg_node *room;                 /* to the nearest end of the range; NULL if there is none */
};

static void locate(struct spot *spot, size_t axis, struct erg_node *x)
{
    const struct erg_function *function = spot->function;
    double cells = (double)(function->size[axis] - 1), width = function->high[axis] - function->low[axis];
    struct erg_node *from_low = shifted(x, -function->low[axis]), *place;
    if (function->kind == ERG_CONTINUOUS_PERIODIC) {
        struct erg_node *turns = scaled(from_low, 1 / width);
        place = scaled(minus(turns, function_of(ERG_OP_FLOOR, turns)), cells);
    } else {
        struct erg_node *room = erg__apply(ERG_OP_MIN, from_low, minus(number(x->dag, function->high[axis]), x));
        spot->room = spot->room ? erg__apply(ERG_OP_MIN, spot->room, room) : room;
        place = scaled(from_low, cells / width);
    }
    struct erg_node *cell = at_most(function_of(ERG_OP_FLOOR, place), function->size[axis] - 2);
    spot->fractions[axis] = minus(place, cell);
    spot->entry = plus(spot->entry, scaled(cell, (double)stride_of(function, axis)));
}

/* A cubic, or its slope. */
static struct erg_node *cubic(struct erg_node *const coefficients[4], struct erg_node *t, bool slope)
{
    struct erg_node *sum = t->dag->zero;
    for (int power = 3; power >= slope; power--) {
        sum = times(sum, t);
        sum = plus(sum, slope ? scaled(coefficients[power], power) : coefficients[power]);
    }
    return sum;
}

/* The spline along x, on one of the lines of weights about the spot. */
static struct erg_node *along_x(const struct spot *spot, size_t offset)
{
    size_t dimensions = spot->function->dimensions, length = stride_of(spot->function, dimensions);
    struct erg_node *coefficients[4], *entry = shifted(spot->entry, (double)offset);
    /* The value and the slopes would have to keep up to 64 coefficients for each other. */
    for (size_t power = 0; power < 4; power++)
        coefficients[power] =
            erg__lookup(entry, spot->tables + (uint32_t)(power * (length + 1)), dimensions > 1 && spot->by == 0);
    return cubic(coefficients, spot->fractions[0], spot->by == 0);
}

static struct erg_node *blended(const struct spot *spot, int axis, struct erg_node *const lines[4])
{
    static const double B_SPLINES[4][4] = { { 1, -3, 3, -1 }, { 4, 0, -6, 3 }, { 1, 3, 3, -3 }, { 0, 0, 0, 1 } };
    struct erg_dag *dag = spot->entry->dag;
    struct erg_node *sum = dag->zero, *coefficients[4];
    for (int k = 0; k < 4; k++) {
        for (int power = 0; power < 4; power++)
            coefficients[power] = number(dag, B_SPLINES[k][power] / 6);
        sum = plus(sum, times(lines[k], cubic(coefficients, spot->fractions[axis], spot->by == axis)));
    }
    return sum;
}

static struct erg_node *in_plane(const struct spot *spot, size_t offset)
{
    struct erg_node *lines[4];
    for (size_t k = 0; k < 4; k++)
        lines[k] = along_x(spot, offset + k * stride_of(spot->function, 1));
    return blended(spot, 1, lines);
}

static struct erg_node *in_space(const struct spot *spot)
{
    struct erg_node *planes[4];
    for (size_t k = 0; k < 4; k++)
        planes[k] = in_plane(spot, k * stride_of(spot->function, 2));
    return blended(spot, 2, planes);
}

struct erg_node *erg__lower_table(uint32_t index, struct erg_node *const *arguments, int by)
{
    struct erg_dag *dag = arguments[0]->dag;
    const struct erg_function *function = &dag->custom->functions[index];
    if (!dag->tables[index])
        make_tables(dag, index);
    if (dag->error)
        return dag->zero;
    if (function->kind == ERG_DISCRETE)
        return discrete(function, dag->tables[index] - 1, arguments);
    struct spot spot = { .function = function, .tables = dag->tables[index] - 1, .by = by, .entry = dag->zero };
    size_t dimensions = function->dimensions;
    for (size_t axis = 0; axis < dimensions; axis++)
        locate(&spot, axis, arguments[axis]);
    struct erg_node *value = dimensions == 3   ? in_space(&spot)
                             : dimensions == 2 ? in_plane(&spot, 0)
                                               : along_x(&spot, 0);
    if (by >= 0)
        value = scaled(value, (double)(function->size[by] - 1) / (function->high[by] - function->low[by]));
    return spot.room ? kept_if(value, function_of(ERG_OP_STEP, spot.room)) : value;
}
