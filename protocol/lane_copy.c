#include "protocol/lane_copy.h"

#include "protocol/lane_vectors.h"

#include <math.h>

void erg__copy_streamed(void *to, const void *from, size_t bytes)
{
#pragma GCC unroll 4
    for (size_t k = 0; k < bytes / sizeof(ints); k++)
        STREAM((ints *)to + k, ((const ints *)from)[k]);
}

void erg__fill_streamed(void *to, uint8_t byte, size_t bytes)
{
    const ints value = (ints){ 0 } + byte * 0x01010101U;
#pragma GCC unroll 4
    for (size_t k = 0; k < bytes / sizeof(ints); k++)
        STREAM((ints *)to + k, value);
    END_STREAM();
}

void erg__end_streaming(void)
{
    END_STREAM();
}

/* Acquire: once every word has come, the workers have finished reading the frame. */
static inline bool take_real(double *to, void *from, bool wide, size_t k)
{
    float narrow;
    if (wide)
        __atomic_load((double *)from + k, &to[k], __ATOMIC_ACQUIRE);
    else
        __atomic_load((float *)from + k, &narrow, __ATOMIC_ACQUIRE);
    to[k] = wide ? to[k] : narrow;
    return !isnan(to[k]);
}

VECTORISED bool erg__take_reals(double *to, void *from, bool wide, size_t count, size_t *taken)
{
    size_t k = *taken;
    for (; VECTOR_LOADS_ACQUIRE && !wide && k + 16 <= count; k += 16) {
        volatile eight_ints *place = (eight_ints *)((float *)from + k);
        FETCH((float *)from + k, AHEAD_BYTES);
        FETCH_NEAR((float *)from + k, AHEAD_BYTES / 8);
        FETCH_NEAR(to + k, AHEAD_BYTES / 4);
        FETCH_NEAR(to + k, AHEAD_BYTES / 4 + ERG_CACHE_LINE);
        const eight_ints halves[2] = { place[0], place[1] };
        longs pending = (longs)((halves[0] == -1) | (halves[1] == -1));
        pending |= __builtin_shufflevector(pending, pending, 2, 3, 0, 1);
        if (pending[0] | pending[1])
            break;
#pragma GCC unroll 2
        for (size_t half = 0; half < 2; half++) {
            floats low = (floats)__builtin_shufflevector(halves[half], halves[half], 0, 1, 2, 3);
            floats high = (floats)__builtin_shufflevector(halves[half], halves[half], 4, 5, 6, 7);
            ((doubles *)(to + k))[2 * half] = (doubles){ low[0], low[1], low[2], low[3] };
            ((doubles *)(to + k))[2 * half + 1] = (doubles){ high[0], high[1], high[2], high[3] };
        }
    }
    for (; VECTOR_LOADS_ACQUIRE && wide && k + 8 <= count; k += 8) {
        volatile loose_longs *place = (loose_longs *)((double *)from + k);
        FETCH((double *)from + k, AHEAD_BYTES);
        FETCH_NEAR(to + k, AHEAD_BYTES / 4);
        const loose_longs halves[2] = { place[0], place[1] };
        const longs pending = (longs)((halves[0] == UINT64_MAX) | (halves[1] == UINT64_MAX));
        if (pending[0] | pending[1] | pending[2] | pending[3])
            break;
        ((loose_longs *)(to + k))[0] = halves[0];
        ((loose_longs *)(to + k))[1] = halves[1];
    }
    while (k < count && take_real(to, from, wide, k))
        k++;
    *taken = k;
    return k == count;
}
