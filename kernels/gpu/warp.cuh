/* A warp as the threads of one unit, and a block as those of one worker: how they share loops and memory. */
#pragma once

#include "kernels/gpu/kernel.h"
#include "kernels/ops/job.h"

#define WARP 32
#define WHOLE_WARP 0xffffffffU
#define UNIT_THREADS WARP
#define UNITS_AT_ONCE (ERG_GPU_THREADS / WARP)
#define UNIT_BYTES (ERG_LEAST_WORKER_BYTES / UNITS_AT_ONCE)
#define TILE_BYTES (ERG_GPU_STASH_BYTES / UNITS_AT_ONCE)
#define SIFTS 3 /* rounds of loads that a search keeps in flight */
#define SWITCHED_LISTS false
#define WIDE_LOOPS true

#define EACH_ROW(row, count) for (uint32_t row = thread_rank(), once = 1; once; once = 0)
#define EACH_TERM(term, count) for (int term = (int)thread_rank(); term < (count); term += WARP)
/* Most of these make one turn, and unrolling them would only add branches. */
#define EACH_THREAD(k, count) NOT_UNROLLED for (uint32_t k = thread_rank(); k < (count); k += WARP)
#define EACH_OF_WORKER(k, count) NOT_UNROLLED for (uint32_t k = threadIdx.x; k < (count); k += ERG_GPU_THREADS)
/* Items take a warp's worth in turn, so that a few words spread over many blocks and their reads of the bus overlap. */
#define EACH_WORD(k, count, step, rank)                                                                                \
    NOT_UNROLLED for (uint32_t k = ((rank) * (step).items + (step).item) * WARP + thread_rank(); k < (count);          \
                      k += (step).items * ERG_GPU_THREADS)

#define AT_CELL(flat, outer, inner, inners)                                                                            \
    if (const uint32_t outer = quotient(flat, inners), inner = (flat)-outer * (inners); true)
/* The whole block shares a table of cells. */
#define EACH_CELL(outer, outers, inner, inners, lanes)                                                                 \
    NOT_UNROLLED for (uint32_t flat = threadIdx.x; flat < (outers) * (inners); flat += ERG_GPU_THREADS)                \
        AT_CELL(flat, outer, inner, inners)
/* The same with four loads in flight. So that none is behind a branch, spare threads do the last cell again. */
#define EACH_CELL_LOADING(outer, outers, inner, inners)                                                                \
    NOT_UNROLLED for (uint32_t flat = threadIdx.x; flat < (outers) * (inners); flat += 4 * ERG_GPU_THREADS)            \
        UNROLLED for (uint32_t turn = 0; turn < 4; turn++)                                                             \
            AT_CELL(min(flat + turn * ERG_GPU_THREADS, (outers) * (inners)-1), outer, inner, inners)

extern __shared__ uint4 block_memory[]; /* each warp's own bytes, then the local scratch space */

ERG_FN uint32_t thread_rank()
{
    return threadIdx.x % WARP;
}

ERG_FN uint32_t unit_rank()
{
    return threadIdx.x / WARP;
}

ERG_FN void unit_sync()
{
    __syncwarp();
}

ERG_FN void worker_sync()
{
    __syncthreads();
}

/* It is a worker_sync() too. */
ERG_FN bool any_of_worker(bool condition)
{
    return __syncthreads_or(condition);
}

ERG_FN uint4 *unit_memory(const struct erg_job *)
{
    return block_memory + unit_rank() * (UNIT_BYTES / sizeof(uint4));
}

/* Unlike unit_memory(), it is clear of the other warps' tiles and of the local scratch space. */
ERG_FN uint4 *tile_memory(const struct erg_job *)
{
    return block_memory + unit_rank() * (TILE_BYTES / sizeof(uint4));
}

/* For a thread's own array. Knowing its kind and alignment lets a batch move in one instruction. */
template <class T> ERG_FN T *own_array(T *array)
{
    __builtin_assume(__isLocal(array));
    return (T *)__builtin_assume_aligned(array, sizeof(uint4));
}

ERG_FN uint4 *worker_memory(const struct erg_job *)
{
    return block_memory;
}

/* The acquire that began the item has emptied the cache, and a table's first load would wait for the next one. */
ERG_FN void foresee(const void *table, uint32_t bytes)
{
    const uint32_t sector = 32;
    if (threadIdx.x * sector < bytes)
        asm volatile("prefetch.global.L1 [%0];" : : "l"((const char *)table + threadIdx.x * sector));
}

/* Exact while the dividend is under two million, and far quicker than dividing integers. */
ERG_FN uint32_t quotient(uint32_t dividend, uint32_t divisor)
{
    return (uint32_t)(((float)dividend + 0.5f) * __fdividef(1, (float)divisor));
}

/* An odd pitch keeps both directions of a transform's table free of bank conflicts. */
ERG_FN uint32_t pitch_of(uint32_t lines)
{
    return lines | 1;
}

ERG_FN uint32_t most_lines(uint32_t most_pitch)
{
    return (most_pitch - 1) | 1;
}

template <class T> ERG_FN T warp_total(T value, int lanes)
{
    UNROLLED
    for (int distance = lanes / 2; distance; distance /= 2)
        value += __shfl_xor_sync(WHOLE_WARP, value, distance);
    return value;
}

ERG_FN uint32_t total_of_threads(uint32_t value)
{
    return warp_total(value, WARP);
}

ERG_FN int64_t long_total_of_threads(int64_t value)
{
    return warp_total(value, WARP);
}

ERG_FN uint32_t total_before_thread(uint32_t value)
{
    uint32_t through = value;
    UNROLLED
    for (uint32_t distance = 1; distance < WARP; distance *= 2) {
        uint32_t earlier = __shfl_up_sync(WHOLE_WARP, through, distance);
        through += thread_rank() >= distance ? earlier : 0;
    }
    return through - value;
}

template <class T> ERG_FN T from_thread(T value, uint32_t rank)
{
    return __shfl_sync(WHOLE_WARP, value, rank);
}

ERG_FN uint32_t threads_where(bool condition)
{
    return __ballot_sync(WHOLE_WARP, condition);
}

ERG_FN uint32_t lowest_bit(uint32_t bits)
{
    return (uint32_t)__ffs((int)bits) - 1;
}

ERG_FN uint32_t count_threads(bool condition)
{
    return (uint32_t)__popc(threads_where(condition));
}

/* Packs the values of the lanes that say so, in order, and returns how many there are. */
ERG_FN uint32_t append_lanes(int32_t *list, bool kept, uint32_t value)
{
    uint32_t keepers = threads_where(kept);
    if (kept)
        list[__popc(keepers & ((1U << thread_rank()) - 1))] = (int32_t)value;
    return (uint32_t)__popc(keepers);
}
