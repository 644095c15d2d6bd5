/* A thread adds each atom's shares to a plane a strip at a time: eight points along y, which hold the stencil's five.
 * Strips start at multiples of four, since a load must wait long for a store that it overlaps only in part. */
#ifndef ERG_CPU_SPREAD_H
#define ERG_CPU_SPREAD_H

#define STRIP 8
#define STRIP_STEP (STRIP + 1 - ERG_SPLINE_ORDER)
#define LEAD_BITS 2 /* of a number below that */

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

ERG_FN strip strip_of(const word *low, const word *high)
{
#if VECTOR_BYTES > 16 && !ERG_DOUBLES
    return _mm256_loadu2_m128((const float *)high, (const float *)low);
#else
    strip both;
    memcpy(&both, low, sizeof both / 2);
    memcpy((char *)&both + sizeof both / 2, high, sizeof both / 2);
    return both;
#endif
}

/* Each lane's strip, as two quads. Its points are at `start` and after, and the stencil's first is `lead` into it. */
ERG_FN void make_strips(word halves[2][4 * LANES], const real *weights, word_lanes start, word_lanes lead,
                        uint32_t lines)
{
    real points[STRIP];
    UNROLLED
    for (int k = 0; k < STRIP; k++)
        points[k] = k < ERG_SPLINE_ORDER ? weights[k] : K(0);
    UNROLLED
    for (int bit = 0; bit < LEAD_BITS; bit++) {
        UNROLLED
        for (int k = STRIP - 1; k >= 0; k--)
            points[k] = either(has_bit(lead, bit), k < 1 << bit ? K(0) : points[k - (1 << bit)], points[k]);
    }
    struct quads quads[2];
    UNROLLED
    for (int k = 0; k < STRIP; k++)
        quads[k / 4].part[k % 4] = bits_of_real(kept_if(below(start + (word)k, splat_word(lines)), points[k]));
    store_quads(halves[0], quads[0]);
    store_quads(halves[1], quads[1]);
}

/* For stencils whose first points are at `first` in the patch, or before it. A strip may stick out of its row, but adds
 * zeros there: a dither alone rounds to 0. */
ERG_FN void add_strips(const struct patch *patch, word_lanes first, const real *weights, const struct stencil *z,
                       real dither, mask wanted)
{
    static const strip SIGNS = { 1, -1, 1, -1, 1, -1, 1, -1 };
    const word_lanes lead = first % STRIP_STEP, start = first - lead;
    const word overlaps = ERG_SPLINE_ORDER - 1;
    uint32_t left = bits_of_mask(wanted & below(first + overlaps, splat_word(patch->lines + overlaps)));
    if (!left)
        return;
    word halves[2][4 * LANES];
    make_strips(halves, weights, start, lead, patch->lines);
    dither = either(has_bit(lead, 0), -dither, dither);
    signed_lanes places[ERG_SPLINE_ORDER];
    UNROLLED
    for (int c = 0; c < ERG_SPLINE_ORDER; c++)
        places[c] = (signed_lanes)(z->offset[c] + start);
    word *words = (word *)patch->words;
    for (; left; left &= left - 1) {
        const size_t lane = lowest_bit(left);
        const strip along_y = strip_of(halves[0] + 4 * lane, halves[1] + 4 * lane), dithers = SIGNS * dither[lane];
        UNROLLED
        for (int c = 0; c < ERG_SPLINE_ORDER; c++)
            *(word_strip *)(words + places[c][lane]) +=
                rounded_strip(along_y * z->spline.weight[c][lane] + (c % 2 ? -dithers : dithers));
    }
}

/* A stencil that wraps round has a second strip. */
ERG_FN void add_shares(const struct patch *patch, const struct stencil *y, const struct stencil *z, real share,
                       real dither, mask wanted)
{
    const word_lanes first = y->offset[0], last = y->offset[ERG_SPLINE_ORDER - 1];
    real weights[ERG_SPLINE_ORDER];
    UNROLLED
    for (int b = 0; b < ERG_SPLINE_ORDER; b++)
        weights[b] = share * y->spline.weight[b];
    add_strips(patch, first - patch->first_line, weights, z, dither, wanted);
    add_strips(patch, last - (patch->first_line + ERG_SPLINE_ORDER - 1), weights, z, dither,
               wanted & below(last, first));
}

#endif
