/* Busy waiting that shares a core well: it pauses while the core is its own, and yields while others want it. */
#ifndef ERG_SPIN_H
#define ERG_SPIN_H

#include "protocol/base.h"

/* Starts all zeros, and is kept from one wait to the next. */
struct erg_spin {
    int64_t began, next_yield;
    int64_t patience; /* before a yield: none while yields let other threads run, and doubling while they do not */
};

/* Starts a new wait. */
static inline void erg__spin_reset(struct erg_spin *spin)
{
    spin->began = 0;
}

/* Waits a moment, and returns the nanoseconds since this wait began. */
int64_t erg__spin(struct erg_spin *spin);

/* Orders earlier stores before later loads. */
static inline void erg__full_fence(void)
{
#ifdef __SANITIZE_THREAD__
    int word = 0; /* ThreadSanitizer supports no fences, and makes this a full one. */
    __atomic_fetch_add(&word, 0, __ATOMIC_SEQ_CST);
#else
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
#endif
}

#endif
