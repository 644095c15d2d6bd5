/* Lanes of whole numbers, and what is fetched or added through them. Part of real.h. */

typedef int32_t narrow_lanes __attribute__((vector_size(LANES * 4)));

#define real_of_bits(bits) ((real)(bits))
#define bits_of_real(value) ((word_lanes)(value))
#define pitch_of(lines) ERG_ROUND_UP(lines, LANES)
#define most_lines(most_pitch) ((most_pitch) / LANES * LANES)
#define inverse_root_where(wanted, x) kept_if(wanted, inverse_root(x))
#define roughly_larger larger
#define gather_words(array, indices) ((word_lanes)gather_real((const scalar *)(array), indices))

ERG_FN word_lanes splat_word(word value)
{
    return value + (word_lanes){ 0 };
}

ERG_FN word_lanes lane_numbers(void)
{
    word_lanes numbers = { 0 };
    UNROLLED
    for (int lane = 0; lane < LANES; lane++)
        numbers[lane] = (word)lane;
    return numbers;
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
#if VECTOR_BYTES == 64
    return (word_lanes)BY_TYPE(_mm512_min_epu32, _mm512_min_epu64)((__m512i)a, (__m512i)b);
#elif VECTOR_BYTES == 32 && !ERG_DOUBLES
    return (word_lanes)_mm256_min_epu32((__m256i)a, (__m256i)b);
#else
    return (word_lanes)either(below(a, b), (real)a, (real)b);
#endif
}

/* The lanes whose places have their bits set in a window of 64. */
ERG_FN mask in_window(const uint32_t window[2], word_lanes place)
{
    word_lanes bits =
        (word_lanes)either(below(place, splat_word(32)), (real)splat_word(window[0]), (real)splat_word(window[1]));
    return below(place, splat_word(64)) & has_bit(bits >> (place & 31), 0);
}

/* The lanes that are `allowed`, and whose atoms have no bit in the window. Few lie in it at all. */
ERG_FN mask outside_window(mask allowed, const uint32_t window[2], word_lanes atoms, uint32_t window_start)
{
    word_lanes place = atoms - (word)(int32_t)window_start;
    return some(below(place, splat_word(64))) ? allowed & ~in_window(window, place) : allowed;
}

/* Four words that lie together in memory. */
struct quads {
    word_lanes part[4];
};

/* Every other lane of a and then of b, from lane `first`. */
ERG_FN word_lanes alternate(word_lanes a, word_lanes b, const int first)
{
#if VECTOR_BYTES == 64
    return (word_lanes)X86(permutex2var)((real)a, (__m512i)(2 * lane_numbers() + (word)first), (real)b);
#else
    word_lanes taken = { 0 };
    UNROLLED
    for (int lane = 0; lane < LANES; lane++)
        taken[lane] = (2 * lane < LANES ? a : b)[(2 * lane + first) % LANES];
    return taken;
#endif
}

/* From four vectors that hold the lanes' quads in order. */
ERG_FN struct quads parted(const word_lanes rows[4])
{
    struct quads quads;
    UNROLLED
    for (int k = 0; k < 4; k++)
        quads.part[k] = alternate(alternate(rows[0], rows[1], k % 2), alternate(rows[2], rows[3], k % 2), k / 2);
    return quads;
}

ERG_FN struct quads load_quads(const word *from)
{
    word_lanes rows[4];
    UNROLLED
    for (size_t k = 0; k < 4; k++)
        memcpy(&rows[k], from + k * LANES, sizeof *rows);
    return parted(rows);
}

/* The lanes of the lower or upper halves of a and b, in turn. */
ERG_FN word_lanes interleaved(word_lanes a, word_lanes b, const int upper)
{
#if VECTOR_BYTES == 64
    const word_lanes lanes = lane_numbers();
    return (word_lanes)X86(permutex2var)((real)a, (__m512i)(lanes / 2 + lanes % 2 * LANES + (word)upper * (LANES / 2)),
                                         (real)b);
#elif VECTOR_BYTES == 32
    const real low = X86(unpacklo)((real)a, (real)b), high = X86(unpackhi)((real)a, (real)b);
    return (word_lanes)(upper ? X86(permute2f128)(low, high, 0x31) : X86(permute2f128)(low, high, 0x20));
#else
    word_lanes taken = { 0 };
    UNROLLED
    for (int lane = 0; lane < LANES; lane++)
        taken[lane] = (lane % 2 ? b : a)[lane / 2 + upper * (LANES / 2)];
    return taken;
#endif
}

