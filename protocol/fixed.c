#include "protocol/fixed.h"

#include "protocol/vectorised.h"

#include <math.h>
#include <string.h>
#ifdef __x86_64__
#include <emmintrin.h>
#endif

typedef double doubles __attribute__((vector_size(32), aligned(8), may_alias));
typedef uint64_t longs __attribute__((vector_size(32)));
typedef uint32_t ints __attribute__((vector_size(16), aligned(4), may_alias));
typedef float floats __attribute__((vector_size(16)));
typedef int32_t eight_ints __attribute__((vector_size(32), aligned(4), may_alias));

/* Four atoms fill three vectors, over which x, y and z repeat like this. */
#define REPEATED(x, y, z)                                                                                              \
    {                                                                                                                  \
        { x, y, z, x }, { y, z, x, y },                                                                                \
        {                                                                                                              \
            z, x, y, z                                                                                                 \
        }                                                                                                              \
    }

/* For four atoms or more. The last four may overlap the ones before. */
#define EACH_FOUR(atom, atoms)                                                                                         \
    for (size_t next = 0, (atom) = 0; next < (atoms); next += 4, (atom) = ERG_MIN(next, (atoms)-4))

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
    longs seen = { 0 };
    EACH_FOUR (atom, atoms < 4 ? 0 : atoms)
#pragma GCC unroll 3
        for (size_t v = 0; v < 3; v++) {
            longs distance = (longs)(((const doubles *)(positions + 3 * atom))[v] - origin[v]) & INT64_MAX;
            seen |= (longs)((doubles)distance + REACH_BIAS);
        }
    uint64_t all = seen[0] | seen[1] | seen[2] | seen[3] | 1;
    for (size_t k = 0; atoms < 4 && k < 3 * atoms; k++)
        all |= bits_of(fabs(positions[k] - positions[k % 3]) + REACH_BIAS);
    all &= ~bits_of(REACH_BIAS);
    double reach = (double)(INT64_C(1) << (63 - __builtin_clzll(all))) * 2 * REACH_STEP;
    bool near = reach + fabs(positions[0]) + fabs(positions[1]) + fabs(positions[2]) <= ERG_MAX_COORDINATE;
    return near || all_in_range(positions, 3 * atoms) ? reach : INFINITY;
}

/* Macros, since a function that takes a vector would need a calling convention for each clone. */
#define LOW_HALVES(longs) (ints) __builtin_shufflevector((eight_ints)(longs), (eight_ints)(longs), 0, 2, 4, 6)
/* A remainder of exactly one half would not fit at 2^64. */
#define WIDE_WORD(fraction) ((uint64_t)(int64_t)(((fraction)-rint(fraction)) * 0x1p63) << 1)
/* Whether all the biased numbers, whose bits have been compared with ROUNDING_BIAS's, kept its exponent. */
#define ALL_ROUNDED(changed) (((changed)[0] | (changed)[1] | (changed)[2] | (changed)[3]) >> 52 == 0)

/* Frames go by faster than the hardware fetches ahead, and it stops at each page. */
#define AHEAD_BYTES 4096
#define FETCH(address, ahead) __builtin_prefetch((const char *)(address) + (ahead), 0, 2)
#define FETCH_NEAR(address, ahead) __builtin_prefetch((const char *)(address) + (ahead), 0, 3)

#define BIASED(positions, v) ((((const doubles *)(positions))[v] - origins[(v) % 3]) * scales[(v) % 3] + ROUNDING_BIAS)

VECTORISED static bool fix_in_order(void *words, bool wide, const double *positions, size_t atoms,
                                    const double origin[3], const double scale[3])
{
    const doubles origins[3] = REPEATED(origin[0], origin[1], origin[2]);
    const doubles scales[3] = REPEATED(0x1p32 * scale[0], 0x1p32 * scale[1], 0x1p32 * scale[2]);
    longs changed = { 0 };
    if (!wide && atoms >= 4) {
        EACH_FOUR (atom, atoms) {
            ints *to = (ints *)((uint32_t *)words + 3 * atom);
            FETCH(positions + 3 * atom, AHEAD_BYTES);
            FETCH(positions + 3 * atom, AHEAD_BYTES + ERG_CACHE_LINE);
            FETCH(to, AHEAD_BYTES / 2);
#pragma GCC unroll 3
            for (size_t v = 0; v < 3; v++) {
                doubles biased = BIASED(positions + 3 * atom, v);
                to[v] = LOW_HALVES(biased);
                changed |= (longs)biased ^ bits_of(ROUNDING_BIAS);
            }
        }
        return ALL_ROUNDED(changed);
    }
    for (size_t k = 0; k < 3 * atoms; k += 3)
        for (size_t axis = 0; axis < 3; axis++) {
            double fraction = (positions[k + axis] - origin[axis]) * scale[axis];
            uint64_t biased = bits_of(fraction * 0x1p32 + ROUNDING_BIAS);
            if (wide)
                ((uint64_t *)words)[k + axis] = WIDE_WORD(fraction);
            else
                ((uint32_t *)words)[k + axis] = (uint32_t)biased;
            changed[0] |= biased ^ bits_of(ROUNDING_BIAS);
        }
    return wide || ALL_ROUNDED(changed);
}

/* With a quarter of a word's range added, a number that is near differs from ROUNDING_BIAS only in 31 bits. */
#define BEYOND_NEAR(biased) (((biased) + (UINT64_C(1) << 30)) ^ bits_of(ROUNDING_BIAS))

