/* The operations that vector syntax cannot express, for each instruction set. Part of real.h. */

#if VECTOR_BYTES > 16
#include <immintrin.h>
#define PASTED(prefix, name, suffix) prefix##name##suffix
#endif

#if VECTOR_BYTES == 64
#define X86(name) BY_TYPE(PASTED(_mm512_, name, _ps), PASTED(_mm512_, name, _pd))

typedef BY_TYPE(__mmask16, __mmask8) mask;

/* Lane n takes bit n. */
ERG_FN mask mask_of_bits(uint32_t bits)
{
    return (mask)bits;
}

ERG_FN mask less(real a, real b)
{
    return BY_TYPE(_mm512_cmp_ps_mask, _mm512_cmp_pd_mask)(a, b, _CMP_LT_OQ);
}

ERG_FN mask below(word_lanes a, word_lanes b)
{
    return BY_TYPE(_mm512_cmplt_epu32_mask, _mm512_cmplt_epu64_mask)((__m512i)a, (__m512i)b);
}

ERG_FN mask has_bit(word_lanes bits, int bit)
{
    return BY_TYPE(_mm512_test_epi32_mask, _mm512_test_epi64_mask)((__m512i)bits,
                                                                   (__m512i)((word_lanes){ 0 } + ((word)1 << bit)));
}

/* Packs the values of the lanes that say so, in order, and returns how many there are. It writes LANES entries. */
ERG_FN uint32_t append_lanes(int32_t *list, mask kept, word_lanes values)
{
#if ERG_DOUBLES
    _mm256_storeu_si256((__m256i *)list, _mm256_maskz_compress_epi32(kept, _mm512_cvtepi64_epi32((__m512i)values)));
#else
    _mm512_storeu_si512(list, _mm512_mask_compress_epi32((__m512i)values, kept, (__m512i)values));
#endif
    return (uint32_t)__builtin_popcount(kept);
}

#define bits_of_mask(condition) ((uint32_t)(condition))

ERG_FN bool some(mask condition)
{
    return condition;
}

ERG_FN bool every(mask condition)
{
    return condition == (mask)~0U;
}

ERG_FN real either(mask condition, real yes, real no)
{
    return X86(mask_blend)(condition, no, yes);
}

ERG_FN real kept_if(mask condition, real value)
{
    return X86(maskz_mov)(condition, value);
}

#else
#define X86(name) BY_TYPE(PASTED(_mm256_, name, _ps), PASTED(_mm256_, name, _pd))

typedef signed_lanes mask;

ERG_FN mask mask_of_bits(uint32_t bits)
{
    word_lanes lane_bits = { 0 };
    UNROLLED
    for (int lane = 0; lane < LANES; lane++)
        lane_bits[lane] = 1U << lane;
    return (lane_bits & (word)bits) == lane_bits;
}

ERG_FN mask less(real a, real b)
{
    return a < b;
}

ERG_FN mask below(word_lanes a, word_lanes b)
{
    return a < b;
}

ERG_FN mask has_bit(word_lanes bits, int bit)
{
    return (bits & (word)1 << bit) == (word)1 << bit;
}

ERG_FN uint32_t bits_of_mask(mask condition)
{
#if VECTOR_BYTES == 32
    return (uint32_t)X86(movemask)((real)condition);
#else
    uint32_t bits = 0;
    UNROLLED
    for (int lane = 0; lane < LANES; lane++)
        bits |= (uint32_t)condition[lane] & 1U << lane;
    return bits;
#endif
}

ERG_FN uint32_t append_lanes(int32_t *list, mask kept, word_lanes values)
{
#if LANES == 8
    /* For four lanes' bits, the numbers of those that are kept, a byte each. */
    static const uint32_t KEPT[16] = { 0,    0,      0x01,   0x0100,   0x02,   0x0200,   0x0201,   0x020100,
                                       0x03, 0x0300, 0x0301, 0x030100, 0x0302, 0x030200, 0x030201, 0x03020100 };
    const uint32_t bits = bits_of_mask(kept);
    const uint64_t order = KEPT[bits % 16] | (KEPT[bits / 16] + UINT64_C(0x04040404))
                                                 << 8 * __builtin_popcount(bits % 16);
    const __m256i lanes = _mm256_cvtepu8_epi32(_mm_cvtsi64_si128((int64_t)order));
    _mm256_storeu_si256((__m256i *)list, _mm256_permutevar8x32_epi32((__m256i)values, lanes));
    return (uint32_t)__builtin_popcount(bits);
#else
    uint32_t count = 0;
    UNROLLED
    for (int lane = 0; lane < LANES; lane++) {
        list[count] = (int32_t)values[lane];
        count -= (uint32_t)kept[lane];
    }
    return count;
#endif
}

