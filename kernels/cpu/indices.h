/* Lanes of whole numbers, and what is fetched or added through them. Part of real.h. */

typedef int32_t narrow_lanes __attribute__((vector_size(LANES * 4)));

#define real_of_bits(bits) ((real)(bits))
#define pitch_of(lines) ERG_ROUND_UP(lines, LANES)
#define most_lines(most_pitch) ((most_pitch) / LANES * LANES)
#define first_lanes(count) mask_of_bits((count) < LANES ? (1U << (count)) - 1 : ~0U)

ERG_FN word_lanes splat_word(word value)
{
    return value + (word_lanes){ 0 };
}

ERG_FN word_lanes whole_part(real x)
{
    return (word_lanes) __builtin_convertvector(__builtin_convertvector(x, narrow_lanes), signed_lanes);
}

ERG_FN word_lanes load_indices(const int32_t *from)
{
    narrow_lanes indices;
    memcpy(&indices, from, sizeof indices);
    return (word_lanes) __builtin_convertvector(indices, signed_lanes);
}

ERG_FN word_lanes word_if(mask condition, word_lanes value)
{
    return (word_lanes)kept_if(condition, (real)value);
}

ERG_FN word_lanes lesser_word(word_lanes a, word_lanes b)
{
    return (word_lanes)either(below(a, b), (real)a, (real)b);
}

/* The lanes that are `allowed`, and whose atoms have no bit in a window of 64. Few lie in the window at all. */
ERG_FN mask outside_window(mask allowed, const uint32_t window[2], word_lanes atoms, uint32_t window_start)
{
    word_lanes place = atoms - (word)(int32_t)window_start;
    mask inside = below(place, splat_word(64));
    if (!some(inside))
        return allowed;
    word_lanes bits =
        (word_lanes)either(below(place, splat_word(32)), (real)splat_word(window[0]), (real)splat_word(window[1]));
    return allowed & ~(inside & has_bit(bits >> (place & 31), 0));
}

/* Four words that lie together in memory. */
struct quads {
    word_lanes part[4];
};

ERG_FN struct quads load_quads(const word *from)
{
    word parts[4][LANES];
#pragma GCC unroll 1 /* so that it is vectorised, as permutations */
    for (size_t lane = 0; lane < LANES; lane++) {
        UNROLLED
        for (size_t k = 0; k < 4; k++)
            parts[k][lane] = from[4 * lane + k];
    }
    struct quads quads;
    memcpy(&quads, parts, sizeof quads);
    return quads;
}

ERG_FN struct quads gather_quads(const word *array, const int32_t *indices)
{
    word together[4 * LANES];
    UNROLLED
    for (size_t lane = 0; lane < LANES; lane++)
        memcpy(together + 4 * lane, array + 4 * (size_t)indices[lane], 4 * sizeof(word));
    return load_quads(together);
}

ERG_FN void store_quad(void *to, const void *from)
{
    memcpy(to, from, 4 * sizeof(word));
}

struct two {
    scalar first, second;
};

ERG_FN struct two load_two(const scalar *from)
{
    return (struct two){ from[0], from[1] };
}

ERG_FN void store_two(scalar *to, scalar first, scalar second)
{
    to[0] = first;
    to[1] = second;
}

#define ONE_OF_EIGHT(totals, m) ((totals)[m])
ERG_FN void totals_of_eight(scalar *totals, const real *parts)
{
    UNROLLED
    for (int m = 0; m < ERG_CLUSTER; m++)
        totals[m] = total_of(parts[m]);
}

/* Adds one atom's share to each of its mesh points. Where they do not wrap along z, four of them are one vector. */
ERG_FN void add_footprint(const struct erg_job *job, int64_t *mesh, const scalar weight[3][ERG_SPLINE_ORDER],
                          const uint32_t offset[3][ERG_SPLINE_ORDER])
{
    typedef double doubles __attribute__((vector_size(32)));
    typedef uint64_t longs __attribute__((vector_size(32), aligned(8), may_alias));
    const doubles along = { weight[2][0], weight[2][1], weight[2][2], weight[2][3] };
    const uint32_t first = offset[2][0], last = offset[2][ERG_SPLINE_ORDER - 1];
    for (int a = 0; a < ERG_SPLINE_ORDER; a++) {
        UNROLLED
        for (int b = 0; b < ERG_SPLINE_ORDER; b++) {
            int64_t *line = mesh + offset[0][a] + offset[1][b];
            const scalar share = weight[0][a] * weight[1][b];
            longs words = (longs)(along * (double)share + ROUNDING_BIAS) - ROUNDING_BIAS_BITS;
            if (first < last)
                *(longs *)(line + first) += words;
            for (int c = 0; first > last && c < 4; c++) {
                line[offset[2][c]] += (int64_t)words[c];
                touch(job, line + offset[2][c]);
            }
            line[last] += to_integer(share * weight[2][ERG_SPLINE_ORDER - 1]);
            touch(job, line + first);
            touch(job, line + last);
        }
    }
}
