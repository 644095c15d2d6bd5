/* The reciprocal sum, by group. It is quadratic in the charges, so an atom's share is half its charge times the
 * potential. Round 0 has every atom's potential. Round g + 1 has group g's alone, which gives a row of the matrix. */

/* Of one mesh, or of one share of the waves. */
ERG_FN real potential_of_turn(const struct erg_job *job, const struct erg_mesh *mesh, struct position at, size_t turn)
{
    const size_t first = turn * ERG_WAVES_A_SHARE;
    if (!job->binding.plan.mesh_count)
        return field_of_waves(job, spectrum_of(job, mesh, 0), at, first,
                              ERG_MIN(mesh->lines - first, ERG_WAVES_A_SHARE))
            .value;
    struct stencil stencils[3];
    find_stencils(stencils, mesh, at);
    return interpolate(potential_of(job, mesh), mesh, stencils, 0, ERG_SPLINE_ORDER).value;
}

/* Two groups get half of their energy in the round of each. */
ERG_APART void gather_shares(const struct erg_job *job, struct erg_step step)
{
    const struct erg_plan *plan = &job->binding.plan;
    const uint32_t blocks = ERG_CEIL_DIV(plan->atoms, ERG_BLOCK);
    const uint32_t turns = plan->mesh_count ? plan->mesh_count : ERG_CEIL_DIV(plan->meshes[0].lines, ERG_WAVES_A_SHARE);
    for (uint32_t u = step.item + step.items * unit_rank(); u < blocks * turns; u += step.items * UNITS_AT_ONCE) {
        const uint32_t first = u % blocks * ERG_BLOCK, turn = u / blocks;
        const struct erg_mesh *mesh = plan->meshes + (plan->mesh_count ? turn : 0);
        EACH_ROW (row, ERG_BLOCK) {
            const word_lanes atoms = lane_numbers() - thread_rank() + (first + row);
            const struct position at = load_positions(positions_of(job) + (size_t)3 * (first + row));
            const real half = K(0.5) * potential_of_turn(job, mesh, at, turn);
            const real share = kept_if(below(atoms, splat_word(plan->atoms)),
                                       half * load_real(weights_of(job, mesh) + first + row) * K(mesh->step));
            const bool dispersion = mesh != plan->meshes;
            real parts[ERG_GROUP_PARTS] = { dispersion ? share : K(0), dispersion ? K(0) : share, K(0), K(0) };
            if (step.frame)
                add_between(job, load_indices(groups_of(job) + first + row), step.frame - 1, parts, 2);
            else
                add_to_atoms(job, atoms, share);
        }
    }
}
