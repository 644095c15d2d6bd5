/* A model as part of a message. */
#ifndef ERG_MODEL_WIRE_H
#define ERG_MODEL_WIRE_H

#include "protocol/message.h"
#include "protocol/model.h"

/* Adds "model" to the draft's head. */
void erg__model_to_wire(struct erg_draft *draft, const struct erg_model *model);
/* Rebuilds and validates the "model" of the message's head. */
int erg__model_from_wire(struct erg_model **model, const struct erg_msg *msg);

#endif
