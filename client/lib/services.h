/* Choosing among the system's services. */
#ifndef ERG_SERVICES_H
#define ERG_SERVICES_H

#include "client/lib/connection.h"

/* Returns 1 with a connection to the least loaded, which the caller destroys; 0 if there is none; or an error.
 * `engine` is empty for either. */
int erg__find_service(struct erg_connection *connection, const char *engine, int64_t deadline);

#endif
