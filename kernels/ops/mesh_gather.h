/* Gathering the forces on atoms from a mesh's potential. */

ERG_FN scalar *potential_of(const struct erg_job *job, const struct erg_mesh *mesh)
{
    return (scalar *)(gang_scratch(job) + mesh->potential_at);
}

/* Entry `index` of a stencil's. A device keeps them in registers, which have no index. */
ERG_FN real entry_of(const real *entries, uint32_t index)
{
    real entry = entries[LANES == 1 ? 0 : index];
    UNROLLED
    for (uint32_t k = 1; LANES == 1 && k < ERG_SPLINE_ORDER; k++)
        entry = k == index ? entries[k] : entry;
    return entry;
}

/* A potential and its gradient. */
struct field {
    real value;
    struct vector gradient;
};

ERG_FN struct field no_field(void)
{
    const struct field none = { K(0), { K(0), K(0), K(0) } };
    return none;
}

/* Adds a plane's field, whose gradient is along y and z, with its spline's weight and slope along x. */
ERG_FN void add_plane(struct field *field, struct field plane, real weight, real slope)
{
    field->value = fused(plane.value, weight, field->value);
    field->gradient =
        vector_of(fused(plane.value, slope, field->gradient.x), fused(plane.gradient.y, weight, field->gradient.y),
                  fused(plane.gradient.z, weight, field->gradient.z));
}

/* The same for a line of a plane, with its value and its slope along z. */
ERG_FN void add_line(struct field *plane, real line, real by_z, real weight, real slope)
{
    plane->value = fused(line, weight, plane->value);
    plane->gradient.y = fused(line, slope, plane->gradient.y);
    plane->gradient.z = fused(by_z, weight, plane->gradient.z);
}

/* For a gradient by mesh spacings. */
ERG_FN struct vector by_nanometres(const struct cell *cell, const struct erg_mesh *mesh, struct vector by)
{
    return reciprocal_vector(cell, by.x * K(mesh->size[0]), by.y * K(mesh->size[1]), by.z * K(mesh->size[2]));
}

ERG_FN struct field field_of_plane(const scalar *potential, const struct stencil s[3], word_lanes offset)
{
    struct field plane = no_field();
    UNROLLED_FOR_REGISTERS
    for (int b = 0; b < ERG_SPLINE_ORDER; b++) {
        real line = K(0), slope = K(0);
        FETCH_LINE(values, potential, offset + s[1].offset[b], s[2].offset);
        UNROLLED
        for (int c = 0; c < ERG_SPLINE_ORDER; c++) {
            real value = FETCHED_POINT(values, c);
            line = fused(value, s[2].spline.weight[c], line);
            slope = fused(value, s[2].spline.slope[c], slope);
        }
        add_line(&plane, line, slope, s[1].spline.weight[b], s[1].spline.slope[b]);
    }
    return plane;
}

/* From some of the planes that the stencil covers. The gradient is by mesh spacings. */
ERG_FN struct field interpolate(const scalar *potential, const struct erg_mesh *mesh, const struct stencil s[3],
                                uint32_t first, uint32_t planes)
{
    const word points = mesh->size[0] * mesh->size[1] * mesh->size[2], a_plane = mesh->size[1] * mesh->size[2];
    struct field field = no_field();
    NOT_UNROLLED
    for (uint32_t a = first; a < first + planes; a++) {
        const word_lanes along = s[0].offset[0] + a * a_plane, offset = lesser_word(along, along - points);
        add_plane(&field, field_of_plane(potential, s, offset), entry_of(s[0].spline.weight, a),
                  entry_of(s[0].spline.slope, a));
    }
    return field;
}

ERG_FN struct vector force_in(struct field field, const struct cell *cell, const struct erg_mesh *mesh, real weight)
{
    return scaled(by_nanometres(cell, mesh, field.gradient), weight * K(-mesh->step));
}

/* The whole worker adds one plane's part of the forces, to atoms that are not sorted. That spares a phase. */
ERG_INNER void gather_on_plane(const struct erg_job *job, const struct erg_mesh *mesh, uint32_t x)
{
    const struct cell cell = cell_of(job, false);
    const struct candidates candidates = all_candidates(job);
    for (uint32_t first = 0; first < candidates.count; first += mesh->batch) {
        const struct touching touching = find_touching(job, mesh, x, &candidates, first);
        for (uint32_t done = 0; done < touching.count; done += LANES_A_UNIT) {
            const int32_t *named = touching.list + done + thread_rank();
            const word_lanes atoms =
                word_if(below(lane_numbers() + done, splat_word(touching.count)), load_indices(named));
            const real weight = gather_real(weights_of(job, mesh), atoms);
            FETCH_WORDS(place, candidates.places, atoms * candidates.stride);
            const struct position at = { FETCHED_WORD(place, 0), FETCHED_WORD(place, 1), FETCHED_WORD(place, 2) };
            const word_lanes past = points_past(at.x, mesh->size[0], x);
            struct stencil s[3];
            find_stencils(s, mesh, at);
            struct field field = no_field();
            add_plane(&field, field_of_plane(potential_of(job, mesh), s, splat_word(x * mesh->size[1] * mesh->size[2])),
                      entry_by_lane(s[0].spline.weight, past), entry_by_lane(s[0].spline.slope, past));
            scatter_force(job, ERG_SUM_X, named, (int)(touching.count - done - thread_rank()),
                          force_in(field, &cell, mesh, weight));
        }
        worker_sync();
    }
}

/* Where atoms are sorted, `first` is a slot: neighbours read the same lines of the potential. */
ERG_APART void gather_forces(const struct erg_job *job, struct erg_span_unit unit)
{
    const struct erg_plan *plan = &job->binding.plan;
    const uint32_t first = unit.first;
    const struct cell cell = cell_of(job, false);
    const uint32_t end = plan->slot_sums ? cells_of(job).members[0] * ERG_CLUSTER : plan->atoms;
    for (uint32_t m = 0; first < end && m < plan->mesh_count; m++) {
        const struct erg_mesh *mesh = &plan->meshes[m];
        EACH_ROW (row, unit.count) {
            const word_lanes index = lane_numbers() - thread_rank() + (first + row);
            word_lanes atoms = index;
            struct position at;
            if (plan->slot_sums) {
                const struct quads place = load_ascending_quads(cells_of(job).places, index);
                at = position_in(place);
                /* Slots past the end hold anything, so they stand for the atom that has no charge. */
                atoms = word_if(below(index, splat_word(end)), place.part[3] - plan->atoms) + plan->atoms;
            } else {
                at = load_positions(positions_of(job) + (size_t)3 * (first + row));
            }
            struct stencil stencils[3];
            find_stencils(stencils, mesh, at);
            const struct field field = interpolate(potential_of(job, mesh), mesh, stencils, unit.other, unit.others);
            const struct vector by = force_in(field, &cell, mesh, gather_real(weights_of(job, mesh), atoms));
            const real force[3] = { by.x, by.y, by.z };
            add_in_line(job, plan->slot_sums ? (int)plan->slot_sums : ERG_SUM_X, 3, first + row, force);
        }
    }
}
