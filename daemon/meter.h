/* The load: the share of the workers' time that was in use over the last second or so. For the control thread. */
#ifndef ERG_METER_H
#define ERG_METER_H

#include "daemon/server.h"

/* Call it when a handle opens. The meter stops by itself when there are none. */
void erg__meter_start(struct erg_server *server);
/* `busy_ns` is the present total of all users. */
double erg__meter_load(const struct erg_server *server, uint64_t busy_ns);

#endif
