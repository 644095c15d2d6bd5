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
    union erg_order order;
    struct erg_label label;
    uint32_t atoms;
    char doing[160]; /* for people */
};

struct erg_ports;

/* Whether the worker has an order that it has not reported. If so, `mark` changes whenever it makes progress. */
bool erg__flight_is_busy(const struct erg_mailbox *mailbox, uint64_t *mark);
/* The busy workers. Call it with the ports' lock held. */
size_t erg__flights_read(const struct erg_ports *ports, struct erg_flight flights[ERG_MAX_WORKERS]);

#endif
