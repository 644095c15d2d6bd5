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

struct met {
    real lj, electric, gb;
};

ERG_FN struct met meet_own(struct sweep sweep, struct sharing *sharing, const struct atom *other, mask exists,
                           mask included)
{
    struct gains unused = no_gains();
    struct tally tally = sharing->tally;
    const struct pair pair = { &sharing->own, other, &unused, &unused, exists, included };
    tally.lj = tally.electric = tally.gb = K(-0.0); /* Adding to it costs nothing. */
    meet(sweep, &tally, pair);
    sharing->tally.closest = tally.closest;
    const struct met met = { tally.lj, tally.electric, tally.gb };
    return met;
}

ERG_FN void add_met(struct sharing *sharing, struct met met)
{
    sharing->tally.lj = sharing->tally.lj + met.lj;
    sharing->tally.electric = sharing->tally.electric + met.electric;
    sharing->tally.gb = sharing->tally.gb + met.gb;
}

ERG_FN void give_half(const struct erg_job *job, uint32_t atom, struct met met)
{
    const scalar energy = total_of(met.lj + met.electric + met.gb);
    if (thread_rank() == 0)
        add_to_atom(job, atom, (scalar)0.5 * energy);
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

/* The masks have a bit for each column. Several are met at once, so that their latencies overlap. */
ERG_FN void share_columns(struct sweep sweep, struct sharing *sharing, uint32_t first, uint32_t end, uint32_t ends,
                          word_lanes exists, word_lanes included, const int at_once)
{
    const struct grouped_atom *columns = (const struct grouped_atom *)tile_memory(sharing->tally.job);
    ends |= 1U << (end - 1);
    exists >>= first;
    included >>= first;
    NOT_UNROLLED
    for (uint32_t k = first; k < end; k += at_once, exists >>= at_once, included >>= at_once) {
        struct met met[ERG_TURN_GROUP];
        UNROLLED
        for (int n = 0; n < at_once; n++) {
            const struct atom other = column_in_every_lane(columns + k + n);
            met[n] = meet_own(sweep, sharing, &other, has_bit(exists, n), has_bit(included, n));
        }
        UNROLLED
        for (int n = 0; n < at_once; n++) {
            add_met(sharing, met[n]);
            if (sharing->with_atoms)
                give_half(sharing->tally.job, columns[k + n].atom, met[n]);
            if (ends >> k & 1U << n)
                hand_in_run(sweep, sharing, columns[k + n].group);
        }
    }
}

/* A unit's turns become columns here. A tile on the diagonal has half the turns, and a row meets only later columns. */
ERG_FN void walk_grouped_tiles(const struct erg_job *job, struct erg_tile_unit unit, const struct sweep sweep,
                               const int at_once)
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
            share_columns(sweep, &sharing, first, end, ends, exists, exists & ~excluded, at_once);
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
            const struct met met = meet_own(sweep, &sharing, &other, exists, included);
            add_met(&sharing, met);
            if (sharing.with_atoms)
                give_half(job, atom, met);
            if (m + 1 == listed.members || (uint32_t)groups_of(job)[members[m + 1].window_start + ERG_BLOCK] != group)
                hand_in_run(sweep, &sharing, group);
        }
        end_sharing(sweep, &sharing);
    }
    unit_sync();
}

#define walk_by_turns(job, unit, sweep) walk_grouped_tiles(job, unit, sweep, ERG_TURN_GROUP)
#define walk_by_ones(job, unit, sweep) walk_grouped_tiles(job, unit, sweep, 1)

SWEEP(ERG_APART, share_gb_tiles, walk_by_turns, erg_tile_unit, ERG_UNIT_PAIRS, ANY_FORM(given), false)
SWEEP(ERG_APART, share_any_tiles, walk_by_ones, erg_tile_unit, ERG_UNIT_PAIRS, given, false)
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

ERG_APART void share_clusters(const struct erg_job *job, struct erg_step step, const struct erg_phase *phase)
{
    const struct cluster_head *head = &((const struct cluster *)unit_memory(job))->head;
    EACH_SHARE (share, job, step, phase) {
        prepare_cluster(job, share, ERG_UNIT_PAIRS);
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
