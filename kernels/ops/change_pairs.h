/* What a change does to the pairs: the lanes hold other atoms, and meet the moved ones in turn. */

#define STIFF_CHARGES_NM 0.01 /* Two charges this close are as stiff, for their energy, as Lennard-Jones. */

/* Some of a change's atoms, on the sides that have a bit. `first` counts from the worker's first moved atom. */
struct group {
    uint8_t first, count, sides, unused;
};

ERG_FN struct group group_of(struct change change)
{
    const struct group group = { change.first, change.count, 3, 0 };
    return group;
}

ERG_FN unsigned features_of_pairs(const struct erg_job *job)
{
    const unsigned of_plan = ERG_HAS_CUTOFF | ERG_HAS_SWITCH | MESH_FEATURES | ERG_HAS_LJ_TABLE;
    return (job->binding.plan.features & of_plan) | (is_sheared(job) ? ERG_HAS_SHEAR : 0) |
           (job->binding.plan.changed_count ? ERG_HAS_CUSTOM_PAIRS : 0);
}

struct other {
    struct atom atom;
    word_lanes atoms;
    mask exists;
};

ERG_FN void meet_one(struct sweep sweep, struct tally *tally, const struct moved *moved, const word at[3],
                     const struct other *other, mask included)
{
    const struct atom a = { position_of(at),
                            { splat(moved->value[0]), splat(moved->value[1]), splat(moved->value[2]) } };
    struct gains unused = no_gains();
    const struct pair pair = { &a, &other->atom, &unused, &unused, other->exists, included };
    meet(sweep, tally, pair);
}

/* `blank` is a tally with nothing in it. */
ERG_FN struct parts meet_group(unsigned features, const struct tally *blank, struct group group,
                               const struct other *other)
{
    const struct erg_job *job = blank->job;
    const struct sweep sweep = { ERG_UNIT_PAIRS, features, false };
    struct tally tallies[2] = { *blank, *blank };
    const struct moved *moved = bench_of(job)->moved + group.first;
    const bool custom = features & ERG_HAS_CUSTOM_PAIRS, built_in = !custom || job->binding.plan.has_pairs;
    const struct parts of_custom =
        custom ? meet_custom(job, moved, group.count, group.sides, other->atom.at, other->atoms, other->exists)
               : parts_after(K(0));
    NOT_UNROLLED
    for (const struct moved *end = moved + group.count; built_in && moved < end; moved++) {
        mask included = outside_window(other->exists, moved->window, other->atoms, moved->atom - ERG_BLOCK);
        NOT_UNROLLED
        for (uint32_t k = moved->far_first; k < moved->far_end; k++)
            included = included & below(splat_word(0), other->atoms - (word)sites_of(job)[k]);
        const uint32_t sides = moved->sides & group.sides;
        if (sides == 3) { /* Side by side, each fills the other's waits. */
            meet_one(sweep, &tallies[BEFORE], moved, moved->at[BEFORE], other, included);
            meet_one(sweep, &tallies[AFTER], moved, moved->at[AFTER], other, included);
        } else if (sides == 1 << BEFORE) {
            meet_one(sweep, &tallies[BEFORE], moved, moved->at[BEFORE], other, included);
        } else if (sides) {
            meet_one(sweep, &tallies[AFTER], moved, moved->at[AFTER], other, included);
        }
    }
    struct parts parts;
    UNROLLED
    for (int side = BEFORE; side <= AFTER; side++) {
        const struct tally *tally = &tallies[side];
        parts.stiff[side] =
            kept_if(other->exists, fused(size_of(tally->electric), tally->closest * K(STIFF_CHARGES_NM), tally->lj));
        parts.energy[side] = either(less(K(1 / ERG_CLASH_DISTANCE), tally->closest), K(INFINITY),
                                    kept_if(other->exists, tally->lj + tally->electric));
        if (custom) {
            parts.stiff[side] = parts.stiff[side] + of_custom.stiff[side];
            parts.energy[side] = parts.energy[side] + of_custom.energy[side];
        }
    }
    return parts;
}

