/* The two requests that bring a model. Reading and planning one can take long, so libuv's thread pool does it. The
 * limits are checked before each step, on all that is known by then. */
#ifndef ERG_LOADER_H
#define ERG_LOADER_H

#include "daemon/call.h"

/* Unless it fails, each takes the call and answers it, now or later. */
int erg__serve_load(struct erg_call *call);
int erg__serve_open(struct erg_call *call);

#endif
