/* Bonds, angles and torsions. Each takes separations and gives the energy and the force on each of its atoms. */

struct bonded {
    real energy;
    struct vector force[4];
};

/* `d` is atom 0 - atom 1. */
ERG_FN void bond_term(struct bonded *out, struct vector d, real length, real k)
{
    real r2 = square(d), inverse_r = inverse_root(r2), stretch = fused(r2, inverse_r, -length), slope = k * stretch;
    out->energy = K(0.5) * slope * stretch;
    out->force[1] = scaled(d, slope * inverse_r);
    out->force[0] = opposite(out->force[1]);
}

/* `u` is atom 0 - atom 1, and `v` is atom 2 - atom 1. The arc tangent stays accurate near a straight line. */
ERG_FN void angle_term(struct bonded *out, struct vector u, struct vector v, real angle, real k)
{
    struct vector normal = cross(u, v);
    real n2 = square(normal), inverse_n = inverse_root(n2);
    real bend = arc_tangent(n2 * inverse_n, dot(u, v)) - angle, slope = k * bend;
    out->energy = K(0.5) * slope * bend;
    normal = scaled(normal, slope * inverse_n);
    out->force[0] = scaled(cross(normal, u), reciprocal(square(u)));
    out->force[2] = scaled(cross(v, normal), reciprocal(square(v)));
    out->force[1] = minus(opposite(out->force[0]), out->force[2]);
}

/* `f` is atom 0 - atom 1, `g` is 1 - 2 and `h` is 3 - 2, as in Blondel and Karplus's form of the gradient, which has
 * no singularity at 0 or pi. `series` has ERG_BLOCK reals between a row's coefficients (plan/bonded.c). */
ERG_FN void torsion_term(struct bonded *out, struct vector f, struct vector g, struct vector h, const scalar *series,
                         int harmonics)
{
    struct vector a = cross(f, g), b = cross(h, g);
    real g2 = square(g), inverse_g = inverse_root(g2), length = g2 * inverse_g;
    real inverse_a = inverse_root(square(a)), inverse_b = inverse_root(square(b));
    real cosine = dot(a, b) * inverse_a * inverse_b, sine = -(dot(b, f) * length) * inverse_a * inverse_b;
    real energy = load_real(series), slope = K(0), cos_n = cosine, sin_n = sine, n = K(1);
    for (int done = 0; done < harmonics; done += ERG_HARMONIC_GROUP) {
        UNROLLED
        for (int k = 0; k < ERG_HARMONIC_GROUP; k++) {
            real even = load_real(series += ERG_BLOCK), odd = load_real(series += ERG_BLOCK);
            energy = fused(odd, sin_n, fused(even, cos_n, energy));
            slope = fused(n, fused(odd, cos_n, -(even * sin_n)), slope);
            real cos_next = fused(cos_n, cosine, -(sin_n * sine));
            sin_n = fused(sin_n, cosine, cos_n * sine);
            cos_n = cos_next;
            n = n + K(1);
        }
    }
    out->energy = energy;
    out->force[0] = scaled(scaled(a, inverse_a), slope * length * inverse_a);
    out->force[3] = scaled(scaled(b, inverse_b), -(slope * length * inverse_b));
    real inverse_g2 = inverse_g * inverse_g;
    struct vector lever =
        plus_scaled(scaled(out->force[0], dot(f, g) * inverse_g2), out->force[3], dot(h, g) * inverse_g2);
    out->force[1] = minus(opposite(lever), out->force[0]);
    out->force[2] = minus(lever, out->force[3]);
}
