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
#define BIASED_TO(step, numbers) ((numbers) + (step)*ROUNDING_BIAS)
#define PAST_NEAREST(step, numbers) ((numbers) - (BIASED_TO(step, numbers) - (step)*ROUNDING_BIAS))
/* Each half is rounded in turn, for steps within half a turn of 0. */
#define WIDE_WORDS(steps)                                                                                              \
    (((longs)BIASED_TO(1, steps) << 32) + (longs)BIASED_TO(0x1p-32, PAST_NEAREST(1, steps)) -                          \
     bits_of(0x1p-32 * ROUNDING_BIAS))
/* Whether all the biased numbers, whose bits have been compared with ROUNDING_BIAS's, kept its exponent. */
#define ALL_ROUNDED(changed) (((changed)[0] | (changed)[1] | (changed)[2] | (changed)[3]) >> 52 == 0)

#define SCALED(positions, v, origins, scales) ((((const doubles *)(positions))[v] - (origins)[v]) * (scales)[v])
#define BIASED(positions, v) (SCALED(positions, v, origins, scales) + ROUNDING_BIAS)

/* How positions become steps of a narrow word: from an origin axis by axis, or by a matrix. */
struct conversion {
    doubles origins[3], factors[3][3];
};

#define IN_LINE static inline __attribute__((always_inline))

/* Gives vector v of the three that four atoms fill. */
IN_LINE void find_steps(doubles *steps, const struct conversion *how, const double *positions, size_t v, bool mapped)
{
    if (!mapped) {
        *steps = SCALED(positions, v, how->origins, how->factors[0]);
        return;
    }
#pragma GCC unroll 3
    for (size_t axis = 0; axis < 3; axis++) {
        const doubles both = *(const doubles *)(positions + 3 * v + axis); /* Its ends belong to two atoms. */
        const doubles along = v == 0   ? __builtin_shufflevector(both, both, 0, 0, 0, 3)
                              : v == 1 ? __builtin_shufflevector(both, both, 0, 0, 3, 3)
                                       : __builtin_shufflevector(both, both, 0, 3, 3, 3);
        *steps = axis ? *steps + along * how->factors[axis][v] : along * how->factors[axis][v];
    }
}

/* Writes the first `count` of a vector's words. */
IN_LINE void put_words(void *words, longs *changed, const doubles *steps, size_t count, bool wide)
{
    const doubles biased = *steps + ROUNDING_BIAS, in_turn = PAST_NEAREST(0x1p32, *steps);
    *changed |= (longs)biased ^ bits_of(ROUNDING_BIAS);
    if (wide)
        memcpy(words, (longs[]){ WIDE_WORDS(in_turn) }, count * sizeof(uint64_t));
    else
        memcpy(words, (ints[]){ LOW_HALVES(biased) }, count * sizeof(uint32_t));
}

IN_LINE void fix_one(char *words, longs *changed, const struct conversion *how, const double *at, bool wide,
                     bool mapped)
{
    const doubles steps = mapped ? at[0] * how->factors[0][0] + at[1] * how->factors[1][0] + at[2] * how->factors[2][0]
                                 : ((doubles){ at[0], at[1], at[2], at[0] } - how->origins[0]) * how->factors[0][0];
    put_words(words, changed, &steps, 3, wide);
}

IN_LINE void fix_four(char *words, longs *changed, const struct conversion *how, const double *positions, bool wide,
                      bool mapped)
{
#pragma GCC unroll 3
    for (size_t v = 0; v < 3; v++) {
        doubles steps;
        find_steps(&steps, how, positions, v, mapped);
        put_words(words + (v * sizeof(ints) << wide), changed, &steps, 4, wide);
    }
}

IN_LINE void fix_in_order(char *words, longs *changed, const struct conversion *how, const double *positions,
                          size_t atoms, bool wide, bool mapped)
{
    const size_t atom_bytes = sizeof(uint32_t[3]) << wide;
    EACH_FOUR (atom, atoms) {
        FETCH(positions + 3 * atom, AHEAD_BYTES);
        FETCH(positions + 3 * atom, AHEAD_BYTES + ERG_CACHE_LINE);
        FETCH_TO_WRITE(words + atom * atom_bytes, AHEAD_BYTES / 4);
        if (wide)
            FETCH_TO_WRITE(words + atom * atom_bytes, AHEAD_BYTES / 4 + ERG_CACHE_LINE);
        fix_four(words + atom * atom_bytes, changed, how, positions + 3 * atom, wide, mapped);
    }
}

/* From this many atoms on, words are stored past the cache: a GPU reads them from memory twice as fast. */
#define STREAMED_ATOMS 2048
#define STREAMS 4      /* One core reads several stretches at once faster than one. */
#define GROUP_ATOMS 16 /* Their words fill whole cache lines, as such stores need. */

