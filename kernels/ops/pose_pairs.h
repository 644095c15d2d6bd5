/* Lennard-Jones and Coulomb between a pose and the kept receptor. A unit holds a few of the ligand's atoms, and its
 * lanes run over the receptor's. */

/* Floats gather this many places before they are added up as doubles. */
#define PLACES_A_SUM (4 * ERG_BLOCK)
/* What single precision may do to a pair's energy, as a share of it. */
#define LJ_ROUNDING 6e-6
#define COULOMB_ROUNDING 7e-7
#define SHEARED_STEPS 128 /* A sheared separation is rounded before it is wrapped. */

struct pose_group {
    const word *positions; /* of its atoms */
    uint32_t first_place, count;
    uint32_t begin, end; /* whole stretches of the receptor's places */
    double *partial;     /* ERG_PARTIAL_WORDS, which are added to */
};

ERG_FN struct atom load_kept(const scalar *kept)
{
    struct atom atom = { { bits_of_real(load_real(kept)), bits_of_real(load_real(kept + ERG_BLOCK)),
                           bits_of_real(load_real(kept + (size_t)2 * ERG_BLOCK)) },
                         { K(0) } };
    UNROLLED
    for (size_t value = CHARGE; value <= ROOT_EPSILON; value++)
        atom.value[value] = load_real(kept + (3 + value) * ERG_BLOCK);
    return atom;
}

ERG_FN scalar variance_of(const struct erg_job *job, const struct tally *tally, real lj_squares, real coulomb_squares)
{
    const struct vector step = tally->cell.step;
    const real shift = larger(step.x, larger(step.y, step.z)) * tally->closest * K(is_sheared(job) ? SHEARED_STEPS : 1);
    const real lj = fused(K(12), shift, K(LJ_ROUNDING)), electric = shift + K(COULOMB_ROUNDING);
    return total_of(fused(lj_squares, lj * lj, coulomb_squares * electric * electric));
}

/* An atom of the ligand, and what it has gathered. */
struct pose_member {
    struct atom atom;
    word_lanes end; /* of the places that it meets */
    struct gains gains;
    real potential, potential_squares;
    scalar charge_rest; /* that a float leaves out */
};

ERG_FN struct pose_member member_of_group(const struct erg_job *job, struct pose_group group, uint32_t k)
{
    const size_t index = ERG_MIN(k, group.count - 1), place = group.first_place + index;
    struct pose_member member = {
        { position_of(group.positions + 3 * index), { K(0) } },
        splat_word(k < group.count ? poses_of(job)->receptor_atoms : 0),
        no_gains(),
        K(0),
        K(0),
        ERG_DOUBLES ? 0 : (scalar)narrow_charges(job)[place],
    };
    UNROLLED
    for (int value = CHARGE; value <= ROOT_EPSILON; value++)
        member.atom.value[value] = splat(column_of(job, ERG_CHARGE + value)[pose_order(job)[place]]);
    return member;
}

/* The energy is that of a unit charge, since a rounded product of two charges would err alike in all pairs of the same
 * types. The compiler works out only once what the two meetings share. */
ERG_FN void meet_member(struct sweep sweep, struct tally *tally, struct pose_member *member, const struct atom *other,
                        uint32_t place)
{
    const struct sweep of_energy = { sweep.kind, sweep.features, false };
    const mask exists = below(lane_numbers() + place, member->end);
    if (sweep_has(sweep, ERG_HAS_EWALD)) { /* Its pairs are slow, and most are out of reach. */
        const struct vector d = separation(&tally->cell, sweep_has(sweep, ERG_HAS_SHEAR), member->atom.at, other->at);
        if (!some(exists & less(square(d), tally->cutoff_squared)))
            return;
    }
    struct gains unused = no_gains();
    struct atom probe = member->atom;
    struct pair pair = { &probe, other, &member->gains, &unused, exists, exists };
    probe.value[CHARGE] = K(1);
    tally->electric = K(-0.); /* Unlike 0, it costs nothing to add to. */
    meet(of_energy, tally, pair);
    member->potential = member->potential + tally->electric;
    member->potential_squares = fused(tally->electric, tally->electric, member->potential_squares);
    struct tally spare = *tally;
    pair.a = &member->atom;
    if (sweep.forces)
        meet(sweep, &spare, pair);
}

/* The force is spread over the lanes. */
ERG_FN void add_member_force(struct pose_group group, uint32_t k, struct vector force)
{
    const scalar x = total_of(force.x), y = total_of(force.y), z = total_of(force.z);
    EACH_THREAD (axis, k < group.count ? 3 : 0)
        group.partial[ERG_POSE_WORDS + 3 * k + axis] += (double)(axis == 0 ? x : axis == 1 ? y : z);
}

