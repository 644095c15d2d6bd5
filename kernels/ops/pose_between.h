/* What lies between the ligand and the receptor, besides the units that the plan has for it: the pairs that a search
 * finds, and the ligand in the receptor's kept field.
 *
 * Only the receptor is sorted. The ligand's atoms then take the last slots, as guests: clusters that lie in no column.
 * So they find every neighbour in the receptor, and nobody finds them. */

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

ERG_APART void meet_between(const struct erg_job *job, struct erg_step step)
{
    const struct erg_pose_plan *poses = poses_of(job);
    const uint32_t guests = poses->guest_count, blocks = ERG_CEIL_DIV(poses->ligand_atoms, ERG_BLOCK);
    const uint32_t units = guests + blocks * erg__field_parts(&job->binding.plan);
    for (uint32_t turn = unit_rank(), u = step.item + step.items * turn; u < units;
         turn += UNITS_AT_ONCE, u = step.item + step.items * turn) {
        if (u >= guests)
            feel_field(job, (u - guests) % blocks * ERG_BLOCK, (u - guests) / blocks);
        else if (!gives_up(job, turn))
            run_cluster(job, cluster_of_guest(job, u), ERG_UNIT_PAIRS, true);
    }
}
