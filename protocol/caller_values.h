/* What the values of a model's global parameters, and a caller's own rows of atoms, make of a frame: its variable words
 * (variables.h), and the constants that the engines leave to the caller. */
#ifndef ERG_CALLER_VALUES_H
#define ERG_CALLER_VALUES_H

#include "protocol/caller_offsets.h"
#include "protocol/long_range.h"
#include "protocol/mesh_step.h"
#include "protocol/tail.h"

#include <math.h>

#define ERG_MESHES 2

struct erg_values {
    struct erg_model *model; /* a copy, with the caller's rows; an empty one if nothing can vary */
    struct erg_variables at;
    struct erg_offsets offsets;
    struct erg_tail *tail; /* Both are NULL with no variables. */
    struct erg_long_range *long_range;
    enum erg_term built_in[ERG_TERM_COUNT];
    size_t built_in_count;
    double *own; /* the parameters for requests that bring none */
    bool interrupted;

    /* From the model's rows: what they put on its meshes, and if it is editable their words, narrow and wide. */
    int meshes;
    struct erg_mesh_load loads[ERG_MESHES];
    void *edited[2];

    /* For the parameters that were last used. */
    bool in_use, has_slopes;
    double *parameters, *uniforms;
    erg_words *words;
    struct erg_tail_parts total, *terms, *slopes;
    double custom_by_volume, varying_by_volume; /* of all custom forces, and of those with uniforms */

    /* Room to work in. */
    erg_words *other_words;
    double *by_volume;
};

/* It keeps no pointer to the model. */
int erg__values_create(struct erg_values **values, const struct erg_model *model, const struct erg_variables *at);
void erg__values_free(struct erg_values *values);

/* Works out all that follows from the parameters, unless they are those last used. It refuses values out of range. */
int erg__values_use(struct erg_values *values, const double *parameters, bool with_slopes);
/* Neither changes anything if it fails. */
int erg__values_set_own(struct erg_values *values, const double *parameters);
int erg__values_set_atoms(struct erg_values *values, size_t count, const int32_t *atoms, const double *rows);

/* What one frame asks of the engine. */
struct erg_wish {
    unsigned parts;
    size_t extras, states;
    const double *uniforms; /* [states][a_state] */
    erg_words *words;       /* by entry of the offsets */
};

void erg__values_write(const struct erg_values *values, const struct erg_wish *wish, void *frame, bool wide);

/* The constants' energy, or +infinity for a clash. */
static inline double erg__constant_energy(struct erg_tail_parts parts, double inverse_volume)
{
    double energy = erg__tail_energy(parts, inverse_volume);
    return fabs(energy) < ERG_CLASH_ENERGY ? energy : INFINITY;
}

#endif
