/* What a change does to the bonded and custom rows, exceptions and excluded pairs. Each row is counted for the first of
 * its atoms that moves. Where the moved atoms are consecutive, the first that is in a unit takes all of its rows. */

/* A bit for each side on which the lanes' rows count. Of those in `rows`, they are the ones that name a moved atom,
 * and none before `index`. */
ERG_FN word_lanes sides_of_rows(const struct erg_job *job, struct change change, const int32_t *sites, uint32_t width,
                                uint32_t rows, uint32_t index)
{
    const struct moved *moved = moved_of(job, change);
    word_lanes counted = splat_word(0);
    for (uint32_t lane = 0; lane < LANES; lane++) {
        uint32_t sides = rows >> lane & 1 ? 3 : 0;
        bool moves = false;
        for (uint32_t k = 0; k < width && sides; k++) {
            const uint32_t atom = (uint32_t)sites[k * ERG_BLOCK + lane], other = index_among(moved, change.count, atom);
            moves |= other < change.count;
            if (other < change.count)
                sides &= other < index ? 0 : moved[other].sides;
            else if (has_absences(job) && !atom_is_present(job, atom))
                sides = 0;
        }
        LANE(counted, lane) = moves ? sides : 0;
    }
    return counted;
}

/* Where the lanes' sites are on that side. Only the `rows` that name a moved atom need be right. */
ERG_FN struct position changed_positions(const struct erg_job *job, struct change change, const int32_t *sites,
                                         uint32_t rows, int side)
{
    const struct moved *moved = moved_of(job, change);
    struct position at = gather_positions(positions_of(job), sites);
    for (uint32_t lane = 0; lane < LANES && side == AFTER; lane++) {
        const uint32_t index =
            rows >> lane & 1 ? index_among(moved, change.count, (uint32_t)sites[lane]) : change.count;
        if (index < change.count)
            set_lane(&at, lane, moved[index].at[AFTER]);
    }
    return at;
}

ERG_INNER real energy_of_custom_rows(const struct erg_job *job, struct change change, struct erg_row_unit unit,
                                     uint32_t row, uint32_t named, int side)
{
    struct custom_rows rows;
    alignas(16) alignas(real) real slots[MACHINE_SLOTS];
    start_custom_rows(&rows, job, unit);
    for (size_t k = 0; k < unit.width; k++)
        rows.at[k] = changed_positions(job, change, sites_of(job) + unit.sites + k * ERG_BLOCK + row, named, side);
    fill_slots(job, &rows, reals_of(job) + unit.values + row, slots);
    run_code(machine_of(job, rows.force), rows.force->energy.first, rows.force->energy.end, slots, 1);
    return slots[rows.force->result_slot];
}

ERG_FN void find_changed_arms(struct vector arms[3], const struct erg_job *job, struct change change,
                              const int32_t *sites, uint32_t width, uint32_t rows, int side)
{
    const struct row_frame frame = { cell_of(job, false), is_sheared(job) };
    struct position at[4];
    UNROLLED
    for (uint32_t k = 0; k < 4; k++)
        at[k] =
            changed_positions(job, change, sites + ERG_MIN(k, width - 1) * ERG_BLOCK, rows, k < width ? side : BEFORE);
    arms[1] = arms[2] = vector_of(K(0), K(0), K(0));
    arms_between(arms, &frame, at, (int)ERG_MIN(width, 4));
}

ERG_FN real energy_of_rows(const struct erg_job *job, struct change change, struct erg_row_unit unit, uint32_t row,
                           uint32_t rows, int side)
{
    if (unit.kind == ERG_UNIT_CUSTOM_ROWS)
        return energy_of_custom_rows(job, change, unit, row, rows, side);
    const int32_t *sites = sites_of(job) + unit.sites + row;
    const scalar *values = reals_of(job) + unit.values + row;
    const uint32_t width = erg__row_width(unit.kind);
    struct vector arms[3];
    struct bonded terms[2];
    find_changed_arms(arms, job, change, sites, width, rows, side);
    if (unit.kind == ERG_UNIT_CMAPS) {
        struct dihedral angles[2];
        angles[0] = dihedral_of(arms[0], arms[1], arms[2]);
        find_changed_arms(arms, job, change, sites + 4 * ERG_BLOCK, 4, rows, side);
        angles[1] = dihedral_of(arms[0], arms[1], arms[2]);
        cmap_term(terms, angles, reals_of(job), load_indices(sites + 8 * ERG_BLOCK), load_real(values));
        return terms[0].energy;
    }
    const real least = K(unit.kind == ERG_UNIT_EXCEPTIONS ? ERG_CLASH_DISTANCE * ERG_CLASH_DISTANCE : 0);
    const real electric = row_term(job, terms, arms, values, unit.harmonics, unit.kind, (int)width);
    return either(less(square(arms[0]), least), K(INFINITY), terms[0].energy + electric);
}

ERG_APART void add_unit_of_rows(const struct erg_job *job, struct change change, struct erg_atom_rows named,
                                uint32_t index)
{
    const struct erg_row_unit unit = ((const union erg_unit *)tables_of(job))[named.unit].rows;
    const bool takes_all = are_consecutive(moved_of(job, change), change.count);
    if (takes_all)
        named.rows = UINT32_MAX >> (ERG_BLOCK - unit.count);
    integers sum = no_sum();
    EACH_ROW (row, unit.count) {
        const uint32_t rows = named.rows >> row;
        const word_lanes sides = sides_of_rows(job, change, sites_of(job) + unit.sites + row, erg__width_of_unit(unit),
                                               rows, takes_all ? 0 : index);
        struct parts parts = parts_after(K(0));
        NOT_UNROLLED
        for (int side = BEFORE; side <= AFTER; side++) {
            const mask counts = has_bit(sides, side);
            parts.energy[BEFORE] = parts.energy[AFTER];
            parts.stiff[BEFORE] = parts.stiff[AFTER];
            parts.energy[AFTER] = count_threads(some(counts))
                                      ? kept_if(counts, energy_of_rows(job, change, unit, row, rows, side))
                                      : K(0);
            parts.stiff[AFTER] = kept_if(less(K(STIFF_ROW_ENERGY), parts.energy[AFTER]), parts.energy[AFTER]);
        }
        add_parts(totals_of(job, change), &sum, parts);
    }
    hand_in_sum(totals_of(job, change), sum);
}

/* The moved atoms' units of rows are dealt out in turn, from the last of the units that share them. */
ERG_FN void add_rows(const struct erg_job *job, struct change change)
{
    const struct moved *moved = moved_of(job, change);
    uint32_t ahead = change.units - 1U - change.rank;
    for (uint32_t index = 0; index < change.count; index++) {
        const uint32_t first = moved[index].first_rows, count = moved[index].end_rows - first;
        for (; ahead < count; ahead += change.units) {
            const struct erg_atom_rows named =
                ((const struct erg_atom_rows *)(sites_of(job) + chain_of(job)->rows))[first + ahead];
            if (named.earliest <= moved[0].atom || !are_consecutive(moved, change.count))
                add_unit_of_rows(job, change, named, index);
        }
        ahead -= count;
    }
}
