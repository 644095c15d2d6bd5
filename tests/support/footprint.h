/* What a daemon holds, by /proc and by its own status. */
#ifndef ERG_TESTS_FOOTPRINT_H
#define ERG_TESTS_FOOTPRINT_H

#include "tests/support/support.h"

enum held {
    HELD_RESIDENT_KB,
    HELD_DESCRIPTORS,
    HELD_MAPPINGS,
    HELD_THREADS,
    HELD_DEVICE_BYTES,
    HELD_PINNED_BYTES,
    HELD_CLIENTS, /* besides the one that asks */
    HELD_HANDLES,
    HELD_MODELS,
    HELD_LANES, /* that are mapped, closed ones included */
    HELD_COUNT
};

extern const char *const held_names[HELD_COUNT];

struct footprint {
    long long held[HELD_COUNT];
};

struct footprint footprint_of(const struct daemon *daemon, erg_client *client);
/* Waits until the daemon has no other client, no handle, no lane and at most so many models and descriptors. */
struct footprint footprint_at_rest(const struct daemon *daemon, erg_client *client, long long models,
                                   long long descriptors);

#endif
