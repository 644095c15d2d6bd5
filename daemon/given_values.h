/* The "parameters" and "nonbonded" of an "open" or a "set". For any thread; they can take long. */
#ifndef ERG_GIVEN_VALUES_H
#define ERG_GIVEN_VALUES_H

#include "protocol/caller.h"
#include "protocol/message.h"
#include "protocol/parameters_json.h"

bool erg__gives_values(const struct erg_msg *msg);
/* Makes them the caller's own. An error changes nothing. */
int erg__given_to_caller(struct erg_caller *caller, const struct erg_parameter_names *names, const struct erg_msg *msg);
/* Folds them into a model for energies, which can then serve any other use. */
int erg__given_to_model(struct erg_model *model, const struct erg_msg *msg);

#endif
