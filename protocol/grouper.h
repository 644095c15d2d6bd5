/* The driver of group energies, on a lane for groups (driver.h, group_record.h). */
#ifndef ERG_GROUPER_H
#define ERG_GROUPER_H

#include "protocol/driver.h"

struct erg_grouper;

/* The model must be ERG_FOR_GROUPS and have passed validation, and is not kept. */
int erg__grouper_create(struct erg_grouper **grouper, const struct erg_model *model, enum erg_precision precision);
void erg__grouper_free(struct erg_grouper *grouper);
struct erg_driver *erg__grouper_driver(struct erg_grouper *grouper);

/* Checks a call's arguments, and borrows its arrays until the driver has ended. The watcher is for whoever runs the
 * driver. */
int erg__grouper_begin(struct erg_grouper *grouper, const struct erg_group_request *call);

#endif
