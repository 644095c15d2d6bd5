/* The "status" request, whose keys docs/daemon.md lists. */
#ifndef ERG_STATUS_H
#define ERG_STATUS_H

#include "daemon/call.h"

/* Unless it fails, it answers the call. */
int erg__serve_status(struct erg_call *call);

#endif
