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

/* The atoms from `first` to before `first + count` hold all that a member excludes. */
struct excluded_range {
    word first, count;
};

ERG_FN struct excluded_range range_of_exclusions(const struct erg_job *job, const struct member *member)
{
    const uint64_t window = (uint64_t)member->window[1] << 32 | member->window[0];
    uint32_t first = window ? member->window_start + (uint32_t)__builtin_ctzll(window) : UINT32_MAX,
             end = window ? member->window_start + 64 - (uint32_t)__builtin_clzll(window) : 0;
    for (uint32_t k = member->far_first; k < member->far_end; k++) {
        first = ERG_MIN(first, (uint32_t)sites_of(job)[k]);
        end = ERG_MAX(end, (uint32_t)sites_of(job)[k] + 1);
    }
    return (struct excluded_range){ first, end ? end - first : 0 };
}

/* Takes the members' exclusions out of `allowed`. Few vectors have any. */
ERG_APART void exclude(const struct erg_job *job, struct neighbours *all, const struct neighbours *end)
{
    const struct member *members = ((const struct cluster *)unit_memory(job))->head.members;
    struct excluded_range ranges[ERG_CLUSTER];
    word any = 0;
    for (int m = 0; m < ERG_CLUSTER; m++) {
        ranges[m] = range_of_exclusions(job, &members[m]);
        any |= ranges[m].count;
    }
    for (; any && all < end; all++) {
        mask suspect = mask_of_bits(0);
        UNROLLED
        for (int m = 0; m < ERG_CLUSTER; m++)
            suspect = suspect | below(all->atoms - ranges[m].first, splat_word(ranges[m].count));
        if (!some(suspect))
            continue;
        word_lanes excluded = splat_word(0);
        for (int m = 0; m < ERG_CLUSTER; m++) {
            mask hit = in_window(members[m].window, all->atoms - (word)(int32_t)members[m].window_start);
            for (uint32_t k = members[m].far_first; k < members[m].far_end; k++)
                hit = hit | below(all->atoms - (word)sites_of(job)[k], splat_word(1));
            excluded |= word_if(hit, splat_word((word)1 << m));
        }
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

ERG_APART void hand_in_neighbours(const struct erg_job *job, const struct neighbours *from, const int32_t *slots,
                                  uint32_t count, struct sweep sweep)
{
    for (uint32_t done = 0; done < count; done += LANES, from++)
        add_neighbours_gains(job, sweep, slots + done, (int)(count - done), from->atoms, from->gains);
}

ERG_APART void hand_in_members(const struct erg_job *job, const struct gains gains[ERG_CLUSTER], struct sweep sweep)
{
    add_members_gains(job, sweep, ((const struct cluster *)unit_memory(job))->head.listed, gains);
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
            if (can_spare_lj(sweep, *value_of(member, ROOT_EPSILON)))
                meet_neighbours(without_lj(sweep), &tally, member, m, &gains[m], all, end);
            else
                meet_neighbours(sweep, &tally, member, m, &gains[m], all, end);
        }
        if (has_gains(sweep))
            hand_in_neighbours(job, all, slots, count, sweep);
    }
    end_pairs(sweep, &tally);
    if (has_gains(sweep))
        hand_in_members(job, gains, sweep);
}

#endif
