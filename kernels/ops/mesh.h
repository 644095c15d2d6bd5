/* Between atoms and meshes: spreading charges on a plane, and gathering forces from the potential. A mesh is laid
 * out [x][y][z]. */

struct stencil {
    struct spline spline;
    word_lanes offset[ERG_SPLINE_ORDER]; /* of each point along this axis, in the whole mesh */
};

/* A coordinate times the size has the first point in its high word, and how far past it the atom is in its low one. */
ERG_FN word_lanes first_point(word_lanes coordinate, uint32_t size)
{
    const word low_half = ((word)1 << WORD_BITS / 2) - 1;
    return ((coordinate >> WORD_BITS / 2) * size + ((coordinate & low_half) * size >> WORD_BITS / 2)) >> WORD_BITS / 2;
}

ERG_FN real past_first_point(word_lanes coordinate, uint32_t size)
{
    return fused(to_real(coordinate * size - ((word)1 << (WORD_BITS - 1))), K(1 / WORD_RANGE), K(0.5));
}

ERG_FN struct stencil stencil_of(word_lanes coordinate, uint32_t size, uint32_t stride)
{
    const word_lanes first = first_point(coordinate, size);
    struct stencil stencil = { spline_of(past_first_point(coordinate, size)), { first } };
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

/* Some lines along z of one plane, as words at z * pitch + y - first_line. */
struct patch {
    signed_word *words;
    uint32_t x, first_line, lines, pitch;
    scalar fineness; /* how many of their steps make one of the mesh's */
};

/* Atoms that can touch a patch: `count` from `begin` on a ring of atoms, or of slots if they are sorted. */
struct candidates {
    const word *places;
    uint32_t stride, begin, count, ring;
};

/* The cells along an axis whose atoms can touch `count` points from `first`. With none, any may. */
ERG_FN struct stretch cells_touching(const struct erg_job *job, const struct erg_mesh *mesh, uint32_t axis,
                                     uint32_t first, uint32_t count)
{
    const uint32_t cells = job->binding.plan.cells.size[axis], size = mesh->size[axis];
    struct stretch stretch = { 0, 0 };
    if (!cells || count == size || folds_along(job, axis))
        return stretch;
    stretch.first = (first + size + 1 - ERG_SPLINE_ORDER) * cells / size;
    stretch.count = (first + size + count) * cells / size + 1 - stretch.first;
    stretch.count = stretch.count < cells ? stretch.count : 0;
    stretch.first = round_ring(stretch.first, cells);
    return stretch;
}

ERG_FN uint32_t start_of_column(const struct erg_job *job, uint32_t column)
{
    const uint32_t *size = job->binding.plan.cells.size;
    return column < size[0] * size[1] ? cells_of(job).starts[column * (size[2] + 1)]
                                      : cells_of(job).members[0] * ERG_CLUSTER;
}

/* Of a ring of `ring` columns from `base`, those of the stretch, each of whose cells is `width` columns. */
ERG_FN struct candidates candidates_among(const struct erg_job *job, uint32_t base, uint32_t ring,
                                          struct stretch stretch, uint32_t width)
{
    const uint32_t end = (stretch.first + stretch.count) * width, bottom = start_of_column(job, base);
    const uint32_t slots = start_of_column(job, base + ring) - bottom;
    const uint32_t begin = start_of_column(job, base + stretch.first * width) - bottom;
    const uint32_t after = start_of_column(job, base + on_ring(end, ring)) - bottom + (end < ring ? 0 : slots);
    const struct candidates found = { cells_of(job).places + (size_t)4 * bottom, 4, stretch.count ? begin : 0,
                                      stretch.count ? after - begin : slots, slots };
    return found;
}

ERG_FN struct candidates all_candidates(const struct erg_job *job)
{
    const struct erg_plan *plan = &job->binding.plan;
    const struct candidates all = { (const word *)(gang_scratch(job) + plan->frame_at) + ERG_CELL_WORDS, 3, 0,
                                    plan->atoms, plan->atoms };
    return all;
}

/* Where `across` narrows them to a part of each of the `rows` of columns, these are that row's. */
ERG_FN struct candidates candidates_for(const struct erg_job *job, struct stretch rows, struct stretch across,
                                        uint32_t row)
{
    const struct erg_plan *plan = &job->binding.plan;
    const uint32_t *size = plan->cells.size;
    if (!plan->cells.clusters)
        return all_candidates(job);
    const bool by_rows = rows.count && across.count;
    return candidates_among(job, by_rows ? on_ring(rows.first + row, size[0]) * size[1] : 0,
                            by_rows ? size[1] : size[0] * size[1], by_rows ? across : rows, by_rows ? 1 : size[1]);
}

/* How many points plane x lies past an atom's first. */
ERG_FN word_lanes points_past(word_lanes coordinate, uint32_t size, uint32_t x)
{
    word_lanes past = splat_word(x) - first_point(coordinate, size);
    return lesser_word(past, past + size);
}

/* Lists those of the candidates from `first` to `end` that touch plane x, and returns how many there are. */
ERG_FN uint32_t list_touching(int32_t *list, const struct candidates *candidates, uint32_t first, uint32_t end,
                              uint32_t size, uint32_t x)
{
    uint32_t count = 0;
    for (; first < end; first += SIFTS * UNIT_THREADS * LANES) {
        word_lanes index[SIFTS], coordinate[SIFTS];
        UNROLLED
        for (uint32_t k = 0; k < SIFTS; k++) {
            word_lanes along = lesser_word(lane_numbers() + (first + k * UNIT_THREADS * LANES), splat_word(end - 1)) +
                               candidates->begin;
            index[k] = lesser_word(along, along - candidates->ring);
            FETCH_WORDS(place, candidates->places, index[k] * candidates->stride);
            coordinate[k] = FETCHED_WORD(place, 0);
        }
        UNROLLED
        for (uint32_t k = 0; k < SIFTS; k++) {
            mask real_atom = below(lane_numbers() + (first + k * UNIT_THREADS * LANES), splat_word(end));
            count += append_lanes(list + count,
                                  real_atom & below(points_past(coordinate[k], size, x), splat_word(ERG_SPLINE_ORDER)),
                                  index[k]);
        }
    }
    return count;
}

#undef FINENESS
#define FINENESS (ERG_DOUBLES ? 0x1p19 : 1) /* Wide words have room for this many more steps. */

/* Evenly spread between -1/2 and 1/2. Without it the spline's many tiny weights would all round to 0, and every atom
 * would lose a little of its charge. Neighbouring points take it with opposite signs, so that it adds no charge either.
 */
ERG_FN real dither_of(word_lanes atoms, uint32_t plane)
{
    const word golden_ratio = (word)(0x9e3779b97f4a7c15ULL >> (64 - WORD_BITS));
    return to_real((atoms + plane) * golden_ratio) * K(1 / WORD_RANGE);
}

/* Adds to each point in the patch the share times its two weights, dithered and rounded. Each engine has its own. */
ERG_FN void add_shares(const struct patch *patch, const struct stencil *y, const struct stencil *z, real share,
                       real dither, mask wanted);

/* Of a stencil's entries, the one that each lane names. */
ERG_FN real entry_by_lane(const real *entries, word_lanes index)
{
    real entry = entries[0];
    UNROLLED
    for (uint32_t k = 1; k < ERG_SPLINE_ORDER; k++)
        entry = either(below(index, splat_word(k)), entry, entries[k]);
    return entry;
}

ERG_FN void spread_lanes(const struct erg_job *job, const struct erg_mesh *mesh, const struct patch *patch,
                         const struct candidates *candidates, word_lanes index, mask wanted)
{
    FETCH_WORDS(place, candidates->places, index * candidates->stride);
    const word_lanes x = FETCHED_WORD(place, 0);
    const word_lanes atoms = candidates->stride == 4 ? FETCHED_WORD(place, 3) : index;
    if (has_absences(job))
        wanted = wanted & are_present(job, atoms);
    const struct stencil y = stencil_of(FETCHED_WORD(place, 1), mesh->size[1], 1);
    const struct stencil z = stencil_of(FETCHED_WORD(place, 2), mesh->size[2], patch->pitch);
    const struct spline across = stencil_of(x, mesh->size[0], 1).spline;
    const real share = entry_by_lane(across.weight, points_past(x, mesh->size[0], patch->x)) *
                       gather_real(weights_of(job, mesh), atoms) * splat(patch->fineness);
    add_shares(patch, &y, &z, share, dither_of(atoms, patch->x), wanted);
}

struct touching {
    const int32_t *list;
    uint32_t count;
};

/* Those that touch plane x, of this unit's share of the batch from `first` on. */
ERG_FN struct touching find_touching(const struct erg_job *job, const struct erg_mesh *mesh, uint32_t x,
                                     const struct candidates *candidates, uint32_t first)
{
    const uint32_t batch = ERG_MIN(candidates->count - first, (uint32_t)mesh->batch),
                   share = ERG_CEIL_DIV(batch, UNITS_AT_ONCE);
    int32_t *list = (int32_t *)((char *)worker_memory(job) + job->binding.plan.worker_bytes) + unit_rank() * share;
    const uint32_t count = list_touching(list, candidates, first + unit_rank() * share,
                                         first + ERG_MIN((unit_rank() + 1) * share, batch), mesh->size[0], x);
    unit_sync();
    const struct touching touching = { list, count };
    return touching;
}

/* The whole worker adds a batch of the candidates, from `first` on, to the patch. */
ERG_FN void spread_batch(const struct erg_job *job, const struct erg_mesh *mesh, const struct patch *patch,
                         const struct candidates *candidates, uint32_t first)
{
    const struct touching touching = find_touching(job, mesh, patch->x, candidates, first);
    for (uint32_t done = 0; done < touching.count; done += LANES_A_UNIT) {
        const mask wanted = below(lane_numbers() + done, splat_word(touching.count));
        spread_lanes(job, mesh, patch, candidates, word_if(wanted, load_indices(touching.list + done + thread_rank())),
                     wanted);
    }
}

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
