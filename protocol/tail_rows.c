/* What the rows of ERG_NONBONDED add to a tail's sums. They are added up in a tree of fixed shape, so that a changed
 * row costs one path to the root and leaves the same bits as if it had always been so. */
#include "protocol/tail_state.h"

#include <stdlib.h>
#include <string.h>

#define LEAF_ATOMS 16

void erg__tail_add_row(const struct erg_tail *tail, struct erg_tail_sums *to, const double row[3], double sign)
{
    double *sums = to->of, charge = row[0], sigma = row[1], epsilon = row[2], root = erg__root_c6(row);
    sums[ERG_SUM_ATOMS] += sign;
    sums[ERG_SUM_CHARGE] += sign * charge;
    sums[ERG_SUM_SQUARES] += sign * charge * charge;
    sums[ERG_SUM_C6] += sign * root * root;
    if (!tail->corrected || epsilon == 0)
        return;
    double term = sign * sqrt(epsilon), cube = sigma * sigma * sigma;
    for (int k = 0; k <= ERG_HIGHEST_POWER; k++) {
        sums[ERG_SUM_MOMENTS + k] += term;
        term *= sigma / 2;
    }
    sums[ERG_SUM_SIGMA12] += sign * epsilon * (cube * cube) * (cube * cube);
    sums[ERG_SUM_SIGMA6] += sign * epsilon * (cube * cube);
}

void erg__tail_add_rates(const struct erg_tail *tail, struct erg_tail_sums *to, size_t atom, const double rates[3])
{
    double *sums = to->of, charge = tail->rows[atom][0], sigma = tail->rows[atom][1], epsilon = tail->rows[atom][2];
    sums[ERG_SUM_CHARGE] += rates[0];
    sums[ERG_SUM_SQUARES] += 2 * charge * rates[0];
    for (uint32_t k = tail->exclusions.first[atom]; k < tail->exclusions.first[atom + 1]; k++)
        sums[ERG_SUM_EXCLUDED] += rates[0] * tail->rows[tail->exclusions.partners[k]][0];
    double fifth = sigma * sigma * sigma * sigma * sigma;
    sums[ERG_SUM_C6] += 4 * fifth * (rates[2] * sigma + 6 * epsilon * rates[1]);
}

/* An excluded pair belongs to its later atom. */
static void sum_leaf(const struct erg_tail *tail, struct erg_tail_sums *sums, size_t leaf)
{
    const struct erg_graph *exclusions = &tail->exclusions;
    *sums = (struct erg_tail_sums){ 0 };
    for (size_t atom = leaf * LEAF_ATOMS; atom < ERG_MIN((leaf + 1) * LEAF_ATOMS, tail->atoms); atom++) {
        erg__tail_add_row(tail, sums, tail->rows[atom], 1);
        for (uint32_t k = exclusions->first[atom]; k < exclusions->first[atom + 1]; k++)
            if ((size_t)exclusions->partners[k] < atom)
                sums->of[ERG_SUM_EXCLUDED] += tail->rows[atom][0] * tail->rows[exclusions->partners[k]][0];
    }
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the tree */
static void refresh(struct erg_tail *tail, size_t node)
{
    if (!tail->stale[node])
        return;
    tail->stale[node] = false;
    if (node >= tail->leaves) {
        sum_leaf(tail, &tail->tree[node], node - tail->leaves);
        return;
    }
    refresh(tail, 2 * node);
    refresh(tail, 2 * node + 1);
    for (int k = 0; k < ERG_SUM_TABLED; k++)
        tail->tree[node].of[k] = tail->tree[2 * node].of[k] + tail->tree[2 * node + 1].of[k];
}

static void take_root(struct erg_tail *tail)
{
    refresh(tail, 1);
    memcpy(tail->sums.of, tail->tree[1].of, ERG_SUM_TABLED * sizeof(double));
}

int erg__tail_sum_rows(struct erg_tail *tail)
{
    tail->leaves = ERG_CEIL_DIV(tail->atoms, LEAF_ATOMS);
    tail->tree = calloc(2 * tail->leaves, sizeof *tail->tree);
    tail->stale = calloc(2 * tail->leaves, sizeof *tail->stale);
    if (!tail->tree || !tail->stale)
        return ERG_NO_MEMORY();
    memset(tail->stale, true, 2 * tail->leaves);
    take_root(tail);
    return 0;
}

static void mark_stale(struct erg_tail *tail, size_t atom)
{
    for (size_t node = tail->leaves + atom / LEAF_ATOMS; node && !tail->stale[node]; node /= 2)
        tail->stale[node] = true;
}

static void set_row(struct erg_tail *tail, int32_t atom, const double *row, size_t bytes)
{
    const struct erg_graph *exclusions = &tail->exclusions;
    if (memcmp(tail->rows[atom], row, bytes) == 0)
        return;
    memcpy(tail->rows[atom], row, bytes);
    mark_stale(tail, (size_t)atom);
    for (uint32_t k = exclusions->first[atom]; k < exclusions->first[atom + 1]; k++)
        if (exclusions->partners[k] > atom)
            mark_stale(tail, (size_t)exclusions->partners[k]);
}

void erg__tail_set_rows(struct erg_tail *tail, size_t count, const int32_t *atoms, const double *rows)
{
    for (size_t k = 0; k < count; k++)
        set_row(tail, atoms[k], rows + 3 * k, sizeof *tail->rows);
    take_root(tail);
}

void erg__tail_follow_offsets(struct erg_tail *tail, size_t count, const int32_t *atoms, const double *rows)
{
    for (size_t k = 0; k < count; k++)
        set_row(tail, atoms[k], rows + 3 * k, tail->corrected ? sizeof **tail->rows : sizeof *tail->rows);
    take_root(tail);
}