/* Those of the lanes' atoms that stay where they are. */
ERG_FN mask unmoved(const struct moved *moved, uint32_t count, word_lanes atoms, mask exists)
{
    const word first = moved[0].atom, span = moved[count - 1].atom - first;
    const mask beyond = below(splat_word(span), atoms - first);
    if (span < count)
        return exists & beyond;
    if (every(beyond))
        return exists;
    NOT_UNROLLED
    for (uint32_t index = 0; index < count; index++)
        exists = exists & below(splat_word(0), atoms - (word)moved[index].atom);
    return exists;
}

/* The list holds slots where the atoms are sorted, and else atoms. It is padded with sound ones. */
ERG_FN struct other listed_others(const struct erg_job *job, const int32_t *list, mask exists)
{
    const struct sweep sweep = { ERG_UNIT_PAIRS, 0, false };
    struct other other;
    if (job->binding.plan.cells.clusters) {
        other.atom = sorted_atoms(job, sweep, list, &other.atoms);
        other.exists = exists & below(other.atoms, splat_word(job->binding.plan.atoms));
        return other;
    }
    other.atoms = load_indices(list);
    const struct atom atom = {
        positions_named(job, other.atoms),
        { load_column(job, ERG_CHARGE, atoms_named(other.atoms)),
          load_column(job, ERG_HALF_SIGMA, atoms_named(other.atoms)),
          load_column(job, ERG_TWICE_ROOT_EPSILON, atoms_named(other.atoms)) },
    };
    other.atom = atom;
    other.exists = has_absences(job) ? exists & are_present(job, other.atoms) : exists;
    return other;
}

ERG_FN struct other others_from(const struct erg_job *job, uint32_t first, mask exists)
{
    const struct sweep sweep = { ERG_UNIT_PAIRS, 0, false };
    struct other other = { load_atoms(job, sweep, first + thread_rank()), lane_numbers() + first, exists };
    if (has_absences(job))
        other.exists = exists & are_present(job, other.atoms);
    return other;
}

/* Meets the unit's list, or with a `length` of 0 its share of all the atoms. */
ERG_FN void walk_others(const struct erg_job *job, struct change change, struct group group, uint32_t length,
                        const unsigned features)
{
    const int32_t *list = bench_of(job)->rooms[unit_rank()].search.list + thread_rank();
    const uint32_t end = length ? length : job->binding.plan.atoms, stride = (length ? 1 : change.units) * LANES_A_UNIT;
    const struct tally blank = start_tally(job);
    integers sum = no_sum();
    NOT_UNROLLED
    for (uint32_t done = length ? 0 : change.rank * LANES_A_UNIT; done < end; done += stride) {
        const mask exists = below(lane_numbers() + done, splat_word(end));
        struct other other = length ? listed_others(job, list + done, exists) : others_from(job, done, exists);
        other.exists = unmoved(moved_of(job, change), change.count, other.atoms, other.exists);
        add_parts(totals_of(job, change), &sum, meet_group(features, &blank, group, &other));
    }
    hand_in_sum(totals_of(job, change), sum);
}

/* These two are apart, so that they cost the common loops no registers. */
ERG_INNER void meet_others_generally(const struct erg_job *job, struct change change, struct group group,
                                     uint32_t length)
{
    walk_others(job, change, group, length, features_of_pairs(job) & ~(unsigned)ERG_HAS_CUSTOM_PAIRS);
}

ERG_INNER void meet_others_with_customs(const struct erg_job *job, struct change change, struct group group,
                                        uint32_t length)
{
    walk_others(job, change, group, length, features_of_pairs(job));
}

ERG_INNER void meet_others(const struct erg_job *job, struct change change, struct group group, uint32_t length)
{
    const unsigned features = features_of_pairs(job), common = ERG_DOUBLES ? ~0U : features;
    if (common == ERG_HAS_CUTOFF)
        walk_others(job, change, group, length, ERG_HAS_CUTOFF);
    else if (common == SWITCHED)
        walk_others(job, change, group, length, SWITCHED);
    else if (common == SCREENED)
        walk_others(job, change, group, length, SCREENED);
    else if (features & ERG_HAS_CUSTOM_PAIRS)
        meet_others_with_customs(job, change, group, length);
    else
        meet_others_generally(job, change, group, length);
}

