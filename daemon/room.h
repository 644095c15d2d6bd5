/* Waiting for room. A closed lane keeps its memory until the dispatcher lets go of it, about a second later at most.
 * For the control thread. */
#ifndef ERG_ROOM_H
#define ERG_ROOM_H

#include "daemon/server.h"

/* One request's waiting, over all its tries. Start with all zeros, but for `retry`. */
struct erg_wait {
    void (*retry)(struct erg_wait *wait);
    TAILQ_ENTRY(erg_wait) link;
    bool waiting, short_of_memory, last_try;
    uint64_t lanes_awaited; /* those that had been closed when memory first ran out */
};

/* Calls `retry` once another lane has gone. */
void erg__room_await(struct erg_server *server, struct erg_wait *wait);
/* For ERG_E_MEMORY. Evicts what is unused, and calls `retry` later; or returns false if there is no more to try. */
bool erg__room_make(struct erg_server *server, struct erg_wait *wait);
/* It is safe whether or not it waits. */
void erg__room_forget(struct erg_server *server, struct erg_wait *wait);
/* Has the loop retry all that wait, in their order. */
void erg__room_changed(struct erg_server *server);

#endif
