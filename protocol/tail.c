#include "protocol/tail_state.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define SWITCH_INTERVALS 4096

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

/* For the flags and counts alone. Their sums are put back by copying, which leaves no rounding behind. */
static void flip(struct erg_tail *tail, size_t atom)
{
    double change = (tail->present[atom] = !tail->present[atom]) ? 1 : -1;
    if (tail->types)
        tail->counts[tail->type_of[atom]] += change;
    if (tail->customs)
        erg__long_range_count(tail->customs, atom, change);
}

/* What an absent atom's type has with itself and with those present. */
static double tabled_gain(const struct erg_tail *tail, size_t type)
{
    double gain = 0;
    for (size_t other = 0; other < tail->types; other++)
        gain += (tail->counts[other] + (other == type)) * tail->pair_tails[type * tail->types + other];
    return gain;
}

static void switch_atom(struct erg_tail *tail, size_t atom)
{
    double *sums = tail->sums.of, sign = tail->present[atom] ? -1 : 1, charge = tail->rows[atom][0];
    if (sign < 0)
        flip(tail, atom);
    erg__tail_add_row(tail, &tail->sums, tail->rows[atom], sign);
    for (uint32_t k = tail->exclusions.first[atom]; k < tail->exclusions.first[atom + 1]; k++)
        if (tail->present[tail->exclusions.partners[k]])
            sums[ERG_SUM_EXCLUDED] += sign * charge * tail->rows[tail->exclusions.partners[k]][0];
    sums[ERG_SUM_TABLED] += sign * tabled_gain(tail, tail->type_of[atom]);
    if (tail->customs)
        sums[ERG_SUM_CUSTOM] += sign * erg__long_range_gain(tail->customs, atom);
    if (sign > 0)
        flip(tail, atom);
}

/* The sum of epsilon sigma^power over all pairs i <= j. */
static double sum_over_pairs(const double *sums, int power)
{
    double all = 0;
    for (int k = 0, choose = 1; k <= power; choose = choose * (power - k) / (k + 1), k++)
        all += choose * sums[ERG_SUM_MOMENTS + k] * sums[ERG_SUM_MOMENTS + power - k];
    return (all + sums[power == ERG_HIGHEST_POWER ? ERG_SUM_SIGMA12 : ERG_SUM_SIGMA6]) / 2;
}

/* A term is quadratic in the tail's own sums. Given those and a `factor` of 1 this is the term; given their rates of
 * change and 2, it is the term's rate. The dispersion correction's sums have none. */
static struct erg_tail_parts term_of(const struct erg_tail *tail, enum erg_term term, const double *sums, double factor)
{
    const double *own = tail->sums.of;
    struct erg_tail_parts parts = { 0 };
    double alpha = term == ERG_TERM_LJ ? tail->dispersion_alpha : tail->alpha, cube = alpha * alpha * alpha;
    if (term == ERG_TERM_LJ)
        parts.fixed = cube * cube * sums[ERG_SUM_C6] / 12;
    if (term == ERG_TERM_COULOMB && alpha != 0) { /* The engines leave out an excluded pair's energy at no distance. */
        parts.fixed = -ERG_COULOMB * M_2_SQRTPI * alpha * (sums[ERG_SUM_SQUARES] / 2 + sums[ERG_SUM_EXCLUDED]);
        parts.by_volume =
            -ERG_COULOMB * M_PI * factor * own[ERG_SUM_CHARGE] * sums[ERG_SUM_CHARGE] / (2 * alpha * alpha);
    }
    if (term == ERG_TERM_DISPERSION && tail->corrected) {
        double mixed = sum_over_pairs(sums, 12) * tail->left_out[0] - sum_over_pairs(sums, 6) * tail->left_out[1];
        parts.by_volume = erg__correction(own[ERG_SUM_ATOMS], 4 * mixed + sums[ERG_SUM_TABLED]);
    }
    if (term == ERG_TERM_CUSTOM && tail->customs)
        parts.by_volume = erg__correction(own[ERG_SUM_ATOMS], sums[ERG_SUM_CUSTOM]);
    return parts;
}

