#include "protocol/fixed.h"

#include "protocol/lane.h"
#include "protocol/lane_vectors.h"

#include <math.h>
#include <string.h>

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

/* The OR of all biased distances has the highest bit of the greatest, and NaN or infinity spoils the exponent. */
#define BIASED_DISTANCE(positions, v)                                                                                  \
    (longs)((doubles)((longs)(((const doubles *)(positions))[v] - origins[v]) & INT64_MAX) + REACH_BIAS)

static inline double reach_of(uint64_t distances, const double *positions, size_t atoms)
{
    const int highest = 63 - __builtin_clzll((distances | 1) & ~bits_of(REACH_BIAS));
    double reach = (double)(INT64_C(1) << highest) * 2 * REACH_STEP;
    bool near = reach + fabs(positions[0]) + fabs(positions[1]) + fabs(positions[2]) <= ERG_MAX_COORDINATE;
    return near || all_in_range(positions, 3 * atoms) ? reach : INFINITY;
}

VECTORISED double erg__reach(const double *positions, size_t atoms)
{
    const doubles origins[3] = REPEATED(positions[0], positions[1], positions[2]);
    longs seen = { 0 };
    EACH_FOUR (atom, atoms < 4 ? 0 : atoms)
#pragma GCC unroll 3
        for (size_t v = 0; v < 3; v++)
            seen |= BIASED_DISTANCE(positions + 3 * atom, v);
    uint64_t all = seen[0] | seen[1] | seen[2] | seen[3];
    for (size_t k = 0; atoms < 4 && k < 3 * atoms; k++)
        all |= bits_of(fabs(positions[k] - positions[k % 3]) + REACH_BIAS);
    return reach_of(all, positions, atoms);
}

/* Macros, since a function that takes a vector would need a calling convention for each clone. */
#define LOW_HALVES(longs) (ints) __builtin_shufflevector((eight_ints)(longs), (eight_ints)(longs), 0, 2, 4, 6)
#define NEAREST(numbers) ((numbers) + ROUNDING_BIAS - ROUNDING_BIAS)
/* Each half is rounded in turn. A fraction too large for that has no bits below 1 that would mean anything. */
#define LOW_STEPS(steps) ((longs)(((steps)-NEAREST(steps)) * 0x1p32 + ROUNDING_BIAS) - bits_of(ROUNDING_BIAS))
#define WORDS_OF_STEPS(steps) (((longs)((steps) + ROUNDING_BIAS) << 32) + LOW_STEPS(steps))
#define WIDE_WORDS(fractions) WORDS_OF_STEPS(((fractions)-NEAREST(fractions)) * 0x1p32)
/* Whether all the biased numbers, whose bits have been compared with ROUNDING_BIAS's, kept its exponent. */
#define ALL_ROUNDED(changed) (((changed)[0] | (changed)[1] | (changed)[2] | (changed)[3]) >> 52 == 0)

#define STEPS(positions, v) ((((const doubles *)(positions))[v] - origins[(v) % 3]) * scales[(v) % 3])
#define BIASED(positions, v) (STEPS(positions, v) + ROUNDING_BIAS)
#define FRACTIONS(positions, v) (STEPS(positions, v) * 0x1p-32)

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
    EACH_FOUR (atom, atoms < 4 ? 0 : atoms) {
        loose_longs *to = (loose_longs *)((uint64_t *)words + 3 * atom);
        FETCH(positions + 3 * atom, AHEAD_BYTES);
        FETCH(positions + 3 * atom, AHEAD_BYTES + ERG_CACHE_LINE);
        FETCH(to, AHEAD_BYTES);
        FETCH(to, AHEAD_BYTES + ERG_CACHE_LINE);
#pragma GCC unroll 3
        for (size_t v = 0; v < 3; v++) {
            changed |= (longs)BIASED(positions + 3 * atom, v) ^ bits_of(ROUNDING_BIAS);
            to[v] = WIDE_WORDS(FRACTIONS(positions + 3 * atom, v));
        }
    }
    for (size_t k = 0; atoms < 4 && k < 3 * atoms; k += 3)
        for (size_t axis = 0; axis < 3; axis++) {
            double fraction = (positions[k + axis] - origin[axis]) * scale[axis];
            uint64_t biased = bits_of(fraction * 0x1p32 + ROUNDING_BIAS);
            if (wide)
                ((uint64_t *)words)[k + axis] = WIDE_WORDS((doubles){ 0 } + fraction)[0];
            else
                ((uint32_t *)words)[k + axis] = (uint32_t)biased;
            changed[0] |= biased ^ bits_of(ROUNDING_BIAS);
        }
    return ALL_ROUNDED(changed);
}

#define FIRST_ATOM_REPEATED(first)                                                                                     \
    {                                                                                                                  \
        __builtin_shufflevector(first, first, 0, 1, 2, 0), __builtin_shufflevector(first, first, 1, 2, 0, 1),          \
            __builtin_shufflevector(first, first, 2, 0, 1, 2)                                                          \
    }

/* A frame's span is a long chain of waits. Those of several frames overlap, if no words are written between them. */
#define SPANS_AT_ONCE 8

/* Returns how many of the frames fit, before the first that does not. */
VECTORISED static size_t find_spans(double *spans, const double *positions, size_t atoms, size_t frames)
{
    for (size_t frame = 0; frame < frames; frame++, positions += 3 * atoms) {
        const doubles first = *(const doubles *)positions, origins[3] = FIRST_ATOM_REPEATED(first);
        longs seen = { 0 };
        EACH_FOUR (atom, atoms)
#pragma GCC unroll 3
            for (size_t v = 0; v < 3; v++)
                seen |= BIASED_DISTANCE(positions + 3 * atom, v);
        spans[frame] = ERG_SPAN_IN_REACHES * reach_of(seen[0] | seen[1] | seen[2] | seen[3], positions, atoms);
        if (spans[frame] > ERG_NARROW_MAX_SPAN_NM)
            return frame;
    }
    return frames;
}

