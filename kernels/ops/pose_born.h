/* The GB and surface terms of a complex, from the kept receptor's own screening and what a pose adds to it. The pose
 * is the job's frame. Every share of it works out all the radii, and then takes some of the tiles. */

#define BORN_ROWS 4                        /* that each lane holds, so that they share a column's loads */
#define BORN_COLUMNS (ERG_DOUBLES ? 1 : 4) /* whose loads are in flight at once */
#define FORESEEN_POINTS 512                /* that a worker can fetch ahead in one go */

ERG_FN scalar *pose_radii(const struct erg_job *job)
{
    return (scalar *)job->scratch;
}

ERG_FN int64_t *ligand_screening(const struct erg_job *job)
{
    return (int64_t *)(job->scratch + poses_of(job)->ligand_screening_at);
}

ERG_FN struct born_point *points_from(const struct erg_job *job, uint32_t place)
{
    const struct erg_pose_plan *poses = poses_of(job);
    return place < poses->ligand_first
               ? (struct born_point *)(job->area + poses->points_at) + place
               : (struct born_point *)(job->scratch + poses->ligand_points_at) + (place - poses->ligand_first);
}

/* Where the piece that a place belongs to ends. */
ERG_FN uint32_t end_of_piece(const struct erg_pose_plan *poses, uint32_t place)
{
    return place < poses->ligand_first ? poses->receptor_atoms : poses->ligand_first + poses->ligand_atoms;
}

ERG_FN struct which atoms_at(const struct erg_job *job, uint32_t place)
{
    return atoms_named(load_indices(pose_order(job) + place + thread_rank()));
}

/* Leaves the screening of the lanes' places among the radii, and adds what the receptor's do to the ligand. */
ERG_INNER void screen_places(const struct erg_job *job, uint32_t first)
{
    const struct erg_pose_plan *poses = poses_of(job);
    const struct sweep sweep = { ERG_UNIT_BORN_SUMS,
                                 job->binding.plan.features & (ERG_HAS_HCT | ERG_HAS_TANH | ERG_HAS_NECKS), false };
    const bool of_receptor = first < poses->ligand_first;
    const word_lanes places = lane_numbers() + first;
    const mask listed = below(places, splat_word(end_of_piece(poses, first)));
    struct tally tally = start_tally(job);
    struct atom row, column;
    struct gains gains = no_gains();
    row.at = of_receptor ? load_kept(kept_receptor(job) + kept_index(first) + thread_rank()).at
                         : positions_named(job, word_if(listed, places - poses->ligand_first));
    row.value[NECK_CLASS] = column.value[NECK_CLASS] = K(0);
    load_gb_values(&row, job, sweep, atoms_at(job, first));
    NOT_UNROLLED
    for (uint32_t k = 0; k < poses->ligand_atoms; k++) {
        const int32_t atom = pose_order(job)[poses->ligand_first + k];
        column.at = position_of(positions_of(job) + (size_t)3 * k);
        column.value[SCALED] = splat(column_of(job, ERG_GB_SCALED)[atom]);
        column.value[INNER] = splat(column_of(job, ERG_GB_INNER)[atom]);
        column.value[CLOSE_SQUARED] = splat(column_of(job, ERG_GB_CLOSE_SQUARED)[atom]);
        if (sweep_has(sweep, ERG_HAS_NECKS))
            column.value[NECK_CLASS] = splat(column_of(job, ERG_GB_NECK_CLASS)[atom]);
        const mask exists = listed & below(splat_word(0), places ^ (poses->ligand_first + k));
        struct gains by_receptor = no_gains();
        const struct pair pair = { &row, &column, &gains, &by_receptor, exists, exists };
        meet(sweep, &tally, pair);
        const scalar screening = total_of(by_receptor.sum);
        /* Only a clash is out of range. */
        EACH_THREAD (once, of_receptor && fabs((double)screening) < ERG_COARSE_STEP)
            add_total(ligand_screening(job) + k, to_integer(screening * (scalar)ERG_FINE_STEPS));
    }
    store_real(pose_radii(job) + first + thread_rank(), gains.sum);
}

/* Turns the lanes' screening into radii. Returns their surface term, or infinity if one has no radius. */
ERG_FN double settle_radii(const struct erg_job *job, uint32_t first)
{
    const struct erg_pose_plan *poses = poses_of(job);
    const uint32_t own = first + thread_rank();
    const struct which which = atoms_at(job, first);
    const mask listed = below(lane_numbers() + first, splat_word(end_of_piece(poses, first)));
    const real before =
        first < poses->ligand_first
            ? load_real((const scalar *)(job->area + poses->screening_at) + own)
            : load_integers(ligand_screening(job) + (own - poses->ligand_first)) * K(1 / ERG_FINE_STEPS);
    const struct born_radius born = born_radii_from(job, job->binding.plan.features, which,
                                                    kept_if(listed, before + load_real(pose_radii(job) + own)));
    const struct dielectric none = { K(0), K(0) };
    const struct born_self self =
        born_self_term(born.inverse, K(0), none, load_column(job, ERG_GB_INVERSE_RADIUS, which),
                       load_column(job, ERG_GB_SURFACE, which));
    store_real(pose_radii(job) + own, born.radius);
    return (double)total_of(either(less(K(0), born.inverse), kept_if(listed, self.surface), K(INFINITY)));
}

