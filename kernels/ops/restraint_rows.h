/* Units of a custom force that is a restraint (protocol/compiled.h). They are laid out as any custom force's rows are,
 * and then have their points once more, in the measure's order. All that says where to load from is in the unit. */

/* The lanes' rows, measured. With one point, the first arm runs to it from the anchor. */
struct restrained {
    struct vector arms[3], anchor;
    struct corner corner;
    struct dihedral dihedral;
    real inverse_r, measure, k, rest;
    mask counts;
};

#define EACH_POINT(k, points) UNROLLED for (int k = 0; (k) < 4; (k)++) if ((k) < (points)) /* NOLINT */

/* `first` is the first row that the unit's lanes now hold. */
ERG_FN void locate_restrained(struct restrained *rows, const struct erg_job *job, struct erg_row_unit unit,
                              uint32_t first, const int points, const bool centroids)
{
    const struct erg_custom_plan *force = custom_force(job, unit.force);
    const struct row_frame frame = frame_of_rows(job, unit);
    const int32_t *sites = sites_of(job) + unit.sites + points * ERG_BLOCK + first;
    const scalar *values = reals_of(job) + unit.values + first + thread_rank();
    struct position at[4];
    real weight = K(1);
    rows->k = load_real(values + ERG_STIFFNESS * ERG_BLOCK);
    rows->rest = load_real(values + ERG_REST * ERG_BLOCK);
    UNROLLED
    for (int k = 0; k < 4; k++)
        at[k] = k && k >= points ? at[0]
                : centroids      ? find_centroids(job, force, sites + k * ERG_BLOCK,
                                                  ERG_MIN(unit.count - first, LANES_A_UNIT), &weight)
                                 : gather_positions(positions_of(job), sites + k * ERG_BLOCK + thread_rank());
    rows->arms[1] = rows->arms[2] = rows->anchor = vector_of(K(0), K(0), K(0));
    if (points == 1) {
        values += ERG_ANCHOR * ERG_BLOCK;
        rows->anchor = vector_of(load_real(values), load_real(values + ERG_BLOCK), load_real(values + 2 * ERG_BLOCK));
        rows->arms[0] = minus(place_of(&frame, at[0]), rows->anchor);
        if (force->reads_box)
            rows->arms[0] = nearest_in_box(job, rows->arms[0]);
    } else {
        arms_between(rows->arms, &frame, at, points);
        if (centroids && unit.whole && force->periodic)
            find_nearest_arms(rows->arms, job, points);
    }
    if (!centroids && has_absences(job))
        weight = to_real(rows_present(job, sites + thread_rank(), points));
    rows->counts = below(lane_numbers() + first, splat_word(unit.count)) & less(K(0), weight);
}

ERG_FN void measure_restrained(struct restrained *rows, const int points)
{
    if (points <= 2) {
        const real r2 = square(rows->arms[0]);
        rows->inverse_r = inverse_root(r2);
        rows->measure = r2 * rows->inverse_r;
    } else if (points == 3) {
        rows->corner = corner_of(rows->arms[0], rows->arms[1]);
        rows->measure = rows->corner.angle;
    } else {
        rows->dihedral = dihedral_of(rows->arms[0], rows->arms[1], rows->arms[2]);
        rows->measure = arc_tangent(rows->dihedral.sine, rows->dihedral.cosine);
    }
}

ERG_FN struct well well_of(const struct restrained *rows, const struct erg_restraint *form, scalar shift,
                           const int points)
{
    real excess = rows->measure - (rows->rest + splat(shift));
    if (points == 4)
        excess = wrapped_angle(excess, K(form->period), K(form->turns));
    return harmonic_well(excess, K(form->side), rows->k);
}

