/* A custom force's pairs. As in clusters.h, each lane takes an atom from a list, and meets up to eight members. The
 * list comes from the search, or from sifting the run of atoms that a unit names. */

#define SIFTED_LIST 256

/* A listed unit's memory. */
struct listed_pairs {
    struct member members[ERG_CLUSTER];
    int32_t list[SIFTED_LIST + ERG_BLOCK];
};
static_assert(sizeof(struct listed_pairs) <= TILE_BYTES, "it fits beside other units' tiles");

struct custom_pairs {
    const struct erg_custom_plan *force;
    const struct member *members; /* Only their atoms and places count. */
    const int32_t *list;          /* It is padded with sound entries. */
    uint32_t count, length, sharer, sharers;
    uint32_t order;             /* enum erg_pair_order, or ERG_SEARCHED for a list of slots */
    uint32_t first_slot, sides; /* of a cluster, and as in struct erg_searched_group */
};

ERG_FN uint32_t atom_of(const struct member *member)
{
    return member->window_start + ERG_BLOCK;
}

struct custom_others {
    struct position at;
    word_lanes atoms;
    word_lanes met;   /* a bit for each member that the lane has yet to meet */
    word_lanes sides; /* enum erg_side */
};

/* `sides` is as in struct erg_searched_group. */
ERG_FN uint32_t sides_of_atom(const struct erg_job *job, uint32_t sides, uint32_t atom)
{
    return sides ? (uint32_t)sites_of(job)[sides + atom] : (uint32_t)ERG_BOTH_SETS;
}

ERG_FN word_lanes sides_of_lanes(const struct erg_job *job, uint32_t sides, word_lanes atoms)
{
    word_lanes all = splat_word(ERG_BOTH_SETS);
    for (int lane = 0; sides && lane < LANES; lane++)
        LANE(all, lane) = sides_of_atom(job, sides, (uint32_t)LANE(atoms, lane));
    return all;
}

ERG_FN struct custom_others load_others(const struct erg_job *job, const struct custom_pairs *pairs, uint32_t done)
{
    const int32_t *entries = pairs->list + done + thread_rank();
    struct custom_others others;
    others.sides = splat_word(pairs->order == ERG_MEMBERS_FIRST  ? ERG_SECOND_SET
                              : pairs->order == ERG_OTHERS_FIRST ? ERG_FIRST_SET
                                                                 : ERG_BOTH_SETS);
    if (pairs->order != ERG_SEARCHED) {
        others.at = gather_positions(positions_of(job), entries);
        others.atoms = load_indices(entries);
        others.met =
            word_if(below(lane_numbers() + done, splat_word(pairs->length)), splat_word((1U << pairs->count) - 1));
        return others;
    }
    const struct quads place = gather_quads(cells_of(job).places, entries);
    others.at = position_in(place);
    others.atoms = place.part[3];
    others.met =
        (splat_word(1) << lesser_word(load_indices(entries) - pairs->first_slot, splat_word(pairs->count))) - 1;
    others.sides = sides_of_lanes(job, pairs->sides, others.atoms);
    return others;
}

ERG_FN mask not_excluded(const struct erg_job *job, const struct erg_custom_plan *force, uint32_t atom,
                         word_lanes others, mask allowed)
{
    const struct erg_atom_exclusions excluded =
        ((const struct erg_atom_exclusions *)(sites_of(job) + force->exclusions))[atom];
    allowed = outside_window(allowed, excluded.window, others, atom - ERG_BLOCK);
    NOT_UNROLLED
    for (uint32_t k = excluded.far_first; k < excluded.far_end; k++)
        allowed = allowed & below(splat_word(0), others - (word)sites_of(job)[k]);
    return allowed;
}

/* Whether the group pairs atoms that are in these sets. */
ERG_FN mask sides_meet(uint32_t own, word_lanes others)
{
    return below(splat_word(0), others & (word)((own & ERG_FIRST_SET) << 1 | own >> 1));
}

/* An atom of the first set alone comes first, and one of the second alone comes last. Else the lower index is first. */
ERG_FN word_lanes turn_in_pair(word_lanes atoms, word_lanes sides)
{
    return atoms + ((sides ^ sides >> 1) << 24);
}

/* One batch of pairs. A pair's weight is its switch, and `fall` is minus the slope of that. */
struct pair_batch {
    struct vector d[PAIR_BATCH];
    real inverse_r[PAIR_BATCH], fall[PAIR_BATCH];
    uint32_t members[PAIR_BATCH];
    mask member_first[PAIR_BATCH];
};

/* Fills the inputs and the weight of one of a batch, and returns whether any of this thread's pairs counts. Those that
 * do not are put at a harmless distance. */
