#include "protocol/long_range.h"

#include "protocol/long_range_integral.h"

#include <stdlib.h>
#include <string.h>

#define MOST_RECORDS 512
#define RECORDS_WORDS (1 << 16) /* A force with very many uniforms keeps fewer. */

/* One force's. A record has a set of its uniforms, the sum of integrals for them, and that for each derivative. */
struct correction {
    const struct erg_custom_force *force;
    struct erg_classes classes;
    double *records, *uniforms; /* NaN stands for a sum that is not yet known. */
    size_t record_words, most_records, count, last, next;
    double *by_pair; /* the kept integrals */
};

struct erg_long_range {
    const struct erg_model *model;
    size_t count;
    struct correction of[];
};

static int blame(int error, const struct correction *correction)
{
    return ERG_FAIL(error, "custom force \"%s\": %s", correction->force->term, erg__message());
}

static int prepare(struct correction *correction, const struct erg_custom_force *force, struct erg_allowance *left)
{
    const struct erg_compiled *compiled = force->compiled;
    size_t words = correction->record_words = compiled->uniforms + 1 + compiled->derivative_count;
    correction->force = force;
    correction->most_records = compiled->uniforms ? ERG_MIN(ERG_CEIL_DIV(RECORDS_WORDS, words), MOST_RECORDS) : 1;
    correction->records = calloc(correction->most_records, words * sizeof(double));
    correction->uniforms = calloc(words, sizeof(double));
    if (!correction->records || !correction->uniforms)
        return ERG_NO_MEMORY();
    int error = erg__classes_init(&correction->classes, force, left);
    return error ? blame(error, correction) : 0;
}

int erg__long_range_create(struct erg_long_range **corrections, const struct erg_model *model)
{
    struct erg_long_range *made = calloc(1, sizeof *made + model->custom_count * sizeof *made->of);
    if (!made)
        return ERG_NO_MEMORY();
    made->model = model;
    struct erg_allowance left = { ERG_MAX_CLASS_PAIRS, ERG_MAX_CORRECTION_STEPS };
    int error = 0;
    for (size_t k = 0; k < model->custom_count && !error; k++)
        if (model->customs[k].given.long_range_correction)
            error = prepare(&made->of[made->count++], &model->customs[k], &left);
    if (error)
        erg__long_range_free(made);
    else
        *corrections = made;
    return error;
}

void erg__long_range_free(struct erg_long_range *corrections)
{
    for (size_t k = 0; corrections && k < corrections->count; k++) {
        erg__classes_fini(&corrections->of[k].classes);
        free(corrections->of[k].records);
        free(corrections->of[k].uniforms);
        free(corrections->of[k].by_pair);
    }
    free(corrections);
}

int erg__long_range_bytes(const struct erg_model *model, size_t *bytes)
{
    struct erg_long_range *corrections;
    int error = erg__long_range_create(&corrections, model);
    if (error)
        return error;
    const size_t tables = model->use == ERG_FOR_ENERGIES ? 1 : 2; /* the counts of pairs, and the kept integrals */
    *bytes = 0;
    for (const struct correction *each = corrections->of; each < corrections->of + corrections->count; each++)
        *bytes +=
            (tables * erg__class_pairs(each->classes.count) + each->most_records * each->record_words) * sizeof(double);
    erg__long_range_free(corrections);
    return 0;
}

/* Gives the sums of the record for these parameters. The search starts at the last one used, since states tend to come
 * again in the same order. A new record replaces the oldest. */
static double *find_sums(struct correction *correction, const double *parameters)
{
    const struct erg_compiled *compiled = correction->force->compiled;
    size_t words = correction->record_words, bytes = compiled->uniforms * sizeof(double);
    size_t count = correction->count;
    erg__compiled_uniforms(compiled, parameters, correction->uniforms);
    for (size_t tried = 0; tried < count; tried++) {
        double *record = correction->records + correction->last * words;
        if (memcmp(record, correction->uniforms, bytes) == 0)
            return record + compiled->uniforms;
        correction->last = correction->last + 1 < count ? correction->last + 1 : 0;
    }
    correction->last = correction->next;
    correction->next = correction->next + 1 < correction->most_records ? correction->next + 1 : 0;
    correction->count += count < correction->most_records;
    double *record = memcpy(correction->records + correction->last * words, correction->uniforms, bytes);
    for (size_t k = compiled->uniforms; k < words; k++)
        record[k] = NAN;
    return record + compiled->uniforms;
}

