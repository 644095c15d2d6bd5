/* The driver of a lane for trials, and the state that a handle keeps. erg.h describes the calls. */
#ifndef ERG_TRIALS_H
#define ERG_TRIALS_H

#include "protocol/chain_load.h"
#include "protocol/driver.h"

struct erg_trials;

/* The model must have passed validation; it keeps no pointer to it. It starts with no state. */
int erg__trials_create(struct erg_trials **trials, const struct erg_model *model, enum erg_precision precision);
void erg__trials_free(struct erg_trials *trials);
struct erg_driver *erg__trials_driver(struct erg_trials *trials);

/* Each checks its arguments and borrows the arrays. Unless it fails, the driver must then be run. */
int erg__trials_begin_set(struct erg_trials *trials, const double *positions, const double *box, const uint8_t *present,
                          double *energy);
int erg__trials_begin_get(struct erg_trials *trials, double *positions, double box[9], uint8_t *present,
                          double *energy);
int erg__trials_begin_trial(struct erg_trials *trials, const struct erg_move *moves, size_t count, double *changes);
/* Commits that candidate first, unless it is SIZE_MAX. If the commit or any move is refused, nothing changes. */
int erg__trials_begin_trial_after(struct erg_trials *trials, size_t commit, const struct erg_move *moves, size_t count,
                                  double *changes);
int erg__trials_begin_widom(struct erg_trials *trials, size_t molecule, size_t count, const double *positions,
                            double *changes);
/* The enum erg_status of a set or a get that has just ended well. */
int erg__trials_status(const struct erg_trials *trials);

/* The rest need no lane. */

int erg__trials_commit(struct erg_trials *trials, size_t index);
/* The state, with its virtual sites in place and `present` not NULL; or an error if there is none. It changes with the
 * next commit, set or replacement. */
int erg__trials_state(const struct erg_trials *trials, const struct erg_state **state);
/* Takes a swept state, in which the same molecules are present. A NULL box stays as it is. The last trial can then no
 * longer be committed. */
int erg__trials_replace(struct erg_trials *trials, const double *positions, const double *box, double energy);
/* The counts of the state's sweeps, which setting a state zeroes. */
struct erg_chain *erg__trials_counts(struct erg_trials *trials);

#endif
