/* What a lane, or a user, has had done. The dispatcher counts; any thread may take a copy. */
#ifndef ERG_TALLY_H
#define ERG_TALLY_H

#include "protocol/base.h"

#define ERG_LATENCY_BITS 3 /* eight bins to each doubling */
#define ERG_LATENCY_DOUBLINGS 36
#define ERG_LATENCY_BINS (ERG_LATENCY_DOUBLINGS << ERG_LATENCY_BITS)

/* A request is one bell, and its latency runs from when the dispatcher took it until its last worker reported. */
struct erg_tally {
    uint64_t requests, frames;
    uint64_t busy_ns;    /* summed over the workers */
    uint64_t latency_ns; /* summed over the requests */
    uint64_t latencies[ERG_LATENCY_BINS];
};

/* For the one thread that writes the count. */
static inline void erg__count(uint64_t *count, uint64_t amount)
{
    __atomic_store_n(count, *count + amount, __ATOMIC_RELAXED);
}

static inline size_t erg__latency_bin(uint64_t ns)
{
    unsigned shift = 63 - ERG_LATENCY_BITS - (unsigned)__builtin_clzll(ns | 1U << ERG_LATENCY_BITS);
    return ERG_MIN((shift << ERG_LATENCY_BITS) + (ns >> shift), ERG_LATENCY_BINS - 1);
}

/* The least latency that is past a bin. The last bin takes all that is longer too. */
static inline uint64_t erg__latency_bin_end(size_t bin)
{
    size_t shift = ERG_MAX(bin >> ERG_LATENCY_BITS, 1) - 1;
    return (uint64_t)(bin - (shift << ERG_LATENCY_BITS) + 1) << shift;
}

/* `part` may be changing meanwhile. */
static inline void erg__tally_add(struct erg_tally *sum, const struct erg_tally *part)
{
    for (size_t k = 0; k < sizeof *sum / sizeof(uint64_t); k++)
        ((uint64_t *)sum)[k] += __atomic_load_n((const uint64_t *)part + k, __ATOMIC_RELAXED);
}

#endif
