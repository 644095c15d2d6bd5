/* A thread's walk over its tiles. A vector of column atoms stays in registers and meets each row atom in turn. The row
 * atoms' gains stay spread over lanes until the last tile. The plan keeps tiles whole for this engine. */
#ifndef ERG_CPU_TILES_H
#define ERG_CPU_TILES_H

struct row_atoms {
    word at[3][ERG_BLOCK];
    scalar value[ATOM_VALUES][ERG_BLOCK];
    struct gains gains[ERG_BLOCK];
    uint32_t count;
};

ERG_FN bool has_gains(struct sweep sweep)
{
    return sweep.forces || has_scalar_sum(sweep);
}

/* For an atom with this value of ROOT_EPSILON. GB's loops would gain too little for their code. */
ERG_FN bool can_spare_lj(struct sweep sweep, scalar root_epsilon)
{
    return !sweep_has(sweep, ERG_HAS_GB | ERG_HAS_LJ_TABLE) && root_epsilon == 0;
}

ERG_FN struct sweep without_lj(struct sweep sweep)
{
    sweep.features |= ERG_HAS_NO_LJ;
    return sweep;
}

ERG_FN void load_rows(struct row_atoms *rows, const struct erg_job *job, struct sweep sweep, uint32_t block)
{
    rows->count = (uint32_t)__builtin_popcount(atoms_in_block(job, block));
    EACH_ROW (row, rows->count) {
        struct atom atoms = load_atoms(job, sweep, block * ERG_BLOCK + row);
        memcpy(rows->at[0] + row, &atoms.at.x, sizeof(word_lanes));
        memcpy(rows->at[1] + row, &atoms.at.y, sizeof(word_lanes));
        memcpy(rows->at[2] + row, &atoms.at.z, sizeof(word_lanes));
        UNROLLED
        for (int v = 0; v < values_in(sweep); v++)
            store_real(rows->value[v] + row, atoms.value[v]);
    }
    for (uint32_t row = 0; has_gains(sweep) && row < rows->count; row++)
        rows->gains[row] = no_gains();
}

ERG_FN struct atom row_in_every_lane(const struct row_atoms *rows, struct sweep sweep, uint32_t row)
{
    const word_lanes zero = { 0 };
    struct atom atom = { { zero + rows->at[0][row], zero + rows->at[1][row], zero + rows->at[2][row] }, { K(0) } };
    UNROLLED
    for (int v = 0; v < values_in(sweep); v++)
        atom.value[v] = splat(rows->value[v][row]);
    return atom;
}

ERG_FN void add_row_gains(const struct row_atoms *rows, const struct erg_job *job, struct sweep sweep, uint32_t block)
{
    scalar totals[4][ERG_BLOCK] = { 0 };
    for (uint32_t row = 0; row < rows->count; row++) {
        if (sweep.forces) {
            totals[0][row] = total_of(rows->gains[row].force.x);
            totals[1][row] = total_of(rows->gains[row].force.y);
            totals[2][row] = total_of(rows->gains[row].force.z);
        }
        if (has_scalar_sum(sweep))
            totals[3][row] = total_of(rows->gains[row].sum);
    }
    EACH_ROW (row, rows->count) {
        struct gains gains = { { load_real(totals[0] + row), load_real(totals[1] + row), load_real(totals[2] + row) },
                               load_real(totals[3] + row) };
        add_gains(job, sweep, block * ERG_BLOCK + row, gains);
    }
}

ERG_FN void walk_tiles(const struct erg_job *job, struct erg_tile_unit unit, const struct sweep sweep)
{
    static const uint32_t NONE_EXCLUDED[ERG_BLOCK];
    const struct erg_tile_exclusions *exclusions = exclusions_of(job, unit);
    struct tally tally = start_tally(job);
    struct row_atoms rows;
    load_rows(&rows, job, sweep, unit.row_block);
    for (uint32_t block = unit.column_block; block < (uint32_t)unit.column_block + unit.tiles; block++) {
        bool listed = exclusions->key == ERG_TILE_KEY(unit.row_block, block), diagonal = block == unit.row_block;
        const uint32_t *excluded = listed ? exclusions++->rows : NONE_EXCLUDED,
                       columns = present_in_block(job, sweep, block);
        EACH_ROW (column, (uint32_t)__builtin_popcount(atoms_in_block(job, block))) {
            const struct atom b = load_atoms(job, sweep, block * ERG_BLOCK + column);
            struct gains b_gains = no_gains();
            uint32_t end = diagonal ? ERG_MIN(rows.count, column + LANES) - 1 : rows.count;
            uint32_t above = diagonal ? ~1U : ~0U; /* On the diagonal a row meets only the columns after it. */
            for (uint32_t row = 0; row < end; row++, above <<= diagonal) {
                const struct atom a = row_in_every_lane(&rows, sweep, row);
                uint32_t exists = columns & above;
                if (sweep_has(sweep, ERG_HAS_ABSENCES) && !atom_is_present(job, unit.row_block * ERG_BLOCK + row))
                    continue;
                const struct pair pair = { &a,
                                           &b,
                                           &rows.gains[row],
                                           &b_gains,
                                           mask_of_bits(exists >> column),
                                           mask_of_bits((exists & ~excluded[row]) >> column) };
                if (can_spare_lj(sweep, rows.value[ROOT_EPSILON][row]))
                    meet(without_lj(sweep), &tally, pair);
                else
                    meet(sweep, &tally, pair);
            }
            add_gains(job, sweep, block * ERG_BLOCK + column, b_gains);
        }
        end_pairs(sweep, &tally);
    }
    if (has_gains(sweep))
        add_row_gains(&rows, job, sweep, unit.row_block);
}

#endif
