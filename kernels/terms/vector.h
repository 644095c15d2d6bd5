/* Three-vectors of reals.
 *
 * Like every header in terms/ and most in ops/, this one has no guard: an engine includes it once for each precision,
 * after its own real.h. There a `real` is one number in each CUDA thread, and a vector of them on the CPU. */

/* Added to a square before its root is inverted, so that coincident atoms give zero and not NaN. */
#undef TINY
#define TINY K(ERG_DOUBLES ? 1e-40 : 1e-20)

struct vector {
    real x, y, z;
};

ERG_FN struct vector vector_of(real x, real y, real z)
{
    struct vector v = { x, y, z };
    return v;
}

ERG_FN struct vector scaled(struct vector v, real by)
{
    return vector_of(v.x * by, v.y * by, v.z * by);
}

ERG_FN struct vector plus_scaled(struct vector base, struct vector v, real by)
{
    return vector_of(fused(v.x, by, base.x), fused(v.y, by, base.y), fused(v.z, by, base.z));
}

ERG_FN struct vector minus(struct vector a, struct vector b)
{
    return vector_of(a.x - b.x, a.y - b.y, a.z - b.z);
}

ERG_FN struct vector opposite(struct vector v)
{
    return vector_of(-v.x, -v.y, -v.z);
}

ERG_FN real dot(struct vector a, struct vector b)
{
    return fused(a.z, b.z, fused(a.y, b.y, a.x * b.x));
}

/* Never zero. */
ERG_FN real square(struct vector v)
{
    return fused(v.z, v.z, fused(v.y, v.y, fused(v.x, v.x, TINY)));
}

ERG_FN struct vector cross(struct vector a, struct vector b)
{
    return vector_of(fused(a.y, b.z, -(a.z * b.y)), fused(a.z, b.x, -(a.x * b.z)), fused(a.x, b.y, -(a.y * b.x)));
}

/* xx, yy, zz, xy, xz and yz. */
struct tensor {
    real part[ERG_VIRIAL_PARTS];
};

ERG_FN struct tensor no_tensor(void)
{
    struct tensor none = { { K(0), K(0), K(0), K(0), K(0), K(0) } };
    return none;
}

ERG_FN void add_product(struct tensor *to, struct vector a, struct vector b)
{
    const real left[ERG_VIRIAL_PARTS] = { a.x, a.y, a.z, a.x, a.x, a.y };
    const real right[ERG_VIRIAL_PARTS] = { b.x, b.y, b.z, b.y, b.z, b.z };
    UNROLLED
    for (int k = 0; k < ERG_VIRIAL_PARTS; k++)
        to->part[k] = fused(left[k], right[k], to->part[k]);
}