ERG_FN void push_restrained(const struct restrained *rows, const struct erg_job *job, struct erg_row_unit unit,
                            uint32_t first, real slope, const int points, const bool centroids)
{
    const struct erg_custom_plan *force = custom_force(job, unit.force);
    const int32_t *sites = sites_of(job) + unit.sites + points * ERG_BLOCK + first;
    struct bonded term;
    term.force[2] = term.force[3] = vector_of(K(0), K(0), K(0));
    if (points <= 2)
        distance_forces(&term, rows->arms[0], slope * rows->inverse_r);
    else if (points == 3)
        angle_forces(&term, &rows->corner, slope);
    else
        dihedral_forces(&term, &rows->dihedral, slope);
    EACH_POINT(k, points)
    push_point(job, force, sites + k * ERG_BLOCK, unit.count - first, term.force[k], centroids);
    if (!wants_virial(job))
        return;
    struct tensor virial = no_tensor();
    if (points == 1)
        add_place_virial(&virial, force, plus_scaled(rows->anchor, rows->arms[0], K(1)), term.force[0]);
    else
        add_row_virial(&virial, rows->arms, &term, points);
    add_virial(job, virial);
}

ERG_FN void add_restrained_states(const struct restrained *rows, const struct erg_job *job, struct erg_row_unit unit,
                                  const int points)
{
    const struct erg_custom_plan *force = custom_force(job, unit.force);
    const struct erg_variables *variables = &job->binding.plan.variables;
    const uint32_t states = ERG_MIN(extras_asked(job), variables->states);
    NOT_UNROLLED
    for (uint32_t state = unit.sharer; state < states; state += force->sharers) {
        const scalar *uniforms = machine_of(job, force).uniforms + (size_t)state * variables->a_state;
        const struct well well = well_of(rows, &force->restraint, uniforms[ERG_SHIFT], points);
        add_extra(job, state, kept_if(rows->counts, splat(uniforms[ERG_SCALE]) * well.energy));
    }
}

ERG_RARE void add_restraint_derivatives(const struct erg_job *job, const struct erg_custom_plan *force, real by_scale,
                                        real by_shift, mask counts)
{
    const struct erg_derivative *derivatives = (const struct erg_derivative *)(sites_of(job) + force->derivatives);
    const scalar *rates = machine_of(job, force).uniforms;
    for (uint32_t k = 0; k < force->derivative_count; k++) {
        rates += ERG_RESTRAINT_UNIFORMS;
        add_extra(job, job->binding.plan.custom_count + derivatives[k].parameter,
                  kept_if(counts, fused(splat(rates[ERG_SCALE]), by_scale, splat(rates[ERG_SHIFT]) * by_shift)));
    }
}

ERG_FN void restraint_rows(const struct erg_job *job, struct erg_row_unit unit, const int points, const bool centroids)
{
    const struct erg_custom_plan *force = custom_force(job, unit.force);
    const scalar *uniforms = machine_of(job, force).uniforms;
    const scalar scale = force->varies ? uniforms[ERG_SCALE] : 1, shift = force->varies ? uniforms[ERG_SHIFT] : 0;
    real energy = K(0);
    EACH_ROW (row, unit.count) {
        const uint32_t first = row - thread_rank();
        struct restrained rows;
        locate_restrained(&rows, job, unit, first, points, centroids);
        measure_restrained(&rows, points);
        if (runs_states(job, force)) {
            add_restrained_states(&rows, job, unit, points);
            continue;
        }
        const struct well well = well_of(&rows, &force->restraint, shift, points);
        const real slope = splat(scale) * well.slope;
        energy = energy + kept_if(rows.counts, splat(scale) * well.energy);
        if (force->varies && extras_asked(job) > job->binding.plan.custom_count)
            add_restraint_derivatives(job, force, well.energy, -slope, rows.counts);
        if (job_has(job, ERG_WITH_FORCES))
            push_restrained(&rows, job, unit, first, kept_if(rows.counts, sound_slope(slope)), points, centroids);
    }
    add_custom_energy(job, force, energy);
}

/* Finding centroids takes so long that one loop may serve every measure. */
ERG_APART void run_restrained_centroids(const struct erg_job *job, struct erg_row_unit unit)
{
    restraint_rows(job, unit, unit.width, true);
}

ERG_APART void run_restraint_rows(const struct erg_job *job, struct erg_row_unit unit)
{
    if (unit.sharer && !parts_asked(job))
        return;
    if (unit.native == ERG_RESTRAINED_CENTROIDS)
        run_restrained_centroids(job, unit);
    else if (unit.width == 1)
        restraint_rows(job, unit, 1, false);
    else if (unit.width == 2)
        restraint_rows(job, unit, 2, false);
    else if (unit.width == 3)
        restraint_rows(job, unit, 3, false);
    else
        restraint_rows(job, unit, 4, false);
}