static struct erg_tail_parts total_of(const struct erg_tail *tail, const double *sums, double factor)
{
    static const enum erg_term terms[] = { ERG_TERM_LJ, ERG_TERM_COULOMB, ERG_TERM_DISPERSION, ERG_TERM_CUSTOM };
    struct erg_tail_parts total = { 0 };
    for (size_t k = 0; k < ERG_COUNT(terms); k++) {
        struct erg_tail_parts parts = term_of(tail, terms[k], sums, factor);
        total.fixed += parts.fixed;
        total.by_volume += parts.by_volume;
    }
    return total;
}

struct erg_tail_parts erg__tail_term(const struct erg_tail *tail, enum erg_term term)
{
    return term_of(tail, term, tail->sums.of, 1);
}

struct erg_tail_parts erg__tail_total(const struct erg_tail *tail)
{
    return total_of(tail, tail->sums.of, 1);
}

struct erg_tail_parts erg__tail_slope(const struct erg_tail *tail, size_t count, const int32_t *atoms,
                                      const double *rates)
{
    struct erg_tail_sums changes = { 0 };
    for (size_t k = 0; k < count; k++)
        erg__tail_add_rates(tail, &changes, (size_t)atoms[k], rates + 3 * k);
    return total_of(tail, changes.of, 2);
}

struct erg_tail_parts erg__tail_absence(const struct erg_tail *tail)
{
    struct erg_tail_parts total = erg__tail_total(tail);
    return (struct erg_tail_parts){ total.fixed - tail->all.fixed, total.by_volume - tail->all.by_volume };
}

void erg__tail_switch(struct erg_tail *tail, const struct erg_molecules *molecules, size_t molecule)
{
    for (int32_t k = molecules->first[molecule]; k < molecules->first[molecule + 1]; k++)
        switch_atom(tail, (size_t)molecules->members[k]);
}

struct erg_tail_parts erg__tail_absence_after(struct erg_tail *tail, const struct erg_molecules *molecules,
                                              size_t molecule)
{
    const struct erg_tail_sums before = tail->sums;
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
    const struct erg_tail_sums before = tail->sums;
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
    tail->corrected = erg__model_has_dispersion_correction(model);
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

/* Only LJPME, which has no correction, has another use for the sigmas and epsilons. */
static int read_dispersion_rows(struct erg_tail *tail, const struct erg_model *model)
{
    return tail->corrected ? erg__model_dispersion_rows(model, *tail->rows) : 0;
}

/* The sums that no row of ERG_NONBONDED changes. */
static int sum_types_and_customs(struct erg_tail *tail, const struct erg_model *model)
{
    double *sums = tail->sums.of;
    for (size_t atom = 0; atom < tail->atoms; atom++)
        flip(tail, atom);
    for (size_t type = 0; type < tail->types; type++)
        sums[ERG_SUM_TABLED] += tail->counts[type] * tabled_gain(tail, type) / 2;
    if (model->use == ERG_FOR_ENERGIES || !model->custom_count)
        return 0;
    int error = erg__long_range_create(&tail->customs, model);
    return error ? error : erg__long_range_keep(tail->customs, &sums[ERG_SUM_CUSTOM]);
}

int erg__tail_create(struct erg_tail **tail, const struct erg_model *model)
{
    struct erg_tail *made = calloc(1, sizeof *made);
    if (!made)
        return ERG_NO_MEMORY();
    made->atoms = model->atoms;
    read_settings(made, model);
    int error = read_tables(made, model->tables);
    if (!error && !(error = read_dispersion_rows(made, model)) && !(error = sum_types_and_customs(made, model)))
        error = erg__tail_sum_rows(made);
    made->all_sums = made->sums;
    made->all = erg__tail_total(made);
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
    erg__long_range_free(tail->customs);
    free(tail->tree);
    free(tail->stale);
    free(tail->rows);
    free(tail->present);
    free(tail->was_present);
    free(tail->type_of);
    free(tail->counts);
    free(tail->pair_tails);
    free(tail);
}
