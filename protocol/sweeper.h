/* The driver of sweeps, on a lane for them (driver.h, chain_record.h).
 *
 * A run is cut into epochs at fixed multiples of a chain's counter. An epoch starts by loading the chain from the
 * caller's arrays and ends by writing it back, so those arrays are all that it takes to start again. */
#ifndef ERG_SWEEPER_H
#define ERG_SWEEPER_H

#include "protocol/trials.h"

struct erg_sweeper;

/* The model must have passed validation, and is not kept. */
int erg__sweeper_create(struct erg_sweeper **sweeper, const struct erg_model *model, enum erg_precision precision);
void erg__sweeper_free(struct erg_sweeper *sweeper);
struct erg_driver *erg__sweeper_driver(struct erg_sweeper *sweeper);
/* How many of a valid model's molecules no sweep can move, or an error. */
int erg__sweeper_immobile(const struct erg_model *model);

/* Checks a call's arguments, and borrows the arrays of `chains` and `present` until the driver has ended. `present` is
 * [molecules], for every chain alike, or NULL for all. The watcher is for whoever runs the driver.
 * However the driver ends, each chain's positions, box, counts and energy agree with one another. */
int erg__sweeper_begin(struct erg_sweeper *sweeper, const struct erg_sweep_request *sweep,
                       const struct erg_chains *chains, const uint8_t *present);

/* The same for a copy of a handle's state. However the driver ends, the second call must follow: it makes what was
 * reached the state, and gives its counts unless `chain` is NULL. */
int erg__sweeper_begin_state(struct erg_sweeper *sweeper, const struct erg_sweep_request *sweep,
                             struct erg_trials *trials);
int erg__sweeper_end_state(struct erg_sweeper *sweeper, struct erg_trials *trials, struct erg_chain *chain);

#endif
