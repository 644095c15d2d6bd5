/* The parts of the Ewald sums for charges and for dispersion: in direct space, and for one wave vector. */

#define TWO_OVER_ROOT_PI 1.1283791670955126
#define ROOT_PI 1.7724538509055160
#undef SERIES_TERMS
#define SERIES_TERMS (ERG_DOUBLES ? 18 : 11) /* enough for either series below, up to x = 1 */

/* exp(x^2) erfc(x) at x = alpha r, as a polynomial in 1 / (1 + p x). The minimax fits give erfc within 2.3e-8 in floats
 * and 1e-15 in doubles. The usual one of five terms biases water's energy. */
ERG_FN real scaled_erfc(real alpha, real r)
{
    const double narrow[] = { -0.221059397, 0.841783404, -0.566819489, 0.601650298, 0.110169403, 0.234275758 };
    const double wide[] = { 0.017386844561210715, -0.1854423150963689,  0.8698282356009306, -2.3454091510861828,
                            4.048345546089756,    -4.861286533720562,   4.3520685607167025, -2.7626195879437008,
                            1.4916818213321303,   -0.38289009692427484, 0.279537698195625,  0.13780769457887357,
                            0.17186636632448343,  0.16912491737137703 };
    const double *terms = ERG_DOUBLES ? wide : narrow;
    const real t = reciprocal(fused(K(ERG_DOUBLES ? 0.3 : 0.392500013) * alpha, r, K(1)));
    real fit = K(terms[0]);
    UNROLLED
    for (size_t n = 1; n < (ERG_DOUBLES ? ERG_COUNT(wide) : ERG_COUNT(narrow)); n++)
        fit = fused(fit, t, K(terms[n]));
    return fit * t;
}

/* qq erfc(alpha r) / r, which shares its exponential with the force. */
ERG_FN struct radial screened_coulomb(real inverse_r, real r2, real qq, real alpha)
{
#ifdef HAS_TABLED_ERFC
    real fall, bare = qq * inverse_r, energy = bare * tabled_erfc(alpha, r2 * inverse_r, &fall);
    struct radial term = { energy, fused(bare, fall, energy) };
#else
    real r = r2 * inverse_r, gauss = exponential_of_product(-(alpha * alpha), r2), bare = qq * inverse_r;
    real scale = bare * gauss, energy = scale * scaled_erfc(alpha, r);
    struct radial term = { energy, fused(K(TWO_OVER_ROOT_PI) * alpha * r, scale, energy) };
#endif
    return term;
}

/* Takes an excluded pair's -qq erf(alpha r) / r out of the mesh, less its value at r = 0, which the plan adds in
 * double precision. What is left is small, and its series keeps all its digits. */
ERG_FN struct radial unscreened_coulomb(real r2, real inverse_r, real qq, real alpha)
{
    real x2 = alpha * alpha * r2, power = K(1), value = K(0), slope = K(0);
    UNROLLED
    for (int n = 1; n < SERIES_TERMS; n++) {
        power = power * smaller(x2, K(1)) * K(-1. / n);
        value = fused(power, K(1. / (2 * n + 1)), value);
        slope = fused(power, K(2. * n / (2 * n + 1)), slope);
    }
    mask far = less(K(1), x2);
    if (some(far)) {
        real mean = (K(1) - complementary_error(alpha * r2 * inverse_r)) * inverse_r / (K(TWO_OVER_ROOT_PI) * alpha);
        value = either(far, mean - K(1), value);
        slope = either(far, exponential(-x2) - mean, slope);
    }
    real scale = K(TWO_OVER_ROOT_PI) * alpha * qq;
    struct radial term = { -(scale * value), scale * slope };
    return term;
}

/* c6 (1 - exp(-x^2) (1 + x^2 + x^4 / 2)) / r^6 with x = alpha r, which undoes what the dispersion mesh gives a pair.
 * Here `c6` masks a pair. */
ERG_FN struct radial unscreened_dispersion(real r2, real c6, real alpha)
{
    real a2 = alpha * alpha, x2 = a2 * r2, gauss = exponential(-x2), series = K(1);
    UNROLLED
    for (int n = SERIES_TERMS + 2; n > 4; n--)
        series = fused(series * smaller(x2, K(1)), K(1. / n), K(1));
    /* The rest of the exponential's series, from x^8 on, over x^6. */
    real taken = fused(fused(fused(x2, K(1. / 6), K(0.5)), x2, K(1)), x2, K(1)), large = larger(x2, K(1));
    real rest = either(less(x2, K(1)), gauss * series * x2 * K(1. / 24),
                       fused(-gauss, taken, K(1)) * reciprocal(large * large * large));
    real scale = c6 * a2 * a2 * a2;
    struct radial term = { scale * fused(gauss, K(1. / 6), rest), K(6) * scale * rest };
    return term;
}

/* A wave's energy is half of `value` / volume times its squared structure factor. */
struct influence {
    real value;
    real slope; /* by the square of the wave vector, which has no factor of 2 pi */
};

ERG_FN struct influence coulomb_influence(real m2, real alpha)
{
    real decay = K(M_PI * M_PI) * reciprocal(alpha * alpha), inverse = reciprocal(m2);
    real value = exponential(-(decay * m2)) * inverse * K(1 / M_PI);
    struct influence out = { value, -(value * (inverse + decay)) };
    return out;
}

ERG_FN struct influence dispersion_influence(real m2, real alpha)
{
    real decay = K(M_PI * M_PI) * reciprocal(alpha * alpha), b2 = decay * m2, b = b2 * inverse_root(b2);
    real gauss = exponential(-b2), tail = K(ROOT_PI) * b * complementary_error(b) - gauss;
    real scale = K(-M_PI * ROOT_PI / 3) * alpha * alpha * alpha;
    struct influence out = { scale * fused(K(2) * b2, tail, gauss), scale * K(3) * decay * tail };
    return out;
}

/* The B-spline's weights on five mesh points, and their slopes, for an atom that is `t` past the first. */
struct spline {
    real weight[ERG_SPLINE_ORDER], slope[ERG_SPLINE_ORDER];
};

ERG_FN struct spline spline_of(real t)
{
    struct spline s = { { K(1) - t, t, K(0), K(0), K(0) }, { K(0) } };
    UNROLLED
    for (int order = 3; order <= ERG_SPLINE_ORDER; order++) {
        UNROLLED
        for (int k = order - 1; k >= 0; k--) {
            real before = k ? s.weight[k - 1] : K(0);
            s.slope[k] = before - s.weight[k];
            s.weight[k] = K(1. / (order - 1)) * fused(t + K(order - 1 - k), before, (K(k + 1) - t) * s.weight[k]);
        }
    }
    return s;
}

/* For an angle of at most half a turn, from the series for half of it. */
ERG_FN void sine_and_cosine(real turns, real *sine, real *cosine)
{
    real half = K(M_PI) * turns, h2 = half * half, s = K(1), c = K(1);
    UNROLLED
    for (int n = ERG_DOUBLES ? 10 : 6; n > 0; n--) {
        s = fused(s * h2, K(-1. / (2 * n * (2 * n + 1))), K(1));
        c = fused(c * h2, K(-1. / (2 * n * (2 * n - 1))), K(1));
    }
    s = s * half;
    *sine = K(2) * s * c;
    *cosine = (c - s) * (c + s);
}
