/* The driver of minimisations, on a lane for minima (driver.h, minimum_record.h).
 *
 * A frame is replaced only when its run ends, so the caller's arrays are all that it takes to start one again. */
#ifndef ERG_MINIMIZER_H
#define ERG_MINIMIZER_H

#include "protocol/driver.h"

struct erg_minimizer;

/* The model must have passed validation, and is not kept. */
int erg__minimizer_create(struct erg_minimizer **minimizer, const struct erg_model *model,
                          enum erg_precision precision);
void erg__minimizer_free(struct erg_minimizer *minimizer);
struct erg_driver *erg__minimizer_driver(struct erg_minimizer *minimizer);

/* Checks a call's arguments, and borrows its arrays until the driver has ended. The watcher is for whoever runs the
 * driver. However that ends, each frame agrees with its minimum: one that was never reached is as it was given, with
 * no steps and an energy of NaN. */
int erg__minimizer_begin(struct erg_minimizer *minimizer, const struct erg_minimization *call);

#endif
