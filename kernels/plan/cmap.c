/* CMAP: each map becomes bicubic patches, through the slopes of periodic cubic splines along its two angles. */
#include "kernels/plan/draft.h"

#include <stdlib.h>
#include <string.h>

#define CMAP_WORK 700
#define CMAP_ATOMS 8
#define RELAXATIONS 60 /* Each halves the error. */

/* The slopes s of a periodic spline through y obey s[i - 1] + 4 s[i] + s[i + 1] = 3 (y[i + 1] - y[i - 1]). */
static void find_slopes(double *slopes, const double *y, size_t size, size_t stride)
{
    for (int pass = 0; pass < RELAXATIONS; pass++)
        for (size_t i = 0; i < size; i++) {
            size_t before = (i ? i - 1 : size - 1) * stride, after = (i + 1 < size ? i + 1 : 0) * stride;
            slopes[i * stride] = (3 * (y[after] - y[before]) - slopes[before] - slopes[after]) / 4;
        }
}

/* `tables` are the energies, their slopes along the first angle, along the second, and along both. */
static void fit_patch(double patch[16], const double *tables, size_t size, size_t i, size_t j)
{
    /* The cubic's coefficients, from its values at 0 and 1 and then its slopes there. */
    static const double HERMITE[4][4] = { { 1, 0, 0, 0 }, { 0, 0, 1, 0 }, { -3, 3, -2, -1 }, { 2, -2, 1, 1 } };
    for (size_t a = 0; a < 4; a++)
        for (size_t b = 0; b < 4; b++) {
            double known = tables[(a / 2 + b / 2 * 2) * size * size + (i + a % 2) % size + (j + b % 2) % size * size];
            for (size_t k = 0; k < 16; k++)
                patch[k] += HERMITE[k / 4][a] * HERMITE[k % 4][b] * known;
        }
}

static uint32_t draft_map(struct erg_draft *draft, const double *energies, size_t size)
{
    size_t points = size * size;
    uint32_t start;
    double *patches = erg__draft_reals(draft, 16 * points, &start), *tables = calloc(4 * points, sizeof *tables);
    draft->out_of_memory |= !tables;
    if (patches && tables) {
        memcpy(tables, energies, points * sizeof *tables);
        for (size_t k = 0; k < size; k++) {
            find_slopes(tables + points + k * size, tables + k * size, size, 1);
            find_slopes(tables + 2 * points + k, tables + k, size, size);
        }
        for (size_t k = 0; k < size; k++)
            find_slopes(tables + 3 * points + k * size, tables + 2 * points + k * size, size, 1);
        for (size_t row = 0; row < size; row++)
            for (size_t k = 0; k < size; k++)
                fit_patch(patches + 16 * (row * size + k), tables, size, k, row);
    }
    free(tables);
    return start;
}

/* One unit, of the rows from `*next` on that are long, or that are not. The last of `starts` is a flat map. */
static void draft_rows(struct erg_draft *draft, const uint32_t *starts, bool whole, size_t *next)
{
    const struct erg_rows *rows = &draft->model->tables[ERG_CMAPS], *sizes = &draft->model->tables[ERG_CMAP_SIZES];
    size_t chosen[ERG_BLOCK], count = 0;
    for (; *next < rows->count && count < ERG_BLOCK; ++*next)
        if (erg__row_is_long(&draft->topology, ERG_CMAPS, *next) == whole &&
            erg__draft_takes(draft, rows->atoms + CMAP_ATOMS * *next, CMAP_ATOMS))
            chosen[count++] = *next;
    if (!count)
        return;
    struct erg_row_unit unit = {
        .kind = ERG_UNIT_CMAPS, .count = (uint8_t)count, .whole = whole, .sites = (uint32_t)draft->sites.count
    };
    int32_t *sites = erg__draft_append(draft, &draft->sites, (size_t)(CMAP_ATOMS + 1) * ERG_BLOCK, sizeof *sites);
    double *values = erg__draft_reals(draft, ERG_BLOCK, &unit.values);
    for (size_t lane = 0; sites && values && lane < ERG_BLOCK; lane++) {
        size_t row = chosen[ERG_MIN(lane, count - 1)], map = lane < count ? (size_t)rows->values[row] : sizes->count;
        for (size_t k = 0; k < CMAP_ATOMS; k++) {
            int32_t atom = rows->atoms[CMAP_ATOMS * row + k];
            sites[k * ERG_BLOCK + lane] = whole ? draft->topology.copy_site[atom] : atom;
        }
        sites[(size_t)CMAP_ATOMS * ERG_BLOCK + lane] = (int32_t)starts[map];
        values[lane] = lane < count ? sizes->values[map] : 1;
    }
    erg__draft_unit(draft, (union erg_unit){ .rows = unit }, CMAP_WORK);
}

void erg__draft_cmaps(struct erg_draft *draft)
{
    const struct erg_rows *tables = draft->model->tables, *sizes = &tables[ERG_CMAP_SIZES];
    if (!tables[ERG_CMAPS].count)
        return;
    uint32_t *starts = calloc(sizes->count + 1, sizeof *starts);
    if (!starts) {
        draft->out_of_memory = true;
        return;
    }
    const double *energies = tables[ERG_CMAP_ENERGIES].values;
    for (size_t map = 0; map < sizes->count; map++) {
        size_t size = (size_t)sizes->values[map];
        starts[map] = draft_map(draft, energies, size);
        energies += size * size;
    }
    starts[sizes->count] = draft_map(draft, (const double[]){ 0 }, 1);
    do
        for (int whole = 0; whole < 2; whole++)
            for (size_t next = 0; next < tables[ERG_CMAPS].count;)
                draft_rows(draft, starts, whole, &next);
    while (erg__draft_next_piece(draft));
    free(starts);
}
