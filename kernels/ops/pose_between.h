/* What lies between the ligand and the receptor, besides the units that the plan has for it: the pairs that a search
 * finds, and the ligand in the receptor's kept field.
 *
 * The ligand's atoms take the last slots of the receptor's kept sort, as guests: clusters that lie in no column. So
 * they find every neighbour in the receptor, and nobody finds them. */

/* Deals things to the units of a phase's items. */
/* NOLINTBEGIN(bugprone-macro-parentheses): the first argument is a name to declare. */
#define EACH_TURN(k, count, step)                                                                                      \
    for (uint32_t k = (step).item + (step).items * unit_rank(); (k) < (count); (k) += (step).items * UNITS_AT_ONCE)
/* NOLINTEND(bugprone-macro-parentheses) */

ERG_FN uint32_t cluster_of_guest(const struct erg_job *job, uint32_t guest)
{
    return job->binding.plan.cells.clusters - poses_of(job)->guest_count + guest;
}

ERG_FN void seat_guests(const struct erg_job *job, struct erg_step step)
{
    const struct erg_pose_plan *poses = poses_of(job);
    const struct cells cells = cells_of(job);
    const uint32_t *size = job->binding.plan.cells.size, *starts = (const uint32_t *)sites_of(job) + poses->guests;
    EACH_WORD (k, (size_t)poses->guest_count * ERG_CLUSTER, step, unit_rank()) {
        const uint32_t guest = (uint32_t)(k / ERG_CLUSTER), member = (uint32_t)(k % ERG_CLUSTER);
        const uint32_t cluster = cluster_of_guest(job, guest), count = starts[guest + 1] - starts[guest];
        if (member == 0)
            cells.members[1 + cluster] = size[0] * size[1] * 16 + count;
        if (member < count)
            fill_slot(&cells, cluster * ERG_CLUSTER + member,
                      slot_entry_of(job, (uint32_t)pose_order(job)[poses->ligand_first + starts[guest] + member]));
    }
}

/* For a block of the ligand's atoms, from `first`. */
ERG_FN void feel_field(const struct erg_job *job, uint32_t first, uint32_t part)
{
    const struct erg_pose_plan *poses = poses_of(job);
    const uint32_t m = job->binding.plan.mesh_count ? part : 0, count = ERG_MIN(poses->ligand_atoms - first, ERG_BLOCK);
    real energy = K(0);
    EACH_ROW (row, count) {
        const int32_t *atoms = pose_order(job) + poses->ligand_first + first + row;
        const real weight = ligand_weights(job, &job->binding.plan.meshes[m], first + row - thread_rank());
        const struct field field = kept_field(job, part, gather_positions(positions_of(job), atoms));
        energy = fused(weight, field.value, energy);
        if (job_has(job, ERG_WITH_FORCES))
            scatter_force(job, ERG_SUM_X, atoms, (int)count - (int)row, scaled(field.gradient, -weight));
    }
    add_energy(job, m ? ERG_TERM_LJ : ERG_TERM_COULOMB, energy);
}

ERG_APART void feel_fields(const struct erg_job *job, struct erg_step step)
{
    const uint32_t blocks = ERG_CEIL_DIV(poses_of(job)->ligand_atoms, ERG_BLOCK);
    EACH_TURN (unit, blocks * erg__field_parts(&job->binding.plan), step)
        feel_field(job, unit % blocks * ERG_BLOCK, unit / blocks);
}

ERG_APART void meet_guests(const struct erg_job *job, struct erg_step step, int kind)
{
    const uint32_t sharers = job->binding.plan.cells.sharers;
    EACH_TURN (share, poses_of(job)->guest_count * sharers, step)
        if (!gives_up(job, share / step.items))
            run_cluster(job, cluster_of_guest(job, share / sharers) * sharers + share % sharers, kind, true);
}
