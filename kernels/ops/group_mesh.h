/* The reciprocal sum, by group. It is quadratic in the charges, so an atom's share is half its charge times the
 * potential. Round 0 has every atom's potential. Round g + 1 has group g's alone, which gives a row of the matrix. */

ERG_FN real half_mesh_potential(const struct erg_job *job, const struct erg_mesh *mesh, struct position at)
{
    struct stencil s[3];
    find_stencils(s, mesh, at);
    const word a_plane = (word)mesh->size[1] * mesh->size[2], points = mesh->size[0] * a_plane;
    real potential = K(0);
    NOT_UNROLLED
    for (uint32_t a = 0; a < ERG_SPLINE_ORDER; a++) {
        const word_lanes along = s[0].offset[0] + a * a_plane, offset = lesser_word(along, along - points);
        real plane = K(0);
        UNROLLED_FOR_REGISTERS
        for (int b = 0; b < ERG_SPLINE_ORDER; b++) {
            real line = K(0);
            UNROLLED
            for (int c = 0; c < ERG_SPLINE_ORDER; c++)
                line = fused(gather_real(potential_of(job, mesh), offset + s[1].offset[b] + s[2].offset[c]),
                             s[2].spline.weight[c], line);
            plane = fused(line, s[1].spline.weight[b], plane);
        }
        potential = fused(plane, entry_of(s[0].spline.weight, a), potential);
    }
    return K(0.5) * potential;
}

/* From some of the waves, which are half of all. */
ERG_FN real half_wave_potential(const struct erg_job *job, const struct erg_mesh *mesh, struct position at,
                                size_t first)
{
    const scalar *numbers = reals_of(job) + mesh->line_columns, *weighed = spectrum_of(job, mesh, 0);
    const size_t waves = mesh->lines;
    real potential = K(0), sine, cosine;
    NOT_UNROLLED
    for (size_t k = first; k < ERG_MIN(first + ERG_WAVES_A_SHARE, waves); k++) {
        phase_of(vector_of(splat(numbers[k]), splat(numbers[waves + k]), splat(numbers[2 * waves + k])), at, &sine,
                 &cosine);
        potential = potential + fused(splat(weighed[k]), cosine, splat(weighed[waves + k]) * sine);
    }
    return potential;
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
            const real half = plan->mesh_count ? half_mesh_potential(job, mesh, at)
                                               : half_wave_potential(job, mesh, at, (size_t)turn * ERG_WAVES_A_SHARE);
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