ERG_FN bool some(mask condition)
{
#if VECTOR_BYTES == 32
    return bits_of_mask(condition);
#else
    typedef uint64_t halves __attribute__((vector_size(16)));
    return ((halves)condition)[0] | ((halves)condition)[1];
#endif
}

ERG_FN bool every(mask condition)
{
    return !some(~condition);
}

ERG_FN real either(mask condition, real yes, real no)
{
    return (real)((condition & (mask)yes) | (~condition & (mask)no));
}

ERG_FN real kept_if(mask condition, real value)
{
    return (real)(condition & (mask)value);
}
#endif

#if VECTOR_BYTES > 16
#define fused(a, b, c) ((real)X86(fmadd)(a, b, c))
#define larger(a, b) ((real)X86(max)(a, b))
#define smaller(a, b) ((real)X86(min)(a, b))
#else
#define fused(a, b, c) ((a) * (b) + (c))

ERG_FN real larger(real a, real b)
{
    return either(less(b, a), a, b);
}

ERG_FN real smaller(real a, real b)
{
    return either(less(a, b), a, b);
}
#endif

/* Adding this to a double under 2^51 in size leaves its nearest integer in the low bits. */
#define ROUNDING_BIAS 0x1.8p52
#define ROUNDING_BIAS_BITS UINT64_C(0x4338000000000000)

ERG_FN integers to_integers(real value)
{
#if VECTOR_BYTES == 64 && ERG_DOUBLES
    return (integers)_mm512_cvtpd_epi64(value);
#elif VECTOR_BYTES == 64
    const union {
        __m512i halves[2];
        integers all;
    } joined = { { _mm512_cvtps_epi64(_mm512_castps512_ps256(value)),
                   _mm512_cvtps_epi64(_mm512_extractf32x8_ps(value, 1)) } };
    return joined.all;
#else
    typedef double doubles __attribute__((vector_size(LANES * 8)));
    typedef uint64_t bits __attribute__((vector_size(LANES * 8)));
    return (integers)((bits)(__builtin_convertvector(value, doubles) + ROUNDING_BIAS) - ROUNDING_BIAS_BITS);
#endif
}

ERG_FN real reciprocal(real x)
{
#if VECTOR_BYTES == 64 && !ERG_DOUBLES
    real y = X86(rcp14)(x);
    return fused(y, fused(-x, y, K(1)), y);
#else
    return K(1) / x;
#endif
}

ERG_FN real inverse_root(real x)
{
#if VECTOR_BYTES == 16
    UNROLLED
    for (int lane = 0; lane < LANES; lane++)
        x[lane] = BY_TYPE(sqrtf, sqrt)(x[lane]);
    return reciprocal(x);
#elif VECTOR_BYTES == 32 && ERG_DOUBLES
    return reciprocal(X86(sqrt)(x));
#else
#if VECTOR_BYTES == 64
    real y = X86(rsqrt14)(x);
#else
    real y = X86(rsqrt)(x);
#endif
    UNROLLED
    for (int step = 0; step < BY_TYPE(1, 2); step++) /* Newton's method doubles the digits. */
        y = fused(K(0.5) * y, fused(-(x * y), y, K(1)), y);
    return y;
#endif
}

ERG_FN scalar total_of(real lanes)
{
#if VECTOR_BYTES == 64
    return X86(reduce_add)(lanes);
#else
    typedef scalar quarter __attribute__((vector_size(16)));
    union {
        real all;
        quarter parts[VECTOR_BYTES / 16];
    } split = { lanes };
    quarter sum = VECTOR_BYTES == 16 ? split.parts[0] : split.parts[0] + split.parts[VECTOR_BYTES / 16 - 1];
    return BY_TYPE((sum[0] + sum[2]) + (sum[1] + sum[3]), sum[0] + sum[1]);
#endif
}
