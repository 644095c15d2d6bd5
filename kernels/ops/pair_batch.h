/* A batch of a custom force's pairs: which pairs count, and their way into the machine's slots. */

/* An atom that every lane meets. */
struct pair_member {
    struct erg_atom_exclusions excluded;
    word at[3];
    uint32_t atom, sides; /* The second is an enum erg_side. */
};

/* The atoms that the lanes hold. */
struct pair_others {
    struct position at;
    word_lanes atoms, sides;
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

ERG_FN struct pair_member member_for(const struct erg_job *job, const struct erg_custom_plan *force, uint32_t sides,
                                     uint32_t atom, const word at[3])
{
    const struct pair_member member = { ((const struct erg_atom_exclusions *)(sites_of(job) + force->exclusions))[atom],
                                        { at[0], at[1], at[2] },
                                        atom,
                                        sides_of_atom(job, sides, atom) };
    return member;
}

/* Whether the group pairs atoms that are in these sets. */
ERG_FN mask sides_meet(uint32_t own, word_lanes others)
{
    return below(splat_word(0), others & (word)((own & ERG_FIRST_SET) << 1 | own >> 1));
}

/* Those of the `allowed` that the group pairs with the member, and the force does not exclude. */
ERG_FN mask are_paired(const struct erg_job *job, const struct pair_member *member, const struct pair_others *others,
                       mask allowed)
{
    allowed = outside_window(allowed & sides_meet(member->sides, others->sides), member->excluded.window, others->atoms,
                             member->atom - ERG_BLOCK);
    NOT_UNROLLED
    for (uint32_t k = member->excluded.far_first; k < member->excluded.far_end; k++)
        allowed = allowed & below(splat_word(0), others->atoms - (word)sites_of(job)[k]);
    return allowed;
}

ERG_FN word_lanes turn_in_pair(word_lanes atoms, word_lanes sides)
{
    return atoms + ((sides ^ sides >> 1) << 24);
}

/* An atom of the first set alone is an expression's first, and one of the second alone its second. Else the lower index
 * is first. */
ERG_FN mask member_is_first(const struct pair_member *member, const struct pair_others *others)
{
    return below(turn_in_pair(splat_word(member->atom), splat_word(member->sides)),
                 turn_in_pair(others->atoms, others->sides));
}

struct pair_limits {
    real cutoff_squared, switch_start, switch_rate, switch_lead;
};

ERG_FN struct pair_limits limits_of(const struct erg_job *job, const struct erg_custom_plan *force)
{
    const scalar *from = reals_of(job) + force->limits;
    const struct pair_limits limits = { splat(from[ERG_PAIR_CUTOFF_SQUARED]), splat(from[ERG_PAIR_SWITCH_START]),
                                        splat(from[ERG_PAIR_SWITCH_RATE]), splat(from[ERG_PAIR_SWITCH_LEAD]) };
    return limits;
}

/* A pair's weight is its switch, and `fall` is minus the slope of that. */
struct pair_batch {
    struct vector direction[PAIR_BATCH]; /* from the lane's atom to the member */
    real r[PAIR_BATCH], inverse_r[PAIR_BATCH], weight[PAIR_BATCH], fall[PAIR_BATCH];
    word_lanes first[PAIR_BATCH], second[PAIR_BATCH];
};

/* Pairs that do not count are put at a harmless distance. */
ERG_FN void place_pair(struct pair_batch *batch, const int w, const struct pair_limits *limits, struct vector d,
                       mask counts)
{
    const real r2 = either(counts, square(d), K(1)), inverse_r = inverse_root(r2), r = r2 * inverse_r;
    const struct radial whole = { kept_if(counts, K(1)), K(0) };
    const real along = fused(r - limits->switch_start, limits->switch_rate, limits->switch_lead);
    const struct radial kept = switched(whole, r, along, limits->switch_rate);
    batch->direction[w] = scaled(d, inverse_r);
    batch->r[w] = kept_if(are_apart(r2), r);
    batch->inverse_r[w] = either(are_apart(r2), inverse_r, K(INFINITY));
    batch->weight[w] = kept.energy;
    batch->fall[w] = kept.virial * inverse_r;
}

ERG_FN void order_pair(struct pair_batch *batch, const int w, word_lanes members, word_lanes others, mask member_first)
{
    batch->first[w] = others + word_if(member_first, members - others);
    batch->second[w] = members + others - batch->first[w];
}

ERG_FN void put_batch(real *slots, uint32_t slot, const real *values)
{
    EACH_OF_BATCH (w, PAIR_BATCH)
        slots[(size_t)slot * PAIR_BATCH + w] = values[w];
}

ERG_FN void fill_pair_slots(const struct erg_job *job, const struct erg_custom_plan *force,
                            const struct pair_batch *batch, real *slots)
{
    const uint32_t columns = force->columns;
    const scalar *column = reals_of(job) + force->values;
    put_batch(slots, 0, batch->r);
    put_batch(slots, 1, batch->inverse_r);
    put_batch(slots, WEIGHT_SLOT, batch->weight);
    NOT_UNROLLED
    for (uint32_t k = 0; k < columns; k++, column += job->binding.plan.atoms) {
        real first[PAIR_BATCH], second[PAIR_BATCH];
        EACH_OF_BATCH (w, PAIR_BATCH) {
            first[w] = gather_real(column, batch->first[w]);
            second[w] = gather_real(column, batch->second[w]);
        }
        put_batch(slots, 2 + k, first);
        put_batch(slots, 2 + columns + k, second);
    }
}
