/* A request's states, made ready: the passes that each frame takes through the engine, and how their answers add up.
 *
 * States that agree in their uniforms, or in their offsets, share that part. The energy is quadratic in parameters
 * whose offsets change only charges and exceptions' epsilons, so a few probes can stand for any number of such states.
 */
#ifndef ERG_CALLER_MATRIX_H
#define ERG_CALLER_MATRIX_H

#include "protocol/caller_values.h"

#define ERG_MAX_STATE_NUMBERS (1 << 24) /* states, times one more than the parameters and uniforms of each */

struct erg_matrix;

/* Finds these states in the list, or adds them. Requests are numbered as they are submitted: this one is `request`, and
 * what only those before `oldest` have used is freed. */
int erg__matrix_get(struct erg_matrix **list, struct erg_values *values, size_t states, const double *parameters,
                    size_t request, size_t oldest);
/* Frees the whole list. */
void erg__matrix_free(struct erg_matrix **list);

/* Frames go through the passes in groups of at most so many. */
size_t erg__matrix_group(const struct erg_matrix *matrix);
/* With `exact`, every state's offsets are evaluated, and no probes. */
size_t erg__matrix_passes(const struct erg_matrix *matrix, bool exact);
/* The words last until the next use of the values. */
struct erg_wish erg__matrix_wish(const struct erg_matrix *matrix, struct erg_values *values, size_t pass, bool exact);

/* Keeps a pass's answer for one frame of the group. */
void erg__matrix_keep(struct erg_matrix *matrix, size_t frame, size_t pass, double energy, const double *extras);
/* After the last pass, fills energies[states], with +infinity for a clash. False if the probes are too far from some
 * state to stand for it: the frame must then go again, with `exact`. */
bool erg__matrix_add_up(const struct erg_matrix *matrix, size_t frame, bool exact, double inverse_volume,
                        double *energies);
/* Of such an energy, what the custom forces with uniforms have. */
double erg__matrix_varying_part(const struct erg_matrix *matrix, size_t frame, size_t state, double inverse_volume);

#endif
