/* Generalised Born in Onufriev, Bashford and Case's second form, with the ACE surface term. */

struct screening {
    real value; /* twice the mean of r^-4 over the screening sphere, times its volume / 4 pi */
    real fall;  /* -d value / dr */
};

/* How much a sphere of radius `scaled` screens an atom of radius `inner`, at any distance. */
ERG_FN struct screening screening_close(real r, real inverse_r, real inner, real scaled)
{
    real lower = larger(inner, size_of(r - scaled)), upper = r + scaled;
    real inverse_both = reciprocal(lower * upper), l = upper * inverse_both, u = lower * inverse_both;
    real squares = K(0.25) * (l - u) * (l + u), ratio = scaled * scaled * inverse_r;
    real logarithmic = K(0.5) * logarithm(lower * u) * inverse_r;
    real engulfed = kept_if(less(inner, scaled - r), K(2) * (reciprocal(inner) - l));
    mask reaches = less(inner, upper);
    struct screening out = {
        kept_if(reaches, fused(ratio - r, squares, l - u) + logarithmic + engulfed),
        kept_if(reaches, fused(fused(ratio, inverse_r, K(1)), squares, logarithmic * inverse_r)),
    };
    return out;
}

/* The same where the spheres lie apart: (x / (1 - x^2) - atanh x) / r with x = scaled / r, as a series. For x <= 1/4
 * it is within 1e-5 of itself, and in floats that is closer than the closed form, whose parts cancel. */
ERG_FN struct screening screening_far(real inverse_r, real scaled)
{
    real x = scaled * inverse_r, x2 = x * x, lead = x2 * x * inverse_r;
    real value = fused(fused(fused(fused(K(10. / 11), x2, K(8. / 9)), x2, K(6. / 7)), x2, K(4. / 5)), x2, K(2. / 3));
    real fall = fused(fused(fused(fused(K(120. / 11), x2, K(80. / 9)), x2, K(48. / 7)), x2, K(24. / 5)), x2, K(8. / 3));
    struct screening out = { lead * value, lead * inverse_r * fall };
    return out;
}

struct born_radius {
    real radius, inverse;
    real slope; /* d radius / d screening */
};

ERG_FN struct born_radius born_radius_of(real screening, real inner, real inverse_radius, real least_inverse)
{
    real half = K(0.5) * inner, psi = half * screening;
    real argument = psi * fused(psi, fused(psi, K(4.85), K(-0.8)), K(1));
    /* 1 - tanh, which keeps its digits in a buried atom. */
    real exposed = K(2) * reciprocal(K(1) + exponential(K(2) * smaller(argument, K(20))));
    real inverse = fused(exposed, inverse_radius, least_inverse), radius = reciprocal(inverse);
    real steepness = fused(psi, fused(psi, K(3 * 4.85), K(2 * -0.8)), K(1)) * exposed * (K(2) - exposed);
    struct born_radius out = { radius, inverse, radius * radius * half * steepness * inverse_radius };
    return out;
}

struct born_self {
    real polar, surface;
    real by_radius; /* the derivative of both by the Born radius */
};

ERG_FN struct born_self born_self_term(real inverse_born, real screened_qq, real inverse_radius, real full_surface)
{
    real ratio = inverse_born * reciprocal(inverse_radius), cube = ratio * ratio * ratio;
    real polar = K(0.5) * screened_qq * inverse_born, surface = full_surface * cube * cube;
    struct born_self out = { polar, surface, -(fused(K(6), surface, polar) * inverse_born) };
    return out;
}

struct born_pair {
    real energy, force_over_r;
    real by_product; /* the derivative by the product of the two Born radii */
};

/* Still's formula. `screened_qq` masks a pair. */
ERG_FN struct born_pair born_pair_term(real r2, real screened_qq, real product, real quarter_inverse_product)
{
    real depth = r2 * quarter_inverse_product, decay = exponential(-depth);
    real inverse_f = inverse_root(fused(product, decay, r2));
    real energy = screened_qq * inverse_f, slope = energy * inverse_f * inverse_f;
    struct born_pair out = { energy, slope * fused(decay, K(-0.25), K(1)),
                             slope * decay * fused(depth, K(-0.5), K(-0.5)) };
    return out;
}
