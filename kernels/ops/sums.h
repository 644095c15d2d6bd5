/* Adding reals to a frame's integer sums, whose order does not matter, and reading them back. job.h has the format. */

#define LARGEST_ADDEND 0x1p60 /* Only a clash, or a torsion about no axis at all, goes past it. */

ERG_FN struct erg_sum_words words_of(scalar value)
{
    int64_t coarse = to_integer(value * (scalar)(1 / ERG_COARSE_STEP));
    scalar rest = value - (scalar)coarse * (scalar)ERG_COARSE_STEP;
    struct erg_sum_words words = { to_integer(rest * (scalar)ERG_FINE_STEPS), coarse };
    return words;
}

ERG_FN size_t sums_coarse(const struct erg_job *job)
{
    return (size_t)job->binding.plan.sums * job->binding.plan.padded;
}

ERG_FN int64_t *sum_of(const struct erg_job *job, int sum, uint32_t site)
{
    return sums_to_add_to(job) + ((uint32_t)sum * job->binding.plan.padded + site);
}

ERG_RARE void add_large(const struct erg_job *job, int sum, uint32_t site, scalar value)
{
    if (!(value < (scalar)LARGEST_ADDEND && value > (scalar)-LARGEST_ADDEND))
        return;
    struct erg_sum_words words = words_of(value);
    const int64_t both[2] = { words.fine, words.coarse };
    add_words(job, sum_of(job, sum, site), sums_coarse(job), both, 2);
}

/* Converts `count` values to fine words, unless one is too large for that. */
ERG_FN bool make_fine(integers *fine, const real *values, const int count)
{
    real size = size_of(values[0]);
    UNROLLED
    for (int k = 0; k < count; k++) {
        size = k ? size + size_of(values[k]) : size;
        fine[k] = to_integers(values[k] * K(ERG_FINE_STEPS));
    }
    return every(less(size, K(ERG_COARSE_STEP / 2)));
}

/* Adds to `count` sums in a row from `sum`. The lanes are consecutive sites from `site`. */
ERG_FN void add_in_line(const struct erg_job *job, int sum, const int count, uint32_t site, const real *values)
{
    integers fine[3];
    if (make_fine(fine, values, count)) {
        add_lines(job, sum_of(job, sum, site), job->binding.plan.padded, fine, count);
        return;
    }
    UNROLLED
    for (int k = 0; k < count; k++)
        for (int lane = 0; lane < LANES; lane++)
            add_large(job, sum + k, site + (uint32_t)lane, LANE(values[k], lane));
}

/* As add_in_line(), for the sites named by the first `lanes` lanes. */
ERG_FN void add_scattered(const struct erg_job *job, int sum, const int count, const int32_t *sites, int lanes,
                          const real *values)
{
    int64_t *sums = sum_of(job, sum, 0);
    const size_t stride = job->binding.plan.padded;
    integers fine[3];
    lanes = ERG_MIN(lanes, LANES);
    if (make_fine(fine, values, count)) {
        for (int lane = 0; lane < lanes; lane++) {
            int64_t words[3];
            UNROLLED
            for (int k = 0; k < count; k++)
                words[k] = LANE(fine[k], lane);
            add_at_site(job, sums, sites[lane], stride, words, count);
        }
        return;
    }
    UNROLLED
    for (int k = 0; k < count; k++)
        for (int lane = 0; lane < lanes; lane++)
            add_large(job, sum + k, (uint32_t)sites[lane], LANE(values[k], lane));
}

ERG_FN void scatter_force(const struct erg_job *job, int sum, const int32_t *sites, int lanes, struct vector force)
{
    const real values[3] = { force.x, force.y, force.z };
    add_scattered(job, sum, 3, sites, lanes, values);
}

ERG_FN void add_force_in_line(const struct erg_job *job, uint32_t site, struct vector force)
{
    const real values[3] = { force.x, force.y, force.z };
    add_in_line(job, ERG_SUM_X, 3, site, values);
}

