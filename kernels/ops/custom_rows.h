/* Units of a custom force's rows. A row has points, which are sites or centroids. The inputs of its code are measured
 * among them, and the slopes that come out become their forces. */

struct custom_rows {
    const struct erg_custom_plan *force;
    struct row_frame frame;
    bool nearest; /* Its points never wrap, and yet it takes the nearest images. */
    struct position at[ERG_MAX_WIDTH];
};

/* A site that wraps gives any of its images. */
ERG_FN struct vector place_of(const struct row_frame *frame, struct position at)
{
    const struct position zero = { splat_word(0), splat_word(0), splat_word(0) };
    return separation(&frame->cell, frame->sheared, at, zero);
}

ERG_FN void start_custom_rows(struct custom_rows *rows, const struct erg_job *job, struct erg_row_unit unit)
{
    rows->force = custom_force(job, unit.force);
    rows->frame = frame_of_rows(job, unit);
    rows->nearest = unit.whole && rows->force->periodic;
}

ERG_FN struct vector box_vector(const struct erg_job *job, uint32_t which)
{
    const struct cell cell = cell_of(job, false);
    const real z = K(which == 2), y = fused(z, cell.z_to_y, K(which == 1));
    const real x = fused(z, cell.z_to_x, fused(y, cell.y_to_x, K(which == 0)));
    return scaled(vector_of(x * cell.step.x, y * cell.step.y, z * cell.step.z), K(WORD_RANGE));
}

ERG_FN real part_along(struct vector v, uint32_t axis)
{
    return axis == 0 ? v.x : axis == 1 ? v.y : v.z;
}

ERG_FN struct vector nearest_in_box(const struct erg_job *job, struct vector d)
{
    UNROLLED
    for (int axis = 2; axis >= 0; axis--) {
        const struct vector side = box_vector(job, (uint32_t)axis);
        const real per_side = reciprocal(part_along(side, (uint32_t)axis));
        d = plus_scaled(d, side, -LIBRARY(floor)(fused(part_along(d, (uint32_t)axis), per_side, K(0.5))));
    }
    return d;
}

ERG_RARE struct vector nearest_image(const struct erg_job *job, struct vector d)
{
    return nearest_in_box(job, d);
}

ERG_FN void find_nearest_arms(struct vector arms[3], const struct erg_job *job, int points)
{
    UNROLLED
    for (int k = 0; k < 3; k++)
        if (k + 1 < points)
            arms[k] = nearest_image(job, arms[k]);
}

/* 2, 3 or 4. */
ERG_FN int points_of(struct erg_geometric_input input)
{
    return input.kind - ERG_IN_DISTANCE + 2;
}

ERG_FN void find_input_arms(struct vector arms[3], const struct erg_job *job, const struct custom_rows *rows,
                            struct erg_geometric_input input)
{
    struct position at[4];
    UNROLLED
    for (int k = 0; k < 4; k++)
        at[k] = rows->at[k < points_of(input) ? input.of[k] : 0];
    arms[1] = arms[2] = vector_of(K(0), K(0), K(0));
    arms_between(arms, &rows->frame, at, points_of(input));
    if (rows->nearest)
        find_nearest_arms(arms, job, points_of(input));
}

/* The vector that a coordinate or a part of the box belongs to. */
ERG_FN struct vector vector_of_input(const struct erg_job *job, const struct custom_rows *rows,
                                     struct erg_geometric_input input)
{
    if (input.kind == ERG_IN_BOX)
        return box_vector(job, input.of[0]);
    return place_of(&rows->frame, rows->at[input.of[0]]);
}

ERG_FN real measure_input(const struct erg_job *job, const struct custom_rows *rows, struct erg_geometric_input input)
{
    if (input.kind > ERG_IN_DIHEDRAL)
        return part_along(vector_of_input(job, rows, input), input.of[1]);
    struct vector arms[3];
    find_input_arms(arms, job, rows, input);
    if (input.kind == ERG_IN_DISTANCE)
        return kept_if(are_apart(square(arms[0])), LIBRARY(sqrt)(square(arms[0])));
    if (input.kind == ERG_IN_ANGLE)
        return corner_of(arms[0], arms[1]).angle;
    const struct dihedral d = dihedral_of(arms[0], arms[1], arms[2]);
    return arc_tangent(d.sine, d.cosine);
}

ERG_FN const struct erg_geometric_input *inputs_of(const struct erg_job *job, const struct erg_custom_plan *force)
{
    return (const struct erg_geometric_input *)(sites_of(job) + force->inputs);
}

