/* Lennard-Jones and Coulomb. None has a branch: an inverse distance of zero masks a pair. */

struct radial {
    real energy;
    real virial; /* -r dU/dr: positive repels */
};

ERG_FN struct radial lennard_jones(real inverse_r, real sigma, real four_epsilon)
{
    real s = sigma * inverse_r, s2 = s * s, s6 = s2 * s2 * s2, attraction = four_epsilon * s6;
    struct radial term = { fused(attraction, s6, -attraction), attraction * fused(s6, K(12), K(-6)) };
    return term;
}

/* a / r^12 - b / r^6 - c / r^4, multiplied in an order that leaves a coefficient of zero harmless. */
ERG_FN struct radial inverse_powers(real inverse_r, real a, real b, real c)
{
    real r2 = inverse_r * inverse_r, r4 = r2 * r2, r6 = r4 * r2, twelve = a * r6 * r6, six = b * r6, four = c * r4;
    struct radial term = { twelve - six - four, fused(K(12), twelve, fused(K(-6), six, K(-4) * four)) };
    return term;
}

/* Takes a term smoothly to zero, as `along` goes from 0 to 1 at `rate` for each nm. */
ERG_FN struct radial switched(struct radial term, real r, real along, real rate)
{
    real t = larger(along, K(0)), t2 = t * t, hump = t - t2;
    real kept = fused(t2 * t, fused(t, fused(t, K(-6), K(15)), K(-10)), K(1));
    struct radial out = { term.energy * kept, fused(term.energy * r, K(30) * rate * hump * hump, term.virial * kept) };
    return out;
}

/* `qq` includes Coulomb's constant. */
ERG_FN struct radial coulomb(real inverse_r, real qq)
{
    struct radial term = { qq * inverse_r, qq * inverse_r };
    return term;
}

/* Here it is `qq` that masks a pair. */
ERG_FN struct radial reaction_field(real inverse_r, real r2, real qq, real curve, real shift)
{
    struct radial term = { qq * fused(curve, r2, inverse_r - shift), qq * fused(K(-2) * curve, r2, inverse_r) };
    return term;
}
