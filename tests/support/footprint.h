/* What a daemon holds, by /proc and by its own status. */
#ifndef ERG_TESTS_FOOTPRINT_H
#define ERG_TESTS_FOOTPRINT_H

#include "tests/support/support.h"

enum held {
    HELD_RESIDENT_KB,
    HELD_ANONYMOUS_KB, /* of those: heaps, stacks and the CPU engine's memory */
    HELD_SHARED_KB,    /* of those: lanes, and what a driver maps. The rest is files. */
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

/* `control` is from hand_connect(). */
struct footprint footprint_of(const struct daemon *daemon, int control);
/* Any amount of what a process has by itself, up to HELD_THREADS, and nothing that is a client's. */
struct footprint footprint_unused(void);
/* Waits until the daemon holds no more of anything than `most`, since it lets go of some things late. */
struct footprint footprint_await(const struct daemon *daemon, int control, struct footprint most);

#endif
