/* The descriptor of erg_descriptor(): an epoll set that holds a timer and whichever socket is awaited now. */
#ifndef ERG_BEACON_H
#define ERG_BEACON_H

#include "client/lib/connection.h"

struct erg_beacon {
    int descriptor, timer;
    struct erg_awaited awaited;
};

#define ERG_NO_BEACON ((struct erg_beacon){ -1, -1, { .descriptor = -1, .until_ns = ERG_NEVER } })

int erg__beacon_open(struct erg_beacon *beacon);
/* These do nothing to ERG_NO_BEACON. */
void erg__beacon_close(struct erg_beacon *beacon);
/* Makes it readable on those events, and by that time. It seldom takes a system call while the socket stays the same.
 */
void erg__beacon_set(struct erg_beacon *beacon, struct erg_awaited awaited, int64_t now);
/* It must come before the socket is closed: while a forked child has a copy, closing does not take it from the set. */
void erg__beacon_clear(struct erg_beacon *beacon);

#endif
