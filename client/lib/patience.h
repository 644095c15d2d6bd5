/* How long the library waits. */
#ifndef ERG_PATIENCE_H
#define ERG_PATIENCE_H

#include "protocol/deadline.h"

/* For a daemon that gives no sign of life: a minute. Only tests change it. */
extern int64_t erg__patience_ns;

/* $ERG_TIMEOUT in ms, or -1 if it is unset. */
int erg__default_timeout(int *timeout_ms);

/* A wait that runs only while somebody keeps looking. A program that was suspended, or that seldom polls, has not
 * given the daemon its chance, so each gap between two looks counts for a small part of the limit at most. */
struct erg_vigil {
    int64_t limit_ns, spent_ns, looked_ns;
};

static inline struct erg_vigil erg__vigil(int64_t limit_ns, int64_t now)
{
    return (struct erg_vigil){ .limit_ns = limit_ns, .looked_ns = now };
}

bool erg__vigil_is_over(struct erg_vigil *vigil, int64_t now);
/* When to ask that again. */
int64_t erg__vigil_next_look(const struct erg_vigil *vigil);

/* From 0 to 1, and different in processes that do the same at once. */
double erg__jitter(void);

#endif