/* Nothing carries over from one stretch to the next, so the bits are the same whichever units take them. */
ERG_FN void meet_stretch(const struct erg_job *job, struct sweep sweep, struct pose_group group,
                         struct pose_member members[ERG_POSE_GROUP])
{
    const scalar *kept = kept_receptor(job) + thread_rank();
    struct tally tally = start_tally(job);
    UNROLLED
    for (uint32_t k = 0; k < ERG_POSE_GROUP; k++) {
        members[k].gains = no_gains();
        members[k].potential_squares = K(0);
    }
    double energy = 0;
    real lj_squares = K(0), coulomb_squares = K(0), rests = K(0);
    NOT_UNROLLED
    for (uint32_t first = group.begin; first < group.end; first += PLACES_A_SUM) {
        real sum = K(0);
        NOT_UNROLLED
        for (uint32_t place = first; place < first + PLACES_A_SUM; place += LANES_A_UNIT) {
            const struct atom other = load_kept(kept + kept_index(place));
            tally.lj = K(-0.);
            UNROLLED
            for (uint32_t k = 0; k < ERG_POSE_GROUP; k++)
                meet_member(sweep, &tally, &members[k], &other, place);
            sum = sum + tally.lj;
            lj_squares = fused(tally.lj, tally.lj, lj_squares);
        }
        UNROLLED
        for (uint32_t k = 0; k < ERG_POSE_GROUP; k++) {
            sum = fused(members[k].potential, members[k].atom.value[CHARGE], sum);
            rests = fused(members[k].potential, splat(members[k].charge_rest), rests);
            members[k].potential = K(0);
        }
        energy += (double)total_of(sum);
    }
    energy += (double)total_of(either(less(K(1 / ERG_CLASH_DISTANCE), tally.closest), K(INFINITY), rests));
    UNROLLED
    for (uint32_t k = 0; k < ERG_POSE_GROUP; k++) {
        const real charge = members[k].atom.value[CHARGE];
        coulomb_squares = fused(members[k].potential_squares, charge * charge, coulomb_squares);
    }
    const scalar variance = variance_of(job, &tally, lj_squares, coulomb_squares);
    EACH_THREAD (once, 1) {
        group.partial[ERG_POSE_INTERACTION] += energy;
        group.partial[ERG_POSE_VARIANCE] += (double)variance;
    }
    if (!sweep.forces)
        return;
    UNROLLED
    for (uint32_t k = 0; k < ERG_POSE_GROUP; k++)
        add_member_force(group, k, members[k].gains.force);
}

ERG_FN void meet_receptor(const struct erg_job *job, struct sweep sweep, struct pose_group group)
{
    struct pose_member members[ERG_POSE_GROUP];
    UNROLLED
    for (uint32_t k = 0; k < ERG_POSE_GROUP; k++)
        members[k] = member_of_group(job, group, k);
    NOT_UNROLLED
    for (const uint32_t end = group.end; group.begin < end; group.begin = group.end) {
        group.end = ERG_MIN(group.begin + poses_of(job)->stretch, end);
        meet_stretch(job, sweep, group, members);
    }
}

ERG_APART void meet_receptor_plainly(const struct erg_job *job, struct pose_group group)
{
    const struct sweep sweep = { ERG_UNIT_PAIRS, 0, false };
    meet_receptor(job, sweep, group);
}

ERG_APART void meet_receptor_with_forces(const struct erg_job *job, struct pose_group group)
{
    const struct sweep sweep = { ERG_UNIT_PAIRS, 0, true };
    meet_receptor(job, sweep, group);
}

ERG_APART void meet_receptor_generally(const struct erg_job *job, struct pose_group group, unsigned features)
{
    const unsigned served =
        ERG_HAS_CUTOFF | ERG_HAS_SWITCH | ERG_HAS_LJ_TABLE | ERG_HAS_SHEAR | (ERG_DOUBLES ? MESH_FEATURES : 0);
    const struct sweep sweep = { ERG_UNIT_PAIRS, features & served, job_has(job, ERG_WITH_FORCES) };
    meet_receptor(job, sweep, group);
}

ERG_FN void run_pose_group(const struct erg_job *job, struct pose_group group)
{
    const unsigned features = (job->binding.plan.features & (ERG_HAS_CUTOFF | ERG_HAS_LJ_TABLE)) || is_sheared(job)
                                  ? job->binding.plan.features | (is_sheared(job) ? ERG_HAS_SHEAR : 0)
                                  : 0;
    if (features)
        meet_receptor_generally(job, group, features);
    else if (job_has(job, ERG_WITH_FORCES))
        meet_receptor_with_forces(job, group);
    else
        meet_receptor_plainly(job, group);
}
