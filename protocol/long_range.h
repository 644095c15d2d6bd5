/* The long-range corrections of a model's custom nonbonded forces, by OpenMM's convention. Each is given as an energy
 * times the volume. Recent results are kept, so asking again costs little; and so one thread at a time may call. */
#ifndef ERG_LONG_RANGE_H
#define ERG_LONG_RANGE_H

#include "protocol/model.h"

struct erg_long_range;

/* The model must be valid, and must outlive it. It need have no such force. */
int erg__long_range_create(struct erg_long_range **corrections, const struct erg_model *model);
void erg__long_range_free(struct erg_long_range *corrections);

/* `parameters` has all of the model's. Both fail, and name the force, if an integral diverges. */

/* Fills by_volume[custom_count], with 0 for a force that has no correction. */
int erg__long_range_energies(struct erg_long_range *corrections, const double *parameters, double *by_volume);
/* Fills by_volume[parameter_count] with the derivatives of all forces' corrections together. */
int erg__long_range_derivatives(struct erg_long_range *corrections, const double *parameters, double *by_volume);

#endif
