/* Global parameters by name, as JSON gives them: {"lambda": 0.5}. A list of such objects is the states of a matrix. */
#ifndef ERG_PARAMETERS_JSON_H
#define ERG_PARAMETERS_JSON_H

#include "protocol/message_json.h"
#include "protocol/model.h"

/* A model's parameters in the order of their names, so that a long list of states is read quickly. */
struct erg_parameter_names {
    const struct erg_model *model; /* borrowed */
    uint16_t sorted[ERG_MAX_PARAMETERS];
};

void erg__parameter_names_init(struct erg_parameter_names *names, const struct erg_model *model);

/* Overwrites those of values[parameters] that the object names. A failure may leave some overwritten. */
int erg__json_parameters(const cJSON *object, const struct erg_parameter_names *names, double *values);
/* Refuses anything but a list that is not empty. */
int erg__json_count_states(const cJSON *list);
/* Fills states[count][parameters]. What a state does not name comes from `usual`. */
int erg__json_states(const cJSON *list, const struct erg_parameter_names *names, const double *usual, double *states);

#endif
