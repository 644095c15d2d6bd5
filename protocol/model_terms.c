/* Which terms a model has, and what they are called. */
#include "protocol/model_rules.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *const erg__term_names[ERG_TERM_COUNT] = {
    [ERG_TERM_BOND] = "bond",
    [ERG_TERM_ANGLE] = "angle",
    [ERG_TERM_TORSION] = "torsion",
    [ERG_TERM_RB_TORSION] = "rb_torsion",
    [ERG_TERM_UREY_BRADLEY] = "urey_bradley",
    [ERG_TERM_IMPROPER] = "improper",
    [ERG_TERM_CMAP] = "cmap",
    [ERG_TERM_LJ] = "lj",
    [ERG_TERM_COULOMB] = "coulomb",
    [ERG_TERM_LJ14] = "lj14",
    [ERG_TERM_COULOMB14] = "coulomb14",
    [ERG_TERM_DISPERSION] = "dispersion",
    [ERG_TERM_GB] = "gb",
    [ERG_TERM_SURFACE] = "surface",
    [ERG_TERM_CUSTOM] = "custom",
};

/* An exception with neither charge nor epsilon only excludes its pair, unless it has offsets. */
static bool has_14_pairs(const struct erg_model *model)
{
    const struct erg_rows *exceptions = &model->tables[ERG_EXCEPTIONS];
    for (size_t row = 0; row < exceptions->count; row++)
        if (exceptions->values[3 * row] != 0 || exceptions->values[3 * row + 2] != 0)
            return true;
    return model->tables[ERG_EXCEPTION_OFFSETS].count;
}

bool erg__model_has_dispersion_correction(const struct erg_model *model)
{
    double method = model->settings[ERG_METHOD];
    return (model->tables[ERG_NONBONDED].count || model->tables[ERG_LJ_TYPES].count) && method >= ERG_CUTOFF_PERIODIC &&
           method != ERG_LJPME && model->settings[ERG_DISPERSION_CORRECTION] != 0;
}

size_t erg__model_terms(const struct erg_model *model, enum erg_term terms[ERG_TERM_COUNT])
{
    const struct erg_rows *tables = model->tables;
    bool nonbonded = tables[ERG_NONBONDED].count, pairs14 = has_14_pairs(model);
    bool lj = nonbonded || tables[ERG_LJ_TYPES].count;
    const bool present[ERG_TERM_COUNT] = {
        [ERG_TERM_BOND] = tables[ERG_BONDS].count,
        [ERG_TERM_ANGLE] = tables[ERG_ANGLES].count,
        [ERG_TERM_TORSION] = tables[ERG_TORSIONS].count,
        [ERG_TERM_RB_TORSION] = tables[ERG_RB_TORSIONS].count,
        [ERG_TERM_UREY_BRADLEY] = tables[ERG_UREY_BRADLEYS].count,
        [ERG_TERM_IMPROPER] = tables[ERG_IMPROPERS].count,
        [ERG_TERM_CMAP] = tables[ERG_CMAPS].count,
        [ERG_TERM_LJ] = lj,
        [ERG_TERM_COULOMB] = nonbonded,
        [ERG_TERM_LJ14] = pairs14,
        [ERG_TERM_COULOMB14] = pairs14,
        [ERG_TERM_DISPERSION] = erg__model_has_dispersion_correction(model),
        [ERG_TERM_GB] = tables[ERG_GB].count,
        [ERG_TERM_SURFACE] = tables[ERG_GB].count,
    };
    size_t count = 0;
    for (int term = 0; term < ERG_TERM_COUNT; term++)
        if (present[term])
            terms[count++] = term;
    return count;
}

size_t erg__model_term_count(const struct erg_model *model)
{
    enum erg_term terms[ERG_TERM_COUNT];
    return erg__model_terms(model, terms) + model->custom_count;
}

const char *erg__model_term_name(const struct erg_model *model, size_t term)
{
    enum erg_term terms[ERG_TERM_COUNT];
    size_t built_in = erg__model_terms(model, terms);
    if (term < built_in)
        return erg__term_names[terms[term]];
    return term - built_in < model->custom_count ? model->customs[term - built_in].term : NULL;
}

static bool is_taken(const struct erg_model *model, size_t earlier, const char *name)
{
    bool taken = false;
    for (int term = 0; term < ERG_TERM_CUSTOM && !taken; term++)
        taken = strcmp(name, erg__term_names[term]) == 0;
    for (size_t k = 0; k < earlier && !taken; k++)
        taken = strcmp(name, model->customs[k].term) == 0;
    return taken;
}

/* The number of the last earlier force with this name, or 1. All before it are taken. */
static unsigned long last_number(const struct erg_model *model, size_t earlier, const char *name)
{
    for (size_t k = earlier; k--;)
        if (strcmp(name, model->customs[k].given.name) == 0) {
            const char *suffix = model->customs[k].term + strlen(name);
            return *suffix ? strtoul(suffix + 1, NULL, 10) : 1;
        }
    return 1;
}

void erg__name_term(const struct erg_model *model, size_t earlier, const char *name, char term[ERG_TERM_BYTES])
{
    snprintf(term, ERG_TERM_BYTES, "%s", name);
    for (unsigned long number = last_number(model, earlier, name); is_taken(model, earlier, term);)
        snprintf(term, ERG_TERM_BYTES, "%s_%lu", name, ++number);
}
