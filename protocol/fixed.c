#include "protocol/fixed.h"

#include <math.h>
#include <string.h>

/* ThreadSanitizer is not yet running when the loader picks a clone. */
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__)
#define VECTORISED __attribute__((target_clones("avx2", "default")))
#else
#define VECTORISED
#endif

typedef double doubles __attribute__((vector_size(32), aligned(8), may_alias));
typedef uint64_t longs __attribute__((vector_size(32)));
typedef uint32_t ints __attribute__((vector_size(16), aligned(4), may_alias));

/* Four atoms fill three vectors, over which x, y and z repeat like this. */
#define REPEATED(x, y, z)                                                                                              \
    {                                                                                                                  \
        { x, y, z, x }, { y, z, x, y },                                                                                \
        {                                                                                                              \
            z, x, y, z                                                                                                 \
        }                                                                                                              \
    }

/* Adding this to a smaller number leaves that number in the low bits, as a count of steps. */
#define REACH_BIAS 0x1p28
#define REACH_STEP 0x1p-24
/* Adding this to a number under 2^51 in size leaves its nearest integer in the low bits. */
#define ROUNDING_BIAS 0x1.8p52

static uint64_t bits_of(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static bool all_in_range(const double *values, size_t count)
{
    for (size_t k = 0; k < count; k++)
        if (!(fabs(values[k]) <= ERG_MAX_COORDINATE))
            return false;
    return true;
}

/* The OR of all distances has the highest bit of the greatest, and NaN or infinity spoils the exponent. */
VECTORISED double erg__reach(const double *positions, size_t atoms)
{
    const doubles origin[3] = REPEATED(positions[0], positions[1], positions[2]);
    const uint64_t bias = bits_of(REACH_BIAS);
    longs seen = { 0 };
    size_t atom = 0;
    for (; atom + 4 <= atoms; atom += 4)
#pragma GCC unroll 3
        for (size_t v = 0; v < 3; v++) {
            longs distance = (longs)(((const doubles *)(positions + 3 * atom))[v] - origin[v]) & INT64_MAX;
            seen |= (longs)((doubles)distance + REACH_BIAS) ^ bias;
        }
    uint64_t all = seen[0] | seen[1] | seen[2] | seen[3] | 1;
    for (; atom < atoms; atom++)
        for (size_t k = 0; k < 3; k++)
            all |= bits_of(fabs(positions[3 * atom + k] - positions[k]) + REACH_BIAS) ^ bias;
    double reach = (double)(INT64_C(1) << (63 - __builtin_clzll(all))) * 2 * REACH_STEP;
    bool near = reach + fabs(positions[0]) + fabs(positions[1]) + fabs(positions[2]) <= ERG_MAX_COORDINATE;
    return near || all_in_range(positions, 3 * atoms) ? reach : INFINITY;
}

/* A macro, since a function that returned a vector would need a calling convention for each clone. */
#define FRACTIONS(position, map)                                                                                       \
    (((position)[0] - (map).origin[0]) * *(const doubles *)(map).matrix[0] +                                           \
     ((position)[1] - (map).origin[1]) * *(const doubles *)(map).matrix[1] +                                           \
     ((position)[2] - (map).origin[2]) * *(const doubles *)(map).matrix[2])

VECTORISED void erg__fix_narrow(uint32_t *words, const double *positions, size_t atoms, const struct erg_fixed_map *map)
{
    const struct erg_fixed_map local = *map; /* The stores below cannot alias a copy. */
    const doubles origin[3] = REPEATED(local.origin[0], local.origin[1], local.origin[2]);
    const doubles scale[3] =
        REPEATED(0x1p32 * local.matrix[0][0], 0x1p32 * local.matrix[1][1], 0x1p32 * local.matrix[2][2]);
    size_t atom = 0;
    for (; local.diagonal && atom + 4 <= atoms; atom += 4)
#pragma GCC unroll 3
        for (size_t v = 0; v < 3; v++) {
            doubles steps = (((const doubles *)(positions + 3 * atom))[v] - origin[v]) * scale[v] + ROUNDING_BIAS;
            ((ints *)(words + 3 * atom))[v] = __builtin_convertvector((longs)steps, ints);
        }
    for (; atom < atoms; atom++) {
        doubles steps = FRACTIONS(positions + 3 * atom, local) * 0x1p32 + ROUNDING_BIAS;
        ints fixed = __builtin_convertvector((longs)steps, ints);
        memcpy(words + 3 * atom, &fixed, 3 * sizeof *words);
    }
}

VECTORISED void erg__fix_wide(uint64_t *words, const double *positions, size_t atoms, const struct erg_fixed_map *map)
{
    const struct erg_fixed_map local = *map;
    for (size_t atom = 0; atom < atoms; atom++) {
        doubles fractions = FRACTIONS(positions + 3 * atom, local);
        /* A remainder of exactly one half would not fit at 2^64. */
        for (size_t k = 0; k < 3; k++)
            words[3 * atom + k] = (uint64_t)(int64_t)((fractions[k] - rint(fractions[k])) * 0x1p63) << 1;
    }
}

VECTORISED void erg__widen(double *to, const float *from, size_t count)
{
    size_t k = 0;
    for (; k + 4 <= count; k += 4)
        *(doubles *)(to + k) = (doubles){ from[k], from[k + 1], from[k + 2], from[k + 3] };
    for (; k < count; k++)
        to[k] = from[k];
}
