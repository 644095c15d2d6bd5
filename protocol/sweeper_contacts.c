/* A running total is that of the engine's words, and the caller's numbers are not quite those. An atom that has not
 * moved keeps what it had, up to half a step away, and a virtual site is placed afresh. That shows in the energy only
 * where two atoms are few steps apart. */
#include "protocol/sweeper_state.h"

#include <math.h>
#include <string.h>

/* At this many steps, rounding both atoms changes a term in r^-12 by about a quarter of the stated accuracy. */
#define CLOSE_STEPS 0x1p22
/* A site wanders from its parents by a rounding at each move. Times the root of their number. */
#define CLOSE_STEPS_WITH_SITES 0x1p19
/* A cell should hold few atoms, and few should be in reach of its faces. */
#define CELL_NM 0.2
#define LEAST_CELL_IN_REACHES 4
#define MOST_CELL_IN_REACHES 16

/* Atoms are entered one by one in a hash table of cells. */
struct grid {
    const struct erg_sweeper *sweeper;
    const double (*fractions)[3];
    double vectors[3][3], distance;
    uint32_t reach[3], shift[3]; /* in words: that distance, and the bits within a cell */
};

static struct grid grid_for(const struct erg_sweeper *sweeper, const struct erg_mapping *mapping, const double *answer)
{
    struct grid grid = { .sweeper = sweeper, .fractions = (const double(*)[3])(answer + ERG_CHAIN_WORDS) };
    memcpy(grid.vectors, mapping->cell.vectors, sizeof grid.vectors);
    for (size_t k = 0; k < 3 && !mapping->periodic; k++)
        grid.vectors[k][k] = mapping->span;
    const double roundings =
        answer[ERG_CHAIN_ACCEPTED] / ERG_MAX(sweeper->rules.movers, 1) + answer[ERG_CHAIN_VOLUMES_ACCEPTED];
    const double steps = sweeper->loader.codec.virtual_sites ? CLOSE_STEPS_WITH_SITES * sqrt(roundings) : 0;
    grid.distance = fmax(steps, CLOSE_STEPS) * 0x1p-32 * erg__mapping_longest_side(mapping);
    const double cell = fmax(LEAST_CELL_IN_REACHES, fmin(MOST_CELL_IN_REACHES, CELL_NM / grid.distance));
    for (size_t v = 0; v < 3; v++) {
        const double(*matrix)[4] = mapping->cell.fractions, across[3] = { matrix[0][v], matrix[1][v], matrix[2][v] };
        const double fraction =
            grid.distance * (mapping->periodic ? sqrt(erg__dot(across, across)) : 1 / mapping->span);
        grid.reach[v] = (uint32_t)(0x1p32 * fmin(fraction, 1. / LEAST_CELL_IN_REACHES));
        while (grid.shift[v] < 32 && (double)(1U << grid.shift[v]) < cell * grid.reach[v])
            grid.shift[v]++;
    }
    return grid;
}

static uint32_t cell_of(const struct grid *grid, size_t axis, uint32_t word)
{
    return (uint32_t)((uint64_t)word >> grid->shift[axis]);
}

static int32_t *bucket_of(const struct grid *grid, uint32_t x, uint32_t y, uint32_t z)
{
    const uint32_t hash = x * 0xd1b54a33 + y * 0xabc98389 + z * 0x8cb92ba7;
    return grid->sweeper->buckets + ((uint64_t)hash * (BUCKETS_AN_ATOM * grid->sweeper->atoms) >> 32);
}

static bool are_close(const struct grid *grid, int32_t a, int32_t b)
{
    double apart[3] = { 0 };
    for (size_t v = 0; v < 3; v++) {
        const double fraction = grid->fractions[a][v] - grid->fractions[b][v];
        for (size_t k = 0; k < 3; k++)
            apart[k] += (fraction - (fraction > 0.5) + (fraction < -0.5)) * grid->vectors[v][k];
    }
    const int32_t *parent = grid->sweeper->loader.molecules.parent;
    return erg__dot(apart, apart) < grid->distance * grid->distance && parent[a] != b && parent[b] != a;
}

/* False if it is close to one that was entered before, and not bonded to it. */
static bool enter(const struct grid *grid, int32_t atom)
{
    uint32_t own[3], cells[3][2], last[3];
    for (size_t k = 0; k < 3; k++) {
        const uint32_t word = (uint32_t)(int64_t)(grid->fractions[atom][k] * 0x1p32);
        own[k] = cell_of(grid, k, word);
        cells[k][0] = cell_of(grid, k, word - grid->reach[k]);
        cells[k][1] = cell_of(grid, k, word + grid->reach[k]);
        last[k] = cells[k][0] != cells[k][1];
    }
    int32_t *next = grid->sweeper->next_in_bucket;
    for (uint32_t x = 0; x <= last[0]; x++)
        for (uint32_t y = 0; y <= last[1]; y++)
            for (uint32_t z = 0; z <= last[2]; z++)
                for (int32_t b = *bucket_of(grid, cells[0][x], cells[1][y], cells[2][z]); b >= 0; b = next[b])
                    if (are_close(grid, atom, b))
                        return false;
    int32_t *bucket = bucket_of(grid, own[0], own[1], own[2]);
    next[atom] = *bucket;
    *bucket = atom;
    return true;
}

bool erg__sweeper_has_contact(struct erg_sweeper *sweeper, const struct erg_mapping *mapping, const double *answer)
{
    const struct grid grid = grid_for(sweeper, mapping, answer);
    memset(sweeper->buckets, -1, BUCKETS_AN_ATOM * sweeper->atoms * sizeof *sweeper->buckets);
    for (size_t atom = 0; atom < sweeper->atoms; atom++) {
        const bool present = !sweeper->present || sweeper->present[sweeper->loader.molecules.of_atom[atom]];
        if (present && !enter(&grid, (int32_t)atom))
            return true;
    }
    return false;
}
