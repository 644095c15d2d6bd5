/* A model as part of a message. */
#ifndef ERG_MODEL_WIRE_H
#define ERG_MODEL_WIRE_H

#include "protocol/message.h"
#include "protocol/model.h"

/* Adds "model" to the draft's head. */
void erg__model_to_wire(struct erg_draft *draft, const struct erg_model *model);
/* Rebuilds and validates the "model" of the message's head. */
int erg__model_from_wire(struct erg_model **model, const struct erg_msg *msg);

/* Parts of those two. `object` is the "model". */
void erg__customs_to_wire(struct erg_draft *draft, cJSON *object, const struct erg_model *model);
int erg__customs_from_wire(struct erg_model *model, const struct erg_msg *msg, const cJSON *object);

extern const char *const erg__function_kind_names[ERG_DISCRETE + 1];

#endif
