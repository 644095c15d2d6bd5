/* A change of a few atoms, as units of one worker add up what it does to the energy. Parts are added as integers, so it
 * does not matter which unit meets a neighbour, or when. */

#define NEAR_LIST (4 * SIFTED_AT_ONCE < 160 ? 160 : 2 * SIFTED_AT_ONCE)
#define MESH_SPAN (2 * ERG_SPLINE_ORDER - 1) /* the distances between two atoms' points, along an axis */
#define PADDED_SPAN ERG_ROUND_UP(MESH_SPAN, LANES)
#define ATOMS_A_SEARCH 4
#define CHARGES_AT_ONCE 8
#define PROPOSALS 96
#define STIFF_ENERGY 64      /* An atom can have a dozen neighbours just under it, whose rounding goes uncounted. */
#define STIFF_ROW_ENERGY 256 /* A row is far less steep than a pair. */
#define LARGE_ENERGY 1024

/* A sweep works on several small changes at once. Each has ERG_SMALL_MOLECULE of the moved atoms' places. */
#define CHANGES_AT_ONCE ERG_MAX(UNITS_AT_ONCE, 4)

enum side { BEFORE, AFTER };
enum {
    FINE_TOTAL,
    COARSE_TOTAL,
    STRAIN_TOTAL,
    CLASH_TOTALS /* by side */,
    WALL_TOTAL = CLASH_TOTALS + 2,
    CHANGE_TOTALS
};

struct moved {
    alignas(16) word at[2][3];
    uint32_t atom, sides; /* a bit for each side on which it is present */
    scalar value[GB_CHARGE];
    uint32_t window[2], far_first, far_end, first_rows, end_rows;
};

/* A change's moved atoms, which are in rising order, and this unit's place among those that share a task of it. */
struct change {
    uint8_t first, count, rank, units;
};

/* Some of the change's own charges, and after them one other that meets them. */
struct mesh_room {
    scalar past[ERG_ROUND_UP(3 * CHARGES_AT_ONCE, LANES)];
    uint32_t first[CHARGES_AT_ONCE + 1][3];
    scalar weights[CHARGES_AT_ONCE + 1];
    scalar splines[CHARGES_AT_ONCE][3][ERG_SPLINE_ORDER];
    scalar padded[3][ERG_SPLINE_ORDER - 1 + PADDED_SPAN]; /* the other's splines, between zeros */
    scalar spans[3][PADDED_SPAN];
};

struct search_room {
    scalar reaches[2 * ATOMS_A_SEARCH];
    struct stretch around[3];
    int32_t list[NEAR_LIST];
};

union unit_room {
    struct search_room search;
    struct mesh_room mesh;
};

union crossing {
    int64_t sum;
    double energy; /* once the sum is whole; NaN if it is not exact */
};

/* What a sweep has accepted since its state was last brought up to date. */
struct gain {
    uint32_t moves;
    double total, largest;
};

/* The worker's memory. */
struct workbench {
    struct moved moved[ERG_MAX_MOVED];
    uint32_t frame_at; /* the plan's own */
    int64_t totals[CHANGES_AT_ONCE][CHANGE_TOTALS];
    uint32_t list_lengths[UNITS_AT_ONCE];
    uint32_t claimed[2]; /* tasks, on each mesh */
    union unit_room rooms[UNITS_AT_ONCE];

    /* A sweep's. */
    struct proposal proposals[PROPOSALS];
    union crossing crossings[CHANGES_AT_ONCE][CHANGES_AT_ONCE]; /* [j][k]: what accepting change j adds to change k */
    double changes[CHANGES_AT_ONCE], strains[CHANGES_AT_ONCE];
    struct gain gain;
    uint32_t ordinals[CHANGES_AT_ONCE]; /* of each one's first atom among those accepted, or UINT32_MAX */
    uint32_t settled, accepted_atoms;
};
static_assert(offsetof(struct workbench, proposals) <= ERG_WORKER_BYTES_APART, "a trial leaves its record alone");
static_assert(offsetof(struct workbench, frame_at) >= sizeof(struct erg_chain_record), "a sweep reads that in here");
static_assert(sizeof(struct workbench) <= ERG_LEAST_WORKER_BYTES, "it fits in a worker's memory");
static_assert(CHANGES_AT_ONCE * ERG_SMALL_MOLECULE <= ERG_MAX_MOVED, "small changes share the moved atoms' places");

ERG_FN struct workbench *bench_of(const struct erg_job *job)
{
    return (struct workbench *)worker_memory(job);
}

ERG_FN struct moved *moved_of(const struct erg_job *job, struct change change)
{
    return bench_of(job)->moved + change.first;
}

ERG_FN int64_t *totals_of(const struct erg_job *job, struct change change)
{
    return bench_of(job)->totals[change.first / ERG_SMALL_MOLECULE];
}

/* A change that has the whole worker. */
ERG_FN struct change whole_change(uint32_t count)
{
    const struct change change = { 0, (uint8_t)count, (uint8_t)unit_rank(), UNITS_AT_ONCE };
    return change;
}