/* With the points in place. `values` is the first lane's, in its unit. */
ERG_INNER void fill_slots(const struct erg_job *job, const struct custom_rows *rows, const scalar *values, real *slots)
{
    const struct erg_custom_plan *force = rows->force;
    for (uint32_t k = 0; k < force->columns; k++)
        slots[force->input_count + k] = load_real(values + (size_t)k * ERG_BLOCK);
    NOT_UNROLLED
    for (uint32_t k = 0; k < force->input_count; k++)
        slots[k] = measure_input(job, rows, inputs_of(job, force)[k]);
}

/* The box keeps its form only under a shear of x by y or z, or of y by z. So if the force reads the box, those give the
 * virial's other parts. */
ERG_FN void add_place_virial(struct tensor *virial, const struct erg_custom_plan *force, struct vector place,
                             struct vector pull)
{
    add_product(virial, pull, scaled(place, K(force->reads_box ? 1 : 0.5)));
    add_product(virial, scaled(place, K(force->reads_box ? 0 : 0.5)), pull);
}

ERG_FN void push_coordinate(const struct erg_job *job, const struct custom_rows *rows, struct erg_geometric_input input,
                            real slope, struct vector *forces, struct tensor *virial)
{
    const uint32_t axis = input.of[1];
    const struct vector force = scaled(vector_of(K(axis == 0), K(axis == 1), K(axis == 2)), -slope);
    if (input.kind == ERG_IN_COORDINATE)
        forces[input.of[0]] = plus_scaled(forces[input.of[0]], force, K(1));
    if (wants_virial(job))
        add_place_virial(virial, rows->force, vector_of_input(job, rows, input), force);
}

ERG_FN void push_points(const struct erg_job *job, const struct custom_rows *rows, struct erg_geometric_input input,
                        real slope, struct vector *forces, struct tensor *virial)
{
    struct vector arms[3];
    struct bonded term;
    find_input_arms(arms, job, rows, input);
    term.force[2] = term.force[3] = vector_of(K(0), K(0), K(0));
    if (input.kind == ERG_IN_DISTANCE) {
        distance_forces(&term, arms[0], slope * inverse_root(square(arms[0])));
    } else if (input.kind == ERG_IN_ANGLE) {
        const struct corner corner = corner_of(arms[0], arms[1]);
        angle_forces(&term, &corner, slope);
    } else {
        const struct dihedral d = dihedral_of(arms[0], arms[1], arms[2]);
        dihedral_forces(&term, &d, slope);
    }
    UNROLLED
    for (int k = 0; k < 4; k++)
        if (k < points_of(input))
            forces[input.of[k]] = plus_scaled(forces[input.of[k]], term.force[k], K(1));
    if (wants_virial(job))
        add_row_virial(virial, arms, &term, points_of(input));
}

/* A centroid's members, which the unit's lanes share. */
struct centroid {
    const int32_t *members;
    const scalar *weights;
    uint32_t count;
};

ERG_FN struct centroid centroid_of(const struct erg_job *job, const struct erg_custom_plan *force, int32_t set)
{
    const int32_t *starts = sites_of(job) + force->centroids + set;
    const struct centroid centroid = { sites_of(job) + force->members + starts[0],
                                       reals_of(job) + force->weights + starts[0], (uint32_t)(starts[1] - starts[0]) };
    return centroid;
}

ERG_FN mask is_lane(uint32_t lane)
{
    return below(lane_numbers() - lane, splat_word(1));
}

/* `sets` has one for each of the unit's `count` lanes. A lane's weight becomes 0 if a member is absent. */
ERG_INNER struct position find_centroids(const struct erg_job *job, const struct erg_custom_plan *force,
                                         const int32_t *sets, uint32_t count, real *weight)
{
    struct position centres = { splat_word(0), splat_word(0), splat_word(0) };
    const struct cell steps = { { K(1), K(1), K(1) }, K(0), K(0), K(0) };
    for (uint32_t lane = 0; lane < count; lane++) {
        const struct centroid centroid = centroid_of(job, force, sets[lane]);
        const struct position first = position_of(positions_of(job) + (size_t)3 * centroid.members[0]);
        struct vector sum = vector_of(K(0), K(0), K(0));
        real absent = K(0);
        for (uint32_t done = 0; done < centroid.count; done += LANES_A_UNIT) {
            const int32_t *members = centroid.members + done + thread_rank();
            const mask exists = below(lane_numbers() + done, splat_word(centroid.count));
            sum = plus_scaled(sum, steps_between(&steps, false, gather_positions(positions_of(job), members), first),
                              kept_if(exists, load_real(centroid.weights + done + thread_rank())));
            if (has_absences(job))
                absent = absent + kept_if(exists, K(1) - to_real(rows_present(job, members, 1)));
        }
        const word shift[3] = { (word)to_integer(total_of(sum.x)), (word)to_integer(total_of(sum.y)),
                                (word)to_integer(total_of(sum.z)) };
        centres.x += word_if(is_lane(lane), first.x + shift[0]);
        centres.y += word_if(is_lane(lane), first.y + shift[1]);
        centres.z += word_if(is_lane(lane), first.z + shift[2]);
        if (has_absences(job) && total_of(absent) > 0)
            *weight = either(is_lane(lane), K(0), *weight);
    }
    return centres;
}

