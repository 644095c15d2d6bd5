/* A custom force's pairs. As in clusters.h, each lane takes an atom from a list, and meets up to eight members. The
 * list is the search's, or the run of atoms that a unit names. Code is too slow to run for pairs that do not count, so
 * those that do are queued, until they fill a batch. */

#undef FULL_QUEUE
#define FULL_QUEUE (PAIR_BATCH * LANES_A_UNIT)

/* A pair in the queue is the lane's atom above these: its member's index, and a bit if the member is first. */
#define MEMBER_FIRST_BIT 3
#define QUEUED_ATOM_SHIFT 4

struct pair_room {
    struct pair_member members[ERG_CLUSTER];
    int32_t queue[FULL_QUEUE + ERG_BLOCK];
};
static_assert(sizeof(struct pair_room) <= TILE_BYTES, "it fits beside other units' tiles");

/* Of the search's list, which ends that much sooner. */
#define PAIR_ROOM_ENTRIES ((uint32_t)ERG_ROUND_UP(sizeof(struct pair_room) / sizeof(int32_t), ERG_BLOCK))

struct custom_pairs {
    const struct erg_custom_plan *force;
    struct pair_room *room;
    const int32_t *list; /* It is padded with sound entries. */
    uint32_t count, length, sharer, sharers;
    uint32_t order;             /* enum erg_pair_order, or ERG_SEARCHED for a list of slots */
    uint32_t first_slot, sides; /* of a cluster, and as in struct erg_searched_group */
};

struct custom_gains {
    real energy;
    real members[3][ERG_CLUSTER]; /* forces */
};

ERG_FN struct position queued_members(const struct pair_room *room, word_lanes entries, word_lanes *atoms)
{
    const word_lanes at = entries % ERG_CLUSTER * (sizeof(struct pair_member) / sizeof(word));
    const word *first = room->members[0].at;
    const struct position position = { gather_words(first, at), gather_words(first + 1, at),
                                       gather_words(first + 2, at) };
    *atoms = gather_words(first + 3, at) & UINT32_MAX;
    return position;
}

ERG_FN void push_queued(const struct erg_job *job, const struct custom_pairs *pairs, struct custom_gains *gains,
                        uint32_t queued, const struct vector *pushed)
{
    NOT_UNROLLED
    for (uint32_t w = 0, done = thread_rank(); done < queued; w++, done += LANES_A_UNIT) {
        int32_t atoms[LANES];
        for (int lane = 0; lane < LANES; lane++) {
            const int32_t entry = pairs->room->queue[done + lane];
            atoms[lane] = entry >> QUEUED_ATOM_SHIFT;
            LANE(gains->members[0][entry & (ERG_CLUSTER - 1)], lane) += LANE(pushed[w].x, lane);
            LANE(gains->members[1][entry & (ERG_CLUSTER - 1)], lane) += LANE(pushed[w].y, lane);
            LANE(gains->members[2][entry & (ERG_CLUSTER - 1)], lane) += LANE(pushed[w].z, lane);
        }
        scatter_force(job, ERG_SUM_X, atoms, (int)(queued - done), opposite(pushed[w]));
    }
    unit_sync();
}

ERG_FN void push_batch(const struct erg_job *job, const struct custom_pairs *pairs, struct custom_gains *gains,
                       uint32_t queued, const struct pair_batch *batch, const real *results)
{
    struct vector pushed[PAIR_BATCH];
    EACH_OF_BATCH (w, PAIR_BATCH)
        pushed[w] =
            scaled(batch->direction[w],
                   sound_slope(fused(results[w], batch->fall[w], -(results[PAIR_BATCH + w] * batch->weight[w]))));
    if (wants_virial(job)) {
        struct tensor virial = no_tensor();
        EACH_OF_BATCH (w, PAIR_BATCH)
            add_product(&virial, scaled(batch->direction[w], batch->r[w]), pushed[w]);
        add_virial(job, virial);
    }
    push_queued(job, pairs, gains, queued, pushed);
}

