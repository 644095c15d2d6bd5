/* Bonds, angles and torsions. Each takes separations and gives the energy and the force on each of its atoms. */

struct bonded {
    real energy;
    struct vector force[4];
};

/* `d` is atom 0 - atom 1. */
ERG_FN void distance_forces(struct bonded *out, struct vector d, real slope_over_r)
{
    out->force[1] = scaled(d, slope_over_r);
    out->force[0] = opposite(out->force[1]);
}

ERG_FN void bond_term(struct bonded *out, struct vector d, real length, real k)
{
    real r2 = square(d), inverse_r = inverse_root(r2), stretch = fused(r2, inverse_r, -length), slope = k * stretch;
    out->energy = K(0.5) * slope * stretch;
    distance_forces(out, d, slope * inverse_r);
}

/* `u` is atom 0 - atom 1, and `v` is atom 2 - atom 1. */
struct corner {
    struct vector u, v, normal;
    real inverse_n, angle;
};

/* The arc tangent stays accurate near a straight line. */
ERG_FN struct corner corner_of(struct vector u, struct vector v)
{
    struct vector normal = cross(u, v);
    real n2 = square(normal), inverse_n = inverse_root(n2);
    struct corner out = { u, v, normal, inverse_n, arc_tangent(n2 * inverse_n, dot(u, v)) };
    return out;
}

ERG_FN void angle_forces(struct bonded *out, const struct corner *corner, real slope)
{
    struct vector normal = scaled(corner->normal, slope * corner->inverse_n);
    out->force[0] = scaled(cross(normal, corner->u), reciprocal(square(corner->u)));
    out->force[2] = scaled(cross(corner->v, normal), reciprocal(square(corner->v)));
    out->force[1] = minus(opposite(out->force[0]), out->force[2]);
}

ERG_FN void angle_term(struct bonded *out, struct vector u, struct vector v, real angle, real k)
{
    const struct corner corner = corner_of(u, v);
    real bend = corner.angle - angle, slope = k * bend;
    out->energy = K(0.5) * slope * bend;
    angle_forces(out, &corner, slope);
}

/* `f` is atom 0 - atom 1, `g` is 1 - 2 and `h` is 3 - 2, as in Blondel and Karplus's form of the gradient, which has
 * no singularity at 0 or pi. */
struct dihedral {
    struct vector f, g, h, a, b;
    real inverse_a, inverse_b, inverse_g, length, cosine, sine;
};

ERG_FN struct dihedral dihedral_of(struct vector f, struct vector g, struct vector h)
{
    struct vector a = cross(f, g), b = cross(h, g);
    real g2 = square(g), inverse_g = inverse_root(g2), length = g2 * inverse_g;
    real inverse_a = inverse_root(square(a)), inverse_b = inverse_root(square(b));
    real cosine = dot(a, b) * inverse_a * inverse_b, sine = -(dot(b, f) * length) * inverse_a * inverse_b;
    struct dihedral out = { f, g, h, a, b, inverse_a, inverse_b, inverse_g, length, cosine, sine };
    return out;
}

/* `slope` is the energy's derivative by the angle. */
ERG_FN void dihedral_forces(struct bonded *out, const struct dihedral *d, real slope)
{
    out->force[0] = scaled(scaled(d->a, d->inverse_a), slope * d->length * d->inverse_a);
    out->force[3] = scaled(scaled(d->b, d->inverse_b), -(slope * d->length * d->inverse_b));
    real inverse_g2 = d->inverse_g * d->inverse_g;
    struct vector lever =
        plus_scaled(scaled(out->force[0], dot(d->f, d->g) * inverse_g2), out->force[3], dot(d->h, d->g) * inverse_g2);
    out->force[1] = minus(opposite(lever), out->force[0]);
    out->force[2] = minus(lever, out->force[3]);
}

/* `series` has ERG_BLOCK reals between a row's coefficients (plan/bonded.c). */
ERG_FN void torsion_term(struct bonded *out, const struct dihedral *d, const scalar *series, int harmonics)
{
    real energy = load_real(series), slope = K(0), cos_n = d->cosine, sin_n = d->sine, n = K(1);
    for (int done = 0; done < harmonics; done += ERG_HARMONIC_GROUP) {
        UNROLLED
        for (int k = 0; k < ERG_HARMONIC_GROUP; k++) {
            real even = load_real(series += ERG_BLOCK), odd = load_real(series += ERG_BLOCK);
            energy = fused(odd, sin_n, fused(even, cos_n, energy));
            slope = fused(n, fused(odd, cos_n, -(even * sin_n)), slope);
            real cos_next = fused(cos_n, d->cosine, -(sin_n * d->sine));
            sin_n = fused(sin_n, d->cosine, cos_n * d->sine);
            cos_n = cos_next;
            n = n + K(1);
        }
    }
    out->energy = energy;
    dihedral_forces(out, d, slope);
}

ERG_FN void improper_term(struct bonded *out, const struct dihedral *d, real cosine, real sine, real k)
{
    real twist = arc_tangent(fused(d->sine, cosine, -(d->cosine * sine)), fused(d->cosine, cosine, d->sine * sine));
    out->energy = K(0.5) * k * twist * twist;
    dihedral_forces(out, d, k * twist);
}

/* The patch of a map that an angle lies in, and how far across it. */
ERG_FN real patch_of(const struct dihedral *d, real size, real *across)
{
    real turns = arc_tangent(d->sine, d->cosine) * K(0.5 / M_PI);
    real place = either(less(turns, K(0)), turns + K(1), turns) * size;
    real patch = to_real(whole_part(smaller(larger(place, K(0)), size - K(0.5)))); /* NaN gives patch 0. */
    *across = place - patch;
    return patch;
}

/* From `first` on, `patches` has 16 coefficients for each patch: those of u^i v^j, at 4 i + j. */
ERG_FN void cmap_term(struct bonded out[2], const struct dihedral d[2], const scalar *patches, word_lanes first,
                      real size)
{
    real u, v, energy = K(0), by_u = K(0), by_v = K(0);
    real patch = patch_of(&d[0], size, &u);
    word_lanes at = first + 16 * whole_part(fused(patch_of(&d[1], size, &v), size, patch));
    for (int i = 3; i >= 0; i--) {
        real value = K(0), slope = K(0);
        UNROLLED
        for (int j = 3; j >= 0; j--) {
            slope = fused(slope, v, value);
            value = fused(value, v, gather_real(patches + 4 * i + j, at));
        }
        by_u = fused(by_u, u, energy);
        by_v = fused(by_v, u, slope);
        energy = fused(energy, u, value);
    }
    out[0].energy = energy;
    dihedral_forces(&out[0], &d[0], by_u * size * K(0.5 / M_PI));
    dihedral_forces(&out[1], &d[1], by_v * size * K(0.5 / M_PI));
}
