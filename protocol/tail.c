#include "protocol/tail.h"

#include "protocol/graph.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define SWITCH_INTERVALS 4096
#define HIGHEST_POWER 12

/* Over the atoms that are present. */
struct sums {
    double atoms, charge, squares, c6;
    double excluded; /* the products of the charges of excluded pairs */
    /* Expanding the mean of two sigmas makes a sum over pairs linear in atoms: root epsilon (sigma / 2)^k. */
    double moments[HIGHEST_POWER + 1];
    double diagonal[2]; /* epsilon sigma^12 and epsilon sigma^6 */
    double tabled;      /* `pair_tails` over all pairs i <= j */
};

struct erg_tail {
    size_t atoms, types;
    double alpha, dispersion_alpha; /* 0 where there is no such sum */
    bool corrected;
    double left_out[3]; /* of r^-12, r^-6 and r^-4 */
    double (*rows)[3];  /* of ERG_NONBONDED */
    uint16_t *type_of;
    double *pair_tails; /* [types][types] */
    struct erg_graph exclusions;

    bool *present, *was_present;
    double *counts; /* by type */
    struct sums sums, all_sums;
    struct erg_tail_parts all;
};

double erg__root_c6(const double row[3])
{
    return 2 * sqrt(row[2]) * row[1] * row[1] * row[1];
}

size_t erg__side_of(const struct erg_rows *square)
{
    return (size_t)lround(sqrt((double)square->count));
}

/* The integral of r^2 r^-power over all that the cutoff and the switch leave out, by Simpson's rule in log r. */
static double left_out(const struct erg_model *model, int power)
{
    double cutoff = model->settings[ERG_CUTOFF], start = model->settings[ERG_SWITCH];
    double beyond = pow(cutoff, 3 - power) / (power - 3);
    if (start < 0)
        return beyond;
    double step = log(cutoff / start) / SWITCH_INTERVALS, sum = 0;
    for (int k = 1; k <= SWITCH_INTERVALS; k++) {
        double r = start * exp(k * step), t = (r - start) / (cutoff - start);
        double weight = k == SWITCH_INTERVALS ? 1 : 2 + 2 * (k % 2);
        sum += weight * pow(r, 3 - power) * t * t * t * (10 + t * (-15 + 6 * t));
    }
    return beyond + sum * step / 3;
}

static void add_dispersion(struct erg_tail *tail, size_t atom, double sign)
{
    struct sums *sums = &tail->sums;
    double sigma = tail->rows[atom][1], epsilon = tail->rows[atom][2], term = sign * sqrt(epsilon);
    double cube = sigma * sigma * sigma;
    for (int k = 0; k <= HIGHEST_POWER; k++) {
        sums->moments[k] += term;
        term *= sigma / 2;
    }
    sums->diagonal[0] += sign * epsilon * (cube * cube) * (cube * cube);
    sums->diagonal[1] += sign * epsilon * (cube * cube);
    if (!tail->types)
        return;
    size_t type = tail->type_of[atom];
    double with_all = 0; /* itself included */
    tail->counts[type] += sign > 0;
    for (size_t other = 0; other < tail->types; other++)
        with_all += tail->counts[other] * tail->pair_tails[type * tail->types + other];
    tail->counts[type] -= sign < 0;
    sums->tabled += sign * with_all;
}

static void switch_atom(struct erg_tail *tail, size_t atom)
{
    struct sums *sums = &tail->sums;
    tail->present[atom] = !tail->present[atom];
    double sign = tail->present[atom] ? 1 : -1, charge = tail->rows[atom][0], root = erg__root_c6(tail->rows[atom]);
    sums->atoms += sign;
    sums->charge += sign * charge;
    sums->squares += sign * charge * charge;
    sums->c6 += sign * root * root;
    for (uint32_t k = tail->exclusions.first[atom]; k < tail->exclusions.first[atom + 1]; k++)
        if (tail->present[tail->exclusions.partners[k]])
            sums->excluded += sign * charge * tail->rows[tail->exclusions.partners[k]][0];
    if (tail->corrected)
        add_dispersion(tail, atom, sign);
}

