/* A warp's walk over a cluster's list. Each thread takes a neighbour, and meets the eight in turn. */

ERG_FN void add_neighbours_gains(const struct erg_job *job, struct sweep sweep, const int32_t *slots, int lanes,
                                 word_lanes atoms, struct gains gains)
{
    if (sweep.forces)
        scatter_force(job, (int)job->binding.plan.slot_sums, slots, lanes, gains.force);
    if (!has_scalar_sum(sweep))
        return;
    int32_t named[LANES];
    for (int lane = 0; lane < LANES; lane++)
        named[lane] = (int32_t)LANE(atoms, lane);
    add_scattered(job, scalar_sum_of(sweep), 1, named, lanes, &gains.sum);
}

/* Each eight threads then add one kind of sum. */
ERG_FN void add_members_gains(const struct erg_job *job, struct sweep sweep, struct listed listed,
                              const struct gains gains[ERG_CLUSTER])
{
    const struct member *members = ((struct cluster *)unit_memory(job))->head.members;
    const uint32_t first = sweep.forces ? 0 : 3, end = has_scalar_sum(sweep) ? 4 : 3;
    const uint32_t kind = thread_rank() / ERG_CLUSTER, member = thread_rank() % ERG_CLUSTER;
    scalar own = 0;
    unit_sync(); /* Threads that have stayed apart exchange slowly. */
    UNROLLED
    for (uint32_t k = first; k < end; k++) {
        real parts[ERG_CLUSTER];
        UNROLLED
        for (int m = 0; m < ERG_CLUSTER; m++)
            parts[m] = k == 0 ? gains[m].force.x : k == 1 ? gains[m].force.y : k == 2 ? gains[m].force.z : gains[m].sum;
        scalar totals[ERG_CLUSTER];
        totals_of_eight(totals, parts);
        own = k == kind ? ONE_OF_EIGHT(totals, member) : own;
    }
    if (kind >= first && kind < end && member < listed.members)
        add_one(job, kind < 3 ? (int)(job->binding.plan.slot_sums + kind) : scalar_sum_of(sweep),
                kind < 3 ? listed.first_slot + member : members[member].window_start + ERG_BLOCK, own);
}

/* A bit for each member that has the atom in its window. */
ERG_FN uint32_t excluded_nearby(const struct member *members, word atom)
{
    uint32_t bits = 0;
    UNROLLED
    for (int m = 0; m < ERG_CLUSTER; m++)
        bits = __funnelshift_r(bits, window_from(members[m].window, atom, members[m].window_start), 1);
    return bits >> (32 - ERG_CLUSTER);
}

ERG_FN void walk_list(const struct erg_job *job, struct listed listed, const struct sweep sweep)
{
    struct cluster *cluster = (struct cluster *)unit_memory(job);
    struct member *members = cluster->head.members;
    struct tally tally = start_tally(job);
    struct gains a_gains[ERG_CLUSTER];
    bool has_far = false;
    UNROLLED
    for (int m = 0; m < ERG_CLUSTER; m++) {
        a_gains[m] = no_gains();
        has_far |= sweep.kind == ERG_UNIT_PAIRS && members[m].far_first < members[m].far_end;
    }
    const bool sheared = is_sheared(job);
    for (uint32_t done = 0; done < listed.length; done += UNIT_THREADS * LANES) {
        unit_sync(); /* It also keeps the members from being hoisted into registers that are not there. */
        const int32_t *slots = cluster->list + done + thread_rank();
        word_lanes atoms, before = load_indices(slots) - listed.first_slot;
        const struct atom b = sorted_atoms(job, sweep, slots, &atoms);
        const struct vector offset = separation(&tally.cell, sheared, b.at, position_of(cluster->head.origin));
        const uint32_t existing = (1U << min((uint32_t)before, listed.members)) - 1;
        const uint32_t allowed = has_far ? existing & ~(uint32_t)excluded_from_afar(job, atoms) : existing;
        const uint32_t included = allowed & ~excluded_nearby(members, atoms);
        struct gains b_gains = no_gains();
        UNROLLED_FOR_REGISTERS
        for (int m = 0; m < ERG_CLUSTER; m++) {
            const struct atom a = member_in_every_lane(&members[m], sweep);
            const scalar *own = members[m].offset;
            const struct pair pair = { &a, &b, &a_gains[m], &b_gains, has_bit(existing, m), has_bit(included, m) };
            meet_across(sweep, &tally, pair,
                        sweep_has(sweep, ERG_IS_SPRAWLING)
                            ? separation(&tally.cell, sheared, a.at, b.at)
                            : minus(vector_of(splat(own[0]), splat(own[1]), splat(own[2])), offset));
        }
        add_neighbours_gains(job, sweep, slots, (int)(listed.length - done - thread_rank()), atoms, b_gains);
    }
    end_pairs(sweep, &tally);
    if (sweep.forces || has_scalar_sum(sweep))
        add_members_gains(job, sweep, listed, a_gains);
    unit_sync();
}
