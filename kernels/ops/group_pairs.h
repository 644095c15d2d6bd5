/* Pairs, by group. Each lane keeps an atom, and all meet the same other atoms in turn. So their sums need handing in
 * only where the group of those changes. These walks stand in for the usual ones, and add to the totals too. */

struct grouped_atom {
    alignas(16) word at[3];
    scalar value[ATOM_VALUES];
    uint32_t group, atom;
};
static_assert(ERG_BLOCK * sizeof(struct grouped_atom) <= TILE_BYTES, "a tile's columns fit");

struct sharing {
    struct tally tally;
    struct atom own;
    word_lanes groups, atoms;
    real lj, electric, gb; /* handed in so far */
    bool with_atoms;
};

ERG_FN struct sharing start_sharing(const struct erg_job *job, struct atom own, word_lanes atoms)
{
    const struct sharing sharing = { start_tally(job), own, splat_word(0), atoms, K(0), K(0), K(0), wants_atoms(job) };
    return sharing;
}

ERG_FN void meet_own(struct sweep sweep, struct sharing *sharing, const struct atom *other, mask exists, mask included)
{
    struct gains unused = no_gains();
    const struct pair pair = { &sharing->own, other, &unused, &unused, exists, included };
    meet(sweep, &sharing->tally, pair);
}

/* As meet_own(), and gives the other atom its half. The tally's bits stay as they would be. */
ERG_FN void give_half(struct sweep sweep, struct sharing *sharing, const struct atom *other, uint32_t atom, mask exists,
                      mask included)
{
    struct sharing alone = *sharing;
    alone.tally.lj = alone.tally.electric = alone.tally.gb = K(0);
    meet_own(sweep, &alone, other, exists, included);
    const scalar energy = total_of(alone.tally.lj + alone.tally.electric + alone.tally.gb);
    if (thread_rank() == 0)
        add_to_atom(sharing->tally.job, atom, (scalar)0.5 * energy);
}

ERG_FN void hand_in_run(struct sweep sweep, struct sharing *sharing, uint32_t group)
{
    struct tally *tally = &sharing->tally;
    real parts[ERG_GROUP_PARTS] = { tally->lj, tally->electric, tally->gb, K(0) };
    sharing->lj = sharing->lj + tally->lj;
    sharing->electric = sharing->electric + tally->electric;
    sharing->gb = sharing->gb + tally->gb;
    tally->lj = tally->electric = tally->gb = K(0);
    if (sweep_has(sweep, ERG_HAS_GB))
        add_between(tally->job, sharing->groups, group, parts, 3);
    else
        add_between(tally->job, sharing->groups, group, parts, 2);
}

ERG_FN void end_sharing(struct sweep sweep, struct sharing *sharing)
{
    struct tally *tally = &sharing->tally;
    if (sharing->with_atoms)
        add_to_atoms(tally->job, sharing->atoms, K(0.5) * (sharing->lj + sharing->electric + sharing->gb));
    tally->lj = sharing->lj;
    tally->electric = sharing->electric;
    tally->gb = sharing->gb;
    end_pairs(sweep, tally);
}

ERG_FN word_lanes groups_named(const struct erg_job *job, word_lanes atoms)
{
    word_lanes groups = splat_word(0);
    for (int lane = 0; lane < LANES; lane++)
        LANE(groups, lane) = (word)groups_of(job)[LANE(atoms, lane)];
    return groups;
}

/* Returns a bit for each column that is the last of a run of one group. */
ERG_FN uint32_t stash_columns(const struct erg_job *job, struct sweep sweep, uint32_t first)
{
    struct grouped_atom *columns = (struct grouped_atom *)tile_memory(job);
    const int32_t *groups = groups_of(job) + first;
    uint32_t ends = 0;
    unit_sync();
    EACH_ROW (row, ERG_BLOCK) {
        const struct atom atom = load_atoms(job, sweep, first + row);
        for (uint32_t lane = 0, k = row; lane < LANES; lane++, k++) {
            struct grouped_atom column = { { LANE(atom.at.x, lane), LANE(atom.at.y, lane), LANE(atom.at.z, lane) },
                                           { 0 },
                                           (uint32_t)groups[k],
                                           first + k };
            UNROLLED
            for (int v = 0; v < ATOM_VALUES; v++)
                column.value[v] = LANE(atom.value[v], lane);
            columns[k] = column;
            ends |= (uint32_t)(groups[k] != groups[k + 1]) << k;
        }
    }
    unit_sync();
    return total_of_threads(ends);
}

