/* The area of a lane for groups (plan/groups.h), and adding to its sums. Every worker adds to the same integers. */

#define MOST_PROBES 48
#define AN_ATOM UINT32_MAX /* in place of the first group of a pair */
#define GROUP_MIXER 0x9e3779b97f4a7c15ULL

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

/* Each engine has its own. The first is true if the worker keeps these back, which it must hand in before its item
 * ends. */
ERG_FN bool holds(const struct erg_job *job, uint32_t a, uint32_t b, const scalar *parts, int count);
ERG_FN void hand_in_held(const struct erg_job *job);

ERG_FN int64_t *sum_of_atom(const struct erg_job *job, uint32_t atom)
{
    return group_sums(job) + group_plan(job)->atom_sums + atom;
}

ERG_INNER void add_to_atom(const struct erg_job *job, uint32_t atom, scalar energy)
{
    if (!holds(job, AN_ATOM, atom, &energy, 1))
        add_share(job, sum_of_atom(job, atom), energy);
}

ERG_FN void add_to_atoms(const struct erg_job *job, word_lanes atoms, real energies)
{
    for (int lane = 0; lane < LANES; lane++)
        add_to_atom(job, (uint32_t)LANE(atoms, lane), LANE(energies, lane));
}

/* One group's partners never collide on their first probe, so a band of one cannot overflow. */
ERG_FN uint32_t first_entry(const struct erg_group_state *state, uint32_t a, uint32_t b)
{
    return state->hashed ? ((uint32_t)(a * GROUP_MIXER >> 40) + b) & (state->entries - 1)
                         : a * (2 * state->record.groups - a - 1) / 2 + b;
}

/* For a <= b. NULL if a hashed table is too full. */
ERG_FN int64_t *sums_of_pair(const struct erg_job *job, uint32_t a, uint32_t b)
{
    struct erg_group_state *state = group_state(job);
    uint32_t entry = first_entry(state, a, b);
    if (state->hashed) {
        const uint64_t key = ERG_GROUP_KEY(a, b);
        NOT_UNROLLED
        for (int probe = 1; !claim_key(group_keys(job) + entry, key); probe++) {
            if (probe == MOST_PROBES) {
                (void)exchange(&state->overflowed, 1);
                return NULL;
            }
            entry = (entry + ((uint32_t)(key * GROUP_MIXER >> 40) | 1)) & (state->entries - 1);
        }
    }
    return group_sums(job) + (size_t)ERG_GROUP_PARTS * entry;
}

/* The groups may come in either order, and either may be none. */
ERG_INNER void add_to_entry(const struct erg_job *job, uint32_t one, uint32_t another, scalar lj, scalar coulomb,
                            scalar gb, scalar other)
{
    const struct erg_group_record record = group_state(job)->record;
    const uint32_t a = ERG_MIN(one, another), b = ERG_MAX(one, another);
    if (b >= record.groups || a < record.band_first || a >= record.band_end)
        return;
    const scalar parts[ERG_GROUP_PARTS] = { lj, coulomb, gb, other };
    int64_t *sums = holds(job, a, b, parts, ERG_GROUP_PARTS) ? NULL : sums_of_pair(job, a, b);
    if (!sums)
        return;
    UNROLLED
    for (int part = 0; part < ERG_GROUP_PARTS; part++)
        add_share(job, sums + part, parts[part]);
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
    EACH_LANE_WHERE (lane, less(K(0), kept_if(leads, size)))
        add_to_entry(job, (uint32_t)LANE(groups, lane), other, LANE(parts[0], lane), LANE(parts[1], lane),
                     LANE(parts[2], lane), LANE(parts[3], lane));
    unit_sync(); /* Else the threads stay apart after that call, and every later exchange between them is slow. */
}
