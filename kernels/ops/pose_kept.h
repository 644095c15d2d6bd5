/* The plan for poses, and the receptor as a slot's area keeps it. */

ERG_FN const struct erg_pose_plan *poses_of(const struct erg_job *job)
{
    return (const struct erg_pose_plan *)operation_of(job);
}

ERG_FN const int32_t *pose_order(const struct erg_job *job)
{
    return sites_of(job) + poses_of(job)->order;
}

/* For the whole worker, while nobody is reading the job. Follow it with worker_sync(). */
ERG_FN void use_sort(struct erg_job *job, enum erg_sort sort)
{
    EACH_OF_WORKER (once, 1) {
        job->binding.plan.cells = poses_of(job)->cells[sort];
        job->binding.plan.slot_sums = poses_of(job)->slot_sums[sort];
    }
}

ERG_FN const float *narrow_charges(const struct erg_job *job)
{
    return (const float *)(sites_of(job) + poses_of(job)->narrow_charges);
}

/* An atom as GB's pairs see it, in nm from the frame's origin. */
struct born_point {
    alignas(16) scalar x;
    scalar y, z, charge;
};

/* Padding has no charge. */
ERG_FN struct born_point born_point_of(const struct erg_job *job, const word at[3], int32_t atom, bool exists)
{
    const scalar *steps = cell_words_of(job) + ERG_CELL_STEP_X;
    struct born_point point = { (scalar)(signed_word)at[0] * steps[0], (scalar)(signed_word)at[1] * steps[1],
                                (scalar)(signed_word)at[2] * steps[2],
                                exists ? column_of(job, ERG_GB_CHARGE)[atom] : 0 };
    return point;
}

/* Each ERG_BLOCK places have their columns together. */
ERG_FN scalar *kept_receptor(const struct erg_job *job)
{
    return (scalar *)(job->area + poses_of(job)->kept_at);
}

ERG_FN uint32_t kept_index(uint32_t place)
{
    return place / ERG_BLOCK * (ERG_KEPT_COLUMNS * ERG_BLOCK) + place % ERG_BLOCK;
}

/* A pose meets a reciprocal sum only in doubles, which spares the narrow variants that code. */
ERG_FN bool has_fields(const struct erg_job *job)
{
    return ERG_DOUBLES && job->binding.plan.features & ERG_HAS_EWALD;
}

/* For one unit. It lists the sorted atoms, with no gaps, over the links that the sort has done with. */
ERG_FN void list_sorted(const struct erg_job *job)
{
    const struct cells cells = cells_of(job);
    const uint32_t clusters = cells.members[0];
    for (uint32_t first = 0, listed = 0; first < clusters; first += UNIT_THREADS) {
        const uint32_t cluster = first + thread_rank(),
                       count = cluster < clusters ? cells.members[1 + cluster] % 16 : 0;
        const uint32_t start = listed + total_before_thread(count);
        for (uint32_t k = 0; k < count; k++)
            cells.links[start + k] = (uint32_t)cells.places[(size_t)4 * (cluster * ERG_CLUSTER + k) + 3];
        listed = from_thread(start + count, UNIT_THREADS - 1);
    }
}

/* Where a look skips what is out of reach, the atoms are kept in the order of the sort, so that lanes agree. */
ERG_FN void keep_receptor(const struct erg_job *job)
{
    const struct erg_pose_plan *poses = poses_of(job);
    const uint32_t sorted = has_fields(job) && job->binding.plan.cells.clusters ? poses->receptor_atoms : 0;
    if (sorted && unit_rank() == 0)
        list_sorted(job);
    worker_sync();
    EACH_OF_WORKER (place, poses->ligand_first) {
        const int32_t atom = place < sorted ? (int32_t)cells_of(job).links[place] : pose_order(job)[place];
        const word *at = positions_of(job) + (size_t)3 * atom;
        scalar *kept = kept_receptor(job) + kept_index((uint32_t)place);
        for (size_t k = 0; k < 3; k++) {
            memcpy(kept + k * ERG_BLOCK, at + k, sizeof *kept);
            kept[(3 + k) * ERG_BLOCK] = column_of(job, ERG_CHARGE + (int)k)[atom];
        }
        if (!ERG_DOUBLES)
            kept[(size_t)(3 + CHARGE) * ERG_BLOCK] = (scalar)narrow_charges(job)[place];
        if (!(job->binding.plan.features & ERG_HAS_GB))
            continue;
        ((scalar *)(job->area + poses->screening_at))[place] = read_sum(job, ERG_SUM_SCREENING, (uint32_t)atom);
        ((struct born_point *)(job->area + poses->points_at))[place] =
            born_point_of(job, at, atom, place < poses->receptor_atoms);
    }
}

/* Copies the potentials that the round has made, or its weighed waves, to those places in the area. */
ERG_FN void keep_fields(const struct erg_job *job, struct erg_step step, const uint32_t at[2])
{
    const struct erg_plan *plan = &job->binding.plan;
    NOT_UNROLLED
    for (uint32_t m = 0; m < 2; m++) {
        const scalar *from =
            plan->mesh_count ? potential_of(job, &plan->meshes[m]) : spectrum_of(job, &plan->meshes[m], 0);
        scalar *to = (scalar *)(job->area + at[m]);
        EACH_WORD (k, erg__field_reals(plan, m), step, unit_rank())
            to[k] = from[k];
    }
}

/* One part of the kept receptor's field. */
ERG_APART struct field kept_field(const struct erg_job *job, uint32_t part, struct position at)
{
    const struct erg_plan *plan = &job->binding.plan;
    const uint32_t m = plan->mesh_count ? part : 0, first = part * ERG_FIELD_WAVES;
    const struct erg_mesh *mesh = &plan->meshes[m];
    const scalar *kept = (const scalar *)(job->area + poses_of(job)->fields_at[m]);
    if (!plan->mesh_count)
        return field_of_waves(job, kept, at, first, ERG_MIN(mesh->lines - first, ERG_FIELD_WAVES));
    const struct cell cell = cell_of(job, false);
    struct stencil stencils[3];
    find_stencils(stencils, mesh, at);
    struct field field = interpolate(kept, mesh, stencils, 0, ERG_SPLINE_ORDER);
    field.gradient = by_nanometres(&cell, mesh, field.gradient);
    return field;
}

/* What the ligand's atoms from `first` on weigh on a mesh or a wave. Lanes past the last weigh nothing. */
ERG_FN real ligand_weights(const struct erg_job *job, const struct erg_mesh *mesh, uint32_t first)
{
    const struct erg_pose_plan *poses = poses_of(job);
    const word_lanes atoms = load_indices(pose_order(job) + poses->ligand_first + first + thread_rank());
    return kept_if(below(lane_numbers() + first, splat_word(poses->ligand_atoms)),
                   gather_real(weights_of(job, mesh), atoms) * K(mesh->step));
}
