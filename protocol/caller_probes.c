#include "protocol/caller_probes.h"

#include <stdlib.h>
#include <string.h>

struct axis {
    size_t column;
    double low, high;
};

/* The centre is probe 0, and the corners follow the ends. */
#define LOW_END(axis) (1 + 2 * (axis))
#define HIGH_END(axis) (2 + 2 * (axis))

/* Stops at one more than there is room for. */
static size_t find_axes(struct axis axes[ERG_MOST_AXES + 1], const double *points, size_t count, size_t width)
{
    size_t found = 0;
    for (size_t column = 0; column < width && found <= ERG_MOST_AXES; column++) {
        struct axis axis = { column, points[column], points[column] };
        for (size_t k = 1; k < count; k++) {
            axis.low = ERG_MIN(axis.low, points[k * width + column]);
            axis.high = ERG_MAX(axis.high, points[k * width + column]);
        }
        if (axis.low < axis.high)
            axes[found++] = axis;
    }
    return found;
}

static void place(struct erg_probes *probes, const struct axis *axes, size_t count, const double *point, size_t width)
{
    double *centre = memcpy(probes->points, point, width * sizeof *point);
    for (size_t i = 0; i < count; i++)
        centre[axes[i].column] = (axes[i].low + axes[i].high) / 2;
    for (size_t k = 1; k < probes->count; k++)
        memcpy(centre + k * width, centre, width * sizeof *centre);
    for (size_t i = 0, corner = LOW_END(count); i < count; i++) {
        probes->points[LOW_END(i) * width + axes[i].column] = axes[i].low;
        probes->points[HIGH_END(i) * width + axes[i].column] = axes[i].high;
        for (size_t j = 0; j < i; j++, corner++) {
            probes->points[corner * width + axes[i].column] = axes[i].high;
            probes->points[corner * width + axes[j].column] = axes[j].high;
        }
    }
}

static void weigh(double *weights, const struct axis *axes, size_t count, const double *point)
{
    double x[ERG_MOST_AXES]; /* from -1 to 1 */
    weights[0] = 1;
    for (size_t i = 0, corner = LOW_END(count); i < count; i++) {
        x[i] = 2 * (point[axes[i].column] - axes[i].low) / (axes[i].high - axes[i].low) - 1;
        weights[0] -= x[i] * x[i];
        weights[LOW_END(i)] = x[i] * (x[i] - 1) / 2;
        weights[HIGH_END(i)] = x[i] * (x[i] + 1) / 2;
        for (size_t j = 0; j < i; j++, corner++) {
            weights[corner] = x[i] * x[j];
            weights[0] += weights[corner];
            weights[HIGH_END(i)] -= weights[corner];
            weights[HIGH_END(j)] -= weights[corner];
        }
    }
}

int erg__probes_init(struct erg_probes *probes, const double *points, size_t count, size_t width)
{
    struct axis axes[ERG_MOST_AXES + 1];
    size_t axis_count = find_axes(axes, points, count, width), needed = (axis_count + 1) * (axis_count + 2) / 2;
    *probes = (struct erg_probes){ 0 };
    if (!axis_count || axis_count > ERG_MOST_AXES || needed >= count)
        return 0;
    probes->points = calloc(needed * width, sizeof *probes->points);
    probes->weights = calloc(count * needed, sizeof *probes->weights);
    if (!probes->points || !probes->weights)
        return ERG_NO_MEMORY();
    probes->count = needed;
    place(probes, axes, axis_count, points, width);
    for (size_t k = 0; k < count; k++)
        weigh(probes->weights + k * needed, axes, axis_count, points + k * width);
    return 0;
}

void erg__probes_fini(struct erg_probes *probes)
{
    free(probes->points);
    free(probes->weights);
    *probes = (struct erg_probes){ 0 };
}
