/* A block as one worker of a gang: how it adds, keeps time and answers.
 *
 * A multiprocessor's L1 cache is not coherent. Scratch space that other blocks wrote is safe to read because an
 * acquire on the job's counter empties that cache, and tables because the host asks for a refresh after an upload. */
#pragma once

#include "kernels/gpu/warp.cuh"

#include "kernels/sabotage.h"

#define PIECE_BYTES 16
#define CYCLES_A_MICROSECOND 2000 /* roughly */

static __shared__ int64_t block_totals[2 * ERG_TOTAL_COUNT];
static __shared__ struct erg_step block_step;
static __shared__ uint32_t item_began; /* in cycles; it may include a short wait for its turn */

ERG_FN char *local_scratch()
{
    return (char *)block_memory + ERG_GPU_STASH_BYTES;
}

/* For what only a gang does. Knowing the kind of memory lets loads pass stores to the block's own. */
ERG_FN char *gang_scratch(const struct erg_job *job)
{
    __builtin_assume(__isGlobal(job->scratch));
    return job->scratch;
}

ERG_FN const char *tables_of(const struct erg_job *job)
{
    __builtin_assume(__isGlobal(job->binding.tables));
    return job->binding.tables;
}

ERG_FN void count_one(uint32_t *count)
{
    atomicAdd(count, 1);
}

/* For a whole warp. The count is in the block's memory. */
ERG_FN uint32_t claim_in_worker(uint32_t *count)
{
    return from_thread(thread_rank() == 0 ? atomicAdd(count, 1) : 0, 0);
}

ERG_FN uint32_t exchange(uint32_t *word, uint32_t value)
{
    return atomicExch(word, value);
}

/* Puts the key in a word that is 0, and returns whether the word now has it. A stale load can only show a 0. */
ERG_FN bool claim_key(uint64_t *word, uint64_t key)
{
    uint64_t seen = *word;
    if (!seen)
        seen = atomicCAS((unsigned long long *)word, 0, key);
    return !seen || seen == key;
}

/* Shared memory has no 64-bit addition but by a compare-and-swap loop, so carry between two native ones. All the low
 * halves go first, so that their latencies overlap. */
ERG_FN void add_shared(int64_t *to, size_t stride, const int64_t *values, const int count)
{
    uint32_t first = (uint32_t)__cvta_generic_to_shared(to), step = (uint32_t)(stride * sizeof *to), before[3];
    UNROLLED
    for (int k = 0; k < count; k++)
        asm volatile("atom.shared.add.u32 %0, [%1], %2;"
                     : "=r"(before[k])
                     : "r"(first + k * step), "r"((uint32_t)values[k]));
    UNROLLED
    for (int k = 0; k < count; k++) {
        uint32_t high = (uint32_t)(((uint64_t)values[k] + before[k]) >> 32);
        asm volatile("red.shared.add.u32 [%0+4], %1;" : : "r"(first + k * step), "r"(high));
    }
}

ERG_FN void add_total(int64_t *to, int64_t value)
{
    add_shared(to, 0, &value, 1);
}

ERG_FN void add_globals(int64_t *to, size_t stride, const int64_t *values, const int count)
{
    int64_t any = 0;
    UNROLLED
    for (int k = 0; k < count; k++)
        any |= values[k];
    if (!any)
        return;
    UNROLLED
    for (int k = 0; k < count; k++)
        asm volatile("red.relaxed.gpu.global.add.u64 [%0], %1;" : : "l"(to + k * stride), "l"(values[k]));
}

ERG_FN void add_global(int64_t *to, int64_t value)
{
    add_globals(to, 0, &value, 1);
}

/* A volatile load goes to the host, past both caches. */
ERG_FN uint4 load_from_host(const void *from)
{
    uint4 v;
    asm volatile("ld.volatile.global.v4.u32 {%0,%1,%2,%3}, [%4];"
                 : "=r"(v.x), "=r"(v.y), "=r"(v.z), "=r"(v.w)
                 : "l"(from));
    return v;
}

ERG_FN void copy_piece(char *to, const char *from)
{
    *(uint4 *)to = load_from_host(from);
}

/* Both ends and the size are multiples of PIECE_BYTES. */
ERG_FN void copy_from_host(void *to, const char *from, const size_t bytes)
{
    UNROLLED
    for (size_t done = 0; done < bytes; done += PIECE_BYTES) {
        const uint4 piece = load_from_host(from + done);
        memcpy((char *)to + done, &piece, sizeof piece);
    }
}

ERG_FN void clear_piece(char *to)
{
    *(uint4 *)to = make_uint4(0, 0, 0, 0);
}

ERG_FN double total_of_terms(double part)
{
    static_assert(ERG_VIRIAL <= WARP / 2, "half a warp holds the terms");
    return warp_total(part, WARP / 2);
}

/* A volatile store goes straight to the host. */
template <class T> ERG_FN void put_answer(T *to, T value)
{
    __builtin_assume(__isGlobal(to));
    *(volatile T *)to = value;
}

/* One store, so that a warp's make whole lines on the bus. */
ERG_FN void put_contact(struct erg_contact *to, int32_t i, int32_t j, double distance)
{
    __builtin_assume(__isGlobal(to));
    *(int4 *)to = make_int4(i, j, __double2loint(distance), __double2hiint(distance));
}

/* The caller sees what the block has written to the lane before anything that follows. */
ERG_FN void fence_for_caller()
{
    __threadfence_system();
}

ERG_FN uint64_t *counter_of(const struct erg_job *job)
{
    return &job->counters[job->order.counter].word;
}

ERG_FN void restart_stopwatch()
{
    if (threadIdx.x == 0)
        item_began = (uint32_t)clock();
    __syncthreads();
}

ERG_FN bool is_overdue(const struct erg_job *job, uint32_t)
{
    return threads_where((uint32_t)clock() - item_began >
                         job->order.slice_us * (ERG_OVERDUE_SLICES * CYCLES_A_MICROSECOND));
}

ERG_FN void show_life(const struct erg_job *job)
{
    if (thread_rank() == 0)
        put_answer(&job->mailbox->life, (uint32_t)clock());
}

/* The barrier in gang_finish() orders this before the item is counted as done. */
ERG_FN void give_up(const struct erg_job *job)
{
    if (thread_rank() == 0)
        atomicOr((unsigned long long *)counter_of(job), ERG_GIVEN_UP);
}

/* Its release reaches the host, so whichever member reports first vouches for the answer. */
ERG_FN void end_job(const struct erg_job *job)
{
    if (threadIdx.x == 0)
        asm volatile("red.release.sys.global.or.b64 [%0], %1;"
                     :
                     : "l"(counter_of(job)), "l"(ERG_ENDED_EARLY)
                     : "memory");
}

/* These two are for a worker that is alone. */
ERG_FN void begin_slice(struct erg_job *job)
{
    if (threadIdx.x == 0)
        job->joined_at = (uint32_t)clock();
}

ERG_FN bool slice_is_over(const struct erg_job *job)
{
    return any_of_worker(threadIdx.x == 0 &&
                         (uint32_t)clock() - job->joined_at > job->order.slice_us * CYCLES_A_MICROSECOND);
}
