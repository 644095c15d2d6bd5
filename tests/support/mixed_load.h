/* Clients that do a little of everything on the shared daemon, and compare every answer's bits. Each is a body for
 * fork_child(), whose argument is a struct load_client. */
#ifndef ERG_TESTS_MIXED_LOAD_H
#define ERG_TESTS_MIXED_LOAD_H

#include "tests/support/support.h"

#include <stdatomic.h>

#define LOAD_PARK_MS 10 /* The clients all pause now and then, for several times as long. */

/* Shared between the processes. */
struct load {
    atomic_bool resting, over;
    atomic_int residents_at_rest;
    atomic_long frames, opens, cancels, errands;
};

struct load_client {
    uint64_t seed;
    uid_t user;
};

/* Takes each model's undisturbed answers, and checks them against the reference. */
struct load *load_prepare(void);
/* Keeps the same few handles until the load is over, and leaves them idle while it rests. */
void load_resident(void *client);
/* Opens and closes handles of every model, loads, cancels, runs errands and asks for the status, until the load rests.
 */
void load_regular(void *client);
/* Makes a few requests on a model that nobody has had, and leaves without closing anything. It may be killed. */
void load_visitor(void *client);

#endif