VECTORISED static void fix_to_spans(char *to, size_t stride, const double *spans, const double *positions, size_t atoms,
                                    size_t frames)
{
    for (size_t frame = 0; frame < frames; frame++, to += stride, positions += 3 * atoms) {
        const doubles first = *(const doubles *)positions, origins[3] = FIRST_ATOM_REPEATED(first);
        const doubles steps = (doubles){ 0 } + 0x1p32 / spans[frame], scales[3] = { steps, steps, steps };
        const float step = (float)(0x1p-32 * spans[frame]), cell[ERG_CELL_WORDS] = { step, step, step };
        memcpy(to, cell, sizeof cell);
        EACH_FOUR (atom, atoms) {
            ints *words = (ints *)(to + sizeof cell + atom * sizeof(float[3]));
            FETCH_NEAR(positions + 3 * atom, 2 * AHEAD_BYTES);
            FETCH_NEAR(positions + 3 * atom, 2 * AHEAD_BYTES + ERG_CACHE_LINE);
            FETCH_NEAR(words, AHEAD_BYTES / 2);
#pragma GCC unroll 3
            for (size_t v = 0; v < 3; v++)
                words[v] = LOW_HALVES(BIASED(positions + 3 * atom, v));
        }
    }
}

size_t erg__fix_open_frames(char *to, size_t stride, const double *positions, size_t atoms, size_t frames)
{
    size_t done = 0;
    for (size_t fitting = SPANS_AT_ONCE; atoms >= 4 && fitting == SPANS_AT_ONCE; done += fitting) {
        double spans[SPANS_AT_ONCE];
        fitting = find_spans(spans, positions + 3 * atoms * done, atoms, ERG_MIN(frames - done, SPANS_AT_ONCE));
        fix_to_spans(to + stride * done, stride, spans, positions + 3 * atoms * done, atoms, fitting);
    }
    return done;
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
/* `words` starts a cache line, and each of the STREAMS stretches is whole groups. */
VECTORISED static bool fix_streamed(void *words, bool wide, const double *positions, size_t stretch,
                                    const double origin[3], const double scale[3])
{
    const doubles origins[3] = REPEATED(origin[0], origin[1], origin[2]);
    const doubles scales[3] = REPEATED(0x1p32 * scale[0], 0x1p32 * scale[1], 0x1p32 * scale[2]);
    longs changed = { 0 };
    for (size_t first = 0; first < stretch; first += GROUP_ATOMS)
        for (size_t atom = first; atom < STREAMS * stretch; atom += stretch) {
            ints group[3 * GROUP_ATOMS / 4];
#pragma GCC unroll 6
            for (size_t v = 0; v < 3 * GROUP_ATOMS / 4; v += 2)
                FETCH(positions + 3 * atom + 4 * v, AHEAD_BYTES / 2);
            if (wide) {
#pragma GCC unroll 12
                for (size_t v = 0; v < 3 * GROUP_ATOMS / 4; v++) {
                    changed |= (longs)BIASED(positions + 3 * atom, v) ^ bits_of(ROUNDING_BIAS);
                    const eight_ints both = (eight_ints)WIDE_WORDS(FRACTIONS(positions + 3 * atom, v));
                    ints *to = (ints *)((uint64_t *)words + 3 * atom) + 2 * v;
                    STREAM(to, (ints)__builtin_shufflevector(both, both, 0, 1, 2, 3));
                    STREAM(to + 1, (ints)__builtin_shufflevector(both, both, 4, 5, 6, 7));
                }
                continue;
            }
#pragma GCC unroll 12
            for (size_t v = 0; v < 3 * GROUP_ATOMS / 4; v++) {
                doubles biased = BIASED(positions + 3 * atom, v);
                group[v] = LOW_HALVES(biased);
                changed |= (longs)biased ^ bits_of(ROUNDING_BIAS);
            }
#pragma GCC unroll 12
            for (size_t v = 0; v < 3 * GROUP_ATOMS / 4; v++)
                STREAM((ints *)((uint32_t *)words + 3 * atom) + v, group[v]);
        }
    END_STREAM();
    return ALL_ROUNDED(changed);
}

bool erg__fix_scaled(void *words, bool wide, const double *positions, size_t atoms, const double origin[3],
                     const double scale[3])
{
    if (atoms < STREAMED_ATOMS)
        return fix_in_order(words, wide, positions, atoms, origin, scale);
    const size_t atom_bytes = sizeof(uint32_t[3]) << wide;
    char *to = words;
    size_t lead = 0;
    while ((uintptr_t)(to + lead * atom_bytes) % ERG_CACHE_LINE)
        lead++;
    size_t stretch = (atoms - lead) / STREAMS / GROUP_ATOMS * GROUP_ATOMS, end = lead + STREAMS * stretch;
    bool near = fix_in_order(to, wide, positions, lead, origin, scale);
    near &= fix_streamed(to + lead * atom_bytes, wide, positions + 3 * lead, stretch, origin, scale);
    return fix_in_order(to + end * atom_bytes, wide, positions + 3 * end, atoms - end, origin, scale) && near;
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
        else
            memcpy((uint64_t *)words + k, &(longs[]){ WIDE_WORDS(fractions) }, 3 * sizeof(uint64_t));
    }
    return ALL_ROUNDED(changed);
}