ERG_FN void store_quads(word *to, struct quads quads)
{
    UNROLLED
    for (int k = 0; k < 4; k++) {
        const word_lanes row = interleaved(interleaved(quads.part[0], quads.part[2], k / 2),
                                           interleaved(quads.part[1], quads.part[3], k / 2), k % 2);
        memcpy(to + (size_t)k * LANES, &row, sizeof row);
    }
}

/* The four words from each index times `step`. Vectors wider than that are joined in registers, since a wide load must
 * wait long for narrow stores. */
ERG_FN struct quads gather_fours(const word *array, const int32_t *indices, const size_t step)
{
#if VECTOR_BYTES > 16 && !ERG_DOUBLES
    /* Each 16 bytes are transposed by themselves. */
    real rows[4];
    UNROLLED
    for (int k = 0; k < 4; k++) {
#define QUAD(place) _mm_loadu_ps((const float *)array + step * (uint32_t)indices[4 * (place) + k])
#if VECTOR_BYTES == 64
        rows[k] = _mm512_insertf32x4(_mm512_castps128_ps512(QUAD(0)), QUAD(1), 1);
        rows[k] = _mm512_insertf32x4(_mm512_insertf32x4(rows[k], QUAD(2), 2), QUAD(3), 3);
#else
        rows[k] = _mm256_set_m128(QUAD(1), QUAD(0));
#endif
    }
    const real low[2] = { X86(unpacklo)(rows[0], rows[1]), X86(unpacklo)(rows[2], rows[3]) };
    const real high[2] = { X86(unpackhi)(rows[0], rows[1]), X86(unpackhi)(rows[2], rows[3]) };
    return (struct quads){
        { (word_lanes)X86(shuffle)(low[0], low[1], 0x44), (word_lanes)X86(shuffle)(low[0], low[1], 0xee),
          (word_lanes)X86(shuffle)(high[0], high[1], 0x44), (word_lanes)X86(shuffle)(high[0], high[1], 0xee) }
    };
#elif VECTOR_BYTES == 64
    word_lanes rows[4];
    UNROLLED
    for (size_t k = 0; k < 4; k++) {
        const word *low = array + step * (uint32_t)indices[2 * k], *high = array + step * (uint32_t)indices[2 * k + 1];
        rows[k] = (word_lanes)_mm512_inserti64x4(_mm512_castsi256_si512(_mm256_loadu_epi64(low)),
                                                 _mm256_loadu_epi64(high), 1);
    }
    return parted(rows);
#else
    word together[4 * LANES];
    UNROLLED
    for (size_t lane = 0; lane < LANES; lane++)
        memcpy(together + 4 * lane, array + step * (uint32_t)indices[lane], 4 * sizeof(word));
    return load_quads(together);
#endif
}

#define gather_quads(array, indices) gather_fours(array, indices, 4)

/* It reads a word past the last. */
ERG_FN struct position gather_positions(const word *positions, const int32_t *sites)
{
    const struct quads at = gather_fours(positions, sites, 3);
    return (struct position){ at.part[0], at.part[1], at.part[2] };
}

struct index_list {
    int32_t each[LANES];
};

ERG_FN struct index_list list_of(word_lanes indices)
{
    const narrow_lanes narrow = __builtin_convertvector(indices, narrow_lanes);
    struct index_list list;
    memcpy(&list, &narrow, sizeof list);
    __asm__("" : "+m"(list)); /* Loading a lane is quicker than extracting it. */
    return list;
}

/* The processors' own gathers are slower than this on most, and never much quicker. Lanes that are set one at a time
 * would make one long chain. */
ERG_FN real gather_real(const scalar *array, word_lanes indices)
{
    const struct index_list list = list_of(indices);
#define TWO_FROM(lane) array[(uint32_t)list.each[lane]], array[(uint32_t)list.each[(lane) + 1]]
#define FOUR_FROM(lane) TWO_FROM(lane), TWO_FROM((lane) + 2)
#if LANES == 16
    return (real){ FOUR_FROM(0), FOUR_FROM(4), FOUR_FROM(8), FOUR_FROM(12) };
#elif LANES == 8
    return (real){ FOUR_FROM(0), FOUR_FROM(4) };
#elif LANES == 4
    return (real){ FOUR_FROM(0) };
#else
    return (real){ TWO_FROM(0) };
#endif
}

