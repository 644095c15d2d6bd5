#include "protocol/variables.h"

#include "protocol/compiled.h"
#include "protocol/tail.h"

#include <math.h>

#define STATES_WORDS 1024 /* Every frame is copied with its room for states, so many uniforms leave room for fewer. */

bool erg__has_variables(const struct erg_model *model)
{
    const struct erg_rows *tables = model->tables;
    return model->use == ERG_FOR_ENERGIES && (model->custom_count || model->editable ||
                                              tables[ERG_ATOM_OFFSETS].count || tables[ERG_EXCEPTION_OFFSETS].count);
}

static size_t atom_places(const struct erg_model *model)
{
    return model->editable ? model->atoms : ERG_MIN(model->atoms, model->tables[ERG_ATOM_OFFSETS].count);
}

struct erg_variables erg__variables_of(const struct erg_model *model, size_t sites)
{
    struct erg_variables at = { .frame_words = (uint32_t)(ERG_CELL_WORDS + 3 * sites) };
    if (!erg__has_variables(model))
        return at;
    for (size_t k = 0; k < model->custom_count; k++)
        at.a_state += model->customs[k].compiled->uniforms;
    at.states = at.a_state ? ERG_MAX(1, ERG_MIN(STATES_WORDS / at.a_state, ERG_MOST_STATES)) : 1;
    at.head = ERG_ROUND_UP(at.frame_words, ERG_ATOM_WORDS);
    at.uniforms = at.head + ERG_VARIABLE_HEAD_WORDS;
    at.exceptions = at.uniforms + at.states * at.a_state;
    at.atoms = at.exceptions + (uint32_t)(ERG_EXCEPTION_WORDS * model->tables[ERG_EXCEPTION_OFFSETS].count);
    at.atoms = ERG_ROUND_UP(at.atoms, ERG_ATOM_WORDS);
    at.frame_words = at.atoms + (uint32_t)(ERG_ATOM_WORDS * atom_places(model));
    at.extras = (uint32_t)ERG_MAX(model->custom_count + model->parameter_count, at.states);
    return at;
}

void erg__place_atoms(const struct erg_model *model, int32_t *places)
{
    const struct erg_rows *offsets = &model->tables[ERG_ATOM_OFFSETS];
    for (size_t atom = 0; atom < model->atoms; atom++)
        places[atom] = model->editable ? (int32_t)atom : -1;
    int32_t count = 0;
    for (size_t row = 0; row < offsets->count; row++)
        if (places[offsets->atoms[row]] < 0)
            places[offsets->atoms[row]] = count++;
}

void erg__place_exceptions(const struct erg_model *model, int32_t *places)
{
    const struct erg_rows *offsets = &model->tables[ERG_EXCEPTION_OFFSETS];
    for (size_t row = 0; row < model->tables[ERG_EXCEPTIONS].count; row++)
        places[row] = -1;
    int32_t count = 0;
    for (size_t row = 0; row < offsets->count; row++) {
        int32_t *place = &places[(size_t)offsets->values[row * (size_t)erg__tables[ERG_EXCEPTION_OFFSETS].values]];
        if (*place < 0)
            *place = count++;
    }
}

/* The sigma of an atom with no epsilon is often a large placeholder, whose powers could overflow. */
void erg__atom_words(const double row[3], double words[ERG_ATOM_WORDS])
{
    words[ERG_WORD_CHARGE] = row[0] * sqrt(ERG_COULOMB);
    words[ERG_WORD_HALF_SIGMA] = row[2] > 0 ? row[1] / 2 : 0;
    words[ERG_WORD_TWICE_ROOT_EPSILON] = 2 * sqrt(row[2]);
    words[ERG_WORD_ROOT_C6] = erg__root_c6(row);
}

void erg__exception_words(const double row[3], double words[ERG_EXCEPTION_WORDS])
{
    words[0] = ERG_COULOMB * row[0];
    words[1] = row[2] != 0 ? row[1] : 0;
    words[2] = 4 * row[2];
}
