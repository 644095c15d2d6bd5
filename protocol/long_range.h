/* The long-range corrections of a model's custom nonbonded forces, by OpenMM's convention. Each is given as an energy
 * times the volume. Recent results are kept, so asking again costs little; and so one thread at a time may call. */
#ifndef ERG_LONG_RANGE_H
#define ERG_LONG_RANGE_H

#include "protocol/model.h"

#include <math.h>

struct erg_long_range;

/* The model must be valid, and must outlive it. It need have no such force. */
int erg__long_range_create(struct erg_long_range **corrections, const struct erg_model *model);
void erg__long_range_free(struct erg_long_range *corrections);

/* What the corrections take for a caller of the model, in its use. It fails as erg__long_range_create() does. */
int erg__long_range_bytes(const struct erg_model *model, size_t *bytes);

/* Fills by_volume[custom_count], with 0 for a force that has no correction. `parameters` has all of the model's.
 * It fails, and names the force, if an integral diverges. */
int erg__long_range_energies(struct erg_long_range *corrections, const double *parameters, double *by_volume);
/* Fills by_volume[parameter_count] with the derivatives of all forces' corrections together. One whose integral
 * diverges is +infinity. */
int erg__long_range_derivatives(struct erg_long_range *corrections, const double *parameters, double *by_volume);

/* For tail.c, where atoms come and go. The first gives the sum of all pairs' integrals at the default parameters, and
 * keeps each. The other two no longer need the model. */
int erg__long_range_keep(struct erg_long_range *corrections, double *sum);
/* An atom comes with a `change` of 1, and goes with -1. */
void erg__long_range_count(struct erg_long_range *corrections, size_t atom, double change);
/* What an absent atom would add to that sum. */
double erg__long_range_gain(const struct erg_long_range *corrections, size_t atom);

/* Turns a sum of pairs' integrals into energy times volume. As in OpenMM, the mean is over N (N + 1) / 2 pairs. */
static inline double erg__correction(double atoms, double sum)
{
    return 4 * M_PI * atoms * sum / (atoms + 1);
}

#endif
