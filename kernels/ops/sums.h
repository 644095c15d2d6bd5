/* Adding reals to a frame's integer sums, whose order does not matter, and reading them back. job.h has the format. */

#define LARGEST_ADDEND 0x1p60 /* Only a clash, or a torsion about no axis at all, goes past it. */

ERG_FN struct erg_sum_words words_of(scalar value)
{
    struct erg_sum_words words = { 0, 0 };
    if (value >= (scalar)(ERG_COARSE_STEP / 2) || value <= (scalar)(-ERG_COARSE_STEP / 2)) {
        words.coarse = to_integer(value * (scalar)(1 / ERG_COARSE_STEP));
        value -= (scalar)words.coarse * (scalar)ERG_COARSE_STEP;
    }
    words.fine = to_integer(value * (scalar)ERG_FINE_STEPS);
    return words;
}

/* `coarse` is how far the coarse word lies from the fine one. */
ERG_APART void add_large(const struct erg_job *job, int64_t *fine, size_t coarse, scalar value)
{
    if (!(value < (scalar)LARGEST_ADDEND && value > (scalar)-LARGEST_ADDEND))
        return;
    struct erg_sum_words words = words_of(value);
    add_word(job, fine, words.fine);
    add_word(job, fine + coarse, words.coarse);
}

ERG_FN bool is_small(real value)
{
    return every(less(size_of(value), K(ERG_COARSE_STEP / 2)));
}

ERG_FN size_t sums_coarse(const struct erg_job *job)
{
    return (size_t)job->binding.plan.sums * job->binding.plan.padded;
}

ERG_FN int64_t *sums_of(const struct erg_job *job, int sum)
{
    return job->sums + (size_t)sum * job->binding.plan.padded;
}

/* Adds each lane's value to the sum of consecutive sites from `site`. */
ERG_FN void add_in_line(const struct erg_job *job, int sum, uint32_t site, real value)
{
    int64_t *words = sums_of(job, sum) + site;
    if (is_small(value))
        add_words(job, words, to_integers(value * K(ERG_FINE_STEPS)));
    else
        for (int lane = 0; lane < LANES; lane++)
            add_large(job, words + lane, sums_coarse(job), LANE(value, lane));
}

/* Adds the first `count` lanes' forces to the sums of the sites named. */
ERG_FN void scatter_force(const struct erg_job *job, const int32_t *sites, int count, struct vector force)
{
    int64_t *x = sums_of(job, ERG_SUM_X), *y = sums_of(job, ERG_SUM_Y), *z = sums_of(job, ERG_SUM_Z);
    count = ERG_MIN(count, LANES);
    if (!is_small(size_of(force.x) + size_of(force.y) + size_of(force.z))) {
        for (int lane = 0; lane < count; lane++) {
            add_large(job, x + sites[lane], sums_coarse(job), LANE(force.x, lane));
            add_large(job, y + sites[lane], sums_coarse(job), LANE(force.y, lane));
            add_large(job, z + sites[lane], sums_coarse(job), LANE(force.z, lane));
        }
        return;
    }
    force = scaled(force, K(ERG_FINE_STEPS));
    integers fine[3] = { to_integers(force.x), to_integers(force.y), to_integers(force.z) };
    for (int lane = 0; lane < count; lane++) {
        int32_t site = sites[lane];
        add_word(job, x + site, LANE(fine[0], lane));
        add_word(job, y + site, LANE(fine[1], lane));
        add_word(job, z + site, LANE(fine[2], lane));
    }
}

/* The finished sum of one site. */
ERG_FN scalar read_sum(const struct erg_job *job, int sum, uint32_t site)
{
    const int64_t *fine = (const int64_t *)(job->scratch + ERG_SUMS_AT) + (size_t)sum * job->binding.plan.padded + site;
    return (scalar)fine[0] * (scalar)(1 / ERG_FINE_STEPS) + (scalar)fine[sums_coarse(job)] * (scalar)ERG_COARSE_STEP;
}

ERG_FN real read_sums(const struct erg_job *job, int sum, uint32_t site)
{
    real values = K(0);
    for (int lane = 0; lane < LANES; lane++)
        LANE(values, lane) = read_sum(job, sum, site + (uint32_t)lane);
    return values;
}

ERG_FN void note_clash(const struct erg_job *job)
{
    add_total(job->totals + ERG_CLASHES, 1);
}

/* Adds up a unit's energy over all its lanes. */
ERG_FN void add_energy(const struct erg_job *job, int term, real lanes)
{
    scalar energy = total_of(lanes);
    if (!leads_unit())
        return;
    if (!(energy < (scalar)ERG_CLASH_ENERGY && energy > (scalar)-ERG_CLASH_ENERGY)) {
        note_clash(job);
        return;
    }
    struct erg_sum_words words = words_of(energy);
    add_total(job->totals + term, words.fine);
    if (words.coarse)
        add_total(job->totals + ERG_TOTALS + term, words.coarse);
}

/* Bounding distances as well as energies bounds the forces, whether or not they are worked out. */
ERG_FN void check_closeness(const struct erg_job *job, real inverse_r)
{
    if (some(less(K(1 / ERG_CLASH_DISTANCE), inverse_r)))
        note_clash(job);
}
