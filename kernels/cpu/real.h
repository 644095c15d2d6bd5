/* The arithmetic of terms/ and ops/ for the CPU, on the widest vectors that this compilation may use. */
#ifndef ERG_CPU_REAL_H
#define ERG_CPU_REAL_H

#include "kernels/cpu/erfc_table.h"
#include "kernels/cpu/gang.h"

#include <math.h>
#include <string.h>

#if ERG_DOUBLES
typedef double scalar;
typedef uint64_t word;
typedef int64_t signed_word;
#define BY_TYPE(for_floats, for_doubles) for_doubles
#else
typedef float scalar;
typedef uint32_t word;
typedef int32_t signed_word;
#define BY_TYPE(for_floats, for_doubles) for_floats
#endif

#if defined(__AVX512F__)
#define VECTOR_BYTES 64
#elif defined(__AVX2__)
#define VECTOR_BYTES 32
#else
#define VECTOR_BYTES 16
#endif

#define LANES (VECTOR_BYTES / BY_TYPE(4, 8))
#define LANE(value, lane) ((value)[lane])
/* NOLINTBEGIN(bugprone-macro-parentheses): the first argument is a name to declare. */
#define EACH_LANE_WHERE(lane, condition)                                                                               \
    for (uint32_t left = bits_of_mask(condition), lane; left && ((lane) = lowest_bit(left), true); left &= left - 1)
/* NOLINTEND(bugprone-macro-parentheses) */
#define K(value) splat((scalar)(value))

typedef scalar real __attribute__((vector_size(VECTOR_BYTES)));
typedef word word_lanes __attribute__((vector_size(VECTOR_BYTES)));
typedef signed_word signed_lanes __attribute__((vector_size(VECTOR_BYTES)));
typedef int64_t integers __attribute__((vector_size(LANES * 8)));

ERG_FN real splat(scalar value)
{
    return value - (real){ 0 };
}

ERG_FN real load_real(const scalar *from)
{
    real value;
    memcpy(&value, from, sizeof value);
    return value;
}

ERG_FN void store_real(scalar *to, real value)
{
    memcpy(to, &value, sizeof value);
}

ERG_FN real size_of(real x)
{
    return (real)((word_lanes)x & (word)-1 >> 1);
}

ERG_FN real to_real(word_lanes steps)
{
    return __builtin_convertvector((signed_lanes)steps, real);
}

ERG_FN int64_t to_integer(scalar value)
{
    return BY_TYPE(llrintf, llrint)(value);
}

ERG_FN real load_integers(const int64_t *from)
{
    integers values;
    memcpy(&values, from, sizeof values);
    return __builtin_convertvector(values, real);
}

/* As add_words(), for a line of consecutive words at each place. */
ERG_FN void add_lines(const struct erg_job *job, int64_t *to, size_t stride, const integers *values, const int count)
{
    typedef integers unaligned __attribute__((aligned(8), may_alias));
    UNROLLED
    for (int k = 0; k < count; k++) {
        *(unaligned *)(to + k * stride) += values[k];
        touch(job, to + k * stride);
    }
}

struct position {
    word_lanes x, y, z;
};

ERG_FN struct position load_positions(const word *from)
{
    word x[LANES], y[LANES], z[LANES];
#pragma GCC unroll 1 /* so that it is vectorised, as permutations */
    for (size_t lane = 0; lane < LANES; lane++) {
        x[lane] = from[3 * lane];
        y[lane] = from[3 * lane + 1];
        z[lane] = from[3 * lane + 2];
    }
    struct position at;
    memcpy(&at.x, x, sizeof x);
    memcpy(&at.y, y, sizeof y);
    memcpy(&at.z, z, sizeof z);
    return at;
}

#include "kernels/cpu/instructions.h"

#include "kernels/cpu/functions.h"
#include "kernels/cpu/indices.h"

#endif
