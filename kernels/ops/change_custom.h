/* What a change does to custom forces' pairs. A batch takes moved atoms in turn, each before and after. */

ERG_FN uint32_t sides_of_moved(const struct erg_job *job, const struct moved *moved, uint32_t count, uint32_t sides)
{
    uint32_t all = 0;
    for (uint32_t k = 0; k < count; k++)
        all |= sides_of_atom(job, sides, moved[k].atom);
    return all;
}

/* `sides` has a bit for each side of the change that counts. */
ERG_FN void meet_in_group(const struct erg_job *job, struct erg_searched_group group, const struct moved *moved,
                          uint32_t count, uint32_t sides, const struct pair_others *others, mask exists,
                          struct parts *parts)
{
    const struct erg_custom_plan *force = custom_force(job, group.force);
    const struct pair_limits limits = limits_of(job, force);
    const struct cell cell = cell_of(job, false);
    alignas(16) alignas(real) real slots[MACHINE_SLOTS * PAIR_BATCH];
    for (uint32_t first = 0; first < count; first += PAIR_BATCH / 2) {
        struct pair_batch batch;
        bool any = false;
        EACH_OF_BATCH (w, PAIR_BATCH) {
            const struct moved *own = moved + ERG_MIN(first + w / 2, count - 1);
            const struct pair_member member = member_for(job, force, group.sides, own->atom, own->at[w % 2]);
            const struct vector d = separation(&cell, is_sheared(job), position_of(member.at), others->at);
            const mask wanted = exists & has_bit(splat_word(first + w / 2 < count ? own->sides & sides : 0), w % 2);
            const mask counts = are_paired(job, &member, others, wanted & less(square(d), limits.cutoff_squared));
            place_pair(&batch, w, &limits, d, counts);
            order_pair(&batch, w, splat_word(member.atom), others->atoms, member_is_first(&member, others));
            any |= some(counts);
        }
        if (!count_threads(any))
            continue;
        fill_pair_slots(job, force, &batch, slots);
        run_code(machine_of(job, force), force->energy.first, force->energy.end, slots, PAIR_BATCH);
        EACH_OF_BATCH (w, PAIR_BATCH) {
            const real energy = weighed(force, slots, w, PAIR_BATCH);
            parts->energy[w % 2] = parts->energy[w % 2] + energy;
            parts->stiff[w % 2] = parts->stiff[w % 2] + size_of(energy);
        }
    }
}

/* The unit's threads call it together. Lanes that do not exist may hold any atom. */
ERG_APART struct parts meet_custom(const struct erg_job *job, const struct moved *moved, uint32_t count, uint32_t sides,
                                   struct position at, word_lanes atoms, mask exists)
{
    const struct erg_plan *plan = &job->binding.plan;
    struct pair_others others = { at, word_if(exists, atoms), splat_word(0) };
    struct parts parts = parts_after(K(0));
    for (uint32_t k = 0; k < plan->changed_count; k++) {
        const struct erg_searched_group group = ((const struct erg_searched_group *)(sites_of(job) + plan->changed))[k];
        others.sides = sides_of_lanes(job, group.sides, others.atoms);
        if (count_threads(some(exists & sides_meet(sides_of_moved(job, moved, count, group.sides), others.sides))))
            meet_in_group(job, group, moved, count, sides, &others, exists, &parts);
    }
    return parts;
}
