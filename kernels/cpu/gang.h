/* A thread as one worker of a gang: how it adds, claims, waits and answers. */
#ifndef ERG_CPU_GANG_H
#define ERG_CPU_GANG_H

#include "kernels/ops/job.h"

#include <string.h>

#define UNIT_THREADS 1
#define UNITS_AT_ONCE 1
#define SIFTS 1
#define SWITCHED_LISTS true /* whether a switched cutoff has list loops of its own */
#define WIDE_LOOPS false    /* whether double precision has any */
#define UNIT_BYTES 8192
#define TILE_BYTES UNIT_BYTES
#define PIECE_BYTES 64

/* NOLINTBEGIN(bugprone-macro-parentheses): the first argument is a name to declare. */
#define EACH_ROW(row, count) for (uint32_t row = 0; (row) < (count); (row) += LANES)
#define EACH_TERM(term, count) for (int term = 0; (term) < (count); (term)++)
#define EACH_THREAD(k, count) for (uint32_t k = 0; (k) < (count); (k)++)
#define EACH_OF_WORKER(k, count) for (size_t k = 0; (k) < (count); (k)++)
#define EACH_CELL(outer, outers, inner, inners, lanes)                                                                 \
    for (uint32_t outer = 0; (outer) < (outers); (outer)++)                                                            \
        for (size_t inner = 0; (inner) < (inners); (inner) += (lanes))
#define EACH_CELL_LOADING(outer, outers, inner, inners) EACH_CELL (outer, outers, inner, inners, 1)
#define EACH_WORD(k, count, step, rank)                                                                                \
    for (size_t k = share_of(count, (step).item, (step).items), end = share_of(count, (step).item + 1, (step).items);  \
         (k) < end; (k)++)
/* NOLINTEND(bugprone-macro-parentheses) */

ERG_FN size_t share_of(size_t count, uint32_t item, uint32_t items)
{
    return items == 1 ? count * item : count * item / items;
}

/* A unit and a worker are both one thread. */
#define unit_rank() 0U
#define thread_rank() 0U
#define unit_sync() ((void)0)
#define worker_sync() ((void)0)
#define any_of_worker(condition) (condition)
#define total_of_threads(value) (value)
#define long_total_of_threads(value) (value)
#define total_before_thread(value) 0U
#define from_thread(value, rank) ((void)(rank), (value))
#define count_threads(condition) ((uint32_t)(condition))
#define lowest_bit(bits) ((uint32_t)__builtin_ctz(bits))
#define quotient(dividend, divisor) ((dividend) / (divisor))
#define unit_memory(job) ((job)->memory)
#define tile_memory(job) ((job)->memory)
#define foresee(table, bytes) ((void)(table), (void)(bytes))
#define own_array(array) (array)
#define copy_from_host memcpy
#define worker_memory(job) ((job)->memory)
#define ERG_PLAIN 0
#define gang_scratch(job) ((job)->scratch)
#define tables_of(job) ((job)->binding.tables)
#define count_one(count) __atomic_fetch_add(count, 1, __ATOMIC_RELAXED)
#define claim_in_worker(count) ((*(count))++)
#define exchange(word, value) __atomic_exchange_n(word, value, __ATOMIC_RELAXED)

/* Call it for each word of the sums that is added to. */
ERG_FN void touch(const struct erg_job *job, const int64_t *word)
{
    if (job->dirty)
        job->dirty[(size_t)(word - job->sums) / ERG_BLOCK] = true;
}

/* A worker's private forces on slots, as x, y, z and one unused word each, so that one addition serves a neighbour. */
struct quad_sums {
    int64_t *words;
    bool *dirty; /* for each ERG_BLOCK slots */
};

/* For the sort whose forces start at this sum. */
ERG_FN struct quad_sums quad_sums_of(const struct erg_job *job, uint32_t slot_sums)
{
    const struct erg_plan *plan = &job->binding.plan;
    const size_t first = (size_t)((plan->sums - slot_sums) / 3 - 1) * plan->padded;
    return (struct quad_sums){ job->sums + plan->sum_words + 4 * first,
                               job->dirty + (plan->sum_words + first) / ERG_BLOCK };
}