ERG_FN struct atom column_in_every_lane(const struct grouped_atom *stashed)
{
    const struct grouped_atom column = *stashed;
    struct atom atom = { position_of(column.at), { K(0) } };
    UNROLLED
    for (int v = 0; v < ATOM_VALUES; v++)
        atom.value[v] = splat(column.value[v]);
    return atom;
}

/* The masks have a bit for each column. */
ERG_FN void share_columns(struct sweep sweep, struct sharing *sharing, uint32_t first, uint32_t end, uint32_t ends,
                          word_lanes exists, word_lanes included)
{
    const struct grouped_atom *columns = (const struct grouped_atom *)tile_memory(sharing->tally.job);
    ends |= 1U << (end - 1);
    NOT_UNROLLED
    for (uint32_t k = first; k < end;) {
        const uint32_t run_end = k + lowest_bit(ends >> k) + 1;
        UNROLLED_TWICE
        for (; k < run_end; k++) {
            const struct atom other = column_in_every_lane(columns + k);
            meet_own(sweep, sharing, &other, has_bit(exists, (int)k), has_bit(included, (int)k));
        }
        hand_in_run(sweep, sharing, columns[run_end - 1].group);
    }
    if (!sharing->with_atoms)
        return;
    NOT_UNROLLED
    for (uint32_t k = first; k < end; k++) {
        const struct atom other = column_in_every_lane(columns + k);
        give_half(sweep, sharing, &other, columns[k].atom, has_bit(exists, (int)k), has_bit(included, (int)k));
    }
}

/* A unit's turns become columns here. A tile on the diagonal has half the turns, and a row meets only later columns. */
ERG_FN void walk_grouped_tiles(const struct erg_job *job, struct erg_tile_unit unit, const struct sweep sweep)
{
    const struct erg_tile_exclusions *exclusions = exclusions_of(job, unit);
    const uint32_t rows = ERG_MIN(job->binding.plan.atoms - unit.row_block * ERG_BLOCK, ERG_BLOCK);
    for (uint32_t block = unit.column_block; block < (uint32_t)unit.column_block + unit.tiles; block++) {
        const bool diagonal = block == unit.row_block, listed = exclusions->key == ERG_TILE_KEY(unit.row_block, block);
        const uint32_t first = (unit.first_turn - 1U) << diagonal, end = first + ((uint32_t)unit.turns << diagonal);
        const uint32_t ends = stash_columns(job, sweep, block * ERG_BLOCK);
        EACH_ROW (row, rows) {
            const uint32_t atom = unit.row_block * ERG_BLOCK + row;
            const word_lanes places = lane_numbers() - thread_rank() + row;
            const word_lanes partners = splat_word(atoms_in_block(job, block)) &
                                        (diagonal ? splat_word(~(word)1) << places : splat_word(~(word)0));
            const word_lanes exists = word_if(below(places, splat_word(rows)), partners);
            const word_lanes excluded = listed ? load_indices((const int32_t *)exclusions->rows + row) : splat_word(0);
            struct sharing sharing =
                start_sharing(job, load_atoms(job, sweep, atom), places + unit.row_block * ERG_BLOCK);
            sharing.groups = load_indices(groups_of(job) + atom);
            share_columns(sweep, &sharing, first, end, ends, exists, exists & ~excluded);
            end_sharing(sweep, &sharing);
        }
        exclusions += listed;
    }
}

