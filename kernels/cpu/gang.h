/* A thread as one worker of a gang: how it adds, claims, waits and answers. */
#ifndef ERG_CPU_GANG_H
#define ERG_CPU_GANG_H

#include "kernels/ops/job.h"

#include <string.h>

#define UNITS_AT_ONCE 1
#define PIECE_BYTES 64

/* NOLINTBEGIN(bugprone-macro-parentheses): the first argument is a name to declare. */
#define EACH_ROW(row, count) for (uint32_t row = 0; (row) < (count); (row) += LANES)
#define EACH_TERM(term, count) for (int term = 0; (term) < (count); (term)++)
#define EACH_WORD(k, count, step, rank)                                                                                \
    for (size_t k = share_of(count, (step).item, (step).items), end = share_of(count, (step).item + 1, (step).items);  \
         (k) < end; (k)++)
/* NOLINTEND(bugprone-macro-parentheses) */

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

#define total_of_terms(energy) (energy)
/* Release: a caller that has every word may write the next frame over this one. */
#define put_answer(to, value) __atomic_store(to, &(__typeof__(*(to))){ value }, __ATOMIC_RELEASE)

struct erg_step erg__cpu_join(struct erg_job *job);
/* Hands in the private sums, leaving them zero, counts the item as done and, with `more`, claims another. */
struct erg_step erg__cpu_finish(const struct erg_job *job, enum erg_phase_kind kind, bool more);

#define gang_join erg__cpu_join
#define gang_finish erg__cpu_finish

#endif