/* For the uniforms last found. A failure leaves *sum as it was. */
static int add_up(double *sum, const struct correction *correction, struct erg_code code, struct erg_allowance *left)
{
    double total = 0;
    const struct erg_integrand integrand = { correction->force, code, correction->uniforms };
    int error = erg__integrate_pairs(&total, correction->by_pair, &integrand, &correction->classes, left);
    if (error)
        return blame(error, correction);
    *sum = isfinite(total) ? total : INFINITY;
    return 0;
}

static int add_up_energy(double *sum, const struct correction *correction, struct erg_allowance *left)
{
    int error = isnan(*sum) ? add_up(sum, correction, correction->force->compiled->energy, left) : 0;
    if (error || isfinite(*sum))
        return error;
    erg__set_message("its long-range correction diverges: the energy must be finite beyond the switch or the cutoff, "
                     "and fall faster than 1/r^3");
    return blame(ERG_E_MODEL, correction);
}

int erg__long_range_energies(struct erg_long_range *corrections, const double *parameters, double *by_volume)
{
    const struct erg_model *model = corrections->model;
    struct erg_allowance left = { .steps = ERG_MAX_CORRECTION_STEPS };
    for (size_t k = 0; k < model->custom_count; k++)
        by_volume[k] = 0;
    for (struct correction *each = corrections->of; each < corrections->of + corrections->count; each++) {
        double *sum = find_sums(each, parameters);
        int error = add_up_energy(sum, each, &left);
        if (error)
            return error;
        by_volume[each->force - model->customs] = erg__correction((double)model->atoms, *sum);
    }
    return 0;
}

int erg__long_range_derivatives(struct erg_long_range *corrections, const double *parameters, double *by_volume)
{
    const struct erg_model *model = corrections->model;
    struct erg_allowance left = { .steps = ERG_MAX_CORRECTION_STEPS };
    for (size_t k = 0; k < model->parameter_count; k++)
        by_volume[k] = 0;
    for (struct correction *each = corrections->of; each < corrections->of + corrections->count; each++) {
        const struct erg_compiled *compiled = each->force->compiled;
        double *sums = find_sums(each, parameters) + 1;
        for (uint32_t k = 0; k < compiled->derivative_count; k++) {
            int error = isnan(sums[k]) ? add_up(&sums[k], each, compiled->derivatives[k].code, &left) : 0;
            if (error)
                return error;
            by_volume[compiled->derivatives[k].parameter] += erg__correction((double)model->atoms, sums[k]);
        }
    }
    return 0;
}

int erg__long_range_keep(struct erg_long_range *corrections, double *sum)
{
    const struct erg_model *model = corrections->model;
    struct erg_allowance left = { .steps = ERG_MAX_CORRECTION_STEPS };
    double defaults[ERG_MAX_PARAMETERS];
    for (size_t k = 0; k < model->parameter_count; k++)
        defaults[k] = model->parameters[k].value;
    *sum = 0;
    for (struct correction *each = corrections->of; each < corrections->of + corrections->count; each++) {
        double own = NAN;
        erg__compiled_uniforms(each->force->compiled, defaults, each->uniforms);
        each->by_pair = calloc(erg__class_pairs(each->classes.count) + 1, sizeof *each->by_pair);
        int error = each->by_pair ? add_up_energy(&own, each, &left) : ERG_NO_MEMORY();
        if (error)
            return error;
        *sum += own;
    }
    return 0;
}

void erg__long_range_count(struct erg_long_range *corrections, size_t atom, double change)
{
    for (size_t k = 0; k < corrections->count; k++)
        erg__classes_count(&corrections->of[k].classes, atom, change);
}

double erg__long_range_gain(const struct erg_long_range *corrections, size_t atom)
{
    double gain = 0;
    for (size_t k = 0; k < corrections->count; k++)
        gain += erg__classes_gain(&corrections->of[k].classes, atom, corrections->of[k].by_pair);
    return gain;
}
