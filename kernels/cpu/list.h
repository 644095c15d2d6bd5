/* A thread's walk over a cluster's list. It fetches a stretch of the neighbours, lets each member meet them all, and
 * then hands in what they gained. Short loops overlap better than one long one, and a member with no Lennard-Jones
 * term, such as water's hydrogen, has a loop without it. */
#ifndef ERG_CPU_LIST_H
#define ERG_CPU_LIST_H

#define NEIGHBOURS_AT_ONCE 512 /* They stay in the first cache. */

struct neighbours {
    struct atom atom;
    struct vector offset;         /* from the cluster's origin */
    word_lanes existing, allowed; /* a bit for each member, as in struct pair */
    word_lanes atoms;
    struct gains gains;
};

/* Widens `span` until it covers the member's exclusions from the lowest, which it returns. */
ERG_FN word lowest_excluded(const struct erg_job *job, const struct member *member, uint32_t *span)
{
    const uint64_t window = (uint64_t)member->window[1] << 32 | member->window[0];
    uint32_t first = window ? member->window_start + (uint32_t)__builtin_ctzll(window) : INT32_MAX,
             end = window ? member->window_start + 64 - (uint32_t)__builtin_clzll(window) : 0;
    NOT_UNROLLED
    for (uint32_t k = member->far_first; k < member->far_end; k++) {
        first = ERG_MIN(first, (uint32_t)sites_of(job)[k]);
        end = ERG_MAX(end, (uint32_t)sites_of(job)[k] + 1);
    }
    *span = ERG_MAX(*span, end ? end - first : 0);
    return first;
}

/* Takes the members' exclusions out of `allowed`. Few vectors have any. */
ERG_APART void exclude(const struct erg_job *job, struct neighbours *all, const struct neighbours *end)
{
    const struct member *members = ((const struct cluster *)unit_memory(job))->head.members;
    word lowest[ERG_CLUSTER];
    uint32_t span = 0;
    bool has_far = false;
    for (int m = 0; m < ERG_CLUSTER; m++) {
        lowest[m] = lowest_excluded(job, &members[m], &span);
        has_far |= members[m].far_first < members[m].far_end;
    }
    for (; span && all < end; all++) {
        word_lanes nearest = all->atoms - lowest[0];
        UNROLLED
        for (int m = 1; m < ERG_CLUSTER; m++)
            nearest = lesser_word(nearest, all->atoms - lowest[m]);
        if (!some(below(nearest, splat_word(span))))
            continue;
        word_lanes excluded = has_far ? excluded_from_afar(job, all->atoms) : splat_word(0);
        UNROLLED
        for (int m = 0; m < ERG_CLUSTER; m++)
            excluded |= word_if(in_window(members[m].window, all->atoms - (word)(int32_t)members[m].window_start),
                                splat_word((word)1 << m));
        all->allowed &= ~excluded;
    }
}

/* Returns their end. */
ERG_FN struct neighbours *fetch_as(const struct erg_job *job, struct neighbours *to, const int32_t *slots,
                                   uint32_t count, const struct sweep sweep)
{
    const struct cluster_head *head = &((const struct cluster *)unit_memory(job))->head;
    const struct listed listed = head->listed;
    const struct cell cell = cell_of(job, false);
    const struct position origin = position_of(head->origin);
    const bool sheared = is_sheared(job);
    for (const int32_t *end = slots + count; slots < end; slots += LANES, to++) {
        const struct atom atom = sorted_atoms(job, sweep, slots, &to->atoms);
        const word_lanes before = load_indices(slots) - listed.first_slot;
        if (sweep_has(sweep, ERG_IS_SPRAWLING))
            to->atom.at = atom.at;
        UNROLLED
        for (int v = 0; v < values_in(sweep); v++)
            to->atom.value[v] = atom.value[v];
        to->offset = separation(&cell, sheared, atom.at, origin);
        to->existing = to->allowed = (splat_word(1) << lesser_word(before, splat_word(listed.members))) - 1;
        if (has_gains(sweep))
            to->gains = no_gains();
    }
    return to;
}

/* Every sweep shares one of these two. */
ERG_APART struct neighbours *fetch_plain(const struct erg_job *job, struct neighbours *to, const int32_t *slots,
                                         uint32_t count, unsigned features, bool forces)
{
    return fetch_as(job, to, slots, count, (struct sweep){ ERG_UNIT_PAIRS, features & ERG_IS_SPRAWLING, forces });
}

ERG_APART struct neighbours *fetch_with_gb(const struct erg_job *job, struct neighbours *to, const int32_t *slots,
                                           uint32_t count, struct sweep sweep)
{
    return fetch_as(job, to, slots, count, sweep);
}

/* As scatter_force(), but with one addition for each slot. Returns false, having done nothing, if a force is too large.
 */
ERG_FN bool add_to_quads(struct quad_sums to, const int32_t *slots, uint32_t lanes, struct vector force)
{
    typedef int64_t quad __attribute__((vector_size(4 * sizeof(int64_t)), may_alias));
    if (!every(less(size_of(force.x) + size_of(force.y) + size_of(force.z), K(ERG_COARSE_STEP / 2))))
        return false;
    const struct vector fine = scaled(force, K(ERG_FINE_STEPS));
    word_lanes rows[4];
    store_quads((word *)rows, (struct quads){ { bits_of_real(fine.x), bits_of_real(fine.y), bits_of_real(fine.z) } });
    union {
        integers rows[4];
        quad lanes[LANES];
    } words;
    UNROLLED
    for (int k = 0; k < 4; k++)
        words.rows[k] = to_integers(real_of_bits(rows[k]));
    UNROLLED
    for (uint32_t lane = 0; lane < LANES; lane++) {
        if (lane == lanes)
            break;
        const size_t slot = (uint32_t)slots[lane];
        ((quad *)to.words)[slot] += words.lanes[lane];
        to.dirty[slot / ERG_BLOCK] = true;
    }
    return true;
}

