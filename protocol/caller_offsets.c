#include "protocol/caller_offsets.h"

#include "protocol/model_rules.h"
#include "protocol/tail.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define SIGMA_STEP 0x1p-10 /* of a sigma: four points then leave an error of 3e-9 in a twelfth power's slope */
#define LEAST_SIGMA 0.02   /* nm: a smaller one takes the step of this */
#define SHORT_STEP 0x1p-4  /* of a long one, for what changes along with a sigma */

enum { CHARGE, SIGMA, EPSILON };

/* Lists one table's offsets. `places` has those of their rows, and is used up. */
static void list(struct erg_offsets *offsets, enum erg_table table, int32_t *places, size_t first_word, size_t words)
{
    const int effects[] = { ERG_ON_CHARGES, ERG_ON_SIGMAS,
                            table == ERG_ATOM_OFFSETS ? ERG_ON_ATOM_EPSILONS : ERG_ON_EXCEPTION_EPSILONS };
    for (size_t k = 0; k < offsets->model->tables[table].count; k++) {
        struct erg_offset offset = erg__offset_at(offsets->model, table, k);
        int32_t *place = &places[offset.row];
        if (*place >= 0) { /* From now on it holds the complement of the row's entry. */
            offsets->row_of[offsets->entries] = (int32_t)offset.row;
            offsets->word_of[offsets->entries] = (uint32_t)(first_word + words * (size_t)*place);
            *place = ~(int32_t)offsets->entries++;
        }
        offset.row = ~(size_t)*place;
        offsets->listed[offsets->count++] = offset;
        for (int i = 0; i < 3; i++)
            offsets->effects[offset.parameter] |= offset.rates[i] != 0 ? effects[i] : 0;
    }
}

int erg__offsets_init(struct erg_offsets *offsets, const struct erg_model *model, const struct erg_variables *at)
{
    size_t count = model->tables[ERG_ATOM_OFFSETS].count + model->tables[ERG_EXCEPTION_OFFSETS].count;
    *offsets = (struct erg_offsets){
        .model = model,
        .row_of = calloc(count + 1, sizeof *offsets->row_of),
        .word_of = calloc(count + 1, sizeof *offsets->word_of),
        .listed = calloc(count + 1, sizeof *offsets->listed),
        .effects = calloc(model->parameter_count + 1, sizeof *offsets->effects),
        .rows = calloc(count + 1, sizeof *offsets->rows),
        .rates = calloc(count + 1, sizeof *offsets->rates),
    };
    if (!offsets->row_of || !offsets->word_of || !offsets->listed || !offsets->effects || !offsets->rows ||
        !offsets->rates)
        return ERG_NO_MEMORY();
    if (!count)
        return 0;
    int32_t *places = calloc(ERG_MAX(model->atoms, model->tables[ERG_EXCEPTIONS].count), sizeof *places);
    if (!places)
        return ERG_NO_MEMORY();
    erg__place_atoms(model, places);
    list(offsets, ERG_ATOM_OFFSETS, places, at->atoms, ERG_ATOM_WORDS);
    offsets->atoms = offsets->entries;
    erg__place_exceptions(model, places);
    list(offsets, ERG_EXCEPTION_OFFSETS, places, at->exceptions, ERG_EXCEPTION_WORDS);
    free(places);
    return 0;
}

void erg__offsets_fini(struct erg_offsets *offsets)
{
    free(offsets->row_of);
    free(offsets->word_of);
    free(offsets->listed);
    free(offsets->effects);
    free(offsets->rows);
    free(offsets->rates);
}

static enum erg_table table_of(const struct erg_offsets *offsets, size_t entry)
{
    return entry < offsets->atoms ? ERG_NONBONDED : ERG_EXCEPTIONS;
}

void erg__offsets_apply(struct erg_offsets *offsets, const double *parameters)
{
    for (size_t entry = 0; entry < offsets->entries; entry++) {
        const double *table = offsets->model->tables[table_of(offsets, entry)].values;
        memcpy(offsets->rows[entry], table + 3 * (size_t)offsets->row_of[entry], sizeof *offsets->rows);
    }
    for (const struct erg_offset *offset = offsets->listed; offset < offsets->listed + offsets->count; offset++)
        for (int k = 0; k < 3; k++)
            offsets->rows[offset->row][k] += parameters[offset->parameter] * offset->rates[k];
}

