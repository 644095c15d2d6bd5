/* The reciprocal sum of PME. One worker spreads the charges of a plane and transforms it along z and y, keeping half
 * the spectrum. Pieces of lines are then transformed along x, weighted, and for forces sent back. The way back is the
 * same transform of the conjugate, whose result is real. The spectrum is laid out [x][y][z][2]. */

struct wave_sums {
    real energy;
    struct tensor virial;
};

struct wave {
    struct vector m;
    struct influence influence; /* over the volume */
};

ERG_FN struct wave wave_of(const struct erg_job *job, const struct cell *cell, bool dispersion, struct vector numbers)
{
    struct vector m = reciprocal_vector(cell, numbers.x, numbers.y, numbers.z);
    struct influence influence = dispersion ? dispersion_influence(square(m), constant_of(job, ERG_DISPERSION_ALPHA))
                                            : coulomb_influence(square(m), constant_of(job, ERG_ALPHA));
    mask counts = less(K(dispersion ? 0 : 0.5), square(numbers));
    real inverse_volume = splat(cell_words_of(job)[ERG_CELL_INVERSE_VOLUME]);
    struct wave wave = {
        m, { kept_if(counts, influence.value * inverse_volume), kept_if(counts, influence.slope * inverse_volume) }
    };
    return wave;
}

/* A wave's energy is half of `power` times its influence. */
ERG_FN void add_wave_virial(struct tensor *virial, struct wave wave, real power)
{
    add_product(virial, wave.m, scaled(wave.m, wave.influence.slope * power));
    UNROLLED
    for (int k = 0; k < 3; k++)
        virial->part[k] = fused(K(0.5) * wave.influence.value, power, virial->part[k]);
}

ERG_FN void end_waves(const struct erg_job *job, bool dispersion, const struct wave_sums *sums)
{
    add_energy(job, dispersion ? ERG_TERM_LJ : ERG_TERM_COULOMB, sums->energy);
    if (wants_virial(job))
        add_virial(job, sums->virial);
}

ERG_FN uint32_t half_of(const struct erg_mesh *mesh)
{
    return mesh->size[2] / 2 + 1;
}

ERG_FN scalar *spectrum_of(const struct erg_job *job, const struct erg_mesh *mesh, uint32_t first)
{
    return (scalar *)(gang_scratch(job) + mesh->spectrum_at) + (size_t)2 * first;
}

ERG_FN void put_point(const struct erg_job *job, const struct lines *lines, uint32_t point, uint32_t line, scalar re,
                      scalar im)
{
    scalar *to = point_of(job, lines, point, line);
    to[0] = re;
    to[lines->part] = im;
}

ERG_FN void take_point(const struct erg_job *job, const struct lines *lines, uint32_t point, uint32_t line, scalar *to)
{
    const scalar *from = point_of(job, lines, point, line);
    store_two(to, from[0], from[lines->part]);
}

/* For lines that lie side by side in the spectrum, with `stride` between their points. */
ERG_FN void load_across(const struct erg_job *job, const struct lines *lines, const scalar *from, uint32_t stride)
{
    EACH_CELL_LOADING (point, lines->length, line, lines->count) {
        struct two value = load_two(from + 2 * (point * stride + line));
        put_point(job, lines, point, line, value.first, value.second);
    }
}

ERG_FN void store_across(const struct erg_job *job, const struct lines *lines, scalar *to, uint32_t stride)
{
    EACH_CELL (point, lines->length, line, lines->count, 1)
        take_point(job, lines, point, line, to + 2 * (point * stride + line));
    worker_sync();
}

ERG_FN void transform_along_y(const struct erg_job *job, const struct erg_mesh *mesh, uint32_t x)
{
    const uint32_t half = half_of(mesh), most = lines_that_fit(job, mesh->size[1]);
    for (uint32_t first = 0; first < half; first += most) {
        struct lines lines = lines_along(mesh, 1, ERG_MIN(most, half - first));
        scalar *spectrum = spectrum_of(job, mesh, x * mesh->lines + first);
        load_across(job, &lines, spectrum, half);
        transform(job, &lines);
        store_across(job, &lines, spectrum, half);
    }
}

