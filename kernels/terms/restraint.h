/* A harmonic restraint, as protocol/compiled.h defines it. */

/* `most_turns` is 0 for an angle that does not wrap. */
ERG_FN real wrapped_angle(real angle, real period, real most_turns)
{
    const real turns = LIBRARY(floor)(fused(angle, reciprocal(period), K(0.5)));
    return fused(-period, smaller(larger(turns, -most_turns), most_turns), angle);
}

/* Its energy and slope, before they are scaled. */
struct well {
    real energy, slope;
};

/* `side` is the sign of the excess that counts, or 0 if both do. */
ERG_FN struct well harmonic_well(real excess, real side, real k)
{
    excess = either(less(excess * side, K(0)), K(0), excess);
    const real pull = k * excess;
    const struct well well = { pull * excess, pull + pull };
    return well;
}