/* No other thread adds to these words: in a gang they are the worker's private ones. */
ERG_FN void add_total(int64_t *to, int64_t value)
{
    *to += value;
}

#define is_alone(job) (!(job)->order.spread)
#define scratch_of(job) ((job)->scratch)
#define totals_to_add_to(job) ((job)->totals)
#define sums_to_add_to(job) ((job)->sums)

/* Adds `count` values to words that lie `stride` apart. */
ERG_FN void add_words(const struct erg_job *job, int64_t *to, size_t stride, const int64_t *values, const int count)
{
    UNROLLED
    for (int k = 0; k < count; k++) {
        to[k * stride] += values[k];
        touch(job, to + k * stride);
    }
}

/* The same from `to + site`. `to` and `stride` are whole blocks, so a loop over sites works out little for each. */
ERG_FN void add_at_site(const struct erg_job *job, int64_t *to, uint32_t site, size_t stride, const int64_t *values,
                        const int count)
{
    bool *dirty = job->dirty;
    const size_t block = (size_t)(to - job->sums) / ERG_BLOCK;
    UNROLLED
    for (int k = 0; k < count; k++)
        (to + k * stride)[site] += values[k];
    UNROLLED
    for (int k = 0; dirty && k < count; k++)
        (dirty + block + k * (stride / ERG_BLOCK))[site / ERG_BLOCK] = true;
}

/* For words that every worker adds to. */
ERG_FN void add_global(int64_t *to, int64_t value) /* NOLINT(readability-non-const-parameter) */
{
    if (value)
        __atomic_fetch_add(to, value, __ATOMIC_RELAXED);
}

/* Puts the key in a word that is 0. Returns whether the word now has it. */
ERG_FN bool claim_key(uint64_t *word, uint64_t key) /* NOLINT(readability-non-const-parameter) */
{
    uint64_t seen = __atomic_load_n(word, __ATOMIC_RELAXED);
    return (!seen && __atomic_compare_exchange_n(word, &seen, key, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) ||
           seen == key;
}

ERG_FN void clear_piece(char *to)
{
    memset(to, 0, PIECE_BYTES);
}

ERG_FN void copy_piece(char *to, const char *from)
{
    memcpy(to, from, PIECE_BYTES);
}

#define total_of_terms(energy) (energy)
/* Release: a caller that has every word may write the next frame over this one. */
#define put_answer(to, value) __atomic_store(to, &(__typeof__(*(to))){ value }, __ATOMIC_RELEASE)
#define put_contact(to, i, j, distance) (*(to) = (struct erg_contact){ i, j, distance })
#define fence_for_caller() ((void)0) /* Items and answers are released. */

struct erg_step erg__cpu_join(struct erg_job *job);
/* Hands in the private sums, leaving them zero, counts the item as done and, within the slice, claims another. */
struct erg_step erg__cpu_finish(const struct erg_job *job, struct erg_step step, enum erg_phase_kind kind);

/* The stopwatch starts with each item. It counts the thread's own time, since a descheduled item is not too large. */
void erg__cpu_restart_stopwatch(void);
bool erg__cpu_is_overdue(const struct erg_job *job);

#define restart_stopwatch erg__cpu_restart_stopwatch
#define is_overdue(job, unit) ((unit) % 4 == 0 && erg__cpu_is_overdue(job)) /* The clock would show in every unit. */
#define show_life(job) __atomic_store_n(&(job)->mailbox->life, (job)->mailbox->life + 1, __ATOMIC_RELAXED)
#define give_up(job) __atomic_fetch_or(&(job)->counters[(job)->order.counter].word, ERG_GIVEN_UP, __ATOMIC_RELAXED)
#define end_job(job) __atomic_fetch_or(&(job)->counters[(job)->order.counter].word, ERG_ENDED_EARLY, __ATOMIC_RELEASE)

bool erg__cpu_slice_is_over(const struct erg_job *job);

#define begin_slice(job) ((job)->slice_end_ns = erg__now_ns() + (job)->slice_ns)
#define slice_is_over erg__cpu_slice_is_over
#define gang_join erg__cpu_join
#define gang_finish erg__cpu_finish

#endif
