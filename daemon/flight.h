/* The flight recorder: what each worker is doing, read from its mailbox, which outlives a crashed kernel. */
#ifndef ERG_FLIGHT_H
#define ERG_FLIGHT_H

#include "kernels/engine.h"

#include <sys/types.h>

#define ERG_MODEL_NAME_SIZE 17

/* Whose a lane is. */
struct erg_label {
    uid_t user;
    pid_t process;
    char handle[ERG_ID_SIZE];
    char model[ERG_MODEL_NAME_SIZE];
};

struct erg_flight {
    int worker;
    struct erg_label label;
    uint32_t atoms;
    char doing[160]; /* for people: "frame 1 of 2 with forces, phase 4 of 8 (clusters), item 17, in a gang" */
};

#endif