/* For indices that mostly count up by one. Where they stop rising at the end, those lanes may hold anything. */
ERG_FN struct quads load_ascending_quads(const word *array, word_lanes indices)
{
    if (indices[LANES - 1] >= indices[0] && indices[LANES - 1] - indices[0] < LANES)
        return load_quads(array + 4 * indices[0]);
    return gather_quads(array, list_of(indices).each);
}

/* The values at `start` plus each of a stencil's offsets, which count up by one unless they wrap round. It reads up to
 * three reals on either side of the array. */
ERG_FN void gather_line(real line[ERG_SPLINE_ORDER], const scalar *array, word_lanes start,
                        const word_lanes offsets[ERG_SPLINE_ORDER])
{
    const struct quads first = gather_fours((const word *)array, list_of(start + offsets[0]).each, 1),
                       last = gather_fours((const word *)array - 3, list_of(start + offsets[4]).each, 1);
    line[0] = (real)first.part[0];
    UNROLLED
    for (int k = 1; k < 4; k++)
        line[k] = either(below(offsets[k], offsets[0]), (real)last.part[k - 1], (real)first.part[k]);
    line[4] = (real)last.part[3];
}

/* Neighbouring words cost less fetched together than gathered one by one. These declare `name` to hold the four from
 * each index, or a stencil's line. */
#define FETCH_WORDS(name, array, indices) const struct quads name = gather_fours(array, list_of(indices).each, 1)
#define FETCHED_WORD(name, k) ((name).part[k])
#define FETCH_LINE(name, array, start, offsets)                                                                        \
    real name[ERG_SPLINE_ORDER];                                                                                       \
    gather_line(name, array, start, offsets)
#define FETCHED_POINT(name, k) ((name)[k])

/* The first three of the quads that start at these reals. */
ERG_FN struct quads gather_three(const scalar *array, word_lanes indices)
{
    return gather_fours((const word *)array, list_of(indices).each, 1);
}

/* Word by word: one wide copy would go through the stack, and wait there for every load before it. */
ERG_FN void store_quad(void *to, const void *from)
{
    UNROLLED
    for (size_t k = 0; k < 4; k++)
        memcpy((word *)to + k, (const word *)from + k, sizeof(word));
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

/* Leaves the totals of eight vectors in the first eight lanes. Each addition halves the lanes of two. */
ERG_FN void fold_eight(real sums[ERG_CLUSTER])
{
    UNROLLED
    for (int lanes = LANES, count = ERG_CLUSTER; lanes > 1; lanes /= 2, count = (count + 1) / 2) {
        UNROLLED
        for (int k = 0; k < count; k += 2) {
            const word_lanes a = (word_lanes)sums[k], b = (word_lanes)sums[count > 1 ? k + 1 : k];
            sums[k / 2] = (real)alternate(a, b, 0) + (real)alternate(a, b, 1);
        }
    }
}

#define ONE_OF_EIGHT(totals, m) ((totals)[m])
ERG_FN void totals_of_eight(scalar *totals, real *parts)
{
    fold_eight(parts);
    memcpy(totals, parts, ERG_CLUSTER * sizeof *totals);
}

/* Each lane takes the one so far after it, or 0. */
ERG_FN word_lanes later_lanes(word_lanes values, const int distance)
{
#if VECTOR_BYTES == 64
    return (word_lanes)X86(permutex2var)((real)values, (__m512i)(lane_numbers() + (word)distance), K(0));
#else
    word_lanes taken = { 0 };
    UNROLLED
    for (int lane = distance; lane < LANES; lane++)
        taken[lane - distance] = values[lane];
    return taken;
#endif
}

/* Adds up each run of lanes that have equal keys, into the lanes that it returns. */
ERG_FN mask fold_runs(word_lanes keys, real *values, const int count)
{
    const uint32_t ends = bits_of_mask(below(splat_word(0), keys ^ later_lanes(keys, 1))) | 1U << (LANES - 1);
    uint32_t reaching = ~ends; /* the lanes whose run goes on for `distance` */
    UNROLLED
    for (int distance = 1; distance < LANES; reaching &= reaching >> distance, distance *= 2) {
        UNROLLED
        for (int k = 0; k < count; k++)
            values[k] = values[k] + kept_if(mask_of_bits(reaching), (real)later_lanes((word_lanes)values[k], distance));
    }
    return mask_of_bits(ends << 1 | 1);
}