ERG_FN bool place_pair(const struct erg_job *job, const struct erg_custom_plan *force, struct pair_batch *batch,
                       real *slots, const int w, uint32_t atom, const word at[3], uint32_t sides,
                       const struct custom_others *others, mask allowed)
{
    const scalar *limits = reals_of(job) + force->limits;
    const struct cell cell = cell_of(job, false);
    const uint32_t own = sides_of_atom(job, sides, atom);
    batch->members[w] = atom;
    batch->d[w] = separation(&cell, is_sheared(job), position_of(at), others->at);
    batch->member_first[w] =
        below(turn_in_pair(splat_word(atom), splat_word(own)), turn_in_pair(others->atoms, others->sides));
    const mask near = less(square(batch->d[w]), splat(limits[ERG_PAIR_CUTOFF_SQUARED]));
    const mask counts = not_excluded(job, force, atom, others->atoms, allowed & near & sides_meet(own, others->sides));
    const real r2 = either(counts, square(batch->d[w]), K(1)), inverse_r = inverse_root(r2), r = r2 * inverse_r;
    struct radial kept = { kept_if(counts, K(1)), K(0) };
    if (force->switched)
        kept = switched(kept, r, splat(limits[ERG_PAIR_SWITCH_START]), splat(limits[ERG_PAIR_SWITCH_RATE]));
    batch->inverse_r[w] = inverse_r;
    batch->fall[w] = kept.virial * inverse_r;
    slots[w] = kept_if(are_apart(r2), r);
    slots[PAIR_BATCH + w] = either(are_apart(r2), inverse_r, K(INFINITY));
    slots[WEIGHT_SLOT * PAIR_BATCH + w] = kept.energy;
    return some(counts);
}

ERG_FN void fill_pair_columns(const struct erg_job *job, const struct erg_custom_plan *force,
                              const struct pair_batch *batch, word_lanes others, real *slots)
{
    for (uint32_t k = 0; k < force->columns; k++) {
        const scalar *column = reals_of(job) + force->values + (size_t)k * job->binding.plan.atoms;
        real *first = slots + (size_t)(2 + k) * PAIR_BATCH, *second = first + (size_t)force->columns * PAIR_BATCH;
        const real other = gather_real(column, others);
        real own[PAIR_BATCH];
        EACH_OF_BATCH (w, PAIR_BATCH)
            own[w] = splat(column[batch->members[w]]);
        EACH_OF_BATCH (w, PAIR_BATCH)
            first[w] = either(batch->member_first[w], own[w], other);
        EACH_OF_BATCH (w, PAIR_BATCH)
            second[w] = either(batch->member_first[w], other, own[w]);
    }
}

/* Readies the slots for the members from `first` on. False if none of their pairs counts. */
ERG_FN bool fill_batch(const struct erg_job *job, const struct custom_pairs *pairs, const struct custom_others *others,
                       uint32_t first, struct pair_batch *batch, real *slots)
{
    bool any = false;
    EACH_OF_BATCH (w, PAIR_BATCH) {
        const struct member *member = &pairs->members[first + w];
        const uint32_t atom = atom_of(member);
        mask allowed = has_bit(others->met >> first, w);
        if (pairs->order == ERG_RISING)
            allowed = allowed & below(splat_word(atom), others->atoms);
        if (has_absences(job))
            allowed = allowed & are_present(job, others->atoms) & are_present(job, splat_word(atom));
        any |= place_pair(job, pairs->force, batch, slots, w, atom, member->at, pairs->sides, others, allowed);
    }
    if (!count_threads(any))
        return false;
    fill_pair_columns(job, pairs->force, batch, others->atoms, slots);
    return true;
}

struct custom_gains {
    struct vector members[ERG_CLUSTER];
    struct tensor virial;
};

/* Returns the force on the lanes' atoms. */
ERG_FN struct vector push_pairs(const struct erg_job *job, const struct erg_custom_plan *force,
                                const struct pair_batch *batch, const real *slots, struct custom_gains *gains,
                                uint32_t first, struct vector on_others)
{
    const real *results = slots + (size_t)force->result_slot * PAIR_BATCH;
    EACH_OF_BATCH (w, PAIR_BATCH) {
        const real weight = slots[WEIGHT_SLOT * PAIR_BATCH + w];
        const real repulsion = sound_slope(fused(results[w], batch->fall[w], -(results[PAIR_BATCH + w] * weight)));
        const struct vector pushed = scaled(batch->d[w], repulsion * batch->inverse_r[w]);
        gains->members[first + w] = plus_scaled(gains->members[first + w], pushed, K(1));
        on_others = minus(on_others, pushed);
        if (wants_virial(job))
            add_product(&gains->virial, batch->d[w], pushed);
    }
    return on_others;
}

ERG_FN void hand_in_gains(const struct erg_job *job, const struct custom_pairs *pairs, const struct custom_gains *gains)
{
    NOT_UNROLLED
    for (uint32_t axis = 0; axis < 3; axis++) {
        real parts[ERG_CLUSTER];
        UNROLLED
        for (int m = 0; m < ERG_CLUSTER; m++)
            parts[m] = part_along(gains->members[m], axis);
        scalar totals[ERG_CLUSTER];
        totals_of_eight(totals, parts);
        EACH_THREAD (m, pairs->count)
            add_one(job, ERG_SUM_X + (int)axis, atom_of(&pairs->members[m]), ONE_OF_EIGHT(totals, m));
    }
    if (wants_virial(job))
        add_virial(job, gains->virial);
}