/* Lane n holds moved atom `indices[n] / 2` on side `indices[n] % 2`, if it is present there. */
ERG_FN struct parts walk_moved(const struct erg_job *job, struct group group, word_lanes indices, mask wanted,
                               unsigned features)
{
    struct other other = { { position_of(bench_of(job)->moved[group.first].at[0]), { K(0) } }, splat_word(0), wanted };
    word_lanes present = splat_word(0);
    indices = word_if(wanted, indices - 2 * (word)group.first) + 2 * (word)group.first;
    for (uint32_t lane = 0; lane < LANES; lane++) {
        const struct moved *moved = &bench_of(job)->moved[LANE(indices, lane) / 2];
        set_lane(&other.atom.at, lane, moved->at[LANE(indices, lane) % 2]);
        UNROLLED
        for (int v = 0; v < GB_CHARGE; v++)
            LANE(other.atom.value[v], lane) = moved->value[v];
        LANE(other.atoms, lane) = moved->atom;
        LANE(present, lane) = moved->sides >> LANE(indices, lane) % 2;
    }
    other.exists = wanted & has_bit(present, 0);
    const struct tally blank = start_tally(job);
    return meet_group(features, &blank, group, &other);
}

ERG_INNER struct parts meet_moved_built_in(const struct erg_job *job, struct group group, word_lanes indices,
                                           mask wanted)
{
    return walk_moved(job, group, indices, wanted, features_of_pairs(job) & ~(unsigned)ERG_HAS_CUSTOM_PAIRS);
}

ERG_INNER struct parts meet_moved_with_customs(const struct erg_job *job, struct group group, word_lanes indices,
                                               mask wanted)
{
    return walk_moved(job, group, indices, wanted, features_of_pairs(job));
}

ERG_FN struct parts meet_moved(const struct erg_job *job, struct group group, word_lanes indices, mask wanted)
{
    return job->binding.plan.changed_count ? meet_moved_with_customs(job, group, indices, wanted)
                                           : meet_moved_built_in(job, group, indices, wanted);
}

/* Most moved atoms are of one small molecule, and exclude each other. */
ERG_FN bool excludes_those_before(const struct moved *moved, uint32_t index)
{
    const uint32_t span = moved[index].atom - moved[0].atom;
    return span - 1 < ERG_BLOCK && !(~moved[index].window[0] >> (ERG_BLOCK - span));
}

/* The group meets the change's atoms from `first` up to `end`, each on its own side. They must fit in the lanes. */
ERG_FN void meet_earlier(const struct erg_job *job, struct change change, struct group group, uint32_t first,
                         uint32_t end, integers *sum)
{
    const word_lanes others = lane_numbers() + 2 * first;
    struct parts parts = meet_moved(job, group, others + 2 * (word)change.first, below(others, splat_word(2 * end)));
    UNROLLED
    for (int side = BEFORE; side <= AFTER; side++) {
        const mask same = has_bit(others ^ (word)(1 - side), 0);
        parts.energy[side] = kept_if(same, parts.energy[side]);
        parts.stiff[side] = kept_if(same, parts.stiff[side]);
    }
    add_parts(totals_of(job, change), sum, parts);
}

/* The moved atoms come in batches that fill the lanes. Each atom meets those before it in its batch, and takes its
 * whole batch to a share of the earlier ones. */
ERG_FN void add_pairs_among_moved(const struct erg_job *job, struct change change)
{
    const uint32_t batch = LANES_A_UNIT / 2;
    for (uint32_t index = change.units - change.rank; index < change.count; index += change.units) {
        const uint32_t first = index / batch * batch, count = ERG_MIN(change.count - first, batch);
        if (!first && !job->binding.plan.changed_count && excludes_those_before(moved_of(job, change), index))
            continue;
        const struct group own = { (uint8_t)(change.first + index), 1, 3, 0 },
                           all = { (uint8_t)(change.first + first), (uint8_t)count, 3, 0 };
        integers sum = no_sum();
        if (index > first)
            meet_earlier(job, change, own, first, index, &sum);
        NOT_UNROLLED
        for (uint32_t earlier = (index - first) * batch; earlier < first; earlier += count * batch)
            meet_earlier(job, change, all, earlier, earlier + batch, &sum);
        hand_in_sum(totals_of(job, change), sum);
    }
}