/* Runs the first `queued` pairs, which are at most a batch. */
ERG_APART void run_queued(const struct erg_job *job, const struct custom_pairs *pairs, struct custom_gains *gains,
                          uint32_t queued)
{
    const struct erg_custom_plan *force = pairs->force;
    const struct pair_room *room = pairs->room;
    const struct pair_limits limits = limits_of(job, force);
    const struct cell cell = cell_of(job, false);
    alignas(16) alignas(real) real slots[MACHINE_SLOTS * PAIR_BATCH];
    struct pair_batch batch;
    EACH_OF_BATCH (w, PAIR_BATCH) {
        const mask counts = below(lane_numbers() + w * LANES_A_UNIT, splat_word(queued));
        const word_lanes entries = word_if(counts, load_indices(room->queue + w * LANES_A_UNIT + thread_rank()));
        const word_lanes others = entries >> QUEUED_ATOM_SHIFT;
        word_lanes members;
        const struct position at = queued_members(room, entries, &members);
        place_pair(&batch, w, &limits, separation(&cell, is_sheared(job), at, positions_named(job, others)), counts);
        order_pair(&batch, w, members, others, has_bit(entries, MEMBER_FIRST_BIT));
    }
    fill_pair_slots(job, force, &batch, slots);
    if (runs_states(job, force)) {
        run_states(job, force, slots, pairs->sharer, pairs->sharers, PAIR_BATCH);
        return;
    }
    gains->energy = gains->energy + run_force(job, force, slots, PAIR_BATCH);
    if (job_has(job, ERG_WITH_FORCES))
        push_batch(job, pairs, gains, queued, &batch, slots + (size_t)force->result_slot * PAIR_BATCH);
}

/* Returns how many of the members each lane meets, counting from the first. */
ERG_FN word_lanes load_others(struct pair_others *others, const struct erg_job *job, const struct custom_pairs *pairs,
                              uint32_t done)
{
    const int32_t *entries = pairs->list + done + thread_rank();
    if (pairs->order == ERG_SEARCHED) {
        const struct quads place = gather_quads(cells_of(job).places, entries);
        others->at = position_in(place);
        others->atoms = place.part[3];
        others->sides = sides_of_lanes(job, pairs->sides, others->atoms);
        return load_indices(entries) - pairs->first_slot;
    }
    others->at = gather_positions(positions_of(job), entries);
    others->atoms = load_indices(entries);
    others->sides = splat_word(pairs->order == ERG_MEMBERS_FIRST  ? ERG_SECOND_SET
                               : pairs->order == ERG_OTHERS_FIRST ? ERG_FIRST_SET
                                                                  : ERG_BOTH_SETS);
    const word_lanes along = lane_numbers() + done;
    const mask exists = below(along, splat_word(pairs->length));
    return word_if(has_absences(job) ? exists & are_present(job, others->atoms) : exists,
                   pairs->order == ERG_FOLLOWING ? along + 1 : splat_word(ERG_CLUSTER));
}

/* Runs a full batch, and returns how many pairs are left. */
ERG_FN uint32_t shorten_queue(const struct erg_job *job, const struct custom_pairs *pairs, struct custom_gains *gains,
                              uint32_t queued)
{
    int32_t *queue = pairs->room->queue;
    unit_sync();
    run_queued(job, pairs, gains, FULL_QUEUE);
    unit_sync();
    EACH_THREAD (k, queued - FULL_QUEUE)
        queue[k] = queue[FULL_QUEUE + k];
    unit_sync();
    return queued - FULL_QUEUE;
}

ERG_FN void hand_in_gains(const struct erg_job *job, const struct custom_pairs *pairs, const struct custom_gains *gains)
{
    scalar totals[3][ERG_CLUSTER];
    UNROLLED
    for (int axis = 0; axis < 3; axis++) {
        real parts[ERG_CLUSTER];
        UNROLLED
        for (int m = 0; m < ERG_CLUSTER; m++)
            parts[m] = gains->members[axis][m];
        totals_of_eight(totals[axis], parts);
    }
    EACH_THREAD (m, pairs->count) {
        UNROLLED
        for (int axis = 0; axis < 3; axis++)
            add_one(job, ERG_SUM_X + axis, pairs->room->members[m].atom, ONE_OF_EIGHT(totals[axis], m));
    }
}

