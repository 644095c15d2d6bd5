/* Generalised Born in the forms of enum erg_gb_form, with necks, salt and the ACE surface term. */

struct screening {
    real value; /* twice the mean of r^-4 over the screening sphere, times its volume / 4 pi */
    real fall;  /* -d value / dr */
};

/* How much a sphere of radius `scaled` screens an atom of radius `inner`, at any distance. A sphere may engulf the
 * atom, and only some forms `count_inside`. */
ERG_FN struct screening screening_close(real r, real inverse_r, real inner, real scaled, bool count_inside)
{
    real lower = larger(inner, size_of(r - scaled)), upper = r + scaled;
    real inverse_both = reciprocal(lower * upper), l = upper * inverse_both, u = lower * inverse_both;
    real squares = K(0.25) * (l - u) * (l + u), ratio = scaled * scaled * inverse_r;
    real logarithmic = K(0.5) * logarithm(lower * u) * inverse_r;
    mask reaches = less(inner, upper), engulfs = less(inner, scaled - r);
    struct screening out = {
        kept_if(reaches, fused(ratio - r, squares, l - u) + logarithmic),
        kept_if(reaches, fused(fused(ratio, inverse_r, K(1)), squares, logarithmic * inverse_r)),
    };
    if (count_inside)
        out.value = out.value + kept_if(engulfs, K(2) * (reciprocal(inner) - l));
    else
        out.fall = out.fall - kept_if(engulfs, K(2) * l * l);
    return out;
}

/* The same where the spheres lie apart: (x / (1 - x^2) - atanh x) / r with x = scaled / r, as a series. For x <= 1/4
 * it is within 1e-5 of itself in floats and 1e-13 in doubles, which is closer than the closed form, whose parts cancel.
 */
ERG_FN struct screening screening_far(real inverse_r, real scaled)
{
    const int terms = ERG_DOUBLES ? 12 : 5;
    real x = scaled * inverse_r, x2 = x * x, lead = x2 * x * inverse_r;
    real value = K(2. * terms / (2 * terms + 1)), fall = K(4. * terms * (terms + 1) / (2 * terms + 1));
    UNROLLED
    for (int n = terms - 1; n > 0; n--) {
        value = fused(value, x2, K(2. * n / (2 * n + 1)));
        fall = fused(fall, x2, K(4. * n * (n + 1) / (2 * n + 1)));
    }
    struct screening out = { lead * value, lead * inverse_r * fall };
    return out;
}

/* The solvent that two nearby spheres keep out between them, `d` beyond where it peaks at `height`. */
ERG_FN struct screening neck_screening(real d, real height)
{
    real d2 = d * d, d4 = d2 * d2, inverse = reciprocal(fused(d2, fused(d4, K(3e5), K(100)), K(1)));
    struct screening out = { height * inverse, height * inverse * inverse * d * fused(d4, K(18e5), K(200)) };
    return out;
}

struct born_radius {
    real radius, inverse;
    real slope; /* d radius / d screening */
};

ERG_FN struct born_radius unscaled_radius(real screening, real inner)
{
    real inverse = fused(K(-0.5), screening, reciprocal(inner)), radius = reciprocal(inverse);
    struct born_radius out = { radius, inverse, K(0.5) * radius * radius };
    return out;
}

/* `by` is alpha, beta and gamma. */
ERG_FN struct born_radius rescaled_radius(real screening, real inner, real inverse_radius, real least_inverse,
                                          struct vector by)
{
    real half = K(0.5) * inner, psi = half * screening;
    real argument = psi * fused(psi, fused(psi, by.z, -by.y), by.x);
    /* 1 - tanh, which keeps its digits in a buried atom. */
    real exposed = K(2) * reciprocal(K(1) + exponential(K(2) * smaller(argument, K(20))));
    real inverse = fused(exposed, inverse_radius, least_inverse), radius = reciprocal(inverse);
    real steepness = fused(psi, fused(psi, K(3) * by.z, K(-2) * by.y), by.x) * exposed * (K(2) - exposed);
    struct born_radius out = { radius, inverse, radius * radius * half * steepness * inverse_radius };
    return out;
}

/* 1 / solvent dielectric - 1 / solute dielectric, which salt makes depend on a distance. */
struct dielectric {
    real screen;
    real fall; /* -d screen / d distance */
};

ERG_FN struct dielectric salted(real distance, real kappa, real solvent, real solute)
{
    real left = solvent * exponential(-(kappa * distance));
    struct dielectric out = { left - solute, kappa * left };
    return out;
}

struct born_self {
    real polar, surface;
    real by_radius; /* the derivative of both by the Born radius */
};

ERG_FN struct born_self born_self_term(real inverse_born, real qq, struct dielectric dielectric, real inverse_radius,
                                       real full_surface)
{
    real ratio = inverse_born * reciprocal(inverse_radius), cube = ratio * ratio * ratio;
    real bare = K(0.5) * qq * inverse_born, polar = bare * dielectric.screen, surface = full_surface * cube * cube;
    struct born_self out = { polar, surface,
                             -fused(fused(K(6), surface, polar), inverse_born, bare * dielectric.fall) };
    return out;
}

/* Still's effective distance f between two atoms. */
struct born_distance {
    real square, inverse;
    real by_r2, by_product; /* the derivatives of f^2 by r^2, and of -f^2 / 2 by the product of the Born radii */
};

ERG_FN struct born_distance born_distance_of(real r2, real product, real quarter_inverse_product)
{
    real depth = r2 * quarter_inverse_product, decay = exponential_of_product(-quarter_inverse_product, r2);
    real f2 = fused(product, decay, r2);
    struct born_distance out = { f2, inverse_root(f2), fused(decay, K(-0.25), K(1)),
                                 decay * fused(depth, K(-0.5), K(-0.5)) };
    return out;
}
