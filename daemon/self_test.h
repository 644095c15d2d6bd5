/* The self-test: a model with a closed-form answer goes through a lane, the dispatcher and the engine, in each
 * precision. It belongs to no user and bypasses the store, so no count shows it. */
#ifndef ERG_SELF_TEST_H
#define ERG_SELF_TEST_H

#include "daemon/server.h"

#define ERG_SELF_TEST_ATOMS 5

/* Call it once. It waits for the answers, and fails if they are wrong or do not come. */
int erg__self_test(struct erg_server *server);
/* For the dispatcher's port_gone. False if the port was not the self-test's. */
bool erg__self_test_port_gone(void *owner);

#endif