ERG_FN void add_one(const struct erg_job *job, int sum, uint32_t site, scalar value)
{
    const int64_t fine = to_integer(value * (scalar)ERG_FINE_STEPS);
    if (value < (scalar)(ERG_COARSE_STEP / 2) && value > (scalar)(-ERG_COARSE_STEP / 2))
        add_words(job, sum_of(job, sum, site), 0, &fine, 1);
    else
        add_large(job, sum, site, value);
}

#define FROM_WORDS(fine, coarse) ((fine) * (scalar)(1 / ERG_FINE_STEPS) + (coarse) * (scalar)ERG_COARSE_STEP)

ERG_FN const int64_t *finished_sum(const struct erg_job *job, int sum, uint32_t site)
{
    return (const int64_t *)(scratch_of(job) + ERG_SUMS_AT) + ((uint32_t)sum * job->binding.plan.padded + site);
}

ERG_FN scalar read_sum(const struct erg_job *job, int sum, uint32_t site)
{
    const int64_t *fine = finished_sum(job, sum, site);
    return FROM_WORDS((scalar)fine[0], (scalar)fine[sums_coarse(job)]);
}

ERG_FN real read_sums(const struct erg_job *job, int sum, struct which which)
{
    const int64_t *fine = finished_sum(job, sum, which.first);
    if (!which.named)
        return FROM_WORDS(load_integers(fine), load_integers(fine + sums_coarse(job)));
    real values = K(0);
    for (int lane = 0; lane < LANES; lane++)
        LANE(values, lane) = read_sum(job, sum, (uint32_t)LANE(which.atoms, lane));
    return values;
}

ERG_RARE void note_clash(const struct erg_job *job)
{
    add_total(totals_to_add_to(job) + ERG_CLASHES, 1);
}

ERG_RARE void add_large_energy(const struct erg_job *job, int term, scalar energy)
{
    scalar limit = (scalar)(term < ERG_VIRIAL ? ERG_CLASH_ENERGY : LARGEST_ADDEND);
    if (!(energy < limit && energy > -limit)) {
        if (term < ERG_VIRIAL) /* What is asked for must not change a frame's status. */
            note_clash(job);
        return;
    }
    struct erg_sum_words words = words_of(energy);
    add_total(totals_to_add_to(job) + term, words.fine);
    add_total(totals_to_add_to(job) + ERG_TOTAL_COUNT + term, words.coarse);
}

/* Adds up a unit's energies over all its lanes, for up to three terms at once. */
ERG_FN void add_energies(const struct erg_job *job, const int count, const int *terms, const real *energies)
{
    scalar totals[3] = { 0, 0, 0 };
    UNROLLED
    for (int k = 0; k < count; k++)
        totals[k] = total_of(energies[k]);
    EACH_TERM (turn, count) {
        scalar energy = totals[0];
        int term = terms[0];
        UNROLLED
        for (int k = 1; k < count; k++) { /* A run-time index would take the arrays out of registers. */
            energy = turn == k ? totals[k] : energy;
            term = turn == k ? terms[k] : term;
        }
        if (energy < (scalar)(ERG_COARSE_STEP / 2) && energy > (scalar)(-ERG_COARSE_STEP / 2))
            add_total(totals_to_add_to(job) + term, to_integer(energy * (scalar)ERG_FINE_STEPS));
        else
            add_large_energy(job, term, energy);
    }
}

ERG_FN void add_energy(const struct erg_job *job, int term, real energy)
{
    add_energies(job, 1, &term, &energy);
}

ERG_RARE void add_virial(const struct erg_job *job, struct tensor virial)
{
    UNROLLED
    for (int first = 0; first < ERG_VIRIAL_PARTS; first += 3) {
        const int totals[3] = { ERG_VIRIAL + first, ERG_VIRIAL + first + 1, ERG_VIRIAL + first + 2 };
        add_energies(job, 3, totals, virial.part + first);
    }
}

/* Bounding distances as well as energies bounds the forces, whether or not they are worked out. */
ERG_FN void check_closeness(const struct erg_job *job, real inverse_r)
{
    if (some(less(K(1 / ERG_CLASH_DISTANCE), inverse_r)))
        note_clash(job);
}
