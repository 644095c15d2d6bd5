/* The driver of searches for contacts, on a lane for them (driver.h, contact_record.h).
 *
 * The call's arrays, and how many pairs it has handed over, are all that it takes to go on anywhere. */
#ifndef ERG_CONTACTS_H
#define ERG_CONTACTS_H

#include "protocol/driver.h"

struct erg_contact_finder;

struct erg_contact_call {
    struct erg_contact_search search;
    size_t skipped, most; /* the stretch of the list that is wanted */
    bool with_energies;
    /* Gets each part that has pairs, while it lies in the lane. An error from it ends the call. */
    int (*take)(void *context, const struct erg_contact_part *part);
    void *context;
};

/* Of the call that has ended. */
struct erg_contact_outcome {
    enum erg_status status;
    size_t total;
    bool has_worst;
    struct erg_contact worst;
};

/* The model must have passed validation, and is not kept. */
int erg__contacts_create(struct erg_contact_finder **finder, const struct erg_model *model,
                         enum erg_precision precision);
void erg__contacts_free(struct erg_contact_finder *finder);
struct erg_driver *erg__contacts_driver(struct erg_contact_finder *finder);

/* Each checks a call's arguments, and borrows its arrays until the driver has ended. */
int erg__contacts_begin(struct erg_contact_finder *finder, const struct erg_contact_call *call);
int erg__contacts_begin_worst(struct erg_contact_finder *finder, const double *positions, const double *box);
const struct erg_contact_outcome *erg__contacts_outcome(const struct erg_contact_finder *finder);

#endif
