/* A warp adds to the sums of groups at once, and does not wait for the additions. */

ERG_FN bool holds(const struct erg_job *, uint32_t, uint32_t, const scalar *, const int)
{
    return false;
}

ERG_FN void hand_in_held(const struct erg_job *)
{
}
