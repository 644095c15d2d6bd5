/* A thread as one worker of a gang: how it adds, claims, waits and answers. */
#ifndef ERG_CPU_GANG_H
#define ERG_CPU_GANG_H

#include "kernels/ops/job.h"

#include <string.h>

#define UNITS_AT_ONCE 1
#define PIECE_BYTES 64

#define EACH_ROW(row, count) for (uint32_t row = 0; (row) < (count); (row) += LANES)
#define EACH_TERM(term, count) for (int term = 0; (term) < (count); (term)++)
#define EACH_WORD(k, count, step)                                                                                      \
    for (size_t k = share_of(count, (step).item, (step).items), end = share_of(count, (step).item + 1, (step).items);  \
         (k) < end; (k)++)

ERG_FN size_t share_of(size_t count, uint32_t item, uint32_t items)
{
    return items == 1 ? count * item : count * item / items;
}

ERG_FN uint32_t unit_rank(void)
{
    return 0;
}

ERG_FN void worker_sync(void)
{
}

/* No other thread adds to these words: in a gang they are the worker's private ones. */
ERG_FN void add_total(int64_t *to, int64_t value)
{
    *to += value;
}

/* Adds `count` values to words that lie `stride` apart. */
ERG_FN void add_words(const struct erg_job *job, int64_t *to, size_t stride, const int64_t *values, const int count)
{
    (void)job;
    UNROLLED
    for (int k = 0; k < count; k++)
        to[k * stride] += values[k];
}

ERG_FN void copy_piece(char *to, const char *from)
{
    memcpy(to, from, PIECE_BYTES);
}

/* Release: the caller sees the terms, and the forces of every worker whose item this one has seen done. */
ERG_FN void publish_energy(const struct erg_job *job, double *to, double energy)
{
    (void)job;
    __atomic_store(to, &energy, __ATOMIC_RELEASE);
}

/* A thread claims only an item that can start, so one that is descheduled while it waits holds up nobody. */
struct erg_step erg__cpu_claim(const struct erg_job *job);
/* Hands in the private sums, leaving them zero, and counts the item as done. */
void erg__cpu_finish(const struct erg_job *job, uint32_t kind);

#define gang_claim erg__cpu_claim

ERG_FN struct erg_step gang_finish(const struct erg_job *job, uint32_t kind, bool more)
{
    erg__cpu_finish(job, kind);
    return more ? erg__cpu_claim(job) : (struct erg_step){ .frame = ERG_NONE_READY };
}

#endif
