/* The area of a lane for groups (plan/groups.h), and adding to its sums. Every worker adds to the same integers. */

#define MOST_PROBES 48
#define NO_ENTRY UINT32_MAX

ERG_FN const struct erg_group_plan *group_plan(const struct erg_job *job)
{
    return (const struct erg_group_plan *)operation_of(job);
}

ERG_FN struct erg_group_state *group_state(const struct erg_job *job)
{
    return (struct erg_group_state *)(gang_scratch(job) + group_plan(job)->state_at);
}

/* By atom. Those in no group, and the padding, have the number of groups. */
ERG_FN int32_t *groups_of(const struct erg_job *job)
{
    return (int32_t *)(gang_scratch(job) + group_plan(job)->groups_at);
}

ERG_FN word_lanes groups_named(const struct erg_job *job, word_lanes atoms)
{
    word_lanes groups = splat_word(0);
    for (int lane = 0; lane < LANES; lane++)
        LANE(groups, lane) = (word)groups_of(job)[LANE(atoms, lane)];
    return groups;
}

ERG_FN uint64_t *group_keys(const struct erg_job *job)
{
    return (uint64_t *)(gang_scratch(job) + group_plan(job)->keys_at);
}

ERG_FN int64_t *group_sums(const struct erg_job *job)
{
    return (int64_t *)(gang_scratch(job) + group_plan(job)->sums_at);
}

ERG_FN bool wants_atoms(const struct erg_job *job)
{
    return group_state(job)->record.with_atoms;
}

ERG_FN uint32_t atom_of_site(const struct erg_job *job, int32_t site)
{
    const uint32_t atoms = job->binding.plan.atoms;
    return (uint32_t)((uint32_t)site < atoms ? site : sites_of(job)[group_plan(job)->copied_atoms + site - atoms]);
}

ERG_RARE void add_large_share(const struct erg_job *job, int64_t *fine, scalar value)
{
    if (!(value < (scalar)LARGEST_ADDEND && value > (scalar)-LARGEST_ADDEND))
        return;
    const struct erg_sum_words words = words_of(value);
    add_global(fine, words.fine);
    add_global(fine + group_plan(job)->coarse, words.coarse);
}

ERG_FN void add_share(const struct erg_job *job, int64_t *fine, scalar value)
{
    if (value < (scalar)(ERG_COARSE_STEP / 2) && value > (scalar)(-ERG_COARSE_STEP / 2))
        add_global(fine, to_integer(value * (scalar)ERG_FINE_STEPS));
    else
        add_large_share(job, fine, value);
}

ERG_FN double read_share(const struct erg_job *job, size_t sum)
{
    const int64_t *fine = group_sums(job) + sum;
    return (double)fine[0] * (1 / ERG_FINE_STEPS) + (double)fine[group_plan(job)->coarse] * ERG_COARSE_STEP;
}

ERG_INNER void add_to_atom(const struct erg_job *job, uint32_t atom, scalar energy)
{
    add_share(job, group_sums(job) + group_plan(job)->atom_sums + atom, energy);
}

ERG_FN void add_to_atoms(const struct erg_job *job, word_lanes atoms, real energies)
{
    for (int lane = 0; lane < LANES; lane++)
        add_to_atom(job, (uint32_t)LANE(atoms, lane), LANE(energies, lane));
}

/* One group's partners never collide on their first probe, so a band of one cannot overflow. */
ERG_FN uint32_t hashed_entry(const struct erg_job *job, struct erg_group_state *state, uint32_t a, uint32_t b)
{
    const uint64_t key = ERG_GROUP_KEY(a, b), mixer = 0x9e3779b97f4a7c15ULL;
    const uint32_t stride = (uint32_t)(key * mixer >> 40) | 1;
    uint32_t entry = (uint32_t)(a * mixer >> 40) + b;
    NOT_UNROLLED
    for (int probe = 0; probe < MOST_PROBES; probe++, entry += stride) {
        entry &= state->entries - 1;
        if (claim_key(group_keys(job) + entry, key))
            return entry;
    }
    (void)exchange(&state->overflowed, 1);
    return NO_ENTRY;
}

/* The groups may come in either order, and either may be none. */
ERG_INNER void add_to_entry(const struct erg_job *job, uint32_t one, uint32_t another, scalar lj, scalar coulomb,
                            scalar gb, scalar other)
{
    struct erg_group_state *state = group_state(job);
    const struct erg_group_record record = state->record;
    const uint32_t a = ERG_MIN(one, another), b = ERG_MAX(one, another);
    if (b >= record.groups || a < record.band_first || a >= record.band_end)
        return;
    const uint32_t entry = state->hashed ? hashed_entry(job, state, a, b) : a * (2 * record.groups - a - 1) / 2 + b;
    if (entry == NO_ENTRY)
        return;
    int64_t *sums = group_sums(job) + (size_t)ERG_GROUP_PARTS * entry;
    add_share(job, sums + ERG_GROUP_LJ, lj);
    add_share(job, sums + ERG_GROUP_COULOMB, coulomb);
    add_share(job, sums + ERG_GROUP_GB, gb);
    add_share(job, sums + ERG_GROUP_OTHER, other);
}

/* Adds what each lane's group has with one other. The whole unit calls it, and it spoils the parts. */
ERG_FN void add_between(const struct erg_job *job, word_lanes groups, uint32_t other, real parts[ERG_GROUP_PARTS],
                        const int count)
{
    const mask leads = fold_runs(groups, parts, count);
    real size = K(0);
    UNROLLED
    for (int k = 0; k < count; k++)
        size = size + size_of(parts[k]);
    size = kept_if(leads, size);
    for (int lane = 0; lane < LANES; lane++)
        if (LANE(size, lane) > 0)
            add_to_entry(job, (uint32_t)LANE(groups, lane), other, LANE(parts[0], lane), LANE(parts[1], lane),
                         LANE(parts[2], lane), LANE(parts[3], lane));
    unit_sync(); /* Else the threads stay apart after that call, and every later exchange between them is slow. */
}