/* The cluster's members against the list that the search has just filled. */
ERG_FN void walk_grouped_list(const struct erg_job *job, struct listed listed, const struct sweep sweep)
{
    struct cluster *cluster = (struct cluster *)unit_memory(job);
    struct member *members = cluster->head.members;
    for (uint32_t done = 0; done < listed.length; done += LANES_A_UNIT) {
        const int32_t *slots = cluster->list + done + thread_rank();
        word_lanes atoms;
        const struct atom own = sorted_atoms(job, sweep, slots, &atoms);
        const word_lanes before = load_indices(slots) - listed.first_slot;
        const word_lanes existing = (splat_word(1) << lesser_word(before, splat_word(listed.members))) - 1;
        const word_lanes allowed = existing & ~excluded_from_afar(job, atoms);
        struct sharing sharing = start_sharing(job, own, atoms);
        sharing.groups = groups_named(job, atoms);
        NOT_UNROLLED
        for (uint32_t m = 0; m < listed.members; m++) {
            const struct atom other = member_in_every_lane(&members[m], sweep);
            const uint32_t atom = members[m].window_start + ERG_BLOCK, group = (uint32_t)groups_of(job)[atom];
            const mask exists = has_bit(existing, (int)m);
            const mask included =
                outside_window(has_bit(allowed, (int)m), members[m].window, atoms, members[m].window_start);
            meet_own(sweep, &sharing, &other, exists, included);
            if (sharing.with_atoms)
                give_half(sweep, &sharing, &other, atom, exists, included);
            if (m + 1 == listed.members || (uint32_t)groups_of(job)[members[m + 1].window_start + ERG_BLOCK] != group)
                hand_in_run(sweep, &sharing, group);
        }
        end_sharing(sweep, &sharing);
    }
    unit_sync();
}

SWEEP(ERG_APART, share_gb_tiles, walk_grouped_tiles, erg_tile_unit, ERG_UNIT_PAIRS, ANY_FORM(given), false)
SWEEP(ERG_APART, share_any_tiles, walk_grouped_tiles, erg_tile_unit, ERG_UNIT_PAIRS, given, false)
SWEEP(ERG_APART, share_list, walk_grouped_list, listed, ERG_UNIT_PAIRS, given | ERG_HAS_CUTOFF, false)

ERG_FN unsigned features_of_frame(const struct erg_job *job)
{
    const unsigned features = job->binding.plan.features;
    return features | (features & ERG_HAS_CUTOFF && is_sheared(job) ? ERG_HAS_SHEAR : 0);
}

ERG_FN void share_tiles(const struct erg_job *job, struct erg_tile_unit unit)
{
    const unsigned features = features_of_frame(job);
    if (!ERG_DOUBLES && (features & ~(unsigned)(GB_FORMS | ERG_HAS_NECKS)) == ERG_HAS_GB)
        share_gb_tiles(job, unit, features);
    else
        share_any_tiles(job, unit, features);
}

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

ERG_APART void share_clusters(const struct erg_job *job, struct erg_step step, const struct erg_phase *phase)
{
    const struct cluster_head *head = &((const struct cluster *)unit_memory(job))->head;
    const uint32_t clusters = cells_of(job).members[0], end = first_cluster(phase, clusters, step.item + 1, step.items);
    for (uint32_t index = first_cluster(phase, clusters, step.item, step.items) + unit_rank();
         index < end && !gives_up(job, index); index += UNITS_AT_ONCE) {
        prepare_cluster(job, index, ERG_UNIT_PAIRS);
        do {
            fill_list(job);
            if (job->binding.plan.has_pairs)
                share_list(job, head->listed, features_of_frame(job));
            for (uint32_t k = 0; k < job->binding.plan.searched_count; k++) {
                const struct custom_pairs pairs = searched_pairs(job, k);
                share_custom_list(job, &pairs);
            }
            if (is_overdue(job, 0))
                show_life(job);
        } while (head->next_column != SEARCHED);
        unit_sync();
    }
}
