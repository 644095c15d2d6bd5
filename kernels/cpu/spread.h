/* A thread adds each atom's shares to a plane a strip at a time: eight points along y, which hold the stencil's five.
 * Strips start at multiples of four, since a load must wait long for a store that it overlaps only in part. */
#ifndef ERG_CPU_SPREAD_H
#define ERG_CPU_SPREAD_H

#define STRIP 8
#define STRIP_STEP (STRIP + 1 - ERG_SPLINE_ORDER)

typedef scalar strip __attribute__((vector_size(STRIP * sizeof(scalar)), aligned(sizeof(scalar)), may_alias));
/* Weights from a lane may be anything, so these may wrap. */
typedef word word_strip __attribute__((vector_size(STRIP * sizeof(word)), aligned(sizeof(word)), may_alias));

ERG_FN word_strip rounded_strip(strip values)
{
#if VECTOR_BYTES > 16 && !ERG_DOUBLES
    return (word_strip)_mm256_cvtps_epi32(values);
#else
    typedef double doubles __attribute__((vector_size(STRIP * 8)));
    typedef uint64_t bits __attribute__((vector_size(STRIP * 8)));
    const bits biased = (bits)(__builtin_convertvector(values, doubles) + ROUNDING_BIAS);
    return __builtin_convertvector(biased - ROUNDING_BIAS_BITS, word_strip);
#endif
}

/* For a stencil that wraps round, or leaves the patch. */
ERG_FN void add_point_by_point(const struct patch *patch, word *row, const struct stencil *y, int lane,
                               const word *addends)
{
    UNROLLED
    for (int b = 0; b < ERG_SPLINE_ORDER; b++) {
        const word line = y->offset[b][lane] - patch->first_line;
        if (line < patch->lines)
            row[line] += addends[b];
    }
}

ERG_FN void add_shares(const struct patch *patch, const struct stencil *y, const struct stencil *z, real share,
                       real dither, mask wanted)
{
    static const scalar SIGNS[STRIP + STRIP_STEP] = { [STRIP_STEP] = 1, -1, 1, -1, 1 };
    const word_lanes first = y->offset[0] - patch->first_line, lead = first % STRIP_STEP;
    const word_lanes lines = splat_word(patch->lines);
    const uint32_t whole = bits_of_mask(below(first, lines) & below(first + (ERG_SPLINE_ORDER - 1), lines));
    word *words = (word *)patch->words;
    scalar weights[LANES][STRIP] = { 0 };
    UNROLLED
    for (int b = 0; b < ERG_SPLINE_ORDER; b++) {
        const real along_y = share * y->spline.weight[b];
        for (int lane = 0; lane < LANES; lane++)
            weights[lane][lead[lane] + b] = along_y[lane];
    }
    for (uint32_t left = bits_of_mask(wanted); left; left &= left - 1) {
        const int lane = (int)lowest_bit(left);
        const strip along_y = *(const strip *)weights[lane],
                    dithers = *(const strip *)(SIGNS + STRIP_STEP - lead[lane]) * dither[lane];
        UNROLLED
        for (int c = 0; c < ERG_SPLINE_ORDER; c++) {
            const word_strip addends =
                rounded_strip(along_y * z->spline.weight[c][lane] + (c % 2 ? -dithers : dithers));
            word *row = words + z->offset[c][lane];
            if (__builtin_expect(whole >> lane & 1, true)) {
                *(word_strip *)(row + first[lane] - lead[lane]) += addends;
            } else {
                word each[STRIP];
                *(word_strip *)each = addends;
                add_point_by_point(patch, row, y, lane, each + lead[lane]);
            }
        }
    }
}

#endif