ERG_INNER void push_centroids(const struct erg_job *job, const struct erg_custom_plan *force, const int32_t *sets,
                              uint32_t count, struct vector forces)
{
    for (uint32_t lane = 0; lane < count; lane++) {
        const struct centroid centroid = centroid_of(job, force, sets[lane]);
        const struct vector whole = vector_of(splat(total_of(kept_if(is_lane(lane), forces.x))),
                                              splat(total_of(kept_if(is_lane(lane), forces.y))),
                                              splat(total_of(kept_if(is_lane(lane), forces.z))));
        for (uint32_t done = thread_rank(); done < centroid.count; done += LANES_A_UNIT)
            scatter_force(job, ERG_SUM_X, centroid.members + done, (int)(centroid.count - done),
                          scaled(whole, load_real(centroid.weights + done)));
    }
}

/* `sites` is that of the unit's first lane, and `rows` are left from there. */
ERG_FN void push_point(const struct erg_job *job, const struct erg_custom_plan *force, const int32_t *sites,
                       uint32_t rows, struct vector pull, bool centroids)
{
    if (centroids)
        push_centroids(job, force, sites, ERG_MIN(rows, LANES_A_UNIT), pull);
    else
        scatter_force(job, ERG_SUM_X, sites + thread_rank(), (int)(rows - thread_rank()), pull);
}

/* `first` is the first row that the unit's lanes now hold. */
ERG_APART void push_rows(const struct erg_job *job, const struct custom_rows *rows, struct erg_row_unit unit,
                         uint32_t first, const real *slots)
{
    const struct erg_custom_plan *force = rows->force;
    struct vector forces[ERG_MAX_WIDTH];
    struct tensor virial = no_tensor();
    for (uint32_t k = 0; k < unit.width; k++)
        forces[k] = vector_of(K(0), K(0), K(0));
    NOT_UNROLLED
    for (uint32_t k = 0; k < force->input_count; k++) {
        const struct erg_geometric_input input = inputs_of(job, force)[k];
        const real slope = sound_slope(slots[force->result_slot + 1 + k]) * slots[WEIGHT_SLOT];
        if (input.kind > ERG_IN_DIHEDRAL)
            push_coordinate(job, rows, input, slope, forces, &virial);
        else
            push_points(job, rows, input, slope, forces, &virial);
    }
    NOT_UNROLLED
    for (uint32_t k = 0; k < unit.width; k++)
        push_point(job, force, sites_of(job) + unit.sites + (size_t)k * ERG_BLOCK + first, unit.count - first,
                   forces[k], force->centroids);
    if (wants_virial(job))
        add_virial(job, virial);
}

ERG_FN void load_custom_rows(const struct erg_job *job, struct custom_rows *rows, struct erg_row_unit unit,
                             uint32_t first, real *slots)
{
    const struct erg_custom_plan *force = rows->force;
    const int32_t *sites = sites_of(job) + unit.sites + first;
    real *weight = &slots[WEIGHT_SLOT];
    *weight = kept_if(below(lane_numbers() + first, splat_word(unit.count)), K(1));
    for (size_t k = 0; k < unit.width; k++)
        rows->at[k] = force->centroids ? find_centroids(job, force, sites + k * ERG_BLOCK,
                                                        ERG_MIN(unit.count - first, LANES_A_UNIT), weight)
                                       : gather_positions(positions_of(job), sites + k * ERG_BLOCK + thread_rank());
    if (has_absences(job) && !force->centroids)
        *weight = *weight * to_real(rows_present(job, sites + thread_rank(), unit.width));
    fill_slots(job, rows, reals_of(job) + unit.values + first + thread_rank(), slots);
}

ERG_APART void run_custom_rows(const struct erg_job *job, struct erg_row_unit unit)
{
    if (unit.sharer && !parts_asked(job))
        return;
    struct custom_rows rows;
    start_custom_rows(&rows, job, unit);
    const struct erg_custom_plan *force = rows.force;
    alignas(16) alignas(real) real slots[MACHINE_SLOTS];
    real energy = K(0);
    for (uint32_t first = 0; first < unit.count; first += LANES_A_UNIT) {
        load_custom_rows(job, &rows, unit, first, slots);
        if (runs_states(job, force)) {
            run_states(job, force, slots, unit.sharer, force->sharers, 1);
            continue;
        }
        energy = energy + run_force(job, force, slots, 1);
        if (job_has(job, ERG_WITH_FORCES))
            push_rows(job, &rows, unit, first, slots);
    }
    add_custom_energy(job, force, energy);
}
