/* A warp's walk over its tiles. Each lane keeps one row atom, and at each turn meets the next column atom, read from
 * shared memory. The column atoms' gains are passed along the warp with them. Included once for each precision. */

constexpr int TURNS_AT_ONCE = ERG_DOUBLES ? 2 : ERG_TURN_GROUP; /* Doubles have few registers to spare. */

union stashed_atom {
    struct atom atom;
    uint4 planes[ERG_CEIL_DIV(sizeof(struct atom), sizeof(uint4))];
};
static_assert(sizeof(union stashed_atom) <= ERG_GPU_STASH_PLANES * sizeof(uint4), "a warp's stash holds its tile");

ERG_FN int planes_in(struct sweep sweep)
{
    return (int)ERG_CEIL_DIV(sizeof(struct position) + values_in(sweep) * sizeof(real), sizeof(uint4));
}

ERG_FN uint4 *warp_stash()
{
    return tile_memory(NULL);
}

/* The first atoms stand again at the end, so that a group of turns needs one address. */
ERG_FN void stash(struct sweep sweep, struct atom atom)
{
    union stashed_atom stashed = { atom };
    __syncwarp();
    UNROLLED
    for (int plane = 0; plane < planes_in(sweep); plane++) {
        uint4 *to = warp_stash() + plane * ERG_GPU_STASH_WIDTH + thread_rank();
        *to = stashed.planes[plane];
        if (thread_rank() < ERG_TURN_GROUP)
            to[WARP] = stashed.planes[plane];
    }
    __syncwarp();
}

ERG_FN struct atom unstash(struct sweep sweep, const uint4 *from)
{
    union stashed_atom stashed = {};
    UNROLLED
    for (int plane = 0; plane < planes_in(sweep); plane++)
        stashed.planes[plane] = from[plane * ERG_GPU_STASH_WIDTH];
    return stashed.atom;
}

ERG_FN void pass_on(struct sweep sweep, struct gains *gains)
{
    uint32_t next = thread_rank() + 1;
    if (sweep.forces)
        gains->force =
            vector_of(__shfl_sync(WHOLE_WARP, gains->force.x, next), __shfl_sync(WHOLE_WARP, gains->force.y, next),
                      __shfl_sync(WHOLE_WARP, gains->force.z, next));
    if (has_scalar_sum(sweep))
        gains->sum = __shfl_sync(WHOLE_WARP, gains->sum, next);
}

/* A bit for each column that this lane's atom is paired with. */
ERG_FN uint32_t partners_in(const struct erg_job *job, struct sweep sweep, uint32_t row_block, uint32_t column_block)
{
    uint32_t lane = thread_rank(), columns = present_in_block(job, sweep, column_block);
    if (row_block == column_block && lane >= WARP / 2) /* Turn 16 would meet its pairs twice. */
        columns &= ~(1U << (lane - WARP / 2));
    return present_in_block(job, sweep, row_block) >> lane & 1 ? columns : 0;
}

ERG_FN void walk_tiles(const struct erg_job *job, struct erg_tile_unit unit, const struct sweep sweep)
{
    const uint32_t lane = thread_rank(), start = lane + unit.first_turn, end = start + unit.turns;
    const struct erg_tile_exclusions *exclusions = exclusions_of(job, unit);
    const struct atom a = load_atoms(job, sweep, unit.row_block * ERG_BLOCK + lane);
    struct tally tally = start_tally(job);
    struct gains a_gains = no_gains();
    for (uint32_t block = unit.column_block; block < unit.column_block + unit.tiles; block++) {
        uint32_t exists = partners_in(job, sweep, unit.row_block, block), included = exists;
        if (sweep.kind == ERG_UNIT_PAIRS) {
            uint32_t excluded = exclusions->rows[lane]; /* Loaded beside the key, not after it. */
            bool listed = exclusions->key == ERG_TILE_KEY(unit.row_block, block);
            included &= listed ? ~excluded : ~0U;
            exclusions += listed;
        }
        stash(sweep, load_atoms(job, sweep, block * ERG_BLOCK + lane));
        exists = __funnelshift_r(exists, exists, start);
        included = __funnelshift_r(included, included, start);
        struct gains b_gains = no_gains();
#pragma unroll 1
        for (uint32_t turn = start; turn < end; turn += TURNS_AT_ONCE) {
            UNROLLED
            for (int k = 0; k < TURNS_AT_ONCE; k++) {
                const struct atom b = unstash(sweep, warp_stash() + turn % WARP + k);
                meet(sweep, &tally, { &a, &b, &a_gains, &b_gains, (exists & 1U << k) != 0, (included & 1U << k) != 0 });
                pass_on(sweep, &b_gains);
            }
            exists >>= TURNS_AT_ONCE;
            included >>= TURNS_AT_ONCE;
        }
        add_gains(job, sweep, block * ERG_BLOCK + end % WARP, b_gains);
        end_pairs(sweep, &tally);
    }
    add_gains(job, sweep, unit.row_block * ERG_BLOCK + lane, a_gains);
}
