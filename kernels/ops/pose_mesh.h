/* The meshes' part of a look. The ligand's atoms feel the receptor's kept potential, and each other through the Green's
 * function, as a trial's do (change_mesh.h). Here a lane takes a whole pair, and its gradient too. */

/* Along one axis, each distance from another atom's points to an atom's own: how much of it there is, that amount's
 * slope as the atom moves, and its offset in the Green's function. */
struct spans {
    real weight[MESH_SPAN], slope[MESH_SPAN];
    word_lanes offset[MESH_SPAN];
};

ERG_FN void find_pair_spans(struct spans *spans, word_lanes own, word_lanes other, uint32_t size, uint32_t stride)
{
    const struct spline a = spline_of(past_first_point(own, size)), b = spline_of(past_first_point(other, size));
    word_lanes distance = first_point(own, size) - first_point(other, size);
    distance = lesser_word(distance, distance + size) - PADDING;
    distance = lesser_word(distance, distance + size);
    UNROLLED
    for (int d = 0; d < MESH_SPAN; d++) {
        real weight = K(0), slope = K(0);
        UNROLLED
        for (int j = 0; j < ERG_SPLINE_ORDER; j++) {
            const int i = d - PADDING + j;
            if (i < 0 || i >= ERG_SPLINE_ORDER)
                continue;
            weight = fused(a.weight[i], b.weight[j], weight);
            slope = fused(a.slope[i], b.weight[j], slope);
        }
        spans->weight[d] = weight;
        spans->slope[d] = slope;
        spans->offset[d] = distance * stride;
        distance = lesser_word(distance + 1, distance + 1 - size);
    }
}

/* At `own`, of a unit weight at each lane's `other`. The gradient is by mesh spacings. */
ERG_APART struct field green_field(const scalar *green, const struct erg_mesh *mesh, const word *own,
                                   struct position other)
{
    struct spans spans[3];
    uint32_t stride = 1;
    NOT_UNROLLED
    for (int axis = 2; axis >= 0; stride *= mesh->size[axis--])
        find_pair_spans(&spans[axis], splat_word(own[axis]),
                        axis == 0   ? other.x
                        : axis == 1 ? other.y
                                    : other.z,
                        mesh->size[axis], stride);
    struct field field = no_field();
    NOT_UNROLLED
    for (int x = 0; x < MESH_SPAN; x++) {
        struct field plane = no_field();
        NOT_UNROLLED
        for (int y = 0; y < MESH_SPAN; y++) {
            const word_lanes start = spans[0].offset[x] + spans[1].offset[y];
            real line = K(0), slope = K(0);
            UNROLLED
            for (int z = 0; z < MESH_SPAN; z++) {
                const real value = gather_real(green, start + spans[2].offset[z]);
                line = fused(value, spans[2].weight[z], line);
                slope = fused(value, spans[2].slope[z], slope);
            }
            add_line(&plane, line, slope, spans[1].weight[y], spans[1].slope[y]);
        }
        add_plane(&field, plane, spans[0].weight[x], spans[0].slope[x]);
    }
    return field;
}

/* Of all the atoms of a pose, at one of them. It is spread over the lanes. */
ERG_FN struct field ligand_field(const struct erg_job *job, uint32_t m, const word *positions, const word *own)
{
    const struct erg_pose_plan *poses = poses_of(job);
    const struct erg_mesh *mesh = &job->binding.plan.meshes[m];
    const struct cell cell = cell_of(job, false);
    struct field all = no_field();
    NOT_UNROLLED
    for (uint32_t first = 0; first < poses->ligand_atoms; first += LANES_A_UNIT) {
        const word_lanes at = 3 * lesser_word(lane_numbers() + first, splat_word(poses->ligand_atoms - 1));
        const struct position others = { gather_words(positions, at), gather_words(positions + 1, at),
                                         gather_words(positions + 2, at) };
        const struct field field = green_field((const scalar *)(job->area + poses->greens_at[m]), mesh, own, others);
        const real weight = ligand_weights(job, mesh, first);
        all.value = fused(field.value, weight, all.value);
        all.gradient = plus_scaled(all.gradient, field.gradient, weight);
    }
    all.gradient = by_nanometres(&cell, mesh, all.gradient);
    return all;
}

/* Before the group's pairs. Each word that it adds to has the same thread as there. */
ERG_APART void meet_meshes(const struct erg_job *job, struct pose_group group)
{
    const word *pose = group.positions - (size_t)3 * (group.first_place - poses_of(job)->ligand_first);
    NOT_UNROLLED
    for (uint32_t turn = 0; turn < group.count * job->binding.plan.mesh_count; turn++) {
        const uint32_t k = turn % group.count, m = turn / group.count;
        const struct erg_mesh *mesh = &job->binding.plan.meshes[m];
        const word *own = group.positions + (size_t)3 * k;
        const scalar weight = weights_of(job, mesh)[pose_order(job)[group.first_place + k]] * (scalar)mesh->step;
        if (weight == 0)
            continue;
        const struct field kept = kept_field(job, m, position_of(own)), inside = ligand_field(job, m, pose, own);
        const scalar internal = weight * total_of(inside.value) / 2;
        EACH_THREAD (once, 1) {
            group.partial[ERG_POSE_INTERACTION] += (double)(weight * LANE(kept.value, 0));
            group.partial[ERG_POSE_INTERNAL] += (double)internal;
        }
        const struct vector gradient = plus_scaled(inside.gradient, kept.gradient, kept_if(is_lane(0), K(1)));
        if (job_has(job, ERG_WITH_FORCES))
            add_member_force(group, k, scaled(gradient, splat(-weight)));
    }
}