/* Each batch is summed as integers in the spare table, so the order of its atoms does not matter. */
ERG_FN void spread_on_lines(const struct erg_job *job, const struct erg_mesh *mesh, struct lines lines, uint32_t x,
                            uint32_t first_line)
{
    const struct stretch rows = cells_touching(job, mesh, 0, x, 1),
                         across = cells_touching(job, mesh, 1, first_line, lines.count);
    scalar *values = point_of(job, &lines, 0, 0);
    const scalar coarsening = frame_step_of(job, mesh),
                 fineness = (scalar)FINENESS * (coarsening == 1 ? 1 : 1 / coarsening);
    const struct patch patch = {
        (signed_word *)worker_memory(job) + lines.spare, x, first_line, lines.count, lines.pitch, fineness
    };
    const scalar step = (scalar)mesh->step * (scalar)(1 / FINENESS) * coarsening;
    EACH_OF_WORKER (k, lines.part) {
        values[k] = values[lines.part + k] = 0;
        patch.words[k] = 0;
    }
    for (uint32_t row = 0; !row || (across.count && row < rows.count); row++) {
        const struct candidates candidates = candidates_for(job, rows, across, row);
        for (uint32_t first = 0; first < candidates.count; first += mesh->batch) {
            worker_sync();
            spread_batch(job, mesh, &patch, &candidates, first);
            worker_sync();
            EACH_OF_WORKER (k, lines.part) {
                values[k] += (scalar)patch.words[k] * step;
                patch.words[k] = 0;
            }
        }
    }
}

ERG_FN void transform_plane(const struct erg_job *job, const struct erg_mesh *mesh, uint32_t x)
{
    const uint32_t half = half_of(mesh), most = lines_that_fit(job, mesh->size[2]);
    for (uint32_t first = 0; first < mesh->size[1]; first += most) {
        struct lines lines = lines_along(mesh, 2, ERG_MIN(most, mesh->size[1] - first));
        scalar *spectrum = spectrum_of(job, mesh, x * mesh->lines + first * half);
        spread_on_lines(job, mesh, lines, x, first);
        transform(job, &lines);
        EACH_CELL (y, lines.count, z, half, 1)
            take_point(job, &lines, z, y, spectrum + 2 * (y * half + z));
        worker_sync();
    }
    transform_along_y(job, mesh, x);
}

ERG_FN void transform_plane_back(const struct erg_job *job, const struct erg_mesh *mesh, uint32_t x)
{
    const uint32_t length = mesh->size[2], half = half_of(mesh), most = lines_that_fit(job, length);
    transform_along_y(job, mesh, x);
    for (uint32_t first = 0; first < mesh->size[1]; first += most) {
        struct lines lines = lines_along(mesh, 2, ERG_MIN(most, mesh->size[1] - first));
        const scalar *spectrum = spectrum_of(job, mesh, x * mesh->lines + first * half);
        scalar *potential = potential_of(job, mesh) + (x * mesh->size[1] + first) * length;
        EACH_CELL_LOADING (y, lines.count, z, half) {
            struct two value = load_two(spectrum + 2 * (y * half + z));
            put_point(job, &lines, z, y, value.first, value.second);
            if (z && 2 * z < length)
                put_point(job, &lines, length - z, y, value.first, -value.second);
        }
        transform(job, &lines);
        EACH_CELL (y, lines.count, z, length, 1)
            potential[y * length + z] = *point_of(job, &lines, z, y);
        worker_sync();
    }
    if (job->binding.plan.gathers_on_planes)
        gather_on_plane(job, mesh, x);
}

/* Half the spectrum stands for each wave and for its mirror. They differ only at the highest wave number of an even
 * side, which has one sign for both; that matters in a sheared box, and to the virial. */
