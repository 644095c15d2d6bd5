/* Transcendental functions. Part of real.h. They come from glibc's libmvec, or lane by lane from libm on
 * the baseline, except those that pair loops need most, where a call would spill every register. */

/* NOLINTBEGIN(bugprone-macro-parentheses): `arguments` brings its own */
#define LANE_BY_LANE(ours, name, parameters, arguments)                                                                \
    ERG_FN real ours parameters                                                                                        \
    {                                                                                                                  \
        for (int lane = 0; lane < LANES; lane++)                                                                       \
            x[lane] = BY_TYPE(name##f, name) arguments; /* NOLINT(bugprone-macro-parentheses) */                       \
        return x;                                                                                                      \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

#if VECTOR_BYTES > 16
#if VECTOR_BYTES == 64
#define LIBMVEC(arguments, name) __asm__("_ZGVeN" BY_TYPE("16", "8") arguments "_" #name BY_TYPE("f", ""))
#else
#define LIBMVEC(arguments, name) __asm__("_ZGVdN" BY_TYPE("8", "4") arguments "_" #name BY_TYPE("f", ""))
#endif
#define OF_ONE(ours, name) real ours(real x) LIBMVEC("v", name);
#define OF_TWO(ours, name) real ours(real x, real y) LIBMVEC("vv", name);
#else
#define OF_ONE(ours, name) LANE_BY_LANE(ours, name, (real x), (x[lane]))
#define OF_TWO(ours, name) LANE_BY_LANE(ours, name, (real x, real y), (x[lane], y[lane]))
#endif

/* The C library's function of that name, for any argument. */
#define LIBRARY(name) library_##name

LANE_BY_LANE(library_sqrt, sqrt, (real x), (x[lane]))
LANE_BY_LANE(library_floor, floor, (real x), (x[lane]))
OF_ONE(library_exp, exp)
OF_ONE(library_log, log)
OF_ONE(library_sin, sin)
OF_ONE(library_cos, cos)
OF_ONE(library_tan, tan)
OF_ONE(library_asin, asin)
OF_ONE(library_acos, acos)
OF_ONE(library_sinh, sinh)
OF_ONE(library_cosh, cosh)
OF_ONE(library_tanh, tanh)
OF_ONE(library_erf, erf)
OF_TWO(library_pow, pow)
OF_TWO(arc_tangent, atan2)
OF_ONE(complementary_error, erfc)
#define square_root library_sqrt
#define divided(a, b) ((a) / (b))

/* Below this an exponential matters to no term. */
#define LEAST_EXPONENT K(-60)

#if ERG_DOUBLES
#define logarithm library_log

/* As for floats, within 1e-15. The first part of ln 2 has few enough digits for its product to be exact. */
ERG_FN real exponential(real x)
{
    x = larger(x, LEAST_EXPONENT);
    const real biased = fused(x, K(M_LOG2E), K(ROUNDING_BIAS)), power = biased - K(ROUNDING_BIAS);
    const real r = fused(power, K(-0x1.a39ef35793c76p-33), fused(power, K(-0x1.62e42feep-1), x)), r2 = r * r;
    /* The even and the odd terms are two chains of half the length. */
    double coefficient = 1. / 6227020800;
    real parts[2] = { K(0), K(0) };
    UNROLLED
    for (int n = 13; n >= 0; coefficient *= n--)
        parts[n % 2] = n < 12 ? fused(parts[n % 2], r2, K(coefficient)) : K(coefficient);
    return (real)((word_lanes)fused(parts[1], r, parts[0]) + ((word_lanes)biased << 52));
}
#else
#define MANTISSA_BITS 23

/* For x up to 80: a power of two, times a Taylor series on at most half of ln 2. Within 2e-7 for |x| < 1. */
ERG_FN real exponential(real x)
{
    x = larger(x, LEAST_EXPONENT);
    real biased = fused(x, K(M_LOG2E), K(0x1.8p23)), r = fused(biased - K(0x1.8p23), K(-M_LN2), x);
    real series = fused(fused(fused(K(1. / 720), r, K(1. / 120)), r, K(1. / 24)), r, K(1. / 6));
    series = fused(fused(fused(series, r, K(0.5)), r, K(1)), r, K(1));
    return (real)((word_lanes)series + ((word_lanes)biased << MANTISSA_BITS));
}

/* For positive x: a multiple of ln 2, plus 2 atanh of a ratio under 0.172. Within 2e-7 of itself. */
ERG_FN real logarithm(real x)
{
    signed_lanes power = (signed_lanes)((word_lanes)x - (word_lanes)K(M_SQRT1_2)) >> MANTISSA_BITS;
    real m = (real)((word_lanes)x - ((word_lanes)power << MANTISSA_BITS)), s = (m - K(1)) / (m + K(1)), s2 = s * s;
    real series = fused(fused(fused(fused(K(2. / 9), s2, K(2. / 7)), s2, K(2. / 5)), s2, K(2. / 3)), s2, K(2));
    return fused(to_real((word_lanes)power), K(M_LN2), s * series);
}
#endif

ERG_FN real exponential_of_product(real constant, real x)
{
#if VECTOR_BYTES == 64 && !ERG_DOUBLES
    /* A power of two, times a minimax fit to that of the fraction, which is within 8e-8. */
    const real power = (constant * K(M_LOG2E)) * x, f = X86(reduce)(power, _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC);
    real fit = fused(fused(fused(K(0.00186694693), f, K(0.00901748985)), f, K(0.0557995103)), f, K(0.240164593));
    return X86(scalef)(fused(fused(fit, f, K(0.693151295)), f, K(1)), power);
#else
    return exponential(constant * x);
#endif
}

#if VECTOR_BYTES == 64
#define HAS_TABLED_ERFC

/* erfc(alpha r), and in `fall` minus r times its slope. */
ERG_FN real tabled_erfc(real alpha, real r, real *fall)
{
    const scalar(*table)[2 * LANES] = BY_TYPE(erg__erfc_table.floats, erg__erfc_table.doubles);
    const real along =
        smaller(r * (alpha * K(BY_TYPE(ERG_FLOAT_PIECES_PER_UNIT, ERG_DOUBLE_PIECES_PER_UNIT))), K(2 * LANES - 1));
    const real biased = along + K(BY_TYPE(0x1p23, 0x1p52)), t = along - (biased - K(BY_TYPE(0x1p23, 0x1p52)));
    const int last = BY_TYPE(ERG_FLOAT_TERMS, ERG_DOUBLE_TERMS) - 1;
    real value = K(0), slope = K(0);
    UNROLLED
    for (int k = last; k >= 0; k--) {
        const real coefficient = X86(permutex2var)(load_real(table[k]), (__m512i)biased, load_real(table[k] + LANES));
        slope = k >= last - 1 ? value : fused(slope, t, value);
        value = k == last ? coefficient : fused(value, t, coefficient);
    }
    *fall = -(along * slope);
    return value;
}
#endif