VECTORISED bool erg__fix_near(uint32_t *words, const double *positions, size_t atoms, const double origin[3],
                              double scale)
{
    const double steps = 0x1p32 * scale;
    const doubles origins[3] = REPEATED(origin[0], origin[1], origin[2]), scales[3] = REPEATED(steps, steps, steps);
    longs changed = { 0 };
    EACH_FOUR (atom, atoms < 4 ? 0 : atoms) {
        FETCH(positions + 3 * atom, AHEAD_BYTES);
        FETCH(positions + 3 * atom, AHEAD_BYTES + ERG_CACHE_LINE);
#pragma GCC unroll 3
        for (size_t v = 0; v < 3; v++) {
            const doubles biased = BIASED(positions + 3 * atom, v);
            ((ints *)(words + 3 * atom))[v] = LOW_HALVES(biased);
            changed |= BEYOND_NEAR((longs)biased);
        }
    }
    uint64_t all = changed[0] | changed[1] | changed[2] | changed[3];
    for (size_t k = 0; atoms < 4 && k < 3 * atoms; k++) {
        const uint64_t biased = bits_of((positions[k] - origin[k % 3]) * steps + ROUNDING_BIAS);
        words[k] = (uint32_t)biased;
        all |= BEYOND_NEAR(biased);
    }
    return all >> 31 == 0;
}

/* From this many atoms on, words are stored past the cache: a GPU reads them from memory twice as fast. */
#define STREAMED_ATOMS 2048
#define STREAMS 4      /* One core reads several stretches at once faster than one. */
#define GROUP_ATOMS 16 /* Their words fill whole cache lines, as such stores need. */
#ifdef __x86_64__
#define STREAM(to, value) _mm_stream_si128((__m128i *)(to), (__m128i)(value))
#define END_STREAM() _mm_sfence()
#else
#define STREAM(to, value) (*(to) = (value))
#define END_STREAM() ((void)0)
#endif

void erg__copy_streamed(void *to, const void *from, size_t bytes)
{
#pragma GCC unroll 4
    for (size_t k = 0; k < bytes / sizeof(ints); k++)
        STREAM((ints *)to + k, ((const ints *)from)[k]);
}

void erg__end_streaming(void)
{
    END_STREAM();
}

/* `words` starts a cache line, and each of the STREAMS stretches is whole groups. */
VECTORISED static bool fix_streamed(uint32_t *words, const double *positions, size_t stretch, const double origin[3],
                                    const double scale[3])
{
    const doubles origins[3] = REPEATED(origin[0], origin[1], origin[2]);
    const doubles scales[3] = REPEATED(0x1p32 * scale[0], 0x1p32 * scale[1], 0x1p32 * scale[2]);
    longs changed = { 0 };
    for (size_t first = 0; first < stretch; first += GROUP_ATOMS)
        for (size_t atom = first; atom < STREAMS * stretch; atom += stretch) {
            ints group[3 * GROUP_ATOMS / 4];
#pragma GCC unroll 12
            for (size_t v = 0; v < 3 * GROUP_ATOMS / 4; v++) {
                if (v % 2 == 0)
                    FETCH(positions + 3 * atom + 4 * v, AHEAD_BYTES / 2);
                doubles biased = BIASED(positions + 3 * atom, v);
                group[v] = LOW_HALVES(biased);
                changed |= (longs)biased ^ bits_of(ROUNDING_BIAS);
            }
#pragma GCC unroll 12
            for (size_t v = 0; v < 3 * GROUP_ATOMS / 4; v++)
                STREAM((ints *)(words + 3 * atom) + v, group[v]);
        }
    END_STREAM();
    return ALL_ROUNDED(changed);
}

bool erg__fix_scaled(void *words, bool wide, const double *positions, size_t atoms, const double origin[3],
                     const double scale[3])
{
    if (wide || atoms < STREAMED_ATOMS)
        return fix_in_order(words, wide, positions, atoms, origin, scale);
    uint32_t *narrow = words;
    size_t lead = 0;
    while ((uintptr_t)(narrow + 3 * lead) % ERG_CACHE_LINE)
        lead++;
    size_t stretch = (atoms - lead) / STREAMS / GROUP_ATOMS * GROUP_ATOMS, end = lead + STREAMS * stretch;
    return fix_in_order(narrow, false, positions, lead, origin, scale) &&
           fix_streamed(narrow + 3 * lead, positions + 3 * lead, stretch, origin, scale) &&
           fix_in_order(narrow + 3 * end, false, positions + 3 * end, atoms - end, origin, scale);
}

VECTORISED bool erg__fix_mapped(void *words, bool wide, const double *positions, size_t atoms,
                                const double matrix[3][4])
{
    const doubles *rows = (const doubles *)matrix, x = rows[0], y = rows[1], z = rows[2];
    longs changed = { 0 };
    for (size_t k = 0; k < 3 * atoms; k += 3) {
        doubles fractions = positions[k] * x + positions[k + 1] * y + positions[k + 2] * z;
        doubles biased = fractions * 0x1p32 + ROUNDING_BIAS;
        ints narrow = LOW_HALVES(biased);
        changed |= (longs)biased ^ bits_of(ROUNDING_BIAS);
        FETCH(positions + k, AHEAD_BYTES);
        if (!wide)
            memcpy((uint32_t *)words + k, &narrow, 3 * sizeof(uint32_t));
        for (size_t axis = 0; wide && axis < 3; axis++)
            ((uint64_t *)words)[k + axis] = WIDE_WORD(fractions[axis]);
    }
    return wide || ALL_ROUNDED(changed);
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
    while (k < count && take_real(to, from, wide, k))
        k++;
    *taken = k;
    return k == count;
}
