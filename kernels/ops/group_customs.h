/* A custom force's pairs, by group. They are not queued, since a batch must meet one member in every lane. */

/* A custom force between each lane's atom and a batch of the members, from `first` on. Returns each lane's energy. */
ERG_APART real share_custom_batch(const struct erg_job *job, const struct custom_pairs *pairs, uint32_t done,
                                  uint32_t first)
{
    const struct erg_custom_plan *force = pairs->force;
    const struct pair_limits limits = limits_of(job, force);
    const struct cell cell = cell_of(job, false);
    struct pair_others others;
    const word_lanes met = lesser_word(load_others(&others, job, pairs, done), splat_word(pairs->count));
    struct pair_batch batch;
    bool any = false;
    EACH_OF_BATCH (w, PAIR_BATCH) {
        const struct pair_member *member = &pairs->room->members[ERG_MIN(first + w, pairs->count - 1)];
        const struct vector d = separation(&cell, is_sheared(job), position_of(member->at), others.at);
        const mask counts = are_paired(job, member, &others,
                                       less(square(d), limits.cutoff_squared) & below(splat_word(first + w), met));
        place_pair(&batch, w, &limits, d, counts);
        order_pair(&batch, w, splat_word(member->atom), others.atoms, member_is_first(member, &others));
        any |= some(counts);
    }
    if (!count_threads(any))
        return K(0);
    alignas(16) alignas(real) real slots[MACHINE_SLOTS * PAIR_BATCH];
    fill_pair_slots(job, force, &batch, slots);
    run_code(machine_of(job, force), force->energy.first, force->energy.end, slots, PAIR_BATCH);
    const word_lanes groups = groups_named(job, others.atoms);
    real sum = K(0);
    const uint32_t count = ERG_MIN(pairs->count - first, PAIR_BATCH);
    NOT_UNROLLED
    for (uint32_t w = 0; w < count; w++) {
        const uint32_t atom = pairs->room->members[first + w].atom;
        const real energy = weighed(force, slots, (int)w, PAIR_BATCH);
        const scalar total = total_of(energy);
        real parts[ERG_GROUP_PARTS] = { K(0), K(0), K(0), energy };
        add_between(job, groups, (uint32_t)groups_of(job)[atom], parts, ERG_GROUP_PARTS);
        if (wants_atoms(job) && thread_rank() == 0)
            add_to_atom(job, atom, (scalar)0.5 * total);
        sum = sum + energy;
    }
    if (wants_atoms(job))
        add_to_atoms(job, others.atoms, K(0.5) * sum);
    return sum;
}

ERG_FN void share_custom_list(const struct erg_job *job, const struct custom_pairs *pairs)
{
    real energy = K(0);
    for (uint32_t done = 0; done < pairs->length; done += LANES_A_UNIT)
        for (uint32_t first = 0; first < pairs->count; first += PAIR_BATCH)
            energy = energy + share_custom_batch(job, pairs, done, first);
    add_custom_energy(job, pairs->force, energy);
    unit_sync();
}

ERG_APART void share_listed_pairs(const struct erg_job *job, struct erg_pair_unit unit)
{
    const struct custom_pairs pairs = listed_pairs(job, unit);
    share_custom_list(job, &pairs);
}