/* The sum of epsilon sigma^power over all pairs i <= j. */
static double sum_over_pairs(const struct sums *sums, int power)
{
    double all = 0;
    for (int k = 0, choose = 1; k <= power; choose = choose * (power - k) / (k + 1), k++)
        all += choose * sums->moments[k] * sums->moments[power - k];
    return (all + sums->diagonal[power != HIGHEST_POWER]) / 2;
}

struct erg_tail_parts erg__tail_term(const struct erg_tail *tail, enum erg_term term)
{
    const struct sums *sums = &tail->sums;
    struct erg_tail_parts parts = { 0 };
    double alpha = term == ERG_TERM_LJ ? tail->dispersion_alpha : tail->alpha, cube = alpha * alpha * alpha;
    if (term == ERG_TERM_LJ)
        parts.fixed = cube * cube * sums->c6 / 12;
    if (term == ERG_TERM_COULOMB && alpha != 0) { /* The engines leave out an excluded pair's energy at no distance. */
        parts.fixed = -ERG_COULOMB * M_2_SQRTPI * alpha * (sums->squares / 2 + sums->excluded);
        parts.by_volume = -ERG_COULOMB * M_PI * sums->charge * sums->charge / (2 * alpha * alpha);
    }
    if (term == ERG_TERM_DISPERSION && tail->corrected) { /* As in OpenMM, the mean is over N (N + 1) / 2 pairs. */
        double mixed = sum_over_pairs(sums, 12) * tail->left_out[0] - sum_over_pairs(sums, 6) * tail->left_out[1];
        parts.by_volume = 4 * M_PI * sums->atoms * (4 * mixed + sums->tabled) / (sums->atoms + 1);
    }
    return parts;
}

struct erg_tail_parts erg__tail_absence(const struct erg_tail *tail)
{
    struct erg_tail_parts coulomb = erg__tail_term(tail, ERG_TERM_COULOMB);
    return (struct erg_tail_parts){
        coulomb.fixed + erg__tail_term(tail, ERG_TERM_LJ).fixed - tail->all.fixed,
        coulomb.by_volume + erg__tail_term(tail, ERG_TERM_DISPERSION).by_volume - tail->all.by_volume,
    };
}

void erg__tail_switch(struct erg_tail *tail, const struct erg_molecules *molecules, size_t molecule)
{
    for (int32_t k = molecules->first[molecule]; k < molecules->first[molecule + 1]; k++)
        switch_atom(tail, (size_t)molecules->members[k]);
}

/* For the flags and counts alone. Their sums are put back by copying, which leaves no rounding behind. */
static void flip(struct erg_tail *tail, size_t atom)
{
    tail->present[atom] = !tail->present[atom];
    if (tail->types)
        tail->counts[tail->type_of[atom]] += tail->present[atom] ? 1 : -1;
}

struct erg_tail_parts erg__tail_absence_after(struct erg_tail *tail, const struct erg_molecules *molecules,
                                              size_t molecule)
{
    const struct sums before = tail->sums;
    erg__tail_switch(tail, molecules, molecule);
    struct erg_tail_parts parts = erg__tail_absence(tail);
    for (int32_t k = molecules->first[molecule]; k < molecules->first[molecule + 1]; k++)
        flip(tail, (size_t)molecules->members[k]);
    tail->sums = before;
    return parts;
}

void erg__tail_set(struct erg_tail *tail, const struct erg_molecules *molecules, const uint8_t *present)
{
    for (size_t atom = 0; atom < tail->atoms; atom++)
        if (!tail->present[atom])
            flip(tail, atom);
    tail->sums = tail->all_sums;
    for (size_t molecule = 0; present && molecule < molecules->count; molecule++)
        if (!present[molecule])
            erg__tail_switch(tail, molecules, molecule);
}