ERG_FN void convolve(const struct erg_job *job, const struct erg_mesh *mesh, bool dispersion, const struct lines *lines,
                     uint32_t first)
{
    const struct cell cell = cell_of(job, false);
    const scalar *planes = reals_of(job) + mesh->plane_columns, *own = reals_of(job) + mesh->line_columns + first;
    const size_t plane_stride = ERG_ROUND_UP(mesh->size[0], ERG_BLOCK), stride = ERG_ROUND_UP(mesh->lines, ERG_BLOCK);
    const bool sheared = is_sheared(job), virial = wants_virial(job);
    struct wave_sums sums = { K(0), no_tensor() };
    EACH_CELL (x, lines->length, line, lines->count, LANES) {
        real weight =
            load_real(own + ERG_LINE_WEIGHT * stride + line) * splat(planes[ERG_PLANE_WEIGHT * plane_stride + x]);
        struct complex_lanes s = load_point(job, lines, x, line);
        real counted = load_real(own + ERG_LINE_COUNT * stride + line), influence = K(0);
        real power = kept_if(less(K(0), counted), counted * weight * fused(s.re, s.re, s.im * s.im));
        for (int mirror = 0; mirror <= (sheared || virial); mirror++) {
            const scalar *numbers = own + (mirror ? ERG_MIRROR_B : ERG_WAVE_B) * stride + line;
            real along_a = splat(planes[(mirror ? ERG_MIRROR_A : ERG_WAVE_A) * plane_stride + x]);
            struct wave wave =
                wave_of(job, &cell, dispersion, vector_of(along_a, load_real(numbers), load_real(numbers + stride)));
            influence = mirror ? K(0.5) * (influence + wave.influence.value) : wave.influence.value;
            if (virial)
                add_wave_virial(&sums.virial, wave, K(0.5) * power);
        }
        sums.energy = fused(K(0.5) * influence, power, sums.energy);
        scalar *at = point_of(job, lines, x, line);
        store_real(at, s.re * influence * weight);
        store_real(at + lines->part, -(s.im * influence * weight));
    }
    end_waves(job, dispersion, &sums);
}

ERG_FN void transform_lines(const struct erg_job *job, const struct erg_mesh *mesh, bool dispersion, uint32_t piece)
{
    const uint32_t first = piece * mesh->piece_lines;
    struct lines lines = lines_along(mesh, 0, ERG_MIN(mesh->piece_lines, mesh->lines - first));
    UNROLLED
    for (uint32_t column = 0; column < ERG_LINE_COLUMNS; column++)
        foresee(reals_of(job) + mesh->line_columns + column * ERG_ROUND_UP(mesh->lines, ERG_BLOCK) + first,
                lines.count * (uint32_t)sizeof(scalar));
    if (job->only == ERG_ONLY_GREEN) {
        EACH_CELL (point, lines.length, line, lines.count, 1)
            put_point(job, &lines, point, line, 1, 0);
        worker_sync();
    } else {
        load_across(job, &lines, spectrum_of(job, mesh, first), mesh->lines);
        transform(job, &lines);
    }
    convolve(job, mesh, dispersion, &lines, first);
    if (job_has(job, ERG_WITH_FORCES) || (job->order.operation && !job->piece_bit)) {
        transform(job, &lines);
        store_across(job, &lines, spectrum_of(job, mesh, first), mesh->lines);
    } else {
        worker_sync();
    }
}

/* A mesh's roots lie together, and its planes' columns follow them. */
ERG_FN void foresee_tables(const struct erg_job *job, const struct erg_mesh *mesh)
{
    foresee(reals_of(job) + mesh->roots[0], (mesh->line_columns - mesh->roots[0]) * (uint32_t)sizeof(scalar));
}

/* The first mesh's pieces come before the second's. */
ERG_APART void run_mesh_piece(const struct erg_job *job, enum erg_phase_kind kind, uint32_t piece)
{
    const struct erg_mesh *mesh = job->binding.plan.meshes;
    const uint32_t of_first =
        kind == ERG_PHASE_LINES ? quotient(mesh->lines - 1, mesh->piece_lines) + 1 : mesh->size[0];
    const bool dispersion = piece >= of_first;
    mesh += dispersion;
    piece -= dispersion ? of_first : 0;
    foresee_tables(job, mesh);
    if (kind == ERG_PHASE_LINES)
        transform_lines(job, mesh, dispersion, piece);
    else if (kind == ERG_PHASE_PLANES_BACK)
        transform_plane_back(job, mesh, piece);
    else
        transform_plane(job, mesh, piece);
}
