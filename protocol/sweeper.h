/* The driver of sweeps, on a lane for them (driver.h, chain_record.h).
 *
 * A run is cut into epochs at fixed multiples of a chain's counter. An epoch starts by loading the chain from the
 * caller's arrays and ends by writing it back, so those arrays are all that it takes to start again. */
#ifndef ERG_SWEEPER_H
#define ERG_SWEEPER_H

#include "protocol/driver.h"

struct erg_sweeper;

/* The model must have passed validation, and is not kept. */
int erg__sweeper_create(struct erg_sweeper **sweeper, const struct erg_model *model, enum erg_precision precision);
void erg__sweeper_free(struct erg_sweeper *sweeper);
struct erg_driver *erg__sweeper_driver(struct erg_sweeper *sweeper);

/* Checks a call's arguments, and borrows the arrays of `chains` and `present` until the driver has ended. `present` is
 * [molecules], for every chain alike, or NULL for all. The watcher is for whoever runs the driver.
 * However the driver ends, each chain's positions, box, counts and energy agree with one another. */
int erg__sweeper_begin(struct erg_sweeper *sweeper, const struct erg_sweep *sweep, const struct erg_chains *chains,
                       const uint8_t *present);

#endif
