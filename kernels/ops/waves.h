/* The reciprocal sum of plain Ewald, over half of the wave vectors: structure factors, energies, then forces. It
 * borrows the first mesh's places: its words, after the sums', are all the real parts and then all the imaginary ones.
 * A phase is exact, since whole wave numbers times fixed-point fractions wrap by themselves. */

ERG_FN word_lanes signed_steps(real wave_number)
{
    return whole_part(wave_number + K(ERG_MAX_WAVES)) - ERG_MAX_WAVES;
}

ERG_FN void phase_of(struct vector wave, struct position at, real *sine, real *cosine)
{
    word_lanes turn = signed_steps(wave.x) * at.x + signed_steps(wave.y) * at.y + signed_steps(wave.z) * at.z;
    sine_and_cosine(to_real(turn) * K(1 / WORD_RANGE), sine, cosine);
}

ERG_FN struct vector load_waves(const struct erg_job *job, const struct erg_mesh *mesh, uint32_t first)
{
    const scalar *numbers = reals_of(job) + mesh->line_columns + first;
    return vector_of(load_real(numbers), load_real(numbers + mesh->lines),
                     load_real(numbers + (size_t)2 * mesh->lines));
}

ERG_FN void sum_waves(const struct erg_job *job, const struct erg_mesh *mesh, struct erg_span_unit unit)
{
    EACH_ROW (row, ERG_BLOCK) {
        const struct vector waves = load_waves(job, mesh, unit.first + row);
        real re = K(0), im = K(0), sine, cosine;
        for (uint32_t atom = unit.other; atom < unit.other + unit.others; atom++) {
            if (has_absences(job) && !atom_is_present(job, atom))
                continue;
            phase_of(waves, position_of(positions_of(job) + (size_t)3 * atom), &sine, &cosine);
            re = fused(splat(weights_of(job, mesh)[atom]), cosine, re);
            im = fused(splat(weights_of(job, mesh)[atom]), sine, im);
        }
        const integers words[2] = { to_integers(re), to_integers(im) };
        add_lines(job, job->sums + 2 * sums_coarse(job) + unit.first + row, mesh->lines, words, 2);
    }
}

ERG_FN void weigh_waves(const struct erg_job *job, const struct erg_mesh *mesh, struct erg_span_unit unit)
{
    const struct cell cell = cell_of(job, false);
    struct wave_sums sums = { K(0), no_tensor() };
    EACH_ROW (row, ERG_BLOCK) {
        const int64_t *words = finished_sum(job, 0, 0) + 2 * sums_coarse(job) + unit.first + row;
        real re = load_integers(words) * K(mesh->step), im = load_integers(words + mesh->lines) * K(mesh->step);
        struct wave wave = wave_of(job, &cell, false, load_waves(job, mesh, unit.first + row));
        real power = K(2) * fused(re, re, im * im);
        sums.energy = fused(K(0.5) * wave.influence.value, power, sums.energy);
        add_wave_virial(&sums.virial, wave, power);
        store_real(spectrum_of(job, mesh, 0) + unit.first + row, wave.influence.value * re);
        store_real(spectrum_of(job, mesh, 0) + mesh->lines + unit.first + row, wave.influence.value * im);
    }
    end_waves(job, false, &sums);
}

/* Of `count` weighed waves from `first`, and their mirrors. */
ERG_FN struct field field_of_waves(const struct erg_job *job, const scalar *weighed, struct position at, size_t first,
                                   size_t count)
{
    const struct erg_mesh *mesh = job->binding.plan.meshes;
    const struct cell cell = cell_of(job, false);
    const scalar *numbers = reals_of(job) + mesh->line_columns;
    struct vector push = vector_of(K(0), K(0), K(0));
    real half = K(0), sine, cosine;
    for (size_t k = first; k < first + count; k++) {
        struct vector wave =
            vector_of(splat(numbers[k]), splat(numbers[mesh->lines + k]), splat(numbers[2 * (size_t)mesh->lines + k]));
        const real re = splat(weighed[k]), im = splat(weighed[mesh->lines + k]);
        phase_of(wave, at, &sine, &cosine);
        half = half + fused(re, cosine, im * sine);
        push = plus_scaled(push, wave, fused(re, sine, -(im * cosine)));
    }
    const struct field field = { K(2) * half, scaled(reciprocal_vector(&cell, push.x, push.y, push.z), K(-4 * M_PI)) };
    return field;
}

ERG_FN void push_atoms(const struct erg_job *job, const struct erg_mesh *mesh, struct erg_span_unit unit)
{
    EACH_ROW (row, unit.count) {
        const struct position at = load_positions(positions_of(job) + (size_t)3 * (unit.first + row));
        const struct field field = field_of_waves(job, spectrum_of(job, mesh, 0), at, unit.other, unit.others);
        add_force_in_line(job, unit.first + row,
                          scaled(field.gradient, load_real(weights_of(job, mesh) + unit.first + row) * K(-mesh->step)));
    }
}

ERG_APART void run_waves(const struct erg_job *job, struct erg_span_unit unit)
{
    const struct erg_mesh *mesh = job->binding.plan.meshes;
    if (unit.kind == ERG_UNIT_WAVE_SUMS)
        sum_waves(job, mesh, unit);
    else if (unit.kind == ERG_UNIT_WAVE_ENERGIES)
        weigh_waves(job, mesh, unit);
    else
        push_atoms(job, mesh, unit);
}