struct erg_tail_parts erg__tail_absence_of(struct erg_tail *tail, const struct erg_molecules *molecules,
                                           const uint8_t *present)
{
    const struct sums before = tail->sums;
    memcpy(tail->was_present, tail->present, tail->atoms * sizeof *tail->present);
    erg__tail_set(tail, molecules, present);
    struct erg_tail_parts parts = erg__tail_absence(tail);
    for (size_t atom = 0; atom < tail->atoms; atom++)
        if (tail->present[atom] != tail->was_present[atom])
            flip(tail, atom);
    tail->sums = before;
    return parts;
}

static void read_settings(struct erg_tail *tail, const struct erg_model *model)
{
    enum erg_term terms[ERG_TERM_COUNT];
    for (size_t k = erg__model_terms(model, terms); k--;)
        tail->corrected |= terms[k] == ERG_TERM_DISPERSION;
    for (size_t k = 0; tail->corrected && k < 3; k++)
        tail->left_out[k] = left_out(model, (const int[]){ 12, 6, 4 }[k]);
    tail->types = tail->corrected ? erg__side_of(&model->tables[ERG_LJ_PAIRS]) : 0;
    double method = erg__model_has_pairs(model) ? model->settings[ERG_METHOD] : ERG_NO_CUTOFF;
    tail->alpha = method >= ERG_EWALD ? erg__model_mesh(model, false).alpha : 0;
    tail->dispersion_alpha = method == ERG_LJPME ? erg__model_mesh(model, true).alpha : 0;
}

static int read_tables(struct erg_tail *tail, const struct erg_rows *tables)
{
    tail->rows = calloc(tail->atoms, sizeof *tail->rows);
    tail->present = calloc(tail->atoms, sizeof *tail->present);
    tail->was_present = calloc(tail->atoms, sizeof *tail->present);
    tail->type_of = calloc(tail->atoms, sizeof *tail->type_of);
    tail->counts = calloc(tail->types + 1, sizeof *tail->counts);
    tail->pair_tails = calloc(tail->types * tail->types + 1, sizeof *tail->pair_tails);
    if (!tail->rows || !tail->present || !tail->was_present || !tail->type_of || !tail->counts || !tail->pair_tails)
        return ERG_NO_MEMORY();
    if (tables[ERG_NONBONDED].count)
        memcpy(tail->rows, tables[ERG_NONBONDED].values, tail->atoms * sizeof *tail->rows);
    for (size_t atom = 0; atom < tables[ERG_LJ_TYPES].count; atom++)
        tail->type_of[atom] = (uint16_t)tables[ERG_LJ_TYPES].values[atom];
    for (size_t k = 0; k < tail->types * tail->types; k++) {
        const double *pair = tables[ERG_LJ_PAIRS].values + 3 * k;
        tail->pair_tails[k] = pair[0] * tail->left_out[0] - pair[1] * tail->left_out[1] - pair[2] * tail->left_out[2];
    }
    return erg__graph_init(&tail->exclusions, tail->atoms, tables[ERG_EXCEPTIONS].atoms,
                           tail->alpha != 0 ? tables[ERG_EXCEPTIONS].count : 0);
}

int erg__tail_create(struct erg_tail **tail, const struct erg_model *model)
{
    struct erg_tail *made = calloc(1, sizeof *made);
    if (!made)
        return ERG_NO_MEMORY();
    made->atoms = model->atoms;
    read_settings(made, model);
    int error = read_tables(made, model->tables);
    for (size_t atom = 0; !error && atom < model->atoms; atom++)
        switch_atom(made, atom);
    made->all_sums = made->sums;
    made->all = erg__tail_absence(made);
    if (!error && !isfinite(made->all.by_volume))
        error = ERG_FAIL(ERG_E_MODEL, "the dispersion correction is infinite: start the switch further from 0");
    if (error)
        erg__tail_free(made);
    else
        *tail = made;
    return error;
}

void erg__tail_free(struct erg_tail *tail)
{
    if (!tail)
        return;
    erg__graph_fini(&tail->exclusions);
    free(tail->rows);
    free(tail->present);
    free(tail->was_present);
    free(tail->type_of);
    free(tail->counts);
    free(tail->pair_tails);
    free(tail);
}
