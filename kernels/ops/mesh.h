/* Between atoms and meshes: spreading charges as integers, and gathering forces from the potential. A mesh is laid
 * out [x][y][z]. */

struct stencil {
    struct spline spline;
    word_lanes offset[ERG_SPLINE_ORDER]; /* of each point along this axis, in the whole mesh */
};

/* A coordinate times the size has the first point in its high word, and how far past it the atom is in its low one. */
ERG_FN struct stencil stencil_of(word_lanes coordinate, uint32_t size, uint32_t stride)
{
    const word half_range = (word)1 << (WORD_BITS - 1), low_half = ((word)1 << WORD_BITS / 2) - 1;
    word_lanes first =
        ((coordinate >> WORD_BITS / 2) * size + ((coordinate & low_half) * size >> WORD_BITS / 2)) >> WORD_BITS / 2;
    struct stencil stencil = { spline_of(fused(to_real(coordinate * size - half_range), K(1 / WORD_RANGE), K(0.5))),
                               { first } };
    UNROLLED
    for (uint32_t k = 0; k < ERG_SPLINE_ORDER; k++)
        stencil.offset[k] = lesser_word(first + k, first + k - size) * stride;
    return stencil;
}

ERG_FN void find_stencils(struct stencil stencils[3], const struct erg_mesh *mesh, struct position at)
{
    stencils[0] = stencil_of(at.x, mesh->size[0], mesh->size[1] * mesh->size[2]);
    stencils[1] = stencil_of(at.y, mesh->size[1], mesh->size[2]);
    stencils[2] = stencil_of(at.z, mesh->size[2], 1);
}

struct footprint {
    alignas(16) scalar weight[3][ERG_SPLINE_ORDER]; /* The first axis carries the charge. */
    alignas(16) uint32_t offset[3][ERG_SPLINE_ORDER];
};

/* Lanes hold the atoms from `row` on, of a unit that has at most ERG_CLUSTER. */
ERG_FN void note_footprints(const struct erg_job *job, const struct erg_mesh *mesh, uint32_t row, struct position at,
                            struct which which)
{
    struct footprint *footprints = (struct footprint *)unit_memory(job);
    struct stencil stencils[3];
    find_stencils(stencils, mesh, at);
    real charge = load_which(reals_of(job) + mesh->weights, which);
    UNROLLED
    for (int k = 0; k < 3 * ERG_SPLINE_ORDER; k++) {
        const int axis = k / ERG_SPLINE_ORDER, point = k % ERG_SPLINE_ORDER;
        real weight = axis ? stencils[axis].spline.weight[point] : charge * stencils[axis].spline.weight[point];
        for (uint32_t lane = 0; lane < LANES && row + lane < ERG_CLUSTER; lane++) {
            footprints[row + lane].weight[axis][point] = LANE(weight, lane);
            footprints[row + lane].offset[axis][point] = (uint32_t)LANE(stencils[axis].offset[point], lane);
        }
    }
}

ERG_FN void add_footprints(const struct erg_job *job, const struct erg_mesh *mesh, uint32_t count)
{
    const struct footprint *footprints = (const struct footprint *)unit_memory(job);
    unit_sync();
    for (uint32_t atom = 0; atom < count; atom++)
        if (footprints[atom].weight[0][2] != 0)
            add_footprint(job, job->sums + mesh->charges, footprints[atom].weight, footprints[atom].offset);
    unit_sync();
}

ERG_APART void spread_in_order(const struct erg_job *job, uint32_t first, uint32_t count)
{
    for (uint32_t m = 0; m < job->binding.plan.mesh_count; m++) {
        const struct erg_mesh *mesh = &job->binding.plan.meshes[m];
        EACH_ROW (row, count)
            note_footprints(job, mesh, row, load_positions(positions_of(job) + (size_t)3 * (first + row)),
                            atoms_from(first + row));
        add_footprints(job, mesh, count);
    }
}

/* Slots past the last hold stale words, which must not be taken for atoms. */
ERG_APART void spread_sorted(const struct erg_job *job, uint32_t first, uint32_t count)
{
    for (uint32_t m = 0; m < job->binding.plan.mesh_count; m++) {
        const struct erg_mesh *mesh = &job->binding.plan.meshes[m];
        EACH_ROW (row, count) {
            struct quads place = load_quads(cells_of(job).places + (size_t)4 * (first + row));
            word_lanes atoms = lesser_word(place.part[3], splat_word(job->binding.plan.atoms - 1));
            note_footprints(job, mesh, row, position_in(place), atoms_named(atoms));
        }
        add_footprints(job, mesh, count);
    }
}

ERG_FN scalar *potential_of(const struct erg_job *job, const struct erg_mesh *mesh)
{
    return (scalar *)((int64_t *)(gang_scratch(job) + ERG_SUMS_AT) + mesh->charges);
}

/* The gradient of the potential, by mesh spacings. */
ERG_FN struct vector interpolate_gradient(const scalar *potential, const struct stencil s[3])
{
    struct vector gradient = vector_of(K(0), K(0), K(0));
    UNROLLED_FOR_REGISTERS
    for (int a = 0; a < ERG_SPLINE_ORDER; a++) {
        real plane = K(0), by_y = K(0), by_z = K(0);
        UNROLLED_FOR_REGISTERS
        for (int b = 0; b < ERG_SPLINE_ORDER; b++) {
            real line = K(0), slope = K(0);
            UNROLLED
            for (int c = 0; c < ERG_SPLINE_ORDER; c++) {
                real value = gather_real(potential, s[0].offset[a] + s[1].offset[b] + s[2].offset[c]);
                line = fused(value, s[2].spline.weight[c], line);
                slope = fused(value, s[2].spline.slope[c], slope);
            }
            plane = fused(line, s[1].spline.weight[b], plane);
            by_y = fused(line, s[1].spline.slope[b], by_y);
            by_z = fused(slope, s[1].spline.weight[b], by_z);
        }
        gradient =
            vector_of(fused(plane, s[0].spline.slope[a], gradient.x), fused(by_y, s[0].spline.weight[a], gradient.y),
                      fused(by_z, s[0].spline.weight[a], gradient.z));
    }
    return gradient;
}

ERG_APART void gather_forces(const struct erg_job *job, uint32_t first, uint32_t count)
{
    const struct cell cell = cell_of(job, false);
    for (uint32_t m = 0; m < job->binding.plan.mesh_count; m++) {
        const struct erg_mesh *mesh = &job->binding.plan.meshes[m];
        EACH_ROW (row, count) {
            struct stencil stencils[3];
            find_stencils(stencils, mesh, load_positions(positions_of(job) + (size_t)3 * (first + row)));
            struct vector by = interpolate_gradient(potential_of(job, mesh), stencils);
            by = reciprocal_vector(&cell, by.x * K(mesh->size[0]), by.y * K(mesh->size[1]), by.z * K(mesh->size[2]));
            add_force_in_line(job, first + row,
                              scaled(by, load_real(reals_of(job) + mesh->weights + first + row) * K(-mesh->step)));
        }
    }
}
