/* Each thread adds its atom's shares to a plane, a point at a time. */

ERG_FN void add_shares(const struct patch *patch, const struct stencil *y, const struct stencil *z, real share,
                       real dither, mask wanted)
{
    UNROLLED_FOR_REGISTERS
    for (int b = 0; b < ERG_SPLINE_ORDER; b++) {
        const word_lanes line = y->offset[b] - patch->first_line;
        const mask inside = wanted & below(line, splat_word(patch->lines));
        if (!some(inside))
            continue;
        UNROLLED
        for (int c = 0; c < ERG_SPLINE_ORDER; c++)
            add_rounded(patch->words, line + z->offset[c],
                        fused(share * y->spline.weight[b], z->spline.weight[c], (b + c) % 2 ? -dither : dither),
                        inside);
    }
}