/* With the members in the room. An absent one is in neither set. */
ERG_APART void walk_custom_list(const struct erg_job *job, const struct custom_pairs *given)
{
    const struct custom_pairs pairs = *given;
    const struct cell cell = cell_of(job, false);
    const real cutoff_squared = limits_of(job, pairs.force).cutoff_squared;
    const bool sheared = is_sheared(job), forces = job_has(job, ERG_WITH_FORCES);
    struct custom_gains gains;
    gains.energy = K(0);
    UNROLLED
    for (int k = 0; forces && k < 3 * ERG_CLUSTER; k++)
        gains.members[k / ERG_CLUSTER][k % ERG_CLUSTER] = K(0);
    uint32_t queued = 0;
    for (uint32_t done = 0; done < pairs.length; done += LANES_A_UNIT) {
        struct pair_others others;
        const word_lanes met = load_others(&others, job, &pairs, done);
        NOT_UNROLLED
        for (uint32_t m = 0; m < pairs.count; m++) {
            const struct pair_member *member = &pairs.room->members[m];
            const mask near =
                less(square(separation(&cell, sheared, position_of(member->at), others.at)), cutoff_squared);
            const word_lanes entries = others.atoms << QUEUED_ATOM_SHIFT | m |
                                       word_if(member_is_first(member, &others), splat_word(1 << MEMBER_FIRST_BIT));
            queued += append_lanes(pairs.room->queue + queued,
                                   are_paired(job, member, &others, near & below(splat_word(m), met)), entries);
            if (queued >= FULL_QUEUE)
                queued = shorten_queue(job, given, &gains, queued);
        }
    }
    unit_sync();
    if (queued)
        run_queued(job, given, &gains, queued);
    add_custom_energy(job, pairs.force, gains.energy);
    if (forces)
        hand_in_gains(job, &pairs, &gains);
    unit_sync();
}

/* It puts the members in the room. */
ERG_FN struct custom_pairs listed_pairs(const struct erg_job *job, struct erg_pair_unit unit)
{
    const struct erg_custom_plan *force = custom_force(job, unit.force);
    const struct custom_pairs pairs = { force,
                                        (struct pair_room *)tile_memory(job),
                                        sites_of(job) + unit.others,
                                        unit.count,
                                        unit.length,
                                        unit.sharer,
                                        force->sharers,
                                        unit.order,
                                        0,
                                        0 };
    unit_sync();
    EACH_THREAD (m, unit.count) {
        const uint32_t atom = (uint32_t)sites_of(job)[unit.members + m];
        pairs.room->members[m] = member_for(job, force, 0, atom, positions_of(job) + (size_t)3 * atom);
        if (has_absences(job) && !atom_is_present(job, atom))
            pairs.room->members[m].sides = 0;
    }
    unit_sync();
    return pairs;
}

ERG_APART void run_listed_pairs(const struct erg_job *job, struct erg_pair_unit unit)
{
    if (unit.sharer && !parts_asked(job))
        return;
    const struct custom_pairs pairs = listed_pairs(job, unit);
    walk_custom_list(job, &pairs);
}

ERG_FN struct erg_searched_group searched_group(const struct erg_job *job, uint32_t index)
{
    return ((const struct erg_searched_group *)(sites_of(job) + job->binding.plan.searched))[index];
}

/* The same for one interaction group, and the list that the search has just filled. */
ERG_FN struct custom_pairs searched_pairs(const struct erg_job *job, uint32_t index)
{
    struct cluster *cluster = (struct cluster *)unit_memory(job);
    struct pair_room *room = (struct pair_room *)(cluster->list + LIST_CAPACITY - PAIR_ROOM_ENTRIES);
    const struct listed listed = cluster->head.listed;
    const struct erg_searched_group group = searched_group(job, index);
    const struct erg_custom_plan *force = custom_force(job, group.force);
    const struct custom_pairs pairs = { force, room, cluster->list, listed.members,    listed.length,
                                        0,     1,    ERG_SEARCHED,  listed.first_slot, group.sides };
    EACH_THREAD (m, listed.members) {
        const struct member *member = &cluster->head.members[m];
        room->members[m] = member_for(job, force, group.sides, member->window_start + ERG_BLOCK, member->at);
    }
    unit_sync();
    return pairs;
}

ERG_APART void run_searched_groups(const struct erg_job *job)
{
    for (uint32_t k = 0; k < job->binding.plan.searched_count; k++) {
        if (!wants_part(job,
                        custom_force(job, searched_group(job, k).force)->varies ? ERG_STATES_PART : ERG_FIXED_PART))
            continue;
        const struct custom_pairs pairs = searched_pairs(job, k);
        walk_custom_list(job, &pairs);
    }
}
