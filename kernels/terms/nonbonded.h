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

/* Takes a term smoothly to zero, from `start` to the cutoff at start + 1 / rate. */
ERG_FN struct radial switched(struct radial term, real r, real start, real rate)
{
    real t = larger((r - start) * rate, K(0)), t2 = t * t, hump = t - t2;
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