ERG_FN void push_others(const struct erg_job *job, const struct custom_others *others, int lanes, struct vector force)
{
    int32_t atoms[LANES];
    for (int lane = 0; lane < LANES; lane++)
        atoms[lane] = (int32_t)LANE(others->atoms, lane);
    scatter_force(job, ERG_SUM_X, atoms, lanes, force);
}

ERG_APART void walk_custom_list(const struct erg_job *job, const struct custom_pairs pairs)
{
    const struct erg_custom_plan *force = pairs.force;
    const bool states = runs_states(job, force), forces = !states && job_has(job, ERG_WITH_FORCES);
    alignas(16) alignas(real) real slots[MACHINE_SLOTS * PAIR_BATCH];
    struct custom_gains gains;
    real energy = K(0);
    for (int m = 0; forces && m < ERG_CLUSTER; m++)
        gains.members[m] = vector_of(K(0), K(0), K(0));
    gains.virial = no_tensor();
    for (uint32_t done = 0; done < pairs.length; done += LANES_A_UNIT) {
        const struct custom_others others = load_others(job, &pairs, done);
        struct vector on_others = vector_of(K(0), K(0), K(0));
        NOT_UNROLLED
        for (uint32_t first = 0; first < pairs.count; first += PAIR_BATCH) {
            struct pair_batch batch;
            if (!fill_batch(job, &pairs, &others, first, &batch, slots))
                continue;
            if (states)
                run_states(job, force, slots, pairs.sharer, pairs.sharers, PAIR_BATCH);
            else
                energy = energy + run_force(job, force, slots, PAIR_BATCH);
            if (forces)
                on_others = push_pairs(job, force, &batch, slots, &gains, first, on_others);
        }
        if (forces)
            push_others(job, &others, (int)(pairs.length - done - thread_rank()), on_others);
    }
    add_custom_energy(job, force, energy);
    if (forces)
        hand_in_gains(job, &pairs, &gains);
    unit_sync();
}

ERG_FN mask near_a_member(const struct erg_job *job, const struct custom_pairs *pairs, struct position at)
{
    const struct cell cell = cell_of(job, false);
    real least = K(INFINITY);
    UNROLLED_FOR_REGISTERS
    for (int m = 0; m < ERG_CLUSTER; m++)
        least = smaller(least, square(separation(&cell, is_sheared(job), position_of(pairs->members[m].at), at)));
    return less(least, splat(reals_of(job)[pairs->force->limits + ERG_PAIR_CUTOFF_SQUARED]));
}

ERG_APART void run_listed_pairs(const struct erg_job *job, struct erg_pair_unit unit)
{
    if (unit.sharer && !parts_asked(job))
        return;
    struct listed_pairs *room = (struct listed_pairs *)tile_memory(job);
    const struct erg_custom_plan *force = custom_force(job, unit.force);
    struct custom_pairs pairs = { force,       room->members,  room->list, unit.count, 0,
                                  unit.sharer, force->sharers, unit.order, 0,          0 };
    unit_sync();
    EACH_THREAD (m, ERG_CLUSTER) {
        const uint32_t atom = (uint32_t)sites_of(job)[unit.members + ERG_MIN(m, unit.count - 1U)];
        room->members[m].window_start = atom - ERG_BLOCK;
        UNROLLED
        for (size_t axis = 0; axis < 3; axis++)
            room->members[m].at[axis] = positions_of(job)[3 * (size_t)atom + axis];
    }
    unit_sync();
    for (uint32_t done = 0; done < unit.length; done += LANES_A_UNIT) {
        const int32_t *others = sites_of(job) + unit.others + done + thread_rank();
        const mask near = near_a_member(job, &pairs, gather_positions(positions_of(job), others));
        pairs.length +=
            append_lanes(room->list + pairs.length, near & below(lane_numbers() + done, splat_word(unit.length)),
                         load_indices(others));
        if (!pairs.length || (pairs.length <= SIFTED_LIST - LANES_A_UNIT && done + LANES_A_UNIT < unit.length))
            continue;
        EACH_THREAD (k, ERG_BLOCK)
            room->list[pairs.length + k] = 0;
        unit_sync();
        walk_custom_list(job, pairs);
        pairs.length = 0;
    }
}

/* For the list that the search has just filled. */
ERG_APART void run_searched_groups(const struct erg_job *job)
{
    const struct erg_plan *plan = &job->binding.plan;
    const struct cluster *cluster = (const struct cluster *)unit_memory(job);
    const struct listed listed = cluster->head.listed;
    for (uint32_t k = 0; k < plan->searched_count; k++) {
        const struct erg_searched_group group =
            ((const struct erg_searched_group *)(sites_of(job) + plan->searched))[k];
        const struct erg_custom_plan *force = custom_force(job, group.force);
        const struct custom_pairs pairs = {
            force, cluster->head.members, cluster->list,     listed.members, listed.length, 0,
            1,     ERG_SEARCHED,          listed.first_slot, group.sides
        };
        if (wants_part(job, force->varies ? ERG_STATES_PART : ERG_FIXED_PART))
            walk_custom_list(job, pairs);
    }
}
