/* Transcendental functions. Part of real.h. They come from glibc's libmvec, or lane by lane from libm on
 * the baseline, except the two that floats need inside pair loops, where a call would spill every register. */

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

/* Below this an exponential matters to no term, and libmvec would take its slow path. */
#define LEAST_EXPONENT K(-60)

#if ERG_DOUBLES
#define logarithm library_log

ERG_FN real exponential(real x)
{
    return library_exp(larger(x, LEAST_EXPONENT));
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
