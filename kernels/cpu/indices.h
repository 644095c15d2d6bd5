/* Lanes of whole numbers, and what is fetched or added through them. Part of real.h. */

typedef int32_t narrow_lanes __attribute__((vector_size(LANES * 4)));

#define real_of_bits(bits) ((real)(bits))
#define bits_of_real(value) ((word_lanes)(value))
#define pitch_of(lines) ERG_ROUND_UP(lines, LANES)
#define most_lines(most_pitch) ((most_pitch) / LANES * LANES)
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

/* For indices that mostly count up by one. Where they stop rising at the end, those lanes may hold anything. */
ERG_FN struct quads load_ascending_quads(const word *array, word_lanes indices)
{
    if (indices[LANES - 1] >= indices[0] && indices[LANES - 1] - indices[0] < LANES)
        return load_quads(array + 4 * indices[0]);
    narrow_lanes narrow = __builtin_convertvector(indices, narrow_lanes);
    int32_t each[LANES];
    memcpy(each, &narrow, sizeof each);
    return gather_quads(array, each);
}

/* The first three of the quads that start at these reals. */
ERG_FN struct quads gather_three(const scalar *array, word_lanes indices)
{
    return (struct quads){ { gather_words(array, indices), gather_words(array + 1, indices),
                             gather_words(array + 2, indices), indices } };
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

/* Adds up each run of lanes that have equal keys, into the lanes that it returns. */
ERG_FN mask fold_runs(word_lanes keys, real *values, const int count)
{
    uint32_t leads = 1;
    for (int lane = 1; lane < LANES; lane++)
        leads |= (uint32_t)(keys[lane] != keys[lane - 1]) << lane;
    UNROLLED
    for (int k = 0; k < count; k++) {
        scalar each[LANES], sum = 0;
        store_real(each, values[k]);
        for (int lane = LANES; lane--;) {
            each[lane] = sum += each[lane];
            sum = leads >> lane & 1 ? 0 : sum;
        }
        values[k] = load_real(each);
    }
    return mask_of_bits(leads);
}

/* Rounds each lane's value and adds it to a word of the worker's memory. */
ERG_FN void add_rounded(signed_word *array, word_lanes indices, real values, mask wanted)
{
    signed_lanes rounded =
        (signed_lanes)word_if(wanted, (word_lanes) __builtin_convertvector(to_integers(values), signed_lanes));
    signed_word addends[LANES];
    word places[LANES];
    indices = word_if(wanted, indices);
    memcpy(addends, &rounded, sizeof addends);
    memcpy(places, &indices, sizeof places);
    __asm__("" : "+m"(addends), "+m"(places)); /* Loading a lane is quicker than extracting it. */
    UNROLLED
    for (int lane = 0; lane < LANES; lane++)
        ((word *)array)[places[lane]] += (word)addends[lane]; /* Weights from a lane may be anything, so it may wrap. */
}
