/* An atom's worst partner of higher index: the one whose energy with it is largest in size, then the nearest, then the
 * first. Exceptions count here. */

struct worst_lanes {
    real size, r2;
    word_lanes atoms;
};

struct worst_partner {
    scalar size, r2; /* The size is 0 if there is none. */
    uint32_t atom;
};

static_assert(LANES_A_UNIT * sizeof(struct worst_partner) <= SHORT_PARTNERS * sizeof(int32_t), "they fit");

/* Atoms on one spot are suspect even with no energy as a pair, since a bonded force may be what fails there. */
ERG_FN void keep_worse(struct worst_lanes *worst, word_lanes atoms, real r2, real energies, mask counts)
{
    real size = either(less(size_of(energies), K(INFINITY)), size_of(energies), K(INFINITY));
    size = either(less(size, K(ERG_WORST_PAIR_ENERGY)), kept_if(coincide(r2), K(ERG_WORST_PAIR_ENERGY)), size);
    size = kept_if(counts, size);
    const real nearer = either(less(r2, worst->r2), size, K(0));
    const mask worse = less(worst->size, size) | less(K(0), either(less(nearer, worst->size), K(0), nearer));
    worst->size = either(worse, size, worst->size);
    worst->r2 = either(worse, r2, worst->r2);
    worst->atoms = worst->atoms + word_if(worse, atoms - worst->atoms);
}

ERG_FN void look_at_exceptions(const struct erg_job *job, uint32_t atom, struct worst_lanes *worst)
{
    const struct erg_contact_plan *plan = contact_plan(job);
    const int32_t *starts = sites_of(job) + plan->exception_starts;
    const uint32_t end = (uint32_t)starts[atom + 1], stride = plan->exception_stride;
    for (uint32_t first = (uint32_t)starts[atom]; first < end; first += LANES_A_UNIT) {
        const scalar *words = reals_of(job) + plan->exception_words + first + thread_rank();
        const word_lanes others = load_indices(sites_of(job) + plan->exception_partners + first + thread_rank());
        const struct vector d = separation_from(job, atom, others);
        struct bonded lj;
        const struct vector values =
            vector_of(load_real(words), load_real(words + stride), load_real(words + (size_t)2 * stride));
        const real electric = pair_row(job, &lj, d, values, true);
        /* GB screens every pair. */
        const real strength = job->binding.plan.features & ERG_HAS_GB ? K(1) : size_of(values.x) + size_of(values.z);
        const real energies = either(coincide(square(d)), K(INFINITY), lj.energy + electric);
        keep_worse(worst, others, square(d), kept_if(less(K(0), strength), energies),
                   below(lane_numbers() + first, splat_word(end)));
    }
}

ERG_FN bool is_worse(struct worst_partner a, struct worst_partner b)
{
    return a.size != b.size ? a.size > b.size : a.r2 != b.r2 ? a.r2 < b.r2 : a.atom < b.atom;
}

/* The unit's threads call it together, and all get the same. */
ERG_APART struct worst_partner find_worst_partner(const struct erg_job *job, uint32_t atom)
{
    const struct cell cell = cell_of(job, false);
    struct worst_lanes lanes = { K(0), K(0), splat_word(0) };
    for (struct contact_walk walk = start_walk(job, atom); walk_goes_on(job, &walk);) {
        const struct contact_step step = walk_on(job, &walk, &cell);
        if (count_threads(some(step.counts)))
            keep_worse(&lanes, step.atoms, square(step.d), energies_with(job, atom, step.atoms, step.counts),
                       step.counts);
        /* Nothing is worse than a clash on one spot, so a pile ends here. */
        if (count_threads(!every(less(lanes.size, K(INFINITY)) | are_apart(lanes.r2))))
            break;
    }
    look_at_exceptions(job, atom, &lanes);
    struct worst_partner worst = { 0, 0, 0 }, *each = (struct worst_partner *)(probe_of(job) + 1);
    if (!count_threads(some(less(K(0), lanes.size))))
        return worst;
    for (uint32_t lane = 0; lane < LANES; lane++) {
        const struct worst_partner own = { LANE(lanes.size, lane), LANE(lanes.r2, lane),
                                           (uint32_t)LANE(lanes.atoms, lane) };
        each[thread_rank() + lane] = own;
    }
    unit_sync();
    NOT_UNROLLED
    for (uint32_t k = 0; k < LANES_A_UNIT; k++)
        worst = is_worse(each[k], worst) ? each[k] : worst;
    unit_sync();
    return worst;
}
