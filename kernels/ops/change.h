/* A change of a few atoms, as one worker adds up what it does to the energy. Parts are added as integers, so the order
 * in which neighbours are met does not matter. */

#define NEAR_LIST (4 * SIFTED_AT_ONCE < 160 ? 160 : 2 * SIFTED_AT_ONCE)
#define MESH_SPAN (2 * ERG_SPLINE_ORDER - 1) /* the distances between two atoms' points, along an axis */
#define PADDED_SPAN ERG_ROUND_UP(MESH_SPAN, LANES)
#define LANES_A_UNIT (UNIT_THREADS * LANES)
#define ATOMS_A_SEARCH 4
#define PROPOSALS 64
#define STIFF_ENERGY 256
#define LARGE_ENERGY 1024

enum side { BEFORE, AFTER };

/* The job's totals, in place of a frame's. */
enum { CHANGE_TOTAL, STRAIN_TOTAL, CLASH_TOTALS /* by side */, WALL_TOTAL = CLASH_TOTALS + 2, CHANGE_TOTALS };

struct moved {
    alignas(16) word at[2][3];
    scalar value[GB_CHARGE];
    uint32_t atom, sides; /* a bit for each side on which it is present */
    uint32_t window[2], far_first, far_end, first_rows, end_rows;
};

/* What a unit needs for the meshes, for two atoms a and b. */
struct mesh_room {
    scalar past[ERG_ROUND_UP(6, LANES)];
    uint32_t first[6];
    scalar weights[6][ERG_SPLINE_ORDER - 1 + PADDED_SPAN]; /* a's axes, then b's, each after four zeros */
    scalar spans[3][PADDED_SPAN];
};

union unit_room {
    struct {
        scalar reaches[2 * ATOMS_A_SEARCH];
        int32_t list[NEAR_LIST];
    } pairs;
    struct mesh_room mesh;
};

struct change {
    uint32_t count;
    struct moved moved[ERG_MAX_MOVED]; /* in rising order of atom */
    union unit_room rooms[UNITS_AT_ONCE];
    struct proposal proposals[PROPOSALS];
};
static_assert(sizeof(struct change) <= ERG_LEAST_WORKER_BYTES, "a change fits in a worker's memory");

ERG_FN struct change *change_of(const struct erg_job *job)
{
    return (struct change *)worker_memory(job);
}

/* Each thread calls it for the atoms that it moves, and then sets their places afterwards. */
ERG_FN struct moved *describe_moved(const struct erg_job *job, uint32_t index, uint32_t atom, bool present_after)
{
    const struct erg_chain_plan *chain = chain_of(job);
    const struct erg_atom_exclusions excluded =
        ((const struct erg_atom_exclusions *)(sites_of(job) + chain->exclusions))[atom];
    const int32_t *rows = sites_of(job) + chain->first_rows + atom;
    const word *at = positions_of(job) + (size_t)3 * atom;
    const struct moved moved = {
        { { at[0], at[1], at[2] }, { 0, 0, 0 } },
        { column_of(job, ERG_CHARGE)[atom], column_of(job, ERG_HALF_SIGMA)[atom],
          column_of(job, ERG_TWICE_ROOT_EPSILON)[atom] },
        atom,
        (uint32_t)(!has_absences(job) || atom_is_present(job, atom)) << BEFORE | (uint32_t)present_after << AFTER,
        { excluded.window[0], excluded.window[1] },
        excluded.far_first,
        excluded.far_end,
        (uint32_t)rows[0],
        (uint32_t)rows[1],
    };
    change_of(job)->moved[index] = moved;
    return &change_of(job)->moved[index];
}

/* Follow it with worker_sync(), once the moved atoms are described. */
ERG_FN void begin_change(const struct erg_job *job, uint32_t count)
{
    EACH_OF_WORKER (k, CHANGE_TOTALS) {
        change_of(job)->count = count;
        job->totals[k] = job->totals[ERG_TOTAL_COUNT + k] = 0;
    }
}

/* The count of moved atoms if it is not one of them. */
ERG_FN uint32_t index_among_moved(const struct change *change, uint32_t atom)
{
    uint32_t low = 0;
    for (uint32_t high = change->count - 1; low < high;) {
        const uint32_t middle = (low + high) / 2;
        if (change->moved[middle].atom < atom)
            low = middle + 1;
        else
            high = middle;
    }
    return change->moved[low].atom == atom ? low : change->count;
}

ERG_RARE void add_large_part(const struct erg_job *job, int side, scalar energy, scalar stiff)
{
    if (!(energy < (scalar)ERG_CLASH_ENERGY && energy > (scalar)-ERG_CLASH_ENERGY)) {
        add_total(job->totals + CLASH_TOTALS + side, 1);
        return;
    }
    const struct erg_sum_words words = words_of(side == AFTER ? energy : -energy);
    add_total(job->totals + CHANGE_TOTAL, words.fine);
    add_total(job->totals + ERG_TOTAL_COUNT + CHANGE_TOTAL, words.coarse);
    if (stiff > STIFF_ENERGY && stiff < (scalar)ERG_CLASH_ENERGY)
        add_total(job->totals + STRAIN_TOTAL, to_integer(stiff));
}

/* `stiff` is the part of `energy` that a small error in a distance changes many times over. */
ERG_FN void add_part(const struct erg_job *job, integers *sum, int side, real energy, real stiff)
{
    const mask small = less(size_of(energy), K(LARGE_ENERGY)) & less(stiff, K(STIFF_ENERGY));
    if (!every(small)) {
        const real flags = kept_if(small, K(1));
        for (int lane = 0; lane < LANES; lane++)
            if (LANE(flags, lane) == 0)
                add_large_part(job, side, LANE(energy, lane), LANE(stiff, lane));
    }
    *sum +=
        to_integers(kept_if(small, energy) * splat(side == AFTER ? (scalar)ERG_FINE_STEPS : (scalar)-ERG_FINE_STEPS));
}

ERG_FN integers no_parts(void)
{
    return to_integers(K(0));
}

/* The unit's threads call it together. */
ERG_FN void hand_in_parts(const struct erg_job *job, integers sum)
{
    int64_t total = 0;
    for (int lane = 0; lane < LANES; lane++)
        total += LANE(sum, lane);
    total = long_total_of_threads(total);
    if (thread_rank() == 0)
        add_total(job->totals + CHANGE_TOTAL, total);
}

/* Once every unit has handed in its parts. */
ERG_FN double change_of_energy(const struct erg_job *job)
{
    const struct erg_sum_words words = normalised(job->totals[CHANGE_TOTAL], job->totals[ERG_TOTAL_COUNT + CHANGE_TOTAL]);
    const double change = (double)words.coarse * ERG_COARSE_STEP + (double)words.fine * (1 / ERG_FINE_STEPS);
    return job->totals[CLASH_TOTALS + AFTER] || change >= ERG_CLASH_ENERGY ? (double)INFINITY : change;
}

/* Deals things to units in turn, from the last one back, over several runs of them. Returns this unit's first. */
ERG_FN uint32_t deal(uint32_t *dealt, uint32_t count)
{
    const uint32_t first = (LAST_UNIT_RANK - unit_rank() - *dealt) % UNITS_AT_ONCE;
    *dealt += count;
    return first;
}