ERG_FN void meet_born_column(struct sweep sweep, struct tally *tally, const struct atom rows[BORN_ROWS],
                             const struct vector places[BORN_ROWS], struct born_point point, scalar radius)
{
    const mask all = below(splat_word(0), splat_word(1));
    struct gains unused = no_gains();
    struct atom column;
    column.value[GB_CHARGE] = splat(point.charge);
    column.value[BORN] = splat(radius);
    column.value[INVERSE_BORN] = reciprocal(column.value[BORN]);
    UNROLLED
    for (uint32_t k = 0; k < BORN_ROWS; k++) {
        const struct pair pair = { &rows[k], &column, &unused, &unused, all, all };
        const struct vector apart =
            vector_of(places[k].x - splat(point.x), places[k].y - splat(point.y), places[k].z - splat(point.z));
        (void)born_pair(sweep, tally, pair, square(apart));
    }
}

/* Every row with every column, so a tile on the diagonal has each pair twice, and each atom with itself. */
ERG_FN double born_tile(const struct erg_job *job, struct sweep sweep, uint32_t first_row, uint32_t first_column)
{
    const struct born_point *columns = points_from(job, first_column);
    const scalar *radii = pose_radii(job);
    const uint32_t count = ERG_MIN(end_of_piece(poses_of(job), first_column) - first_column, ERG_BORN_TILE);
    struct tally tally = start_tally(job);
    double energy = 0;
    NOT_UNROLLED
    for (uint32_t first = first_row; first < first_row + ERG_BORN_TILE; first += BORN_ROWS * LANES_A_UNIT) {
        const word *row_points = (const word *)points_from(job, first);
        struct atom rows[BORN_ROWS];
        struct vector places[BORN_ROWS];
        UNROLLED
        for (uint32_t k = 0; k < BORN_ROWS; k++) {
            const struct quads point = load_ascending_quads(row_points, lane_numbers() + k * LANES_A_UNIT);
            places[k] =
                vector_of(real_of_bits(point.part[0]), real_of_bits(point.part[1]), real_of_bits(point.part[2]));
            rows[k].value[GB_CHARGE] = real_of_bits(point.part[3]);
            rows[k].value[BORN] = load_real(radii + (first + k * LANES_A_UNIT + thread_rank()));
            rows[k].value[INVERSE_BORN] = reciprocal(rows[k].value[BORN]);
        }
        tally.gb = K(0);
        NOT_UNROLLED
        for (uint32_t index = 0; index < count; index += BORN_COLUMNS) {
            struct born_point points[BORN_COLUMNS];
            scalar column_radii[BORN_COLUMNS];
            UNROLLED
            for (uint32_t k = 0; k < BORN_COLUMNS; k++) {
                points[k] = (columns + index)[k];
                column_radii[k] = (radii + first_column + index)[k];
            }
            UNROLLED
            for (uint32_t k = 0; k < BORN_COLUMNS; k++)
                meet_born_column(sweep, &tally, rows, places, points[k], column_radii[k]);
        }
        energy += (double)total_of(tally.gb);
    }
    return first_row == first_column ? energy / 2 : energy;
}

ERG_INNER double fresh_born_tile(const struct erg_job *job, uint32_t first_row, uint32_t first_column)
{
    const struct sweep sweep = { ERG_UNIT_PAIRS, ERG_HAS_GB, false };
    return born_tile(job, sweep, first_row, first_column);
}

ERG_INNER double salted_born_tile(const struct erg_job *job, uint32_t first_row, uint32_t first_column)
{
    const struct sweep sweep = { ERG_UNIT_PAIRS, ERG_HAS_GB | ERG_HAS_SALT, false };
    return born_tile(job, sweep, first_row, first_column);
}

/* For the whole worker. Each unit gets its own part of the share's energy. */
ERG_FN double solvate_pose(const struct erg_job *job, uint32_t share)
{
    const struct erg_pose_plan *poses = poses_of(job);
    const uint32_t stride = UNITS_AT_ONCE * LANES_A_UNIT, turns = poses->shares * UNITS_AT_ONCE;
    EACH_OF_WORKER (k, poses->places - poses->ligand_first) {
        const bool exists = k < poses->ligand_atoms;
        ligand_screening(job)[k] = 0;
        points_from(job, poses->ligand_first)[k] = born_point_of(job, positions_of(job) + (exists ? 3 * k : 0),
                                                                 pose_order(job)[poses->ligand_first + k], exists);
    }
    for (uint32_t place = 0; place < poses->ligand_first; place += FORESEEN_POINTS)
        foresee(points_from(job, place),
                ERG_MIN(poses->ligand_first - place, FORESEEN_POINTS) * (uint32_t)sizeof(struct born_point));
    worker_sync();
    for (uint32_t first = unit_rank() * LANES_A_UNIT; first < poses->places; first += stride)
        if (first < end_of_piece(poses, first))
            screen_places(job, first);
    worker_sync();
    double surface = 0;
    for (uint32_t first = unit_rank() * LANES_A_UNIT; first < poses->places; first += stride)
        surface += settle_radii(job, first);
    worker_sync();
    double energy = share ? 0 : surface;
    for (uint32_t column = 0, row = unit_rank() * poses->shares + share; column < poses->places;
         column += ERG_BORN_TILE) {
        for (; row * ERG_BORN_TILE <= column; row += turns)
            energy += job->binding.plan.features & ERG_HAS_SALT ? salted_born_tile(job, row * ERG_BORN_TILE, column)
                                                                : fresh_born_tile(job, row * ERG_BORN_TILE, column);
        row -= column / ERG_BORN_TILE + 1;
    }
    return energy;
}
