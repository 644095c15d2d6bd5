/* The requests of the control socket. docs/protocol.md describes each. */
#ifndef ERG_OPS_H
#define ERG_OPS_H

#include "daemon/call.h"

/* Takes the call, and answers it now or later. */
void erg__ops_serve(struct erg_call *call);

#endif