int erg__offsets_check(struct erg_offsets *offsets, const double *parameters)
{
    const struct erg_model *model = offsets->model;
    erg__offsets_apply(offsets, parameters);
    for (size_t entry = 0; entry < offsets->entries; entry++) {
        size_t row = (size_t)offsets->row_of[entry];
        const int32_t *pair = entry < offsets->atoms ? NULL : model->tables[ERG_EXCEPTIONS].atoms + 2 * row;
        if (erg__check_rows(model, table_of(offsets, entry), row, 1, pair, offsets->rows[entry]))
            return ERG_FAIL(ERG_E_ARGUMENT, "with its offsets at these values of the parameters, %s", erg__message());
    }
    return 0;
}

void erg__offsets_words(const struct erg_offsets *offsets, erg_words *words)
{
    for (size_t entry = 0; entry < offsets->atoms; entry++)
        erg__atom_words(offsets->rows[entry], words[entry]);
    for (size_t entry = offsets->atoms; entry < offsets->entries; entry++)
        erg__exception_words(offsets->rows[entry], words[entry]);
}

void erg__offsets_rates(struct erg_offsets *offsets, size_t parameter)
{
    memset(offsets->rates, 0, offsets->entries * sizeof *offsets->rates);
    for (const struct erg_offset *offset = offsets->listed; offset < offsets->listed + offsets->count; offset++)
        for (int k = 0; offset->parameter == parameter && k < 3; k++)
            offsets->rates[offset->row][k] += offset->rates[k];
}

/* The derivatives of an entry's words. Those of an atom with no epsilon leave out its infinite ones. */
static void tangent_of(const struct erg_offsets *offsets, size_t entry, erg_words tangent)
{
    const double *row = offsets->rows[entry], *rates = offsets->rates[entry];
    double sigma = row[SIGMA], sigma_rate = row[EPSILON] > 0 ? rates[SIGMA] : 0;
    if (entry >= offsets->atoms) {
        erg__exception_words(rates, tangent);
        tangent[SIGMA] = sigma_rate;
        tangent[ERG_WORD_ROOT_C6] = 0;
        return;
    }
    double root = sqrt(row[EPSILON]), root_rate = root > 0 ? rates[EPSILON] / root : 0;
    tangent[ERG_WORD_CHARGE] = rates[CHARGE] * sqrt(ERG_COULOMB);
    tangent[ERG_WORD_HALF_SIGMA] = sigma_rate / 2;
    tangent[ERG_WORD_TWICE_ROOT_EPSILON] = root_rate;
    tangent[ERG_WORD_ROOT_C6] = (root_rate * sigma + 6 * root * sigma_rate) * sigma * sigma;
}

/* A long step is an elementary charge, or an epsilon of at least 1 kJ/mol. Rounding then weighs least. */
static double steps_needed(const struct erg_offsets *offsets, size_t entry, double shortening)
{
    const double *row = offsets->rows[entry], *rates = offsets->rates[entry];
    double of_charge = fabs(rates[CHARGE]);
    double of_sigma = row[EPSILON] > 0 ? fabs(rates[SIGMA]) / fmax(row[SIGMA], LEAST_SIGMA) : 0;
    double of_epsilon = fabs(rates[EPSILON]) / fmax(row[EPSILON], 1);
    if (entry < offsets->atoms && row[EPSILON] > 0 && row[EPSILON] < 1)
        of_epsilon /= sqrt(row[EPSILON]); /* The step is in its root. */
    return fmax(fmax(of_charge, of_epsilon) / shortening, of_sigma / SIGMA_STEP);
}

double erg__offsets_step(struct erg_offsets *offsets, size_t parameter, double steps, erg_words *words)
{
    erg__offsets_words(offsets, words);
    erg__offsets_rates(offsets, parameter);
    double in_a_unit = 0, shortening = offsets->effects[parameter] & ERG_ON_SIGMAS ? SHORT_STEP : 1;
    for (size_t entry = 0; entry < offsets->entries; entry++) {
        if (entry < offsets->atoms && offsets->rows[entry][EPSILON] == 0 && offsets->rates[entry][EPSILON] != 0)
            return NAN;
        in_a_unit = fmax(in_a_unit, steps_needed(offsets, entry, shortening));
    }
    for (size_t entry = 0; in_a_unit > 0 && entry < offsets->entries; entry++) {
        erg_words tangent;
        tangent_of(offsets, entry, tangent);
        if (entry >= offsets->atoms && tangent[EPSILON] != 0) /* An epsilon that leaves 0 needs its sigma. */
            words[entry][SIGMA] = offsets->rows[entry][SIGMA];
        for (int k = 0; k < ERG_ATOM_WORDS; k++)
            words[entry][k] += steps * (tangent[k] / in_a_unit);
    }
    return in_a_unit;
}