ERG_RARE void scatter_large(const struct erg_job *job, const int32_t *slots, uint32_t count, struct vector force)
{
    scatter_force(job, (int)job->binding.plan.slot_sums, slots, (int)count, force);
}

ERG_APART void hand_in_neighbours(const struct erg_job *job, const struct neighbours *from, const int32_t *slots,
                                  uint32_t count, struct sweep sweep)
{
    const struct quad_sums quads = quad_sums_of(job, job->binding.plan.slot_sums);
    for (uint32_t done = 0; done < count; done += LANES, from++) {
        const bool added = sweep.forces && add_to_quads(quads, slots + done, count - done, from->gains.force);
        if (sweep.forces && !added)
            scatter_large(job, slots + done, count - done, from->gains.force);
        if (has_scalar_sum(sweep))
            add_scattered(job, scalar_sum_of(sweep), 1, list_of(from->atoms).each, (int)(count - done),
                          &from->gains.sum);
    }
}

/* The members' totals go the same way, as the lanes of `room`. */
ERG_APART void hand_in_members(const struct erg_job *job, const struct gains gains[ERG_CLUSTER],
                               struct neighbours *room, struct sweep sweep)
{
    const struct cluster_head *head = &((const struct cluster *)unit_memory(job))->head;
    real parts[4][ERG_CLUSTER];
    int32_t slots[ERG_CLUSTER], atoms[ERG_CLUSTER + LANES] = { 0 };
    UNROLLED
    for (int m = 0; m < ERG_CLUSTER; m++) {
        parts[0][m] = gains[m].force.x;
        parts[1][m] = gains[m].force.y;
        parts[2][m] = gains[m].force.z;
        parts[3][m] = gains[m].sum;
        slots[m] = (int32_t)head->listed.first_slot + m;
        atoms[m] = (int32_t)(head->members[m].window_start + ERG_BLOCK);
    }
    UNROLLED
    for (int k = 0; k < 4; k++)
        fold_eight(parts[k]);
    UNROLLED
    for (int row = 0; row * LANES < ERG_CLUSTER; row++) {
        room[row].gains = (struct gains){ { parts[0][row], parts[1][row], parts[2][row] }, parts[3][row] };
        room[row].atoms = load_indices(atoms + (size_t)row * LANES);
    }
    hand_in_neighbours(job, room, slots, head->listed.members, sweep);
}

ERG_FN void meet_neighbours(const struct sweep sweep, struct tally *tally, struct member *member, int m,
                            struct gains *total, struct neighbours *b, const struct neighbours *end)
{
    const struct atom a = member_in_every_lane(member, sweep);
    const struct vector own = vector_of(splat(member->offset[0]), splat(member->offset[1]), splat(member->offset[2]));
    const bool sheared = is_sheared(tally->job);
    struct gains gains = *total;
    for (; b < end; b++)
        meet_across(sweep, tally,
                    (struct pair){ &a, &b->atom, &gains, &b->gains, has_bit(b->existing, m), has_bit(b->allowed, m) },
                    sweep_has(sweep, ERG_IS_SPRAWLING) ? separation(&tally->cell, sheared, a.at, b->atom.at)
                                                       : minus(own, b->offset));
    if (has_gains(sweep))
        *total = gains;
}

ERG_FN void walk_list(const struct erg_job *job, struct listed listed, const struct sweep sweep)
{
    struct cluster *cluster = (struct cluster *)unit_memory(job);
    struct tally tally = start_tally(job);
    struct neighbours all[NEIGHBOURS_AT_ONCE / LANES];
    struct gains gains[ERG_CLUSTER];
    UNROLLED
    for (int m = 0; m < ERG_CLUSTER; m++)
        gains[m] = no_gains();
    for (uint32_t done = 0; done < listed.length; done += NEIGHBOURS_AT_ONCE) {
        const uint32_t count = ERG_MIN(listed.length - done, NEIGHBOURS_AT_ONCE);
        const int32_t *slots = cluster->list + done;
        const struct neighbours *end = sweep_has(sweep, ERG_HAS_GB)
                                           ? fetch_with_gb(job, all, slots, count, sweep)
                                           : fetch_plain(job, all, slots, count, sweep.features, sweep.forces);
        if (sweep.kind == ERG_UNIT_PAIRS)
            exclude(job, all, end);
        for (int m = 0; m < (int)listed.members; m++) {
            struct member *member = &cluster->head.members[m];
            if (can_spare_lj(sweep, member->values[ROOT_EPSILON]))
                meet_neighbours(without_lj(sweep), &tally, member, m, &gains[m], all, end);
            else
                meet_neighbours(sweep, &tally, member, m, &gains[m], all, end);
        }
        if (has_gains(sweep))
            hand_in_neighbours(job, all, slots, count, sweep);
    }
    end_pairs(sweep, &tally);
    if (has_gains(sweep))
        hand_in_members(job, gains, all, sweep);
}

#endif