/* All but its place afterwards. */
ERG_FN void describe_moved(const struct erg_job *job, struct moved *to, uint32_t atom, bool present_after)
{
    const struct erg_chain_plan *chain = chain_of(job);
    const struct erg_atom_exclusions excluded =
        ((const struct erg_atom_exclusions *)(sites_of(job) + chain->exclusions))[atom];
    const int32_t *rows = sites_of(job) + chain->first_rows + atom;
    const word *at = positions_of(job) + (size_t)3 * atom;
    const struct moved moved = {
        { { at[0], at[1], at[2] }, { 0, 0, 0 } },
        atom,
        (uint32_t)(!has_absences(job) || atom_is_present(job, atom)) << BEFORE | (uint32_t)present_after << AFTER,
        { column_of(job, ERG_CHARGE)[atom], column_of(job, ERG_HALF_SIGMA)[atom],
          column_of(job, ERG_TWICE_ROOT_EPSILON)[atom] },
        { excluded.window[0], excluded.window[1] },
        excluded.far_first,
        excluded.far_end,
        (uint32_t)rows[0],
        (uint32_t)rows[1],
    };
    *to = moved;
}

/* For one unit. Follow it with worker_sync(). */
ERG_FN void clear_totals(const struct erg_job *job, struct change change)
{
    EACH_THREAD (k, CHANGE_TOTALS) {
        totals_of(job, change)[k] = 0;
        bench_of(job)->claimed[k % 2] = 0;
    }
}

ERG_FN bool are_consecutive(const struct moved *moved, uint32_t count)
{
    return moved[count - 1].atom - moved[0].atom == count - 1;
}

/* `count` if the atom is not one of them. */
ERG_FN uint32_t index_among(const struct moved *moved, uint32_t count, uint32_t atom)
{
    if (are_consecutive(moved, count))
        return ERG_MIN(atom - moved[0].atom, count);
    uint32_t low = 0;
    for (uint32_t high = count - 1; low < high;) {
        const uint32_t middle = (low + high) / 2;
        if (moved[middle].atom < atom)
            low = middle + 1;
        else
            high = middle;
    }
    return moved[low].atom == atom ? low : count;
}

/* What each lane has on each side. `stiff` is the part of `energy` that a small error in a distance changes most. */
struct parts {
    real energy[2], stiff[2];
};

ERG_FN struct parts parts_after(real energy)
{
    const struct parts parts = { { K(0), energy }, { K(0), K(0) } };
    return parts;
}

ERG_FN mask are_small(const struct parts *parts)
{
    return less(size_of(parts->energy[BEFORE]) + size_of(parts->energy[AFTER]), K(LARGE_ENERGY)) &
           less(larger(parts->stiff[BEFORE], parts->stiff[AFTER]), K(STIFF_ENERGY));
}

ERG_FN integers fine_change(const struct parts *parts, mask small)
{
    return to_integers(kept_if(small, parts->energy[AFTER] - parts->energy[BEFORE]) * K(ERG_FINE_STEPS));
}

ERG_RARE void add_large_part(int64_t *totals, int side, scalar energy, scalar stiff)
{
    if (!(energy < (scalar)ERG_CLASH_ENERGY && energy > (scalar)-ERG_CLASH_ENERGY)) {
        add_total(totals + CLASH_TOTALS + side, 1);
        return;
    }
    const struct erg_sum_words words = words_of(side == AFTER ? energy : -energy);
    add_total(totals + FINE_TOTAL, words.fine);
    add_total(totals + COARSE_TOTAL, words.coarse);
    if (stiff > STIFF_ENERGY && stiff < (scalar)ERG_CLASH_ENERGY)
        add_total(totals + STRAIN_TOTAL, to_integer(stiff));
}

ERG_FN void add_parts(int64_t *totals, integers *sum, struct parts parts)
{
    const mask small = are_small(&parts);
    *sum += fine_change(&parts, small);
    if (every(small))
        return;
    const real flags = kept_if(small, K(1));
    for (int lane = 0; lane < LANES; lane++) {
        if (LANE(flags, lane) != 0)
            continue;
        add_large_part(totals, BEFORE, LANE(parts.energy[BEFORE], lane), LANE(parts.stiff[BEFORE], lane));
        add_large_part(totals, AFTER, LANE(parts.energy[AFTER], lane), LANE(parts.stiff[AFTER], lane));
    }
}

ERG_FN integers no_sum(void)
{
    return to_integers(K(0));
}

/* The unit's threads call it together. */
ERG_FN void hand_in_sum(int64_t *totals, integers sum)
{
    int64_t total = 0;
    for (int lane = 0; lane < LANES; lane++)
        total += LANE(sum, lane);
    total = long_total_of_threads(total);
    if (thread_rank() == 0)
        add_total(totals + FINE_TOTAL, total);
}

/* Once every unit has handed in its sums. */
ERG_FN double change_of_energy(const int64_t *totals)
{
    const double change =
        (double)totals[COARSE_TOTAL] * ERG_COARSE_STEP + (double)totals[FINE_TOTAL] * (1 / ERG_FINE_STEPS);
    return totals[CLASH_TOTALS + AFTER] || change >= ERG_CLASH_ENERGY ? (double)INFINITY : change;
}