/* `words` starts a cache line, and each of the STREAMS stretches is whole groups. */
IN_LINE void fix_streamed(char *words, longs *changed, const struct conversion *how, const double *positions,
                          size_t stretch, bool wide, bool mapped)
{
    const size_t atom_bytes = sizeof(uint32_t[3]) << wide;
    for (size_t first = 0; first < stretch; first += GROUP_ATOMS)
        for (size_t atom = first; atom < STREAMS * stretch; atom += stretch) {
            ints group[GROUP_ATOMS * sizeof(uint64_t[3]) / sizeof(ints)];
#pragma GCC unroll 6
            for (size_t line = 0; line < GROUP_ATOMS * sizeof(double[3]); line += ERG_CACHE_LINE)
                FETCH(positions + 3 * atom, AHEAD_BYTES / 2 + line);
#pragma GCC unroll 4
            for (size_t k = 0; k < GROUP_ATOMS; k += 4)
                fix_four((char *)group + k * atom_bytes, changed, how, positions + 3 * (atom + k), wide, mapped);
#pragma GCC unroll 24
            for (size_t v = 0; v < GROUP_ATOMS * atom_bytes / sizeof(ints); v++)
                STREAM((ints *)(words + atom * atom_bytes) + v, group[v]);
        }
    END_STREAM();
}

IN_LINE bool fix(char *words, const struct conversion *how, const double *positions, size_t atoms, bool wide,
                 bool mapped)
{
    const size_t atom_bytes = sizeof(uint32_t[3]) << wide;
    longs changed = { 0 };
    size_t done = 0;
    if (atoms < 4) {
        for (size_t atom = 0; atom < atoms; atom++)
            fix_one(words + atom * atom_bytes, &changed, how, positions + 3 * atom, wide, mapped);
        return ALL_ROUNDED(changed);
    }
    if (atoms >= STREAMED_ATOMS) { /* Each end keeps at least four atoms. */
        size_t lead = 4;
        while ((uintptr_t)(words + lead * atom_bytes) % ERG_CACHE_LINE)
            lead++;
        const size_t stretch = (atoms - lead - 4) / STREAMS / GROUP_ATOMS * GROUP_ATOMS;
        fix_in_order(words, &changed, how, positions, lead, wide, mapped);
        fix_streamed(words + lead * atom_bytes, &changed, how, positions + 3 * lead, stretch, wide, mapped);
        done = lead + STREAMS * stretch;
    }
    fix_in_order(words + done * atom_bytes, &changed, how, positions + 3 * done, atoms - done, wide, mapped);
    return ALL_ROUNDED(changed);
}

#define IN_STEPS(row) REPEATED(0x1p32 * (row)[0], 0x1p32 * (row)[1], 0x1p32 * (row)[2])

VECTORISED bool erg__fix_scaled(void *words, bool wide, const double *positions, size_t atoms, const double origin[3],
                                const double scale[3])
{
    const struct conversion how = { REPEATED(origin[0], origin[1], origin[2]), { IN_STEPS(scale) } };
    return wide ? fix(words, &how, positions, atoms, true, false) : fix(words, &how, positions, atoms, false, false);
}

VECTORISED bool erg__fix_mapped(void *words, bool wide, const double *positions, size_t atoms,
                                const double matrix[3][4])
{
    const struct conversion how = { .factors = { IN_STEPS(matrix[0]), IN_STEPS(matrix[1]), IN_STEPS(matrix[2]) } };
    return wide ? fix(words, &how, positions, atoms, true, true) : fix(words, &how, positions, atoms, false, true);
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
        EACH_FOUR (atom, atoms) {
            FETCH(positions + 3 * atom, 2 * AHEAD_BYTES);
            FETCH(positions + 3 * atom, 2 * AHEAD_BYTES + ERG_CACHE_LINE);
#pragma GCC unroll 3
            for (size_t v = 0; v < 3; v++)
                seen |= BIASED_DISTANCE(positions + 3 * atom, v);
        }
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
        const float step = (float)(0x1p-32 * spans[frame]);
        const floats cell[2] = { { step, step, step } };
        _Static_assert(sizeof cell == ERG_CELL_WORDS * sizeof(float), "the cell is two vectors");
        ((ints *)to)[0] = (ints)cell[0];
        ((ints *)to)[1] = (ints)cell[1];
        EACH_FOUR (atom, atoms) {
            ints *words = (ints *)(to + sizeof cell + atom * sizeof(float[3]));
            FETCH_TO_WRITE(words, AHEAD_BYTES / 4);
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
